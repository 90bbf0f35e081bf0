"""Times PyTorch on the two networks of networks.c, from input on the host to output on the host."""

import statistics
import time

import torch
from torch import nn


def conv(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Module:
    return nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2)


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        layers = conv(inputs, width, 1), nn.ReLU(), conv(width, width, 3, stride), nn.ReLU()
        self.main = nn.Sequential(*layers, conv(width, 4 * width, 1))
        self.shortcut = nn.Identity() if inputs == 4 * width else conv(inputs, 4 * width, 1, stride)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.relu(self.main(x) + self.shortcut(x))


def resnet50() -> nn.Module:
    layers, channels = [conv(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)], 64
    for stage, blocks in enumerate([3, 4, 6, 3]):
        for block in range(blocks):
            layers.append(Bottleneck(channels, 64 << stage, 2 if stage > 0 and block == 0 else 1))
            channels = 256 << stage
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 1000))


def two_convs(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(conv(inputs, outputs, 3), nn.ReLU(), conv(outputs, outputs, 3), nn.ReLU())


class Level(nn.Module):
    def __init__(self, inputs: int, width: int, levels: int) -> None:
        super().__init__()
        inner = Level(width, 2 * width, levels - 1) if levels > 1 else two_convs(width, 2 * width)
        self.down, self.up = two_convs(inputs, width), two_convs(2 * width, width)
        enlarge = nn.ConvTranspose2d(2 * width, width, 2, 2, bias=False)
        self.below = nn.Sequential(nn.MaxPool2d(2), inner, enlarge)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        skip = self.down(x)
        return self.up(torch.cat([self.below(skip), skip], 1))


def median_seconds(model: nn.Module, side: int, layout: torch.memory_format, precision: str) -> float:
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = precision != "fp32"
    dtype = {"fp16": torch.float16, "bf16": torch.bfloat16}.get(precision)
    model = model.eval().to("cuda", memory_format=layout)
    x, seconds = torch.randn(8, 3, side, side).pin_memory(), []
    with torch.inference_mode(), torch.autocast("cuda", dtype, enabled=dtype is not None):
        for _ in range(60):
            start = time.perf_counter()
            model(x.cuda().contiguous(memory_format=layout)).float().cpu()
            seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[10:])


def networks() -> list[tuple[str, nn.Module, int]]:
    return [("resnet50", resnet50(), 224), ("unet", nn.Sequential(Level(3, 32, 4), conv(32, 2, 1)), 256)]


def main() -> None:
    for name, model, side in networks():
        for word, layout in ("nchw", torch.contiguous_format), ("nhwc", torch.channels_last):
            for precision in "fp32", "tf32", "fp16", "bf16":
                seconds = median_seconds(model, side, layout, precision)
                print(f"pytorch  {name:8} {word} {precision} {1e3 * seconds:9.3f} ms")


if __name__ == "__main__":
    main()

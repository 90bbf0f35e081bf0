"""The losses of the example networks in PyTorch, as functions of parameters with graphopt's names."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

Tensors = Mapping[str, Tensor]


@dataclass
class Layers:
    parameters: Tensors
    dropout: Callable[[Tensor], Tensor] = lambda x: F.dropout(x, 0.1)

    def conv(self, name: str, x: Tensor, stride: int = 1, pad: int = 0) -> Tensor:
        found = self.parameters
        if f"{name}/deconv/W" in found:
            return F.conv_transpose2d(x, found[f"{name}/deconv/W"], None, stride, pad)
        return F.conv2d(x, found[f"{name}/conv/W"], found.get(f"{name}/conv/b"), stride, pad)

    def conv_norm(self, name: str, x: Tensor, stride: int = 1, pad: int = 0) -> Tensor:
        mean, variance, gamma, beta = (self.parameters[f"{name}/bn/{part}"] for part in BATCH_NORM)
        return F.batch_norm(self.conv(name, x, stride, pad), mean, variance, gamma, beta, training=True)

    def affine(self, name: str, x: Tensor) -> Tensor:
        return torch.addmm(
            self.parameters[f"{name}/affine/b"], x.flatten(1), self.parameters[f"{name}/affine/W"]
        )


BATCH_NORM = ("mean", "var", "gamma", "beta")


def learns(name: str) -> bool:
    return name.endswith(("/W", "/b", "/gamma", "/beta"))


def lenet(net: Layers, data: Tensors) -> Tensor:
    x = F.relu(F.max_pool2d(net.conv("conv1", data["x"]), 2))
    x = F.relu(F.max_pool2d(net.conv("conv2", x), 2))
    return F.cross_entropy(net.affine("fc4", F.relu(net.affine("fc3", x))), data["label"])


def resnet23(net: Layers, data: Tensors) -> Tensor:
    x = F.elu(net.conv_norm("conv1", data["x"], pad=1))
    for number in range(2, 9):
        h = F.elu(net.conv_norm(f"conv{number}/conv1", x))
        h = F.elu(net.conv_norm(f"conv{number}/conv2", h, pad=1))
        x = F.elu(net.conv_norm(f"conv{number}/conv3", net.dropout(h)) + x)
        x = F.max_pool2d(x, 2) if number % 2 else x
    return F.cross_entropy(net.affine("fc", F.avg_pool2d(x, 4)), data["label"])


def generate(net: Layers, x: Tensor) -> Tensor:
    for number, (stride, pad) in enumerate([(1, 0), (2, 1), (2, 1), (2, 3)], 1):
        x = F.elu(net.conv_norm(f"gen/deconv{number}", x, stride, pad))
    return torch.tanh(net.conv("gen/conv5", x, pad=1))


def discriminate(net: Layers, x: Tensor) -> Tensor:
    for number, pad in enumerate([3, 1, 1], 1):
        x = F.elu(net.conv_norm(f"dis/conv{number}", x, 2, pad))
    return net.affine("dis/fc1", net.conv_norm("dis/conv4", x, pad=1))


def dcgan_generator(net: Layers, data: Tensors) -> Tensor:
    return F.softplus(-discriminate(net, generate(net, data["z"]))).mean()


def dcgan_discriminator(net: Layers, data: Tensors) -> Tensor:
    fake = generate(net, data["z"]).detach()
    return (F.softplus(-discriminate(net, data["x"])) + F.softplus(discriminate(net, fake))).mean()


Loss = Callable[[Layers, Tensors], Tensor]

# With the shape of one example for each input.
NETWORKS: dict[str, tuple[Loss, dict[str, tuple[int, ...]]]] = {
    "lenet": (lenet, {"x": (1, 28, 28), "label": ()}),
    "resnet23": (resnet23, {"x": (3, 32, 32), "label": ()}),
    "dcgan-generator": (dcgan_generator, {"z": (100, 1, 1)}),
    "dcgan-discriminator": (dcgan_discriminator, {"x": (1, 28, 28), "z": (100, 1, 1)}),
}

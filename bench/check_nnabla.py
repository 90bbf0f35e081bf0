"""Exchanges parameter files with the real nnabla, which needs Python 3.10 or older.

Each side runs the MNIST ResNet with the other's file, and both must give the same logits.
"""

import tempfile
from pathlib import Path
from typing import Any

import nnabla as nn
import nnabla.functions as functions
import nnabla.parametric_functions as layers
import numpy as np
from common import graphopt

TOLERANCE = 1e-4  # of the largest logit


def conv_norm(x: Any, name: str, maps: int, kernel: int, pad: int = 0) -> Any:
    with nn.parameter_scope(name):
        x = layers.convolution(x, maps, (kernel, kernel), (pad, pad), with_bias=False)
        return layers.batch_normalization(x, batch_stat=False)


def mnist_resnet(x: Any) -> Any:
    x = functions.elu(conv_norm(x, "conv1", 64, 3, 3))
    for number in range(2, 7):
        with nn.parameter_scope(f"conv{number}"):
            h = functions.elu(conv_norm(x, "conv1", 32, 1))
            h = functions.elu(conv_norm(h, "conv2", 32, 3, 1))
            x = functions.elu(conv_norm(h, "conv3", 64, 1) + x)
        x = functions.max_pooling(x, (2, 2)) if number <= 4 else x
    return layers.affine(functions.average_pooling(x, (4, 4)), 10, name="fc")


def flags_in_order() -> list[tuple[str, bool]]:
    return [(name, value.need_grad) for name, value in nn.get_parameters(grad_only=False).items()]


def compare(title: str, parameters: Path, images: Path) -> None:
    logits = mnist_resnet(nn.Variable.from_numpy_array(np.load(images)))
    logits.forward()
    flags = [f"--parameters={parameters}", f"--input=x={images}", f"--out-dir={images.parent}"]
    graphopt("run", "example:mnist-resnet", *flags)
    error = np.abs(np.load(images.with_name("output_0.npy")) - logits.d).max() / np.abs(logits.d).max()
    print(f"{title}: {len(flags_in_order())} parameters; the logits differ by {error:.1e}")
    if not error < TOLERANCE:
        raise SystemExit("that is too much")


def check(folder: Path) -> None:
    images, labels = folder / "x.npy", folder / "label.npy"
    random = np.random.default_rng(0)
    np.save(images, random.normal(size=(8, 1, 28, 28)).astype(np.float32))
    np.save(labels, random.integers(0, 10, 8))

    mnist_resnet(nn.Variable((8, 1, 28, 28)))
    own_flags = flags_in_order()
    nn.save_parameters(str(folder / "theirs.protobuf"))
    compare("graphopt reads nnabla's file", folder / "theirs.protobuf", images)

    data = [f"--input=x={images}", f"--input=label={labels}"]
    graphopt("train", "example:mnist-resnet:train", *data, "--steps=5", "--out-dir", folder)
    nn.clear_parameters()
    nn.load_parameters(str(folder / "parameters.protobuf"))
    if flags_in_order() != own_flags:
        raise SystemExit("the names, their order or the need-grad flags are not nnabla's own")
    for name, value in nn.get_parameters(grad_only=False).items():
        if "/bn/" in name:  # nnabla's layer wants them as [1,C,1,1]
            nn.parameter.set_parameter(
                name, nn.Variable.from_numpy_array(value.d.reshape(1, -1, 1, 1), need_grad=value.need_grad)
            )
    compare("nnabla reads graphopt's file", folder / "parameters.protobuf", images)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        check(Path(scratch))

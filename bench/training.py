"""Compares graphopt's gradients and training steps with PyTorch's, on the example networks."""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from common import GRAPHOPT, graphopt, median_seconds, print_head, print_row, run
from torch_networks import NETWORKS, Layers, learns

Arrays = dict[str, Any]

CHECKED_BATCH, TIMED_BATCH = 16, 64
TOLERANCE = 1e-3
ROUNDS, STEPS = 3, 8


class Case:
    """A network with its loss as an ONNX file, and one batch of data."""

    def __init__(self, name: str, batch: int, folder: Path) -> None:
        self.loss, shapes = NETWORKS[name]
        self.folder, self.model = folder, folder / "model.onnx"
        graphopt(f"example:{name}:train", "--passes", "none", "--no-verify", "-o", self.model)
        graph = onnx.load(self.model).graph
        arrays = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
        self.parameters = {key: value for key, value in arrays.items() if value.dtype == np.float32}
        self.wrt = list(filter(learns, self.parameters))
        self.dropouts = [node.output[0] for node in graph.node if node.op_type == "Dropout"]

        rng = np.random.default_rng(0)
        self.data: Arrays = {
            key: rng.standard_normal((batch, *shape), np.float32) if shape else rng.integers(0, 10, batch)
            for key, shape in shapes.items()
        }
        self.flags = []
        for key, value in self.data.items():
            np.save(folder / f"{key}.npy", value)
            self.flags += ["--input", f"{key}={folder / key}.npy"]

    def tensors(self, arrays: Arrays, dtype: torch.dtype) -> dict[str, torch.Tensor]:
        return {
            key: torch.tensor(
                value, dtype=dtype if value.dtype == np.float32 else None, requires_grad=learns(key)
            )
            for key, value in arrays.items()
        }

    def outputs(self, *flags: str) -> list[Any]:
        count = len(graphopt("run", self.model, *self.flags, *flags, "--out-dir", self.folder)["results"])
        return [np.load(self.folder / f"output_{index}.npy") for index in range(count)]


def torch_gradients(case: Case, dropped: Sequence[Any], dtype: torch.dtype) -> list[Any]:
    """It drops the elements that are zero in `dropped`."""
    masks = (torch.tensor(each != 0) for each in dropped)
    parameters = case.tensors(case.parameters, dtype)
    loss = case.loss(Layers(parameters, lambda x: x * next(masks) / 0.9), case.tensors(case.data, dtype))
    gradients = torch.autograd.grad(loss, [parameters[name] for name in case.wrt], materialize_grads=True)
    return [gradient.numpy() for gradient in gradients]


def largest_error(case: Case, dropped: Sequence[Any], gradients: Sequence[Any]) -> float:
    """Against PyTorch in float64, as a share of each gradient's scale, or of 1e-3 of the largest."""
    exact = torch_gradients(case, dropped, torch.float64)
    floor = max(abs(each).max() for each in exact) * 1e-3
    return float(
        np.max([abs(a - b).max() / max(abs(b).max(), floor) for a, b in zip(gradients, exact, strict=True)])
    )


def onnx_runtime_error(case: Case) -> float:
    path = case.folder / "gradients.onnx"
    fetches = [word for name in ["loss", *case.dropouts] for word in ("--fetch", name)]
    graphopt("grad", case.model, *fetches, "--of", "loss", "--wrt", *case.wrt, "-o", path)
    outputs = onnxruntime.InferenceSession(path).run(None, case.data)[1:]
    return largest_error(case, outputs[: len(case.dropouts)], outputs[len(case.dropouts) :])


def compare_gradients(folder: Path) -> bool:
    print_head(
        "Network", "Gradients", "graphopt", "unoptimized", "written, in ONNX Runtime", "PyTorch in float32"
    )
    agree = True
    for name in NETWORKS:
        case = Case(name, CHECKED_BATCH, folder)
        dropped = case.outputs(*(f"--fetch={each}" for each in case.dropouts)) if case.dropouts else []
        errors = [
            largest_error(case, dropped, case.outputs("--wrt", *case.wrt)[1:]),
            largest_error(case, dropped, case.outputs("--passes", "none", "--wrt", *case.wrt)[1:]),
            onnx_runtime_error(case),
        ]
        agree &= all(error < TOLERANCE for error in errors)
        errors.append(largest_error(case, dropped, torch_gradients(case, dropped, torch.float32)))
        print_row(name, len(case.wrt), *(f"{error:.1e}" for error in errors))
    return agree


def torch_step_seconds(case: Case, threads: int, layout: torch.memory_format) -> float:
    def arranged(arrays: Arrays) -> dict[str, torch.Tensor]:
        return {
            key: value.detach().to(memory_format=layout).requires_grad_(learns(key))
            if value.dim() == 4
            else value
            for key, value in case.tensors(arrays, torch.float32).items()
        }

    torch.set_num_threads(threads)
    net, data = Layers(arranged(case.parameters)), arranged(case.data)
    optimizer = torch.optim.SGD([net.parameters[name] for name in case.wrt], lr=0.01, momentum=0.9)

    def step() -> None:
        optimizer.zero_grad()
        torch.autograd.backward(case.loss(net, data))
        optimizer.step()

    median_seconds(step, 2)
    return median_seconds(step, STEPS)


def graphopt_step_seconds(case: Case, threads: int, *flags: str) -> float:
    """The difference between a long run and a short one leaves out loading and optimizing."""

    def seconds(steps: int) -> float:
        start = time.perf_counter()
        run(
            [
                GRAPHOPT,
                "train",
                case.model,
                *case.flags,
                "--batch-size",
                TIMED_BATCH,
                "--steps",
                steps,
                "--threads",
                threads,
                *flags,
            ]
        )
        return time.perf_counter() - start

    return (seconds(2 + 2 * STEPS) - seconds(2)) / (2 * STEPS)


def compare_steps(folder: Path, names: Sequence[str], thread_counts: Sequence[int]) -> None:
    print_head("Network", "Threads", "Optimized", "Unoptimized", "PyTorch", "PyTorch, channels last", "Ratio")
    for name in names:
        case = Case(name, TIMED_BATCH, folder)
        for threads in thread_counts:
            rounds = [
                (
                    graphopt_step_seconds(case, threads),
                    graphopt_step_seconds(case, threads, "--passes", "none"),
                    torch_step_seconds(case, threads, torch.contiguous_format),
                    torch_step_seconds(case, threads, torch.channels_last),
                )
                for _ in range(ROUNDS)
            ]
            times = [statistics.median(column) for column in zip(*rounds, strict=True)]
            cells = (f"{1e3 * seconds:.1f} ms" for seconds in times)
            print_row(name, threads, *cells, f"{min(times[2:]) / times[0]:.2f}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["gradients", "steps"])
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=["resnet23"], help="for steps")
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2], help="for steps")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.what == "gradients":
            return 0 if compare_gradients(Path(folder)) else 1
        compare_steps(Path(folder), arguments.networks, arguments.threads)
    return 0


if __name__ == "__main__":
    sys.exit(main())

"""Writes each example network as ONNX, converts it, and runs the files in ONNX Runtime and TensorFlow.

The weights are first shaken, since biases of 0 and scales of 1 would hide mistakes. A loss with dropout in it
is random, so there the frameworks must only run it.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import tensorflow as tf
from common import GRAPHOPT, graphopt, print_head, print_row

BATCH = 3
TOLERANCE = 1e-4  # of the largest element
Feeds = dict[str, Any]


def example_names() -> list[str]:
    refusal = subprocess.run([GRAPHOPT, "example:"], capture_output=True, text=True, check=False).stderr
    return [name + mode for name in refusal.rsplit(":", 1)[1].split() for mode in ("", ":train")]


def shake_vectors(model: Any, random: np.random.Generator) -> None:
    for tensor in model.graph.initializer:
        if re.search(r"/(b|beta|gamma|mean|var)$", tensor.name):
            values = onnx.numpy_helper.to_array(tensor)
            shaken = values + random.uniform(-0.2, 0.2, values.shape).astype(np.float32)
            tensor.CopyFrom(onnx.numpy_helper.from_array(shaken, tensor.name))


def make_feeds(model: Any, random: np.random.Generator) -> Feeds:
    feeds = {}
    for value in model.graph.input:
        kind = value.type.tensor_type
        shape = [size.dim_value or BATCH for size in kind.shape.dim]
        numbers = random.integers(0, 2, shape) if value.name == "label" else random.normal(size=shape)
        feeds[value.name] = numbers.astype(onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type))
    return feeds


def run_graphopt(path: Path, feeds: Feeds) -> Any:
    flags = []
    for name, values in feeds.items():
        np.save(path.with_name(f"{name}.npy"), values)
        flags.append(f"--input={name}={path.with_name(name)}.npy")
    graphopt("run", path, *flags, "--out-dir", path.parent)
    return np.load(path.with_name("output_0.npy"))


def run_tensorflow(graph: Any, feeds: Feeds, output: str) -> Any:
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(graph, name="")
        return session.run(f"{output}:0", {f"{name}:0": values for name, values in feeds.items()})


def check(name: str, folder: Path) -> bool:
    as_onnx, as_graph = folder / "model.onnx", folder / "model.pb"
    graphopt(f"example:{name}", "--passes=none", "--no-verify", "-o", as_onnx)
    random = np.random.default_rng(0)
    model = onnx.load(as_onnx)
    onnx.checker.check_model(model, full_check=True)
    shake_vectors(model, random)
    onnx.save(model, as_onnx)
    graphopt(as_onnx, "--no-verify", "-o", as_graph)
    graph = tf.compat.v1.GraphDef.FromString(as_graph.read_bytes())

    feeds = make_feeds(model, random)
    ours = run_graphopt(as_onnx, feeds)
    theirs = [
        onnxruntime.InferenceSession(as_onnx).run(None, feeds)[0],
        run_tensorflow(graph, feeds, model.graph.output[0].name),
    ]
    errors = [np.abs(result - ours).max() / np.abs(ours).max() for result in theirs]
    is_random = any(node.op_type == "Dropout" for node in model.graph.node)
    scopes = {node.name.split("/")[0] for node in graph.node if "/" in node.name}
    print_row(name, *("runs" if is_random else f"{error:.1e}" for error in errors), len(scopes))
    fits = all(result.shape == ours.shape for result in theirs)
    return fits and all(np.isfinite(error) and (is_random or error < TOLERANCE) for error in errors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="such as lenet or lenet:train; all by default")
    names = parser.parse_args().names or example_names()
    print_head("Network", "ONNX Runtime's error", "TensorFlow's error", "Top scopes")
    with tempfile.TemporaryDirectory() as folder:
        failed = [name for name in names if not check(name, Path(folder))]
    if failed:
        sys.exit(f"these differ: {' '.join(failed)}")


if __name__ == "__main__":
    main()

"""graphopt against nobuco, onnx2tf and tf2onnx: transposes left, time taken, and the result's latency.

graphopt is timed as a whole process that reads, converts and writes, without verification. A peer is
already loaded. nobuco and onnx2tf are timed until they return a Keras model, which is then frozen to be
counted and run.
"""

import argparse
import contextlib
import io
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import runtimes
from common import GRAPHOPT, graphopt, median_seconds, print_head, print_row, run
from models import KERAS, SIZE, frozen_keras, torch_model

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
os.environ["PATH"] += f":{Path(sys.executable).parent}"  # onnx2tf runs the command onnxsim
sys.modules["triton"] = None  # type: ignore[assignment]  # its LLVM and TensorFlow's abort in one process

TO_TENSORFLOW = [
    "gru",
    "mobilenet_v2",
    "resnet50",
    "efficientnet_b0",
    "lraspp_mobilenet_v3_large",
    "convnext_tiny",
]
ROUNDS = 5


def gru_model() -> Any:
    """A GRU that feeds two convolutions, the case for which nobuco's manual shows two transposes."""
    import torch

    model = torch.nn.Module()
    model.gru = torch.nn.GRU(32, 128, batch_first=True)
    model.heads = torch.nn.ModuleList([torch.nn.Conv1d(12, 40, 3, padding=1), torch.nn.Conv1d(12, 60, 1)])

    def forward(x: Any) -> tuple[Any, ...]:
        states = model.gru(x)[0]
        return tuple(head(states) for head in model.heads)

    model.forward = forward
    return model.eval()


def by_nobuco(model: Any, example: Any, onnx: Path) -> Any:
    import tf_keras

    keras = sys.modules["keras"]
    sys.modules["keras"] = tf_keras  # it is written for Keras 2
    sys.modules["keras.src.engine.keras_tensor"] = tf_keras.src.engine.keras_tensor
    sys.modules["keras.layers"] = tf_keras.layers
    import nobuco

    sys.modules["keras"] = keras
    order = nobuco.ChannelOrder.TENSORFLOW if example.ndim == 4 else nobuco.ChannelOrder.PYTORCH
    return partial(
        nobuco.pytorch_to_keras,
        model,
        [example],
        inputs_channel_order=order,
        outputs_channel_order=nobuco.ChannelOrder.TENSORFLOW,
        full_validation=False,
    )


def by_onnx2tf(model: Any, example: Any, onnx: Path) -> Any:
    import onnx2tf

    return partial(
        onnx2tf.convert,
        str(onnx),
        output_folder_path=str(onnx.parent / "onnx2tf"),
        tflite_backend="tf_converter",
        keep_ncw_or_nchw_or_ncdhw_input_names=None if example.ndim == 4 else ["x"],
        disable_model_save=True,
        verbosity="error",
    )


PEERS = {"nobuco": by_nobuco, "onnx2tf": by_onnx2tf}


def freeze(model: Any, shape: Sequence[int], path: Path) -> list[str]:
    import tensorflow as tf
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    function = tf.function(lambda x: model(x)).get_concrete_function(tf.TensorSpec(shape))
    frozen = convert_variables_to_constants_v2(function, lower_control_flow=False)
    path.write_bytes(frozen.graph.as_graph_def().SerializeToString())
    return [tensor.name for tensor in frozen.outputs]


def in_tensorflow(path: Path, x: Any, outputs: list[str]) -> Callable[[], Any]:
    import tensorflow as tf

    with tf.Graph().as_default():
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(path.read_bytes()), name="")
        config = tf.compat.v1.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)
        return partial(tf.compat.v1.Session(config=config).run, outputs, {"x:0": x})


def has_only_builtin_lite_ops(path: Path, outputs: list[str]) -> bool:
    import tensorflow as tf

    names = [name.removesuffix(":0") for name in outputs]
    try:
        tf.compat.v1.lite.TFLiteConverter.from_frozen_graph(str(path), ["x"], names).convert()
    except Exception:  # noqa: BLE001 - its error class is not public
        return False
    return True


def transposes(path: Path, shape: Sequence[int], outputs: Sequence[str] = ()) -> int:
    name = "x:0" if path.name == "tf2onnx.onnx" else "x"
    fetches = [word for output in outputs for word in ("--fetch", output)]
    report = graphopt("inspect", path, "--shape", f"{name}={'x'.join(map(str, shape))}", *fetches)
    return int(report["counts"]["transposes"])


def print_race(name: str, rows: dict[str, tuple[int, float, Callable[[], Any]]]) -> None:
    """The results take turns, so that a busy moment slows them all."""
    runs = [row[2] for row in rows.values()]
    for warm_up in runs:
        warm_up()
    rounds = [[median_seconds(each, 1) for each in runs] for _ in range(ROUNDS)]
    for index, (tool, (count, seconds, _)) in enumerate(rows.items()):
        latency = statistics.median(times[index] for times in rounds)
        print_row(name, tool, count, f"{seconds:.2f}", f"{latency * 1e3:.1f}")


def to_tensorflow(name: str, scratch: Path, peers: Sequence[str], lite: bool) -> None:
    import torch

    model, example = (
        (gru_model(), torch.randn(1, 12, 32))
        if name == "gru"
        else (torch_model(name), torch.randn(1, 3, SIZE, SIZE))
    )
    onnx, ours = scratch / "model.onnx", scratch / "ours.pb"
    torch.onnx.export(model, (example,), str(onnx), input_names=["x"], opset_version=17, dynamo=False)
    x = example.permute(0, 2, 3, 1).numpy() if example.ndim == 4 else example.numpy()
    flags = [
        "-o",
        ours,
        "--output-layout",
        "nhwc",
        *(["--input-layout", "nhwc"] if example.ndim == 4 else []),
    ]
    outputs = [f"{new}:0" for new in graphopt(onnx, *flags)["outputs"].values()]
    if lite:
        print_row(name, "yes" if has_only_builtin_lite_ops(ours, outputs) else "no")
        return
    seconds = median_seconds(lambda: run([GRAPHOPT, onnx, *flags, "--no-verify"]), 3)
    rows = {"graphopt": (transposes(ours, x.shape, outputs), seconds, in_tensorflow(ours, x, outputs))}
    for tool in peers:
        try:
            convert, start = PEERS[tool](model, example, onnx), time.perf_counter()
            with contextlib.redirect_stdout(io.StringIO()):
                converted = convert()
            seconds = time.perf_counter() - start
            outputs = freeze(converted, x.shape, theirs := scratch / f"{tool}.pb")
            rows[tool] = transposes(theirs, x.shape, outputs), seconds, in_tensorflow(theirs, x, outputs)
        except (Exception, SystemExit) as error:  # noqa: BLE001 - a peer may fail in any way
            if isinstance(error, SystemExit) and error.code != 1:  # a signal, and no failure of its own
                raise
            print_row(name, tool, f"fails: {' '.join(str(error).split())[:80]}", "", "")
    print_race(name, rows)


def to_onnx(name: str, scratch: Path) -> None:
    import tf2onnx

    graph = frozen_keras(name)
    source, ours, theirs = scratch / "model.pb", scratch / "ours.onnx", scratch / "tf2onnx.onnx"
    source.write_bytes(graph.SerializeToString())
    command = [GRAPHOPT, source, "-o", ours, "--fetch", "Identity"]
    run(command)
    peer = partial(
        tf2onnx.convert.from_graph_def,
        graph,
        input_names=["x:0"],
        output_names=["Identity:0"],
        output_path=str(theirs),
    )
    seconds = {
        ours: median_seconds(lambda: run([*command, "--no-verify"]), 3),
        theirs: median_seconds(peer, 1),
    }
    x = np.random.default_rng(0).uniform(-1, 1, (1, SIZE, SIZE, 3)).astype(np.float32)
    rows = {
        tool: (transposes(path, x.shape), seconds[path], runtimes.onnxruntime(path, {fed: x}, threads=1))
        for tool, path, fed in (("graphopt", ours, "x"), ("tf2onnx", theirs, "x:0"))
    }
    print_race(f"Keras {name}", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torch", nargs="*", choices=TO_TENSORFLOW, default=TO_TENSORFLOW)
    parser.add_argument("--keras", nargs="*", choices=KERAS, default=list(KERAS))
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--lite", action="store_true", help="only ask TensorFlow Lite's converter")
    arguments = parser.parse_args()
    print_head(
        "Model",
        *(["Built-in ops only"] if arguments.lite else ["Converter", "Transposes", "Seconds", "Latency ms"]),
    )
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.torch:
            to_tensorflow(name, Path(scratch), arguments.peers, arguments.lite)
        for name in [] if arguments.lite else arguments.keras:
            to_onnx(name, Path(scratch))


if __name__ == "__main__":
    main()

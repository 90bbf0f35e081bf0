"""graphopt against the optimizers of ONNX Runtime and TensorFlow: transposes left, time taken, speed gained.

Each reads, optimizes and writes. graphopt is timed as a whole process, without verification; a peer is
already loaded.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

import runtimes
from common import (
    GRAPHOPT,
    MEGABYTE,
    graphopt,
    median_seconds,
    print_head,
    print_row,
    run,
    run_json,
    shape_flags,
)

ROUNDS = 3


def onnxruntime(model: Path, out: Path) -> None:
    import onnxruntime as ort

    options = ort.SessionOptions()
    # The most that stays standard ONNX.
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(out)
    options.log_severity_level = 3
    ort.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])


def grappler(model: Path, out: Path) -> None:
    """Its default passes, for a GPU that it is told of, so that it converts to NCHW."""
    import tensorflow as tf
    from tensorflow.core.protobuf import device_properties_pb2, meta_graph_pb2
    from tensorflow.python.grappler import cluster, tf_optimizer

    graph = meta_graph_pb2.MetaGraphDef()
    graph.graph_def.ParseFromString(model.read_bytes())
    graph.collection_def["train_op"].node_list.value.append("Identity")
    gpu = device_properties_pb2.NamedDevice(name="/device:GPU:0")
    gpu.properties.type = "GPU"
    gpu.properties.environment["architecture"] = "6"
    for node in graph.graph_def.node:
        node.device = gpu.name
    config = tf.compat.v1.ConfigProto()
    config.graph_options.rewrite_options.remapping = 2  # off: its fused ops would hide the convolutions
    result = tf_optimizer.OptimizeGraph(config, graph, cluster=cluster.Cluster(devices=[gpu]))
    out.write_bytes(result.SerializeToString())


def speed_in_onnxruntime(original: Path, optimized: Path) -> float:
    runs = [
        runtimes.onnxruntime(model, runtimes.example(original, 1), threads=1)
        for model in (original, optimized)
    ]
    for warm_up in runs:
        warm_up()
    return statistics.median(median_seconds(runs[0], 3) / median_seconds(runs[1], 3) for _ in range(ROUNDS))


def compare(model: Path, scratch: Path) -> None:
    is_onnx = model.suffix == ".onnx"
    ours, theirs = (scratch / (stem + model.suffix) for stem in ("ours", "theirs"))
    flags = [*shape_flags(model), *([] if is_onnx else ["--fetch", "Identity"])]
    command = [
        GRAPHOPT,
        model,
        "-o",
        ours,
        *flags,
        "--no-verify",
        "--json",
        *([] if is_onnx else ["--layout", "nchw"]),
    ]
    peer = onnxruntime if is_onnx else grappler
    peer(model, theirs)
    report, peak = run_json(command)
    seconds = median_seconds(lambda: run(command), ROUNDS)
    ratio = median_seconds(lambda: peer(model, theirs), ROUNDS if is_onnx else 1) / seconds
    print_row(
        model.name,
        report["before"]["transposes"],
        report["after"]["transposes"],
        graphopt("inspect", theirs, *flags)["counts"]["transposes"],
        f"{seconds:.2f}",
        f"{ratio:.1f}x",
        f"{model.stat().st_size / MEGABYTE:.0f}",
        f"{peak / MEGABYTE:.0f}",
        f"{speed_in_onnxruntime(model, ours):.2f}x" if is_onnx else "",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    titles = [
        "Model",
        "Transposes",
        "graphopt leaves",
        "Peer leaves",
        "Seconds",
        "vs peer",
        "File MB",
        "Peak MB",
    ]
    print_head(*titles, "In ONNX Runtime")
    with tempfile.TemporaryDirectory() as scratch:
        for model in parser.parse_args().models:
            compare(model, Path(scratch))


if __name__ == "__main__":
    main()

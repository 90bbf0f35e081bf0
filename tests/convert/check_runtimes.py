"""ONNX's operator tests go to TensorFlow and back, and each converted file runs in its real runtime.

A conversion may be refused. One that is not must load, run and give the expected result.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"  # its kernels take forms that stock ones lack

import numpy as np
import onnx
import onnxruntime
import tensorflow as tf
from onnx import numpy_helper

GRAPHOPT = Path(__file__).parents[2] / "build" / "bin" / "graphopt"
DATA = Path(onnx.__file__).parent / "backend" / "test" / "data"
SUITES = ("node", "pytorch-converted", "pytorch-operator", "simple")
LEFT_OUT = ("_expanded", "bernoulli", "training_dropout")  # repeats, and the numbers of numpy's generator
PLAIN = {"bool", "float16", "float32", "float64"} | {f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64)}


class Refused(Exception):
    pass


def tensors(test, kind):
    paths = sorted(test.glob(f"test_data_set_0/{kind}_*.pb"), key=lambda path: (len(path.name), path.name))
    return [numpy_helper.to_array(onnx.load_tensor(str(path))) for path in paths]


def freeze_parameters(model, feeds):
    """The tests feed axes, sizes and scales, which exporters write as constants."""
    resizes = any(node.op_type in ("Resize", "Upsample") for node in model.graph.node)
    for value in list(model.graph.input)[1:]:
        array = feeds.get(value.name)
        if (
            model.ir_version > 3
            and array is not None
            and array.ndim < 2
            and (resizes or array.dtype == np.int64)
        ):
            model.graph.initializer.append(numpy_helper.from_array(feeds.pop(value.name), value.name))
            model.graph.input.remove(value)


def convert(source, destination, feeds, outputs):
    """Gives the feeds and the outputs by their new names."""
    command = [GRAPHOPT, source, "-o", destination, "--json", "--threads", "1"]
    for index, (name, array) in enumerate(feeds.items()):
        np.save(source.parent / f"{index}.npy", array)
        command += ["--input", f"{name}={source.parent}/{index}.npy"]
    for name in outputs:
        command += ["--fetch", name]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise (Refused if done.returncode == 4 else RuntimeError)(done.stderr.replace(str(source), ""))
    report = json.loads(done.stdout)
    if report["verification"]["coverage"] == "none" and "does not run" in str(
        report["verification"]["notes"]
    ):
        raise Refused(f"written, but not verified: {report['verification']['notes']}")
    renamed = {report["inputs"][name]: array for name, array in feeds.items()}
    return renamed, [report["outputs"][name] for name in outputs]


def run_tensorflow(path, feeds, outputs):
    config = tf.compat.v1.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    with tf.Graph().as_default():
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(path.read_bytes()), name="")
        with tf.compat.v1.Session(config=config) as session:
            return session.run([f"{name}:0" for name in outputs], {f"{k}:0": v for k, v in feeds.items()})


def run_onnxruntime(path, feeds, outputs):
    onnx.checker.check_model(str(path), full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(str(path), options).run(outputs, feeds)


def compare(expected, actual):
    for want, got in zip(expected, map(np.asarray, actual), strict=True):
        assert (want.shape, want.dtype) == (got.shape, got.dtype), f"{got.dtype}{got.shape}"
        rtol, atol = (2e-2, 1e-3) if want.dtype == np.float16 else (1e-3, 1e-5)
        np.testing.assert_allclose(got, want, rtol, atol)


def check(test, scratch):
    """Yields the outcome for each runtime in turn."""
    model = onnx.load(str(test / "model.onnx"))
    if not all(value.type.HasField("tensor_type") for value in (*model.graph.input, *model.graph.output)):
        return
    given, expected = tensors(test, "input"), tensors(test, "output")
    if not {array.dtype.name for array in given + expected} <= PLAIN:
        return
    weights = {tensor.name for tensor in model.graph.initializer}
    feeds = dict(
        zip((value.name for value in model.graph.input if value.name not in weights), given, strict=False)
    )
    outputs = [value.name for value in model.graph.output]
    freeze_parameters(model, feeds)
    onnx.save(model, path := scratch / "original.onnx")
    for runtime, name, run in (
        ("TensorFlow", "a.pb", run_tensorflow),
        ("ONNX Runtime", "b.onnx", run_onnxruntime),
    ):
        try:
            feeds, outputs = convert(path, scratch / name, feeds, outputs)
            compare(expected, run(path := scratch / name, feeds, outputs))
        except Exception as error:  # noqa: BLE001 - whatever a runtime raises is a finding
            yield runtime, "refused" if isinstance(error, Refused) else "FAILED", " ".join(str(error).split())
            return
        yield runtime, "right", ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="of the tests' names")
    patterns, tally = parser.parse_args().patterns, Counter()
    for test in sorted({test for suite in SUITES for name in patterns for test in (DATA / suite).glob(name)}):
        if any(word in test.name for word in LEFT_OUT) or not (test / "model.onnx").exists():
            continue
        with tempfile.TemporaryDirectory() as scratch:
            for runtime, outcome, why in check(test, Path(scratch)):
                tally[runtime, outcome] += 1
                if why:
                    print(f"{outcome} {test.name} for {runtime}: {why[:400]}", flush=True)
    for (runtime, outcome), count in sorted(tally.items()):
        print(f"{runtime}: {count} {outcome}")
    return not tally or any(outcome == "FAILED" for _, outcome in tally)


if __name__ == "__main__":
    sys.exit(main())

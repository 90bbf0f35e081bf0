"""Holds random graphs against ONNX Runtime and TensorFlow, each with its own optimizer off.

Usage: random_sweep export FIRST_SEED COUNT | python oracles.py
"""

import argparse
import collections
import json
import multiprocessing
import os
import sys
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

import numpy as np
import onnx.reference
import onnxruntime
import tensorflow as tf

Record = dict[str, Any]
TYPES = {"bool": "?", "f32": "f4", "i32": "i4", "i64": "i8"}
RUNTIMES = {"onnx": "ONNX Runtime", "tensorflow": "TensorFlow"}
# The runtimes' exponentials, sines and the like are less exact than the C library's.
LOOSER = 10
FAILURES = ("graphopt's executor differs", "the result differs", "the result is refused")


class RefusedError(Exception):
    pass


def array_of(tensor: Record) -> np.ndarray:
    return np.frombuffer(bytes.fromhex(tensor["data"]), TYPES[tensor["type"]]).reshape(tensor["shape"])


def run_onnx(file: bytes, feeds: dict[str, np.ndarray], outputs: list[str]) -> list[np.ndarray]:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(file, options).run(outputs, feeds)


def run_onnx_reference(file: bytes, feeds: dict[str, np.ndarray], outputs: list[str]) -> list[np.ndarray]:
    with warnings.catch_warnings(action="ignore"):
        return onnx.reference.ReferenceEvaluator(file).run(outputs, feeds)


def run_tensorflow(file: bytes, feeds: dict[str, np.ndarray], outputs: list[str]) -> list[np.ndarray]:
    def tensor(name: str) -> str:
        return name if ":" in name else f"{name}:0"

    config = tf.compat.v1.ConfigProto(
        allow_soft_placement=True, intra_op_parallelism_threads=1, inter_op_parallelism_threads=1
    )
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
    with tf.Graph().as_default() as graph:
        tf.graph_util.import_graph_def(tf.compat.v1.GraphDef.FromString(file), name="")
    with tf.compat.v1.Session(graph=graph, config=config) as session:
        return session.run([tensor(name) for name in outputs], {tensor(name): x for name, x in feeds.items()})


def run(case: Record, which: str, runner: Callable | None = None) -> list[np.ndarray]:
    """Gives the outputs in the original's layout."""
    turned = which == "result"
    feeds = {
        x[which]: array_of(x).transpose(x["perm"]).copy() if turned else array_of(x)
        for x in case["inputs"]
        if x[which]
    }
    runner = runner or (run_onnx if case[which]["format"] == "onnx" else run_tensorflow)
    try:
        outputs = runner(bytes.fromhex(case[which]["data"]), feeds, [y[which] for y in case["outputs"]])
    except Exception as error:  # noqa: BLE001  Their errors have no base class of their own.
        raise RefusedError(" ".join(str(error).split())[:400]) from error
    return [
        np.transpose(got, np.argsort(y["perm"]))
        if turned and np.ndim(got) == len(y["perm"]) > 1
        else np.asarray(got)
        for got, y in zip(outputs, case["outputs"], strict=True)
    ]


def difference(case: Record, actual: list[np.ndarray], expected: list[np.ndarray]) -> str:
    for output, got, want in zip(case["outputs"], actual, expected, strict=True):
        if got.shape != want.shape or got.dtype != want.dtype:
            return f"{output['original']} is {got.dtype}{list(got.shape)}, not {want.dtype}{list(want.shape)}"
        slack = np.frombuffer(bytes.fromhex(output["slack"]), "f8")
        allowed = case["tolerance"] * np.abs(want[np.isfinite(want)]).max(initial=0)
        allowed = LOOSER * (allowed + (slack.reshape(want.shape) if slack.size == want.size else 0))
        with np.errstate(invalid="ignore"):
            distance = np.nan_to_num(np.abs(got.astype("f8") - want), nan=np.inf, posinf=np.inf)
        wrong = (got != want) & ~(np.isnan(got) & np.isnan(want)) & (distance > allowed)
        if wrong.any():
            at = wrong.argmax()
            return f"element {at} of {output['original']} is {got.flat[at]}, not {want.flat[at]}"
    return ""


def standard_agrees(case: Record, reference: list[np.ndarray]) -> bool:
    """Where ONNX Runtime and graphopt differ, ONNX's own evaluator decides."""
    try:
        return not difference(case, run(case, "original", run_onnx_reference), reference)
    except RefusedError:
        return False


def judge(case: Record) -> tuple[str, str]:
    """The outcome, and what there is to say about it."""
    reference = [array_of(output) for output in case["outputs"]]
    try:
        before = run(case, "original")
    except RefusedError as refusal:
        before, reason = None, str(refusal)
    try:
        after = run(case, "result") if case["result"] else None
    except RefusedError as refusal:
        if before is None:
            return "both are refused", reason
        if case["original"]["format"] != "onnx" and "kernel channels * group" in str(refusal):
            return "the result is refused, for its assumption of one group", str(refusal)
        lacks_kernel = "--opset" in case["route"] and "NOT_IMPLEMENTED" in str(refusal)
        return "the runtime lacks the raised opset" if lacks_kernel else "the result is refused", str(refusal)
    if before is None and after is None:
        return "both are refused", reason
    if before is not None and after is not None and (how := difference(case, after, before)):
        return "the result differs", how
    if how := difference(case, after if before is None else before, reference):
        cleared = case["original"]["format"] == "onnx" and standard_agrees(case, reference)
        return "the runtime departs from the standard" if cleared else "graphopt's executor differs", how
    return ("only the result runs, and agrees", reason) if before is None else ("all agree", "")


def crashes_on_original(case: Record) -> bool:
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return isinstance(pool.submit(run, case, "original").exception(), BrokenProcessPool)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--refusals", action="store_true", help="also list the graphs that a runtime refuses")
    arguments = parser.parse_args()
    tally = collections.Counter()
    # A runtime may crash, and TensorFlow never frees all of a graph.
    pool = None
    for number, line in enumerate(sys.stdin):
        case = json.loads(line)
        if pool and number % 1000 == 0:
            pool = pool.shutdown()
        pool = pool or ProcessPoolExecutor(1, multiprocessing.get_context("fork"))
        try:
            outcome, detail = pool.submit(judge, case).result()
        except BrokenProcessPool:
            outcome = "the original crashes" if crashes_on_original(case) else "the result is refused"
            detail, pool = "the runtime crashes", None
        runtime = " to ".join(
            dict.fromkeys(RUNTIMES[case[x]["format"]] for x in ("original", "result") if case[x])
        )
        tally[runtime, outcome] += 1
        if outcome in FAILURES:
            print(
                f"== seed {case['seed']}, {runtime}: {outcome}: {detail}\n# {case['route']}\n{case['text']}\n"
            )
        elif arguments.refusals and outcome != "all agree":
            print(f"-- seed {case['seed']}, {runtime}: {outcome}: {detail}")
    for (runtime, outcome), count in sorted(tally.items()):
        print(f"{runtime}: {outcome}: {count}")
    return int(not tally or any(outcome in FAILURES for _, outcome in tally))


if __name__ == "__main__":
    sys.exit(main())

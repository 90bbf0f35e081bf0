"""Runs the gradient tests' written models in ONNX Runtime and TensorFlow, against finite differences."""

import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import tensorflow as tf

PROGRAMS = Path(__file__).parents[2] / "build" / "tests"
TOLERANCE = 1e-4

Arrays = dict[str, Any]


def run_onnx(path: Path, inputs: Arrays, fetches: list[str]) -> Any:
    onnx.checker.check_model(path, full_check=True)
    return onnxruntime.InferenceSession(path).run(fetches, inputs)


def run_graphdef(path: Path, inputs: Arrays, fetches: list[str]) -> Any:
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(path.read_bytes()), name="")
        return session.run(fetches, {f"{name}:0": value for name, value in inputs.items()})


def outcome_of(model: Path, rows: list[str]) -> tuple[str, str]:
    """A case is skipped if the runtime does not take it even without gradients."""
    tensors: dict[str, Arrays] = {"input": {}, "gradient": {}}
    for number, (role, name) in enumerate(map(str.split, rows)):
        tensors[role][name] = np.load(model.with_name(f"{number}.npy"))
    run, loss = (run_onnx, "loss") if model.suffix == ".onnx" else (run_graphdef, "loss:0")
    outcome = "skipped"
    try:
        run(model.with_stem("forward"), tensors["input"], [loss])
        outcome = "failed"
        results = run(model, tensors["input"], list(tensors["gradient"]))
        for expected, actual in zip(tensors["gradient"].values(), results, strict=True):
            np.testing.assert_allclose(actual, expected, 0, TOLERANCE * abs(expected).max(), strict=True)
    except Exception as error:  # each runtime has classes of its own
        return outcome, " ".join(str(error).split())[:400]
    return "passed", ""


def main() -> int:
    tally: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for name in ("arithmetic", "layers", "movement"):
            environment = {**os.environ, "GRADIENT_CASES": folder}
            subprocess.run([PROGRAMS / f"gradient_{name}"], env=environment, check=True, capture_output=True)
        for model in sorted(Path(folder).glob("*/model.*")):
            graph, *rows = model.with_name("index").read_text().splitlines()
            outcome, cause = outcome_of(model, rows)
            tally[f"{model.suffix} {outcome}"] += 1
            if cause:
                print(f"{outcome} as {model.suffix}: {graph}: {cause}")
    print(", ".join(f"{count} {outcome}" for outcome, count in sorted(tally.items())))
    return any("failed" in outcome for outcome in tally)


if __name__ == "__main__":
    sys.exit(main())

"""Holds the profiler to its claims, on models that you name. Run it on a machine that is otherwise idle.

    bench/check_profiler.py overhead MODEL...   what profiling adds, and whether node times add up to the run
    bench/check_profiler.py diff MODEL.pb       false alarms, and a doubled convolution (needs TensorFlow)
    bench/check_profiler.py layout MODEL...     --layout auto against both fixed layouts

`make bench-profiler` builds what it runs. Unknown sizes are 1. The exit status is 1 if a claim fails.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

BIN = Path(__file__).resolve().parent.parent / "build" / "bin"


def json_of(*words: object) -> Any:
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, check=False)
    if done.returncode > 1:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def shapes_of(model: Path) -> list[str]:
    """NAME=1x224x224x3 for each input."""
    shapes = []
    for port in json_of(BIN / "graphopt", "inspect", model, "--json")["input_types"]:
        sizes = re.split(r"[\[\],]", port["type"])[1:-1]
        shapes.append(f"{port['name']}={'x'.join(size if size.isdigit() else '1' for size in sizes)}")
    return shapes


def check_overhead(model: Path, options: argparse.Namespace) -> bool:
    found = json_of(
        BIN / "profiler_races", "overhead", model, options.threads, options.runs, *shapes_of(model)
    )
    added, means, medians = found["observed_over_plain"] - 1, found["sum_of_means"], found["sum_of_medians"]
    print(f"{model}: {found['ms']:.1f} ms; profiling adds {added:+.2%}")
    print(f"Nodes' means sum to {means:.2%} of the mean run, and medians to {medians:.2%} of the median.")
    return bool(added < 0.02 and abs(means - 1) < 0.03)


def check_layout(model: Path, options: argparse.Namespace) -> bool:
    found = json_of(BIN / "profiler_races", "layout", model, options.threads, options.runs, *shapes_of(model))
    best, auto = min(found["nchw"], found["nhwc"], key=lambda time: time["median"]), found["auto"]
    times = ", ".join(f"{name} {found[name]['median']:.1f}" for name in ("nchw", "nhwc", "auto"))
    holds = bool(auto["lower_quartile"] <= best["upper_quartile"])
    print(f"{model}: {'ok' if holds else 'SLOWER'}: {times} ms; {found['nchw_convolutions']} chose NCHW")
    return holds


def double_a_convolution(model: Path, copy: Path) -> str:
    """Gives the middle one of the 1x1 convolutions a second tap of zeros, and returns its name."""
    import numpy as np
    import tensorflow as tf

    graph = tf.compat.v1.GraphDef.FromString(model.read_bytes())
    nodes = {node.name: node for node in graph.node}
    candidates = []
    for node in graph.node:
        if node.op == "Conv2D" and set(node.attr["strides"].list.i) == {1}:
            weights = nodes[node.input[1]]
            while weights.op == "Identity":
                weights = nodes[weights.input[0]]
            if weights.op == "Const" and tf.make_ndarray(weights.attr["value"].tensor).shape[:2] == (1, 1):
                candidates.append((node, weights.attr["value"].tensor))
    node, tensor = candidates[len(candidates) // 2]
    tensor.CopyFrom(tf.make_tensor_proto(np.pad(tf.make_ndarray(tensor), [(0, 0), (0, 1), (0, 0), (0, 0)])))
    for other in graph.node:
        other.attr.pop("_output_shapes", None)
    node.attr["padding"].s = b"SAME"
    copy.write_bytes(graph.SerializeToString())
    return str(node.name)


def check_diff(model: Path, options: argparse.Namespace) -> bool:
    """Each profile is made by a process of its own, one after the other, as two builds would make them."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        flags = [
            "--json",
            f"--threads={options.threads}",
            *(f"--shape={shape}" for shape in shapes_of(model)),
        ]
        doubled = double_a_convolution(model, folder / "doubled.pb")

        def profile(source: Path, name: str) -> Path:
            json_of(BIN / "graphopt", "run", source, "--cost-graph", folder / name, *flags)
            return folder / name

        same = [profile(model, f"same{i}.json") for i in range(options.comparisons + 1)]
        changed = profile(folder / "doubled.pb", "doubled.json")
        diffs = [
            json_of(BIN / "graphopt", "diff", a, b, "--json") for a, b in zip(same, same[1:], strict=False)
        ]
        alarms = sum(diff["regressed"] for diff in diffs)
        drifts = [diff["drift"] for diff in diffs]
        print(f"{model}: {alarms} alarms in {len(diffs)}; drifts from {min(drifts):.2f} to {max(drifts):.2f}")

        diffs = [json_of(BIN / "graphopt", "diff", old, changed, "--json") for old in same]
        slower = [[node for node in diff["nodes"] if node["change"] == "slower"] for diff in diffs]
        named = [len(nodes) == 1 and doubled in nodes[0]["origins"] for nodes in slower]
        print(
            f"{doubled} doubled: it alone is called slower against {sum(named)} of those {len(same)} profiles"
        )
        return alarms == 0 and named[-1]


def main() -> int:
    checks = {"overhead": check_overhead, "diff": check_diff, "layout": check_layout}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("check", choices=checks)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument(
        "--runs", type=int, default=0, help="of each variant; by default 100, or 9 for layout"
    )
    parser.add_argument("--comparisons", type=int, default=20)
    parser.add_argument("--keep", type=Path, help="a folder for diff's profiles")
    options = parser.parse_args()
    results = [checks[options.check](model, options) for model in options.models]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())

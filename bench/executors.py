"""graphopt's cpu back end against ONNX Runtime and OpenVINO, all in fp32, on the same files and threads."""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

from common import GRAPHOPT, MEGABYTE, graphopt, print_head, print_row, run_json, shape_flags

PEERS = ("onnxruntime", "openvino")
UNITS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}


def time_graphopt(model: Path, batch: int, threads: int, repeats: int) -> tuple[float, float]:
    flags = [*shape_flags(model, batch), "--threads", threads, "--iterations", repeats, "--json"]
    report, peak = run_json([GRAPHOPT, "bench", model, *flags])
    median = report["benchmarks"][0]
    return median["real_time"] * UNITS[median["time_unit"]], peak


def floor_seconds(model: Path, batch: int, threads: int) -> float:
    """The plain algorithms' arithmetic at the machine's measured peak."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "costs.json"
        flags = [*shape_flags(model), "--threads", threads, "--iterations", 3, "--cost-graph", path]
        graphopt("run", model, *flags)
        costs = json.loads(path.read_text())
    flops = batch * sum(node["flops"] for node in costs["nodes"])
    return float(flops / costs["machine"]["flops_per_second"]["maximum"])


def time_peer(peer: str, model: Path, batch: int, threads: int, repeats: int) -> tuple[float, float]:
    report, _ = run_json(
        [sys.executable, Path(__file__).with_name("runtimes.py"), peer, model, batch, threads, repeats]
    )
    return report["seconds"], report["bytes"]


def compare(models: list[Path], batch: int, threads: int) -> None:
    repeats = max(3, 15 // batch)
    print_head(
        f"Batch {batch}, threads {threads}",
        "ms",
        "Floor ms",
        "vs ONNX Runtime",
        "vs OpenVINO",
        "MB",
        "ONNX Runtime's MB",
        "OpenVINO's MB",
    )
    ratios = []
    for model in models:
        seconds, peak = time_graphopt(model, batch, threads, repeats)
        peers = [time_peer(peer, model, batch, threads, repeats) for peer in PEERS]
        ratios.append([theirs / seconds for theirs, _ in peers])
        peaks = (f"{size / MEGABYTE:.0f}" for size in (peak, *(size for _, size in peers)))
        times = (f"{time * 1e3:.1f}" for time in (seconds, floor_seconds(model, batch, threads)))
        print_row(model.stem, *times, *(f"{ratio:.2f}x" for ratio in ratios[-1]), *peaks)
    means = (f"{statistics.geometric_mean(column):.2f}x" for column in zip(*ratios, strict=True))
    print_row("geometric mean", "", "", *means, "", "", "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 8])
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    arguments = parser.parse_args()
    for batch in arguments.batches:
        for threads in arguments.threads:
            compare(arguments.models, batch, threads)


if __name__ == "__main__":
    main()

"""What the comparisons share: the command, the models' inputs, clocks and tables."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

GRAPHOPT = Path(__file__).parent.parent / "build" / "bin" / "graphopt"
MEGABYTE = 1e6

# A child's peak memory starts at its parent's, so a small process starts the command and reports on it.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""


def run(command: Sequence[object]) -> str:
    return subprocess.run(
        [str(word) for word in command], stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def run_json(command: Sequence[object]) -> tuple[Any, float]:
    """What a command prints, and its peak resident memory in bytes."""
    printed, peak = run([sys.executable, "-S", "-c", LAUNCHER, *command]).rstrip().rsplit("\n", 1)
    return json.loads(printed), float(peak)


def graphopt(*arguments: object) -> Any:
    return run_json([GRAPHOPT, *arguments, "--json"])[0]


def input_of(model: Path, batch: int) -> tuple[str, tuple[int, ...]]:
    return ("x", (batch, 3, 224, 224)) if ".torch." in model.name else ("x:0", (batch, 224, 224, 3))


def shape_flags(model: Path, batch: int = 1) -> list[str]:
    name, shape = input_of(model, batch)
    return ["--shape", f"{name}={'x'.join(map(str, shape))}"]


def median_seconds(action: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|" + "---|" * len(titles))

"""How the whole command's time and memory grow with the number of nodes.

Each run reads a model, optimizes it, verifies the result and writes it.
"""

import argparse
import resource
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from common import GRAPHOPT, LAUNCHER, MEGABYTE, print_head, print_row, run

IMAGE = "f32[1,2,2,3]"


def chain(nodes: int) -> Iterator[str]:
    """Each node reads the one before, and a transpose at each end gives the layout pass all of them."""
    yield f"x = Input : {IMAGE}"
    yield "v0 = Transpose(x, [0,3,1,2])"
    for i in range(1, nodes):
        yield f"v{i} = Sin(v{i - 1})" if i % 2 else f"v{i} = Add(v{i - 1}, v0)"
    yield f"y = Transpose(v{nodes - 1}, [0,2,3,1])"


def fan_out(nodes: int) -> Iterator[str]:
    """Every node reads one tensor, and is an output."""
    yield f"x = Input : {IMAGE}"
    yield "t = Transpose(x, [0,3,1,2])"
    for i in range(nodes):
        yield f"v{i} = LeakyRelu(t) alpha={i + 1}e-7"
    yield "return " + ", ".join(f"v{i}" for i in range(nodes))


def concat(nodes: int) -> Iterator[str]:
    """One node joins a transpose of each of many inputs."""
    for i in range(nodes // 2):
        yield f"x{i} = Input : {IMAGE}"
        yield f"t{i} = Transpose(x{i}, [0,3,1,2])"
    yield "y = Concat(" + "".join(f"t{i}, " for i in range(nodes // 2)) + "1)"


GRAPHS: dict[str, Callable[[int], Iterator[str]]] = {"chain": chain, "fan-out": fan_out, "concat": concat}


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(graph: str, extension: str, nodes: int, flags: list[str]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        text, model = Path(folder, "text.gopt"), Path(folder, f"model.{extension}")
        with text.open("w") as file:
            file.write("graphopt 1\n")
            file.writelines(f"{line}\n" for line in GRAPHS[graph](nodes))
        run([GRAPHOPT, text, "--passes", "none", "--no-verify", "-o", model])
        before = processor_seconds()
        command = [GRAPHOPT, model, "--threads", 1, "-o", model.with_stem("out"), *flags]
        peak = float(run([sys.executable, "-S", "-c", LAUNCHER, *command]).split()[-1])
        return f"{processor_seconds() - before:.1f} s, {peak / MEGABYTE:,.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to graphopt.")
    parser.add_argument("--graphs", nargs="+", choices=GRAPHS, default=list(GRAPHS))
    parser.add_argument("--format", default="onnx")
    parser.add_argument("--nodes", nargs="+", type=int, default=[10**4, 10**5, 10**6])
    arguments, flags = parser.parse_known_args()
    print_head("Graph", *(f"{nodes:,} nodes" for nodes in arguments.nodes))
    for graph in arguments.graphs:
        print_row(graph, *(measure(graph, arguments.format, nodes, flags) for nodes in arguments.nodes))


if __name__ == "__main__":
    main()

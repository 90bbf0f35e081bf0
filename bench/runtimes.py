"""The peer runtimes. As a program it times one on one model, alone in its process, to tell its memory."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from common import input_of, median_seconds


def example(model: Path, batch: int) -> dict[str, Any]:
    name, shape = input_of(model, batch)
    return {name: np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)}


def onnxruntime(model: Path, feeds: dict[str, Any], threads: int) -> Callable[[], object]:
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = ort.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
    return lambda: session.run(None, feeds)


def openvino(model: Path, feeds: dict[str, Any], threads: int) -> Callable[[], object]:
    import openvino as ov

    core = ov.Core()
    network = core.read_model(model)
    network.reshape({name: value.shape for name, value in feeds.items()})
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": threads,
        "PERFORMANCE_HINT": "LATENCY",
    }
    request = core.compile_model(network, "CPU", settings).create_infer_request()
    return lambda: request.infer(feeds)


def memory(field: str) -> int:
    """In bytes. getrusage() would count what the parent had resident."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))


def main() -> None:
    runtime, path, batch, threads, repeats = sys.argv[1:]
    __import__(runtime)
    feeds = example(Path(path), int(batch))
    before = memory("VmRSS")  # Python and the library's own start-up are not held against it
    run = {"onnxruntime": onnxruntime, "openvino": openvino}[runtime](Path(path), feeds, int(threads))
    run()
    print(json.dumps({"seconds": median_seconds(run, int(repeats)), "bytes": memory("VmHWM") - before}))


if __name__ == "__main__":
    main()

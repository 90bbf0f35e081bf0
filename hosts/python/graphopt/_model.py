"""Models, in each of the forms that callers hold them in."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from . import _structs
from ._arrays import examples_of
from ._library import Handle, call, encode


class Message(Protocol):
    """An onnx.ModelProto, a GraphDef or a MetaGraphDef."""

    def SerializeToString(self) -> bytes: ...

    def ParseFromString(self, serialized: bytes, /) -> int: ...


AnyPath: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = "AnyPath | bytes | Message | Model"
Names: TypeAlias = str | Sequence[str]


def listed(names: Names) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


class Model:
    """A loaded model. Nothing changes it, and threads may share it."""

    def __init__(self, source: Source, fetch: Names = ()) -> None:
        """`fetch` names its outputs. A file must not be changed in place while the model lives."""
        self._owner: Handle
        self._as_parameter_: ctypes.c_void_p
        if isinstance(source, Model):
            self._owner, self._as_parameter_ = source._owner, source._as_parameter_
        elif isinstance(source, str | os.PathLike):
            self._load("gopt_model_load", encode(source))
        elif isinstance(source, bytes | bytearray | memoryview):
            data = bytes(source)
            self._load("gopt_model_load_memory", data, ctypes.c_size_t(len(data)))
        elif hasattr(source, "SerializeToString"):
            data = source.SerializeToString()
            self._load("gopt_model_load_memory", data, ctypes.c_size_t(len(data)))
        else:
            raise TypeError(
                f"a model is a path, bytes, a ModelProto or a GraphDef, not {type(source).__name__}"
            )
        if names := [encode(name) for name in listed(fetch)]:
            array = (ctypes.c_char_p * len(names))(*names)
            self._load("gopt_model_fetch", self, array, ctypes.c_size_t(len(names)))

    def _load(self, function: str, *arguments: object) -> None:
        self._owner = Handle(function, "gopt_model_free", *arguments)
        self._as_parameter_ = ctypes.c_void_p(self._owner.address)

    def _optimized(self, options: _structs.OptimizeOptions) -> Model:
        options.size = ctypes.sizeof(options)
        result = Model(self)
        result._owner = Handle("gopt_optimize", "gopt_optimization_free", self, ctypes.byref(options))
        result._as_parameter_ = ctypes.c_void_p(result._owner.view(_structs.Optimization).model)
        return result

    def save(self, path: AnyPath) -> None:
        """The extension picks the format. A failure leaves what was there."""
        call("gopt_model_save", self, encode(path))

    def to_bytes(self, extension: str | None = None) -> bytes:
        """What a file with that extension would hold; by default, one of the kind that it came in."""
        handle = Handle("gopt_model_save_memory", "gopt_buffer_free", self, extension and encode(extension))
        buffer = handle.view(_structs.Buffer)
        return ctypes.string_at(buffer.data, buffer.size)


@dataclass(frozen=True)
class Summary:
    """What `graphopt inspect` prints. Inputs and outputs map names to types such as "f32[N,3]"."""

    format: str
    opset: int | None
    nodes: int
    weight_bytes: int
    transposes: int
    transpose_bytes: int
    unsized_transposes: int
    nchw_convolutions: int
    nhwc_convolutions: int
    inputs: dict[str, str]
    outputs: dict[str, str]
    ops: dict[str, int]


def summary_of(model: Model, inputs: Handle | None = None) -> Any:
    return Handle("gopt_summarize", "gopt_summary_free", model, inputs).view(_structs.Summary)


def types_of(ports: Any, count: int) -> list[tuple[str, str]]:
    return [(os.fsdecode(port[0].name), os.fsdecode(port[0].type)) for port in ports[:count]]


def summarize(
    model: Source, *, fetch: Names = (), shapes: Mapping[str, Sequence[int]] | None = None
) -> Summary:
    """Counts transposes, ops and weights. `shapes` gives sizes to inputs that leave some open."""
    summary = summary_of(Model(model, fetch), examples_of(None, shapes, {}))
    return Summary(
        format=summary.format.decode(),
        opset=summary.opset or None,
        inputs=dict(types_of(summary.inputs, summary.input_count)),
        outputs=dict(types_of(summary.outputs, summary.output_count)),
        ops={os.fsdecode(op[0].op): op[0].count for op in summary.ops[: summary.op_count]},
        **{name: getattr(summary, name) for name, kind, *_ in summary._fields_ if kind is ctypes.c_int64},
    )

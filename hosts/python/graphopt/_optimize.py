"""Optimizing and verifying."""

from __future__ import annotations

import contextlib
import ctypes
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias, TypeVar, cast

from . import _structs
from ._arrays import examples_of
from ._errors import UnsupportedError, UsageError, VerificationWarning
from ._library import Handle, call, encode
from ._model import AnyPath, Message, Model, Names, Source, listed, summarize

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Form = TypeVar("Form", bound="str | Path | bytes | Message | Model")
Layout: TypeAlias = Literal["nchw", "nhwc", "best"]
Coverage: TypeAlias = Literal["none", "partial", "full"]

# In the order of the C enumerations.
STRATEGIES = ("optimal", "greedy")
LAYOUTS = (None, "nchw", "nhwc", "best")
COVERAGES: tuple[Coverage, ...] = ("none", "partial", "full")
INPUT, OUTPUT, PIN = range(3)


@dataclass(frozen=True)
class Verification:
    coverage: Coverage
    tensors_compared: int
    largest_error: float  # as a share of its tensor's largest magnitude
    notes: list[str]


def code_of(what: str, choice: str | None, choices: Sequence[str | None]) -> int:
    if choice not in choices:
        raise UsageError(f"there is no {what} {choice!r}; choose from {', '.join(filter(None, choices))}")
    return choices.index(choice)


def requests_of(role: int, layouts: Layout | Mapping[str, Layout] | None) -> list[_structs.LayoutRequest]:
    named = layouts.items() if isinstance(layouts, Mapping) else [(None, layouts)] if layouts else []
    return [
        _structs.LayoutRequest(role, code_of("layout", layout, LAYOUTS), name and encode(name))
        for name, layout in named
    ]


def compare(
    original: Model, other: Model, examples: Handle, destination: bytes | None = None
) -> Verification:
    how = ctypes.byref(_structs.VerifyOptions(ctypes.sizeof(_structs.VerifyOptions), destination))
    handle = Handle("gopt_verify", "gopt_verification_free", original, other, examples, None, how)
    found = handle.view(_structs.Verification)
    notes = [note.decode(errors="replace") for note in found.notes[: found.note_count]]
    return Verification(COVERAGES[found.coverage], found.tensors_compared, found.largest_error, notes)


def verify(
    original: Source,
    other: Source,
    *,
    fetch: Names = (),
    inputs: Mapping[str, ArrayLike] | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
) -> Verification:
    """Runs both on the same inputs, made up where not given. Raises MismatchError if the results differ."""
    first = Model(original, fetch)
    return compare(first, Model(other, fetch), examples_of(inputs, shapes, summarize(first).inputs))


def path_beside(source: AnyPath) -> Path:
    path = Path(source)
    if path.name in ("saved_model.pb", "saved_model.pbtxt"):
        path = path.parent
    if path.is_dir():
        path = Path(os.path.abspath(path))
        return path.with_name(f"{path.name.replace('.', '_')}_optimized")
    return path.with_name(f"{path.stem}_optimized{path.suffix}")


def optimize(
    model: Form,
    output: AnyPath | None = None,
    *,
    fetch: Names = (),
    inputs: Mapping[str, ArrayLike] | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    freeze_shapes: bool = False,
    layout: Literal["nchw", "nhwc"] | None = None,
    input_layout: Layout | Mapping[str, Layout] | None = None,
    output_layout: Layout | Mapping[str, Layout] | None = None,
    pin: Names = (),
    strategy: Literal["optimal", "greedy"] = "optimal",
    passes: Names | None = None,
    opset: int | None = None,
    verify: bool = True,
) -> Form:
    """Gives the optimized model in the form that `model` has, and saves it as `output` if that is given.

    For a path it gives `output`, which by default is beside it: a_optimized.onnx for a.onnx.
    An `output` in the other format converts the model, unless that is a message.
    The other arguments are the command's flags of the same names.
    """
    original = Model(model, fetch)
    if output is None and isinstance(model, str | os.PathLike):
        output = path_beside(model)
    destination = None if output is None else encode(output)
    may_convert = isinstance(model, str | os.PathLike | bytes | Model)  # a message has one format
    if destination is not None:
        with contextlib.suppress(*[UnsupportedError] if may_convert else []):
            call("gopt_model_can_save", original, destination)

    examples = examples_of(inputs, shapes, summarize(original).inputs if inputs else {})
    requests = requests_of(INPUT, input_layout) + requests_of(OUTPUT, output_layout)
    requests += [_structs.LayoutRequest(PIN, 0, encode(name)) for name in listed(pin)]
    result = original._optimized(
        _structs.OptimizeOptions(
            passes=None if passes is None else encode(",".join(listed(passes)) or "none"),
            strategy=code_of("strategy", strategy, STRATEGIES),
            layout=code_of("layout", layout, LAYOUTS[:3]),
            inputs=examples.address,
            freeze_shapes=freeze_shapes,
            opset=opset or 0,
            requests=(_structs.LayoutRequest * len(requests))(*requests),
            request_count=len(requests),
            destination=destination,
        )
    )
    if verify and (verdict := compare(original, result, examples, destination)).coverage != "full":
        warnings.warn(f"not fully verified: {'; '.join(verdict.notes)}", VerificationWarning, stacklevel=2)
    if output is not None:
        result.save(output)
    return cast(Form, in_form_of(model, result, output))


def in_form_of(source: Source, result: Model, output: AnyPath | None) -> Source:
    if isinstance(source, Model):
        return result
    if isinstance(source, str | os.PathLike):
        assert output is not None
        return os.fspath(output) if isinstance(source, str) else Path(output)
    if isinstance(source, bytes | bytearray | memoryview):
        return result.to_bytes()
    message = type(source)()
    message.ParseFromString(result.to_bytes())
    return message

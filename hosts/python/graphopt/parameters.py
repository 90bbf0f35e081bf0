"""Trained parameters in nnabla's two forms: .protobuf, and with h5py installed, .h5."""

from __future__ import annotations

import ctypes
import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._arrays import array_of, tensor_of
from ._errors import InvalidError, UnsupportedError, UsageError
from ._library import Handle, call, encode, library
from ._model import AnyPath, Model, Source

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

__all__ = ["Parameter", "apply", "load", "of_model", "save"]


@dataclass(frozen=True, eq=False)
class Parameter:
    value: NDArray[Any]
    need_grad: bool = True  # false for one that is frozen, and for batch norm's statistics


def load(path: AnyPath) -> dict[str, Parameter]:
    """By name, in the order in which they were saved."""
    if _is_h5(path):
        return _load_h5(path)
    return _from_library(Handle("gopt_parameters_load", "gopt_parameters_free", encode(path)))


def save(path: AnyPath, parameters: Mapping[str, Parameter | ArrayLike]) -> None:
    """As float32, in the form that the extension picks. A failure leaves what was there."""
    handle = _to_library(parameters)
    if _is_h5(path):
        _save_h5(path, _from_library(handle))
    else:
        call("gopt_parameters_save", handle, encode(path))


def of_model(model: Source) -> dict[str, Parameter]:
    """A copy of the model's weights and statistics."""
    return _from_library(Handle("gopt_model_parameters", "gopt_parameters_free", Model(model)))


def apply(model: Source, parameters: Mapping[str, Parameter | ArrayLike]) -> Model:
    """The same model with these values, among which each of its parameters must be."""
    result = Model(model)
    result._load("gopt_model_with_parameters", result, _to_library(parameters))
    return result


def _from_library(handle: Handle) -> dict[str, Parameter]:
    found: dict[str, Parameter] = {}
    while entry := library.gopt_parameters_at(handle, ctypes.c_size_t(len(found))):
        name = os.fsdecode(entry[0].name)
        found[name] = Parameter(array_of(name, entry[0].value), bool(entry[0].need_grad))
    return found


def _to_library(parameters: Mapping[str, Parameter | ArrayLike]) -> Handle:
    handle = Handle("gopt_parameters_new", "gopt_parameters_free")
    for name, given in parameters.items():
        value, need_grad = (given.value, given.need_grad) if isinstance(given, Parameter) else (given, True)
        tensor = tensor_of(name, value, {})
        call("gopt_parameters_set", handle, encode(name), ctypes.byref(tensor), int(need_grad))
    return handle


def _is_h5(path: AnyPath) -> bool:
    return Path(path).suffix.lower() == ".h5"


def _h5py(path: AnyPath) -> Any:
    try:
        import h5py
    except ImportError as error:
        raise UnsupportedError(f"{os.fspath(path)}: an .h5 file needs the package h5py") from error
    return h5py


def _load_h5(path: AnyPath) -> dict[str, Parameter]:
    h5py = _h5py(path)
    entries: list[tuple[int, str, Parameter]] = []

    def note(name: str, item: Any) -> None:
        if not isinstance(item, h5py.Dataset):
            return
        if "need_grad" not in item.attrs or item.dtype.kind not in "fiu":
            raise InvalidError(f"{os.fspath(path)}: '{name}' is no parameter of nnabla's")
        parameter = Parameter(item[...].astype("float32"), bool(item.attrs["need_grad"]))
        entries.append((int(item.attrs.get("index", len(entries))), name, parameter))

    try:
        with h5py.File(path, "r") as file:
            file.visititems(note)
    except OSError as error:
        raise InvalidError(f"{os.fspath(path)}: cannot read: {error}") from error
    return {name: parameter for _, name, parameter in sorted(entries, key=lambda entry: entry[:2])}


def _check_h5_names(path: AnyPath, names: Mapping[str, object]) -> None:
    """HDF5 takes a name for a path: it would tidy some, and one cannot be both a dataset and a group."""
    for name in names:
        parts = name.split("/")
        scopes = ("/".join(parts[:end]) for end in range(1, len(parts)))
        if "" in parts or "." in parts or any(scope in names for scope in scopes):
            raise UsageError(f"{os.fspath(path)}: an .h5 file cannot hold the name '{name}'; use .protobuf")


def _save_h5(path: AnyPath, parameters: Mapping[str, Parameter]) -> None:
    h5py = _h5py(path)
    _check_h5_names(path, parameters)
    destination = Path(path).resolve()
    try:
        with tempfile.TemporaryDirectory(prefix=".graphopt-", dir=destination.parent) as folder:
            draft = Path(folder, destination.name)
            with h5py.File(draft, "w") as file:
                for index, (name, parameter) in enumerate(parameters.items()):
                    dataset = file.create_dataset(name, data=parameter.value)
                    dataset.attrs.update(need_grad=parameter.need_grad, index=index)
            draft.replace(destination)
    except OSError as error:
        raise InvalidError(f"{os.fspath(path)}: cannot write: {error.strerror or error}") from error

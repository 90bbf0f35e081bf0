"""Calling libgraphopt. ctypes lets go of the interpreter's lock during each call."""

import ctypes
import os
import weakref
from pathlib import Path
from typing import Any

from . import _errors, _structs

PACKAGE = Path(__file__).resolve().parent
LIBRARY = next(PACKAGE.glob("lib*/libgraphopt.so.0"), None)
if LIBRARY is None:
    raise ImportError(f"{PACKAGE} has no compiled library: install graphopt with pip")
LIBRARIES = LIBRARY.parent

library = ctypes.CDLL(str(LIBRARY))
library.gopt_version.restype = ctypes.c_char_p
library.gopt_session_output.restype = ctypes.POINTER(_structs.Tensor)
library.gopt_parameters_at.restype = ctypes.POINTER(_structs.Parameter)


def encode(text: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise _errors.UsageError(f"{text!r} has a NUL in it")
    return encoded


def call(function: str, *arguments: object) -> None:
    """Calls a function that gives a status and ends with a gopt_error."""
    error = _structs.Error()
    status = getattr(library, function)(*arguments, ctypes.byref(error))
    if status:
        raise _errors.BY_STATUS.get(status, _errors.Error)(error.message.decode(errors="replace"))


class Handle:
    """Owns what a function hands out, and stands for it in later calls."""

    def __init__(self, make: str, free: str, *arguments: object) -> None:
        self._as_parameter_ = ctypes.c_void_p()
        call(make, ctypes.byref(self._as_parameter_), *arguments)
        # At exit, a daemon thread may still be using it.
        weakref.finalize(self, getattr(library, free), self._as_parameter_).atexit = False

    @property
    def address(self) -> int:
        return self._as_parameter_.value or 0

    def view(self, struct: type[ctypes.Structure]) -> Any:
        """The struct that it is, which keeps it alive."""
        view = struct.from_address(self.address)
        view.owner = self
        return view

"""Running a model on NumPy arrays."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from . import _structs
from ._arrays import array_of, tensor_of
from ._library import Handle, call, encode, library
from ._model import Model, Names, Source, listed, summary_of, types_of

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


class Session:
    """A model that is prepared once and run many times. Threads that share one take turns."""

    def __init__(
        self,
        model: Source,
        *,
        fetch: Names = (),
        backend: str = "cpu",
        precision: str = "fp32",
        threads: int | None = None,
        memory_limit: int | None = None,
        optimize: bool = True,
    ) -> None:
        """With `optimize` off, the model runs as it is written."""
        loaded = Model(model, fetch)
        options = _structs.RunOptions(
            backend=encode(backend),
            precision=encode(precision),
            threads=threads or 0,
            memory_limit=memory_limit or 0,
        )
        options.size = ctypes.sizeof(options)
        if optimize:
            target = ctypes.c_void_p()
            call("gopt_backend_target", ctypes.byref(target), options.backend, options.precision)
            loaded = loaded._optimized(_structs.OptimizeOptions(target=target))
        summary = summary_of(loaded)
        outputs = types_of(summary.outputs, summary.output_count)
        self._names = listed(fetch) if len(listed(fetch)) == len(outputs) else [name for name, _ in outputs]
        self.inputs = dict(types_of(summary.inputs, summary.input_count))
        self.outputs = {name: kind for name, (_, kind) in zip(self._names, outputs, strict=True)}
        self._options = options
        self._handle = Handle("gopt_session_new", "gopt_session_free", loaded, ctypes.byref(options))
        self._fed: dict[str, _structs.Tensor] = {}
        self._lock = threading.Lock()

    def run(self, inputs: Mapping[str, ArrayLike] | None = None) -> dict[str, NDArray[Any]]:
        """Gives new arrays, by name and in the model's order. Dense inputs are read where they are."""
        tensors = {name: tensor_of(name, value, self.inputs) for name, value in (inputs or {}).items()}
        with self._lock:
            for name in self._fed.keys() - tensors.keys():
                call("gopt_session_set_input", self._handle, encode(name), None)
                del self._fed[name]
            for name, tensor in tensors.items():
                call("gopt_session_set_input", self._handle, encode(name), ctypes.byref(tensor))
                self._fed[name] = tensor
            call("gopt_session_run", self._handle)
            return {
                name: array_of(name, library.gopt_session_output(self._handle, ctypes.c_size_t(index))[0])
                for index, name in enumerate(self._names)
            }

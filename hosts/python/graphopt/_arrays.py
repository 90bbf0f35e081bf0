"""NumPy arrays as the library's tensors. NumPy is imported when needed, so that the command starts fast."""

from __future__ import annotations

import ctypes
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from . import _structs
from ._errors import UnsupportedError, UsageError
from ._library import Handle, call, encode

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

# graphopt's names and NumPy's, in the order of gopt_dtype, from 1.
DTYPES = {
    "bool": "bool",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    "f16": "float16",
    "bf16": "bfloat16",
    "f32": "float32",
    "f64": "float64",
    "c64": "complex64",
    "c128": "complex128",
}
CODES = {name: code for code, name in enumerate(DTYPES.values(), 1)}
NAMES = {code: name for name, code in CODES.items()}


def numpy_dtype(name: str) -> Any:
    if name != "bfloat16":
        return name
    try:
        import ml_dtypes
    except ImportError as error:
        raise UnsupportedError("NumPy has no bfloat16 without the package ml_dtypes") from error
    return ml_dtypes.bfloat16


def tensor_of(name: str, value: ArrayLike, types: Mapping[str, str]) -> _structs.Tensor:
    """It keeps the array alive. Python's own numbers and lists take the type that `types` gives the name."""
    import numpy as np

    array = np.asarray(value)
    wanted = DTYPES.get(types.get(name, types.get(name.removesuffix(":0"), "")).partition("[")[0])
    if wanted and not hasattr(value, "dtype") and array.dtype.name in CODES:
        exact, array = array, array.astype(numpy_dtype(wanted))
        if array.dtype.kind in "biu" and not np.array_equal(exact, array):
            raise UsageError(f"'{name}' is of type {wanted}, which cannot hold the value given")
    if array.dtype.name not in CODES or array.ndim > _structs.MAX_RANK:
        raise UnsupportedError(f"'{name}' cannot be an array of {array.dtype} with {array.ndim} axes")
    array = np.require(array, array.dtype.newbyteorder("="), ["C", "A"])
    tensor = _structs.Tensor(CODES[array.dtype.name], array.ndim, array.shape, array.ctypes.data)
    tensor.owner = array
    return tensor


def array_of(name: str, tensor: _structs.Tensor) -> NDArray[Any]:
    """A copy."""
    import numpy as np

    if tensor.dtype not in NAMES:
        raise UnsupportedError(f"'{name}' is not made of numbers; fetch the outputs that are")
    array = np.empty(tensor.sizes[: tensor.rank], numpy_dtype(NAMES[tensor.dtype]))
    ctypes.memmove(array.ctypes.data, tensor.data, array.nbytes)
    return array


def examples_of(
    values: Mapping[str, ArrayLike] | None,
    shapes: Mapping[str, Sequence[int]] | None,
    types: Mapping[str, str],
) -> Handle:
    inputs = Handle("gopt_inputs_new", "gopt_inputs_free")
    for name, value in (values or {}).items():
        call("gopt_inputs_add_tensor", inputs, encode(name), ctypes.byref(tensor_of(name, value, types)))
    for name, shape in (shapes or {}).items():
        sizes = (ctypes.c_int64 * len(shape))(*shape)
        call("gopt_inputs_add_shape", inputs, encode(name), sizes, ctypes.c_size_t(len(shape)))
    return inputs

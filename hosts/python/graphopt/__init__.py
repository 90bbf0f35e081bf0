"""Makes TensorFlow and ONNX models faster, and verifies the result."""

from . import parameters, tensorflow
from ._errors import (
    Error,
    InvalidError,
    MismatchError,
    UnsupportedError,
    UsageError,
    VerificationWarning,
)
from ._library import library as _library
from ._model import Model, Summary, summarize
from ._optimize import Verification, optimize, verify
from ._session import Session

__all__ = [
    "Error",
    "InvalidError",
    "MismatchError",
    "Model",
    "Session",
    "Summary",
    "UnsupportedError",
    "UsageError",
    "Verification",
    "VerificationWarning",
    "optimize",
    "parameters",
    "summarize",
    "tensorflow",
    "verify",
]

__version__: str = _library.gopt_version().decode()

"""The structs of include/graphopt/. Those that can grow are declared only as far as they are used."""

from ctypes import POINTER, Structure, c_char, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p

MAX_RANK = 12


class Error(Structure):
    _fields_ = [("message", c_char * 1024)]


class Buffer(Structure):
    _fields_ = [("data", c_void_p), ("size", c_size_t)]


class Tensor(Structure):
    _fields_ = [("dtype", c_int), ("rank", c_int), ("sizes", c_int64 * MAX_RANK), ("data", c_void_p)]


class Port(Structure):
    _fields_ = [("name", c_char_p), ("type", c_char_p)]


class OpCount(Structure):
    _fields_ = [("op", c_char_p), ("count", c_int64)]


class Summary(Structure):
    _fields_ = [
        ("format", c_char_p),
        ("opset", c_int),
        ("nodes", c_int64),
        ("weight_bytes", c_int64),
        ("transposes", c_int64),
        ("transpose_bytes", c_int64),
        ("unsized_transposes", c_int64),
        ("nchw_convolutions", c_int64),
        ("nhwc_convolutions", c_int64),
        ("input_count", c_size_t),
        ("output_count", c_size_t),
        ("op_count", c_size_t),
        ("inputs", POINTER(POINTER(Port))),
        ("outputs", POINTER(POINTER(Port))),
        ("ops", POINTER(POINTER(OpCount))),
    ]


class LayoutRequest(Structure):
    _fields_ = [("role", c_int), ("layout", c_int), ("name", c_char_p)]


class OptimizeOptions(Structure):
    _fields_ = [
        ("size", c_size_t),
        ("passes", c_char_p),
        ("strategy", c_int),
        ("layout", c_int),
        ("target", c_void_p),
        ("inputs", c_void_p),
        ("freeze_shapes", c_int),
        ("opset", c_int),
        ("requests", POINTER(LayoutRequest)),
        ("request_count", c_size_t),
        *((name, c_void_p) for name in ("costs", "registry", "context", "progress", "log", "cancel")),
        ("destination", c_char_p),
    ]


class VerifyOptions(Structure):
    _fields_ = [("size", c_size_t), ("destination", c_char_p)]


class Optimization(Structure):
    _fields_ = [("model", c_void_p)]


class RunOptions(Structure):
    _fields_ = [
        ("size", c_size_t),
        ("backend", c_char_p),
        ("threads", c_int),
        ("precision", c_char_p),
        ("no_memory_plan", c_int),
        ("context", c_void_p),
        ("progress", c_void_p),
        ("log", c_void_p),
        ("cancel", c_void_p),
        ("left_to_cpu", c_void_p),
        ("memory_limit", c_int64),
    ]


class Verification(Structure):
    _fields_ = [
        ("coverage", c_int),
        ("tensors_compared", c_size_t),
        ("largest_error", c_double),
        ("note_count", c_size_t),
        ("notes", POINTER(c_char_p)),
    ]


class Parameter(Structure):
    _fields_ = [("name", c_char_p), ("value", Tensor), ("need_grad", c_int)]

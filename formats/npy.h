/* NumPy's .npy files. Errors name the path. */
#ifndef FORMATS_NPY_H
#define FORMATS_NPY_H

#include "graph/tensor.h"

/* The tensor is an aligned copy, row-major and in this machine's byte order. */
Status npy_read(Tensor **out, Arena *arena, const char *path, Error *err);

/* NumPy has no bf16, so that is written as f32. */
Status npy_write(const Tensor *tensor, const char *path, Arena *scratch, Error *err);

#endif

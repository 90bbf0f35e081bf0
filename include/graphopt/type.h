/* Element types, shapes and tensors in memory. */
#ifndef GRAPHOPT_TYPE_H
#define GRAPHOPT_TYPE_H

#include "graphopt/status.h"

#include <stddef.h>
#include <stdint.h>

typedef enum gopt_dtype {
    GOPT_DTYPE_UNKNOWN = 0,
    GOPT_BOOL = 1, /* one byte */
    GOPT_I8 = 2,
    GOPT_I16 = 3,
    GOPT_I32 = 4,
    GOPT_I64 = 5,
    GOPT_U8 = 6,
    GOPT_U16 = 7,
    GOPT_U32 = 8,
    GOPT_U64 = 9,
    GOPT_F16 = 10,
    GOPT_BF16 = 11,
    GOPT_F32 = 12,
    GOPT_F64 = 13,
    GOPT_C64 = 14,
    GOPT_C128 = 15,
    GOPT_DTYPE_OTHER = 16 /* strings, sequences, handles: never computed in */
} gopt_dtype;

enum { GOPT_MAX_RANK = 12, GOPT_UNKNOWN = -1 };

/* As in {GOPT_F32, 4, {1, 224, 224, 3}}. Before a run, the rank or any size may be GOPT_UNKNOWN. */
typedef struct gopt_type {
    gopt_dtype dtype;
    int rank;
    int64_t sizes[GOPT_MAX_RANK];
} gopt_type;

/* Dense and row-major. `data` is NULL for GOPT_DTYPE_OTHER. */
typedef struct gopt_tensor {
    gopt_type type;
    const void *data;
} gopt_tensor;

/* Each gives GOPT_UNKNOWN if the type does not tell. */
GOPT_API int64_t gopt_type_count(const gopt_type *type);
GOPT_API int64_t gopt_type_bytes(const gopt_type *type);

#endif

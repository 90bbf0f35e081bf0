#include "graph/type.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    size_t size;
} dtypes[DT_COUNT] = {
    [DT_UNKNOWN] = {"any", 0},
    [DT_BOOL] = {"bool", 1},
    [DT_I8] = {"i8", 1},
    [DT_I16] = {"i16", 2},
    [DT_I32] = {"i32", 4},
    [DT_I64] = {"i64", 8},
    [DT_U8] = {"u8", 1},
    [DT_U16] = {"u16", 2},
    [DT_U32] = {"u32", 4},
    [DT_U64] = {"u64", 8},
    [DT_F16] = {"f16", 2},
    [DT_BF16] = {"bf16", 2},
    [DT_F32] = {"f32", 4},
    [DT_F64] = {"f64", 8},
    [DT_C64] = {"c64", 8},
    [DT_C128] = {"c128", 16},
    [DT_FOREIGN] = {"foreign", 0},
    [DT_SEQUENCE] = {"sequence", 0},
    [DT_RESOURCE] = {"resource", 0},
};

const char *dtype_name(DType dtype)
{
    return dtypes[dtype].name;
}

DType dtype_named(const char *name)
{
    for (DType dtype = 0; dtype < DT_COUNT; dtype++)
        if (strcmp(dtypes[dtype].name, name) == 0)
            return dtype;
    return DT_UNKNOWN;
}

size_t dtype_size(DType dtype)
{
    return dtypes[dtype].size;
}

Type type_unranked(DType dtype)
{
    return (Type){.dtype = dtype, .rank = RANK_UNKNOWN};
}

Type type_ranked(DType dtype, int rank)
{
    Type type = {.dtype = dtype, .rank = rank};
    for (int axis = 0; axis < rank; axis++)
        type.dims[axis] = DIM_UNKNOWN;
    return type;
}

Type type_shaped(DType dtype, int rank, const Dim *dims)
{
    Type type = {.dtype = dtype, .rank = rank};
    for (int axis = 0; axis < rank; axis++)
        type.dims[axis] = dims[axis];
    return type;
}

/* Sizes beside a zero must not overflow either, since kernels multiply some of them. */
static int64_t scaled_count(const Type *type, int64_t scale)
{
    if (type->rank == RANK_UNKNOWN)
        return -1;
    int64_t product = scale ? scale : 1;
    bool empty = scale == 0;
    for (int axis = 0; axis < type->rank; axis++) {
        Dim size = type->dims[axis];
        empty |= size == 0;
        if (size < 0 || __builtin_mul_overflow(product, size ? size : 1, &product) || product >> 60)
            return -1;
    }
    return empty ? 0 : product;
}

int64_t type_count(const Type *type)
{
    return scaled_count(type, 1);
}

int64_t type_bytes(const Type *type)
{
    return scaled_count(type, (int64_t)dtype_size(type->dtype));
}

bool types_identical(const Type *a, const Type *b)
{
    return a->dtype == b->dtype && a->rank == b->rank &&
           (a->rank <= 0 || memcmp(a->dims, b->dims, a->rank * sizeof(Dim)) == 0);
}

bool types_compatible(const Type *a, const Type *b)
{
    if (a->dtype != b->dtype && a->dtype != DT_UNKNOWN && b->dtype != DT_UNKNOWN)
        return false;
    if (a->rank != b->rank)
        return a->rank == RANK_UNKNOWN || b->rank == RANK_UNKNOWN;
    for (int axis = 0; axis < a->rank; axis++)
        if (dims_differ(a->dims[axis], b->dims[axis]))
            return false;
    return true;
}

Type type_either(const Type *a, const Type *b)
{
    /* Alternatives have one element type, so whichever side knows it is right. */
    Type type = type_ranked(a->dtype == DT_UNKNOWN ? b->dtype : a->dtype,
                            a->rank == b->rank ? a->rank : RANK_UNKNOWN);
    for (int axis = 0; axis < type.rank; axis++)
        if (a->dims[axis] == b->dims[axis])
            type.dims[axis] = a->dims[axis];
    return type;
}

Type type_both(const Type *a, const Type *b)
{
    Type type = a->rank == RANK_UNKNOWN ? *b : *a;
    type.dtype = a->dtype == DT_UNKNOWN ? b->dtype : a->dtype;
    for (int axis = 0; a->rank == b->rank && axis < type.rank; axis++)
        type.dims[axis] = dim_best(a->dims[axis], b->dims[axis]);
    return type;
}

TypeText type_text(const Type *type)
{
    TypeText text;
    char *at = text.chars, *end = at + sizeof text.chars;
    at += snprintf(at, end - at, "%s[%s", dtype_name(type->dtype), type->rank == RANK_UNKNOWN ? "*" : "");
    for (int axis = 0; axis < type->rank; axis++) {
        const char *comma = axis ? "," : "";
        if (dim_is_number(type->dims[axis]))
            at += snprintf(at, end - at, "%s%" PRId64, comma, type->dims[axis]);
        else
            at += snprintf(at, end - at, "%s?", comma);
    }
    (void)snprintf(at, end - at, "]");
    return text;
}

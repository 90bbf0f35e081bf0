#include "graph/public_type.h"

_Static_assert((int)GOPT_C128 == DT_C128 && (int)GOPT_DTYPE_OTHER == DT_FOREIGN,
               "element types convert by a cast");
_Static_assert((int)GOPT_MAX_RANK == MAX_RANK && (int)GOPT_UNKNOWN == RANK_UNKNOWN, "and so do ranks");

gopt_type type_to_public(const Type *type)
{
    gopt_type result = {type->dtype < DT_FOREIGN ? (gopt_dtype)type->dtype : GOPT_DTYPE_OTHER, type->rank};
    for (int axis = 0; axis < type->rank; axis++)
        result.sizes[axis] = dim_is_number(type->dims[axis]) ? type->dims[axis] : GOPT_UNKNOWN;
    return result;
}

gopt_tensor tensor_to_public(const Tensor *tensor)
{
    return (gopt_tensor){type_to_public(&tensor->type), dtype_size(tensor->type.dtype) ? tensor->data : NULL};
}

Status type_from_public(Type *out, const gopt_type *type, Error *err)
{
    if ((unsigned)type->dtype > GOPT_DTYPE_OTHER)
        return FAIL(err, GOPT_USAGE, "there is no element type %d", (int)type->dtype);
    if (type->rank < GOPT_UNKNOWN || type->rank > MAX_RANK)
        return FAIL(err, GOPT_USAGE, "a tensor cannot have %d axes", type->rank);
    *out = type_ranked((DType)type->dtype, type->rank);
    for (int axis = 0; axis < type->rank; axis++) {
        if (type->sizes[axis] < GOPT_UNKNOWN)
            return FAIL(err, GOPT_USAGE, "axis %d has a negative size", axis);
        if (type->sizes[axis] != GOPT_UNKNOWN)
            out->dims[axis] = type->sizes[axis];
    }
    return GOPT_OK;
}

Status tensor_from_public(Tensor *out, const gopt_tensor *tensor, Error *err)
{
    TRY(type_from_public(&out->type, &tensor->type, err));
    if (gopt_type_bytes(&tensor->type) < 0)
        return FAIL(err, GOPT_USAGE, "a tensor in memory must be numbers of a known shape, not %s",
                    type_text(&out->type).chars);
    if (!tensor->data && tensor_count(out) > 0)
        return FAIL(err, GOPT_USAGE, "the tensor has no data");
    out->data = (void *)(tensor->data ? tensor->data : "");
    return GOPT_OK;
}

int64_t gopt_type_count(const gopt_type *type)
{
    Type own;
    return type_from_public(&own, type, &(Error){0}) == GOPT_OK ? type_count(&own) : GOPT_UNKNOWN;
}

int64_t gopt_type_bytes(const gopt_type *type)
{
    Type own;
    bool is_numbers = type_from_public(&own, type, &(Error){0}) == GOPT_OK && dtype_size(own.dtype) > 0;
    return is_numbers ? type_bytes(&own) : GOPT_UNKNOWN;
}

#include "graph/perm.h"

#include <string.h>

Perm perm_identity(int rank)
{
    Perm perm = {.rank = rank};
    for (int i = 0; i < rank; i++)
        perm.axis[i] = i;
    return perm;
}

Perm perm_to_channels_first(int rank)
{
    Perm perm = perm_identity(rank);
    for (int i = 1; i < rank; i++)
        perm.axis[i] = i == 1 ? rank - 1 : i - 1;
    return perm;
}

Perm perm_to_channels_last(int rank)
{
    return perm_inverse(perm_to_channels_first(rank));
}

bool perm_from_ints(Perm *perm, const int64_t *axes, int64_t count)
{
    if (count < 0 || count > MAX_RANK)
        return false;
    *perm = (Perm){.rank = count};
    unsigned seen = 0;
    for (int i = 0; i < count; i++) {
        int64_t axis = axes[i] < 0 ? axes[i] + count : axes[i];
        if (axis < 0 || axis >= count || seen >> axis & 1)
            return false;
        seen |= 1U << axis;
        perm->axis[i] = axis;
    }
    return true;
}

Perm perm_inverse(Perm perm)
{
    Perm inverse = {.rank = perm.rank};
    for (int i = 0; i < perm.rank; i++)
        inverse.axis[perm.axis[i]] = i;
    return inverse;
}

Perm perm_then(Perm first, Perm second)
{
    Perm both = {.rank = second.rank};
    for (int i = 0; i < second.rank; i++)
        both.axis[i] = first.axis[second.axis[i]];
    return both;
}

bool perm_is_identity(Perm perm)
{
    for (int i = 0; i < perm.rank; i++)
        if (perm.axis[i] != i)
            return false;
    return true;
}

bool perms_equal(Perm a, Perm b)
{
    return a.rank == b.rank && memcmp(a.axis, b.axis, a.rank) == 0;
}

Type type_permuted(const Type *type, Perm perm)
{
    Type permuted = type_ranked(type->dtype, perm.rank);
    for (int i = 0; type->rank == perm.rank && i < perm.rank; i++)
        permuted.dims[i] = type->dims[perm.axis[i]];
    return permuted;
}

bool perm_moves_data(Perm perm, const Type *source)
{
    int last = -1;
    for (int i = 0; i < perm.rank; i++) {
        if (source->rank == perm.rank && source->dims[perm.axis[i]] == 1)
            continue;
        if (perm.axis[i] < last)
            return true;
        last = perm.axis[i];
    }
    return false;
}

Tensor *tensor_of_perm(Arena *arena, DType dtype, Perm perm)
{
    Tensor *tensor = tensor_new(arena, TYPE_OF(dtype, perm.rank));
    for (int i = 0; i < perm.rank; i++)
        tensor_set_int(tensor, i, perm.axis[i]);
    return tensor;
}

Tensor *tensor_permuted(Arena *arena, const Tensor *tensor, Perm perm)
{
    Type type = type_permuted(&tensor->type, perm);
    if (!perm_moves_data(perm, &tensor->type))
        return tensor_view(arena, type, tensor->data);

    size_t size = dtype_size(type.dtype);
    int64_t strides[MAX_RANK] = {0}, index[MAX_RANK] = {0}, from = 0;
    for (int64_t axis = perm.rank - 1, stride = 1; axis >= 0; stride *= tensor->type.dims[axis--])
        strides[axis] = stride;

    Tensor *permuted = tensor_new(arena, type);
    for (int64_t to = 0, count = type_count(&type); to < count; to++) {
        memcpy((char *)permuted->data + to * size, (const char *)tensor->data + from * size, size);
        for (int axis = perm.rank - 1; axis >= 0; axis--) {
            from += strides[perm.axis[axis]];
            if (++index[axis] < type.dims[axis])
                break;
            from -= strides[perm.axis[axis]] * index[axis];
            index[axis] = 0;
        }
    }
    return permuted;
}

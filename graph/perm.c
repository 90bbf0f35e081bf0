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

/* In tiles, so that both sides stay in the cache. The element size is a constant wherever this is inlined. */
static inline __attribute__((always_inline)) void copy_plane(char *to, int64_t to_stride, const char *from,
                                                             int64_t from_stride, int64_t rows,
                                                             int64_t columns, size_t size)
{
    enum { TILE = 16 };
    for (int64_t left = 0; left < columns; left += TILE)
        for (int64_t row = 0; row < rows; row++)
            for (int64_t column = left; column < columns && column < left + TILE; column++)
                memcpy(to + (row * to_stride + column) * size, from + (column * from_stride + row) * size,
                       size);
}

Tensor *tensor_permuted(Arena *arena, const Tensor *tensor, Perm perm)
{
    Type type = type_permuted(&tensor->type, perm);
    if (!perm_moves_data(perm, &tensor->type) || tensor_count(tensor) == 0)
        return tensor_view(arena, type, tensor->data);

    /* By axis of the result. A plane spans the axes that are innermost in the source and in the result. */
    int64_t from_strides[MAX_RANK] = {0}, to_strides[MAX_RANK] = {0}, index[MAX_RANK] = {0};
    int across = 0, along = 0;
    for (int axis = 0; axis < perm.rank; axis++) {
        from_strides[axis] =
            dim_product(NULL, tensor->type.dims + perm.axis[axis] + 1, perm.rank - perm.axis[axis] - 1);
        to_strides[axis] = dim_product(NULL, type.dims + axis + 1, perm.rank - axis - 1);
        across = type.dims[axis] > 1 && from_strides[axis] == 1 ? axis : across;
        along = type.dims[axis] > 1 ? axis : along;
    }
    Tensor *permuted = tensor_new(arena, type);
    size_t size = dtype_size(type.dtype);
    int64_t rows = across == along ? 1 : type.dims[across], columns = type.dims[along];
    type.dims[across] = type.dims[along] = 1;
    for (int axis = 0; axis >= 0;) {
        char *to = permuted->data;
        const char *from = tensor->data;
        for (axis = 0; axis < perm.rank; axis++) {
            to += index[axis] * to_strides[axis] * size;
            from += index[axis] * from_strides[axis] * size;
        }
        if (size == sizeof(float))
            copy_plane(to, to_strides[across], from, from_strides[along], rows, columns, sizeof(float));
        else
            copy_plane(to, to_strides[across], from, from_strides[along], rows, columns, size);
        for (axis = perm.rank - 1; axis >= 0 && ++index[axis] == type.dims[axis]; axis--)
            index[axis] = 0;
    }
    return permuted;
}

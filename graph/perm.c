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

/* A matrix that is copied to its transpose. The strides count bytes. */
typedef struct {
    char *to;
    const char *from;
    int64_t to_stride, from_stride;
} Plane;

typedef uint32_t Quad __attribute__((vector_size(16)));

enum { QUAD = sizeof(Quad) / sizeof(uint32_t), TILE = 16 };

static inline void interleave(Quad *to, const Quad *from)
{
    for (int i = 0; i < QUAD; i += 2) {
        Quad a = from[i / 2], b = from[i / 2 + 2];
        to[i] = (Quad){a[0], b[0], a[1], b[1]};
        to[i + 1] = (Quad){a[2], b[2], a[3], b[3]};
    }
}

static inline void copy_square(Plane plane, int64_t row, int64_t column)
{
    Quad quads[QUAD], mixed[QUAD];
#pragma GCC unroll 4
    for (int i = 0; i < QUAD; i++)
        memcpy(&quads[i], plane.from + (column + i) * plane.from_stride + row * sizeof(uint32_t),
               sizeof(Quad));
    interleave(mixed, quads);
    interleave(quads, mixed);
#pragma GCC unroll 4
    for (int i = 0; i < QUAD; i++)
        memcpy(plane.to + (row + i) * plane.to_stride + column * sizeof(uint32_t), &quads[i], sizeof(Quad));
}

/* In tiles, so that both sides stay in the cache. The element size is a constant wherever this is inlined. */
static inline __attribute__((always_inline)) void copy_plane(Plane plane, int64_t rows, int64_t columns,
                                                             size_t size)
{
    for (int64_t left = 0; left < columns; left += TILE) {
        int64_t row = 0;
        for (; size == sizeof(uint32_t) && left + TILE <= columns && row + QUAD <= rows; row += QUAD)
            for (int64_t column = left; column < left + TILE; column += QUAD)
                copy_square(plane, row, column);
        for (; row < rows; row++)
            for (int64_t column = left; column < columns && column < left + TILE; column++)
                memcpy(plane.to + row * plane.to_stride + column * size,
                       plane.from + column * plane.from_stride + row * size, size);
    }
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
    tensor_prepare_pages(permuted);
    int64_t size = (int64_t)dtype_size(type.dtype);
    int64_t rows = across == along ? 1 : type.dims[across], columns = type.dims[along];
    type.dims[across] = type.dims[along] = 1;
    for (int axis = 0; axis >= 0;) {
        Plane plane = {permuted->data, tensor->data, to_strides[across] * size, from_strides[along] * size};
        for (axis = 0; axis < perm.rank; axis++) {
            plane.to += index[axis] * to_strides[axis] * size;
            plane.from += index[axis] * from_strides[axis] * size;
        }
        if (size == sizeof(float))
            copy_plane(plane, rows, columns, sizeof(float));
        else
            copy_plane(plane, rows, columns, size);
        for (axis = perm.rank - 1; axis >= 0 && ++index[axis] == type.dims[axis]; axis--)
            index[axis] = 0;
    }
    return permuted;
}

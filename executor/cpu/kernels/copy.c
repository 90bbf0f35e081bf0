/* Copying from one view to another. */
#include "executor/cpu/kernels/kernels.h"
#include "executor/cpu/loops.h"

enum {
    QUAD = 4,
    TILE = 16,
    LONG_ROW = 512
}; /* floats in the smallest vector, in a cache line, and worth a call */

typedef float Quad __attribute__((vector_size(QUAD * sizeof(float)), aligned(sizeof(float)), may_alias));

/* The last vector overlaps the one before it. */
static void copy_rows(const Stream *streams, int64_t rows, int64_t width, const void *context)
{
    (void)context;
    Stream to = streams[0], from = streams[1];
    for (; rows > 0; rows--, to.at += to.stride, from.at += from.stride) {
        if (width >= LONG_ROW) {
            memcpy(to.at, from.at, width * sizeof(float));
        } else if (width >= LANES) {
            for (int64_t i = 0; i < width - LANES; i += LANES)
                vec_store(to.at + i, vec_load(from.at + i));
            vec_store(to.at + width - LANES, vec_load(from.at + width - LANES));
        } else {
            vec_store_part(to.at, vec_load_part(from.at, width), width);
        }
    }
}

static void fill_rows(const Stream *streams, int64_t rows, int64_t width, const void *context)
{
    (void)context;
    Stream to = streams[0], from = streams[1];
    for (; rows > 0; rows--, to.at += to.stride, from.at += from.stride) {
        Vec value = vec_splat(*from.at);
        for (int64_t i = 0; i < width; i += LANES)
            vec_store_some(to.at + i, value, width - i);
    }
}

static void copy_elements(const Stream *streams, int64_t rows, int64_t width, const void *context)
{
    (void)context;
    Stream to = streams[0], from = streams[1];
    for (; rows > 0; rows--, to.at += to.stride, from.at += from.stride)
        for (int64_t i = 0; i < width; i++)
            to.at[i * to.step] = from.at[i * from.step];
}

VECTORIZABLE void transpose_quads(float *to, int64_t to_stride, const float *from, int64_t from_step)
{
    Quad a = *(const Quad *)from, b = *(const Quad *)(from + from_step);
    Quad c = *(const Quad *)(from + 2 * from_step), d = *(const Quad *)(from + 3 * from_step);
    Quad low_ab = __builtin_shufflevector(a, b, 0, 4, 1, 5),
         high_ab = __builtin_shufflevector(a, b, 2, 6, 3, 7);
    Quad low_cd = __builtin_shufflevector(c, d, 0, 4, 1, 5),
         high_cd = __builtin_shufflevector(c, d, 2, 6, 3, 7);
    *(Quad *)to = __builtin_shufflevector(low_ab, low_cd, 0, 1, 4, 5);
    *(Quad *)(to + to_stride) = __builtin_shufflevector(low_ab, low_cd, 2, 3, 6, 7);
    *(Quad *)(to + 2 * to_stride) = __builtin_shufflevector(high_ab, high_cd, 0, 1, 4, 5);
    *(Quad *)(to + 3 * to_stride) = __builtin_shufflevector(high_ab, high_cd, 2, 3, 6, 7);
}

/* Tiles keep the lines of both sides in the cache. At the edges, squares overlap the ones before them. */
static void transpose_tiles(Stream to, Stream from, int64_t rows, int64_t width)
{
    for (int64_t top = 0; top < rows; top += TILE)
        for (int64_t left = 0; left < width; left += QUAD)
            for (int64_t row = top; row < at_most(top + TILE, rows); row += QUAD) {
                int64_t i = at_most(row, rows - QUAD), k = at_most(left, width - QUAD);
                transpose_quads(to.at + i * to.stride + k, to.stride, from.at + k * from.step + i, from.step);
            }
}

/* With a constant number of planes, the compiler makes shuffles of these two. */
VECTORIZABLE void interleave(float *to, const float *from, int64_t step, int64_t count, int planes)
{
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        to[i * planes] = from[i];
        to[i * planes + 1] = from[step + i];
        if (planes == 3)
            to[i * planes + 2] = from[2 * step + i];
    }
}

VECTORIZABLE void separate(float *to, int64_t stride, const float *from, int64_t count, int planes)
{
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        to[i] = from[i * planes];
        to[stride + i] = from[i * planes + 1];
        if (planes == 3)
            to[2 * stride + i] = from[i * planes + 2];
    }
}

/* The result is dense along its rows, and the operand across them. */
static void transpose_rows(const Stream *streams, int64_t rows, int64_t width, const void *context)
{
    Stream to = streams[0], from = streams[1];
    if (rows >= QUAD && width >= QUAD)
        transpose_tiles(to, from, rows, width);
    else if (width == 2 && to.stride == 2)
        interleave(to.at, from.at, from.step, rows, 2);
    else if (width == 3 && to.stride == 3)
        interleave(to.at, from.at, from.step, rows, 3);
    else if (rows == 2 && from.step == 2)
        separate(to.at, to.stride, from.at, width, 2);
    else if (rows == 3 && from.step == 3)
        separate(to.at, to.stride, from.at, width, 3);
    else
        copy_elements(streams, rows, width, context);
}

static void swap_axes(View *view, int a, int b)
{
    int64_t size = view->sizes[a], stride = view->strides[a];
    view->sizes[a] = view->sizes[b];
    view->strides[a] = view->strides[b];
    view->sizes[b] = size;
    view->strides[b] = stride;
}

/* It may reorder the axes, to suit the function that it gives. */
static TileFunction *choose_copy(View *to, View *from)
{
    int last = to->rank - 1;
    if (to->strides[last] != 1)
        return copy_elements;
    if (from->strides[last] == 0 || from->strides[last] == 1)
        return from->strides[last] ? copy_rows : fill_rows;
    for (int axis = 0; axis < last; axis++) {
        if (from->strides[axis] == 1) {
            swap_axes(to, axis, last - 1);
            swap_axes(from, axis, last - 1);
            return transpose_rows;
        }
    }
    return copy_elements;
}

void copy_floats(void *to, View to_view, const void *from, View from_view)
{
    if (view_count(&to_view) == 0)
        return;
    Loops loops;
    loops.count = 0;
    loops_add(&loops, to, to_view);
    loops_add(&loops, (void *)from, from_view);
    loops_simplify(&loops);
    loops_run(&loops, choose_copy(&loops.at[0].view, &loops.at[1].view), NULL);
}

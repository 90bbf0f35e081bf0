#include "executor/cpu/kernels/kernels.h"
#include "executor/cpu/loops.h"
#include "graph/geometry.h"

#include <string.h>

enum { QUAD = 4, TILE = 16 }; /* floats in the smallest vector, and in a cache line */

static void copy_row(const Stream *streams, int64_t count, const void *context)
{
    (void)context;
    Stream to = streams[0], from = streams[1];
    if (to.step == 1 && from.step == 1) {
        memcpy(to.at, from.at, count * sizeof(float));
        return;
    }
    for (int64_t i = 0; i < count; i++)
        to.at[i * to.step] = from.at[i * from.step];
}

/* Copies `from`, broadcast to `part`, into that view of `to`. */
static void copy_into(Tensor *to, View view, const Tensor *from, const Type *part)
{
    Loops loops = {0};
    loops_add(&loops, to->data, view);
    loops_add_broadcast(&loops, from, part);
    loops_run(&loops, copy_row, NULL);
}

/* The axis along which the result is dense and the operand is not. */
typedef struct {
    int64_t size, from_stride;
} Across;

typedef float Quad __attribute__((vector_size(QUAD * sizeof(float)), aligned(sizeof(float)), may_alias));

static void transpose_quads(float *to, int64_t to_stride, const float *from, int64_t from_stride)
{
    Quad a = *(const Quad *)from, b = *(const Quad *)(from + from_stride);
    Quad c = *(const Quad *)(from + 2 * from_stride), d = *(const Quad *)(from + 3 * from_stride);
#pragma GCC unroll 4
    for (int i = 0; i < QUAD; i++)
        *(Quad *)(to + i * to_stride) = (Quad){a[i], b[i], c[i], d[i]};
}

/* The tile is `height` rows of `width` in the result. What does not fill a square of quads goes one by one.
 */
static void transpose_tile(float *to, int64_t to_stride, const float *from, int64_t from_stride, int height,
                           int width)
{
    int whole_height = height / QUAD * QUAD, whole_width = width / QUAD * QUAD;
    for (int i = 0; i < whole_height; i += QUAD)
        for (int k = 0; k < whole_width; k += QUAD)
            transpose_quads(to + i * to_stride + k, to_stride, from + k * from_stride + i, from_stride);
    for (int i = 0; i < height; i++)
        for (int k = i < whole_height ? whole_width : 0; k < width; k++)
            to[i * to_stride + k] = from[k * from_stride + i];
}

static int tile_size(int64_t left)
{
    return left < TILE ? (int)left : TILE;
}

/* The row runs along the operand's dense axis. Tiles keep the lines of both sides in the cache. */
static void transpose_rows(const Stream *streams, int64_t count, const void *context)
{
    const Across *across = context;
    Stream to = streams[0], from = streams[1];
    for (int64_t top = 0; top < count; top += TILE)
        for (int64_t left = 0; left < across->size; left += TILE)
            transpose_tile(to.at + top * to.step + left, to.step, from.at + left * across->from_stride + top,
                           across->from_stride, tile_size(count - top), tile_size(across->size - left));
}

/* Drops the last axis, and makes `axis` the last. */
static void turn_to(View *view, int axis)
{
    int last = --view->rank - 1;
    int64_t size = view->sizes[axis], stride = view->strides[axis];
    view->sizes[axis] = view->sizes[last];
    view->strides[axis] = view->strides[last];
    view->sizes[last] = size;
    view->strides[last] = stride;
}

static Perm perm_of(const Call *call)
{
    const Tensor *given = call_operand(call, 1);
    int rank = call->in[0]->type.rank;
    Perm perm = {.rank = (int8_t)rank};
    for (int i = 0; i < rank; i++)
        perm.axis[i] =
            (int8_t)(given && tensor_count(given) ? (tensor_int(given, i) + rank) % rank : rank - 1 - i);
    return perm;
}

Status cpu_transpose(Cpu *cpu, Call *call)
{
    (void)cpu;
    Loops loops = {0};
    loops_add(&loops, call->out[0]->data, view_whole(&call->out[0]->type));
    loops_add(&loops, call->in[0]->data, view_permuted(&call->in[0]->type, perm_of(call)));
    loops_simplify(&loops);
    View *to = &loops.at[0].view, *from = &loops.at[1].view;
    Across across = {from->sizes[from->rank - 1], from->strides[from->rank - 1]};
    if (across.from_stride == 1) {
        loops_run(&loops, copy_row, NULL);
        return GOPT_OK;
    }
    int dense = 0;
    while (from->strides[dense] != 1)
        dense++;
    turn_to(to, dense);
    turn_to(from, dense);
    loops_run(&loops, transpose_rows, &across);
    return GOPT_OK;
}

Status cpu_concat(Cpu *cpu, Call *call)
{
    (void)cpu;
    Tensor *y = call->out[0];
    int parts = call->node->operands.count - 1;
    int axis = (int)((tensor_int(call->in[parts], 0) + y->type.rank) % y->type.rank);
    int64_t begin = 0;
    for (int slot = 0; slot < parts; slot++) {
        const Tensor *part = call->in[slot];
        copy_into(y, view_part(&y->type, axis, begin, part->type.dims[axis]), part, &part->type);
        begin += part->type.dims[axis];
    }
    return GOPT_OK;
}

static void fill_part(Tensor *y, int axis, int64_t begin, int64_t size, float value)
{
    Type part = y->type;
    part.dims[axis] = size;
    if (size > 0)
        copy_into(y, view_part(&y->type, axis, begin, size), &(Tensor){TYPE_SCALAR(DT_F32), &value}, &part);
}

Status cpu_pad(Cpu *cpu, Call *call)
{
    (void)cpu;
    const Tensor *x = call->in[0], *given = call_operand(call, 2);
    Tensor *y = call->out[0];
    Padding padding = padding_of(call->scratch, call->node, call->in);
    for (int axis = 0; axis < x->type.rank; axis++)
        if (padding.mode != PAD_CONSTANT || padding.before[axis] < 0 || padding.after[axis] < 0)
            return DECLINED;
    float value = given && tensor_count(given) ? (float)tensor_float(given, 0) : 0;
    View inside = view_whole(&y->type);
    for (int axis = 0; axis < x->type.rank; axis++) {
        int64_t before = padding.before[axis], size = x->type.dims[axis];
        fill_part(y, axis, 0, before, value);
        fill_part(y, axis, before + size, padding.after[axis], value);
        view_narrow(&inside, axis, before, 1, size);
    }
    copy_into(y, inside, x, &x->type);
    return GOPT_OK;
}

/* What one thread of each kernel does. nvcc compiles this for the device, and the tests compile it for the
 * host.
 *
 * A body has no barrier in it. It is called once for each phase, with a barrier in between, and what it needs
 * later it keeps in the block's shared memory. */
#ifndef EXECUTOR_CUDA_KERNELS_BODIES_H
#define EXECUTOR_CUDA_KERNELS_BODIES_H

#include "executor/cuda/kernels/elements.h"

#include <float.h>

typedef struct {
    uint32_t block, number; /* the latter within the block */
    int32_t phase;
    void *shared;
} Thread;

DEVICE uint32_t index_in_grid(Thread thread)
{
    return thread.block * BLOCK_THREADS + thread.number;
}

DEVICE float between(float a, float low, float high)
{
    float raised = a < low ? low : a;
    return raised > high ? high : raised;
}

DEVICE float greater_of(float a, float b)
{
    return a > b || a != a ? a : b;
}

DEVICE float logistic(float a)
{
    float small = expf(-fabsf(a));
    return (a < 0 ? small : 1) / (1 + small);
}

DEVICE float soft_plus(float a)
{
    return (a > 0 ? a : 0) + log1pf(expf(-fabsf(a)));
}

/* `values` has the earlier steps' results, a block's width apart. */
DEVICE float take_step(const MapStep *step, const float *values)
{
    float a = values[step->operands[0] * BLOCK_THREADS], b = values[step->operands[1] * BLOCK_THREADS],
          c = values[step->operands[2] * BLOCK_THREADS], p = step->p, q = step->q;
    switch (step->kind) {
#define STEP(id, operands, first, second, formula)                                                           \
    case STEP_##id:                                                                                          \
        return (float)(formula);
#include "executor/cuda/kernels/steps.def" // NOLINT(bugprone-branch-clone): two ops may share a formula
    default: return 0;
    }
}

/* The values are picked by number, which registers cannot be, so each thread has a column of shared memory.
 */
DEVICE void map_body(const MapJob *job, const Addresses *data, Thread thread)
{
    uint32_t index = index_in_grid(thread);
    if (index >= job->count)
        return;
    float *values = (float *)thread.shared + thread.number, value = 0;
    for (int i = 0; i < job->step_count; i++) {
        const MapStep *step = &job->steps[i];
        if (step->kind == STEP_READ) {
            const Walk *walk = &job->from[step->operands[0]];
            value = read_element(data->at[1 + step->operands[0]], walk->element, walk_to(walk, index));
        } else {
            value = step->kind == STEP_CONSTANT ? step->p : take_step(step, values);
        }
        values[i * BLOCK_THREADS] = value;
    }
    write_element(data->at[0], job->to.element, walk_to(&job->to, index), value);
}

/* A block reads a tile by rows and writes it by columns. A spare column keeps those in different banks. */
DEVICE void transpose_body(const TransposeJob *job, const Addresses *data, Thread thread)
{
    uint32_t across = (job->columns + TILE - 1) / TILE, down = (job->rows + TILE - 1) / TILE;
    uint32_t matrix = thread.block / across / down, top = thread.block / across % down * TILE,
             left = thread.block % across * TILE, lane = thread.number % TILE;
    float *tile = (float *)thread.shared;
    int32_t start = walk_to(thread.phase == 0 ? &job->from : &job->to, matrix);
    for (uint32_t line = thread.number / TILE; line < TILE; line += BLOCK_THREADS / TILE) {
        uint32_t i = thread.phase == 0 ? line : lane, j = thread.phase == 0 ? lane : line;
        if (top + i >= job->rows || left + j >= job->columns)
            continue;
        int32_t row = (int32_t)(top + i), column = (int32_t)(left + j);
        if (thread.phase == 0)
            tile[i * (TILE + 1) + j] =
                ((const float *)data->at[1])[start + row * job->from_row_stride + column];
        else
            ((float *)data->at[0])[start + column * job->to_column_stride + row] = tile[i * (TILE + 1) + j];
    }
}

DEVICE void sample_body(const SampleJob *job, const Addresses *data, Thread thread)
{
    uint32_t index = index_in_grid(thread), row = index / job->inner;
    if (index >= job->count)
        return;
    Taps taps = ((const Taps *)data->at[2])[row % job->to_size];
    const float *x =
        (const float *)data->at[1] + (row / job->to_size * job->from_size * job->inner + index % job->inner);
    float value = taps.low < 0 ? job->fill : x[taps.low * job->inner];
    if (taps.high != taps.low)
        value = value * (1 - taps.share) + x[taps.high * job->inner] * taps.share;
    ((float *)data->at[0])[index] = value;
}

/* The taps of a window on one axis: those from `first` up to `end` lie in the input. */
typedef struct {
    int32_t start, first, end, padded;
} Reach;

DEVICE int32_t taps_below(const PoolAxis *axis, int32_t start, int32_t limit)
{
    int32_t taps = limit <= start ? 0 : (limit - start + axis->dilation - 1) / axis->dilation;
    return taps < axis->kernel ? taps : axis->kernel;
}

/* Takes this axis off the end of the index. */
DEVICE Reach reach_along(const PoolAxis *axis, uint32_t *index)
{
    int32_t start = (int32_t)(*index % axis->output) * axis->stride - axis->before;
    *index /= axis->output;
    Reach reach = {start, taps_below(axis, start, 0), taps_below(axis, start, axis->input),
                   taps_below(axis, start, axis->input + axis->after)};
    return reach;
}

DEVICE void pool_body(const PoolJob *job, const Addresses *data, Thread thread)
{
    uint32_t index = index_in_grid(thread), outer = index / job->inner;
    if (index >= job->count)
        return;
    const PoolAxis *axis = job->axis;
    Reach w = reach_along(&axis[2], &outer);
    Reach h = reach_along(&axis[1], &outer);
    Reach d = reach_along(&axis[0], &outer);
    const float *x = (const float *)data->at[1] + index % job->inner;
    float value = job->kind == POOL_MAX ? -FLT_MAX : 0;
    for (int32_t i = d.first; i < d.end; i++) {
        uint32_t plane = outer * axis[0].input + (d.start + i * axis[0].dilation);
        for (int32_t j = h.first; j < h.end; j++) {
            uint32_t row = plane * axis[1].input + (h.start + j * axis[1].dilation);
            for (int32_t k = w.first; k < w.end; k++) {
                float element = x[(row * axis[2].input + (w.start + k * axis[2].dilation)) * job->inner];
                value = job->kind == POOL_MAX ? fmaxf(value, element) : value + element;
            }
        }
    }
    float taps = job->kind == POOL_PADDED_MEAN
                     ? (float)d.padded * (float)h.padded * (float)w.padded
                     : (float)((d.end - d.first) * (h.end - h.first) * (w.end - w.first));
    ((float *)data->at[0])[index] = job->kind == POOL_MAX || taps == 0 ? value : value / taps;
}

DEVICE double fold_start(FoldOp op)
{
    switch (op) {
    case FOLD_PRODUCT: return 1;
    case FOLD_LARGEST: return -INFINITY;
    case FOLD_SMALLEST: return INFINITY;
    default: return 0;
    }
}

DEVICE float fold_term(FoldOp op, float x)
{
    return op == FOLD_MAGNITUDES     ? fabsf(x)
           : op == FOLD_SQUARED      ? x * x
           : op == FOLD_EXPONENTIALS ? expf(x)
                                     : x;
}

DEVICE double fold_pair(FoldOp op, double a, double b)
{
    switch (op) {
    case FOLD_PRODUCT: return a * b;
    case FOLD_LARGEST: return a > b || a != a ? a : b;
    case FOLD_SMALLEST: return a < b || a != a ? a : b;
    default: return a + b;
    }
}

/* In the first phase each sharer folds its own elements. Each later one halves their number. */
DEVICE void fold_body(const FoldJob *job, const Addresses *data, Thread thread)
{
    uint32_t results = BLOCK_THREADS / job->sharers, left = job->sharers >> thread.phase;
    uint32_t sharer = job->sideways ? thread.number / results : thread.number % job->sharers;
    uint32_t index =
        thread.block * results + (job->sideways ? thread.number % results : thread.number / job->sharers);
    if (index >= job->count || sharer >= left)
        return;
    double *own = (double *)thread.shared + thread.number, value = fold_start(job->op);
    if (thread.phase == 0) {
        const float *x = (const float *)data->at[1] + walk_to(&job->kept, index);
        float center = data->at[2] ? ((const float *)data->at[2])[index] : 0;
        for (uint32_t i = sharer; i < job->size; i += job->sharers)
            value = fold_pair(job->op, value, fold_term(job->op, x[walk_to(&job->folded, i)] - center));
    } else {
        value = fold_pair(job->op, *own, own[job->sideways ? left * results : left]);
    }
    *own = value;
    if (left == 1)
        ((float *)data->at[0])[index] = (float)(value * job->scale);
}

#endif

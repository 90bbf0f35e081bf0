/* The matrix product that MatMul and every convolution but the depthwise one come down to. The left operand
 * is read where it lies, and the right one is packed. */
#ifndef EXECUTOR_CPU_KERNELS_PRODUCT_H
#define EXECUTOR_CPU_KERNELS_PRODUCT_H

#include "executor/cpu/kernels/finish.h"
#include "executor/cpu/loops.h"

/* A tile's sums take 12 of 16 registers, or 24 of 32. */
enum { TILE_ROWS = 6, TILE_VECTORS = LANES == 16 ? 4 : 2, PANEL = TILE_VECTORS * LANES, GRID_RANK = 4 };

enum { CACHE_LINE = 64, LINE_FLOATS = CACHE_LINE / sizeof(float) };

static inline int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t divide_up(int64_t count, int64_t unit)
{
    return (count + unit - 1) / unit;
}

static inline int64_t round_up(int64_t count, int64_t unit)
{
    return divide_up(count, unit) * unit;
}

/* `at` may lie outside the array. */
VECTORIZABLE void prefetch_floats(const float *array, int64_t at, int count)
{
    UNROLLED
    for (int i = 0; i < count; i += LINE_FLOATS)
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer could not go there */
        __builtin_prefetch((const void *)((uintptr_t)array + (at + i) * sizeof(float)));
}

typedef struct {
    int64_t first, end;
} Range;

/* One of `parts` nearly equal ones. */
static inline Range part_of(int64_t count, int64_t part, int64_t parts)
{
    return (Range){count * part / parts, count * (part + 1) / parts};
}

/* A right operand, as it lies. Its rows are `taps` groups of `rows` each. */
typedef struct {
    const float *data;
    int64_t taps, rows, columns;
    int64_t tap_stride, row_stride, column_stride;
} Matrix;

/* Packed, it is a row-major panel for every PANEL columns. The last is padded to whole vectors only. */
static inline int64_t packed_count(const Matrix *matrix)
{
    return matrix->taps * matrix->rows * round_up(matrix->columns, LANES);
}

static inline int64_t panel_width(int64_t columns, int64_t first)
{
    return smaller(PANEL, round_up(columns - first, LANES));
}

/* pack.c */
void pack_matrix(float *packed, const Matrix *matrix) PER_ISA(pack_matrix);
void pack_on_every_thread(float *packed, const Matrix *matrix) PER_ISA(pack_on_every_thread);

enum { FORM_PANELS, FORM_DEPTHWISE, FORM_WINOGRAD, PACKED_FORMS = FORM_WINOGRAD + 6 };

/* Room for one form of the node's second operand. `stale` unless it holds that from an earlier run. */
Status packed_weights(Cpu *cpu, Call *call, int form, int64_t count, float **packed, bool *stale)
    PER_ISA(packed_weights);
void **memo_for_dnn(Call *call) PER_ISA(memo_for_dnn);

/* The rows are the points of a grid, such as the pixels of an image. */
typedef struct {
    int64_t size, a_stride, y_stride;
} GridAxis;

/* A row of `a` is `run_count` runs of `run_length` floats, each at its offset from the row's start. */
typedef struct {
    const float *a, *packed;
    float *y;
    GridAxis grid[GRID_RANK]; /* innermost first */
    const int64_t *run_offsets;
    int64_t run_count, run_length;
    int64_t columns;
    int64_t y_offset; /* of the first row, in `y` and the residuals */
    Finish finish;
} Product;

/* For two dense matrices. */
Product product_of_matrices(int64_t rows, int64_t depth, int64_t columns) PER_ISA(product_of_matrices);

/* Computes one of `parts` parts, on the calling thread. */
void product_run(const Product *product, int part, int parts) PER_ISA(product_run);

#endif

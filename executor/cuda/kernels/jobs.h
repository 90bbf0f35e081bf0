/* What our own kernels are given. The planner fills these in, and they travel as a kernel's parameters. A
 * tensor on the device has fewer than 2^31 elements. */
#ifndef EXECUTOR_CUDA_KERNELS_JOBS_H
#define EXECUTOR_CUDA_KERNELS_JOBS_H

#include <stdint.h>

enum {
    BLOCK_THREADS = 256,
    TILE = 32,
    MAX_WALK_AXES = 8,
    MAX_READS = 6,
    MAX_MAP_STEPS = 24,
    MAX_ADDRESSES = 1 + MAX_READS,
    WINDOW_AXES = 3
};

/* On the device. The first is written, and the others are read. */
typedef struct {
    void *at[MAX_ADDRESSES];
} Addresses;

typedef enum { ELEMENT_F32, ELEMENT_F16, ELEMENT_BF16, ELEMENT_BOOL } Element;

/* A View (graph/view.h) with as few axes as will do, and at least one. */
typedef struct {
    Element element;
    int32_t rank, offset;
    uint32_t sizes[MAX_WALK_AXES];
    int32_t strides[MAX_WALK_AXES];
} Walk;

typedef enum {
    STEP_READ,     /* the element of read number `operands[0]` */
    STEP_CONSTANT, /* p */
#define STEP(id, ...) STEP_##id,
#include "executor/cuda/kernels/steps.def"
} StepKind;

typedef struct {
    uint8_t kind;
    uint8_t operands[3]; /* earlier steps */
    float p, q;
} MapStep;

/* Writes the last step's value for each index. It copies, converts and broadcasts too. */
typedef struct {
    uint32_t count;
    int32_t step_count;
    Walk to, from[MAX_READS];
    MapStep steps[MAX_MAP_STEPS];
} MapJob;

/* Float matrices whose rows are contiguous in the source, and whose columns are in the result. */
typedef struct {
    uint32_t rows, columns;
    int32_t from_row_stride, to_column_stride;
    Walk to, from; /* over the matrices */
} TransposeJob;

/* An element of the result lies between two of the source, which may be the same one. */
typedef struct {
    int32_t low, high; /* negative: it is the job's `fill` */
    float share;       /* of `high` */
} Taps;

/* From [outer, from_size, inner] to [outer, to_size, inner]. The second read has Taps for each of `to_size`.
 */
typedef struct {
    uint32_t count, from_size, to_size, inner;
    float fill;
} SampleJob;

typedef enum { POOL_MAX, POOL_MEAN, POOL_PADDED_MEAN } PoolKind;

typedef struct {
    int32_t input, output, kernel, stride, dilation, before, after;
} PoolAxis;

/* From [outer, inputs.., inner] to [outer, outputs.., inner], so the channels may be on either side. */
typedef struct {
    PoolKind kind;
    uint32_t count, inner;
    PoolAxis axis[WINDOW_AXES];
} PoolJob;

typedef enum {
    FOLD_TOTAL,
    FOLD_MAGNITUDES,
    FOLD_SQUARED,
    FOLD_EXPONENTIALS,
    FOLD_PRODUCT,
    FOLD_LARGEST,
    FOLD_SMALLEST
} FoldOp;

/* Each of `count` results combines `size` elements, less the same element of the second read if there is one.
 */
typedef struct {
    FoldOp op;
    uint32_t count, size;
    uint32_t sharers;  /* the threads that work on one result; a power of 2 */
    uint32_t sideways; /* neighbouring threads take neighbouring results, not the same one */
    double scale;
    Walk kept, folded;
} FoldJob;

#define EACH_KERNEL(X)                                                                                       \
    X(MAP, map, MapJob)                                                                                      \
    X(TRANSPOSE, transpose, TransposeJob)                                                                    \
    X(SAMPLE, sample, SampleJob) X(POOL, pool, PoolJob) X(FOLD, fold, FoldJob)

#define KERNEL_KIND(id, name, Job) KERNEL_##id,
typedef enum { EACH_KERNEL(KERNEL_KIND) } KernelKind;

typedef struct {
    KernelKind kind;
    uint32_t blocks, shared_bytes;
    int32_t phases; /* the threads of a block wait for each other between two */
    union {
#define KERNEL_MEMBER(id, name, Job) Job name;
        EACH_KERNEL(KERNEL_MEMBER)
    };
} KernelJob;

#endif

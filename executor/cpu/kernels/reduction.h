/* Folding the middle axis of a tensor that is seen as slabs. */
#ifndef EXECUTOR_CPU_KERNELS_REDUCTION_H
#define EXECUTOR_CPU_KERNELS_REDUCTION_H

#include "executor/cpu/kernels/kernels.h"
#include "executor/cpu/loops.h"

typedef enum { FOLD_SUM, FOLD_SQUARES, FOLD_MAX, FOLD_MIN } FoldKind;

/* `y` gets one float for each of [outer, inner]. FOLD_SQUARES sums the squared distances from `centers`,
 * which lie as `y` does. The order of the sums does not depend on the number of threads. */
void fold_floats(FoldKind kind, float *y, const float *x, Slabs slabs, const float *centers, Arena *scratch)
    PER_ISA(fold_floats);

#endif

/* The arithmetic of the pointwise ops, on a batch of elements. */
#ifndef EXECUTOR_REFERENCE_POINTWISE_FORMULAS_H
#define EXECUTOR_REFERENCE_POINTWISE_FORMULAS_H

#include "executor/reference/lanes.h"

typedef struct {
    Lane operands[3][LANES]; /* the results replace the first */
    double attributes[2];
    DType dtype; /* of the first operand */
    int slot;    /* for an op that takes its operands in pairs, where the second one comes from */
    bool divided_by_zero;
} Batch;

typedef void Formula(Batch *batch, int64_t count);

Formula *pointwise_formula(Op op, Domain domain); /* NULL if there is none */

#endif

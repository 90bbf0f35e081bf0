/* The little arithmetic that graphopt does in complex numbers. */
#ifndef EXECUTOR_REFERENCE_POINTWISE_COMPLEX_H
#define EXECUTOR_REFERENCE_POINTWISE_COMPLEX_H

#include "executor/reference/lanes.h"

/* A complex tensor as the floats that it consists of, real and imaginary parts in turn. */
Tensor parts_of(const Tensor *tensor);

/* For a pointwise op whose first operand is complex. */
Status compute_in_complex(Call *call);

#endif

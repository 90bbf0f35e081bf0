/* What follows a convolution or a matrix product: bias, residual and activation. */
#ifndef EXECUTOR_CPU_KERNELS_FINISH_H
#define EXECUTOR_CPU_KERNELS_FINISH_H

#include "executor/cpu/kernels/kernels.h"

#include <math.h>

/* A kernel adds the bias and `residual` and clamps while its sums are in registers. What remains is for
 * finish_span(). Both residuals lie as the result does. */
typedef struct {
    const float *bias, *residual; /* or NULL */
    float low, high;
    Step activation; /* OP_IDENTITY if the clamp has done it */
    const float *late_residual;
} Finish;

#define FINISH_NOTHING ((Finish){.low = -INFINITY, .high = INFINITY, .activation = {OP_IDENTITY}})

/* DECLINED if the residual, or the product against it, has to be broadcast. */
Status finish_of(Finish *finish, const Call *call, int64_t product_count) PER_ISA(finish_of);

static inline bool finish_has_rest(const Finish *finish)
{
    return finish->activation.op != OP_IDENTITY || finish->late_residual;
}

/* For the `count` elements of the result `y` from `first` on. */
void finish_span(const Finish *finish, float *y, int64_t first, int64_t count) PER_ISA(finish_span);

/* All but the bias, in a pass of its own on every thread. */
void finish_apart(const Finish *finish, Tensor *y) PER_ISA(finish_apart);

#endif

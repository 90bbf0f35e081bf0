/* Whether two tensors agree, judged against the scale of the first. */
#ifndef VERIFIER_COMPARE_H
#define VERIFIER_COMPARE_H

#include "graph/ir.h"

/* GOPT_MISMATCH, and how, unless they agree. `*largest` rises to their error as a share of the largest finite
 * magnitude in `expected`. NaN agrees with NaN; integers must be equal. */
Status compare_tensors(const Tensor *expected, const Tensor *actual, DType coarsest, double *largest,
                       Error *err);

/* The least precise float type that the model computes in. No result is more precise, whatever it is cast to.
 */
DType coarsest_float(const Model *model, Arena *scratch);

DType coarser_float(DType a, DType b);

bool has_finite_element(const Tensor *tensor);

#endif

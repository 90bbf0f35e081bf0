/* Adding gradients to a model. docs/gradients.md says which ops have one. */
#ifndef GRAPHOPT_GRADIENT_H
#define GRAPHOPT_GRADIENT_H

#include "graphopt/optimize.h"

typedef struct gopt_gradient_options {
    size_t size;
    const char *of;         /* the sum of this tensor is differentiated; NULL for the model's only output */
    const char *const *wrt; /* inputs, weights, variables or any other float tensors */
    size_t wrt_count;
    /* NULL: the result has only ops of the model's own format, and can be saved. For a back end's target it
     * has graphopt's gradient ops, which run faster there. */
    const gopt_target *target;
} gopt_gradient_options;

typedef struct gopt_gradients {
    const gopt_model *model; /* it lives as long as this struct */
    size_t count;
    const char *const *names; /* of the outputs that follow the model's own, one for each of `wrt` */
} gopt_gradients;

/* `model` stays as it is. The gradient for a tensor that `of` does not depend on is zeros. GOPT_UNSUPPORTED
 * names a node on the way that has no gradient. */
GOPT_API gopt_status gopt_differentiate(gopt_gradients **out, const gopt_model *model,
                                        const gopt_gradient_options *options, gopt_error *err);
GOPT_API void gopt_gradients_free(gopt_gradients *gradients);

#endif

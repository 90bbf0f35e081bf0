/* Reverse-mode differentiation, as a rewrite of the main graph. */
#ifndef REWRITERS_GRADIENT_GRADIENT_H
#define REWRITERS_GRADIENT_GRADIENT_H

#include "graph/target.h"

typedef struct {
    Value *of;
    Value *const *wrt;
    int count;
    const Target *target; /* NULL: that of the model's format */
} Differentiation;

/* Adds to a settled model, under its arena_try(), the nodes that compute the gradient of the sum of `of` for
 * each of `wrt`. Nothing reads the `gradients` yet; the model is settled again. After a failure it is only
 * fit to be dropped. */
Status differentiate(Model *model, const Differentiation *request, Value **gradients, Error *err);

/* The same, with the gradients as further outputs, called gradients/NAME. */
Status add_gradient_outputs(Model *model, const Differentiation *request, Error *err);

bool op_has_gradient(Op op);

#endif

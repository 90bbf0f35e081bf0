/* Describing where a model will run. docs/hosts.md shows how. */
#ifndef GRAPHOPT_TARGET_H
#define GRAPHOPT_TARGET_H

#include "graphopt/optimize.h"

/* The runtimes of the model's own format. The target is never freed. */
GOPT_API const gopt_target *gopt_model_target(const gopt_model *model);

/* A copy of `base`, to change. With NULL, one that has every op in either layout. */
GOPT_API gopt_status gopt_target_new(gopt_target **out, const char *name, const gopt_target *base,
                                     gopt_error *err);
GOPT_API void gopt_target_free(gopt_target *target);

#define GOPT_NEVER (-1.0)

/* What an op costs in each layout, where 1 is a transpose of its result; GOPT_NEVER where it cannot run. `op`
 * is a name of docs/ops.md or a host's op, or NULL for all that are not named in another call. */
GOPT_API gopt_status gopt_target_set_layout_costs(gopt_target *target, const char *op, double nchw,
                                                  double nhwc, gopt_error *err);

/* The `recognize` pass then leaves it in the pieces that the model has. */
GOPT_API gopt_status gopt_target_remove_op(gopt_target *target, const char *op, gopt_error *err);

#endif

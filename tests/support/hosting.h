/* Registries, and what a host makes with them. All of it lives until the tests end. */
#ifndef TESTS_SUPPORT_HOSTING_H
#define TESTS_SUPPORT_HOSTING_H

#include "support/testing.h"

#include "graphopt/graphopt.h"

#define OPTIONS(...) (&(gopt_optimize_options){sizeof(gopt_optimize_options), __VA_ARGS__})

gopt_registry *new_registry(void);
Model *bound_to(const Model *model, gopt_op op); /* which needs no `size` */

/* The result, which the verifier must cover fully. */
Model *optimized_and_verified(const Model *model, const gopt_optimize_options *options);
Model *optimized_only(const Model *model, const gopt_optimize_options *options);

#endif

/* The first values of parameters. */
#ifndef GRAPH_BUILD_INITIALIZERS_H
#define GRAPH_BUILD_INITIALIZERS_H

#include "graph/tensor.h"
#include "graphopt/build.h"

/* Fills an f32 tensor with numbers that depend on `seed` and `name`, and not on what was drawn before. */
void initialize(Tensor *tensor, gopt_initializer initializer, double scale, uint64_t seed, const char *name);

#endif

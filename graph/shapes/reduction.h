/* Which axes a reduction removes: the shape rule and the kernels must agree on it. */
#ifndef GRAPH_SHAPES_REDUCTION_H
#define GRAPH_SHAPES_REDUCTION_H

#include "graph/shape.h"

/* `x` with size 1 on the axes that the node reduces. `axes` is NULL if absent, or else known and in range. */
Type reduced_in_place(const Node *node, const Type *x, const Fact *axes);

#endif

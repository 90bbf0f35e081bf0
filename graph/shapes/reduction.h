/* What the reductions' shape rules and kernels must agree on. */
#ifndef GRAPH_SHAPES_REDUCTION_H
#define GRAPH_SHAPES_REDUCTION_H

#include "graph/shape.h"

/* `x` with size 1 on the axes that the node reduces. `axes` is NULL if absent, or else known and in range. */
Type reduced_in_place(const Node *node, const Type *x, const Fact *axes);

/* Of Unique and Distinct: the only result whose size does not depend on the data. */
static inline int inverse_port(const Node *node)
{
    return node->op == OP_UNIQUE ? 2 : 1;
}

#endif

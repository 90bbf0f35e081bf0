/* What a node costs in arithmetic. */
#ifndef GRAPH_COST_H
#define GRAPH_COST_H

#include "graph/ir.h"

/* Floating-point operations, for operands and results of these fully known types (NULL where absent). */
double node_flops(const Node *node, const Type *const *in, const Type *const *out);

#endif

#ifndef GRAPH_AXES_H
#define GRAPH_AXES_H
#include "graph/ir.h"
static inline bool op_is_pointwise(Op op)
{
    return op == OP_RELU;
}
#endif

/* What the rule and the kernel of the quantized products share. */
#ifndef GRAPH_SHAPES_QUANTIZED_H
#define GRAPH_SHAPES_QUANTIZED_H

#include "graph/shape.h"

enum {
    QUANTIZED_X,
    QUANTIZED_W,
    QUANTIZED_X_ZERO,
    QUANTIZED_W_ZERO,
    QUANTIZED_X_SCALE,
    QUANTIZED_W_SCALE,
    QUANTIZED_Y_SCALE,
    QUANTIZED_Y_ZERO,
    QUANTIZED_BIAS
};

/* The Conv or MatMul of the node's first two operands. */
Node plain_product(const Node *node);

/* A parameter's type as it broadcasts to a tensor of `rank`: to its factor if it is the zero point of one, or
 * else to the result. */
Type parameter_form(const Node *node, int slot, const Type *parameter, int rank);

#endif

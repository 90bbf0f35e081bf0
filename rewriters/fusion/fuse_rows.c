/* Keras runs a 1-D convolution or pool on an image of one row, between an Unsqueeze and a Squeeze. Runtimes
 * have their best kernels for images, but cannot fuse across the Squeeze. So it moves downstream until it
 * meets the next Unsqueeze, and both go. */
#include "graph/axes/rules.h"
#include "rewriters/fusion/fuse_rules.h"

enum { MOST_OPERANDS = 3, FARTHEST_WINDOW = 8 };

static bool follows_window(const Value *value)
{
    for (int steps = 0; steps < FARTHEST_WINDOW && value && value->producer; steps++) {
        const Node *node = value->producer;
        if (op_is(node->op, CONVOLVES) || node->op == OP_MAX_POOL || node->op == OP_AVG_POOL)
            return true;
        if (!op_is_pointwise(node->op) && node->op != OP_BIAS_ADD)
            return false;
        value = node_operand(node, node_operand(node, 0)->fact.constant != NULL);
    }
    return false;
}

/* The same constant, for data that has the axis again. */
static Value *widened(Rewriter *rewriter, Value *constant, int rank, int axis)
{
    const Tensor *tensor = constant->fact.constant;
    int place = axis - (rank - tensor->type.rank);
    if (place <= 0 || tensor_count(tensor) == 1)
        return constant;
    Type type = type_ranked(tensor->type.dtype, tensor->type.rank + 1);
    for (int i = 0; i < type.rank; i++)
        type.dims[i] = i == place ? 1 : tensor->type.dims[i - (i > place)];
    return emit_tensor(rewriter, tensor_view(rewriter->arena, type, tensor->data));
}

Verdict sink_squeeze(Rewriter *rewriter, const Match *match)
{
    Node *node = match->root;
    int rank = node_result(node, 0)->fact.type.rank, axis = -1;
    bool useful = false;
    Value *axes = NULL;
    EACH (use, node->operands) {
        const Value *value = (*use)->value;
        if (!value || is_free_constant(value))
            continue;
        if (!value_is(value, OP_SQUEEZE) || !is_loose(rewriter, value->producer) ||
            value->fact.type.rank != rank || unit_axis(value->producer) < 0 ||
            (axis >= 0 && axis != unit_axis(value->producer)))
            return NO_MATCH;
        axis = unit_axis(value->producer);
        axes = node_operand(value->producer, 1);
        useful |= follows_window(node_operand(value->producer, 0));
    }
    if (!useful || rank != 3 || node->operands.count > MOST_OPERANDS)
        return NO_MATCH;

    Value *operands[MOST_OPERANDS] = {0};
    EACH (use, node->operands)
        if ((*use)->value)
            operands[(*use)->slot] = !is_free_constant((*use)->value)
                                         ? node_operand((*use)->value->producer, 0)
                                         : widened(rewriter, (*use)->value, rank, axis);
    Value *image = built(build_like(rewriter, node, node->operands.count, operands));
    return replace_root(rewriter, EMIT(rewriter, OP_SQUEEZE, image, axes));
}

Verdict cancel_squeeze(Rewriter *rewriter, const Match *match)
{
    int axis = unit_axis(match->root);
    if (axis < 0 || axis != unit_axis(matched_node(match, "row")))
        return NO_MATCH;
    return replace_root(rewriter, matched(match, "image"));
}

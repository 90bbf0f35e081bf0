/* The shape rule of simulated quantization. */
#include "graph/shape.h"

/* How many entries each bound must have. */
static Status count_channels(Inference *inference, Dim *channels)
{
    const Node *node = inference->node;
    const Type *x = operand_type(inference, 0);
    int64_t axis = node->op == OP_FAKE_QUANT_SCALED ? attr_int(node, "axis") : x->rank - 1;
    bool single = node->op == OP_FAKE_QUANT || (node->op == OP_FAKE_QUANT_SCALED && axis == -1);
    *channels = single ? 1 : DIM_UNKNOWN;
    if (single || x->rank == RANK_UNKNOWN)
        return GOPT_OK;
    if (axis < 0 || axis >= x->rank)
        return MISFIT(inference, "%s has no axis %lld", type_text(x).chars, (long long)axis);
    *channels = x->dims[axis];
    return GOPT_OK;
}

Status shape_fake_quant(Inference *inference)
{
    const Node *node = inference->node;
    bool scaled = node->op == OP_FAKE_QUANT_SCALED, has_bounds = !scaled || attr_int(node, "range_given");
    int64_t bits = attr_int(node, "bits");
    if (bits < (scaled ? 1 : 2) || bits > (scaled ? 62 : 16))
        return MISFIT(inference, "cannot quantize to %lld bits", (long long)bits);
    Dim channels;
    TRY(count_channels(inference, &channels));
    for (int slot = 1; has_bounds && slot <= 2; slot++) {
        const Type *bound = operand_type(inference, slot);
        if (type_count(bound) >= 0 && dims_differ(type_count(bound), channels))
            return MISFIT(inference, "a bound of %s does not fit %s", type_text(bound).chars,
                          type_text(operand_type(inference, 0)).chars);
    }
    return shape_of_first(inference);
}

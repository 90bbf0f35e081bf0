#include "graph/cost.h"

typedef double Cost(const Node *node, const Type *const *in, const Type *const *out);

#define COST(name)                                                                                           \
    static double name(const Node *node __attribute__((unused)),                                             \
                       const Type *const *in __attribute__((unused)),                                        \
                       const Type *const *out __attribute__((unused)))

static double count_of(const Type *type)
{
    return type && type_count(type) > 0 ? (double)type_count(type) : 0;
}

COST(cost_free)
{
    return 0;
}

/* One operation for each element of the largest tensor at hand. */
COST(cost_elements)
{
    double read = node->operands.count ? count_of(in[0]) : 0,
           written = node->results.count ? count_of(out[0]) : 0;
    return read > written ? read : written;
}

/* Every weight is multiplied and added once at each position of the forward convolution's result. */
static double convolution_flops(const Node *node, const Type *filter, const Type *image)
{
    if (count_of(image) == 0 || image->rank < 2)
        return 0;
    Dim channels = image->dims[node_is_channels_last(node) ? image->rank - 1 : 1];
    return 2 * count_of(filter) * count_of(image) / (double)channels;
}

COST(cost_conv)
{
    return convolution_flops(node, in[1], out[0]);
}

COST(cost_conv_transpose)
{
    return convolution_flops(node, in[1], in[0]);
}

COST(cost_conv_filter_grad)
{
    return convolution_flops(node, out[0], in[2]);
}

COST(cost_pool)
{
    const Tensor *window = node_operand(node, 1)->fact.constant;
    if (!window)
        return cost_elements(node, in, out);
    double read = count_of(in[0]), written = count_of(out[0]), flops = read < written ? read : written;
    for (int64_t i = 0; i < tensor_count(window); i++)
        flops *= tensor_float(window, i);
    return flops;
}

COST(cost_matmul)
{
    if (count_of(in[0]) == 0 || in[0]->rank < 1)
        return 0;
    int inner = in[0]->rank - (in[0]->rank > 1 && attr_int(node, "transpose_a") ? 2 : 1);
    return 2 * count_of(out[0]) * (double)in[0]->dims[inner];
}

static Cost *const costs[OP_COUNT] = {
#define OP(id, name, signature, attributes, flags, shape, axes, cost, ...) cost,
#include "graph/ops.def"
};

double node_flops(const Node *node, const Type *const *in, const Type *const *out)
{
    return costs[node->op](node, in, out);
}

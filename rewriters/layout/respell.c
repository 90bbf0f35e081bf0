#include "rewriters/layout/respell.h"

#include "graph/edit.h"

#include <math.h>

enum { CHANNELS = 1 };
enum { SCALE = 1, BIAS, MEAN, VARIANCE };

static const Tensor *parameter(const Node *norm, int slot)
{
    return node_operand(norm, slot)->fact.constant;
}

static double factor_of(const Node *norm, int64_t channel)
{
    return tensor_float(parameter(norm, SCALE), channel) /
           sqrt(tensor_float(parameter(norm, VARIANCE), channel) + attr_float(norm, "epsilon"));
}

/* Runtimes normalize narrower types in f32, which separate ops would not. */
static bool is_plain_norm(const Node *node)
{
    DType dtype = node_operand(node, 0)->fact.type.dtype;
    if (node->op != OP_BATCH_NORM || attr_int(node, "training") || (dtype != DT_F32 && dtype != DT_F64))
        return false;
    for (int slot = SCALE; slot <= VARIANCE; slot++)
        if (!parameter(node, slot) || parameter(node, slot)->type.dtype != dtype)
            return false;
    for (int64_t channel = 0; channel < tensor_count(parameter(node, SCALE)); channel++)
        if (factor_of(node, channel) != 0 && !isnormal((float)factor_of(node, channel)))
            return false;
    return true;
}

/* The vector, made to broadcast along the place that the channels have in that order. */
static Value *by_channel(const Node *norm, const Tensor *vector, Perm order)
{
    Type type = type_ranked(vector->type.dtype, order.rank - perm_inverse(order).axis[CHANNELS]);
    for (int axis = 0; axis < type.rank; axis++)
        type.dims[axis] = axis == 0 ? tensor_count(vector) : 1;
    return literal_new(norm->graph, tensor_view(node_arena(norm), type, vector->data));
}

static Value *combined(const Node *norm, Op op, Value *x, Value *vector)
{
    Node *node = node_new_like(norm, op, x, x->fact.type);
    node_add_operand(node, vector);
    return node_result(node, 0);
}

/* The mean goes first, as in the definition. Whether it can join the bias is for the fuse pass to judge. */
static void norm_as_arithmetic(const AxisMap *map, Perm order)
{
    Node *norm = map->node;
    if (order.axis[CHANNELS] == CHANNELS)
        return;
    Tensor *factors = tensor_new(node_arena(norm), parameter(norm, SCALE)->type);
    for (int64_t channel = 0; channel < tensor_count(factors); channel++)
        tensor_set_float(factors, channel, factor_of(norm, channel));
    Value *y = combined(norm, OP_SUB, node_operand(norm, 0), by_channel(norm, parameter(norm, MEAN), order));
    y = combined(norm, OP_MUL, y, by_channel(norm, factors, order));
    Value *bias = by_channel(norm, parameter(norm, BIAS), order);
    node_become(norm, OP_ADD);
    node_add_operand(norm, y);
    node_add_operand(norm, bias);
}

static void pool_as_reduction(const AxisMap *map, Perm order)
{
    Node *pool = map->node;
    if (order.axis[0] <= CHANNELS && order.axis[1] <= CHANNELS)
        return;
    int64_t axes[MAX_RANK];
    int count = 0;
    for (int place = 0; place < order.rank; place++)
        if (order.axis[place] > CHANNELS)
            axes[count++] = place;
    Value *x = node_operand(pool, 0);
    node_become(pool, attr_is(pool, "kind", "max") ? OP_REDUCE_MAX : OP_REDUCE_MEAN);
    node_add_operand(pool, x);
    node_add_operand(pool, literal_ints(pool->graph, count, axes));
    attr_set_int(pool, "keep_dims", 1);
}

bool respell_in_any_order(AxisMap *map)
{
    const Node *node = map->node;
    bool pools =
        node->op == OP_GLOBAL_POOL && (attr_is(node, "kind", "average") || attr_is(node, "kind", "max"));
    if (node->results.count != 1 || node_is_channels_last(node) || !(pools || is_plain_norm(node)))
        return false;
    map->option_count = 0;
    map->remap = pools ? pool_as_reduction : norm_as_arithmetic;
    map->remap_comes_last = true;
    return true;
}

/* Gradients of the reductions, and the sums that undo a broadcast. */
#include "graph/shapes/layers.h"
#include "rewriters/gradient/backward.h"

static Value *reduced_over(Backward *b, Op op, Value *value, Value *axes, bool keep_dims)
{
    Node *node = NODE(b, op, value, axes);
    attr_set_int(node, "keep_dims", keep_dims);
    return built(node);
}

Value *reduced(Backward *b, Op op, Value *value, AxisSet axes, bool keep_dims)
{
    return axes ? reduced_over(b, op, value, axis_list(b, axes), keep_dims) : value;
}

Value *summed_up(Backward *b, Value *value)
{
    if (rank_of(value) == RANK_UNKNOWN)
        value = flattened(b, value);
    return reduced(b, OP_REDUCE_SUM, value, axes_from(0, rank_of(value) < 0 ? 1 : rank_of(value)), false);
}

/* Only a run can tell which sizes are 1. */
static Value *summed_at_run_time(Backward *b, Value *gradient, Value *operand)
{
    Value *shape = shape_of(b, operand), *whole = shape_of(b, gradient), *axes;
    if (b->dialect == DIALECT_ONNX) {
        Value *missing = APPLY(b, OP_SUB, shape_of(b, whole), shape_of(b, shape));
        Value *padded = APPLY(b, OP_CONCAT, filled(b, missing, DT_I64, 1), shape, index_scalar(b, 0));
        axes = flattened(b, APPLY(b, OP_NON_ZERO, APPLY(b, OP_EQUAL, padded, index_scalar(b, 1))));
    } else {
        Node *both = NODE(b, OP_BROADCAST_GRADIENT_ARGS, shape, whole);
        ensure_result(b, both, 1);
        axes = node_result(both, 0);
    }
    return reshaped_to(b, reduced_over(b, OP_REDUCE_SUM, gradient, axes, true), shape);
}

Value *summed_to(Backward *b, Value *gradient, Value *operand)
{
    int rank = rank_of(gradient), added = rank - rank_of(operand);
    if (rank_of(operand) == 0)
        return summed_up(b, gradient);
    if (rank == RANK_UNKNOWN || rank_of(operand) == RANK_UNKNOWN || added < 0)
        return summed_at_run_time(b, gradient, operand);
    AxisSet stretched = 0;
    for (int axis = added; axis < rank; axis++) {
        Dim own = dim_of(operand, axis - added), whole = dim_of(gradient, axis);
        if (dims_equal(own, whole) || whole == 1)
            continue;
        if (!dim_is_number(own))
            return summed_at_run_time(b, gradient, operand);
        stretched |= (AxisSet)(own == 1) << axis;
    }
    Value *sum = reduced(b, OP_REDUCE_SUM, gradient, axes_from(0, added) | stretched, false);
    return with_unit_axes(b, sum, stretched >> added);
}

/* TensorFlow's BroadcastTo is ours only where the shape is a constant. */
static Value *spread_like(Backward *b, Value *value, Value *like)
{
    Value *shape = shape_of(b, like);
    if (b->dialect == DIALECT_TENSORFLOW && shape->producer)
        return APPLY(b, OP_MUL, value, filled_like(b, like, 1));
    return APPLY(b, OP_EXPAND, value, shape);
}

typedef struct {
    Op op;
    Value *axes; /* NULL for all */
    bool empty_is_all;
    Value *y, *dy; /* so that they broadcast against x */
} Reduction;

static Value *reduced_alike(Backward *b, const Reduction *reduction, Op op, Value *value)
{
    Node *node = NODE(b, op, value, reduction->axes);
    attr_set_int(node, "keep_dims", 1);
    if (reduction->empty_is_all)
        attr_set_int(node, "empty_is_all", 1);
    return built(node);
}

static Value *share_of_mean(Backward *b, Value *dy)
{
    Symbols *symbols = &b->rewriter.graph->model->symbols;
    const Type *x = &b->x->fact.type, *y = &b->y->fact.type;
    Dim count = x->rank < 0 || y->rank < 0
                    ? DIM_UNKNOWN
                    : dim_divide_exactly(symbols, dim_product(symbols, x->dims, x->rank),
                                         dim_product(symbols, y->dims, y->rank));
    if (dim_is_number(count) && count > 0)
        return scaled(b, dy, 1 / (double)count);
    DType wide = dy->fact.type.dtype == DT_F64 ? DT_F64 : DT_F32;
    Value *share = FORMULA(b, "Div(after, before)", {"after", cast_to(b, count_of(b, b->y), wide)},
                           {"before", cast_to(b, count_of(b, b->x), wide)});
    return APPLY(b, OP_MUL, dy, cast_to(b, share, dy->fact.type.dtype));
}

/* Equal extremes share the gradient. */
static Value *extreme_gradient(Backward *b, const Reduction *reduction)
{
    Value *hits = cast_to(b, APPLY(b, OP_EQUAL, b->x, reduction->y), b->dy->fact.type.dtype);
    return APPLY(b, OP_MUL, hits,
                 APPLY(b, OP_DIV, reduction->dy, reduced_alike(b, reduction, OP_REDUCE_SUM, hits)));
}

/* The product of the others, without dividing by zero. */
static Value *product_gradient(Backward *b, const Reduction *reduction)
{
    Value *zero = cast_to(b, FORMULA(b, "Equal(x, 0)", {"x", b->x}), b->dy->fact.type.dtype);
    Value *factor = APPLY(b, OP_ADD, b->x, zero);
    return FORMULA(b, "Where(Equal(zeros, zero), Div(Mul(dy, product), factor), 0)", {"dy", reduction->dy},
                   {"zero", zero}, {"zeros", reduced_alike(b, reduction, OP_REDUCE_SUM, zero)},
                   {"factor", factor}, {"product", reduced_alike(b, reduction, OP_REDUCE_PROD, factor)});
}

static Value *reduction_gradient(Backward *b, const Reduction *reduction)
{
    const char *text;
    switch (reduction->op) {
    case OP_REDUCE_SUM: return spread_like(b, reduction->dy, b->x);
    case OP_REDUCE_MEAN: return spread_like(b, share_of_mean(b, reduction->dy), b->x);
    case OP_REDUCE_LOG_SUM:
        return spread_like(b, FORMULA(b, "Div(dy, Exp(y))", {"dy", reduction->dy}, {"y", reduction->y}),
                           b->x);
    case OP_REDUCE_MAX:
    case OP_REDUCE_MIN: return extreme_gradient(b, reduction);
    case OP_REDUCE_PROD: return product_gradient(b, reduction);
    case OP_REDUCE_L1: text = "Mul(dy, Sign(x))"; break;
    case OP_REDUCE_L2: text = "Mul(x, Where(Equal(y, 0), 0, Div(dy, y)))"; break;
    case OP_REDUCE_SUM_SQUARE: text = "Mul(x, Mul(dy, 2))"; break;
    default: text = "Mul(dy, Exp(Sub(x, y)))";
    }
    return FORMULA(b, text, {"dy", reduction->dy}, {"x", b->x}, {"y", reduction->y});
}

static bool known_axes(const Backward *b, const Value *axes, AxisSet *set)
{
    Entries entries;
    int rank = rank_of(b->x);
    if (rank == RANK_UNKNOWN || !fact_entries(&axes->fact, &entries) || !entries.known)
        return false;
    for (int i = 0; i < entries.count; i++)
        *set |= 1U << (entries.at[i] < 0 ? entries.at[i] + rank : entries.at[i]);
    return true;
}

Status grad_reduce(Backward *b)
{
    const Node *node = b->node;
    Reduction reduction = {node->op, operand_at(b, 1), attr_int(node, "empty_is_all"), b->y, b->dy};
    if (reduction.axes && !attr_int(node, "keep_dims") && rank_of(b->y) != 0) {
        AxisSet axes = 0;
        Value *shape = known_axes(b, reduction.axes, &axes)
                           ? NULL
                           : shape_of(b, reduced_alike(b, &reduction, OP_REDUCE_SUM, b->x));
        reduction.y = shape ? reshaped_to(b, b->y, shape) : with_unit_axes(b, b->y, axes);
        reduction.dy = shape ? reshaped_to(b, b->dy, shape) : with_unit_axes(b, b->dy, axes);
    }
    give(b, 0, reduction_gradient(b, &reduction));
    return GOPT_OK;
}

Status grad_global_pool(Backward *b)
{
    if (attr_is(b->node, "kind", "lp")) {
        give(b, 0,
             FORMULA(b, "Mul(Mul(dy, Sign(x)), Pow(Div(Abs(x), Where(Equal(y, 0), 1, y)), q))", {"dy", b->dy},
                     {"x", b->x}, {"y", b->y}, {"q", number_like(b, b->dy, attr_float(b->node, "p") - 1)}));
        return GOPT_OK;
    }
    Reduction reduction = {OP_REDUCE_MEAN, .y = b->y, .dy = b->dy};
    if (attr_is(b->node, "kind", "max")) {
        TRY(need_rank(b, b->x));
        int rank = rank_of(b->x);
        reduction.op = OP_REDUCE_MAX;
        reduction.axes = axis_list(b, axes_from(1, rank) & ~(1U << channel_axis_of(b->node, rank)));
    }
    give(b, 0, reduction_gradient(b, &reduction));
    return GOPT_OK;
}

Status grad_cum_sum(Backward *b)
{
    Node *node = again_on(b, OP_CUM_SUM, b->dy);
    attr_set_int(node, "reverse", !attr_int(b->node, "reverse"));
    give(b, 0, built(node));
    return GOPT_OK;
}

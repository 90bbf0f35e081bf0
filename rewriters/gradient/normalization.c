/* Gradients of the ops that scale by statistics. */
#include "graph/shapes/layers.h"
#include "rewriters/gradient/backward.h"

typedef struct {
    AxisSet axes;
    bool centered;
    Value *normal, *inverse_deviation;
} Standardized;

static Value *mean_over(Backward *b, Value *value, AxisSet axes)
{
    return reduced(b, OP_REDUCE_MEAN, value, axes, true);
}

/* Squares soon overflow a half. */
static Value *widened(Backward *b, Value *value)
{
    return cast_to(b, value, b->dy->fact.type.dtype == DT_F64 ? DT_F64 : DT_F32);
}

static Value *inverse_deviation(Backward *b, Value *variance)
{
    return FORMULA(b, "Reciprocal(Sqrt(Add(variance, epsilon)))", {"variance", variance},
                   {"epsilon", number_like(b, variance, attr_float(b->node, "epsilon"))});
}

static Standardized standardize(Backward *b, Value *x, AxisSet axes, bool centered)
{
    x = widened(b, x);
    Value *deviations = centered ? APPLY(b, OP_SUB, x, mean_over(b, x, axes)) : x;
    Value *inverse = inverse_deviation(b, mean_over(b, APPLY(b, OP_MUL, deviations, deviations), axes));
    return (Standardized){axes, centered, APPLY(b, OP_MUL, deviations, inverse), inverse};
}

/* From the gradient of the standardized values to that of the raw ones. */
static Value *through_statistics(Backward *b, const Standardized *x, Value *gradient)
{
    Value *along = mean_over(b, APPLY(b, OP_MUL, gradient, x->normal), x->axes);
    Value *rest = x->centered ? APPLY(b, OP_SUB, gradient, mean_over(b, gradient, x->axes)) : gradient;
    return FORMULA(b, "Mul(Sub(rest, Mul(normal, along)), inverse)", {"rest", rest}, {"normal", x->normal},
                   {"along", along}, {"inverse", x->inverse_deviation});
}

static int channel_axis(const Backward *b)
{
    return rank_of(b->x) < 2 ? 0 : channel_axis_of(b->node, rank_of(b->x));
}

static Value *by_channel(Backward *b, Value *vector)
{
    return along_axis(b, widened(b, vector), channel_axis(b), rank_of(b->x));
}

static Value *sum_by_channel(Backward *b, Value *image)
{
    int rank = rank_of(b->x);
    return reduced(b, OP_REDUCE_SUM, image, rank < 2 ? 1 : axes_from(0, rank) & ~(1U << channel_axis(b)),
                   rank < 2);
}

/* For x, the scale and the bias. */
static void spell_batch_norm_grad(Backward *b, Value **gradients)
{
    int rank = rank_of(b->x);
    Value *dy = widened(b, b->dy), *stretched = APPLY(b, OP_MUL, dy, by_channel(b, operand_at(b, 1))),
          *normal;
    if (attr_int(b->node, "training")) {
        Standardized x =
            standardize(b, b->x, rank < 2 ? 1 : axes_from(0, rank) & ~(1U << channel_axis(b)), true);
        normal = x.normal;
        gradients[0] = through_statistics(b, &x, stretched);
    } else {
        Value *inverse = inverse_deviation(b, by_channel(b, operand_at(b, 4)));
        normal =
            APPLY(b, OP_MUL, APPLY(b, OP_SUB, widened(b, b->x), by_channel(b, operand_at(b, 3))), inverse);
        gradients[0] = APPLY(b, OP_MUL, stretched, inverse);
    }
    gradients[1] = sum_by_channel(b, APPLY(b, OP_MUL, dy, normal));
    gradients[2] = sum_by_channel(b, dy);
}

static void use_batch_norm_grad(Backward *b, Value **gradients)
{
    Node *norm = b->node;
    bool training = attr_int(norm, "training");
    Value *variance = training ? ensure_result(b, norm, 4) : operand_at(b, 4);
    Value *mean = training ? node_result(norm, 3) : operand_at(b, 3);
    Value *reserve =
        b->dialect == DIALECT_TENSORFLOW && norm->results.count > 5 ? node_result(norm, 5) : NULL;
    Node *node = NODE_ALIKE(b, OP_BATCH_NORM_GRAD, b->dy, b->x, operand_at(b, 1), mean, variance, reserve);
    ensure_result(b, node, 2);
    for (int port = 0; port < 3; port++)
        gradients[port] = node_result(node, port);
}

Status grad_batch_norm(Backward *b)
{
    Value *gradients[3];
    for (int port = 1; port < b->result_count; port++)
        take(b, port); /* as in both frameworks, none passes through the statistics that it hands out */
    if (b->dialect == DIALECT_ONNX) {
        TRY(need_rank(b, b->x));
        spell_batch_norm_grad(b, gradients);
    } else {
        use_batch_norm_grad(b, gradients);
    }
    for (int slot = 0; slot < 3; slot++)
        give(b, slot, gradients[slot]);
    if (attr_int(b->node, "training")) {
        give(b, 3, NULL);
        give(b, 4, NULL);
        return GOPT_OK;
    }
    Value *inverse = inverse_deviation(b, widened(b, operand_at(b, 4)));
    Value *gain = APPLY(b, OP_MUL, widened(b, operand_at(b, 1)), inverse);
    give(b, 3, FORMULA(b, "Neg(Mul(dbias, gain))", {"dbias", widened(b, gradients[2])}, {"gain", gain}));
    give(b, 4,
         FORMULA(b, "Mul(Mul(dscale, -0.5), Mul(gain, inverse))", {"dscale", widened(b, gradients[1])},
                 {"gain", gain}, {"inverse", inverse}));
    return GOPT_OK;
}

/* The channels become two axes, the groups and their members. The scale and the bias may be by group. */
Status grad_group_norm(Backward *b)
{
    TRY(need_rank(b, b->x));
    int axis = channel_axis(b), rank = rank_of(b->x) + 1;
    Value *rest = index_vector(b, 1, &(int64_t){-1});
    Value *split[] = {b->node->op == OP_GROUP_NORM
                          ? index_vector(b, 1, &(int64_t){attr_int(b->node, "groups")})
                          : size_along(b, b->x, axis),
                      rest};
    Value *shape = shape_with(b, b->x, axis, axis + 1, 2, split);
    Standardized x = standardize(b, reshaped_to(b, b->x, shape), axes_from(1, rank) & ~(1U << axis), true);
    Value *dy = reshaped_to(b, widened(b, b->dy), shape);
    Value *scale = with_unit_axes(b, reshaped_to(b, widened(b, operand_at(b, 1)), joined(b, 2, split)),
                                  axes_from(2, rank - axis));
    give(b, 0, reshaped_like(b, through_statistics(b, &x, APPLY(b, OP_MUL, dy, scale)), b->x));
    give(b, 1, flattened(b, summed_to(b, APPLY(b, OP_MUL, dy, x.normal), scale)));
    give(b, 2, flattened(b, summed_to(b, dy, scale)));
    return GOPT_OK;
}

Status grad_layer_norm(Backward *b)
{
    int axis;
    TRY(need_rank(b, b->x));
    if (!known_axis(operand_at(b, 1), rank_of(b->x), &axis))
        return refuse(b, "its axis is unknown");
    Standardized x = standardize(b, b->x, axes_from(axis, rank_of(b->x)), b->node->op == OP_LAYER_NORM);
    Value *dy = widened(b, b->dy), *scale = operand_at(b, 2);
    give(b, 0, through_statistics(b, &x, APPLY(b, OP_MUL, dy, widened(b, scale))));
    give(b, 2, summed_to(b, APPLY(b, OP_MUL, dy, x.normal), scale));
    if (wants(b, 3))
        give(b, 3, summed_to(b, dy, operand_at(b, 3)));
    return GOPT_OK;
}

Status grad_lp_normalize(Backward *b)
{
    int axis;
    if (!known_axis(operand_at(b, 1), rank_of(b->x), &axis))
        return refuse(b, "its axis is unknown");
    Value *p = number_like(b, b->dy, attr_float(b->node, "p"));
    Value *powers = FORMULA(b, "Pow(Abs(x), p)", {"x", b->x}, {"p", p});
    give(b, 0,
         FORMULA(b,
                 "Where(Equal(sum, 0), 0,"
                 "Div(Sub(dy, Mul(Mul(Sign(y), Pow(Abs(y), Sub(p, 1))), along)), Pow(sum, Reciprocal(p))))",
                 {"dy", b->dy}, {"y", b->y}, {"p", p},
                 {"sum", reduced(b, OP_REDUCE_SUM, powers, 1U << axis, true)},
                 {"along", reduced(b, OP_REDUCE_SUM, APPLY(b, OP_MUL, b->dy, b->y), 1U << axis, true)}));
    return GOPT_OK;
}

/* For each channel, the sum over those from `before` below it to `after` above it. */
static Value *neighbour_sums(Backward *b, Value *image, int64_t before, int64_t after)
{
    int axis = channel_axis(b), rank = rank_of(b->x);
    int64_t pads[2 * MAX_RANK] = {0}, reach = before + after;
    pads[axis] = before;
    pads[rank + axis] = after;
    Value *padded = APPLY(b, OP_PAD, image, index_vector(b, 2 * rank, pads)), *sum = NULL;
    for (int64_t shift = 0; shift <= reach; shift++) {
        Value *term = narrowed(b, padded, axis, shift, shift == reach ? INT32_MAX : shift - reach);
        sum = sum ? APPLY(b, OP_ADD, sum, term) : term;
    }
    return sum;
}

Status grad_lrn(Backward *b)
{
    enum { LARGEST_SIZE = 4096 };
    const Node *node = b->node;
    TRY(need_rank(b, b->x));
    int64_t size = attr_int(node, "size"), before = (size - 1) / 2, after = size / 2;
    if (size > LARGEST_SIZE)
        return refuse(b, "its window is too large");
    double alpha = attr_float(node, "alpha"), beta = attr_float(node, "beta");
    Value *x = widened(b, b->x), *squares = neighbour_sums(b, APPLY(b, OP_MUL, x, x), before, after);
    Value *base = APPLY(b, OP_ADD, scaled(b, squares, alpha), number_like(b, x, attr_float(node, "bias")));
    Value *direct = APPLY(b, OP_MUL, widened(b, b->dy), APPLY(b, OP_POW, base, number_like(b, x, -beta)));
    Value *pull = FORMULA(b, "Div(Mul(direct, x), base)", {"direct", direct}, {"x", x}, {"base", base});
    Value *indirect =
        scaled(b, APPLY(b, OP_MUL, x, neighbour_sums(b, pull, after, before)), 2 * alpha * beta);
    give(b, 0, APPLY(b, OP_SUB, direct, indirect));
    return GOPT_OK;
}

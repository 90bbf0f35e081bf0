/* Normalizations as arithmetic, which works in any layout. */
#include "rewriters/convert/expansions.h"

#include "graph/shapes/layers.h"

typedef struct {
    Value *mean, *variance, *inverse_deviation;
    Value *standardized;
} Moments;

static Moments emit_moments(Rewriter *rewriter, Value *x, unsigned axes, bool centered)
{
    Moments moments = {centered ? emit_reduced(rewriter, OP_REDUCE_MEAN, x, axes, true) : NULL};
    Value *deviation = centered ? EMIT(rewriter, OP_SUB, x, moments.mean) : x;
    moments.variance =
        emit_reduced(rewriter, OP_REDUCE_MEAN, EMIT(rewriter, OP_SQUARE, deviation), axes, true);
    moments.inverse_deviation = FORMULA(rewriter, "Rsqrt(Add(x, epsilon))", {"x", moments.variance});
    moments.standardized = EMIT(rewriter, OP_MUL, deviation, moments.inverse_deviation);
    return moments;
}

static Value *emit_affine(Rewriter *rewriter, Value *x, Value *scale, Value *bias)
{
    if (!is_uniform(scale, 1))
        x = EMIT(rewriter, OP_MUL, x, emit_cast(rewriter, scale, dtype_of(x)));
    if (bias && !is_uniform(bias, 0))
        x = EMIT(rewriter, OP_ADD, x, emit_cast(rewriter, bias, dtype_of(x)));
    return x;
}

static Value *emit_as_result(Rewriter *rewriter, Value *x, int port)
{
    return port < rewriter->root->results.count
               ? emit_cast(rewriter, x, dtype_of(node_result(rewriter->root, port)))
               : NULL;
}

static int channel_axis(const Rewriter *rewriter)
{
    int rank = rank_of(root_operand(rewriter, 0));
    return rank < 2 ? 0 : channel_axis_of(rewriter->root, rank);
}

static Value *emit_by_channel(Rewriter *rewriter, Value *vector)
{
    return emit_along(rewriter, vector, channel_axis(rewriter), rank_of(root_operand(rewriter, 0)));
}

Verdict expand_bias_add(Rewriter *rewriter)
{
    return replace_root(rewriter, EMIT(rewriter, OP_ADD, root_operand(rewriter, 0),
                                       emit_by_channel(rewriter, root_operand(rewriter, 1))));
}

static Value *emit_running(Rewriter *rewriter, Value *old, Value *batch)
{
    double momentum = attr_float(rewriter->root, "momentum");
    if (momentum == 0)
        return batch;
    return FORMULA(rewriter, "Add(Mul(old, kept), Mul(x, Sub(1, kept)))", {"x", batch},
                   {"old", emit_cast(rewriter, old, dtype_of(batch))},
                   {"kept", emit_like(rewriter, batch, momentum)});
}

Verdict expand_batch_norm(Rewriter *rewriter)
{
    enum { SCALE = 1, BIAS, MEAN, VARIANCE };
    Node *root = rewriter->root;
    if (is_for_onnx(rewriter) && root->results.count == 1 && root_can_be_written(rewriter))
        return NO_MATCH;
    Value *x = emit_widened(rewriter, root_operand(rewriter, 0)), *mean = root_operand(rewriter, MEAN),
          *variance = root_operand(rewriter, VARIANCE);
    Value *scale = emit_cast(rewriter, root_operand(rewriter, SCALE), dtype_of(x)), *new_mean = mean,
          *new_variance = variance;
    if (attr_int(root, "training")) {
        Moments moments =
            emit_moments(rewriter, x, axis_range(0, rank_of(x)) & ~(1U << channel_axis(rewriter)), true);
        Value *batch_mean = RESHAPE(rewriter, moments.mean, INTS(rewriter, -1));
        Value *batch_variance = RESHAPE(rewriter, moments.variance, INTS(rewriter, -1)),
              *estimate = batch_variance;
        if (attr_int(root, "unbiased")) {
            Value *count = EMIT(rewriter, OP_DIV, emit_product(rewriter, x, 0, rank_of(x)),
                                emit_size(rewriter, x, channel_axis(rewriter)));
            estimate = FORMULA(rewriter, "Mul(x, Div(n, Max(Sub(n, 1), 1)))", {"x", estimate},
                               {"n", emit_cast(rewriter, count, dtype_of(x))});
        }
        new_mean = emit_running(rewriter, mean, batch_mean);
        new_variance = emit_running(rewriter, variance, estimate);
        mean = batch_mean, variance = batch_variance, x = moments.standardized;
    } else {
        x = EMIT(rewriter, OP_SUB, x, emit_by_channel(rewriter, emit_cast(rewriter, mean, dtype_of(x))));
        scale = FORMULA(rewriter, "Div(scale, Sqrt(Add(x, epsilon)))",
                        {"x", emit_cast(rewriter, variance, dtype_of(x))}, {"scale", scale});
    }
    Value *y = emit_affine(rewriter, x, emit_by_channel(rewriter, scale),
                           emit_by_channel(rewriter, root_operand(rewriter, BIAS)));
    Value *results[] = {y, new_mean, new_variance, mean, variance, emit_scalar(rewriter, DT_F32, 0)};
    for (int port = COUNT_OF(results); port-- > 0;)
        results[port] = emit_as_result(rewriter, results[port], port);
    return replace_results(rewriter, results);
}

/* [batch, groups, channels of a group, pixels], or that with the pixels second. */
static Value *emit_grouped(Rewriter *rewriter, Value *x, int64_t groups, int64_t channels)
{
    bool is_last = node_is_channels_last(rewriter->root);
    Value *batch = emit_size(rewriter, x, 0), *split = INTS(rewriter, groups, channels / groups);
    Value *pixels = emit_product(rewriter, x, 2 - is_last, rank_of(x) - is_last);
    return is_last ? RESHAPE(rewriter, x, batch, pixels, split) : RESHAPE(rewriter, x, batch, split, pixels);
}

Verdict expand_group_norm(Rewriter *rewriter)
{
    const Node *root = rewriter->root;
    Value *x = root_operand(rewriter, 0), *scale = root_operand(rewriter, 1),
          *bias = root_operand(rewriter, 2), *y;
    bool is_last = node_is_channels_last(root);
    Dim channels = size_of(x, channel_axis(rewriter)), groups = attr_int(root, "groups");
    if (root->op == OP_INSTANCE_NORM) {
        y = emit_moments(rewriter, emit_widened(rewriter, x), axis_range(2, rank_of(x)) >> is_last, true)
                .standardized;
    } else if (!dim_is_number(channels) || type_count(&scale->fact.type) < 0) {
        return decline(rewriter, UNKNOWN_SIZE);
    } else {
        y = emit_grouped(rewriter, emit_widened(rewriter, x), groups, channels);
        y = emit_moments(rewriter, y, 1U << 3 | 1U << (2 - is_last), true).standardized;
        if (type_count(&scale->fact.type) != channels) {
            y = emit_affine(rewriter, y, emit_along(rewriter, scale, 1 + is_last, 4),
                            emit_along(rewriter, bias, 1 + is_last, 4));
            return replace_root(rewriter,
                                emit_as_result(rewriter, RESHAPE(rewriter, y, emit_shape(rewriter, x)), 0));
        }
        y = RESHAPE(rewriter, y, emit_shape(rewriter, x));
    }
    y = emit_affine(rewriter, y, emit_by_channel(rewriter, scale), emit_by_channel(rewriter, bias));
    return replace_root(rewriter, emit_as_result(rewriter, y, 0));
}

Verdict expand_layer_norm(Rewriter *rewriter)
{
    Value *x = root_operand(rewriter, 0);
    int axis = known_sole_axis(root_operand(rewriter, 1), rank_of(x));
    if (axis < 0)
        return decline(rewriter, FED_OPERAND);
    Moments moments = emit_moments(rewriter, emit_widened(rewriter, x), axis_range(axis, rank_of(x)),
                                   rewriter->root->op == OP_LAYER_NORM);
    Value *y =
        emit_affine(rewriter, moments.standardized, root_operand(rewriter, 2), root_operand(rewriter, 3));
    Value *mean = emit_as_result(rewriter, moments.mean, 1),
          *inverse = emit_as_result(rewriter, moments.inverse_deviation, 2);
    return replace_results(rewriter, (Value *[]){emit_as_result(rewriter, y, 0), mean, inverse});
}

Verdict expand_lp_normalize(Rewriter *rewriter)
{
    Value *x = root_operand(rewriter, 0);
    unsigned axis = known_axis_set(root_operand(rewriter, 1), rank_of(x));
    int64_t p = attr_int(rewriter->root, "p");
    if (!axis || (p != 1 && p != 2))
        return NO_MATCH;
    Value *norm = emit_reduced(rewriter, p == 1 ? OP_REDUCE_L1 : OP_REDUCE_L2, x, axis, true);
    return replace_root(rewriter,
                        FORMULA(rewriter, "Div(x, Where(Equal(norm, 0), 1, norm))", {"norm", norm}));
}

Verdict expand_mean_variance_norm(Rewriter *rewriter)
{
    unsigned axes = known_axis_set(root_operand(rewriter, 1), rank_of(root_operand(rewriter, 0)));
    if (!axes)
        return decline(rewriter, FED_OPERAND);
    /* No epsilon hides the rounding of the mean, so that is taken out by a second one. */
    Value *over = emit_axes(rewriter, axes),
          *centered = FORMULA(rewriter, "Sub(x, ReduceMean(x, over))", {"over", over});
    return replace_root(
        rewriter,
        FORMULA(rewriter, "Div(d=Sub(x, ReduceMean(x, over)), Add(Sqrt(ReduceMean(Square(d), over)), 1e-9))",
                {"x", centered}, {"over", over}));
}

Verdict expand_lrn(Rewriter *rewriter)
{
    const Node *root = rewriter->root;
    Value *x = root_operand(rewriter, 0), *sum = NULL;
    int64_t size = attr_int(root, "size"), before[MAX_RANK] = {0}, after[MAX_RANK] = {0};
    int axis = channel_axis(rewriter);
    if (rank_of(x) == 4 && size % 2 == 1 && node_is_channels_last(root) == is_for_onnx(rewriter))
        return flip_layout(rewriter);
    before[axis] = (size - 1) / 2;
    after[axis] = size / 2;
    Value *squares = emit_padded(rewriter, EMIT(rewriter, OP_SQUARE, x), before, after, NULL);
    for (int64_t tap = 0; tap < size; tap++) {
        Value *part =
            emit_sliced(rewriter, squares, axis, tap, tap == size - 1 ? INT64_MAX : tap + 1 - size, 1);
        sum = sum ? EMIT(rewriter, OP_ADD, sum, part) : part;
    }
    return replace_root(rewriter,
                        FORMULA(rewriter, "Div(x, Pow(Add(Mul(sum, alpha), bias), beta))", {"sum", sum}));
}

/* 0 if they are not known. */
static unsigned softmax_axes(const Node *node)
{
    int rank = rank_of(node_operand(node, 0)), axis = known_sole_axis(node_operand(node, 1), rank);
    return axis < 0 ? 0 : axis_range(axis, attr_int(node, "trailing") ? rank : axis + 1);
}

/* TensorFlow's works on the last axis. The channels of an image will be there; for other axes, arithmetic
 * saves two transposes. */
Verdict expand_softmax(Rewriter *rewriter)
{
    Node *root = rewriter->root;
    Value *x = root_operand(rewriter, 0);
    int rank = rank_of(x);
    unsigned axes = softmax_axes(root);
    if (fact_element(&root_operand(rewriter, 1)->fact, 0) == -1 || (axes && axes == 1U << (rank - 1)))
        return attr_set_int(root, "trailing", !is_for_onnx(rewriter)), NO_MATCH;
    if (is_for_onnx(rewriter) && root_can_be_written(rewriter))
        return NO_MATCH;
    if (!axes)
        return decline(rewriter, rank == RANK_UNKNOWN ? UNKNOWN_RANK : FED_OPERAND);
    if (axes == 1U << 1) {
        Value *y = EMIT(rewriter, root->op, emit_moved(rewriter, x, 1, rank - 1), INT(rewriter, -1));
        return replace_root(rewriter, emit_moved(rewriter, y, rank - 1, 1));
    }
    x = emit_widened(rewriter, x);
    Value *shifted = EMIT(rewriter, OP_SUB, x, emit_reduced(rewriter, OP_REDUCE_MAX, x, axes, true));
    Value *powers = EMIT(rewriter, OP_EXP, shifted),
          *sum = emit_reduced(rewriter, OP_REDUCE_SUM, powers, axes, true);
    Value *y = root->op == OP_SOFTMAX ? EMIT(rewriter, OP_DIV, powers, sum)
                                      : EMIT(rewriter, OP_SUB, shifted, EMIT(rewriter, OP_LOG, sum));
    return replace_root(rewriter, emit_as_result(rewriter, y, 0));
}

Verdict expand_hardmax(Rewriter *rewriter)
{
    Value *x = root_operand(rewriter, 0), *lines = x;
    unsigned axes = softmax_axes(rewriter->root);
    if (!axes)
        return decline(rewriter, FED_OPERAND);
    int axis = __builtin_ctz(axes);
    if (axes != 1U << axis)
        lines = RESHAPE(rewriter, x, emit_sizes(rewriter, x, 0, axis),
                        emit_product(rewriter, x, axis, rank_of(x)));
    Value *best = emit_unsqueezed(rewriter, EMIT(rewriter, OP_ARG_MAX, lines, INT(rewriter, axis)), axis);
    Value *places =
        emit_along(rewriter, emit_count_to(rewriter, emit_size(rewriter, lines, axis)), axis, rank_of(lines));
    Value *y = emit_cast(rewriter, EMIT(rewriter, OP_EQUAL, best, places), dtype_of(x));
    return replace_root(rewriter, lines == x ? y : RESHAPE(rewriter, y, emit_shape(rewriter, x)));
}

/* The gradients of layers, which ONNX lacks and TensorFlow's CPU has in few forms, and the losses. */
#include "rewriters/convert/windows.h"

#include "graph/shapes/layers.h"

/* TensorFlow's own op serves if it needs no groups, dilations or pads of its own. */
static bool fits_tensorflow(const Rewriter *rewriter, const Window *window)
{
    const Node *root = rewriter->root;
    bool is_grouped = root->op == OP_CONV_FILTER_GRAD && window->groups > 1 && window->filter != FILTER_HWCM;
    return !is_for_onnx(rewriter) && !is_grouped && !is_dilated(window) && root_can_be_written(rewriter);
}

static Verdict keep_channels_last(Rewriter *rewriter, const Window *window)
{
    return window->channels_last ? NO_MATCH : flip_layout(rewriter);
}

/* A convolution with the batch and the channels exchanged, whose strides are the dilations and the reverse.
 */
Verdict expand_conv_filter_grad(Rewriter *rewriter)
{
    Window window;
    if (!resolve_window(rewriter, &window))
        return DECLINED;
    if (fits_tensorflow(rewriter, &window))
        return keep_channels_last(rewriter, &window);
    if (!has_known_pads(&window))
        return decline(rewriter, UNKNOWN_SIZE);
    if (window.channels_last)
        return flip_layout(rewriter);
    Value *x = root_operand(rewriter, 0), *dy = emit_moved(rewriter, root_operand(rewriter, 2), 0, 1);
    Value *plane = emit_sizes(rewriter, x, 2, rank_of(x)),
          *per_group = INTS(rewriter, window.input_channels / window.groups);
    if (!dim_is_number(window.batch) && !is_for_onnx(rewriter))
        return decline(rewriter, UNKNOWN_SIZE);
    Value *batch = emit_size(rewriter, x, 0), *groups = INTS(rewriter, window.groups);
    x = emit_moved(rewriter,
                   emit_moved(rewriter, RESHAPE(rewriter, x, batch, groups, per_group, plane), 2, 0), 2, 1);
    x = RESHAPE(rewriter, x, per_group, EMIT(rewriter, OP_MUL, groups, batch), plane);

    int64_t strides[MAX_SPATIAL], dilations[MAX_SPATIAL];
    for (int i = 0; i < window.spatial; i++) {
        strides[i] = window.axis[i].dilation;
        dilations[i] = window.axis[i].stride;
    }
    Node *conv = BUILD(rewriter, OP_CONV, x, dy);
    set_pads(conv, &window);
    attr_set_ints(conv, "strides", window.spatial, strides);
    attr_set_ints(conv, "dilations", window.spatial, dilations);
    attr_set_int(conv, "groups", window.groups);
    Value *dw = built(conv);
    for (int i = 0; i < window.spatial; i++)
        dw = emit_sliced(rewriter, dw, 2 + i, 0, window.axis[i].kernel, 1);
    FilterLayout wanted = window.filter;
    window.filter = FILTER_OIHW;
    dw = emit_filter(rewriter, emit_moved(rewriter, dw, 0, 1), &window, wanted);
    return replace_root(rewriter, RESHAPE(rewriter, dw, root_operand(rewriter, 1)));
}

/* The gradient for the padded image, of which the padding is then cut off. */
static Verdict max_pool_grad_with_pads(Rewriter *rewriter, Window window)
{
    const Node *root = rewriter->root;
    Value *x = root_operand(rewriter, 0);
    if (root->op != OP_MAX_POOL_GRAD || is_dilated(&window) || !has_known_pads(&window) || !has_pads(&window))
        return NO_MATCH;
    Value *padded = emit_window_pads(rewriter, x, &window, emit_like(rewriter, x, -__builtin_inf()));
    Node *inner = build_like(rewriter, root, 5,
                             (Value *[]){padded, node_operand(root, 1), node_operand(root, 2),
                                         node_operand(root, 3), node_operand(root, 4)});
    set_automatic_padding(inner, false);
    for (int i = 0; i < window.spatial; i++) {
        window.axis[i].before *= -1;
        window.axis[i].after *= -1;
    }
    return replace_root(rewriter, emit_window_pads(rewriter, built(inner), &window, NULL));
}

/* ONNX's MaxPool tells where each maximum lies. */
Verdict expand_max_pool_grad(Rewriter *rewriter)
{
    const Node *root = rewriter->root;
    Window window;
    if (!resolve_window(rewriter, &window))
        return DECLINED;
    if (window.channels_last == is_for_onnx(rewriter))
        return flip_layout(rewriter);
    if (!is_for_onnx(rewriter))
        return window.spatial == 1             ? lift_to_image(rewriter)
               : root_can_be_written(rewriter) ? NO_MATCH
                                               : max_pool_grad_with_pads(rewriter, window);
    if (root->op == OP_MAX_POOL_GRAD && window.spatial == 3)
        return decline(rewriter, "in a volume each of equal maxima takes the gradient, and ONNX finds one");
    Value *x = root_operand(rewriter, 0), *flat = INTS(rewriter, -1),
          *given = RESHAPE(rewriter, root_operand(rewriter, 4), flat);
    Node *pool = build_like(rewriter, root, 3, (Value *[]){x, node_operand(root, 1), node_operand(root, 2)});
    pool->op = OP_MAX_POOL;
    Value *places = node_add_result(pool);
    built(pool);
    if (root->op == OP_MAX_POOL_GRAD_GRAD)
        return replace_root(rewriter, emit_gathered(rewriter, given, places, 0));
    Value *zeros =
        EMIT(rewriter, OP_FILL, emit_product(rewriter, x, 0, rank_of(x)), emit_like(rewriter, x, 0));
    Node *scatter =
        BUILD(rewriter, OP_SCATTER_ELEMENTS, zeros, RESHAPE(rewriter, places, flat), given, INT(rewriter, 0));
    attr_set_string(scatter, "reduction", "add");
    Value *dx = built(scatter);
    return replace_root(rewriter, RESHAPE(rewriter, dx, emit_shape(rewriter, x)));
}

static Node *build_box_filter(Rewriter *rewriter, Op op, Value *x, Value *shape, const Window *window,
                              int64_t channels)
{
    Type filter = TYPE_OF(dtype_of(x), channels, 1);
    int64_t strides[MAX_SPATIAL];
    for (int i = 0; i < window->spatial; i++) {
        filter.dims[filter.rank++] = window->axis[i].kernel;
        strides[i] = window->axis[i].stride;
    }
    Node *node = build_like(rewriter, rewriter->root, 4,
                            (Value *[]){x, emit_filled(rewriter, filter, 1), NULL, shape});
    node->op = op;
    attr_set_ints(node, "strides", window->spatial, strides);
    attr_set_int(node, "groups", channels);
    return node;
}

/* Each stop spreads its gradient evenly over the pixels under it. */
Verdict expand_avg_pool_grad(Rewriter *rewriter)
{
    Window window;
    if (!resolve_window(rewriter, &window))
        return DECLINED;
    if (fits_tensorflow(rewriter, &window))
        return keep_channels_last(rewriter, &window);
    if (!dim_is_number(window.input_channels))
        return decline(rewriter, UNKNOWN_SIZE);
    Value *dy = root_operand(rewriter, 0), *shape = root_operand(rewriter, 3), *sizes[MAX_SPATIAL];
    for (int i = 0; i < window.spatial; i++)
        sizes[i] = emit_entry(rewriter, shape, first_spatial_axis(&window) + i);
    Value *ones = emit_plane_of_ones(rewriter, &window, sizes, dtype_of(dy));
    Value *shares =
        EMIT(rewriter, OP_DIV, dy, built(build_box_filter(rewriter, OP_CONV, ones, NULL, &window, 1)));
    return replace_root(rewriter, built(build_box_filter(rewriter, OP_CONV_TRANSPOSE, shares, shape, &window,
                                                         window.input_channels)));
}

static unsigned all_but_channels(const Node *node)
{
    int rank = rank_of(node_operand(node, 0));
    return axis_range(0, rank) & ~(1U << channel_axis_of(node, rank));
}

Verdict expand_bias_add_grad(Rewriter *rewriter)
{
    return replace_root(rewriter, emit_reduced(rewriter, OP_REDUCE_SUM, root_operand(rewriter, 0),
                                               all_but_channels(rewriter->root), false));
}

Verdict expand_batch_norm_grad(Rewriter *rewriter)
{
    enum { SCALE = 2, MEAN, VARIANCE };
    const Node *root = rewriter->root;
    Value *dy = emit_widened(rewriter, root_operand(rewriter, 0)), *given[VARIANCE + 1];
    int rank = rank_of(dy);
    unsigned axes = all_but_channels(root);
    for (int slot = SCALE; slot <= VARIANCE; slot++)
        given[slot] = emit_along(rewriter, emit_cast(rewriter, node_operand(root, slot), dtype_of(dy)),
                                 channel_axis_of(root, rank), rank);
    Value *inverse = FORMULA(rewriter, "Rsqrt(Add(x, epsilon))", {"x", given[VARIANCE]});
    Value *standardized =
        EMIT(rewriter, OP_MUL,
             EMIT(rewriter, OP_SUB, emit_widened(rewriter, node_operand(root, 1)), given[MEAN]), inverse);
    Value *weighed = EMIT(rewriter, OP_MUL, dy, standardized);
    Value **results = NEW_ARRAY(rewriter->run->scratch, Value *, root->results.count);
    for (int port = 1; port < root->results.count; port++)
        results[port] = port > 2
                            ? emit_filled(rewriter, TYPE_OF(dtype_of(node_result(root, port)), 0), 0)
                            : emit_reduced(rewriter, OP_REDUCE_SUM, port == 1 ? weighed : dy, axes, false);
    if (attr_int(root, "training"))
        dy = FORMULA(rewriter,
                     "Sub(Sub(x, ReduceMean(x, over)), Mul(standardized, ReduceMean(weighed, over)))",
                     {"x", dy}, {"over", emit_axes(rewriter, axes)}, {"standardized", standardized},
                     {"weighed", weighed});
    results[0] =
        emit_cast(rewriter, EMIT(rewriter, OP_MUL, dy, EMIT(rewriter, OP_MUL, given[SCALE], inverse)),
                  dtype_of(root_result(rewriter)));
    return replace_results(rewriter, results);
}

/* The same pad of the elements' positions tells where each gradient goes. */
Verdict expand_mirror_pad_grad(Rewriter *rewriter)
{
    Value *dy = root_operand(rewriter, 0), *pads = emit_cast(rewriter, root_operand(rewriter, 1), DT_I64),
          *flat = INTS(rewriter, -1);
    Value *sizes[MAX_RANK], *count = INTS(rewriter, 1);
    if (rank_of(pads) != 2)
        return NO_MATCH;
    for (int axis = 0; axis < rank_of(dy); axis++) {
        Value *both = EMIT(rewriter, OP_ADD, emit_entry(rewriter, pads, 2 * axis),
                           emit_entry(rewriter, pads, 2 * axis + 1));
        sizes[axis] = EMIT(rewriter, OP_SUB, emit_size(rewriter, dy, axis), both);
        count = EMIT(rewriter, OP_MUL, count, sizes[axis]);
    }
    Value *shape = emit_joined(rewriter, rank_of(dy), sizes);
    Node *pad =
        BUILD(rewriter, OP_PAD, EMIT(rewriter, OP_RESHAPE, emit_count_to(rewriter, count), shape), pads);
    attr_set_string(pad, "mode", attr_is(rewriter->root, "mode", "reflect") ? "reflect" : "symmetric");
    Value *places = RESHAPE(rewriter, built(pad), INTS(rewriter, -1, 1));
    Value *sums = EMIT(rewriter, OP_SCATTER_INTO_ZEROS, count, places, RESHAPE(rewriter, dy, flat));
    return replace_root(rewriter, EMIT(rewriter, OP_RESHAPE, sums, shape));
}

/* True where the class on axis 1 is the label. */
static Value *emit_is_label(Rewriter *rewriter, Value *scores, Value *labels)
{
    Value *classes =
        emit_along(rewriter, emit_count_to(rewriter, emit_size(rewriter, scores, 1)), 1, rank_of(scores));
    return EMIT(rewriter, OP_EQUAL, emit_unsqueezed(rewriter, emit_cast(rewriter, labels, DT_I64), 1),
                classes);
}

Verdict expand_class_loss(Rewriter *rewriter)
{
    const Node *root = rewriter->root;
    Value *logs = root_operand(rewriter, 0), *labels = root_operand(rewriter, 1),
          *weights = root_operand(rewriter, 2);
    if (root->op == OP_CROSS_ENTROPY_LOSS)
        logs = EMIT(rewriter, OP_LOG_SOFTMAX, logs, INT(rewriter, 1));
    Value *counts = emit_is_label(rewriter, logs, labels), *zero = emit_like(rewriter, logs, 0);
    if (attr_find(root, "ignore")) {
        Value *heeded = EMIT(rewriter, OP_NOT_EQUAL, labels,
                             emit_like(rewriter, labels, (double)attr_int(root, "ignore")));
        counts = EMIT(rewriter, OP_AND, counts, emit_unsqueezed(rewriter, heeded, 1));
    }
    weights = weights ? emit_along(rewriter, weights, 1, rank_of(logs)) : emit_like(rewriter, logs, 1);
    Value *terms =
        EMIT(rewriter, OP_WHERE, counts, EMIT(rewriter, OP_MUL, logs, EMIT(rewriter, OP_NEG, weights)), zero);
    unsigned axes = attr_is(root, "reduction", "none") ? 1U << 1 : axis_range(0, rank_of(logs));
    Value *loss = emit_reduced(rewriter, OP_REDUCE_SUM, terms, axes, false);
    if (attr_is(root, "reduction", "mean"))
        loss = EMIT(rewriter, OP_DIV, loss,
                    emit_reduced(rewriter, OP_REDUCE_SUM, EMIT(rewriter, OP_WHERE, counts, weights, zero),
                                 axes, false));
    return replace_results(rewriter, (Value *[]){loss, logs});
}

Verdict expand_cross_entropy_with_grad(Rewriter *rewriter)
{
    Value *scores = root_operand(rewriter, 0), *labels = root_operand(rewriter, 1);
    if (dtype_is_integer(dtype_of(labels)))
        labels = emit_cast(rewriter, emit_is_label(rewriter, scores, labels), dtype_of(scores));
    Value *logs = EMIT(rewriter, OP_LOG_SOFTMAX, scores, INT(rewriter, 1));
    Value *gradient = EMIT(rewriter, OP_SUB, EMIT(rewriter, OP_EXP, logs), labels);
    Value *sum =
        emit_reduced(rewriter, OP_REDUCE_SUM, EMIT(rewriter, OP_MUL_NO_NAN, logs, labels), 1U << 1, false);
    return replace_results(rewriter, (Value *[]){EMIT(rewriter, OP_NEG, sum), gradient});
}

/* Gradients of the convolutions. ONNX has no op for the filter's, and no shape operand for the image's. */
#include "rewriters/gradient/backward.h"

Window forward_window(Backward *b)
{
    const Fact **in = NEW_ARRAY(b->scratch, const Fact *, b->node->operands.count);
    EACH (use, b->node->operands)
        in[(*use)->slot] = (*use)->value ? &(*use)->value->fact : NULL;
    Model *model = b->rewriter.graph->model;
    Window window;
    if (window_infer(&(Inference){b->node, in, NULL, &model->symbols, b->scratch, &(Error){""}}, &window) !=
        GOPT_OK)
        window.spatial = -1;
    return window;
}

Status need_geometry(const Backward *b, const Window *window)
{
    bool known = window->spatial > 0;
    for (const WindowAxis *axis = window->axis; axis < window->axis + window->spatial; axis++)
        known &= dim_is_number(axis->kernel) && dim_is_number(axis->stride) && dim_is_number(axis->before) &&
                 dim_is_number(axis->after);
    return known ? GOPT_OK : refuse(b, "its window or its padding is unknown; freeze the model's shapes");
}

Node *with_window(Node *node, const Window *window)
{
    int64_t pads[2 * MAX_SPATIAL], strides[MAX_SPATIAL], dilations[MAX_SPATIAL];
    for (int i = 0; i < window->spatial; i++) {
        pads[i] = window->axis[i].before;
        pads[window->spatial + i] = window->axis[i].after;
        strides[i] = window->axis[i].stride;
        dilations[i] = window->axis[i].dilation;
    }
    attr_set_string(node, "layout", window->channels_last ? "nhwc" : "nchw");
    attr_set_ints(node, "pads", 2 * window->spatial, pads);
    attr_set_ints(node, "dilations", window->spatial, dilations);
    if (op_is(node->op, CONVOLVES)) {
        attr_set_ints(node, "strides", window->spatial, strides);
        attr_set_int(node, "groups", dim_is_number(window->groups) ? window->groups : 0);
        attr_set_string(node, "filter", (const char *[]){"oihw", "hwio", "hwcm"}[window->filter]);
    }
    return node;
}

Value *channel_sums(Backward *b, Value *image)
{
    int rank = rank_of(image);
    if (b->dialect == DIALECT_ONNX || rank == 1)
        return reduced(b, OP_REDUCE_SUM, image, axes_from(0, rank < 0 ? 1 : rank) & ~2U, false);
    Node *node = NODE(b, OP_BIAS_ADD_GRAD, image);
    attr_set_string(node, "layout", node_is_channels_last(b->node) ? "nhwc" : "nchw");
    return built(node);
}

/* How much of the padded image lies past the last stop. */
static Dim unreached(const WindowAxis *axis)
{
    if (!dim_is_number(axis->input) || !dim_is_number(axis->output))
        return axis->stride == 1 ? 0 : DIM_UNKNOWN;
    return axis->before + axis->input + axis->after - (axis->output - 1) * axis->stride -
           (axis->kernel - 1) * axis->dilation - 1;
}

/* Cuts each spatial axis of a channels-first tensor to its size in `like`. */
static Value *trimmed_like(Backward *b, Value *value, Value *like, int spatial)
{
    Value *ends[MAX_SPATIAL];
    for (int i = 0; i < spatial; i++)
        ends[i] = size_along(b, like, i + 2);
    return APPLY(b, OP_SLICE, value, index_vector(b, spatial, (int64_t[MAX_SPATIAL]){0}),
                 joined(b, spatial, ends), axis_list(b, axes_from(2, spatial + 2)));
}

Value *spread_back(Backward *b, const Window *window, Value *dy, Value *filter, Value *image)
{
    if (b->dialect != DIALECT_ONNX)
        return built(with_window(NODE(b, OP_CONV_TRANSPOSE, dy, filter, NULL, shape_of(b, image)), window));
    int64_t extra[MAX_SPATIAL];
    bool too_large = false;
    for (int i = 0; i < window->spatial; i++) {
        extra[i] = unreached(&window->axis[i]);
        if (extra[i] == DIM_UNKNOWN) {
            extra[i] = window->axis[i].stride - 1;
            too_large = true;
        }
    }
    Node *node = with_window(NODE(b, OP_CONV_TRANSPOSE, dy, filter), window);
    attr_set_ints(node, "output_padding", window->spatial, extra);
    return too_large ? trimmed_like(b, built(node), image, window->spatial) : built(node);
}

/* [N, G * C, ...] becomes [C, G * N, ...]. */
static Value *batch_as_channels(Backward *b, Value *image, const Window *window)
{
    if (window->groups == 1)
        return swapped(b, image, 0, 1);
    Value *rest = index_vector(b, 1, &(int64_t){-1});
    Value *split[] = {index_vector(b, 1, &window->groups), rest};
    Value *moved = swapped(b, reshaped_to(b, image, shape_with(b, image, 1, 2, 2, split)), 0, 2);
    return reshaped_to(b, moved, shape_with(b, moved, 1, 3, 1, &rest));
}

/* A convolution too: over the batch, with dy as the filter, and with strides and dilations exchanged. */
static Value *spelled_filter_gradient(Backward *b, const Window *window, Value *image, Value *dy,
                                      Value *filter)
{
    Window exchanged = *window;
    bool too_large = false;
    for (int i = 0; i < window->spatial; i++) {
        exchanged.axis[i].stride = window->axis[i].dilation;
        exchanged.axis[i].dilation = window->axis[i].stride;
        too_large |= unreached(&window->axis[i]) != 0;
    }
    Value *taps = swapped(b, dy, 0, 1);
    Value *dw = built(with_window(NODE(b, OP_CONV, batch_as_channels(b, image, window), taps), &exchanged));
    return swapped(b, too_large ? trimmed_like(b, dw, filter, window->spatial) : dw, 0, 1);
}

static Status give_bias_gradient(Backward *b)
{
    if (wants(b, 2))
        give(b, 2, channel_sums(b, b->dy));
    return GOPT_OK;
}

typedef struct {
    Node *dx, *dw;
} ConvGradients;

static ConvGradients gradient_ops(Backward *b, Value *x, Value *filter, Value *dy)
{
    Node *dx = NODE_ALIKE(b, OP_CONV_TRANSPOSE, dy, filter, NULL, shape_of(b, x));
    return (ConvGradients){dx, NODE_ALIKE(b, OP_CONV_FILTER_GRAD, x, shape_of(b, filter), dy)};
}

static Node *split_evenly(Backward *b, Value *value, int axis, int parts)
{
    Node *split = NODE(b, OP_SPLIT, value, index_scalar(b, axis));
    ensure_result(b, split, parts - 1);
    return split;
}

static void give_by_group(Backward *b, const Window *window)
{
    int groups = (int)window->groups, last = window->spatial + 1, axis = window->channels_last ? last : 1;
    Node *x = split_evenly(b, b->x, axis, groups), *dy = split_evenly(b, b->dy, axis, groups);
    Node *filter = split_evenly(b, operand_at(b, 1), last, groups);
    Value **dx = NEW_ARRAY(b->scratch, Value *, groups + 1),
          **dw = NEW_ARRAY(b->scratch, Value *, groups + 1);
    for (int i = 0; i < groups; i++) {
        ConvGradients part = gradient_ops(b, node_result(x, i), node_result(filter, i), node_result(dy, i));
        dx[i] = built(part.dx);
        dw[i] = built(part.dw);
    }
    dx[groups] = index_scalar(b, axis);
    dw[groups] = index_scalar(b, last);
    give(b, 0, built(build_node(&b->rewriter, OP_CONCAT, groups + 1, dx)));
    give(b, 1, built(build_node(&b->rewriter, OP_CONCAT, groups + 1, dw)));
}

static void give_as_depthwise(Backward *b, const Window *window)
{
    Value *filter = operand_at(b, 1), *sizes = index_vector(b, 2, (int64_t[]){window->groups, -1});
    Value *shape =
        APPLY(b, OP_CONCAT, size_along(b, filter, 0), size_along(b, filter, 1), sizes, index_scalar(b, 0));
    ConvGradients both = gradient_ops(b, b->x, reshaped_to(b, filter, shape), b->dy);
    attr_set_string(both.dx, "filter", "hwcm");
    attr_set_string(both.dw, "filter", "hwcm");
    give(b, 0, built(both.dx));
    give(b, 1, reshaped_like(b, built(both.dw), filter));
}

/* Both are plain convolutions: of dy with the mirrored filter, and of x with dy over the batch. */
static bool give_as_convolutions(Backward *b, const Window *window)
{
    Window mirrored = *window, exchanged = *window;
    for (int i = 0; i < window->spatial; i++) {
        const WindowAxis *axis = &window->axis[i];
        if (axis->stride != 1 || !dim_is_number(axis->kernel) || !dim_is_number(axis->before) ||
            !dim_is_number(axis->after))
            return false;
        mirrored.axis[i].before = (axis->kernel - 1) * axis->dilation - axis->before;
        mirrored.axis[i].after = (axis->kernel - 1) * axis->dilation - axis->after;
        exchanged.axis[i].stride = axis->dilation;
        exchanged.axis[i].dilation = 1;
        if (mirrored.axis[i].before < 0 || mirrored.axis[i].after < 0)
            return false;
    }
    const Perm first_to_third = {4, {1, 2, 0, 3}};
    mirrored.groups = exchanged.groups = DIM_UNKNOWN; /* TensorFlow does not state them */
    Value *filter = swapped(b, APPLY(b, OP_REVERSE, operand_at(b, 1), axis_list(b, axes_from(0, 2))), 2, 3);
    give(b, 0, built(with_window(NODE(b, OP_CONV, b->dy, filter), &mirrored)));
    Value *image = swapped(b, b->x, 0, 3), *taps = permuted(b, b->dy, first_to_third);
    give(b, 1, permuted(b, built(with_window(NODE(b, OP_CONV, image, taps), &exchanged)), first_to_third));
    return true;
}

/* On a CPU, TensorFlow runs a grouped or dilated convolution, but not its two gradient ops. */
static bool give_for_tensorflow(Backward *b)
{
    enum { MOST_GROUPS = 4096 };
    Window window = forward_window(b);
    const WindowAxis *axis = window.axis;
    if (window.spatial != 2 || window.filter != FILTER_HWIO || !dim_is_number(window.groups) ||
        window.groups > MOST_GROUPS)
        return false;
    bool dilated = axis[0].dilation != 1 || axis[1].dilation != 1;
    if (window.groups < 2)
        return dilated && window.channels_last && give_as_convolutions(b, &window);
    if (window.groups == window.input_channels && axis[0].stride == axis[1].stride && !dilated)
        give_as_depthwise(b, &window);
    else
        give_by_group(b, &window);
    return true;
}

Status grad_conv(Backward *b)
{
    Value *filter = operand_at(b, 1);
    if (b->dialect == DIALECT_TENSORFLOW && give_for_tensorflow(b))
        return give_bias_gradient(b);
    if (b->dialect != DIALECT_ONNX) {
        ConvGradients both = gradient_ops(b, b->x, filter, b->dy);
        give(b, 0, built(both.dx));
        give(b, 1, built(both.dw));
        return give_bias_gradient(b);
    }
    Window window = forward_window(b);
    TRY(need_rank(b, b->x));
    TRY(need_geometry(b, &window));
    give(b, 0, spread_back(b, &window, b->dy, filter, b->x));
    give(b, 1, spelled_filter_gradient(b, &window, b->x, b->dy, filter));
    return give_bias_gradient(b);
}

/* The window slides over the result, so the two gradients are a Conv and its filter's, with dy as the image.
 */
Status grad_conv_transpose(Backward *b)
{
    Value *filter = operand_at(b, 1);
    if (operand_at(b, 3)) {
        give(b, 0, APPLY_ALIKE(b, OP_CONV, b->dy, filter));
        give(b, 1, APPLY_ALIKE(b, OP_CONV_FILTER_GRAD, b->dy, shape_of(b, filter), b->x));
        return give_bias_gradient(b);
    }
    Window window = forward_window(b);
    TRY(need_geometry(b, &window));
    Value *dy = b->dy;
    for (int i = 0; i < window.spatial; i++) {
        /* What no tap reaches would make room for another stop. */
        WindowAxis *axis = &window.axis[i];
        Ints paddings = attr_ints(b->node, "output_padding");
        Dim extra = dim_is_number(axis->output) ? unreached(axis) : paddings.count ? paddings.at[i] : 0;
        if (extra < axis->stride)
            continue;
        if (extra > axis->after) {
            dy = narrowed(b, dy, window.channels_last ? i + 1 : i + 2, 0, axis->after - extra);
            axis->input = dim_add(axis->input, axis->after - extra);
        }
        axis->after = extra > axis->after ? 0 : axis->after - extra;
    }
    give(b, 0, built(with_window(NODE(b, OP_CONV, dy, filter), &window)));
    give(b, 1,
         b->dialect == DIALECT_ONNX
             ? spelled_filter_gradient(b, &window, dy, b->x, filter)
             : built(with_window(NODE(b, OP_CONV_FILTER_GRAD, dy, shape_of(b, filter), b->x), &window)));
    return give_bias_gradient(b);
}

Status grad_bias_add(Backward *b)
{
    give(b, 0, b->dy);
    give(b, 1, channel_sums(b, b->dy));
    return GOPT_OK;
}

/* Convolutions. Each call takes one step towards a form that the runtime has. */
#include "rewriters/convert/windows.h"

#include "graph/edit.h"

enum { IMAGE, FILTER, BIAS, SHAPE };

static void set_filter(Rewriter *rewriter, const Window *window, FilterLayout layout)
{
    static const char *const words[] = {
        [FILTER_OIHW] = "oihw", [FILTER_HWIO] = "hwio", [FILTER_HWCM] = "hwcm"};
    Node *root = rewriter->root;
    node_set_operand(root, FILTER, emit_filter(rewriter, node_operand(root, FILTER), window, layout));
    attr_set_string(root, "filter", words[layout]);
    attr_set_int(root, "groups", window->groups);
}

/* TensorFlow fuses a BiasAdd into a kernel that refuses groups. */
static Verdict split_off_bias(Rewriter *rewriter, bool is_grouped)
{
    Node *plain = build_like(rewriter, rewriter->root, 4,
                             (Value *[]){root_operand(rewriter, IMAGE), root_operand(rewriter, FILTER), NULL,
                                         root_operand(rewriter, SHAPE)});
    Value *y = built(plain);
    return replace_root(rewriter,
                        EMIT(rewriter, is_grouped ? OP_ADD : OP_BIAS_ADD, y, root_operand(rewriter, BIAS)));
}

/* Puts `step` - 1 zeros between the elements along an axis. */
static Value *emit_spread(Rewriter *rewriter, Value *x, int axis, int64_t step)
{
    int64_t before[MAX_RANK] = {0}, after[MAX_RANK] = {0};
    if (step == 1)
        return x;
    after[axis + 1] = step - 1;
    Value *spaced = emit_padded(rewriter, emit_unsqueezed(rewriter, x, axis + 1), before, after, NULL);
    Value *merged = RESHAPE(rewriter, spaced, emit_sizes(rewriter, x, 0, axis),
                            emit_product(rewriter, spaced, axis, axis + 2),
                            emit_sizes(rewriter, x, axis + 1, rank_of(x)));
    return emit_sliced(rewriter, merged, axis, 0, 1 - step, 1);
}

static Verdict spread_filter(Rewriter *rewriter, const Window *window)
{
    Value *w = root_operand(rewriter, FILTER);
    for (int i = 0; i < window->spatial; i++)
        w = emit_spread(rewriter, w, i, window->axis[i].dilation);
    node_set_operand(rewriter->root, FILTER, w);
    attr_unset(rewriter->root, "dilations");
    return root_edited(rewriter);
}

static bool has_known_image(const Window *window)
{
    for (int i = 0; i < window->spatial; i++)
        if (!dim_is_number(window->axis[i].input) || !dim_is_number(window->axis[i].output))
            return false;
    return true;
}

/* The CPU's depthwise kernel ignores dilations, and wants one stride for both axes. */
static bool fits_depthwise_kernel(const Window *window)
{
    return window->spatial == 2 && window->groups == window->input_channels &&
           (window->groups > 1 || window->filter == FILTER_HWCM) &&
           window->axis[0].stride == window->axis[1].stride &&
           (!is_dilated(window) || (!is_strided(window) && has_known_image(window)));
}

/* As TensorFlow's own layers do it; its Lite converter turns that back into one op. */
static Verdict dilate_by_batches(Rewriter *rewriter, const Window *window)
{
    int64_t blocks[MAX_SPATIAL], pads[2 * MAX_SPATIAL], crops[2 * MAX_SPATIAL] = {0};
    for (int i = 0; i < window->spatial; i++) {
        const WindowAxis *axis = &window->axis[i];
        int64_t padded = axis->input + axis->before + axis->after;
        blocks[i] = axis->dilation;
        crops[2 * i + 1] = (blocks[i] - padded % blocks[i]) % blocks[i];
        pads[2 * i] = axis->before;
        pads[2 * i + 1] = axis->after + crops[2 * i + 1];
    }
    Type pairs = TYPE_OF(DT_I64, window->spatial, 2);
    Value *block = literal_ints(rewriter->graph, window->spatial, blocks);
    Value *x = EMIT(rewriter, OP_SPACE_TO_BATCH, root_operand(rewriter, IMAGE), block,
                    emit_tensor(rewriter, tensor_of_ints(rewriter->arena, pairs, pads)));
    Node *dense = build_like(rewriter, rewriter->root, 2, (Value *[]){x, root_operand(rewriter, FILTER)});
    attr_unset(dense, "dilations");
    set_automatic_padding(dense, false);
    Value *y = built(dense);
    return replace_root(rewriter, EMIT(rewriter, OP_BATCH_TO_SPACE, y, block,
                                       emit_tensor(rewriter, tensor_of_ints(rewriter->arena, pairs, crops))));
}

static Verdict split_groups(Rewriter *rewriter, const Window *window)
{
    int groups = (int)window->groups, last = window->spatial + 1;
    const Node *images = emit_parts(rewriter, OP_SPLIT, root_operand(rewriter, IMAGE), last, groups);
    const Node *filters = emit_parts(rewriter, OP_SPLIT, root_operand(rewriter, FILTER), last, groups);
    Value **parts = NEW_ARRAY(rewriter->run->scratch, Value *, groups);
    for (int group = 0; group < groups; group++) {
        Node *part = build_like(rewriter, rewriter->root, 2,
                                (Value *[]){node_result(images, group), node_result(filters, group)});
        attr_set_int(part, "groups", 1);
        parts[group] = built(part);
    }
    return replace_root(rewriter, emit_along_axis(rewriter, OP_CONCAT, groups, parts, last));
}

/* SAME or VALID, which every kernel and converter takes. */
static Verdict pad_as_tensorflow(Rewriter *rewriter, const Window *window)
{
    Node *root = rewriter->root;
    if (attr_is(root, "padding", "same_upper"))
        return NO_MATCH;
    if (!has_known_pads(window))
        return decline(rewriter, UNKNOWN_SIZE);
    bool same = has_pads(window) && pads_as_same(window);
    if (!same)
        node_set_operand(root, IMAGE, emit_window_pads(rewriter, node_operand(root, IMAGE), window, NULL));
    set_automatic_padding(root, same);
    return NO_MATCH;
}

Verdict conv_to_tensorflow(Rewriter *rewriter)
{
    Window window;
    if (!resolve_window(rewriter, &window))
        return DECLINED;
    if (!window.channels_last)
        return flip_layout(rewriter);
    if (window.spatial == 1)
        return lift_to_image(rewriter);
    bool is_depthwise = fits_depthwise_kernel(&window);
    if (root_operand(rewriter, BIAS))
        return split_off_bias(rewriter, window.groups > 1 && !is_depthwise);
    if (window.filter != (is_depthwise ? FILTER_HWCM : FILTER_HWIO)) {
        set_filter(rewriter, &window, is_depthwise ? FILTER_HWCM : FILTER_HWIO);
        return root_edited(rewriter);
    }
    if (is_dilated(&window) && (is_depthwise || window.spatial == 3))
        return !is_strided(&window) && has_known_image(&window) ? dilate_by_batches(rewriter, &window)
                                                                : spread_filter(rewriter, &window);
    if (window.spatial == 3 && window.groups > 1)
        return split_groups(rewriter, &window);
    return pad_as_tensorflow(rewriter, &window);
}

Verdict conv_to_onnx(Rewriter *rewriter)
{
    Window window;
    if (!resolve_window(rewriter, &window))
        return DECLINED;
    if (window.channels_last)
        return flip_layout(rewriter);
    set_filter(rewriter, &window, FILTER_OIHW);
    if (has_known_pads(&window))
        set_pads(rewriter->root, &window);
    else if (is_dilated(&window)) /* ONNX Runtime has no automatic padding then */
        return decline(rewriter, UNKNOWN_SIZE);
    return NO_MATCH;
}

/* A transposed convolution without padding fills (n - 1) * stride + extent places. The result starts `before`
 * places into those, and ends `gains` after them. False if that is not known before a run. */
static bool find_gains(const Node *root, const Window *window, int64_t *gains)
{
    bool is_sized = node_operand(root, SHAPE) || attr_ints(root, "output_size").count > 0;
    Ints extra = attr_ints(root, "output_padding");
    if (!has_known_pads(window) || (is_sized && !has_known_image(window)))
        return false;
    for (int i = 0; i < window->spatial; i++) {
        const WindowAxis *axis = &window->axis[i];
        gains[i] = is_sized
                       ? axis->input + axis->before - (axis->output - 1) * axis->stride - window_extent(axis)
                       : (extra.count ? extra.at[i] : 0) - axis->after;
    }
    return true;
}

static void clear_margins(Node *node)
{
    attr_unset(node, "output_padding");
    attr_unset(node, "output_size");
    set_automatic_padding(node, false);
}

static Value *emit_margins(Rewriter *rewriter, Value *x, const Window *window, const int64_t *gains,
                           bool for_filter)
{
    int64_t before[MAX_RANK] = {0}, after[MAX_RANK] = {0};
    for (int i = 0; i < window->spatial; i++) {
        int64_t reach = for_filter ? window_extent(&window->axis[i]) - 1 : 0;
        before[1 + i] = reach - window->axis[i].before;
        after[1 + i] = reach + gains[i];
    }
    return emit_padded(rewriter, x, before, after, NULL);
}

/* The CPU's transposed kernels have neither groups nor dilations. This is a plain convolution of the image
 * with zeros between its pixels, by the mirrored filter with its channels exchanged within each group. */
static Verdict transpose_by_spreading(Rewriter *rewriter, const Window *window, const int64_t *gains)
{
    int spatial = window->spatial;
    Value *x = root_operand(rewriter, IMAGE), *w = root_operand(rewriter, FILTER);
    if (type_count(&x->fact.type) == 0)
        return decline(rewriter, "its image is empty");
    for (int i = 0; i < spatial; i++)
        x = emit_spread(rewriter, x, 1 + i, window->axis[i].stride);
    x = emit_margins(rewriter, x, window, gains, true);

    int64_t outputs = window->output_channels / window->groups;
    Value *taps = emit_sizes(rewriter, w, 0, spatial);
    w = EMIT(rewriter, OP_REVERSE, w, emit_axes(rewriter, axis_range(0, spatial)));
    w = RESHAPE(rewriter, w, taps,
                INTS(rewriter, window->input_channels / window->groups, window->groups, outputs));
    Perm exchange = perm_identity(spatial + 3);
    exchange.axis[spatial] = spatial + 2;
    exchange.axis[spatial + 2] = spatial;
    w = RESHAPE(rewriter, emit_transposed(rewriter, w, exchange), taps,
                INTS(rewriter, outputs, window->input_channels));

    Node *conv = build_like(rewriter, rewriter->root, 2, (Value *[]){x, w});
    conv->op = OP_CONV;
    clear_margins(conv);
    attr_unset(conv, "strides");
    return replace_root(rewriter, built(conv));
}

static Verdict transpose_as_gradient(Rewriter *rewriter, const Window *window, const int64_t *gains)
{
    Value *x = root_operand(rewriter, IMAGE), *sizes[MAX_SPATIAL + 2] = {emit_size(rewriter, x, 0)};
    bool same = true;
    for (int i = 0; i < window->spatial; i++) {
        const WindowAxis *axis = &window->axis[i];
        int64_t overhang = axis->kernel - axis->stride;
        same &= axis->before == (overhang > 0 ? overhang / 2 : 0) && gains[i] == axis->before - overhang;
    }
    for (int i = 0; i < window->spatial; i++) {
        const WindowAxis *axis = &window->axis[i];
        sizes[1 + i] = EMIT(rewriter, OP_MUL, emit_size(rewriter, x, 1 + i), INTS(rewriter, axis->stride));
        if (!same)
            sizes[1 + i] = EMIT(rewriter, OP_ADD, sizes[1 + i], INTS(rewriter, axis->kernel - axis->stride));
    }
    sizes[1 + window->spatial] = INTS(rewriter, window->input_channels);
    Value *shape = emit_cast(rewriter, emit_joined(rewriter, window->spatial + 2, sizes), DT_I32);
    Node *node =
        build_like(rewriter, rewriter->root, 4, (Value *[]){x, root_operand(rewriter, FILTER), NULL, shape});
    clear_margins(node);
    set_automatic_padding(node, same);
    return replace_root(rewriter,
                        same ? built(node) : emit_margins(rewriter, built(node), window, gains, false));
}

Verdict conv_transpose_to_tensorflow(Rewriter *rewriter)
{
    Window window;
    int64_t gains[MAX_SPATIAL];
    if (!resolve_window(rewriter, &window))
        return DECLINED;
    if (!window.channels_last)
        return flip_layout(rewriter);
    if (window.spatial == 1)
        return lift_to_image(rewriter);
    if (root_operand(rewriter, BIAS))
        return split_off_bias(rewriter, window.groups > 1);
    if (window.filter != FILTER_HWIO) {
        set_filter(rewriter, &window, FILTER_HWIO);
        return root_edited(rewriter);
    }
    bool is_plain = window.groups == 1 && !is_dilated(&window);
    bool is_automatic = attr_is(rewriter->root, "padding", "same_upper") || !has_pads(&window);
    if (is_plain && is_automatic && root_can_be_written(rewriter))
        return NO_MATCH;
    if (!find_gains(rewriter->root, &window, gains))
        return decline(rewriter, UNKNOWN_SIZE);
    return (is_plain ? transpose_as_gradient : transpose_by_spreading)(rewriter, &window, gains);
}

/* The margins follow from a shape that only the run knows. */
static Verdict transpose_to_fed_shape(Rewriter *rewriter, const Window *window)
{
    Node *root = rewriter->root;
    Value *shape = node_operand(root, SHAPE), *zero = INTS(rewriter, 0);
    int rank = window->spatial + 2, skipped = type_count(&shape->fact.type) == window->spatial ? 0 : 2;
    Node *node =
        build_like(rewriter, root, 2, (Value *[]){node_operand(root, IMAGE), node_operand(root, FILTER)});
    clear_margins(node);
    Value *full = built(node), *pads[2 * (MAX_SPATIAL + 2)] = {zero, zero};
    pads[rank] = pads[rank + 1] = zero;
    for (int i = 0; i < window->spatial; i++) {
        Value *excess = EMIT(rewriter, OP_SUB, emit_size(rewriter, full, 2 + i),
                             emit_entry(rewriter, shape, skipped + i));
        Value *before = dim_is_number(window->axis[i].before)
                            ? INTS(rewriter, window->axis[i].before)
                            : FORMULA(rewriter, "Div(Max(x, 0), 2)", {"x", excess});
        pads[2 + i] = EMIT(rewriter, OP_NEG, before);
        pads[rank + 2 + i] = EMIT(rewriter, OP_SUB, before, excess);
    }
    Value *y = EMIT(rewriter, OP_PAD, full, emit_joined(rewriter, 2 * rank, pads));
    if (node_operand(root, BIAS))
        y = EMIT(rewriter, OP_ADD, y, emit_along(rewriter, node_operand(root, BIAS), 1, rank));
    /* The reshape tells shape inference what the pads cannot. */
    Value *sizes[MAX_SPATIAL + 2] = {emit_size(rewriter, full, 0), INTS(rewriter, window->input_channels)};
    for (int i = 0; i < window->spatial; i++)
        sizes[2 + i] = emit_entry(rewriter, shape, skipped + i);
    return replace_root(rewriter, EMIT(rewriter, OP_RESHAPE, y, emit_joined(rewriter, rank, sizes)));
}

Verdict conv_transpose_to_onnx(Rewriter *rewriter)
{
    Node *root = rewriter->root;
    Window window;
    int64_t gains[MAX_SPATIAL];
    if (!resolve_window(rewriter, &window))
        return DECLINED;
    if (window.channels_last)
        return flip_layout(rewriter);
    set_filter(rewriter, &window, FILTER_OIHW);
    if (!node_operand(root, SHAPE))
        return NO_MATCH;
    if (!find_gains(root, &window, gains))
        return transpose_to_fed_shape(rewriter, &window);
    for (int i = 0; i < window.spatial; i++) {
        window.axis[i].after = gains[i] < 0 ? -gains[i] : 0;
        gains[i] += window.axis[i].after;
    }
    node_remove_operand(root, SHAPE);
    clear_margins(root);
    set_pads(root, &window);
    attr_set_ints(root, "output_padding", window.spatial, gains);
    return NO_MATCH;
}

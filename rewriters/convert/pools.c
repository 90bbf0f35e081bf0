/* Pools. TensorFlow's have SAME and VALID, no dilations and no ceil mode, and never count their padding. */
#include "rewriters/convert/windows.h"

#include <float.h>

/* Where both frameworks start a maximum. */
static double lowest_of(DType dtype)
{
    static const double lowest[DT_COUNT] = {
        [DT_F16] = -65504,  [DT_BF16] = -0x1.fep127, [DT_F32] = -FLT_MAX,  [DT_F64] = -DBL_MAX,
        [DT_I8] = INT8_MIN, [DT_I16] = INT16_MIN,    [DT_I32] = INT32_MIN, [DT_I64] = -0x1p63};
    return lowest[dtype];
}

/* The window with the padding at the end that gives as many stops without ceil mode. The last stop must start
 * before that padding. */
static Window without_ceil_mode(const Node *pool, Window window)
{
    for (int i = 0; attr_int(pool, "ceil_mode") && i < window.spatial; i++) {
        WindowAxis *axis = &window.axis[i];
        int64_t extent = window_extent(axis), rounded = axis->after + axis->stride - 1;
        if (dim_is_number(axis->input) && dim_is_number(axis->output))
            rounded = (axis->output - 1) * axis->stride + extent - axis->input - axis->before;
        axis->after = rounded < 0 ? 0 : rounded < extent ? rounded : extent - 1;
    }
    return window;
}

/* What one tap of the window sees along a spatial axis of a padded, channels-last image. */
static Value *emit_tap(Rewriter *rewriter, Value *x, const Window *window, int spatial, int64_t tap)
{
    const WindowAxis *axis = &window->axis[spatial];
    int64_t left = (axis->kernel - 1 - tap) * axis->dilation;
    return emit_sliced(rewriter, x, 1 + spatial, tap * axis->dilation, left ? -left : INT64_MAX,
                       axis->stride);
}

/* A dilated window, one axis at a time, as a slice for each tap. */
static Value *emit_taps(Rewriter *rewriter, Value *x, const Window *window)
{
    bool averages = rewriter->root->op == OP_AVG_POOL;
    for (int i = 0; i < window->spatial; i++) {
        const WindowAxis *axis = &window->axis[i];
        Value *all = NULL;
        for (int64_t tap = 0; tap < axis->kernel; tap++) {
            Value *part = emit_tap(rewriter, x, window, i, tap);
            all = all ? EMIT(rewriter, averages ? OP_ADD : OP_MAX, all, part) : part;
        }
        x = averages ? EMIT(rewriter, OP_DIV, all, emit_like(rewriter, x, (double)axis->kernel)) : all;
    }
    return x;
}

static Value *emit_unpadded_pool(Rewriter *rewriter, Value *x, const Window *window)
{
    if (is_dilated(window))
        return emit_taps(rewriter, x, window);
    Node *pool = build_like(rewriter, rewriter->root, 3,
                            (Value *[]){x, root_operand(rewriter, 1), root_operand(rewriter, 2)});
    set_automatic_padding(pool, false);
    return built(pool);
}

/* The same pool over ones tells which share of each window counts. */
static Value *emit_counted_shares(Rewriter *rewriter, const Window *asked, const Window *padded)
{
    Value *x = root_operand(rewriter, 0), *sizes[MAX_SPATIAL];
    Window rest = *padded;
    for (int i = 0; i < asked->spatial; i++) {
        sizes[i] = emit_size(rewriter, x, 1 + i);
        if (!attr_int(rewriter->root, "count_padding"))
            continue;
        int64_t after = asked->axis[i].after < rest.axis[i].after ? asked->axis[i].after : rest.axis[i].after;
        sizes[i] = EMIT(rewriter, OP_ADD, sizes[i], INTS(rewriter, asked->axis[i].before + after));
        rest.axis[i].before = 0;
        rest.axis[i].after -= after;
    }
    if (!has_pads(&rest))
        return NULL;
    Value *ones = emit_plane_of_ones(rewriter, asked, sizes, dtype_of(x));
    return emit_unpadded_pool(rewriter, emit_window_pads(rewriter, ones, &rest, NULL), asked);
}

static bool may_see_only_padding(const Window *window)
{
    for (int i = 0; i < window->spatial; i++)
        if (window->axis[i].input == 0 || may_hold_only_padding(&window->axis[i]))
            return true;
    return false;
}

static bool is_rectified(const Value *x)
{
    return value_is(value_is(x, OP_TRANSPOSE) ? node_operand(x->producer, 0) : x, OP_RELU);
}

static bool drop_indices(Rewriter *rewriter)
{
    if (result_is_read(rewriter->root, 1))
        return decline(rewriter, "the formats count a maximum's place in different layouts"), false;
    drop_results_from(rewriter->root, 1);
    attr_unset(rewriter->root, "column_major");
    attr_unset(rewriter->root, "per_image");
    return true;
}

Verdict pool_to_tensorflow(Rewriter *rewriter)
{
    Node *root = rewriter->root;
    Window window;
    if (!resolve_window(rewriter, &window) || !drop_indices(rewriter))
        return DECLINED;
    if (!window.channels_last)
        return flip_layout(rewriter);
    if (window.spatial == 1)
        return lift_to_image(rewriter);

    bool is_plain = !is_dilated(&window) && !attr_int(root, "count_padding");
    if (is_plain && attr_is(root, "padding", "same_upper"))
        return set_automatic_padding(root, true), NO_MATCH;
    if (!has_known_pads(&window))
        return decline(rewriter, UNKNOWN_SIZE);
    Window padded = without_ceil_mode(root, window);
    if ((!has_pads(&padded) && !is_dilated(&window)) || (is_plain && pads_as_same(&padded)))
        return set_automatic_padding(root, has_pads(&padded)), NO_MATCH;

    Value *x = root_operand(rewriter, 0);
    bool needs_lowest = root->op == OP_MAX_POOL && (!is_rectified(x) || may_see_only_padding(&padded));
    Value *shares = root->op == OP_AVG_POOL ? emit_counted_shares(rewriter, &window, &padded) : NULL;
    if (shares && may_see_only_padding(&padded)) /* the mean of nothing is 0 */
        shares = FORMULA(rewriter, "Where(Equal(x, 0), 1, x)", {"x", shares});
    x = emit_window_pads(rewriter, x, &padded,
                         needs_lowest ? emit_like(rewriter, x, lowest_of(dtype_of(x))) : NULL);
    Value *y = emit_unpadded_pool(rewriter, x, &window);
    return replace_root(rewriter, shares ? EMIT(rewriter, OP_DIV, y, shares) : y);
}

Verdict pool_to_onnx(Rewriter *rewriter)
{
    Window window;
    if (!resolve_window(rewriter, &window) || (window.channels_last && !drop_indices(rewriter)))
        return DECLINED;
    if (window.channels_last)
        return flip_layout(rewriter);
    if (has_known_pads(&window))
        set_pads(rewriter->root, &window);
    return NO_MATCH;
}

Verdict expand_lp_pool(Rewriter *rewriter)
{
    Window window;
    if (!resolve_window(rewriter, &window))
        return DECLINED;
    if (!has_known_pads(&window))
        return decline(rewriter, UNKNOWN_SIZE);
    Value *x = root_operand(rewriter, 0), *p = emit_like(rewriter, x, attr_float(rewriter->root, "p"));
    Window padded = without_ceil_mode(rewriter->root, window);
    Value *powers = emit_window_pads(rewriter, FORMULA(rewriter, "Pow(Abs(x), p)", {"p", p}), &padded, NULL);
    Node *mean = build_like(rewriter, rewriter->root, 3,
                            (Value *[]){powers, root_operand(rewriter, 1), root_operand(rewriter, 2)});
    mean->op = OP_AVG_POOL;
    attr_unset(mean, "p");
    set_automatic_padding(mean, false);
    Value *taps = emit_like(rewriter, x,
                            (double)(window.axis[0].kernel * window.axis[1].kernel * window.axis[2].kernel));
    return replace_root(rewriter, FORMULA(rewriter, "Pow(Mul(x, taps), Div(1, p))", {"x", built(mean)},
                                          {"taps", taps}, {"p", p}));
}

Verdict expand_global_pool(Rewriter *rewriter)
{
    const Node *root = rewriter->root;
    Value *x = root_operand(rewriter, 0);
    unsigned axes = axis_range(2, rank_of(x)) >> node_is_channels_last(root);
    if (!attr_is(root, "kind", "lp"))
        return replace_root(
            rewriter, emit_reduced(rewriter, attr_is(root, "kind", "max") ? OP_REDUCE_MAX : OP_REDUCE_MEAN, x,
                                   axes, true));
    Value *p = emit_like(rewriter, x, attr_float(root, "p"));
    Value *sum =
        emit_reduced(rewriter, OP_REDUCE_SUM, FORMULA(rewriter, "Pow(Abs(x), p)", {"p", p}), axes, true);
    return replace_root(rewriter, FORMULA(rewriter, "Pow(x, Div(1, p))", {"x", sum}, {"p", p}));
}

/* A slice for each tap, side by side in the channels. */
Verdict expand_extract_patches(Rewriter *rewriter)
{
    enum { MOST_TAPS = 1024 };
    Window window;
    if (!resolve_window(rewriter, &window))
        return DECLINED;
    int64_t count = window.axis[0].kernel * window.axis[1].kernel * window.axis[2].kernel;
    if (!has_known_pads(&window) || count > MOST_TAPS)
        return decline(rewriter, count > MOST_TAPS ? "its window is too large" : UNKNOWN_SIZE);
    Value *x = emit_window_pads(rewriter, root_operand(rewriter, 0), &window, NULL);
    Value **taps = NEW_ARRAY(rewriter->run->scratch, Value *, count);
    for (int i = 0; i < count; i++) {
        taps[i] = x;
        for (int64_t axis = window.spatial, rest = i; axis-- > 0; rest /= window.axis[axis].kernel)
            taps[i] = emit_tap(rewriter, taps[i], &window, (int)axis, rest % window.axis[axis].kernel);
    }
    return replace_root(rewriter, emit_along_axis(rewriter, OP_CONCAT, (int)count, taps, 1 + window.spatial));
}

/* Padding and dilation that were spelled as nodes become attributes of the window. */
#include "graph/shapes/movement.h"
#include "rewriters/fusion/fuse_trail.h"

#include <math.h>

enum { MOST_OPERANDS = 4 };

#define NOT_CONSTANT "its amounts are computed at run time"

static bool read_window(Window *window, const Node *node)
{
    const Fact *in[MOST_OPERANDS] = {0};
    EACH (use, node->operands)
        in[(*use)->slot] = (*use)->value ? &(*use)->value->fact : NULL;
    Inference inference = {node, in, .symbols = &node->graph->model->symbols, node_arena(node), &(Error){""}};
    bool known = window_infer(&inference, window) == GOPT_OK && window->spatial > 0 &&
                 node_operand(node, 0)->fact.type.rank != RANK_UNKNOWN;
    for (int i = 0; known && i < window->spatial; i++)
        known = dim_is_number(window->axis[i].kernel) && dim_is_number(window->axis[i].stride) &&
                dim_is_number(window->axis[i].before);
    return known;
}

static bool has_constant_amounts(const Node *node)
{
    for (int slot = 1; slot < node->operands.count; slot++)
        if (node_operand(node, slot) && !is_free_constant(node_operand(node, slot)))
            return false;
    return node_operand(node, 0)->fact.type.rank != RANK_UNKNOWN &&
           node_result(node, 0)->fact.type.rank != RANK_UNKNOWN;
}

static Padding read_padding(Rewriter *rewriter, const Node *node)
{
    const Tensor *in[MOST_OPERANDS] = {
        &(Tensor){node_operand(node, 0)->fact.type}}; /* only its rank counts */
    for (int slot = 1; slot < node->operands.count; slot++)
        in[slot] = node_operand(node, slot) ? node_operand(node, slot)->fact.constant : NULL;
    return padding_of(rewriter->run->scratch, node, in);
}

/* Negative amounts crop the result. False if some are on another axis than the window's. */
static bool add_padding(Window *window, const Trail *trail, Padding padding)
{
    for (int i = 0; i < window->spatial; i++) {
        int axis = trail->axis[FIRST_SPATIAL + i];
        if (axis == GONE)
            continue;
        window->axis[i].before += padding.before[axis];
        window->axis[i].after += padding.after[axis];
        padding.before[axis] = padding.after[axis] = 0;
    }
    for (int axis = 0; axis < MAX_RANK; axis++)
        if (padding.before[axis] || padding.after[axis])
            return false;
    return true;
}

static double pad_value(const Node *pad)
{
    double value = 0;
    return !node_operand(pad, 2) || is_scalar_constant(node_operand(pad, 2), &value) ? value : NAN;
}

/* Moves the trail past the Pad. Gives the reason if the window cannot take its amounts, or NULL. */
static const char *absorb_pad(Rewriter *rewriter, Window *window, Trail *trail, const Node *pad)
{
    if (!attr_is(pad, "mode", "constant"))
        return "the Pad repeats the image";
    if (!has_constant_amounts(pad))
        return NOT_CONSTANT;
    Padding padding = read_padding(rewriter, pad);
    for (int axis = 0; axis < MAX_RANK; axis++)
        if (padding.before[axis] < 0 || padding.after[axis] < 0)
            return "the Pad crops";
    trail->value = node_operand(pad, 0);
    return add_padding(window, trail, padding) ? NULL : "the Pad adds images or channels";
}

static int64_t extent_of(const WindowAxis *axis)
{
    return (axis->kernel - 1) * axis->dilation + 1;
}

static bool is_same_padding(const Window *window, const Trail *trail)
{
    for (int i = 0; i < window->spatial; i++) {
        const WindowAxis *axis = &window->axis[i];
        int at = trail->axis[FIRST_SPATIAL + i];
        Dim size = at == GONE || axis->stride == 1 ? 1 : trail->value->fact.type.dims[at];
        if (!dim_is_number(size) || size == 0)
            return false;
        int64_t total = extent_of(axis) - 1 - (size - 1) % axis->stride;
        total = total < 0 ? 0 : total;
        if (axis->before != total / 2 || axis->after != total - total / 2)
            return false;
    }
    return true;
}

/* Makes the root slide that window over what the trail has got to. Gives the reason if it cannot, or NULL. */
static const char *set_window(Rewriter *rewriter, const Window *window, const Trail *trail)
{
    Node *node = rewriter->root;
    int64_t pads[2 * MAX_SPATIAL] = {0}, dilations[MAX_SPATIAL] = {0};
    bool padded = false, dilated = false;
    for (int i = 0; i < window->spatial; i++) {
        const WindowAxis *axis = &window->axis[i];
        if (axis->before < 0 || axis->after < 0)
            return "more is cropped than was padded";
        if (axis->before > INT32_MAX || axis->after > INT32_MAX)
            return "the padding is too large for a window";
        padded |= (pads[i] = axis->before) | (pads[window->spatial + i] = axis->after);
        dilated |= (dilations[i] = axis->dilation) > 1;
    }
    bool same = padded && !target_has(rewriter, HAS_ANY_WINDOW) && is_same_padding(window, trail);
    if (padded && !same && !target_has(rewriter, HAS_ANY_WINDOW) &&
        (node->op != OP_CONV || window->spatial != 2))
        return "the target has no explicit padding for this op";

    attr_set_string(node, "padding", same ? "same_upper" : "explicit");
    attr_set_ints(node, "pads", same ? 0 : 2 * window->spatial, pads);
    if (dilated)
        attr_set_ints(node, "dilations", window->spatial, dilations);
    Value *old = node_operand(node, 0);
    node_set_operand(node, 0, trail_rebuild(trail, rewriter));
    edited_root(rewriter, old);
    return NULL;
}

static bool is_at_least_zero(const Value *bound)
{
    double number;
    return value_is_fixed(bound) && is_scalar_constant(bound, &number) && number >= 0;
}

static bool is_never_negative(const Value *value)
{
    while (value_is(value, OP_TRANSPOSE))
        value = node_operand(value->producer, 0);
    if (!value_is(value, OP_CLIP))
        return value_is(value, OP_RELU) || value_is(value, OP_RELU6);
    const Value *high = node_operand(value->producer, 2);
    return is_at_least_zero(node_operand(value->producer, 1)) && (!high || is_at_least_zero(high));
}

/* A pool's own padding is no number: MaxPool skips it, and AvgPool counts it as zeros only on request. */
static const char *pool_obstacle(const Rewriter *rewriter, const Window *old, const Window *window,
                                 const Node *pad)
{
    const Node *pool = rewriter->root;
    double value = pad_value(pad);
    if (attr_int(pool, "ceil_mode") || (pool->results.count > 1 && node_result(pool, 1)->uses))
        return "its last window or its indices would change";
    if (pool->op == OP_MAX_POOL && value != -INFINITY &&
        !(value <= 0 && is_never_negative(node_operand(pad, 0))))
        return "the padding could be the maximum";
    if (pool->op == OP_AVG_POOL && !target_has(rewriter, HAS_ANY_WINDOW))
        return "the target's average does not count padding";
    for (int i = 0; i < window->spatial; i++) {
        const WindowAxis *axis = &window->axis[i];
        if (may_hold_only_padding(axis))
            return "a window could hold nothing but padding";
        if (pool->op == OP_AVG_POOL && !attr_int(pool, "count_padding") &&
            (old->axis[i].before || old->axis[i].after))
            return "its own padding does not count, and the Pad's does";
        if (pool->op == OP_AVG_POOL && axis->after > axis->before && !target_has(rewriter, PACKS_WEIGHTS))
            return "ONNX Runtime does not count all of a padding that is wider at the end";
    }
    return NULL;
}

Verdict fold_pad(Rewriter *rewriter, const Match *match)
{
    Node *node = match->root;
    Window old;
    if (!read_window(&old, node))
        return NO_MATCH;
    Window window = old;
    Trail trail = trail_start(node_operand(node, 0), &window);
    const Node *pad = trail_back(&trail, rewriter);
    if (!pad || pad->op != OP_PAD)
        return NO_MATCH;
    const char *obstacle = absorb_pad(rewriter, &window, &trail, pad);
    if (!obstacle && node->op != OP_MAX_POOL && pad_value(pad) != 0)
        obstacle = "the Pad's value is not zero";
    if (!obstacle && node->op != OP_CONV)
        obstacle = pool_obstacle(rewriter, &old, &window, pad);
    if (obstacle || (obstacle = set_window(rewriter, &window, &trail)))
        return decline(rewriter, obstacle);
    if (node->op == OP_AVG_POOL)
        attr_set_int(node, "count_padding", 1);
    return REWRITTEN;
}

/* The block size that a node has for each of the window's axes. False unless it trades just those for images
 * of the batch. tf2onnx does so with a SpaceToDepth that has the batch in place of its channels. */
static bool read_blocks(int64_t blocks[MAX_SPATIAL], const Node *node, const Trail *trail)
{
    int64_t by_axis[MAX_RANK] = {0};
    int batch = 0;
    if (op_is(node->op, BY_LAYOUT)) {
        if (node_operand(node, 0)->fact.type.rank != 4 ||
            (node->op == OP_DEPTH_TO_SPACE && attr_int(node, "depth_first")))
            return false;
        batch = channel_axis_of(node, 4);
        by_axis[2] = by_axis[4 - batch] = attr_int(node, "block");
    } else {
        const Tensor *sizes = node_operand(node, 1)->fact.constant;
        for (int i = 0; i < tensor_count(sizes); i++)
            by_axis[i + 1] = tensor_int(sizes, i);
    }
    for (int i = 0; i < MAX_SPATIAL; i++) {
        int axis = trail->axis[FIRST_SPATIAL + i];
        blocks[i] = axis == GONE || by_axis[axis] == 0 ? 1 : by_axis[axis];
        if (axis != GONE)
            by_axis[axis] = 0;
    }
    for (int axis = 0; axis < MAX_RANK; axis++)
        if (by_axis[axis] > 1)
            return false;
    return trail->axis[BATCH] == batch;
}

/* The order in which the blocks of the window's axes make up the batch must be the same both ways. */
static bool keep_order(const Trail *a, const Trail *b)
{
    for (int i = FIRST_SPATIAL; i < IMAGE_AXES; i++)
        for (int k = FIRST_SPATIAL; k < i; k++)
            if (a->axis[i] != GONE && a->axis[k] != GONE &&
                (a->axis[i] < a->axis[k]) != (b->axis[i] < b->axis[k]))
                return false;
    return true;
}

/* What a Slice takes off, as negative padding. False unless that is known. */
static bool read_crop(Padding *crop, const Node *slice)
{
    const Type *whole = &node_operand(slice, 0)->fact.type, *part = &node_result(slice, 0)->fact.type;
    const Value *axes = node_operand(slice, 3), *steps = node_operand(slice, 4);
    *crop = (Padding){0};
    if (!has_constant_amounts(slice))
        return false;
    const Tensor *starts = node_operand(slice, 1)->fact.constant;
    for (int i = 0; i < tensor_count(starts); i++) {
        int64_t axis = axes ? (tensor_int(axes->fact.constant, i) + whole->rank) % whole->rank : i;
        int64_t start = tensor_int(starts, i);
        if (!dim_is_number(whole->dims[axis]) || !dim_is_number(part->dims[axis]) || part->dims[axis] == 0 ||
            start < 0 || (steps && tensor_int(steps->fact.constant, i) != 1))
            return false;
        crop->before[axis] = -start;
        crop->after[axis] = part->dims[axis] + start - whole->dims[axis];
    }
    return true;
}

typedef struct {
    Window window;
    Trail before, after;
    Node *split, *join, *crop;
} Dilation;

static const char *absorb_blocks(Rewriter *rewriter, Dilation *dilation)
{
    Window *window = &dilation->window;
    int64_t blocks[MAX_SPATIAL], joined[MAX_SPATIAL];
    if (!has_constant_amounts(dilation->split) || !has_constant_amounts(dilation->join))
        return NOT_CONSTANT;
    bool match = read_blocks(blocks, dilation->split, &dilation->before) &&
                 read_blocks(joined, dilation->join, &dilation->after) &&
                 keep_order(&dilation->before, &dilation->after);
    for (int i = 0; match && i < window->spatial; i++) {
        WindowAxis *axis = &window->axis[i];
        if (axis->stride != 1)
            return "it has strides";
        match = blocks[i] == joined[i] && blocks[i] <= INT32_MAX / axis->dilation;
        axis->dilation *= match ? blocks[i] : 1;
        axis->before *= match ? blocks[i] : 1;
        axis->after *= match ? blocks[i] : 1;
    }
    if (match && dilation->split->op == OP_SPACE_TO_BATCH)
        match = add_padding(window, &dilation->before, read_padding(rewriter, dilation->split)) &&
                add_padding(window, &dilation->after, read_padding(rewriter, dilation->join));
    dilation->before.value = node_operand(dilation->split, 0);
    dilation->after.value = node_result(dilation->join, 0);
    return match ? NULL : "the blocks differ, or are not the window's";
}

/* A SpaceToDepth has a Pad before it and a Slice after its reverse, unless those had nothing to do. */
static void absorb_margins(Rewriter *rewriter, Dilation *dilation)
{
    Dilation wider = *dilation;
    const Node *pad = trail_back(&wider.before, rewriter);
    if (pad && pad->op == OP_PAD && pad_value(pad) == 0 &&
        !absorb_pad(rewriter, &wider.window, &wider.before, pad))
        *dilation = wider;
    wider = *dilation;
    wider.crop = trail_on(&wider.after, rewriter);
    Padding crop;
    if (wider.crop && wider.crop->op == OP_SLICE && read_crop(&crop, wider.crop) &&
        add_padding(&wider.window, &wider.after, crop))
        *dilation = wider;
}

/* The nodes between stay, and work on whole images. */
static void join_early(Rewriter *rewriter, const Dilation *dilation)
{
    Node *last = dilation->crop ? dilation->crop : dilation->join, *end = rewriter->root;
    const char *name = known_name(node_result(last, 0));
    bypass(rewriter, dilation->join, 0);
    if (dilation->crop)
        bypass(rewriter, dilation->crop, 0);
    for (int i = -1; i < dilation->after.count; i++) {
        end = i < 0 ? end : dilation->after.nodes[i];
        rename_changed(rewriter, end);
        node_result(end, 0)->declared = NULL;
        built(end);
    }
    set_known_name(node_result(end, 0), name);
}

Verdict fold_dilation(Rewriter *rewriter, const Match *match)
{
    Dilation dilation = {0};
    Window *window = &dilation.window;
    if (!read_window(window, match->root))
        return NO_MATCH;
    dilation.before = trail_start(node_operand(match->root, 0), window);
    dilation.after = trail_start(node_result(match->root, 0), window);
    dilation.split = trail_back(&dilation.before, rewriter);
    Op split = dilation.split ? dilation.split->op : OP_OPAQUE;
    if (split != OP_SPACE_TO_BATCH &&
        (split != OP_SPACE_TO_DEPTH || dilation.before.axis[BATCH] != channel_axis_of(dilation.split, 4)))
        return NO_MATCH;
    dilation.join = trail_on(&dilation.after, rewriter);
    if (!dilation.join ||
        dilation.join->op != (split == OP_SPACE_TO_BATCH ? OP_BATCH_TO_SPACE : OP_DEPTH_TO_SPACE))
        return decline(rewriter, "its result is needed before the blocks are joined");
    if (!target_has(rewriter, HAS_ANY_WINDOW) &&
        (window->spatial != 2 || window->filter == FILTER_HWCM || window->groups != 1))
        return decline(rewriter, "the target does not dilate this kind of convolution");

    const char *obstacle = absorb_blocks(rewriter, &dilation);
    if (!obstacle && split == OP_SPACE_TO_DEPTH)
        absorb_margins(rewriter, &dilation);
    if (obstacle || (obstacle = set_window(rewriter, window, &dilation.before)))
        return decline(rewriter, obstacle);
    join_early(rewriter, &dilation);
    return REWRITTEN;
}

#include "rewriters/convert/windows.h"

bool resolve_window(Rewriter *rewriter, Window *window)
{
    if (window_infer(root_inference(rewriter), window) != GOPT_OK || window->spatial < 1)
        return decline(rewriter, "its window is not one over 1 to 3 spatial axes"), false;
    for (int i = 0; i < window->spatial; i++)
        if (!dim_is_number(window->axis[i].kernel) || !dim_is_number(window->axis[i].stride))
            return decline(rewriter, "its window is computed at run time"), false;
    bool convolves = op_is(rewriter->root->op, CONVOLVES);
    /* TensorFlow tells the groups from the image's channels. If those are unknown, one group is taken, with
     * which any other image is an error of the run and never a wrong result. */
    if (convolves && !dim_is_number(window->groups) && attr_int(rewriter->root, "groups") == 0 &&
        window->filter != FILTER_HWCM) {
        attr_set_int(rewriter->root, "groups", 1);
        return resolve_window(rewriter, window);
    }
    if (convolves && !(dim_is_number(window->groups) && dim_is_number(window->input_channels) &&
                       dim_is_number(window->output_channels) && window->groups > 0))
        return decline(rewriter, UNKNOWN_SIZE), false;
    if (!convolves && rewriter->root->op != OP_EXTRACT_PATCHES &&
        window->input_channels != window->output_channels)
        return decline(rewriter, "its window spans channels"), false;
    return true;
}

int first_spatial_axis(const Window *window)
{
    return window->channels_last ? 1 : 2;
}

int64_t window_extent(const WindowAxis *axis)
{
    return (axis->kernel - 1) * axis->dilation + 1;
}

bool is_dilated(const Window *window)
{
    for (int i = 0; i < window->spatial; i++)
        if (window->axis[i].dilation != 1)
            return true;
    return false;
}

bool is_strided(const Window *window)
{
    for (int i = 0; i < window->spatial; i++)
        if (window->axis[i].stride != 1)
            return true;
    return false;
}

bool has_known_pads(const Window *window)
{
    for (int i = 0; i < window->spatial; i++)
        if (!dim_is_number(window->axis[i].before) || !dim_is_number(window->axis[i].after))
            return false;
    return true;
}

bool has_pads(const Window *window)
{
    for (int i = 0; i < window->spatial; i++)
        if (window->axis[i].before != 0 || window->axis[i].after != 0)
            return true;
    return false;
}

static bool axis_pads_as_same(const WindowAxis *axis)
{
    int64_t total = window_extent(axis) - 1;
    if (axis->stride == 1)
        return axis->before == total / 2 && axis->after == total - total / 2;
    if (!dim_is_number(axis->input))
        return total == 0 && axis->before == 0 && axis->after == 0;
    int64_t stops = (axis->input + axis->stride - 1) / axis->stride;
    total += (stops - 1) * axis->stride + 1 - axis->input;
    return axis->output == stops && axis->before == (total > 0 ? total / 2 : 0);
}

bool pads_as_same(const Window *window)
{
    for (int i = 0; i < window->spatial; i++)
        if (!axis_pads_as_same(&window->axis[i]))
            return false;
    return true;
}

void set_pads(Node *node, const Window *window)
{
    int64_t pads[2 * MAX_SPATIAL];
    for (int i = 0; i < window->spatial; i++) {
        pads[i] = window->axis[i].before;
        pads[window->spatial + i] = window->axis[i].after;
    }
    attr_unset(node, "padding");
    attr_set_ints(node, "pads", 2 * window->spatial, pads);
}

void set_automatic_padding(Node *node, bool same)
{
    attr_unset(node, "pads");
    attr_unset(node, "ceil_mode");
    attr_unset(node, "count_padding");
    attr_set_string(node, "padding", same ? "same_upper" : "explicit");
}

Value *emit_window_pads(Rewriter *rewriter, Value *x, const Window *window, Value *value)
{
    int64_t before[MAX_RANK] = {0}, after[MAX_RANK] = {0};
    for (int i = 0; i < window->spatial; i++) {
        before[first_spatial_axis(window) + i] = window->axis[i].before;
        after[first_spatial_axis(window) + i] = window->axis[i].after;
    }
    return emit_padded(rewriter, x, before, after, value);
}

static void lift_list(Node *node, const char *name, int64_t neutral)
{
    Ints list = attr_ints(node, name);
    if (list.count > 0)
        attr_set_ints(node, name, 2 * list.count,
                      (int64_t[]){neutral, list.at[0], neutral, list.at[list.count - 1]});
}

static Value *emit_lifted_list(Rewriter *rewriter, Value *list)
{
    return JOIN(rewriter, emit_entry(rewriter, list, 0), INTS(rewriter, 1), emit_entry(rewriter, list, 1),
                emit_entry(rewriter, list, 2));
}

Verdict lift_to_image(Rewriter *rewriter)
{
    const Node *root = rewriter->root;
    Ports ports = op_operands(root->op);
    Value *operands[COUNT_OF(ports.at)];
    for (int slot = 0; slot < root->operands.count; slot++) {
        const struct Port *port = &ports.at[slot];
        Value *value = operands[slot] = node_operand(root, slot);
        if (!value || port_is(port, "bias"))
            continue;
        if (port_is(port, "w"))
            operands[slot] = emit_unsqueezed(rewriter, value, attr_is(root, "filter", "oihw") ? 2 : 0);
        else
            operands[slot] =
                rank_of(value) == 1 ? emit_lifted_list(rewriter, value) : emit_unsqueezed(rewriter, value, 1);
    }
    Node *node = build_like(rewriter, root, root->operands.count, operands);
    attr_set_int(node, "spatial", 2);
    lift_list(node, "pads", 0);
    lift_list(node, "output_padding", 0);
    lift_list(node, "output_size", 1);
    lift_list(node, "dilations", 1);
    lift_list(node, "strides", 1);
    return replace_root(rewriter, emit_squeezed(rewriter, built(node), 1));
}

/* In memory, hwcm is hwio with one input channel to a group. */
Value *emit_filter(Rewriter *rewriter, Value *w, const Window *window, FilterLayout layout)
{
    int spatial = window->spatial;
    if (window->filter == layout)
        return w;
    Perm to_hwio = perm_identity(spatial + 2);
    for (int axis = 0; axis < to_hwio.rank; axis++)
        to_hwio.axis[axis] = axis < spatial ? axis + 2 : spatial + 1 - axis;
    if (window->filter == FILTER_OIHW)
        w = emit_transposed(rewriter, w, to_hwio);
    if (window->filter == FILTER_HWCM || layout == FILTER_HWCM) {
        int64_t sizes[MAX_RANK];
        for (int i = 0; i < spatial; i++)
            sizes[i] = window->axis[i].kernel;
        sizes[spatial] = layout == FILTER_HWCM ? window->groups : 1;
        sizes[spatial + 1] = window->output_channels / sizes[spatial];
        w = EMIT(rewriter, OP_RESHAPE, w, literal_ints(rewriter->graph, spatial + 2, sizes));
    }
    return layout == FILTER_OIHW ? emit_transposed(rewriter, w, perm_inverse(to_hwio)) : w;
}

Value *emit_plane_of_ones(Rewriter *rewriter, const Window *window, Value *const *sizes, DType dtype)
{
    Value *one = INTS(rewriter, 1), *plane = emit_joined(rewriter, window->spatial, sizes);
    Value *shape = window->channels_last ? JOIN(rewriter, one, plane, one) : JOIN(rewriter, one, one, plane);
    return EMIT(rewriter, OP_FILL, shape, emit_scalar(rewriter, dtype, 1));
}

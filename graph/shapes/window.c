#include "graph/shapes/window.h"

#include "graph/shapes/movement.h"

/* Keeps all arithmetic on positions within int64. */
#define MAX_EXTENT INT32_MAX

#define FILTER_WORDS "oihw hwio hwcm"

enum { MAX_WINDOW_OPERANDS = 5 };

/* What the operands say, each as the type of the forward op's tensor; unranked where nothing does. */
typedef struct {
    Type input, output, filter;
    Entries window, steps; /* a pool's */
    bool expands;          /* the input's size follows from the output's */
} Sides;

static int channel_axis(const Window *window)
{
    return window->channels_last ? window->spatial + 1 : 1;
}

static int spatial_axis(const Window *window, int index)
{
    return index + (window->channels_last ? 1 : 2);
}

static Dim size_at(const Type *type, int axis)
{
    return type->rank == RANK_UNKNOWN ? DIM_UNKNOWN : type->dims[axis];
}

static Dim entry_at(const Entries *entries, int index)
{
    return entries->count < 0 || !dim_is_number(entries->at[index]) ? DIM_UNKNOWN : entries->at[index];
}

static Status check_range(Inference *inference, Dim value, int least, const char *what)
{
    if (dim_is_number(value) && (value < least || value > MAX_EXTENT))
        return MISFIT(inference, "%s of %lld is out of range", what, (long long)value);
    return GOPT_OK;
}

/* TensorFlow also takes the two spatial sizes alone, for a filter with one group. */
static Status read_transposed_shape(Inference *inference, const Window *window, Sides *sides)
{
    Type *input = &sides->input;
    TRY(operand_as_shape(inference, 3, DT_UNKNOWN, input));
    if (input->rank != 2 || window->filter != FILTER_HWIO)
        return GOPT_OK;
    Dim channels = sides->filter.rank == 4 ? sides->filter.dims[2] : DIM_UNKNOWN;
    *input = window->channels_last
                 ? TYPE_OF(DT_UNKNOWN, DIM_UNKNOWN, input->dims[0], input->dims[1], channels)
                 : TYPE_OF(DT_UNKNOWN, DIM_UNKNOWN, channels, input->dims[0], input->dims[1]);
    return GOPT_OK;
}

static Status read_sides(Inference *inference, const Window *window, Sides *sides)
{
    Op op = inference->node->op;
    Type unknown = type_unranked(DT_UNKNOWN);
    *sides = (Sides){unknown, unknown, unknown, .window.count = -1, .steps.count = -1};

    bool backward = op == OP_CONV_TRANSPOSE || op == OP_AVG_POOL_GRAD || op == OP_MAX_UNPOOL;
    *(backward ? &sides->output : &sides->input) = *operand_type(inference, 0);
    if (op == OP_CONV_FILTER_GRAD) {
        sides->output = *operand_type(inference, 2);
        return operand_as_shape(inference, 1, DT_UNKNOWN, &sides->filter);
    }
    if (op_is(op, CONVOLVES)) {
        sides->filter = *operand_type(inference, 1);
        sides->expands = backward && !operand_fact(inference, 3);
        return backward && !sides->expands ? read_transposed_shape(inference, window, sides) : GOPT_OK;
    }
    TRY(operand_entries(inference, 1, &sides->window));
    TRY(operand_entries(inference, 2, &sides->steps));
    if (op == OP_MAX_POOL_GRAD || op == OP_MAX_POOL_GRAD_GRAD)
        sides->output = *operand_type(inference, 3);
    sides->expands = op == OP_MAX_UNPOOL;
    return op == OP_AVG_POOL_GRAD ? operand_as_shape(inference, 3, DT_UNKNOWN, &sides->input) : GOPT_OK;
}

static Status count_spatial_axes(Inference *inference, const Sides *sides, Window *window)
{
    const int ranks[] = {sides->input.rank, sides->output.rank, sides->filter.rank, sides->window.count,
                         sides->steps.count};
    int64_t stated = attr_int(inference->node, "spatial");
    TRY(check_range(inference, stated, 0, "a spatial rank"));
    Dim rank = stated ? stated + 2 : DIM_UNKNOWN;
    for (int i = 0; i < COUNT_OF(ranks); i++)
        TRY(unify_size(inference, &rank, ranks[i] < 0 ? DIM_UNKNOWN : ranks[i], "the ranks"));
    if (rank == DIM_UNKNOWN)
        return GOPT_OK;
    if (rank < 3)
        return MISFIT(inference, "an image needs at least 3 axes, not %d", (int)rank);
    if (rank > MAX_SPATIAL + 2)
        return FAIL(inference->err, GOPT_UNSUPPORTED, "windows of over %d axes are not supported",
                    MAX_SPATIAL);
    window->spatial = (int)rank - 2;
    return GOPT_OK;
}

static Status check_lists(Inference *inference, const Window *window)
{
    static const struct {
        const char *name;
        int per_axis, least;
    } lists[] = {
        {"strides", 1, 1},        {"dilations", 1, 1},   {"pads", 2, 0},
        {"output_padding", 1, 0}, {"output_size", 1, 0},
    };
    for (int i = 0; i < COUNT_OF(lists); i++) {
        Ints list = attr_ints(inference->node, lists[i].name);
        if (list.count && list.count != lists[i].per_axis * window->spatial)
            return MISFIT(inference, "%s has %d entries for %d spatial axes", lists[i].name, list.count,
                          window->spatial);
        for (int k = 0; k < list.count; k++)
            if (list.at[k] < lists[i].least || list.at[k] > MAX_EXTENT)
                return MISFIT(inference, "%lld in %s is out of range", (long long)list.at[k], lists[i].name);
    }
    return GOPT_OK;
}

static int64_t list_entry(const Node *node, const char *name, int index, int64_t otherwise)
{
    Ints list = attr_ints(node, name);
    return list.count ? list.at[index] : otherwise;
}

static Status convolution_channels(Inference *inference, const Sides *sides, Window *window)
{
    bool leading = window->filter == FILTER_OIHW;
    Dim per_group = size_at(&sides->filter, leading ? 1 : window->spatial);
    Dim outputs = size_at(&sides->filter, leading ? 0 : window->spatial + 1);
    Dim groups = attr_int(inference->node, "groups");
    if (groups < 0)
        return MISFIT(inference, "there cannot be %lld groups", (long long)groups);

    if (window->filter == FILTER_HWCM) {
        groups = per_group;
        outputs = dim_multiply(inference->symbols, groups, outputs);
        per_group = 1;
    } else if (groups == 0) {
        bool implied = per_group != 0 && !sides->expands;
        groups = implied ? dim_divide_exactly(inference->symbols, window->input_channels, per_group) : 1;
    }
    Dim inputs = dim_multiply(inference->symbols, groups, per_group);
    if (window->filter != FILTER_HWCM && inputs == DIM_UNKNOWN && dim_is_number(per_group) &&
        dim_is_number(window->input_channels))
        return MISFIT(inference, "%lld input channels do not split into the filter's groups of %lld",
                      (long long)window->input_channels, (long long)per_group);
    TRY(unify_size(inference, &window->input_channels, inputs, "the input channels"));
    TRY(unify_size(inference, &window->output_channels, outputs, "the output channels"));
    outputs = window->output_channels;
    if (dim_is_number(groups) && dim_is_number(outputs) && (groups ? outputs % groups : outputs))
        return MISFIT(inference, "%lld output channels do not split into %lld groups", (long long)outputs,
                      (long long)groups);
    window->groups = groups;
    return GOPT_OK;
}

/* TensorFlow's MaxPool may take channels in blocks, in place of a spatial window. */
static Status pool_channels(Inference *inference, const Sides *sides, Window *window)
{
    Dim step = entry_at(&sides->steps, channel_axis(window));
    Dim depth = dim_best(entry_at(&sides->window, channel_axis(window)), step);
    if (inference->node->op != OP_MAX_POOL && !dims_differ(depth, 1))
        depth = 1;
    if (dims_differ(entry_at(&sides->window, 0), 1) || dims_differ(entry_at(&sides->steps, 0), 1))
        return FAIL(inference->err, GOPT_UNSUPPORTED, "a window cannot span or skip a batch's images");
    TRY(check_range(inference, depth, 1, "a window"));

    Dim inputs = dim_best(window->input_channels, sides->expands ? window->output_channels : DIM_UNKNOWN);
    bool uneven = dim_is_number(inputs) && dim_is_number(depth) && inputs % depth;
    if (dims_differ(depth, step) || uneven || (inference->node->op != OP_MAX_POOL && depth != 1))
        return FAIL(inference->err, GOPT_UNSUPPORTED,
                    "only MaxPool spans channels, and only in equal blocks");
    Dim outputs = depth == 1 ? inputs : dim_divide_exactly(inference->symbols, inputs, depth);
    TRY(unify_size(inference, &window->output_channels, outputs, "the channels"));
    window->input_channels = depth == 1 ? window->output_channels : inputs;
    window->groups = window->output_channels;
    return GOPT_OK;
}

static Dim dilated_kernel(const WindowAxis *axis)
{
    return dim_is_number(axis->kernel) ? (axis->kernel - 1) * axis->dilation + 1 : DIM_UNKNOWN;
}

static void split_padding(const Node *node, WindowAxis *axis, Dim total)
{
    if (!dim_is_number(total)) {
        axis->before = axis->after = DIM_UNKNOWN;
        return;
    }
    total = total < 0 ? 0 : total;
    axis->before = attr_is(node, "padding", "same_upper") ? total / 2 : total - total / 2;
    axis->after = total - axis->before;
}

static Dim stops_when_same(const Node *node, WindowAxis *axis)
{
    Dim stops = axis->stride == 1 ? axis->input : DIM_UNKNOWN;
    Dim rest = axis->stride == 1 ? 1 : DIM_UNKNOWN; /* of the input, from the last stop on */
    if (dim_is_number(axis->input) && dim_is_number(axis->stride)) {
        stops = (axis->input + axis->stride - 1) / axis->stride;
        rest = axis->input - (stops - 1) * axis->stride;
    }
    split_padding(node, axis, dim_subtract(dilated_kernel(axis), rest));
    return stops;
}

static Dim stops_when_padded(const Node *node, const WindowAxis *axis)
{
    Dim extent = dilated_kernel(axis);
    if (!dim_is_number(extent) || !dim_is_number(axis->stride))
        return DIM_UNKNOWN;
    int64_t gain = axis->before + axis->after - extent;
    if (!dim_is_number(axis->input))
        return axis->stride == 1 && gain == -1 ? axis->input : DIM_UNKNOWN;

    bool rounds_up = attr_int(node, "ceil_mode");
    int64_t stops = (axis->input + gain + axis->stride + (rounds_up ? axis->stride - 1 : 0)) / axis->stride;
    if (rounds_up && stops > 0 && (stops - 1) * axis->stride >= axis->input + axis->before)
        stops--; /* the last window would start in the padding */
    return stops;
}

static Status slide(Inference *inference, WindowAxis *axis)
{
    const Node *node = inference->node;
    Dim stops =
        attr_is(node, "padding", "explicit") ? stops_when_padded(node, axis) : stops_when_same(node, axis);
    if (dim_is_number(stops) && stops < 0)
        return MISFIT(inference, "a window of %lld does not fit an image of %lld",
                      (long long)dilated_kernel(axis), (long long)axis->input);
    /* Where the window is longer than the image, ONNX Runtime's pools stop once, so no pass may count on 0.
     */
    if (stops == 0 && axis->input != 0 && inference->symbols)
        stops = DIM_UNKNOWN;
    return unify_size(inference, &axis->output, stops, "the output's sizes");
}

static Status expand(Inference *inference, WindowAxis *axis, int index)
{
    const Node *node = inference->node;
    Dim strided = dim_multiply(inference->symbols, axis->output, axis->stride);
    Dim overhang = dim_add(dim_subtract(dilated_kernel(axis), axis->stride),
                           list_entry(node, "output_padding", index, 0));

    axis->input = list_entry(node, "output_size", index, DIM_UNKNOWN);
    if (axis->input != DIM_UNKNOWN) {
        split_padding(node, axis, dim_subtract(dim_add(strided, overhang), axis->input));
        return GOPT_OK;
    }
    if (!attr_is(node, "padding", "explicit"))
        split_padding(node, axis, overhang);
    Dim gain = dim_subtract(overhang, dim_add(axis->before, axis->after));
    axis->input = gain == 0 ? strided : dim_add(strided, gain);
    return check_range(inference, axis->input, 0, "a result's size");
}

static Status resolve_axis(Inference *inference, const Sides *sides, Window *window, int index)
{
    const Node *node = inference->node;
    bool convolves = op_is(node->op, CONVOLVES);
    int at = spatial_axis(window, index);
    WindowAxis *axis = &window->axis[index];
    *axis = (WindowAxis){
        .input = size_at(&sides->input, at),
        .output = size_at(&sides->output, at),
        .kernel = convolves ? size_at(&sides->filter, window->filter == FILTER_OIHW ? index + 2 : index)
                            : entry_at(&sides->window, at),
        .stride = convolves ? list_entry(node, "strides", index, 1) : entry_at(&sides->steps, at),
        .dilation = list_entry(node, "dilations", index, 1),
        .before = list_entry(node, "pads", index, 0),
        .after = list_entry(node, "pads", window->spatial + index, 0),
    };
    TRY(check_range(inference, axis->input, 0, "an image's size"));
    TRY(check_range(inference, axis->output, 0, "an image's size"));
    TRY(check_range(inference, axis->kernel, 1, "a window"));
    TRY(check_range(inference, axis->stride, 1, "a stride"));
    return sides->expands ? expand(inference, axis, index) : slide(inference, axis);
}

static Status read_layouts(Inference *inference, Window *window)
{
    const Node *node = inference->node;
    window->channels_last =
        op_is(node->op, BY_LAYOUT) ? node_is_channels_last(node) : node->op == OP_EXTRACT_PATCHES;
    TRY(match_word(inference, "padding", "explicit same_upper same_lower"));
    if (op_is(node->op, CONVOLVES)) {
        TRY(match_word(inference, "filter", FILTER_WORDS));
        window->filter = word_index(node, "filter", FILTER_WORDS);
    }
    return GOPT_OK;
}

Status window_infer(Inference *inference, Window *window)
{
    *window = (Window){.spatial = -1};
    window->batch = window->input_channels = window->output_channels = window->groups = DIM_UNKNOWN;
    for (int i = 0; i < MAX_SPATIAL; i++)
        window->axis[i] = (WindowAxis){.input = 1, .output = 1, .kernel = 1, .stride = 1, .dilation = 1};

    Sides sides;
    TRY(read_layouts(inference, window));
    TRY(read_sides(inference, window, &sides));
    TRY(count_spatial_axes(inference, &sides, window));
    if (window->spatial < 0)
        return GOPT_OK;
    TRY(check_lists(inference, window));

    window->batch = size_at(&sides.input, 0);
    TRY(unify_size(inference, &window->batch, size_at(&sides.output, 0), "the batch sizes"));
    window->input_channels = size_at(&sides.input, channel_axis(window));
    window->output_channels = size_at(&sides.output, channel_axis(window));
    TRY(op_is(inference->node->op, CONVOLVES) ? convolution_channels(inference, &sides, window)
                                              : pool_channels(inference, &sides, window));
    Dim elements = 1;
    for (int i = 0; i < window->spatial; i++) {
        TRY(resolve_axis(inference, &sides, window, i));
        elements = dim_multiply(inference->symbols, elements, window->axis[i].kernel);
        TRY(check_range(inference, elements, 1, "a window"));
    }
    return GOPT_OK;
}

Window window_of(const Node *node, const Tensor *const *operands)
{
    Fact facts[MAX_WINDOW_OPERANDS];
    const Fact *in[MAX_WINDOW_OPERANDS] = {0};
    for (int slot = 0; slot < node->operands.count && slot < MAX_WINDOW_OPERANDS; slot++) {
        if (operands[slot]) {
            facts[slot] = (Fact){operands[slot]->type, operands[slot]};
            in[slot] = &facts[slot];
        }
    }
    Window window;
    window_infer(&(Inference){.node = node, .in = in, .err = &(Error){""}}, &window);
    return window;
}

static Type image_type(const Window *window, DType dtype, bool output)
{
    if (window->spatial < 0)
        return type_unranked(dtype);
    Type type = type_ranked(dtype, window->spatial + 2);
    type.dims[0] = window->batch;
    type.dims[channel_axis(window)] = output ? window->output_channels : window->input_channels;
    for (int i = 0; i < window->spatial; i++)
        type.dims[spatial_axis(window, i)] = output ? window->axis[i].output : window->axis[i].input;
    return type;
}

Type window_input_type(const Window *window, DType dtype)
{
    return image_type(window, dtype, false);
}

Type window_output_type(const Window *window, DType dtype)
{
    return image_type(window, dtype, true);
}

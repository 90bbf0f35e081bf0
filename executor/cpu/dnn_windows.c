#include "executor/cpu/dnn_windows.h"

static void add_axis(DnnTensor *tensor, int64_t size, int64_t stride)
{
    tensor->sizes[tensor->rank] = size;
    tensor->strides[tensor->rank++] = stride;
}

/* Appends the spatial axes, of which the last steps by `stride`. */
static void add_spatial_axes(DnnTensor *tensor, int spatial, const int64_t *sizes, int64_t stride)
{
    for (int i = 0; i < spatial; i++)
        add_axis(tensor, sizes[i], stride * dim_product(NULL, sizes + i + 1, spatial - i - 1));
}

/* Channels-first images go through copies in another layout: oneDNN's own code for them is much slower. */
static DnnTensor image_tensor(const Window *window, Type type)
{
    bool last = window->channels_last;
    const Dim *sizes = type.dims + (last ? 1 : 2);
    int64_t channels = type.dims[last ? type.rank - 1 : 1], area = dim_product(NULL, sizes, window->spatial);
    DnnTensor image = {.may_reorder = !last};
    add_axis(&image, window->batch, channels * area);
    add_axis(&image, channels, last ? 1 : area);
    add_spatial_axes(&image, window->spatial, sizes, last ? channels : 1);
    return image;
}

static DnnTensor filter_tensor(const Window *window)
{
    int64_t outputs = window->output_channels / window->groups,
            inputs = window->input_channels / window->groups;
    int64_t sizes[MAX_SPATIAL] = {0}, taps = 1;
    for (int i = 0; i < window->spatial; i++)
        taps *= sizes[i] = window->axis[i].kernel;
    bool taps_last = window->filter == FILTER_OIHW;
    int64_t output_stride = taps_last ? inputs * taps : 1;
    DnnTensor filter = {.may_reorder = true};
    if (window->groups > 1)
        add_axis(&filter, window->groups, outputs * output_stride);
    add_axis(&filter, outputs, output_stride);
    add_axis(&filter, inputs, taps_last ? taps : window->output_channels);
    add_spatial_axes(&filter, window->spatial, sizes, taps_last ? 1 : inputs * window->output_channels);
    return filter;
}

static int64_t extent_of(const WindowAxis *axis)
{
    return (axis->kernel - 1) * axis->dilation + 1;
}

/* oneDNN wants the padding that the last stop really covers. It computes with ints, and its pools do not
 * cope with a window that lies wholly in the padding. */
static Status state_problem(DnnProblem *problem, DnnKind kind, const Window *window)
{
    *problem = (DnnProblem){.kind = kind};
    problem->tensors[DNN_SOURCE] = image_tensor(window, window_input_type(window, DT_F32));
    problem->tensors[DNN_DESTINATION] = image_tensor(window, window_output_type(window, DT_F32));
    for (int i = 0; i < window->spatial; i++) {
        WindowAxis *axis = &problem->axis[i];
        *axis = window->axis[i];
        int64_t overhang = (axis->output - 1) * axis->stride + extent_of(axis) - axis->before - axis->input;
        axis->after = overhang > 0 ? overhang : 0;
        bool is_huge = extent_of(axis) > INT16_MAX || axis->stride > INT16_MAX;
        if (is_huge || overhang <= -axis->stride || axis->before < 0)
            return DECLINED;
        if (kind >= DNN_MAX_POOL && (axis->before >= extent_of(axis) || axis->after >= extent_of(axis)))
            return DECLINED;
    }
    return GOPT_OK;
}

static Status state_convolution(DnnProblem *problem, DnnKind kind, const Call *call)
{
    Window window = window_of(call->node, call->in);
    TRY(state_problem(problem, kind, &window));
    problem->tensors[DNN_WEIGHTS] = filter_tensor(&window);
    problem->constant_weights = kind != DNN_CONV_FILTER_GRAD && node_operand(call->node, 1)->fact.constant;
    return GOPT_OK;
}

Status dnn_conv(Cpu *cpu, Call *call)
{
    const Tensor *bias = call_operand(call, 2);
    DnnProblem problem;
    TRY(state_convolution(&problem, DNN_CONV, call));
    problem.bf16 = cpu->on_bf16_units;
    if (bias)
        add_axis(&problem.tensors[DNN_BIAS], tensor_count(bias), 1);
    void *data[] = {call->in[0]->data, call->in[1]->data, bias ? bias->data : NULL, call->out[0]->data};
    return dnn_run(cpu->dnn, call, &problem, data);
}

Status dnn_conv_transpose(Cpu *cpu, Call *call)
{
    Tensor *y = call->out[0];
    DnnProblem problem;
    TRY(state_convolution(&problem, DNN_CONV_INPUT_GRAD, call));
    return dnn_run(cpu->dnn, call, &problem, (void *[]){y->data, call->in[1]->data, NULL, call->in[0]->data});
}

Status dnn_conv_filter_grad(Cpu *cpu, Call *call)
{
    DnnProblem problem;
    TRY(state_convolution(&problem, DNN_CONV_FILTER_GRAD, call));
    return dnn_run(cpu->dnn, call, &problem,
                   (void *[]){call->in[0]->data, call->out[0]->data, NULL, call->in[2]->data});
}

Status dnn_pool(Cpu *cpu, Call *call)
{
    const Node *node = call->node;
    Window window = window_of(node, call->in);
    DnnProblem problem;
    TRY(state_problem(&problem, node->op == OP_MAX_POOL ? DNN_MAX_POOL : DNN_AVG_POOL, &window));
    bool padded = false, overhangs = false, dilated = false;
    for (int i = 0; i < window.spatial; i++) {
        padded |= window.axis[i].before > 0 || window.axis[i].after > 0;
        overhangs |= problem.axis[i].after > window.axis[i].after;
        dilated |= window.axis[i].dilation > 1;
    }
    /* What `ceil_mode` adds past the padding never counts, and oneDNN cannot tell the two apart. */
    if (node->op == OP_AVG_POOL && attr_int(node, "count_padding") && padded)
        problem.kind = DNN_AVG_POOL_WITH_PADDING;
    if (dilated || window.input_channels != window.output_channels ||
        (problem.kind == DNN_AVG_POOL_WITH_PADDING && overhangs))
        return DECLINED;
    return dnn_run(cpu->dnn, call, &problem, (void *[]){call->in[0]->data, NULL, NULL, call->out[0]->data});
}

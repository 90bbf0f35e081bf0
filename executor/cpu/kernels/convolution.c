/* Chooses how a convolution runs: on our own kernels if its channels are last, and otherwise on oneDNN. */
#include "executor/cpu/kernels/convolution.h"

#include "executor/cpu/dnn_windows.h"

static Convolution convolution_of(const Call *call, const Window *window, Finish finish)
{
    Convolution conv = {.batch = window->batch,
                        .groups = window->groups,
                        .channels = window->input_channels,
                        .outputs = window->output_channels,
                        .x = call->in[0]->data,
                        .y = call->out[0]->data,
                        .finish = finish};
    int64_t taps = 1, rows = conv.channels / conv.groups, columns = conv.outputs / conv.groups;
    for (int i = 0; i < MAX_SPATIAL; i++) {
        int own = i - (MAX_SPATIAL - window->spatial);
        conv.axis[i] = own < 0 ? (WindowAxis){1, 1, 1, 1, 1} : window->axis[own];
        taps *= conv.axis[i].kernel;
    }
    const float *data = call->in[1]->data;
    conv.filter = window->filter == FILTER_OIHW
                      ? (Matrix){data, taps, rows, columns, 1, taps, rows * taps}
                      : (Matrix){data, taps, rows, columns, rows * conv.outputs, conv.outputs, 1};
    return conv;
}

/* With these, no product of a few of the numbers can overflow. */
static bool is_ordinary(const Window *window)
{
    for (const WindowAxis *axis = window->axis; axis < window->axis + window->spatial; axis++)
        if (axis->stride > INT16_MAX || axis->dilation > INT16_MAX || axis->before < 0 ||
            axis->before > INT16_MAX)
            return false;
    return true;
}

static Status convolve_on_dnn(Cpu *cpu, Call *call, const Node *plain, const Finish *finish)
{
    Call bare = *call;
    bare.node = plain;
    bare.memo = memo_for_dnn(call);
    Tensor *y = call->out[0];
    TRY((plain->op == OP_CONV ? dnn_conv : dnn_conv_transpose)(cpu, &bare));
    if (plain->op == OP_CONV_TRANSPOSE && finish->bias) {
        Tensor bias = per_channel(plain, &y->type, finish->bias);
        combine_floats(OP_ADD, y, &bias, y);
    }
    finish_apart(finish, y);
    return GOPT_OK;
}

Status cpu_conv(Cpu *cpu, Call *call)
{
    static Convolver *const convolvers[] = {convolve_depthwise, convolve_winograd, convolve_directly};
    Node plain = unfused(call->node);
    Window window = window_of(&plain, call->in);
    Type product = (plain.op == OP_CONV ? window_output_type : window_input_type)(&window, DT_F32);
    Finish finish;
    TRY(finish_of(&finish, call, type_count(&product)));
    Status status = DECLINED;
    if (plain.op == OP_CONV && window.channels_last && is_ordinary(&window) && !cpu->on_bf16_units) {
        Convolution conv = convolution_of(call, &window, finish);
        for (int i = 0; i < COUNT_OF(convolvers) && status == DECLINED; i++)
            status = convolvers[i](cpu, call, &conv);
    }
    return status == DECLINED ? convolve_on_dnn(cpu, call, &plain, &finish) : status;
}

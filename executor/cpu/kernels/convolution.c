/* Convolutions with their epilogues. */
#include "executor/cpu/dnn_windows.h"
#include "executor/cpu/kernels/finish.h"

Status cpu_conv(Cpu *cpu, Call *call)
{
    Node plain = unfused(call->node);
    Call bare = *call;
    bare.node = &plain;
    bool transposed = plain.op == OP_CONV_TRANSPOSE;
    Window window = window_of(&plain, call->in);
    Type product = (transposed ? window_input_type : window_output_type)(&window, DT_F32);
    Finish finish;
    TRY(finish_of(&finish, call, type_count(&product)));
    TRY((transposed ? dnn_conv_transpose : dnn_conv)(cpu, &bare));
    if (transposed && finish.bias) {
        Tensor bias = per_channel(&plain, &product, finish.bias);
        combine_floats(OP_ADD, call->out[0], &bias, call->out[0]);
    }
    finish_apart(&finish, call->out[0]);
    return GOPT_OK;
}

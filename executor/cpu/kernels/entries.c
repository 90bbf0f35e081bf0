/* Which kernel serves which op. */
#include "executor/cpu/dnn_windows.h"
#include "executor/cpu/kernels/kernels.h"

extern const struct CpuEntry entries[OP_COUNT] PER_ISA(entries);

const struct CpuEntry entries[OP_COUNT] = {
    [OP_CONV] = {cpu_conv},
    [OP_FUSED_CONV] = {cpu_conv},
    [OP_CONV_TRANSPOSE] = {cpu_conv},
    [OP_FUSED_CONV_TRANSPOSE] = {cpu_conv},
    [OP_CONV_FILTER_GRAD] = {dnn_conv_filter_grad},
    [OP_MAT_MUL] = {cpu_mat_mul},
    [OP_FUSED_MAT_MUL] = {cpu_mat_mul},
    [OP_GEMM] = {cpu_mat_mul},

    [OP_MAX_POOL] = {dnn_pool},
    [OP_AVG_POOL] = {dnn_pool},
    [OP_GLOBAL_POOL] = {cpu_global_pool},
    [OP_CLIP] = {cpu_clip},
    [OP_BIAS_ADD] = {cpu_bias_add},
    [OP_TRANSPOSE] = {cpu_transpose},
    [OP_CONCAT] = {cpu_concat},
    [OP_PAD] = {cpu_pad},
    [OP_REDUCE_SUM] = {cpu_reduce},
    [OP_REDUCE_MEAN] = {cpu_reduce},
    [OP_BATCH_NORM] = {cpu_batch_norm},
    [OP_LAYER_NORM] = {cpu_layer_norm},
    [OP_SOFTMAX] = {cpu_softmax},
#define UNARY(id, ...) [OP_##id] = {cpu_unary},
#define BINARY(id, ...) [OP_##id] = {cpu_binary, .floats_only = true},
#include "executor/cpu/kernels/pointwise.def"
};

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
    [OP_ATTENTION] = {cpu_attention, .floats_only = true},

    [OP_MAX_POOL] = {cpu_pool},
    [OP_AVG_POOL] = {cpu_pool},
    [OP_MAX_POOL_GRAD] = {cpu_pool_grad},
    [OP_AVG_POOL_GRAD] = {cpu_pool_grad},
    [OP_GLOBAL_POOL] = {cpu_global_pool},
    [OP_RESIZE] = {cpu_resize, .takes_empty = true},
    [OP_RESIZE_IMAGE] = {cpu_resize},

    [OP_TRANSPOSE] = {cpu_transpose},
    [OP_CROP] = {cpu_slice},
    [OP_SLICE] = {cpu_slice},
    [OP_STRIDED_SLICE] = {cpu_slice},
    [OP_EXPAND] = {cpu_expand},
    [OP_TILE] = {cpu_tile},
    [OP_SPLIT] = {cpu_split},
    [OP_UNSTACK] = {cpu_split},
    [OP_CONCAT] = {cpu_concat},
    [OP_STACK] = {cpu_concat},
    [OP_DEPTH_TO_SPACE] = {cpu_depth_to_space},
    [OP_SPACE_TO_DEPTH] = {cpu_space_to_depth},
    [OP_PAD] = {cpu_pad},
    [OP_GATHER] = {cpu_gather},

    [OP_REDUCE_SUM] = {cpu_reduce},
    [OP_REDUCE_MEAN] = {cpu_reduce},
    [OP_REDUCE_MAX] = {cpu_reduce},
    [OP_REDUCE_MIN] = {cpu_reduce},
    [OP_BATCH_NORM] = {cpu_batch_norm, .floats_only = true, .takes_empty = true},
    [OP_BATCH_NORM_GRAD] = {cpu_batch_norm_grad, .floats_only = true, .takes_empty = true},
    [OP_BIAS_ADD_GRAD] = {cpu_bias_add_grad},
    [OP_GROUP_NORM] = {cpu_group_norm, .floats_only = true},
    [OP_INSTANCE_NORM] = {cpu_group_norm, .floats_only = true},
    [OP_LAYER_NORM] = {cpu_layer_norm},
    [OP_RMS_NORM] = {cpu_layer_norm},
    [OP_SOFTMAX] = {cpu_softmax},

    [OP_GREATER] = {cpu_mask, .any_types = true},
    [OP_LESS] = {cpu_mask, .any_types = true},
    [OP_EQUAL] = {cpu_mask, .any_types = true},
    [OP_AND] = {cpu_mask, .any_types = true},
    [OP_WHERE] = {cpu_mask, .any_types = true},
    [OP_CAST] = {cpu_mask, .any_types = true},
    [OP_DROPOUT] = {cpu_dropout, .any_types = true},
    [OP_FILL] = {cpu_fill, .any_types = true},

    [OP_BIAS_ADD] = {cpu_bias_add, .floats_only = true},
    [OP_ADD_N] = {cpu_add_n, .floats_only = true},
    [OP_CHAIN] = {cpu_chain, .floats_only = true},
#define STEP(id, formula) [OP_##id] = {OP_##id == OP_CLIP ? cpu_clip : cpu_chain, .floats_only = true},
#include "executor/cpu/kernels/pointwise.def"
};

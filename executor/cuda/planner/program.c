/* Which planner serves which op. */
#include "executor/cuda/planner/planner.h"

/* Sets of operands, a bit for each. The highest bit stands for all further ones. */
enum { FIRST = 1, FIRST_THREE = 7, EVERY = 0x7f, HIGHEST = 6, BUT_THE_LAST = 0x80 };

static const struct {
    OpPlanner *plan;
    unsigned on_device;
    bool takes_bools;
} entries[OP_COUNT] = {
    [OP_CONV] = {plan_convolution, EVERY},
    [OP_FUSED_CONV] = {plan_convolution, EVERY},
    [OP_CONV_TRANSPOSE] = {plan_convolution, FIRST_THREE},
    [OP_FUSED_CONV_TRANSPOSE] = {plan_convolution, EVERY & ~(1 << 3)},
    [OP_CONV_FILTER_GRAD] = {plan_convolution, EVERY & ~(1 << 1)},
    [OP_MAT_MUL] = {plan_product, EVERY},
    [OP_FUSED_MAT_MUL] = {plan_product, EVERY},
    [OP_GEMM] = {plan_product, EVERY},

    [OP_TRANSPOSE] = {plan_view, FIRST, true},
    [OP_CROP] = {plan_view, FIRST, true},
    [OP_SLICE] = {plan_view, FIRST, true},
    [OP_STRIDED_SLICE] = {plan_view, FIRST, true},
    [OP_REVERSE] = {plan_view, FIRST, true},
    [OP_EXPAND] = {plan_view, FIRST, true},
    [OP_TILE] = {plan_view, FIRST, true},
    [OP_DEPTH_TO_SPACE] = {plan_view, FIRST, true},
    [OP_SPACE_TO_DEPTH] = {plan_space_to_depth, FIRST, true},
    [OP_SPLIT] = {plan_split, FIRST, true},
    [OP_UNSTACK] = {plan_split, FIRST, true},
    [OP_CONCAT] = {plan_concat, EVERY | BUT_THE_LAST, true},
    [OP_STACK] = {plan_concat, EVERY | BUT_THE_LAST, true},
    [OP_STRIDED_SLICE_GRAD] = {plan_slice_grad, FIRST},

    [OP_PAD] = {plan_pad, FIRST},
    [OP_GATHER] = {plan_gather, FIRST},
    [OP_RESIZE] = {plan_resize, FIRST},
    [OP_RESIZE_IMAGE] = {plan_resize, FIRST},
    [OP_MAX_POOL] = {plan_pool, FIRST},
    [OP_AVG_POOL] = {plan_pool, FIRST},

    [OP_GLOBAL_POOL] = {plan_global_pool, FIRST},
    [OP_REDUCE_SUM] = {plan_reduce, FIRST},
    [OP_REDUCE_MEAN] = {plan_reduce, FIRST},
    [OP_REDUCE_PROD] = {plan_reduce, FIRST},
    [OP_REDUCE_MAX] = {plan_reduce, FIRST},
    [OP_REDUCE_MIN] = {plan_reduce, FIRST},
    [OP_REDUCE_L1] = {plan_reduce, FIRST},
    [OP_REDUCE_L2] = {plan_reduce, FIRST},
    [OP_REDUCE_SUM_SQUARE] = {plan_reduce, FIRST},
    [OP_BIAS_ADD_GRAD] = {plan_bias_add_grad, FIRST},
    [OP_SOFTMAX] = {plan_softmax, FIRST},
    [OP_LOG_SOFTMAX] = {plan_softmax, FIRST},
    [OP_BATCH_NORM] = {plan_batch_norm, EVERY},
    [OP_LAYER_NORM] = {plan_layer_norm, EVERY & ~(1 << 1)},
    [OP_RMS_NORM] = {plan_layer_norm, EVERY & ~(1 << 1)},
    [OP_GROUP_NORM] = {plan_group_norm, EVERY},
    [OP_INSTANCE_NORM] = {plan_group_norm, EVERY},

    [OP_CHAIN] = {plan_chain, EVERY},
    [OP_ADD_N] = {plan_add_n, EVERY},
    [OP_BIAS_ADD] = {plan_bias_add, EVERY},
#define STEP(id, ...)                                                                                        \
    [OP_##id] = {OP_##id == OP_CLIP ? plan_clip : plan_step, OP_##id == OP_CLIP ? FIRST : EVERY, true},
#include "executor/cuda/kernels/steps.def"
};

bool is_device_operand(const Node *node, int slot)
{
    unsigned set = entries[node->op].on_device;
    if (set & BUT_THE_LAST && slot == node->operands.count - 1)
        return false;
    return set >> (slot < HIGHEST ? slot : HIGHEST) & 1;
}

static bool fits_device(const Node *node, const Tensor *tensor)
{
    int64_t count = type_count(&tensor->type);
    DType dtype = tensor->type.dtype;
    return count > 0 && count <= INT32_MAX &&
           (dtype == DT_F32 || (dtype == DT_BOOL && entries[node->op].takes_bools));
}

static bool tensors_fit_device(const Call *call)
{
    const Node *node = call->node;
    for (int slot = 0; slot < node->operands.count; slot++)
        if (call->in[slot] && is_device_operand(node, slot) && !fits_device(node, call->in[slot]))
            return false;
    for (int port = 0; port < node->results.count; port++)
        if (!fits_device(node, call->out[port]))
            return false;
    return node->results.count > 0;
}

Status plan_program(Program *out, const Call *call, const PlanOptions *options, Arena *arena)
{
    *out = (Program){0};
    Program program = {0};
    Planner planner = {call, call->node, options, &program, arena};
    if (entries[call->node->op].plan && tensors_fit_device(call))
        entries[call->node->op].plan(&planner);
    if (planner.status == GOPT_OK && !planner.declined)
        *out = program;
    return planner.status;
}

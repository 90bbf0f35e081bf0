/* Rules for the ops that stand for several. */
#include "graph/fused.h"
#include "graph/shapes/layers.h"

static Status match_floats(Inference *inference, const char *kinds)
{
    DType dtype;
    return match_dtypes(inference, kinds, &dtype);
}

Status shape_fused(Inference *inference)
{
    Node plain = unfused(inference->node);
    Inference before = *inference;
    before.node = &plain;
    TRY(match_floats(inference, plain.op == OP_CONV_TRANSPOSE ? "FFFiF" : "F"));
    TRY((plain.op == OP_CONV      ? shape_conv
         : plain.op == OP_MAT_MUL ? shape_mat_mul
                                  : shape_conv_transpose)(&before));

    Type y = inference->out[0].type;
    if (plain.op == OP_MAT_MUL) {
        TRY(match_least_rank(inference, 1, 2));
        TRY(MATCH(inference, BIAS_SLOT, y.rank > 0 ? &y.dims[y.rank - 1] : &(Dim){DIM_UNKNOWN}));
    }
    Epilogue epilogue = epilogue_of(inference->node);
    if (epilogue.activation.op == OP_OPAQUE)
        return MISFIT(inference, "'%s' is no activation", attr_string(inference->node, "activation"));
    if (operand_fact(inference, epilogue.residual_slot))
        TRY(broadcast_with(inference, &y, operand_type(inference, epilogue.residual_slot)));
    set_result(inference, 0, y);
    return GOPT_OK;
}

Status shape_chain(Inference *inference)
{
    /* What a run is given has been settled, and the steps cannot have changed since. */
    if (inference->symbols && !chain_of(inference->node, &(Chain){0}))
        return MISFIT(inference, "its steps are malformed or too many");
    for (int slot = 0; slot < inference->node->operands.count; slot++)
        if (!inference->in[slot])
            return MISFIT(inference, "operand %d is absent", slot);
    TRY(match_floats(inference, "F"));
    return shape_broadcast(inference);
}

/* Shape rules for sources, copies and dataflow branches. */
#include "graph/shape.h"

Status shape_unknown(Inference *inference)
{
    (void)inference;
    return GOPT_OK;
}

/* A default says nothing of what may be fed instead, but for the element type. */
Status shape_input(Inference *inference)
{
    const Fact *fallback = operand_fact(inference, 0);
    set_result(inference, 0, type_unranked(fallback ? fallback->type.dtype : DT_UNKNOWN));
    return GOPT_OK;
}

Status shape_const(Inference *inference)
{
    const Tensor *tensor = node_result(inference->node, 0)->fact.constant;
    inference->out[0] = (Fact){tensor->type, tensor};
    return GOPT_OK;
}

Status shape_identity(Inference *inference)
{
    for (int port = 0; port < inference->node->results.count; port++)
        inference->out[port] = *inference->in[port];
    return GOPT_OK;
}

Status shape_of_first(Inference *inference)
{
    set_result(inference, 0, *operand_type(inference, 0));
    return GOPT_OK;
}

Status shape_switch(Inference *inference)
{
    for (int port = 0; port < inference->node->results.count; port++)
        set_result(inference, port, *operand_type(inference, 0));
    return GOPT_OK;
}

/* Back edges arrive as absent operands; graph/infer.c accounts for them. */
Status shape_merge(Inference *inference)
{
    bool first = true;
    for (int slot = 0; slot < inference->node->operands.count; slot++) {
        if (!inference->in[slot])
            continue;
        const Type *type = operand_type(inference, slot);
        set_result(inference, 0, first ? *type : type_either(&inference->out[0].type, type));
        first = false;
    }
    set_result(inference, 1, TYPE_SCALAR(DT_I32));
    return GOPT_OK;
}

Status shape_enter(Inference *inference)
{
    return attr_int(inference->node, "is_constant") ? shape_identity(inference) : shape_of_first(inference);
}

Status shape_checked(Inference *inference)
{
    const Type *x = operand_type(inference, 0);
    Ints sizes = attr_ints(inference->node, "shape");
    Type wanted =
        type_ranked(x->dtype, attr_find(inference->node, "shape") && sizes.count <= MAX_RANK ? sizes.count
                                                                                             : RANK_UNKNOWN);
    for (int axis = 0; axis < wanted.rank; axis++)
        wanted.dims[axis] = sizes.at[axis] < 0 ? DIM_UNKNOWN : sizes.at[axis];
    if (!types_compatible(x, &wanted))
        return MISFIT(inference, "expects %s, but gets %s", type_text(&wanted).chars, type_text(x).chars);
    set_result(inference, 0, type_both(x, &wanted));
    return GOPT_OK;
}

Status shape_vec_permute(Inference *inference)
{
    TRY(shape_of_first(inference));
    const Type *x = operand_type(inference, 0);
    Ints axes = attr_ints(inference->node, "perm");
    Perm perm;
    bool is_whole = x->rank == 1 && x->dims[0] == axes.count && perm_from_ints(&perm, axes.at, axes.count);
    Dim *content = is_whole ? result_content(inference, 0) : NULL;
    for (int i = 0; content && i < perm.rank; i++)
        content[i] = fact_element(inference->in[0], perm.axis[i]);
    return GOPT_OK;
}

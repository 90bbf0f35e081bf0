/* Shape rules of the pointwise ops. They take any element type: which ones have arithmetic is the kernels'
 * matter. */
#include "graph/shapes/pointwise.h"

Status common_dtype(Inference *inference, int first, DType *dtype)
{
    *dtype = DT_UNKNOWN;
    for (int slot = first; slot < inference->node->operands.count; slot++) {
        DType next = inference->in[slot] ? operand_type(inference, slot)->dtype : DT_UNKNOWN;
        if (*dtype == DT_UNKNOWN)
            *dtype = next;
        else if (next != DT_UNKNOWN && next != *dtype)
            return MISFIT(inference, "operands of types %s and %s do not mix", dtype_name(*dtype),
                          dtype_name(next));
    }
    return GOPT_OK;
}

DType wanted_dtype(const Node *node, DType otherwise)
{
    return attr_find(node, "to") ? attr_dtype(node, "to") : otherwise;
}

Status operand_size(Inference *inference, int slot, const char *name, Dim *size)
{
    Entries entries;
    TRY(operand_entries(inference, slot, &entries));
    if (entries.count >= 0 && entries.count != 1)
        return MISFIT(inference, "%s must be one number, not %d", name, entries.count);
    *size = entries.count == 1 ? entries.at[0] : DIM_UNKNOWN;
    if (dim_is_number(*size) ? *size < 0 : inference->in[slot]->constant != NULL)
        return MISFIT(inference, "%s is negative", name);
    return GOPT_OK;
}

static Status set_pointwise_result(Inference *inference, Type shape, DType dtype)
{
    shape.dtype = dtype;
    set_result(inference, 0, shape);
    infer_pointwise_content(inference);
    return GOPT_OK;
}

static Status set_broadcast_result(Inference *inference, DType dtype)
{
    if (!operand_fact(inference, 0))
        return MISFIT(inference, "needs at least one operand");
    Type shape = *operand_type(inference, 0);
    for (int slot = 1; slot < inference->node->operands.count; slot++)
        if (inference->in[slot])
            TRY(broadcast_with(inference, &shape, operand_type(inference, slot)));
    return set_pointwise_result(inference, shape, dtype);
}

Status shape_broadcast(Inference *inference)
{
    DType dtype;
    TRY(common_dtype(inference, 0, &dtype));
    return set_broadcast_result(inference, dtype);
}

/* Early ONNX gives the bounds as f32 whatever float type the elements have. */
Status shape_clip(Inference *inference)
{
    DType dtype = operand_type(inference, 0)->dtype, bounds;
    TRY(common_dtype(inference, 1, &bounds));
    if (bounds == DT_F32 && (dtype_is_float(dtype) || dtype == DT_UNKNOWN))
        return set_broadcast_result(inference, dtype);
    return shape_broadcast(inference);
}

Status shape_predicate(Inference *inference)
{
    DType dtype;
    TRY(common_dtype(inference, 0, &dtype));
    return set_broadcast_result(inference, DT_BOOL);
}

static bool surely_broadcast(const Type *a, const Type *b)
{
    if (a->rank == RANK_UNKNOWN || b->rank == RANK_UNKNOWN)
        return false;
    for (int i = a->rank - 1, k = b->rank - 1; i >= 0 && k >= 0; i--, k--)
        if (a->dims[i] != 1 && b->dims[k] != 1 && (a->dims[i] != b->dims[k] || a->dims[i] == DIM_UNKNOWN))
            return false;
    return true;
}

Status shape_equality(Inference *inference)
{
    const Type *a = operand_type(inference, 0), *b = operand_type(inference, 1);
    if (!attr_int(inference->node, "any_shapes") || surely_broadcast(a, b))
        return shape_predicate(inference);
    if (!inference->symbols)
        return FAIL(inference->err, GOPT_UNSUPPORTED, "graphopt does not compare %s with %s",
                    type_text(a).chars, type_text(b).chars);
    set_result(inference, 0, type_unranked(DT_BOOL));
    return GOPT_OK;
}

Status shape_pow(Inference *inference)
{
    return set_broadcast_result(inference, operand_type(inference, 0)->dtype);
}

Status shape_real(Inference *inference)
{
    DType dtype = operand_type(inference, 0)->dtype;
    return set_broadcast_result(inference, dtype == DT_C64 ? DT_F32 : dtype == DT_C128 ? DT_F64 : dtype);
}

Status shape_complex(Inference *inference)
{
    DType part;
    TRY(common_dtype(inference, 0, &part));
    if (part == DT_UNKNOWN)
        return set_broadcast_result(inference, DT_UNKNOWN);
    if (part != DT_F32 && part != DT_F64)
        return MISFIT(inference, "the parts must be f32 or f64, not %s", dtype_name(part));
    return set_broadcast_result(inference, part == DT_F32 ? DT_C64 : DT_C128);
}

Status shape_cast(Inference *inference)
{
    return set_broadcast_result(inference, attr_dtype(inference->node, "to"));
}

Status shape_cast_like(Inference *inference)
{
    return set_pointwise_result(inference, *operand_type(inference, 0), operand_type(inference, 1)->dtype);
}

static Status branch_dtype(Inference *inference, DType *dtype)
{
    DType condition = operand_type(inference, 0)->dtype;
    if (condition != DT_BOOL && condition != DT_UNKNOWN)
        return MISFIT(inference, "the condition must be bool, not %s", dtype_name(condition));
    return common_dtype(inference, 1, dtype);
}

Status shape_where(Inference *inference)
{
    DType dtype;
    TRY(branch_dtype(inference, &dtype));
    return set_broadcast_result(inference, dtype);
}

Type broadcast_form(const Node *node, const Type *operand, int rank)
{
    Type form = *operand;
    while (node->op == OP_SELECT && form.rank != RANK_UNKNOWN && form.rank < rank)
        form.dims[form.rank++] = 1;
    return form;
}

Status shape_select(Inference *inference)
{
    DType dtype;
    TRY(branch_dtype(inference, &dtype));
    const Type *condition = operand_type(inference, 0);
    const Type *a = operand_type(inference, 1), *b = operand_type(inference, 2);
    if (!types_compatible(a, b))
        return MISFIT(inference, "the branches %s and %s differ", type_text(a).chars, type_text(b).chars);

    Type shape = type_both(a, b);
    if (condition->rank > 0) {
        Type implied = type_shaped(dtype, condition->rank, condition->dims);
        if (condition->rank == 1 && shape.rank != 0) {
            implied = type_ranked(dtype, shape.rank);
            implied.dims[0] = condition->dims[0];
        }
        if (!types_compatible(&shape, &implied))
            return MISFIT(inference, "the condition %s does not fit the branches %s",
                          type_text(condition).chars, type_text(&shape).chars);
        shape = type_both(&shape, &implied);
    }
    return set_pointwise_result(inference, shape, dtype);
}

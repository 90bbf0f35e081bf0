/* Shape rules of the ops that TensorFlow's gradients merge and filter lists of axes with. */
#include "graph/shapes/movement.h"

/* What is left of the data's type behind the axes of its indices, with one more axis in front. */
static Status stitched_type(Inference *inference, int slot, int parts, Type *type)
{
    const Type *indices = operand_type(inference, slot), *data = operand_type(inference, slot + parts);
    TRY(check_index_dtype(inference, slot));
    *type = type_unranked(data->dtype);
    if (indices->rank == RANK_UNKNOWN || data->rank == RANK_UNKNOWN)
        return GOPT_OK;
    for (int axis = 0; axis < indices->rank; axis++)
        if (axis >= data->rank || dims_differ(indices->dims[axis], data->dims[axis]))
            return MISFIT(inference, "the indices %s do not fit %s", type_text(indices).chars,
                          type_text(data).chars);
    TRY(check_rank_limit(inference, 1 + data->rank - indices->rank));
    *type = type_ranked(data->dtype, 1 + data->rank - indices->rank);
    for (int axis = 1; axis < type->rank; axis++)
        type->dims[axis] = data->dims[indices->rank + axis - 1];
    return GOPT_OK;
}

static Status count_rows(Inference *inference, int parts, Dim *rows)
{
    *rows = 0;
    for (int slot = 0; slot < parts && *rows != DIM_UNKNOWN; slot++) {
        int64_t count = type_count(operand_type(inference, slot));
        if (count < 0)
            *rows = DIM_UNKNOWN;
        for (int64_t i = 0; i < count && *rows != DIM_UNKNOWN; i++) {
            const Fact *indices = inference->in[slot];
            Dim index = indices->constant ? tensor_int(indices->constant, i) : fact_element(indices, i);
            if (!indices->constant && !dim_is_number(index))
                *rows = DIM_UNKNOWN;
            else if (index < 0 || index >= INT32_MAX)
                return MISFIT(inference, "index %lld is out of range", (long long)index);
            else if (index >= *rows)
                *rows = index + 1;
        }
    }
    return GOPT_OK;
}

Status shape_stitch(Inference *inference)
{
    int parts = inference->node->operands.count / 2;
    if (parts == 0 || inference->node->operands.count % 2)
        return MISFIT(inference, "needs indices and data in pairs");
    Type whole = type_unranked(DT_UNKNOWN), part;
    for (int slot = 0; slot < parts; slot++) {
        TRY(stitched_type(inference, slot, parts, &part));
        if (!types_compatible(&whole, &part))
            return MISFIT(inference, "cannot merge rows of %s and %s", type_text(&whole).chars,
                          type_text(&part).chars);
        whole = type_both(&whole, &part);
    }
    if (whole.rank > 0)
        TRY(count_rows(inference, parts, &whole.dims[0]));
    set_result(inference, 0, whole);
    return GOPT_OK;
}

Status shape_except(Inference *inference)
{
    for (int slot = 0; slot < 2; slot++)
        if (operand_type(inference, slot)->rank != 1 && operand_type(inference, slot)->rank != RANK_UNKNOWN)
            return MISFIT(inference, "takes vectors, not %s", type_text(operand_type(inference, slot)).chars);
    set_result(inference, 0, type_ranked(operand_type(inference, 0)->dtype, 1));
    set_result(inference, 1, type_ranked(attr_dtype(inference->node, "to"), 1));
    return check_same_dtype(inference, 0, 1);
}

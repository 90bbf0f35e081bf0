/* Shape rules for TensorFlow 1's tensor arrays. */
#include "graph/shapes/movement.h"

Status shape_array_new(Inference *inference)
{
    set_result(inference, 0, TYPE_SCALAR(DT_RESOURCE));
    set_result(inference, 1, TYPE_SCALAR(DT_F32));
    return GOPT_OK;
}

Status shape_array_read(Inference *inference)
{
    TRY(check_index_dtype(inference, 1));
    set_result(inference, 0, type_unranked(attr_dtype(inference->node, "to")));
    return check_one_element(inference, 1, "the position");
}

Status shape_array_gather(Inference *inference)
{
    Dim count = DIM_UNKNOWN;
    TRY(check_index_dtype(inference, 1));
    TRY(MATCH(inference, 1, &count));
    Ints sizes = attr_ints(inference->node, "item_shape");
    bool ranked = attr_find(inference->node, "item_shape") && sizes.count < MAX_RANK;
    Type y = type_ranked(attr_dtype(inference->node, "to"), ranked ? 1 + sizes.count : RANK_UNKNOWN);
    for (int axis = 0; axis < y.rank; axis++)
        y.dims[axis] = axis == 0 ? count : sizes.at[axis - 1] < 0 ? DIM_UNKNOWN : sizes.at[axis - 1];
    set_result(inference, 0, y);
    return GOPT_OK;
}

static Status check_stored(Inference *inference)
{
    const Type *x = operand_type(inference, 2);
    if (x->dtype != DT_UNKNOWN && !dtype_size(x->dtype))
        return FAIL(inference->err, GOPT_UNSUPPORTED, "graphopt's arrays hold only numbers");
    set_result(inference, 0, TYPE_SCALAR(DT_F32));
    return check_index_dtype(inference, 1);
}

Status shape_array_write(Inference *inference)
{
    TRY(check_one_element(inference, 1, "the position"));
    return check_stored(inference);
}

Status shape_array_scatter(Inference *inference)
{
    const Type *rows = operand_type(inference, 2);
    Dim count = rows->rank > 0 ? rows->dims[0] : DIM_UNKNOWN;
    TRY(match_least_rank(inference, 2, 1));
    TRY(MATCH(inference, 1, &count));
    return check_stored(inference);
}

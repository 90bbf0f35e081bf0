/* Rules of the ops that move elements by indices or masks. */
#include "graph/shapes/movement.h"

#include <inttypes.h>

/* Appends the sizes of `from` on the axes from `first` up to `end`. */
static Status append_sizes(Inference *inference, Type *type, const Type *from, int first, int end)
{
    TRY(check_rank_limit(inference, type->rank + end - first));
    for (int axis = first; axis < end; axis++)
        type->dims[type->rank++] = from->dims[axis];
    return GOPT_OK;
}

static Status unify_batch(Inference *inference, Type *y, const Type *indices, int batch_dims)
{
    for (int axis = 0; axis < batch_dims; axis++)
        TRY(unify_size(inference, &y->dims[axis], indices->dims[axis], "the batch sizes"));
    return GOPT_OK;
}

static void gather_content(Inference *inference, int axis)
{
    const Fact *x = inference->in[0], *indices = inference->in[1];
    Dim *content = content_from(inference, 0, 0);
    if (!content)
        return;

    int64_t size = x->type.dims[axis], inner = view_whole(&x->type).strides[axis];
    int64_t picks = type_count(&indices->type), count = type_count(&inference->out[0].type);
    for (int64_t i = 0; i < count; i++) {
        Dim index = fact_element(indices, i / inner % picks);
        int64_t first = i / inner / picks * size;
        if (index >= -size && index < size)
            content[i] = fact_element(x, (first + (index < 0 ? index + size : index)) * inner + i % inner);
    }
}

Status shape_gather(Inference *inference)
{
    const Type *x = operand_type(inference, 0), *indices = operand_type(inference, 1);
    int axis;
    TRY(check_index_dtype(inference, 1));
    TRY(operand_axis(inference, 2, x->rank, &axis));
    if (x->rank == RANK_UNKNOWN || indices->rank == RANK_UNKNOWN)
        return set_sized_result(inference, 0, type_unranked(x->dtype));

    int64_t given = attr_int(inference->node, "batch_dims"),
            batch = given < 0 ? given + indices->rank : given;
    if (batch < 0 || batch > indices->rank || batch > (axis < 0 ? x->rank - 1 : axis))
        return MISFIT(inference, "%" PRId64 " batch axes do not fit %s and the indices %s", given,
                      type_text(x).chars, type_text(indices).chars);
    if (axis < 0) {
        int rank = x->rank - 1 + indices->rank - (int)batch;
        TRY(check_rank_limit(inference, rank));
        return set_sized_result(inference, 0, type_ranked(x->dtype, rank));
    }

    Type y = type_shaped(x->dtype, axis, x->dims);
    TRY(unify_batch(inference, &y, indices, (int)batch));
    TRY(append_sizes(inference, &y, indices, (int)batch, indices->rank));
    TRY(append_sizes(inference, &y, x, axis + 1, x->rank));
    TRY(set_sized_result(inference, 0, y));
    if (batch == 0)
        gather_content(inference, axis);
    return GOPT_OK;
}

/* Each index stands for the element of `x` at its own place, but for one axis. */
static Status check_element_indices(Inference *inference, int axis_slot)
{
    const Type *x = operand_type(inference, 0), *indices = operand_type(inference, 1);
    int along;
    TRY(check_index_dtype(inference, 1));
    TRY(operand_axis(inference, axis_slot, x->rank, &along));
    if (along < 0 || indices->rank == RANK_UNKNOWN)
        return GOPT_OK;

    bool fits = indices->rank == x->rank;
    for (int axis = 0; fits && axis < x->rank; axis++)
        fits = axis == along || !dim_is_number(x->dims[axis]) || indices->dims[axis] <= x->dims[axis];
    if (!fits)
        return MISFIT(inference, "the indices %s do not fit %s", type_text(indices).chars,
                      type_text(x).chars);
    return GOPT_OK;
}

Status shape_gather_elements(Inference *inference)
{
    const Type *x = operand_type(inference, 0);
    Type y = *operand_type(inference, 1);

    TRY(check_element_indices(inference, 2));
    y.dtype = x->dtype;
    return set_sized_result(inference, 0, y.rank == RANK_UNKNOWN ? type_ranked(x->dtype, x->rank) : y);
}

/* The type of what the coordinates in operand 1 pick from `x`. */
static Status picked_type(Inference *inference, const Type *x, int64_t batch, Type *picked)
{
    const Type *indices = operand_type(inference, 1);
    TRY(check_index_dtype(inference, 1));
    *picked = type_unranked(x->dtype);
    if (x->rank == RANK_UNKNOWN || indices->rank == RANK_UNKNOWN)
        return GOPT_OK;
    if (batch < 0 || batch >= indices->rank || indices->dims[indices->rank - 1] > x->rank - batch)
        return MISFIT(inference, "the indices %s do not fit %s", type_text(indices).chars,
                      type_text(x).chars);

    Dim depth = indices->dims[indices->rank - 1];
    if (!dim_is_number(depth))
        return GOPT_OK;
    *picked = type_shaped(x->dtype, indices->rank - 1, indices->dims);
    TRY(unify_batch(inference, picked, x, (int)batch));
    return append_sizes(inference, picked, x, (int)(batch + depth), x->rank);
}

Status shape_gather_nd(Inference *inference)
{
    Type y;

    TRY(picked_type(inference, operand_type(inference, 0), attr_int(inference->node, "batch_dims"), &y));
    return set_sized_result(inference, 0, y);
}

static Status set_scattered(Inference *inference, Type y, const Type *expected_updates)
{
    const Type *updates = operand_type(inference, 2);

    if (!types_compatible(updates, expected_updates))
        return MISFIT(inference, "the updates are %s, not %s", type_text(updates).chars,
                      type_text(expected_updates).chars);
    return set_sized_result(inference, 0, y);
}

Status shape_scatter_elements(Inference *inference)
{
    const Type *x = operand_type(inference, 0);
    Type updates = *operand_type(inference, 1);

    TRY(check_element_indices(inference, 3));
    updates.dtype = x->dtype;
    return set_scattered(inference, *x, &updates);
}

Status shape_scatter_nd(Inference *inference)
{
    Type y = *operand_type(inference, 0), updates;

    if (inference->node->op == OP_SCATTER_INTO_ZEROS)
        TRY(operand_as_shape(inference, 0, operand_type(inference, 2)->dtype, &y));
    TRY(picked_type(inference, &y, 0, &updates));
    return set_scattered(inference, y, &updates);
}

Status shape_tensor_scatter(Inference *inference)
{
    const Type *x = operand_type(inference, 0), *update = operand_type(inference, 1);
    int axis;
    TRY(match_dtypes(inference, "--i", &(DType){0}));
    TRY(match_word(inference, "mode", "linear circular"));
    TRY(operand_axis(inference, 3, x->rank, &axis));
    if (axis == 0)
        return MISFIT(inference, "the axis cannot be that of the batch");
    if (axis < 0)
        return set_sized_result(inference, 0, *x);

    Type y = *x, stretch = *x;
    stretch.dims[axis] = DIM_UNKNOWN;
    if (!types_compatible(update, &stretch) ||
        (update->rank == x->rank && dim_is_number(x->dims[axis]) && update->dims[axis] > x->dims[axis]))
        return MISFIT(inference, "the update %s does not fit %s", type_text(update).chars,
                      type_text(x).chars);
    TRY(MATCH(inference, 2, &y.dims[0]));
    return set_sized_result(inference, 0, y);
}

/* The one size in an operand, which ONNX lets be a float. */
static Status operand_as_size(Inference *inference, int slot, const char *what, Dim *size)
{
    const Fact *fact = inference->in[slot];

    TRY(check_one_element(inference, slot, what));
    *size = fact->constant && dtype_is_float(fact->type.dtype) ? tensor_int(fact->constant, 0)
                                                               : fact_element(fact, 0);
    if (*size < 0 && (fact->constant || dim_is_number(*size)))
        return MISFIT(inference, "%s is negative", what);
    return GOPT_OK;
}

Status shape_segment_sum(Inference *inference)
{
    const Type *x = operand_type(inference, 0), *segments = operand_type(inference, 1);
    Type y = type_ranked(x->dtype, 1);
    TRY(check_index_dtype(inference, 1));
    TRY(operand_as_size(inference, 2, "the number of segments", &y.dims[0]));
    if (x->rank == RANK_UNKNOWN || segments->rank == RANK_UNKNOWN)
        return set_sized_result(inference, 0, type_unranked(x->dtype));

    Type rows = type_shaped(segments->dtype, segments->rank < x->rank ? segments->rank : x->rank, x->dims);
    if (!types_compatible(&rows, segments))
        return MISFIT(inference, "the segments %s do not fit %s", type_text(segments).chars,
                      type_text(x).chars);
    TRY(append_sizes(inference, &y, x, segments->rank, x->rank));
    return set_sized_result(inference, 0, y);
}

static Status check_off_and_on(Inference *inference)
{
    const Type *values = operand_type(inference, 3);

    if (operand_fact(inference, 4)) {
        TRY(check_one_element(inference, 3, "the value for off"));
        TRY(check_one_element(inference, 4, "the value for on"));
        return check_same_dtype(inference, 3, 4);
    }
    if (type_count(values) >= 0 && type_count(values) != 2)
        return MISFIT(inference, "the values must be a pair, not %s", type_text(values).chars);
    return GOPT_OK;
}

Status shape_one_hot(Inference *inference)
{
    const Type *indices = operand_type(inference, 0);
    DType dtype = operand_type(inference, 3)->dtype;
    Dim depth;
    int axis;
    TRY(check_off_and_on(inference));
    TRY(operand_as_size(inference, 1, "the depth", &depth));
    if (indices->rank == RANK_UNKNOWN)
        return set_sized_result(inference, 0, type_unranked(dtype));

    TRY(check_rank_limit(inference, indices->rank + 1));
    Type y = type_ranked(dtype, indices->rank + 1);
    TRY(operand_axis(inference, 2, y.rank, &axis));
    for (int i = 0; axis >= 0 && i < y.rank; i++)
        y.dims[i] = i == axis ? depth : indices->dims[i - (i > axis)];
    return set_sized_result(inference, 0, y);
}

Status shape_non_zero(Inference *inference)
{
    int rank = operand_type(inference, 0)->rank;
    Type y = type_ranked(DT_I64, 2);

    if (rank != RANK_UNKNOWN)
        y.dims[attr_int(inference->node, "by_element") != 0] = rank;
    set_result(inference, 0, y);
    return GOPT_OK;
}

Status shape_compress(Inference *inference)
{
    const Type *x = operand_type(inference, 0), *condition = operand_type(inference, 1);
    Type vector = type_ranked(DT_BOOL, 1), y = type_ranked(x->dtype, 1);

    if (!types_compatible(condition, &vector))
        return MISFIT(inference, "the condition must be a vector of bool, not %s",
                      type_text(condition).chars);
    if (operand_fact(inference, 2)) {
        int axis;
        TRY(operand_axis(inference, 2, x->rank, &axis));
        y = axis < 0 ? type_ranked(x->dtype, x->rank) : *x;
        if (axis >= 0)
            y.dims[axis] = DIM_UNKNOWN;
    }
    set_result(inference, 0, y);
    return GOPT_OK;
}

Status shape_band(Inference *inference)
{
    const Type *x = operand_type(inference, 0);

    if (x->rank != RANK_UNKNOWN && x->rank < 2)
        return MISFIT(inference, "%s holds no matrices", type_text(x).chars);
    for (int slot = 1; operand_fact(inference, slot); slot++) {
        TRY(check_index_dtype(inference, slot));
        TRY(check_one_element(inference, slot, "a diagonal"));
    }
    return set_sized_result(inference, 0, *x);
}

Status shape_eye_like(Inference *inference)
{
    const Type *x = operand_type(inference, 0);
    Type y = x->rank == RANK_UNKNOWN ? type_ranked(x->dtype, 2) : *x;

    if (y.rank != 2)
        return MISFIT(inference, "%s is not a matrix", type_text(x).chars);
    if (attr_find(inference->node, "to"))
        y.dtype = attr_dtype(inference->node, "to");
    return set_sized_result(inference, 0, y);
}

/* Rules of the ops that reorder or repeat the elements of one tensor. */
#include "graph/shapes/movement.h"

#include <inttypes.h>

Status shape_transpose(Inference *inference)
{
    const Type *x = operand_type(inference, 0);
    Entries axes = {.count = x->rank, .known = x->rank != RANK_UNKNOWN};

    for (int i = 0; i < x->rank; i++)
        axes.at[i] = x->rank - 1 - i;
    if (operand_fact(inference, 1)) {
        TRY(operand_entries(inference, 1, &axes));
        if (x->rank != RANK_UNKNOWN && axes.count >= 0 && axes.count != x->rank)
            return MISFIT(inference, "a permutation of %d axes does not fit %s", axes.count,
                          type_text(x).chars);
        TRY(check_rank_limit(inference, axes.count));
        TRY(operand_axes(inference, 1, axes.count, &axes));
    }

    Perm perm;
    if (!axes.known || !perm_from_ints(&perm, axes.at, axes.count))
        return set_sized_result(inference, 0, type_ranked(x->dtype, axes.count < 0 ? x->rank : axes.count));
    set_result(inference, 0, type_permuted(x, perm));

    Dim *content = content_from(inference, 0, 0);
    if (content) {
        View view = view_permuted(x, perm);
        copy_content(content, inference->in[0], &view);
    }
    return GOPT_OK;
}

static Status set_repeated(Inference *inference, int slot, Type y,
                           View (*view_of)(const Type *, const Type *))
{
    TRY(set_sized_result(inference, 0, y));

    Dim *content = content_from(inference, 0, slot);
    if (content) {
        View view = view_of(operand_type(inference, slot), &y);
        copy_content(content, inference->in[slot], &view);
    }
    return GOPT_OK;
}

Status shape_expand(Inference *inference)
{
    Type y = *operand_type(inference, 0), shape;

    TRY(operand_as_shape(inference, 1, y.dtype, &shape));
    TRY(broadcast_with(inference, &y, &shape));
    return set_repeated(inference, 0, y, view_broadcast);
}

Status shape_fill(Inference *inference)
{
    Type y;

    TRY(check_one_element(inference, 1, "the value"));
    TRY(operand_as_shape(inference, 0, operand_type(inference, 1)->dtype, &y));
    return set_repeated(inference, 1, y, view_broadcast);
}

Status shape_tile(Inference *inference)
{
    const Type *x = operand_type(inference, 0);
    Type y;

    TRY(operand_as_shape(inference, 1, x->dtype, &y));
    if (x->rank == RANK_UNKNOWN || y.rank == RANK_UNKNOWN)
        return set_sized_result(inference, 0,
                                type_ranked(x->dtype, y.rank == RANK_UNKNOWN ? x->rank : y.rank));
    if (y.rank != x->rank)
        return MISFIT(inference, "%d repeats do not fit %s", y.rank, type_text(x).chars);
    for (int axis = 0; axis < y.rank; axis++)
        y.dims[axis] = dim_multiply(inference->symbols, x->dims[axis], y.dims[axis]);
    return set_repeated(inference, 0, y, view_tiled);
}

Status shape_reverse(Inference *inference)
{
    const Type *x = operand_type(inference, 0);
    Entries axes;
    TRY(operand_axes(inference, 1, x->rank, &axes));
    set_result(inference, 0, *x);

    Dim *content = axes.known ? content_from(inference, 0, 0) : NULL;
    if (content) {
        View view = view_whole(x);
        for (int i = 0; i < axes.count; i++)
            view_reverse(&view, (int)axes.at[i]);
        copy_content(content, inference->in[0], &view);
    }
    return GOPT_OK;
}

Status shape_roll(Inference *inference)
{
    const Type *x = operand_type(inference, 0);
    Entries axes, shifts;

    TRY(operand_axis_list(inference, 1, x->rank, &axes));
    TRY(operand_entries(inference, 2, &shifts));
    if (axes.count >= 0 && shifts.count >= 0 && axes.count != shifts.count)
        return MISFIT(inference, "there are %d axes but %d shifts", axes.count, shifts.count);
    return set_sized_result(inference, 0, *x);
}

Status shape_reverse_sequence(Inference *inference)
{
    Type y = *operand_type(inference, 0);
    const Type *lengths = operand_type(inference, 1);
    int64_t batch = attr_int(inference->node, "batch_axis"), time = attr_int(inference->node, "time_axis");

    TRY(check_index_dtype(inference, 1));
    if (lengths->rank != RANK_UNKNOWN && lengths->rank != 1)
        return MISFIT(inference, "the lengths must be a vector, not %s", type_text(lengths).chars);
    if (y.rank == RANK_UNKNOWN)
        return set_sized_result(inference, 0, y);
    if (batch < 0 || batch >= y.rank || time < 0 || time >= y.rank || batch == time)
        return MISFIT(inference, "%" PRId64 " and %" PRId64 " are not two axes of %s", batch, time,
                      type_text(&y).chars);
    if (lengths->rank == 1)
        TRY(unify_size(inference, &y.dims[batch], lengths->dims[0], "the batch and the number of lengths"));
    return set_sized_result(inference, 0, y);
}

/* Moves a factor of `block` from each spatial axis into the channels, or back. */
static Status trade_space_for_depth(Inference *inference, bool to_depth)
{
    const Type *x = operand_type(inference, 0);
    int64_t block = attr_int(inference->node, "block");
    Type y = type_ranked(x->dtype, 4);

    if (block < 1 || block > INT32_MAX)
        return MISFIT(inference, "the block size %" PRId64 " is out of range", block);
    if (x->rank != RANK_UNKNOWN && x->rank != 4)
        return MISFIT(inference, "%s does not have 4 axes", type_text(x).chars);

    int channels = node_is_channels_last(inference->node) ? 3 : 1;
    for (int axis = 0; axis < x->rank; axis++) {
        Dim factor = axis == 0 ? 1 : axis == channels ? block * block : block;
        if ((axis == channels) == to_depth)
            y.dims[axis] = dim_multiply(inference->symbols, x->dims[axis], factor);
        else
            TRY(divide_size(inference, x->dims[axis], factor, &y.dims[axis]));
    }
    return set_sized_result(inference, 0, y);
}

Status shape_depth_to_space(Inference *inference)
{
    return trade_space_for_depth(inference, false);
}

Status shape_space_to_depth(Inference *inference)
{
    return trade_space_for_depth(inference, true);
}

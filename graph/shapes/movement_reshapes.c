/* Rules of the ops that leave the elements in their order. */
#include "graph/shapes/movement.h"

#include <inttypes.h>

static Status set_reshaped(Inference *inference, Type y)
{
    TRY(set_sized_result(inference, 0, y));

    Dim *content = content_from(inference, 0, 0);
    int64_t count = type_count(operand_type(inference, 0));
    if (content && count == type_count(&y))
        for (int64_t i = 0; i < count; i++)
            content[i] = fact_element(inference->in[0], i);
    return GOPT_OK;
}

/* The size of axis `open` that gives `y` as many elements as `x`. */
static Dim remaining_size(Symbols *symbols, Type x, Type y, int open, unsigned copied_axes)
{
    if (x.rank == RANK_UNKNOWN)
        return DIM_UNKNOWN;

    bool empty = false;
    y.dims[open] = 1;
    for (int axis = 0; axis < y.rank; axis++) {
        empty |= y.dims[axis] == 0;
        if (y.dims[axis] == 0 || copied_axes >> axis & 1) /* a copied size cancels, even an unknown one */
            y.dims[axis] = 1;
    }
    /* Where `y` is empty anyway, TensorFlow divides the sizes that are not zero. */
    for (int axis = 0; axis < x.rank; axis++)
        if ((empty && x.dims[axis] == 0) || copied_axes >> axis & 1)
            x.dims[axis] = 1;
    return dim_divide_exactly(symbols, dim_product(symbols, x.dims, x.rank),
                              dim_product(symbols, y.dims, y.rank));
}

/* Replaces each 0 by the operand's size there. */
static Status copy_sizes(Inference *inference, Type *y, unsigned *copied_axes)
{
    const Type *x = operand_type(inference, 0);

    for (int axis = 0; axis < y->rank; axis++) {
        if (y->dims[axis] != 0)
            continue;
        if (x->rank != RANK_UNKNOWN && axis >= x->rank)
            return MISFIT(inference, "%s has no axis %d to copy the size of", type_text(x).chars, axis);
        y->dims[axis] = x->rank == RANK_UNKNOWN ? DIM_UNKNOWN : x->dims[axis];
        *copied_axes |= 1U << axis;
    }
    return GOPT_OK;
}

/* The axis whose size follows from the others: that of the -1, or else an unknown one; -1 if there is none.
 */
static Status find_open_axis(Inference *inference, const Type *asked, int *open)
{
    bool found = false;

    *open = -1;
    for (int axis = 0; axis < asked->rank; axis++) {
        Dim size = asked->dims[axis];
        if (dim_is_number(size) && size < -1)
            return MISFIT(inference, "the size %" PRId64 " is negative", size);
        if (size == -1 && found)
            return MISFIT(inference, "more than one size is -1");
        if (size == -1 || (size == DIM_UNKNOWN && !found))
            *open = axis;
        found |= size == -1;
    }
    return GOPT_OK;
}

Status shape_reshape(Inference *inference)
{
    const Type *x = operand_type(inference, 0);
    Entries sizes;
    TRY(operand_entries(inference, 1, &sizes));
    TRY(check_rank_limit(inference, sizes.count));
    if (sizes.count < 0)
        return set_sized_result(inference, 0, type_unranked(x->dtype));

    Type asked = type_shaped(x->dtype, sizes.count, sizes.at), y = asked;
    unsigned copied_axes = 0;
    int open;
    TRY(find_open_axis(inference, &asked, &open));
    if (attr_int(inference->node, "zero_copies"))
        TRY(copy_sizes(inference, &y, &copied_axes));
    /* Beside a zero, an unknown size could be anything. */
    if (open >= 0 && (asked.dims[open] == -1 || dim_product(inference->symbols, y.dims, y.rank) != 0))
        y.dims[open] = remaining_size(inference->symbols, *x, y, open, copied_axes);

    if (sizes.known && type_count(x) >= 0 && type_count(x) != type_count(&y))
        return MISFIT(inference, "cannot reshape %s to %s", type_text(x).chars, type_text(&asked).chars);
    return set_reshaped(inference, y);
}

Status shape_flatten(Inference *inference)
{
    const Type *x = operand_type(inference, 0);
    Type y = type_ranked(x->dtype, 2);
    TRY(check_index_dtype(inference, 1));
    TRY(check_one_element(inference, 1, "the axis"));

    Dim axis = fact_element(inference->in[1], 0);
    if (x->rank != RANK_UNKNOWN && dim_is_number(axis)) {
        if (axis < -x->rank || axis > x->rank)
            return MISFIT(inference, "axis %" PRId64 " is out of range for rank %d", axis, x->rank);
        int rows = (int)(axis < 0 ? axis + x->rank : axis);
        y.dims[0] = dim_product(inference->symbols, x->dims, rows);
        y.dims[1] = dim_product(inference->symbols, x->dims + rows, x->rank - rows);
    }
    return set_reshaped(inference, y);
}

static Type without_unit_axes(const Type *x)
{
    Type y = TYPE_SCALAR(x->dtype);

    for (int axis = 0; axis < x->rank; axis++) {
        if (!dim_is_number(x->dims[axis]))
            return type_unranked(x->dtype);
        if (x->dims[axis] != 1)
            y.dims[y.rank++] = x->dims[axis];
    }
    return y;
}

Status shape_squeeze(Inference *inference)
{
    const Type *x = operand_type(inference, 0);
    Entries axes;
    TRY(operand_axis_list(inference, 1, x->rank, &axes));
    /* Several unknown axes may turn out to be the same one. */
    if (x->rank == RANK_UNKNOWN || (!axes.known && (axes.count != 1 || x->rank == 0)))
        return set_reshaped(inference, type_unranked(x->dtype));
    if (axes.count == 0)
        return set_reshaped(inference, without_unit_axes(x));
    if (!axes.known)
        return set_reshaped(inference, type_ranked(x->dtype, x->rank - 1));

    Type y = TYPE_SCALAR(x->dtype);
    for (int axis = 0; axis < x->rank; axis++) {
        if (!lists_axis(&axes, axis))
            y.dims[y.rank++] = x->dims[axis];
        else if (dims_differ(x->dims[axis], 1))
            return MISFIT(inference, "axis %d of %s does not have size 1", axis, type_text(x).chars);
    }
    return set_reshaped(inference, y);
}

Status shape_unsqueeze(Inference *inference)
{
    const Type *x = operand_type(inference, 0);
    Entries axes;
    TRY(operand_entries(inference, 1, &axes));
    if (x->rank == RANK_UNKNOWN || axes.count < 0)
        return set_reshaped(inference, type_unranked(x->dtype));

    TRY(check_rank_limit(inference, x->rank + axes.count));
    Type y = type_ranked(x->dtype, x->rank + axes.count);
    TRY(operand_axes(inference, 1, y.rank, &axes));
    for (int axis = 0, next = 0; axes.known && axis < y.rank; axis++)
        y.dims[axis] = lists_axis(&axes, axis) ? 1 : x->dims[next++];
    return set_reshaped(inference, y);
}

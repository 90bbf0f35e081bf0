#include "graph/shapes/movement.h"

#include <inttypes.h>

Status set_sized_result(Inference *inference, int port, Type type)
{
    if (!inference->symbols && type_count(&type) < 0)
        return MISFIT(inference, "the result %s is too large", type_text(&type).chars);
    set_result(inference, port, type);
    return GOPT_OK;
}

Status check_rank_limit(Inference *inference, int64_t rank)
{
    if (rank > MAX_RANK)
        return FAIL(inference->err, GOPT_UNSUPPORTED, "%" PRId64 " axes are more than the limit of %d", rank,
                    MAX_RANK);
    return GOPT_OK;
}

Status check_same_dtype(Inference *inference, int slot, int other_slot)
{
    DType a = operand_type(inference, slot)->dtype, b = operand_type(inference, other_slot)->dtype;

    if (a != b && a != DT_UNKNOWN && b != DT_UNKNOWN)
        return MISFIT(inference, "cannot mix elements of %s and %s", dtype_name(a), dtype_name(b));
    return GOPT_OK;
}

Status check_one_element(Inference *inference, int slot, const char *what)
{
    const Fact *fact = operand_fact(inference, slot);

    if (fact && type_count(&fact->type) >= 0 && type_count(&fact->type) != 1)
        return MISFIT(inference, "%s must be one number, not %s", what, type_text(&fact->type).chars);
    return GOPT_OK;
}

Status check_index_dtype(Inference *inference, int slot)
{
    DType dtype = operand_type(inference, slot)->dtype;

    if (dtype != DT_UNKNOWN && !dtype_is_integer(dtype))
        return MISFIT(inference, "operand %d must hold integers, not %s", slot, dtype_name(dtype));
    return GOPT_OK;
}

Status unify_size(Inference *inference, Dim *size, Dim other, const char *what)
{
    if (dims_differ(*size, other))
        return MISFIT(inference, "%s differ: %" PRId64 " and %" PRId64, what, *size, other);
    *size = dim_best(*size, other);
    return GOPT_OK;
}

Status divide_size(Inference *inference, Dim size, Dim block, Dim *quotient)
{
    *quotient = dim_divide_exactly(inference->symbols, size, block);
    if (*quotient == DIM_UNKNOWN && dim_is_number(size) && dim_is_number(block))
        return MISFIT(inference, "the size %" PRId64 " is not a multiple of %" PRId64, size, block);
    return GOPT_OK;
}

Status operand_axis_list(Inference *inference, int slot, int rank, Entries *axes)
{
    TRY(operand_entries(inference, slot, axes));
    for (int i = 0; i < axes->count; i++) {
        Dim axis = axes->at[i];
        if (rank == RANK_UNKNOWN || !dim_is_number(axis)) {
            axes->at[i] = DIM_UNKNOWN;
            axes->known = false;
        } else if (axis < -rank || axis >= rank) {
            return MISFIT(inference, "axis %" PRId64 " is out of range for rank %d", axis, rank);
        } else if (axis < 0) {
            axes->at[i] += rank;
        }
    }
    return GOPT_OK;
}

static Status check_distinct_axes(Inference *inference, const Entries *axes)
{
    for (int i = 0; i < axes->count; i++)
        for (int earlier = 0; earlier < i; earlier++)
            if (dims_equal(axes->at[i], axes->at[earlier]))
                return MISFIT(inference, "axis %" PRId64 " is listed twice", axes->at[i]);
    return GOPT_OK;
}

Status operand_axes(Inference *inference, int slot, int rank, Entries *axes)
{
    TRY(operand_axis_list(inference, slot, rank, axes));
    return check_distinct_axes(inference, axes);
}

bool lists_axis(const Entries *axes, int axis)
{
    for (int i = 0; i < axes->count; i++)
        if (axes->at[i] == axis)
            return true;
    return false;
}

Status operand_as_shape(Inference *inference, int slot, DType dtype, Type *shape)
{
    Entries sizes;

    TRY(operand_entries(inference, slot, &sizes));
    TRY(check_rank_limit(inference, sizes.count));
    *shape = type_ranked(dtype, sizes.count);
    for (int axis = 0; axis < sizes.count; axis++) {
        if (dim_is_number(sizes.at[axis]) && sizes.at[axis] < 0)
            return MISFIT(inference, "the size %" PRId64 " is negative", sizes.at[axis]);
        shape->dims[axis] = sizes.at[axis];
    }
    return GOPT_OK;
}

Dim *content_from(Inference *inference, int port, int slot)
{
    const Fact *source = inference->in[slot];

    if ((!source->constant && !source->content) || type_count(&source->type) <= 0)
        return NULL;
    return result_content(inference, port);
}

void copy_content(Dim *content, const Fact *source, const View *view)
{
    for (int64_t i = 0, count = view_count(view); i < count; i++)
        content[i] = fact_element(source, view_element(view, i));
}

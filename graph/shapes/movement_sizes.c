/* Rules of the ops that compute with shapes. */
#include "graph/shapes/movement.h"

#include <inttypes.h>
#include <math.h>

/* `count` is the number of sizes, or 0 if they are unknown. */
static Status set_sizes(Inference *inference, int port, Type y, const Dim *sizes, int count)
{
    if (y.dtype != DT_I32 && y.dtype != DT_I64)
        return FAIL(inference->err, GOPT_UNSUPPORTED, "cannot give sizes as %s", dtype_name(y.dtype));
    TRY(set_sized_result(inference, port, y));

    Dim *content = port < inference->node->results.count ? result_content(inference, port) : NULL;
    for (int i = 0; i < count; i++) {
        if (y.dtype == DT_I32 && sizes[i] > INT32_MAX)
            return MISFIT(inference, "the size %" PRId64 " does not fit in i32", sizes[i]);
        if (content)
            content[i] = sizes[i];
    }
    return GOPT_OK;
}

static int clamped_axis(int64_t axis, int rank)
{
    if (axis < -rank)
        return 0;
    return axis > rank ? rank : (int)(axis < 0 ? axis + rank : axis);
}

Span reported_axes(const Node *node, int rank)
{
    const Attr *start = attr_find(node, "start"), *end = attr_find(node, "end");
    int begin = start ? clamped_axis(start->integer, rank) : 0;
    int limit = end ? clamped_axis(end->integer, rank) : rank;

    return (Span){begin, 1, limit > begin ? limit - begin : 0};
}

Status shape_shape(Inference *inference)
{
    const Node *node = inference->node;
    DType to = attr_dtype(node, "to");

    if (node->results.count != node->operands.count)
        return MISFIT(inference, "it needs one result for each operand");
    for (int port = 0; port < node->results.count; port++) {
        const Type *x = operand_type(inference, port);
        if (x->rank == RANK_UNKNOWN) {
            TRY(set_sizes(inference, port, type_ranked(to, 1), NULL, 0));
        } else {
            Span axes = reported_axes(node, x->rank);
            TRY(set_sizes(inference, port, TYPE_OF(to, axes.size), x->dims + axes.begin, (int)axes.size));
        }
    }
    return GOPT_OK;
}

Status shape_size(Inference *inference)
{
    const Type *x = operand_type(inference, 0);
    Dim size = x->rank == RANK_UNKNOWN ? DIM_UNKNOWN : dim_product(inference->symbols, x->dims, x->rank);

    return set_sizes(inference, 0, TYPE_SCALAR(attr_dtype(inference->node, "to")), &size, 1);
}

Status shape_rank(Inference *inference)
{
    const Type *x = operand_type(inference, 0);
    Dim rank = x->rank == RANK_UNKNOWN ? DIM_UNKNOWN : x->rank;

    return set_sizes(inference, 0, TYPE_SCALAR(attr_dtype(inference->node, "to")), &rank, 1);
}

static Dim integer_range_length(Dim start, Dim limit, Dim step)
{
    if (start == 0 && step == 1 && dim_is_symbol(limit))
        return limit;
    if (!dim_is_number(start) || !dim_is_number(limit) || !dim_is_number(step))
        return DIM_UNKNOWN;
    if (step > 0 ? start >= limit : start <= limit)
        return 0;

    /* The distance may not fit a signed number. */
    uint64_t distance = step > 0 ? (uint64_t)limit - (uint64_t)start : (uint64_t)start - (uint64_t)limit;
    uint64_t length = (distance - 1) / (step > 0 ? (uint64_t)step : -(uint64_t)step) + 1;
    return length > INT64_MAX ? DIM_UNKNOWN : (Dim)length;
}

static Status float_range_length(Inference *inference, Dim *length)
{
    const Tensor *start = inference->in[0]->constant, *limit = inference->in[1]->constant;
    const Tensor *step = inference->in[2]->constant;
    if (!start || !limit || !step)
        return GOPT_OK;

    double steps = tensor_float(limit, 0) - tensor_float(start, 0);
    bool narrow = step->type.dtype != DT_F64;
    steps = (narrow ? (float)steps : steps) / tensor_float(step, 0);
    if (narrow && !attr_int(inference->node, "fine_count"))
        steps = (float)steps;
    if (!isfinite(steps) || steps > 0x1p60)
        return MISFIT(inference, "the range has no end");
    *length = steps > 0 ? (Dim)steps + ((double)(Dim)steps < steps) : 0;
    return GOPT_OK;
}

Status shape_range(Inference *inference)
{
    Type y = type_ranked(operand_type(inference, 0)->dtype, 1);
    for (int slot = 0; slot < 3; slot++) {
        TRY(check_one_element(inference, slot, "each operand"));
        TRY(check_same_dtype(inference, 0, slot));
    }
    if (dtype_is_float(y.dtype)) {
        TRY(float_range_length(inference, &y.dims[0]));
        return set_sized_result(inference, 0, y);
    }

    TRY(check_index_dtype(inference, 0));
    Dim start = fact_element(inference->in[0], 0), step = fact_element(inference->in[2], 0);
    if (step == 0)
        return MISFIT(inference, "the step is zero");
    y.dims[0] = integer_range_length(start, fact_element(inference->in[1], 0), step);
    TRY(set_sized_result(inference, 0, y));

    Dim *content = result_content(inference, 0);
    for (int i = 0; content && i < y.dims[0]; i++)
        content[i] = i == 0 ? start : dim_add(content[i - 1], step);
    return GOPT_OK;
}

int repeated_axes(const Type *shape, const Type *other, int64_t *axes)
{
    int missing = other->rank > shape->rank ? other->rank - shape->rank : 0, count = 0;

    /* TensorFlow lists no axis for equal shapes, and otherwise every axis of size 1. */
    if (types_identical(shape, other))
        return 0;
    for (int axis = 0; axis < missing + shape->rank; axis++)
        if (axis < missing || shape->dims[axis - missing] == 1)
            axes[count++] = axis;
    return count;
}

static Status broadcast_operand_shapes(Inference *inference, Type shapes[2], Type *both)
{
    for (int slot = 0; slot < 2; slot++)
        TRY(operand_as_shape(inference, slot, operand_type(inference, 0)->dtype, &shapes[slot]));
    *both = shapes[0];
    return broadcast_with(inference, both, &shapes[1]);
}

Status shape_broadcast_shapes(Inference *inference)
{
    Type shapes[2], both;
    TRY(broadcast_operand_shapes(inference, shapes, &both));
    if (both.rank == RANK_UNKNOWN)
        return set_sized_result(inference, 0, type_ranked(both.dtype, 1));
    return set_sizes(inference, 0, TYPE_OF(both.dtype, both.rank), both.dims, both.rank);
}

Status shape_broadcast_gradient_args(Inference *inference)
{
    DType dtype = operand_type(inference, 0)->dtype;
    Type shapes[2], both;
    TRY(broadcast_operand_shapes(inference, shapes, &both));
    for (int port = 0; port < 2; port++) {
        if (type_count(&shapes[0]) < 0 || type_count(&shapes[1]) < 0) {
            TRY(set_sized_result(inference, port, type_ranked(dtype, 1)));
        } else {
            int64_t axes[MAX_RANK];
            int count = repeated_axes(&shapes[port], &shapes[1 - port], axes);
            TRY(set_sizes(inference, port, TYPE_OF(dtype, count), axes, count));
        }
    }
    return GOPT_OK;
}

Status shape_concat_offset(Inference *inference)
{
    int parts = inference->node->operands.count - 1;
    Dim rank = DIM_UNKNOWN, offset = 0;
    if (inference->node->results.count != parts)
        return MISFIT(inference, "it needs one result for each shape");

    for (int port = 0; port < parts; port++) {
        Dim offsets[MAX_RANK] = {0};
        Type shape;
        int axis;
        TRY(operand_as_shape(inference, port + 1, operand_type(inference, port + 1)->dtype, &shape));
        if (shape.rank != RANK_UNKNOWN)
            TRY(unify_size(inference, &rank, shape.rank, "the ranks"));
        TRY(operand_axis(inference, 0, shape.rank, &axis));
        if (axis < 0) {
            TRY(set_sized_result(inference, port, TYPE_OF(shape.dtype, rank)));
            offset = DIM_UNKNOWN;
            continue;
        }
        offsets[axis] = offset;
        TRY(set_sizes(inference, port, TYPE_OF(shape.dtype, rank), offsets, shape.rank));
        offset = dim_add(offset, shape.dims[axis]);
    }
    return GOPT_OK;
}

Status shape_invert_permutation(Inference *inference)
{
    const Type *x = operand_type(inference, 0);
    TRY(check_index_dtype(inference, 0));
    if (x->rank != RANK_UNKNOWN && x->rank != 1)
        return MISFIT(inference, "a permutation is a vector, not %s", type_text(x).chars);
    set_result(inference, 0, x->rank == 1 ? *x : type_ranked(x->dtype, 1));

    Dim *content = content_from(inference, 0, 0);
    for (int i = 0; content && i < x->dims[0]; i++) {
        Dim place = fact_element(inference->in[0], i);
        if (place >= 0 && place < x->dims[0])
            content[place] = i;
    }
    return GOPT_OK;
}

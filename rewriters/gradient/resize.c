/* Gradients of resizing. Along each axis it is a matrix, which resizing the identity matrix gives. */
#include "rewriters/gradient/backward.h"

static Value *identity_matrix(Backward *b, int axis)
{
    Value *places = counting(b, size_along(b, b->x, axis));
    return cast_to(b, APPLY(b, OP_EQUAL, with_unit_axes(b, places, 1U << 1), places), b->dy->fact.type.dtype);
}

static Value *times_along(Backward *b, Value *dy, Value *matrix, int axis)
{
    int last = rank_of(b->x) - 1;
    matrix = cast_to(b, matrix, dy->fact.type.dtype);
    return swapped(b, APPLY(b, OP_MAT_MUL, swapped(b, dy, axis, last), matrix), axis, last);
}

Status grad_resize_image(Backward *b)
{
    TRY(need_rank(b, b->x));
    int first = node_is_channels_last(b->node) ? 1 : 2;
    Value *dx = b->dy;
    for (int axis = first; axis < first + 2; axis++) {
        Value *sizes[] = {size_along(b, b->y, axis), index_vector(b, 1, &(int64_t){1})};
        Value *image = with_unit_axes(b, identity_matrix(b, axis), 1U | 1U << 2);
        Node *resize = NODE_ALIKE(b, OP_RESIZE_IMAGE, image, joined(b, 2, sizes));
        attr_set_string(resize, "layout", "nhwc");
        dx = times_along(b, dx, APPLY(b, OP_SQUEEZE, built(resize), axis_list(b, 1U | 1U << 2)), axis);
    }
    give(b, 0, dx);
    return GOPT_OK;
}

/* Where the scales and sizes speak of an axis, or -1. */
static int entry_for(const Backward *b, int axis)
{
    const Value *axes = operand_at(b, 4);
    if (!axes)
        return axis;
    for (int i = 0; i < type_count(&axes->fact.type); i++)
        if (fact_element(&axes->fact, i) == axis || fact_element(&axes->fact, i) == axis - rank_of(b->x))
            return i;
    return -1;
}

/* NULL where the axis stays as it is. */
static Value *resize_matrix(Backward *b, int axis)
{
    Value *scales = operand_at(b, 2), *sizes = NULL;
    int entry = entry_for(b, axis);
    if (entry < 0)
        return NULL;
    if (scales && type_count(&scales->fact.type) != 0) {
        if (scales->fact.constant && tensor_float(scales->fact.constant, entry) == 1)
            return NULL;
        Value *one = filled(b, index_vector(b, 1, &(int64_t){1}), scales->fact.type.dtype, 1);
        scales = APPLY(b, OP_CONCAT, narrowed(b, scales, 0, entry, entry + 1), one, index_scalar(b, 0));
    } else {
        if (dims_equal(dim_of(b->x, axis), dim_of(b->y, axis)))
            return NULL;
        sizes = joined(b, 2, (Value *[]){size_along(b, b->y, axis), size_along(b, b->x, axis)});
        scales = NULL;
    }
    return APPLY_ALIKE(b, OP_RESIZE, identity_matrix(b, axis), NULL, scales, sizes);
}

Status grad_resize(Backward *b)
{
    TRY(need_rank(b, b->x));
    if (attr_is(b->node, "coordinates", "tf_crop_and_resize") || !attr_is(b->node, "aspect", "stretch") ||
        (operand_at(b, 4) && !operand_at(b, 4)->fact.constant))
        return refuse(b, "graphopt knows none for a resize that crops or keeps its aspect ratio");
    Value *dx = b->dy;
    for (int axis = 0; axis < rank_of(b->x); axis++) {
        Value *matrix = resize_matrix(b, axis);
        if (matrix)
            dx = times_along(b, dx, matrix, axis);
    }
    give(b, 0, dx);
    return GOPT_OK;
}

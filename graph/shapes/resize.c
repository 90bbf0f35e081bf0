#include "graph/shapes/resize.h"

#include "graph/shapes/movement.h"

#include <math.h>

enum { REGION = 1, SCALES, SIZES, AXES };

/* An empty operand counts as absent. */
static const Fact *given(const Inference *inference, int slot)
{
    const Fact *fact = operand_fact(inference, slot);
    return fact && type_count(&fact->type) != 0 ? fact : NULL;
}

static Status check_size(Inference *inference, Dim from, Dim to)
{
    if (dim_is_number(to) && (to < 0 || to > INT32_MAX || (from == 0 && to > 0)))
        return MISFIT(inference, "an axis cannot be resized to %lld", (long long)to);
    return GOPT_OK;
}

static Status scale_axis(Inference *inference, Resizing *resizing, int axis, float scale, float rounding)
{
    Dim size = operand_type(inference, 0)->dims[axis];
    float length = dim_is_number(size) ? scale * (float)size : scale;
    if (!(scale > 0 && length < (float)INT32_MAX))
        return MISFIT(inference, "a scale of %g is out of range", scale);
    if (scale == 1 || (!dim_is_number(size) && scale == floorf(scale)))
        resizing->type.dims[axis] = dim_multiply(inference->symbols, size, (Dim)scale);
    else
        resizing->type.dims[axis] = dim_is_number(size) ? (Dim)(length + rounding) : DIM_UNKNOWN;
    resizing->axis[axis].scale = scale;
    resizing->axis[axis].length = rounding ? floorf(length + rounding) : length;
    return GOPT_OK;
}

static Status apply_scales(Inference *inference, Resizing *resizing, const Entries *axes)
{
    TRY(MATCH(inference, SCALES, &(Dim){axes->count}));
    const Tensor *scales = inference->in[SCALES]->constant;
    for (int i = 0; scales && i < axes->count; i++)
        TRY(scale_axis(inference, resizing, (int)axes->at[i], (float)tensor_float(scales, i), 0));
    return GOPT_OK;
}

/* All the axes take the smallest or the largest of the scales that their sizes ask for. */
static Status keep_aspect(Inference *inference, Resizing *resizing, const Entries *axes)
{
    bool smallest = attr_is(inference->node, "aspect", "not_larger"), known = true;
    float common = smallest ? INFINITY : 0;
    for (int i = 0; i < axes->count; i++) {
        Dim axis = axes->at[i];
        known &=
            dim_is_number(operand_type(inference, 0)->dims[axis]) && dim_is_number(resizing->type.dims[axis]);
        common = (smallest ? fminf : fmaxf)(common, resizing->axis[axis].scale);
        resizing->type.dims[axis] = DIM_UNKNOWN;
    }
    for (int i = 0; known && i < axes->count; i++)
        TRY(scale_axis(inference, resizing, (int)axes->at[i], common, 0.5F));
    return GOPT_OK;
}

static Status apply_sizes(Inference *inference, Resizing *resizing, const Entries *axes)
{
    Entries sizes;
    TRY(MATCH(inference, SIZES, &(Dim){axes->count}));
    TRY(operand_entries(inference, SIZES, &sizes));
    for (int i = 0; i < sizes.count; i++) {
        Dim axis = axes->at[i], from = operand_type(inference, 0)->dims[axis];
        TRY(check_size(inference, from, sizes.at[i]));
        resizing->type.dims[axis] = sizes.at[i];
        resizing->axis[axis].length = (float)sizes.at[i];
        resizing->axis[axis].scale = from ? (float)sizes.at[i] / (float)from : 1;
    }
    return attr_is(inference->node, "aspect", "stretch") ? GOPT_OK : keep_aspect(inference, resizing, axes);
}

static Status apply_region(Inference *inference, Resizing *resizing, const Entries *axes)
{
    if (!attr_is(inference->node, "coordinates", "tf_crop_and_resize") || !given(inference, REGION))
        return GOPT_OK;
    TRY(MATCH(inference, REGION, &(Dim){2 * axes->count}));
    const Tensor *region = inference->in[REGION]->constant;
    for (int i = 0; region && i < axes->count; i++) {
        resizing->axis[axes->at[i]].start = (float)tensor_float(region, i);
        resizing->axis[axes->at[i]].end = (float)tensor_float(region, axes->count + i);
    }
    return GOPT_OK;
}

Status resizing_infer(Inference *inference, Resizing *resizing)
{
    const Type *x = operand_type(inference, 0);
    Entries axes;
    TRY(operand_axes(inference, AXES, x->rank, &axes));
    *resizing = (Resizing){axes.known ? *x : type_ranked(x->dtype, x->rank)};
    if (!axes.known || x->rank == RANK_UNKNOWN)
        return GOPT_OK;
    for (int axis = 0; axis < x->rank; axis++) {
        resizing->axis[axis] = (struct ResizeAxis){.scale = 1, .length = (float)x->dims[axis], .end = 1};
        if (!given(inference, AXES))
            axes.at[axes.count++] = axis;
    }
    for (int i = 0; i < axes.count; i++)
        resizing->type.dims[axes.at[i]] = DIM_UNKNOWN;
    TRY(apply_region(inference, resizing, &axes));

    const Fact *scales = given(inference, SCALES), *sizes = given(inference, SIZES);
    bool scaled = scales && type_count(&scales->type) > 0, sized = sizes && type_count(&sizes->type) > 0;
    if ((scaled && sized) || (!scales && !sizes))
        return MISFIT(inference, "it needs either scales or sizes");
    if (scaled || sized)
        return scaled ? apply_scales(inference, resizing, &axes) : apply_sizes(inference, resizing, &axes);
    return GOPT_OK;
}

Status shape_resize(Inference *inference)
{
    Resizing resizing;
    TRY(match_word(inference, "mode", RESIZE_MODES));
    TRY(match_word(inference, "coordinates", RESIZE_COORDINATES));
    TRY(match_word(inference, "rounding", RESIZE_ROUNDINGS));
    TRY(match_word(inference, "aspect", "stretch not_larger not_smaller"));
    TRY(match_dtypes(inference, attr_is(inference->node, "mode", "nearest") ? "-nfi" : "nnfi", &(DType){0}));
    TRY(resizing_infer(inference, &resizing));
    set_result(inference, 0, resizing.type);
    return GOPT_OK;
}

Status shape_resize_image(Inference *inference)
{
    const Node *node = inference->node;
    Entries size;
    DType dtype;
    TRY(match_word(inference, "mode", RESIZE_MODES));
    TRY(match_dtypes(inference, "Ni", &dtype));
    TRY(match_least_rank(inference, 0, 3));
    TRY(operand_entries(inference, 1, &size));
    if (attr_int(node, "align_corners") && attr_int(node, "half_pixel"))
        return MISFIT(inference, "align_corners and half_pixel exclude each other");
    if (size.count == 0 || size.count > MAX_RANK - 2)
        return MISFIT(inference, "it cannot resize %d axes", size.count);

    Type y = type_ranked(attr_is(node, "mode", "nearest") ? dtype : DT_F32,
                         size.count < 0 ? RANK_UNKNOWN : size.count + 2);
    TRY(match_shape(inference, 0, &y));
    for (int i = 0; i < y.rank - 2; i++) {
        Dim *dim = &y.dims[i + (node_is_channels_last(node) ? 1 : 2)],
            wanted = size.count < 0 ? DIM_UNKNOWN : size.at[i];
        TRY(check_size(inference, *dim, wanted));
        *dim = wanted;
    }
    set_result(inference, 0, y);
    return GOPT_OK;
}

/* Resizing, one axis at a time. */
#include "executor/reference/layers.h"
#include "graph/shapes/resize.h"

#include <math.h>
#include <string.h>

typedef struct {
    ResizeMode mode;
    double cubic_a;
    bool exclude_outside; /* otherwise the edge repeats */
    Sampling sampling;
} Resampling;

static void pick_nearest(Call *call)
{
    const Tensor *x = call->in[0];
    Tensor *y = call->out[0];
    Sampling sampling = sampling_of_nearest(call->scratch, call->node, call->in, &y->type);
    int64_t strides[MAX_RANK], index[MAX_RANK] = {0}, to = 0;
    broadcast_strides(&x->type, x->type.rank, strides);
    do {
        int64_t from = 0;
        for (int axis = 0; axis < x->type.rank; axis++) {
            const double *positions = sampling.axis[axis].positions;
            from += strides[axis] *
                    (positions ? clamp_index(positions[index[axis]], x->type.dims[axis]) : index[axis]);
        }
        move_element(y, to++, x, from);
    } while (next_index(index, y->type.dims, y->type.rank));
}

static double filter_weight(const Resampling *resampling, double distance)
{
    return resampling->mode == RESIZE_LINEAR ? fmax(0, 1 - fabs(distance))
                                             : cubic_weight(distance, resampling->cubic_a);
}

static double *interpolate_axis(Call *call, const Resampling *resampling, const double *x, Type *type,
                                int axis)
{
    const Samples *samples = &resampling->sampling.axis[axis];
    Fold fold = fold_axes(type, axis, axis + 1);
    int64_t size = type->dims[axis] = call->out[0]->type.dims[axis];
    double *y = zero_floats(call, type_count(type));
    double reach = (resampling->mode == RESIZE_LINEAR ? 1 : 2) / samples->narrowing;

    for (int64_t i = 0; i < size; i++) {
        double position = fmin(fmax(samples->positions[i], -reach), (double)fold.size + reach), total = 0;
        int64_t first = (int64_t)floor(position - reach) + 1, last = (int64_t)ceil(position + reach) - 1;
        if (resampling->exclude_outside) {
            first = clamp_index((double)first, fold.size);
            last = clamp_index((double)last, fold.size);
        }
        for (int64_t k = first; k <= last; k++)
            total += filter_weight(resampling, ((double)k - position) * samples->narrowing);
        for (int64_t k = first; k <= last; k++) {
            double weight = filter_weight(resampling, ((double)k - position) * samples->narrowing) / total;
            for (int64_t outer = 0, from = clamp_index((double)k, fold.size); outer < fold.outer; outer++)
                add_scaled(y + (outer * size + i) * fold.inner, weight,
                           x + (outer * fold.size + from) * fold.inner, fold.inner);
        }
    }
    return y;
}

/* Axes that shrink go first, so that no step is larger than both the input and the result. */
static double *interpolate(Call *call, const Resampling *resampling)
{
    Type type = call->in[0]->type;
    double *values = load_floats(call, call->in[0]);
    for (int growing = 0; growing < 2; growing++)
        for (int axis = 0; axis < type.rank; axis++)
            if (resampling->sampling.axis[axis].positions &&
                growing == (call->out[0]->type.dims[axis] > call->in[0]->type.dims[axis]))
                values = interpolate_axis(call, resampling, values, &type, axis);
    return values;
}

/* Integers saturate. As in ONNX Runtime, plain linear interpolation truncates them and the rest rounds. */
static void store_interpolated(Call *call, const Resampling *resampling, double *values)
{
    DType dtype = call->out[0]->type.dtype;
    bool truncates = resampling->mode == RESIZE_LINEAR && !attr_int(call->node, "antialias");
    double range = ldexp(1, 8 * (int)dtype_size(dtype)), lowest = dtype_is_unsigned(dtype) ? 0 : -range / 2;
    for (int64_t i = 0, count = tensor_count(call->out[0]); dtype_is_integer(dtype) && i < count; i++)
        values[i] = clamp(truncates ? trunc(values[i]) : round(values[i]), lowest, lowest + range - 1);
    store_floats(call->out[0], values);
}

static void extrapolate(Call *call, const Resampling *resampling)
{
    Tensor *y = call->out[0];
    double value = attr_float(call->node, "extrapolation");
    for (int axis = 0; axis < y->type.rank; axis++) {
        const double *positions = resampling->sampling.axis[axis].positions;
        Fold fold = fold_axes(&y->type, axis, axis + 1);
        for (int64_t i = 0, count = tensor_count(y); positions && i < count; i++) {
            double position = positions[i / fold.inner % fold.size];
            if (position < 0 || position > (double)(call->in[0]->type.dims[axis] - 1))
                tensor_set_float(y, i, value);
        }
    }
}

Status ref_resize(Call *call)
{
    if (!tensor_count(call->out[0]))
        return GOPT_OK;
    Resampling resampling = {word_index(call->node, "mode", RESIZE_MODES), attr_float(call->node, "cubic_a"),
                             attr_int(call->node, "exclude_outside"),
                             sampling_of(call->scratch, call->node, call->in, &call->out[0]->type)};
    if (resampling.mode == RESIZE_NEAREST)
        pick_nearest(call);
    else
        store_interpolated(call, &resampling, interpolate(call, &resampling));
    if (attr_is(call->node, "coordinates", "tf_crop_and_resize"))
        extrapolate(call, &resampling);
    return GOPT_OK;
}

Status ref_resize_image(Call *call)
{
    const Type *to = &call->out[0]->type;
    if (!type_count(to))
        return GOPT_OK;
    bool half_pixel = attr_int(call->node, "half_pixel");
    Resampling resampling = {word_index(call->node, "mode", RESIZE_MODES), half_pixel ? -0.5 : -0.75,
                             half_pixel, sampling_of(call->scratch, call->node, call->in, to)};
    if (resampling.mode == RESIZE_NEAREST)
        pick_nearest(call);
    else
        store_floats(call->out[0], interpolate(call, &resampling));
    return GOPT_OK;
}

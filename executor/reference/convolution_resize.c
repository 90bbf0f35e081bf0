/* Resizing, one axis at a time. ONNX and TensorFlow differ only in where each sample falls. Those positions
 * are worked out in float and in each framework's order, since a tie decides which pixel is the nearest. */
#include "executor/reference/layers.h"
#include "graph/shapes/resize.h"

#include <math.h>
#include <string.h>

/* How one axis is sampled. */
typedef struct {
    double *positions; /* in the input, for each index of the result; NULL if the axis stays as it is */
    double narrowing;  /* below 1 where antialiasing widens the filter */
} Samples;

typedef struct {
    ResizeMode mode;
    double cubic_a;
    bool exclude_outside; /* otherwise the edge repeats */
    Samples axis[MAX_RANK];
} Resampling;

static void pick_nearest(Call *call, const Resampling *resampling)
{
    const Tensor *x = call->in[0];
    Tensor *y = call->out[0];
    int64_t strides[MAX_RANK], index[MAX_RANK] = {0}, to = 0;
    broadcast_strides(&x->type, x->type.rank, strides);
    do {
        int64_t from = 0;
        for (int axis = 0; axis < x->type.rank; axis++) {
            const double *positions = resampling->axis[axis].positions;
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
    const Samples *samples = &resampling->axis[axis];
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
            if (resampling->axis[axis].positions &&
                growing == (call->out[0]->type.dims[axis] > call->in[0]->type.dims[axis]))
                values = interpolate_axis(call, resampling, values, &type, axis);
    return values;
}

static float onnx_position(ResizeCoordinates coordinates, const struct ResizeAxis *axis, float at, float from,
                           float to)
{
    float centered = (at + 0.5F) / axis->scale - 0.5F;
    switch (coordinates) {
    case COORDINATES_SYMMETRIC:
        return (float)(from / 2 * (1 - to / (axis->scale * from)) + (at + 0.5) / axis->scale - 0.5);
    case COORDINATES_PYTORCH: return to > 1 ? centered : 0;
    case COORDINATES_CORNERS: return to > 1 ? at * (from - 1) / (axis->length - 1) : 0;
    case COORDINATES_ASYMMETRIC: return at / axis->scale;
    case COORDINATES_SHIFTED: return (at + 0.5F) / axis->scale;
    case COORDINATES_CROP:
        return to > 1 ? axis->start * (from - 1) + at * (axis->end - axis->start) * (from - 1) / (to - 1)
                      : (axis->start + axis->end) / 2 * (from - 1);
    default: return centered;
    }
}

static double round_position(ResizeRounding rounding, double position)
{
    if (rounding == ROUNDING_HALF_DOWN || rounding == ROUNDING_UP)
        return ceil(position - (rounding == ROUNDING_UP ? 0 : 0.5));
    return floor(position + (rounding == ROUNDING_DOWN ? 0 : 0.5));
}

static Resampling plan_onnx(Call *call)
{
    const Node *node = call->node;
    Resizing resizing;
    resizing_infer(replay_inference(call->scratch, node, call->in), &resizing);
    ResizeCoordinates coordinates = word_index(node, "coordinates", RESIZE_COORDINATES);
    Resampling resampling = {word_index(node, "mode", RESIZE_MODES), attr_float(node, "cubic_a"),
                             attr_int(node, "exclude_outside")};

    for (int axis = 0; axis < resizing.type.rank; axis++) {
        const struct ResizeAxis *asked = &resizing.axis[axis];
        int64_t from = call->in[0]->type.dims[axis], to = resizing.type.dims[axis];
        if (from == to && asked->scale == 1 && asked->start == 0 && asked->end == 1)
            continue;
        Samples *samples = &resampling.axis[axis];
        *samples = (Samples){zero_floats(call, to), attr_int(node, "antialias") ? fmin(asked->scale, 1) : 1};
        for (int64_t i = 0; i < to; i++)
            samples->positions[i] = onnx_position(coordinates, asked, (float)i, (float)from, (float)to);
    }
    return resampling;
}

static Resampling round_positions(Call *call, Resampling resampling)
{
    ResizeRounding rounding = word_index(call->node, "rounding", RESIZE_ROUNDINGS);
    const Type *type = &call->out[0]->type;
    for (int axis = 0; axis < type->rank; axis++)
        for (int64_t i = 0; resampling.axis[axis].positions && i < type->dims[axis]; i++)
            resampling.axis[axis].positions[i] = round_position(rounding, resampling.axis[axis].positions[i]);
    return resampling;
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
        const double *positions = resampling->axis[axis].positions;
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
    Resampling resampling = plan_onnx(call);
    if (resampling.mode == RESIZE_NEAREST)
        pick_nearest(call, (Resampling[]){round_positions(call, plan_onnx(call))});
    else
        store_interpolated(call, &resampling, interpolate(call, &resampling));
    if (attr_is(call->node, "coordinates", "tf_crop_and_resize"))
        extrapolate(call, &resampling);
    return GOPT_OK;
}

static double *tensorflow_positions(Call *call, ResizeMode mode, int64_t from, int64_t to)
{
    const float table_steps = 1024; /* its cubic weights come from a table */
    bool corners = attr_int(call->node, "align_corners"), half_pixel = attr_int(call->node, "half_pixel");
    float step = corners && to > 1 ? (float)(from - 1) / (float)(to - 1) : (float)from / (float)to;
    double *positions = zero_floats(call, to);
    for (int64_t i = 0; i < to; i++) {
        float position = ((float)i + (half_pixel ? 0.5F : 0)) * step;
        if (mode == RESIZE_NEAREST) {
            positions[i] = corners ? roundf(position) : floorf(position);
            continue;
        }
        position -= half_pixel ? 0.5F : 0;
        positions[i] = mode == RESIZE_CUBIC ? rintf(position * table_steps) / table_steps : position;
    }
    return positions;
}

Status ref_resize_image(Call *call)
{
    const Type *from = &call->in[0]->type, *to = &call->out[0]->type;
    if (!type_count(to))
        return GOPT_OK;
    bool half_pixel = attr_int(call->node, "half_pixel");
    Resampling resampling = {word_index(call->node, "mode", RESIZE_MODES), half_pixel ? -0.5 : -0.75,
                             half_pixel};
    for (int axis = 0; axis < to->rank; axis++)
        if (from->dims[axis] != to->dims[axis])
            resampling.axis[axis] =
                (Samples){tensorflow_positions(call, resampling.mode, from->dims[axis], to->dims[axis]), 1};
    if (resampling.mode == RESIZE_NEAREST)
        pick_nearest(call, &resampling);
    else
        store_floats(call->out[0], interpolate(call, &resampling));
    return GOPT_OK;
}

/* ONNX and TensorFlow resize alike but for where each sample falls. Those positions are worked out in float
 * and in each framework's order, since a tie decides which pixel is the nearest. */
#include "graph/shapes/layers.h"
#include "graph/shapes/resize.h"

#include <math.h>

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

static double *tensorflow_positions(Arena *arena, const Node *node, int64_t from, int64_t to)
{
    ResizeMode mode = word_index(node, "mode", RESIZE_MODES);
    const float table_steps = 1024; /* its cubic weights come from a table */
    bool corners = attr_int(node, "align_corners"), half_pixel = attr_int(node, "half_pixel");
    float step = corners && to > 1 ? (float)(from - 1) / (float)(to - 1) : (float)from / (float)to;
    double *positions = NEW_ARRAY(arena, double, to);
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

static Sampling onnx_sampling(Arena *arena, const Node *node, const Tensor *const *in)
{
    Resizing resizing;
    resizing_infer(replay_inference(arena, node, in), &resizing);
    ResizeCoordinates coordinates = word_index(node, "coordinates", RESIZE_COORDINATES);
    Sampling sampling = {0};
    for (int axis = 0; axis < resizing.type.rank; axis++) {
        const struct ResizeAxis *asked = &resizing.axis[axis];
        int64_t from = in[0]->type.dims[axis], to = resizing.type.dims[axis];
        if (from == to && asked->scale == 1 && asked->start == 0 && asked->end == 1)
            continue;
        Samples *samples = &sampling.axis[axis];
        *samples =
            (Samples){NEW_ARRAY(arena, double, to), attr_int(node, "antialias") ? fmin(asked->scale, 1) : 1};
        for (int64_t i = 0; i < to; i++)
            samples->positions[i] = onnx_position(coordinates, asked, (float)i, (float)from, (float)to);
    }
    return sampling;
}

Sampling sampling_of(Arena *arena, const Node *node, const Tensor *const *in, const Type *result)
{
    if (node->op == OP_RESIZE)
        return onnx_sampling(arena, node, in);
    Sampling sampling = {0};
    for (int axis = 0; axis < result->rank; axis++) {
        int64_t from = in[0]->type.dims[axis], to = result->dims[axis];
        if (from != to)
            sampling.axis[axis] = (Samples){tensorflow_positions(arena, node, from, to), 1};
    }
    return sampling;
}

Sampling sampling_of_nearest(Arena *arena, const Node *node, const Tensor *const *in, const Type *result)
{
    Sampling sampling = sampling_of(arena, node, in, result);
    if (node->op != OP_RESIZE)
        return sampling;
    ResizeRounding rounding = word_index(node, "rounding", RESIZE_ROUNDINGS);
    for (int axis = 0; axis < result->rank; axis++)
        for (int64_t i = 0; sampling.axis[axis].positions && i < result->dims[axis]; i++)
            sampling.axis[axis].positions[i] = round_position(rounding, sampling.axis[axis].positions[i]);
    return sampling;
}

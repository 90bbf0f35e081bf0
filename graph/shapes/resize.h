/* What a Resize does to each axis, with its operands resolved. */
#ifndef GRAPH_SHAPES_RESIZE_H
#define GRAPH_SHAPES_RESIZE_H

#include "graph/shape.h"

/* Each list of words is in the order of its enum. */
#define RESIZE_MODES "nearest linear cubic"
typedef enum { RESIZE_NEAREST, RESIZE_LINEAR, RESIZE_CUBIC } ResizeMode;

#define RESIZE_COORDINATES                                                                                   \
    "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric tf_half_pixel_for_nn "      \
    "tf_crop_and_resize"
typedef enum {
    COORDINATES_HALF_PIXEL,
    COORDINATES_SYMMETRIC,
    COORDINATES_PYTORCH,
    COORDINATES_CORNERS,
    COORDINATES_ASYMMETRIC,
    COORDINATES_SHIFTED,
    COORDINATES_CROP
} ResizeCoordinates;

#define RESIZE_ROUNDINGS "round_prefer_floor round_prefer_ceil floor ceil"
typedef enum { ROUNDING_HALF_DOWN, ROUNDING_HALF_UP, ROUNDING_DOWN, ROUNDING_UP } ResizeRounding;

/* Floats, because the frameworks' results depend on how those round. Before a run, only `type` holds. */
typedef struct {
    Type type; /* the result's */
    struct ResizeAxis {
        float scale;
        float length;     /* the result's size, before a given scale's product is truncated */
        float start, end; /* the region, as shares of the input */
    } axis[MAX_RANK];
} Resizing;

Status resizing_infer(Inference *inference, Resizing *resizing);

/* How one axis is sampled. */
typedef struct {
    double *positions; /* in the input, for each index of the result; NULL if the axis stays as it is */
    double narrowing;  /* below 1 where antialiasing widens the filter */
} Samples;

typedef struct {
    Samples axis[MAX_RANK];
} Sampling;

/* For the kernels of Resize and ResizeImage. The second gives whole numbers. Either may lie outside the
 * input. */
Sampling sampling_of(Arena *arena, const Node *node, const Tensor *const *in, const Type *result);
Sampling sampling_of_nearest(Arena *arena, const Node *node, const Tensor *const *in, const Type *result);

#endif

/* The geometry of an op that slides a window, with its attributes resolved.
 *
 * It always describes the forward op: the window slides over `input`, and `output` has one position for each
 * of its stops. So ConvTranspose and the pools' gradients give `input` and take `output`. */
#ifndef GRAPH_SHAPES_WINDOW_H
#define GRAPH_SHAPES_WINDOW_H

#include "graph/shape.h"

enum { MAX_SPATIAL = 3 };

/* Tap k of stop p reads the input at p * stride - before + k * dilation. `after` is the padding that was
 * asked for: under `ceil_mode` the last stop may overhang it, and otherwise it may stay short of it. */
typedef struct {
    Dim input, output, kernel;
    Dim stride, dilation; /* 1 for a dense window */
    Dim before, after;
} WindowAxis;

/* Of an input that is not empty. */
static inline bool may_hold_only_padding(const WindowAxis *axis)
{
    return axis->dilation > 1 || axis->before >= axis->kernel || axis->after >= axis->kernel;
}

typedef enum { FILTER_OIHW, FILTER_HWIO, FILTER_HWCM } FilterLayout;

typedef struct {
    int spatial; /* how many axes; -1 if that is unknown */
    bool channels_last;
    FilterLayout filter; /* in memory, hwcm is hwio with one input channel to a group */
    Dim batch;
    Dim input_channels, output_channels; /* of all groups together */
    Dim groups; /* a pool has one for each output channel; only MaxPool's can hold several input channels */
    WindowAxis axis[MAX_SPATIAL]; /* those past `spatial` have size 1 */
} Window;

/* For a convolution, a pool, a gradient of either, MaxUnpool or ExtractPatches. Checks the images and the
 * filter against each other. */
Status window_infer(Inference *inference, Window *window);

/* The same for a kernel, whose operands the shape rule has accepted: every field is a number. */
Window window_of(const Node *node, const Tensor *const *operands);

Type window_input_type(const Window *window, DType dtype);
Type window_output_type(const Window *window, DType dtype);

#endif

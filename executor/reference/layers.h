/* What the kernels of convolutions, normalizations and matrix products share. */
#ifndef EXECUTOR_REFERENCE_LAYERS_H
#define EXECUTOR_REFERENCE_LAYERS_H

#include "executor/reference/reference.h"
#include "graph/perm.h"
#include "graph/shapes/layers.h"
#include "graph/shapes/window.h"

double *zero_floats(Call *call, int64_t count);
double *load_floats_or_zeros(Call *call, int slot, int64_t count); /* for an optional operand */
void store_result(Call *call, int port, const double *values);     /* if the node has that result */
void move_element(Tensor *to, int64_t to_index, const Tensor *from, int64_t from_index);

Perm perm_swapping(int rank, int first, int second);

/* A tensor's elements in the order of a transpose, and back again. */
double *load_permuted(Call *call, const Tensor *tensor, Perm perm);
void store_permuted(Call *call, Tensor *tensor, Perm perm, const double *values);

/* For each index of a shape in row-major order, its offset under `strides`. */
int64_t *strided_offsets(Call *call, int rank, const Dim *dims, const int64_t *strides);
/* For each element of `whole`, the element of `part` that broadcasts to it. */
int64_t *broadcast_offsets(Call *call, const Type *part, const Type *whole);
double *load_broadcast(Call *call, const Tensor *tensor, const Type *whole);

double clamp(double x, double low, double high);    /* NaN stays */
int64_t clamp_index(double position, int64_t size); /* NaN gives 0 */
double cubic_weight(double distance, double a);     /* Keys' interpolation filter */
void add_scaled(double *restrict sum, double factor, const double *restrict terms, int64_t count);
double dot_product(const double *a, const double *b, int64_t count);
void softmax(double *values, int64_t count, int64_t stride);
void log_softmax(double *values, int64_t count, int64_t stride);

/* One element of a window, and where in the input image it lies. Both count row by row. */
typedef struct {
    int64_t element, position;
} Tap;

/* Visits the stops of a window in order, in one image. */
typedef struct {
    Window window;
    int64_t inputs, outputs, elements; /* how many positions each image has, and the window */
    int64_t stop;                      /* the current position in the output */
    Tap *taps;                         /* those that lie inside the input, in order */
    int64_t tap_count;
    double padded_count; /* with those in the padding */
} Slider;

Slider slider_new(Call *call);
bool slider_next(Slider *slider); /* false after the last stop; it then starts over */

#endif

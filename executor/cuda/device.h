/* Every call to the device goes through this table. The module in executor/cuda/module/ fills it in, and
 * nothing else in executor/ includes a header of NVIDIA's. */
#ifndef EXECUTOR_CUDA_DEVICE_H
#define EXECUTOR_CUDA_DEVICE_H

#include "executor/cuda/kernels/jobs.h"
#include "graph/error.h"

#include <stdbool.h>
#include <stddef.h>

/* Of the factors in convolutions and matrix products. */
typedef enum { PRECISION_FP32, PRECISION_TF32, PRECISION_FP16, PRECISION_BF16 } Precision;

/* y = a b for each of `count` row-major float matrices. The addresses are y, a and b. */
typedef struct {
    Precision precision;
    int32_t count, rows, depth, columns;
    int32_t transpose_a, transpose_b;
    int32_t a_stride, b_stride; /* from one matrix to the next; 0 if there is one for all */
} MatrixProduct;

typedef enum { CONVOLVE_FORWARD, CONVOLVE_TO_INPUT, CONVOLVE_TO_FILTER } Direction;

/* Its addresses. The first is the one of input, filter and output that it makes, and the next two are the
 * others in that order. */
enum {
    CONVOLVED,
    FIRST_FACTOR,
    SECOND_FACTOR,
    CONVOLUTION_BIAS,
    CONVOLUTION_RESIDUAL,
    CONVOLUTION_WORKSPACE
};

/* The sizes are the forward op's. Images are NCHW and the filter is OIHW, or else NHWC and OHWI. The elements
 * are floats, but for the two half precisions. There is no padding between the members, so memcmp() compares
 * two. */
typedef struct {
    Direction direction;
    Precision precision;
    int32_t channels_last, spatial; /* 2 or 3 */
    int32_t batch, input_channels, output_channels, groups;
    struct ConvolutionAxis {
        int32_t input, output, kernel, stride, dilation, pad; /* on both sides */
    } axis[WINDOW_AXES];
    int32_t fused, has_residual, has_relu; /* forward only: a bias, a residual before it, a Relu after it */
} Convolution;

enum { MAX_ENGINES = 8 };

/* Ways to run one convolution, the likeliest first. They last as long as the device. */
typedef struct {
    int count;
    struct Engine {
        void *plan;
        int64_t workspace_bytes;
    } at[MAX_ENGINES];
} Engines;

typedef struct Device Device;
typedef enum { ON_DEVICE, PINNED_ON_HOST } MemoryKind;

/* A device has one stream, and all work goes to it in order. A failure is GOPT_DEVICE_FAILED. */
typedef struct {
    Status (*probe)(Error *err); /* GOPT_UNSUPPORTED without a driver or a device; so is `open` */
    Status (*open)(Device **out, Error *err);
    void (*close)(Device *device); /* its memory and graphs have been released */
    /* CUDA has a current device for each thread. This makes it the caller's, as every call needs it to be. */
    Status (*attach)(Device *device, Error *err);

    Status (*allocate)(Device *device, MemoryKind kind, int64_t bytes, void **out, Error *err);
    Status (*release)(Device *device, MemoryKind kind, void *memory, Error *err); /* no work still needs it */
    /* Finds up to `wanted`; none is no failure. */
    Status (*find_engines)(Device *device, const Convolution *convolution, int wanted, Engines *out,
                           Error *err);

    /* These start work, and do not wait for it. */
    Status (*upload)(Device *device, void *to, const void *from, int64_t bytes, Error *err);
    Status (*download)(Device *device, void *to, const void *from, int64_t bytes, Error *err);
    Status (*launch)(Device *device, const KernelJob *job, const Addresses *data, Error *err);
    Status (*multiply)(Device *device, const MatrixProduct *product, const Addresses *data, Error *err);
    Status (*convolve)(Device *device, void *plan, const Addresses *data, Error *err);
    Status (*wait)(Device *device, Error *err);

    /* Between the first two, work is put in a graph instead of being started. */
    Status (*begin_capture)(Device *device, Error *err);
    Status (*end_capture)(Device *device, void **graph, Error *err); /* capturing ends even if it fails */
    Status (*replay)(Device *device, void *graph, Error *err);
    Status (*drop_graph)(Device *device, void *graph, Error *err);

    /* The device's own time for the work between the two. The second waits for it. */
    Status (*start_timer)(Device *device, Error *err);
    Status (*stop_timer)(Device *device, double *seconds, Error *err);
} DeviceCalls;

#endif

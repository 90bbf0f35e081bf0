/* The work of the device's double: our kernels' bodies, and plain loops in place of cuBLAS and cuDNN. */
#include "cuda/double.h"
#include "executor/cuda/kernels/bodies.h"
#include "support/testing.h"

#include <stdlib.h>

/* Threads take their turns backwards in every other block, so that one which leans on another's order shows.
 */
void run_grid(const KernelJob *job, const Addresses *data)
{
    assert_true(job->blocks > 0 && job->shared_bytes <= 48 << 10);
    void *shared = malloc(job->shared_bytes + !job->shared_bytes);
    assert_non_null(shared);
    for (uint32_t block = 0; block < job->blocks; block++) {
        memset(shared, 0xff, job->shared_bytes);
        for (int32_t phase = 0; phase < job->phases; phase++) {
            for (uint32_t turn = 0; turn < BLOCK_THREADS; turn++) {
                Thread thread = {block, block % 2 ? BLOCK_THREADS - 1 - turn : turn, phase, shared};
                switch (job->kind) {
#define RUN_BODY(id, name, Job)                                                                              \
    case KERNEL_##id: name##_body(&job->name, data, thread); break;
                    EACH_KERNEL(RUN_BODY)
                }
            }
        }
    }
    free(shared);
}

static double factor(float value, Precision precision)
{
    switch (precision) {
    case PRECISION_TF32: return float_of((bits_of(value) + 0x1000) & ~0x1fffU);
    case PRECISION_FP16: return from_f16(to_f16(value));
    case PRECISION_BF16: return float_of((uint32_t)to_bf16(value) << 16);
    default: return value;
    }
}

void multiply_plainly(const MatrixProduct *product, const Addresses *data)
{
    float *y = data->at[0];
    int rows = product->rows, depth = product->depth, columns = product->columns;
    for (int n = 0; n < product->count; n++) {
        const float *a = (float *)data->at[1] + n * product->a_stride,
                    *b = (float *)data->at[2] + n * product->b_stride;
        for (int i = 0; i < rows * columns; i++) {
            double sum = 0;
            for (int k = 0, row = i / columns, column = i % columns; k < depth; k++)
                sum +=
                    factor(a[product->transpose_a ? k * rows + row : row * depth + k], product->precision) *
                    factor(b[product->transpose_b ? column * depth + k : k * columns + column],
                           product->precision);
            *y++ = (float)sum;
        }
    }
}

enum { INPUT, FILTER, OUTPUT };

typedef struct {
    int outer, channels, area;
} Extent;

static int offset_in(const Convolution *convolution, Extent extent, int outer, int channel, int position)
{
    return convolution->channels_last ? (outer * extent.area + position) * extent.channels + channel
                                      : (outer * extent.channels + channel) * extent.area + position;
}

/* -1 in the padding. */
static int position_under(const Convolution *convolution, int stop, int tap)
{
    int position = 0, stride = 1;
    for (int i = convolution->spatial - 1; i >= 0; i--) {
        const struct ConvolutionAxis *axis = &convolution->axis[i];
        int at = stop % axis->output * axis->stride + tap % axis->kernel * axis->dilation - axis->pad;
        if (at < 0 || at >= axis->input)
            return -1;
        position += at * stride;
        stride *= axis->input;
        stop /= axis->output;
        tap /= axis->kernel;
    }
    return position;
}

static Element element_of(const Convolution *convolution)
{
    Precision precision = convolution->precision;
    return precision == PRECISION_FP16   ? ELEMENT_F16
           : precision == PRECISION_BF16 ? ELEMENT_BF16
                                         : ELEMENT_F32;
}

/* For one stop, one tap and one image, over all the channels. */
static void accumulate(const Convolution *convolution, const Addresses *data, const Extent *extents, int made,
                       int image, const int *positions, double *sums)
{
    int depth = extents[FILTER].channels, width = convolution->output_channels / convolution->groups;
    for (int o = 0; o < convolution->output_channels; o++) {
        for (int i = 0; i < depth; i++) {
            int at[] = {
                offset_in(convolution, extents[INPUT], image, o / width * depth + i, positions[INPUT]),
                offset_in(convolution, extents[FILTER], o, i, positions[FILTER]),
                offset_in(convolution, extents[OUTPUT], image, o, positions[OUTPUT])};
            double term = 1;
            for (int role = INPUT, next = FIRST_FACTOR; role <= OUTPUT; role++)
                if (role != made)
                    term *= factor(read_element(data->at[next++], element_of(convolution), at[role]),
                                   convolution->precision);
            sums[at[made]] += term;
        }
    }
}

void convolve_plainly(const Convolution *convolution, const Addresses *data)
{
    int channels = convolution->output_channels;
    Extent extents[] = {{convolution->batch, convolution->input_channels, 1},
                        {channels, convolution->input_channels / convolution->groups, 1},
                        {convolution->batch, channels, 1}};
    for (const struct ConvolutionAxis *axis = convolution->axis;
         axis < convolution->axis + convolution->spatial; axis++) {
        assert_int_equal(
            axis->output,
            (axis->input + 2 * axis->pad - (axis->kernel - 1) * axis->dilation - 1) / axis->stride + 1);
        extents[INPUT].area *= axis->input;
        extents[FILTER].area *= axis->kernel;
        extents[OUTPUT].area *= axis->output;
    }
    int made = convolution->direction == CONVOLVE_FORWARD    ? OUTPUT
               : convolution->direction == CONVOLVE_TO_INPUT ? INPUT
                                                             : FILTER;
    int count = extents[made].outer * extents[made].channels * extents[made].area;
    double *sums = calloc(count, sizeof *sums);
    assert_non_null(sums);
    for (int stop = 0; stop < extents[OUTPUT].area; stop++) {
        for (int tap = 0; tap < extents[FILTER].area; tap++) {
            int positions[] = {position_under(convolution, stop, tap), tap, stop};
            for (int image = 0; positions[INPUT] >= 0 && image < convolution->batch; image++)
                accumulate(convolution, data, extents, made, image, positions, sums);
        }
    }
    const float *bias = data->at[CONVOLUTION_BIAS], *residual = data->at[CONVOLUTION_RESIDUAL];
    for (int i = 0; i < count; i++) {
        if (convolution->fused)
            sums[i] += (convolution->has_residual ? residual[i] : 0) +
                       bias[(convolution->channels_last ? i : i / extents[OUTPUT].area) % channels];
        if (convolution->has_relu)
            sums[i] = sums[i] < 0 ? 0 : sums[i];
        write_element(data->at[CONVOLVED], element_of(convolution), i, (float)sums[i]);
    }
    free(sums);
}

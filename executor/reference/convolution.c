/* Convolution and its two gradients. All three visit the same triples of an input pixel, a slice of the
 * filter and an output pixel, and differ in which of the three they add to. */
#include "executor/reference/layers.h"

/* Images are channels-last here, and the filter is hwio. */
typedef struct {
    double *input, *filter, *output;
} Triple;

/* Works on one group, whose slice of the filter is a matrix with rows `row_stride` apart. */
typedef void Accumulate(Triple at, int64_t rows, int64_t columns, int64_t row_stride);

static void add_to_output(Triple at, int64_t rows, int64_t columns, int64_t row_stride)
{
    for (int64_t i = 0; i < rows; i++)
        add_scaled(at.output, at.input[i], at.filter + i * row_stride, columns);
}

static void add_to_input(Triple at, int64_t rows, int64_t columns, int64_t row_stride)
{
    for (int64_t i = 0; i < rows; i++)
        at.input[i] += dot_product(at.filter + i * row_stride, at.output, columns);
}

static void add_to_filter(Triple at, int64_t rows, int64_t columns, int64_t row_stride)
{
    for (int64_t i = 0; i < rows; i++)
        add_scaled(at.filter + i * row_stride, at.input[i], at.output, columns);
}

static void convolve(Slider *slider, Triple all, Accumulate *accumulate)
{
    const Window *window = &slider->window;
    if (!window->input_channels || !window->output_channels)
        return;
    int64_t rows = window->input_channels / window->groups,
            columns = window->output_channels / window->groups;
    for (int64_t n = 0; n < window->batch; n++) {
        while (slider_next(slider)) {
            for (const Tap *tap = slider->taps; tap < slider->taps + slider->tap_count; tap++) {
                Triple at = {
                    all.input + (n * slider->inputs + tap->position) * window->input_channels,
                    all.filter + tap->element * rows * window->output_channels,
                    all.output + (n * slider->outputs + slider->stop) * window->output_channels,
                };
                for (int64_t g = 0; g < window->groups; g++)
                    accumulate(
                        (Triple){at.input + g * rows, at.filter + g * columns, at.output + g * columns}, rows,
                        columns, window->output_channels);
            }
        }
    }
}

static Perm image_order(const Window *window)
{
    int rank = window->spatial + 2;
    return window->channels_last ? perm_identity(rank) : perm_to_channels_last(rank);
}

static Perm filter_order(const Window *window)
{
    Perm perm = perm_identity(window->spatial + 2);
    if (window->filter == FILTER_OIHW)
        for (int i = 0; i < perm.rank; i++)
            perm.axis[i] = (int8_t)(i < window->spatial ? i + 2 : perm.rank - 1 - i);
    return perm;
}

/* The result, as the bias alone would make it. */
static double *start_from_bias(Call *call, int64_t channels)
{
    int64_t count = tensor_count(call->out[0]);
    const double *bias = load_floats_or_zeros(call, 2, channels);
    double *image = zero_floats(call, count);
    for (int64_t i = 0; i < count; i++)
        image[i] = bias[i % channels];
    return image;
}

Status ref_conv(Call *call)
{
    Slider slider = slider_new(call);
    Perm order = image_order(&slider.window);
    Triple all = {
        .input = load_permuted(call, call->in[0], order),
        .filter = load_permuted(call, call->in[1], filter_order(&slider.window)),
        .output = start_from_bias(call, slider.window.output_channels),
    };
    convolve(&slider, all, add_to_output);
    store_permuted(call, call->out[0], order, all.output);
    return GOPT_OK;
}

Status ref_conv_transpose(Call *call)
{
    Slider slider = slider_new(call);
    Perm order = image_order(&slider.window);
    Triple all = {
        .input = start_from_bias(call, slider.window.input_channels),
        .filter = load_permuted(call, call->in[1], filter_order(&slider.window)),
        .output = load_permuted(call, call->in[0], order),
    };
    convolve(&slider, all, add_to_input);
    store_permuted(call, call->out[0], order, all.input);
    return GOPT_OK;
}

Status ref_conv_filter_grad(Call *call)
{
    Slider slider = slider_new(call);
    Triple all = {
        .input = load_permuted(call, call->in[0], image_order(&slider.window)),
        .filter = zero_floats(call, tensor_count(call->out[0])),
        .output = load_permuted(call, call->in[2], image_order(&slider.window)),
    };
    convolve(&slider, all, add_to_filter);
    store_permuted(call, call->out[0], filter_order(&slider.window), all.filter);
    return GOPT_OK;
}

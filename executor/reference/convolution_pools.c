/* Pools, their gradients, and the other ops that slide a window without a filter. */
#include "executor/reference/layers.h"
#include "executor/reference/rows.h"

#include <float.h>
#include <math.h>

/* One element of the output and the elements of the input under its window, all by their offsets. */
typedef struct {
    Slider slider;
    int64_t image, channel;
    int64_t output;
    int64_t *inputs, count;
} Pool;

static Pool pool_new(Call *call)
{
    Pool pool = {.slider = slider_new(call)};
    const Window *window = &pool.slider.window;
    pool.channel = window->output_channels - 1;
    pool.image = window->output_channels && pool.slider.outputs ? 0 : window->batch;
    pool.inputs = NEW_ARRAY(call->scratch, int64_t, pool.slider.inputs * window->input_channels);
    return pool;
}

static int64_t pool_offset(const Pool *pool, int64_t position, int64_t positions, int64_t channel,
                           int64_t channels)
{
    if (pool->slider.window.channels_last)
        return (pool->image * positions + position) * channels + channel;
    return (pool->image * channels + channel) * positions + position;
}

static bool pool_next(Pool *pool)
{
    Slider *slider = &pool->slider;
    const Window *window = &slider->window;
    if (++pool->channel == window->output_channels) {
        pool->channel = 0;
        while (pool->image < window->batch && !slider_next(slider))
            pool->image++;
    }
    if (pool->image == window->batch)
        return false;

    int64_t depth = window->input_channels / window->groups;
    pool->output = pool_offset(pool, slider->stop, slider->outputs, pool->channel, window->output_channels);
    pool->count = 0;
    for (int64_t t = 0; t < slider->tap_count; t++)
        for (int64_t c = pool->channel * depth; c < (pool->channel + 1) * depth; c++)
            pool->inputs[pool->count++] =
                pool_offset(pool, slider->taps[t].position, slider->inputs, c, window->input_channels);
    return true;
}

/* Wide integers that round to the same double are told apart by their bits. */
static bool exceeds(const Tensor *x, const double *values, int64_t a, int64_t b)
{
    if (values[a] == values[b] && (x->type.dtype == DT_I64 || x->type.dtype == DT_U64))
        return (uint64_t)tensor_int(x, a) > (uint64_t)tensor_int(x, b);
    return values[a] > values[b] || (isnan(values[b]) && !isnan(values[a]));
}

/* The first largest element, which is NaN only if all are; -1 for a window that holds only padding. */
static int64_t find_largest(const Pool *pool, const Tensor *x, const double *values)
{
    int64_t best = -1;
    for (int64_t i = 0; i < pool->count; i++)
        if (best < 0 || exceeds(x, values, pool->inputs[i], best))
            best = pool->inputs[i];
    return best;
}

static int64_t to_column_major(const Slider *slider, int64_t offset)
{
    int64_t step = slider->window.channels_last ? slider->window.input_channels : 1;
    int64_t position = offset / step % slider->inputs, rest = position, reversed = 0;
    for (int i = MAX_SPATIAL - 1; i >= 0; i--) {
        int64_t size = slider->window.axis[i].input;
        reversed = reversed * size + rest % size;
        rest /= size;
    }
    return offset + (reversed - position) * step;
}

/* Both frameworks start a maximum from here, so neither NaN nor minus infinity comes out of one. */
static double lowest_finite(DType dtype)
{
    static const double floats[DT_COUNT] = {
        [DT_F16] = -65504, [DT_BF16] = -0x1.fep127, [DT_F32] = -FLT_MAX, [DT_F64] = -DBL_MAX};
    if (dtype_is_float(dtype))
        return floats[dtype];
    return dtype_is_unsigned(dtype) ? 0 : -ldexp(1, 8 * (int)dtype_size(dtype) - 1);
}

Status ref_max_pool(Call *call)
{
    const double *x = load_floats(call, call->in[0]);
    double lowest = lowest_finite(call->in[0]->type.dtype);
    Tensor *indices = call_result(call, 1);
    bool column_major = attr_int(call->node, "column_major"), per_image = attr_int(call->node, "per_image");
    for (Pool pool = pool_new(call); pool_next(&pool);) {
        int64_t best = find_largest(&pool, call->in[0], x);
        if (best >= 0 && x[best] >= lowest)
            move_element(call->out[0], pool.output, call->in[0], best);
        else
            tensor_set_float(call->out[0], pool.output, lowest);
        if (per_image && best >= 0)
            best %= tensor_count(call->in[0]) / call->in[0]->type.dims[0];
        if (indices)
            tensor_set_int(indices, pool.output,
                           column_major && best >= 0 ? to_column_major(&pool.slider, best) : best);
    }
    return GOPT_OK;
}

Status ref_avg_pool(Call *call)
{
    const double *x = load_floats(call, call->in[0]);
    bool count_padding = attr_int(call->node, "count_padding");
    for (Pool pool = pool_new(call); pool_next(&pool);) {
        double sum = 0, count = count_padding ? pool.slider.padded_count : (double)pool.count;
        for (int64_t i = 0; i < pool.count; i++)
            sum += x[pool.inputs[i]];
        tensor_set_float(call->out[0], pool.output, count ? sum / count : 0);
    }
    return GOPT_OK;
}

Status ref_lp_pool(Call *call)
{
    const double *x = load_floats(call, call->in[0]);
    double p = attr_float(call->node, "p");
    for (Pool pool = pool_new(call); pool_next(&pool);) {
        double sum = 0;
        for (int64_t i = 0; i < pool.count; i++)
            sum += pow(fabs(x[pool.inputs[i]]), p);
        tensor_set_float(call->out[0], pool.output, pow(sum, 1 / p));
    }
    return GOPT_OK;
}

Status ref_global_pool(Call *call)
{
    int64_t count = tensor_count(call->in[0]), outputs = tensor_count(call->out[0]);
    const double *x = load_floats(call, call->in[0]);
    const int64_t *output_of = broadcast_offsets(call, &call->out[0]->type, &call->in[0]->type);
    bool max = attr_is(call->node, "kind", "max"), lp = attr_is(call->node, "kind", "lp");
    double p = attr_float(call->node, "p"), *y = zero_floats(call, outputs);

    for (int64_t i = 0; max && i < outputs; i++)
        y[i] = -INFINITY;
    for (int64_t i = 0; i < count; i++) {
        double *result = &y[output_of[i]];
        if (!max)
            *result += lp ? pow(fabs(x[i]), p) : x[i];
        else if (x[i] > *result || isnan(x[i])) /* as in ReduceMax */
            *result = x[i];
    }
    for (int64_t i = 0; !max && i < outputs; i++)
        y[i] = lp ? pow(y[i], 1 / p) : y[i] / ((double)count / (double)outputs);
    store_floats(call->out[0], y);
    return GOPT_OK;
}

/* As on TensorFlow's CPU, the first of equal maxima takes the gradient, but in a volume each of them does. */
Status ref_max_pool_grad(Call *call)
{
    const double *x = load_floats(call, call->in[0]), *dy = load_floats(call, call->in[4]);
    double *dx = zero_floats(call, tensor_count(call->out[0]));
    for (Pool pool = pool_new(call); pool_next(&pool);) {
        int64_t best = find_largest(&pool, call->in[0], x);
        for (const int64_t *at = pool.inputs; at < pool.inputs + pool.count; at++)
            if (*at == best || (pool.slider.window.spatial == 3 && x[*at] == x[best]))
                dx[*at] += dy[pool.output];
    }
    store_floats(call->out[0], dx);
    return GOPT_OK;
}

Status ref_max_pool_grad_grad(Call *call)
{
    const double *x = load_floats(call, call->in[0]), *y = load_floats(call, call->in[3]);
    clear_elements(call->out[0]);
    for (Pool pool = pool_new(call); pool_next(&pool);) {
        int64_t i = 0;
        while (i < pool.count && x[pool.inputs[i]] != y[pool.output])
            i++;
        if (i < pool.count)
            move_element(call->out[0], pool.output, call->in[4], pool.inputs[i]);
    }
    return GOPT_OK;
}

Status ref_avg_pool_grad(Call *call)
{
    const double *dy = load_floats(call, call->in[0]);
    double *dx = zero_floats(call, tensor_count(call->out[0]));
    for (Pool pool = pool_new(call); pool_next(&pool);)
        for (int64_t i = 0; i < pool.count; i++)
            dx[pool.inputs[i]] += dy[pool.output] / (double)pool.count;
    store_floats(call->out[0], dx);
    return GOPT_OK;
}

/* Whether element `from` of x could have been pooled from element `to` of the result. */
static bool lies_under_window(const Window *window, const Type *result, int64_t from, int64_t to)
{
    for (int i = window->spatial - 1; i >= 0; i--) {
        const WindowAxis *axis = &window->axis[i];
        int64_t element = to % result->dims[i + 2] + axis->before - from % axis->output * axis->stride;
        if (element < 0 || element >= axis->kernel)
            return false;
        from /= axis->output;
        to /= result->dims[i + 2];
    }
    return from == to;
}

/* Indices count through the result. Where `output_shape` changes its shape, ONNX's own example counts through
 * the unchanged one instead, so indices that no pool could have given are refused there. */
Status ref_max_unpool(Call *call)
{
    Tensor *y = call->out[0];
    Window window = window_of(call->node, call->in);
    Type implied = window_input_type(&window, y->type.dtype);
    bool reshaped = !types_identical(&implied, &y->type);
    const int64_t *indices = load_ints(call, call->in[3]);
    clear_elements(y);
    for (int64_t i = 0, count = tensor_count(call->in[0]), limit = tensor_count(y); i < count; i++) {
        if (indices[i] < 0 || indices[i] >= limit)
            return FAIL(call->err, GOPT_INVALID, "index %lld is outside %s", (long long)indices[i],
                        type_text(&y->type).chars);
        if (reshaped && !lies_under_window(&window, &y->type, i, indices[i]))
            return FAIL(call->err, GOPT_UNSUPPORTED,
                        "index %lld is outside its window, and runtimes disagree on its meaning",
                        (long long)indices[i]);
        move_element(y, indices[i], call->in[0], i);
    }
    return GOPT_OK;
}

Status ref_extract_patches(Call *call)
{
    clear_elements(call->out[0]);
    for (Pool pool = pool_new(call); pool_next(&pool);) {
        int64_t channels = pool.slider.window.input_channels;
        int64_t patch = (pool.output - pool.channel) * pool.slider.elements;
        for (int64_t t = 0; t < pool.count; t++)
            move_element(call->out[0], patch + pool.slider.taps[t].element * channels + pool.channel,
                         call->in[0], pool.inputs[t]);
    }
    return GOPT_OK;
}

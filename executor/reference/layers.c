#include "executor/reference/layers.h"

#include <math.h>
#include <string.h>

double *zero_floats(Call *call, int64_t count)
{
    return NEW_ARRAY(call->scratch, double, count);
}

double *load_floats_or_zeros(Call *call, int slot, int64_t count)
{
    return call_operand(call, slot) ? load_floats(call, call->in[slot]) : zero_floats(call, count);
}

void store_result(Call *call, int port, const double *values)
{
    if (call_result(call, port))
        store_floats(call->out[port], values);
}

void move_element(Tensor *to, int64_t to_index, const Tensor *from, int64_t from_index)
{
    size_t size = dtype_size(from->type.dtype);
    memcpy((char *)to->data + to_index * size, (const char *)from->data + from_index * size, size);
}

Perm perm_swapping(int rank, int first, int second)
{
    Perm perm = perm_identity(rank);
    perm.axis[first] = (int8_t)second;
    perm.axis[second] = (int8_t)first;
    return perm;
}

double *load_permuted(Call *call, const Tensor *tensor, Perm perm)
{
    return load_floats(call, perm_is_identity(perm) ? tensor : tensor_permuted(call->scratch, tensor, perm));
}

void store_permuted(Call *call, Tensor *tensor, Perm perm, const double *values)
{
    if (perm_is_identity(perm)) {
        store_floats(tensor, values);
    } else if (tensor_count(tensor)) {
        Tensor *permuted = tensor_new(call->scratch, type_permuted(&tensor->type, perm));
        store_floats(permuted, values);
        memcpy(tensor->data, tensor_permuted(call->scratch, permuted, perm_inverse(perm))->data,
               tensor_bytes(tensor));
    }
}

int64_t *strided_offsets(Call *call, int rank, const Dim *dims, const int64_t *strides)
{
    int64_t count = dim_product(NULL, dims, rank), filled = 1;
    int64_t *offsets = NEW_ARRAY(call->scratch, int64_t, count);
    for (int axis = rank - 1; axis >= 0 && count; axis--) {
        for (int64_t i = filled; i < filled * dims[axis]; i++)
            offsets[i] = offsets[i - filled] + strides[axis];
        filled *= dims[axis];
    }
    return offsets;
}

int64_t *broadcast_offsets(Call *call, const Type *part, const Type *whole)
{
    int64_t strides[MAX_RANK];
    broadcast_strides(part, whole->rank, strides);
    return strided_offsets(call, whole->rank, whole->dims, strides);
}

double *load_broadcast(Call *call, const Tensor *tensor, const Type *whole)
{
    int64_t count = type_count(whole);
    const int64_t *source = broadcast_offsets(call, &tensor->type, whole);
    double *part = load_floats(call, tensor), *values = zero_floats(call, count);
    for (int64_t i = 0; i < count; i++)
        values[i] = part[source[i]];
    return values;
}

double clamp(double x, double low, double high)
{
    return x < low ? low : x > high ? high : x;
}

int64_t clamp_index(double position, int64_t size)
{
    return position > 0 ? (int64_t)fmin(position, (double)(size - 1)) : 0;
}

double cubic_weight(double distance, double a)
{
    double x = fabs(distance);
    if (x <= 1)
        return ((a + 2) * x - (a + 3)) * x * x + 1;
    return x < 2 ? a * (((x - 5) * x + 8) * x - 4) : 0;
}

void add_scaled(double *restrict sum, double factor, const double *restrict terms, int64_t count)
{
    int64_t i = 0;
    for (; i + 4 <= count; i += 4) /* blocks of a fixed length are what compilers vectorize at -O2 */
        for (int k = 0; k < 4; k++)
            sum[i + k] += factor * terms[i + k];
    for (; i < count; i++)
        sum[i] += factor * terms[i];
}

double dot_product(const double *a, const double *b, int64_t count)
{
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

void log_softmax(double *values, int64_t count, int64_t stride)
{
    double largest = -INFINITY, sum = 0;
    for (int64_t i = 0; i < count; i++)
        largest = fmax(largest, values[i * stride]);
    for (int64_t i = 0; i < count; i++)
        sum += exp(values[i * stride] - largest);
    double log_sum = log(sum);
    for (int64_t i = 0; i < count; i++)
        values[i * stride] = values[i * stride] - largest - log_sum;
}

void softmax(double *values, int64_t count, int64_t stride)
{
    log_softmax(values, count, stride);
    for (int64_t i = 0; i < count; i++)
        values[i * stride] = exp(values[i * stride]);
}

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

Slider slider_new(Call *call)
{
    Slider slider = {
        .window = window_of(call->node, call->in), .inputs = 1, .outputs = 1, .elements = 1, .stop = -1};
    int64_t most_taps = 1;
    for (int i = 0; i < MAX_SPATIAL; i++) {
        const WindowAxis *axis = &slider.window.axis[i];
        slider.inputs *= axis->input;
        slider.outputs *= axis->output;
        slider.elements *= axis->kernel;
        most_taps *= smaller(axis->kernel, axis->input);
    }
    slider.taps = NEW_ARRAY(call->scratch, Tap, most_taps);
    return slider;
}

/* How many of the window's elements lie before `limit`, when the first is at `start`. */
static int64_t elements_before(const WindowAxis *axis, int64_t start, int64_t limit)
{
    return limit <= start ? 0 : smaller(axis->kernel, (limit - start - 1) / axis->dilation + 1);
}

bool slider_next(Slider *slider)
{
    if (++slider->stop == slider->outputs) {
        slider->stop = -1;
        return false;
    }
    const WindowAxis *axis = slider->window.axis;
    int64_t start[MAX_SPATIAL], first[MAX_SPATIAL], inside[MAX_SPATIAL], rest = slider->stop;
    slider->tap_count = 1;
    slider->padded_count = 1;
    for (int i = MAX_SPATIAL - 1; i >= 0; i--) {
        start[i] = rest % axis[i].output * axis[i].stride - axis[i].before;
        rest /= axis[i].output;
        first[i] = elements_before(&axis[i], start[i], 0);
        inside[i] = elements_before(&axis[i], start[i], axis[i].input) - first[i];
        slider->tap_count *= inside[i];
        slider->padded_count *= (double)elements_before(&axis[i], start[i], axis[i].input + axis[i].after);
    }

    int64_t index[MAX_SPATIAL] = {0};
    for (int64_t t = 0; t < slider->tap_count; t++, next_index(index, inside, MAX_SPATIAL)) {
        Tap tap = {0};
        for (int i = 0; i < MAX_SPATIAL; i++) {
            int64_t element = first[i] + index[i];
            tap.element = tap.element * axis[i].kernel + element;
            tap.position = tap.position * axis[i].input + start[i] + element * axis[i].dilation;
        }
        slider->taps[t] = tap;
    }
    return true;
}

#include "executor/cpu/kernels/functions.h"
#include "executor/cpu/kernels/kernels.h"
#include "executor/cpu/loops.h"

#include <string.h>

enum { SCALE = 1, BIAS, MEAN, VARIANCE }; /* BatchNorm's operands */

/* The streams are y, x, and each channel's factor and offset. */
VECTORIZABLE void scale_and_shift(const Stream *streams, int64_t count, int64_t channel_step)
{
    float *y = streams[0].at, *x = streams[1].at, *factor = streams[2].at, *offset = streams[3].at;
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        y[i] = x[i] * factor[i * channel_step] + offset[i * channel_step];
}

static void batch_norm_row(const Stream *streams, int64_t count, const void *context)
{
    (void)context;
    if (streams[2].step == 0) /* a constant step lets the compiler use whole vectors */
        scale_and_shift(streams, count, 0);
    else
        scale_and_shift(streams, count, 1);
}

/* Outside training the further results are the mean and the variance, twice, and a zero. */
static void pass_statistics(Call *call)
{
    for (int port = 1; port < call->node->results.count; port++) {
        Tensor *result = call->out[port];
        if (port <= 4)
            memcpy(result->data, call->in[port % 2 ? MEAN : VARIANCE]->data, tensor_bytes(result));
        else
            tensor_set_float(result, 0, 0);
    }
}

Status cpu_batch_norm(Cpu *cpu, Call *call)
{
    (void)cpu;
    const Type *image = &call->in[0]->type;
    Tensor factors = per_channel(call->node, image, NULL), offsets = factors;
    int64_t channels = tensor_count(&factors);
    for (int slot = SCALE; slot <= VARIANCE; slot++)
        if (attr_int(call->node, "training") || tensor_count(call->in[slot]) != channels)
            return DECLINED;
    float *factor = factors.data = NEW_ARRAY(call->scratch, float, channels);
    float *offset = offsets.data = NEW_ARRAY(call->scratch, float, channels);
    const float *scale = call->in[SCALE]->data, *bias = call->in[BIAS]->data, *mean = call->in[MEAN]->data,
                *variance = call->in[VARIANCE]->data;
    double epsilon = attr_float(call->node, "epsilon");
    for (int64_t i = 0; i < channels; i++) {
        factor[i] = (float)(scale[i] / sqrt(variance[i] + epsilon));
        offset[i] = (float)(bias[i] - (double)mean[i] * factor[i]);
    }
    Loops loops = {0};
    const Tensor *streams[] = {call->out[0], call->in[0], &factors, &offsets};
    for (int i = 0; i < COUNT_OF(streams); i++)
        loops_add_broadcast(&loops, streams[i], image);
    loops_run(&loops, batch_norm_row, NULL);
    pass_statistics(call);
    return GOPT_OK;
}

static int axis_of(const Call *call)
{
    int64_t axis = tensor_int(call->in[1], 0);
    return (int)(axis < 0 ? axis + call->in[0]->type.rank : axis);
}

static void normalize_row(const float *x, const float *scale, const float *bias, float *y, int64_t size,
                          double epsilon)
{
    double sum = 0, squares = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < size; i++)
        sum += x[i];
    float mean = (float)(sum / (double)size);
#pragma omp simd reduction(+ : squares)
    for (int64_t i = 0; i < size; i++)
        squares += (double)(x[i] - mean) * (x[i] - mean);
    float factor = (float)(1 / sqrt(squares / (double)size + epsilon));
#pragma omp simd
    for (int64_t i = 0; i < size; i++)
        y[i] = (x[i] - mean) * factor * scale[i] + bias[i];
}

/* It has an element for each of a row, rather than being broadcast along it. */
static bool spans_row(const Tensor *parameter, const Type *x, int axis)
{
    int64_t size = slabs_of(x, axis, x->rank).size;
    int leading = parameter->type.rank - (x->rank - axis);
    return tensor_count(parameter) == size && dim_product(NULL, parameter->type.dims, leading) == 1;
}

Status cpu_layer_norm(Cpu *cpu, Call *call)
{
    (void)cpu;
    const Tensor *x = call->in[0], *scale = call->in[2], *bias = call_operand(call, 3);
    int axis = axis_of(call);
    if (!bias)
        bias = tensor_new(call->scratch, scale->type);
    if (call->node->results.count > 1 || !spans_row(scale, &x->type, axis) ||
        !spans_row(bias, &x->type, axis))
        return DECLINED;
    Slabs slabs = slabs_of(&x->type, axis, x->type.rank);
    double epsilon = attr_float(call->node, "epsilon");
#pragma omp parallel for
    for (int64_t row = 0; row < slabs.outer; row++)
        normalize_row((const float *)x->data + row * slabs.size, scale->data, bias->data,
                      (float *)call->out[0]->data + row * slabs.size, slabs.size, epsilon);
    return GOPT_OK;
}

VECTORIZABLE void softmax_line(const float *x, float *y, int64_t size, int64_t step)
{
    float largest = -INFINITY;
    double sum = 0;
#pragma omp simd reduction(max : largest)
    for (int64_t i = 0; i < size; i++)
        largest = x[i * step] > largest ? x[i * step] : largest;
#pragma omp simd
    for (int64_t i = 0; i < size; i++)
        y[i * step] = fast_exp(x[i * step] - largest);
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < size; i++)
        sum += y[i * step];
    float factor = (float)(1 / sum);
#pragma omp simd
    for (int64_t i = 0; i < size; i++)
        y[i * step] *= factor;
}

Status cpu_softmax(Cpu *cpu, Call *call)
{
    (void)cpu;
    const Type *type = &call->in[0]->type;
    const float *x = call->in[0]->data;
    float *y = call->out[0]->data;
    int axis = axis_of(call);
    Slabs slabs = slabs_of(type, axis, attr_int(call->node, "trailing") ? type->rank : axis + 1);
#pragma omp parallel for
    for (int64_t line = 0; line < slabs.outer * slabs.inner; line++) {
        int64_t start = line / slabs.inner * slabs.size * slabs.inner + line % slabs.inner;
        if (slabs.inner == 1)
            softmax_line(x + start, y + start, slabs.size, 1);
        else
            softmax_line(x + start, y + start, slabs.size, slabs.inner);
    }
    return GOPT_OK;
}

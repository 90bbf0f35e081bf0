/* MaxPool and AvgPool on channels-last images, where oneDNN takes the others, and their gradients. */
#include "executor/cpu/dnn_windows.h"
#include "executor/cpu/kernels/functions.h"
#include "executor/cpu/kernels/kernels.h"
#include "executor/cpu/loops.h"

#include <float.h>

enum { AT_ONCE = 4 };

typedef struct {
    Window window;
    const float *x;
    float *y;
    bool averages, counts_padding;
} Pooling;

/* The part of one stop's window that lies in the image. */
typedef struct {
    int64_t taps[MAX_SPATIAL], strides[MAX_SPATIAL];
    float divisor;
} Reach;

VECTORIZABLE void pool_channels(float *y, const float *x, const Reach *reach, bool averages, int vectors,
                                int64_t left)
{
    Vec pooled[AT_ONCE];
    UNROLLED
    for (int k = 0; k < vectors; k++)
        pooled[k] = vec_splat(averages ? 0 : -FLT_MAX); /* as in both frameworks, a maximum skips NaNs */
    for (int64_t a = 0; a < reach->taps[0]; a++)
        for (int64_t b = 0; b < reach->taps[1]; b++) {
            const float *at = x + a * reach->strides[0] + b * reach->strides[1];
            for (int64_t c = 0; c < reach->taps[2]; c++, at += reach->strides[2]) {
                UNROLLED
                for (int64_t k = 0; k < vectors; k++) {
                    Vec tap = vec_load_some(at + k * LANES, left);
                    pooled[k] = averages ? pooled[k] + tap : vec_max(tap, pooled[k]);
                }
            }
        }
    UNROLLED
    for (int64_t k = 0; k < vectors; k++)
        vec_store_some(y + k * LANES, averages ? pooled[k] / reach->divisor : pooled[k], left);
}

VECTORIZABLE void pool_stop(float *y, const float *x, const Reach *reach, bool averages, int64_t channels)
{
    int64_t i = 0;
    for (; i + (int64_t)AT_ONCE * LANES <= channels; i += (int64_t)AT_ONCE * LANES)
        pool_channels(y + i, x + i, reach, averages, AT_ONCE, LANES);
    for (; i < channels; i += LANES)
        pool_channels(y + i, x + i, reach, averages, 1, channels - i);
}

/* Gives where the window starts in its image. The window's axes are the last of the reach's. */
static int64_t find_reach(Reach *reach, const Pooling *pooling, const int64_t *stop)
{
    const Window *window = &pooling->window;
    int64_t start = 0, stride = window->input_channels, counted = 1;
    for (int i = window->spatial - 1, own = MAX_SPATIAL - 1; i >= 0;
         stride *= window->axis[i--].input, own--) {
        const WindowAxis *axis = &window->axis[i];
        int64_t begin = stop[i] * axis->stride - axis->before, first = begin < 0 ? 0 : begin;
        reach->taps[own] = at_most(begin + axis->kernel, axis->input) - first;
        reach->strides[own] = stride;
        counted *= pooling->counts_padding ? at_most(axis->kernel, axis->input + axis->after - begin)
                                           : reach->taps[own];
        start += first * stride;
    }
    reach->divisor = (float)counted;
    return start;
}

/* False when it has wrapped around to the first. */
static bool next_stop(int64_t *stop, const Window *window)
{
    int axis = window->spatial - 1;
    for (; axis >= 0 && ++stop[axis] == window->axis[axis].output; axis--)
        stop[axis] = 0;
    return axis >= 0;
}

static void pool_share(const void *context, int64_t first, int64_t end)
{
    const Pooling *pooling = context;
    const Window *window = &pooling->window;
    int64_t channels = window->input_channels, image_size = channels, image = first, stop[MAX_SPATIAL] = {0};
    for (int i = window->spatial - 1; i >= 0; image /= window->axis[i--].output) {
        stop[i] = image % window->axis[i].output;
        image_size *= window->axis[i].input;
    }
    Reach reach = {{1, 1, 1}};
    for (float *y = pooling->y + first * channels; first < end; first++, y += channels) {
        const float *x = pooling->x + image * image_size + find_reach(&reach, pooling, stop);
        if (pooling->averages)
            pool_stop(y, x, &reach, true, channels);
        else
            pool_stop(y, x, &reach, false, channels);
        image += !next_stop(stop, window);
    }
}

/* Dense, within one channel, and never wholly in the padding. */
static bool is_plain(const Window *window)
{
    for (const WindowAxis *axis = window->axis; axis < window->axis + window->spatial; axis++)
        if (axis->dilation != 1 || axis->kernel > INT16_MAX || axis->before < 0 ||
            axis->before >= axis->kernel || (axis->output - 1) * axis->stride - axis->before >= axis->input)
            return false;
    return window->input_channels == window->output_channels;
}

Status cpu_pool(Cpu *cpu, Call *call)
{
    const Node *node = call->node;
    if (!node_is_channels_last(node))
        return dnn_pool(cpu, call);
    bool averages = node->op == OP_AVG_POOL;
    Pooling pooling = {window_of(node, call->in), call->in[0]->data, call->out[0]->data, averages,
                       averages && attr_int(node, "count_padding")};
    const Window *window = &pooling.window;
    if (!is_plain(window))
        return DECLINED;
    share_out(tensor_count(call->out[0]) / window->output_channels, pool_share, &pooling);
    return GOPT_OK;
}

typedef struct {
    Pooling forward; /* its `y` is the gradient of the result */
    float *dx;
} Unpooling;

#define EACH_TAP(at, reach)                                                                                  \
    for (int64_t a = 0; a < (reach)->taps[0]; a++)                                                           \
        for (int64_t b = 0; b < (reach)->taps[1]; b++)                                                       \
            for (int64_t c = 0, at = a * (reach)->strides[0] + b * (reach)->strides[1];                      \
                 c < (reach)->taps[2]; c++, (at) += (reach)->strides[2])

/* The first of the largest takes the gradient. A NaN is the largest only among others. */
VECTORIZABLE void route_to_largest(float *dx, const float *x, Vec dy, const Reach *reach, int64_t left)
{
    Vec largest = vec_load_some(x, left);
    EACH_TAP (at, reach) {
        Vec tap = vec_load_some(x + at, left);
        largest = vec_select((tap > largest) | vec_is_nan(largest), tap, largest);
    }
    EACH_TAP (at, reach) {
        VecInt takes = (vec_load_some(x + at, left) == largest) | vec_is_nan(largest);
        vec_store_some(dx + at, vec_load_some(dx + at, left) + vec_select(takes, dy, vec_splat(0)), left);
        dy = vec_select(takes, vec_splat(0), dy);
    }
}

/* With one channel, vectors would wait for each other's overlapping stores. */
static void route_one(float *dx, const float *x, float dy, const Reach *reach)
{
    int64_t largest = 0;
    EACH_TAP (at, reach) {
        if (x)
            largest = x[at] > x[largest] || (isnan(x[largest]) && !isnan(x[at])) ? at : largest;
        else
            dx[at] += dy / reach->divisor;
    }
    if (x)
        dx[largest] += dy;
}

static void unpool_stop(float *dx, const float *x, const float *dy, const Reach *reach, int64_t channels)
{
    for (int64_t i = 0; i < channels; i += LANES) {
        int64_t left = channels - i;
        Vec gradient = vec_load_some(dy + i, left);
        if (x) {
            route_to_largest(dx + i, x + i, gradient, reach, left);
            continue;
        }
        EACH_TAP (at, reach)
            vec_store_some(dx + i + at, vec_load_some(dx + i + at, left) + gradient / reach->divisor, left);
    }
}

/* Windows may overlap, so a thread takes whole images. */
static void unpool_share(const void *context, int64_t first, int64_t end)
{
    const Unpooling *unpooling = context;
    const Pooling *pooling = &unpooling->forward;
    const Window *window = &pooling->window;
    int64_t channels = window->input_channels, inputs = channels, outputs = channels, stop[MAX_SPATIAL] = {0};
    for (int i = 0; i < window->spatial; i++) {
        inputs *= window->axis[i].input;
        outputs *= window->axis[i].output;
    }
    Reach reach = {{1, 1, 1}};
    const float *dy = pooling->y + first * outputs;
    for (int64_t image = first; image < end; image++) {
        memset(unpooling->dx + image * inputs, 0, inputs * sizeof(float));
        do {
            int64_t start = image * inputs + find_reach(&reach, pooling, stop);
            const float *x = pooling->averages ? NULL : pooling->x + start;
            if (channels == 1)
                route_one(unpooling->dx + start, x, *dy, &reach);
            else
                unpool_stop(unpooling->dx + start, x, dy, &reach, channels);
            dy += channels;
        } while (next_stop(stop, window));
    }
}

/* Each plane of a channels-first image is an image of its own. */
Status cpu_pool_grad(Cpu *cpu, Call *call)
{
    (void)cpu;
    bool averages = call->node->op == OP_AVG_POOL_GRAD;
    Unpooling unpooling = {
        {window_of(call->node, call->in), call->in[0]->data, call->in[averages ? 0 : 4]->data, averages},
        call->out[0]->data};
    Window *window = &unpooling.forward.window;
    if (!is_plain(window) || (!averages && window->spatial == MAX_SPATIAL))
        return DECLINED;
    if (!window->channels_last) {
        window->batch *= window->input_channels;
        window->input_channels = 1;
    }
    share_out(window->batch, unpool_share, &unpooling);
    return GOPT_OK;
}

/* The ops that pick or blend elements along each axis, and the pools. */
#include "executor/cuda/planner/planner.h"
#include "graph/geometry.h"
#include "graph/shapes/resize.h"
#include "graph/shapes/window.h"

#include <math.h>
#include <stdlib.h>

static Taps just(int64_t element)
{
    return (Taps){(int32_t)element, (int32_t)element};
}

/* Which of `size` elements shows at `place`, which may lie outside them; -1 for none. */
static int64_t padded_from(PadMode mode, int64_t place, int64_t size)
{
    if (mode == PAD_CONSTANT || size == 0)
        return place >= 0 && place < size ? place : -1;
    if (mode == PAD_EDGE || size == 1)
        return place < 0 ? 0 : place < size ? place : size - 1;
    int64_t period = mode == PAD_WRAP ? size : mode == PAD_REFLECT ? 2 * size - 2 : 2 * size;
    int64_t phase = (place % period + period) % period;
    return phase < size ? phase : period - phase - (mode == PAD_SYMMETRIC);
}

void plan_pad(Planner *planner)
{
    const Call *call = planner->call;
    const Tensor *value = call_operand(call, 2);
    Array x = operand_array(planner, 0), y = result_array(planner, 0);
    Padding padding = padding_of(call->scratch, call->node, call->in);
    Resampling resampling = {.fill = value && tensor_count(value) ? (float)tensor_float(value, 0) : 0};
    for (int axis = 0; axis < x.type.rank; axis++) {
        if (padding.before[axis] == 0 && padding.after[axis] == 0)
            continue;
        Span kept = padding_kept(&padding, axis, x.type.dims[axis]);
        Taps *taps = new_taps(planner, &resampling, axis, y.type.dims[axis]);
        for (int64_t i = 0; i < y.type.dims[axis]; i++) {
            int64_t from = padded_from(padding.mode, i - padding.before[axis] - kept.begin, kept.size);
            taps[i] = just(from < 0 ? -1 : kept.begin + from);
        }
    }
    add_resampling(planner, y, x, &resampling);
}

/* An index out of range is for the reference kernel to report. */
void plan_gather(Planner *planner)
{
    const Tensor *indices = planner->call->in[1];
    Array x = operand_array(planner, 0);
    int axis = axis_in(planner->call->in[2], 0, x.type.rank);
    int64_t size = x.type.dims[axis], count = tensor_count(indices);
    planner->declined |= attr_int(planner->node, "batch_dims") != 0 || dtype_is_unsigned(indices->type.dtype);
    Resampling resampling = {0};
    Taps *taps = new_taps(planner, &resampling, axis, count);
    for (int64_t i = 0; i < count && !planner->declined; i++) {
        int64_t index = tensor_int(indices, i);
        planner->declined = index < -size || index >= size;
        taps[i] = just(index < 0 ? index + size : index);
    }
    if (!planner->declined)
        add_resampling(planner, result_array(planner, 0), x, &resampling);
}

void plan_resize(Planner *planner)
{
    const Call *call = planner->call;
    if (!resize_is_plain(call->node))
        return;
    Array x = operand_array(planner, 0), y = result_array(planner, 0);
    Sampling sampling = (attr_is(call->node, "mode", "nearest") ? sampling_of_nearest : sampling_of)(
        call->scratch, call->node, call->in, &y.type);
    Resampling resampling = {0};
    for (int axis = 0; axis < x.type.rank; axis++) {
        const double *positions = sampling.axis[axis].positions;
        Taps *taps = positions ? new_taps(planner, &resampling, axis, y.type.dims[axis]) : NULL;
        for (int64_t i = 0; taps && i < y.type.dims[axis]; i++) {
            double at = fmin(fmax(positions[i], 0), (double)x.type.dims[axis] - 1);
            taps[i] = (Taps){(int32_t)at, (int32_t)ceil(at), (float)(at - floor(at))};
        }
    }
    add_resampling(planner, y, x, &resampling);
}

void plan_pool(Planner *planner)
{
    const Node *node = planner->node;
    Window window = window_of(node, planner->call->in);
    Array y = result_array(planner, 0);
    planner->declined |= node->results.count > 1 || window.input_channels != window.output_channels;
    Work work = kernel_work(KERNEL_POOL, type_count(&y.type));
    PoolJob *job = &work.kernel.pool;
    job->kind = node->op == OP_MAX_POOL           ? POOL_MAX
                : attr_int(node, "count_padding") ? POOL_PADDED_MEAN
                                                  : POOL_MEAN;
    job->count = type_count(&y.type);
    job->inner = window.channels_last ? window.output_channels : 1;
    for (int i = 0; i < WINDOW_AXES; i++) {
        const WindowAxis *axis = &window.axis[i];
        job->axis[i] = (PoolAxis){axis->input,
                                  axis->output,
                                  narrow(planner, axis->kernel),
                                  narrow(planner, axis->stride),
                                  narrow(planner, axis->dilation),
                                  narrow(planner, axis->before),
                                  narrow(planner, axis->after)};
        /* The kernel adds these up. */
        if (!planner->declined)
            narrow(planner,
                   axis->input + llabs(axis->before) + llabs(axis->after) + axis->stride + axis->dilation);
    }
    add_command(planner, &work, y, operand_array(planner, 0), (Array){0});
}

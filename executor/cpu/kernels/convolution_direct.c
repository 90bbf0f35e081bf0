/* A convolution as one product: a row is a window, read in runs from the image or from a padded copy. */
#include "executor/cpu/kernels/convolution.h"

#include <omp.h>

enum { NARROWEST_GROUP = 4 };

/* The image that the windows slide over. */
typedef struct {
    int64_t sizes[MAX_SPATIAL], strides[MAX_SPATIAL];
    int64_t count; /* of floats in one image */
    bool is_copy;
} Padded;

/* False if the padding would outweigh the images many times over. */
static bool plan_padding(Padded *padded, const Convolution *conv)
{
    double count = 1, images = 1;
    padded->is_copy = false;
    for (int i = 0; i < MAX_SPATIAL; i++) {
        const WindowAxis *axis = &conv->axis[i];
        int64_t reach = (axis->output - 1) * axis->stride + (axis->kernel - 1) * axis->dilation + 1;
        padded->sizes[i] = larger(reach, axis->before + axis->input);
        padded->is_copy |= padded->sizes[i] > axis->input;
        count *= (double)padded->sizes[i];
        images *= (double)larger(axis->input, axis->kernel);
    }
    if (count > 32 * images)
        return false;
    padded->count = conv->channels;
    for (int i = MAX_SPATIAL - 1; i >= 0; i--) {
        padded->strides[i] = padded->count;
        padded->count *= padded->sizes[i];
    }
    return true;
}

/* Every thread of a team calls it. */
static void copy_padded(float *to, const Padded *padded, const Convolution *conv)
{
    const WindowAxis *axis = conv->axis;
    int64_t line = padded->strides[HEIGHT], own = axis[WIDTH].input * conv->channels,
            before = axis[WIDTH].before * conv->channels, height = padded->sizes[HEIGHT],
            depth = padded->sizes[DEPTH];
#pragma omp for
    for (int64_t i = 0; i < conv->batch * depth * height; i++) {
        int64_t n = i / height / depth, d = i / height % depth - axis[DEPTH].before,
                h = i % height - axis[HEIGHT].before;
        float *row = to + i * line;
        if (!is_inside(d, axis[DEPTH].input) || !is_inside(h, axis[HEIGHT].input)) {
            memset(row, 0, line * sizeof(float));
            continue;
        }
        memset(row, 0, before * sizeof(float));
        memcpy(row + before, conv->x + ((n * axis[DEPTH].input + d) * axis[HEIGHT].input + h) * own,
               own * sizeof(float));
        memset(row + before + own, 0, (line - before - own) * sizeof(float));
    }
}

/* Taps that are neighbours in memory make one run, which matters where there are few channels. */
static void list_runs(Product *product, const Convolution *conv, const Padded *padded, Arena *scratch)
{
    const WindowAxis *axis = conv->axis;
    int64_t together = conv->groups == 1 && axis[WIDTH].dilation == 1 ? axis[WIDTH].kernel : 1;
    product->run_length = together * conv->filter.rows;
    product->run_count = conv->filter.taps / together;
    int64_t *offsets = NEW_ARRAY(scratch, int64_t, product->run_count);
    for (int64_t run = 0; run < product->run_count; run++)
        for (int64_t i = MAX_SPATIAL - 1, tap = run * together; i >= 0; tap /= axis[i--].kernel)
            offsets[run] += tap % axis[i].kernel * axis[i].dilation * padded->strides[i];
    product->run_offsets = offsets;
}

static Product first_product(const Convolution *conv, const Padded *padded, Arena *scratch)
{
    Product product = {.a = conv->x, .y = conv->y, .columns = conv->filter.columns, .finish = conv->finish};
    int64_t y_stride = conv->outputs;
    for (int i = MAX_SPATIAL - 1; i >= 0; y_stride *= conv->axis[i--].output)
        product.grid[WIDTH - i] =
            (GridAxis){conv->axis[i].output, conv->axis[i].stride * padded->strides[i], y_stride};
    product.grid[MAX_SPATIAL] = (GridAxis){conv->batch, padded->count, y_stride};
    list_runs(&product, conv, padded, scratch);
    return product;
}

static void run_groups(Product product, const Convolution *conv)
{
    for (int64_t group = 0; group < conv->groups; group++) {
        product_run(&product, omp_get_thread_num(), omp_get_num_threads());
        product.a += conv->filter.rows;
        product.packed += packed_count(&conv->filter);
        product.y_offset += product.columns;
        product.finish.bias = product.finish.bias ? product.finish.bias + product.columns : NULL;
    }
}

Status convolve_directly(Cpu *cpu, Call *call, const Convolution *conv)
{
    Padded padded;
    if ((conv->groups > 1 && conv->filter.columns < NARROWEST_GROUP) || !plan_padding(&padded, conv))
        return DECLINED;
    float *packed;
    bool stale;
    TRY(packed_weights(cpu, call, FORM_PANELS, conv->groups * packed_count(&conv->filter), &packed, &stale));
    for (int64_t group = 0; stale && group < conv->groups; group++) {
        Matrix filter = conv->filter;
        filter.data += group * filter.columns * filter.column_stride;
        pack_on_every_thread(packed + group * packed_count(&filter), &filter);
    }
    Product product = first_product(conv, &padded, call->scratch);
    product.packed = packed;
    if (padded.is_copy) {
        TRY(space_reserve(&cpu->workspace, conv->batch * padded.count * sizeof(float), call->err));
        product.a = cpu->workspace.data;
    }
    ON_EVERY_THREAD({
        if (padded.is_copy)
            copy_padded(cpu->workspace.data, &padded, conv);
        run_groups(product, conv);
    });
    return GOPT_OK;
}

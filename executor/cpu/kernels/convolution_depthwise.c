/* One filter for each channel. A strip of neighbouring pixels shares its loads, a vector of channels at a
 * time. */
#include "executor/cpu/kernels/convolution.h"

enum { STRIP = 7, WIDEST_KERNEL = 7 };

/* With a dilation, a strip's pixels are that far apart. Offsets count floats, and may point into the padding.
 */
typedef struct {
    const Convolution *conv;
    const float *weights; /* packed, from the first row that is not in the padding */
    int64_t rows, row_stride, pixel_stride;
    int64_t x_at, y_at;
    unsigned inside; /* a bit for each of the pixels that the windows cover */
    int64_t count;
} Strip;

VECTORIZABLE void add_row(Vec *sums, const Strip *strip, int64_t at, const float *weights, unsigned inside,
                          int kernel, int stride, int64_t left)
{
    const float *x = strip->conv->x;
    Vec taps[WIDEST_KERNEL];
    UNROLLED
    for (int k = 0; k < kernel; k++)
        taps[k] = vec_load(weights + k * LANES);
    UNROLLED
    for (int j = 0; j < (STRIP - 1) * stride + kernel; j++, at += strip->pixel_stride) {
        if (__builtin_expect(!(inside >> j & 1), 0))
            continue;
        Vec pixel = vec_load_some(x + at, left);
        UNROLLED
        for (int k = 0; k < kernel; k++)
            if (j >= k && (j - k) % stride == 0 && (j - k) / stride < STRIP)
                sums[(j - k) / stride] += pixel * taps[k];
    }
}

/* A strip's walk through the channels is one that the processor's own prefetcher does not follow. So each
 * vector fetches its share of the next strip: of the results, and of the image's rows that the line before
 * did not read. */
VECTORIZABLE void prefetch_next(const Strip *strip, int64_t channel, int kernel, int stride)
{
    int64_t covered = (STRIP - 1) * stride + kernel;
    UNROLLED
    for (int back = 1; back <= stride; back++)
        prefetch_floats(strip->conv->x,
                        strip->x_at + (strip->rows - back) * strip->row_stride +
                            covered * strip->pixel_stride + channel * STRIP * stride,
                        STRIP * stride * LANES);
    prefetch_floats(strip->conv->y, strip->y_at + STRIP * (strip->pixel_stride + channel), STRIP * LANES);
}

VECTORIZABLE void run_vector(const Strip *strip, int64_t channel, unsigned inside, int kernel, int stride,
                             int64_t left)
{
    const Convolution *conv = strip->conv;
    const Finish *finish = &conv->finish;
    const float *weights = strip->weights + channel * conv->filter.taps;
    Vec sums[STRIP], bias = finish->bias ? vec_load_some(finish->bias + channel, left) : (Vec){0};
    UNROLLED
    for (int i = 0; i < STRIP; i++)
        sums[i] = bias;
    prefetch_next(strip, channel, kernel, stride);
    for (int64_t row = 0; row < strip->rows; row++)
        add_row(sums, strip, strip->x_at + row * strip->row_stride + channel, weights + row * kernel * LANES,
                inside, kernel, stride, left);

    Vec low = vec_splat(finish->low), high = vec_splat(finish->high);
    const float *residual = finish->residual;
    float *y = conv->y;
    int64_t at = strip->y_at + channel, count = strip->count, step = strip->pixel_stride;
    UNROLLED
    for (int i = 0; i < STRIP; i++, at += step) {
        if (i < count) {
            Vec sum = residual ? sums[i] + vec_load_some(residual + at, left) : sums[i];
            vec_store_some(y + at, vec_clamp(sum, low, high), left);
        }
    }
}

VECTORIZABLE void run_strip(const Strip *given, int kernel, int stride)
{
    const Strip strip = *given; /* a copy that the stores cannot alias */
    int64_t channels = strip.conv->channels, channel = 0;
    unsigned all = (1U << ((STRIP - 1) * stride + kernel)) - 1;
    for (; strip.inside == all && channel + LANES <= channels; channel += LANES)
        run_vector(&strip, channel, all, kernel, stride, LANES);
    for (; channel + LANES <= channels; channel += LANES)
        run_vector(&strip, channel, strip.inside, kernel, stride, LANES);
    if (channel < channels)
        run_vector(&strip, channel, strip.inside, kernel, stride, channels - channel);
}

typedef void StripKernel(const Strip *strip);

#define EACH_STRIP(DO) DO(3, 1) DO(3, 2) DO(5, 1) DO(5, 2) DO(7, 1) DO(7, 2)
#define DEFINE(kernel, stride)                                                                               \
    static void strip_##kernel##_by_##stride(const Strip *strip)                                             \
    {                                                                                                        \
        run_strip(strip, kernel, stride);                                                                    \
    }
EACH_STRIP(DEFINE)

#define NAME(kernel, stride) [kernel][stride] = strip_##kernel##_by_##stride,
static StripKernel *const strip_kernels[WIDEST_KERNEL + 1][3] = {EACH_STRIP(NAME)};

/* Which of `count` positions, `step` apart from `start` on, lie within `size`. */
static Range inside_range(int64_t start, int64_t step, int64_t count, int64_t size)
{
    int64_t first = start < 0 ? smaller(count, divide_up(-start, step)) : 0;
    return (Range){first,
                   start + (count - 1) * step < size ? count : larger(first, divide_up(size - start, step))};
}

/* `line` counts the result's rows through the batch. */
static void run_line(const Convolution *conv, const float *weights, int64_t line)
{
    const WindowAxis *down = &conv->axis[HEIGHT], *across = &conv->axis[WIDTH];
    int64_t top = line % down->output * down->stride - down->before, gap = across->dilation;
    Range rows = inside_range(top, down->dilation, down->kernel, down->input);
    int64_t first_row = line / down->output * down->input + top + rows.first * down->dilation;
    Strip strip = {conv, weights + rows.first * across->kernel * LANES, rows.end - rows.first,
                   down->dilation * across->input * conv->channels, gap * conv->channels};
    for (int64_t start = 0; start < across->output; start += STRIP * gap) {
        for (int64_t pixel = start; pixel < smaller(start + gap, across->output); pixel++) {
            int64_t left = pixel * across->stride - across->before;
            Range inside =
                inside_range(left, gap, (STRIP - 1) * across->stride + across->kernel, across->input);
            strip.x_at = (first_row * across->input + left) * conv->channels;
            strip.y_at = (line * across->output + pixel) * conv->channels;
            strip.inside = (1U << inside.end) - (1U << inside.first);
            strip.count = inside_range(pixel, gap, STRIP, across->output).end;
            strip_kernels[across->kernel][across->stride](&strip);
        }
        finish_span(&conv->finish, conv->y, (line * across->output + start) * conv->channels,
                    smaller(STRIP * gap, across->output - start) * conv->channels);
    }
}

/* As [vector of channels][tap][lane]. */
static void pack_filters(float *packed, const Convolution *conv)
{
    const Matrix *filter = &conv->filter;
    for (int64_t channel = 0; channel < round_up(conv->channels, LANES); channel++)
        for (int64_t tap = 0; tap < filter->taps; tap++)
            packed[(channel / LANES * filter->taps + tap) * LANES + channel % LANES] =
                channel < conv->channels
                    ? filter->data[tap * filter->tap_stride + channel * filter->column_stride]
                    : 0;
}

Status convolve_depthwise(Cpu *cpu, Call *call, const Convolution *conv)
{
    const WindowAxis *deep = &conv->axis[DEPTH], *across = &conv->axis[WIDTH];
    if (conv->groups != conv->channels || conv->outputs != conv->channels ||
        deep->input * deep->output * deep->kernel > 1 || deep->before > 0 || across->kernel > WIDEST_KERNEL ||
        across->stride > (across->dilation > 1 ? 1 : 2) || !strip_kernels[across->kernel][across->stride])
        return DECLINED;
    float *weights;
    bool stale;
    TRY(packed_weights(cpu, call, FORM_DEPTHWISE, conv->filter.taps * round_up(conv->channels, LANES),
                       &weights, &stale));
    if (stale)
        pack_filters(weights, conv);
    SHARED_LOOP(line, conv->batch * conv->axis[HEIGHT].output, run_line(conv, weights, line));
    return GOPT_OK;
}

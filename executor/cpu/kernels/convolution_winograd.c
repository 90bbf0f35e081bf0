/* Filters of 3 or 7 taps by Winograd's method. The result is cut into patches; the image under each is
 * transformed to a grid of points, each point is one product over the channels, and the products are
 * transformed back. Taps along the depth count as further channels. */
#include "executor/cpu/kernels/convolution.h"
#include "executor/cpu/kernels/winograd.h"

#include <omp.h>

/* What the transforms of one patch read and write. The points are `stride` apart. */
typedef struct {
    const float *pixels[MOST_POINTS][MOST_POINTS]; /* zeros in the padding */
    int64_t y_at[MOST_POINTS][MOST_POINTS];        /* -1 past the result's edge */
    float *points;
    int64_t stride;
} Patch;

VECTORIZABLE void load_vector(const Patch *patch, int64_t channel, int64_t left, Filtering high,
                              Filtering wide)
{
    Vec rows[MOST_POINTS][MOST_POINTS], line[MOST_POINTS];
    UNROLLED
    for (int j = 0; j < points_of(wide); j++) {
        UNROLLED
        for (int i = 0; i < points_of(high); i++)
            line[i] = vec_load_some(patch->pixels[i][j] + channel, left);
        transform_image(line, high);
        UNROLLED
        for (int i = 0; i < points_of(high); i++)
            rows[i][j] = line[i];
    }
    float *to = patch->points + channel;
    int64_t stride = patch->stride;
    UNROLLED
    for (int i = 0; i < points_of(high); i++) {
        transform_image(rows[i], wide);
        UNROLLED
        for (int j = 0; j < points_of(wide); j++, to += stride)
            vec_store_some(to, rows[i][j], left);
    }
}

VECTORIZABLE void store_vector(const Patch *patch, const Convolution *conv, int64_t channel, int64_t left,
                               Filtering high, Filtering wide)
{
    Vec columns[MOST_POINTS][MOST_POINTS], line[MOST_POINTS];
    const float *from = patch->points + channel;
    UNROLLED
    for (int i = 0; i < points_of(high); i++) {
        UNROLLED
        for (int j = 0; j < points_of(wide); j++, from += patch->stride)
            line[j] = vec_load(from);
        transform_products(line, wide);
        UNROLLED
        for (int j = 0; j < results_of(wide); j++)
            columns[j][i] = line[j];
    }
    const Finish *finish = &conv->finish;
    const float *residual = finish->residual;
    float *y = conv->y;
    Vec low = vec_splat(finish->low), top = vec_splat(finish->high);
    Vec bias = finish->bias ? vec_load_some(finish->bias + channel, left) : (Vec){0};
    UNROLLED
    for (int j = 0; j < results_of(wide); j++) {
        transform_products(columns[j], high);
        UNROLLED
        for (int i = 0; i < results_of(high); i++) {
            int64_t at = patch->y_at[i][j];
            if (at < 0)
                continue;
            Vec sum = columns[j][i] + bias;
            sum = residual ? sum + vec_load_some(residual + at + channel, left) : sum;
            vec_store_some(y + at + channel, vec_clamp(sum, low, top), left);
        }
    }
}

/* From one vector of each tap, `tap_stride` apart, to one of each point. */
VECTORIZABLE void transform_taps(float *to, int64_t point_stride, const float *from, int64_t tap_stride,
                                 Filtering high, Filtering wide)
{
    Vec rows[MOST_POINTS][MOST_POINTS], line[MOST_POINTS];
    for (int j = 0; j < taps_of(wide); j++) {
        for (int i = 0; i < taps_of(high); i++)
            line[i] = vec_load(from + (i * taps_of(wide) + j) * tap_stride);
        transform_filter(line, high);
        for (int i = 0; i < points_of(high); i++)
            rows[i][j] = line[i];
    }
    for (int i = 0; i < points_of(high); i++) {
        transform_filter(rows[i], wide);
        for (int j = 0; j < points_of(wide); j++, to += point_stride)
            vec_store(to, rows[i][j]);
    }
}

typedef struct {
    Filtering high, wide;
    void (*load)(const Patch *patch, const Convolution *conv);
    void (*store)(const Patch *patch, const Convolution *conv);
    void (*pack)(float *to, int64_t point_stride, const float *from, int64_t tap_stride);
} Method;

#define EACH_METHOD(DO)                                                                                      \
    DO(F4_3, F4_3) DO(F2_3, F2_3) DO(F1_1, F4_3) DO(F4_3, F1_1) DO(F1_1, F2_7) DO(F2_7, F1_1)
#define DEFINE(high, wide)                                                                                   \
    static void load_##high##x##wide(const Patch *patch, const Convolution *conv)                            \
    {                                                                                                        \
        int64_t channel = 0, count = conv->channels;                                                         \
        for (; channel + LANES <= count; channel += LANES)                                                   \
            load_vector(patch, channel, LANES, high, wide);                                                  \
        if (channel < count)                                                                                 \
            load_vector(patch, channel, count - channel, high, wide);                                        \
    }                                                                                                        \
    static void store_##high##x##wide(const Patch *patch, const Convolution *conv)                           \
    {                                                                                                        \
        int64_t channel = 0, count = conv->outputs;                                                          \
        for (; channel + LANES <= count; channel += LANES)                                                   \
            store_vector(patch, conv, channel, LANES, high, wide);                                           \
        if (channel < count)                                                                                 \
            store_vector(patch, conv, channel, count - channel, high, wide);                                 \
    }                                                                                                        \
    static void pack_##high##x##wide(float *to, int64_t point_stride, const float *from, int64_t tap_stride) \
    {                                                                                                        \
        transform_taps(to, point_stride, from, tap_stride, high, wide);                                      \
    }
EACH_METHOD(DEFINE)

#define ROW(high, wide) {high, wide, load_##high##x##wide, store_##high##x##wide, pack_##high##x##wide},
static const Method methods[] = {EACH_METHOD(ROW)};

_Static_assert(FORM_WINOGRAD + COUNT_OF(methods) == PACKED_FORMS, "each method has a form of the weights");

typedef struct {
    const Convolution *conv;
    const Method *method;
    int64_t points, depth, columns; /* of the products; the columns are whole vectors */
    int64_t down, across, patches;
    const float *packed, *zeros;
    int64_t block;                    /* how many patches go through the three steps together */
    int64_t image_stride, sum_stride; /* from one point's matrix to the next */
} Plan;

/* With a dilation a patch's pixels are that far apart, and so many patches interleave. */
static int64_t patch_count(const WindowAxis *axis, Filtering filtering)
{
    int64_t span = results_of(filtering) * axis->dilation;
    return axis->output / span * axis->dilation + smaller(axis->output % span, axis->dilation);
}

static int64_t patch_start(const WindowAxis *axis, Filtering filtering, int64_t index)
{
    return index / axis->dilation * results_of(filtering) * axis->dilation + index % axis->dilation;
}

static void load_patch(const Plan *plan, int64_t index, float *points)
{
    const Convolution *conv = plan->conv;
    const WindowAxis *deep = &conv->axis[DEPTH], *down = &conv->axis[HEIGHT], *across = &conv->axis[WIDTH];
    int64_t plane = index / plan->across / plan->down;
    int64_t top = patch_start(down, plan->method->high, index / plan->across % plan->down) - down->before,
            left = patch_start(across, plan->method->wide, index % plan->across) - across->before;
    Patch patch;
    patch.stride = plan->image_stride;
    for (int64_t tap = 0; tap < deep->kernel; tap++) {
        int64_t d = plane % deep->output * deep->stride - deep->before + tap * deep->dilation;
        int64_t first_row = (plane / deep->output * deep->input + d) * down->input;
        for (int64_t i = 0, h = top; i < points_of(plan->method->high); i++, h += down->dilation) {
            int64_t width = is_inside(d, deep->input) && is_inside(h, down->input) ? across->input : 0;
            for (int64_t j = 0, w = left; j < points_of(plan->method->wide); j++, w += across->dilation)
                patch.pixels[i][j] = is_inside(w, width)
                                         ? conv->x + ((first_row + h) * width + w) * conv->channels
                                         : plan->zeros;
        }
        patch.points = points + tap * conv->channels;
        plan->method->load(&patch, conv);
    }
}

static void store_patch(const Plan *plan, int64_t index, float *points)
{
    const Convolution *conv = plan->conv;
    const Method *method = plan->method;
    const WindowAxis *down = &conv->axis[HEIGHT], *across = &conv->axis[WIDTH];
    int64_t first_row = index / plan->across / plan->down * down->output;
    int64_t top = patch_start(down, method->high, index / plan->across % plan->down),
            left = patch_start(across, method->wide, index % plan->across);
    Patch patch;
    patch.points = points;
    patch.stride = plan->sum_stride;
    for (int64_t i = 0, h = top; i < results_of(method->high); i++, h += down->dilation)
        for (int64_t j = 0, w = left; j < results_of(method->wide); j++, w += across->dilation)
            patch.y_at[i][j] = h < down->output && w < across->output
                                   ? ((first_row + h) * across->output + w) * conv->outputs
                                   : -1;
    method->store(&patch, conv);
    for (int i = 0; finish_has_rest(&conv->finish) && i < results_of(method->high); i++)
        for (int j = 0; j < results_of(method->wide) && patch.y_at[i][j] >= 0; j++)
            finish_span(&conv->finish, conv->y, patch.y_at[i][j], conv->outputs);
}

/* `parts` threads work on the block together, in one `space`. */
static void run_block(const Plan *plan, Range patches, float *space, int part, int parts)
{
    int64_t count = patches.end - patches.first;
    float *sums = space + plan->points * plan->image_stride;
    Range own = part_of(count, part, parts), points = part_of(plan->points, part, parts);
    for (int64_t i = own.first; i < own.end; i++)
        load_patch(plan, patches.first + i, space + i * plan->depth);
    if (parts > 1) {
#pragma omp barrier
    }
    Product product = product_of_matrices(count, plan->depth, plan->columns);
    bool by_points = plan->points % parts == 0;
    for (int64_t point = by_points ? points.first : 0; point < (by_points ? points.end : plan->points);
         point++) {
        product.a = space + point * plan->image_stride;
        product.packed = plan->packed + point * plan->depth * plan->columns;
        product.y = sums + point * plan->sum_stride;
        product_run(&product, by_points ? 0 : part, by_points ? 1 : parts);
    }
    if (parts > 1) {
#pragma omp barrier
    }
    for (int64_t i = own.first; i < own.end; i++)
        store_patch(plan, patches.first + i, sums + i * plan->columns);
}

/* Each thread packs a panel of the plain filter in its part of `space`, and transforms that. */
static void pack_points(float *packed, const Plan *plan, float *space)
{
    const Matrix *filter = &plan->conv->filter;
    int64_t deep = plan->conv->axis[DEPTH].kernel;
#pragma omp parallel for
    for (int64_t first = 0; first < filter->columns; first += PANEL) {
        Matrix panel = *filter;
        panel.data += first * filter->column_stride;
        panel.columns = smaller(PANEL, filter->columns - first);
        float *plain = space + omp_get_thread_num() * filter->taps * filter->rows * PANEL;
        pack_matrix(plain, &panel);
        int64_t tap_floats = filter->rows * panel_width(filter->columns, first);
        for (int64_t d = 0; d < deep; d++)
            for (int64_t at = 0; at < tap_floats; at += LANES)
                plan->method->pack(packed + first * plan->depth + d * tap_floats + at,
                                   plan->depth * plan->columns,
                                   plain + d * (filter->taps / deep) * tap_floats + at, tap_floats);
    }
}

/* In cycles, roughly: two multiplications of vectors in each, unless the weights take longer to arrive from
 * memory. */
static double product_cost(double rows, double weights)
{
    const double weights_per_cycle = 1.5;
    return fmax(rows * weights / (2 * LANES), weights / weights_per_cycle);
}

static double plan_cost(const Plan *plan)
{
    enum { CYCLES_PER_VECTOR = 5 };
    double patches = (double)plan->patches, points = (double)plan->points;
    return product_cost(patches, points * (double)(plan->depth * plan->columns)) +
           patches * points * (double)(divide_up(plan->depth + plan->columns, LANES) + 2) * CYCLES_PER_VECTOR;
}

/* False if no method fits, or none beats the direct product. */
static bool choose_method(Plan *best, const Convolution *conv)
{
    const WindowAxis *down = &conv->axis[HEIGHT], *across = &conv->axis[WIDTH];
    int64_t planes = conv->batch * conv->axis[DEPTH].output;
    double least =
        product_cost((double)(planes * down->output * across->output), (double)packed_count(&conv->filter));
    best->method = NULL;
    for (const Method *method = methods; method < methods + COUNT_OF(methods); method++) {
        if (down->kernel != taps_of(method->high) || across->kernel != taps_of(method->wide))
            continue;
        Plan plan = {conv,
                     method,
                     points_of(method->high) * points_of(method->wide),
                     conv->axis[DEPTH].kernel * conv->channels,
                     round_up(conv->outputs, LANES),
                     patch_count(down, method->high),
                     patch_count(across, method->wide)};
        plan.patches = planes * plan.down * plan.across;
        if (plan_cost(&plan) < least) {
            least = plan_cost(&plan);
            *best = plan;
        }
    }
    return best->method;
}

/* An odd number of cache lines, so that the points of a patch fall into different sets. */
static int64_t spread(int64_t floats)
{
    return (divide_up(floats, LINE_FLOATS) | 1) * LINE_FLOATS;
}

/* Small blocks stay in the cache, but each reads all of the weights. */
static int64_t block_count(const Plan *plan)
{
    enum { CACHED_FLOATS = 1 << 16, FEWEST = 4 * TILE_ROWS };
    int64_t weights = plan->points * plan->depth * plan->columns;
    int64_t most = larger(CACHED_FLOATS / (plan->points * (plan->depth + plan->columns)),
                          weights > (1 << 19) ? 3 * FEWEST : FEWEST);
    return divide_up(plan->patches, most / TILE_ROWS * TILE_ROWS);
}

Status convolve_winograd(Cpu *cpu, Call *call, const Convolution *conv)
{
    Plan plan;
    if (conv->groups > 1 || conv->axis[HEIGHT].stride > 1 || conv->axis[WIDTH].stride > 1 ||
        !node_operand(call->node, 1)->fact.constant || !choose_method(&plan, conv))
        return DECLINED;
    int64_t threads = omp_get_max_threads(), blocks = block_count(&plan);
    bool apart = blocks >= threads;
    blocks = apart ? smaller(round_up(blocks, threads), plan.patches) : blocks;
    plan.block = divide_up(plan.patches, blocks);
    plan.image_stride = spread(plan.block * plan.depth);
    plan.sum_stride = spread(plan.block * plan.columns);
    plan.zeros = NEW_ARRAY(call->scratch, float, conv->channels);

    int64_t each = plan.points * (plan.image_stride + plan.sum_stride),
            to_pack = conv->filter.taps * conv->channels * PANEL;
    TRY(space_reserve(&cpu->workspace,
                      larger((apart ? threads : 1) * each, threads * to_pack) * sizeof(float), call->err));
    float *space = cpu->workspace.data, *packed;
    bool stale;
    TRY(packed_weights(cpu, call, FORM_WINOGRAD + (int)(plan.method - methods),
                       plan.points * plan.depth * plan.columns, &packed, &stale));
    if (stale)
        pack_points(packed, &plan, space);
    plan.packed = packed;
    ON_EVERY_THREAD({
        int thread = omp_get_thread_num(), team = omp_get_num_threads();
        Range own = apart ? part_of(blocks, thread, team) : (Range){0, blocks};
        for (int64_t block = own.first; block < own.end; block++)
            run_block(&plan, part_of(plan.patches, block, blocks), space + (apart ? thread * each : 0),
                      apart ? 0 : thread, apart ? 1 : team);
    });
    return GOPT_OK;
}

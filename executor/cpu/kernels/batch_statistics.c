/* Batch norm in training, and the gradients that sum over all but the channels. Each reads its images once
 * for the sums, in pieces whose order does not depend on the number of threads. */
#include "executor/cpu/kernels/functions.h"
#include "executor/cpu/kernels/reduction.h"
#include "graph/shapes/layers.h"

enum { COLUMN_PIECE = 128, ROW_PIECE = 2048, AT_ONCE = 4 };

/* For each channel of each piece, the sums of a and of a * b, where b = x - center. Without `dy`, a is b too,
 * and the center is the piece's first element: that is near enough to its mean to keep the digits. */
typedef struct {
    const float *x, *dy, *centers;
    Slabs slabs;            /* the channels are its `size` */
    int64_t across, pieces; /* how many pieces a row has, and each channel */
    float *sums, *products; /* [pieces, channels] */
} Summing;

typedef struct {
    int64_t start, count; /* where its first channel starts, and the elements of each */
} Piece;

static Piece piece_at(const Summing *summing, int64_t index)
{
    Slabs slabs = summing->slabs;
    if (slabs.inner == 1)
        return (Piece){index * COLUMN_PIECE * slabs.size,
                       at_most(COLUMN_PIECE, slabs.outer - index * COLUMN_PIECE)};
    int64_t left = index % summing->across * ROW_PIECE;
    return (Piece){index / summing->across * slabs.size * slabs.inner + left,
                   at_most(ROW_PIECE, slabs.inner - left)};
}

VECTORIZABLE void sum_columns(const Summing *summing, bool weighted, int64_t index, int64_t channel,
                              int vectors)
{
    Piece piece = piece_at(summing, index);
    int64_t channels = summing->slabs.size, at = piece.start + channel,
            left = vectors > 1 ? LANES : channels - channel;
    const float *x = summing->x, *dy = summing->dy;
    Vec centers[AT_ONCE], sums[AT_ONCE] = {0}, products[AT_ONCE] = {0};
    UNROLLED
    for (int64_t k = 0; k < vectors; k++)
        centers[k] = vec_load_some((weighted ? summing->centers + channel : x + at) + k * LANES, left);
    for (int64_t row = 0; row < piece.count; row++, at += channels) {
        UNROLLED
        for (int64_t k = 0; k < vectors; k++) {
            Vec b = vec_load_some(x + at + k * LANES, left) - centers[k];
            Vec a = weighted ? vec_load_some(dy + at + k * LANES, left) : b;
            sums[k] += a;
            products[k] += a * b;
        }
    }
    UNROLLED
    for (int64_t k = 0; k < vectors; k++) {
        vec_store_some(summing->sums + index * channels + channel + k * LANES, sums[k], left);
        vec_store_some(summing->products + index * channels + channel + k * LANES, products[k], left);
    }
}

VECTORIZABLE void sum_row(const Summing *summing, bool weighted, int64_t index, int64_t channel)
{
    Piece piece = piece_at(summing, index);
    int64_t at = piece.start + channel * summing->slabs.inner;
    float center = weighted ? summing->centers[channel] : summing->x[at];
    Vec sum = {0}, product = {0};
    for (int64_t left = piece.count; left > 0; left -= LANES, at += LANES) {
        Vec b = vec_first(vec_load_some(summing->x + at, left) - center, left, vec_splat(0));
        Vec a = weighted ? vec_load_some(summing->dy + at, left) : b;
        sum += a;
        product += a * b;
    }
    summing->sums[index * summing->slabs.size + channel] = vec_total(sum);
    summing->products[index * summing->slabs.size + channel] = vec_total(product);
}

VECTORIZABLE void sum_piece(const Summing *summing, bool weighted, int64_t index)
{
    int64_t channels = summing->slabs.size, channel = 0;
    for (; summing->slabs.inner > 1 && channel < channels; channel++)
        sum_row(summing, weighted, index, channel);
    for (; channel + (int64_t)AT_ONCE * LANES <= channels; channel += (int64_t)AT_ONCE * LANES)
        sum_columns(summing, weighted, index, channel, AT_ONCE);
    for (; channel + 2L * LANES <= channels; channel += 2L * LANES)
        sum_columns(summing, weighted, index, channel, 2);
    for (; channel < channels; channel += LANES)
        sum_columns(summing, weighted, index, channel, 1);
}

static void sum_share(const void *context, int64_t first, int64_t end)
{
    const Summing *summing = context;
    for (int64_t index = first; index < end; index++) {
        if (summing->dy)
            sum_piece(summing, true, index);
        else
            sum_piece(summing, false, index);
    }
}

static Slabs by_channel(const Call *call)
{
    const Type *type = &call->in[0]->type;
    int axis = type->rank < 2 ? 1 : channel_axis_of(call->node, type->rank);
    return type->rank < 2 ? (Slabs){1, 1, type_count(type)} : slabs_of(type, axis, axis + 1);
}

static Status take_sums(Summing *summing, Cpu *cpu, const Call *call)
{
    Slabs slabs = summing->slabs = by_channel(call);
    summing->across = (slabs.inner - 1) / ROW_PIECE + 1;
    summing->pieces = slabs.inner == 1 ? (slabs.outer - 1) / COLUMN_PIECE + 1 : slabs.outer * summing->across;
    TRY(space_reserve(&cpu->workspace, 2 * summing->pieces * slabs.size * sizeof(float), call->err));
    summing->sums = cpu->workspace.data;
    summing->products = summing->sums + summing->pieces * slabs.size;
    share_out(summing->pieces, sum_share, summing);
    return GOPT_OK;
}

/* Adds up the pieces around the first one's center, in doubles. */
static void find_moments(const Summing *summing, double *means, double *variances)
{
    Slabs slabs = summing->slabs;
    for (int64_t index = 0; index < summing->pieces; index++) {
        Piece piece = piece_at(summing, index);
        const float *sums = summing->sums + index * slabs.size,
                    *squares = summing->products + index * slabs.size;
#pragma omp simd
        for (int64_t c = 0; c < slabs.size; c++) {
            double shift = (double)summing->x[piece.start + c * slabs.inner] - summing->x[c * slabs.inner];
            means[c] += sums[c] + shift * (double)piece.count;
            variances[c] += squares[c] + shift * (2 * sums[c] + shift * (double)piece.count);
        }
    }
    for (int64_t c = 0; c < slabs.size; c++) {
        double count = (double)(slabs.outer * slabs.inner), mean = means[c] / count;
        double variance = variances[c] / count - mean * mean;
        variances[c] = variance < 0 ? 0 : variance;
        means[c] = mean + summing->x[c * slabs.inner];
    }
}

static void store_statistic(Call *call, int port, const double *batch, double correction, double momentum)
{
    Tensor *result = call_result(call, port);
    for (int64_t c = 0; result && c < result->type.dims[0]; c++) {
        double old = momentum != 0 ? momentum * ((const float *)call->in[port + 2]->data)[c] : 0;
        ((float *)result->data)[c] = (float)(old + (1 - momentum) * correction * batch[c]);
    }
}

Status measure_batch(Cpu *cpu, Call *call, float *means, float *variances)
{
    Summing summing = {call->in[0]->data};
    TRY(take_sums(&summing, cpu, call));
    int64_t channels = summing.slabs.size;
    double *moments = NEW_ARRAY(call->scratch, double, 2 * channels);
    find_moments(&summing, moments, moments + channels);
    for (int64_t c = 0; c < channels; c++) {
        means[c] = (float)moments[c];
        variances[c] = (float)moments[channels + c];
    }
    double count = (double)(summing.slabs.outer * summing.slabs.inner),
           momentum = attr_float(call->node, "momentum");
    store_statistic(call, 1, moments, 1, momentum);
    store_statistic(call, 2, moments + channels,
                    attr_int(call->node, "unbiased") && count > 1 ? count / (count - 1) : 1, momentum);
    return GOPT_OK;
}

static const double *totals_of(const Summing *summing, const float *pieces, Arena *scratch)
{
    int64_t channels = summing->slabs.size;
    double *totals = NEW_ARRAY(scratch, double, channels);
    for (int64_t index = 0; index < summing->pieces; index++, pieces += channels) {
#pragma omp simd
        for (int64_t c = 0; c < channels; c++)
            totals[c] += pieces[c];
    }
    return totals;
}

Status cpu_batch_norm_grad(Cpu *cpu, Call *call)
{
    enum { DY, X, SCALE, MEAN, VARIANCE };
    /* dx = (dy - (x - mean) * slope - level) * gain */
    static const Chain through_moments = {
        6, 5, {{OP_SUB, {1, 2}}, {OP_MUL, {6, 3}}, {OP_SUB, {0, 7}}, {OP_SUB, {8, 4}}, {OP_MUL, {9, 5}}}};
    const Node *node = call->node;
    Summing summing = {call->in[X]->data, call->in[DY]->data, call->in[MEAN]->data};
    TRY(take_sums(&summing, cpu, call));
    int64_t channels = summing.slabs.size;
    const double *sums = totals_of(&summing, summing.sums, call->scratch);
    const double *products = totals_of(&summing, summing.products, call->scratch);
    const float *scale = call->in[SCALE]->data, *variance = call->in[VARIANCE]->data;
    float *slopes = NEW_ARRAY(call->scratch, float, 3 * channels), *levels = slopes + channels,
          *gains = levels + channels;
    double count = (double)(summing.slabs.outer * summing.slabs.inner), epsilon = attr_float(node, "epsilon");
    for (int64_t c = 0; c < channels; c++) {
        double inverse = 1 / sqrt(variance[c] + epsilon);
        slopes[c] = (float)(products[c] * inverse * inverse / count);
        levels[c] = (float)(sums[c] / count);
        gains[c] = (float)(scale[c] * inverse);
        ((float *)call->out[1]->data)[c] = (float)(products[c] * inverse);
        ((float *)call->out[2]->data)[c] = (float)sums[c];
    }

    Type type = per_channel(node, &call->in[X]->type, NULL).type;
    Tensor mean = {type, call->in[MEAN]->data}, slope = {type, slopes}, level = {type, levels},
           gain = {type, gains};
    if (!call_overwrite(call, DY))
        call_overwrite(call, X);
    if (attr_int(node, "training"))
        chain_floats(&through_moments,
                     (const Tensor *[]){call->in[DY], call->in[X], &mean, &slope, &level, &gain},
                     call->out[0]);
    else
        combine_floats(OP_MUL, call->in[DY], &gain, call->out[0]);
    return GOPT_OK;
}

Status cpu_bias_add_grad(Cpu *cpu, Call *call)
{
    Slabs slabs = by_channel(call);
    const float *dy = call->in[0]->data;
    if (slabs.inner > 1) {
        TRY(space_reserve(&cpu->workspace, slabs.outer * slabs.size * sizeof(float), call->err));
        fold_floats(FOLD_SUM, cpu->workspace.data, dy, (Slabs){slabs.outer * slabs.size, slabs.inner, 1},
                    NULL, call->scratch);
        dy = cpu->workspace.data;
    }
    fold_floats(FOLD_SUM, call->out[0]->data, dy, (Slabs){1, slabs.outer, slabs.size}, NULL, call->scratch);
    return GOPT_OK;
}

#include "rewriters/fusion/fuse_weights.h"

#include "graph/shapes/layers.h"

#include <math.h>
#include <string.h>

#define NOT_FINITE "a scaled weight would not be finite"

static bool read_filter(Weights *weights, const Node *layer)
{
    const Type *type = &weights->tensor->type;
    weights->taps_first = !attr_is(layer, "filter", "oihw");
    weights->wide = layer->op == OP_CONV ? OUTPUT_SIDE : INPUT_SIDE;
    Dim wide = type->dims[weights->taps_first ? type->rank - 1 : 0];
    Dim narrow = type->dims[weights->taps_first ? type->rank - 2 : 1];
    weights->taps = tensor_count(weights->tensor) / wide / narrow;
    weights->groups = attr_int(layer, "groups");
    if (attr_is(layer, "filter", "hwcm")) {
        weights->groups = narrow;
        wide *= narrow;
        narrow = 1;
    } else if (weights->groups == 0) {
        const Type *image =
            &(layer->op == OP_CONV ? node_operand(layer, 0) : node_result(layer, 0))->fact.type;
        Dim channels =
            image->rank == type->rank ? image->dims[channel_axis_of(layer, image->rank)] : DIM_UNKNOWN;
        weights->groups = dim_divide_exactly(NULL, dim_is_number(channels) ? channels : DIM_UNKNOWN, narrow);
    }
    if (weights->groups <= 0 || wide % weights->groups)
        return false;
    weights->per_group[weights->wide] = wide / weights->groups;
    weights->per_group[!weights->wide] = narrow;
    return true;
}

bool weights_read(Weights *weights, const Node *layer)
{
    const Tensor *tensor = node_operand(layer, 1)->fact.constant;
    *weights = (Weights){tensor, .groups = 1, .taps = 1, .wide = OUTPUT_SIDE};
    if (tensor->type.rank < 2 || tensor_count(tensor) == 0)
        return false;
    if (op_is(layer->op, CONVOLVES))
        return read_filter(weights, layer);
    weights->taps_first = !attr_int(layer, "transpose_b");
    weights->per_group[INPUT_SIDE] = tensor->type.dims[!weights->taps_first];
    weights->per_group[OUTPUT_SIDE] = tensor->type.dims[weights->taps_first];
    return tensor->type.rank == 2;
}

/* The weights are walked in runs: along one the channel of one side is fixed, and that of the other side
 * steps on after every `repeat` weights. */
typedef struct {
    Side fixed;
    int64_t repeat, length, count;
} Runs;

typedef struct {
    int64_t start, channel[2]; /* of its first weight */
} Run;

static Runs runs_of(const Weights *weights)
{
    Runs runs = {weights->taps_first ? !weights->wide : weights->wide,
                 weights->taps_first ? 1 : weights->taps};
    runs.length = weights->per_group[!runs.fixed] * runs.repeat;
    runs.count = tensor_count(weights->tensor) / runs.length;
    return runs;
}

static Run run_at(const Weights *weights, const Runs *runs, int64_t index)
{
    int64_t size = weights->per_group[runs->fixed];
    int64_t group = weights->taps_first ? index % weights->groups : index / size;
    Run run = {index * runs->length};
    run.channel[runs->fixed] = group * size + (weights->taps_first ? index / weights->groups : index) % size;
    run.channel[!runs->fixed] = group * weights->per_group[!runs->fixed];
    return run;
}

typedef float Lanes __attribute__((vector_size(16)));

enum { LANES = sizeof(Lanes) / sizeof(float) };

/* `from` may be misaligned. Gives 0, or NaN if a product is not finite. */
static float scale_run(float *to, const char *from, const float *factors, float factor, int64_t length)
{
    Lanes lanes, scales, probes = {0};
    int64_t i = 0;
    for (; i + LANES <= length; i += LANES) {
        memcpy(&lanes, from + i * sizeof(float), sizeof lanes);
        memcpy(&scales, factors + i, sizeof scales);
        lanes *= scales * factor;
        probes += lanes * 0;
        memcpy(to + i, &lanes, sizeof lanes);
    }
    float probe = probes[0] + probes[1] + probes[2] + probes[3];
    for (; i < length; i++) {
        memcpy(to + i, from + i * sizeof(float), sizeof(float));
        to[i] *= factors[i] * factor;
        probe += to[i] * 0;
    }
    return probe;
}

static const char *scale_floats(Tensor *scaled, const Weights *weights, const Affine sides[2], Arena *scratch)
{
    Runs runs = runs_of(weights);
    const Affine *stepping = &sides[!runs.fixed];
    float *factors = NEW_ARRAY(scratch, float, stepping->channels *runs.repeat), probe = 0;
    for (int64_t i = 0; i < stepping->channels * runs.repeat; i++)
        factors[i] = (float)stepping->scale[i / runs.repeat];
    for (int64_t index = 0; index < runs.count; index++) {
        Run run = run_at(weights, &runs, index);
        probe += scale_run((float *)scaled->data + run.start,
                           (const char *)weights->tensor->data + run.start * sizeof(float),
                           factors + run.channel[!runs.fixed] * runs.repeat,
                           (float)sides[runs.fixed].scale[run.channel[runs.fixed]], runs.length);
    }
    return probe == 0 ? NULL : NOT_FINITE;
}

typedef void Visitor(void *context, int64_t index, const int64_t channel[2]);

static void visit_weights(const Weights *weights, Visitor *visit, void *context)
{
    Runs runs = runs_of(weights);
    for (int64_t index = 0; index < runs.count; index++) {
        Run run = run_at(weights, &runs, index);
        for (int64_t at = run.start; at < run.start + runs.length; run.channel[!runs.fixed]++)
            for (int64_t tap = 0; tap < runs.repeat; tap++)
                visit(context, at++, run.channel);
    }
}

typedef struct {
    const Tensor *from;
    Tensor *to;
    const Affine *sides;
    double *largest[2]; /* of each channel's weights */
    bool finite;
} Scaling;

static void scale_one(void *context, int64_t index, const int64_t channel[2])
{
    Scaling *scaling = context;
    double weight = tensor_float(scaling->from, index) *
                    scaling->sides[INPUT_SIDE].scale[channel[INPUT_SIDE]] *
                    scaling->sides[OUTPUT_SIDE].scale[channel[OUTPUT_SIDE]];
    scaling->finite &= is_finite_in(scaling->to->type.dtype, weight);
    for (Side side = INPUT_SIDE; side <= OUTPUT_SIDE; side++)
        scaling->largest[side][channel[side]] = fmax(scaling->largest[side][channel[side]], fabs(weight));
    tensor_set_float(scaling->to, index, weight);
}

/* Such scales cannot take a weight that matters out of an f32's range unnoticed. */
static bool is_moderate(const Affine *affine)
{
    for (int64_t channel = 0; channel < affine->channels; channel++)
        if (affine->scale[channel] != 0 && fabs(affine->scale[channel]) < 0x1p-48)
            return false;
    return true;
}

const char *weights_scale(Tensor *scaled, const Weights *weights, const Affine sides[2], Arena *scratch)
{
    tensor_prepare_pages(scaled);
    if (scaled->type.dtype == DT_F32 && is_moderate(&sides[INPUT_SIDE]) && is_moderate(&sides[OUTPUT_SIDE]))
        return scale_floats(scaled, weights, sides, scratch);
    Scaling scaling = {weights->tensor, scaled, sides, .finite = true};
    for (Side side = INPUT_SIDE; side <= OUTPUT_SIDE; side++)
        scaling.largest[side] = NEW_ARRAY(scratch, double, sides[side].channels);
    visit_weights(weights, scale_one, &scaling);
    for (Side side = INPUT_SIDE; side <= OUTPUT_SIDE; side++)
        for (int64_t channel = 0; sides[side].scales && channel < sides[side].channels; channel++)
            if (vanishes_in(scaled->type.dtype, scaling.largest[side][channel]))
                return "the scaled weights would be too small for their type";
    return scaling.finite ? NULL : NOT_FINITE;
}

typedef struct {
    const Tensor *weights;
    const double *shift;
    double *sums;
} Response;

static void respond(void *context, int64_t index, const int64_t channel[2])
{
    Response *response = context;
    response->sums[channel[OUTPUT_SIDE]] +=
        tensor_float(response->weights, index) * response->shift[channel[INPUT_SIDE]];
}

double *weights_response(const Weights *weights, const double *shift, Arena *scratch)
{
    Response response = {weights->tensor, shift,
                         NEW_ARRAY(scratch, double, weights_channels(weights, OUTPUT_SIDE))};
    visit_weights(weights, respond, &response);
    return response.sums;
}

/* Normalizations. Each divides its input into sets, such as the channels, and scales by the statistics of
 * each. */
#include "executor/reference/layers.h"

#include <math.h>

typedef struct {
    int64_t elements, count;
    int64_t *of; /* each element's set */
} Sets;

typedef struct {
    double *mean, *variance;
} Moments;

/* One set for each index along the axes whose bits are in `kept`. */
static Sets sets_along(Call *call, const Type *type, unsigned kept)
{
    Type part = *type;
    for (int axis = 0; axis < type->rank; axis++)
        if (!(kept >> axis & 1))
            part.dims[axis] = 1;
    return (Sets){type_count(type), type_count(&part), broadcast_offsets(call, &part, type)};
}

static unsigned channel_bit(const Call *call)
{
    int rank = call->in[0]->type.rank;
    return rank < 2 ? 0 : 1U << channel_axis_of(call->node, rank);
}

static Sets channels_of(Call *call)
{
    return sets_along(call, &call->in[0]->type, channel_bit(call));
}

static double set_size(const Sets *sets)
{
    return (double)sets->elements / (double)sets->count;
}

static double *sum_sets(Call *call, const double *x, const Sets *sets)
{
    double *sums = zero_floats(call, sets->count);
    for (int64_t i = 0; i < sets->elements; i++)
        sums[sets->of[i]] += x[i];
    return sums;
}

/* Unless `centered`, the mean counts as 0. */
static Moments measure(Call *call, const double *x, const Sets *sets, bool centered)
{
    Moments moments = {centered ? sum_sets(call, x, sets) : zero_floats(call, sets->count),
                       zero_floats(call, sets->count)};
    for (int64_t s = 0; s < sets->count; s++)
        moments.mean[s] /= set_size(sets);
    for (int64_t i = 0; i < sets->elements; i++) {
        double deviation = x[i] - moments.mean[sets->of[i]];
        moments.variance[sets->of[i]] += deviation * deviation;
    }
    for (int64_t s = 0; s < sets->count; s++)
        moments.variance[s] /= set_size(sets);
    return moments;
}

/* Gives each set's inverse deviation. */
static double *standardize(Call *call, double *x, const Sets *sets, Moments moments)
{
    double epsilon = attr_float(call->node, "epsilon"), *inverse = zero_floats(call, sets->count);
    for (int64_t s = 0; s < sets->count; s++)
        inverse[s] = 1 / sqrt(moments.variance[s] + epsilon);
    for (int64_t i = 0; i < sets->elements; i++)
        x[i] = (x[i] - moments.mean[sets->of[i]]) * inverse[sets->of[i]];
    return inverse;
}

/* Stores x * scale + bias, which are operands 1 and 2. */
static void store_scaled(Call *call, double *x, const Sets *entries)
{
    const double *scale = load_floats(call, call->in[1]), *bias = load_floats(call, call->in[2]);
    for (int64_t i = 0; i < entries->elements; i++)
        x[i] = x[i] * scale[entries->of[i]] + bias[entries->of[i]];
    store_floats(call->out[0], x);
}

Status ref_bias_add(Call *call)
{
    Sets channels = channels_of(call);
    if (dtype_is_integer(call->out[0]->type.dtype)) {
        int64_t *x = load_ints(call, call->in[0]), *bias = load_ints(call, call->in[1]);
        for (int64_t i = 0; i < channels.elements; i++)
            x[i] = (int64_t)((uint64_t)x[i] + (uint64_t)bias[channels.of[i]]);
        store_ints(call->out[0], x);
    } else {
        double *x = load_floats(call, call->in[0]), *bias = load_floats(call, call->in[1]);
        for (int64_t i = 0; i < channels.elements; i++)
            x[i] += bias[channels.of[i]];
        store_floats(call->out[0], x);
    }
    return GOPT_OK;
}

Status ref_bias_add_grad(Call *call)
{
    Sets channels = channels_of(call);
    if (dtype_is_integer(call->out[0]->type.dtype)) {
        uint64_t *sums = NEW_ARRAY(call->scratch, uint64_t, channels.count);
        for (int64_t i = 0; i < channels.elements; i++)
            sums[channels.of[i]] += (uint64_t)tensor_int(call->in[0], i);
        store_ints(call->out[0], (const int64_t *)sums);
    } else {
        store_floats(call->out[0], sum_sets(call, load_floats(call, call->in[0]), &channels));
    }
    return GOPT_OK;
}

/* The old statistic is the operand two places after the result's port. */
static void store_running(Call *call, int port, const double *batch, double correction)
{
    Tensor *running = call_result(call, port);
    double momentum = attr_float(call->node, "momentum");
    for (int64_t c = 0; running && c < running->type.dims[0]; c++) {
        double old = momentum ? momentum * tensor_float(call->in[port + 2], c) : 0;
        tensor_set_float(running, c, old + (1 - momentum) * correction * batch[c]);
    }
}

static Moments given_moments(Call *call)
{
    return (Moments){load_floats(call, call->in[3]), load_floats(call, call->in[4])};
}

Status ref_batch_norm(Call *call)
{
    Sets channels = channels_of(call);
    double *x = load_floats(call, call->in[0]), size = set_size(&channels);
    bool training = attr_int(call->node, "training");
    Moments moments = training ? measure(call, x, &channels, true) : given_moments(call);
    standardize(call, x, &channels, moments);
    store_scaled(call, x, &channels);

    if (training) {
        store_running(call, 1, moments.mean, 1);
        store_running(call, 2, moments.variance,
                      attr_int(call->node, "unbiased") && size > 1 ? size / (size - 1) : 1);
    } else {
        store_result(call, 1, moments.mean);
        store_result(call, 2, moments.variance);
    }
    store_result(call, 3, moments.mean);
    store_result(call, 4, moments.variance);
    store_result(call, 5, &(double){0});
    return GOPT_OK;
}

Status ref_batch_norm_grad(Call *call)
{
    Sets channels = channels_of(call);
    double *dy = load_floats(call, call->in[0]), *x = load_floats(call, call->in[1]);
    const double *scale = load_floats(call, call->in[2]);
    const double *inverse = standardize(call, x, &channels, given_moments(call));
    double *dbias = sum_sets(call, dy, &channels), *dscale = zero_floats(call, channels.count);
    for (int64_t i = 0; i < channels.elements; i++)
        dscale[channels.of[i]] += dy[i] * x[i];

    bool training = attr_int(call->node, "training");
    for (int64_t i = 0; i < channels.elements; i++) {
        int64_t c = channels.of[i];
        double through_moments = training ? (dbias[c] + x[i] * dscale[c]) / set_size(&channels) : 0;
        dy[i] = (dy[i] - through_moments) * scale[c] * inverse[c];
    }
    store_result(call, 0, dy);
    store_result(call, 1, dscale);
    store_result(call, 2, dbias);
    return GOPT_OK;
}

static Sets join_neighbours(Sets sets, int64_t run)
{
    for (int64_t i = 0; i < sets.elements; i++)
        sets.of[i] /= run;
    sets.count /= run;
    return sets;
}

/* InstanceNorm has a group for each channel. */
Status ref_group_norm(Call *call)
{
    Sets channels = channels_of(call);
    if (!channels.elements)
        return GOPT_OK;
    int64_t run = call->node->op == OP_GROUP_NORM ? channels.count / attr_int(call->node, "groups") : 1;
    Sets groups = join_neighbours(sets_along(call, &call->in[0]->type, 1 | channel_bit(call)), run);
    double *x = load_floats(call, call->in[0]);
    standardize(call, x, &groups, measure(call, x, &groups, true));
    channels = join_neighbours(channels, channels.count / tensor_count(call->in[1]));
    store_scaled(call, x, &channels);
    return GOPT_OK;
}

Status ref_lrn(Call *call)
{
    const Node *node = call->node;
    const Type *type = &call->in[0]->type;
    int axis = channel_axis_of(node, type->rank);
    Fold fold = fold_axes(type, axis, axis + 1);
    int64_t size = attr_int(node, "size"), before = (size - 1) / 2, after = size / 2;
    double alpha = attr_float(node, "alpha"), beta = attr_float(node, "beta"),
           bias = attr_float(node, "bias");
    const double *x = load_floats(call, call->in[0]);

    for (int64_t i = 0, count = type_count(type); i < count; i++) {
        int64_t channel = i / fold.inner % fold.size;
        double sum = 0;
        for (int64_t c = channel > before ? channel - before : 0; c < fold.size && c <= channel + after;
             c++) {
            double neighbour = x[i + (c - channel) * fold.inner];
            sum += neighbour * neighbour;
        }
        tensor_set_float(call->out[0], i, x[i] / pow(bias + alpha * sum, beta));
    }
    return GOPT_OK;
}

/* RMSNorm leaves the mean in. */
Status ref_layer_norm(Call *call)
{
    const Type *type = &call->in[0]->type;
    Sets rows = sets_along(call, type, (1U << call_axis(call, 1, type->rank)) - 1);
    double *x = load_floats(call, call->in[0]);
    Moments moments = measure(call, x, &rows, call->node->op == OP_LAYER_NORM);
    store_result(call, 1, moments.mean);
    store_result(call, 2, standardize(call, x, &rows, moments));

    const double *scale = load_broadcast(call, call->in[2], type);
    for (int64_t i = 0; i < rows.elements; i++)
        x[i] *= scale[i];
    if (call_operand(call, 3))
        add_scaled(x, 1, load_broadcast(call, call->in[3], type), rows.elements);
    store_floats(call->out[0], x);
    return GOPT_OK;
}

Status ref_lp_normalize(Call *call)
{
    const Type *type = &call->in[0]->type;
    int axis = call_axis(call, 1, type->rank);
    Sets lines = sets_along(call, type, ~(1U << axis));
    double p = attr_float(call->node, "p"), *x = load_floats(call, call->in[0]);
    double *norms = zero_floats(call, lines.count);
    for (int64_t i = 0; i < lines.elements; i++)
        norms[lines.of[i]] += pow(fabs(x[i]), p);
    for (int64_t s = 0; s < lines.count; s++)
        norms[s] = pow(norms[s], 1 / p);
    for (int64_t i = 0; i < lines.elements; i++) {
        double norm = norms[lines.of[i]];
        if (norm == 0 && axis == 0 && type->rank > 1 && !call->node->reordered)
            return FAIL(call->err, GOPT_UNSUPPORTED,
                        "a norm along axis 0 is zero, which gives 0 in ONNX's standard but NaN in its tests");
        x[i] = norm == 0 ? 0 : x[i] / norm;
    }
    store_floats(call->out[0], x);
    return GOPT_OK;
}

Status ref_mean_variance_norm(Call *call)
{
    const double epsilon = 1e-9; /* ONNX's */
    const Type *type = &call->in[0]->type;
    int64_t axes = tensor_count(call->in[1]);
    unsigned kept = axes ? ~0U : 0;
    for (int64_t i = 0; i < axes; i++)
        kept &= ~(1U << (tensor_int(call->in[1], i) + type->rank) % type->rank);

    Sets sets = sets_along(call, type, kept);
    double *x = load_floats(call, call->in[0]);
    Moments moments = measure(call, x, &sets, true);
    for (int64_t i = 0; i < sets.elements; i++)
        x[i] = (x[i] - moments.mean[sets.of[i]]) / (sqrt(moments.variance[sets.of[i]]) + epsilon);
    store_floats(call->out[0], x);
    return GOPT_OK;
}

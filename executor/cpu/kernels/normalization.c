/* The normalizations. Each takes the mean off before it squares, so that a large mean costs no precision. */
#include "executor/cpu/kernels/functions.h"
#include "executor/cpu/kernels/reduction.h"

enum { SCALE = 1, BIAS, MEAN, VARIANCE }; /* BatchNorm's operands */
enum { PIECE = 1024 };

/* y = (x - center) * factor + offset, where the last three broadcast. */
static void standardize(Call *call, const Type *type, const float *centers, const float *factors,
                        const float *offsets)
{
    static const Chain chain = {4, 3, {{OP_SUB, {0, 1}}, {OP_MUL, {4, 2}}, {OP_ADD, {5, 3}}}};
    Tensor center = {*type, (void *)centers}, factor = {*type, (void *)factors},
           offset = {*type, (void *)offsets};
    call_overwrite(call, 0);
    chain_floats(&chain, (const Tensor *[]){call->in[0], &center, &factor, &offset}, call->out[0]);
}

/* The further results are the mean and the variance, twice, and a zero. */
static void pass_statistics(Call *call, int first, const float *mean, const float *variance)
{
    for (int port = first; port < call->node->results.count; port++) {
        Tensor *result = call->out[port];
        if (port <= 4)
            memcpy(result->data, port % 2 ? mean : variance, tensor_bytes(result));
        else
            tensor_set_float(result, 0, 0);
    }
}

Status cpu_batch_norm(Cpu *cpu, Call *call)
{
    Type type = per_channel(call->node, &call->in[0]->type, NULL).type;
    int64_t channels = type_count(&type);
    bool training = attr_int(call->node, "training");
    for (int slot = SCALE; slot <= (training ? BIAS : VARIANCE); slot++)
        if (tensor_count(call->in[slot]) != channels)
            return DECLINED;
    float *factors = NEW_ARRAY(call->scratch, float, 3 * channels);
    float *mean = training ? factors + channels : call->in[MEAN]->data;
    float *variance = training ? mean + channels : call->in[VARIANCE]->data;
    if (training)
        TRY(measure_batch(cpu, call, mean, variance));
    const float *scale = call->in[SCALE]->data;
    double epsilon = attr_float(call->node, "epsilon");
    for (int64_t i = 0; i < channels; i++)
        factors[i] = (float)(scale[i] / sqrt(variance[i] + epsilon));
    standardize(call, &type, mean, factors, call->in[BIAS]->data);
    pass_statistics(call, training ? 3 : 1, mean, variance);
    return GOPT_OK;
}

/* Turns the sums of each `run` of channels into their common mean. */
static void average_groups(float *sums, int64_t count, int64_t run, int64_t area)
{
    for (float *group = sums; group < sums + count; group += run) {
        double total = 0;
        for (int64_t i = 0; i < run; i++)
            total += group[i];
        for (int64_t i = 0; i < run; i++)
            group[i] = (float)(total / (double)(run * area));
    }
}

/* InstanceNorm too. */
Status cpu_group_norm(Cpu *cpu, Call *call)
{
    (void)cpu;
    const Node *node = call->node;
    const Tensor *x = call->in[0];
    int rank = x->type.rank;
    if (rank < 3 || tensor_count(call->in[SCALE]) != tensor_count(call->in[BIAS]))
        return DECLINED;
    Type type = per_channel(node, &x->type, NULL).type;
    int64_t channels = type_count(&type), count = channels * (type.dims[0] = x->type.dims[0]);
    int64_t run = node->op == OP_GROUP_NORM ? channels / attr_int(node, "groups") : 1;
    Slabs slabs = node_is_channels_last(node) ? slabs_of(&x->type, 1, rank - 1) : slabs_of(&x->type, 2, rank);

    float *means = NEW_ARRAY(call->scratch, float, 3 * count), *factors = means + count,
          *offsets = factors + count;
    fold_floats(FOLD_SUM, means, x->data, slabs, NULL, call->scratch);
    average_groups(means, count, run, slabs.size);
    fold_floats(FOLD_SQUARES, factors, x->data, slabs, means, call->scratch);
    average_groups(factors, count, run, slabs.size);

    const float *scale = call->in[SCALE]->data, *bias = call->in[BIAS]->data;
    int64_t sharing = channels / tensor_count(call->in[SCALE]);
    double epsilon = attr_float(node, "epsilon");
    for (int64_t i = 0; i < count; i++) {
        factors[i] = (float)(scale[i % channels / sharing] / sqrt(factors[i] + epsilon));
        offsets[i] = bias[i % channels / sharing];
    }
    standardize(call, &type, means, factors, offsets);
    return GOPT_OK;
}

/* The mean distance from `center`, or the mean of its square. */
VECTORIZABLE float moment(const float *x, int64_t size, float center, bool squared)
{
    double total = 0;
    for (int64_t start = 0; start < size; start += PIECE) {
        Vec even = {0}, odd = {0};
        int64_t i = start, end = at_most(start + PIECE, size);
        for (; i + 2L * LANES <= end; i += 2L * LANES) {
            Vec a = vec_load(x + i) - center, b = vec_load(x + i + LANES) - center;
            even += squared ? a * a : a;
            odd += squared ? b * b : b;
        }
        for (; i < end; i += LANES) {
            Vec a = vec_first(vec_load_some(x + i, end - i) - center, end - i, vec_splat(0));
            even += squared ? a * a : a;
        }
        total += vec_total(even + odd);
    }
    return (float)(total / (double)size);
}

typedef struct {
    const float *x, *scale, *bias;
    float *y;
    int64_t size;
    float epsilon;
    bool centers;
} Rows;

/* A few rows at a time, so that one's sums need not wait for another's. */
static void normalize_rows(const void *context, int64_t first, int64_t end)
{
    enum { TOGETHER = 4 };
    const Rows rows = *(const Rows *)context;
    int64_t size = rows.size;
    for (int64_t top = first; top < end; top += TOGETHER) {
        int64_t count = at_most(TOGETHER, end - top);
        const float *x = rows.x + top * size;
        float *y = rows.y + top * size, means[TOGETHER], factors[TOGETHER];
        for (int64_t k = 0; k < count; k++)
            means[k] = rows.centers ? moment(x + k * size, size, 0, false) : 0;
        for (int64_t k = 0; k < count; k++)
            factors[k] = 1 / sqrtf(moment(x + k * size, size, means[k], true) + rows.epsilon);
        for (int64_t k = 0; k < count; k++, x += size, y += size) {
            float mean = means[k], factor = factors[k];
#pragma omp simd
            for (int64_t i = 0; i < size; i++)
                y[i] = (x[i] - mean) * factor * rows.scale[i] + rows.bias[i];
        }
    }
}

/* It has an element for each of a row, rather than being broadcast along it. */
static bool spans_row(const Tensor *parameter, const Type *x, int axis)
{
    int64_t size = slabs_of(x, axis, x->rank).size;
    int leading = parameter->type.rank - (x->rank - axis);
    return tensor_count(parameter) == size && dim_product(NULL, parameter->type.dims, leading) == 1;
}

/* RMSNorm too. */
Status cpu_layer_norm(Cpu *cpu, Call *call)
{
    (void)cpu;
    const Tensor *x = call->in[0], *scale = call->in[2], *bias = call_operand(call, 3);
    int axis = axis_in(call->in[1], 0, x->type.rank);
    if (!bias)
        bias = tensor_new(call->scratch, scale->type);
    if (call->node->results.count > 1 || !spans_row(scale, &x->type, axis) ||
        !spans_row(bias, &x->type, axis))
        return DECLINED;
    Slabs slabs = slabs_of(&x->type, axis, x->type.rank);
    call_overwrite(call, 0);
    share_out(slabs.outer, normalize_rows,
              &(Rows){x->data, scale->data, bias->data, call->out[0]->data, slabs.size,
                      (float)attr_float(call->node, "epsilon"), call->node->op == OP_LAYER_NORM});
    return GOPT_OK;
}

/* Attention and rotary position embeddings. */
#include "executor/reference/layers.h"

#include <math.h>
#include <string.h>

/* [batch, count, length, width], whichever way the tensor holds them. */
typedef struct {
    double *values;
    int64_t batch, count, length, width;
} Heads;

static double *head_row(const Heads *heads, int64_t n, int64_t head, int64_t position)
{
    return heads->values + ((n * heads->count + head) * heads->length + position) * heads->width;
}

/* A tensor of rank 3 is [batch, length, count, width] in memory. */
static Tensor split_heads(const Tensor *tensor, int64_t count, Perm *order)
{
    const Type *type = &tensor->type;
    *order = type->rank == 3 ? perm_swapping(4, 1, 2) : perm_identity(4);
    if (type->rank != 3)
        return *tensor;
    return (Tensor){TYPE_OF(type->dtype, type->dims[0], type->dims[1], count, type->dims[2] / count),
                    tensor->data};
}

static Heads load_heads(Call *call, int slot, const char *count_attribute)
{
    Perm order;
    Tensor split = split_heads(call->in[slot], attr_int(call->node, count_attribute), &order);
    Type type = type_permuted(&split.type, order);
    return (Heads){load_permuted(call, &split, order), type.dims[0], type.dims[1], type.dims[2],
                   type.dims[3]};
}

static void store_heads(Call *call, const Heads *heads)
{
    Perm order;
    Tensor split = split_heads(call->out[0], heads->count, &order);
    store_permuted(call, &split, order, heads->values);
}

/* The keys or the values, after those of the past. */
static Heads load_with_past(Call *call, int slot)
{
    Heads present = load_heads(call, slot, "kv_num_heads"), all = present;
    if (!call_operand(call, slot + 3))
        return present;
    Heads past = load_heads(call, slot + 3, "kv_num_heads");
    all.length += past.length;
    all.values = zero_floats(call, all.batch * all.count * all.length * all.width);
    for (int64_t head = 0; head < all.batch * all.count; head++) {
        memcpy(head_row(&all, 0, head, 0), head_row(&past, 0, head, 0),
               past.length * all.width * sizeof(double));
        memcpy(head_row(&all, 0, head, past.length), head_row(&present, 0, head, 0),
               present.length * all.width * sizeof(double));
    }
    return all;
}

/* What is added to each score: the mask, and minus infinity for the keys that a query may not see. */
static double *score_biases(Call *call, const Type *scores)
{
    int64_t keys = scores->dims[3], rows = scores->dims[0] * scores->dims[1] * scores->dims[2];
    const Tensor *mask = call_operand(call, 3), *lengths = call_operand(call, 6);
    int64_t past = call_operand(call, 4) ? call->in[4]->type.dims[2] : 0;
    bool causal = attr_int(call->node, "is_causal");
    Type masked = *scores;
    if (mask && mask->type.dims[mask->type.rank - 1] < keys)
        masked.dims[3] = mask->type.dims[mask->type.rank - 1];
    const double *given = mask ? load_broadcast(call, mask, &masked) : NULL;

    double *biases = zero_floats(call, rows * keys);
    for (int64_t i = 0; i < rows * keys; i++) {
        int64_t row = i / keys, key = i % keys, n = row / (scores->dims[1] * scores->dims[2]);
        if (key >= masked.dims[3] || (causal && key > past + row % scores->dims[2]) ||
            (lengths && key >= tensor_int(lengths, n)))
            biases[i] = -INFINITY;
        else if (mask && mask->type.dtype == DT_BOOL)
            biases[i] = given[row * masked.dims[3] + key] ? 0 : -INFINITY;
        else if (mask)
            biases[i] = given[row * masked.dims[3] + key];
    }
    return biases;
}

static void offer_scores(Call *call, int stage, const double *scores)
{
    if (attr_int(call->node, "qk_matmul_output_mode") == stage)
        store_result(call, 3, scores);
}

/* Turns scaled products into each query's weights for the keys. */
static void weigh(Call *call, double *scores, const Type *type)
{
    int64_t count = type_count(type), keys = type->dims[3];
    offer_scores(call, 0, scores);
    double cap = attr_float(call->node, "softcap");
    for (int64_t i = 0; cap > 0 && i < count; i++)
        scores[i] = cap * tanh(scores[i] / cap);
    /* The mask comes after the cap, which would make its infinities finite. */
    add_scaled(scores, 1, score_biases(call, type), count);
    offer_scores(call, 1, scores);
    offer_scores(call, 2, scores);
    for (int64_t i = 0; i < count; i += keys)
        softmax(scores + i, keys, 1);
    offer_scores(call, 3, scores);
}

Status ref_attention(Call *call)
{
    int64_t stage = attr_int(call->node, "qk_matmul_output_mode");
    if (call_result(call, 3) && attr_float(call->node, "softcap") > 0 && (stage == 1 || stage == 2))
        return FAIL(call->err, GOPT_UNSUPPORTED, "ONNX's releases disagree on the scores around a softcap");
    Heads q = load_heads(call, 0, "q_num_heads"), k = load_with_past(call, 1), v = load_with_past(call, 2);
    store_result(call, 1, k.values);
    store_result(call, 2, v.values);
    Type type = TYPE_OF(DT_F64, q.batch, q.count, q.length, k.length);
    double *scores = zero_floats(call, type_count(&type)), scale = attr_float(call->node, "scale");
    scale = scale != 0 ? scale : 1 / sqrt((double)q.width);

    /* Neighbouring query heads share one head of keys and values. */
    int64_t rows = q.batch * q.count * q.length, sharing = q.count / k.count * q.length;
    for (int64_t row = 0; row < rows; row++)
        for (int64_t key = 0; key < k.length; key++)
            scores[row * k.length + key] =
                scale * dot_product(head_row(&q, 0, 0, row), head_row(&k, 0, row / sharing, key), q.width);
    weigh(call, scores, &type);

    Heads y = {zero_floats(call, rows * v.width), q.batch, q.count, q.length, v.width};
    for (int64_t row = 0; row < rows; row++)
        for (int64_t key = 0; key < k.length; key++)
            add_scaled(head_row(&y, 0, 0, row), scores[row * k.length + key],
                       head_row(&v, 0, row / sharing, key), v.width);
    store_heads(call, &y);
    return GOPT_OK;
}

static void rotate(double *row, const double *cosines, const double *sines, int64_t pairs, bool interleaved)
{
    for (int64_t i = 0; i < pairs; i++) {
        double *real = &row[interleaved ? 2 * i : i], *imaginary = &row[interleaved ? 2 * i + 1 : pairs + i];
        double turned = cosines[i] * *real - sines[i] * *imaginary;
        *imaginary = sines[i] * *real + cosines[i] * *imaginary;
        *real = turned;
    }
}

Status ref_rotary_embedding(Call *call)
{
    Heads x = load_heads(call, 0, "num_heads");
    const Type *table = &call->in[1]->type;
    int64_t pairs = table->dims[table->rank - 1];
    const double *cosines = load_floats(call, call->in[1]), *sines = load_floats(call, call->in[2]);
    const Tensor *positions = call_operand(call, 3);
    Type tokens = TYPE_OF(DT_I64, x.batch, x.length);
    const int64_t *position_of = positions ? broadcast_offsets(call, &positions->type, &tokens) : NULL;
    bool interleaved = attr_int(call->node, "interleaved");

    for (int64_t token = 0; token < x.batch * x.length; token++) {
        int64_t row = positions ? tensor_int(positions, position_of[token]) : token;
        if (positions && (row < 0 || row >= table->dims[0]))
            return FAIL(call->err, GOPT_INVALID, "position %lld is outside a table of %lld", (long long)row,
                        (long long)table->dims[0]);
        for (int64_t head = 0; head < x.count; head++)
            rotate(head_row(&x, token / x.length, head, token % x.length), cosines + row * pairs,
                   sines + row * pairs, pairs, interleaved);
    }
    store_heads(call, &x);
    return GOPT_OK;
}

/* The random ops. Each takes the words that TensorFlow's kernel takes on one thread. */
#include "executor/reference/lanes.h"
#include "executor/reference/philox.h"
#include "graph/names.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    SLOT_KEY = 1,
    BLOCKS_PER_DRAW = 256, /* what a run sets aside for each number, however few it uses */
    ALGORITHM_PHILOX = 1,
    ALGORITHM_ANY = 3
};

/* FNV-1a, from the back. It overlooks what a conversion changes in exporters' names: colons, slashes in
 * front, and DRAW_SUFFIX. */
static uint64_t hash_text(uint64_t hash, const char *text)
{
    text += text[strspn(text, "/")] ? strspn(text, "/") : 0;
    const char *suffix = strstr(text, DRAW_SUFFIX);
    for (size_t i = suffix ? (size_t)(suffix - text) : strlen(text); i-- > 0;)
        hash = (hash ^ (unsigned char)(text[i] == ':' ? '_' : text[i])) * UINT64_C(0x100000001b3);
    return hash;
}

/* Goes by the path of labels, "call/noise", which rewriting keeps. Only a node without one goes by its place.
 */
static Philox unseeded_stream(const Node *node)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325), places = 0;
    for (; node; node = node->graph->owner) {
        hash = hash_text(hash_text(hash, node_label(node)), "/");
        if (!*node_label(node))
            places = (places << 21 | places >> 43) + node->id + 1;
    }
    return philox_scrambled(hash, places);
}

Philox reserve_stream(Call *call, uint64_t draws)
{
    if (!*call->memo) {
        const Node *node = call->node;
        int64_t seed = attr_int(node, "seed"),
                seed2 = op_has_attribute(node->op, "seed2") ? attr_int(node, "seed2") : 0;
        Philox start = seed || seed2 ? philox_seeded(seed, seed2) : unseeded_stream(node);
        *call->memo = arena_copy(call->lasting, &start, sizeof start);
    }
    Philox *stream = *call->memo, reserved = *stream;
    if (call->run_number)
        philox_skip(&reserved, *call->run_number * draws * BLOCKS_PER_DRAW);
    else
        philox_skip(stream, draws * BLOCKS_PER_DRAW);
    return reserved;
}

static Philox scramble_seed(const Tensor *seed)
{
    return philox_scrambled(tensor_int(seed, 0), tensor_int(seed, 1));
}

static Status open_stream(Call *call, int counter_slot, uint64_t draws, Philox *stream)
{
    const Tensor *key = call_operand(call, SLOT_KEY), *counter = call_operand(call, counter_slot);
    const Tensor *choice = counter ? call_operand(call, counter_slot + 1) : NULL;
    int64_t algorithm = choice ? tensor_int(choice, 0) : ALGORITHM_PHILOX;
    if (algorithm != ALGORITHM_PHILOX && algorithm != ALGORITHM_ANY)
        return FAIL(call->err, GOPT_UNSUPPORTED, "algorithm %" PRId64 " is not the Philox generator",
                    algorithm);
    if (counter)
        *stream = (Philox){tensor_int(key, 0), {tensor_int(counter, 0), tensor_int(counter, 1)}};
    else
        *stream = key ? scramble_seed(key) : reserve_stream(call, draws);
    return GOPT_OK;
}

static Status need_floats(Call *call, const Tensor *tensor)
{
    return dtype_is_float(tensor->type.dtype) ? GOPT_OK : refuse_dtype(call, tensor->type.dtype);
}

static Status open_float_stream(Call *call, Philox *stream)
{
    TRY(need_floats(call, call->out[0]));
    return open_stream(call, 2, tensor_count(call->out[0]), stream);
}

Status ref_random_uniform(Call *call)
{
    Philox stream;
    TRY(open_float_stream(call, &stream));
    Tensor *y = call->out[0];
    double low = attr_float(call->node, "low"), span = attr_float(call->node, "high") - low;
    for (int64_t i = 0, count = tensor_count(y); i < count; i++)
        tensor_set_float(y, i, low + span * philox_uniform(&stream, y->type.dtype));
    return GOPT_OK;
}

Status ref_random_normal(Call *call)
{
    Philox stream;
    TRY(open_float_stream(call, &stream));
    Tensor *y = call->out[0];
    double mean = attr_float(call->node, "mean"), scale = attr_float(call->node, "scale"), pair[2];
    for (int64_t i = 0, count = tensor_count(y); i < count; i++) {
        if (i % 2 == 0)
            philox_normal_pair(&stream, y->type.dtype, pair);
        tensor_set_float(y, i, mean + scale * pair[i % 2]);
    }
    return GOPT_OK;
}

/* Draws beyond two deviations are thrown away, so each small group of results has a stretch of the stream. */
Status ref_truncated_normal(Call *call)
{
    Philox stream;
    TRY(open_float_stream(call, &stream));
    Tensor *y = call->out[0];
    int group = y->type.dtype == DT_F64 ? PHILOX_BLOCK / 2 : PHILOX_BLOCK;
    for (int64_t done = 0, count = tensor_count(y); done < count;) {
        Philox stretch = stream;
        philox_skip(&stream, group * BLOCKS_PER_DRAW / PHILOX_BLOCK);
        double pair[2];
        for (int64_t draw = 0, end = done + group < count ? done + group : count; done < end; draw++) {
            if (draw % 2 == 0)
                philox_normal_pair(&stretch, y->type.dtype, pair);
            if (fabs(pair[draw % 2]) < 2)
                tensor_set_float(y, done++, pair[draw % 2]);
        }
    }
    return GOPT_OK;
}

Status ref_random_integer(Call *call)
{
    Tensor *y = call->out[0];
    DType dtype = y->type.dtype;
    if (!dtype_is_integer(dtype))
        return refuse_dtype(call, dtype);
    bool bounded = call_operand(call, 2);
    int64_t count = tensor_count(y);
    int64_t low = bounded ? tensor_int(call->in[2], 0) : 0, high = bounded ? tensor_int(call->in[3], 0) : 0;
    if (bounded && count > 0 && (dtype == DT_U64 ? (uint64_t)low >= (uint64_t)high : low >= high))
        return FAIL(call->err, GOPT_INVALID, "the range from %" PRId64 " up to %" PRId64 " is empty", low,
                    high);
    Philox stream;
    TRY(open_stream(call, 4, count, &stream));
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = philox_word(&stream);
        if (dtype_size(dtype) == 8)
            bits |= (uint64_t)philox_word(&stream) << 32;
        tensor_set_int(y, i, (int64_t)(bounded ? low + bits % ((uint64_t)high - low) : bits));
    }
    return GOPT_OK;
}

Status ref_random_key(Call *call)
{
    Philox stream = scramble_seed(call->in[0]);
    const int64_t results[][2] = {{stream.key}, {stream.counter[0], stream.counter[1]}, {ALGORITHM_PHILOX}};
    for (int port = 0; port < COUNT_OF(results) && call_result(call, port); port++)
        store_ints(call->out[port], results[port]);
    return GOPT_OK;
}

Status ref_bernoulli(Call *call)
{
    Tensor *y = call->out[0];
    TRY(need_floats(call, call->in[0]));
    if (dtype_domain(y->type.dtype) == DOMAIN_NONE)
        return refuse_dtype(call, y->type.dtype);
    Philox stream = reserve_stream(call, tensor_count(y));
    for (int64_t i = 0, count = tensor_count(y); i < count; i++)
        tensor_set_int(y, i, philox_uniform(&stream, DT_F64) < tensor_float(call->in[0], i));
    return GOPT_OK;
}

/* The running sum of a row's weights. Its largest logit weighs 1, and one that is not finite nothing. */
static void accumulate_weights(double *sums, const Tensor *logits, int64_t row)
{
    int64_t classes = logits->type.dims[1];
    double largest = -INFINITY, sum = 0;
    for (int64_t i = 0; i < classes; i++) {
        sums[i] = tensor_float(logits, row * classes + i);
        largest = isfinite(sums[i]) && sums[i] > largest ? sums[i] : largest;
    }
    for (int64_t i = 0; i < classes; i++) {
        sum += isfinite(sums[i]) ? exp(sums[i] - largest) : 0;
        sums[i] = sum;
    }
}

static int64_t first_above(const double *sums, int64_t count, double target)
{
    int64_t low = 0, high = count;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (sums[middle] > target)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

Status ref_multinomial(Call *call)
{
    const Tensor *logits = call->in[0], *key = call->in[SLOT_KEY];
    Tensor *y = call->out[0];
    TRY(need_floats(call, logits));
    if (!dtype_is_integer(y->type.dtype))
        return refuse_dtype(call, y->type.dtype);
    if (tensor_count(y) == 0)
        return GOPT_OK;
    int64_t rows = y->type.dims[0], samples = y->type.dims[1], classes = logits->type.dims[1];
    uint64_t words_per_row = 2 * ((samples + PHILOX_BLOCK - 1) / PHILOX_BLOCK * PHILOX_BLOCK);
    Philox stream = key ? scramble_seed(key) : reserve_stream(call, rows * words_per_row);

    double *sums = NEW_ARRAY(call->scratch, double, classes);
    for (int64_t row = 0; row < rows; row++) {
        accumulate_weights(sums, logits, row);
        for (int64_t i = 0; i < samples; i++) {
            double target = philox_uniform(&stream, DT_F64) * sums[classes - 1];
            tensor_set_int(y, row * samples + i, first_above(sums, classes, target));
        }
    }
    return GOPT_OK;
}

static Status keep_everything(Call *call)
{
    Tensor *y = call->out[0], *mask = call_result(call, 1);
    if (tensor_count(y) == 0)
        return GOPT_OK;
    memcpy(y->data, call->in[0]->data, tensor_bytes(y));
    if (mask)
        memset(mask->data, true, tensor_bytes(mask));
    return GOPT_OK;
}

Status ref_dropout(Call *call)
{
    const Tensor *x = call->in[0], *given_ratio = call_operand(call, 1), *training = call_operand(call, 2);
    TRY(need_floats(call, x));
    double ratio = given_ratio ? tensor_float(given_ratio, 0) : 0.5;
    if (!training || !tensor_int(training, 0) || ratio == 0)
        return keep_everything(call);
    if (!(ratio > 0 && ratio < 1))
        return FAIL(call->err, GOPT_INVALID, "the ratio is %g, but must be at least 0 and below 1", ratio);

    Tensor *mask = call_result(call, 1);
    Philox stream = reserve_stream(call, tensor_count(x));
    for (int64_t i = 0, count = tensor_count(x); i < count; i++) {
        bool kept = philox_uniform(&stream, DT_F32) >= ratio;
        tensor_set_float(call->out[0], i, tensor_float(x, i) * kept / (1 - ratio));
        if (mask)
            tensor_set_int(mask, i, kept);
    }
    return GOPT_OK;
}

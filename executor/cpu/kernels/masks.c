/* The ops that make and use the masks of a backward pass. An operand is whole, or else a single element. */
#include "executor/cpu/kernels/kernels.h"
#include "executor/cpu/loops.h"
#include "executor/reference/philox.h"

#include <math.h>

enum { BLOCK = 256 };

typedef struct Masking {
    void (*block)(const struct Masking *masking, const void *const *in, int64_t first, int64_t count);
    const Call *call;
    Philox stream;
    uint32_t threshold;
    float gain;
} Masking;

typedef void BlockFunction(const Masking *masking, const void *const *in, int64_t first, int64_t count);

static void map_share(const void *context, int64_t first, int64_t end)
{
    const Masking *masking = context;
    const Call *call = masking->call;
    int64_t total = tensor_count(call->out[0]);
    float repeated[3][BLOCK];
    size_t sizes[3] = {0}; /* of an element of each whole operand */
    for (int slot = 0; slot < call->node->operands.count && call->in[slot]; slot++) {
        size_t size = dtype_size(call->in[slot]->type.dtype);
        sizes[slot] = tensor_count(call->in[slot]) == total ? size : 0;
        for (int i = 0; !sizes[slot] && size <= sizeof(float) && i < BLOCK; i++)
            memcpy((char *)repeated[slot] + i * size, call->in[slot]->data, size);
    }
    for (int64_t at = first * BLOCK; at < at_most(end * BLOCK, total); at += BLOCK) {
        const void *in[3];
        for (int slot = 0; slot < COUNT_OF(in); slot++)
            in[slot] = sizes[slot] ? (const char *)call->in[slot]->data + at * sizes[slot]
                                   : (const char *)repeated[slot];
        masking->block(masking, in, at, at_most(BLOCK, total - at));
    }
}

static Status map_blocks(Masking masking)
{
    share_out((tensor_count(masking.call->out[0]) - 1) / BLOCK + 1, map_share, &masking);
    return GOPT_OK;
}

/* A letter for each operand and one for the result: f for float32 and b for bool. */
static bool has_types(const Call *call, const char *types)
{
    int64_t total = type_count(&call->out[0]->type);
    for (int slot = 0; slot <= call->node->operands.count; slot++) {
        const Tensor *tensor = slot < call->node->operands.count ? call->in[slot] : call->out[0];
        if (total <= 0 || tensor->type.dtype != (types[slot] == 'f' ? DT_F32 : DT_BOOL) ||
            (tensor_count(tensor) != total && tensor_count(tensor) != 1))
            return false;
    }
    return true;
}

#define BLOCK_FUNCTION(name, Y, A, B, formula)                                                               \
    static void name(const Masking *masking, const void *const *in, int64_t first, int64_t count)            \
    {                                                                                                        \
        __typeof__(Y) *y = (__typeof__(Y) *)masking->call->out[0]->data + first;                             \
        const __typeof__(A) *a = in[0];                                                                      \
        const __typeof__(B) *b = in[1], *c = in[2];                                                          \
        (void)b, (void)c;                                                                                    \
        _Pragma("omp simd") for (int64_t i = 0; i < count; i++) y[i] = formula;                              \
    }

VECTORIZABLE float either(uint8_t condition, float a, float b)
{
    return condition ? a : b;
}

BLOCK_FUNCTION(greater, uint8_t, float, float, a[i] > b[i])
BLOCK_FUNCTION(less, uint8_t, float, float, a[i] < b[i])
BLOCK_FUNCTION(equal, uint8_t, float, float, a[i] == b[i])
BLOCK_FUNCTION(both, uint8_t, uint8_t, uint8_t, (a[i] != 0) & (b[i] != 0))
BLOCK_FUNCTION(choose, float, uint8_t, float, either(a[i], b[i], c[i]))
BLOCK_FUNCTION(widen, float, uint8_t, float, either(a[i], 1, 0))

Status cpu_mask(Cpu *cpu, Call *call)
{
    static const struct {
        BlockFunction *block;
        const char *types;
    } ops[OP_COUNT] = {
        [OP_GREATER] = {greater, "ffb"}, [OP_LESS] = {less, "ffb"},     [OP_EQUAL] = {equal, "ffb"},
        [OP_AND] = {both, "bbb"},        [OP_WHERE] = {choose, "bfff"}, [OP_CAST] = {widen, "bf"}};
    (void)cpu;
    Op op = call->node->op;
    return ops[op].types && has_types(call, ops[op].types) ? map_blocks((Masking){ops[op].block, call})
                                                           : DECLINED;
}

/* Many of Philox's blocks side by side. The words come out in the stream's order. */
static void draw_words(uint32_t *words, const Philox *stream, uint64_t first)
{
#pragma omp simd
    for (int64_t i = 0; i < BLOCK / PHILOX_BLOCK; i++) {
        uint64_t low = stream->counter[0] + first + i, high = stream->counter[1] + (low < stream->counter[0]);
        uint32_t a = low, b = low >> 32, c = high, d = high >> 32, key = stream->key,
                 other_key = stream->key >> 32;
        UNROLLED
        for (int round = 0; round < 10; round++, key += 0x9E3779B9, other_key += 0xBB67AE85) {
            uint64_t left = (uint64_t)a * 0xD2511F53U, right = (uint64_t)c * 0xCD9E8D57U;
            a = (right >> 32) ^ b ^ key;
            c = (left >> 32) ^ d ^ other_key;
            b = right;
            d = left;
        }
        words[PHILOX_BLOCK * i] = a;
        words[PHILOX_BLOCK * i + 1] = b;
        words[PHILOX_BLOCK * i + 2] = c;
        words[PHILOX_BLOCK * i + 3] = d;
    }
}

enum { FRACTIONS = 1 << 23 };

static void drop(const Masking *masking, const void *const *in, int64_t first, int64_t count)
{
    uint32_t words[BLOCK], threshold = masking->threshold;
    uint8_t unwanted[BLOCK];
    const Tensor *mask = call_result(masking->call, 1);
    uint8_t *kept = mask ? (uint8_t *)mask->data + first : unwanted;
    const float *x = in[0];
    float *y = (float *)masking->call->out[0]->data + first, gain = masking->gain;
    draw_words(words, &masking->stream, first / PHILOX_BLOCK);
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        kept[i] = words[i] % FRACTIONS >= threshold;
        y[i] = x[i] * either(kept[i], gain, 0);
    }
}

Status cpu_dropout(Cpu *cpu, Call *call)
{
    (void)cpu;
    const Tensor *x = call->in[0], *training = call_operand(call, 2), *mask = call_result(call, 1);
    double ratio = call_operand(call, 1) ? tensor_float(call->in[1], 0) : 0.5;
    if (x->type.dtype != DT_F32 || tensor_count(x) == 0 || !training || !tensor_int(training, 0) ||
        !(ratio > 0 && ratio < 1) || (mask && mask->type.dtype != DT_BOOL))
        return DECLINED;
    call_overwrite(call, 0);
    return map_blocks((Masking){drop, call, reserve_stream(call, tensor_count(x)),
                                (uint32_t)ceil(ratio * FRACTIONS), (float)(1 / (1 - ratio))});
}

Status cpu_fill(Cpu *cpu, Call *call)
{
    (void)cpu;
    Tensor *y = call->out[0];
    if (y->type.dtype != DT_F32 || type_count(&y->type) <= 0)
        return DECLINED;
    float *to = y->data, value = *(const float *)call->in[1]->data;
    for (int64_t i = 0, count = tensor_count(y); i < count; i += LANES)
        vec_store_some(to + i, vec_splat(value), count - i);
    return GOPT_OK;
}

/* Pointwise ops and chains of them. A chain runs step by step on one block at a time, which stays in the
 * first cache. */
#include "executor/cpu/kernels/functions.h"
#include "executor/cpu/kernels/kernels.h"
#include "executor/cpu/loops.h"

enum { BLOCK = 512, AT_ONCE = 4 };

typedef void StepFunction(float *y, const float *as, const float *bs, int64_t count, float p, float q);

/* Several vectors at once, since one alone would wait for each operation of a long formula. */
#define STEP(id, formula)                                                                                    \
    VECTORIZABLE Vec formula_##id(Vec a, Vec b, float p, float q)                                            \
    {                                                                                                        \
        (void)b, (void)p, (void)q;                                                                           \
        return formula;                                                                                      \
    }                                                                                                        \
    static void step_##id(float *y, const float *as, const float *bs, int64_t count, float p, float q)       \
    {                                                                                                        \
        int64_t i = 0;                                                                                       \
        for (; i + (int64_t)AT_ONCE * LANES <= count; i += (int64_t)AT_ONCE * LANES) {                       \
            Vec results[AT_ONCE];                                                                            \
            UNROLLED for (int64_t k = 0; k < AT_ONCE; k++) results[k] =                                      \
                formula_##id(vec_load(as + i + k * LANES), vec_load(bs + i + k * LANES), p, q);              \
            UNROLLED for (int64_t k = 0; k < AT_ONCE; k++) vec_store(y + i + k * LANES, results[k]);         \
        }                                                                                                    \
        for (; i < count; i += LANES) {                                                                      \
            Vec a = vec_load_some(as + i, count - i), b = vec_load_some(bs + i, count - i);                  \
            vec_store_some(y + i, formula_##id(a, b, p, q), count - i);                                      \
        }                                                                                                    \
    }
#include "executor/cpu/kernels/pointwise.def"

static StepFunction *const step_functions[OP_COUNT] = {
#define STEP(id, formula) [OP_##id] = step_##id,
#include "executor/cpu/kernels/pointwise.def"
};

void activate_floats(const Step *step, float *y, int64_t count)
{
    step_functions[step->op](y, y, y, count, (float)step->p, (float)step->q);
}

/* A block's values: the operands, then the steps' results. */
typedef struct {
    const float *at[MAX_CHAIN_OPERANDS + MAX_STEPS];
    const float *spread_from[MAX_CHAIN_OPERANDS];
    _Alignas(64) float room[MAX_CHAIN_OPERANDS + MAX_STEPS][BLOCK + LANES];
} Block;

/* It may write up to a vector past the end. */
static void spread(float *to, const float *from, const Stream *stream, int64_t rows, int64_t width)
{
    for (int64_t row = 0; row < rows; row++, to += width, from += stream->stride)
        for (int64_t i = 0; i < width; i += LANES)
            vec_store(to + i, stream->step ? vec_load_some(from + i, width - i) : vec_splat(*from));
}

/* An operand that is broadcast is written out in full, once for all the blocks that have the same. */
static const float *dense_operand(Block *block, int slot, const float *from, const Stream *stream,
                                  int64_t rows, int64_t width)
{
    if (stream->step == 1 && (rows == 1 || stream->stride == width))
        return from;
    if (block->spread_from[slot] != from)
        spread(block->room[slot], from, stream, rows, width);
    block->spread_from[slot] = from;
    return block->room[slot];
}

static void run_steps(const Chain *chain, Block *block, float *y, int64_t count)
{
    for (int i = 0, value = chain->operand_count; i < chain->step_count; i++, value++) {
        const Step *step = &chain->steps[i];
        float *result = i == chain->step_count - 1 ? y : block->room[value];
        step_functions[step->op](result, block->at[step->operands[0]], block->at[step->operands[1]], count,
                                 (float)step->p, (float)step->q);
        block->at[value] = result;
    }
}

/* A block is several short rows, or a piece of a long one. The first is the largest. */
static void chain_tile(const Stream *streams, int64_t rows, int64_t width, const void *context)
{
    const Chain *chain = context;
    Block block;
    memset(block.spread_from, 0, sizeof block.spread_from);
    int64_t together = width < BLOCK ? BLOCK / width : 1;
    for (int64_t row = 0; row < rows; row += together) {
        for (int64_t left = 0; left < width; left += BLOCK) {
            int64_t height = at_most(together, rows - row), count = at_most(BLOCK, width - left);
            for (int slot = 0; slot < chain->operand_count; slot++) {
                const Stream *stream = &streams[1 + slot];
                const float *from = stream->at + row * stream->stride + left * stream->step;
                block.at[slot] = dense_operand(&block, slot, from, stream, height, count);
            }
            run_steps(chain, &block, streams->at + row * streams->stride + left, height * count);
        }
    }
}

void chain_floats(const Chain *chain, const Tensor *const *operands, Tensor *y)
{
    Loops loops;
    loops.count = 0;
    loops_add_broadcast(&loops, y, &y->type);
    for (int slot = 0; slot < chain->operand_count; slot++)
        loops_add_broadcast(&loops, operands[slot], &y->type);
    loops_simplify(&loops);
    loops_run(&loops, chain_tile, chain);
}

void combine_floats(Op op, const Tensor *a, const Tensor *b, Tensor *y)
{
    chain_floats(&(Chain){2, 1, {{op, {0, 1}}}}, (const Tensor *[]){a, b}, y);
}

static Status run_chain(Call *call, const Chain *chain)
{
    for (int slot = 0; slot < chain->operand_count && !call_overwrite(call, slot);)
        slot++;
    chain_floats(chain, call->in, call->out[0]);
    return GOPT_OK;
}

Status cpu_chain(Cpu *cpu, Call *call)
{
    (void)cpu;
    if (!*call->memo) {
        Chain *chain = *call->memo = NEW(call->lasting, Chain);
        if (!chain_of(call->node, chain))
            chain->step_count = 0;
    }
    const Chain *chain = *call->memo;
    return chain->step_count > 0 ? run_chain(call, chain) : DECLINED;
}

Status cpu_add_n(Cpu *cpu, Call *call)
{
    (void)cpu;
    int count = call->node->operands.count;
    if (count < 2 || count > MAX_CHAIN_OPERANDS)
        return DECLINED;
    Chain chain = {count, count - 1};
    for (int i = 0; i < chain.step_count; i++)
        chain.steps[i] = (Step){OP_ADD, {i ? count + i - 1 : 0, i + 1}};
    return run_chain(call, &chain);
}

Status cpu_clip(Cpu *cpu, Call *call)
{
    (void)cpu;
    double bounds[] = {-INFINITY, INFINITY};
    for (int i = 0; i < COUNT_OF(bounds); i++) {
        const Tensor *bound = call_operand(call, 1 + i);
        if (bound && (tensor_count(bound) != 1 || isnan(tensor_float(bound, 0))))
            return DECLINED;
        bounds[i] = bound ? tensor_float(bound, 0) : bounds[i];
    }
    return run_chain(call, &(Chain){1, 1, {{OP_CLIP, .p = bounds[0], .q = bounds[1]}}});
}

Status cpu_bias_add(Cpu *cpu, Call *call)
{
    (void)cpu;
    Tensor bias = per_channel(call->node, &call->in[0]->type, call->in[1]->data);
    if (tensor_count(&bias) != tensor_count(call->in[1]))
        return DECLINED;
    call_overwrite(call, 0);
    combine_floats(OP_ADD, call->in[0], &bias, call->out[0]);
    return GOPT_OK;
}

/* A chain of scales and shifts with no weights to go into becomes a Mul, an Add, both, or a batch norm. */
#include "rewriters/fusion/fuse_affine.h"
#include "rewriters/fusion/fuse_rules.h"

enum { LONGEST_CHAIN = 32 };

/* The least that cuDNN takes is 1e-5. This one and 1 minus it are exact. */
#define EPSILON 0x1p-16

typedef struct {
    int count, axis;
    Step at[LONGEST_CHAIN];
} Chain;

static Value *chain_end(const Chain *chain)
{
    return node_result(chain->at[chain->count - 1].node, 0);
}

static void gather(Chain *chain, const Rewriter *rewriter)
{
    Step step;
    for (Node *node = rewriter->root; node && chain->count < LONGEST_CHAIN && step_read(&step, node);
         node = loose_reader(rewriter, chain_end(chain))) {
        if (chain->count > 0 && step_input(&step) != chain_end(chain))
            return;
        if (step.axis != ALL_CHANNELS && chain->axis != ALL_CHANNELS && step.axis != chain->axis)
            return;
        chain->axis = step.axis == ALL_CHANNELS ? chain->axis : step.axis;
        chain->at[chain->count++] = step;
    }
}

static Value *emit_floats(Rewriter *rewriter, Type type, const double *numbers)
{
    return emit_tensor(rewriter, tensor_of_floats(rewriter->arena, type, numbers));
}

static Value *emit_batch_norm(Rewriter *rewriter, Value *x, const Affine *affine)
{
    Type type = TYPE_OF(DT_F32, affine->channels);
    Tensor *variance = tensor_new(rewriter->arena, type);
    for (int64_t channel = 0; channel < affine->channels; channel++)
        tensor_set_float(variance, channel, 1 - EPSILON);
    Node *norm =
        BUILD(rewriter, OP_BATCH_NORM, x, emit_floats(rewriter, type, affine->scale),
              emit_floats(rewriter, type, affine->shift),
              emit_tensor(rewriter, tensor_new(rewriter->arena, type)), emit_tensor(rewriter, variance));
    attr_set_float(norm, "epsilon", EPSILON);
    return built(norm);
}

static Value *emit_arithmetic(Rewriter *rewriter, Value *x, const Affine *affine, int axis)
{
    Type type = type_ranked(x->fact.type.dtype, axis == ALL_CHANNELS ? 0 : x->fact.type.rank - axis);
    for (int i = 0; i < type.rank; i++)
        type.dims[i] = i == 0 ? affine->channels : 1;
    if (affine->scales)
        x = EMIT(rewriter, OP_MUL, x, emit_floats(rewriter, type, affine->scale));
    return affine->shifts ? EMIT(rewriter, OP_ADD, x, emit_floats(rewriter, type, affine->shift)) : x;
}

static Verdict merge(Rewriter *rewriter, const Chain *chain, Arena *scratch)
{
    Value *x = step_input(&chain->at[0]), *end = chain_end(chain);
    const Type *type = &x->fact.type;
    Affine affine = affine_identity(scratch, chain->axis == ALL_CHANNELS ? 1 : type->dims[chain->axis]);
    EACH (step, *chain)
        affine_append(&affine, step);
    bool as_norm = target_has(rewriter, PREFERS_BATCH_NORM) && affine.scales && affine.shifts &&
                   chain->axis == 1 && type->rank > 2 && type->dtype == DT_F32;
    if (chain->count <= (as_norm ? 1 : affine.scales + affine.shifts))
        return NO_MATCH;
    if (last_bit_counts(end))
        return decline(rewriter, LAST_BIT_COUNTS);
    const char *flaw = affine_flaw(&affine, type->dtype, true);
    if (flaw)
        return decline(rewriter, flaw);
    for (int64_t channel = 0; channel < affine.channels; channel++)
        if (vanishes_in(type->dtype, affine.scale[channel]))
            return decline(rewriter, "a scale would be too small for its type");

    rewriter->root = end->producer;
    return replace_root(rewriter, as_norm ? emit_batch_norm(rewriter, x, &affine)
                                          : emit_arithmetic(rewriter, x, &affine, chain->axis));
}

/* Starts at the chain's first node. Vectors are left alone: they hold sizes and coordinates, and cost
 * nothing. */
Verdict merge_scales(Rewriter *rewriter, const Match *match)
{
    Chain chain = {.axis = ALL_CHANNELS};
    if (node_result(match->root, 0)->fact.type.rank < 2 || !is_loose(rewriter, match->root))
        return NO_MATCH;
    gather(&chain, rewriter);
    if (chain.count < 2)
        return NO_MATCH;
    Arena *scratch = arena_child(rewriter->run->scratch);
    Verdict verdict = merge(rewriter, &chain, scratch);
    arena_free(scratch);
    return verdict;
}

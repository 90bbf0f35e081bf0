#include "verifier/stand_in.h"

#include "executor/memory_limit.h"
#include "graph/host_op.h"
#include "verifier/compare.h"

/* A call's operands, then its results. */
typedef struct {
    StandIns *stand_ins;
    const Node *node;
    const Tensor *const *in;
    const Tensor **tensors;
    Error *err;
} Visit;

/* A result of unknown shape is most likely that of the data, rather than of a scale or a weight. */
static const Type *largest_operand(const Visit *visit)
{
    const Type *largest = NULL;
    for (int slot = 0; slot < visit->node->operands.count; slot++) {
        const Tensor *tensor = visit->in[slot];
        if (tensor && dtype_size(tensor->type.dtype) > 0 && !node_operand(visit->node, slot)->fact.constant &&
            (!largest || tensor_count(tensor) > type_count(largest)))
            largest = &tensor->type;
    }
    return largest;
}

static Status note_call(Visit *visit, Skipped *skipped)
{
    const Node *node = visit->node;
    Arena *arena = visit->stand_ins->arena;
    int operands = node->operands.count;
    visit->tensors = NEW_ARRAY(arena, const Tensor *, operands + node->results.count);
    for (int slot = 0; slot < operands; slot++)
        visit->tensors[slot] = visit->in[slot] ? tensor_copy(arena, visit->in[slot]) : NULL;
    const Type *like = largest_operand(visit);
    EACH (result, node->results) {
        Type type = guess_type(*result, like, visit->stand_ins->guess);
        if (type_bytes(&type) < 0 || type_bytes(&type) > MOST_MADE_UP_BYTES)
            return FAIL(visit->err, GOPT_UNSUPPORTED, "its result is too large to make up");
        if (type_bytes(&type) > visit->stand_ins->memory_limit)
            return refuse_memory(visit->err, type_text(&type).chars, type_bytes(&type), 0,
                                 visit->stand_ins->memory_limit);
        visit->tensors[operands + (*result)->port] =
            guess_tensor(arena, type, visit->stand_ins->guess, skipped->seed++);
    }
    PUSH(arena, skipped->calls, visit->tensors);
    return GOPT_OK;
}

/* A saved model does not tell whether transposes were moved through a host's op. */
static Status operand_differs(const Visit *visit, int slot)
{
    const HostOp *op = node_host_op(visit->node);
    if (op && op->given.axes && !visit->stand_ins->pairing->derived)
        return FAIL(visit->err, GOPT_UNSUPPORTED,
                    "operand %d differs, perhaps only in the order of its axes, and the op has no kernel",
                    slot);
    return FAIL_IN(visit->err, GOPT_MISMATCH, "operand %d", slot);
}

static Status replay_call(Visit *visit, Skipped *skipped)
{
    StandIns *stand_ins = visit->stand_ins;
    if (visit->node->reordered)
        return FAIL(visit->err, GOPT_UNSUPPORTED, "it was rewritten, and cannot run");
    if (!skipped || skipped->replayed == skipped->calls.count ||
        skipped->node->operands.count != visit->node->operands.count ||
        skipped->node->results.count != visit->node->results.count)
        return FAIL(visit->err, GOPT_MISMATCH, "it cannot run, and the original has no such call");

    visit->tensors = skipped->calls.at[skipped->replayed++];
    for (int slot = 0; slot < visit->node->operands.count; slot++) {
        if (!visit->tensors[slot] || !visit->in[slot] || dtype_size(visit->in[slot]->type.dtype) == 0)
            continue;
        if (compare_tensors(visit->tensors[slot], visit->in[slot], stand_ins->pairing->coarsest,
                            &stand_ins->largest_error, visit->err) != GOPT_OK)
            return operand_differs(visit, slot);
        stand_ins->compared +=
            !node_operand(visit->node, slot)->fact.constant && has_finite_element(visit->in[slot]);
    }
    return GOPT_OK;
}

static Status visit_node(void *context)
{
    Visit *visit = context;
    StandIns *stand_ins = visit->stand_ins;
    const char *key = twin_key(stand_ins->pairing, visit->node, stand_ins->arena);
    Skipped *skipped = table_get(&stand_ins->by_key, key);
    if (stand_ins->replaying)
        return replay_call(visit, skipped);
    if (!skipped) {
        skipped = NEW(stand_ins->arena, Skipped);
        *skipped = (Skipped){visit->node, .seed = (uint64_t)(stand_ins->skipped.count + 1) << 32};
        table_put(&stand_ins->by_key, key, skipped);
        PUSH(stand_ins->arena, stand_ins->skipped, skipped);
    }
    return note_call(visit, skipped);
}

static Status stand_in(void *context, const Node *node, const Tensor *const *in, Tensor **out, Arena *arena,
                       Error *err)
{
    Visit visit = {context, node, in, NULL, err};
    if (visit.stand_ins->off_duty)
        return FAIL(err, GOPT_UNSUPPORTED, "it cannot run");
    TRY(arena_try(visit.stand_ins->arena, visit_node, &visit, err));
    for (int port = 0; port < node->results.count; port++) {
        const Tensor *result = visit.tensors[node->operands.count + port];
        out[port] = tensor_view(arena, result->type, result->data);
    }
    return GOPT_OK;
}

void stand_ins_attach(StandIns *stand_ins, SessionOptions *options, const Pairing *pairing,
                      const Guess *guess, Arena *arena)
{
    *stand_ins = (StandIns){arena, pairing, guess, .by_key.arena = arena,
                            .memory_limit = memory_limit_or_default(options->memory_limit)};
    options->stand_in = stand_in;
    options->stand_in_context = stand_ins;
}

/* The ops that stand for several, from the kernels and formulas of their parts. */
#include "graph/fused.h"
#include "executor/reference/pointwise_formulas.h"

#include <string.h>

/* The result is the batch's first operand. */
static void run_step(Batch *batch, const Step *step, Lane (*values)[LANES], int64_t count)
{
    Formula *formula = pointwise_formula(step->op, DOMAIN_FLOAT);
    for (int i = 0; i < COUNT_OF(step->operands); i++)
        memcpy(batch->operands[i], values[step->operands[i]], count * sizeof(Lane));
    batch->attributes[0] = step->p;
    batch->attributes[1] = step->q;
    for (batch->slot = 1; batch->slot <= (step->op == OP_CLIP ? 2 : 1); batch->slot++) {
        for (int64_t i = 0; step->op == OP_CLIP && i < count; i++)
            batch->operands[1][i].real = batch->attributes[batch->slot - 1];
        formula(batch, count);
    }
}

static void run_chain(Call *call, const Chain *chain, const Tensor *const *operands)
{
    Tensor *y = call->out[0];
    int last = chain->operand_count + chain->step_count - 1;
    Lane(*values)[LANES] = arena_alloc(call->scratch, last + 1, sizeof *values);
    Cursor cursors[MAX_CHAIN_OPERANDS];
    Batch batch = {.dtype = y->type.dtype};
    for (int slot = 0; slot < chain->operand_count; slot++)
        cursors[slot] = cursor_over(&operands[slot]->type, &y->type);
    EACH_BATCH (first, count, tensor_count(y)) {
        for (int slot = 0; slot < chain->operand_count; slot++)
            cursor_read(&cursors[slot], values[slot], DOMAIN_FLOAT, operands[slot], count);
        for (int i = 0; i < chain->step_count; i++) {
            run_step(&batch, &chain->steps[i], values, count);
            memcpy(values[chain->operand_count + i], batch.operands[0], count * sizeof(Lane));
        }
        write_lanes(values[last], DOMAIN_FLOAT, y, first, 1, count);
    }
}

Status ref_chain(Call *call)
{
    Chain chain;
    if (!chain_of(call->node, &chain))
        return FAIL(call->err, GOPT_INVALID, "its steps are malformed or too many");
    run_chain(call, &chain, call->in);
    return GOPT_OK;
}

/* `step` takes what the chain has so far, and `other` if it takes two. */
static void extend(Chain *chain, Step step, int other)
{
    step.operands[0] = chain->step_count ? chain->operand_count + chain->step_count - 1 : 0;
    step.operands[1] = other;
    chain->steps[chain->step_count++] = step;
}

Status ref_fused(Call *call)
{
    Node plain = unfused(call->node);
    Tensor *product;
    TRY(reference_evaluate(&plain, call->in, &product, call->scratch, call->err));

    Epilogue epilogue = epilogue_of(call->node);
    const Tensor *bias = plain.op == OP_MAT_MUL ? call_operand(call, BIAS_SLOT) : NULL,
                 *residual = call_operand(call, epilogue.residual_slot);
    Chain chain = {.operand_count = 3};
    if (bias)
        extend(&chain, (Step){OP_ADD}, 1);
    if (residual && !epilogue.residual_last)
        extend(&chain, (Step){OP_ADD}, 2);
    if (epilogue.activation.op != OP_IDENTITY)
        extend(&chain, epilogue.activation, 0);
    if (residual && epilogue.residual_last)
        extend(&chain, (Step){OP_ADD}, 2);
    run_chain(call, &chain,
              (const Tensor *[]){product, bias ? bias : product, residual ? residual : product});
    return GOPT_OK;
}

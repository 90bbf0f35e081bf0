/* Runs the formulas of the pointwise ops over their broadcast operands. */
#include "executor/reference/pointwise_complex.h"
#include "executor/reference/pointwise_formulas.h"

#include <string.h>

/* Integers are computed as floats if another operand is one, as Pow allows, or if they share the floats'
 * formula. */
static Status choose_domain(Call *call, Domain *domain)
{
    Op op = call->node->op;
    *domain = DOMAIN_NONE;
    for (int slot = 0; slot < call->node->operands.count; slot++) {
        if (!call->in[slot])
            continue;
        Domain own = dtype_domain(call->in[slot]->type.dtype);
        if (!pointwise_formula(op, own))
            return refuse_dtype(call, call->in[slot]->type.dtype);
        if (pointwise_formula(op, own) == pointwise_formula(op, DOMAIN_FLOAT))
            *domain = DOMAIN_FLOAT;
        else if (slot == 0)
            *domain = own;
    }
    return GOPT_OK;
}

static void read_attributes(Call *call, Batch *batch)
{
    const char *row = op_info(call->node->op)->attributes;
    for (int i = 0; *row && i < COUNT_OF(batch->attributes); i++) {
        const char *name = arena_string(call->scratch, row, strcspn(row, "= "));
        batch->attributes[i] = attr_float(call->node, name);
        row += strcspn(row, " ");
        row += strspn(row, " ");
    }
}

static Status run_formula(Call *call, bool in_pairs)
{
    Domain domain;
    TRY(choose_domain(call, &domain));
    Formula *formula = pointwise_formula(call->node->op, domain);
    Batch batch = {.dtype = call->in[0]->type.dtype};
    read_attributes(call, &batch);

    Tensor *y = call->out[0];
    int operands = call->node->operands.count;
    Cursor *cursors = NEW_ARRAY(call->scratch, Cursor, operands);
    for (int slot = 0; slot < operands; slot++)
        if (call->in[slot])
            cursors[slot] = cursor_over(&call->in[slot]->type, &y->type);

    EACH_BATCH (first, count, tensor_count(y)) {
        for (int slot = 0; slot < operands; slot++) {
            if (!call->in[slot])
                continue;
            cursor_read(&cursors[slot], batch.operands[in_pairs ? slot > 0 : slot], domain, call->in[slot],
                        count);
            batch.slot = slot;
            if (in_pairs ? slot > 0 : slot == operands - 1)
                formula(&batch, count);
        }
        write_lanes(batch.operands[0], domain, y, first, 1, count);
    }
    return batch.divided_by_zero ? FAIL(call->err, GOPT_INVALID, "integer division by zero") : GOPT_OK;
}

Status ref_pointwise(Call *call)
{
    return dtype_is_complex(call->in[0]->type.dtype) ? compute_in_complex(call) : run_formula(call, false);
}

/* Combines the first operand with the second, what comes of it with the third, and so on. */
Status ref_pairwise(Call *call)
{
    return run_formula(call, true);
}

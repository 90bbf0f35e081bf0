/* The checks that a model makes of its own tensors. */
#include "executor/task.h"

#include <math.h>

/* A run with a stand-in is one on made-up values, which need not pass. */
static bool is_enforced(const Task *task)
{
    return !task->session->options.stand_in;
}

Status run_assert(Task *task)
{
    bool holds = false;
    TRY(held_truth(task->in[0], false, &holds, task->err));
    return holds || !is_enforced(task) ? GOPT_OK
                                       : FAIL(task->err, GOPT_INVALID, "the assertion does not hold");
}

Status run_check_finite(Task *task)
{
    const Tensor *x = task->in_tensors[0];
    int64_t count = is_enforced(task) && dtype_is_float(x->type.dtype) ? tensor_count(x) : 0;
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(tensor_float(x, i)))
            return FAIL(task->err, GOPT_INVALID, "element %lld is not finite", (long long)i);
    held_share(&task->out[0], task->in[0]);
    return GOPT_OK;
}

bool run_message(Task *task)
{
    const Value *text = task->node->results.count == 1 ? node_result(task->node, 0) : NULL;
    if (!text || text->fact.type.dtype != DT_FOREIGN || !text->uses)
        return false;
    EACH_USE (use, text)
        if (use->reader->op != OP_ASSERT)
            return false;
    task->out[0] = (Held){.tensor.type = TYPE_SCALAR(DT_FOREIGN), .live = true};
    return true;
}

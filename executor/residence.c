/* For a session with an accelerator: which tensors the host must have, and when. */
#include "executor/task.h"

/* The executor hands such an operand on, or looks at its shape alone. */
static bool is_passed_on(const Node *node, int slot)
{
    switch (node->op) {
    case OP_INPUT:
    case OP_IDENTITY:
    case OP_CALL:
    case OP_MERGE:
    case OP_ENTER:
    case OP_EXIT:
    case OP_NEXT_ITERATION: return true;
    case OP_CHECK_SHAPE:
    case OP_RESHAPE:
    case OP_FLATTEN:
    case OP_SQUEEZE:
    case OP_UNSQUEEZE:
    case OP_SWITCH:
    case OP_SWITCH_N: return slot == 0;
    case OP_IF:
    case OP_CASE: return slot > 0;
    default: return reads_only_shapes(node->op);
    }
}

bool may_be_away(const Task *task, int slot)
{
    const Accelerator *accelerator = task->session->options.accelerator;
    return accelerator && (is_passed_on(task->node, slot) || accelerator->takes_away(task->node, slot));
}

static Status fetch(Session *session, const Tensor *const *tensors, int count, bool *any, Error *err)
{
    return session->options.accelerator->fetch(session->accelerator_state, tensors, count, any, err);
}

static void report_left_to_cpu(Task *task)
{
    const SessionOptions *options = &task->session->options;
    if (options->left_to_cpu && !task->reported)
        options->left_to_cpu(options->left_to_cpu_context, node_kind(task->node));
    task->reported = true;
}

Status fetch_what_the_host_reads(Task *task)
{
    int count = task->node->operands.count;
    const Tensor **read = NEW_ARRAY(task->session->scratch, const Tensor *, count);
    for (int slot = 0; slot < count; slot++)
        read[slot] = may_be_away(task, slot) ? NULL : task->in_tensors[slot];
    bool any = false;
    TRY(fetch(task->session, read, count, &any, task->err));
    if (any && !op_is(task->node->op, BRANCHES) && !may_be_away(task, 0) && !may_be_away(task, 1))
        report_left_to_cpu(task);
    return GOPT_OK;
}

static bool is_data(const Tensor *tensor)
{
    return tensor && type_count(&tensor->type) > MAX_CONTENT;
}

/* Shape arithmetic belongs on the host, and is not worth a report. */
static Status leave_to_cpu(Task *task, const Call *call)
{
    const Node *node = task->node;
    bool matters = false;
    TRY(fetch(task->session, task->in_tensors, node->operands.count, &matters, task->err));
    for (int slot = 0; slot < node->operands.count; slot++)
        matters |= is_data(call->in[slot]);
    for (int port = 0; port < node->results.count; port++)
        matters |= is_data(call->out[port]);
    if (matters)
        report_left_to_cpu(task);
    return GOPT_OK;
}

static const void *constant_in(const Call *call, int slot)
{
    const Held *operand = ((const Task *)call->executor)->in[slot];
    return operand->buffer ? NULL : operand->tensor.data;
}

Status offer_to_accelerator(Task *task, const Call *call, bool *taken)
{
    Session *session = task->session;
    if (reads_only_shapes(task->node->op))
        return GOPT_OK;
    Call offer = *call;
    offer.memo = &task->accelerator_memo;
    offer.constant = constant_in;
    offer.repeats = task->offered;
    task->offered = false;
    TRY(session->options.accelerator->run(session->accelerator_state, &offer, taken));
    task->offered = true;
    return *taken ? GOPT_OK : leave_to_cpu(task, call);
}

/* The observer may change a result, so the host's copy becomes the only one. */
Status fetch_for_observer(Task *task)
{
    Session *session = task->session;
    const Node *node = task->node;
    TRY(fetch(session, task->in_tensors, node->operands.count, &(bool){0}, task->err));
    TRY(fetch(session, task->out_tensors, node->results.count, &(bool){0}, task->err));
    for (int port = 0; port < node->results.count; port++)
        if (task->out[port].buffer)
            session->options.accelerator->forget(session->accelerator_state, task->out[port].tensor.data);
    return GOPT_OK;
}

/* Loops read and join what their bodies give. Calls and branches only hand it on. */
Status fetch_results(Session *session, const Plan *plan, Error *err)
{
    const Node *owner = plan->graph->owner;
    if (owner && is_passed_on(owner, 1))
        return GOPT_OK;
    int count = plan->graph->sink->operands.count;
    const Tensor **results = plan->tasks[plan->graph->sink->id].in_tensors;
    for (int i = 0; i < count; i++)
        results[i] = plan->results[i].live ? &plan->results[i].tensor : NULL;
    TRY(fetch(session, results, count, &(bool){0}, err));
    return owner ? GOPT_OK : session->options.accelerator->finish(session->accelerator_state, err);
}

/* One node's results: from an action of the executor's own, a back end, a reference kernel or the stand-in.
 */
#include "executor/task.h"
#include "graph/host_op.h"

Status held_integer(const Held *held, const char *role, int64_t *value, Error *err)
{
    const Tensor *tensor = &held->tensor;
    if (!dtype_is_integer(tensor->type.dtype) || tensor_count(tensor) != 1)
        return FAIL(err, GOPT_INVALID, "the %s must be one integer, not %s", role,
                    type_text(&tensor->type).chars);
    *value = tensor_int(tensor, 0);
    return GOPT_OK;
}

Status held_scalar(Held *held, Pool *pool, DType dtype, int64_t value, Error *err)
{
    Type type = TYPE_SCALAR(dtype);
    TRY(held_allocate(held, pool, &type, err));
    tensor_set_int(&held->tensor, 0, value);
    return GOPT_OK;
}

Status held_truth(const Held *held, bool by_size, bool *truth, Error *err)
{
    const Tensor *tensor = &held->tensor;
    if (by_size && tensor->type.rank > 0) {
        *truth = tensor_count(tensor) > 0;
        return GOPT_OK;
    }
    if (dtype_size(tensor->type.dtype) == 0)
        return FAIL(err, GOPT_UNSUPPORTED, "cannot tell whether %s is true", type_text(&tensor->type).chars);
    if (tensor_count(tensor) != 1)
        return FAIL(err, GOPT_INVALID, "the condition must have one element, but is %s",
                    type_text(&tensor->type).chars);
    *truth = tensor_float(tensor, 0) != 0;
    return GOPT_OK;
}

static Status run_on_variable(Task *task)
{
    const Held *value = NULL;
    const Tensor *handle = task->in_tensors[0];
    TRY(task_variable(task, &value));
    task->in_tensors[0] = &value->tensor;
    Status status = run_kernel(task);
    task->in_tensors[0] = handle;
    return status;
}

static Status run_opaque(Task *task)
{
    const HostOp *op = node_host_op(task->node);
    if (op && op->given.kernel)
        return run_kernel(task);
    return run_message(task) ? GOPT_OK : FAIL(task->err, GOPT_UNSUPPORTED, "graphopt cannot run this op");
}

static Status run_input(Task *task)
{
    Held *argument = task->memo;
    const Held *source = argument && argument->live ? argument : task_operand(task, 0);
    if (!source)
        return FAIL(task->err, GOPT_USAGE, "has no value");
    held_share(&task->out[0], source);
    if (argument)
        held_release(argument);
    return GOPT_OK;
}

static bool is_left_to_its_kernel(const Value *constant);

static Status run_const(Task *task)
{
    const Tensor *tensor = node_result(task->node, 0)->fact.constant;
    if (!tensor)
        return run_opaque(task);
    if (!task->memo) {
        Held *aligned = NEW(task->session->arena, Held);
        if (is_left_to_its_kernel(node_result(task->node, 0)))
            *aligned = (Held){.tensor = *tensor, .live = true};
        else
            held_constant(aligned, tensor, task->session->arena);
        task->memo = aligned;
    }
    held_share(&task->out[0], task->memo);
    return GOPT_OK;
}

static Status run_identity(Task *task)
{
    for (int port = 0; port < task->node->results.count; port++)
        held_share(&task->out[port], task->in[port]);
    return GOPT_OK;
}

/* The same elements under another shape. */
static Status run_view(Task *task)
{
    const Tensor *source = task->in_tensors[0];
    const Fact *result = NULL;
    TRY(task_infer(task, &result));
    if (result->type.dtype != source->type.dtype || type_count(&result->type) != tensor_count(source))
        return run_kernel(task);
    held_share(&task->out[0], task->in[0]);
    task->out[0].tensor.type = result->type;
    return GOPT_OK;
}

static Status run_switch(Task *task)
{
    bool truth = false;
    TRY(held_truth(task->in[1], false, &truth, task->err));
    held_share(&task->out[truth], task->in[0]);
    return GOPT_OK;
}

static Status run_switch_n(Task *task)
{
    int64_t index = 0, last = task->node->results.count - 1;
    TRY(held_integer(task->in[1], "index", &index, task->err));
    if (last >= 0)
        held_share(&task->out[index < 0 || index > last ? last : index], task->in[0]);
    return GOPT_OK;
}

static Status run_merge(Task *task)
{
    int slot = 0;
    while (!task->in[slot])
        slot++;
    held_share(&task->out[0], task->in[slot]);
    if (task->node->results.count < 2)
        return GOPT_OK;
    return held_scalar(&task->out[1], task->session->pool, DT_I32, slot, task->err);
}

static Action *const actions[OP_COUNT] = {
    [OP_OPAQUE] = run_opaque,
    [OP_INPUT] = run_input,
    [OP_CONST] = run_const,
    [OP_NO_OP] = run_identity,
    [OP_IDENTITY] = run_identity,
    [OP_ASSERT] = run_assert,
    [OP_CHECK_FINITE] = run_check_finite,
    [OP_CHECK_SHAPE] = run_view,
    [OP_RESHAPE] = run_view,
    [OP_FLATTEN] = run_view,
    [OP_SQUEEZE] = run_view,
    [OP_UNSQUEEZE] = run_view,
    [OP_CONCAT] = run_concat,
    [OP_CALL] = run_call,
    [OP_IF] = run_if,
    [OP_CASE] = run_case,
    [OP_WHILE] = run_while,
    [OP_LOOP] = run_loop,
    [OP_SCAN] = run_scan,
    [OP_SWITCH] = run_switch,
    [OP_SWITCH_N] = run_switch_n,
    [OP_MERGE] = run_merge,
    [OP_ENTER] = run_identity,
    [OP_EXIT] = run_identity,
    [OP_NEXT_ITERATION] = run_identity,
    [OP_LOOP_COND] = run_identity,
    [OP_VARIABLE] = run_variable,
    [OP_VAR_HANDLE] = run_var_handle,
    [OP_READ_VARIABLE] = run_read_variable,
    [OP_GATHER_VARIABLE] = run_on_variable,
    [OP_ASSIGN] = run_assign,
    [OP_SEQUENCE_OF] = run_sequence_of,
    [OP_SEQUENCE_INSERT] = run_sequence_insert,
    [OP_SEQUENCE_ERASE] = run_sequence_erase,
    [OP_SEQUENCE_AT] = run_sequence_at,
    [OP_SEQUENCE_LENGTH] = run_sequence_length,
    [OP_SPLIT_TO_SEQUENCE] = run_split_to_sequence,
    [OP_CONCAT_SEQUENCE] = run_concat_sequence,
    [OP_LIST_RESERVE] = run_list_reserve,
    [OP_LIST_OF_ROWS] = run_list_of_rows,
    [OP_LIST_SET] = run_list_set,
    [OP_LIST_GET] = run_list_get,
    [OP_LIST_STACK] = run_list_stack,
    [OP_ARRAY_NEW] = run_array_new,
    [OP_ARRAY_WRITE] = run_array_write,
    [OP_ARRAY_SCATTER] = run_array_scatter,
    [OP_ARRAY_READ] = run_array_read,
    [OP_ARRAY_GATHER] = run_array_gather,
    [OP_ARRAY_SIZE] = run_array_size,
};

/* run_kernel() aligns a large constant that has no other reader. */
static bool is_left_to_its_kernel(const Value *constant)
{
    const Use *use = constant->uses;
    return use && !use->next && use->slot < MOST_PACKED && !actions[use->reader->op] &&
           use->reader->op != OP_RETURN && type_bytes(&constant->fact.type) >= SMALLEST_PACKED;
}

Status stand_in_for(Session *session, const Node *node, const Tensor *const *in, Held *out, Error *err)
{
    const SessionOptions *options = &session->options;
    Tensor **made = NEW_ARRAY(session->scratch, Tensor *, node->results.count);
    TRY(options->stand_in(options->stand_in_context, node, in, made, session->scratch, err));
    for (int port = 0; port < node->results.count; port++) {
        if (!made[port])
            return FAIL(err, GOPT_UNSUPPORTED, "nothing stands in for its result %d", port);
        TRY(held_copy(&out[port], session->pool, made[port], err));
    }
    return GOPT_OK;
}

bool op_has_action(Op op)
{
    return actions[op] != NULL;
}

Status task_compute(Task *task)
{
    const Node *node = task->node;
    Status status = actions[node->op] ? actions[node->op](task) : run_kernel(task);
    /* What fails inside a body has been offered to the stand-in already. */
    bool replaceable = node->op == OP_OPAQUE || node->bodies.count == 0;
    if (status == GOPT_UNSUPPORTED && replaceable && task->session->options.stand_in)
        return stand_in_for(task->session, node, task->in_tensors, task->out, task->err);
    return status;
}

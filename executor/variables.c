/* Variables. An assignment gives the variable another buffer, so what was read before it stays as it was. */
#include "executor/task.h"

static Variable *variable_of(Task *task)
{
    if (task->memo)
        return task->memo;
    Session *session = task->session;
    const char *key = attr_string(task->node, "key");
    Variable *variable = table_get(&session->variables_by_key, key);
    if (!variable) {
        variable = NEW(session->arena, Variable);
        variable->node = task->node;
        PUSH(session->arena, session->variables, variable);
        if (*key)
            table_put(&session->variables_by_key, key, variable);
    }
    const Tensor *initial = attr_tensor(task->node, "initial");
    if (initial && !variable->value.live)
        held_constant(&variable->value, initial, session->arena);
    return task->memo = variable;
}

Status run_variable(Task *task)
{
    task->out[0] = (Held){.variable = variable_of(task), .live = true};
    return GOPT_OK;
}

Status run_var_handle(Task *task)
{
    task->out[0] = (Held){.tensor = {TYPE_SCALAR(DT_RESOURCE), variable_of(task)}, .live = true};
    return GOPT_OK;
}

static Status check_initialized(const Variable *variable, Error *err)
{
    if (!variable->value.live)
        return FAIL(err, GOPT_UNSUPPORTED, "variable '%s' is read before anything gives it a value",
                    node_label(variable->node));
    return GOPT_OK;
}

Status held_resolve(Session *session, const Held **held, Error *err)
{
    Variable *variable = (*held)->variable;
    if (!variable)
        return GOPT_OK;
    if (!variable->value.live && session->options.stand_in && variable->node->op == OP_VARIABLE)
        TRY(stand_in_for(session, variable->node, NULL, &variable->value, err));
    *held = &variable->value;
    return check_initialized(variable, err);
}

static Status variable_operand(const Task *task, Variable **variable)
{
    const Held *held = task->in[0];
    *variable = held->tensor.type.dtype == DT_RESOURCE ? held->tensor.data : held->variable;
    if (!*variable)
        return FAIL(task->err, GOPT_UNSUPPORTED, "its operand is not a variable that graphopt keeps");
    return GOPT_OK;
}

Status task_variable(const Task *task, const Held **value)
{
    Variable *variable = NULL;
    TRY(variable_operand(task, &variable));
    *value = &variable->value;
    return check_initialized(variable, task->err);
}

Status run_read_variable(Task *task)
{
    const Held *value = NULL;
    TRY(task_variable(task, &value));
    held_share(&task->out[0], value);
    return GOPT_OK;
}

static void add_elements(Tensor *sum, const Tensor *old, const Tensor *change, int sign)
{
    for (int64_t i = 0, count = tensor_count(sum); i < count; i++) {
        if (dtype_is_float(sum->type.dtype))
            tensor_set_float(sum, i, tensor_float(old, i) + sign * tensor_float(change, i));
        else
            tensor_set_int(sum, i, (int64_t)(tensor_int(old, i) + (uint64_t)sign * tensor_int(change, i)));
    }
}

static Status changed_value(Task *task, const Variable *variable, int sign, Held *value)
{
    const Held *target = task->in[0];
    TRY(held_resolve(task->session, &target, task->err));
    TRY(check_initialized(variable, task->err));
    const Tensor *old = &variable->value.tensor, *change = task->in_tensors[1];
    if (!types_identical(&old->type, &change->type))
        return FAIL(task->err, GOPT_INVALID, "cannot change a variable of %s by %s",
                    type_text(&old->type).chars, type_text(&change->type).chars);
    if (!dtype_is_float(old->type.dtype) && !dtype_is_integer(old->type.dtype))
        return FAIL(task->err, GOPT_UNSUPPORTED, "graphopt cannot add to %s", type_text(&old->type).chars);
    TRY(held_allocate(value, task->session->pool, &old->type, task->err));
    add_elements(&value->tensor, old, change, sign);
    return GOPT_OK;
}

Status run_assign(Task *task)
{
    const Node *node = task->node;
    Variable *variable = NULL;
    Held value = {0};
    TRY(variable_operand(task, &variable));
    if (attr_is(node, "mode", "set"))
        held_share(&value, task->in[1]);
    else
        TRY(changed_value(task, variable, attr_is(node, "mode", "add") ? 1 : -1, &value));
    held_release(&variable->value);
    variable->value = value;
    if (node->results.count > 0)
        held_share(&task->out[0], task->in[0]->variable ? task->in[0] : &variable->value);
    return GOPT_OK;
}

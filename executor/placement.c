/* Results that need no memory of their own: they overwrite an operand, are a part of one, or are made where
 * the Concat that reads them wants them. */
#include "executor/task.h"

#include <string.h>

/* A part keeps the whole alive, so a small one is better copied. */
enum { MOST_WASTE = 4 };

/* The place of a result in the result of a Concat, as of that one's last run. */
struct Home {
    Task *concat;
    Type type;
    int64_t offset;
};

static bool is_at_home(const Task *task, int port)
{
    const Task *concat = task->homes ? task->homes[port].concat : NULL;
    return concat && concat->joined.live && concat->joined.buffer == task->out[port].buffer;
}

static bool is_spent(const Task *task, int slot)
{
    const Value *value = node_operand(task->node, slot);
    for (int other = 0; other < task->node->operands.count; other++)
        if (other != slot && task->in[other] == task->in[slot])
            return false;
    if (value->producer && task->in[slot] == &task->plan->tasks[value->producer->id].out[value->port])
        EACH (spent, task->step->spent)
            if (*spent == value)
                return held_alone(task->in[slot]);
    return false;
}

bool borrow_operand(Call *call, int port, int slot, int64_t offset)
{
    Task *task = call->executor;
    const Held *operand = task->in[slot];
    Tensor *result = call->out[port];
    if (!operand || &operand->tensor != call->in[slot] || result != &task->out[port].tensor ||
        is_at_home(task, port))
        return false;
    size_t whole = tensor_bytes(&operand->tensor), part = tensor_bytes(result);
    if (offset == OVERWRITE ? part != whole || !is_spent(task, slot) : part * MOST_WASTE < whole)
        return false;
    Type type = result->type;
    held_share_part(&task->out[port], operand, &type, offset == OVERWRITE ? 0 : offset);
    return true;
}

Status place_result(Task *task, int port, const Type *type)
{
    const Home *home = task->homes ? &task->homes[port] : NULL;
    if (!home || !home->concat || !types_identical(&home->type, type) ||
        home->offset + type_bytes(type) > type_bytes(&home->concat->joined_type))
        return held_allocate(&task->out[port], task->session->pool, type, task->err);
    Task *concat = home->concat;
    if (!concat->joined.live)
        TRY(held_allocate(&concat->joined, task->session->pool, &concat->joined_type, task->err));
    held_share_part(&task->out[port], &concat->joined, type, home->offset);
    return GOPT_OK;
}

/* Whether each part is one run of the result's bytes. */
static bool lays_end_to_end(const Task *task, const Type *result)
{
    int64_t axis = tensor_int(task->in_tensors[task->node->operands.count - 1], 0);
    int before = (int)(axis < 0 ? axis + result->rank : axis);
    return type_bytes(result) > 0 && dim_product(NULL, result->dims, before) == 1;
}

/* NULL for a part that cannot move in. */
static Home *home_of(Task *concat, int slot)
{
    const Value *value = node_operand(concat->node, slot);
    if (!value->producer)
        return NULL;
    Task *maker = &concat->plan->tasks[value->producer->id];
    if (!maker->homes)
        maker->homes = NEW_ARRAY(concat->session->arena, Home, maker->node->results.count);
    Home *home = &maker->homes[value->port];
    return !home->concat || home->concat == concat ? home : NULL;
}

static void invite_parts(Task *task, const Type *result, bool fits)
{
    int64_t offset = 0;
    task->joined_type = *result;
    for (int slot = 0; slot < task->node->operands.count - 1; slot++) {
        const Tensor *part = task->in_tensors[slot];
        Home *home = home_of(task, slot);
        if (home)
            *home = (Home){fits && tensor_bytes(part) > 0 ? task : NULL, part->type, offset};
        offset += (int64_t)tensor_bytes(part);
    }
}

/* A part of another size than last time moves those after it, which may then lie in each other's way. */
static bool parts_are_in_place(const Task *task, const Type *result)
{
    bool same = task->joined.live && types_identical(&task->joined.tensor.type, result);
    char *place = task->joined.tensor.data;
    for (int slot = 0; same && slot < task->node->operands.count - 1; slot++) {
        const Held *part = task->in[slot];
        same = part->buffer != task->joined.buffer || part->tensor.data == place;
        place += tensor_bytes(&part->tensor);
    }
    return same;
}

static void fill_in_other_parts(Task *task)
{
    char *place = task->joined.tensor.data;
    for (int slot = 0; slot < task->node->operands.count - 1; slot++) {
        const Tensor *part = task->in_tensors[slot];
        if (part->data != place)
            memcpy(place, part->data, tensor_bytes(part));
        place += tensor_bytes(part);
    }
    held_share(&task->out[0], &task->joined);
}

Status run_concat(Task *task)
{
    /* In a graph that branches, a part's maker may run again before the Concat does. */
    if (!places_results(task->session) || task->node->graph->branches)
        return run_kernel(task);
    const Fact *result = NULL;
    TRY(task_infer(task, &result));
    bool fits = lays_end_to_end(task, &result->type);
    if (fits && parts_are_in_place(task, &result->type))
        fill_in_other_parts(task);
    else
        TRY(run_kernel(task));
    held_release(&task->joined);
    invite_parts(task, &result->type, fits);
    return GOPT_OK;
}

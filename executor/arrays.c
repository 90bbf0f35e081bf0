/* TensorFlow 1's tensor arrays: each is a variable that holds a sequence, which changes in place. A `flow`
 * carries nothing, but orders the accesses. */
#include "executor/task.h"

#include <string.h>

Status run_array_new(Task *task)
{
    int64_t count = 0;
    TRY(held_integer(task->in[0], "count", &count, task->err));
    if (count < 0)
        return FAIL(task->err, GOPT_INVALID, "an array cannot have %lld items", (long long)count);
    TRY(run_var_handle(task));
    Variable *array = task->out[0].tensor.data;
    TRY(held_sequence(&array->value, task->session->pool, count, task->err));
    return held_scalar(&task->out[1], task->session->pool, DT_F32, 0, task->err);
}

static Status array_operand(const Task *task, Variable **array)
{
    const Tensor *handle = task->in_tensors[0];
    *array = handle->type.dtype == DT_RESOURCE ? handle->data : NULL;
    if (!*array || (*array)->node->op != OP_ARRAY_NEW || (*array)->value.tensor.type.dtype != DT_SEQUENCE)
        return FAIL(task->err, GOPT_UNSUPPORTED, "its operand is not an array that graphopt made");
    return GOPT_OK;
}

static Status grow(const Task *task, Variable *array, int64_t count)
{
    const Sequence *old = array->value.tensor.data;
    Held longer = {0};
    TRY(held_sequence(&longer, task->session->pool, count, task->err));
    for (int64_t i = 0; i < old->count; i++)
        held_share(&((Sequence *)longer.tensor.data)->at[i], &old->at[i]);
    held_release(&array->value);
    array->value = longer;
    return GOPT_OK;
}

/* The item at one of the positions in the second operand. */
static Status find_item(const Task *task, int64_t index, bool to_write, Held **item)
{
    Variable *array = NULL;
    TRY(array_operand(task, &array));
    int64_t position = tensor_int(task->in_tensors[1], index);
    int64_t count = ((const Sequence *)array->value.tensor.data)->count;
    if (position < 0 || position >= (to_write && attr_int(array->node, "grows") ? INT32_MAX : count))
        return FAIL(task->err, GOPT_INVALID, "position %lld is outside an array of %lld", (long long)position,
                    (long long)count);
    if (position >= count)
        TRY(grow(task, array, position + 1));
    *item = &((Sequence *)array->value.tensor.data)->at[position];
    if (!to_write && !(*item)->live)
        return FAIL(task->err, GOPT_UNSUPPORTED, "item %lld was never set", (long long)position);
    return GOPT_OK;
}

Status run_array_write(Task *task)
{
    Held *item = NULL;
    TRY(task_infer(task, &(const Fact *){0}));
    TRY(find_item(task, 0, true, &item));
    held_share(item, task->in[2]);
    held_share(&task->out[0], task->in[3]);
    return GOPT_OK;
}

Status run_array_scatter(Task *task)
{
    TRY(task_infer(task, &(const Fact *){0}));
    const Tensor *rows = task->in_tensors[2];
    Type row = type_shaped(rows->type.dtype, rows->type.rank - 1, rows->type.dims + 1);
    for (int64_t i = 0; i < rows->type.dims[0]; i++) {
        Held *item = NULL;
        TRY(find_item(task, i, true, &item));
        TRY(held_allocate(item, task->session->pool, &row, task->err));
        size_t size = tensor_bytes(&item->tensor);
        if (size)
            memcpy(item->tensor.data, (const char *)rows->data + i * size, size);
    }
    held_share(&task->out[0], task->in[3]);
    return GOPT_OK;
}

Status run_array_read(Task *task)
{
    Held *item = NULL;
    TRY(task_infer(task, &(const Fact *){0}));
    TRY(find_item(task, 0, false, &item));
    held_share(&task->out[0], item);
    return GOPT_OK;
}

Status run_array_gather(Task *task)
{
    const Fact *result = NULL;
    TRY(task_infer(task, &result));
    int64_t count = tensor_count(task->in_tensors[1]);
    if (count == 0 && type_count(&result->type) < 0)
        return FAIL(task->err, GOPT_UNSUPPORTED, "no item tells the shape of the result");
    if (count == 0)
        return held_allocate(&task->out[0], task->session->pool, &result->type, task->err);
    Held *items = NEW_ARRAY(task->session->scratch, Held, count), *item = NULL;
    for (int64_t i = 0; i < count; i++) {
        TRY(find_item(task, i, false, &item));
        items[i] = *item;
    }
    return held_join(&task->out[0], task->session->pool, items, count, 0, true, task->err);
}

Status run_array_size(Task *task)
{
    Variable *array = NULL;
    TRY(array_operand(task, &array));
    const Sequence *items = array->value.tensor.data;
    return held_scalar(&task->out[0], task->session->pool, attr_dtype(task->node, "to"), items->count,
                       task->err);
}

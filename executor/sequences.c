/* Sequences. An op that changes one makes another, which shares its items.
 *
 * A new op needs a row in graph/ops/control.def, a rule in graph/shapes/state.c, an action here, and that
 * action's name in task.h and in the table of compute.c. */
#include "executor/task.h"

#include <string.h>

static Status sequence_operand(const Task *task, int slot, const Sequence **sequence)
{
    const Tensor *tensor = task->in_tensors[slot];
    *sequence = tensor->data;
    if (tensor->type.dtype != DT_SEQUENCE || !tensor->data)
        return FAIL(task->err, GOPT_UNSUPPORTED, "its operand is not a sequence that graphopt made");
    return GOPT_OK;
}

/* Its items hold nothing yet. */
static Status sequence_result(Task *task, int64_t count, Sequence **sequence)
{
    TRY(held_sequence(&task->out[0], task->session->pool, count, task->err));
    *sequence = task->out[0].tensor.data;
    return GOPT_OK;
}

static Status set_item(const Task *task, Sequence *sequence, int64_t index, const Held *item)
{
    if (item->tensor.type.dtype == DT_SEQUENCE)
        return FAIL(task->err, GOPT_UNSUPPORTED, "graphopt's sequences hold only tensors");
    held_share(&sequence->at[index], item);
    return GOPT_OK;
}

/* A negative position counts from the end, and an absent one is `last`. */
static Status position_operand(const Task *task, int slot, int64_t count, int64_t last, int64_t *position)
{
    int64_t given = last;
    if (task_operand(task, slot))
        TRY(held_integer(task->in[slot], "position", &given, task->err));
    *position = given < 0 ? given + count : given;
    if (*position < 0 || *position > last)
        return FAIL(task->err, GOPT_INVALID, "position %lld is outside a sequence of %lld", (long long)given,
                    (long long)count);
    return GOPT_OK;
}

/* The result is `old` with `removed` items at `position` replaced by `added` empty ones. */
static Status splice_result(Task *task, const Sequence *old, int64_t position, int removed, int added,
                            Sequence **made)
{
    TRY(sequence_result(task, old->count - removed + added, made));
    for (int64_t i = 0; i < position; i++)
        held_share(&(*made)->at[i], &old->at[i]);
    for (int64_t i = position + removed; i < old->count; i++)
        held_share(&(*made)->at[i - removed + added], &old->at[i]);
    return GOPT_OK;
}

Status run_sequence_of(Task *task)
{
    Sequence *made = NULL;
    TRY(sequence_result(task, task->node->operands.count, &made));
    for (int slot = 0; slot < made->count; slot++)
        TRY(set_item(task, made, slot, task->in[slot]));
    return GOPT_OK;
}

Status run_sequence_insert(Task *task)
{
    const Sequence *old = NULL;
    Sequence *made = NULL;
    int64_t position = 0;
    TRY(sequence_operand(task, 0, &old));
    TRY(position_operand(task, 2, old->count, old->count, &position));
    TRY(splice_result(task, old, position, 0, 1, &made));
    return set_item(task, made, position, task->in[1]);
}

/* The sequence in the first operand, and the position of one of its items in the second. */
static Status find_item(const Task *task, const Sequence **sequence, int64_t *position)
{
    TRY(sequence_operand(task, 0, sequence));
    return position_operand(task, 1, (*sequence)->count, (*sequence)->count - 1, position);
}

Status run_sequence_erase(Task *task)
{
    const Sequence *old = NULL;
    Sequence *made = NULL;
    int64_t position = 0;
    TRY(find_item(task, &old, &position));
    return splice_result(task, old, position, 1, 0, &made);
}

Status run_sequence_at(Task *task)
{
    const Sequence *sequence = NULL;
    int64_t position = 0;
    TRY(find_item(task, &sequence, &position));
    if (!sequence->at[position].live)
        return FAIL(task->err, GOPT_UNSUPPORTED, "item %lld was never set", (long long)position);
    held_share(&task->out[0], &sequence->at[position]);
    return GOPT_OK;
}

Status run_sequence_length(Task *task)
{
    const Sequence *sequence = NULL;
    TRY(sequence_operand(task, 0, &sequence));
    return held_scalar(&task->out[0], task->session->pool, attr_dtype(task->node, "to"), sequence->count,
                       task->err);
}

static Status check_axis(int64_t *axis, int rank, Error *err)
{
    if (*axis < -rank || *axis >= rank)
        return FAIL(err, GOPT_INVALID, "axis %lld is outside rank %d", (long long)*axis, rank);
    *axis += *axis < 0 ? rank : 0;
    return GOPT_OK;
}

/* Copies between `part` and its place in `whole`, which starts `*offset` bytes into each run along `axis`. */
static void move_part(const Tensor *whole, const Tensor *part, int axis, size_t *offset, bool into_whole)
{
    if (!part->data || tensor_count(part) == 0)
        return;
    int64_t runs = dim_product(NULL, whole->type.dims, axis);
    size_t size = tensor_bytes(part) / runs, stride = tensor_bytes(whole) / runs;
    for (int64_t run = 0; run < runs; run++) {
        char *in_whole = (char *)whole->data + run * stride + *offset,
             *in_part = (char *)part->data + run * size;
        memcpy(into_whole ? in_whole : in_part, into_whole ? in_part : in_whole, size);
    }
    *offset += size;
}

/* One size for all parts but perhaps the last, or a size for each. */
static Status count_parts(const Task *task, const Tensor *sizes, int64_t length, int64_t *count)
{
    if (!dtype_is_integer(sizes->type.dtype) || sizes->type.rank > 1)
        return FAIL(task->err, GOPT_INVALID, "the sizes cannot be %s", type_text(&sizes->type).chars);
    if (sizes->type.rank == 0) {
        int64_t size = tensor_int(sizes, 0);
        if (size <= 0)
            return FAIL(task->err, GOPT_INVALID, "cannot split into parts of size %lld", (long long)size);
        *count = length / size + (length % size != 0);
        return GOPT_OK;
    }
    int64_t left = length;
    *count = tensor_count(sizes);
    for (int64_t i = 0; i < *count && left >= 0; i++)
        left = tensor_int(sizes, i) < 0 ? -1 : left - tensor_int(sizes, i);
    if (left != 0)
        return FAIL(task->err, GOPT_INVALID, "the sizes do not add up to %lld", (long long)length);
    return GOPT_OK;
}

static Type part_type(const Type *whole, int axis, Dim size, bool keeps_axis)
{
    Type part = *whole;
    part.dims[axis] = size;
    if (!keeps_axis)
        memmove(part.dims + axis, part.dims + axis + 1, (--part.rank - axis) * sizeof(Dim));
    return part;
}

static Status split_into_sequence(Task *task, int64_t axis, const Tensor *sizes, bool keeps_axis)
{
    const Tensor *whole = task->in_tensors[0];
    int64_t count = 0;
    Sequence *made = NULL;
    if (!sizes)
        sizes = tensor_int_scalar(task->session->scratch, DT_I64, 1);
    TRY(check_axis(&axis, whole->type.rank, task->err));
    int64_t left = whole->type.dims[axis];
    TRY(count_parts(task, sizes, left, &count));
    TRY(sequence_result(task, count, &made));
    size_t offset = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t size = tensor_int(sizes, sizes->type.rank ? i : 0);
        Type type = part_type(&whole->type, axis, size < left ? size : left, keeps_axis);
        TRY(held_allocate(&made->at[i], task->session->pool, &type, task->err));
        move_part(whole, &made->at[i].tensor, axis, &offset, false);
        left -= size;
    }
    return GOPT_OK;
}

Status run_split_to_sequence(Task *task)
{
    const Tensor *sizes = task_operand(task, 2) ? task->in_tensors[2] : NULL;
    int64_t axis = 0;
    TRY(held_integer(task->in[1], "axis", &axis, task->err));
    return split_into_sequence(task, axis, sizes, sizes || attr_int(task->node, "keep_dims"));
}

static Status joined_type(Type *whole, const Held *parts, int64_t count, int axis, bool new_axis, Error *err)
{
    const Type *first = &parts[0].tensor.type;
    Dim length = 0;
    for (int64_t i = 0; i < count; i++) {
        Type type = parts[i].tensor.type;
        if (!new_axis && type.rank == first->rank) {
            length = dim_add(length, type.dims[axis]);
            type.dims[axis] = first->dims[axis];
        }
        if (!types_identical(&type, first))
            return FAIL(err, GOPT_INVALID, "cannot join %s and %s", type_text(first).chars,
                        type_text(&parts[i].tensor.type).chars);
    }
    *whole = *first;
    if (new_axis)
        memmove(whole->dims + axis + 1, whole->dims + axis, (whole->rank++ - axis) * sizeof(Dim));
    whole->dims[axis] = new_axis ? count : length;
    return GOPT_OK;
}

Status held_join(Held *held, Pool *pool, const Held *parts, int64_t count, int64_t axis, bool new_axis,
                 Error *err)
{
    for (int64_t i = 0; i < count; i++)
        if (!parts[i].live)
            return FAIL(err, GOPT_UNSUPPORTED, "item %lld was never set", (long long)i);
    int rank = parts[0].tensor.type.rank + new_axis;
    if (rank > MAX_RANK)
        return FAIL(err, GOPT_UNSUPPORTED, "the result would have more than %d axes", MAX_RANK);
    Type type;
    TRY(check_axis(&axis, rank, err));
    TRY(joined_type(&type, parts, count, axis, new_axis, err));
    TRY(held_allocate(held, pool, &type, err));
    size_t offset = 0;
    for (int64_t i = 0; held->buffer && i < count; i++)
        move_part(&held->tensor, &parts[i].tensor, axis, &offset, true);
    return GOPT_OK;
}

Status run_concat_sequence(Task *task)
{
    const Sequence *sequence = NULL;
    int64_t axis = 0;
    TRY(sequence_operand(task, 0, &sequence));
    TRY(held_integer(task->in[1], "axis", &axis, task->err));
    if (sequence->count == 0)
        return FAIL(task->err, GOPT_UNSUPPORTED, "an empty sequence does not tell the shape of the result");
    return held_join(&task->out[0], task->session->pool, sequence->at, sequence->count, axis,
                     attr_int(task->node, "new_axis"), task->err);
}

Status run_list_reserve(Task *task)
{
    int64_t count = 0;
    Sequence *made = NULL;
    TRY(held_integer(task->in[1], "count", &count, task->err));
    if (count < 0)
        return FAIL(task->err, GOPT_INVALID, "a list cannot have %lld items", (long long)count);
    return sequence_result(task, count, &made);
}

Status run_list_of_rows(Task *task)
{
    return split_into_sequence(task, 0, NULL, false);
}

static Status list_position(const Task *task, int slot, int64_t end, int64_t *position)
{
    TRY(held_integer(task->in[slot], "position", position, task->err));
    if (*position < 0 || *position >= end)
        return FAIL(task->err, GOPT_INVALID, "position %lld is outside the list", (long long)*position);
    return GOPT_OK;
}

Status run_list_set(Task *task)
{
    const Sequence *old = NULL;
    Sequence *made = NULL;
    int64_t position = 0;
    TRY(sequence_operand(task, 0, &old));
    TRY(list_position(task, 1, attr_int(task->node, "grows") ? INT32_MAX : old->count, &position));
    TRY(splice_result(task, old, old->count, 0, position < old->count ? 0 : (int)(position + 1 - old->count),
                      &made));
    return set_item(task, made, position, task->in[2]);
}

/* Zeros of that type, where any item that is set may tell the sizes that it leaves open. */
static Status make_zeros(Task *task, const Sequence *list, Type type, Held *zeros)
{
    for (int64_t i = 0; i < list->count && type_count(&type) < 0; i++)
        if (list->at[i].live)
            type = type_both(&type, &list->at[i].tensor.type);
    if (type_bytes(&type) < 0 || !dtype_size(type.dtype))
        return FAIL(task->err, GOPT_UNSUPPORTED,
                    "the list does not tell the shape of an item that was never set");
    TRY(held_allocate(zeros, task->session->pool, &type, task->err));
    memset(zeros->tensor.data, 0, tensor_bytes(&zeros->tensor));
    return GOPT_OK;
}

Status run_list_get(Task *task)
{
    const Sequence *list = NULL;
    const Fact *result = NULL;
    int64_t position = 0;
    TRY(sequence_operand(task, 0, &list));
    TRY(list_position(task, 2, list->count, &position));
    if (list->at[position].live) {
        held_share(&task->out[0], &list->at[position]);
        return GOPT_OK;
    }
    TRY(task_infer(task, &result));
    return make_zeros(task, list, result->type, &task->out[0]);
}

Status run_list_stack(Task *task)
{
    const Sequence *list = NULL;
    const Fact *result = NULL;
    TRY(sequence_operand(task, 0, &list));
    TRY(task_infer(task, &result));
    Type whole = result->type, item = whole.rank > 0 ? part_type(&whole, 0, 1, false) : whole;
    if (whole.rank > 0 && dims_differ(whole.dims[0], list->count))
        return FAIL(task->err, GOPT_INVALID, "the list has %lld items, not %lld", (long long)list->count,
                    (long long)whole.dims[0]);
    if (list->count == 0) {
        whole.dims[0] = 0;
        return make_zeros(task, list, whole, &task->out[0]);
    }
    Held zeros = {0}, *items = arena_copy(task->session->scratch, list->at, list->count * sizeof(Held));
    for (int64_t i = 0; i < list->count; i++) {
        if (!items[i].live && !zeros.live)
            TRY(make_zeros(task, list, item, &zeros));
        items[i] = items[i].live ? items[i] : zeros;
    }
    Status status = held_join(&task->out[0], task->session->pool, items, list->count, 0, true, task->err);
    held_release(&zeros);
    return status;
}

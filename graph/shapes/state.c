/* Shape rules for variables and sequences. They serve before a run only. */
#include "graph/shape.h"

enum { MAX_HOPS = 4 * MAX_NESTING };

static DType dtype_of_attribute(const Node *node, const char *name)
{
    const Tensor *tensor = attr_tensor(node, name);
    return tensor ? tensor->type.dtype : DT_UNKNOWN;
}

/* An assignment may change the sizes, unless the file has declared them. */
Status shape_variable(Inference *inference)
{
    set_result(inference, 0, type_unranked(dtype_of_attribute(inference->node, "initial")));
    return GOPT_OK;
}

Status shape_var_handle(Inference *inference)
{
    set_result(inference, 0, TYPE_SCALAR(DT_RESOURCE));
    return GOPT_OK;
}

static const Value *before_copies(const Value *value)
{
    for (int hop = 0; hop < MAX_HOPS && value && value->producer; hop++) {
        const Node *node = value->producer;
        if (node->op != OP_IDENTITY && node->op != OP_ENTER && !op_is_switch(node->op))
            break;
        value = node_operand(node, node->op == OP_IDENTITY ? value->port : 0);
    }
    return value;
}

/* The operand that a body's input always equals, or NULL. */
static const Value *argument_for(const Node *input)
{
    const Graph *body = input->graph;
    const Node *owner = body->owner;
    int index = 0;
    while (index < body->inputs.count && body->inputs.at[index] != input)
        index++;
    int from_end = body->inputs.count - index;
    if (!owner || from_end == 0 || from_end > owner->operands.count)
        return NULL;
    if (owner->op == OP_WHILE) {
        const Graph *step = owner->bodies.at[1];
        if (before_copies(node_operand(step->sink, index)) != node_result(step->inputs.at[index], 0))
            return NULL;
    } else if ((owner->op == OP_LOOP || owner->op == OP_SCAN || owner->op == OP_OPAQUE) &&
               from_end > owner->captures) {
        return NULL;
    }
    return node_operand(owner, owner->operands.count - from_end);
}

static Type type_behind_handle(const Value *handle)
{
    handle = before_copies(handle);
    while (value_is(handle, OP_INPUT))
        handle = before_copies(argument_for(handle->producer));
    if (!value_is(handle, OP_VAR_HANDLE))
        return type_unranked(DT_UNKNOWN);
    const Node *node = handle->producer;
    DType dtype = dtype_of_attribute(node, attr_find(node, "like") ? "like" : "initial");
    Ints sizes = attr_ints(node, "shape");
    Type type =
        type_ranked(dtype, attr_find(node, "shape") && sizes.count <= MAX_RANK ? sizes.count : RANK_UNKNOWN);
    for (int axis = 0; axis < type.rank; axis++)
        type.dims[axis] = sizes.at[axis] < 0 ? DIM_UNKNOWN : sizes.at[axis];
    return type;
}

Status shape_read_variable(Inference *inference)
{
    set_result(inference, 0, type_behind_handle(node_operand(inference->node, 0)));
    return GOPT_OK;
}

/* During a run the executor has put the variable's value in the handle's place. */
Status shape_gather_variable(Inference *inference)
{
    if (!inference->symbols)
        return shape_gather(inference);
    Fact value = {type_behind_handle(node_operand(inference->node, 0))};
    Inference on_value = *inference;
    on_value.in = (const Fact *[]){&value, inference->in[1], inference->in[2]};
    return shape_gather(&on_value);
}

Status shape_assign(Inference *inference)
{
    const Node *node = inference->node;
    if (!attr_is(node, "mode", "set") && !attr_is(node, "mode", "add") && !attr_is(node, "mode", "subtract"))
        return MISFIT(inference, "unknown mode '%s'", attr_string(node, "mode"));
    set_result(inference, 0, *operand_type(inference, 1));
    return GOPT_OK;
}

Status shape_sequence(Inference *inference)
{
    set_result(inference, 0, TYPE_SCALAR(DT_SEQUENCE));
    return GOPT_OK;
}

Status shape_sequence_length(Inference *inference)
{
    set_result(inference, 0, TYPE_SCALAR(attr_dtype(inference->node, "to")));
    return GOPT_OK;
}

/* The element type and rank of a sequence's items, where the node that made it tells them. */
static Type item_type(const Value *sequence)
{
    sequence = before_copies(sequence);
    const Node *maker = sequence->producer;
    Type type = type_unranked(DT_UNKNOWN);
    for (int slot = 0; value_is(sequence, OP_SEQUENCE_OF) && slot < maker->operands.count; slot++) {
        const Type *item = &node_operand(maker, slot)->fact.type;
        type = slot == 0 ? *item : type_either(&type, item);
    }
    if (value_is(sequence, OP_SPLIT_TO_SEQUENCE)) {
        type = node_operand(maker, 0)->fact.type;
        type.rank -= type.rank > 0 && !node_operand(maker, 2) && !attr_int(maker, "keep_dims");
    }
    return type_ranked(type.dtype, type.rank);
}

Status shape_sequence_at(Inference *inference)
{
    set_result(inference, 0, item_type(node_operand(inference->node, 0)));
    return GOPT_OK;
}

Status shape_concat_sequence(Inference *inference)
{
    Type item = item_type(node_operand(inference->node, 0));
    int rank = item.rank + (item.rank != RANK_UNKNOWN && attr_int(inference->node, "new_axis"));
    set_result(inference, 0, type_ranked(item.dtype, rank <= MAX_RANK ? rank : RANK_UNKNOWN));
    return GOPT_OK;
}

Status shape_list_get(Inference *inference)
{
    Entries sizes;
    TRY(operand_entries(inference, 1, &sizes));
    bool ranked = operand_type(inference, 1)->rank == 1 && sizes.count >= 0 && sizes.count < MAX_RANK;
    Type item = type_ranked(attr_dtype(inference->node, "to"), ranked ? sizes.count : RANK_UNKNOWN);
    for (int axis = 0; axis < item.rank; axis++)
        item.dims[axis] = dim_is_number(sizes.at[axis]) && sizes.at[axis] < 0 ? DIM_UNKNOWN : sizes.at[axis];
    set_result(inference, 0, item);
    return GOPT_OK;
}

Status shape_list_stack(Inference *inference)
{
    TRY(shape_list_get(inference));
    Type *type = &inference->out[0].type;
    int64_t count = attr_int(inference->node, "count");
    if (type->rank == RANK_UNKNOWN)
        return GOPT_OK;
    for (int axis = type->rank++; axis > 0; axis--)
        type->dims[axis] = type->dims[axis - 1];
    type->dims[0] = count < 0 ? DIM_UNKNOWN : count;
    return GOPT_OK;
}

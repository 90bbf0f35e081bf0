#include "graph/shape.h"

#include <inttypes.h>

static ShapeRule *const rules[OP_COUNT] = {
#define OP(id, name, signature, attributes, flags, shape, ...) shape,
#include "graph/ops.def"
};

static Status check_sizes(Inference *inference, const Type *type)
{
    bool all_numbers = type->rank != RANK_UNKNOWN;
    for (int axis = 0; axis < type->rank; axis++) {
        all_numbers &= dim_is_number(type->dims[axis]);
        if (dim_is_number(type->dims[axis]) && type->dims[axis] < 0)
            return MISFIT(inference, "its result would be %s, with a negative size", type_text(type).chars);
    }
    if (all_numbers && type_bytes(type) < 0)
        return MISFIT(inference, "its result would be %s, which is too large", type_text(type).chars);
    return GOPT_OK;
}

Status infer_node(Inference *inference)
{
    const Node *node = inference->node;
    for (int port = 0; port < node->results.count; port++)
        inference->out[port] = (Fact){type_unranked(DT_UNKNOWN)};
    TRY(rules[node->op](inference));
    for (int port = 0; port < node->results.count; port++) {
        Type *type = &inference->out[port].type;
        const Type *declared = node_result(node, port)->declared;
        /* During a run an unknown size is the kernel's to find, whatever the file claims. */
        if (declared && inference->symbols)
            *type = type_both(type, declared);
        else if (declared && type->dtype == DT_UNKNOWN)
            type->dtype = declared->dtype;
        TRY(check_sizes(inference, type));
    }
    return GOPT_OK;
}

void set_result(Inference *inference, int port, Type type)
{
    if (port < inference->node->results.count)
        inference->out[port].type = type;
}

Dim *result_content(Inference *inference, int port)
{
    if (!inference->symbols || port >= inference->node->results.count)
        return NULL;
    Fact *fact = &inference->out[port];
    int64_t count = type_count(&fact->type);
    if (count < 0 || count > MAX_CONTENT ||
        !(dtype_is_integer(fact->type.dtype) || fact->type.dtype == DT_BOOL))
        return NULL;
    Dim *content = NEW_ARRAY(inference->arena, Dim, count);
    for (int64_t i = 0; i < count; i++)
        content[i] = DIM_UNKNOWN;
    fact->content = content;
    return content;
}

Dim fact_element(const Fact *fact, int64_t index)
{
    if (!fact->constant)
        return fact->content ? fact->content[index] : DIM_UNKNOWN;
    if (!dtype_is_integer(fact->type.dtype) && fact->type.dtype != DT_BOOL)
        return DIM_UNKNOWN;
    int64_t value = tensor_int(fact->constant, index);
    return dim_is_number(value) ? value : DIM_UNKNOWN;
}

bool fact_entries(const Fact *fact, Entries *entries)
{
    int64_t count = type_count(&fact->type);
    *entries = (Entries){.count = -1};
    if (count > COUNT_OF(entries->at) ||
        (fact->type.dtype != DT_UNKNOWN && !dtype_is_integer(fact->type.dtype) && count != 0))
        return false;
    entries->count = (int)count;
    entries->known = count >= 0;
    for (int i = 0; i < count; i++) {
        entries->at[i] = fact_element(fact, i);
        entries->known &= dim_is_number(entries->at[i]);
    }
    return true;
}

Status operand_entries(Inference *inference, int slot, Entries *entries)
{
    const Fact *fact = operand_fact(inference, slot);
    *entries = (Entries){.known = true};
    if (!fact)
        return GOPT_OK;
    if (fact_entries(fact, entries) && (entries->known || !fact->constant))
        return GOPT_OK;
    if (!dtype_is_integer(fact->type.dtype))
        return MISFIT(inference, "operand %d must hold integers, not %s", slot, type_text(&fact->type).chars);
    if (entries->count >= 0)
        return MISFIT(inference, "operand %d holds a number that is out of range", slot);
    return FAIL(inference->err, GOPT_UNSUPPORTED, "operand %d, %s, speaks of more than %d axes", slot,
                type_text(&fact->type).chars, MAX_RANK);
}

Status operand_axis(Inference *inference, int slot, int rank, int *axis)
{
    Entries entries;
    *axis = -1;
    TRY(operand_entries(inference, slot, &entries));
    if (entries.count != 1 && entries.count != -1)
        return MISFIT(inference, "operand %d must be one axis, not %d", slot, entries.count);
    if (!entries.known || rank == RANK_UNKNOWN)
        return GOPT_OK;
    if (entries.at[0] < -rank || entries.at[0] >= rank)
        return MISFIT(inference, "axis %" PRId64 " is out of range for rank %d", entries.at[0], rank);
    *axis = (int)(entries.at[0] < 0 ? entries.at[0] + rank : entries.at[0]);
    return GOPT_OK;
}

/* A symbol may turn out to be 1, so two different ones give an unknown size. */
static Dim broadcast_dim(Dim a, Dim b)
{
    if (a == 1 || b == 1)
        return a == 1 ? b : a;
    if (dim_is_number(a) || dim_is_number(b))
        return dim_best(a, b);
    return a == b ? a : DIM_UNKNOWN;
}

Status broadcast_with(Inference *inference, Type *shape, const Type *other)
{
    if (shape->rank == RANK_UNKNOWN || other->rank == RANK_UNKNOWN) {
        shape->rank = RANK_UNKNOWN;
        return GOPT_OK;
    }
    Type both = type_ranked(shape->dtype, shape->rank > other->rank ? shape->rank : other->rank);
    for (int back = 1; back <= both.rank; back++) {
        Dim a = back <= shape->rank ? shape->dims[shape->rank - back] : 1;
        Dim b = back <= other->rank ? other->dims[other->rank - back] : 1;
        if (a != 1 && b != 1 && dims_differ(a, b))
            return MISFIT(inference, "%s and %s do not broadcast", type_text(shape).chars,
                          type_text(other).chars);
        both.dims[both.rank - back] = broadcast_dim(a, b);
    }
    *shape = both;
    return GOPT_OK;
}

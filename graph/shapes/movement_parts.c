/* Rules of the ops that join tensors along an axis, or take one apart. */
#include "graph/shapes/movement.h"

#include <inttypes.h>

/* PyTorch lets an empty vector join tensors of any shape, and ONNX Runtime follows it. */
static bool is_empty_vector(const Type *type)
{
    return type->rank == 1 && type->dims[0] == 0;
}

/* What the parts tell of their element type and rank. */
static Status common_kind(Inference *inference, int parts, Type *kind)
{
    DType dtype = DT_UNKNOWN;
    int rank = RANK_UNKNOWN, empty_vectors = 0;

    if (parts < 1)
        return MISFIT(inference, "there is nothing to join");
    for (int slot = 0; slot < parts; slot++) {
        const Type *part = operand_type(inference, slot);
        TRY(check_same_dtype(inference, 0, slot));
        if (dtype == DT_UNKNOWN)
            dtype = part->dtype;
        if (is_empty_vector(part))
            empty_vectors++;
        else if (rank == RANK_UNKNOWN)
            rank = part->rank;
    }
    *kind = type_ranked(dtype, empty_vectors == parts ? 1 : rank);
    return GOPT_OK;
}

/* Adds what `part` tells of the sizes that all parts share: all but that of axis `skipped`. */
static Status unify_part(Inference *inference, Type *shared, const Type *part, int skipped)
{
    if (part->rank == RANK_UNKNOWN)
        return GOPT_OK;

    Type sizes = *part;
    if (skipped >= 0)
        sizes.dims[skipped] = shared->dims[skipped];
    if (!types_compatible(shared, &sizes))
        return MISFIT(inference, "%s does not fit the other parts, %s", type_text(part).chars,
                      type_text(shared).chars);
    *shared = type_both(shared, &sizes);
    return GOPT_OK;
}

/* A stacked part lacks the axis, and takes one place on it. */
static void join_content(Inference *inference, int parts, int axis)
{
    Dim *content = result_content(inference, 0);
    const Type *y = &inference->out[0].type;
    int64_t begin = 0;

    for (int slot = 0; content && slot < parts; slot++) {
        const Fact *part = inference->in[slot];
        if (type_count(&part->type) == 0)
            continue;
        int64_t size = inference->node->op == OP_STACK ? 1 : part->type.dims[axis];
        View view = view_part(y, axis, begin, size);
        for (int64_t i = 0, count = view_count(&view); i < count; i++)
            content[view_element(&view, i)] = fact_element(part, i);
        begin += size;
    }
}

Status shape_concat(Inference *inference)
{
    int parts = inference->node->operands.count - 1, axis;
    Type y;
    TRY(common_kind(inference, parts, &y));
    TRY(operand_axis(inference, parts, y.rank, &axis));
    if (axis < 0)
        return set_sized_result(inference, 0, y);

    Dim total = 0;
    for (int slot = 0; slot < parts; slot++) {
        const Type *part = operand_type(inference, slot);
        if (is_empty_vector(part))
            continue;
        TRY(unify_part(inference, &y, part, axis));
        total = dim_add(total, part->rank == RANK_UNKNOWN ? DIM_UNKNOWN : part->dims[axis]);
    }
    y.dims[axis] = total;
    TRY(set_sized_result(inference, 0, y));
    join_content(inference, parts, axis);
    return GOPT_OK;
}

Status shape_stack(Inference *inference)
{
    int parts = inference->node->operands.count - 1, axis;
    Type part;
    TRY(common_kind(inference, parts, &part));
    if (part.rank == RANK_UNKNOWN)
        return set_sized_result(inference, 0, part);
    for (int slot = 0; slot < parts; slot++)
        TRY(unify_part(inference, &part, operand_type(inference, slot), -1));

    TRY(check_rank_limit(inference, part.rank + 1));
    Type y = type_ranked(part.dtype, part.rank + 1);
    TRY(operand_axis(inference, parts, y.rank, &axis));
    if (axis < 0)
        return set_sized_result(inference, 0, y);
    for (int i = 0; i < y.rank; i++)
        y.dims[i] = i == axis ? parts : part.dims[i - (i > axis)];
    TRY(set_sized_result(inference, 0, y));
    join_content(inference, parts, axis);
    return GOPT_OK;
}

static Status set_every_result(Inference *inference, Type type)
{
    for (int port = 0; port < inference->node->results.count; port++)
        TRY(set_sized_result(inference, port, type));
    return GOPT_OK;
}

static Status set_part(Inference *inference, int port, Type type, int axis, Span span)
{
    TRY(set_sized_result(inference, port, type));

    Dim *content = dim_is_number(span.begin) ? content_from(inference, port, 0) : NULL;
    if (content) {
        View view = view_part(operand_type(inference, 0), axis, span.begin, span.size);
        copy_content(content, inference->in[0], &view);
    }
    return GOPT_OK;
}

/* What a Split's listed sizes leave of `total` for the one that is -1. */
static Status check_listed_sizes(Inference *inference, Dim total, Dim *rest)
{
    int open = 0;

    *rest = total;
    for (int port = 0; port < inference->node->results.count; port++) {
        Dim size = fact_element(inference->in[2], port);
        if (size == -1 && open++ == 0)
            continue;
        if (dim_is_number(size) && size < 0)
            return MISFIT(inference, "the size %" PRId64 " is negative", size);
        if (dim_is_number(size) && dim_is_number(*rest) && size > *rest)
            return MISFIT(inference, "the sizes add up to more than %" PRId64, total);
        *rest = dim_subtract(*rest, size);
    }
    if (!open && dims_differ(*rest, 0))
        return MISFIT(inference, "the sizes add up to less than %" PRId64, total);
    return GOPT_OK;
}

/* The size of all parts but the last, which gets the `rest`. */
static Status divide_evenly(Inference *inference, Dim total, Dim *size, Dim *rest)
{
    int parts = inference->node->results.count;

    *size = *rest = dim_divide_exactly(inference->symbols, total, parts);
    if (*size != DIM_UNKNOWN || !dim_is_number(total))
        return GOPT_OK;
    *size = total / parts + 1;
    *rest = total % parts + total / parts - (parts - 1);
    if (*rest < 0)
        return MISFIT(inference, "cannot split %" PRId64 " into %d parts", total, parts);
    return GOPT_OK;
}

Status shape_split(Inference *inference)
{
    Type y = *operand_type(inference, 0);
    const Fact *sizes = operand_fact(inference, 2);
    int parts = inference->node->results.count, axis;
    if (parts == 0)
        return MISFIT(inference, "cannot split into no parts");
    if (sizes) {
        TRY(check_index_dtype(inference, 2));
        if (type_count(&sizes->type) >= 0 && type_count(&sizes->type) != parts)
            return MISFIT(inference, "the sizes %s do not fit %d parts", type_text(&sizes->type).chars,
                          parts);
    }
    TRY(operand_axis(inference, 1, y.rank, &axis));
    if (axis < 0)
        return set_every_result(inference, type_ranked(y.dtype, y.rank));

    Dim total = y.dims[axis], even = DIM_UNKNOWN, rest, begin = 0;
    TRY(sizes ? check_listed_sizes(inference, total, &rest) : divide_evenly(inference, total, &even, &rest));
    for (int port = 0; port < parts; port++) {
        Dim size = sizes ? fact_element(sizes, port) : port < parts - 1 ? even : -1;
        y.dims[axis] = size = size == -1 ? rest : size;
        /* Without a known rest, nothing has checked that the part lies within the axis. */
        TRY(set_part(inference, port, y, axis, (Span){dim_is_number(rest) ? begin : DIM_UNKNOWN, 1, size}));
        begin = dim_add(begin, size);
    }
    return GOPT_OK;
}

Status shape_unstack(Inference *inference)
{
    const Type *x = operand_type(inference, 0);
    int parts = inference->node->results.count, axis;
    if (x->rank == 0)
        return MISFIT(inference, "a scalar has no axis to take apart");
    TRY(operand_axis(inference, 1, x->rank, &axis));

    Type y = type_ranked(x->dtype, x->rank == RANK_UNKNOWN ? RANK_UNKNOWN : x->rank - 1);
    if (axis < 0)
        return set_every_result(inference, y);
    if (dims_differ(x->dims[axis], parts))
        return MISFIT(inference, "axis %d of %s does not have %d parts", axis, type_text(x).chars, parts);
    for (int i = 0; i < y.rank; i++)
        y.dims[i] = x->dims[i + (i >= axis)];
    for (int port = 0; port < parts; port++)
        TRY(set_part(inference, port, y, axis, (Span){port, 1, 1}));
    return GOPT_OK;
}

/* Shape rules of the ops that combine or order elements along axes. */
#include "graph/shapes/reduction.h"

#include "graph/shapes/pointwise.h"

#include <inttypes.h>

/* One bit for each reduced axis. An axis may be named twice. */
static unsigned reduced_axes(const Node *node, int rank, const Fact *axes)
{
    int64_t count = axes ? type_count(&axes->type) : 0;
    if (!axes || (count == 0 && attr_int(node, "empty_is_all")))
        return (1u << rank) - 1;
    unsigned mask = 0;
    for (int64_t i = 0; i < count; i++) {
        Dim axis = fact_element(axes, i);
        mask |= 1u << (axis < 0 ? axis + rank : axis);
    }
    return mask;
}

static Type reduce_type(const Type *x, unsigned mask, bool keep_dims)
{
    Type type = TYPE_SCALAR(x->dtype);
    for (int axis = 0; axis < x->rank; axis++) {
        if (!(mask >> axis & 1))
            type.dims[type.rank++] = x->dims[axis];
        else if (keep_dims)
            type.dims[type.rank++] = 1;
    }
    return type;
}

Type reduced_in_place(const Node *node, const Type *x, const Fact *axes)
{
    return reduce_type(x, reduced_axes(node, x->rank, axes), true);
}

/* What is left of `x` when it loses `count` axes, but which ones is unknown. */
static Type reduce_somewhere(const Type *x, int count, bool keep_dims)
{
    if (!keep_dims) /* several axes may all be the same one */
        return type_ranked(x->dtype, count == 1 && x->rank > 0 ? x->rank - 1 : RANK_UNKNOWN);
    Type type = *x;
    for (int axis = 0; axis < x->rank; axis++)
        if (x->dims[axis] != 1)
            type.dims[axis] = DIM_UNKNOWN;
    return type;
}

static void infer_reduced_content(Inference *inference)
{
    static const struct {
        Op op, step;
    } steps[] = {{OP_REDUCE_SUM, OP_ADD}, {OP_REDUCE_PROD, OP_MUL}, {OP_REDUCE_MAX, OP_MAX},
                 {OP_REDUCE_MIN, OP_MIN}, {OP_REDUCE_ALL, OP_AND},  {OP_REDUCE_ANY, OP_OR}};
    int row = 0;
    while (row < COUNT_OF(steps) && steps[row].op != inference->node->op)
        row++;
    const Fact *x = inference->in[0];
    int64_t count = type_count(&x->type);
    Dim *content =
        row < COUNT_OF(steps) && count >= 0 && count <= MAX_CONTENT ? result_content(inference, 0) : NULL;
    if (!content)
        return;

    Op step = steps[row].step;
    Type kept = reduced_in_place(inference->node, &x->type, operand_fact(inference, 1));
    if (count == 0 && step != OP_MAX && step != OP_MIN)
        for (int64_t i = 0; i < type_count(&kept); i++)
            content[i] = step == OP_MUL || step == OP_AND;
    bool started[MAX_CONTENT] = {false};
    for (int64_t i = 0; i < count; i++) {
        int64_t place = index_before_broadcast(&kept, &x->type, i);
        Dim element = element_broadcast(x, &x->type, i);
        if (started[place])
            element = element_combine(inference->symbols, step, content[place], element);
        content[place] = element_as(kept.dtype, element);
        started[place] = true;
    }
}

Status shape_reduce(Inference *inference)
{
    const Node *node = inference->node;
    const Type *x = operand_type(inference, 0);
    const Fact *given = operand_fact(inference, 1);
    bool keep_dims = attr_int(node, "keep_dims");
    Entries axes;
    TRY(operand_entries(inference, 1, &axes));

    if (x->rank == RANK_UNKNOWN) {
        bool all = !given || (axes.count == 0 && attr_int(node, "empty_is_all"));
        set_result(inference, 0, all && !keep_dims ? TYPE_SCALAR(x->dtype) : *x);
        return GOPT_OK;
    }
    if (axes.count != 0 && !axes.known) {
        set_result(inference, 0, reduce_somewhere(x, axes.count, keep_dims));
        return GOPT_OK;
    }
    for (int i = 0; i < axes.count; i++)
        if (axes.at[i] < -x->rank || axes.at[i] >= x->rank)
            return MISFIT(inference, "axis %" PRId64 " is out of range for %s", axes.at[i],
                          type_text(x).chars);
    set_result(inference, 0, reduce_type(x, reduced_axes(node, x->rank, given), keep_dims));
    infer_reduced_content(inference);
    return GOPT_OK;
}

static Status index_dtype(Inference *inference, DType *dtype)
{
    *dtype = attr_dtype(inference->node, "to");
    if (!dtype_is_integer(*dtype))
        return MISFIT(inference, "indices cannot be of type %s", dtype_name(*dtype));
    return GOPT_OK;
}

Status shape_arg_extreme(Inference *inference)
{
    Type x = *operand_type(inference, 0);
    bool keep_dims = attr_int(inference->node, "keep_dims");
    int axis;
    TRY(operand_axis(inference, 1, x.rank, &axis));
    if (axis >= 0 && x.dims[axis] == 0)
        return MISFIT(inference, "axis %d of %s has no element to pick", axis, type_text(&x).chars);
    TRY(index_dtype(inference, &x.dtype));
    set_result(inference, 0,
               axis < 0 ? reduce_somewhere(&x, 1, keep_dims) : reduce_type(&x, 1u << axis, keep_dims));
    return GOPT_OK;
}

Status shape_cumulate(Inference *inference)
{
    const Type *x = operand_type(inference, 0);
    int axis;
    TRY(operand_axis(inference, 1, x->rank, &axis));
    set_result(inference, 0, *x);
    return GOPT_OK;
}

Status shape_top_k(Inference *inference)
{
    Type type = *operand_type(inference, 0);
    int axis;
    Dim k;
    TRY(operand_axis(inference, 1, type.rank, &axis));
    TRY(operand_size(inference, 2, "k", &k));
    if (axis < 0)
        type = type_ranked(type.dtype, type.rank);
    else if (dim_is_number(k) && dim_is_number(type.dims[axis]) && k > type.dims[axis])
        return MISFIT(inference, "k is %" PRId64 ", more than axis %d of %s has", k, axis,
                      type_text(&type).chars);
    else
        type.dims[axis] = k;
    set_result(inference, 0, type);
    TRY(index_dtype(inference, &type.dtype));
    set_result(inference, 1, type);
    return GOPT_OK;
}

Status shape_unique(Inference *inference)
{
    const Type *x = operand_type(inference, 0);
    Type values = type_ranked(x->dtype, 1);
    Dim items = DIM_UNKNOWN;
    if (operand_fact(inference, 1) && type_count(operand_type(inference, 1)) != 0) {
        int axis;
        TRY(operand_axis(inference, 1, x->rank, &axis));
        values = axis < 0 ? type_ranked(x->dtype, x->rank) : *x;
        if (axis >= 0) {
            items = x->dims[axis];
            values.dims[axis] = DIM_UNKNOWN;
        }
    } else if (x->rank != RANK_UNKNOWN) {
        items = dim_product(inference->symbols, x->dims, x->rank);
    }
    DType index;
    TRY(index_dtype(inference, &index));
    set_result(inference, 0, values);
    for (int port = 1; port < inference->node->results.count; port++)
        set_result(inference, port,
                   TYPE_OF(index, port == inverse_port(inference->node) ? items : DIM_UNKNOWN));
    return GOPT_OK;
}

/* Sizes, and the plain rearrangements that go by them, in the ops of each dialect. */
#include "rewriters/gradient/backward.h"

enum { RESHAPE_ALLOWS_ZERO = 14 };

DType index_dtype(const Backward *b)
{
    return b->dialect == DIALECT_TENSORFLOW ? DT_I32 : DT_I64;
}

Value *index_scalar(Backward *b, int64_t number)
{
    return emit_tensor(&b->rewriter, tensor_int_scalar(b->rewriter.arena, index_dtype(b), number));
}

Value *index_vector(Backward *b, int count, const int64_t *numbers)
{
    return emit_tensor(&b->rewriter, tensor_int_vector(b->rewriter.arena, index_dtype(b), count, numbers));
}

Value *axis_list(Backward *b, AxisSet axes)
{
    int64_t list[MAX_RANK];
    int count = 0;
    for (int axis = 0; axis < MAX_RANK; axis++)
        if (axes >> axis & 1)
            list[count++] = axis;
    return index_vector(b, count, list);
}

bool known_axis(const Value *axis, int rank, int *known)
{
    Dim given = fact_element(&axis->fact, 0);
    if (rank == RANK_UNKNOWN || !dim_is_number(given))
        return false;
    *known = (int)(given < 0 ? given + rank : given);
    return true;
}

static Value *measured(Backward *b, Op op, Value *value)
{
    Node *node = NODE(b, op, value);
    attr_set_string(node, "to", dtype_name(index_dtype(b)));
    return built(node);
}

Value *shape_of(Backward *b, Value *value)
{
    const Type *type = &value->fact.type;
    return type_count(type) >= 0 ? index_vector(b, type->rank, type->dims) : measured(b, OP_SHAPE, value);
}

Value *size_along(Backward *b, Value *value, int axis)
{
    if (rank_of(value) != RANK_UNKNOWN && dim_is_number(dim_of(value, axis)))
        return index_vector(b, 1, &value->fact.type.dims[axis]);
    return APPLY(b, OP_GATHER, shape_of(b, value), index_vector(b, 1, &(int64_t){axis}), index_scalar(b, 0));
}

Value *count_of(Backward *b, Value *value)
{
    int64_t count = type_count(&value->fact.type);
    return count >= 0 ? index_scalar(b, count) : measured(b, OP_SIZE, value);
}

Value *joined(Backward *b, int count, Value *const *vectors)
{
    LIST(int64_t) numbers = {0};
    int known = 0;
    for (; known < count && !vectors[known]->producer; known++)
        for (int64_t i = 0; i < tensor_count(vectors[known]->fact.constant); i++)
            PUSH(b->scratch, numbers, tensor_int(vectors[known]->fact.constant, i));
    if (known == count)
        return index_vector(b, numbers.count, numbers.at);
    if (count == 1)
        return vectors[0];
    Node *concat = build_node(&b->rewriter, OP_CONCAT, count, vectors);
    node_add_operand(concat, index_scalar(b, 0));
    return built(concat);
}

Value *counting(Backward *b, Value *count)
{
    if (rank_of(count) == 1)
        count = count->producer ? APPLY(b, OP_SQUEEZE, count, axis_list(b, 1))
                                : index_scalar(b, tensor_int(count->fact.constant, 0));
    return APPLY(b, OP_RANGE, index_scalar(b, 0), count, index_scalar(b, 1));
}

Value *shape_with(Backward *b, Value *value, int first, int end, int count, Value *const *sizes)
{
    Value *all[2 * MAX_RANK];
    int rank = 0;
    for (int axis = 0; axis < first; axis++)
        all[rank++] = size_along(b, value, axis);
    for (int i = 0; i < count; i++)
        all[rank++] = sizes[i];
    for (int axis = end; axis < rank_of(value); axis++)
        all[rank++] = size_along(b, value, axis);
    return joined(b, rank, all);
}

Value *reshaped_to(Backward *b, Value *value, Value *shape)
{
    Node *node = NODE(b, OP_RESHAPE, value, shape);
    if (b->dialect == DIALECT_ONNX && b->rewriter.graph->model->opset < RESHAPE_ALLOWS_ZERO)
        attr_set_int(node, "zero_copies", 1);
    return built(node);
}

Value *reshaped_like(Backward *b, Value *value, Value *like)
{
    bool same = rank_of(like) != RANK_UNKNOWN && rank_of(value) == rank_of(like);
    for (int axis = 0; same && axis < rank_of(like); axis++)
        same = dims_equal(dim_of(value, axis), dim_of(like, axis));
    return same ? value : reshaped_to(b, value, shape_of(b, like));
}

Value *flattened(Backward *b, Value *value)
{
    return rank_of(value) == 1 ? value : reshaped_to(b, value, index_vector(b, 1, &(int64_t){-1}));
}

/* TensorFlow adds one axis at a time. */
Value *with_unit_axes(Backward *b, Value *value, AxisSet axes)
{
    if (b->dialect != DIALECT_TENSORFLOW)
        return axes ? APPLY(b, OP_UNSQUEEZE, value, axis_list(b, axes)) : value;
    for (int axis = 0; axis < MAX_RANK; axis++)
        if (axes >> axis & 1)
            value = APPLY(b, OP_UNSQUEEZE, value, index_scalar(b, axis));
    return value;
}

Value *along_axis(Backward *b, Value *vector, int axis, int rank)
{
    return with_unit_axes(b, vector, axis + 1 < rank ? axes_from(1, rank - axis) : 0);
}

Value *permuted(Backward *b, Value *value, Perm perm)
{
    if (perm_is_identity(perm))
        return value;
    return APPLY(b, OP_TRANSPOSE, value,
                 emit_tensor(&b->rewriter, tensor_of_perm(b->rewriter.arena, index_dtype(b), perm)));
}

Value *swapped(Backward *b, Value *value, int axis, int other)
{
    if (rank_of(value) <= axis || rank_of(value) <= other)
        return APPLY(b, OP_TRANSPOSE, value); /* a misfit, which the walk will refuse */
    Perm perm = perm_identity(rank_of(value));
    perm.axis[axis] = (uint8_t)other;
    perm.axis[other] = (uint8_t)axis;
    return permuted(b, value, perm);
}

Value *narrowed(Backward *b, Value *value, int axis, int64_t start, int64_t end)
{
    if (b->dialect != DIALECT_TENSORFLOW)
        return APPLY(b, OP_SLICE, value, index_vector(b, 1, &start), index_vector(b, 1, &end),
                     axis_list(b, 1U << axis));
    int64_t starts[MAX_RANK] = {0}, ends[MAX_RANK], steps[MAX_RANK];
    for (int i = 0; i <= axis; i++) {
        ends[i] = INT32_MAX;
        steps[i] = 1;
    }
    starts[axis] = start;
    ends[axis] = end;
    return APPLY(b, OP_STRIDED_SLICE, value, index_vector(b, axis + 1, starts),
                 index_vector(b, axis + 1, ends), index_vector(b, axis + 1, steps));
}

Value *filled(Backward *b, Value *shape, DType dtype, double number)
{
    Value *element = emit_scalar(&b->rewriter, dtype, number);
    return type_count(&shape->fact.type) == 0 ? element : APPLY(b, OP_FILL, shape, element);
}

/* Always a node's result, so that it can be named and has a type of its own. */
Value *filled_like(Backward *b, Value *like, double number)
{
    Value *value = filled(b, shape_of(b, like), like->fact.type.dtype, number);
    return value->producer ? value : APPLY(b, OP_IDENTITY, value);
}

/* Ops that change shapes, join and split, or speak of shapes. */
#include "rewriters/convert/expansions.h"

Verdict expand_transpose(Rewriter *rewriter)
{
    Value *x = root_operand(rewriter, 0);
    if (!dtype_is_complex(dtype_of(x)))
        attr_unset(rewriter->root, "conjugate");
    Perm reversed = perm_identity(rank_of(x));
    for (int axis = 0; axis < reversed.rank; axis++)
        reversed.axis[axis] = reversed.rank - 1 - axis;
    if (!root_operand(rewriter, 1))
        node_set_operand(rewriter->root, 1,
                         emit_tensor(rewriter, tensor_of_perm(rewriter->arena, DT_I64, reversed)));
    return NO_MATCH;
}

/* The root's result's sizes as a constant with at most one -1; or NULL. */
static Value *constant_result_shape(Rewriter *rewriter)
{
    Type type = root_result(rewriter)->fact.type;
    int open = 0, empty = 0;
    for (int axis = 0; axis < type.rank; axis++) {
        empty += type.dims[axis] == 0;
        open += !dim_is_number(type.dims[axis]);
        type.dims[axis] = dim_is_number(type.dims[axis]) ? type.dims[axis] : -1;
    }
    return type.rank != RANK_UNKNOWN && open <= !empty ? literal_ints(rewriter->graph, type.rank, type.dims)
                                                       : NULL;
}

/* A size that is computed from other sizes is taken to be one, and not a 0 that stands for another. */
static Value *emit_without_zeros(Rewriter *rewriter, Value *x, Value *shape, const Entries *entries)
{
    Value *sizes[COUNT_OF(entries->at)];
    bool changed = false;
    for (int i = 0; i < entries->count; i++) {
        bool may_copy = i < rank_of(x) && (entries->at[i] == 0 || entries->at[i] == DIM_UNKNOWN);
        sizes[i] =
            may_copy && entries->at[i] == 0 ? emit_size(rewriter, x, i) : emit_entry(rewriter, shape, i);
        if (may_copy && entries->at[i] != 0)
            sizes[i] = FORMULA(rewriter, "Where(Equal(x, 0), own, x)", {"x", sizes[i]},
                               {"own", emit_size(rewriter, x, i)});
        changed |= may_copy;
    }
    return changed ? emit_joined(rewriter, entries->count, sizes) : shape;
}

Verdict expand_reshape(Rewriter *rewriter)
{
    Value *x = root_operand(rewriter, 0), *shape = constant_result_shape(rewriter);
    Entries entries;
    if (!attr_int(rewriter->root, "zero_copies"))
        return NO_MATCH;
    if (!shape && (rank_of(x) == RANK_UNKNOWN || !fact_entries(&root_operand(rewriter, 1)->fact, &entries) ||
                   entries.count < 0))
        return decline(rewriter, UNKNOWN_RANK);
    node_set_operand(rewriter->root, 1,
                     shape ? shape : emit_without_zeros(rewriter, x, root_operand(rewriter, 1), &entries));
    attr_unset(rewriter->root, "zero_copies");
    return NO_MATCH;
}

/* ONNX has no -1 beside a true 0. */
Verdict reshape_to_onnx(Rewriter *rewriter)
{
    Entries sizes;
    bool is_open = false, has_zero = false;
    if (attr_int(rewriter->root, "zero_copies") || !known_entries(root_operand(rewriter, 1), &sizes))
        return NO_MATCH;
    for (int axis = 0; axis < sizes.count; axis++) {
        is_open |= sizes.at[axis] == -1;
        has_zero |= sizes.at[axis] == 0;
    }
    if (!is_open || !has_zero)
        return NO_MATCH;
    Value *shape = constant_result_shape(rewriter);
    if (!shape)
        return decline(rewriter, UNKNOWN_SIZE);
    node_set_operand(rewriter->root, 1, shape);
    return NO_MATCH;
}

Verdict expand_flatten(Rewriter *rewriter)
{
    Value *x = root_operand(rewriter, 0), *shape = constant_result_shape(rewriter);
    Dim axis = fact_element(&root_operand(rewriter, 1)->fact, 0);
    if (!dim_is_number(axis))
        return decline(rewriter, FED_OPERAND);
    int cut = (int)(axis < 0 ? axis + rank_of(x) : axis);
    if (!shape)
        shape = JOIN(rewriter, emit_product(rewriter, x, 0, cut), emit_product(rewriter, x, cut, rank_of(x)));
    return replace_root(rewriter, EMIT(rewriter, OP_RESHAPE, x, shape));
}

/* With axes that are fed, only the declared shape of the result can help. */
static Verdict reshape_to_result(Rewriter *rewriter)
{
    Value *shape = constant_result_shape(rewriter);
    return shape ? replace_root(rewriter, EMIT(rewriter, OP_RESHAPE, root_operand(rewriter, 0), shape))
                 : decline(rewriter, FED_OPERAND);
}

Verdict expand_squeeze(Rewriter *rewriter)
{
    return reshape_to_result(rewriter);
}

Verdict expand_unsqueeze(Rewriter *rewriter)
{
    Value *x = root_operand(rewriter, 0);
    unsigned axes = known_axis_set(root_operand(rewriter, 1), rank_of(root_result(rewriter)));
    if (!axes)
        return reshape_to_result(rewriter);
    for (; axes; axes &= axes - 1)
        x = emit_unsqueezed(rewriter, x, __builtin_ctz(axes));
    return replace_root(rewriter, x);
}

/* TensorFlow's BroadcastTo does not broadcast the shape to the data. A product with ones does, exactly. */
Verdict expand_broadcast(Rewriter *rewriter)
{
    Value *x = root_operand(rewriter, 0);
    const Type *type = &root_result(rewriter)->fact.type;
    if (type_count(type) >= 0) {
        node_set_operand(rewriter->root, 1, literal_ints(rewriter->graph, type->rank, type->dims));
        return NO_MATCH;
    }
    Value *ones = EMIT(rewriter, OP_FILL, root_operand(rewriter, 1), emit_like(rewriter, x, 1));
    return replace_root(rewriter, EMIT(rewriter, dtype_of(x) == DT_BOOL ? OP_AND : OP_MUL, x, ones));
}

Verdict expand_concat(Rewriter *rewriter)
{
    return rewriter->root->operands.count == 2 ? expand_pass_through(rewriter) : NO_MATCH;
}

Verdict expand_stack(Rewriter *rewriter)
{
    const Node *root = rewriter->root;
    int count = root->operands.count - 1;
    Dim axis = fact_element(&node_operand(root, count)->fact, 0);
    Value **parts = NEW_ARRAY(rewriter->run->scratch, Value *, count);
    if (!dim_is_number(axis))
        return decline(rewriter, FED_OPERAND);
    for (int slot = 0; slot < count; slot++)
        parts[slot] = emit_unsqueezed(rewriter, node_operand(root, slot), (int)axis);
    return replace_root(rewriter, emit_along_axis(rewriter, OP_CONCAT, count, parts, (int)axis));
}

/* Spells out every size: the smaller last one for TensorFlow, and for ONNX the one that stands for the rest.
 */
Verdict expand_split(Rewriter *rewriter)
{
    Node *root = rewriter->root;
    Value *x = root_operand(rewriter, 0), *given = root_operand(rewriter, 2);
    int axis = known_sole_axis(root_operand(rewriter, 1), rank_of(x)), count = root->results.count;
    if (axis < 0)
        return decline(rewriter, FED_OPERAND);
    int64_t *sizes = NEW_ARRAY(rewriter->run->scratch, int64_t, count);
    bool known = true;
    for (int port = 0; port < count; port++)
        known &= dim_is_number(sizes[port] = size_of(node_result(root, port), axis));
    if (known) {
        node_set_operand(root, 2, literal_ints(rewriter->graph, count, sizes));
    } else if (given) {
        given = emit_cast(rewriter, given, DT_I64);
        Value *rest = EMIT(rewriter, OP_SUB, emit_size(rewriter, x, axis),
                           emit_reduced(rewriter, OP_REDUCE_SUM, given, 1, true));
        node_set_operand(
            root, 2, FORMULA(rewriter, "Where(Less(x, 0), Add(x, rest), x)", {"x", given}, {"rest", rest}));
    }
    return NO_MATCH;
}

Verdict expand_unstack(Rewriter *rewriter)
{
    Value *x = root_operand(rewriter, 0);
    int axis = known_sole_axis(root_operand(rewriter, 1), rank_of(x)), count = rewriter->root->results.count;
    if (axis < 0 || count == 0)
        return decline(rewriter, FED_OPERAND);
    const Node *split = emit_parts(rewriter, OP_SPLIT, x, axis, count);
    Value **parts = NEW_ARRAY(rewriter->run->scratch, Value *, count);
    for (int port = count; port-- > 0;)
        parts[port] = emit_squeezed(rewriter, node_result(split, port), axis);
    return replace_results(rewriter, parts);
}

Verdict expand_shape(Rewriter *rewriter)
{
    const Node *root = rewriter->root;
    Value **shapes = NEW_ARRAY(rewriter->run->scratch, Value *, root->results.count);
    for (int port = root->results.count; port-- > 0;) {
        Value *shape = EMIT(rewriter, OP_SHAPE, node_operand(root, port));
        if (attr_int(root, "start") != 0 || attr_find(root, "end"))
            shape = emit_sliced(rewriter, shape, 0, attr_int(root, "start"),
                                attr_find(root, "end") ? attr_int(root, "end") : INT64_MAX, 1);
        shapes[port] = emit_cast(rewriter, shape, dtype_of(node_result(root, port)));
    }
    return replace_results(rewriter, shapes);
}

static Verdict replace_by_size_of(Rewriter *rewriter, Value *x)
{
    return replace_root(rewriter,
                        emit_cast(rewriter, EMIT(rewriter, OP_SIZE, x), dtype_of(root_result(rewriter))));
}

Verdict expand_size(Rewriter *rewriter)
{
    return replace_by_size_of(rewriter, root_operand(rewriter, 0));
}

Verdict expand_rank(Rewriter *rewriter)
{
    return replace_by_size_of(rewriter, EMIT(rewriter, OP_SHAPE, root_operand(rewriter, 0)));
}

Verdict expand_fill(Rewriter *rewriter)
{
    return replace_root(rewriter,
                        EMIT(rewriter, OP_EXPAND, root_operand(rewriter, 1), root_operand(rewriter, 0)));
}

Verdict expand_range(Rewriter *rewriter)
{
    Node *root = rewriter->root;
    int64_t count = type_count(&root_result(rewriter)->fact.type);
    attr_unset(root, "fine_count");
    EACH (use, root->operands) /* ONNX Runtime takes a vector of one too */
        use_set(*use, emit_single(rewriter, (*use)->value));
    if (count < 0 || !dtype_is_float(dtype_of(root_result(rewriter))))
        return NO_MATCH;
    /* Counted in f32, there might be one step more or less. */
    Value *steps =
        emit_cast(rewriter, emit_count_to(rewriter, INT(rewriter, count)), dtype_of(root_result(rewriter)));
    return replace_root(rewriter, FORMULA(rewriter, "Add(Mul(x, step), start)", {"x", steps}));
}

Verdict expand_broadcast_shapes(Rewriter *rewriter)
{
    Value *shapes[2];
    Dim count = size_of(root_result(rewriter), 0);
    for (int i = 0; i < 2; i++) {
        shapes[i] = root_operand(rewriter, i);
        if (!dim_is_number(count) || !dim_is_number(size_of(shapes[i], 0)))
            return decline(rewriter, UNKNOWN_RANK);
        shapes[i] = emit_padded(rewriter, shapes[i], &(int64_t){count - size_of(shapes[i], 0)}, &(int64_t){0},
                                emit_like(rewriter, shapes[i], 1));
    }
    return replace_root(
        rewriter, FORMULA(rewriter, "Where(Equal(x, 1), other, x)", {"x", shapes[0]}, {"other", shapes[1]}));
}

Verdict expand_perm_follower(Rewriter *rewriter)
{
    Value *x = root_operand(rewriter, 0);
    Ints axes = attr_ints(rewriter->root, "perm");
    Perm perm;
    if (!perm_from_ints(&perm, axes.at, axes.count))
        return NO_MATCH;
    if (rewriter->root->op == OP_DIM_MAP)
        return replace_root(rewriter,
                            emit_gathered(rewriter,
                                          emit_tensor(rewriter, tensor_of_perm(rewriter->arena, dtype_of(x),
                                                                               perm_inverse(perm))),
                                          x, 0));
    if (size_of(x, 0) != perm.rank)
        return NO_MATCH;
    return replace_root(rewriter,
                        emit_gathered(rewriter, x, literal_ints(rewriter->graph, axes.count, axes.at), 0));
}

Verdict expand_invert_permutation(Rewriter *rewriter)
{
    Value *x = root_operand(rewriter, 0);
    Value *places = emit_cast(rewriter, emit_count_to(rewriter, emit_size(rewriter, x, 0)), dtype_of(x));
    return replace_root(rewriter, EMIT(rewriter, OP_SCATTER_ELEMENTS, x, x, places, INT(rewriter, 0)));
}

/* Gathers, scatters and masks. TensorFlow's kernels take no index that counts from the end. */
#include "rewriters/convert/expansions.h"

enum { INDICES = 1, UPDATES };

static bool is_never_negative(const Value *value)
{
    const Tensor *known = value_is_fixed(value) ? value->fact.constant : NULL;
    for (int64_t i = 0; known && i < tensor_count(known); i++)
        if (tensor_int(known, i) < 0)
            return false;
    return known || value_is(value, OP_ARG_MAX) || value_is(value, OP_NON_ZERO);
}

/* `sizes` broadcasts against the indices. */
static Value *emit_from_front(Rewriter *rewriter, Value *indices, Value *sizes)
{
    if (is_never_negative(indices))
        return indices;
    return FORMULA(rewriter, "Where(Less(x, 0), Add(x, sizes), x)", {"x", indices},
                   {"sizes", emit_cast(rewriter, sizes, dtype_of(indices))});
}

/* The samples of the batch lie end to end along the gathered axis, and each index moves to its own. */
static Verdict gather_by_batch(Rewriter *rewriter, int axis)
{
    Value *x = root_operand(rewriter, 0),
          *indices = emit_cast(rewriter, root_operand(rewriter, INDICES), DT_I64);
    int64_t stated = attr_int(rewriter->root, "batch_dims");
    int batch = (int)(stated < 0 ? stated + rank_of(indices) : stated);
    if (axis != batch)
        return decline(rewriter, "it has axes between its batch and the gathered one");
    Value *size = emit_size(rewriter, x, axis);
    Value *firsts =
        EMIT(rewriter, OP_MUL, emit_count_to(rewriter, emit_product(rewriter, x, 0, batch)), size);
    firsts = RESHAPE(rewriter, firsts, emit_sizes(rewriter, x, 0, batch));
    if (rank_of(indices) > batch)
        firsts =
            EMIT(rewriter, OP_UNSQUEEZE, firsts, emit_axes(rewriter, axis_range(batch, rank_of(indices))));
    Value *rows = RESHAPE(rewriter, x, emit_product(rewriter, x, 0, axis + 1),
                          emit_sizes(rewriter, x, axis + 1, rank_of(x)));
    return replace_root(rewriter, emit_gathered(rewriter, rows, EMIT(rewriter, OP_ADD, indices, firsts), 0));
}

Verdict expand_gather(Rewriter *rewriter)
{
    Value *x = root_operand(rewriter, 0), *indices = root_operand(rewriter, INDICES);
    int axis = known_sole_axis(root_operand(rewriter, 2), rank_of(x));
    if (is_for_onnx(rewriter) ? !attr_int(rewriter->root, "batch_dims") : is_never_negative(indices))
        return NO_MATCH;
    if (axis < 0 || (is_for_onnx(rewriter) && rank_of(indices) == RANK_UNKNOWN))
        return decline(rewriter, rank_of(x) == RANK_UNKNOWN ? UNKNOWN_RANK : FED_OPERAND);
    if (is_for_onnx(rewriter))
        return gather_by_batch(rewriter, axis);
    node_set_operand(rewriter->root, INDICES,
                     emit_from_front(rewriter, indices, emit_single(rewriter, emit_size(rewriter, x, axis))));
    return NO_MATCH;
}

/* Each element's own place along one axis, in the shape of `like`. */
static Value *emit_places(Rewriter *rewriter, Value *like, int axis)
{
    Value *places =
        emit_along(rewriter, emit_count_to(rewriter, emit_size(rewriter, like, axis)), axis, rank_of(like));
    return EMIT(rewriter, OP_EXPAND, emit_cast(rewriter, places, dtype_of(like)), emit_shape(rewriter, like));
}

/* For GatherND and ScatterND. NULL if it is unknown how many axes an index names. */
static Value *emit_full_indices(Rewriter *rewriter)
{
    Value *indices = root_operand(rewriter, INDICES), *parts[MAX_RANK];
    int last = rank_of(indices) - 1, batch = (int)attr_int(rewriter->root, "batch_dims");
    Dim depth = size_of(indices, last);
    if (!dim_is_number(depth))
        return NULL;
    Value *column = batch ? emit_sliced(rewriter, indices, last, 0, 1, 1) : NULL;
    for (int axis = 0; axis < batch; axis++)
        parts[axis] = emit_places(rewriter, column, axis);
    parts[batch] = emit_from_front(
        rewriter, indices, emit_sizes(rewriter, root_operand(rewriter, 0), batch, batch + (int)depth));
    return emit_along_axis(rewriter, OP_CONCAT, batch + 1, parts, last);
}

Verdict expand_gather_nd(Rewriter *rewriter)
{
    Value *indices = emit_full_indices(rewriter);
    if (!indices)
        return decline(rewriter, UNKNOWN_SIZE);
    node_set_operand(rewriter->root, INDICES, indices);
    attr_unset(rewriter->root, "batch_dims");
    return NO_MATCH;
}

Verdict expand_scatter_nd(Rewriter *rewriter)
{
    Node *root = rewriter->root;
    if (!is_for_onnx(rewriter))
        return expand_gather_nd(rewriter);
    if (attr_is(root, "reduction", "sub")) {
        node_set_operand(root, UPDATES, EMIT(rewriter, OP_NEG, node_operand(root, UPDATES)));
        attr_set_string(root, "reduction", "add");
    }
    return NO_MATCH;
}

Verdict expand_by_elements(Rewriter *rewriter)
{
    const Node *root = rewriter->root;
    Value *x = root_operand(rewriter, 0), *indices = root_operand(rewriter, INDICES), *coordinates[MAX_RANK];
    int rank = rank_of(x), along = known_sole_axis(node_operand(root, root->operands.count - 1), rank);
    if (along < 0)
        return decline(rewriter, FED_OPERAND);
    for (int axis = 0; axis < rank; axis++)
        coordinates[axis] = axis == along ? indices : emit_places(rewriter, indices, axis);
    indices = emit_along_axis(rewriter, OP_STACK, rank, coordinates, rank);
    if (root->op == OP_GATHER_ELEMENTS)
        return replace_root(rewriter, EMIT(rewriter, OP_GATHER_ND, x, indices));
    Node *scatter = build_like(rewriter, root, 3, (Value *[]){x, indices, node_operand(root, UPDATES)});
    scatter->op = OP_SCATTER_ND;
    return replace_root(rewriter, built(scatter));
}

static Value *emit_added_to_zeros(Rewriter *rewriter, Value *shape, Value *indices, Value *updates)
{
    Node *scatter = BUILD(rewriter, OP_SCATTER_ND,
                          EMIT(rewriter, OP_FILL, shape, emit_like(rewriter, updates, 0)), indices, updates);
    attr_set_string(scatter, "reduction", "add");
    return built(scatter);
}

Verdict expand_scatter_into_zeros(Rewriter *rewriter)
{
    return replace_root(rewriter, emit_added_to_zeros(rewriter, root_operand(rewriter, 0),
                                                      root_operand(rewriter, INDICES),
                                                      root_operand(rewriter, UPDATES)));
}

/* Rows of a negative segment go to a spare one at the end. */
Verdict expand_segment_sum(Rewriter *rewriter)
{
    Value *x = root_operand(rewriter, 0), *segments = emit_cast(rewriter, root_operand(rewriter, 1), DT_I64);
    Value *count = FORMULA(rewriter, "Add(x, 1)", {"x", emit_entry(rewriter, root_operand(rewriter, 2), 0)});
    Value *shape = JOIN(rewriter, count, emit_sizes(rewriter, x, rank_of(segments), rank_of(x)));
    Value *rows =
        emit_unsqueezed(rewriter, FORMULA(rewriter, "Max(x, -1)", {"x", segments}), rank_of(segments));
    return replace_root(rewriter,
                        emit_sliced(rewriter, emit_added_to_zeros(rewriter, shape, rows, x), 0, 0, -1, 1));
}

Verdict expand_one_hot(Rewriter *rewriter)
{
    enum { DEPTH = 1, AXIS, VALUES, ON };
    Value *indices = emit_cast(rewriter, root_operand(rewriter, 0), DT_I64),
          *off = root_operand(rewriter, VALUES), *on = root_operand(rewriter, ON);
    Value *depth = emit_single(rewriter, emit_cast(rewriter, root_operand(rewriter, DEPTH), DT_I64));
    int rank = rank_of(indices) + 1, axis = known_sole_axis(root_operand(rewriter, AXIS), rank);
    if (axis < 0)
        return decline(rewriter, FED_OPERAND);
    if (!on) {
        indices = emit_from_front(rewriter, indices, depth);
        on = emit_gathered(rewriter, off, INT(rewriter, 1), 0);
        off = emit_gathered(rewriter, off, INT(rewriter, 0), 0);
    }
    Value *places = emit_along(rewriter, emit_count_to(rewriter, depth), axis, rank);
    return replace_root(
        rewriter, EMIT(rewriter, OP_WHERE,
                       EMIT(rewriter, OP_EQUAL, emit_unsqueezed(rewriter, indices, axis), places), on, off));
}

Verdict expand_non_zero(Rewriter *rewriter)
{
    Node *other = BUILD(rewriter, OP_NON_ZERO, root_operand(rewriter, 0));
    attr_set_int(other, "by_element", !attr_int(rewriter->root, "by_element"));
    return replace_root(rewriter, emit_moved(rewriter, built(other), 0, 1));
}

Verdict expand_compress(Rewriter *rewriter)
{
    Value *x = root_operand(rewriter, 0), *flat = INTS(rewriter, -1);
    int axis = root_operand(rewriter, 2) ? known_sole_axis(root_operand(rewriter, 2), rank_of(x)) : 0;
    if (axis < 0)
        return decline(rewriter, FED_OPERAND);
    Node *kept = BUILD(rewriter, OP_NON_ZERO, root_operand(rewriter, 1));
    attr_set_int(kept, "by_element", 1);
    Value *places = RESHAPE(rewriter, built(kept), flat);
    return replace_root(
        rewriter,
        emit_gathered(rewriter, root_operand(rewriter, 2) ? x : RESHAPE(rewriter, x, flat), places, axis));
}

static Value *emit_diagonal(Rewriter *rewriter, int slot)
{
    Value *given = root_operand(rewriter, slot);
    return given ? emit_single(rewriter, emit_cast(rewriter, given, DT_I64))
                 : INT(rewriter, attr_int(rewriter->root, "diagonal"));
}

Verdict expand_band(Rewriter *rewriter)
{
    const Node *root = rewriter->root;
    Value *x = root_operand(rewriter, 0), *inside;
    Value *rows = emit_along(rewriter, emit_count_to(rewriter, emit_size(rewriter, x, rank_of(x) - 2)), 0, 2);
    Value *diagonals =
        EMIT(rewriter, OP_SUB, emit_count_to(rewriter, emit_size(rewriter, x, rank_of(x) - 1)), rows);
    Value *bound = emit_diagonal(rewriter, 1);
    if (root->op == OP_EYE_LIKE)
        return replace_root(rewriter, emit_cast(rewriter, EMIT(rewriter, OP_EQUAL, diagonals, bound),
                                                dtype_of(root_result(rewriter))));
    if (root->op == OP_TRILU)
        inside = EMIT(rewriter, attr_int(root, "upper") ? OP_GREATER_EQUAL : OP_LESS_EQUAL, diagonals, bound);
    else
        inside = FORMULA(
            rewriter, "And(Or(Less(low, 0), LessEqual(Neg(x), low)), Or(Less(high, 0), LessEqual(x, high)))",
            {"x", diagonals}, {"low", bound}, {"high", emit_diagonal(rewriter, 2)});
    return replace_root(rewriter, EMIT(rewriter, OP_WHERE, inside, x, emit_like(rewriter, x, 0)));
}

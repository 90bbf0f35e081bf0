/* Gradients of the ops that rearrange elements in a regular way. */
#include "graph/shapes/layers.h"
#include "rewriters/gradient/backward.h"

Status grad_transpose(Backward *b)
{
    Value *order = operand_at(b, 1);
    Entries entries;
    Perm perm;
    if (order && fact_entries(&order->fact, &entries) && entries.known &&
        perm_from_ints(&perm, entries.at, entries.count))
        give(b, 0, permuted(b, b->dy, perm_inverse(perm)));
    else
        give(b, 0, APPLY(b, OP_TRANSPOSE, b->dy, order ? APPLY(b, OP_INVERT_PERMUTATION, order) : NULL));
    return GOPT_OK;
}

Status grad_reshape(Backward *b)
{
    give(b, 0, reshaped_like(b, b->dy, b->x));
    return GOPT_OK;
}

Status grad_expand(Backward *b)
{
    give(b, 0, summed_to(b, b->dy, b->x));
    return GOPT_OK;
}

Status grad_fill(Backward *b)
{
    give(b, 1, reshaped_like(b, summed_up(b, b->dy), operand_at(b, 1)));
    return GOPT_OK;
}

/* One axis at a time, so that the rank grows by one only. */
Status grad_tile(Backward *b)
{
    TRY(need_rank(b, b->x));
    Value *dx = b->dy;
    for (int axis = 0; axis < rank_of(b->x); axis++) {
        if (fact_element(&operand_at(b, 1)->fact, axis) == 1)
            continue;
        Value *split[] = {index_vector(b, 1, &(int64_t){-1}), size_along(b, b->x, axis)};
        dx = reduced(b, OP_REDUCE_SUM, reshaped_to(b, dx, shape_with(b, dx, axis, axis + 1, 2, split)),
                     1U << axis, false);
    }
    give(b, 0, dx);
    return GOPT_OK;
}

static Value *size_at(Backward *b, Value *value, Value *axis)
{
    int known;
    if (known_axis(axis, rank_of(value), &known))
        return size_along(b, value, known);
    Value *shape = shape_of(b, value);
    Value *index = APPLY(b, OP_MOD, flattened(b, cast_to(b, axis, index_dtype(b))), count_of(b, shape));
    return APPLY(b, OP_GATHER, shape, index, index_scalar(b, 0));
}

Status grad_concat(Backward *b)
{
    int count = b->node->operands.count - 1;
    Value *axis = operand_at(b, count), **sizes = NEW_ARRAY(b->scratch, Value *, count);
    bool stacks = b->node->op == OP_STACK;
    for (int slot = 0; !stacks && slot < count; slot++)
        sizes[slot] = size_at(b, operand_at(b, slot), axis);
    Node *parts =
        stacks ? NODE(b, OP_UNSTACK, b->dy, axis) : NODE(b, OP_SPLIT, b->dy, axis, joined(b, count, sizes));
    ensure_result(b, parts, count - 1);
    built(parts);
    for (int slot = 0; slot < count; slot++)
        give(b, slot, node_result(parts, slot));
    return GOPT_OK;
}

Status grad_split(Backward *b)
{
    int count = b->node->results.count;
    Value **parts = NEW_ARRAY(b->scratch, Value *, count + 1);
    for (int port = 0; port < count; port++) {
        parts[port] = port ? take(b, port) : b->dy;
        if (!parts[port])
            parts[port] = filled_like(b, ensure_result(b, b->node, port), 0);
    }
    parts[count] = operand_at(b, 1);
    Op op = b->node->op == OP_SPLIT ? OP_CONCAT : OP_STACK;
    give(b, 0,
         op == OP_CONCAT && count == 1 ? parts[0] : built(build_node(&b->rewriter, op, count + 1, parts)));
    return GOPT_OK;
}

/* For an op that is its own adjoint. */
Status grad_same(Backward *b)
{
    give(b, 0, built(again_on(b, b->node->op, b->dy)));
    return GOPT_OK;
}

Status grad_roll(Backward *b)
{
    give(b, 0, APPLY(b, OP_ROLL, b->dy, operand_at(b, 1), APPLY(b, OP_NEG, operand_at(b, 2))));
    return GOPT_OK;
}

static Value *negated_pads(Backward *b, Value *pads)
{
    const Tensor *known = pads->fact.constant;
    if (!known)
        return APPLY(b, OP_NEG, pads);
    Tensor *negated = tensor_new(b->rewriter.arena, known->type);
    for (int64_t i = 0; i < tensor_count(known); i++)
        tensor_set_int(negated, i, -tensor_int(known, i));
    return emit_tensor(&b->rewriter, negated);
}

/* TensorFlow's pads are a row for each axis, and never negative. */
static Value *without_padding(Backward *b, Value *pads)
{
    if (b->dialect != DIALECT_TENSORFLOW)
        return APPLY(b, OP_PAD, b->dy, negated_pads(b, pads), NULL, operand_at(b, 3));
    Entries entries;
    Value *begin;
    if (fact_entries(&pads->fact, &entries) && entries.known) {
        for (int64_t axis = 0; rank_of(pads) == 2 && axis < entries.count / 2; axis++)
            entries.at[axis] = entries.at[2 * axis];
        begin = index_vector(b, entries.count / 2, entries.at);
    } else {
        begin = flattened(b, narrowed(b, cast_to(b, pads, index_dtype(b)), 1, 0, 1));
    }
    return APPLY(b, OP_CROP, b->dy, begin, shape_of(b, b->x));
}

Status grad_pad(Backward *b)
{
    Value *pads = operand_at(b, 1), *filler = operand_at(b, 2);
    if (!attr_is(b->node, "mode", "constant")) {
        give(b, 2, NULL);
        if (b->rewriter.graph->model->format != FORMAT_TENSORFLOW)
            return grad_picks(b);
        give(b, 0, APPLY_ALIKE(b, OP_MIRROR_PAD_GRAD, b->dy, pads));
        return GOPT_OK;
    }
    give(b, 0, without_padding(b, pads));
    if (wants(b, 2)) {
        Value *border =
            APPLY(b, OP_PAD, filled_like(b, b->x, 0), pads, number_like(b, b->dy, 1), operand_at(b, 3));
        give(b, 2, reshaped_like(b, summed_up(b, APPLY(b, OP_MUL, b->dy, border)), filler));
    }
    return GOPT_OK;
}

/* Pads dy back to the size of x, if the sizes and `starts` are all known where they differ. */
static bool give_padded(Backward *b, const Dim *starts)
{
    int rank = rank_of(b->x);
    int64_t pads[2 * MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++) {
        Dim whole = dim_of(b->x, axis), part = dim_of(b->y, axis), start = starts[axis];
        if (dims_equal(whole, part))
            continue;
        if (!dim_is_number(whole) || !dim_is_number(part) || !dim_is_number(start))
            return false;
        start = start >= 0 ? start : start < -whole ? 0 : start + whole;
        pads[axis] = start < whole - part ? start : whole - part;
        pads[rank + axis] = whole - part - pads[axis];
    }
    give(b, 0, APPLY(b, OP_PAD, b->dy, index_vector(b, 2 * rank, pads)));
    return true;
}

Status grad_crop(Backward *b)
{
    Entries starts;
    if (fact_entries(&operand_at(b, 1)->fact, &starts) && starts.count > 0 && starts.count == rank_of(b->x) &&
        give_padded(b, starts.at))
        return GOPT_OK;
    Value *before = cast_to(b, operand_at(b, 1), index_dtype(b));
    Value *after = FORMULA(b, "Sub(Sub(whole, part), before)", {"before", before},
                           {"whole", shape_of(b, b->x)}, {"part", shape_of(b, b->y)});
    give(b, 0, APPLY(b, OP_PAD, b->dy, APPLY(b, OP_STACK, before, after, index_scalar(b, 1))));
    return GOPT_OK;
}

Status grad_slice(Backward *b)
{
    const Value *axes = operand_at(b, 3), *steps = operand_at(b, 4);
    int rank = rank_of(b->x);
    Entries given;
    Dim starts[MAX_RANK] = {0};
    bool dense = rank > 0 && fact_entries(&operand_at(b, 1)->fact, &given) && given.count >= 0;
    for (int i = 0; dense && i < given.count; i++) {
        Dim axis = axes ? fact_element(&axes->fact, i) : i;
        dense = dim_is_number(axis) && (!steps || fact_element(&steps->fact, i) == 1);
        if (dense)
            starts[axis < 0 ? axis + rank : axis] = given.at[i];
    }
    return dense && give_padded(b, starts) ? GOPT_OK : grad_picks(b);
}

Status grad_strided_slice(Backward *b)
{
    Node *node = again_on(b, OP_STRIDED_SLICE_GRAD, b->dy);
    node_add_operand(node, cast_to(b, shape_of(b, b->x), operand_at(b, 1)->fact.type.dtype));
    give(b, 0, built(node));
    return GOPT_OK;
}

/* SpaceToDepth knows one order of the channels only. */
static Status put_depth_first(Backward *b, Value **dx)
{
    TRY(need_rank(b, b->x));
    int axis = channel_axis_of(b->node, rank_of(b->x));
    int64_t cells = attr_int(b->node, "block") * attr_int(b->node, "block");
    Value *split[] = {index_vector(b, 1, &cells), index_vector(b, 1, &(int64_t){-1})};
    Value *by_cell = reshaped_to(b, *dx, shape_with(b, b->x, axis, axis + 1, 2, split));
    *dx = reshaped_to(b, swapped(b, by_cell, axis, axis + 1), shape_of(b, b->x));
    return GOPT_OK;
}

Status grad_blocks(Backward *b)
{
    static const Op inverses[OP_COUNT] = {[OP_DEPTH_TO_SPACE] = OP_SPACE_TO_DEPTH,
                                          [OP_SPACE_TO_DEPTH] = OP_DEPTH_TO_SPACE,
                                          [OP_SPACE_TO_BATCH] = OP_BATCH_TO_SPACE,
                                          [OP_BATCH_TO_SPACE] = OP_SPACE_TO_BATCH};
    Value *dx = built(again_on(b, inverses[b->node->op], b->dy));
    if (b->node->op == OP_DEPTH_TO_SPACE && attr_int(b->node, "depth_first"))
        TRY(put_depth_first(b, &dx));
    give(b, 0, dx);
    return GOPT_OK;
}

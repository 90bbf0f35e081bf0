/* Simplifications of the ops that rearrange elements. */
#include "graph/census.h"
#include "graph/edit.h"
#include "graph/shape.h"
#include "rewriters/cleanup/simplify.h"

static const Type *root_type(const Match *match)
{
    return &node_result(match->root, 0)->fact.type;
}

Verdict drop_same_shape(Rewriter *rewriter, const Match *match)
{
    return same_shape(&matched(match, "x")->fact.type, root_type(match)) ? drop_all_but_x(rewriter, match)
                                                                         : NO_MATCH;
}

/* For two shapes with equally many elements: one size follows from the others, unless those may be zero. */
static bool same_shape_given_count(const Type *a, const Type *b)
{
    int open = 0;
    for (int axis = 0; a->rank == b->rank && axis < a->rank; axis++)
        open += a->dims[axis] != b->dims[axis] || !dim_is_number(a->dims[axis]) || a->dims[axis] == 0;
    return same_shape(a, b) || (a->rank == b->rank && open == 1);
}

Verdict drop_idle_reshape(Rewriter *rewriter, const Match *match)
{
    return same_shape_given_count(&matched(match, "x")->fact.type, root_type(match))
               ? drop_all_but_x(rewriter, match)
               : NO_MATCH;
}

Verdict drop_empty_pad(Rewriter *rewriter, const Match *match)
{
    return holds_only(matched(match, "pads"), 0) ? drop_all_but_x(rewriter, match) : NO_MATCH;
}

Verdict drop_idle_transpose(Rewriter *rewriter, const Match *match)
{
    Perm perm;
    if (attr_int(match->root, "conjugate") || !transpose_perm(match->root, &perm) || !perm_is_identity(perm))
        return NO_MATCH;
    return drop_all_but_x(rewriter, match);
}

Verdict drop_lone_operand(Rewriter *rewriter, const Match *match)
{
    return match->root->results.count == 1 ? drop_all_but_x(rewriter, match) : NO_MATCH;
}

/* TensorFlow has no Concat of one operand, so the last goes with the node. */
Verdict drop_empty_parts(Rewriter *rewriter, const Match *match)
{
    Node *root = match->root;
    int parts = root->operands.count - 1, rank = root_type(match)->rank;
    Entries axes;
    if (parts < 2 || !fact_entries(&node_operand(root, parts)->fact, &axes) || !axes.known ||
        axes.count != 1 || axes.at[0] < -rank || axes.at[0] >= rank)
        return NO_MATCH;
    int axis = (int)(axes.at[0] < 0 ? axes.at[0] + rank : axes.at[0]);
    for (int slot = 0; slot < parts; slot++) {
        Value *part = node_operand(root, slot), *other = node_operand(root, slot == 0);
        if (part->fact.type.rank != rank || part->fact.type.dims[axis] != 0 || value_is_reference(other) ||
            !may_drop(rewriter, part, other))
            continue;
        if (parts == 2)
            return keep_only(rewriter, match, other);
        node_remove_operand(root, slot);
        return edited_root(rewriter, part);
    }
    return NO_MATCH;
}

/* A constant shape for a Reshape of `x` to `type`, or NULL. A -1 stands beside numbers only, since it would
 * fail beside a size that turns out to be zero. */
static Value *emit_shape(Rewriter *rewriter, const Type *x, const Type *type, bool *zero_copies)
{
    int64_t sizes[MAX_RANK];
    int open = 0, copied = 0;
    for (int axis = 0; axis < type->rank; axis++) {
        Dim size = type->dims[axis];
        if (size == 0 || size > INT32_MAX)
            return NULL;
        open += !dim_is_number(size);
        copied += !dim_is_number(size) && axis < x->rank && dims_equal(size, x->dims[axis]);
    }
    bool is_tensorflow = rewriter->graph->model->format == FORMAT_TENSORFLOW;
    if (type->rank == RANK_UNKNOWN || (open > 1 && (copied < open || is_tensorflow)))
        return NULL;
    for (int axis = 0; axis < type->rank; axis++)
        sizes[axis] = dim_is_number(type->dims[axis]) ? type->dims[axis] : open > 1 ? 0 : -1;
    *zero_copies = open > 1;
    return emit_tensor(
        rewriter, tensor_int_vector(rewriter->arena, is_tensorflow ? DT_I32 : DT_I64, type->rank, sizes));
}

static Verdict reshape_directly(Rewriter *rewriter, const Match *match)
{
    Value *x = matched(match, "x");
    bool zero_copies = false;
    Value *shape = emit_shape(rewriter, &x->fact.type, root_type(match), &zero_copies);
    if (!shape || dtype_size(x->fact.type.dtype) == 0 || !match_may_drop(rewriter, match, x))
        return NO_MATCH;
    Node *reshape = BUILD(rewriter, OP_RESHAPE, x, shape);
    if (zero_copies)
        attr_set_int(reshape, "zero_copies", 1);
    return replace_root(rewriter, built(reshape));
}

/* A 0 may copy a size. Where it does not, TensorFlow works a -1 beside it out of the sizes that are not 0. */
static bool may_read_sizes(const Node *reshape)
{
    Entries sizes;
    bool copies = attr_int(reshape, "zero_copies"), may_be_zero = false, is_open = false;
    if (!fact_entries(&node_operand(reshape, 1)->fact, &sizes) || sizes.count < 0)
        return copies;
    for (int i = 0; i < sizes.count; i++) {
        may_be_zero |= sizes.at[i] == 0 || !dim_is_number(sizes.at[i]);
        is_open |= sizes.at[i] == -1;
    }
    return may_be_zero && (copies || (is_open && type_count(&node_operand(reshape, 0)->fact.type) <= 0));
}

Verdict join_reshapes(Rewriter *rewriter, const Match *match)
{
    Value *x = matched(match, "x"), *between = matched(match, "inner");
    if (!match_is_closed(match))
        return NO_MATCH;
    if (match->root->op != OP_RESHAPE || may_read_sizes(match->root))
        return reshape_directly(rewriter, match);
    if (!may_drop(rewriter, between, x))
        return NO_MATCH;
    node_set_operand(match->root, 0, x);
    return edited_root(rewriter, between);
}

Verdict fix_reshape_sizes(Rewriter *rewriter, const Match *match)
{
    return matched(match, "shape")->fact.constant ? NO_MATCH : reshape_directly(rewriter, match);
}

/* All axes but the last are flattened into rows, multiplied by a matrix and unflattened again. */
Verdict join_tensordot(Rewriter *rewriter, const Match *match)
{
    if (rewriter->run->target->forms & PREFERS_ROWS)
        return NO_MATCH;
    Value *x = matched(match, "x"), *w = matched(match, "w");
    const Node *product = matched_node(match, "product");
    const Type *rows = &matched(match, "rows")->fact.type, *columns = &node_result(product, 0)->fact.type;
    Type type = x->fact.type;
    if (type.rank < 2 || rows->rank != 2 || w->fact.type.rank != 2 || columns->rank != 2 ||
        !dtype_is_float(type.dtype) || attr_int(product, "transpose_a") || rows->dims[1] == 0 ||
        !dims_equal(rows->dims[1], type.dims[type.rank - 1]))
        return NO_MATCH;
    type.dims[type.rank - 1] = columns->dims[1];
    if (!same_shape_given_count(&type, root_type(match)) || !match_is_closed(match) ||
        !may_drop(rewriter, matched(match, "rows"), x) ||
        !may_drop(rewriter, node_operand(match->root, 1), x))
        return NO_MATCH;
    Node *joined = BUILD(rewriter, OP_MAT_MUL, x, w);
    if (attr_int(product, "transpose_b"))
        attr_set_int(joined, "transpose_b", 1);
    return replace_root(rewriter, built(joined));
}

/* Simplifications of elementwise ops. None changes a finite number, an infinity, a NaN or a zero's sign. */
#include "rewriters/cleanup/simplify.h"

#include <math.h>

/* Adding +0 would turn -0 into +0. */
static const double neutral[OP_COUNT] = {
    [OP_ADD] = -0.0, [OP_SUB] = 0, [OP_MUL] = 1, [OP_DIV] = 1, [OP_POW] = 1, [OP_AND] = 1, [OP_OR] = 0,
};

static bool leaves_shape(const Type *x, const Type *other)
{
    if (other->rank == RANK_UNKNOWN || (other->rank > 0 && other->rank > x->rank))
        return false;
    for (int back = 1; back <= other->rank; back++) {
        Dim size = other->dims[other->rank - back];
        if (size != 1 && !dims_equal(size, x->dims[x->rank - back]))
            return false;
    }
    return true;
}

Verdict drop_neutral_operand(Rewriter *rewriter, const Match *match)
{
    Value *x = matched(match, "x"), *c = matched(match, "c");
    if (!leaves_shape(&x->fact.type, &c->fact.type) || !holds_only(c, neutral[match->root->op]))
        return NO_MATCH;
    return replace_root(rewriter, x);
}

Verdict drop_all_but_x(Rewriter *rewriter, const Match *match)
{
    return keep_only(rewriter, match, matched(match, "x"));
}

Verdict drop_repeated_op(Rewriter *rewriter, const Match *match)
{
    return matched_node(match, "x")->op == match->root->op ? replace_root(rewriter, matched(match, "x"))
                                                           : NO_MATCH;
}

Verdict drop_needless_cast(Rewriter *rewriter, const Match *match)
{
    DType from = matched(match, "x")->fact.type.dtype, to = node_result(match->root, 0)->fact.type.dtype;
    return from == to && dtype_size(to) > 0 ? drop_all_but_x(rewriter, match) : NO_MATCH;
}

/* The binary digits that a type holds exactly. */
static const int digits[DT_COUNT] = {
    [DT_BOOL] = 1, [DT_I8] = 7,   [DT_I16] = 15, [DT_I32] = 31, [DT_I64] = 63, [DT_U8] = 8,   [DT_U16] = 16,
    [DT_U32] = 32, [DT_U64] = 64, [DT_F16] = 11, [DT_BF16] = 8, [DT_F32] = 24, [DT_F64] = 53,
};

static bool holds_all(DType wide, DType narrow)
{
    if (!digits[wide] || !digits[narrow] || digits[wide] < digits[narrow])
        return false;
    if (dtype_is_float(narrow))
        return wide == narrow || (dtype_is_float(wide) && dtype_size(wide) > dtype_size(narrow));
    return !dtype_is_unsigned(wide) || dtype_is_unsigned(narrow) || narrow == DT_BOOL;
}

/* Out of range, an integer wraps and a float does not, so the kind of the source matters. */
Verdict join_casts(Rewriter *rewriter, const Match *match)
{
    Value *x = matched(match, "x"), *between = matched(match, "between");
    DType from = x->fact.type.dtype, over = between->fact.type.dtype, to = attr_dtype(match->root, "to");
    if (!holds_all(over, from) || !digits[to] ||
        (dtype_is_float(from) != dtype_is_float(over) && !holds_all(to, from)))
        return NO_MATCH;
    node_set_operand(match->root, 0, x);
    return edited_root(rewriter, between);
}

typedef struct {
    double low, high;
} Bounds;

static bool read_bound(const Node *clip, int slot, double *bound)
{
    const Value *value = node_operand(clip, slot);
    return !value ||
           (value_is_fixed(value) && value->fact.type.rank == 0 && is_scalar_constant(value, bound));
}

static bool read_bounds(const Node *node, Bounds *bounds)
{
    *bounds = (Bounds){node->op == OP_CLIP ? -INFINITY : 0, node->op == OP_RELU6 ? 6 : INFINITY};
    return read_bound(node, 1, &bounds->low) && read_bound(node, 2, &bounds->high) &&
           bounds->low <= bounds->high;
}

static bool lies_within(Bounds a, Bounds b)
{
    return a.low >= b.low && a.high <= b.high;
}

Verdict join_clamps(Rewriter *rewriter, const Match *match)
{
    Value *x = matched(match, "x"), *between = matched(match, "inner");
    DType dtype = x->fact.type.dtype;
    Bounds inner, outer;
    if (!dtype_is_float(dtype) || !read_bounds(between->producer, &inner) ||
        !read_bounds(match->root, &outer) || !match_may_drop(rewriter, match, x))
        return NO_MATCH;
    /* For a bound that is absent, ONNX's Clip takes the largest finite number. */
    Bounds both = {fmax(inner.low, outer.low), fmin(inner.high, outer.high)};
    bool clips = match->root->op == OP_CLIP || value_is(between, OP_CLIP);
    if (clips && rewriter->graph->model->format == FORMAT_ONNX && (isinf(both.low) || isinf(both.high)))
        return NO_MATCH;
    if (lies_within(inner, outer))
        return replace_root(rewriter, between);
    if (lies_within(outer, inner)) {
        node_set_operand(match->root, 0, x);
        return edited_root(rewriter, between);
    }
    if (both.low > both.high)
        return NO_MATCH;
    return replace_root(rewriter, EMIT(rewriter, OP_CLIP, x, emit_scalar(rewriter, dtype, both.low),
                                       emit_scalar(rewriter, dtype, both.high)));
}

Verdict drop_idle_dropout(Rewriter *rewriter, const Match *match)
{
    const Node *root = match->root;
    if ((node_operand(root, 2) && !holds_only(node_operand(root, 2), 0)) ||
        (root->results.count > 1 && node_result(root, 1)->uses))
        return NO_MATCH;
    return drop_all_but_x(rewriter, match);
}

Verdict take_known_side(Rewriter *rewriter, const Match *match)
{
    const Value *condition = matched(match, "condition");
    Value *side = holds_only(condition, 1)   ? matched(match, "a")
                  : holds_only(condition, 0) ? matched(match, "b")
                                             : NULL;
    if (!side || !same_shape(&side->fact.type, &node_result(match->root, 0)->fact.type))
        return NO_MATCH;
    return keep_only(rewriter, match, side);
}

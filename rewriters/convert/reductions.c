/* Reductions and orderings. */
#include "rewriters/convert/expansions.h"

static Value *emit_same_reduction(Rewriter *rewriter, Op op, Value *x, bool keep_dims)
{
    Node *node = build_like(rewriter, rewriter->root, 2, (Value *[]){x, root_operand(rewriter, 1)});
    node->op = op;
    attr_set_int(node, "keep_dims", keep_dims);
    return built(node);
}

/* Less the largest element, unless that is infinite. */
static Value *emit_log_sum_exp(Rewriter *rewriter, Value *x, bool keep_dims)
{
    const char *finite = "Where(IsFinite(x), x, 0)";
    Value *shift = FORMULA(rewriter, finite, {"x", emit_same_reduction(rewriter, OP_REDUCE_MAX, x, true)});
    Value *sum =
        emit_same_reduction(rewriter, OP_REDUCE_SUM,
                            FORMULA(rewriter, "Exp(Sub(x, shift))", {"x", x}, {"shift", shift}), keep_dims);
    if (!keep_dims)
        shift = emit_same_reduction(rewriter, OP_REDUCE_SUM, shift, false);
    return EMIT(rewriter, OP_ADD, EMIT(rewriter, OP_LOG, sum), shift);
}

/* NULL for one that stays. */
static Value *emit_from_sums(Rewriter *rewriter, Value *x, bool keep_dims)
{
    Op op = rewriter->root->op;
    if (op == OP_REDUCE_L1 || op == OP_REDUCE_SUM_SQUARE)
        return emit_same_reduction(rewriter, OP_REDUCE_SUM,
                                   EMIT(rewriter, op == OP_REDUCE_L1 ? OP_ABS : OP_SQUARE, x), keep_dims);
    if (op != OP_REDUCE_L2 && op != OP_REDUCE_LOG_SUM && op != OP_REDUCE_LOG_SUM_EXP)
        return NULL;
    Value *real = dtype_is_integer(dtype_of(x)) ? emit_cast(rewriter, x, DT_F64) : emit_widened(rewriter, x),
          *y;
    if (op == OP_REDUCE_L2)
        y = EMIT(rewriter, OP_SQRT, emit_same_reduction(rewriter, OP_REDUCE_SUM_SQUARE, real, keep_dims));
    else if (op == OP_REDUCE_LOG_SUM)
        y = EMIT(rewriter, OP_LOG, emit_same_reduction(rewriter, OP_REDUCE_SUM, real, keep_dims));
    else
        y = emit_log_sum_exp(rewriter, real, keep_dims);
    return emit_cast(rewriter, y, dtype_of(x));
}

Verdict expand_reduction(Rewriter *rewriter)
{
    Node *root = rewriter->root;
    Value *x = root_operand(rewriter, 0), *axes = root_operand(rewriter, 1);
    bool keep_dims = attr_int(root, "keep_dims"), is_all = root->op == OP_REDUCE_ALL;
    if (is_for_onnx(rewriter)) {
        Value *hits = emit_cast(rewriter, is_all ? EMIT(rewriter, OP_NOT, x) : x, DT_I32);
        Value *count = emit_same_reduction(rewriter, OP_REDUCE_SUM, hits, keep_dims);
        return replace_root(
            rewriter, EMIT(rewriter, is_all ? OP_EQUAL : OP_GREATER, count, emit_like(rewriter, count, 0)));
    }
    if (attr_int(root, "empty_is_all") && axes && type_count(&axes->fact.type) < 0)
        return decline(rewriter, FED_OPERAND);
    if (!axes || (attr_int(root, "empty_is_all") && type_count(&axes->fact.type) == 0))
        node_set_operand(root, 1, emit_axes(rewriter, axis_range(0, rank_of(x))));
    attr_unset(root, "empty_is_all");
    if (dtype_of(x) == DT_BOOL && (root->op == OP_REDUCE_MAX || root->op == OP_REDUCE_MIN))
        root->op = root->op == OP_REDUCE_MAX ? OP_REDUCE_ANY : OP_REDUCE_ALL;
    Value *y = emit_from_sums(rewriter, x, keep_dims);
    return y ? replace_root(rewriter, y) : NO_MATCH;
}

Verdict expand_arg_extreme(Rewriter *rewriter)
{
    const Node *root = rewriter->root;
    Value *x = root_operand(rewriter, 0);
    int axis = known_sole_axis(root_operand(rewriter, 1), rank_of(x));
    bool last = attr_int(root, "last");
    if (axis < 0)
        return decline(rewriter, FED_OPERAND);
    Value *y = EMIT(rewriter, root->op, last ? EMIT(rewriter, OP_REVERSE, x, INTS(rewriter, axis)) : x,
                    INT(rewriter, axis));
    if (last)
        y = FORMULA(rewriter, "Sub(Sub(size, 1), x)", {"x", y},
                    {"size", emit_single(rewriter, emit_size(rewriter, x, axis))});
    if (attr_int(root, "keep_dims"))
        y = emit_unsqueezed(rewriter, y, axis);
    return replace_root(rewriter, emit_cast(rewriter, y, dtype_of(root_result(rewriter))));
}

/* TensorFlow's finds the largest along the last axis, and counts in i32. */
Verdict expand_top_k(Rewriter *rewriter)
{
    Node *root = rewriter->root;
    Value *x = root_operand(rewriter, 0), *k = root_operand(rewriter, 2);
    int axis = known_sole_axis(root_operand(rewriter, 1), rank_of(x)), last = rank_of(x) - 1;
    bool for_onnx = is_for_onnx(rewriter), flips = !for_onnx && !attr_int(root, "largest");
    DType counter = for_onnx ? DT_I64 : DT_I32, wanted = dtype_of(node_result(root, 1));
    int place = for_onnx ? axis : last;
    if (axis < 0)
        return decline(rewriter, FED_OPERAND);
    if (axis == place && !flips && wanted == counter &&
        (for_onnx || (rank_of(k) == 0 && dtype_of(k) == DT_I32)))
        return attr_set_int(root, "trailing", !for_onnx), NO_MATCH;

    Op flip = dtype_is_float(dtype_of(x)) ? OP_NEG : OP_BIT_NOT;
    x = emit_moved(rewriter, flips ? EMIT(rewriter, flip, x) : x, axis, place);
    Node *top = BUILD(rewriter, OP_TOP_K, x, INT(rewriter, place),
                      emit_single(rewriter, emit_cast(rewriter, k, counter)));
    node_add_result(top);
    attr_set_int(top, "largest", flips || attr_int(root, "largest"));
    attr_set_string(top, "to", dtype_name(counter));
    Value *y = built(top),
          *indices = emit_cast(rewriter, emit_moved(rewriter, node_result(top, 1), place, axis), wanted);
    y = emit_moved(rewriter, flips ? EMIT(rewriter, flip, y) : y, place, axis);
    return replace_results(rewriter, (Value *[]){y, indices});
}

/* Means that were written as a sum over a count. Keras 2 weighs the statistics of a group norm by a mask,
 * which is all ones unless the user gave another. */
#include "rewriters/fusion/recognize.h"

/* clang-format off */
#define SUM "sum=ReduceSum({Mul(x, weights) / x}, $axes)"
#define QUOTIENT "{Div|DivNoNan(" SUM ", count) / Mul(" SUM ", Reciprocal(count))}"
/* clang-format on */

static bool covers(const Type *type, const Type *other, unsigned axes)
{
    bool covered = type->rank == other->rank;
    for (int axis = 0; covered && axis < type->rank; axis++)
        covered =
            dims_equal(type->dims[axis], other->dims[axis]) || (type->dims[axis] == 1 && !(axes >> axis & 1));
    return covered;
}

/* Whether it has `count` for each mean of x. */
static bool is_count(const Value *value, const Value *x, unsigned axes, int64_t count)
{
    const Type *type = &value->fact.type;
    Type means = type_along(&x->fact.type, ~axes);
    if (is_uniform(value, (double)count))
        return type->rank == 0 || covers(type, &means, 0);
    if (!value_is(value, OP_REDUCE_SUM))
        return false;
    const Value *ones = node_operand(value->producer, 0);
    return is_uniform(ones, 1) && covers(&ones->fact.type, &x->fact.type, axes) &&
           reduced_axes(value->producer) == axes && attr_int(value->producer, "keep_dims");
}

static int64_t count_along(const Value *x, unsigned axes)
{
    Type along = type_along(&x->fact.type, axes);
    return axes ? type_count(&along) : 0;
}

static Verdict mean(Rewriter *rewriter, const Match *match)
{
    Value *x = matched(match, "x");
    const Value *weights = matched(match, "weights");
    const Node *sum = matched_node(match, "sum");
    unsigned axes = reduced_axes(sum);
    int64_t count = count_along(x, axes);
    if (count < 1 || x->fact.type.dtype != DT_F32 || !attr_int(sum, "keep_dims") ||
        node_result(sum, 0)->uses->next || node_result(match->root, 0)->fact.type.rank != x->fact.type.rank)
        return NO_MATCH;
    if (weights && !(is_uniform(weights, 1) && covers(&weights->fact.type, &x->fact.type, 0)))
        return NO_MATCH;
    if (!is_count(matched(match, "count"), x, axes, count))
        return NO_MATCH;
    Node *node = BUILD(rewriter, OP_REDUCE_MEAN, x, matched(match, "axes"));
    attr_set_int(node, "keep_dims", 1);
    return replace_root(rewriter, built(node));
}

/* What tf2onnx leaves of a DivNoNan. */
static Verdict guarded_mean(Rewriter *rewriter, const Match *match)
{
    Value *x = matched(match, "x"), *mean = matched(match, "mean");
    unsigned axes = reduced_axes(mean->producer);
    int64_t count = count_along(x, axes);
    if (count < 1 || !attr_int(mean->producer, "keep_dims") ||
        !is_count(matched(match, "count"), x, axes, count) ||
        node_result(match->root, 0)->fact.type.rank != x->fact.type.rank)
        return NO_MATCH;
    return replace_root(rewriter, mean);
}

static const Rule rules[] = {
    {"mean", QUOTIENT, mean},
    {"needless guard", "Where(Equal(count, 0), 0, mean=ReduceMean(x, $_))", guarded_mean},
};

Status recognize_means(PassRun *run)
{
    return rules_run(run, rules, COUNT_OF(rules));
}

/* Scaled dot-product attention that was written as two matrix products and a softmax. */
#include "rewriters/fusion/recognize.h"

#include "graph/census.h"

#include <math.h>

/* clang-format off */
#define MAYBE_SCALED(of, name) "{Mul(" of ", $" name "_times) / Div(" of ", $" name "_over) / " of "}"
#define PRODUCT "product=MatMul(" MAYBE_SCALED("q", "q") ", " MAYBE_SCALED("k", "k") ")"
#define SCORES MAYBE_SCALED(PRODUCT, "scores")
#define ATTENTION "MatMul(Softmax({Add(" SCORES ", mask) / " SCORES "}, $axis), v)"
/* clang-format on */

static bool read_scale(const Match *match, double *scale)
{
    static const char *const names[] = {"q_times", "q_over",       "k_times",
                                        "k_over",  "scores_times", "scores_over"};
    *scale = 1;
    for (int i = 0; i < COUNT_OF(names); i++) {
        double factor = 1;
        if (matched(match, names[i]) && !is_scalar_constant(matched(match, names[i]), &factor))
            return false;
        *scale *= i % 2 ? 1 / factor : factor;
    }
    return *scale > 0 && isfinite(*scale);
}

/* Runtimes broadcast a mask over the batch and the heads only. */
static bool mask_fits(const Type *mask, const Type *scores)
{
    if (mask->rank < 2 || mask->rank > scores->rank || (scores->rank == 3 && mask->rank == 3))
        return false;
    for (int i = 1; i <= mask->rank; i++)
        if (!dims_equal(mask->dims[mask->rank - i], scores->dims[scores->rank - i]) &&
            (i <= 2 || mask->dims[mask->rank - i] != 1))
            return false;
    return true;
}

static const char *shape_obstacle(const Match *match)
{
    const Type *q = &matched(match, "q")->fact.type, *k = &matched(match, "k")->fact.type,
               *v = &matched(match, "v")->fact.type;
    const Node *product = matched_node(match, "product");
    if ((q->rank != 3 && q->rank != 4) || k->rank != q->rank || v->rank != q->rank)
        return "the queries, keys and values do not all have rank 3 or 4";
    for (int axis = 0; axis < q->rank - 2; axis++)
        if (!dims_equal(q->dims[axis], k->dims[axis]) || !dims_equal(q->dims[axis], v->dims[axis]))
            return "its products may broadcast";
    int64_t axis = tensor_int(matched_tensor(match, "axis"), 0);
    if (axis != -1 && axis != q->rank - 1)
        return "the softmax is not over the keys";
    if (attr_int(product, "transpose_a") || attr_int(match->root, "transpose_a") ||
        attr_int(match->root, "transpose_b"))
        return "the op would need transposes";
    if (matched(match, "mask") &&
        !mask_fits(&matched(match, "mask")->fact.type, &node_result(product, 0)->fact.type))
        return "the mask does not have a row for each query and a column for each key";
    return NULL;
}

/* The keys before their last two axes were swapped; NULL if that would take one more transpose. */
static Value *emit_keys(Rewriter *rewriter, const Match *match)
{
    Value *k = matched(match, "k");
    Perm perm;
    if (attr_int(matched_node(match, "product"), "transpose_b"))
        return k;
    if (!value_is(k, OP_TRANSPOSE) || k->uses->next || k->producer->controls.count > 0 ||
        !transpose_perm(k->producer, &perm))
        return NULL;
    Perm swap = perm_identity(perm.rank);
    swap.axis[perm.rank - 2]++;
    swap.axis[perm.rank - 1]--;
    perm = perm_then(perm, swap);
    Value *source = node_operand(k->producer, 0);
    return perm_is_identity(perm) ? source : emit_transposed(rewriter, source, perm);
}

static Verdict attention(Rewriter *rewriter, const Match *match)
{
    Value *q = matched(match, "q");
    double scale;
    if (!has_op(rewriter, OP_ATTENTION))
        return NO_MATCH;
    const char *obstacle = shape_obstacle(match);
    if (obstacle || (obstacle = arithmetic_obstacle(match, q)))
        return decline(rewriter, obstacle);
    if (!read_scale(match, &scale))
        return decline(rewriter, "its scale is not one positive number");
    Value *k = emit_keys(rewriter, match);
    if (!k)
        return decline(rewriter, "the op would need transposes");
    Node *node = BUILD(rewriter, OP_ATTENTION, q, k, matched(match, "v"), matched(match, "mask"));
    attr_set_float(node, "scale", scale);
    if (q->fact.type.rank == 3) {
        attr_set_int(node, "q_num_heads", 1);
        attr_set_int(node, "kv_num_heads", 1);
    }
    return replace_root(rewriter, built(node));
}

Status recognize_attention(PassRun *run)
{
    static const Rule rule = {"attention", ATTENTION, attention};
    return rules_run(run, &rule, 1);
}

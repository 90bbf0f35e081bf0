/* Gradients of softmax and of the losses. */
#include "rewriters/gradient/backward.h"

static Value *sum_over(Backward *b, Value *value, Value *axes)
{
    Node *node = NODE(b, OP_REDUCE_SUM, value, axes);
    attr_set_int(node, "keep_dims", 1);
    return built(node);
}

static Value *through_log_softmax(Backward *b, Value *y, Value *dy, Value *axes)
{
    return FORMULA(b, "Sub(dy, Mul(Exp(y), sum))", {"dy", dy}, {"y", y}, {"sum", sum_over(b, dy, axes)});
}

Status grad_softmax(Backward *b)
{
    Dim given = fact_element(&operand_at(b, 1)->fact, 0);
    Value *axes = dim_is_number(given) ? index_vector(b, 1, &given) : operand_at(b, 1);
    if (attr_int(b->node, "trailing") && given != -1) {
        int first;
        if (!known_axis(operand_at(b, 1), rank_of(b->x), &first))
            return refuse(b, "its axes are unknown; freeze the model's shapes");
        axes = axis_list(b, axes_from(first, rank_of(b->x)));
    }
    if (b->node->op == OP_LOG_SOFTMAX)
        give(b, 0, through_log_softmax(b, b->y, b->dy, axes));
    else
        give(b, 0,
             FORMULA(b, "Mul(Sub(dy, sum), y)", {"dy", b->dy}, {"y", b->y},
                     {"sum", sum_over(b, APPLY(b, OP_MUL, b->dy, b->y), axes)}));
    return GOPT_OK;
}

/* In the shape of the scores: 1 where a sample that counts has its class, and otherwise 0. */
static Value *chosen_classes(Backward *b)
{
    Value *labels = with_unit_axes(b, cast_to(b, operand_at(b, 1), index_dtype(b)), 1U << 1);
    Value *classes = along_axis(b, counting(b, size_along(b, b->x, 1)), 1, rank_of(b->x));
    Value *chosen = APPLY(b, OP_EQUAL, labels, classes);
    if (attr_find(b->node, "ignore"))
        chosen = FORMULA(b, "And(chosen, Not(Equal(labels, ignored)))", {"chosen", chosen},
                         {"labels", labels}, {"ignored", index_scalar(b, attr_int(b->node, "ignore"))});
    return cast_to(b, chosen, b->dy->fact.type.dtype);
}

Status grad_class_loss(Backward *b)
{
    TRY(need_rank(b, b->x));
    int rank = rank_of(b->x);
    Value *chosen = chosen_classes(b), *weights = operand_at(b, 2), *logs = b->x, *dy = b->dy;
    Value *weighted = weights ? APPLY(b, OP_MUL, chosen, along_axis(b, weights, 1, rank)) : chosen;
    if (attr_is(b->node, "reduction", "none"))
        dy = with_unit_axes(b, dy, 1U << 1);
    else if (attr_is(b->node, "reduction", "mean"))
        dy = APPLY(b, OP_DIV, dy, summed_up(b, weighted));
    Value *dx = APPLY(b, OP_MUL, weighted, APPLY(b, OP_NEG, dy));

    if (b->node->op == OP_CROSS_ENTROPY_LOSS) {
        Value *through_logs = take(b, 1);
        logs = ensure_result(b, b->node, 1);
        dx = through_log_softmax(b, logs, through_logs ? APPLY(b, OP_ADD, dx, through_logs) : dx,
                                 axis_list(b, 1U << 1));
    }
    give(b, 0, dx);
    if (wants(b, 2)) {
        Value *offset = attr_is(b->node, "reduction", "mean") ? b->y : number_like(b, dy, 0);
        Value *terms = FORMULA(b, "Neg(Mul(Mul(dy, chosen), Add(logs, offset)))", {"dy", dy},
                               {"chosen", chosen}, {"logs", logs}, {"offset", offset});
        give(b, 2, reduced(b, OP_REDUCE_SUM, terms, axes_from(0, rank) & ~(1U << 1), false));
    }
    return GOPT_OK;
}

/* As in TensorFlow, the labels are taken to be distributions. */
Status grad_cross_entropy(Backward *b)
{
    Value *dy = with_unit_axes(b, b->dy, 1U << 1);
    give(b, 0, summed_to(b, APPLY(b, OP_MUL, dy, ensure_result(b, b->node, 1)), b->x));
    if (wants(b, 1)) {
        Value *logs = APPLY(b, OP_LOG_SOFTMAX, b->x, index_scalar(b, -1));
        give(b, 1, summed_to(b, APPLY(b, OP_MUL, APPLY(b, OP_NEG, dy), logs), operand_at(b, 1)));
    }
    return GOPT_OK;
}

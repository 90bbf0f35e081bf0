/* Gradients of the ops that work element by element. */
#include "rewriters/gradient/backward.h"

#include <float.h>

static const char *const gradients[OP_COUNT][2] = {
#define GRADIENT(op, ...) [OP_##op] = {__VA_ARGS__},
#define SHORTCUT(op, formula)
#include "rewriters/gradient/derivatives.def"
};

static const char *const shortcuts[OP_COUNT] = {
#define GRADIENT(op, ...)
#define SHORTCUT(op, formula) [OP_##op] = (formula),
#include "rewriters/gradient/derivatives.def"
};

#define TANH_GELU                                                                                            \
    "Mul(dy, Add(s=Sigmoid(Mul(x, Add(Mul(q=Mul(x, x), 0.07135481627260025), 1.5957691216057308))),"         \
    "Mul(Mul(y, Sub(1, s)), Add(Mul(q, 0.21406444881780073), 1.5957691216057308))))"

static bool may_enlarge(const Value *other, const Value *operand)
{
    if (rank_of(other) == RANK_UNKNOWN || rank_of(operand) < rank_of(other))
        return rank_of(other) != 0;
    for (int i = rank_of(other) - 1, k = rank_of(operand) - 1; i >= 0; i--, k--)
        if (dim_of(other, i) != 1 && !dims_equal(dim_of(other, i), dim_of(operand, k)))
            return true;
    return false;
}

static void give_unbroadcast(Backward *b, int slot, Value *gradient)
{
    Value *operand = operand_at(b, slot);
    bool enlarged = false;
    EACH (use, b->node->operands)
        enlarged |= (*use)->value && (*use)->value != operand && may_enlarge((*use)->value, operand);
    if (wants(b, slot))
        give(b, slot, enlarged ? summed_to(b, gradient, operand) : gradient);
}

static bool takes_shortcut(const Backward *b)
{
    const Node *node = b->node;
    if (b->dialect == DIALECT_ONNX || !shortcuts[node->op])
        return false;
    return node->op == OP_ELU ? attr_float(node, "alpha") == 1
                              : node->op != OP_LEAKY_RELU || attr_float(node, "alpha") >= 0;
}

static const char *formula_for(const Backward *b, int slot)
{
    Op op = b->node->op;
    double exponent;
    if (op == OP_GELU && attr_int(b->node, "approximate"))
        return TANH_GELU;
    if (op == OP_POW && slot == 0 && !wants(b, 1) && rank_of(operand_at(b, 1)) == 0 &&
        is_scalar_constant(operand_at(b, 1), &exponent) && exponent == 2)
        return gradients[OP_SQUARE][0];
    return takes_shortcut(b) ? shortcuts[op] : gradients[op][slot];
}

Status grad_pointwise(Backward *b)
{
    static const char *const attributes[] = {"alpha", "gamma", "lambda"};
    struct Binding names[4 + COUNT_OF(attributes)] = {{"dy", b->dy}, {"x", b->x}, {"y", b->y}};
    int count = 3;
    Value *z = operand_at(b, 1);
    if (z)
        names[count++] =
            (struct Binding){"z", b->node->op == OP_POW ? cast_to(b, z, b->dy->fact.type.dtype) : z};
    for (int i = 0; i < COUNT_OF(attributes); i++)
        if (op_has_attribute(b->node->op, attributes[i]))
            names[count++] =
                (struct Binding){attributes[i], number_like(b, b->dy, attr_float(b->node, attributes[i]))};

    for (int slot = 0; slot < 2; slot++) {
        if (!wants(b, slot))
            continue;
        Value *gradient = formula(b, formula_for(b, slot), names, count);
        if (takes_shortcut(b))
            with_attributes(gradient->producer, b->node);
        give_unbroadcast(b, slot, gradient);
    }
    return GOPT_OK;
}

static Value *only_where(Backward *b, Value *condition, bool holds, Value *value)
{
    Value *zero = number_like(b, value, 0);
    return APPLY(b, OP_WHERE, condition, holds ? value : zero, holds ? zero : value);
}

/* From the last operand to the first, each keeps the gradient where it beats all before it. */
Status grad_extreme(Backward *b)
{
    Op beats = b->node->op == OP_MAX ? OP_GREATER : OP_LESS;
    int count = b->node->operands.count;
    Value **best = NEW_ARRAY(b->scratch, Value *, count), *rest = b->dy;
    for (int slot = 0; slot < count - 1; slot++)
        best[slot] = slot ? APPLY(b, b->node->op, best[slot - 1], operand_at(b, slot)) : b->x;
    for (int slot = count - 1; slot > 0; slot--) {
        Value *wins = APPLY(b, beats, operand_at(b, slot), best[slot - 1]);
        give_unbroadcast(b, slot, only_where(b, wins, true, rest));
        rest = only_where(b, wins, false, rest);
    }
    give_unbroadcast(b, 0, rest);
    return GOPT_OK;
}

Status grad_clip(Backward *b)
{
    DType dtype = b->dy->fact.type.dtype;
    Value *low = operand_at(b, 1) ? cast_to(b, operand_at(b, 1), dtype) : NULL, *rest = b->dy;
    if (operand_at(b, 2)) {
        Value *raised = low && (wants(b, 1) || wants(b, 2)) ? APPLY(b, OP_MAX, b->x, low) : b->x;
        Value *above = APPLY(b, OP_GREATER, raised, cast_to(b, operand_at(b, 2), dtype));
        give_unbroadcast(b, 2, only_where(b, above, true, rest));
        rest = only_where(b, above, false, rest);
    }
    if (low) {
        Value *below = APPLY(b, OP_LESS, b->x, low);
        give_unbroadcast(b, 1, only_where(b, below, true, rest));
        rest = only_where(b, below, false, rest);
    }
    give_unbroadcast(b, 0, rest);
    return GOPT_OK;
}

/* As in TensorFlow, the rounding is ignored, and what is left is a clip to the first and last levels. */
Status grad_fake_quant(Backward *b)
{
    Value *low = operand_at(b, 1), *rest = b->dy;
    for (int slot = 1; slot <= 2; slot++) {
        Value *level = built(again_on(b, b->node->op, filled_like(b, low, slot == 1 ? -FLT_MAX : FLT_MAX)));
        Value *beyond = APPLY(b, slot == 1 ? OP_LESS : OP_GREATER, b->x, level);
        give_unbroadcast(b, slot, only_where(b, beyond, true, b->dy));
        rest = only_where(b, beyond, false, rest);
    }
    give(b, 0, rest);
    return GOPT_OK;
}

Status grad_add_n(Backward *b)
{
    int count = b->node->operands.count;
    Value *share = scaled(b, b->dy, b->node->op == OP_MEAN_N ? 1.0 / count : 1);
    for (int slot = 0; slot < count; slot++)
        give_unbroadcast(b, slot, share);
    return GOPT_OK;
}

Status grad_where(Backward *b)
{
    if (b->node->op == OP_SELECT) {
        Value *zeros = filled_like(b, b->dy, 0);
        give(b, 1, APPLY(b, OP_SELECT, b->x, b->dy, zeros));
        give(b, 2, APPLY(b, OP_SELECT, b->x, zeros, b->dy));
    } else {
        give_unbroadcast(b, 1, only_where(b, b->x, true, b->dy));
        give_unbroadcast(b, 2, only_where(b, b->x, false, b->dy));
    }
    return GOPT_OK;
}

/* Further operands only lend their type. */
Status grad_copy(Backward *b)
{
    give(b, 0, b->dy);
    give(b, 1, NULL);
    return GOPT_OK;
}

Status grad_identity(Backward *b)
{
    for (int port = 0; port < b->node->results.count; port++)
        give(b, port, port ? take(b, port) : b->dy);
    return GOPT_OK;
}

Status grad_dropout(Backward *b)
{
    Value *ratio = operand_at(b, 1), *training = operand_at(b, 2);
    double fixed = 0.5, trains = 0;
    if (!training || (is_scalar_constant(training, &trains) && !trains)) {
        give(b, 0, b->dy);
        return GOPT_OK;
    }
    Value *gain =
        !ratio || is_scalar_constant(ratio, &fixed)
            ? number_like(b, b->dy, 1 / (1 - fixed))
            : cast_to(b, FORMULA(b, "Div(1, Sub(1, ratio))", {"ratio", ratio}), b->dy->fact.type.dtype);
    if (!trains)
        gain = APPLY(b, OP_WHERE, training, gain, number_like(b, b->dy, 1));
    give(b, 0, only_where(b, ensure_result(b, b->node, 1), true, APPLY(b, OP_MUL, b->dy, gain)));
    return GOPT_OK;
}

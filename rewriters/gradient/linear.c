/* Gradients of the matrix products. */
#include "rewriters/gradient/backward.h"

#include <ctype.h>
#include <string.h>

typedef struct {
    Value *value;
    bool transposed;
} Factor;

static Factor flipped(Factor factor)
{
    return (Factor){factor.value, !factor.transposed};
}

static Value *as_stored(Backward *b, Factor factor)
{
    int rank = rank_of(factor.value);
    return factor.transposed && rank >= 2 ? swapped(b, factor.value, rank - 2, rank - 1) : factor.value;
}

/* In ONNX only Gemm has the flags. */
static Value *product(Backward *b, Factor left, Factor right)
{
    bool matrices = rank_of(left.value) == 2 && rank_of(right.value) == 2;
    if (b->dialect == DIALECT_ONNX && !matrices)
        return APPLY(b, OP_MAT_MUL, as_stored(b, left), as_stored(b, right));
    Node *node = NODE(b, b->dialect == DIALECT_ONNX ? OP_GEMM : OP_MAT_MUL, left.value, right.value);
    attr_set_int(node, "transpose_a", left.transposed);
    attr_set_int(node, "transpose_b", right.transposed);
    return built(node);
}

static Value *left_gradient(Backward *b, Factor left, Factor right, Value *dy)
{
    return left.transposed ? product(b, right, (Factor){dy, true}) : product(b, (Factor){dy}, flipped(right));
}

static Value *as_rows(Backward *b, Value *value)
{
    Value *sizes[] = {index_vector(b, 1, &(int64_t){-1}), size_along(b, value, rank_of(value) - 1)};
    return reshaped_to(b, value, joined(b, 2, sizes));
}

/* A matrix that a whole batch shares gets its sum from one product. */
static Value *right_gradient(Backward *b, Factor left, Factor right, Value *dy)
{
    if (rank_of(right.value) == 2 && rank_of(left.value) > 2 && !left.transposed) {
        left.value = as_rows(b, left.value);
        dy = as_rows(b, dy);
    }
    return right.transposed ? product(b, (Factor){dy, true}, left) : product(b, flipped(left), (Factor){dy});
}

static Factor factor_at(const Backward *b, int slot)
{
    return (Factor){b->node->operands.at[slot]->value,
                    attr_int(b->node, slot ? "transpose_b" : "transpose_a")};
}

Status grad_mat_mul(Backward *b)
{
    Factor factors[] = {factor_at(b, 0), factor_at(b, 1)};
    Value *dy = b->dy;
    for (int slot = 1; slot >= 0; slot--) {
        if (b->rewriter.graph->model->format != FORMAT_TENSORFLOW) /* which has no products of vectors */
            TRY(need_rank(b, factors[slot].value));
        if (rank_of(factors[slot].value) != 1)
            continue;
        factors[slot] = (Factor){with_unit_axes(b, factors[slot].value, 1U << slot)};
        dy = with_unit_axes(b, dy, 1U << (slot || rank_of(dy) < 1 ? rank_of(dy) : rank_of(dy) - 1));
    }
    for (int slot = 0; slot < 2; slot++) {
        if (!wants(b, slot))
            continue;
        Value *gradient = (slot ? right_gradient : left_gradient)(b, factors[0], factors[1], dy);
        if (rank_of(gradient) != 2 || rank_of(factors[slot].value) != 2)
            gradient = summed_to(b, gradient, factors[slot].value);
        give(b, slot, rank_of(operand_at(b, slot)) == 1 ? flattened(b, gradient) : gradient);
    }
    return GOPT_OK;
}

Status grad_gemm(Backward *b)
{
    TRY(need_rank(b, b->x));
    TRY(need_rank(b, operand_at(b, 1)));
    Value *dy = scaled(b, b->dy, attr_float(b->node, "alpha"));
    give(b, 0, left_gradient(b, factor_at(b, 0), factor_at(b, 1), dy));
    give(b, 1, right_gradient(b, factor_at(b, 0), factor_at(b, 1), dy));
    if (wants(b, 2))
        give(b, 2, scaled(b, summed_to(b, b->dy, operand_at(b, 2)), attr_float(b->node, "beta")));
    return GOPT_OK;
}

/* Without an arrow, the result has the letters that appear once, in order. */
static const char *implied_term(Backward *b, const char *inputs)
{
    Text term = {.arena = b->scratch};
    text_printf(&term, "%s", strchr(inputs, '.') ? "..." : "");
    for (int letter = 'A'; letter <= 'z'; letter++)
        if (strchr(inputs, letter) && strchr(inputs, letter) == strrchr(inputs, letter))
            text_printf(&term, "%c", letter);
    return term.chars;
}

/* One for each operand, then the result's. */
static const char **equation_terms(Backward *b)
{
    int count = b->node->operands.count;
    const char **terms = NEW_ARRAY(b->scratch, const char *, count + 1);
    Text text = {.arena = b->scratch};
    text_printf(&text, "%s", "");
    for (const char *at = attr_string(b->node, "equation"); *at; at++)
        if (*at != ' ')
            text_append(&text, at, 1);
    const char *at = text.chars, *arrow = strchr(at, '>');
    terms[count] = arrow ? arrow + 1 : implied_term(b, at);
    for (int slot = 0; slot < count; slot++) {
        terms[slot] = arena_string(b->scratch, at, strcspn(at, ",-"));
        at += strlen(terms[slot]);
        at += *at == ',';
    }
    return terms;
}

/* The operand and the result change places. Along a letter that nothing else has, the gradient repeats. */
static Status einsum_gradient(Backward *b, const char **terms, int slot)
{
    int count = b->node->operands.count;
    Value *operand = operand_at(b, slot);
    Node *node = NODE(b, OP_EINSUM, b->dy);
    Text equation = {.arena = b->rewriter.arena};
    text_printf(&equation, "%s", terms[count]);
    for (int other = 0; other < count; other++) {
        if (other != slot) {
            text_printf(&equation, ",%s", terms[other]);
            node_add_operand(node, operand_at(b, other));
        }
    }
    Text kept = {.arena = b->scratch};
    text_printf(&kept, "%s", strchr(equation.chars, '.') && !strchr(terms[slot], '.') ? "..." : "");
    AxisSet lone = 0;
    for (const char *at = terms[slot]; *at; at++) {
        if (isalpha((unsigned char)*at) && strchr(at + 1, *at))
            return refuse(b, "a letter repeats within one term");
        int place = (int)(at - terms[slot]), dots = rank_of(operand) - (int)strlen(terms[slot]);
        if (strchr(equation.chars, *at))
            text_append(&kept, at, 1);
        else if (*at == '.' || rank_of(operand) == RANK_UNKNOWN)
            return refuse(b, "it sums over axes that its equation does not name");
        else
            lone |= 1U << (memchr(terms[slot], '.', place) ? place + dots : place);
    }
    text_printf(&equation, "->%s", kept.chars);
    attr_set_string(node, "equation", equation.chars);
    Value *gradient = built(node);
    int extra = rank_of(gradient) + __builtin_popcount(lone) - rank_of(operand);
    if (lone && extra >= 0)
        gradient = with_unit_axes(b, gradient, lone << extra);
    if (lone || !types_compatible(&gradient->fact.type, &operand->fact.type))
        gradient = APPLY(b, OP_MUL, gradient, filled_like(b, operand, 1));
    give(b, slot, summed_to(b, gradient, operand));
    return GOPT_OK;
}

Status grad_einsum(Backward *b)
{
    const char **terms = equation_terms(b);
    for (int slot = 0; slot < b->node->operands.count; slot++)
        if (wants(b, slot))
            TRY(einsum_gradient(b, terms, slot));
    return GOPT_OK;
}

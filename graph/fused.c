#include "graph/fused.h"

#include "graph/number.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    Op op;
    int arity;
    const char *p, *q;
} kinds[] = {
    {OP_RELU, 1},
    {OP_RELU6, 1},
    {OP_CLIP, 1},
    {OP_SIGMOID, 1},
    {OP_TANH, 1},
    {OP_HARD_SWISH, 1},
    {OP_HARD_SIGMOID, 1, "alpha", "beta"},
    {OP_LEAKY_RELU, 1, "alpha"},
    {OP_ELU, 1, "alpha"},
    {OP_SWISH, 1, "alpha"},
    {OP_GELU, 1, "approximate"},
    {OP_ABS, 1},
    {OP_NEG, 1},
    {OP_SQUARE, 1},
    {OP_SQRT, 1},
    {OP_RSQRT, 1},
    {OP_RECIPROCAL, 1},
    {OP_EXP, 1},
    {OP_ERF, 1},
    {OP_ERFC, 1},
    {OP_ADD, 2},
    {OP_SUB, 2},
    {OP_MUL, 2},
    {OP_DIV, 2},
    {OP_SQUARED_DIFFERENCE, 2},
    {OP_MAX, 2},
    {OP_MIN, 2},
    {OP_PRELU, 2},
    {OP_RELU_GRAD, 2},
    {OP_RELU6_GRAD, 2},
    {OP_LEAKY_RELU_GRAD, 2, "alpha"},
    {OP_ELU_GRAD, 2},
    {OP_TANH_GRAD, 2},
    {OP_SIGMOID_GRAD, 2},
};

static int kind_of(Op op)
{
    for (int i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i].op == op)
            return i;
    return -1;
}

int step_arity(Op op)
{
    return kind_of(op) < 0 ? 0 : kinds[kind_of(op)].arity;
}

static Op step_named(const char *name, size_t length)
{
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        const char *own = op_info(kinds[i].op)->name;
        if (strncmp(own, name, length) == 0 && !own[length])
            return kinds[i].op;
    }
    return OP_OPAQUE;
}

static bool eat(const char **at, char wanted)
{
    bool found = **at == wanted;
    *at += found;
    return found;
}

/* It may read the `earlier` values only. */
static bool parse_step(const char **at, int earlier, Step *step)
{
    size_t length = strcspn(*at, "(");
    *step = (Step){step_named(*at, length)};
    *at += length;
    for (int i = 0; i < step_arity(step->op); i++) {
        if (!eat(at, i ? ',' : '('))
            return false;
        char *end;
        long operand = strtol(*at, &end, 10);
        if (end == *at || operand < 0 || operand >= earlier)
            return false;
        step->operands[i] = step->operands[1] = (int)operand;
        *at = end;
    }
    if (!eat(at, ')'))
        return false;
    if (!eat(at, '['))
        return true;
    step->p = number_parse(*at, at);
    step->q = eat(at, ',') ? number_parse(*at, at) : 0;
    return eat(at, ']');
}

static bool parse_chain(const Node *node, Chain *chain)
{
    const char *at = attr_string(node, "steps");
    *chain = (Chain){node->operands.count};
    do {
        int index = chain->step_count++;
        if (index == MAX_STEPS || !parse_step(&at, chain->operand_count + index, &chain->steps[index]))
            return false;
    } while (eat(&at, ' '));
    return !*at && chain->operand_count <= MAX_CHAIN_OPERANDS;
}

static bool read_bound(const Value *value, double *bound)
{
    const Tensor *tensor = value ? value->fact.constant : NULL;
    if (!tensor || tensor->type.rank > 0)
        return !value;
    *bound = tensor_float(tensor, 0);
    return !isnan(*bound);
}

bool chain_of(const Node *node, Chain *chain)
{
    int kind = kind_of(node->op);
    if (kind < 0)
        return node->op == OP_CHAIN && parse_chain(node, chain);
    *chain = (Chain){kinds[kind].arity, 1, {{node->op, {0, kinds[kind].arity - 1}}}};
    Step *step = &chain->steps[0];
    if (node->op == OP_CLIP) {
        step->p = -INFINITY;
        step->q = INFINITY;
        return read_bound(node_operand(node, 1), &step->p) && read_bound(node_operand(node, 2), &step->q);
    }
    step->p = kinds[kind].p ? attr_float(node, kinds[kind].p) : 0;
    step->q = kinds[kind].q ? attr_float(node, kinds[kind].q) : 0;
    return node->operands.count == chain->operand_count;
}

const char *chain_text(const Chain *chain, Arena *arena)
{
    Text text = {.arena = arena};
    for (const Step *step = chain->steps; step < chain->steps + chain->step_count; step++) {
        text_printf(&text, "%s%s(%d", text.length ? " " : "", op_info(step->op)->name, step->operands[0]);
        if (step_arity(step->op) == 2)
            text_printf(&text, ",%d", step->operands[1]);
        text_printf(&text, ")");
        if (step->p != 0 || step->q != 0)
            text_printf(&text, "[%s,%s]", number_text(step->p, false).chars,
                        number_text(step->q, false).chars);
    }
    return text.chars;
}

typedef struct {
    Op plain, fused;
    int operands, residual_slot;
} Pair;

static Pair pair_of(Op op)
{
    static const Pair pairs[] = {{OP_CONV, OP_FUSED_CONV, 3, 3},
                                 {OP_CONV_TRANSPOSE, OP_FUSED_CONV_TRANSPOSE, 4, 4},
                                 {OP_MAT_MUL, OP_FUSED_MAT_MUL, 2, 3},
                                 {OP_GEMM, OP_FUSED_MAT_MUL, 3, 3}};
    for (int i = 0; i < COUNT_OF(pairs); i++)
        if (pairs[i].plain == op || pairs[i].fused == op)
            return pairs[i];
    return (Pair){op, OP_OPAQUE};
}

Op fused_op(Op op)
{
    return pair_of(op).fused;
}

Node unfused(const Node *node)
{
    Pair pair = pair_of(node->op);
    Node plain = *node;
    if (node->op == pair.fused) {
        plain.op = pair.plain;
        plain.operands.count = node->operands.count < pair.operands ? node->operands.count : pair.operands;
    }
    return plain;
}

Epilogue epilogue_of(const Node *node)
{
    Pair pair = pair_of(node->op);
    if (node->op != pair.fused)
        return (Epilogue){{OP_IDENTITY}, false, pair.residual_slot};
    const char *name = attr_string(node, "activation");
    Op op = step_named(name, strlen(name));
    Step activation = {!*name                ? OP_IDENTITY
                       : step_arity(op) == 1 ? op
                                             : OP_OPAQUE,
                       .p = attr_float(node, "alpha"), .q = attr_float(node, "beta")};
    return (Epilogue){activation, attr_int(node, "residual_last"), pair.residual_slot};
}

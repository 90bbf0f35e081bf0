#include "rewriters/fusion/spell.h"

#include "graph/number.h"

#include <string.h>

enum { MOST_OPERANDS = 4 };

typedef struct {
    Rewriter *rewriter;
    const char *at;
    Match *names;
} Builder;

/* Recursion follows the nesting of our own formulas. */
static Value *emit_term(Builder *builder)
{
    Rewriter *rewriter = builder->rewriter;
    Match *names = builder->names;
    builder->at += strspn(builder->at, ", ");
    if (strchr("-0123456789", *builder->at))
        return emit_scalar(rewriter, names->names[0].value->fact.type.dtype,
                           number_parse(builder->at, &builder->at));
    const char *word = arena_string(rewriter->run->scratch, builder->at, strcspn(builder->at, "=(),"));
    builder->at += strlen(word);
    if (*builder->at == '=') {
        builder->at++;
        Value *value = emit_term(builder);
        names->names[names->name_count++] = (struct Binding){word, value};
        return value;
    }
    Op op;
    if (!op_named(word, &op))
        return matched(names, word);

    Value *operands[MOST_OPERANDS];
    int count = 0;
    for (builder->at++; *builder->at != ')' && count < MOST_OPERANDS;)
        operands[count++] = emit_term(builder);
    builder->at++;
    Node *node = build_node(rewriter, op, count, operands);
    if (op == OP_REDUCE_MEAN)
        attr_set_int(node, "keep_dims", 1);
    if (op == OP_HARD_SIGMOID)
        attr_set_float(node, "alpha", 1.0 / 6);
    return built(node);
}

Value *emit_formula(Rewriter *rewriter, const char *formula, Match *names)
{
    return emit_term(&(Builder){rewriter, formula, names});
}

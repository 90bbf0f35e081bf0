#include "rewriters/rules/pattern.h"

#include "graph/edit.h"
#include "graph/number.h"
#include "graph/table.h"

#include <math.h>
#include <string.h>

struct Pattern {
    enum { ANY_VALUE, CONSTANT, NUMBER, NODE, CHOICE } kind;
    const char *name; /* or NULL */
    double number;
    LIST(Op) ops;
    LIST(const Pattern *) parts; /* operands, or spellings */
    bool open;                   /* more operands may follow */
};

typedef struct {
    const char *at;
    Arena *arena;
    Error *err;
    Table ops; /* those met so far: a norm's spellings name a few ops thousands of times */
} Parser;

static void skip_spaces(Parser *parser)
{
    while (*parser->at == ' ')
        parser->at++;
}

static inline bool eat(Parser *parser, const char *token)
{
    skip_spaces(parser);
    bool found = *parser->at == *token && strncmp(parser->at, token, strlen(token)) == 0;
    parser->at += found ? strlen(token) : 0;
    return found;
}

static bool is_in_word(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

static const char *eat_word(Parser *parser)
{
    skip_spaces(parser);
    const char *start = parser->at;
    while (is_in_word(*parser->at))
        parser->at++;
    return arena_string(parser->arena, start, parser->at - start);
}

static const Op *find_op(Parser *parser, const char *name)
{
    Op *known = table_get(&parser->ops, name), op;
    if (!known && op_named(name, &op))
        table_put(&parser->ops, name, known = arena_copy(parser->arena, &op, sizeof op));
    return known;
}

static Status malformed(Parser *parser)
{
    return FAIL(parser->err, GOPT_USAGE, "a pattern is malformed before '%s'", parser->at);
}

static Status parse(Parser *parser, Pattern *pattern);

static Status parse_parts(Parser *parser, Pattern *pattern, const char *between, const char *end)
{
    do {
        if ((pattern->open = eat(parser, "...")))
            break;
        Pattern *part = NEW(parser->arena, Pattern);
        PUSH(parser->arena, pattern->parts, part);
        TRY(parse(parser, part));
    } while (eat(parser, between));
    return eat(parser, end) ? GOPT_OK : malformed(parser);
}

/* A choice of the node and its first operand. */
static Status parse_optional(Parser *parser, Pattern *pattern)
{
    TRY(parse_parts(parser, pattern, ",", ")"));
    if (pattern->parts.count == 0)
        return malformed(parser);
    const Pattern *node = arena_copy(parser->arena, pattern, sizeof *pattern);
    *pattern = (Pattern){CHOICE};
    PUSH(parser->arena, pattern->parts, node);
    PUSH(parser->arena, pattern->parts, node->parts.at[0]);
    return GOPT_OK;
}

static Status parse_node(Parser *parser, Pattern *pattern, const char *word)
{
    pattern->kind = NODE;
    for (const Op *op; (op = find_op(parser, word)); word = eat_word(parser)) {
        PUSH(parser->arena, pattern->ops, *op);
        if (eat(parser, "("))
            return parse_parts(parser, pattern, ",", ")");
        if (eat(parser, "?("))
            return parse_optional(parser, pattern);
        if (!eat(parser, "|"))
            break;
    }
    return malformed(parser);
}

static Status parse(Parser *parser, Pattern *pattern)
{
    if (eat(parser, "{")) {
        pattern->kind = CHOICE;
        return parse_parts(parser, pattern, "/", "}");
    }
    if (*parser->at && strchr("-0123456789", *parser->at)) {
        pattern->kind = NUMBER;
        pattern->number = number_parse(parser->at, &parser->at);
        return GOPT_OK;
    }
    pattern->kind = eat(parser, "$") ? CONSTANT : ANY_VALUE;
    const char *word = eat_word(parser);
    if (*word >= 'A' && *word <= 'Z')
        return parse_node(parser, pattern, word);
    if (!*word)
        return malformed(parser);
    if (eat(parser, "="))
        TRY(parse(parser, pattern));
    pattern->name = strcmp(word, "_") == 0 ? NULL : word;
    return GOPT_OK;
}

Status pattern_parse(const Pattern **out, const char *text, Arena *arena, Error *err)
{
    Parser parser = {text, arena, err, {.arena = arena}};
    Pattern *pattern = NEW(arena, Pattern);
    *out = pattern;
    TRY(parse(&parser, pattern));
    return *parser.at ? malformed(&parser) : GOPT_OK;
}

void pattern_mark_roots(const Pattern *pattern, bool roots[OP_COUNT])
{
    EACH (op, pattern->ops)
        roots[*op] = true;
    for (int i = 0; pattern->kind == CHOICE && i < pattern->parts.count; i++)
        pattern_mark_roots(pattern->parts.at[i], roots);
}

static bool names_op(const Pattern *pattern, Op op)
{
    EACH (one, pattern->ops)
        if (*one == op)
            return true;
    return false;
}

bool value_is_fixed(const Value *value)
{
    if (!value || !value->fact.constant)
        return false;
    while (value_is(value, OP_IDENTITY) && !value->producer->pinned)
        value = node_operand(value->producer, value->port);
    return !value->producer || !value->producer->pinned;
}

bool is_scalar_constant(const Value *value, double *number)
{
    const Tensor *tensor = value ? value->fact.constant : NULL;
    if (!tensor || tensor_count(tensor) != 1 || dtype_is_complex(tensor->type.dtype))
        return false;
    *number = tensor_float(tensor, 0);
    return true;
}

/* Exporters round an irrational constant once or twice. One that a float holds exactly must be exact. */
bool is_about(const Value *value, double number)
{
    static const double precisions[DT_COUNT] = {
        [DT_F16] = 0x1p-10, [DT_BF16] = 0x1p-7, [DT_F32] = 0x1p-22, [DT_F64] = 0x1p-50};
    double actual;
    if (!is_scalar_constant(value, &actual))
        return false;
    return actual == number || (number * 256 != floor(number * 256) &&
                                fabs(actual - number) <= precisions[value->fact.type.dtype] * fabs(number));
}

Value *matched(const Match *match, const char *name)
{
    for (int i = 0; i < match->name_count; i++)
        if (strcmp(match->names[i].name, name) == 0)
            return match->names[i].value;
    return NULL;
}

Node *matched_node(const Match *match, const char *name)
{
    return matched(match, name) ? matched(match, name)->producer : NULL;
}

const Tensor *matched_tensor(const Match *match, const char *name)
{
    return matched(match, name) ? matched(match, name)->fact.constant : NULL;
}

bool match_has(const Match *match, const Node *node)
{
    for (int i = 0; i < match->node_count; i++)
        if (match->nodes[i] == node)
            return true;
    return false;
}

bool match_is_closed(const Match *match)
{
    for (int i = 1; i < match->node_count; i++) {
        const Node *node = match->nodes[i];
        if (node->pinned || (node->done && node->done->uses))
            return false;
        EACH (result, node->results)
            EACH_USE (use, *result)
                if (!match_has(match, use->reader))
                    return false;
    }
    return true;
}

/* What is still to be matched. Backtracking is returning. */
typedef struct Goal {
    const Pattern *pattern;
    Value *value;
    const struct Goal *next;
} Goal;

typedef struct {
    Match match;
    bool (*accept)(void *, const Match *);
    void *context;
} Search;

static bool solve(Search *search, const Goal *goal);

static bool commutes(Op op)
{
    return op == OP_ADD || op == OP_MUL || op == OP_SQUARED_DIFFERENCE || op == OP_MAX || op == OP_MIN ||
           op == OP_EQUAL || op == OP_AND || op == OP_OR || op == OP_ADD_N;
}

/* Makes goals of the operands before `count`, in front of `next`. */
static bool solve_operands(Search *search, const Pattern *pattern, const Node *node, int count, bool swapped,
                           const Goal *next)
{
    if (count-- == 0)
        return solve(search, next);
    Goal goal = {pattern->parts.at[count], node_operand(node, swapped ? !count : count), next};
    return solve_operands(search, pattern, node, count, swapped, &goal);
}

static bool solve_node(Search *search, const Goal *goal)
{
    const Pattern *pattern = goal->pattern;
    Match *match = &search->match;
    Node *node = goal->value->producer;
    int count = pattern->parts.count, known = match->node_count;
    if (!node || goal->value->port != 0 || !names_op(pattern, node->op) || known == MAX_MATCHED)
        return false;
    if (node != match->root && (node->controls.count > 0 || strcmp(node->device, match->root->device) != 0))
        return false;
    for (int slot = count; !pattern->open && slot < node->operands.count; slot++)
        if (node_operand(node, slot))
            return false;

    if (!match_has(match, node))
        match->nodes[match->node_count++] = node;
    bool found = solve_operands(search, pattern, node, count, false, goal->next) ||
                 (count == 2 && commutes(node->op) && node_operand(node, 0) != node_operand(node, 1) &&
                  solve_operands(search, pattern, node, count, true, goal->next));
    match->node_count = known;
    return found;
}

static bool solve_kind(Search *search, const Goal *goal)
{
    const Pattern *pattern = goal->pattern;
    const Value *value = goal->value;
    switch (pattern->kind) {
    case ANY_VALUE: return !value_is_reference(value) && solve(search, goal->next);
    case CONSTANT:
        return value_is_fixed(value) && !inherit_controls(NULL, value) && solve(search, goal->next);
    case NUMBER:
        return is_about(value, pattern->number) && value_is_fixed(value) && !inherit_controls(NULL, value) &&
               solve(search, goal->next);
    case NODE: return solve_node(search, goal);
    case CHOICE:
        EACH (spelling, pattern->parts)
            if (solve(search, &(Goal){*spelling, goal->value, goal->next}))
                return true;
    }
    return false;
}

static bool same_value(const Value *a, const Value *b)
{
    enum { LARGEST_COMPARED = 256 };
    const Tensor *x = a->fact.constant, *y = b->fact.constant;
    return a == b || (x && y && tensor_bytes(x) <= LARGEST_COMPARED && tensors_identical(x, y));
}

static bool solve(Search *search, const Goal *goal)
{
    Match *match = &search->match;
    if (!goal)
        return search->accept(search->context, match);
    const char *name = goal->pattern->name;
    if (!goal->value)
        return goal->pattern->kind == ANY_VALUE && !name && solve(search, goal->next);
    const Value *bound = name ? matched(match, name) : NULL;
    int known = match->name_count;
    if (bound ? !same_value(bound, goal->value) : known == MAX_MATCHED)
        return false;
    if (name && !bound)
        match->names[match->name_count++] = (struct Binding){name, goal->value};
    bool found = solve_kind(search, goal);
    match->name_count = known;
    return found;
}

bool pattern_match(const Pattern *pattern, Node *root, bool (*accept)(void *context, const Match *match),
                   void *context)
{
    Search search;
    search.match.root = root;
    search.match.name_count = search.match.node_count = 0;
    search.accept = accept;
    search.context = context;
    return root->results.count > 0 && solve(&search, &(Goal){pattern, node_result(root, 0), NULL});
}

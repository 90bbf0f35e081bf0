#include "graph/host_op.h"

#include "graph/handle.h"

#include <string.h>

#define OWN_KIND "kind."

/* The letters of a rule, in an order that every term keeps. */
typedef struct {
    char at[MAX_RANK + 1];
    int count;
} Alphabet;

static bool is_capital(char c)
{
    return c >= 'A' && c <= 'Z';
}

static bool is_letter(char c)
{
    return is_capital(c) || (c >= 'a' && c <= 'z');
}

/* A new letter goes before the next known one of its term. */
static bool collect_letters(Alphabet *alphabet, const char *rule)
{
    int place = 0;
    for (const char *c = rule + strlen(rule); c-- > rule;) {
        const char *known = strchr(alphabet->at, *c);
        if (!is_letter(*c))
            continue;
        if (!is_letter(c[1]))
            place = alphabet->count;
        if (known) {
            place = (int)(known - alphabet->at);
            continue;
        }
        if (alphabet->count == MAX_RANK)
            return false;
        memmove(alphabet->at + place + 1, alphabet->at + place, alphabet->count++ - place);
        alphabet->at[place] = *c;
    }
    return true;
}

static bool parse_term(AxisTerm *term, const char **text, const Alphabet *alphabet)
{
    *text += strspn(*text, " ");
    *term = (AxisTerm){**text == '*' ? TERM_BROADCAST : **text == '_' ? TERM_LEFT_ALONE : TERM_LETTERS};
    *text += term->form != TERM_LETTERS;
    for (; term->form == TERM_LETTERS && is_letter(**text); ++*text) {
        Letters letter = 1U << (strchr(alphabet->at, **text) - alphabet->at);
        if (letter <= term->letters)
            return false;
        term->letters |= letter;
    }
    *text += strspn(*text, " ");
    return term->form == TERM_LETTERS ? term->letters != 0
                                      : term->form == TERM_LEFT_ALONE || !alphabet->count;
}

static bool parse_terms(AxisTerms *terms, const char **text, const Alphabet *alphabet, Arena *arena)
{
    for (bool more = true; more; *text += more = **text == ',') {
        AxisTerm term;
        if (!parse_term(&term, text, alphabet))
            return false;
        PUSH(arena, *terms, term);
    }
    return true;
}

static bool parse_rule(HostOp *op, Arena *arena)
{
    const char *text = op->given.axes;
    Alphabet alphabet = {0};
    if (!collect_letters(&alphabet, text) || !parse_terms(&op->operands, &text, &alphabet, arena) ||
        strncmp(text, "->", 2) != 0)
        return false;
    text += 2;
    for (; op->letters < alphabet.count; op->letters++)
        op->fixed |= is_capital(alphabet.at[op->letters]) << op->letters;
    return parse_terms(&op->results, &text, &alphabet, arena) && !*text &&
           op->operands.at[0].form != TERM_LEFT_ALONE;
}

Status host_op_new(const HostOp **out, const gopt_op *given, Arena *arena, Error *err)
{
    HostOp *op = NEW(arena, HostOp);
    gopt_op *own = &op->given;
    TRY(options_read(own, sizeof *own, given, err));
    own->size = sizeof *own;
    const char **strings[] = {&own->name, &own->axes, &own->axis_attribute, &own->layout_attribute};
    for (int i = 0; i < COUNT_OF(strings); i++)
        if (*strings[i])
            *strings[i] = arena_printf(arena, "%s", *strings[i]);
    if (!own->name || !*own->name)
        return FAIL(err, GOPT_USAGE, "an op needs a name");
    if (!own->axes && (own->axis_attribute || own->layout_attribute || (own->kernel && !own->shape)))
        return FAIL(err, GOPT_USAGE, "op '%s' needs an axis rule, for its attributes or its results' types",
                    own->name);
    if (own->axes && !parse_rule(op, arena))
        return FAIL(
            err, GOPT_USAGE,
            "op '%s': '%s' is no axis rule, such as '*,_->*' or 'nchw,c->nchw', whose terms keep their "
            "letters in one order",
            own->name, own->axes);
    *out = op;
    return GOPT_OK;
}

const HostOp *model_host_op(const Model *model, const char *name)
{
    return model->host_ops ? table_get(model->host_ops, name) : NULL;
}

const HostOp *node_host_op(const Node *node)
{
    bool can_be = node->op == OP_OPAQUE && node->graph && node->bodies.count == 0;
    return can_be ? model_host_op(node->graph->model, node_kind(node)) : NULL;
}

const char *attribute_in_ir(const Node *node, const char *name)
{
    return node->op == OP_OPAQUE && strcmp(name, "kind") == 0 ? OWN_KIND : name;
}

const char *attribute_in_file(const Node *node, const char *name)
{
    if (node->op != OP_OPAQUE)
        return name;
    return strcmp(name, "kind") == 0 ? NULL : strcmp(name, OWN_KIND) == 0 ? "kind" : name;
}

Layouts node_layout(const Node *node)
{
    if (op_is(node->op, BY_LAYOUT))
        return node_is_channels_last(node) ? TAKES_NHWC : TAKES_NCHW;
    const HostOp *op = node_host_op(node);
    if (!op || !op->given.layout_attribute)
        return 0;
    const char *axes = attr_string(node, attribute_in_ir(node, op->given.layout_attribute));
    size_t length = strlen(axes), channels = strcspn(axes, "Cc");
    return length < 3 ? 0 : channels == 1 ? TAKES_NCHW : channels == length - 1 ? TAKES_NHWC : 0;
}

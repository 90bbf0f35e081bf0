/* Patterns over the nodes that produce a value.
 *
 *   Mul(x, Sigmoid(x))         a name matches any value, and the same one each time; _ matches anything
 *   Div(top=Exp(x), $c)        name= also names a node's result; $ asks for a constant
 *   Mul|Div(x, 0.5)            either op; a number matches a constant of one element that rounds like it
 *   {Square(d) / Mul(d, d)}    any of several spellings
 *   Add?(Exp(x), bias)         that node, or else its first operand alone
 *   Conv(x, $w, ...)           any further operands; otherwise there may be none
 *
 * The two operands of an op that commutes match either way round. Only first results match. */
#ifndef REWRITERS_RULES_PATTERN_H
#define REWRITERS_RULES_PATTERN_H

#include "graph/ir.h"

typedef struct Pattern Pattern;

enum { MAX_MATCHED = 32 };

typedef struct {
    Node *root;
    int name_count, node_count;
    struct Binding {
        const char *name;
        Value *value;
    } names[MAX_MATCHED];
    Node *nodes[MAX_MATCHED]; /* those that an op in the pattern matched, the root first */
} Match;

Status pattern_parse(const Pattern **out, const char *text, Arena *arena, Error *err);
void pattern_mark_roots(const Pattern *pattern, bool roots[OP_COUNT]); /* the ops that it can start at */

/* Offers each way in which the pattern matches to `accept`, until that returns true. Nodes below the root
 * must be on its device, and neither they nor a constant may wait for another node. */
bool pattern_match(const Pattern *pattern, Node *root, bool (*accept)(void *context, const Match *match),
                   void *context);

/* By a name in the pattern, without its $. NULL if it is in a spelling that did not match. */
Value *matched(const Match *match, const char *name);
Node *matched_node(const Match *match, const char *name);
const Tensor *matched_tensor(const Match *match, const char *name);

bool match_has(const Match *match, const Node *node);

/* True if nothing outside the match needs any of its nodes but the root, so that they go when that does. */
bool match_is_closed(const Match *match);

/* A constant that no caller can feed another value for, as one can for a pinned node. */
bool value_is_fixed(const Value *value);

/* A constant of one element: that element, and whether it is `number` as far as its type can tell. */
bool is_scalar_constant(const Value *value, double *number);
bool is_about(const Value *value, double number);

#endif

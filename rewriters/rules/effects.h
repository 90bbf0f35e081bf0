/* Which dependencies matter for more than the data that they carry. */
#ifndef REWRITERS_RULES_EFFECTS_H
#define REWRITERS_RULES_EFFECTS_H

#include "graph/ir.h"

/* Some node in it, or in the bodies within it, passes the test. */
bool graph_has(const Graph *graph, bool (*test)(const Node *));

/* It, or a node in its bodies, may change a variable, fail on purpose or do what we do not know. */
bool node_has_effect(const Node *node);

bool node_is_stateful(const Node *node); /* likewise; reading a variable and drawing numbers count too */

/* Its results follow from its operands alone. */
bool node_is_pure(const Node *node);

/* A node is gated if waiting for it means something: it, or a node before it, is stateful or is in a branch
 * or a loop frame. */
typedef struct {
    bool *by_id;
    int limit;
} Gates;

Gates find_gates(const Graph *graph, Arena *scratch);
bool is_gated(const Gates *gates, const Value *value); /* a node's `done` serves too */

/* Makes `node`, which is placed already, wait until `value` is there and live. */
void wait_for_value(Node *node, Value *value);

/* In TensorFlow, a result that may be a variable itself rather than what it holds. */
bool may_be_reference(const Value *value);

#endif

/* Computing nodes before a run, for the two steps that fold constants. */
#ifndef REWRITERS_CLEANUP_EVALUATE_H
#define REWRITERS_CLEANUP_EVALUATE_H

#include "graph/ir.h"

enum {
    TINY_BYTES = 128,  /* about what a node takes in a file */
    SMALL_BYTES = 4096 /* beyond this a constant counts as weights */
};

bool node_may_fold(const Node *node);

/* Its result is its first operand's bytes, as they are. */
bool node_is_view(const Node *node);

/* False if the node would fail; that is left for a run to report. A result may share its operand's memory. */
bool evaluate_node(const Node *node, const Tensor *const *in, Tensor **out, Arena *arena);

/* The readers of `value` read a new Const, which takes its names. Gives that node. */
Node *replace_by_constant(Value *value, const Tensor *tensor);

#endif

/* Edits that keep what a careless one would lose: the order of effects, and the branch that a node is in. */
#ifndef GRAPH_EDIT_H
#define GRAPH_EDIT_H

#include "graph/ir.h"

/* What was passed into a branch or a loop frame to give this value; or else the value itself. */
const Value *value_before_gates(const Value *value);

/* A variable by reference: what it holds depends on when it is read. */
bool value_is_reference(const Value *value);

/* Makes `node` wait for whatever a known value waits for, so that it can do without the value. False if that
 * is nothing; with `node` NULL it only tells. */
bool inherit_controls(Node *node, const Value *known);

void node_copy_controls(Node *node, const Node *from);
void node_move_waiters(Node *from, Node *to); /* what waited for one waits for the other */

bool is_model_output(const Value *value);

/* The later operands move up. */
void node_remove_operand(Node *node, int slot);
/* The operand `back` places from the end, and the input of each body for it, which nothing may read. */
void node_remove_body_input(Node *node, int back);
/* It keeps its names, results and control edges, and loses its operands, attributes, bodies and record. */
void node_become(Node *node, Op op);

/* Nothing reads it, waits for it or knows its name, and it has no effect. */
bool node_can_go(const Node *node);

/* Replaces an operand whose elements are known, or that is absent, by a literal. */
void node_set_constant(Node *node, int slot, const Tensor *tensor);

/* The Const behind a value, through Identity nodes, if nothing else reads its data; or NULL. */
Node *sole_const_behind(const Value *value);
/* Changes the tensor of that Const, and the facts on the way. */
void replace_const_behind(Value *value, const Tensor *tensor);

/* A nameless node with one result of that type, on the device of `like`, and with `operand` first. */
Node *node_new_like(const Node *like, Op op, Value *operand, Type type);

/* Removes the nodes that the outputs needed before some edits, by `was_needed`, or that are newer than
 * `limit`, if they are now unread and have no effect. */
void remove_orphans(Graph *graph, const bool *was_needed, int limit, Arena *scratch);

#endif

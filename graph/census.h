/* Counting what is in a model. */
#ifndef GRAPH_CENSUS_H
#define GRAPH_CENSUS_H

#include "graph/ir.h"

typedef LIST(const Node *) Nodes;

int64_t model_node_count(const Model *model, Arena *scratch);

/* What constants take in a file. TensorFlow stores one element of a tensor whose elements are all alike. */
int64_t stored_bytes(const Model *model, const Tensor *tensor);
int64_t model_constant_bytes(const Model *model, Arena *scratch);

/* The nodes that the outputs need, in bodies too. */
Nodes model_needed_nodes(const Model *model, Arena *arena);

/* Those of them that are transposes which reorder data that depends on an input. */
Nodes model_transposes(const Model *model, Arena *arena);

/* A Transpose's permutation, if it is known before a run. */
bool transpose_perm(const Node *node, Perm *perm);

/* A value's size: with the examples if its own shape does not tell, or else -1. */
int64_t value_bytes(const Value *value);

#endif

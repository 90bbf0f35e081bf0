/* Names in a graph, for those who make new ones. */
#ifndef GRAPH_NAMES_H
#define GRAPH_NAMES_H

#include "graph/ir.h"

/* Every name of a node or value in the graph, to claim new ones against. */
Table graph_names(const Graph *graph, Arena *scratch);

/* Gives a node, and its results where the format names those, a name made from `stem` that is not `taken`. */
void node_claim_name(Node *node, Table *taken, const char *stem);

/* node_label(), or the op if that is empty. Inside a body, OWNER/INDEX OF THE BODY/LABEL. */
const char *node_path(const Node *node, Arena *arena);

/* The node that "NODE", "NODE:PORT" or "^NODE" speaks of in a TensorFlow model's main graph, or NULL. */
Node *model_find_node(const Model *model, const char *name, int *port);

/* Makes each of the main graph's output names denote its output again, by renaming or with an Identity. */
void restore_output_names(Model *model, Arena *scratch);

/* Lets model_find() reach the inputs and outputs without a walk. */
void note_ports(Model *model);

/* Where a random op is spelled in several nodes, the one that draws has the op's name with this after it. */
#define DRAW_SUFFIX "/graphopt_draw"

#endif

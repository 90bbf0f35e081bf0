/* Which nodes from before the passes a node stands for. No pass has to care: a copy stands for its source,
 * and a node that is replaced and removed leaves what it stood for to its replacement. */
#ifndef GRAPH_LINEAGE_H
#define GRAPH_LINEAGE_H

#include "graph/census.h"

/* A tree that copies of a model share: one node, or two lineages joined. */
struct Lineage {
    const Node *node;
    const Lineage *parts[2];
};

/* It starts anew with each copy until a pass changes something, so all of its nodes are of one model. */
const Lineage *lineage_of_copy(const Node *source, Model *into);
void lineage_bequeath(Node *removed);

/* What the node was copied from, first, and what it replaced. Empty for a node that a pass added. */
Nodes node_ancestors(const Node *node, Arena *arena);

/* By graph id and node id, the nodes whose work each node does, in their old order: its ancestors, and what
 * fed these and is gone without an heir, as the inner nodes of a fusion are. Constants are left out. */
Nodes **model_origins(const Model *model, Arena *arena);

#endif

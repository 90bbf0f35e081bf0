/* The part of the text form that follows a node's operands. */
#ifndef GRAPH_TEXT_CLAUSES_H
#define GRAPH_TEXT_CLAUSES_H

#include "graph/ir.h"

/* For a node that has its operands and results. `after` may name any of `nodes`. */
Status node_parse_clauses(Node *node, const char *text, const Table *nodes, Error *err);

#endif

/* The slices that a Scan takes and the rows that it or a Loop stacks, for their rules and for the executor.
 */
#ifndef GRAPH_SHAPES_SCAN_H
#define GRAPH_SHAPES_SCAN_H

#include "graph/ir.h"

int scan_states(const Node *node);
int64_t scan_entry(const Node *node, const char *list, int index); /* 0 past the list's end */
int scan_axis(const Node *node, const char *list, int index,
              int rank); /* from the front; -1 if out of range */

/* Both are unranked if `axis` is -1, or if the rank is unknown or would be too high. */
Type type_of_slice(const Type *whole, int axis);
Type type_of_stack(const Type *row, int axis, Dim count);

#endif

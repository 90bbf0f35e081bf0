/* The constants of a graph that is being written. A literal shares an equal one instead of being written
 * again, or the file would hold duplicates that the model never had. */
#ifndef FORMATS_POOL_H
#define FORMATS_POOL_H

#include "graph/ir.h"
#include "graph/table.h"

typedef struct Pooled {
    const Tensor *tensor;
    const Node *node; /* the graph's own Const, or NULL */
    const char *name; /* for the writer to set; NULL at first */
    struct Pooled *next;
} Pooled;

/* Start with `Pool pool = {graph, {.arena = arena}}`. */
typedef struct {
    const Graph *graph;
    Table table;
} Pool;

/* Only constants in the same `place` are shared. That of a Const is its device. */
Pooled *pool_entry(Pool *pool, const Tensor *tensor, const char *place);

#endif

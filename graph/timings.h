/* Measured times by node name, as plain data: the profiler fills the table, and the layout pass reads it. */
#ifndef GRAPH_TIMINGS_H
#define GRAPH_TIMINGS_H

#include "graph/table.h"
#include "graph/target.h"

/* One measurement of a node. Its times are for one run of the model, with every turn of a loop. */
typedef struct {
    const char *op; /* as its file calls it; "" if that does not say */
    Layouts layout; /* 0 if its file does not say */
    Type result;    /* the first; unranked likewise */
    double median, minimum;
    int64_t runs;
    bool is_of_fusion; /* of a node that does this one's work, and has another name */
} Timing;

typedef struct {
    LIST(Timing) own;
    LIST(Timing) transposes; /* of its first result */
} NodeTimings;

typedef struct gopt_costs {
    Table nodes; /* NodeTimings by node_path() */
    LIST(Timing) transposes;
} Timings;

/* Under the node's name, or else under the name that it or a node that it replaced once had. NULL if none. */
const NodeTimings *timings_of(const Timings *timings, const Node *node, Arena *scratch);

bool timings_know_model(const Timings *timings, const Model *model, Arena *scratch);

#endif

/* What every node of a model cost, over many runs. Times are in seconds. */
#ifndef PROFILER_PROFILE_H
#define PROFILER_PROFILE_H

#include "graph/census.h"
#include "profiler/spread.h"

typedef struct NodeCost NodeCost;

/* The figures are for one run of the model, with every turn of a loop in it. */
struct NodeCost {
    const Node *node;
    const char *name, *op; /* UTF-8. The name is node_path(), made unique */
    int index;             /* in the profile's `nodes` */
    int64_t runs;
    bool on_gpu;                /* its time is that of its kernels there */
    Spread time;                /* without the nodes in its bodies, so that all add up to the run */
    double time_with_bodies;    /* the medians of those as well */
    double flops, bytes;        /* it reads and writes so many */
    Type *operands, *results;   /* the largest that each has been; unranked if it was always absent or dead */
    int *shared_slots;          /* for each result, the operand whose memory it takes over, or NO_SLOT */
    LIST(const char *) origins; /* the nodes from before the passes whose work it does */

    NodeCost *owner;   /* NULL in the main graph */
    NodeCost *graph;   /* the costs of its graph's nodes, by node id; `runs` is 0 for those that never ran */
    NodeCost **bodies; /* likewise for each body; NULL if it never ran */

    int first_lap;   /* the stopwatch's own */
    double *samples; /* likewise */
};

typedef struct {
    const NodeCost *cost;
    double start, end; /* from the start of the run */
} NodeEvent;

typedef LIST(NodeEvent) NodeEvents;

typedef struct {
    const char *title, *category, *node;
    double start, end;
} Span;

/* Work beside the nodes, such as the kernels and copies on one stream of a device. */
typedef struct {
    const char *name;
    LIST(Span) spans;
} Track;

typedef LIST(Track) Tracks;

typedef struct {
    double time;
    int64_t bytes;
} MemoryLevel;

/* It refers to the model's nodes, so the model must outlive it. */
typedef struct {
    const Model *model;
    LIST(NodeCost *) nodes; /* those that ran, in the order in which they first ended */
    int iterations;
    Spread time;             /* of whole runs */
    int64_t dropped_records; /* of a GPU's work */

    /* Of the run that came closest to the median. */
    NodeEvents events; /* in the order of their ends; past MAX_EVENTS, only each node's first */
    Tracks tracks;
    LIST(MemoryLevel) memory;
    int64_t peak_bytes;
    const NodeCost *peak_node;
} Profile;

enum { MAX_EVENTS = 200000 };

/* The node behind a value that `reader` reads, if it ran. A literal has none. */
static inline const NodeCost *cost_behind(const NodeCost *reader, const Value *value)
{
    const NodeCost *source = value && value->producer ? &reader->graph[value->producer->id] : NULL;
    return source && source->runs > 0 ? source : NULL;
}

/* "nchw" or "nhwc" for a node that is layout-sensitive, or else NULL. */
static inline const char *layout_name(const Node *node)
{
    return !op_is(node->op, BY_LAYOUT) ? NULL : node_is_channels_last(node) ? "nhwc" : "nchw";
}

/* memory.c. Follows the tensors through the events. */
void profile_count_memory(Profile *profile, Arena *arena);

#endif

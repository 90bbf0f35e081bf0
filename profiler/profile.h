/* Times every node of a run, and writes the result as a cost graph or a trace. Times are in seconds. */
#ifndef PROFILER_PROFILE_H
#define PROFILER_PROFILE_H

#include "executor/session.h"

typedef struct NodeCost NodeCost;

/* What a node cost over a whole run. A node with bodies includes the time of their nodes. */
struct NodeCost {
    const Node *node;
    const char *name; /* node_label(); inside a body, OWNER/INDEX OF THE BODY/LABEL */
    int index;        /* in the profile's `nodes` */
    int64_t runs;
    double seconds, flops;
    Type *results; /* the largest that each result has been; unranked if it was always dead */

    NodeCost *graph; /* the costs of its graph's nodes, by node id; `node` is NULL for those that never ran */
    NodeCost **bodies; /* likewise for each body; NULL if it never ran */
};

typedef struct {
    const NodeCost *cost;
    double start, duration; /* from the start of the run */
} NodeEvent;

/* It refers to the model's nodes, so the model must outlive it. */
typedef struct {
    LIST(NodeCost *) nodes; /* those that ran, in the order in which they first ended */
    LIST(NodeEvent) events; /* past MAX_EVENTS, only each node's first run */
    double seconds;
} Profile;

enum { MAX_EVENTS = 200000 };

/* One run of the session. The first run of a session also prepares its kernels, so the caller runs it before.
 */
Status profile_run(Profile **out, Arena *arena, Session *session, const Model *model, const Feed *feeds,
                   int feed_count, Error *err);

/* TensorFlow's CostGraphDef, as .pb or .pbtxt. Any other extension is GOPT_USAGE. */
Status profile_check_cost_graph_path(const char *path, Error *err);
Status profile_write_cost_graph(const Profile *profile, const char *path, Arena *scratch, Error *err);

typedef struct {
    const char *name;
    double start, duration;
} TraceSpan;

/* A profile, or else plain spans. The earliest of a track starts at time 0. */
typedef struct {
    const char *name;
    const Profile *profile;
    const TraceSpan *spans;
    int span_count;
} TraceTrack;

/* A Chrome trace with one process for each track. */
Status trace_write(const TraceTrack *tracks, int count, const char *path, Arena *scratch, Error *err);

/* Reports must be UTF-8, and names need not be: each byte that is not becomes U+FFFD. */
const char *as_utf8(const char *text, Arena *arena);

#endif

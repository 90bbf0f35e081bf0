/* A profile as a plain graph, for the analysis module: the nodes that ran but for constants, those in bodies
 * too. A loop is in it once, with the time of all its turns and without the arcs that lead back. */
#ifndef PROFILER_DATAFLOW_H
#define PROFILER_DATAFLOW_H

#include "profiler/analysis/analysis.h"
#include "profiler/profile.h"

typedef LIST(const NodeCost *) NodeCosts;

typedef struct {
    const Analysis *analysis;
    Dag dag;
    NodeCosts vertices;
    const double *bytes; /* by arc */
} Dataflow;

/* GOPT_UNSUPPORTED without the module. */
Status analysis_load(const Analysis **analysis, Arena *scratch, Error *err);
Status analysis_outcome(const char *complaint, Error *err); /* of one of the module's functions */
Dataflow dataflow_of(const Profile *profile, const Analysis *analysis, Arena *arena);

typedef struct {
    NodeCosts nodes;
    double seconds, parallelism;
} CriticalPath;

Status find_critical_path(CriticalPath *path, const Dataflow *flow, Arena *arena, Error *err);

#endif

/* What stands behind a gopt_profile, and the files that are made of it. */
#ifndef PROFILER_STUDY_H
#define PROFILER_STUDY_H

#include "graphopt/profile.h"
#include "profiler/dataflow.h"
#include "profiler/machine.h"

#include <jansson.h>

typedef struct {
    const Profile *profile; /* NULL if there is no such model */
    const gopt_summary *summary;
    CriticalPath path; /* empty without the analysis module */
} Subject;

typedef struct {
    gopt_profile public;
    gopt_profile_options options;
    Subject result, original;
    const char *backend, *precision;
    int threads;
    Machine machine;
} Study;

typedef Status Saver(const Study *study, const char *path, Arena *scratch, Error *err);

Saver save_cost_graph, save_trace, save_graph, save_report, save_metrics; /* each in the file of its name */

/* cost_json.c */
#define COST_GRAPH_FORMAT "graphopt-cost-graph"
enum { COST_GRAPH_VERSION = 1 };
json_t *cost_graph_json(const Study *study, const Subject *subject, Arena *scratch);

#endif

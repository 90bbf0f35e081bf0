/* One run of a model under an observer. */
#ifndef PROFILER_WATCH_H
#define PROFILER_WATCH_H

#include "executor/backends/backends.h"

typedef struct {
    const Model *model;
    const gopt_inputs *inputs; /* those that are not given are made up */
    const gopt_run_options *options;
} Watch;

/* The session, with its outputs, lives in `arena`. */
Status watch_run(Session **session, const Watch *watch, const Observer *observer, Arena *arena, Error *err);

#endif

/* Timing whole runs. */
#ifndef PROFILER_TIMING_H
#define PROFILER_TIMING_H

#include "executor/inputs.h"
#include "graphopt/profile.h"

/* Fills in all but `first` and `threads`. The session has run once. */
Status time_runs(gopt_timing *timing, Session *session, const Feeds *feeds, int iterations, Arena *scratch,
                 Error *err);

/* The value below which `share` of the sorted samples lie; between two samples, in proportion. */
double quantile(const double *sorted, int count, double share);

#endif

/* Comparing two recordings. docs/regressions.md gives the method. */
#ifndef PROFILER_COSTS_DIFF_H
#define PROFILER_COSTS_DIFF_H

#include "graphopt/costs.h"
#include "profiler/costs/recording.h"

/* Changes in time are natural logarithms of new over old, of the fastest runs. */
typedef struct {
    double shift;   /* what is put down to the machine */
    double scatter; /* how far nodes that did not change lie from each other, as a standard deviation */
    const char *note;
} Drift;

/* drift.c. Recordings that were made in turns have no shift. */
Drift estimate_drift(const Recording *old, const Recording *new, bool in_turns, Arena *arena);
/* How much slower its nodes commonly were when the machine was slow than at their fastest. */
double swing_of(const Recording *recording, Arena *arena);
double fastest_total(const Recording *recording);
double least_that_counts(const Recording *recording); /* in seconds */
bool do_the_same(const Record *a, const Record *b);

#endif

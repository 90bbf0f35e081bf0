/* Comparing two recordings. docs/regressions.md gives the method. */
#ifndef PROFILER_COSTS_DIFF_H
#define PROFILER_COSTS_DIFF_H

#include "graphopt/costs.h"
#include "profiler/costs/recording.h"

/* Some nodes of one recording, added up. */
typedef struct {
    const Record *slowest; /* NULL if there are none */
    int parts;
    double median, minimum, flops;
    LIST(const char *) origins;
} Side;

typedef struct {
    Side old, new;
} Pair;

typedef LIST(Pair) Pairs;

/* pairs.c. Constants are left out. */
Pairs pair_records(const Recording *old, const Recording *new, Arena *arena);
bool pair_is_alike(const Pair *pair); /* in all but time */

/* Changes in time are natural logarithms of new over old, of the fastest runs. */
typedef struct {
    double shift;   /* what is put down to the machine */
    double scatter; /* how far nodes that did not change lie from each other, as a standard deviation */
    const char *note;
} Drift;

/* drift.c. Recordings that were made in turns have no shift. */
Drift estimate_drift(const Recording *old, const Recording *new, Pairs pairs, bool in_turns, Arena *arena);
/* How much slower its nodes commonly were when the machine was slow than at their fastest. */
double swing_of(const Recording *recording, Arena *arena);
double fastest_total(const Recording *recording);
double least_that_counts(const Recording *recording); /* in seconds */

#endif

/* Checking many seeds, and telling of those that fail. */
#ifndef TESTS_DIFFERENTIAL_SWEEP_H
#define TESTS_DIFFERENTIAL_SWEEP_H

#include "differential/routes.h"

typedef struct {
    int64_t graphs, nodes, unrunnable, vacuous, with_slack, failures, declined[DESTINATIONS];
    int64_t graphs_with[OP_COUNT]; /* that the outputs need */
} Tally;

/* Checks each seed on its routes, in child processes so that a crash is a failure like any other. Prints each
 * failure with its graph, shrunk. */
Tally sweep(uint64_t first, uint64_t count, int jobs);

void tally_add(Tally *sum, const Tally *more);

#endif

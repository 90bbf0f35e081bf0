/* Making a graph that fails smaller, while it still fails. */
#ifndef TESTS_DIFFERENTIAL_SHRINK_H
#define TESTS_DIFFERENTIAL_SHRINK_H

#include "support/random_graphs.h"

/* The graph has its text, feeds, outputs and pins, and is still to be loaded. */
typedef bool StillFails(RandomGraph *graph, void *context);

/* The result lives in the graph's arena, and is not loaded either. */
RandomGraph shrink(const RandomGraph *graph, StillFails *still_fails, void *context);

/* Its text, and as comments its feeds and pins. */
const char *graph_report(const RandomGraph *graph);

#endif

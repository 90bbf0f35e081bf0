/* The ways that a random graph takes through graphopt. docs/testing.md describes them. */
#ifndef TESTS_DIFFERENTIAL_ROUTES_H
#define TESTS_DIFFERENTIAL_ROUTES_H

#include "differential/expectation.h"
#include "rewriters/pass.h"

typedef enum { TO_A_FILE, TO_A_BACK_END, TO_THE_OTHER_FORMAT, DESTINATIONS } Destination;

typedef struct {
    gopt_optimize_options options;
    bool gives_examples, asks_verifier;
    const Pass *planted; /* may be named in the options too */

    const char
        *extension; /* the result is written so, read again and run on the reference kernels; or else */
    const char *backend, *precision, *isa;
    bool fenced, unplanned;
} Route;

/* The seed decides the graph, its format and its routes. */
RandomGraph graph_for(uint64_t seed, Arena *arena);
Route route_for(const RandomGraph *graph, Destination destination);
const char *route_text(const Route *route, Arena *arena);

bool draws_numbers(const RandomGraph *graph); /* each runtime has its own generator */
gopt_inputs *graph_inputs(const RandomGraph *graph);
Status route_optimize(Pipeline *pipeline, const Route *route, const RandomGraph *graph, Error *err);

/* GOPT_OK if the route ends in the expected results, GOPT_UNSUPPORTED if graphopt rightly declined it, and
 * otherwise GOPT_MISMATCH. */
Status route_check(const Route *route, Expectation *expectation, Error *err);

#endif

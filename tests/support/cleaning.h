/* Running the pass "cleanup" alone. */
#ifndef TESTS_SUPPORT_CLEANING_H
#define TESTS_SUPPORT_CLEANING_H

#include "support/testing.h"

#include "graphopt/optimize.h"

/* The result lives as long as `arena`. */
const gopt_optimization *run_cleanup(const Model *model, Arena *arena);

/* Also checks that the pass did not give up, and that a second run changes nothing. */
Model *cleaned_unverified(const Model *model, Arena *arena);
/* And that the results are the same on the reference kernels. */
Model *cleaned(const Model *model);

/* The ops of a graph but for its inputs and constants, in order, as in "Conv If{Relu}{} Add+": a + for each
 * control edge. */
const char *outline(const Graph *graph);

void assert_cleans_to(const char *text, const char *ops);
void assert_stays(const char *text);

#endif

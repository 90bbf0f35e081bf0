/* What the reference kernels make of a random graph, and how far a right answer may be from that. */
#ifndef TESTS_DIFFERENTIAL_EXPECTATION_H
#define TESTS_DIFFERENTIAL_EXPECTATION_H

#include "support/random_graphs.h"

typedef struct {
    const RandomGraph *graph;
    const Tensor **outputs;
    double tolerance; /* an element may be off by this share of its tensor's largest, and by its slack */
    double **slack;   /* by output and element; NULL until it is needed */
    bool used_slack;
} Expectation;

/* Stops a run with GOPT_MISMATCH at a tensor that is not of the type that was inferred or declared for it. */
extern const Observer type_checker;

Status expectation_make(Expectation *expectation, const RandomGraph *graph, Error *err);

/* How far each element of an output moves when every op rounds a little differently. That is far behind a
 * threshold or a cancellation, and next to nothing elsewhere. */
const double *expectation_slack(Expectation *expectation, int output);

/* GOPT_MISMATCH unless the session, which has run `model`, gave what is expected. */
Status expectation_check(Expectation *expectation, const Model *model, const Session *session, Error *err);

#endif

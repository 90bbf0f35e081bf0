/* Whole tasks through the public API, to be starved of memory or run side by side. They assert nothing, and
 * keep no state. */
#ifndef TESTS_LIMITS_JOBS_H
#define TESTS_LIMITS_JOBS_H

#include "graph/error.h"

#include <stdint.h>

typedef struct {
    const char *folder; /* the job's own, to write in */
    uint64_t digest;    /* of all that it computed, times aside */
    Error err;
} Work;

typedef struct {
    const char *name;
    Status (*run)(Work *work);
} Job;

extern const Job jobs[]; /* up to one without a name */

#endif

/* A back end is a table of functions. What it does not take, the reference kernels run. */
#ifndef EXECUTOR_BACKEND_H
#define EXECUTOR_BACKEND_H

#include "executor/kernel.h"

typedef struct {
    const char *name;
    /* `state` and all that hangs on it belong to `arena`. */
    Status (*open)(void **state, Arena *arena, int threads, Error *err);
    /* Leaves `*taken` false, and the results alone, for a call that it has no kernel for. */
    Status (*run)(void *state, Call *call, bool *taken);
} Backend;

extern const Backend reference_backend;

#endif

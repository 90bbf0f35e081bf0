/* Calling a host's callbacks, any of which may be NULL. */
#ifndef GRAPH_CALLBACKS_H
#define GRAPH_CALLBACKS_H

#include "graph/error.h"
#include "graphopt/callbacks.h"

static inline Status check_cancel(gopt_cancel *cancel, void *context, Error *err)
{
    return cancel && cancel(context) ? FAIL(err, GOPT_CANCELLED, "cancelled") : GOPT_OK;
}

/* For any options that have a `log` and a `context`. The line is made as harmless as an error's. */
#define LOG(options, level, ...)                                                                             \
    do {                                                                                                     \
        Error line;                                                                                          \
        if ((options)->log) {                                                                                \
            error_set(&line, __VA_ARGS__);                                                                   \
            (options)->log((options)->context, level, line.message);                                         \
        }                                                                                                    \
    } while (0)

#endif

/* A device with memory of its own, which is offered each call before the back end is.
 *
 * Every tensor keeps its place in the host's memory, and is known by that address. A result that the
 * accelerator makes is *away*: its place on the host holds nothing until the session fetches it. */
#ifndef EXECUTOR_ACCELERATOR_H
#define EXECUTOR_ACCELERATOR_H

#include "executor/kernel.h"

typedef struct {
    /* `state` and all that hangs on it belong to `arena`. */
    Status (*open)(void **state, Arena *arena, const void *settings, Error *err);

    /* Whether that operand may be away when the node is offered. No shape rule reads the elements of one. */
    bool (*takes_away)(const Node *node, int slot);

    /* Nothing is away when a run begins. Work may be put off until the next fetch, unless it is `watched`. */
    Status (*begin)(void *state, bool watched, Error *err);
    Status (*run)(void *state, Call *call, bool *taken); /* as a back end's */
    Status (*finish)(void *state, Error *err);           /* waits for all the work */

    /* Brings back those that are away, and says whether there were any. Some may be NULL. */
    Status (*fetch)(void *state, const Tensor *const *tensors, int count, bool *any, Error *err);
    void (*forget)(void *state, const void *data); /* the host's memory there is free, or will change */
} Accelerator;

#endif

/* Aligned memory that is kept from run to run, and grows when it has to. */
#ifndef EXECUTOR_CPU_SPACE_H
#define EXECUTOR_CPU_SPACE_H

#include "graph/arena.h"

typedef struct {
    void *data;
    size_t size;
} Space;

/* Neither clears nor keeps the contents. */
Status space_reserve(Space *space, size_t size, Error *err);
void space_release(void *space); /* fits arena_defer() */

#endif

/* What the public API is made of: objects that own an arena, and option structs that may grow. */
#ifndef GRAPH_HANDLE_H
#define GRAPH_HANDLE_H

#include "graph/arena.h"

typedef Status Filler(void *object, Arena *arena, const void *request, Error *err);

/* Makes a zeroed object in a new arena and fills it under arena_try(). `out` points to the object's pointer.
 */
Status handle_make(void *out, size_t size, Filler *fill, const void *request, Error *err);
Status handle_extend(void *object, Filler *fill, const void *request, Error *err);
void handle_free(void *object);

/* For work that hands nothing out; `fill` gets no object. */
Status with_arena(Filler *fill, const void *request, Error *err);

/* Copies options from a caller built against any release; what it lacks is zero. */
Status options_read(void *options, size_t size, const void *given, Error *err);

#endif

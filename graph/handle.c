#include "graph/handle.h"

#include <string.h>

typedef struct {
    Arena *arena;
    _Alignas(16) char object[];
} Handle;

typedef struct {
    Arena *arena;
    void *object;
    size_t size; /* of the object, if it is still to be made */
    Filler *fill;
    const void *request;
    Error *err;
} Filling;

static Arena *arena_of(const void *object)
{
    return ((const Handle *)((const char *)object - offsetof(Handle, object)))->arena;
}

static Status run_filler(void *context)
{
    Filling *filling = context;
    if (filling->size) {
        Handle *handle = arena_alloc(filling->arena, 1, sizeof(Handle) + filling->size);
        handle->arena = filling->arena;
        filling->object = handle->object;
    }
    return filling->fill ? filling->fill(filling->object, filling->arena, filling->request, filling->err)
                         : GOPT_OK;
}

static Status fill_guarded(Filling *filling)
{
    if (!filling->arena)
        return FAIL(filling->err, GOPT_NO_MEMORY, "out of memory");
    return arena_try(filling->arena, run_filler, filling, filling->err);
}

Status handle_make(void *out, size_t size, Filler *fill, const void *request, Error *err)
{
    Filling filling = {arena_new(), NULL, size, fill, request, err};
    Status status = fill_guarded(&filling);
    if (status != GOPT_OK) {
        arena_free(filling.arena);
        filling.object = NULL;
    }
    memcpy(out, &filling.object, sizeof filling.object);
    return status;
}

Status handle_extend(void *object, Filler *fill, const void *request, Error *err)
{
    return fill_guarded(&(Filling){arena_of(object), object, 0, fill, request, err});
}

void handle_free(void *object)
{
    if (object)
        arena_free(arena_of(object));
}

Status with_arena(Filler *fill, const void *request, Error *err)
{
    Filling filling = {arena_new(), NULL, 0, fill, request, err};
    Status status = fill_guarded(&filling);
    arena_free(filling.arena);
    return status;
}

Status options_read(void *options, size_t size, const void *given, Error *err)
{
    memset(options, 0, size);
    if (!given)
        return GOPT_OK;
    size_t given_size = *(const size_t *)given;
    if (given_size < sizeof given_size)
        return FAIL(err, GOPT_USAGE, "the options do not start with their size");
    for (size_t i = size; i < given_size; i++)
        if (((const char *)given)[i])
            return FAIL(err, GOPT_UNSUPPORTED, "an option is set that needs a later release of graphopt");
    memcpy(options, given, given_size < size ? given_size : size);
    return GOPT_OK;
}

/* The memory of a run: buffers that count their holders, and are used again once the last lets go. */
#ifndef EXECUTOR_BUFFERS_H
#define EXECUTOR_BUFFERS_H

#include "graph/tensor.h"

typedef struct Pool Pool;
typedef struct Buffer Buffer;
typedef struct Variable Variable;

/* A tensor, and a claim on its memory. The elements never change while it has several holders. */
typedef struct {
    Tensor tensor;
    Buffer *buffer; /* NULL if the memory outlives the run */
    Variable
        *variable; /* set for a reference, which stands for whatever the variable holds when it is read */
    bool live;     /* false: holds nothing, as in a branch that was not taken */
} Held;

/* The data of a DT_SEQUENCE tensor. */
typedef struct {
    int64_t count;
    Held at[];
} Sequence;

/* An unplanned pool gives memory back instead of using it again. It never holds more than `limit` bytes. */
Pool *pool_new(Arena *arena, bool unplanned, int64_t limit);
void pool_watch(Pool *pool, void (*freed)(void *context, const void *data), void *context);

/* A run that fails lets go of nothing. So each run starts by forgetting every claim, renewing those that
 * last, and collecting the rest. */
void pool_forget(Pool *pool);
void held_renew(const Held *held);
void pool_collect(Pool *pool);

/* Each of these first lets go of what `held` had. Types that are not numbers get no data. */
Status held_allocate(Held *held, Pool *pool, const Type *type, Error *err); /* not cleared */
Status held_copy(Held *held, Pool *pool, const Tensor *tensor, Error *err);
Status held_sequence(Held *held, Pool *pool, int64_t count, Error *err); /* of items that hold nothing yet */
void held_constant(Held *held, const Tensor *tensor, Arena *arena);      /* copied only if misaligned */
void held_share(Held *held, const Held *source);
void held_share_part(Held *held, const Held *source, const Type *type, int64_t offset); /* in bytes */
bool held_alone(const Held *held); /* nothing else has a claim on its memory */
void held_release(Held *held);

#endif

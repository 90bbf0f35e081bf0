#include "executor/buffers.h"

#include "executor/heap.h"
#include "executor/memory_limit.h"

#include <stdlib.h>
#include <string.h>

/* Small buffers come in grades that double, and keep their memory. The last grade borrows it, in any size. */
enum { BORROWING = 9, LARGEST_SMALL = TENSOR_ALIGNMENT << (BORROWING - 1) };

struct Buffer {
    Pool *pool;
    Buffer *next, *next_idle;
    int64_t holders;
    int grade;
    bool is_sequence;
    char *data; /* NULL while a borrowing buffer is idle */
    int64_t bytes;
    _Alignas(TENSOR_ALIGNMENT) char own[];
};

struct Pool {
    Buffer *all, *idle[BORROWING + 1];
    Heap *heap; /* NULL if unplanned */
    int64_t bytes, limit;
    void (*freed)(void *context, const void *data); /* or NULL */
    void *context;
};

static int grade_for(const Pool *pool, int64_t bytes)
{
    int grade = pool->heap && bytes <= LARGEST_SMALL ? 0 : BORROWING;
    while (grade < BORROWING && TENSOR_ALIGNMENT << grade < bytes)
        grade++;
    return grade;
}

static void pool_free(void *object)
{
    Pool *pool = object;
    for (Buffer *buffer = pool->all, *next; buffer; buffer = next) {
        next = buffer->next;
        if (!pool->heap)
            free(buffer->data);
        free(buffer);
    }
}

Pool *pool_new(Arena *arena, bool unplanned, int64_t limit)
{
    Pool *pool = NEW(arena, Pool);
    pool->limit = limit;
    pool->heap = unplanned ? NULL : heap_new(arena);
    arena_defer(arena, pool_free, pool);
    return pool;
}

void pool_watch(Pool *pool, void (*freed)(void *context, const void *data), void *context)
{
    pool->freed = freed;
    pool->context = context;
}

static bool borrow_memory(Buffer *buffer, int64_t bytes)
{
    Pool *pool = buffer->pool;
    if (bytes > pool->limit - pool->bytes)
        return false;
    buffer->data = pool->heap ? heap_take(pool->heap, bytes)
                              : aligned_alloc(TENSOR_ALIGNMENT, (bytes | (TENSOR_ALIGNMENT - 1)) + 1);
    buffer->bytes = buffer->data ? bytes : 0;
    pool->bytes += buffer->bytes;
    return buffer->data != NULL;
}

static void make_idle(Buffer *buffer)
{
    Pool *pool = buffer->pool;
    if (pool->freed && buffer->data)
        pool->freed(pool->context, buffer->data);
    buffer->next_idle = pool->idle[buffer->grade];
    pool->idle[buffer->grade] = buffer;
    if (buffer->grade != BORROWING) {
        ASAN_POISON_MEMORY_REGION(buffer->data, buffer->bytes);
    } else if (buffer->data) {
        if (pool->heap)
            heap_give(pool->heap, buffer->data, buffer->bytes);
        else
            free(buffer->data);
        pool->bytes -= buffer->bytes;
        buffer->data = NULL;
    }
}

static bool add_idle(Pool *pool, int grade)
{
    int64_t bytes = grade == BORROWING ? 0 : TENSOR_ALIGNMENT << grade;
    Buffer *buffer =
        pool->bytes + bytes > pool->limit ? NULL : aligned_alloc(TENSOR_ALIGNMENT, sizeof *buffer + bytes);
    if (!buffer)
        return false;
    *buffer = (Buffer){.pool = pool,
                       .next = pool->all,
                       .grade = grade,
                       .data = grade == BORROWING ? NULL : buffer->own,
                       .bytes = bytes};
    pool->all = buffer;
    pool->bytes += (int64_t)sizeof *buffer + bytes;
    make_idle(buffer);
    return true;
}

static Buffer *take(Pool *pool, int64_t bytes)
{
    int grade = grade_for(pool, bytes);
    if (bytes < 0 || (!pool->idle[grade] && !add_idle(pool, grade)))
        return NULL;
    Buffer *buffer = pool->idle[grade];
    if (grade == BORROWING && !borrow_memory(buffer, bytes))
        return NULL;
    pool->idle[grade] = buffer->next_idle;
    buffer->holders = 1;
    buffer->is_sequence = false;
    ASAN_UNPOISON_MEMORY_REGION(buffer->data, bytes);
    return buffer;
}

static Status refuse(const Pool *pool, const char *what, int64_t bytes, Error *err)
{
    int grade = grade_for(pool, bytes);
    int64_t needed = bytes < 0 || grade == BORROWING ? bytes : TENSOR_ALIGNMENT << grade;
    return refuse_memory(err, what, needed, pool->bytes, pool->limit);
}

void pool_forget(Pool *pool)
{
    for (Buffer *buffer = pool->all; buffer; buffer = buffer->next)
        buffer->holders = 0;
}

void held_renew(const Held *held)
{
    Buffer *buffer = held->buffer;
    if (!buffer || buffer->holders++ > 0 || !buffer->is_sequence)
        return;
    const Sequence *sequence = held->tensor.data;
    for (int64_t i = 0; i < sequence->count; i++)
        held_renew(&sequence->at[i]);
}

void pool_collect(Pool *pool)
{
    memset(pool->idle, 0, sizeof pool->idle);
    for (Buffer *buffer = pool->all; buffer; buffer = buffer->next)
        if (buffer->holders == 0)
            make_idle(buffer);
}

void held_release(Held *held)
{
    Buffer *buffer = held->buffer;
    if (buffer && --buffer->holders == 0) {
        Sequence *sequence = buffer->is_sequence ? held->tensor.data : NULL;
        for (int64_t i = 0; sequence && i < sequence->count; i++)
            held_release(&sequence->at[i]);
        make_idle(buffer);
    }
    *held = (Held){0};
}

void held_share(Held *held, const Held *source)
{
    Held copy = *source;
    if (copy.buffer)
        copy.buffer->holders++;
    held_release(held);
    *held = copy;
}

void held_share_part(Held *held, const Held *source, const Type *type, int64_t offset)
{
    held_share(held, source);
    held->tensor = (Tensor){*type, (char *)held->tensor.data + offset};
}

bool held_alone(const Held *held)
{
    return held->buffer && held->buffer->holders == 1;
}

Status held_allocate(Held *held, Pool *pool, const Type *type, Error *err)
{
    Held made = {.tensor.type = *type, .live = true};
    held_release(held);
    if (dtype_size(type->dtype) > 0) {
        made.buffer = take(pool, type_bytes(type));
        if (!made.buffer)
            return refuse(pool, type_text(type).chars, type_bytes(type), err);
        made.tensor.data = made.buffer->data;
    }
    *held = made;
    return GOPT_OK;
}

Status held_copy(Held *held, Pool *pool, const Tensor *tensor, Error *err)
{
    TRY(held_allocate(held, pool, &tensor->type, err));
    if (held->buffer && tensor_count(tensor) > 0)
        memcpy(held->tensor.data, tensor->data, tensor_bytes(tensor));
    return GOPT_OK;
}

Status held_sequence(Held *held, Pool *pool, int64_t count, Error *err)
{
    held_release(held);
    int64_t bytes =
        count >= 0 && count <= INT32_MAX ? (int64_t)(sizeof(Sequence) + count * sizeof(Held)) : -1;
    Buffer *buffer = take(pool, bytes);
    if (!buffer)
        return refuse(pool, "the sequence", bytes, err);
    Sequence *sequence = memset(buffer->data, 0, bytes);
    sequence->count = count;
    buffer->is_sequence = true;
    *held = (Held){.tensor = {TYPE_SCALAR(DT_SEQUENCE), sequence}, .buffer = buffer, .live = true};
    return GOPT_OK;
}

void held_constant(Held *held, const Tensor *tensor, Arena *arena)
{
    size_t size = dtype_size(tensor->type.dtype);
    void *data = tensor->data;
    if (size == 0)
        data = NULL;
    else if (tensor_count(tensor) == 0)
        data = arena_alloc(arena, 1, size);
    else if (!tensor_is_aligned(tensor))
        data = arena_copy(arena, data, tensor_bytes(tensor));
    held_release(held);
    *held = (Held){.tensor = {tensor->type, data}, .live = true};
}

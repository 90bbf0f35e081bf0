#include "executor/buffers.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Recycling would hide overruns and stale reads from the sanitizer. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
#endif

enum { ALIGNMENT = 64, GRADES_PER_DOUBLING = 4, GRADES = 54 * GRADES_PER_DOUBLING };

struct Buffer {
    Pool *pool;
    Buffer *next, *next_idle;
    int64_t holders;
    int grade;
    bool is_sequence;
    _Alignas(ALIGNMENT) char data[];
};

struct Pool {
    Buffer *all, *idle[GRADES];
    int64_t bytes, idle_bytes, limit;
};

/* Sizes come in grades a quarter apart, so that a buffer serves any tensor of nearly its size. */
static int64_t grade_bytes(int grade)
{
    return (int64_t)ALIGNMENT * (GRADES_PER_DOUBLING + grade % GRADES_PER_DOUBLING)
           << grade / GRADES_PER_DOUBLING;
}

static int grade_for(int64_t bytes)
{
    int grade = 0;
    while (grade_bytes(grade + GRADES_PER_DOUBLING) < bytes)
        grade += GRADES_PER_DOUBLING;
    while (grade_bytes(grade) < bytes)
        grade++;
    return grade;
}

static void free_idle(Pool *pool)
{
    for (Buffer **link = &pool->all; *link;) {
        Buffer *buffer = *link;
        if (buffer->holders > 0) {
            link = &buffer->next;
            continue;
        }
        *link = buffer->next;
        pool->bytes -= grade_bytes(buffer->grade);
        free(buffer);
    }
    memset(pool->idle, 0, sizeof pool->idle);
    pool->idle_bytes = 0;
}

static void pool_free(void *pool)
{
    pool_forget(pool);
    free_idle(pool);
}

Pool *pool_new(Arena *arena)
{
    Pool *pool = NEW(arena, Pool);
    /* The system may grant more than it has, and then kill the process that uses it. */
    int64_t machine = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    pool->limit = machine > 0 ? machine : INT64_C(1) << 40;
    arena_defer(arena, pool_free, pool);
    return pool;
}

static void make_idle(Buffer *buffer)
{
    Pool *pool = buffer->pool;
    buffer->next_idle = pool->idle[buffer->grade];
    pool->idle[buffer->grade] = buffer;
    pool->idle_bytes += grade_bytes(buffer->grade);
    ASAN_POISON_MEMORY_REGION(buffer->data, grade_bytes(buffer->grade));
}

static bool add_idle(Pool *pool, int grade)
{
    int64_t bytes = grade_bytes(grade);
    if (pool->idle_bytes > pool->limit / 8 || pool->bytes + bytes > pool->limit)
        free_idle(pool);
    if (pool->bytes + bytes > pool->limit)
        return false;
    Buffer *buffer = aligned_alloc(ALIGNMENT, sizeof *buffer + bytes);
    if (!buffer)
        return false;
    *buffer = (Buffer){.pool = pool, .next = pool->all, .grade = grade};
    pool->all = buffer;
    pool->bytes += bytes;
    make_idle(buffer);
    return true;
}

static Buffer *take(Pool *pool, int64_t bytes)
{
    if (bytes < 0 || bytes > pool->limit)
        return NULL;
    int grade = grade_for(bytes);
    if (!pool->idle[grade] && !add_idle(pool, grade))
        return NULL;
    Buffer *buffer = pool->idle[grade];
    pool->idle[grade] = buffer->next_idle;
    pool->idle_bytes -= grade_bytes(grade);
    buffer->holders = 1;
    buffer->is_sequence = false;
    ASAN_UNPOISON_MEMORY_REGION(buffer->data, bytes);
    return buffer;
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
    pool->idle_bytes = 0;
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

Status held_allocate(Held *held, Pool *pool, const Type *type, Error *err)
{
    Held made = {.tensor.type = *type, .live = true};
    held_release(held);
    if (dtype_size(type->dtype) > 0) {
        made.buffer = take(pool, type_bytes(type));
        if (!made.buffer)
            return FAIL(err, GOPT_NO_MEMORY, "%s does not fit in this machine's memory",
                        type_text(type).chars);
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
        return FAIL(err, GOPT_NO_MEMORY, "a sequence of %lld tensors does not fit in this machine's memory",
                    (long long)count);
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
    else if ((uintptr_t)data % size != 0)
        data = arena_copy(arena, data, tensor_bytes(tensor));
    held_release(held);
    *held = (Held){.tensor = {tensor->type, data}, .live = true};
}

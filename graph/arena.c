#include "graph/arena.h"

#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    ALIGNMENT = 16,
    FIRST_CHUNK = 1 << 12,
    LARGEST_CHUNK = 1 << 24,
    HUGE_PAGE = 1 << 21,
    LARGEST_KEPT = 1 << 23
};

/* AddressSanitizer sees overruns only between separate allocations. */
#ifdef __SANITIZE_ADDRESS__
enum { SHARE_CHUNKS = false };
#else
enum { SHARE_CHUNKS = true };
#endif

typedef struct Chunk {
    struct Chunk *next;
    _Alignas(ALIGNMENT) char bytes[];
} Chunk;

typedef struct Deferred {
    void (*release)(void *);
    void *object;
    struct Deferred *next;
} Deferred;

struct Arena {
    Chunk *chunks;
    char *free;
    size_t room, chunk_size;
    size_t taken, kept; /* in all since it was cleared; the size of the chunk that recycling left */
    Deferred *deferred;
    Arena *root, *parent, *child, *older, *younger;
    jmp_buf *handler; /* the root's */
};

static _Noreturn void run_out(const Arena *arena)
{
    longjmp(*arena->root->handler, 1);
}

Arena *arena_new(void)
{
    Arena *arena = calloc(1, sizeof *arena);
    if (arena)
        arena->root = arena;
    return arena;
}

Arena *arena_child(Arena *parent)
{
    Arena *arena = calloc(1, sizeof *arena);
    if (!arena)
        run_out(parent);
    *arena = (Arena){.root = parent->root, .parent = parent, .older = parent->child};
    if (parent->child)
        parent->child->younger = arena;
    parent->child = arena;
    return arena;
}

void arena_clear(Arena *arena)
{
    while (arena->child)
        arena_free(arena->child); // NOLINT(clang-analyzer-unix.Malloc): freeing a child unlinks it
    for (Deferred *deferred = arena->deferred; deferred; deferred = deferred->next)
        deferred->release(deferred->object);
    for (Chunk *chunk = arena->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        free(chunk);
    }
    arena->deferred = NULL;
    arena->chunks = NULL;
    arena->free = NULL;
    arena->room = arena->chunk_size = arena->taken = arena->kept = 0;
}

void arena_free(Arena *arena)
{
    if (!arena)
        return;
    arena_clear(arena);
    if (arena->older)
        arena->older->younger = arena->younger;
    if (arena->younger)
        arena->younger->older = arena->older;
    else if (arena->parent)
        arena->parent->child = arena->older;
    free(arena);
}

Status arena_try(Arena *arena, Status (*body)(void *context), void *context, Error *err)
{
    Arena *root = arena->root;
    jmp_buf here, *outer = root->handler;
    if (setjmp(here)) {
        root->handler = outer;
        return FAIL(err, GOPT_NO_MEMORY, "out of memory");
    }
    root->handler = &here;
    Status status = body(context);
    root->handler = outer;
    return status;
}

static char *add_chunk(Arena *arena, size_t size)
{
    Chunk *chunk = calloc(1, sizeof(Chunk) + size);
    if (!chunk)
        return NULL;
    chunk->next = arena->chunks;
    arena->chunks = chunk;
    return chunk->bytes;
}

void arena_recycle(Arena *arena)
{
    size_t wanted = arena->taken > arena->kept && arena->taken <= LARGEST_KEPT ? arena->taken : arena->kept;
    if (arena->taken <= arena->kept && !arena->child && !arena->deferred) {
        if (arena->taken)
            arena->free = memset(arena->free - arena->taken, 0, arena->taken);
    } else {
        arena_clear(arena);
        arena->free = SHARE_CHUNKS && wanted ? add_chunk(arena, wanted) : NULL;
        arena->kept = arena->free ? wanted : 0;
    }
    arena->room = arena->kept;
    arena->taken = 0;
}

/* Only graphs of tens of thousands of nodes fill such chunks, and walking them is mostly missing the TLB. */
static void ask_for_huge_pages(char *bytes, size_t size)
{
    size_t skipped = -(uintptr_t)bytes % HUGE_PAGE;
    if (size >= skipped + HUGE_PAGE)
        (void)madvise(bytes + skipped, (size - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}

static void *take(Arena *arena, size_t bytes)
{
    size_t size = bytes ? (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT : ALIGNMENT;
    arena->taken += size;
    if (size > arena->room) {
        if (!SHARE_CHUNKS || size > FIRST_CHUNK)
            return add_chunk(arena, bytes);
        size_t next = arena->chunk_size ? arena->chunk_size * 2 : FIRST_CHUNK;
        arena->chunk_size = next < LARGEST_CHUNK ? next : LARGEST_CHUNK;
        arena->free = add_chunk(arena, arena->chunk_size);
        arena->room = arena->free ? arena->chunk_size : 0;
        if (!arena->free)
            return NULL;
        ask_for_huge_pages(arena->free, arena->room);
    }
    arena->free += size;
    arena->room -= size;
    return arena->free - size;
}

void *arena_alloc(Arena *arena, size_t count, size_t size)
{
    const size_t beyond_any_machine = (size_t)1 << 39;
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > beyond_any_machine)
        run_out(arena);
    void *memory = take(arena, total);
    if (!memory)
        run_out(arena);
    return memory;
}

void arena_defer(Arena *arena, void (*release)(void *object), void *object)
{
    Deferred *deferred = take(arena, sizeof *deferred);
    if (!deferred) {
        release(object);
        run_out(arena);
    }
    *deferred = (Deferred){release, object, arena->deferred};
    arena->deferred = deferred;
}

void *arena_copy(Arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_alloc(arena, size, 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_string(Arena *arena, const char *text, size_t length)
{
    char *copy = arena_alloc(arena, length + 1, 1);
    return length ? memcpy(copy, text, length) : copy;
}

void *list_reserve(Arena *arena, void *items, int count, int *capacity, size_t size)
{
    if (count < *capacity)
        return items;
    if (count > INT_MAX / 2)
        run_out(arena);
    int grown = count ? count * 2 : 2;
    void *larger = arena_alloc(arena, grown, size);
    *capacity = grown;
    return count ? memcpy(larger, items, count * size) : larger;
}

static char *extend(Text *text, size_t size)
{
    if (!text->chars || text->length + size >= text->capacity) {
        size_t capacity = text->length * 2 + size + 1;
        char *larger = arena_alloc(text->arena, capacity, 1);
        if (text->chars)
            memcpy(larger, text->chars, text->length);
        text->chars = larger;
        text->capacity = capacity;
    }
    text->length += size;
    text->chars[text->length] = '\0';
    return text->chars + text->length - size;
}

void text_append(Text *text, const void *bytes, size_t size)
{
    char *end = extend(text, size);
    if (size)
        memcpy(end, bytes, size);
}

static void append_formatted(Text *text, const char *format, va_list arguments)
{
    char short_text[256]; /* most fit, and are formatted only once */
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(short_text, sizeof short_text, format, again);
    va_end(again);
    if (length < 0)
        run_out(text->arena);
    if ((size_t)length < sizeof short_text)
        text_append(text, short_text, length);
    else
        (void)vsnprintf(extend(text, length), (size_t)length + 1, format, arguments);
}

void text_printf(Text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    append_formatted(text, format, arguments);
    va_end(arguments);
}

char *arena_printf(Arena *arena, const char *format, ...)
{
    Text text = {.arena = arena};
    va_list arguments;
    va_start(arguments, format);
    append_formatted(&text, format, arguments);
    va_end(arguments);
    return text.chars;
}

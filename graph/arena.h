/* Memory that is freed all at once, and the growing lists and text that live in it.
 *
 * Allocation never returns NULL. When memory runs out it unwinds to the innermost arena_try() on the
 * arena's family (a root and its descendants). So code under arena_try() allocates from that family only,
 * and gives whatever else it holds (a mapping, a handle) to arena_defer(). One thread uses a family at a
 * time. */
#ifndef GRAPH_ARENA_H
#define GRAPH_ARENA_H

#include "graph/error.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct Arena Arena;

Arena *arena_new(void);            /* a root; NULL without memory */
Arena *arena_child(Arena *parent); /* scratch space, freed with its parent unless freed before */
void arena_clear(Arena *arena);    /* frees the contents and the children, and keeps the arena */
void arena_recycle(Arena *arena);  /* the same, but keeps memory enough to be filled alike again */
void arena_free(Arena *arena);
Status arena_try(Arena *arena, Status (*body)(void *context), void *context, Error *err);

/* Calls release(object) when the arena goes, latest first; or at once, if there is no memory to note it. */
void arena_defer(Arena *arena, void (*release)(void *object), void *object);

#define NOT_NULL __attribute__((returns_nonnull))

NOT_NULL void *arena_alloc(Arena *arena, size_t count, size_t size); /* zeroed, aligned to 16 */
NOT_NULL void *arena_copy(Arena *arena, const void *bytes, size_t size);
NOT_NULL char *arena_string(Arena *arena, const char *text, size_t length);
NOT_NULL char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2);

#define NEW(arena, T) ((T *)arena_alloc(arena, 1, sizeof(T)))
#define NEW_ARRAY(arena, T, count) ((T *)arena_alloc(arena, count, sizeof(T)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* A growing array, empty when zeroed. */
#define LIST(T)                                                                                              \
    struct {                                                                                                 \
        T *at;                                                                                               \
        int count, capacity;                                                                                 \
    }

NOT_NULL void *list_reserve(Arena *arena, void *items, int count, int *capacity, size_t size);

#define PUSH(arena, list, ...)                                                                               \
    ((list).at = list_reserve(arena, (void *)(list).at, (list).count, &(list).capacity, sizeof *(list).at),  \
     (list).at[(list).count] = (__VA_ARGS__), (void)(list).count++)

/* `item` points at each element in turn. The list must not grow meanwhile. */
#define EACH(item, list)                                                                                     \
    for (__typeof__(*(list).at) *item = (list).at; item && item < (list).at + (list).count; item++)

/* Growing text or bytes. Start with `Text text = {.arena = arena}`; `chars` ends in a NUL once written to. */
typedef struct {
    Arena *arena;
    char *chars;
    size_t length, capacity;
} Text;

void text_append(Text *text, const void *bytes, size_t size);
void text_printf(Text *text, const char *format, ...) PRINTF_LIKE(2);

#endif

/* Room for large tensors, cut from a few slabs. Freed neighbours merge, so the room that a run touches is
 * little more than what it needs at its fullest, and stays warm in the cache. */
#ifndef EXECUTOR_HEAP_H
#define EXECUTOR_HEAP_H

#include "graph/arena.h"

#include <stdint.h>

/* Recycling would hide overruns and stale reads from the sanitizer. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
#endif

enum { TENSOR_ALIGNMENT = 64 };

typedef struct Heap Heap;

Heap *heap_new(Arena *arena);
char *heap_take(Heap *heap, int64_t bytes); /* NULL without memory */
void heap_give(Heap *heap, char *data, int64_t bytes);

#endif

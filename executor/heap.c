#include "executor/heap.h"

#include <string.h>
#include <sys/mman.h>

/* A slab takes addresses, but no memory until it is touched. */
enum { SLAB_BYTES = 1 << 28 };

typedef struct {
    char *start;
    int64_t bytes;
} Room;

struct Heap {
    Arena *arena;
    LIST(Room) slabs;
    LIST(Room) holes; /* by address */
    int taken;
};

/* The gap keeps tensors of round sizes from competing for the same cache sets. */
static int64_t with_gap(int64_t bytes)
{
    return (bytes + TENSOR_ALIGNMENT - 1) / TENSOR_ALIGNMENT * TENSOR_ALIGNMENT +
           3 * (int64_t)TENSOR_ALIGNMENT;
}

/* The last bytes of a slab are in no hole, so that holes never merge across slabs. */
static void unmap(Room slab)
{
    ASAN_UNPOISON_MEMORY_REGION(slab.start, slab.bytes);
    munmap(slab.start, slab.bytes + TENSOR_ALIGNMENT);
}

static void heap_free(void *object)
{
    const Heap *heap = object;
    EACH (slab, heap->slabs)
        unmap(*slab);
}

Heap *heap_new(Arena *arena)
{
    Heap *heap = NEW(arena, Heap);
    heap->arena = arena;
    arena_defer(arena, heap_free, heap);
    return heap;
}

/* The index of the first hole at or after that address. */
static int hole_from(const Heap *heap, const char *address)
{
    int low = 0, high = heap->holes.count;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if ((uintptr_t)heap->holes.at[middle].start < (uintptr_t)address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void remove_hole(Heap *heap, int index)
{
    Room *hole = &heap->holes.at[index];
    memmove(hole, hole + 1, (--heap->holes.count - index) * sizeof *hole);
}

static void merge_with_next(Heap *heap, int index)
{
    if (index < 0 || index + 1 >= heap->holes.count)
        return;
    Room *hole = &heap->holes.at[index];
    if (hole->start + hole->bytes == hole[1].start) {
        hole->bytes += hole[1].bytes;
        remove_hole(heap, index + 1);
    }
}

static void add_hole(Heap *heap, Room room)
{
    int index = hole_from(heap, room.start);
    Room *hole = &heap->holes.at[index];
    memmove(hole + 1, hole, (heap->holes.count++ - index) * sizeof *hole);
    *hole = room;
    merge_with_next(heap, index);
    merge_with_next(heap, index - 1);
}

static void unmap_empty_slabs(Heap *heap)
{
    for (int i = heap->slabs.count - 1; i >= 0; i--) {
        Room slab = heap->slabs.at[i];
        int index = hole_from(heap, slab.start);
        if (index == heap->holes.count || memcmp(&heap->holes.at[index], &slab, sizeof slab) != 0)
            continue;
        remove_hole(heap, index);
        unmap(slab);
        heap->slabs.at[i] = heap->slabs.at[--heap->slabs.count];
    }
}

static bool add_slab(Heap *heap, int64_t bytes)
{
    heap->slabs.at =
        list_reserve(heap->arena, heap->slabs.at, heap->slabs.count, &heap->slabs.capacity, sizeof(Room));
    Room slab = {
        mmap(NULL, bytes + TENSOR_ALIGNMENT, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
        bytes};
    if (slab.start == MAP_FAILED)
        return false;
    madvise(slab.start, bytes, MADV_HUGEPAGE);
    heap->slabs.at[heap->slabs.count++] = slab;
    add_hole(heap, slab);
    return true;
}

static Room *tightest_hole(const Heap *heap, int64_t bytes)
{
    Room *best = NULL;
    EACH (hole, heap->holes)
        if (hole->bytes >= bytes && (!best || hole->bytes < best->bytes))
            best = hole;
    return best;
}

/* Giving back must not fail, so there is always space to note as many holes as there can be. */
static void reserve_holes(Heap *heap)
{
    int most = heap->taken + heap->slabs.count + 2;
    while (heap->holes.capacity <= most)
        heap->holes.at = list_reserve(heap->arena, heap->holes.at, heap->holes.capacity,
                                      &heap->holes.capacity, sizeof(Room));
}

char *heap_take(Heap *heap, int64_t bytes)
{
    int64_t size = with_gap(bytes);
    reserve_holes(heap);
    Room *hole = tightest_hole(heap, size);
    if (!hole) {
        unmap_empty_slabs(heap);
        if ((size < SLAB_BYTES && add_slab(heap, SLAB_BYTES)) || add_slab(heap, size))
            hole = tightest_hole(heap, size);
    }
    if (!hole)
        return NULL;
    char *data = hole->start;
    *hole = (Room){data + size, hole->bytes - size};
    if (hole->bytes == 0)
        remove_hole(heap, (int)(hole - heap->holes.at));
    heap->taken++;
    ASAN_POISON_MEMORY_REGION(data, size);
    ASAN_UNPOISON_MEMORY_REGION(data, bytes);
    return data;
}

void heap_give(Heap *heap, char *data, int64_t bytes)
{
    ASAN_POISON_MEMORY_REGION(data, with_gap(bytes));
    heap->taken--;
    add_hole(heap, (Room){data, with_gap(bytes)});
}

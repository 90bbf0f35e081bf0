#include "executor/cuda/memory.h"

#include <string.h>

static Status release(Memory *memory, Block *block, Error *err)
{
    Queue *queue = memory->queue;
    void *address = block->address;
    if (!address)
        return GOPT_OK;
    TRY(queue_let_go(queue, err));
    int i = memory->owned.count - 1;
    while (memory->owned.at[i] != address)
        i--;
    memory->owned.at[i] = memory->owned.at[--memory->owned.count];
    *block = (Block){0};
    return queue->calls->release(queue->device, ON_DEVICE, address, err);
}

Status memory_keep(Memory *memory, Block *block, int64_t bytes, Error *err)
{
    Queue *queue = memory->queue;
    if (block->bytes == bytes)
        return GOPT_OK;
    TRY(release(memory, block, err));
    PUSH(queue->arena, memory->owned, NULL); /* first, since the host's memory may run out too */
    void **address = &memory->owned.at[--memory->owned.count];
    TRY(queue->calls->allocate(queue->device, ON_DEVICE, bytes, address, err));
    memory->owned.count++;
    *block = (Block){*address, bytes};
    return GOPT_OK;
}

static Status release_idle(Memory *memory, Error *err)
{
    for (; memory->idle.count > 0; memory->idle.count--)
        TRY(release(memory, &memory->idle.at[memory->idle.count - 1], err));
    return GOPT_OK;
}

Status memory_restart(Memory *memory, Error *err)
{
    while (memory->leases.count > 0)
        memory_return(memory, &memory->leases.at[memory->leases.count - 1]);
    memory->reached = 0;
    TRY(release_idle(memory, err));
    return memory_keep(memory, &memory->arena, memory->planned, err);
}

void memory_note_finished_run(Memory *memory)
{
    memory->planned = memory->reached > memory->planned ? memory->reached : memory->planned;
}

static int64_t end_of_lease(const Memory *memory, int index)
{
    const Lease *lease = index < 0 ? NULL : &memory->leases.at[index];
    return lease ? lease->offset + aligned_for_device(lease->block.bytes) : 0;
}

/* The lease in front of which a new one goes. */
static int tightest_gap(const Memory *memory, int64_t bytes)
{
    int best = memory->leases.count;
    int64_t tightest = INT64_MAX;
    for (int i = 0; i < memory->leases.count; i++) {
        int64_t gap = memory->leases.at[i].offset - end_of_lease(memory, i - 1);
        if (gap >= bytes && gap < tightest) {
            best = i;
            tightest = gap;
        }
    }
    return best;
}

static Status take_apart(Memory *memory, Block *block, int64_t bytes, Error *err)
{
    EACH (idle, memory->idle) {
        if (idle->bytes == bytes) {
            *block = *idle;
            *idle = memory->idle.at[--memory->idle.count];
            return GOPT_OK;
        }
    }
    TRY(release_idle(memory, err));
    return memory_keep(memory, block, bytes, err);
}

Status memory_lease(Memory *memory, int64_t bytes, Lease *out, Error *err)
{
    int index = tightest_gap(memory, bytes);
    int64_t offset = end_of_lease(memory, index - 1), end = offset + bytes;
    *out = (Lease){.offset = offset, .apart = end > memory->arena.bytes};
    if (out->apart)
        TRY(take_apart(memory, &out->block, bytes, err));
    else
        out->block = (Block){(char *)memory->arena.address + offset, bytes};
    memory->reached = end > memory->reached ? end : memory->reached;
    PUSH(memory->queue->arena, memory->leases, *out);
    Lease *place = &memory->leases.at[index];
    memmove(place + 1, place, (memory->leases.count - 1 - index) * sizeof *place);
    *place = *out;
    return GOPT_OK;
}

void memory_return(Memory *memory, const Lease *lease)
{
    if (lease->apart)
        PUSH(memory->queue->arena, memory->idle, lease->block);
    Lease *last = &memory->leases.at[--memory->leases.count], *place = last;
    while (place->offset != lease->offset)
        place--;
    memmove(place, place + 1, (last - place) * sizeof *place);
}

void memory_close(Memory *memory)
{
    Error unheard;
    EACH (address, memory->owned)
        (void)memory->queue->calls->release(memory->queue->device, ON_DEVICE, *address, &unheard);
}

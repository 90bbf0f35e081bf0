/* The device's memory. A run's tensors get places in one arena, each in the tightest gap. The arena is as
 * large as the runs so far have needed, so the first only plans it: a tensor whose place lies beyond its end
 * makes do with a block of its own. */
#ifndef EXECUTOR_CUDA_MEMORY_H
#define EXECUTOR_CUDA_MEMORY_H

#include "executor/cuda/queue.h"

typedef struct {
    void *address;
    int64_t bytes;
} Block;

typedef struct {
    Block block;
    int64_t offset; /* of its place in the arena, whether or not it lies there */
    bool apart;
} Lease;

typedef struct {
    Queue *queue;
    LIST(void *) owned;
    Block arena;
    int64_t reached, planned; /* the furthest end of a place: in this run, and in those that finished */
    LIST(Lease) leases;       /* by offset */
    LIST(Block) idle;
} Memory;

/* For what outlives a run. A block of another size is released first. */
Status memory_keep(Memory *memory, Block *block, int64_t bytes, Error *err);

Status memory_restart(Memory *memory, Error *err); /* ends every lease */
Status memory_lease(Memory *memory, int64_t bytes, Lease *out, Error *err);
void memory_return(Memory *memory, const Lease *lease); /* work that is queued later may use it again */
void memory_note_finished_run(Memory *memory);
void memory_close(Memory *memory); /* the device must be idle */

#endif

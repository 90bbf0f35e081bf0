/* The device's copies of tensors, by the address of the host's. Start with `Twins twins = {arena}`. */
#ifndef EXECUTOR_CUDA_TWINS_H
#define EXECUTOR_CUDA_TWINS_H

#include "executor/cuda/memory.h"

typedef struct Twin {
    const void *host;
    Lease lease;
    bool away; /* the host's copy holds nothing yet */
    struct Twin *next;
} Twin;

enum { TWIN_CHAINS = 1024 };

typedef struct {
    Arena *arena;
    Twin *chains[TWIN_CHAINS], *spare;
} Twins;

Twin *twin_find(Twins *twins, const void *host); /* the latest, or NULL */
Twin *twin_add(Twins *twins, const void *host, Lease lease);
void twin_remove(Twins *twins, const Twin *twin);
void twins_clear(Twins *twins);

#endif

/* Philox 4x32-10 (Salmon and others, 2011), seeded and turned into floats as TensorFlow does it. */
#ifndef EXECUTOR_REFERENCE_PHILOX_H
#define EXECUTOR_REFERENCE_PHILOX_H

#include "executor/kernel.h"

enum { PHILOX_BLOCK = 4 };

typedef struct {
    uint64_t key, counter[2];
    uint32_t block[PHILOX_BLOCK];
    int unread; /* words at the end of `block` */
} Philox;

Philox philox_seeded(uint64_t seed, uint64_t seed2);
Philox philox_scrambled(uint64_t seed,
                        uint64_t seed2); /* for the stateless ops, whose seeds are often close */
void philox_skip(Philox *philox, uint64_t blocks);

uint32_t philox_word(Philox *philox);
double philox_uniform(Philox *philox, DType dtype); /* in [0, 1) */
void philox_normal_pair(Philox *philox, DType dtype, double pair[2]);

/* random.c. The part of the node's stream that belongs to this run. It is kept in the call's memo. */
Philox reserve_stream(Call *call, uint64_t draws);

#endif

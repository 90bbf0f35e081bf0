/* Getting past nodes that cannot run. In the original, such a node's operands are noted and its results made
 * up. In the optimized graph it must get the same operands, and gives the same results. So the regions
 * between such nodes are compared on their own. */
#ifndef VERIFIER_STAND_IN_H
#define VERIFIER_STAND_IN_H

#include "executor/guess.h"
#include "executor/session.h"
#include "verifier/pairing.h"

/* All the calls of one node. */
typedef struct {
    const Node *node;
    LIST(const Tensor **) calls; /* the operands of each */
    int replayed;
    uint64_t seed;
} Skipped;

typedef struct {
    Arena *arena;
    const Pairing *pairing;
    const Guess *guess;
    bool replaying, off_duty;
    Table by_key;
    LIST(Skipped *) skipped;
    size_t compared;
    double largest_error;
    int64_t memory_limit;
} StandIns;

void stand_ins_attach(StandIns *stand_ins, SessionOptions *options, const Pairing *pairing,
                      const Guess *guess, Arena *arena);

#endif

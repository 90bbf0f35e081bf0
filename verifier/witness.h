/* Comparing the tensors inside two runs, once their outputs have differed. */
#ifndef VERIFIER_WITNESS_H
#define VERIFIER_WITNESS_H

#include "executor/session.h"
#include "verifier/pairing.h"

typedef struct {
    const Pairing *pairing;
    Arena *arena;
    bool replaying;
    Table tensors; /* the original's, by name and by twin_key() */
    struct Sighting {
        enum { NOT_COMPARED, SAME, DIFFERENT } kind;
        const char *how;
        double error; /* if it is the same, as a share of its scale */
    } * sightings;    /* by the optimized graph's value ids */
    const Node *latest;

    /* Where rounding tipped a threshold or an arg-max the other way for a few elements, the optimized run
     * goes on with the original's. */
    int64_t ties;
    const Node *first_tie;
} Witness;

/* The observer serves both runs; `replaying` tells which. */
Observer witness_start(Witness *witness, const Pairing *pairing, Arena *arena);

/* The earliest tensor that differs and leads to `end`, or to the node at which the run stopped if that is
 * NULL, without coming right on the way; NULL if there is none. */
const Value *witness_first_difference(const Witness *witness, const Value *end, const char **how);

#endif

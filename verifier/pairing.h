/* Which input, output and node of one model is which of another. */
#ifndef VERIFIER_PAIRING_H
#define VERIFIER_PAIRING_H

#include "graph/ir.h"

typedef struct {
    const Model *original, *optimized;
    bool derived; /* passes made one from the other, so their nodes share records */
    int *inputs;  /* for each of the original's, the index of its twin; -1 if it has none */
    int *outputs;
    DType coarsest; /* of the original; see coarsest_float() */
} Pairing;

/* By place where one is derived from the other; otherwise by name, or by place if the names differ
 * throughout. */
Status pair_models(Pairing *pairing, const Model *original, const Model *optimized, Arena *arena, Error *err);

/* Equal for a node and its twin. */
const char *twin_key(const Pairing *pairing, const Node *node, Arena *arena);

#endif

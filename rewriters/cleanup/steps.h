/* The steps of the clean-up pass. Each works on one graph, and leaves its nodes in order and its facts true.
 */
#ifndef REWRITERS_CLEANUP_STEPS_H
#define REWRITERS_CLEANUP_STEPS_H

#include "graph/census.h"
#include "rewriters/pass.h"

typedef struct {
    PassRun *run;
    Graph *graph;
    Arena *scratch; /* cleared after each step */
    int64_t room;   /* the bytes by which the model's constants may still grow */
} Cleaner;

void resolve_switches(Cleaner *cleaner);
void remove_dead_code(Cleaner *cleaner);
void prune_controls(Cleaner *cleaner);
void bypass_identities(Cleaner *cleaner);
void fold_small_constants(Cleaner *cleaner);
void fold_large_constants(Cleaner *cleaner);
void merge_duplicates(Cleaner *cleaner);
void trim_interfaces(Cleaner *cleaner);

/* This one works on the whole model. */
void inline_bodies(PassRun *run, Arena *scratch);

/* Opens these calls of one graph whatever it gains. False if none of them can be opened. */
bool inline_calls(Nodes calls, Arena *scratch);

/* What `room` starts as. */
int64_t room_for_constants(const PassRun *run, Arena *scratch);

#endif

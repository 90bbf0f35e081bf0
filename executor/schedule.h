/* The order in which a graph's nodes run, and when each result has had its last reader. */
#ifndef EXECUTOR_SCHEDULE_H
#define EXECUTOR_SCHEDULE_H

#include "graph/ir.h"

typedef struct Frame Frame;
typedef struct Step Step;

/* A node, or all the turns of a loop made of Enter and Exit nodes. */
struct Step {
    const Node *node;
    Frame *loop;
    LIST(const Value *) spent; /* nothing reads these afterwards */

    Frame *within;
    LIST(Step *) waits_for;
    int visited, place;
    enum { STEP_NEW, STEP_OPEN, STEP_PLACED } state;
};

/* One turn of a loop, or a whole graph. An Enter runs before its loop and an Exit inside it. Whatever reads a
 * NextIteration runs before that does, and so sees the previous turn's value. */
struct Frame {
    LIST(Step *) steps;
    LIST(const Node *) first_values; /* the Enters that hold for one turn only */
    LIST(const Node *) next_values, exits;

    const char *name;
    Step step; /* its place in the frame around it */
    int depth;
    Table loops;
};

/* Takes only what the sink needs. `fed` tells by node id which Inputs have no use for their default, or is
 * NULL. */
Status schedule_graph(Frame **out, const Graph *graph, const bool *fed, Arena *arena, Error *err);

#endif

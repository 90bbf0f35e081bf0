/* Measured times in the layout problem. With them, every weight is in nanoseconds. */
#ifndef REWRITERS_LAYOUT_PRICES_H
#define REWRITERS_LAYOUT_PRICES_H

#include "graph/timings.h"
#include "rewriters/layout/problem.h"

struct Prices {
    const Timings *timings;
    Timings written; /* of the transposes that the model had before the passes, by the nodes that they read */
    Arena *arena;
    double fixed, per_byte; /* the seconds of a transpose: a line through those that were measured */
};

Prices *prices_new(const Timings *timings, const Model *model, Arena *arena);

/* `bytes` and `turns` are what the problem would assume without measurements. */
double transpose_nanoseconds(const Prices *prices, const Value *value, double bytes, double turns);

/* False unless the node was timed in both layouts. `saving` is what channels-last saves, in nanoseconds. */
bool layout_saving(const Prices *prices, const Node *node, double *saving);

/* choose_by_cuts(), where a node pays for taking the slower of its layouts. */
bool choose_by_prices(Problem *problem, bool probably_done);

#endif

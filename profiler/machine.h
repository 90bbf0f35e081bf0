/* How fast this machine is just now: the roofs of the roofline, and the yardsticks that tell a slower machine
 * from a slower model. */
#ifndef PROFILER_MACHINE_H
#define PROFILER_MACHINE_H

#include "graph/arena.h"
#include "profiler/spread.h"

/* The maxima are the peaks. All zero if it was not measured. */
typedef struct {
    Spread flops, bytes; /* per second */
} Machine;

typedef struct Gauge Gauge;

Gauge *gauge_new(int threads, Arena *arena);
void gauge_arithmetic(Gauge *gauge); /* takes a fraction of a millisecond, and leaves the caches alone */
void gauge_memory(Gauge *gauge);     /* takes milliseconds, and empties them */
Machine gauge_read(Gauge *gauge);    /* after both */

#endif

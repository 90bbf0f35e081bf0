/* How fast this machine is just now: the roofs of the roofline, and the yardsticks that tell a slower machine
 * from a slower model. */
#ifndef PROFILER_MACHINE_H
#define PROFILER_MACHINE_H

#include "graph/arena.h"
#include "profiler/spread.h"

/* Multiply-adds, copied bytes, and integer instructions: those lose most to a neighbour on the same core. */
enum { FLOPS_YARDSTICK, BYTES_YARDSTICK, INSTRUCTIONS_YARDSTICK, YARDSTICKS };

extern const char *const yardstick_names[YARDSTICKS];

typedef struct {
    Spread rates[YARDSTICKS]; /* per second; the maxima are the peaks */
} Machine;

static inline bool machine_was_measured(const Machine *machine)
{
    return machine->rates[FLOPS_YARDSTICK].maximum > 0;
}

typedef struct Gauge Gauge;

Gauge *gauge_new(int threads, Arena *arena);
void gauge_arithmetic(Gauge *gauge); /* takes a fraction of a millisecond, and leaves the caches alone */
void gauge_memory(Gauge *gauge);     /* takes milliseconds, and empties them */
Machine gauge_read(Gauge *gauge);    /* after both */

#endif

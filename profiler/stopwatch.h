/* The observer that times nodes on the host's clock. */
#ifndef PROFILER_STOPWATCH_H
#define PROFILER_STOPWATCH_H

#include "executor/inputs.h"
#include "profiler/device_clock.h"

typedef struct Stopwatch Stopwatch;

/* The profile will live in `arena`. `device` corrects the times of what ran on a GPU, or is NULL. */
Stopwatch *stopwatch_new(const Model *model, int most_laps, DeviceClock *device, Arena *arena);

/* One run of a warm session. Lap 0 notes shapes and work, and its times do not count; in the others the
 * observer does little but read the clock. */
Status stopwatch_lap(Stopwatch *watch, Session *session, const Feeds *feeds, Error *err);

/* After two laps or more. It frees the stopwatch. */
Profile *stopwatch_finish(Stopwatch *watch);

#endif

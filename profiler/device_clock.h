/* Node times from what a GPU recorded. A node that started kernels takes as long as they did, and any other
 * as long as it did on the host, less its wait for the device. Copies belong to no node's time. */
#ifndef PROFILER_DEVICE_CLOCK_H
#define PROFILER_DEVICE_CLOCK_H

#include "profiler/profile.h"
#include "profiler/recorder.h"

typedef struct DeviceClock DeviceClock;

/* It records until the arena goes. With `recorder` NULL it loads the CUPTI module. */
Status device_clock_start(DeviceClock **out, const Recorder *recorder, Arena *arena, Error *err);

/* Gives the host's time, from which the times below count. */
Status device_clock_begin_lap(DeviceClock *clock, double *origin, Error *err);

/* For an observer. `*sample` has been raised by `own`, the node's time on the host, and will be corrected. */
void device_clock_enter(DeviceClock *clock);
Status device_clock_leave(DeviceClock *clock, NodeCost *cost, double start, double own, double *sample,
                          Error *err);

/* Corrects the samples. `tracks` gets one for each stream, in `arena`, unless it is NULL. */
Status device_clock_end_lap(DeviceClock *clock, Tracks *tracks, int64_t *dropped, Arena *arena, Error *err);

#endif

/* Profiles several models in turns, so that a machine whose speed drifts treats them alike. */
#ifndef PROFILER_RACE_H
#define PROFILER_RACE_H

#include "executor/backends/backends.h"
#include "profiler/machine.h"
#include "profiler/profile.h"
#include "profiler/recorder.h"

typedef struct {
    const gopt_inputs *inputs; /* those that are not given are made up */
    RunOptions options;
    int iterations; /* for each model; 0: as many as `seconds` allow the slowest */
    double seconds;
    Machine *machine;         /* if set, it is measured between the runs */
    const Recorder *recorder; /* of an accelerator's work; NULL: CUPTI */
} Race;

/* The profiles keep their models alive. */
Status race_run(Profile **profiles, const Model *const *models, int count, const Race *race, Arena *arena,
                Error *err);

#endif

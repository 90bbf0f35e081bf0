#include "executor/cuda/engines.h"

#include <math.h>
#include <string.h>

enum { TIMED_RUNS = 3 };

struct KnownConvolution {
    Convolution convolution;
    Engines engines;
};

Status engines_find(void *context, const Convolution *convolution, Engines **out, Error *err)
{
    EngineCache *cache = context;
    Queue *queue = cache->queue;
    EACH (known, cache->known) {
        *out = &(*known)->engines;
        if (memcmp(&(*known)->convolution, convolution, sizeof *convolution) == 0)
            return GOPT_OK;
    }
    struct KnownConvolution *known = NEW(queue->arena, struct KnownConvolution);
    known->convolution = *convolution;
    *out = &known->engines;
    TRY(queue->calls->find_engines(queue->device, convolution, cache->wanted, *out, err));
    PUSH(queue->arena, cache->known, known);
    return GOPT_OK;
}

/* The first run loads the engine's kernels, so it does not count. */
static Status time_engine(const Queue *queue, void *plan, const Addresses *data, double *seconds, Error *err)
{
    for (int run = 0; run <= TIMED_RUNS; run++) {
        if (run == 1)
            TRY(queue->calls->start_timer(queue->device, err));
        TRY(queue->calls->convolve(queue->device, plan, data, err));
    }
    return queue->calls->stop_timer(queue->device, seconds, err);
}

Status engines_race(Queue *queue, Engines *engines, const Addresses *data, Error *err)
{
    TRY(queue_send(queue, err));
    int fastest = 0;
    double least = INFINITY;
    for (int i = 0; i < engines->count; i++) {
        double seconds = 0;
        TRY(time_engine(queue, engines->at[i].plan, data, &seconds, err));
        fastest = seconds < least ? i : fastest;
        least = fmin(least, seconds);
    }
    engines->at[0] = engines->at[fastest];
    engines->count = 1;
    return GOPT_OK;
}

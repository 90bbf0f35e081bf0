/* cuDNN's engines for the convolutions of a session. Equal convolutions share them. */
#ifndef EXECUTOR_CUDA_ENGINES_H
#define EXECUTOR_CUDA_ENGINES_H

#include "executor/cuda/queue.h"

typedef struct {
    Queue *queue;
    int wanted; /* for each convolution */
    LIST(struct KnownConvolution *) known;
} EngineCache;

/* The context is an EngineCache. */
Status engines_find(void *context, const Convolution *convolution, Engines **out, Error *err);

/* Runs each on these very tensors, and keeps the fastest. */
Status engines_race(Queue *queue, Engines *engines, const Addresses *data, Error *err);

#endif

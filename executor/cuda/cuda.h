/* The cuda back end: an accelerator in front of the cpu back end. docs/cuda.md describes it. */
#ifndef EXECUTOR_CUDA_CUDA_H
#define EXECUTOR_CUDA_CUDA_H

#include "executor/accelerator.h"
#include "executor/cuda/device.h"

typedef struct {
    Precision precision;
    const DeviceCalls *calls; /* NULL: the module's */
    bool takes_tiny_nodes;    /* even those that may be shape arithmetic */
} CudaSettings;

extern const Accelerator cuda_accelerator;

/* Loads the module, and asks it for a device. GOPT_UNSUPPORTED says what is missing. */
Status cuda_load(const DeviceCalls **out, Arena *scratch, Error *err);

#endif

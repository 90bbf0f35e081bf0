/* A device made of the host's memory. It runs the kernels' own bodies over their whole grids. Like a real one
 * it does its work late, not before it is waited for, and it fails the test if it is used against the rules.
 */
#ifndef TESTS_CUDA_DOUBLE_H
#define TESTS_CUDA_DOUBLE_H

#include "executor/cuda/device.h"

/* The table's functions take no context until a device is open, so there is one of these. */
extern struct Bench {
    int64_t failing_call; /* counted from 1; 0 for none */
    int64_t memory_limit; /* 0 for none */
    bool computes_nothing;
    /* Asked which convolutions have an engine, if set. */
    Status (*find_engines)(const Convolution *convolution, int wanted, Engines *out, Error *err);

    int64_t calls, held; /* `held`: devices, blocks and graphs */
    const char *failed;  /* the function that was made to */
    bool failed_in_capture;
    int strays; /* calls from a thread that the device was not attached to */
    struct Tally {
        int allocations, uploads, downloads, kernels, tiled, products, convolutions, fused, waits, replays;
        int slow_engines; /* convolutions that did not get the fastest of several */
    } tally;
    int64_t device_bytes;
} bench;

extern const DeviceCalls double_calls;

/* arithmetic.c */
void run_grid(const KernelJob *job, const Addresses *data);
void multiply_plainly(const MatrixProduct *product, const Addresses *data);
void convolve_plainly(const Convolution *convolution, const Addresses *data);

#endif

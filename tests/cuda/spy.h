/* Stands between the module and cuDNN's descriptors, through the linker's --wrap. */
#ifndef TESTS_CUDA_SPY_H
#define TESTS_CUDA_SPY_H

#include <cudnn.h>
#include <stdbool.h>

enum { SPY_ELEMENTS = 2048 }; /* the most in a tensor that it interprets */

extern struct Spy {
    int failing_call; /* counted from 1; 0 for none */
    cudnnStatus_t failure;
    /* Keeps the attributes. Executing the latest graph then computes, in floats on the host, what they mean
     * by cuDNN's documentation. */
    bool interprets;

    int calls, held;
    int plan_call;  /* the call that finalized the latest plan */
    unsigned notes; /* a bit for each numerical note of an engine that got a plan */
} spy;

#endif

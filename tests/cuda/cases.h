/* The cuda back end against the reference kernels, on whichever device: the double, or a real one. */
#ifndef TESTS_CUDA_CASES_H
#define TESTS_CUDA_CASES_H

#include "executor/cuda/cuda.h"
#include "support/cpu_cases.h"

enum { SKIPPED = 77 }; /* an exit status, to CTest */

/* Each list ends in NULL. The first two run on the device. */
extern const char *const product_cases[], *const kernel_cases[], *const cases_for_the_cpu[];

typedef struct {
    Runner runner;
    CudaSettings settings;
    Text left_to_cpu; /* the ops, each with a space after it */
} CudaRunner;

/* The caller closes its session, or else the end of the tests does. */
Status cuda_runner_open(CudaRunner **out, const Model *model, CudaSettings settings, Error *err);
void cuda_runner_close(CudaRunner *runner);

/* Runs each four times: the first plans the arena, the third captures a graph, and the fourth replays it. */
void check_cases_on(CudaSettings settings, const char *const *cases, bool on_device, double share_of_largest);
void check_special_values_on(CudaSettings settings);

#endif

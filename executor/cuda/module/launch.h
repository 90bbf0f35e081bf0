/* The one function of launch.cu. */
#ifndef EXECUTOR_CUDA_MODULE_LAUNCH_H
#define EXECUTOR_CUDA_MODULE_LAUNCH_H

#include "executor/cuda/kernels/jobs.h"

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C"
#endif
    cudaError_t
    launch_kernel(const KernelJob *job, const Addresses *data, cudaStream_t stream);

#endif

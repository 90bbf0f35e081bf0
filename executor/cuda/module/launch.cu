/* A kernel for each body. The jobs stay in the constant bank of the parameters, where they can be indexed. */
#include "executor/cuda/kernels/bodies.h"
#include "executor/cuda/module/launch.h"

#define DEFINE_KERNEL(id, name, Job)                                                                         \
    extern "C" __global__ void __launch_bounds__(BLOCK_THREADS) graphopt_##name(                             \
        const __grid_constant__ Job job, const __grid_constant__ Addresses data, int32_t phases)             \
    {                                                                                                        \
        extern __shared__ double shared[];                                                                   \
        Thread thread = {blockIdx.x, threadIdx.x, 0, shared};                                                \
        _Pragma("unroll 1") for (;;)                                                                         \
        {                                                                                                    \
            name##_body(&job, &data, thread);                                                                \
            if (++thread.phase == phases)                                                                    \
                return;                                                                                      \
            __syncthreads();                                                                                 \
        }                                                                                                    \
    }

EACH_KERNEL(DEFINE_KERNEL)

#define KERNEL_ADDRESS(id, name, Job) (const void *)graphopt_##name,

cudaError_t launch_kernel(const KernelJob *job, const Addresses *data, cudaStream_t stream)
{
    const void *const kernels[] = { EACH_KERNEL(KERNEL_ADDRESS) };
    /* Every member of the job's union starts where the first does. */
    void *parameters[] = {(void *)&job->map, (void *)data, (void *)&job->phases};
    return cudaLaunchKernel(kernels[job->kind], dim3(job->blocks), dim3(BLOCK_THREADS), parameters,
                            job->shared_bytes, stream);
}

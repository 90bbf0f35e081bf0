/* The module's own table, with the CUDA runtime, cuBLAS and cuDNN's handle replaced by the functions here.
 * They are compiled against NVIDIA's declarations, and any one of their calls can be made to fail. */
#include "cuda/double.h"
#include "executor/cuda/module/launch.h"
#include "executor/cuda/module/module.h"
#include "support/testing.h"

#include <cublas_v2.h>
#include <string.h>

extern const DeviceCalls gopt_module;

static struct Gpu {
    int driver, devices, failing_call;
    int calls, held;
    bool closing, failed;
    int current;
    cublasComputeType_t compute;
} gpu;

static bool fails(void)
{
    bool now = ++gpu.calls == gpu.failing_call && !gpu.closing;
    gpu.failed |= now;
    return now;
}

/* A call that fails leaves rubbish in its result. */
static bool make(void *out)
{
    bool failed = fails();
    memcpy(out, &(void *){failed ? (void *)&gpu.failed : &gpu}, sizeof(void *));
    gpu.held += !failed;
    return failed;
}

static bool unmake(const void *thing)
{
    assert_ptr_equal(thing, &gpu);
    gpu.held--;
    return fails();
}

static bool use(const void *thing)
{
    assert_ptr_equal(thing, &gpu);
    return fails();
}

// NOLINTBEGIN(misc-unused-parameters,readability-inconsistent-declaration-parameter-name)
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define STAND_IN(Result, error, name, failed, ...)                                                           \
    Result name(__VA_ARGS__)                                                                                 \
    {                                                                                                        \
        return (failed) ? (error) : 0;                                                                       \
    }
#define MEMORY(...) STAND_IN(cudaError_t, cudaErrorMemoryAllocation, __VA_ARGS__)
#define RUNTIME(...) STAND_IN(cudaError_t, cudaErrorUnknown, __VA_ARGS__)
#define BLAS(...) STAND_IN(cublasStatus_t, CUBLAS_STATUS_ALLOC_FAILED, __VA_ARGS__)
#define DNN(...) STAND_IN(cudnnStatus_t, CUDNN_STATUS_NOT_INITIALIZED, __VA_ARGS__)

MEMORY(cudaMalloc, make(out), void **out, size_t bytes)
MEMORY(cudaMallocHost, make(out), void **out, size_t bytes)
RUNTIME(cudaFree, unmake(memory), void *memory)
RUNTIME(cudaFreeHost, unmake(memory), void *memory)
RUNTIME(cudaMemcpyAsync, use(stream), void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
        cudaStream_t stream)
RUNTIME(cudaStreamCreateWithFlags, make(out), cudaStream_t *out, unsigned flags)
RUNTIME(cudaStreamDestroy, unmake(stream), cudaStream_t stream)
RUNTIME(cudaStreamSynchronize, use(stream), cudaStream_t stream)
RUNTIME(cudaStreamBeginCapture, use(stream), cudaStream_t stream, enum cudaStreamCaptureMode mode)
RUNTIME(cudaStreamEndCapture, make(out), cudaStream_t stream, cudaGraph_t *out)
RUNTIME(cudaGraphInstantiateWithFlags, make(out), cudaGraphExec_t *out, cudaGraph_t graph,
        unsigned long long flags)
RUNTIME(cudaGraphDestroy, unmake(graph), cudaGraph_t graph)
RUNTIME(cudaGraphExecDestroy, unmake(graph), cudaGraphExec_t graph)
RUNTIME(cudaGraphLaunch, use(stream), cudaGraphExec_t graph, cudaStream_t stream)
RUNTIME(cudaEventCreate, make(out), cudaEvent_t *out)
RUNTIME(cudaEventDestroy, unmake(event), cudaEvent_t event)
RUNTIME(cudaEventRecord, use(stream), cudaEvent_t event, cudaStream_t stream)
RUNTIME(cudaEventSynchronize, use(event), cudaEvent_t event)
RUNTIME(cudaEventElapsedTime, use(start), float *milliseconds, cudaEvent_t start, cudaEvent_t end)
RUNTIME(cudaDriverGetVersion, (*out = gpu.driver) < 0, int *out)
RUNTIME(cudaGetDevice, (*out = gpu.current, fails()), int *out)
RUNTIME(cudaSetDevice, (gpu.current = number, fails()), int number)
RUNTIME(launch_kernel, use(stream), const KernelJob *job, const Addresses *data, cudaStream_t stream)
BLAS(cublasCreate, make(out), cublasHandle_t *out)
BLAS(cublasDestroy, unmake(handle), cublasHandle_t handle)
BLAS(cublasSetStream, use(stream), cublasHandle_t handle, cudaStream_t stream)
BLAS(cublasSetWorkspace, use(memory), cublasHandle_t handle, void *memory, size_t bytes)
DNN(cudnnCreate, make(out), cudnnHandle_t *out)
DNN(cudnnDestroy, unmake(handle), cudnnHandle_t handle)
DNN(cudnnSetStream, use(stream), cudnnHandle_t handle, cudaStream_t stream)

const char *cublasGetStatusString(cublasStatus_t status)
{
    return "no resources";
}

cudaError_t cudaGetDeviceCount(int *count)
{
    *count = gpu.devices;
    return gpu.driver < CUDART_VERSION ? cudaErrorInsufficientDriver : *count ? 0 : cudaErrorNoDevice;
}

/* As BLAS defines it: the matrices are column-major, and each has a leading dimension. */
cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t op_a,
                                          cublasOperation_t op_b, int m, int n, int k, const void *alpha,
                                          const void *a, cudaDataType a_type, int lda, long long a_stride,
                                          const void *b, cudaDataType b_type, int ldb, long long b_stride,
                                          const void *beta, void *c, cudaDataType c_type, int ldc,
                                          long long c_stride, int count, cublasComputeType_t compute,
                                          cublasGemmAlgo_t algorithm)
{
    gpu.compute = compute;
    assert_true(a_type == CUDA_R_32F && b_type == CUDA_R_32F && c_type == CUDA_R_32F);
    assert_true(lda >= (op_a ? k : m) && ldb >= (op_b ? n : k) && ldc >= m);
    for (int at = 0; at < count * m * n; at++) {
        int matrix = at / m / n, i = at % m, j = at / m % n;
        const float *left = (const float *)a + matrix * a_stride,
                    *right = (const float *)b + matrix * b_stride;
        float sum = 0, *result = (float *)c + matrix * c_stride + i + j * ldc;
        for (int l = 0; l < k; l++)
            sum += left[op_a ? l + i * lda : i + l * lda] * right[op_b ? j + l * ldb : l + j * ldb];
        *result = *(const float *)alpha * sum + *(const float *)beta * *result;
    }
    return use(handle) ? CUBLAS_STATUS_EXECUTION_FAILED : 0;
}
// NOLINTEND(misc-unused-parameters,readability-inconsistent-declaration-parameter-name)

TEST(what_is_missing_is_named)
{
    gpu = (struct Gpu){0};
    assert_fails(gopt_module.open(&(Device *){NULL}, &err), GOPT_UNSUPPORTED, "no NVIDIA driver");
    gpu.driver = 12040;
    assert_fails(gopt_module.open(&(Device *){NULL}, &err), GOPT_UNSUPPORTED, "the driver is for CUDA 12.4");
    gpu.driver = CUDART_VERSION;
    assert_fails(gopt_module.open(&(Device *){NULL}, &err), GOPT_UNSUPPORTED, "no CUDA-capable device");
    assert_int_equal(gpu.calls, 0);
}

static Status use_every_call(Device *device, void **graph, Error *err)
{
    const DeviceCalls *calls = &gopt_module;
    TRY(calls->attach(device, err));
    for (MemoryKind kind = ON_DEVICE; kind <= PINNED_ON_HOST; kind++) {
        void *made = NULL;
        TRY(calls->allocate(device, kind, 1, &made, err));
        TRY(calls->release(device, kind, made, err));
    }
    TRY(calls->start_timer(device, err));
    TRY(calls->begin_capture(device, err));
    TRY(calls->upload(device, NULL, NULL, 1, err));
    TRY(calls->launch(device, &(KernelJob){0}, &(Addresses){0}, err));
    TRY(calls->multiply(device, &(MatrixProduct){0}, &(Addresses){0}, err));
    TRY(calls->download(device, NULL, NULL, 1, err));
    TRY(calls->end_capture(device, graph, err));
    TRY(calls->replay(device, *graph, err));
    TRY(calls->stop_timer(device, &(double){0}, err));
    TRY(calls->wait(device, err));
    void *done = *graph;
    *graph = NULL;
    return calls->drop_graph(device, done, err);
}

TEST(every_status_is_checked_and_nothing_leaks)
{
    int full = 0;
    for (int call = 1; call == 1 || gpu.failed; call++) {
        gpu = (struct Gpu){CUDART_VERSION, 1, call};
        Device *device = NULL;
        void *graph = NULL;
        Error err = {""};
        Status status = gopt_module.open(&device, &err);
        if (status == GOPT_OK)
            status = use_every_call(device, &graph, &err);
        assert_int_equal(status, gpu.failed ? GOPT_DEVICE_FAILED : GOPT_OK);
        full += strstr(err.message, "has no room for") != NULL;
        gpu.closing = true;
        if (graph)
            (void)gopt_module.drop_graph(device, graph, &err);
        if (device)
            gopt_module.close(device);
        assert_int_equal(gpu.held, 0);
    }
    assert_int_equal(full, 3);
}

TEST(a_device_stays_the_one_that_was_current_when_it_was_opened)
{
    Device *device;
    gpu = (struct Gpu){CUDART_VERSION, 3, .current = 2};
    assert_ok(gopt_module.open(&device, &err));
    gpu.current = 0;
    assert_ok(gopt_module.attach(device, &err));
    assert_int_equal(gpu.current, 2);
    gopt_module.close(device);
}

TEST(row_major_products_reach_cublas_rightly)
{
    enum { COUNT = 2, ROWS = 3, DEPTH = 4, COLUMNS = 5, ROOM = COUNT * DEPTH * COLUMNS };
    float a[ROOM], b[ROOM];
    for (int i = 0; i < ROOM; i++) {
        a[i] = (float)(i * i % 17);
        b[i] = (float)(i * 7 % 23);
    }
    Device *device;
    gpu = (struct Gpu){CUDART_VERSION, 1};
    assert_ok(gopt_module.open(&device, &err));
    for (int form = 0; form < 16; form++) {
        MatrixProduct product = {PRECISION_FP32, COUNT, ROWS, DEPTH, COLUMNS, form & 1, form >> 1 & 1};
        product.a_stride = form & 4 ? ROWS * DEPTH : 0;
        product.b_stride = form & 8 ? DEPTH * COLUMNS : 0;
        float actual[ROOM] = {1}, expected[ROOM] = {0};
        assert_ok(gopt_module.multiply(device, &product, &(Addresses){{actual, a, b}}, &err));
        multiply_plainly(&product, &(Addresses){{expected, a, b}});
        assert_memory_equal(actual, expected, sizeof actual);
        assert_int_equal(gpu.compute, CUBLAS_COMPUTE_32F);
    }
    gopt_module.close(device);
}

RUN_TESTS(cmocka_unit_test(what_is_missing_is_named),
          cmocka_unit_test(every_status_is_checked_and_nothing_leaks),
          cmocka_unit_test(a_device_stays_the_one_that_was_current_when_it_was_opened),
          cmocka_unit_test(row_major_products_reach_cublas_rightly))

/* The table of device.h, on the CUDA runtime and cuBLAS. */
#include "executor/cuda/module/launch.h"
#include "executor/cuda/module/module.h"

#include <cublas_v2.h>
#include <stdlib.h>

/* What cuBLAS asks for on Hopper. With a workspace of ours it allocates nothing during a capture. */
enum { BLAS_WORKSPACE_BYTES = 32 << 20 };

struct Device {
    int number;
    cudaStream_t stream;
    cudaEvent_t started, stopped;
    cublasHandle_t blas;
    void *blas_workspace;
    Dnn dnn;
};

static Status check(cudaError_t status, const char *what, Error *err)
{
    if (status == cudaSuccess)
        return GOPT_OK;
    (void)cudaGetLastError(); /* or the next library to ask would take it for its own */
    return FAIL(err, GOPT_DEVICE_FAILED, "%s failed on the GPU: %s", what, cudaGetErrorString(status));
}

static Status check_blas(cublasStatus_t status, const char *what, Error *err)
{
    if (status == CUBLAS_STATUS_SUCCESS)
        return GOPT_OK;
    return FAIL(err, GOPT_DEVICE_FAILED, "%s failed on the GPU: %s", what, cublasGetStatusString(status));
}

#define CUDA(function, ...) check(function(__VA_ARGS__), #function, err)
#define BLAS(function, ...) check_blas(function(__VA_ARGS__), #function, err)
#define DNN(function, ...) dnn_check(function(__VA_ARGS__), #function, err)

static Status probe(Error *err)
{
    int driver = 0, count = 0;
    if (cudaDriverGetVersion(&driver) == cudaSuccess && driver == 0)
        return FAIL(err, GOPT_UNSUPPORTED, "there is no GPU here: no NVIDIA driver is installed");
    cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaErrorInsufficientDriver)
        return FAIL(err, GOPT_UNSUPPORTED, "there is no GPU here for CUDA %d: the driver is for CUDA %d.%d",
                    CUDART_VERSION / 1000, driver / 1000, driver % 1000 / 10);
    if (status != cudaSuccess || count == 0)
        return FAIL(err, GOPT_UNSUPPORTED, "there is no GPU here: %s",
                    cudaGetErrorString(status == cudaSuccess ? cudaErrorNoDevice : status));
    return GOPT_OK;
}

/* There is nobody to tell of a failure here, and nothing else to try. */
static void close_device(Device *device)
{
    dnn_forget_plans(&device->dnn);
    if (device->dnn.handle)
        (void)cudnnDestroy(device->dnn.handle);
    if (device->blas)
        (void)cublasDestroy(device->blas);
    if (device->blas_workspace)
        (void)cudaFree(device->blas_workspace);
    if (device->started)
        (void)cudaEventDestroy(device->started);
    if (device->stopped)
        (void)cudaEventDestroy(device->stopped);
    if (device->stream)
        (void)cudaStreamDestroy(device->stream);
    free(device);
}

/* A new thread has no context either, and not all of cuDNN's engines would give it one. */
static Status attach(Device *device, Error *err)
{
    return CUDA(cudaSetDevice, device->number);
}

static Status allocate(Device *device, MemoryKind kind, int64_t bytes, void **out, Error *err)
{
    (void)device;
    cudaError_t status = kind == ON_DEVICE ? cudaMalloc(out, bytes) : cudaMallocHost(out, bytes);
    Status result = check(status, kind == ON_DEVICE ? "cudaMalloc" : "cudaMallocHost", err);
    if (status == cudaErrorMemoryAllocation)
        error_set(err, "%s has no room for %lld more bytes",
                  kind == ON_DEVICE ? "the GPU's memory" : "pinned memory", (long long)bytes);
    return result;
}

static Status release(Device *device, MemoryKind kind, void *memory, Error *err)
{
    (void)device;
    return kind == ON_DEVICE ? CUDA(cudaFree, memory) : CUDA(cudaFreeHost, memory);
}

/* A handle is noted only once it is made, since a failed call may leave anything in its place. */
static Status make_handles(Device *device, Error *err)
{
    Device made = {0};
    TRY(CUDA(cudaGetDevice, &device->number));
    TRY(CUDA(cudaStreamCreateWithFlags, &made.stream, cudaStreamNonBlocking));
    device->stream = made.stream;
    TRY(CUDA(cudaEventCreate, &made.started));
    device->started = made.started;
    TRY(CUDA(cudaEventCreate, &made.stopped));
    device->stopped = made.stopped;
    TRY(allocate(device, ON_DEVICE, BLAS_WORKSPACE_BYTES, &made.blas_workspace, err));
    device->blas_workspace = made.blas_workspace;
    TRY(BLAS(cublasCreate, &made.blas));
    device->blas = made.blas;
    TRY(DNN(cudnnCreate, &made.dnn.handle));
    device->dnn.handle = made.dnn.handle;

    TRY(DNN(cudnnSetStream, device->dnn.handle, device->stream));
    /* This resets the workspace, so it goes first. */
    TRY(BLAS(cublasSetStream, device->blas, device->stream));
    return BLAS(cublasSetWorkspace, device->blas, device->blas_workspace, BLAS_WORKSPACE_BYTES);
}

static Status open_device(Device **out, Error *err)
{
    TRY(probe(err));
    Device *device = calloc(1, sizeof *device);
    if (!device)
        return FAIL(err, GOPT_NO_MEMORY, "out of memory");
    Status status = make_handles(device, err);
    if (status == GOPT_OK)
        *out = device;
    else
        close_device(device);
    return status;
}

static Status find_engines(Device *device, const Convolution *convolution, int wanted, Engines *out,
                           Error *err)
{
    return dnn_find_engines(&device->dnn, convolution, wanted, out, err);
}

static Status upload(Device *device, void *to, const void *from, int64_t bytes, Error *err)
{
    return CUDA(cudaMemcpyAsync, to, from, bytes, cudaMemcpyHostToDevice, device->stream);
}

static Status download(Device *device, void *to, const void *from, int64_t bytes, Error *err)
{
    return CUDA(cudaMemcpyAsync, to, from, bytes, cudaMemcpyDeviceToHost, device->stream);
}

static Status launch(Device *device, const KernelJob *job, const Addresses *data, Error *err)
{
    return check(launch_kernel(job, data, device->stream), "cudaLaunchKernel", err);
}

/* cuBLAS is column-major, where the same bytes are the transposes: so it is asked for y' = b' a'. In the
 * lower precisions it rounds the factors itself. */
static Status multiply(Device *device, const MatrixProduct *product, const Addresses *data, Error *err)
{
    static const cublasComputeType_t computes[] = {[PRECISION_FP32] = CUBLAS_COMPUTE_32F,
                                                   [PRECISION_TF32] = CUBLAS_COMPUTE_32F_FAST_TF32,
                                                   [PRECISION_FP16] = CUBLAS_COMPUTE_32F_FAST_16F,
                                                   [PRECISION_BF16] = CUBLAS_COMPUTE_32F_FAST_16BF};
    const float one = 1, zero = 0;
    int rows = product->rows, depth = product->depth, columns = product->columns;
    return BLAS(cublasGemmStridedBatchedEx, device->blas, product->transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N,
                product->transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N, columns, rows, depth, &one, data->at[2],
                CUDA_R_32F, product->transpose_b ? depth : columns, product->b_stride, data->at[1],
                CUDA_R_32F, product->transpose_a ? rows : depth, product->a_stride, &zero, data->at[0],
                CUDA_R_32F, columns, (long long)rows * columns, product->count, computes[product->precision],
                CUBLAS_GEMM_DEFAULT);
}

static Status convolve(Device *device, void *plan, const Addresses *data, Error *err)
{
    return dnn_convolve(&device->dnn, plan, data, err);
}

static Status wait_for_stream(Device *device, Error *err)
{
    return CUDA(cudaStreamSynchronize, device->stream);
}

/* Thread-local, so that sessions on other threads may go on allocating. */
static Status begin_capture(Device *device, Error *err)
{
    return CUDA(cudaStreamBeginCapture, device->stream, cudaStreamCaptureModeThreadLocal);
}

static Status drop_graph(Device *device, void *graph, Error *err)
{
    (void)device;
    return CUDA(cudaGraphExecDestroy, graph);
}

static Status end_capture(Device *device, void **out, Error *err)
{
    cudaGraph_t graph = NULL;
    cudaGraphExec_t ready = NULL;
    TRY(CUDA(cudaStreamEndCapture, device->stream, &graph));
    Status status = CUDA(cudaGraphInstantiateWithFlags, &ready, graph, 0);
    if (status == GOPT_OK)
        *out = ready;
    Status destroyed = CUDA(cudaGraphDestroy, graph);
    return status == GOPT_OK ? destroyed : status;
}

static Status replay(Device *device, void *graph, Error *err)
{
    return CUDA(cudaGraphLaunch, graph, device->stream);
}

static Status start_timer(Device *device, Error *err)
{
    return CUDA(cudaEventRecord, device->started, device->stream);
}

static Status stop_timer(Device *device, double *seconds, Error *err)
{
    float milliseconds = 0;
    TRY(CUDA(cudaEventRecord, device->stopped, device->stream));
    TRY(CUDA(cudaEventSynchronize, device->stopped));
    TRY(CUDA(cudaEventElapsedTime, &milliseconds, device->started, device->stopped));
    *seconds = milliseconds * 1e-3;
    return GOPT_OK;
}

const DeviceCalls gopt_module = {
    .probe = probe,
    .open = open_device,
    .close = close_device,
    .attach = attach,
    .allocate = allocate,
    .release = release,
    .find_engines = find_engines,
    .upload = upload,
    .download = download,
    .launch = launch,
    .multiply = multiply,
    .convolve = convolve,
    .wait = wait_for_stream,
    .begin_capture = begin_capture,
    .end_capture = end_capture,
    .replay = replay,
    .drop_graph = drop_graph,
    .start_timer = start_timer,
    .stop_timer = stop_timer,
};

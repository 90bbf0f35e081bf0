#include "executor/cpu/cpu.h"

#include "executor/cpu/kernels.h"
#include "graph/cost.h"

#include <math.h>
#include <omp.h>

/* Below this many operations, waking other threads takes longer than the work. */
enum { WORK_WORTH_SHARING = 1 << 16, FLOPS_PER_STEP = 32 };

typedef struct {
    Dnn *dnn;
    int threads;
} Cpu;

static CpuKernel *const kernels[OP_COUNT] = {
    [OP_CONV] = cpu_conv,
    [OP_CONV_TRANSPOSE] = cpu_conv_transpose,
    [OP_CONV_FILTER_GRAD] = cpu_conv_filter_grad,
    [OP_MAX_POOL] = cpu_pool,
    [OP_AVG_POOL] = cpu_pool,
    [OP_GLOBAL_POOL] = cpu_global_pool,
    [OP_MAT_MUL] = cpu_mat_mul,
    [OP_GEMM] = cpu_gemm,
    [OP_CLIP] = cpu_clip,
    [OP_BIAS_ADD] = cpu_bias_add,
    [OP_TRANSPOSE] = cpu_transpose,
    [OP_CONCAT] = cpu_concat,
    [OP_PAD] = cpu_pad,
    [OP_REDUCE_SUM] = cpu_reduce,
    [OP_REDUCE_MEAN] = cpu_reduce,
    [OP_BATCH_NORM] = cpu_batch_norm,
    [OP_LAYER_NORM] = cpu_layer_norm,
    [OP_SOFTMAX] = cpu_softmax,
#define UNARY(id, ...) [OP_##id] = cpu_unary,
#define BINARY(id, ...) [OP_##id] = cpu_binary,
#include "executor/cpu/pointwise.def"
};

static Status open_cpu(void **state, Arena *arena, int threads, Error *err)
{
    (void)err;
    Cpu *cpu = *state = NEW(arena, Cpu);
    cpu->dnn = dnn_new(arena);
    cpu->threads = threads > 0 ? threads : omp_get_max_threads();
    return GOPT_OK;
}

/* Operands that are neither float32 nor integers, such as half-precision statistics, go to the reference. */
static bool fits_kernels(const Call *call)
{
    const Node *node = call->node;
    for (int slot = 0; slot < node->operands.count; slot++) {
        const Tensor *operand = call->in[slot];
        if (!operand)
            continue;
        bool may_be_integer =
            slot > 0 && kernels[node->op] != cpu_binary && dtype_is_integer(operand->type.dtype);
        if (operand->type.dtype == DT_F32 ? tensor_count(operand) == 0 : !may_be_integer)
            return false;
    }
    for (int port = 0; port < node->results.count; port++)
        if (call->out[port]->type.dtype != DT_F32 || type_count(&call->out[port]->type) <= 0)
            return false;
    return node->operands.count > 0;
}

static bool is_worth_sharing(const Call *call)
{
    const Node *node = call->node;
    const Type **in = NEW_ARRAY(call->scratch, const Type *, node->operands.count);
    const Type **out = NEW_ARRAY(call->scratch, const Type *, node->results.count);
    for (int slot = 0; slot < node->operands.count; slot++)
        in[slot] = call->in[slot] ? &call->in[slot]->type : NULL;
    for (int port = 0; port < node->results.count; port++)
        out[port] = &call->out[port]->type;
    double elements = (double)type_count(type_count(in[0]) > type_count(out[0]) ? in[0] : out[0]);
    return fmax(elements, node_flops(node, in, out) / FLOPS_PER_STEP) >= WORK_WORTH_SHARING;
}

typedef struct {
    Dnn *dnn;
    Call *call;
} Attempt;

static Status attempt_kernel(void *context)
{
    const Attempt *attempt = context;
    return kernels[attempt->call->node->op](attempt->dnn, attempt->call);
}

static Status run_cpu(void *state, Call *call, bool *taken)
{
    const Cpu *cpu = state;
    if (!kernels[call->node->op] || !fits_kernels(call))
        return GOPT_OK;
    /* oneDNN takes its number of threads from OpenMP. The host gets its own back, even if memory runs out. */
    int hosts_threads = omp_get_max_threads();
    omp_set_num_threads(is_worth_sharing(call) ? cpu->threads : 1);
    Status status = arena_try(call->scratch, attempt_kernel, &(Attempt){cpu->dnn, call}, call->err);
    omp_set_num_threads(hosts_threads);
    *taken = status != DECLINED;
    return *taken ? status : GOPT_OK;
}

const Backend cpu_backend = {"cpu", open_cpu, run_cpu};

#include "executor/cpu/cpu.h"

#include "executor/cpu/precision.h"
#include "graph/cost.h"

#include <math.h>
#include <omp.h>

/* Below this many operations, waking other threads takes longer than the work. */
enum { WORK_WORTH_SHARING = 1 << 16, FLOPS_PER_STEP = 32 };

static Status open_cpu(void **state, Arena *arena, int threads, Error *err)
{
    Cpu *cpu = *state = NEW(arena, Cpu);
    cpu->dnn = dnn_new(arena);
    cpu->threads = threads > 0 ? threads : omp_get_max_threads();
    arena_defer(arena, space_release, &cpu->workspace);
    arena_defer(arena, space_release, &cpu->changing_weights);
    return isa_choose(&cpu->isa, err);
}

static Status open_in_bf16(void **state, Arena *arena, int threads, Error *err)
{
    TRY(open_cpu(state, arena, threads, err));
    Cpu *cpu = *state;
    cpu->bf16 = true;
    for (int i = 0; i < COUNT_OF(cpu->rounded); i++)
        arena_defer(arena, space_release, &cpu->rounded[i]);
    return GOPT_OK;
}

/* Operands that are neither float32 nor integers, such as half-precision statistics, go to the reference. */
static bool fits_kernel(const struct CpuEntry *entry, const Call *call)
{
    const Node *node = call->node;
    for (int slot = 0; slot < node->operands.count; slot++) {
        const Tensor *operand = call->in[slot];
        if (!operand)
            continue;
        bool may_be_integer = slot > 0 && !entry->floats_only && dtype_is_integer(operand->type.dtype);
        if (operand->type.dtype == DT_F32 ? tensor_count(operand) == 0 && !(slot > 0 && entry->takes_empty)
                                          : !may_be_integer)
            return false;
    }
    for (int port = 0; port < node->results.count; port++)
        if (call->out[port]->type.dtype != DT_F32 ||
            type_count(&call->out[port]->type) < !(port > 0 && entry->takes_empty))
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
    Cpu *cpu;
    Call *call;
} Attempt;

static Status attempt_kernel(void *context)
{
    const Attempt *attempt = context;
    Cpu *cpu = attempt->cpu;
    CpuKernel *kernel = cpu->isa->entries[attempt->call->node->op].kernel;
    return cpu->bf16 ? run_in_bf16(kernel, cpu, attempt->call) : kernel(cpu, attempt->call);
}

static Status run_cpu(void *state, Call *call, bool *taken)
{
    Cpu *cpu = state;
    const struct CpuEntry *entry = &cpu->isa->entries[call->node->op];
    if (!entry->kernel || !(entry->any_types || fits_kernel(entry, call)))
        return GOPT_OK;
    /* oneDNN takes its number of threads from OpenMP. The host gets its own back, even if memory runs out. */
    int hosts_threads = omp_get_max_threads();
    omp_set_num_threads(is_worth_sharing(call) ? cpu->threads : 1);
    Status status = arena_try(call->scratch, attempt_kernel, &(Attempt){cpu, call}, call->err);
    omp_set_num_threads(hosts_threads);
    *taken = status != DECLINED;
    return *taken ? status : GOPT_OK;
}

const Backend cpu_backend = {"cpu", open_cpu, run_cpu};
const Backend cpu_bf16_backend = {"cpu", open_in_bf16, run_cpu};

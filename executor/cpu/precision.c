#include "executor/cpu/precision.h"

#include "executor/cpu/loops.h"

#include <string.h>

typedef struct {
    uint32_t *to;
    const char *from;
} Rounding;

/* To the nearest, and at a tie to the even one. A NaN must not carry into the sign or become infinite. */
static void round_share(const void *context, int64_t first, int64_t end)
{
    const Rounding *rounding = context;
    for (int64_t i = first; i < end; i++) {
        uint32_t bits;
        memcpy(&bits, rounding->from + i * sizeof bits, sizeof bits);
        bool is_nan = (bits & 0x7fffffff) > 0x7f800000;
        rounding->to[i] = (is_nan ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) & 0xffff0000;
    }
}

static bool is_packed(const Call *call, int slot)
{
    return call->packed && *call->packed >> slot & 1;
}

static Status emulate(CpuKernel *kernel, Cpu *cpu, const Call *call)
{
    const Tensor **in = arena_copy(call->scratch, call->in, call->node->operands.count * sizeof(Tensor *));
    Tensor factors[COUNT_OF(cpu->rounded)];
    for (int slot = 0; slot < COUNT_OF(factors); slot++) {
        if (is_packed(call, slot))
            continue;
        TRY(space_reserve(&cpu->rounded[slot], tensor_bytes(in[slot]), call->err));
        factors[slot] = (Tensor){in[slot]->type, cpu->rounded[slot].data};
        share_out(tensor_count(in[slot]), round_share, &(Rounding){factors[slot].data, in[slot]->data});
        in[slot] = &factors[slot];
    }
    Call rounded = *call;
    rounded.in = in;
    return kernel(cpu, &rounded);
}

static bool has_bf16_units(void)
{
#ifdef __x86_64__
    return __builtin_cpu_supports("avx512bf16");
#else
    return false;
#endif
}

Status run_in_bf16(CpuKernel *kernel, Cpu *cpu, Call *call)
{
    Op op = unfused(call->node).op;
    if (op != OP_CONV && op != OP_CONV_TRANSPOSE && op != OP_MAT_MUL && op != OP_GEMM)
        return kernel(cpu, call);
    cpu->on_bf16_units = op == OP_CONV && has_bf16_units() && !is_packed(call, 1);
    Status status = cpu->on_bf16_units ? kernel(cpu, call) : DECLINED;
    cpu->on_bf16_units = false;
    return status == DECLINED ? emulate(kernel, cpu, call) : status;
}

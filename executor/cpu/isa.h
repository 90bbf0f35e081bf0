/* The folder kernels/ is compiled once for each instruction set, and a session chooses one when it opens. */
#ifndef EXECUTOR_CPU_ISA_H
#define EXECUTOR_CPU_ISA_H

#include "executor/cpu/dnn.h"
#include "executor/cpu/space.h"

typedef struct Cpu Cpu;

/* GOPT_UNSUPPORTED, which needs no message, leaves the call to the reference kernel. */
#define DECLINED GOPT_UNSUPPORTED

typedef Status CpuKernel(Cpu *cpu, Call *call);

typedef struct {
    const char *name;
    bool (*is_supported)(void);
    const struct CpuEntry {
        CpuKernel *kernel;
        bool floats_only; /* otherwise the operands after the first may be integers */
        bool takes_empty; /* they, and the results after the first, may be empty */
        bool any_types;   /* the kernel sees to all that */
    } * entries;          /* by op */
} Isa;

/* What a session's kernels share. */
struct Cpu {
    const Isa *isa;
    Dnn *dnn;
    int threads;
    Space workspace;        /* for the kernel that is running */
    Space changing_weights; /* likewise, for weights that have to be packed on every run */

    bool bf16;
    bool on_bf16_units; /* the convolution that is running is for oneDNN, in bfloat16 */
    Space rounded[2];   /* otherwise its factors are here */
};

/* The instruction sets that this build has, best first, and NULL after the last. */
const Isa *isa_at(int index);

/* The one that GRAPHOPT_ISA names, or else the best that this processor has. */
Status isa_choose(const Isa **isa, Error *err);

#endif

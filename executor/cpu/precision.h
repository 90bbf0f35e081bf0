/* Products in bfloat16: their two factors are rounded to it, and the sums stay float32. */
#ifndef EXECUTOR_CPU_PRECISION_H
#define EXECUTOR_CPU_PRECISION_H

#include "executor/cpu/isa.h"

/* Any other op runs as it always does. */
Status run_in_bf16(CpuKernel *kernel, Cpu *cpu, Call *call);

#endif

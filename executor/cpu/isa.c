#include "executor/cpu/isa.h"

#include <stdlib.h>
#include <string.h>

extern const struct CpuEntry entries_portable[], entries_avx2[], entries_avx512[], entries_avx2x16[];

static bool always(void)
{
    return true;
}

#ifdef __x86_64__
static bool has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

static bool has_avx512(void)
{
    return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
}
#endif

static const Isa isas[] = {
#ifdef __x86_64__
    {"avx512", has_avx512, entries_avx512},
    {"avx2", has_avx2, entries_avx2},
#endif
#ifdef HAS_AVX2X16 /* the widths of AVX-512, slowly, so that they can be tested without it */
    {"avx2x16", has_avx2, entries_avx2x16},
#endif
    {"portable", always, entries_portable},
};

const Isa *isa_at(int index)
{
    return index < COUNT_OF(isas) ? &isas[index] : NULL;
}

Status isa_choose(const Isa **isa, Error *err)
{
    const char *wanted = getenv("GRAPHOPT_ISA");
    for (*isa = isas; *isa < isas + COUNT_OF(isas); ++*isa)
        if ((*isa)->is_supported() && (!wanted || !*wanted || strcmp((*isa)->name, wanted) == 0))
            return GOPT_OK;
    return FAIL(err, GOPT_USAGE,
                "GRAPHOPT_ISA must be portable, or avx2 or avx512 on a processor that has it, not '%s'",
                wanted);
}

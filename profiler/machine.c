#include "profiler/machine.h"

#include "graph/clock.h"

#include <math.h>
#include <omp.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

enum { CHAINS = 12, TURNS = 20000, FEWEST_BYTES = 64 << 20, MOST_BYTES = 256 << 20, SHARES = 64 };

struct Gauge {
    Arena *arena;
    int threads;
    char *memory; /* twice the last cache */
    size_t size;
    LIST(double) flops, bytes;
};

/* Enough independent multiply-adds to fill the pipelines. Gives their number of operations. */
#define ARITHMETIC(name, lanes)                                                                              \
    static double name(void)                                                                                 \
    {                                                                                                        \
        typedef float Vec __attribute__((vector_size(4 * (lanes))));                                         \
        volatile float half = 0.5F;                                                                          \
        Vec factor = half - (Vec){0}, sums[CHAINS];                                                          \
        _Pragma("GCC unroll 12") for (int i = 0; i < CHAINS; i++) sums[i] = half - (Vec){0};                 \
        for (int turn = 0; turn < TURNS; turn++) {                                                           \
            _Pragma("GCC unroll 12") for (int i = 0; i < CHAINS; i++) sums[i] = sums[i] * factor + factor;   \
        }                                                                                                    \
        volatile Vec kept;                                                                                   \
        _Pragma("GCC unroll 12") for (int i = 0; i < CHAINS; i++) kept = sums[i];                            \
        (void)kept;                                                                                          \
        return 2.0 * (lanes)*CHAINS * TURNS;                                                                 \
    }

ARITHMETIC(narrow_arithmetic, 4)
#ifdef __x86_64__
__attribute__((target("avx2,fma"))) ARITHMETIC(avx2_arithmetic, 8) __attribute__((target("avx512f")))
ARITHMETIC(avx512_arithmetic, 16)
#endif

    static double widest_arithmetic(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f"))
        return avx512_arithmetic();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return avx2_arithmetic();
#endif
    return narrow_arithmetic();
}

Gauge *gauge_new(int threads, Arena *arena)
{
    Gauge *gauge = NEW(arena, Gauge);
    size_t size = (size_t)fmin(fmax(2.0 * (double)sysconf(_SC_LEVEL3_CACHE_SIZE), FEWEST_BYTES), MOST_BYTES);
    int cores = omp_get_num_procs();
    *gauge = (Gauge){arena, threads < cores ? threads : cores, arena_alloc(arena, size, 1), size};
    memset(gauge->memory, 1, size);
    return gauge;
}

void gauge_arithmetic(Gauge *gauge)
{
    double rate = 0;
#pragma omp parallel num_threads(gauge->threads) reduction(+ : rate)
    {
        widest_arithmetic(); /* wide units take a while to wake up */
#pragma omp barrier
        double start = clock_seconds(), operations = widest_arithmetic();
        rate += operations / (clock_seconds() - start);
    }
    PUSH(gauge->arena, gauge->flops, rate);
}

/* A copy, counted as read once and written once. */
void gauge_memory(Gauge *gauge)
{
    size_t share = gauge->size / 2 / SHARES;
    double start = clock_seconds();
#pragma omp parallel for num_threads(gauge->threads)
    for (int i = 0; i < SHARES; i++)
        memcpy(gauge->memory + (SHARES + i) * share, gauge->memory + i * share, share);
    PUSH(gauge->arena, gauge->bytes, 2.0 * SHARES * (double)share / (clock_seconds() - start));
}

Machine gauge_read(Gauge *gauge)
{
    return (Machine){spread_of(gauge->flops.at, gauge->flops.count),
                     spread_of(gauge->bytes.at, gauge->bytes.count)};
}

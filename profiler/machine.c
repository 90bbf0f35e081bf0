#include "profiler/machine.h"

#include "graph/clock.h"

#include <math.h>
#include <omp.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

enum { CHAINS = 12, TURNS = 20000, FEWEST_BYTES = 64 << 20, MOST_BYTES = 256 << 20, SHARES = 64 };

const char *const yardstick_names[YARDSTICKS] = {"flops_per_second", "bytes_per_second",
                                                 "instructions_per_second"};

struct Gauge {
    Arena *arena;
    int threads;
    char *memory; /* twice the last cache */
    size_t size;
    LIST(double) rates[YARDSTICKS];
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

/* As many independent additions as the core can start. The empty assembly keeps each of them. */
static double integer_instructions(void)
{
    enum { REPEATS = 4, SUMS = 8 };
    uint64_t a = 0, b = 0, c = 0, d = 0, e = 0, f = 0, g = 0, h = 0;
    for (uint64_t turn = 0; turn < TURNS; turn++) {
#pragma GCC unroll 4
        for (int i = 0; i < REPEATS; i++) {
            a += turn, b += turn, c += turn, d += turn, e += turn, f += turn, g += turn, h += turn;
            __asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f), "+r"(g), "+r"(h));
        }
    }
    return (double)TURNS * REPEATS * SUMS;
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

static void measure_rate(Gauge *gauge, int yardstick, double (*work)(void))
{
    double rate = 0;
#pragma omp parallel num_threads(gauge->threads) reduction(+ : rate)
    {
        work(); /* wide units take a while to wake up */
#pragma omp barrier
        double start = clock_seconds(), operations = work();
        rate += operations / (clock_seconds() - start);
    }
    PUSH(gauge->arena, gauge->rates[yardstick], rate);
}

void gauge_arithmetic(Gauge *gauge)
{
    measure_rate(gauge, FLOPS_YARDSTICK, widest_arithmetic);
    measure_rate(gauge, INSTRUCTIONS_YARDSTICK, integer_instructions);
}

/* A copy, counted as read once and written once. */
void gauge_memory(Gauge *gauge)
{
    size_t share = gauge->size / 2 / SHARES;
    double start = clock_seconds();
#pragma omp parallel for num_threads(gauge->threads)
    for (int i = 0; i < SHARES; i++)
        memcpy(gauge->memory + (SHARES + i) * share, gauge->memory + i * share, share);
    PUSH(gauge->arena, gauge->rates[BYTES_YARDSTICK],
         2.0 * SHARES * (double)share / (clock_seconds() - start));
}

Machine gauge_read(Gauge *gauge)
{
    Machine machine;
    for (int i = 0; i < YARDSTICKS; i++)
        machine.rates[i] = spread_of(gauge->rates[i].at, gauge->rates[i].count);
    return machine;
}

/* Sharing work among threads, and walking several views of equal sizes in step. */
#ifndef EXECUTOR_CPU_LOOPS_H
#define EXECUTOR_CPU_LOOPS_H

#include "executor/operands.h"
#include "graph/fused.h"

#include <omp.h>

/* OpenMP allocates anew for each team of one. So a lone thread does without a team, unless it belongs to its
 * host's. */
#define ON_EVERY_THREAD(...)                                                                                 \
    do {                                                                                                     \
        if (omp_get_max_threads() == 1 && omp_get_level() == 0) {                                            \
            __VA_ARGS__;                                                                                     \
        } else {                                                                                             \
            _Pragma("omp parallel")                                                                          \
            {                                                                                                \
                __VA_ARGS__;                                                                                 \
            }                                                                                                \
        }                                                                                                    \
    } while (0)

/* A loop from 0 up to `count`, of which each thread takes one run. */
#define SHARED_LOOP(i, count, ...)                                                                           \
    ON_EVERY_THREAD(for (int64_t i = share_start(count, 0), i##_end = share_start(count, 1); i < i##_end;    \
                         i++) __VA_ARGS__)

/* Where this thread's run starts, or with `later` 1 the next thread's. */
static inline int64_t share_start(int64_t count, int later)
{
    return count * (omp_get_thread_num() + later) / omp_get_num_threads();
}

/* The same, with a function that takes a thread's whole run. */
typedef void Share(const void *context, int64_t first, int64_t end);
void share_out(int64_t count, Share *share, const void *context);

enum { MAX_STREAMS = 1 + MAX_CHAIN_OPERANDS };

/* A view's last two axes: element `i` of row `r` is at[r * stride + i * step]. */
typedef struct {
    float *at;
    int64_t stride, step;
} Stream;

typedef void TileFunction(const Stream *streams, int64_t rows, int64_t width, const void *context);

typedef struct {
    int count;
    struct {
        void *data;
        View view;
    } at[MAX_STREAMS];
} Loops;

void loops_add(Loops *loops, void *data, View view);
void loops_add_broadcast(Loops *loops, const Tensor *tensor, const Type *whole);
void loops_simplify(Loops *loops); /* to as few axes as will do, and at least two */
void loops_run(const Loops *simplified, TileFunction *tile, const void *context); /* on every thread */

static inline int64_t at_most(int64_t value, int64_t limit)
{
    return value < limit ? value : limit;
}

#endif

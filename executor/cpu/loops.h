/* Walks several views of equal sizes in step, a row at a time, on every thread. */
#ifndef EXECUTOR_CPU_LOOPS_H
#define EXECUTOR_CPU_LOOPS_H

#include "graph/view.h"

enum { MAX_STREAMS = 4 };

/* The elements of a view that a row covers: at[0], at[step], ... */
typedef struct {
    float *at;
    int64_t step;
} Stream;

typedef void RowFunction(const Stream *streams, int64_t count, const void *context);

typedef struct {
    int count;
    struct {
        void *data;
        View view;
    } at[MAX_STREAMS];
} Loops;

void loops_add(Loops *loops, void *data, View view);
void loops_add_broadcast(Loops *loops, const Tensor *tensor, const Type *whole);
void loops_simplify(Loops *loops); /* to as few axes as will do, and at least one */
void loops_run(Loops *loops, RowFunction *row, const void *context);

/* A tensor seen as [outer, size, inner], where `size` spans the axes from `first` up to `end`. */
typedef struct {
    int64_t outer, size, inner;
} Slabs;

static inline Slabs slabs_of(const Type *type, int first, int end)
{
    return (Slabs){dim_product(NULL, type->dims, first), dim_product(NULL, type->dims + first, end - first),
                   dim_product(NULL, type->dims + end, type->rank - end)};
}

#endif

/* Sums and means over neighbouring axes. They add in double, so that long ones lose nothing. */
#include "graph/shapes/reduction.h"
#include "executor/cpu/kernels/kernels.h"
#include "executor/cpu/loops.h"

enum { COLUMNS = 256 };

static void sum_rows(const float *x, float *y, Slabs slabs, double scale)
{
#pragma omp parallel for
    for (int64_t row = 0; row < slabs.outer; row++) {
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int64_t i = 0; i < slabs.size; i++)
            sum += x[row * slabs.size + i];
        y[row] = (float)(sum * scale);
    }
}

static void sum_columns(const float *x, float *y, Slabs slabs, double scale)
{
    int64_t blocks = (slabs.inner + COLUMNS - 1) / COLUMNS;
#pragma omp parallel for
    for (int64_t job = 0; job < slabs.outer * blocks; job++) {
        int64_t slab = job / blocks, left = job % blocks * COLUMNS;
        int64_t width = slabs.inner - left < COLUMNS ? slabs.inner - left : COLUMNS;
        double sums[COLUMNS] = {0};
        for (int64_t row = 0; row < slabs.size; row++) {
            const float *at = x + (slab * slabs.size + row) * slabs.inner + left;
#pragma omp simd
            for (int64_t i = 0; i < width; i++)
                sums[i] += at[i];
        }
        for (int64_t i = 0; i < width; i++)
            y[slab * slabs.inner + left + i] = (float)(sums[i] * scale);
    }
}

/* `kept` is the operand's type with size 1 on the reduced axes. */
static Status reduce_to(Call *call, const Type *kept, bool mean)
{
    const Type *x = &call->in[0]->type;
    int first = 0, end = x->rank;
    while (first < end && kept->dims[first] == x->dims[first])
        first++;
    while (first < end && kept->dims[end - 1] == x->dims[end - 1])
        end--;
    if (slabs_of(kept, first, end).size != 1)
        return DECLINED;
    Slabs slabs = slabs_of(x, first, end);
    double scale = mean ? 1 / (double)slabs.size : 1;
    (slabs.inner == 1 ? sum_rows : sum_columns)(call->in[0]->data, call->out[0]->data, slabs, scale);
    return GOPT_OK;
}

Status cpu_reduce(Cpu *cpu, Call *call)
{
    (void)cpu;
    const Tensor *axes = call_operand(call, 1);
    Type kept = reduced_in_place(call->node, &call->in[0]->type, axes ? &(Fact){axes->type, axes} : NULL);
    return reduce_to(call, &kept, call->node->op == OP_REDUCE_MEAN);
}

Status cpu_global_pool(Cpu *cpu, Call *call)
{
    (void)cpu;
    return attr_is(call->node, "kind", "average") ? reduce_to(call, &call->out[0]->type, true) : DECLINED;
}

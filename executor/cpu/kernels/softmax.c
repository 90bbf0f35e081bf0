#include "executor/cpu/kernels/functions.h"
#include "executor/cpu/kernels/kernels.h"
#include "executor/cpu/loops.h"

enum { TOGETHER = 4, PIECE = 1024 };

/* It may skip a NaN, which reaches the whole row through the sum all the same. */
VECTORIZABLE float largest_of(const float *x, int64_t size)
{
    Vec largest = vec_splat(-INFINITY);
    int64_t i = 0;
    for (; i + LANES <= size; i += LANES)
        largest = vec_max(vec_load(x + i), largest);
    if (i < size)
        largest = vec_max(vec_first(vec_load_part(x + i, size - i), size - i, largest), largest);
    UNROLLED
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        largest = vec_max(vec_swapped(largest, distance), largest);
    return largest[0];
}

/* Gives their sum. */
VECTORIZABLE float store_exponentials(float *y, const float *x, int64_t size, float largest)
{
    double total = 0;
    for (int64_t start = 0; start < size; start += PIECE) {
        Vec sum = {0};
        int64_t i = start, end = at_most(start + PIECE, size);
        for (; i + LANES <= end; i += LANES) {
            Vec power = quick_exp(vec_load(x + i) - largest);
            vec_store(y + i, power);
            sum += power;
        }
        if (i < end) {
            Vec power = quick_exp(vec_load_part(x + i, end - i) - largest);
            vec_store_part(y + i, power, end - i);
            sum += vec_first(power, end - i, vec_splat(0));
        }
        total += vec_total(sum);
    }
    return (float)total;
}

/* A few rows at a time, so that one's sums need not wait for another's. */
void softmax_rows(float *y, const float *x, int64_t rows, int64_t size)
{
    for (int64_t top = 0; top < rows; top += TOGETHER) {
        int64_t count = at_most(TOGETHER, rows - top);
        float largest[TOGETHER], factors[TOGETHER];
        for (int64_t k = 0; k < count; k++)
            largest[k] = largest_of(x + (top + k) * size, size);
        for (int64_t k = 0; k < count; k++)
            factors[k] = 1 / store_exponentials(y + (top + k) * size, x + (top + k) * size, size, largest[k]);
        for (int64_t k = 0; k < count; k++) {
            float *row = y + (top + k) * size, factor = factors[k];
#pragma omp simd
            for (int64_t i = 0; i < size; i++)
                row[i] *= factor;
        }
    }
}

/* A vector of neighbouring columns, of which there are `left`. */
VECTORIZABLE void softmax_columns(float *y, const float *x, Slabs slabs, int64_t left)
{
    int64_t end = slabs.size * slabs.inner;
    Vec largest = vec_splat(-INFINITY), sum = {0}, lost = {0};
    for (int64_t i = 0; i < end; i += slabs.inner)
        largest = vec_max(vec_load_some(x + i, left), largest);
    for (int64_t i = 0; i < end; i += slabs.inner) {
        Vec power = quick_exp(vec_load_some(x + i, left) - largest), term = power - lost, next = sum + term;
        vec_store_some(y + i, power, left);
        lost = next - sum - term; /* Kahan's compensation */
        sum = next;
    }
    Vec factor = 1 / sum;
    for (int64_t i = 0; i < end; i += slabs.inner)
        vec_store_some(y + i, vec_load_some(y + i, left) * factor, left);
}

typedef struct {
    float *y;
    const float *x;
    Slabs slabs;
    int64_t vectors; /* across a slab */
} Softmax;

static void softmax_share(const void *context, int64_t first, int64_t end)
{
    const Softmax *softmax = context;
    Slabs slabs = softmax->slabs;
    if (slabs.inner == 1) {
        softmax_rows(softmax->y + first * slabs.size, softmax->x + first * slabs.size, end - first,
                     slabs.size);
        return;
    }
    for (int64_t job = first; job < end; job++) {
        int64_t column = job % softmax->vectors * LANES;
        int64_t start = job / softmax->vectors * slabs.size * slabs.inner + column;
        softmax_columns(softmax->y + start, softmax->x + start, slabs, slabs.inner - column);
    }
}

Status cpu_softmax(Cpu *cpu, Call *call)
{
    (void)cpu;
    const Type *type = &call->in[0]->type;
    int axis = axis_in(call->in[1], 0, type->rank);
    Slabs slabs = slabs_of(type, axis, attr_int(call->node, "trailing") ? type->rank : axis + 1);
    int64_t vectors = (slabs.inner - 1) / LANES + 1;
    call_overwrite(call, 0);
    share_out(slabs.outer * vectors, softmax_share,
              &(Softmax){call->out[0]->data, call->in[0]->data, slabs, vectors});
    return GOPT_OK;
}

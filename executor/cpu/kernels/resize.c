/* Nearest and linear resizing of one axis or two neighbouring ones, so in either layout. Each row of the
 * operand is widened once, and the result's rows are blends of two such. */
#include "graph/shapes/resize.h"
#include "executor/cpu/kernels/kernels.h"
#include "executor/cpu/loops.h"

#include <math.h>
#include <omp.h>

/* A place of the result lies between two of the operand; they are the same one if it needs no blend. */
typedef struct {
    int64_t low, high;
    float share; /* of `high` */
} Taps;

/* The operand is [outer, from_rows, from_columns, inner]. */
typedef struct {
    int64_t outer, from_rows, from_columns, rows, columns, inner;
    Space taps; /* for the rows, then for the columns */
    const float *x;
    float *y, *widened; /* two rows for each thread */
} Resize;

/* The last vector overlaps the one before it. */
VECTORIZABLE void blend(float *y, const float *low, const float *high, float share, int64_t count)
{
    for (int64_t next = 0; next < count; next += LANES) {
        int64_t i = count < LANES ? 0 : at_most(next, count - LANES);
        Vec a = vec_load_some(low + i, count), b = vec_load_some(high + i, count);
        vec_store_some(y + i, low == high ? a : a * (1 - share) + b * share, count);
    }
}

static void widen(const Resize *resize, float *y, const float *x)
{
    const Taps *taps = (const Taps *)resize->taps.data + resize->rows, *end = taps + resize->columns;
    int64_t inner = resize->inner;
    if (inner == 1)
        for (; taps < end; taps++)
            *y++ = taps->low == taps->high ? x[taps->low]
                                           : x[taps->low] * (1 - taps->share) + x[taps->high] * taps->share;
    for (; taps < end; taps++, y += inner)
        blend(y, x + taps->low * inner, x + taps->high * inner, taps->share, inner);
}

/* Neighbouring rows of the operand never want the same one of the two places. */
static const float *widened_row(const Resize *resize, float *places, int64_t held[2], int64_t row)
{
    float *place = places + row % 2 * resize->columns * resize->inner;
    if (held[row % 2] != row)
        widen(resize, place, resize->x + row * resize->from_columns * resize->inner);
    held[row % 2] = row;
    return place;
}

static void resize_share(const void *context, int64_t first, int64_t end)
{
    const Resize *resize = context;
    int64_t width = resize->columns * resize->inner, held[2] = {-1, -1};
    float *places = resize->widened + 2 * width * omp_get_thread_num();
    for (int64_t row = first; row < end; row++) {
        const Taps *taps = (const Taps *)resize->taps.data + row % resize->rows;
        int64_t top = row / resize->rows * resize->from_rows;
        const float *low = widened_row(resize, places, held, top + taps->low);
        const float *high = widened_row(resize, places, held, top + taps->high);
        blend(resize->y + row * width, low, high, taps->share, width);
    }
}

static void find_taps(Taps *taps, int64_t count, const double *positions, int64_t size)
{
    for (int64_t i = 0; i < count; i++) {
        double position = positions ? fmin(fmax(positions[i], 0), (double)size - 1) : (double)i;
        taps[i] = (Taps){(int64_t)position, (int64_t)ceil(position), (float)(position - floor(position))};
    }
}

static Status prepare(Resize *resize, Call *call)
{
    const Type *from = &call->in[0]->type, *to = &call->out[0]->type;
    if (from->rank < 2 || !resize_is_plain(call->node))
        return DECLINED;
    Sampling sampling = (attr_is(call->node, "mode", "nearest") ? sampling_of_nearest : sampling_of)(
        call->scratch, call->node, call->in, to);
    int last = from->rank - 1;
    while (last > 1 && !sampling.axis[last].positions)
        last--;
    for (int axis = 0; axis < last - 1; axis++)
        if (sampling.axis[axis].positions)
            return DECLINED;
    Slabs slabs = slabs_of(from, last - 1, last + 1);
    *resize = (Resize){slabs.outer,    from->dims[last - 1], from->dims[last], to->dims[last - 1],
                       to->dims[last], slabs.inner,          resize->taps};
    TRY(space_reserve(&resize->taps, (resize->rows + resize->columns) * sizeof(Taps), call->err));
    Taps *taps = resize->taps.data;
    find_taps(taps, resize->rows, sampling.axis[last - 1].positions, resize->from_rows);
    find_taps(taps + resize->rows, resize->columns, sampling.axis[last].positions, resize->from_columns);
    return GOPT_OK;
}

Status cpu_resize(Cpu *cpu, Call *call)
{
    Resize *resize = *call->memo;
    if (!resize) {
        resize = NEW(call->lasting, Resize);
        arena_defer(call->lasting, space_release, &resize->taps);
        *call->memo = resize;
    }
    if (!call->repeats)
        TRY(prepare(resize, call));
    size_t row_bytes = resize->columns * resize->inner * sizeof(float);
    TRY(space_reserve(&cpu->workspace, 2 * row_bytes * omp_get_max_threads(), call->err));
    resize->x = call->in[0]->data;
    resize->y = call->out[0]->data;
    resize->widened = cpu->workspace.data;
    share_out(resize->outer * resize->rows, resize_share, resize);
    return GOPT_OK;
}

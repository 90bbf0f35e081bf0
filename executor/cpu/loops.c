#include "executor/cpu/loops.h"

#include <omp.h>

void loops_add(Loops *loops, void *data, View view)
{
    loops->at[loops->count].data = data;
    loops->at[loops->count++].view = view;
}

void loops_add_broadcast(Loops *loops, const Tensor *tensor, const Type *whole)
{
    loops_add(loops, tensor->data, view_broadcast(&tensor->type, whole));
}

static bool continues(const Loops *loops, int outer, int inner)
{
    for (int i = 0; i < loops->count; i++) {
        const View *view = &loops->at[i].view;
        if (view->strides[outer] != view->strides[inner] * view->sizes[inner])
            return false;
    }
    return true;
}

void loops_simplify(Loops *loops)
{
    int kept = 0;
    for (int axis = 0; axis < loops->at[0].view.rank; axis++) {
        if (loops->at[0].view.sizes[axis] == 1)
            continue;
        bool merges = kept > 0 && continues(loops, kept - 1, axis);
        kept += !merges;
        for (int i = 0; i < loops->count; i++) {
            View *view = &loops->at[i].view;
            view->sizes[kept - 1] = view->sizes[axis] * (merges ? view->sizes[kept - 1] : 1);
            view->strides[kept - 1] = view->strides[axis];
        }
    }
    for (int i = 0; i < loops->count; i++) {
        loops->at[i].view.rank = kept;
        if (kept == 0)
            view_add_axis(&loops->at[i].view, 1, 1);
    }
}

/* The elements from `first` up to `end`, in row-major order. */
static void run_share(const Loops *loops, int64_t first, int64_t end, RowFunction *row, const void *context)
{
    const int64_t *sizes = loops->at[0].view.sizes;
    int last = loops->at[0].view.rank - 1;
    int64_t index[2 * MAX_RANK] = {0};
    for (int64_t axis = last, rest = first; axis >= 0; rest /= sizes[axis--])
        index[axis] = rest % sizes[axis];
    while (first < end) {
        Stream streams[MAX_STREAMS];
        for (int i = 0; i < loops->count; i++) {
            const View *view = &loops->at[i].view;
            int64_t offset = view->offset;
            for (int axis = 0; axis <= last; axis++)
                offset += index[axis] * view->strides[axis];
            streams[i] = (Stream){(float *)loops->at[i].data + offset, view->strides[last]};
        }
        int64_t count = sizes[last] - index[last] < end - first ? sizes[last] - index[last] : end - first;
        row(streams, count, context);
        first += count;
        index[last] = 0;
        for (int axis = last - 1; axis >= 0 && ++index[axis] == sizes[axis]; axis--)
            index[axis] = 0;
    }
}

void loops_run(Loops *loops, RowFunction *row, const void *context)
{
    loops_simplify(loops);
    int64_t total = view_count(&loops->at[0].view);
#pragma omp parallel
    {
        int64_t share = total / omp_get_num_threads() + 1, first = share * omp_get_thread_num();
        run_share(loops, first, first + share < total ? first + share : total, row, context);
    }
}

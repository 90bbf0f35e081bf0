#include "executor/cpu/loops.h"

static void run_own_share(int64_t count, Share *share, const void *context)
{
    int64_t first = share_start(count, 0), end = share_start(count, 1);
    if (first < end)
        share(context, first, end);
}

void share_out(int64_t count, Share *share, const void *context)
{
    ON_EVERY_THREAD(run_own_share(count, share, context));
}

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

static void make_matrix(View *view)
{
    if (view->rank == 0)
        view_add_axis(view, 1, 1);
    if (view->rank == 1) {
        view_add_axis(view, view->sizes[0], view->strides[0]);
        view->sizes[0] = 1;
        view->strides[0] = 0;
    }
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
        make_matrix(&loops->at[i].view);
    }
}

typedef struct {
    const Loops *loops;
    TileFunction *tile;
    const void *context;
} Walk;

static Stream stream_at(void *data, const View *view, const int64_t *index)
{
    int64_t offset = view->offset;
    for (int axis = 0; axis < view->rank; axis++)
        offset += index[axis] * view->strides[axis];
    return (Stream){(float *)data + offset, view->strides[view->rank - 2], view->strides[view->rank - 1]};
}

/* The elements from `first` up to `end`, in row-major order: as many whole rows at once as there are. */
static void walk_share(const void *context, int64_t first, int64_t end)
{
    const Walk *walk = context;
    const Loops *loops = walk->loops;
    const int64_t *sizes = loops->at[0].view.sizes;
    int last = loops->at[0].view.rank - 1;
    int64_t index[2 * MAX_RANK] = {0};
    for (int64_t axis = last, rest = first; axis >= 0; rest /= sizes[axis--])
        index[axis] = rest % sizes[axis];
    while (first < end) {
        Stream streams[MAX_STREAMS];
        for (int i = 0; i < loops->count; i++)
            streams[i] = stream_at(loops->at[i].data, &loops->at[i].view, index);
        int64_t width = at_most(sizes[last] - index[last], end - first);
        int64_t rows = width < sizes[last] ? 1 : sizes[last - 1] - index[last - 1];
        if (rows * width > end - first)
            rows = (end - first) / width;
        walk->tile(streams, rows, width, walk->context);
        first += rows * width;
        index[last] = 0;
        index[last - 1] += rows - 1;
        for (int axis = last - 1; axis >= 0 && ++index[axis] == sizes[axis]; axis--)
            index[axis] = 0;
    }
}

void loops_run(const Loops *simplified, TileFunction *tile, const void *context)
{
    share_out(view_count(&simplified->at[0].view), walk_share, &(Walk){simplified, tile, context});
}

#include "graph/view.h"

#include <string.h>

View view_whole(const Type *type)
{
    View view = {.rank = type->rank};
    int64_t stride = 1;

    for (int axis = type->rank - 1; axis >= 0; axis--) {
        view.sizes[axis] = type->dims[axis];
        view.strides[axis] = stride;
        stride *= type->dims[axis];
    }
    return view;
}

View view_permuted(const Type *type, Perm perm)
{
    View whole = view_whole(type), view = {0};

    for (int i = 0; i < perm.rank; i++)
        view_add_axis(&view, whole.sizes[perm.axis[i]], whole.strides[perm.axis[i]]);
    return view;
}

View view_part(const Type *type, int axis, int64_t begin, int64_t size)
{
    View view = view_whole(type);

    view_narrow(&view, axis, begin, 1, size);
    return view;
}

View view_broadcast(const Type *type, const Type *result)
{
    View whole = view_whole(type), view = {0};

    for (int i = 0, axis = type->rank - result->rank; i < result->rank; i++, axis++)
        view_add_axis(&view, result->dims[i], axis < 0 || whole.sizes[axis] == 1 ? 0 : whole.strides[axis]);
    return view;
}

View view_tiled(const Type *type, const Type *result)
{
    View whole = view_whole(type), view = {0};

    for (int axis = 0; axis < type->rank; axis++) {
        int64_t size = whole.sizes[axis];
        view_add_axis(&view, size ? result->dims[axis] / size : 0, 0);
        view_add_axis(&view, size, whole.strides[axis]);
    }
    return view;
}

void view_add_axis(View *view, int64_t size, int64_t stride)
{
    view->sizes[view->rank] = size;
    view->strides[view->rank++] = stride;
}

void view_narrow(View *view, int axis, int64_t begin, int64_t step, int64_t size)
{
    if (size > 0)
        view->offset += begin * view->strides[axis];
    if (size > 1) /* a step that is never taken may be as large as it likes */
        view->strides[axis] *= step;
    view->sizes[axis] = size;
}

void view_reverse(View *view, int axis)
{
    view_narrow(view, axis, view->sizes[axis] - 1, -1, view->sizes[axis]);
}

int64_t view_count(const View *view)
{
    int64_t count = 1;

    for (int axis = 0; axis < view->rank; axis++)
        count *= view->sizes[axis];
    return count;
}

int64_t view_element(const View *view, int64_t index)
{
    int64_t element = view->offset;

    for (int axis = view->rank - 1; axis >= 0; axis--) {
        element += index % view->sizes[axis] * view->strides[axis];
        index /= view->sizes[axis];
    }
    return element;
}

/* The same elements with as few axes as will do, and at least one. */
static View simplified(const View *view)
{
    View simple = {.offset = view->offset};

    for (int axis = 0; axis < view->rank; axis++) {
        int64_t size = view->sizes[axis], stride = view->strides[axis];
        if (size == 1)
            continue;
        if (simple.rank > 0 && simple.strides[simple.rank - 1] == size * stride)
            size *= simple.sizes[--simple.rank];
        view_add_axis(&simple, size, stride);
    }
    if (simple.rank == 0)
        view_add_axis(&simple, 1, 1);
    return simple;
}

/* `count` elements, each a stride after the last on either side. */
typedef struct {
    int64_t count, to_stride, from_stride;
} Run;

static inline void copy_each(char *to, const char *from, Run run, int64_t size)
{
    for (int64_t i = 0; i < run.count; i++)
        memcpy(to + i * run.to_stride * size, from + i * run.from_stride * size, size);
}

static void copy_run(char *to, const char *from, Run run, int64_t size)
{
    if (run.to_stride == 1 && run.from_stride == 1)
        memcpy(to, from, run.count * size);
    else if (size == sizeof(float)) /* a constant size turns the copy into one move */
        copy_each(to, from, run, sizeof(float));
    else if (size == 1)
        copy_each(to, from, run, 1);
    else
        copy_each(to, from, run, size);
}

static void transfer(const View *given, Tensor *to, const Tensor *from, bool into_view)
{
    int64_t count = view_count(given), size = (int64_t)dtype_size(to->type.dtype);
    if (count == 0)
        return;

    View rows = simplified(given);
    int64_t length = rows.sizes[--rows.rank], stride = rows.strides[rows.rank];
    Run run = {length, into_view ? stride : 1, into_view ? 1 : stride};

    for (int64_t row = 0; row < count / length; row++) {
        int64_t viewed = view_element(&rows, row) * size, dense = row * length * size;
        copy_run((char *)to->data + (into_view ? viewed : dense),
                 (const char *)from->data + (into_view ? dense : viewed), run, size);
    }
}

void view_read(const View *view, const Tensor *tensor, Tensor *dense)
{
    transfer(view, dense, tensor, false);
}

void view_write(const View *view, Tensor *tensor, const Tensor *dense)
{
    transfer(view, tensor, dense, true);
}

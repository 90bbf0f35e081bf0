/* Kernels of the ops that move elements by indices or masks. */
#include "executor/reference/rows.h"
#include "graph/view.h"

#include <inttypes.h>

/* Element `i` of operand 1 as a place on an axis of `size`. */
static Status read_index(Call *call, int64_t i, int64_t size, int64_t *place)
{
    int64_t index = tensor_int(call->in[1], i);

    if (index < (call->in[1]->type.dtype == DT_U64 ? 0 : -size) || index >= size)
        return FAIL(call->err, GOPT_INVALID, "index %" PRId64 " is out of range for size %" PRId64, index,
                    size);
    *place = index < 0 ? index + size : index;
    return GOPT_OK;
}

Status ref_gather(Call *call)
{
    const Tensor *x = call->in[0], *indices = call->in[1];
    Tensor *y = call->out[0];
    int axis = call_axis(call, 2, x->type.rank), batch = (int)attr_int(call->node, "batch_dims");
    if (batch < 0)
        batch += indices->type.rank;
    int64_t picks = fold_axes(&indices->type, batch, indices->type.rank).size;
    int64_t per_batch = fold_axes(&y->type, batch, axis).size, size = x->type.dims[axis];

    Rows rows = rows_new(call, &y->type, axis + indices->type.rank - batch);
    for (int64_t row = 0; row < rows.count; row++) {
        int64_t outer = row / picks, place;
        TRY(read_index(call, outer / per_batch * picks + row % picks, size, &place));
        rows.at[row] = outer * size + place;
    }
    take_rows(y, x, rows, NULL);
    return GOPT_OK;
}

/* The element of operand 0 that each index in operand 1 stands for. */
static Status elements_along(Call *call, int axis_slot, Rows *rows)
{
    const Type *x = &call->in[0]->type, *indices = &call->in[1]->type;
    int along = call_axis(call, axis_slot, x->rank);
    int64_t index[MAX_RANK] = {0};
    View whole = view_whole(x);

    *rows = rows_new(call, indices, indices->rank);
    for (int64_t i = 0; i < rows->count; i++, next_index(index, indices->dims, indices->rank)) {
        int64_t own = index[along];
        TRY(read_index(call, i, x->dims[along], &index[along]));
        rows->at[i] = offset_at(index, whole.strides, x->rank);
        index[along] = own;
    }
    return GOPT_OK;
}

/* The rows of `x` at the coordinates in operand 1. `picked` is the type that they make together. */
static Status rows_at_coordinates(Call *call, const Type *x, int batch, const Type *picked, Rows *rows)
{
    const Type *indices = &call->in[1]->type;
    int depth = (int)indices->dims[indices->rank - 1];

    *rows = rows_new(call, picked, indices->rank - 1);
    int64_t per_batch = fold_axes(picked, batch, indices->rank - 1).size;
    for (int64_t i = 0; i < rows->count; i++) {
        rows->at[i] = i / per_batch;
        for (int k = 0; k < depth; k++) {
            int64_t place;
            TRY(read_index(call, i * depth + k, x->dims[batch + k], &place));
            rows->at[i] = rows->at[i] * x->dims[batch + k] + place;
        }
    }
    return GOPT_OK;
}

Status ref_gather_elements(Call *call)
{
    Rows rows;

    TRY(elements_along(call, 2, &rows));
    take_rows(call->out[0], call->in[0], rows, NULL);
    return GOPT_OK;
}

Status ref_gather_nd(Call *call)
{
    int batch = (int)attr_int(call->node, "batch_dims");
    Rows rows;

    TRY(rows_at_coordinates(call, &call->in[0]->type, batch, &call->out[0]->type, &rows));
    take_rows(call->out[0], call->in[0], rows, NULL);
    return GOPT_OK;
}

static Status scatter(Call *call, Rows rows)
{
    static const char *const names[] = {[PUT_NONE] = "none", [PUT_ADD] = "add", [PUT_SUB] = "sub",
                                        [PUT_MUL] = "mul",   [PUT_MAX] = "max", [PUT_MIN] = "min"};

    copy_elements(call->out[0], call->in[0]);
    for (int reduction = 0; reduction < COUNT_OF(names); reduction++)
        if (attr_is(call->node, "reduction", names[reduction]))
            return put_rows(call, call->out[0], call->in[2], rows, reduction);
    return FAIL(call->err, GOPT_INVALID, "there is no reduction '%s'", attr_string(call->node, "reduction"));
}

Status ref_scatter_elements(Call *call)
{
    Rows rows;

    TRY(elements_along(call, 3, &rows));
    return scatter(call, rows);
}

Status ref_scatter_nd(Call *call)
{
    Tensor *y = call->out[0];
    Rows rows;

    TRY(rows_at_coordinates(call, &y->type, 0, &call->in[2]->type, &rows));
    if (call->node->op == OP_SCATTER_ND)
        return scatter(call, rows);
    clear_elements(y);
    return put_rows(call, y, call->in[2], rows, PUT_ADD);
}

Status ref_tensor_scatter(Call *call)
{
    const Tensor *x = call->in[0], *update = call->in[1], *starts = call->in[2];
    int axis = call_axis(call, 3, x->type.rank);
    int64_t size = x->type.dims[axis], length = update->type.dims[axis];
    int64_t per_sample = fold_axes(&update->type, 1, axis + 1).size;
    bool circular = attr_is(call->node, "mode", "circular");

    Rows rows = rows_new(call, &update->type, axis + 1);
    for (int64_t i = 0; i < rows.count; i++) {
        int64_t start = starts ? tensor_int(starts, i / per_sample) : 0;
        if (start < 0 || (!circular && start > size - length))
            return FAIL(call->err, GOPT_INVALID, "the start %" PRId64 " is out of range for size %" PRId64,
                        start, size);
        rows.at[i] = i / length * size + (start % size + i % length) % size;
    }
    copy_elements(call->out[0], x);
    return put_rows(call, call->out[0], update, rows, PUT_NONE);
}

Status ref_segment_sum(Call *call)
{
    const Tensor *x = call->in[0], *segments = call->in[1];
    Tensor *y = call->out[0];
    Rows rows = rows_new(call, &x->type, segments->type.rank);

    for (int64_t i = 0; i < rows.count; i++) {
        rows.at[i] = NO_ROW;
        if (tensor_int(segments, i) >= 0)
            TRY(read_index(call, i, y->type.dims[0], &rows.at[i]));
    }
    clear_elements(y);
    return put_rows(call, y, x, rows, PUT_ADD);
}

Status ref_reverse_sequence(Call *call)
{
    const Type *x = &call->in[0]->type;
    int batch = (int)attr_int(call->node, "batch_axis"), time = (int)attr_int(call->node, "time_axis");
    int outer_axes = (batch > time ? batch : time) + 1;
    int64_t index[MAX_RANK] = {0};
    View whole = view_whole(x);

    Rows rows = rows_new(call, x, outer_axes);
    for (int64_t i = 0; i < rows.count; i++, next_index(index, x->dims, outer_axes)) {
        int64_t length = tensor_int(call->in[1], index[batch]);
        if (length < 0 || length > x->dims[time])
            return FAIL(call->err, GOPT_INVALID, "the length %" PRId64 " is out of range for size %" PRId64,
                        length, x->dims[time]);
        int64_t later_by = index[time] < length ? length - 1 - 2 * index[time] : 0;
        rows.at[i] = i + later_by * whole.strides[time] / rows.width;
    }
    take_rows(call->out[0], call->in[0], rows, NULL);
    return GOPT_OK;
}

Status ref_one_hot(Call *call)
{
    const Tensor *indices = call->in[0], *values = call->in[3], *on = call_operand(call, 4);
    Tensor *y = call->out[0];
    int axis = call_axis(call, 2, y->type.rank);
    Fold fold = fold_axes(&y->type, axis, axis + 1);
    Rows rows = rows_new(call, &y->type, y->type.rank);
    for (int64_t i = 0; i < rows.count; i++) {
        int64_t index = tensor_int(indices, i / fold.inner / fold.size * fold.inner + i % fold.inner);
        if (index < 0 && !on)
            index += fold.size;
        rows.at[i] = index != i / fold.inner % fold.size ? NO_ROW : on ? 0 : 1;
    }
    take_rows(y, on ? on : values, rows, values);
    return GOPT_OK;
}

static int64_t count_non_zero(const Tensor *x, int64_t end)
{
    int64_t count = 0;

    for (int64_t i = 0; i < end; i++)
        count += tensor_float(x, i) != 0;
    return count;
}

Status ref_non_zero(Call *call)
{
    const Tensor *x = call->in[0];
    if (dtype_is_complex(x->type.dtype))
        return FAIL(call->err, GOPT_UNSUPPORTED, "cannot compare elements of %s", dtype_name(x->type.dtype));

    bool by_element = attr_int(call->node, "by_element");
    int rank = x->type.rank;
    int64_t count = count_non_zero(x, tensor_count(x)), index[MAX_RANK] = {0};
    TRY(call_allocate(call, 0, by_element ? TYPE_OF(DT_I64, count, rank) : TYPE_OF(DT_I64, rank, count)));

    for (int64_t i = 0, found = 0; found < count; i++, next_index(index, x->type.dims, rank)) {
        if (tensor_float(x, i) == 0)
            continue;
        for (int axis = 0; axis < rank; axis++)
            tensor_set_int(call->out[0], by_element ? found * rank + axis : axis * count + found,
                           index[axis]);
        found++;
    }
    return GOPT_OK;
}

Status ref_compress(Call *call)
{
    const Tensor *x = call->in[0], *condition = call->in[1];
    Type y = call_operand(call, 2) ? x->type : TYPE_OF(x->type.dtype, tensor_count(x));
    int axis = call_operand(call, 2) ? call_axis(call, 2, y.rank) : 0;

    /* Whichever is longer, the condition or the axis, is cut short. */
    int64_t size = y.dims[axis], end = tensor_count(condition) < size ? tensor_count(condition) : size;
    y.dims[axis] = count_non_zero(condition, end);
    TRY(call_allocate(call, 0, y));

    Rows rows = rows_new(call, &y, axis + 1);
    for (int64_t outer = 0, row = 0; row < rows.count; outer++)
        for (int64_t i = 0; i < end; i++)
            if (tensor_int(condition, i))
                rows.at[row++] = outer * size + i;
    take_rows(call->out[0], x, rows, NULL);
    return GOPT_OK;
}

/* Keeps the diagonals from `lowest` to `highest`; the main one is 0. */
static Status keep_band(Call *call, int64_t lowest, int64_t highest)
{
    const Type *x = &call->in[0]->type;
    int64_t height = x->dims[x->rank - 2], width = x->dims[x->rank - 1];
    Rows elements = rows_new(call, x, x->rank);

    for (int64_t i = 0; i < elements.count; i++) {
        int64_t diagonal = i % width - i / width % height;
        elements.at[i] = diagonal >= lowest && diagonal <= highest ? i : NO_ROW;
    }
    take_rows(call->out[0], call->in[0], elements, NULL);
    return GOPT_OK;
}

Status ref_trilu(Call *call)
{
    int64_t diagonal = call_operand(call, 1) ? tensor_int(call->in[1], 0) : 0;

    return attr_int(call->node, "upper") ? keep_band(call, diagonal, INT64_MAX)
                                         : keep_band(call, INT64_MIN, diagonal);
}

Status ref_band_part(Call *call)
{
    int64_t below = tensor_int(call->in[1], 0), above = tensor_int(call->in[2], 0);

    return keep_band(call, below < 0 ? INT64_MIN : -below, above < 0 ? INT64_MAX : above);
}

Status ref_eye_like(Call *call)
{
    Tensor *y = call->out[0];
    int64_t diagonal = attr_int(call->node, "diagonal"), width = y->type.dims[1];

    for (int64_t i = 0, count = tensor_count(y); i < count; i++)
        tensor_set_int(y, i, i % width - i / width == diagonal);
    return GOPT_OK;
}

/* Rules and geometry of the slices. */
#include "graph/shapes/movement.h"

#include <inttypes.h>

static const Span UNKNOWN_SPAN = {DIM_UNKNOWN, DIM_UNKNOWN, DIM_UNKNOWN};

/* Exporters say "to the end" with the limit of either integer type, so sizes are taken to stay below both. */
static bool is_past_end(Dim index, Dim size)
{
    return dims_equal(index, size) || (dim_is_number(index) && index >= INT32_MAX);
}

static bool is_before_start(Dim index)
{
    return dim_is_number(index) && index <= -INT32_MAX;
}

static int64_t clamped_index(int64_t index, int64_t size, int64_t lowest, int64_t highest)
{
    if (index < 0)
        index += size;
    if (index < lowest)
        index = lowest;
    return index > highest ? highest : index;
}

/* Python's [start:end:step], for a step that is not zero. */
static Span span_between(Dim size, Dim start, Dim end, Dim step)
{
    if (!dim_is_number(step))
        return UNKNOWN_SPAN;
    if (dim_is_number(size) && dim_is_number(start) && dim_is_number(end)) {
        int64_t lowest = step > 0 ? 0 : -1, direction = step > 0 ? 1 : -1;
        start = clamped_index(start, size, lowest, size + lowest);
        end = clamped_index(end, size, lowest, size + lowest);
        if ((end - start) * direction <= 0)
            return (Span){0, 1, 0};
        int64_t count = 1 + (end - start - direction) / step;
        return (Span){start, count > 1 ? step : 1, count};
    }
    if (step == 1 && (start == 0 || is_before_start(start)) && is_past_end(end, size))
        return (Span){0, 1, size};
    if (step == -1 && (start == -1 || is_past_end(start, size)) && is_before_start(end))
        return (Span){DIM_UNKNOWN, -1, size};
    return UNKNOWN_SPAN;
}

/* Every span is unknown, or else takes the whole axis. */
static void start_slicing(Slicing *slicing, const Type *whole, bool known)
{
    slicing->whole = *whole;
    slicing->part = known ? *whole : type_ranked(whole->dtype, whole->rank);
    for (int axis = 0; axis < whole->rank; axis++)
        slicing->spans[axis] = known ? (Span){0, 1, whole->dims[axis]} : UNKNOWN_SPAN;
}

/* Reads lists that must be equally long. Their `count` becomes that length if any of them tells it. */
static Status parallel_entries(Inference *inference, const int *slots, Entries *lists, int how_many)
{
    int length = -1;

    for (int i = 0; i < how_many; i++) {
        TRY(operand_entries(inference, slots[i], &lists[i]));
        if (!operand_fact(inference, slots[i]) || lists[i].count < 0)
            continue;
        if (length >= 0 && lists[i].count != length)
            return MISFIT(inference, "operand %d has %d entries, not %d", slots[i], lists[i].count, length);
        length = lists[i].count;
    }
    for (int i = 0; i < how_many; i++) {
        for (int k = 0; lists[i].count <= 0 && k < length; k++)
            lists[i].at[k] = DIM_UNKNOWN;
        lists[i].count = length;
    }
    return GOPT_OK;
}

static Status resolve_crop(Inference *inference, Slicing *slicing)
{
    Type x = *operand_type(inference, 0);
    Entries lists[2];
    TRY(parallel_entries(inference, (int[]){1, 2}, lists, 2));

    int count = lists[0].count;
    TRY(check_rank_limit(inference, count));
    if (x.rank == RANK_UNKNOWN)
        x = type_ranked(x.dtype, count);
    if (count >= 0 && count != x.rank)
        return MISFIT(inference, "%d beginnings do not fit %s", count, type_text(&x).chars);

    start_slicing(slicing, &x, false);
    for (int axis = 0; axis < count; axis++) {
        Dim begin = lists[0].at[axis], size = lists[1].at[axis], room = dim_subtract(x.dims[axis], begin);
        if ((dim_is_number(begin) && begin < 0) || (dim_is_number(size) && size < -1) ||
            (dim_is_number(room) && (room < 0 || (dim_is_number(size) && size > room))))
            return MISFIT(inference, "the slice does not lie within axis %d of %s", axis,
                          type_text(&x).chars);
        slicing->part.dims[axis] = size == -1 ? room : size;
        slicing->spans[axis] = (Span){begin, 1, slicing->part.dims[axis]};
    }
    return GOPT_OK;
}

static Span onnx_span(Dim size, Dim start, Dim end, Dim step)
{
    if (dim_is_number(step) && step < 0) {
        /* Unlike Python, ONNX moves a start before the axis onto its first element. */
        if (dim_is_number(size) && dim_is_number(start) && start < -size)
            start = 0;
        /* ONNX Runtime reads the largest integers as "to the end" in this direction too. */
        if (end == INT32_MAX || end == INT64_MAX)
            end = INT64_MIN;
    }
    return span_between(size, start, end, step);
}

static Status resolve_slice(Inference *inference, Slicing *slicing)
{
    const Type *x = operand_type(inference, 0);
    Entries lists[4], axes;
    TRY(parallel_entries(inference, (int[]){1, 2, 3, 4}, lists, 4));

    if (operand_fact(inference, 3)) {
        TRY(operand_axes(inference, 3, x->rank, &axes));
    } else {
        axes = (Entries){.count = lists[0].count, .known = lists[0].count >= 0};
        for (int i = 0; i < axes.count; i++)
            axes.at[i] = i;
    }
    start_slicing(slicing, x, axes.known);
    if (x->rank == RANK_UNKNOWN || !axes.known)
        return GOPT_OK;
    if (axes.count > x->rank)
        return MISFIT(inference, "%d ranges do not fit %s", axes.count, type_text(x).chars);

    for (int i = 0; i < axes.count; i++) {
        Dim axis = axes.at[i], step = operand_fact(inference, 4) ? lists[3].at[i] : 1;
        if (step == 0)
            return MISFIT(inference, "a step is zero");
        slicing->spans[axis] = onnx_span(x->dims[axis], lists[0].at[i], lists[1].at[i], step);
        slicing->part.dims[axis] = slicing->spans[axis].size;
    }
    return GOPT_OK;
}

/* One subscript of a StridedSlice. */
typedef struct {
    enum { RANGE, INDEX, NEW_AXIS, ELLIPSIS } kind;
    Dim begin, end, step;
} Subscript;

static bool is_masked(const Node *node, const char *mask, int position)
{
    return (uint64_t)attr_int(node, mask) >> position & 1;
}

static Subscript read_subscript(const Node *node, const Entries *lists, int i)
{
    Subscript subscript = {RANGE, lists[0].at[i], lists[1].at[i], lists[2].at[i]};
    bool forward = subscript.step > 0;

    if (is_masked(node, "ellipsis_mask", i)) {
        subscript.kind = ELLIPSIS;
    } else if (is_masked(node, "new_axis_mask", i)) {
        subscript.kind = NEW_AXIS;
    } else if (is_masked(node, "shrink_axis_mask", i)) {
        subscript.kind = INDEX;
    } else {
        if (is_masked(node, "begin_mask", i))
            subscript.begin = forward ? 0 : INT64_MAX;
        if (is_masked(node, "end_mask", i))
            subscript.end = forward ? INT64_MAX : INT64_MIN;
    }
    return subscript;
}

static Status subscript_span(Inference *inference, const Subscript *subscript, Dim size, Span *span)
{
    if (subscript->step == 0)
        return MISFIT(inference, "a step is zero");
    if (subscript->kind == RANGE) {
        *span = span_between(size, subscript->begin, subscript->end, subscript->step);
        return GOPT_OK;
    }

    Dim index = subscript->begin;
    if (dim_is_number(subscript->step) && subscript->step < 0)
        return MISFIT(inference, "a single index cannot have a negative step");
    *span = (Span){DIM_UNKNOWN, 1, 1};
    if (!dim_is_number(index) || !dim_is_number(size))
        return GOPT_OK;
    if (index < -size || index >= size)
        return MISFIT(inference, "index %" PRId64 " is out of range for size %" PRId64, index, size);
    span->begin = index < 0 ? index + size : index;
    return GOPT_OK;
}

/* `skipped` is the number of axes that the one ellipsis stands for. */
static Status apply_subscripts(Inference *inference, const Subscript *subscripts, int count, int skipped,
                               Slicing *slicing)
{
    Dim sizes[3 * MAX_RANK];
    int rank = 0, axis = 0;

    for (const Subscript *subscript = subscripts; subscript < subscripts + count; subscript++) {
        if (subscript->kind == NEW_AXIS) {
            sizes[rank++] = 1;
        } else if (subscript->kind == ELLIPSIS) {
            for (int i = 0; i < skipped; i++)
                sizes[rank++] = slicing->spans[axis++].size;
        } else {
            TRY(subscript_span(inference, subscript, slicing->whole.dims[axis], &slicing->spans[axis]));
            if (subscript->kind == RANGE)
                sizes[rank++] = slicing->spans[axis].size;
            axis++;
        }
    }
    TRY(check_rank_limit(inference, rank));
    slicing->part = type_shaped(slicing->whole.dtype, rank, sizes);
    return GOPT_OK;
}

static Status resolve_strided(Inference *inference, Slicing *slicing)
{
    Type x = *operand_type(inference, 0);
    Entries lists[3];
    if (inference->node->op == OP_STRIDED_SLICE_GRAD)
        TRY(operand_as_shape(inference, 4, x.dtype, &x));
    TRY(parallel_entries(inference, (int[]){1, 2, 3}, lists, 3));

    int count = lists[0].count;
    start_slicing(slicing, &x, count >= 0);
    if (count < 0 || x.rank == RANK_UNKNOWN) {
        slicing->part = type_unranked(x.dtype);
        return GOPT_OK;
    }

    Subscript subscripts[COUNT_OF(lists[0].at) + 1];
    int ellipses = 0, skipped = x.rank;
    for (int i = 0; i < count; i++) {
        subscripts[i] = read_subscript(inference->node, lists, i);
        ellipses += subscripts[i].kind == ELLIPSIS;
        skipped -= subscripts[i].kind == RANGE || subscripts[i].kind == INDEX;
    }
    if (ellipses > 1)
        return MISFIT(inference, "there is more than one ellipsis");
    if (skipped < 0)
        return MISFIT(inference, "there are too many indices for %s", type_text(&x).chars);
    if (ellipses == 0)
        subscripts[count++] = (Subscript){.kind = ELLIPSIS};
    return apply_subscripts(inference, subscripts, count, skipped, slicing);
}

static Status resolve_slicing(Inference *inference, Slicing *slicing)
{
    Op op = inference->node->op;

    return (op == OP_CROP    ? resolve_crop
            : op == OP_SLICE ? resolve_slice
                             : resolve_strided)(inference, slicing);
}

Slicing slicing_of(Arena *scratch, const Node *node, const Tensor *const *in)
{
    Slicing slicing = {0};

    (void)resolve_slicing(replay_inference(scratch, node, in), &slicing);
    return slicing;
}

View slicing_view(const Slicing *slicing)
{
    View view = view_whole(&slicing->whole);

    for (int axis = 0; axis < view.rank; axis++) {
        Span span = slicing->spans[axis];
        view_narrow(&view, axis, span.begin, span.step, span.size);
    }
    return view;
}

static bool has_known_place(const Slicing *slicing)
{
    for (int axis = 0; axis < slicing->whole.rank; axis++)
        if (!dim_is_number(slicing->spans[axis].begin))
            return false;
    return true;
}

Status shape_slice(Inference *inference)
{
    Slicing slicing;
    TRY(resolve_slicing(inference, &slicing));
    TRY(set_sized_result(inference, 0, slicing.part));

    Dim *content = has_known_place(&slicing) ? content_from(inference, 0, 0) : NULL;
    if (content) {
        View view = slicing_view(&slicing);
        copy_content(content, inference->in[0], &view);
    }
    return GOPT_OK;
}

static Status misfit_part(Inference *inference, int slot, const Slicing *slicing)
{
    return MISFIT(inference, "%s does not fit the slice %s", type_text(operand_type(inference, slot)).chars,
                  type_text(&slicing->part).chars);
}

Status shape_strided_slice_grad(Inference *inference)
{
    Slicing slicing;

    TRY(resolve_strided(inference, &slicing));
    if (!types_compatible(&slicing.part, operand_type(inference, 0)))
        return misfit_part(inference, 0, &slicing);
    return set_sized_result(inference, 0, slicing.whole);
}

Status shape_strided_slice_update(Inference *inference)
{
    Slicing slicing;
    TRY(resolve_strided(inference, &slicing));
    TRY(check_same_dtype(inference, 0, 4));

    Type both = slicing.part;
    TRY(broadcast_with(inference, &both, operand_type(inference, 4)));
    if (!types_compatible(&slicing.part, &both))
        return misfit_part(inference, 4, &slicing);
    return set_sized_result(inference, 0, slicing.whole);
}

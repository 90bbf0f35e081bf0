/* Slices, reversals and pads. */
#include "rewriters/convert/expansions.h"

enum { STARTS = 1, ENDS };

/* One entry for each axis that a slice names, each a vector of one. */
typedef struct {
    int count;
    Value *starts[MAX_RANK], *ends[MAX_RANK], *steps[MAX_RANK], *axes[MAX_RANK];
} Ranges;

static void add_range(Rewriter *rewriter, Ranges *ranges, int axis, Value *start, Value *end, Value *step)
{
    int at = ranges->count++;
    ranges->axes[at] = INTS(rewriter, axis);
    ranges->starts[at] = start;
    ranges->ends[at] = end;
    ranges->steps[at] = step;
}

static Value *emit_onnx_slice(Rewriter *rewriter, Value *x, const Ranges *ranges)
{
    if (ranges->count == 0)
        return x;
    Value *starts = emit_joined(rewriter, ranges->count, ranges->starts),
          *ends = emit_joined(rewriter, ranges->count, ranges->ends);
    Value *steps = emit_joined(rewriter, ranges->count, ranges->steps);
    return EMIT(rewriter, OP_SLICE, x, starts, ends, emit_joined(rewriter, ranges->count, ranges->axes),
                steps);
}

static Dim only_entry(const Value *vector)
{
    return fact_element(&vector->fact, 0);
}

/* Exporters say "to the end" with the limits of i64, and TensorFlow Lite counts in i32. */
static Value *emit_bounded(Rewriter *rewriter, Value *index)
{
    Dim known = only_entry(index);
    return dim_is_number(known) && known != (int32_t)known
               ? INTS(rewriter, known < 0 ? -INT32_MAX : INT32_MAX)
               : index;
}

/* Going backward, ONNX moves a start before the axis onto its first element, where Python gives nothing. */
static Value *emit_onnx_start(Rewriter *rewriter, Value *x, int axis, Value *start, Dim step)
{
    Dim known = only_entry(start);
    if ((dim_is_number(step) && step > 0) || (dim_is_number(known) && known >= -1))
        return start;
    if (dim_is_number(known) && dim_is_number(size_of(x, axis)))
        return known < -size_of(x, axis) ? INTS(rewriter, 0) : start;
    return FORMULA(rewriter, "Max(x, Neg(size))", {"x", start}, {"size", emit_size(rewriter, x, axis)});
}

Verdict expand_slice(Rewriter *rewriter)
{
    enum { AXES = ENDS + 1, STEPS };
    Value *x = root_operand(rewriter, 0), *lists[3][MAX_RANK] = {0};
    Entries axes = {(int)type_count(&root_operand(rewriter, STARTS)->fact.type)};
    if (axes.count < 0 || axes.count > rank_of(x) ||
        (root_operand(rewriter, AXES) && !known_entries(root_operand(rewriter, AXES), &axes)))
        return decline(rewriter, FED_OPERAND);
    int rank = rank_of(x);
    unsigned from_start = axis_range(0, rank), to_end = from_start;
    for (int axis = 0; axis < rank; axis++)
        for (int list = 0; list < 3; list++)
            lists[list][axis] = INTS(rewriter, list == 2);
    for (int i = 0; i < axes.count; i++) {
        int axis = !root_operand(rewriter, AXES) ? i : (int)(axes.at[i] < 0 ? axes.at[i] + rank : axes.at[i]);
        Value *end = emit_entry(rewriter, root_operand(rewriter, ENDS), i);
        if (root_operand(rewriter, STEPS))
            lists[2][axis] = emit_bounded(rewriter, emit_entry(rewriter, root_operand(rewriter, STEPS), i));
        Value *start = emit_entry(rewriter, root_operand(rewriter, STARTS), i);
        lists[0][axis] =
            emit_bounded(rewriter, emit_onnx_start(rewriter, x, axis, start, only_entry(lists[2][axis])));
        from_start &= ~(1U << axis);
        if (only_entry(end) != INT32_MAX && only_entry(end) != INT64_MAX) {
            lists[1][axis] = emit_bounded(rewriter, end);
            to_end &= ~(1U << axis);
        }
    }
    Value *operands[4] = {x};
    bool known = true;
    for (int list = 0; list < 3; list++)
        known &= !(operands[1 + list] = emit_joined(rewriter, rank, lists[list]))->producer;
    for (int list = 0; known && list < 3; list++)
        operands[1 + list] = emit_cast(rewriter, operands[1 + list], DT_I32);
    Node *slice = build_node(rewriter, OP_STRIDED_SLICE, 4, operands);
    attr_set_int(slice, "begin_mask", from_start);
    attr_set_int(slice, "end_mask", to_end);
    return replace_root(rewriter, built(slice));
}

Verdict expand_crop(Rewriter *rewriter)
{
    Value *x = root_operand(rewriter, 0);
    Ranges ranges = {0};
    for (int axis = 0; axis < rank_of(x); axis++) {
        Value *start = emit_entry(rewriter, root_operand(rewriter, 1), axis),
              *size = emit_entry(rewriter, root_operand(rewriter, 2), axis);
        Value *end = INTS(rewriter, INT64_MAX);
        if (only_entry(start) == 0 &&
            (only_entry(size) == -1 || dims_equal(only_entry(size), size_of(x, axis))))
            continue;
        if (only_entry(size) == DIM_UNKNOWN)
            end = FORMULA(rewriter, "Where(Less(x, 0), far, Add(start, x))", {"x", size}, {"far", end},
                          {"start", start});
        else if (only_entry(size) != -1)
            end = EMIT(rewriter, OP_ADD, start, size);
        add_range(rewriter, &ranges, axis, start, end, INTS(rewriter, 1));
    }
    return replace_root(rewriter, emit_onnx_slice(rewriter, x, &ranges));
}

static bool is_masked(const Node *node, const char *mask, int subscript)
{
    return (uint64_t)attr_int(node, mask) >> subscript & 1;
}

/* Going backward from there Python gives nothing, and ONNX the first element. */
static bool may_start_before(const Value *start, Dim stride, Dim size)
{
    Dim first = only_entry(start);
    if (dim_is_number(stride) && stride > 0)
        return false;
    return !dim_is_number(first) || first < (dim_is_number(size) ? -size : -1);
}

/* False if the step's sign is needed and unknown. */
static bool add_python_range(Rewriter *rewriter, Ranges *ranges, int axis, int subscript)
{
    const Node *root = rewriter->root;
    Value *start = emit_entry(rewriter, root_operand(rewriter, STARTS), subscript),
          *end = emit_entry(rewriter, root_operand(rewriter, ENDS), subscript);
    Value *step = emit_entry(rewriter, root_operand(rewriter, 3), subscript);
    bool from_start = is_masked(root, "begin_mask", subscript),
         to_end = is_masked(root, "end_mask", subscript);
    Dim stride = only_entry(step), size = size_of(root_operand(rewriter, 0), axis);
    if (from_start && to_end && stride == 1)
        return true;
    if (from_start)
        start = INTS(rewriter, stride > 0 ? 0 : -1);
    if (to_end)
        end = INTS(rewriter, stride > 0 ? INT64_MAX : INT64_MIN);
    bool starts_before = dim_is_number(size) && dim_is_number(only_entry(start)) && only_entry(start) < -size;
    if (dim_is_number(stride) && stride < 0 && (starts_before || only_entry(end) >= INT32_MAX))
        start = end = INTS(rewriter, 0);
    else if (may_start_before(start, stride, size))
        end = FORMULA(rewriter, "Where(And(Less(step, 0), Less(x, Neg(size))), 0, end)",
                      {"x", emit_cast(rewriter, start, DT_I64)}, {"step", emit_cast(rewriter, step, DT_I64)},
                      {"end", emit_cast(rewriter, end, DT_I64)},
                      {"size", emit_size(rewriter, root_operand(rewriter, 0), axis)});
    add_range(rewriter, ranges, axis, start, end, step);
    return dim_is_number(stride) || (!from_start && !to_end);
}

Verdict expand_strided_slice(Rewriter *rewriter)
{
    const Node *root = rewriter->root;
    Value *x = root_operand(rewriter, 0), *indices[MAX_RANK] = {0};
    int count = (int)type_count(&root_operand(rewriter, STARTS)->fact.type), skipped = rank_of(x);
    if (count < 0 || rank_of(root_result(rewriter)) == RANK_UNKNOWN)
        return decline(rewriter, UNKNOWN_RANK);
    for (int i = 0; i < count; i++)
        skipped -= !is_masked(root, "ellipsis_mask", i) && !is_masked(root, "new_axis_mask", i);

    Ranges ranges = {0};
    unsigned added = 0;
    for (int i = 0, axis = 0, place = 0; i < count; i++) {
        if (is_masked(root, "ellipsis_mask", i))
            axis += skipped, place += skipped;
        else if (is_masked(root, "new_axis_mask", i))
            added |= 1U << place++;
        else if (is_masked(root, "shrink_axis_mask", i))
            indices[axis++] = emit_single(rewriter, emit_entry(rewriter, root_operand(rewriter, STARTS), i));
        else if (place++, !add_python_range(rewriter, &ranges, axis++, i))
            return decline(rewriter, FED_OPERAND);
    }
    Value *y = emit_onnx_slice(rewriter, x, &ranges);
    for (int axis = rank_of(x); axis-- > 0;)
        y = indices[axis] ? emit_gathered(rewriter, y, indices[axis], axis) : y;
    return replace_root(rewriter, added ? EMIT(rewriter, OP_UNSQUEEZE, y, emit_axes(rewriter, added)) : y);
}

/* The same slice of the elements' positions tells where the update goes. */
Verdict expand_slice_assignment(Rewriter *rewriter)
{
    const Node *root = rewriter->root;
    bool is_gradient = root->op == OP_STRIDED_SLICE_GRAD;
    Value *update = root_operand(rewriter, is_gradient ? 0 : 4), *flat = INTS(rewriter, -1);
    Value *shape = is_gradient ? emit_cast(rewriter, root_operand(rewriter, 4), DT_I64)
                               : emit_shape(rewriter, root_operand(rewriter, 0));
    Value *whole = is_gradient ? EMIT(rewriter, OP_FILL, shape, emit_like(rewriter, update, 0))
                               : root_operand(rewriter, 0);
    if (rank_of(whole) == RANK_UNKNOWN)
        return decline(rewriter, UNKNOWN_RANK);
    Value *positions = EMIT(rewriter, OP_RESHAPE,
                            emit_count_to(rewriter, emit_product(rewriter, whole, 0, rank_of(whole))), shape);
    Node *slice = build_like(
        rewriter, root, 4,
        (Value *[]){positions, node_operand(root, 1), node_operand(root, 2), node_operand(root, 3)});
    slice->op = OP_STRIDED_SLICE;
    positions = built(slice);
    update = RESHAPE(rewriter, EMIT(rewriter, OP_EXPAND, update, emit_shape(rewriter, positions)), flat);
    positions = RESHAPE(rewriter, positions, flat);
    Value *y = EMIT(rewriter, OP_SCATTER_ELEMENTS, RESHAPE(rewriter, whole, flat), positions, update,
                    INT(rewriter, 0));
    return replace_root(rewriter, EMIT(rewriter, OP_RESHAPE, y, shape));
}

Verdict expand_reverse(Rewriter *rewriter)
{
    Value *x = root_operand(rewriter, 0);
    Entries axes;
    Ranges ranges = {0};
    if (!known_entries(root_operand(rewriter, 1), &axes) || axes.count > MAX_RANK)
        return decline(rewriter, FED_OPERAND);
    for (int i = 0; i < axes.count; i++)
        add_range(rewriter, &ranges, (int)axes.at[i], INTS(rewriter, -1), INTS(rewriter, INT64_MIN),
                  INTS(rewriter, -1));
    return replace_root(rewriter, emit_onnx_slice(rewriter, x, &ranges));
}

Verdict expand_roll(Rewriter *rewriter)
{
    Value *x = root_operand(rewriter, 0);
    Entries axes;
    if (!known_entries(root_operand(rewriter, 1), &axes))
        return decline(rewriter, FED_OPERAND);
    for (int i = 0; i < axes.count; i++) {
        int axis = (int)(axes.at[i] < 0 ? axes.at[i] + rank_of(x) : axes.at[i]);
        Value *size = emit_size(rewriter, x, axis), *along = INTS(rewriter, axis),
              *shape = emit_shape(rewriter, x);
        Value *cut = FORMULA(rewriter, "Mod(Neg(x), Max(size, 1))",
                             {"x", emit_entry(rewriter, root_operand(rewriter, 2), i)}, {"size", size});
        Value *tail = EMIT(rewriter, OP_SLICE, x, cut, size, along),
              *head = EMIT(rewriter, OP_SLICE, x, INTS(rewriter, 0), cut, along);
        x = EMIT(rewriter, OP_RESHAPE, emit_along_axis(rewriter, OP_CONCAT, 2, (Value *[]){tail, head}, axis),
                 shape);
    }
    return replace_root(rewriter, x);
}

/* ONNX has the batch and the time in front. */
Verdict expand_reverse_sequence(Rewriter *rewriter)
{
    const Node *root = rewriter->root;
    int batch = (int)attr_int(root, "batch_axis"), time = (int)attr_int(root, "time_axis");
    if (batch + time == 1)
        return NO_MATCH;
    Value *x = emit_moved(rewriter, emit_moved(rewriter, root_operand(rewriter, 0), batch, 0),
                          time + (time < batch), 1);
    Node *reversal = BUILD(rewriter, OP_REVERSE_SEQUENCE, x, root_operand(rewriter, 1));
    attr_set_int(reversal, "time_axis", 1);
    return replace_root(
        rewriter,
        emit_moved(rewriter, emit_moved(rewriter, built(reversal), 1, time + (time < batch)), 0, batch));
}

/* Pads. TensorFlow's neither crop, repeat edges nor wrap, and ONNX's do not mirror the edge itself. */
#include "rewriters/convert/expansions.h"

#include "graph/edit.h"

#include <sys/param.h>

enum { PADS = 1, VALUE, AXES };

/* For each axis, a vector of one. */
typedef struct {
    Value *before[MAX_RANK], *after[MAX_RANK];
    bool is_known;
} Amounts;

static Dim amount_of(const Value *vector)
{
    return fact_element(&vector->fact, 0);
}

static bool read_amounts(Rewriter *rewriter, Amounts *amounts)
{
    Value *pads = root_operand(rewriter, PADS);
    int rank = rank_of(root_operand(rewriter, 0));
    Entries axes = {rank};
    bool names_axes = root_operand(rewriter, AXES), by_rows = rank_of(pads) == 2;
    if (names_axes && !known_entries(root_operand(rewriter, AXES), &axes))
        return false;
    amounts->is_known = true;
    for (int axis = 0; axis < rank; axis++)
        amounts->before[axis] = amounts->after[axis] = INTS(rewriter, 0);
    for (int i = 0; i < axes.count; i++) {
        Dim axis = !names_axes ? i : axes.at[i] < 0 ? axes.at[i] + rank : axes.at[i];
        amounts->before[axis] = emit_entry(rewriter, pads, by_rows ? 2 * i : i);
        amounts->after[axis] = emit_entry(rewriter, pads, by_rows ? 2 * i + 1 : axes.count + i);
        amounts->is_known &= !amounts->before[axis]->producer && !amounts->after[axis]->producer;
    }
    return true;
}

/* Does what the negative amounts ask, and leaves the others. A crop that is longer than its axis goes on into
 * the padding at the other end. */
static Value *emit_cropped(Rewriter *rewriter, Value *x, Amounts *amounts)
{
    for (int axis = 0; axis < rank_of(x); axis++) {
        Value **before = &amounts->before[axis], **after = &amounts->after[axis];
        Dim head = amount_of(*before), tail = amount_of(*after);
        if (dim_is_number(head) && dim_is_number(tail)) {
            Dim size = size_of(x, axis), left = dim_is_number(size) ? dim_add(size, MIN(head, tail)) : 0;
            int64_t excess = dim_is_number(left) ? MIN(left, 0) : 0;
            if (head < 0 || tail < 0)
                x = emit_sliced(rewriter, x, axis, head < 0 ? -head : 0, tail < 0 ? tail : INT64_MAX, 1);
            *before = INTS(rewriter, head < 0 ? 0 : head + excess);
            *after = INTS(rewriter, tail < 0 ? 0 : tail + excess);
            continue;
        }
        Value *start = FORMULA(rewriter, "Max(Neg(x), 0)", {"x", *before});
        Value *end =
            FORMULA(rewriter, "Add(size, Min(x, 0))", {"x", *after}, {"size", emit_size(rewriter, x, axis)});
        Value *excess = FORMULA(rewriter, "Min(Sub(x, start), 0)", {"x", end}, {"start", start});
        x = EMIT(rewriter, OP_SLICE, x, start, EMIT(rewriter, OP_MAX, end, start), INTS(rewriter, axis));
        *before = FORMULA(rewriter, "Max(Add(x, excess), 0)", {"x", *before}, {"excess", excess});
        *after = FORMULA(rewriter, "Max(Add(x, excess), 0)", {"x", *after}, {"excess", excess});
    }
    return x;
}

/* For an axis of unknown size, which a crop at one end could outrun; NULL if there is none. */
static Value *emit_padded_then_cropped(Rewriter *rewriter, Value *x, const Amounts *amounts, Value *value)
{
    int64_t pads[2][MAX_RANK] = {0}, crops[2][MAX_RANK] = {0};
    bool is_needed = false;
    for (int axis = 0; amounts->is_known && axis < rank_of(x); axis++) {
        Dim ends[] = {amount_of(amounts->before[axis]), amount_of(amounts->after[axis])};
        for (int end = 0; end < 2; end++) {
            (ends[end] < 0 ? crops : pads)[end][axis] = ends[end];
            is_needed |= ends[end] < 0 && ends[!end] > 0 && !dim_is_number(size_of(x, axis));
        }
    }
    if (!is_needed)
        return NULL;
    return emit_padded(rewriter, emit_padded(rewriter, x, pads[0], pads[1], value), crops[0], crops[1], NULL);
}

/* Each place of the result is gathered from the one that it repeats. */
static Value *emit_repeated(Rewriter *rewriter, Value *x, const Amounts *amounts)
{
    const Node *root = rewriter->root;
    const char *source = attr_is(root, "mode", "edge")   ? "Min(Max(x, 0), Sub(n, 1))"
                         : attr_is(root, "mode", "wrap") ? "Mod(x, n)"
                         : attr_is(root, "mode", "symmetric")
                             ? "Min(m=Mod(x, p=Add(n, n)), Sub(Sub(p, 1), m))"
                             : "Min(m=Mod(x, p=Max(Sub(Add(n, n), 2), 1)), Sub(p, m))";
    for (int axis = 0; axis < rank_of(x); axis++) {
        Value *before = amounts->before[axis], *size = emit_size(rewriter, x, axis);
        if (amount_of(before) == 0 && amount_of(amounts->after[axis]) == 0)
            continue;
        Value *length = EMIT(rewriter, OP_ADD, EMIT(rewriter, OP_ADD, before, size), amounts->after[axis]);
        Value *places = EMIT(rewriter, OP_SUB, emit_count_to(rewriter, length), before);
        x = emit_gathered(rewriter, x, FORMULA(rewriter, source, {"x", places}, {"n", size}), axis);
    }
    return x;
}

static bool has_kernel(const Rewriter *rewriter, const Value *x, const Amounts *amounts)
{
    const Node *root = rewriter->root;
    if (attr_is(root, "mode", "constant"))
        return true;
    bool reflects = attr_is(root, "mode", "reflect");
    if (!reflects && !attr_is(root, "mode", is_for_onnx(rewriter) ? "edge" : "symmetric"))
        return false;
    for (int axis = 0; reflects && axis < rank_of(x); axis++)
        if (dim_is_number(size_of(x, axis)) && (amount_of(amounts->before[axis]) >= size_of(x, axis) ||
                                                amount_of(amounts->after[axis]) >= size_of(x, axis)))
            return false;
    return true;
}

Verdict expand_pad(Rewriter *rewriter)
{
    Node *root = rewriter->root;
    bool fills = attr_is(root, "mode", "constant");
    Value *x = root_operand(rewriter, 0), *value = fills ? root_operand(rewriter, VALUE) : NULL;
    int rank = rank_of(x);
    Amounts amounts = {0};
    if (!read_amounts(rewriter, &amounts))
        return decline(rewriter, FED_OPERAND);
    Value *in_two_steps =
        fills && !is_for_onnx(rewriter) ? emit_padded_then_cropped(rewriter, x, &amounts, value) : NULL;
    if (in_two_steps)
        return replace_root(rewriter, in_two_steps);
    /* What is repeated is what the crops leave. */
    if (!is_for_onnx(rewriter) || (!fills && (amounts.is_known || !has_kernel(rewriter, x, &amounts))))
        x = emit_cropped(rewriter, x, &amounts);
    if (!has_kernel(rewriter, x, &amounts))
        return replace_root(rewriter, emit_repeated(rewriter, x, &amounts));
    Value *before = emit_joined(rewriter, rank, amounts.before),
          *after = emit_joined(rewriter, rank, amounts.after);
    Value *pads = amounts.is_known || is_for_onnx(rewriter)
                      ? JOIN(rewriter, before, after)
                      : emit_along_axis(rewriter, OP_STACK, 2, (Value *[]){before, after}, 1);
    double number;
    if (value && is_scalar_constant(value, &number) && number == 0)
        value = NULL;
    node_set_operand(root, 0, x);
    node_set_operand(root, PADS, pads);
    node_set_operand(root, VALUE,
                     value ? emit_single(rewriter, emit_cast(rewriter, value, dtype_of(x))) : NULL);
    while (root->operands.count > (value ? AXES : VALUE))
        node_remove_operand(root, root->operands.count - 1);
    return NO_MATCH;
}

Verdict expand_center_crop_pad(Rewriter *rewriter)
{
    Value *x = root_operand(rewriter, 0), *axes = root_operand(rewriter, 2), *sizes = emit_shape(rewriter, x);
    if (axes)
        sizes = emit_gathered(rewriter, sizes, axes, 0);
    Value *gain = EMIT(rewriter, OP_SUB, emit_cast(rewriter, root_operand(rewriter, 1), DT_I64), sizes);
    Value *before = FORMULA(rewriter, "Div(x, 2)", {"x", gain});
    return replace_root(
        rewriter,
        EMIT(rewriter, OP_PAD, x, JOIN(rewriter, before, EMIT(rewriter, OP_SUB, gain, before)), NULL, axes));
}

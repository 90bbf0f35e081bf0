/* Rules and geometry of the ops that pad. */
#include "graph/shapes/movement.h"

#include <inttypes.h>

/* Beyond any tensor, and small enough that adding sizes and pads cannot overflow. */
#define MAX_PAD (INT64_C(1) << 60)

#define PAD_MODES "constant reflect symmetric edge wrap" /* in the order of PadMode */

/* Takes the amounts for `axes` from operand `slot`. The other axes get none, if it is known which they are.
 */
static Status read_amounts(Inference *inference, int slot, const Entries *axes, Padding *padding)
{
    const Type *type = operand_type(inference, slot);
    Entries pads;
    TRY(operand_entries(inference, slot, &pads));

    for (int axis = 0; axis < MAX_RANK; axis++)
        padding->before[axis] = padding->after[axis] =
            !axes->known || lists_axis(axes, axis) ? DIM_UNKNOWN : 0;
    if (pads.count < 0 || !axes->known)
        return GOPT_OK;

    bool by_rows = type->rank == 2;
    if (pads.count != 2 * axes->count || (by_rows && type->dims[1] != 2))
        return MISFIT(inference, "the pads %s do not fit %d axes", type_text(type).chars, axes->count);
    for (int i = 0; i < pads.count; i++) {
        if (dim_is_number(pads.at[i]) && (pads.at[i] < -MAX_PAD || pads.at[i] > MAX_PAD))
            return MISFIT(inference, "the pad %" PRId64 " is out of range", pads.at[i]);
        Dim *side = (by_rows ? i % 2 : i / axes->count) ? padding->after : padding->before;
        side[axes->at[by_rows ? i / 2 : i % axes->count]] = pads.at[i];
    }
    return GOPT_OK;
}

/* A negative count is unknown. */
static Entries consecutive_axes(int first, int count)
{
    Entries axes = {.count = count, .known = count >= 0};

    for (int i = 0; i < count; i++)
        axes.at[i] = first + i;
    return axes;
}

/* Also gives the first operand's type, with the rank that the pads imply. */
static Status resolve_pad(Inference *inference, Type *x, Padding *padding)
{
    Entries axes;

    *x = *operand_type(inference, 0);
    TRY(match_word(inference, "mode", PAD_MODES));
    padding->mode = word_index(inference->node, "mode", PAD_MODES);
    if (operand_fact(inference, 3)) {
        TRY(operand_axes(inference, 3, x->rank, &axes));
    } else {
        int64_t pads = type_count(operand_type(inference, 1));
        if (x->rank == RANK_UNKNOWN && pads >= 0 && pads / 2 <= MAX_RANK)
            *x = type_ranked(x->dtype, (int)(pads / 2));
        axes = consecutive_axes(0, x->rank);
    }
    return read_amounts(inference, 1, &axes, padding);
}

static Status resolve_blocks(Inference *inference, Entries *blocks, Padding *padding)
{
    const Type *x = operand_type(inference, 0);
    TRY(operand_entries(inference, 1, blocks));
    TRY(check_rank_limit(inference, blocks->count + 1));
    if (x->rank != RANK_UNKNOWN && blocks->count >= x->rank)
        return MISFIT(inference, "%d block sizes do not fit %s", blocks->count, type_text(x).chars);

    Entries axes = consecutive_axes(1, blocks->count);
    padding->mode = PAD_CONSTANT;
    TRY(read_amounts(inference, 2, &axes, padding));
    for (int i = 0; i < blocks->count; i++) {
        Dim before = padding->before[i + 1], after = padding->after[i + 1];
        if (dim_is_number(blocks->at[i]) && blocks->at[i] < 1)
            return MISFIT(inference, "the block size %" PRId64 " is out of range", blocks->at[i]);
        if ((dim_is_number(before) && before < 0) || (dim_is_number(after) && after < 0))
            return MISFIT(inference, "an amount for axis %d is negative", i + 1);
        if (inference->node->op == OP_BATCH_TO_SPACE) {
            padding->before[i + 1] = dim_subtract(0, before);
            padding->after[i + 1] = dim_subtract(0, after);
        }
    }
    return GOPT_OK;
}

Padding padding_of(Arena *scratch, const Node *node, const Tensor *const *in)
{
    Inference *inference = replay_inference(scratch, node, in);
    Padding padding = {0};
    Entries blocks;
    Type x;

    if (node->op == OP_SPACE_TO_BATCH || node->op == OP_BATCH_TO_SPACE)
        (void)resolve_blocks(inference, &blocks, &padding);
    else
        (void)resolve_pad(inference, &x, &padding);
    return padding;
}

Span padding_kept(const Padding *padding, int axis, int64_t size)
{
    int64_t begin = padding->before[axis] < 0 ? -padding->before[axis] : 0;
    int64_t end = padding->after[axis] < 0 ? size + padding->after[axis] : size;

    return begin < end ? (Span){begin, 1, end - begin} : (Span){0, 1, 0};
}

/* Adds the padding to a size, or takes it away. */
static Status change_size(Inference *inference, Dim (*change)(Dim, Dim), const Padding *padding, int axis,
                          Dim *size)
{
    Dim changed = change(*size, dim_add(padding->before[axis], padding->after[axis]));

    if (dim_is_number(changed) && changed < 0)
        return MISFIT(inference, "axis %d would be left with size %" PRId64, axis, changed);
    *size = changed;
    return GOPT_OK;
}

/* Every mode but `constant` needs something to repeat. */
static Status check_repeatable(Inference *inference, const Padding *padding, const Type *x, const Type *y)
{
    if (padding->mode == PAD_CONSTANT || type_count(x) < 0 || type_count(y) <= 0)
        return GOPT_OK;
    for (int axis = 0; axis < x->rank; axis++)
        if (padding_kept(padding, axis, x->dims[axis]).size == 0)
            return MISFIT(inference, "axis %d has no elements to pad with", axis);
    return GOPT_OK;
}

Status shape_pad(Inference *inference)
{
    Padding padding;
    Type x;
    TRY(resolve_pad(inference, &x, &padding));
    TRY(check_one_element(inference, 2, "the value"));

    Type y = x;
    for (int axis = 0; axis < y.rank; axis++)
        TRY(change_size(inference, dim_add, &padding, axis, &y.dims[axis]));
    TRY(check_repeatable(inference, &padding, &x, &y));
    return set_sized_result(inference, 0, y);
}

Status shape_mirror_pad_grad(Inference *inference)
{
    Padding padding;
    Type dy;
    TRY(resolve_pad(inference, &dy, &padding));

    Type dx = dy;
    for (int axis = 0; axis < dx.rank; axis++)
        TRY(change_size(inference, dim_subtract, &padding, axis, &dx.dims[axis]));
    TRY(check_repeatable(inference, &padding, &dx, &dy));
    return set_sized_result(inference, 0, dx);
}

Status shape_center_crop_pad(Inference *inference)
{
    Type y = *operand_type(inference, 0), sizes;
    Entries axes = consecutive_axes(0, y.rank);
    TRY(operand_as_shape(inference, 1, y.dtype, &sizes));
    if (operand_fact(inference, 2))
        TRY(operand_axes(inference, 2, y.rank, &axes));
    if (!axes.known)
        return set_sized_result(inference, 0, type_ranked(y.dtype, y.rank));
    if (sizes.rank != RANK_UNKNOWN && sizes.rank != axes.count)
        return MISFIT(inference, "%d sizes do not fit %d axes", sizes.rank, axes.count);

    for (int i = 0; i < axes.count; i++)
        y.dims[axes.at[i]] = sizes.rank == RANK_UNKNOWN ? DIM_UNKNOWN : sizes.dims[i];
    return set_sized_result(inference, 0, y);
}

Status shape_space_to_batch(Inference *inference)
{
    Type y = *operand_type(inference, 0);
    Entries blocks;
    Padding padding;
    TRY(resolve_blocks(inference, &blocks, &padding));
    if (y.rank == RANK_UNKNOWN || blocks.count < 0)
        return set_sized_result(inference, 0, type_ranked(y.dtype, y.rank));

    for (int axis = 1; axis <= blocks.count; axis++) {
        TRY(change_size(inference, dim_add, &padding, axis, &y.dims[axis]));
        TRY(divide_size(inference, y.dims[axis], blocks.at[axis - 1], &y.dims[axis]));
        y.dims[0] = dim_multiply(inference->symbols, y.dims[0], blocks.at[axis - 1]);
    }
    return set_sized_result(inference, 0, y);
}

Status shape_batch_to_space(Inference *inference)
{
    Type y = *operand_type(inference, 0);
    Entries blocks;
    Padding padding;
    TRY(resolve_blocks(inference, &blocks, &padding));
    if (y.rank == RANK_UNKNOWN || blocks.count < 0)
        return set_sized_result(inference, 0, type_ranked(y.dtype, y.rank));

    for (int axis = 1; axis <= blocks.count; axis++) {
        TRY(divide_size(inference, y.dims[0], blocks.at[axis - 1], &y.dims[0]));
        y.dims[axis] = dim_multiply(inference->symbols, y.dims[axis], blocks.at[axis - 1]);
        TRY(change_size(inference, dim_add, &padding, axis, &y.dims[axis]));
    }
    return set_sized_result(inference, 0, y);
}

/* Kernels of the ops that shift each axis on its own, and fill in what that leaves open. */
#include "executor/reference/rows.h"
#include "graph/geometry.h"

static int64_t modulo(int64_t a, int64_t period)
{
    return (a % period + period) % period;
}

/* The element that stands at `place` in the endless extension of `size` elements. */
static int64_t extended(PadMode mode, int64_t place, int64_t size)
{
    if (place >= 0 && place < size)
        return place;
    if (mode == PAD_CONSTANT || size <= 0)
        return NO_ROW;
    if (mode == PAD_EDGE || size == 1)
        return place < 0 ? 0 : size - 1;
    if (mode == PAD_WRAP)
        return modulo(place, size);

    int64_t repeated = mode == PAD_SYMMETRIC, period = 2 * (size - 1 + repeated);
    place = modulo(place, period);
    return place < size ? place : period - repeated - place;
}

/* Element `shift` along an axis of the result is the operand's first; only the span `kept` is read. */
typedef struct {
    int64_t shift;
    Span kept;
} Shift;

/* Pairs the rows of `y` with those of `x`. */
static Rows shifted_rows(Call *call, const Type *x, const Type *y, PadMode mode, const Shift *shifts)
{
    int moved = y->rank;
    while (moved > 0 && shifts[moved - 1].shift == 0 && x->dims[moved - 1] == y->dims[moved - 1])
        moved--;

    /* Each axis multiplies the rows found so far; going backwards lets that happen in place. */
    Rows rows = rows_new(call, y, moved);
    int64_t count = 1;
    for (int axis = 0; rows.count > 0 && axis < moved; axis++) {
        Span kept = shifts[axis].kept;
        for (int64_t row = count - 1; row >= 0; row--) {
            int64_t outer = rows.at[row];
            for (int64_t i = 0; i < y->dims[axis]; i++) {
                int64_t source = extended(mode, i - shifts[axis].shift - kept.begin, kept.size);
                bool filled = outer == NO_ROW || source == NO_ROW;
                rows.at[row * y->dims[axis] + i] =
                    filled ? NO_ROW : outer * x->dims[axis] + kept.begin + source;
            }
        }
        count *= y->dims[axis];
    }
    return rows;
}

static Rows padded_rows(Call *call, const Type *x, const Type *y)
{
    Padding padding = padding_of(call->scratch, call->node, call->in);
    Shift shifts[MAX_RANK] = {0};

    for (int axis = 0; axis < x->rank; axis++)
        shifts[axis] = (Shift){padding.before[axis], padding_kept(&padding, axis, x->dims[axis])};
    return shifted_rows(call, x, y, padding.mode, shifts);
}

Status ref_pad(Call *call)
{
    const Tensor *x = call->in[0], *value = call_operand(call, 2);

    /* Early ONNX gives the value as a float whatever the elements are. */
    if (value && value->type.dtype != x->type.dtype)
        value = tensor_float_scalar(call->scratch, x->type.dtype, tensor_float(value, 0));
    take_rows(call->out[0], x, padded_rows(call, &x->type, &call->out[0]->type), value);
    return GOPT_OK;
}

Status ref_mirror_pad_grad(Call *call)
{
    const Tensor *dy = call->in[0];
    Tensor *dx = call->out[0];

    clear_elements(dx);
    return put_rows(call, dx, dy, padded_rows(call, &dx->type, &dy->type), PUT_ADD);
}

Status ref_center_crop_pad(Call *call)
{
    const Type *x = &call->in[0]->type, *y = &call->out[0]->type;
    Shift shifts[MAX_RANK] = {0};

    for (int axis = 0; axis < y->rank; axis++)
        shifts[axis] = (Shift){(y->dims[axis] - x->dims[axis]) / 2, {0, 1, x->dims[axis]}};
    take_rows(call->out[0], call->in[0], shifted_rows(call, x, y, PAD_CONSTANT, shifts), NULL);
    return GOPT_OK;
}

Status ref_roll(Call *call)
{
    const Tensor *x = call->in[0], *axes = call->in[1];
    Shift shifts[MAX_RANK] = {0};
    if (tensor_count(x) == 0)
        return GOPT_OK;

    for (int axis = 0; axis < x->type.rank; axis++) {
        shifts[axis] = (Shift){0, {0, 1, x->type.dims[axis]}};
        for (int64_t i = 0; i < tensor_count(axes); i++)
            if (modulo(tensor_int(axes, i), x->type.rank) == axis)
                shifts[axis].shift = (shifts[axis].shift + tensor_int(call->in[2], i) % x->type.dims[axis]) %
                                     x->type.dims[axis];
    }
    take_rows(call->out[0], x, shifted_rows(call, &x->type, &x->type, PAD_WRAP, shifts), NULL);
    return GOPT_OK;
}

/* Makes room for `batched` with its blocks back in their places, and gives those elements in its order. */
static View unbatch(Call *call, const Type *batched, Tensor **space)
{
    const Tensor *blocks = call->in[1];
    int count = (int)tensor_count(blocks);
    Type type = *batched;

    for (int axis = 1; axis <= count; axis++) {
        type.dims[0] /= tensor_int(blocks, axis - 1);
        type.dims[axis] *= tensor_int(blocks, axis - 1);
    }
    *space = tensor_new(call->scratch, type);

    View whole = view_whole(&type), view = {0};
    for (int axis = 1; axis <= count; axis++) {
        view_add_axis(&view, tensor_int(blocks, axis - 1), whole.strides[axis]);
        view_narrow(&whole, axis, 0, tensor_int(blocks, axis - 1), batched->dims[axis]);
    }
    for (int axis = 0; axis < whole.rank; axis++)
        view_add_axis(&view, whole.sizes[axis], whole.strides[axis]);
    return view;
}

Status ref_space_to_batch(Call *call)
{
    const Tensor *x = call->in[0];
    Tensor *y = call->out[0], *padded;
    if (tensor_count(y) == 0)
        return GOPT_OK;

    View view = unbatch(call, &y->type, &padded);
    take_rows(padded, x, padded_rows(call, &x->type, &padded->type), NULL);
    view_read(&view, padded, y);
    return GOPT_OK;
}

Status ref_batch_to_space(Call *call)
{
    const Tensor *x = call->in[0];
    Tensor *y = call->out[0], *uncropped;
    if (tensor_count(y) == 0)
        return GOPT_OK;

    View view = unbatch(call, &x->type, &uncropped);
    view_write(&view, uncropped, x);
    take_rows(y, uncropped, padded_rows(call, &uncropped->type, &y->type), NULL);
    return GOPT_OK;
}

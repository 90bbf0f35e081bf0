/* The ops that move elements, stated as views. */
#include "executor/cpu/kernels/kernels.h"
#include "executor/cpu/loops.h"
#include "graph/geometry.h"

/* The result is that view of the first operand, and is not copied if it lies there in one piece. */
static Status give_view(Call *call, int port, View view)
{
    View dense = dense_like(view);
    bool whole = true;
    for (int axis = 0; axis < view.rank; axis++)
        whole &= view.sizes[axis] == 1 || view.strides[axis] == dense.strides[axis];
    if (!whole || !call_share(call, port, view.offset * (int64_t)sizeof(float)))
        copy_floats(call->out[port]->data, dense, call->in[0]->data, view);
    return GOPT_OK;
}

Status cpu_transpose(Cpu *cpu, Call *call)
{
    (void)cpu;
    return give_view(call, 0, transposed_view(call));
}

Status cpu_slice(Cpu *cpu, Call *call)
{
    (void)cpu;
    if (!*call->memo)
        *call->memo = NEW(call->lasting, View);
    View *view = *call->memo;
    if (!call->repeats) {
        Slicing slicing = slicing_of(call->scratch, call->node, call->in);
        *view = slicing_view(&slicing);
    }
    return give_view(call, 0, *view);
}

Status cpu_expand(Cpu *cpu, Call *call)
{
    (void)cpu;
    return give_view(call, 0, view_broadcast(&call->in[0]->type, &call->out[0]->type));
}

Status cpu_tile(Cpu *cpu, Call *call)
{
    (void)cpu;
    return give_view(call, 0, view_tiled(&call->in[0]->type, &call->out[0]->type));
}

Status cpu_split(Cpu *cpu, Call *call)
{
    (void)cpu;
    const Type *whole = &call->in[0]->type;
    int axis = axis_in(call->in[1], 0, whole->rank);
    int64_t begin = 0;
    for (int port = 0; port < call->node->results.count; port++)
        give_view(call, port, take_part(whole, &call->out[port]->type, axis, &begin));
    return GOPT_OK;
}

Status cpu_concat(Cpu *cpu, Call *call)
{
    (void)cpu;
    Tensor *y = call->out[0];
    int parts = call->node->operands.count - 1, axis = axis_in(call->in[parts], 0, y->type.rank);
    int64_t begin = 0;
    for (int slot = 0; slot < parts; slot++) {
        View place = take_part(&y->type, &call->in[slot]->type, axis, &begin);
        copy_floats(y->data, place, call->in[slot]->data, dense_like(place));
    }
    return GOPT_OK;
}

Status cpu_depth_to_space(Cpu *cpu, Call *call)
{
    (void)cpu;
    return give_view(call, 0,
                     unfolded_blocks(call->node, &call->in[0]->type, attr_int(call->node, "depth_first")));
}

Status cpu_space_to_depth(Cpu *cpu, Call *call)
{
    (void)cpu;
    View view = unfolded_blocks(call->node, &call->out[0]->type, false);
    copy_floats(call->out[0]->data, view, call->in[0]->data, dense_like(view));
    return GOPT_OK;
}

/* Fills one side of an axis. `edge` is the nearest place of the operand, and the side's `step` leads
 * further into it. */
static void pad_side(Call *call, PadMode mode, int axis, Span side, int64_t edge)
{
    Tensor *y = call->out[0];
    const Tensor *given = call_operand(call, 2);
    float value = given && tensor_count(given) ? (float)tensor_float(given, 0) : 0;
    View to = view_whole(&y->type), from = to;
    view_narrow(&to, axis, side.begin, 1, side.size);
    if (mode == PAD_CONSTANT) {
        memset(from.strides, 0, sizeof from.strides);
        from.sizes[axis] = side.size;
    } else if (mode == PAD_EDGE) {
        view_narrow(&from, axis, edge, 0, side.size);
    } else {
        view_narrow(&from, axis, 2 * edge - side.begin - (mode == PAD_SYMMETRIC ? side.step : 0), -1,
                    side.size);
    }
    copy_floats(y->data, to, mode == PAD_CONSTANT ? &value : y->data, from);
}

Status cpu_pad(Cpu *cpu, Call *call)
{
    (void)cpu;
    const Type *x = &call->in[0]->type;
    Tensor *y = call->out[0];
    Padding padding = padding_of(call->scratch, call->node, call->in);
    bool mirrors = padding.mode == PAD_REFLECT || padding.mode == PAD_SYMMETRIC;
    View inside = view_whole(&y->type);
    for (int axis = 0; axis < x->rank; axis++) {
        int64_t before = padding.before[axis], after = padding.after[axis], size = x->dims[axis];
        if (padding.mode == PAD_WRAP || before < 0 || after < 0 ||
            (mirrors && (before >= size || after >= size)))
            return DECLINED;
        view_narrow(&inside, axis, before, 1, size);
    }
    copy_floats(y->data, inside, call->in[0]->data, view_whole(x));
    /* What an axis copies from the padding of a later one is overwritten when that has its turn. */
    for (int axis = 0; axis < x->rank; axis++) {
        int64_t first = padding.before[axis], end = first + x->dims[axis];
        pad_side(call, padding.mode, axis, (Span){0, 1, first}, first);
        pad_side(call, padding.mode, axis, (Span){end, -1, padding.after[axis]}, end - 1);
    }
    return GOPT_OK;
}

typedef struct {
    const float *x;
    float *y;
    Slabs slabs;
    const int64_t *places;
    int64_t picks;
} Gathering;

static void gather_rows(const void *context, int64_t first, int64_t end)
{
    const Gathering *gathering = context;
    int64_t inner = gathering->slabs.inner, pick = first % gathering->picks;
    const float *slab = gathering->x + first / gathering->picks * gathering->slabs.size * inner;
    for (int64_t row = first; row < end; row++) {
        if (inner == 1)
            gathering->y[row] = slab[gathering->places[pick]];
        else
            memcpy(gathering->y + row * inner, slab + gathering->places[pick] * inner, inner * sizeof(float));
        if (++pick == gathering->picks) {
            pick = 0;
            slab += gathering->slabs.size * inner;
        }
    }
}

/* An index out of range is for the reference kernel to report. */
Status cpu_gather(Cpu *cpu, Call *call)
{
    (void)cpu;
    const Tensor *x = call->in[0], *indices = call->in[1];
    if (attr_int(call->node, "batch_dims") != 0 || dtype_is_unsigned(indices->type.dtype))
        return DECLINED;
    int axis = axis_in(call->in[2], 0, x->type.rank);
    Slabs slabs = slabs_of(&x->type, axis, axis + 1);
    int64_t picks = tensor_count(indices), *places = NEW_ARRAY(call->scratch, int64_t, picks);
    for (int64_t i = 0; i < picks; i++) {
        int64_t index = tensor_int(indices, i);
        if (index < -slabs.size || index >= slabs.size)
            return DECLINED;
        places[i] = index < 0 ? index + slabs.size : index;
    }
    if (picks == 1)
        return give_view(call, 0, view_part(&x->type, axis, places[0], 1));
    share_out(slabs.outer * picks, gather_rows,
              &(Gathering){x->data, call->out[0]->data, slabs, places, picks});
    return GOPT_OK;
}

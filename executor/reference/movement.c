/* Kernels of the ops that move elements by strides. */
#include "executor/reference/rows.h"
#include "graph/geometry.h"

static Status give_view(Call *call, int slot, View view)
{
    view_read(&view, call->in[slot], call->out[0]);
    return GOPT_OK;
}

static void conjugate(Tensor *y)
{
    for (int64_t i = 1, parts = 2 * tensor_count(y); i < parts; i += 2) {
        if (y->type.dtype == DT_C64)
            ((float *)y->data)[i] = -((float *)y->data)[i];
        else
            ((double *)y->data)[i] = -((double *)y->data)[i];
    }
}

static int listed_axis(const Tensor *axes, int64_t i, int rank)
{
    int64_t axis = tensor_int(axes, i);

    return (int)(axis < 0 ? axis + rank : axis);
}

Status ref_transpose(Call *call)
{
    const Tensor *x = call->in[0], *axes = call_operand(call, 1);
    Perm perm = perm_identity(x->type.rank);

    for (int i = 0; i < perm.rank; i++)
        perm.axis[i] = (int8_t)(axes ? listed_axis(axes, i, perm.rank) : perm.rank - 1 - i);
    View view = view_permuted(&x->type, perm);
    view_read(&view, x, call->out[0]);
    if (dtype_is_complex(x->type.dtype) && attr_int(call->node, "conjugate"))
        conjugate(call->out[0]);
    return GOPT_OK;
}

Status ref_reshape(Call *call)
{
    copy_elements(call->out[0], call->in[0]);
    return GOPT_OK;
}

Status ref_expand(Call *call)
{
    return give_view(call, 0, view_broadcast(&call->in[0]->type, &call->out[0]->type));
}

Status ref_fill(Call *call)
{
    return give_view(call, 1, view_broadcast(&call->in[1]->type, &call->out[0]->type));
}

Status ref_tile(Call *call)
{
    return give_view(call, 0, view_tiled(&call->in[0]->type, &call->out[0]->type));
}

Status ref_reverse(Call *call)
{
    const Tensor *axes = call->in[1];
    View view = view_whole(&call->in[0]->type);

    for (int64_t i = 0; i < tensor_count(axes); i++)
        view_reverse(&view, listed_axis(axes, i, view.rank));
    return give_view(call, 0, view);
}

/* The place in `whole` of the part that starts at `begin`, which moves past it. A stacked part lacks the
 * axis. */
static View next_part(const Tensor *whole, const Tensor *part, int axis, int64_t *begin)
{
    int64_t size = part->type.rank < whole->type.rank ? 1 : part->type.dims[axis];

    *begin += size;
    return view_part(&whole->type, axis, *begin - size, size);
}

Status ref_concat(Call *call)
{
    Tensor *y = call->out[0];
    int parts = call->node->operands.count - 1, axis = call_axis(call, parts, y->type.rank);
    int64_t begin = 0;

    for (int slot = 0; slot < parts; slot++) {
        if (tensor_count(call->in[slot]) == 0)
            continue;
        View view = next_part(y, call->in[slot], axis, &begin);
        view_write(&view, y, call->in[slot]);
    }
    return GOPT_OK;
}

Status ref_split(Call *call)
{
    const Tensor *x = call->in[0];
    int axis = call_axis(call, 1, x->type.rank);
    int64_t begin = 0;

    for (int port = 0; port < call->node->results.count; port++) {
        View view = next_part(x, call->out[port], axis, &begin);
        view_read(&view, x, call->out[port]);
    }
    return GOPT_OK;
}

Status ref_slice(Call *call)
{
    Slicing slicing = slicing_of(call->scratch, call->node, call->in);

    return give_view(call, 0, slicing_view(&slicing));
}

Status ref_strided_slice_grad(Call *call)
{
    Slicing slicing = slicing_of(call->scratch, call->node, call->in);
    View view = slicing_view(&slicing);

    clear_elements(call->out[0]);
    view_write(&view, call->out[0], call->in[0]);
    return GOPT_OK;
}

Status ref_strided_slice_update(Call *call)
{
    Slicing slicing = slicing_of(call->scratch, call->node, call->in);
    View view = slicing_view(&slicing), broadcast = view_broadcast(&call->in[4]->type, &slicing.part);
    Tensor *update = tensor_new(call->scratch, slicing.part);

    view_read(&broadcast, call->in[4], update);
    copy_elements(call->out[0], call->in[0]);
    view_write(&view, call->out[0], update);
    return GOPT_OK;
}

/* The elements of the tensor with the larger image, in the order of the one with more channels. */
static View view_by_blocks(const Node *node, const Type *space, bool depth_first)
{
    enum { BATCH, DEPTH, ROW, COLUMN, ROW_IN_BLOCK, COLUMN_IN_BLOCK, AXES };
    static const int orders[2][2][AXES] = {{{BATCH, ROW_IN_BLOCK, COLUMN_IN_BLOCK, DEPTH, ROW, COLUMN},
                                            {BATCH, DEPTH, ROW_IN_BLOCK, COLUMN_IN_BLOCK, ROW, COLUMN}},
                                           {{BATCH, ROW, COLUMN, ROW_IN_BLOCK, COLUMN_IN_BLOCK, DEPTH},
                                            {BATCH, ROW, COLUMN, DEPTH, ROW_IN_BLOCK, COLUMN_IN_BLOCK}}};
    bool channels_last = node_is_channels_last(node);
    int64_t block = attr_int(node, "block");
    View axes = view_permuted(space, channels_last ? perm_to_channels_first(4) : perm_identity(4)),
         view = {0};

    for (int axis = ROW; axis <= COLUMN; axis++) {
        view_add_axis(&axes, block, axes.strides[axis]);
        view_narrow(&axes, axis, 0, block, axes.sizes[axis] / block);
    }
    for (int i = 0; i < AXES; i++) {
        int axis = orders[channels_last][depth_first][i];
        view_add_axis(&view, axes.sizes[axis], axes.strides[axis]);
    }
    return view;
}

Status ref_space_to_depth(Call *call)
{
    return give_view(call, 0, view_by_blocks(call->node, &call->in[0]->type, false));
}

Status ref_depth_to_space(Call *call)
{
    View view = view_by_blocks(call->node, &call->out[0]->type, attr_int(call->node, "depth_first") != 0);

    view_write(&view, call->out[0], call->in[0]);
    return GOPT_OK;
}

#include "executor/operands.h"

View dense_like(View view)
{
    view.offset = 0;
    int64_t stride = 1;
    for (int axis = view.rank - 1; axis >= 0; stride *= view.sizes[axis--])
        view.strides[axis] = stride;
    return view;
}

View transposed_view(const Call *call)
{
    const Tensor *given = call_operand(call, 1);
    int rank = call->in[0]->type.rank;
    Perm perm = {.rank = (int8_t)rank};
    for (int i = 0; i < rank; i++)
        perm.axis[i] = (int8_t)(given && tensor_count(given) ? axis_in(given, i, rank) : rank - 1 - i);
    return view_permuted(&call->in[0]->type, perm);
}

View take_part(const Type *whole, const Type *part, int axis, int64_t *begin)
{
    int64_t size = part->rank < whole->rank ? 1 : part->dims[axis];
    View view = view_part(whole, axis, *begin, size);
    *begin += size;
    return view;
}

View unfolded_blocks(const Node *node, const Type *deep, bool depth_first)
{
    bool last = node_is_channels_last(node);
    View axes = view_whole(deep), view = {0};
    int channels = last ? 3 : 1, rows = last ? 1 : 2;
    int64_t block = attr_int(node, "block"), depth = deep->dims[channels] / (block * block);
    int64_t unit = axes.strides[channels], depth_stride = depth_first ? unit * block * block : unit;
    int64_t column_stride = depth_first ? unit : unit * depth;
    view_add_axis(&view, axes.sizes[0], axes.strides[0]);
    if (!last)
        view_add_axis(&view, depth, depth_stride);
    for (int axis = rows; axis < rows + 2; axis++) {
        view_add_axis(&view, axes.sizes[axis], axes.strides[axis]);
        view_add_axis(&view, block, axis == rows ? column_stride * block : column_stride);
    }
    if (last)
        view_add_axis(&view, depth, depth_stride);
    return view;
}

Tensor per_channel(const Node *node, const Type *image, const void *vector)
{
    int axis = node_is_channels_last(node) || image->rank < 2 ? image->rank - 1 : 1;
    Tensor tensor = {*image, (void *)vector};
    for (int other = 0; other < image->rank; other++)
        tensor.type.dims[other] = other == axis ? image->dims[axis] : 1;
    return tensor;
}

bool resize_is_plain(const Node *node)
{
    if (attr_is(node, "mode", "cubic"))
        return false;
    return node->op == OP_RESIZE_IMAGE ||
           (!attr_int(node, "antialias") && !attr_int(node, "exclude_outside") &&
            !attr_is(node, "coordinates", "tf_crop_and_resize"));
}

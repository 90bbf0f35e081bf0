/* What the fast back ends make of a call's operands. The reference kernels work these out for themselves. */
#ifndef EXECUTOR_OPERANDS_H
#define EXECUTOR_OPERANDS_H

#include "executor/kernel.h"
#include "graph/view.h"

/* A tensor seen as [outer, size, inner], where `size` spans the axes from `first` up to `end`. */
typedef struct {
    int64_t outer, size, inner;
} Slabs;

static inline Slabs slabs_of(const Type *type, int first, int end)
{
    return (Slabs){dim_product(NULL, type->dims, first), dim_product(NULL, type->dims + first, end - first),
                   dim_product(NULL, type->dims + end, type->rank - end)};
}

/* An axis that the shape rule has accepted, counted from the front. */
static inline int axis_in(const Tensor *axes, int64_t index, int rank)
{
    int64_t axis = tensor_int(axes, index);
    return (int)(axis < 0 ? axis + rank : axis);
}

View dense_like(View view);             /* the same sizes, lying densely from the start */
View transposed_view(const Call *call); /* of a Transpose's operand */

/* The part of `whole` that starts at `begin`, which moves past it. A stacked part lacks the axis. */
View take_part(const Type *whole, const Type *part, int axis, int64_t *begin);

/* The channels of `deep` as rows and columns of blocks, in the order of the larger image. */
View unfolded_blocks(const Node *node, const Type *deep, bool depth_first);

/* A vector with an element for each channel, shaped to broadcast against the image. */
Tensor per_channel(const Node *node, const Type *image, const void *vector);

/* Whether each element of a Resize or ResizeImage comes from two neighbours on each axis at most. */
bool resize_is_plain(const Node *node);

#endif

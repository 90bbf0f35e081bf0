/* What the operands and attributes of the ops that move elements come to, for kernels. The node's shape rule
 * must have accepted `in`, which has a tensor or NULL for each operand. */
#ifndef GRAPH_GEOMETRY_H
#define GRAPH_GEOMETRY_H

#include "graph/ir.h"
#include "graph/view.h"

/* The elements begin, begin + step, ... of an axis: `size` of them, all within it. */
typedef struct {
    Dim begin, step, size;
} Span;

typedef struct {
    Type whole, part;     /* masks may give the part other axes of size 1 than the spans do */
    Span spans[MAX_RANK]; /* one for each axis of the whole */
} Slicing;

/* For Crop, Slice, StridedSlice and the latter's gradient and update. */
Slicing slicing_of(Arena *scratch, const Node *node, const Tensor *const *in);
View slicing_view(const Slicing *slicing); /* of the whole */

typedef enum { PAD_CONSTANT, PAD_REFLECT, PAD_SYMMETRIC, PAD_EDGE, PAD_WRAP } PadMode;

/* Negative amounts crop, and they do so first: what is cropped is not there to be mirrored or wrapped. */
typedef struct {
    PadMode mode;
    Dim before[MAX_RANK], after[MAX_RANK];
} Padding;

/* For Pad and MirrorPadGrad; for SpaceToBatch the pads, and for BatchToSpace the crops as negative ones. */
Padding padding_of(Arena *scratch, const Node *node, const Tensor *const *in);

/* The elements of an axis of `size` that survive cropping. */
Span padding_kept(const Padding *padding, int axis, int64_t size);

/* How a Col2Im's block slides along one spatial axis of its image. */
typedef struct {
    int64_t stride, dilation, before, stops;
} Sliding;

Sliding sliding_of(const Node *node, int axis, int64_t image, int64_t block);

/* The axes whose sizes a Shape or ShapeN gives. */
Span reported_axes(const Node *node, int rank);

/* The axes of the broadcast of two shapes along which `shape` is repeated; gives their number. */
int repeated_axes(const Type *shape, const Type *other, int64_t *axes);

#endif

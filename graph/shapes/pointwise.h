/* What the rules of the pointwise, reducing and random ops share. */
#ifndef GRAPH_SHAPES_POINTWISE_H
#define GRAPH_SHAPES_POINTWISE_H

#include "graph/shape.h"

/* The element type that the operands from `first` on have in common. */
Status common_dtype(Inference *inference, int first, DType *dtype);

/* The type that the `to` attribute names, or `otherwise` if it is not set. */
DType wanted_dtype(const Node *node, DType otherwise);

/* The one count in an operand, as far as it is known; `name` is for messages. */
Status operand_size(Inference *inference, int slot, const char *name, Dim *size);

/* What a binary op makes of two elements, and what a tensor of `dtype` makes of one. */
Dim element_combine(Symbols *symbols, Op op, Dim a, Dim b);
Dim element_as(DType dtype, Dim element);

/* The element of `fact` that a broadcast to `whole` puts at `index`, and the place that it comes from. */
Dim element_broadcast(const Fact *fact, const Type *whole, int64_t index);
int64_t index_before_broadcast(const Type *part, const Type *whole, int64_t index);

/* An operand's type as it broadcasts to a result of `rank`: Select lines its condition up with the first
 * axes. */
Type broadcast_form(const Node *node, const Type *operand, int rank);

/* Says what is known of the elements of a pointwise op's result, once that has its type. */
void infer_pointwise_content(Inference *inference);

#endif

/* What the rules of the ops that move elements have in common. */
#ifndef GRAPH_SHAPES_MOVEMENT_H
#define GRAPH_SHAPES_MOVEMENT_H

#include "graph/geometry.h"
#include "graph/shapes/layers.h"

/* Sets a result whose shape follows from the operands, so that during a run an unknown size is an overflow.
 */
Status set_sized_result(Inference *inference, int port, Type type);

Status check_rank_limit(Inference *inference, int64_t rank);
Status check_same_dtype(Inference *inference, int slot, int other_slot);
Status check_one_element(Inference *inference, int slot, const char *what); /* or absent */
Status check_index_dtype(Inference *inference, int slot);

/* Makes `size` the more telling of two descriptions, unless they contradict each other. */
Status unify_size(Inference *inference, Dim *size, Dim other, const char *what);
Status divide_size(Inference *inference, Dim size, Dim block, Dim *quotient); /* without a remainder */

/* The elements of an operand as axes below `rank`, counted from the front; unknown ones are DIM_UNKNOWN. */
Status operand_axis_list(Inference *inference, int slot, int rank, Entries *axes);
Status operand_axes(Inference *inference, int slot, int rank, Entries *axes); /* and distinct */
bool lists_axis(const Entries *axes, int axis);

/* The elements of an operand as the sizes of a type. */
Status operand_as_shape(Inference *inference, int slot, DType dtype, Type *shape);

/* Room for what is known of a result, if the operand's elements can be told apart; else NULL. */
Dim *content_from(Inference *inference, int port, int slot);
void copy_content(Dim *content, const Fact *source, const View *view);

#endif

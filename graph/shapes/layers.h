/* Checks that the rules of convolutions, normalizations and matrix products share. */
#ifndef GRAPH_SHAPES_LAYERS_H
#define GRAPH_SHAPES_LAYERS_H

#include "graph/shape.h"

/* Which of a node's operands hold what: f for floats, n for floats or integers, i for integers, and - for
 * anything. Capitals also share one element type, which `common` receives. The last letter stands for any
 * further ones. */
Status match_dtypes(Inference *inference, const char *kinds, DType *common);

/* Requires an operand, if present, to have the given sizes, and adds to them what it knows. */
Status match_sizes(Inference *inference, int slot, int rank, Dim *const *sizes);

#define MATCH(inference, slot, ...)                                                                          \
    match_sizes(inference, slot, (int)(sizeof((Dim *[]){__VA_ARGS__}) / sizeof(Dim *)),                      \
                (Dim *[]){__VA_ARGS__})

/* The same for a whole shape, whose rank may be unknown. Its element type stays. */
Status match_shape(Inference *inference, int slot, Type *shape);

/* Requires an operand, if present, to broadcast to `shape` without enlarging it. */
Status match_broadcast(Inference *inference, int slot, const Type *shape);
Status match_least_rank(Inference *inference, int slot, int least);

/* Requires an attribute to be one of `words`, which have spaces between them. */
Status match_word(Inference *inference, const char *name, const char *words);
int word_index(const Node *node, const char *name, const char *words); /* -1 if it is none of them */

/* The axis of a BY_LAYOUT op's channels, for a rank of 2 or more. */
int channel_axis_of(const Node *node, int rank);

/* Lets a kernel resolve its geometry with the code that its rule ran, on the same operands. */
Inference *replay_inference(Arena *arena, const Node *node, const Tensor *const *operands);

#endif

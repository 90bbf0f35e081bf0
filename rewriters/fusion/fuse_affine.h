/* Nodes that scale or shift each channel by a constant, and what a chain of them comes to. */
#ifndef REWRITERS_FUSION_FUSE_AFFINE_H
#define REWRITERS_FUSION_FUSE_AFFINE_H

#include "graph/ir.h"

enum { ALL_CHANNELS = -1 };

typedef struct {
    Node *node;
    int slot; /* of the data */
    int axis; /* of the channels, or ALL_CHANNELS if it treats every element alike */
    bool scales, shifts;
} Step;

/* False if the node is no such step. */
bool step_read(Step *step, Node *node);

static inline Value *step_input(const Step *step)
{
    return node_operand(step->node, step->slot);
}

/* x * scale + shift, for each channel. */
typedef struct {
    int64_t channels;
    double *scale, *shift;
    double *swing; /* what the shift would be if none of its terms cancelled */
    bool scales, shifts;
} Affine;

Affine affine_identity(Arena *arena, int64_t channels);
void affine_append(Affine *affine, const Step *step);

/* Why it cannot be computed at once in `dtype`, or NULL. With `first`, rounding the product before the shift
 * is new: the chain may have begun by taking a large mean from its data. */
const char *affine_flaw(const Affine *affine, DType dtype, bool first);

bool is_finite_in(DType dtype, double number);
bool vanishes_in(DType dtype, double number); /* not zero, but too small to keep its precision */

Tensor *tensor_of_floats(Arena *arena, Type type, const double *numbers);

#endif

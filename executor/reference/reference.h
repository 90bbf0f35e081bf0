/* The reference kernels: plain loops, in double or int64 whatever the tensors' type. They are the judge of
 * every other back end, and share no arithmetic with any. */
#ifndef EXECUTOR_REFERENCE_REFERENCE_H
#define EXECUTOR_REFERENCE_REFERENCE_H

#include "executor/kernel.h"

#define OP(id, name, signature, attributes, flags, shape, axes, cost, kernel, ...) Kernel kernel;
#include "graph/ops.def"

/* ref_none() refuses to run: its ops are opaque, or the executor's own business. */
Kernel *reference_kernel(Op op);

/* Whether every result is empty, and one has other axes so long that a kernel would walk them for hours, to
 * compute nothing. Smaller ones still go to their kernels, which check indices. */
bool is_vast_and_empty(const Call *call);

/* Runs one node on the reference kernels without a session. `out` gets a tensor in `arena` for each result.
 */
Status reference_evaluate(const Node *node, const Tensor *const *in, Tensor **out, Arena *arena, Error *err);

/* A tensor's elements as a scratch array, and back again with one rounding. */
double *load_floats(Call *call, const Tensor *tensor);
int64_t *load_ints(Call *call, const Tensor *tensor);
void store_floats(Tensor *tensor, const double *values);
void store_ints(Tensor *tensor, const int64_t *values);

int call_axis(const Call *call, int slot, int rank); /* counted from the front */

/* A tensor seen as [outer, size, inner], where `size` spans the axes from `first` up to `end`. */
typedef struct {
    int64_t outer, size, inner;
} Fold;

Fold fold_axes(const Type *type, int first, int end);

/* In elements, for reading `type` at the indices of a broadcast of rank `rank`: 0 on axes of size 1. */
void broadcast_strides(const Type *type, int rank, int64_t *strides);

/* Steps a row-major index, which starts as zeros; false once it wraps around. */
bool next_index(int64_t *index, const Dim *dims, int rank);
int64_t offset_at(const int64_t *index, const int64_t *strides, int rank);

#endif

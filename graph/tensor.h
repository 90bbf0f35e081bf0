/* Dense row-major tensors. */
#ifndef GRAPH_TENSOR_H
#define GRAPH_TENSOR_H

#include "graph/type.h"

/* A constant's data may lie in a mapped file: read-only and misaligned. The functions below allow for that.
 * What the executor hands to a kernel is always aligned. */
typedef struct {
    Type type; /* every size a number */
    void *data;
} Tensor;

/* Of all the elements that a file asks for without holding them: those of filled or random constants, or of
 * inputs that nobody gave. */
#define MOST_MADE_UP_BYTES (INT64_C(1) << 31)

Tensor *tensor_new(Arena *arena, Type type); /* zeroed */
Tensor *tensor_view(Arena *arena, Type type, const void *data);
void tensor_prepare_pages(const Tensor *tensor);         /* of a new one, before all of it is written */
Tensor *tensor_copy(Arena *arena, const Tensor *tensor); /* aligned */
Tensor *tensor_of_ints(Arena *arena, Type type, const int64_t *values);
Tensor *tensor_int_scalar(Arena *arena, DType dtype, int64_t value);
Tensor *tensor_int_vector(Arena *arena, DType dtype, int count, const int64_t *values);
Tensor *tensor_float_scalar(Arena *arena, DType dtype, double value);

int64_t tensor_count(const Tensor *tensor);
size_t tensor_bytes(const Tensor *tensor);
bool tensor_is_aligned(const Tensor *tensor); /* to the size of an element */
bool tensors_identical(const Tensor *a, const Tensor *b);
/* Complex numbers as a flat view of their real and imaginary parts in turn; any other tensor as it is. */
Tensor tensor_real_parts(const Tensor *tensor);

/* One element, converted. Floats become integers toward zero, saturating at the range of int64; integers
 * then wrap. A u64 passes through int64 as its bits. Complex numbers give and take their real part. */
double tensor_float(const Tensor *tensor, int64_t index);
int64_t tensor_int(const Tensor *tensor, int64_t index);
void tensor_set_float(Tensor *tensor, int64_t index, double value);
void tensor_set_int(Tensor *tensor, int64_t index, int64_t value);

#endif

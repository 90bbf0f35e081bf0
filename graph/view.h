/* A dense tensor's elements in another order, or some of them: element (i, j, ...) of a view is element
 * offset + i * strides[0] + j * strides[1] + ... of its tensor. */
#ifndef GRAPH_VIEW_H
#define GRAPH_VIEW_H

#include "graph/perm.h"

typedef struct {
    int rank;
    int64_t offset;
    int64_t sizes[2 * MAX_RANK], strides[2 * MAX_RANK];
} View;

/* The types given to these have a type_count(). */
View view_whole(const Type *type);
View view_permuted(const Type *type, Perm perm);
View view_part(const Type *type, int axis, int64_t begin, int64_t size);
View view_broadcast(const Type *type, const Type *result);
View view_tiled(const Type *type, const Type *result);

void view_add_axis(View *view, int64_t size, int64_t stride);
void view_narrow(View *view, int axis, int64_t begin, int64_t step, int64_t size);
void view_reverse(View *view, int axis);

int64_t view_count(const View *view);
int64_t view_element(const View *view, int64_t index); /* where its element `index` is in the tensor */

/* Copy between the view of `tensor` and all of `dense`, in row-major order. */
void view_read(const View *view, const Tensor *tensor, Tensor *dense);
void view_write(const View *view, Tensor *tensor, const Tensor *dense);

#endif

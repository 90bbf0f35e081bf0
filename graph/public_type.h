/* Types and tensors as the public API spells them. */
#ifndef GRAPH_PUBLIC_TYPE_H
#define GRAPH_PUBLIC_TYPE_H

#include "graph/tensor.h"
#include "graphopt/type.h"

gopt_type type_to_public(const Type *type); /* symbols become unknown */
gopt_tensor tensor_to_public(const Tensor *tensor);

/* Both check what a caller gave. The tensor borrows its data. */
Status type_from_public(Type *out, const gopt_type *type, Error *err);
Status tensor_from_public(Tensor *out, const gopt_tensor *tensor, Error *err);

#endif

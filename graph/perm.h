/* Permutations of axes, in the sense of a transpose: axis i of the result is axis `axis[i]` of the source. */
#ifndef GRAPH_PERM_H
#define GRAPH_PERM_H

#include "graph/tensor.h"

typedef struct {
    uint8_t rank;
    uint8_t axis[MAX_RANK];
} Perm;

Perm perm_identity(int rank);
Perm perm_to_channels_first(int rank);                               /* 0, 3, 1, 2 */
Perm perm_to_channels_last(int rank);                                /* 0, 2, 3, 1 */
bool perm_from_ints(Perm *perm, const int64_t *axes, int64_t count); /* false unless they are a permutation */
Perm perm_inverse(Perm perm);
Perm perm_then(Perm first, Perm second); /* one transpose that does both */
bool perm_is_identity(Perm perm);
bool perms_equal(Perm a, Perm b);

Type type_permuted(const Type *type, Perm perm);     /* an unranked type takes the permutation's rank */
bool perm_moves_data(Perm perm, const Type *source); /* false if it moves only axes of size 1 */
Tensor *tensor_of_perm(Arena *arena, DType dtype, Perm perm);
Tensor *tensor_permuted(Arena *arena, const Tensor *tensor, Perm perm);

#endif

/* The mechanism that both strategies share: expand, then collapse. */
#ifndef REWRITERS_LAYOUT_REWRITE_H
#define REWRITERS_LAYOUT_REWRITE_H

#include "rewriters/layout/problem.h"

/* Where a new node came from, to name it by if it survives. */
typedef struct {
    Node *node;
    const Node *owner;
    int index; /* of the owner's result, or of its operand as the file counts them */
    bool is_result;
    Perm perm;
} Origin;

typedef struct {
    Problem *problem;
    bool like_grappler; /* keep transposes of size-1 axes, and give rewritten constants nodes of their own */
    LIST(Origin) origins;
    Value *perms[2]; /* the latest literals, since most transposes have one of two permutations */
} Rewrite;

/* expand.c. Wraps each site that has a new order in transposes, and remaps its axes. False if there is none.
 */
bool expand(Rewrite *rewrite);
Value *perm_literal(Rewrite *rewrite, Graph *graph, Perm perm);

/* collapse.c. Cancels, composes and shares transposes, folds them into constants, and turns those that move
 * no data into reshapes. False if there was nothing to do. */
bool collapse(Rewrite *rewrite);
bool transpose_is_gated(const Node *node); /* control edges lead to it, from it or to its permutation */

/* A nameless Reshape to `type`, if a constant shape can say it; or NULL. */
Node *try_reshape(const Node *like, Value *operand, Type type);

/* naming.c. Names the new nodes that are left, as Grappler would. */
void name_new_nodes(const Rewrite *rewrite);

#endif

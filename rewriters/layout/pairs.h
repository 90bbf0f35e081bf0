/* Following two axes through the graph. Whether one lies before the other in memory is a yes or no that a
 * net's ends must agree on, or pay for a transpose; proofs and explanations both rest on that. */
#ifndef REWRITERS_LAYOUT_PAIRS_H
#define REWRITERS_LAYOUT_PAIRS_H

#include "rewriters/layout/problem.h"

/* Two axes of a net's root, or two letters of a site. */
typedef struct {
    int first, second;
} Pair;

bool pair_is_in_order(Pair axes, Perm layout);

/* The `index`th pair of axes, neither of size 1, that the two layouts have the other way round. */
bool pair_that_differs(const Net *net, Perm a, Perm b, int index, Pair *axes);

/* The site's letters for these axes. False if it can have them only one way round, as it has them now. */
bool pair_into_site(const End *end, Pair axes, Pair *letters);

/* The net's axes for these letters. False if it lacks one, or has it with size 1. */
bool pair_into_net(const End *end, Pair letters, Pair *axes);

#endif

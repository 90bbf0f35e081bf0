/* Making up tensors where a model does not say enough about them. */
#ifndef EXECUTOR_GUESS_H
#define EXECUTOR_GUESS_H

#include "graph/ir.h"

/* One way to fill the gaps. If a model rejects one, the next may do. */
typedef struct {
    Dim batch, size;
    bool all_ones;               /* integers are 1, instead of 0 or 1 at random */
    bool masks_cache;            /* an `attention_mask` covers the cached tokens as well as the new ones */
    const Type *const *narrowed; /* NULL, or by input a type that says more than its own, or NULL */
} Guess;

enum { GUESS_COUNT = 6 };

extern const Guess guesses[GUESS_COUNT];

/* Every size a number: what is known of the value, what its readers' weights imply, what `like` (or NULL)
 * has, and for the rest the guess. */
Type guess_type(const Value *value, const Type *like, const Guess *guess);

Tensor *guess_tensor(Arena *arena, Type type, const Guess *guess, uint64_t seed);

#endif

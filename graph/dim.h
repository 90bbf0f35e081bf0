/* Integers as shape inference knows them: a number, a symbol, or unknown. */
#ifndef GRAPH_DIM_H
#define GRAPH_DIM_H

#include "graph/table.h"

#include <stdint.h>

/* Numbers stand for themselves, negative ones too, since a Dim also holds the -1 of a Reshape or the end of
 * a Slice. Symbols take the 2^31 values below DIM_UNKNOWN, and stand for sizes: they are never negative. */
typedef int64_t Dim;

#define DIM_UNKNOWN (-(INT64_C(3) << 61) - 12345)

static inline bool dim_is_symbol(Dim dim)
{
    return dim < DIM_UNKNOWN && dim >= DIM_UNKNOWN - INT32_MAX;
}

static inline bool dim_is_number(Dim dim)
{
    return dim != DIM_UNKNOWN && !dim_is_symbol(dim);
}

/* Certainly equal, and certainly not. Both are false when it cannot be told. */
static inline bool dims_equal(Dim a, Dim b)
{
    return a == b && a != DIM_UNKNOWN;
}

static inline bool dims_differ(Dim a, Dim b)
{
    return a != b && dim_is_number(a) && dim_is_number(b);
}

/* The more telling of two descriptions of one size. */
static inline Dim dim_best(Dim a, Dim b)
{
    return a == DIM_UNKNOWN || (!dim_is_number(a) && dim_is_number(b)) ? b : a;
}

/* A model's symbols. Products are symbols too, one for each distinct product, so H*W equals W*H. */
typedef struct {
    Arena *arena;
    LIST(struct Symbol) all;
    Table by_name, products;
} Symbols;

void symbols_init(Symbols *symbols, Arena *arena);
void symbols_copy(Symbols *copy, const Symbols *symbols); /* into an empty set; borrows the names */
Dim dim_named(Symbols *symbols, const char *name);
Dim dim_fresh(Symbols *symbols);                       /* equal to nothing else */
const char *dim_name(const Symbols *symbols, Dim dim); /* NULL unless it came from dim_named() */

/* These give DIM_UNKNOWN on overflow and where the answer is no number or product. With numbers only,
 * `symbols` may be NULL. */
Dim dim_add(Dim a, Dim b);
Dim dim_subtract(Dim a, Dim b);
Dim dim_multiply(Symbols *symbols, Dim a, Dim b);
Dim dim_divide_exactly(Symbols *symbols, Dim a, Dim b);
Dim dim_product(Symbols *symbols, const Dim *dims, int count);

#endif

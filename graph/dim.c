#include "graph/dim.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MAX_FACTORS = 6 };

/* A positive number times some plain symbols, in ascending order. */
typedef struct {
    int64_t coefficient;
    int count;
    int32_t factors[MAX_FACTORS];
} Product;

typedef struct Symbol {
    const char *name;
    const Product *product; /* NULL for a plain symbol */
} Symbol;

static int32_t index_of(Dim dim)
{
    return (int32_t)(DIM_UNKNOWN - 1 - dim);
}

static Dim symbol_at(int32_t index)
{
    return DIM_UNKNOWN - 1 - index;
}

static Dim number_or_unknown(bool overflowed, int64_t value)
{
    return overflowed || !dim_is_number(value) ? DIM_UNKNOWN : value;
}

static Dim add_symbol(Symbols *symbols, Table *table, const char *key, Symbol symbol)
{
    Dim dim = symbol_at(symbols->all.count);
    PUSH(symbols->arena, symbols->all, symbol);
    if (table)
        table_put(table, key, arena_copy(symbols->arena, &dim, sizeof dim));
    return dim;
}

static Dim intern_product(Symbols *symbols, const Product *product)
{
    if (product->count == 0)
        return number_or_unknown(false, product->coefficient);
    if (product->count == 1 && product->coefficient == 1)
        return symbol_at(product->factors[0]);

    char key[24 + 12 * MAX_FACTORS];
    int length = snprintf(key, sizeof key, "%" PRId64, product->coefficient);
    for (int i = 0; i < product->count; i++)
        length += snprintf(key + length, sizeof key - length, "*%d", product->factors[i]);
    const Dim *known = table_get(&symbols->products, key);
    if (known)
        return *known;
    return add_symbol(symbols, &symbols->products, arena_string(symbols->arena, key, length),
                      (Symbol){.product = arena_copy(symbols->arena, product, sizeof *product)});
}

void symbols_init(Symbols *symbols, Arena *arena)
{
    *symbols = (Symbols){.arena = arena, .by_name.arena = arena, .products.arena = arena};
}

void symbols_copy(Symbols *copy, const Symbols *symbols)
{
    EACH (symbol, symbols->all) {
        if (symbol->product)
            intern_product(copy, symbol->product);
        else
            add_symbol(copy, symbol->name ? &copy->by_name : NULL, symbol->name, *symbol);
    }
}

Dim dim_named(Symbols *symbols, const char *name)
{
    const Dim *known = table_get(&symbols->by_name, name);
    if (known)
        return *known;
    name = arena_string(symbols->arena, name, strlen(name));
    return add_symbol(symbols, &symbols->by_name, name, (Symbol){.name = name});
}

Dim dim_fresh(Symbols *symbols)
{
    return add_symbol(symbols, NULL, NULL, (Symbol){0});
}

const char *dim_name(const Symbols *symbols, Dim dim)
{
    return dim_is_symbol(dim) ? symbols->all.at[index_of(dim)].name : NULL;
}

static bool as_product(const Symbols *symbols, Dim dim, Product *product)
{
    if (!symbols || dim == DIM_UNKNOWN)
        return false;
    if (dim_is_number(dim))
        *product = (Product){.coefficient = dim};
    else if (symbols->all.at[index_of(dim)].product)
        *product = *symbols->all.at[index_of(dim)].product;
    else
        *product = (Product){.coefficient = 1, .count = 1, .factors = {index_of(dim)}};
    return product->coefficient > 0;
}

Dim dim_add(Dim a, Dim b)
{
    if (a == 0 || b == 0)
        return a == 0 ? b : a;
    int64_t sum;
    bool overflowed = __builtin_add_overflow(a, b, &sum);
    return number_or_unknown(overflowed || !dim_is_number(a) || !dim_is_number(b), sum);
}

Dim dim_subtract(Dim a, Dim b)
{
    if (b == 0 || dims_equal(a, b))
        return b == 0 ? a : 0;
    int64_t difference;
    bool overflowed = __builtin_sub_overflow(a, b, &difference);
    return number_or_unknown(overflowed || !dim_is_number(a) || !dim_is_number(b), difference);
}

Dim dim_multiply(Symbols *symbols, Dim a, Dim b)
{
    if (a == 0 || b == 0)
        return 0;
    if (a == 1 || b == 1)
        return a == 1 ? b : a;
    if (dim_is_number(a) && dim_is_number(b)) {
        int64_t product;
        bool overflowed = __builtin_mul_overflow(a, b, &product);
        return number_or_unknown(overflowed, product);
    }

    Product x, y;
    if (!as_product(symbols, a, &x) || !as_product(symbols, b, &y) || x.count + y.count > MAX_FACTORS ||
        __builtin_mul_overflow(x.coefficient, y.coefficient, &x.coefficient))
        return DIM_UNKNOWN;
    for (int i = 0; i < y.count; i++) {
        int at = x.count++;
        for (; at > 0 && x.factors[at - 1] > y.factors[i]; at--)
            x.factors[at] = x.factors[at - 1];
        x.factors[at] = y.factors[i];
    }
    return intern_product(symbols, &x);
}

Dim dim_divide_exactly(Symbols *symbols, Dim a, Dim b)
{
    if (b == 1)
        return a;
    if (dim_is_number(a) && dim_is_number(b))
        return b == 0 || (a == INT64_MIN && b == -1) || a % b ? DIM_UNKNOWN : number_or_unknown(false, a / b);

    Product x, y;
    if (!as_product(symbols, a, &x) || !as_product(symbols, b, &y) || x.coefficient % y.coefficient)
        return DIM_UNKNOWN;
    Product quotient = {.coefficient = x.coefficient / y.coefficient};
    int cancelled = 0;
    for (int i = 0; i < x.count; i++) {
        if (cancelled < y.count && x.factors[i] == y.factors[cancelled])
            cancelled++;
        else
            quotient.factors[quotient.count++] = x.factors[i];
    }
    return cancelled == y.count ? intern_product(symbols, &quotient) : DIM_UNKNOWN;
}

Dim dim_product(Symbols *symbols, const Dim *dims, int count)
{
    Dim product = 1;
    for (int i = 0; i < count; i++)
        product = dim_multiply(symbols, product, dims[i]);
    return product;
}

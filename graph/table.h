/* A hash table from names to pointers. Start with `Table table = {.arena = arena}`. */
#ifndef GRAPH_TABLE_H
#define GRAPH_TABLE_H

#include "graph/arena.h"

typedef struct {
    Arena *arena;
    struct TableEntry *entries;
    size_t count, capacity;
} Table;

void *table_get(const Table *table, const char *name);      /* NULL if absent */
void table_put(Table *table, const char *name, void *item); /* borrows the name */

/* `stem` if the table lacks it, or else `stem_N`, made in `arena`. The name is then entered. */
const char *table_claim(Table *table, Arena *arena, const char *stem);

#endif

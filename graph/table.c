#include "graph/table.h"

#include <stdint.h>
#include <string.h>

typedef struct TableEntry {
    const char *name;
    void *item;
    uint32_t hash;
    uint32_t suffix; /* the last that table_claim() tried on this stem */
} Entry;

static uint32_t hash_of(const char *name)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * UINT64_C(0x100000001b3);
    return (uint32_t)(hash ^ hash >> 32);
}

/* The entry for the name, or the empty one where it belongs. */
static Entry *probe(const Table *table, const char *name, uint32_t hash)
{
    for (size_t at = hash;; at++) {
        Entry *entry = &table->entries[at & (table->capacity - 1)];
        if (!entry->name || (entry->hash == hash && strcmp(entry->name, name) == 0))
            return entry;
    }
}

static void grow(Table *table)
{
    Table old = *table;
    size_t capacity = old.capacity ? old.capacity * 4 : 16;
    table->entries = NEW_ARRAY(table->arena, Entry, capacity);
    table->capacity = capacity;
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].name)
            *probe(table, old.entries[i].name, old.entries[i].hash) = old.entries[i];
}

void *table_get(const Table *table, const char *name)
{
    return table->capacity ? probe(table, name, hash_of(name))->item : NULL;
}

void table_put(Table *table, const char *name, void *item)
{
    if (table->count * 3 >= table->capacity * 2)
        grow(table);
    uint32_t hash = hash_of(name);
    Entry *entry = probe(table, name, hash);
    table->count += !entry->name;
    *entry = (Entry){name, item, hash, entry->suffix};
}

const char *table_claim(Table *table, Arena *arena, const char *stem)
{
    const char *name = stem;
    while (table_get(table, name))
        name = arena_printf(arena, "%s_%u", stem, ++probe(table, stem, hash_of(stem))->suffix);
    table_put(table, name, (void *)name);
    return name;
}

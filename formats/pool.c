#include "formats/pool.h"

#include "graph/edit.h"

#include <inttypes.h>

enum { SAMPLE_BYTES = 64 }; /* weights are read further only if they start alike */

static Pooled *find_or_add(Table *table, const Tensor *tensor, const char *place, const Node *node)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < tensor_bytes(tensor) && i < SAMPLE_BYTES; i++)
        hash = hash * 257 + ((const uint8_t *)tensor->data)[i];
    const char *key =
        arena_printf(table->arena, "%s %" PRIx64 " %s", type_text(&tensor->type).chars, hash, place);
    Pooled *first = table_get(table, key);
    for (Pooled *entry = first; entry; entry = entry->next)
        if (tensors_identical(entry->tensor, tensor))
            return entry;
    Pooled *entry = arena_copy(table->arena, &(Pooled){tensor, node, .next = first}, sizeof *entry);
    table_put(table, key, entry);
    return entry;
}

/* Callers may feed a Const that they know by name. */
static bool may_be_shared(const Node *node)
{
    return node->op == OP_CONST && !node->pinned && node->controls.count == 0 &&
           !is_model_output(node_result(node, 0));
}

Pooled *pool_entry(Pool *pool, const Tensor *tensor, const char *place)
{
    if (pool->table.count == 0)
        EACH_NODE (node, pool->graph)
            if (may_be_shared(node))
                find_or_add(&pool->table, node_result(node, 0)->fact.constant, node->device, node);
    return find_or_add(&pool->table, tensor, place, NULL);
}

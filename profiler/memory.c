/* The bytes that are alive during a run. A tensor lives from the start of its producer to the end of its last
 * reader. Constants do not count, and a view or a result that overwrites an operand adds nothing. */
#include "profiler/profile.h"

#include <stdlib.h>

typedef struct {
    const NodeEvent *maker;
    double end;
    int64_t bytes;
} Block;

typedef struct {
    double time;
    int64_t bytes; /* negative when they are freed */
    const NodeCost *cause;
} Change;

typedef struct {
    Arena *arena;
    Block ***latest; /* by a node's index and port; NULL for a result that holds none */
    LIST(Block *) blocks;
} Ledger;

static Block *block_of(const Ledger *ledger, const NodeCost *reader, const Value *value)
{
    const NodeCost *source = cost_behind(reader, value);
    return source ? ledger->latest[source->index][value->port] : NULL;
}

static void keep_operands(const Ledger *ledger, const NodeCost *beside, const Node *reader, double until)
{
    EACH (use, reader->operands) {
        Block *block = block_of(ledger, beside, (*use)->value);
        if (block)
            block->end = until;
    }
}

/* A body's inputs are its owner's operands, or what its last turn gave. */
static bool holds_memory(const NodeCost *cost)
{
    return cost->node->op != OP_CONST && !(cost->node->op == OP_INPUT && cost->owner);
}

static void enter_event(Ledger *ledger, const NodeEvent *event)
{
    const NodeCost *cost = event->cost;
    keep_operands(ledger, cost, cost->node, event->end);
    for (int port = 0; port < cost->node->results.count && holds_memory(cost); port++) {
        Block **latest = &ledger->latest[cost->index][port];
        if (cost->shared_slots[port] != NO_SLOT) {
            *latest = block_of(ledger, cost, node_operand(cost->node, cost->shared_slots[port]));
        } else if (type_bytes(&cost->results[port]) > 0) {
            Block block = {event, event->end, type_bytes(&cost->results[port])};
            PUSH(ledger->arena, ledger->blocks, *latest = arena_copy(ledger->arena, &block, sizeof block));
        }
    }
}

static int earliest_first(const void *left, const void *right)
{
    const Change *a = left, *b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

void profile_count_memory(Profile *profile, Arena *arena)
{
    if (profile->events.count == 0)
        return;
    Arena *scratch = arena_child(arena);
    Ledger ledger = {scratch, NEW_ARRAY(scratch, Block **, profile->nodes.count)};
    EACH (cost, profile->nodes)
        ledger.latest[(*cost)->index] = NEW_ARRAY(scratch, Block *, (*cost)->node->results.count);
    EACH (event, profile->events)
        enter_event(&ledger, event);
    const NodeEvent *last = &profile->events.at[profile->events.count - 1];
    keep_operands(&ledger, last->cost, last->cost->node->graph->sink, last->end);

    LIST(Change) changes = {0};
    EACH (block, ledger.blocks) {
        const NodeEvent *maker = (*block)->maker;
        PUSH(scratch, changes, (Change){maker->start, (*block)->bytes, maker->cost});
        PUSH(scratch, changes, (Change){(*block)->end, -(*block)->bytes});
    }
    if (changes.at)
        qsort(changes.at, changes.count, sizeof *changes.at, earliest_first);
    int64_t live = 0;
    EACH (change, changes) {
        live += change->bytes;
        if (live > profile->peak_bytes) {
            profile->peak_bytes = live;
            profile->peak_node = change->cause;
        }
        if (change + 1 == changes.at + changes.count || change[1].time != change->time)
            PUSH(arena, profile->memory, (MemoryLevel){change->time, live});
    }
    arena_free(scratch);
}

#include "graph/lineage.h"

static const Lineage *lineage_new(Lineage lineage, Arena *arena)
{
    return arena_copy(arena, &lineage, sizeof lineage);
}

const Lineage *lineage_of_copy(const Node *source, Model *into)
{
    const Model *from = source->graph->model;
    return from == into || from->made_by ? source->lineage : lineage_new((Lineage){source}, into->arena);
}

void lineage_bequeath(Node *removed)
{
    /* A removed node's heir was in the graph after it, so this ends. */
    Node *heir = removed->heir;
    while (heir && !heir->graph && heir != removed)
        heir = heir->heir;
    removed->heir = heir = heir == removed ? NULL : heir;
    if (!heir || !removed->lineage)
        return;
    heir->lineage = heir->lineage
                        ? lineage_new((Lineage){NULL, {heir->lineage, removed->lineage}}, node_arena(heir))
                        : removed->lineage;
}

Nodes node_ancestors(const Node *node, Arena *arena)
{
    Nodes ancestors = {0};
    LIST(const Lineage *) pending = {0};
    for (const Lineage *at = node->lineage; at; at = pending.count ? pending.at[--pending.count] : NULL) {
        for (; !at->node; at = at->parts[0])
            PUSH(arena, pending, at->parts[1]);
        PUSH(arena, ancestors, at->node);
    }
    return ancestors;
}

typedef struct {
    Arena *arena;
    Graphs graphs;   /* of the model before the passes */
    Nodes ***claims; /* by their ids and node id, the list that the node belongs in */
} Estate;

static Nodes **claim_on(Estate *estate, const Node *ancestor)
{
    if (!estate->claims) {
        estate->graphs = model_graphs(ancestor->graph->model, estate->arena);
        estate->claims = NEW_ARRAY(estate->arena, Nodes **, estate->graphs.count);
        EACH (graph, estate->graphs)
            estate->claims[(*graph)->id] = NEW_ARRAY(estate->arena, Nodes *, (*graph)->node_limit);
    }
    return &estate->claims[ancestor->graph->id][ancestor->id];
}

/* What nobody claims goes with a reader. */
static void share_out(const Graph *graph, Nodes **claims, Arena *arena)
{
    for (const Node *node = graph->last; node; node = node->previous) {
        EACH (use, node->operands) {
            const Node *producer = (*use)->value ? (*use)->value->producer : NULL;
            if (producer && !claims[producer->id])
                claims[producer->id] = claims[node->id];
        }
    }
    EACH_NODE (node, graph)
        if (claims[node->id] && !(node->results.count == 1 && node_result(node, 0)->fact.constant))
            PUSH(arena, *claims[node->id], node);
}

Nodes **model_origins(const Model *model, Arena *arena)
{
    Graphs graphs = model_graphs(model, arena);
    Nodes **origins = NEW_ARRAY(arena, Nodes *, graphs.count);
    Estate estate = {arena_child(arena)};
    EACH (graph, graphs) {
        Nodes *lists = origins[(*graph)->id] = NEW_ARRAY(arena, Nodes, (*graph)->node_limit);
        EACH_NODE (node, *graph) {
            Nodes ancestors =
                model->made_by ? node_ancestors(node, estate.arena) : (Nodes){(const Node *[]){node}, 1};
            EACH (ancestor, ancestors)
                *claim_on(&estate, *ancestor) = &lists[node->id];
        }
    }
    EACH (graph, estate.graphs)
        share_out(*graph, estate.claims[(*graph)->id], arena);
    arena_free(estate.arena);
    return origins;
}

/* Dead code: what no output, pinned node or effect needs. */
#include "rewriters/cleanup/steps.h"
#include "rewriters/rules/effects.h"

typedef struct {
    Graph *graph;
    Arena *arena;
    bool *live;
    LIST(const Node *) pending;
} Marker;

static void keep(Marker *marker, const Node *root)
{
    PUSH(marker->arena, marker->pending, root);
    while (marker->pending.count > 0) {
        const Node *node = marker->pending.at[--marker->pending.count];
        if (!node || marker->live[node->id])
            continue;
        marker->live[node->id] = true;
        for (int edge = 0; edge < node_edge_count(node); edge++)
            if (node_edge(node, edge))
                PUSH(marker->arena, marker->pending, node_edge(node, edge)->producer);
    }
}

/* A variable, or what may be a lookup table or a queue. */
static bool holds_state(const Node *node)
{
    return node->op == OP_VARIABLE || node->op == OP_VAR_HANDLE ||
           (node->op == OP_OPAQUE && node->operands.count == 0);
}

static bool any_producer(const Node *node, int first_edge, const bool *marks, bool mark)
{
    for (int edge = first_edge; edge < node_edge_count(node); edge++) {
        const Value *value = node_edge(node, edge);
        if (value && value->producer && marks[value->producer->id] == mark)
            return true;
    }
    return false;
}

/* What initializes, saves and restores state: assignments, the effects that do not depend on what the outputs
 * are computed from, and the nodes that gather those under one name. Training depends on it, and goes. */
static void keep_housekeeping(Marker *marker, const bool *needed)
{
    bool *fed = NEW_ARRAY(marker->arena, bool, marker->graph->node_limit);
    bool *kept = NEW_ARRAY(marker->arena, bool, marker->graph->node_limit);
    EACH_NODE (node, marker->graph) {
        bool sets = node->op == OP_ASSIGN && attr_is(node, "mode", "set");
        fed[node->id] = node->op == OP_INPUT ? needed[node->id] && !node_operand(node, 0)
                                             : !sets && any_producer(node, 0, fed, true);
        bool gathers = node->controls.count > 0 && !any_producer(node, node->operands.count, kept, false);
        kept[node->id] = !fed[node->id] && (node_has_effect(node) || gathers || node->op == OP_NO_OP);
        if (kept[node->id])
            keep(marker, node);
    }
}

void remove_dead_code(Cleaner *cleaner)
{
    Graph *graph = cleaner->graph;
    Marker marker = {graph, cleaner->scratch, graph_needed(graph, cleaner->scratch)};
    const bool *needed = arena_copy(cleaner->scratch, marker.live, graph->node_limit);
    bool has_effects = graph->model->format != FORMAT_ONNX, has_state = false;
    /* TensorFlow runs the effects of a function even if nothing waits for them. */
    EACH_NODE (node, graph)
        if (node->pinned || node->op == OP_INPUT || (has_effects && graph->owner && node_has_effect(node)))
            keep(&marker, node);
    EACH_NODE (node, graph)
        has_state |= marker.live[node->id] && holds_state(node);
    if (has_effects && has_state && !graph->owner)
        keep_housekeeping(&marker, needed);

    int64_t removed = 0;
    EACH_NODE (node, graph) {
        if (!marker.live[node->id]) {
            node_remove(node);
            removed++;
        }
    }
    pass_count(cleaner->run, "unused nodes", removed);
}

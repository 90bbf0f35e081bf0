/* Switches whose condition is known: the branch that is not taken goes, and the Merges after it. */
#include "graph/edit.h"
#include "rewriters/cleanup/steps.h"
#include "rewriters/rules/effects.h"
#include "rewriters/rules/pattern.h"

typedef struct {
    bool *dead;  /* by node */
    bool *known; /* by node: a Switch that is to go */
} Fates;

static int taken_port(const Node *node)
{
    return tensor_int(node_operand(node, 1)->fact.constant, 0) != 0;
}

static bool is_known_switch(const Node *node, const Gates *gates)
{
    if (node->op != OP_SWITCH)
        return false;
    const Value *condition = node_operand(node, 1);
    return value_is_fixed(condition) && tensor_count(condition->fact.constant) == 1 &&
           !is_gated(gates, condition) && !node->pinned && node->controls.count == 0 &&
           !(node->done && node->done->uses);
}

static bool is_dead(const Fates *fates, const Value *value)
{
    const Node *node = value ? value->producer : NULL;
    return node && (fates->dead[node->id] || (fates->known[node->id] && value->port != taken_port(node)));
}

static int dead_edges(const Fates *fates, const Node *node, int edges)
{
    int count = 0;
    for (int edge = 0; edge < edges; edge++)
        count += is_dead(fates, node_edge(node, edge));
    return count;
}

/* A loop that is not entered takes no turn. */
static bool dies(const Fates *fates, const Node *node)
{
    if (node->op != OP_MERGE)
        return dead_edges(fates, node, node_edge_count(node)) > 0;
    EACH (use, node->operands)
        if (!is_dead(fates, (*use)->value) && !value_is((*use)->value, OP_NEXT_ITERATION))
            return false;
    return true;
}

static bool becomes_identity(const Fates *fates, const Node *merge)
{
    return dead_edges(fates, merge, merge->operands.count) == merge->operands.count - 1 &&
           merge->controls.count == 0;
}

/* Callers can tell if a node that they know goes, or a Merge's operands are numbered anew. */
static bool would_show(const Fates *fates, const Node *node)
{
    if (fates->dead[node->id])
        return node->pinned || node->op == OP_INPUT;
    return node->op == OP_MERGE && dead_edges(fates, node, node->operands.count) > 0 &&
           !becomes_identity(fates, node) && node->results.count > 1 &&
           (node->pinned || node_result(node, 1)->uses);
}

static void trim_merge(const Fates *fates, Node *merge)
{
    bool is_plain = becomes_identity(fates, merge);
    int live = 0;
    for (int slot = merge->operands.count; slot-- > 0;) {
        if (is_dead(fates, node_operand(merge, slot)))
            node_remove_operand(merge, slot);
        else
            live = slot;
    }
    EACH (use, merge->controls)
        if (is_dead(fates, (*use)->value))
            use_set(*use, NULL);
    if (!is_plain)
        return;
    Value *value = node_operand(merge, 0);
    node_become(merge, OP_IDENTITY);
    node_add_operand(merge, value);
    if (merge->results.count > 1 && (merge->pinned || node_result(merge, 1)->uses))
        node_add_operand(merge,
                         literal_new(merge->graph, tensor_int_scalar(node_arena(merge), DT_I32, live)));
    merge->results.count = merge->operands.count;
}

void resolve_switches(Cleaner *cleaner)
{
    Graph *graph = cleaner->graph;
    if (!graph->branches)
        return;
    Gates gates = find_gates(graph, cleaner->scratch);
    Fates fates = {NEW_ARRAY(cleaner->scratch, bool, graph->node_limit),
                   NEW_ARRAY(cleaner->scratch, bool, graph->node_limit)};
    EACH_NODE (node, graph) {
        fates.dead[node->id] = dies(&fates, node);
        fates.known[node->id] = !fates.dead[node->id] && is_known_switch(node, &gates);
        if (would_show(&fates, node))
            return;
    }
    if (dies(&fates, graph->sink))
        return;
    EACH_NODE (node, graph)
        if (node->op == OP_MERGE && !fates.dead[node->id] &&
            dead_edges(&fates, node, node_edge_count(node)) > 0)
            trim_merge(&fates, node);
    EACH_NODE (node, graph) {
        if (fates.known[node->id]) {
            value_replace(node_result(node, taken_port(node)), node_operand(node, 0));
            pass_count(cleaner->run, "known branches", 1);
        }
        if (fates.known[node->id] || fates.dead[node->id])
            node_remove(node);
    }
}

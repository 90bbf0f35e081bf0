#include "rewriters/rules/effects.h"

#include "graph/edit.h"

static bool node_has(const Node *node, bool (*test)(const Node *))
{
    EACH (body, node->bodies)
        if (graph_has(*body, test))
            return true;
    return test(node);
}

bool graph_has(const Graph *graph, bool (*test)(const Node *))
{
    EACH_NODE (node, graph)
        if (node_has(node, test))
            return true;
    return false;
}

static bool is_effect(const Node *node)
{
    return node->op == OP_ASSIGN || node->op == OP_ASSERT || node->op == OP_CHECK_FINITE ||
           (node->op == OP_OPAQUE && (node->operands.count > 0 || node->results.count == 0));
}

bool node_has_effect(const Node *node)
{
    return node_has(node, is_effect);
}

bool node_is_pure(const Node *node)
{
    return !op_is(node->op, STATEFUL | RANDOM | BRANCHES | NESTS) && node->op != OP_INPUT &&
           node->op != OP_LOOP_COND;
}

static bool is_stateful(const Node *node)
{
    return op_is(node->op, STATEFUL) || node->op == OP_CHECK_SHAPE;
}

bool node_is_stateful(const Node *node)
{
    return node_has(node, is_stateful);
}

/* ONNX has no effects, and no control edges to order them with. */
Gates find_gates(const Graph *graph, Arena *scratch)
{
    Gates gates = {NEW_ARRAY(scratch, bool, graph->node_limit), graph->node_limit};
    if (graph->model->format == FORMAT_ONNX)
        return gates;
    EACH_NODE (node, graph) {
        bool gated = op_is(node->op, BRANCHES) || node_is_stateful(node);
        for (int edge = 0; !gated && edge < node_edge_count(node); edge++)
            gated = is_gated(&gates, node_edge(node, edge));
        gates.by_id[node->id] = gated;
    }
    return gates;
}

/* A node that is newer than the survey is a constant, which waits for gated nodes only. */
bool is_gated(const Gates *gates, const Value *value)
{
    const Node *node = value ? value->producer : NULL;
    return node && (node->id < gates->limit ? gates->by_id[node->id] : node->controls.count > 0);
}

/* A Switch is done whichever of its results is live. */
void wait_for_value(Node *node, Value *value)
{
    Node *first = value->producer;
    if (op_is_switch(first->op) && value->port >= 0) {
        first = node_new_like(node, OP_IDENTITY, value, value->fact.type);
        node_move_after(first, node->previous);
    }
    node_add_control(node, first);
}

bool may_be_reference(const Value *value)
{
    if (!value || !value->producer || value->producer->graph->model->format == FORMAT_ONNX)
        return false;
    return value_is_reference(value) || value_is(value_before_gates(value), OP_OPAQUE);
}

#include "graph/lineage.h"

#include <stdio.h>

void graph_mark_edited(Graph *graph)
{
    graph->model->edits++;
    for (; graph && !graph->edited; graph = graph->owner ? graph->owner->graph : NULL)
        graph->edited = true;
}

void node_mark_edited(Node *node)
{
    node->edited = true;
    graph_mark_edited(node->graph);
}

static void link_after(Node *node, Node *previous)
{
    Graph *graph = node->graph;
    node->previous = previous;
    node->next = previous ? previous->next : graph->first;
    *(node->next ? &node->next->previous : &graph->last) = node;
    *(previous ? &previous->next : &graph->first) = node;
}

static void unlink_node(Node *node)
{
    *(node->next ? &node->next->previous : &node->graph->last) = node->previous;
    *(node->previous ? &node->previous->next : &node->graph->first) = node->next;
}

Node *node_new(Graph *graph, Op op, const char *name, int results)
{
    Node *node = NEW(graph->model->arena, Node);
    *node = (Node){.op = op, .name = name, .device = "", .graph = graph, .id = graph->node_limit++};
    link_after(node, graph->last);
    graph_mark_edited(graph);
    for (int port = 0; port < results; port++)
        node_add_result(node);
    return node;
}

Node *node_new_const(Graph *graph, const char *name, const Tensor *tensor)
{
    Node *node = node_new(graph, OP_CONST, name, 1);
    node_result(node, 0)->fact = (Fact){tensor->type, tensor};
    return node;
}

static Value *new_value(Node *node, int port, int id)
{
    Value *value = NEW(node_arena(node), Value);
    *value = (Value){
        .producer = node, .port = port, .fact.type.rank = RANK_UNKNOWN, .example_bytes = -1, .id = id};
    return value;
}

Value *node_add_result(Node *node)
{
    Value *value = new_value(node, node->results.count, node->graph->value_limit++);
    PUSH(node_arena(node), node->results, value);
    return value;
}

static Use *new_use(Node *reader, int slot, Value *value)
{
    Use *use = NEW(node_arena(reader), Use);
    *use = (Use){.reader = reader, .slot = slot, .file_slot = NO_SLOT};
    use_set(use, value);
    return use;
}

Use *node_add_operand(Node *node, Value *value)
{
    Use *use = new_use(node, node->operands.count, value);
    PUSH(node_arena(node), node->operands, use);
    return use;
}

Use *node_set_operand(Node *node, int slot, Value *value)
{
    while (node->operands.count <= slot)
        node_add_operand(node, NULL);
    use_set(node->operands.at[slot], value);
    return node->operands.at[slot];
}

void node_add_control(Node *node, Node *first)
{
    if (!first->done)
        first->done = new_value(first, -1, -1);
    Use *use = new_use(node, NO_SLOT, first->done);
    PUSH(node_arena(node), node->controls, use);
}

void node_add_body(Node *node, Graph *body)
{
    body->owner = node;
    PUSH(node_arena(node), node->bodies, body);
}

void node_move_after(Node *node, Node *previous)
{
    if (node == previous)
        return;
    unlink_node(node);
    link_after(node, previous);
}

void node_move_before(Node *node, Node *next)
{
    unlink_node(node);
    node->graph = next->graph;
    node->id = node->graph->node_limit++;
    EACH (result, node->results)
        (*result)->id = node->graph->value_limit++;
    link_after(node, next->previous);
    graph_mark_edited(node->graph);
}

void node_remove(Node *node)
{
    EACH (use, node->operands)
        use_set(*use, NULL);
    EACH (use, node->controls)
        use_set(*use, NULL);
    graph_mark_edited(node->graph);
    unlink_node(node);
    node->graph = NULL;
    lineage_bequeath(node);
}

void use_set(Use *use, Value *value)
{
    if (use->value == value)
        return;
    if (use->value) {
        *(use->previous ? &use->previous->next : &use->value->uses) = use->next;
        if (use->next)
            use->next->previous = use->previous;
    }
    use->value = value;
    use->previous = NULL;
    use->next = value ? value->uses : NULL;
    if (use->next)
        use->next->previous = use;
    if (value)
        value->uses = use;

    if (use->slot != NO_SLOT && use->file_slot == NO_SLOT && use->reader->op != OP_RETURN)
        use->reader->edited = true;
    graph_mark_edited(use->reader->graph);
}

void value_replace(Value *old, Value *new)
{
    if (old->producer && new)
        old->producer->heir = new->producer;
    EACH_USE (use, old)
        use_set(use, new);
}

bool node_is_read(const Node *node)
{
    EACH (result, node->results)
        if ((*result)->uses)
            return true;
    return node->done && node->done->uses;
}

const char *node_label(const Node *node)
{
    if (*node->name)
        return node->name;
    EACH (result, node->results)
        if ((*result)->name && *(*result)->name)
            return (*result)->name;
    return "";
}

const char *node_kind(const Node *node)
{
    const char *kind = node->op == OP_OPAQUE ? attr_string(node, "kind") : "";
    return *kind ? kind : op_info(node->op)->name;
}

NodeText node_text(const Node *node)
{
    NodeText text;
    (void)snprintf(text.chars, sizeof text.chars, "node '%.240s' (%.60s)", node_label(node), node_kind(node));
    return text;
}

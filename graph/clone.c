#include "graph/lineage.h"

static void copy_node(Node *copy, const Node *node)
{
    Model *model = copy->graph->model;
    copy->device = node->device;
    copy->captures = node->captures;
    copy->record = node->record;
    copy->lineage = lineage_of_copy(node, model);
    copy->pinned = node->pinned;
    copy->reordered = node->reordered;
    EACH (attr, node->attrs)
        PUSH(model->arena, copy->attrs, *attr);
    EACH (body, node->bodies)
        node_add_body(copy, graph_clone(model, *body));
    for (int port = 0; port < node->results.count; port++) {
        const Value *from = node_result(node, port);
        Value *to = node_add_result(copy);
        to->name = from->name;
        to->declared = from->declared;
        to->fact = from->fact;
        to->example_bytes = from->example_bytes;
    }
}

Node *node_clone_bare(Graph *into, const Node *node)
{
    Node *copy = node_new(into, node->op, node->name, 0);
    copy_node(copy, node);
    return copy;
}

static void copy_edges(Node *copy, const Node *node, Node **copies)
{
    EACH (use, node->operands) {
        const Value *from = (*use)->value;
        Value *to = NULL;
        if (from && from->producer)
            to = node_result(copies[from->producer->id], from->port);
        else if (from)
            to = literal_new(copy->graph, from->fact.constant);
        node_add_operand(copy, to)->file_slot = (*use)->file_slot;
    }
    EACH (use, node->controls)
        if ((*use)->value)
            node_add_control(copy, copies[(*use)->value->producer->id]);
    copy->edited = node->edited;
}

Graph *graph_clone(Model *into, const Graph *graph)
{
    Arena *scratch = arena_child(into->arena);
    Node **copies = NEW_ARRAY(scratch, Node *, graph->node_limit);
    Graph *copy = graph_new(into, graph->name);

    copy->node_limit = 0;
    EACH_NODE (node, graph)
        copies[node->id] = node_clone_bare(copy, node);
    copy->sink->id = copy->node_limit++;
    copy_node(copy->sink, graph->sink);

    EACH_NODE (node, graph)
        copy_edges(copies[node->id], node, copies);
    copy_edges(copy->sink, graph->sink, copies);
    EACH (input, graph->inputs)
        PUSH(into->arena, copy->inputs, copies[(*input)->id]);
    EACH (name, graph->output_names)
        PUSH(into->arena, copy->output_names, *name);

    copy->id = graph->id;
    copy->branches = graph->branches;
    copy->record = graph->record;
    copy->edited = graph->edited;
    copy->stays_apart = graph->stays_apart;
    copy->interface_pinned = graph->interface_pinned;
    arena_free(scratch);
    return copy;
}

typedef struct {
    Model *copy;
    const Model *source;
} Cloning;

static Status clone_into(void *context)
{
    Model *copy = ((Cloning *)context)->copy;
    const Model *source = model_retain(((Cloning *)context)->source, copy->arena);

    copy->opset = source->opset;
    copy->converted = source->converted;
    copy->path = source->path;
    copy->made_by = source->made_by;
    copy->made_from = source->made_from;
    copy->record = source->record;
    copy->host_ops = source->host_ops;
    EACH (alias, source->aliases)
        PUSH(copy->arena, copy->aliases, *alias);
    EACH (mapping, source->mappings)
        PUSH(copy->arena, copy->mappings, *mapping);
    EACH (change, source->changes)
        PUSH(copy->arena, copy->changes, *change);
    symbols_copy(&copy->symbols, &source->symbols);
    copy->main = graph_clone(copy, source->main);
    return GOPT_OK;
}

Status model_clone(Model **out, const Model *model, Error *err)
{
    *out = NULL;
    Cloning cloning = {model_new(model->format), model};
    if (!cloning.copy)
        return FAIL(err, GOPT_NO_MEMORY, "out of memory");
    Status status = arena_try(cloning.copy->arena, clone_into, &cloning, err);
    if (status == GOPT_OK)
        *out = cloning.copy;
    else
        model_release(cloning.copy);
    return status;
}

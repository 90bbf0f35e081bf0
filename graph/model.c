#include "graph/ir.h"

#include <sys/mman.h>
#include <unistd.h>

static Status start_model(void *context)
{
    Model **out = context;
    Model *model = arena_copy((*out)->arena, *out, sizeof *model);
    symbols_init(&model->symbols, model->arena);
    model->ports.arena = model->arena;
    model->main = graph_new(model, "");
    *out = model;
    return GOPT_OK;
}

Model *model_new(Format format)
{
    Model seed = {.arena = arena_new(), .format = format, .path = "", .references = 1};
    Model *model = &seed;
    Error err;
    if (seed.arena && arena_try(seed.arena, start_model, &model, &err) == GOPT_OK)
        return model; // NOLINT(clang-analyzer-core.StackAddressEscape): start_model() moved it into the arena
    arena_free(seed.arena);
    return NULL;
}

void model_release(Model *model)
{
    if (model && atomic_fetch_sub(&model->references, 1) == 1)
        arena_free(model->arena);
}

static void release_deferred(void *model)
{
    model_release(model);
}

void model_release_with(Model *model, Arena *arena)
{
    arena_defer(arena, release_deferred, model);
}

Model *model_retain(const Model *model, Arena *until)
{
    Model *shared = (Model *)model;
    atomic_fetch_add(&shared->references, 1);
    model_release_with(shared, until);
    return shared;
}

bool model_maps(const Model *model, const Tensor *constant)
{
    EACH (mapping, model->mappings)
        if ((uintptr_t)constant->data - (uintptr_t)mapping->start < mapping->size)
            return true;
    return false;
}

void model_evict(const Model *model, const Tensor *constant)
{
    uintptr_t page = sysconf(_SC_PAGESIZE);
    EACH (mapping, model->mappings) {
        uintptr_t offset = constant ? (uintptr_t)constant->data - (uintptr_t)mapping->start : 0;
        if (offset >= mapping->size)
            continue;
        size_t bytes = constant ? tensor_bytes(constant) : mapping->size;
        madvise((char *)mapping->start + offset / page * page, offset % page + bytes, MADV_DONTNEED);
    }
}

const Perm *model_change(const Model *model, bool is_input, int index)
{
    EACH (change, model->changes)
        if (change->is_input == is_input && change->index == index)
            return &change->perm;
    return NULL;
}

Graph *graph_new(Model *model, const char *name)
{
    Graph *graph = NEW(model->arena, Graph);
    *graph = (Graph){.model = model, .name = name, .sink = NEW(model->arena, Node), .node_limit = 1};
    *graph->sink = (Node){.op = OP_RETURN, .name = "", .device = "", .graph = graph};
    return graph;
}

Value *graph_add_input(Graph *graph, const char *name, Type declared)
{
    Arena *arena = graph->model->arena;
    Node *node = node_new(graph, OP_INPUT, name, 1);
    PUSH(arena, graph->inputs, node);
    Value *value = node_result(node, 0);
    value->name = graph->model->format == FORMAT_TENSORFLOW ? NULL : name;
    value->declared = arena_copy(arena, &declared, sizeof declared);
    value->fact.type = declared;
    return value;
}

void graph_add_output(Graph *graph, const char *name, Value *value)
{
    node_add_operand(graph->sink, value);
    PUSH(graph->model->arena, graph->output_names, name);
}

void graph_clear_outputs(Graph *graph)
{
    EACH (use, graph->sink->operands)
        use_set(*use, NULL);
    EACH (use, graph->sink->controls)
        use_set(*use, NULL);
    graph->sink->operands.count = graph->sink->controls.count = graph->output_names.count = 0;
}

Value *literal_new(Graph *graph, const Tensor *tensor)
{
    Value *value = NEW(graph->model->arena, Value);
    *value = (Value){.fact = {tensor->type, tensor}, .example_bytes = type_bytes(&tensor->type), .id = -1};
    return value;
}

Value *literal_int(Graph *graph, int64_t value)
{
    return literal_new(graph, tensor_int_scalar(graph->model->arena, DT_I64, value));
}

Value *literal_ints(Graph *graph, int count, const int64_t *values)
{
    return literal_new(graph, tensor_int_vector(graph->model->arena, DT_I64, count, values));
}

Graphs model_graphs(const Model *model, Arena *arena)
{
    Graphs graphs = {0};
    PUSH(arena, graphs, model->main);
    for (int i = 0; i < graphs.count; i++)
        EACH_NODE (node, graphs.at[i])
            EACH (body, node->bodies)
                PUSH(arena, graphs, *body);
    return graphs;
}

bool *graph_needed(const Graph *graph, Arena *arena)
{
    bool *needed = NEW_ARRAY(arena, bool, graph->node_limit);
    LIST(const Node *) pending = {0};
    needed[graph->sink->id] = true;
    PUSH(arena, pending, graph->sink);
    while (pending.count > 0) {
        const Node *node = pending.at[--pending.count];
        for (int edge = 0; edge < node_edge_count(node); edge++) {
            const Value *value = node_edge(node, edge);
            if (value && value->producer && !needed[value->producer->id]) {
                needed[value->producer->id] = true;
                PUSH(arena, pending, value->producer);
            }
        }
    }
    return needed;
}

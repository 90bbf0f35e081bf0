#include "graph/names.h"

#include <stdlib.h>
#include <string.h>

/* The length of NODE in NODE:PORT. */
static size_t split_port(const char *name, int *port)
{
    const char *colon = strrchr(name, ':');
    size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;
    bool numbered = digits > 0 && digits < 9 && colon[1 + digits] == '\0';
    *port = numbered ? (int)strtol(colon + 1, NULL, 10) : 0;
    return numbered ? (size_t)(colon - name) : strlen(name);
}

const char *resolve_alias(const Model *model, const char *name)
{
    EACH (alias, model->aliases)
        if (strcmp(alias->alias, name) == 0)
            return alias->name;
    return name;
}

static bool is_named(const Node *node, const char *name, size_t length)
{
    return strncmp(node->name, name, length) == 0 && node->name[length] == '\0';
}

static bool bears_name(const Model *model, const Value *value, const char *name)
{
    if (model->format != FORMAT_TENSORFLOW)
        return value->name && strcmp(value->name, name) == 0;
    int port;
    size_t length = split_port(name, &port);
    return value->producer && value->port == port && is_named(value->producer, name, length);
}

void note_ports(Model *model)
{
    const Graph *graph = model->main;
    EACH (input, graph->inputs)
        table_put(&model->ports, input_name(*input), node_result(*input, 0));
    for (int i = 0; i < graph->output_names.count; i++)
        table_put(&model->ports, graph->output_names.at[i], node_operand(graph->sink, i));
}

/* Callers ask for every input and output in turn, so those take no walk. Edits may have outdated the note. */
static Value *noted_port(const Model *model, const char *name)
{
    Value *value = table_get(&model->ports, name);
    const Node *node = value ? value->producer : NULL;
    return node && node->graph == model->main && value->port < node->results.count &&
                   node_result(node, value->port) == value && bears_name(model, value, name)
               ? value
               : NULL;
}

Node *model_find_node(const Model *model, const char *name, int *port)
{
    name = resolve_alias(model, name + (*name == '^'));
    size_t length = split_port(name, port);
    const Value *noted = noted_port(model, name);
    if (noted)
        return noted->producer;
    EACH_NODE (node, model->main)
        if (is_named(node, name, length))
            return node;
    return NULL;
}

Value *model_find(const Model *model, const char *name)
{
    if (model->format == FORMAT_TENSORFLOW) {
        int port;
        const Node *node = *name == '^' ? NULL : model_find_node(model, name, &port);
        return node && port < node->results.count ? node_result(node, port) : NULL;
    }
    name = resolve_alias(model, name);
    Value *noted = noted_port(model, name);
    if (noted)
        return noted;
    EACH_NODE (node, model->main)
        EACH (result, node->results)
            if ((*result)->name && strcmp((*result)->name, name) == 0)
                return *result;
    return NULL;
}

const char *value_name(const Value *value, Arena *arena)
{
    if (value->name || !value->producer)
        return value->name ? value->name : "";
    return arena_printf(arena, "%s:%d", node_label(value->producer), value->port);
}

const char *node_path(const Node *node, Arena *arena)
{
    const char *label = *node_label(node) ? node_label(node) : node_kind(node);
    const Node *owner = node->graph->owner;
    if (!owner)
        return label;
    return arena_printf(arena, "%s/%d/%s", node_path(owner, arena), body_index(node->graph), label);
}

const char *input_name(const Node *input)
{
    return node_result(input, 0)->name ? node_result(input, 0)->name : input->name;
}

Table graph_names(const Graph *graph, Arena *scratch)
{
    Table names = {.arena = scratch};
    EACH_NODE (node, graph) {
        table_put(&names, node->name, node);
        EACH (result, node->results)
            if ((*result)->name && (*result)->name != node->name)
                table_put(&names, (*result)->name, node);
    }
    return names;
}

void node_claim_name(Node *node, Table *taken, const char *stem)
{
    node->name = table_claim(taken, node_arena(node), stem);
    if (node->graph->model->format == FORMAT_TENSORFLOW)
        return;
    EACH (result, node->results)
        (*result)->name = (*result)->port == 0 ? node->name : table_claim(taken, node_arena(node), stem);
}

static void restore_value_names(Graph *graph, Arena *scratch)
{
    Arena *arena = graph->model->arena;
    Table taken = graph_names(graph, scratch), outputs = {.arena = scratch}, restored = {.arena = scratch};
    for (int i = graph->output_names.count; i-- > 0;) {
        table_put(&outputs, graph->output_names.at[i], node_operand(graph->sink, i));
        table_put(&taken, graph->output_names.at[i], graph);
    }
    EACH_NODE (node, graph) {
        EACH (result, node->results) {
            const Value *rightful = (*result)->name ? table_get(&outputs, (*result)->name) : NULL;
            if (rightful && rightful != *result)
                (*result)->name = table_claim(&taken, arena, (*result)->name);
        }
    }
    for (int i = 0; i < graph->output_names.count; i++) {
        const char *name = graph->output_names.at[i];
        Value *value = table_get(&restored, name) ? table_get(&restored, name) : node_operand(graph->sink, i);
        bool spoken_for = !value->producer || value_is(value, OP_INPUT) || value_is(value, OP_CONST) ||
                          op_is(value->producer->op, RANDOM) || /* its stream goes by its name */
                          value->producer->pinned || (value->name && table_get(&outputs, value->name));
        if (spoken_for && !bears_name(graph->model, value, name)) {
            Node *copy = node_new(graph, OP_IDENTITY, table_claim(&taken, arena, name), 1);
            node_add_operand(copy, value);
            value = node_result(copy, 0);
        }
        value->name = name;
        table_put(&restored, name, value);
        node_set_operand(graph->sink, i, value);
    }
}

/* Results that nobody fetches still need a place in an Identity. An empty tensor cannot be mistaken for them.
 */
static void pass_through(Node *identity, int port, Value *value)
{
    Graph *graph = identity->graph;
    while (identity->results.count <= port) {
        node_add_result(identity);
        node_add_operand(identity, literal_new(graph, tensor_new(graph->model->arena, TYPE_OF(DT_F32, 0))));
    }
    node_set_operand(identity, port, value);
}

static void restore_node_names(Graph *graph, Arena *scratch)
{
    Arena *arena = graph->model->arena;
    Table taken = graph_names(graph, scratch), stand_ins = {.arena = scratch};
    int port;
    for (int i = 0; i < graph->output_names.count; i++) {
        const char *name = graph->output_names.at[i];
        const char *node_name = arena_string(arena, name, split_port(name, &port));
        if (bears_name(graph->model, node_operand(graph->sink, i), name) || table_get(&stand_ins, node_name))
            continue;
        Node *stand_in = node_new(graph, OP_IDENTITY, node_name, 0), *holder = table_get(&taken, node_name);
        table_put(&stand_ins, node_name, stand_in);
        if (holder) {
            stand_in->pinned = holder->pinned;
            holder->pinned = false;
            holder->name = table_claim(&taken, arena, arena_printf(arena, "%s/inner", node_name));
        }
    }
    for (int i = 0; i < graph->output_names.count; i++) {
        const char *name = graph->output_names.at[i];
        Node *stand_in = table_get(&stand_ins, arena_string(scratch, name, split_port(name, &port)));
        if (stand_in) {
            Value *value = node_operand(graph->sink, i);
            if (value->producer && !*stand_in->device)
                stand_in->device = value->producer->device;
            pass_through(stand_in, port, value);
            node_set_operand(graph->sink, i, node_result(stand_in, port));
        }
    }
}

void restore_output_names(Model *model, Arena *scratch)
{
    Graph *graph = model->main;
    for (int i = 0; i < graph->output_names.count; i++) {
        if (!bears_name(model, node_operand(graph->sink, i), graph->output_names.at[i])) {
            (model->format == FORMAT_TENSORFLOW ? restore_node_names : restore_value_names)(graph, scratch);
            return;
        }
    }
}

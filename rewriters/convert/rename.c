/* Names in the new format. TensorFlow knows a tensor by its node, so there a node is named after its result.
 * The old names of the inputs, the outputs and what is pinned stay as aliases. */
#include "formats/tensorflow/graphdef.h"
#include "graph/names.h"
#include "rewriters/convert/convert.h"

#include <string.h>

typedef struct {
    Model *model;
    Format from;
    Arena *scratch;
    Table taken;
    Table keys; /* a signature's, by the full name of their tensor */
    LIST(Alias) aliases;
} Renamer;

static const char *tensor_label(const Node *node)
{
    bool by_result = !op_is(node->op, RANDOM); /* a stream of random numbers goes by its node's name */
    for (int port = 0; by_result && port < node->results.count; port++)
        if (node_result(node, port)->name && *node_result(node, port)->name)
            return node_result(node, port)->name;
    return *node_label(node) ? node_label(node) : node_kind(node);
}

static const char *tensorflow_name(const Value *value)
{
    const Node *node = value->producer;
    return value->port ? arena_printf(node_arena(node), "%s:%d", node->name, value->port) : node->name;
}

/* Names that are legal already come first, so that none of them is pushed aside. */
static void name_for_tensorflow(Graph *graph, Table *taken, Arena *scratch)
{
    Arena *arena = graph->model->arena;
    bool *named = NEW_ARRAY(scratch, bool, graph->node_limit);
    for (int round = 0; round < 2; round++) {
        EACH_NODE (node, graph) {
            if (named[node->id])
                continue;
            const char *label = graph->owner && node->op == OP_INPUT ? "argument" : tensor_label(node);
            const char *legal = tensorflow_node_name(label, arena);
            if (round == 0 && (strcmp(legal, label) != 0 || table_get(taken, legal)))
                continue;
            named[node->id] = true;
            node->name = table_claim(taken, arena, legal);
        }
    }
}

static void add_alias(Renamer *renamer, const char *old, const char *new)
{
    if (strcmp(old, new) != 0)
        PUSH(renamer->scratch, renamer->aliases, (Alias){old, new});
}

static bool is_known_by_name(const Node *node)
{
    return node->op == OP_INPUT || node->pinned;
}

/* An output that is not a first result gets a node of its own when the model is settled. */
static void rename_for_tensorflow(Renamer *renamer)
{
    Graph *main = renamer->model->main;
    Arena *arena = renamer->model->arena;
    Table renamed = {.arena = renamer->scratch};
    name_for_tensorflow(main, &renamer->taken, renamer->scratch);
    for (int i = 0; i < main->output_names.count; i++) {
        const Value *value = node_operand(main->sink, i);
        const char *old = main->output_names.at[i], *new = table_get(&renamed, old);
        bool is_its_node = value->port == 0 && strcmp(tensor_label(value->producer), old) == 0;
        if (!new)
            new = is_its_node || value_is(value, OP_INPUT)
                      ? value->producer->name
                      : table_claim(&renamer->taken, arena, tensorflow_node_name(old, arena));
        table_put(&renamed, old, (void *)new);
        add_alias(renamer, old, main->output_names.at[i] = new);
    }
    EACH_NODE (node, main)
        EACH (result, node->results)
            if (is_known_by_name(node) && (*result)->name && !table_get(&renamed, (*result)->name))
                add_alias(renamer, (*result)->name, tensorflow_name(*result));
}

static const char *key_of(const Renamer *renamer, const Value *value)
{
    return table_get(&renamer->keys, value_name(value, renamer->scratch));
}

/* Of a tensor's keys the first counts; those with a slash also name their signature. */
static void find_keys(Renamer *renamer)
{
    EACH (alias, renamer->model->aliases) {
        const Value *value = model_find(renamer->model, alias->alias);
        if (value && !strchr(alias->alias, '/') && !key_of(renamer, value))
            table_put(&renamer->keys, value_name(value, renamer->scratch), (void *)alias->alias);
    }
}

static void name_for_onnx(Renamer *renamer, Value *value)
{
    Arena *arena = renamer->model->arena;
    const Node *node = value->producer;
    const char *key = node->graph->owner ? NULL : key_of(renamer, value), *full = value_name(value, arena);
    const char *name = table_claim(&renamer->taken, arena, key ? key : value->port ? full : node->name);
    bool is_output = false;
    EACH_USE (use, value)
        is_output |= use->reader->op == OP_RETURN;
    if (!node->graph->owner && (is_output || is_known_by_name(node))) {
        add_alias(renamer, full, name);
        if (value->port == 0)
            add_alias(renamer, node->name, name);
    }
    value->name = name;
}

static void name_results_for_onnx(Renamer *renamer, const Graph *graph)
{
    EACH_NODE (node, graph)
        EACH (result, node->results)
            if (!(*result)->name)
                name_for_onnx(renamer, *result);
}

/* A signature's keys hide the nodes of the same name, so their aliases come first. */
static void rename_for_onnx(Renamer *renamer)
{
    Model *model = renamer->model;
    Graph *main = model->main;
    find_keys(renamer);
    LIST(Value *) keyed = {0};
    EACH (alias, model->aliases)
        PUSH(renamer->scratch, keyed, model_find(model, alias->alias));
    EACH (input, main->inputs)
        name_for_onnx(renamer, node_result(*input, 0));
    EACH (use, main->sink->operands)
        if (!(*use)->value->name)
            name_for_onnx(renamer, (*use)->value);
    name_results_for_onnx(renamer, main);
    for (int i = 0; i < main->output_names.count; i++)
        main->output_names.at[i] = node_operand(main->sink, i)->name;

    Table hidden = {.arena = renamer->scratch};
    EACH (alias, model->aliases)
        table_put(&hidden, alias->alias, alias);
    int kept = 0;
    EACH (alias, renamer->aliases)
        if (!table_get(&hidden, alias->alias))
            renamer->aliases.at[kept++] = *alias;
    renamer->aliases.count = kept;
    for (int i = 0; i < keyed.count; i++)
        if (keyed.at[i])
            add_alias(renamer, model->aliases.at[i].alias, keyed.at[i]->name);
}

static void forget_records(Graph *graph, Format format)
{
    graph->record = NULL;
    graph_mark_edited(graph);
    EACH_NODE (node, graph) {
        node->record = NULL;
        node->device = "";
        node->edited = true;
        EACH (use, node->operands)
            (*use)->file_slot = NO_SLOT;
        EACH (result, node->results)
            if (format == FORMAT_TENSORFLOW)
                (*result)->name = NULL;
    }
}

void adopt_format(Model *model, Format format, Arena *scratch)
{
    Renamer renamer = {model, model->format, scratch, {.arena = scratch}, {.arena = scratch}};
    if (format == FORMAT_TENSORFLOW)
        rename_for_tensorflow(&renamer);
    else if (renamer.from == FORMAT_TENSORFLOW)
        rename_for_onnx(&renamer);

    Graphs graphs = model_graphs(model, scratch);
    EACH (graph, graphs) {
        renamer.taken = (Table){.arena = scratch};
        if ((*graph)->owner && format == FORMAT_TENSORFLOW)
            name_for_tensorflow(*graph, &renamer.taken, scratch);
        else if ((*graph)->owner && renamer.from == FORMAT_TENSORFLOW)
            name_results_for_onnx(&renamer, *graph);
        forget_records(*graph, format);
    }
    model->aliases.count = 0;
    EACH (alias, renamer.aliases)
        PUSH(model->arena, model->aliases, *alias);
    model->format = format;
    model->record = NULL;
    model->converted = true;
}

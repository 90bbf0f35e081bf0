#include "formats/tensorflow/meta_graph.h"

#include "formats/protobuf/field.h"
#include "formats/protobuf/message.h"
#include "formats/tensorflow/graphdef.h"
#include "graph/names.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_NAME = 4096 };

typedef struct {
    Model *model;
    Table nodes, aliases;
    Arena *scratch;
} Naming;

/* The node of "NODE", "NODE:PORT" or "^NODE", or NULL. */
static Node *node_of(const Table *nodes, Bytes tensor)
{
    char name[MAX_NAME];
    if (tensor.size == 0 || tensor.size >= sizeof name)
        return NULL;
    memcpy(name, tensor.data, tensor.size);
    name[tensor.size] = '\0';
    name[strcspn(name, ":")] = '\0';
    return table_get(nodes, name + (*name == '^'));
}

static void pin(const Table *nodes, Bytes tensor)
{
    Node *node = node_of(nodes, tensor);
    if (node)
        node->pinned = true;
}

/* Collections hold messages of any type, such as variables and loop contexts. So every string in them, at any
 * depth, counts as a name. */
static void pin_strings(const Table *nodes, Bytes wire, int depth)
{
    WireField field;
    while (depth < MAX_MESSAGE_DEPTH && wire.size && wire_field(&wire, &field) == WIRE_WHOLE) {
        if (field.type == WIRE_SIZED) {
            pin(nodes, field.payload);
            pin_strings(nodes, field.payload, depth + 1);
        }
    }
}

static void pin_mentioned(const Naming *naming, const void *message)
{
    if (message)
        pin_strings(&naming->nodes, message_pack(message, naming->scratch), 0);
}

static void pin_for_object_graph(const Naming *naming, const Tf__SavedObjectGraph *objects)
{
    Table entry_points = {.arena = naming->scratch}, captured = {.arena = naming->scratch};
    for (size_t i = 0; i < objects->n_concrete_functions; i++)
        table_put(&entry_points, objects->concrete_functions[i]->key, objects->concrete_functions[i]);
    for (size_t i = 0; i < objects->n_nodes; i++) {
        Tf__SavedObject *object = objects->nodes[i];
        if (object->kind_case == TF__SAVED_OBJECT__KIND_CONSTANT)
            pin(&naming->nodes, bytes_of_text(object->constant->operation));
        if (object->kind_case == TF__SAVED_OBJECT__KIND_CAPTURED_TENSOR) {
            const Tf__CapturedTensor *tensor = object->captured_tensor;
            table_put(&captured,
                      arena_printf(naming->scratch, "%s %.*s", tensor->concrete_function,
                                   (int)strcspn(tensor->name, ":"), tensor->name),
                      object);
        }
    }

    Graphs graphs = model_graphs(naming->model, naming->scratch);
    EACH (graph, graphs) {
        if ((*graph)->owner && table_get(&entry_points, (*graph)->name))
            (*graph)->interface_pinned = true;
        if (captured.count)
            EACH_NODE (node, *graph)
                node->pinned |= !!table_get(
                    &captured, arena_printf(naming->scratch, "%s %s", (*graph)->name, node->name));
    }
}

static int compare_entries(const void *a, const void *b)
{
    return strcmp((*(Tf__TensorInfoEntry *const *)a)->key, (*(Tf__TensorInfoEntry *const *)b)->key);
}

/* NULL for a sparse or composite tensor, which has several. */
static const char *dense_name(const Tf__TensorInfoEntry *entry)
{
    return entry->value && entry->value->encoding_case == TF__TENSOR_INFO__ENCODING_NAME ? entry->value->name
                                                                                         : NULL;
}

/* Only the default signature's keys may hide a node of the same name. */
static void add_alias(Naming *naming, const char *alias, const char *name, bool may_hide)
{
    if (table_get(&naming->aliases, alias) || (!may_hide && table_get(&naming->nodes, alias)))
        return;
    table_put(&naming->aliases, alias, naming);
    PUSH(naming->model->arena, naming->model->aliases, (Alias){alias, name});
}

static void add_keys(Naming *naming, const char *signature, Tf__TensorInfoEntry **entries, size_t count,
                     bool is_default)
{
    for (size_t i = 0; i < count; i++) {
        const char *key = entries[i]->key, *name = dense_name(entries[i]);
        pin_mentioned(naming, entries[i]->value);
        if (name && strncmp(signature, "__", 2) != 0) {
            add_alias(naming, key, name, is_default);
            add_alias(naming, arena_printf(naming->model->arena, "%s/%s", signature, key), name, false);
        }
    }
}

static void add_signature(Naming *naming, const Tf__SignatureEntry *entry, bool is_default)
{
    if (!entry->value)
        return;
    add_keys(naming, entry->key, entry->value->inputs, entry->value->n_inputs, is_default);
    add_keys(naming, entry->key, entry->value->outputs, entry->value->n_outputs, is_default);
}

/* Names that start with "__" are not signatures but the loader's own ops. */
static const Tf__SignatureEntry *default_signature(const Tf__MetaGraphDef *meta)
{
    const Tf__SignatureEntry *best = NULL;
    for (size_t i = 0; i < meta->n_signature_def; i++) {
        const Tf__SignatureEntry *entry = meta->signature_def[i];
        if (!entry->value || !entry->value->n_outputs || strncmp(entry->key, "__", 2) == 0)
            continue;
        if (strcmp(entry->key, DEFAULT_SIGNATURE) == 0)
            return entry;
        if (!best || strcmp(entry->key, best->key) < 0)
            best = entry;
    }
    return best;
}

/* An opaque node has only the results that the graph reads, and a signature may name a later one. */
static Value *result_named(Node *node, const char *name)
{
    const char *colon = strchr(name, ':');
    unsigned long port = colon ? strtoul(colon + 1, NULL, 10) : 0;
    while (node->op == OP_OPAQUE && port < MAX_NAME && (unsigned long)node->results.count <= port)
        node_add_result(node);
    return port < (unsigned long)node->results.count ? node_result(node, (int)port) : NULL;
}

typedef LIST(const char *) Names;

static void add_components(Names *names, const Tf__TensorInfo *info, Arena *arena)
{
    if (info->encoding_case == TF__TENSOR_INFO__ENCODING_NAME) {
        PUSH(arena, *names, info->name);
    } else if (info->encoding_case == TF__TENSOR_INFO__ENCODING_COO_SPARSE) {
        PUSH(arena, *names, info->coo_sparse->indices_tensor_name);
        PUSH(arena, *names, info->coo_sparse->values_tensor_name);
        PUSH(arena, *names, info->coo_sparse->dense_shape_tensor_name);
    } else if (info->encoding_case == TF__TENSOR_INFO__ENCODING_COMPOSITE_TENSOR) {
        for (size_t i = 0; i < info->composite_tensor->n_components; i++)
            add_components(names, info->composite_tensor->components[i], arena);
    }
}

/* What ends a graph without being one of its outputs, such as the op that initializes it, is still run by
 * name. */
static void pin_and_clear_outputs(Graph *graph)
{
    EACH (use, graph->sink->operands)
        if ((*use)->value->producer)
            (*use)->value->producer->pinned = true;
    EACH (use, graph->sink->controls)
        (*use)->value->producer->pinned = true;
    graph_clear_outputs(graph);
}

/* By id, the nodes that read, however indirectly, an input without a default. */
static const bool *fed_nodes(const Graph *graph, Arena *arena)
{
    bool *fed = NEW_ARRAY(arena, bool, graph->node_limit);
    LIST(const Node *) pending = {0};
    EACH (input, graph->inputs)
        if (!node_operand(*input, 0))
            PUSH(arena, pending, *input);
    while (pending.count) {
        const Node *node = pending.at[--pending.count];
        if (fed[node->id])
            continue;
        fed[node->id] = true;
        EACH (result, node->results)
            EACH_USE (use, *result)
                PUSH(arena, pending, use->reader);
    }
    return fed;
}

/* Without a signature, the outputs are those that depend on an input: running the rest would save, restore or
 * initialize the variables. */
static void drop_housekeeping(Graph *graph, Arena *scratch)
{
    const bool *fed = fed_nodes(graph, scratch);
    if (!fed[graph->sink->id])
        return;
    typedef struct {
        const char *name;
        Value *value;
        bool was_pinned;
    } Kept;
    LIST(Kept) outputs = {0};
    for (int i = 0; i < graph->output_names.count; i++) {
        Value *value = node_operand(graph->sink, i);
        if (value->producer && fed[value->producer->id])
            PUSH(scratch, outputs, (Kept){graph->output_names.at[i], value, value->producer->pinned});
    }
    pin_and_clear_outputs(graph);
    EACH (output, outputs) {
        output->value->producer->pinned = output->was_pinned;
        graph_add_output(graph, output->name, output->value);
    }
}

/* In the order of their keys: the file's own order is that of a hash table. */
static Status set_outputs(const Naming *naming, const Tf__SignatureEntry *signature, Error *err)
{
    size_t count = signature->value->n_outputs;
    Tf__TensorInfoEntry **entries =
        arena_copy(naming->scratch, signature->value->outputs, count * sizeof *entries);
    qsort(entries, count, sizeof *entries, compare_entries);
    Names names = {0};
    for (size_t i = 0; i < count; i++)
        if (entries[i]->value)
            add_components(&names, entries[i]->value, naming->scratch);

    Table added = {.arena = naming->scratch};
    pin_and_clear_outputs(naming->model->main);
    EACH (name, names) {
        Node *node = node_of(&naming->nodes, bytes_of_text(*name));
        Value *value = node ? result_named(node, *name) : NULL;
        if (!node || (!value && strchr(*name, ':')))
            return FAIL(err, GOPT_INVALID, "signature '%s' names '%s', which the graph lacks", signature->key,
                        *name);
        if (!value)
            node_add_control(naming->model->main->sink, node);
        else if (!table_get(&added, *name))
            graph_add_output(naming->model->main, *name, value);
        table_put(&added, *name, node);
    }
    return GOPT_OK;
}

Status meta_graph_import(Model *model, const Tf__MetaGraphDef *meta, Arena *scratch, Error *err)
{
    if (!meta->graph_def)
        return FAIL(err, GOPT_INVALID, "truncated, or saved without its graph");
    ImportOptions options = {.functions_called_from_outside = meta->object_graph_def != NULL};
    if (meta->meta_info_def && meta->meta_info_def->stripped_op_list) {
        options.op_defs = meta->meta_info_def->stripped_op_list->op;
        options.op_def_count = meta->meta_info_def->stripped_op_list->n_op;
    }
    TRY(graphdef_import(model, meta->graph_def, &options, err));

    Naming naming = {model, graph_names(model->main, scratch), {.arena = scratch}, scratch};
    pin_mentioned(&naming, meta->saver_def);
    for (size_t i = 0; i < meta->n_collection_def; i++)
        pin_mentioned(&naming, meta->collection_def[i]->value);
    for (size_t i = 0; i < meta->n_asset_file_def; i++)
        pin_mentioned(&naming, meta->asset_file_def[i]->tensor_info);
    if (meta->object_graph_def)
        pin_for_object_graph(&naming, meta->object_graph_def);

    const Tf__SignatureEntry *preferred = default_signature(meta);
    if (preferred)
        add_signature(&naming, preferred, true);
    for (size_t i = 0; i < meta->n_signature_def; i++)
        if (meta->signature_def[i] != preferred)
            add_signature(&naming, meta->signature_def[i], false);
    if (preferred)
        return set_outputs(&naming, preferred, err);
    drop_housekeeping(model->main, scratch);
    return GOPT_OK;
}

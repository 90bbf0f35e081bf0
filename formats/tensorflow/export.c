/* A graph as NodeDefs: names, edges, and the constants that literals become. */
#include "formats/tensorflow/export.h"

#include "formats/pool.h"

#include <string.h>

enum { PRODUCER = 440 }; /* of a new file: recent enough for every spelling to mean what it does today */

typedef struct {
    const Graph *graph;
    Written *written;
    Arena *arena;
    Table taken;   /* the names in use */
    Table by_past; /* nodes, by the names that they had in the file */
    Draft *drafts; /* by node */
    int *frames;   /* by node: how many loop frames its results lie in */
    Pool constants;
} Writer;

static bool is_parameter(const Node *node)
{
    return node->op == OP_INPUT && node->graph->owner;
}

static bool is_valid_name(const char *name)
{
    return *name && *name != '^' && !strchr(name, ':');
}

static bool may_start_name(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.';
}

const char *tensorflow_node_name(const char *name, Arena *arena)
{
    while (*name && !may_start_name(*name))
        name++;
    char *legal = arena_printf(arena, "%s", *name ? name : "node");
    for (char *c = legal; *c; c++)
        if (!may_start_name(*c) && *c != '/' && *c != '-')
            *c = '_';
    return legal;
}

static const char *stem_for(const Node *node, Arena *arena)
{
    return tensorflow_node_name(*node_label(node) ? node_label(node) : node_kind(node), arena);
}

bool tensorflow_can_write(const Node *node, Arena *scratch)
{
    return is_parameter(node) || tf_spell(&(Draft){0}, node, scratch, NEW(scratch, Error)) == GOPT_OK;
}

/* The first node to bear a name keeps it. */
static void name_nodes(Writer *w)
{
    const char **names = w->written->names = NEW_ARRAY(w->arena, const char *, w->graph->node_limit);
    EACH_NODE (node, w->graph) {
        if (is_valid_name(node->name) && !table_get(&w->taken, node->name))
            table_put(&w->taken, names[node->id] = node->name, node);
        if (tf_record(node))
            table_put(&w->by_past, tf_record(node)->def.name, node);
    }
    EACH_NODE (node, w->graph)
        if (!names[node->id])
            names[node->id] = table_claim(&w->taken, w->arena, stem_for(node, w->arena));
}

static const char *reference_to(const Writer *w, const Value *value)
{
    const Node *node = value->producer;
    const Draft *draft = &w->drafts[node->id];
    const char *name = w->written->names[node->id];
    if (!w->graph->owner || is_parameter(node))
        return value->port ? arena_printf(w->arena, "%s:%d", name, value->port) : name;
    if (draft->callee)
        return arena_printf(w->arena, "%s:%s:0", name,
                            draft->callee->signature->output_arg[value->port]->name);
    if (!draft->spelling || !*draft->spelling->name)
        return arena_printf(w->arena, "%s:%s", name, tf_record(node)->port_names.at[value->port]);
    Args outputs = tf_args(draft->spelling->outputs);
    int index, total = outputs.repeated < 0 ? outputs.count : node->results.count;
    const Arg *arg = tf_arg_at(&outputs, total, value->port, &index);
    return arena_printf(w->arena, "%s:%s:%d", name, arg->name, index);
}

static Tf__NodeDef *add_node(Writer *w, const char *op, const char *stem, const char *device,
                             const char *input)
{
    Tf__NodeDef *def = TF_NEW(w->arena, NodeDef, node_def);
    def->name = (char *)table_claim(&w->taken, w->arena, stem);
    def->op = (char *)op;
    if (*device)
        def->device = (char *)device;
    def->input = arena_copy(w->arena, (const void *)&input, sizeof input);
    def->n_input = input != NULL;
    PUSH(w->arena, w->written->nodes, def);
    return def;
}

static const Value *first_edge(const Node *node)
{
    EACH (use, node->operands)
        if ((*use)->value && (*use)->value->producer)
            return (*use)->value;
    return node->controls.count ? node->controls.at[0]->value : NULL;
}

static void count_frames(Writer *w, const Node *node)
{
    const Value *source = first_edge(node);
    int frames = source ? w->frames[source->producer->id] : 0;
    for (int slot = 0; node->op == OP_MERGE && slot < node->operands.count; slot++)
        if (value_is(node_operand(node, slot), OP_ENTER))
            frames = w->frames[node_operand(node, slot)->producer->id];
    w->frames[node->id] = frames + (node->op == OP_ENTER) - (node->op == OP_EXIT);
}

/* A control edge that draws a constant into its reader's loop frame, or NULL. A Switch itself cannot be
 * waited for, since only one of its results is live. */
static const char *frame_edge(Writer *w, const Node *reader)
{
    const Value *source = first_edge(reader);
    if (!source || w->frames[source->producer->id] <= 0)
        return NULL;
    const char *name = w->written->names[source->producer->id];
    if (op_is_switch(source->producer->op) && source->port >= 0) {
        Tf__NodeDef *copy = add_node(w, "Identity", arena_printf(w->arena, "%s/frame", name), reader->device,
                                     reference_to(w, source));
        tf_set(ATTRS_OF(copy), "T", TF_ATTR(w->drafts[source->producer->id].def, "T"), w->arena);
        name = copy->name;
    }
    return arena_printf(w->arena, "^%s", name);
}

static const char *add_constant(Writer *w, const Node *reader, int position, const Tensor *tensor)
{
    const char *edge = frame_edge(w, reader);
    Pooled *constant = pool_entry(
        &w->constants, tensor, edge ? arena_printf(w->arena, "%s %s", reader->device, edge) : reader->device);
    if (constant->node || constant->name)
        return constant->node ? reference_to(w, node_result(constant->node, 0)) : constant->name;

    const char *owner = reader->op == OP_RETURN ? "output" : w->written->names[reader->id];
    Tf__NodeDef *def =
        add_node(w, "Const", arena_printf(w->arena, "%s/input_%d", owner, position), reader->device, edge);
    tf_set(ATTRS_OF(def), "dtype", tf_value_type(dtype_to_tensorflow(tensor->type.dtype), w->arena),
           w->arena);
    tf_set(ATTRS_OF(def), "value", tf_value_tensor(tensor, w->arena), w->arena);
    return constant->name = w->graph->owner ? arena_printf(w->arena, "%s:output:0", def->name) : def->name;
}

static void write_inputs(Writer *w, const Node *node, const Draft *draft)
{
    const char **inputs = NEW_ARRAY(w->arena, const char *, draft->inputs.count + node->controls.count);
    int count = 0;
    EACH (input, draft->inputs) {
        inputs[count] =
            input->constant ? add_constant(w, node, count, input->constant) : reference_to(w, input->value);
        count++;
    }
    EACH (use, node->controls)
        inputs[count++] = arena_printf(w->arena, "^%s", w->written->names[(*use)->value->producer->id]);
    draft->def->input = (char **)inputs;
    draft->def->n_input = count;
}

/* `_class` lists the nodes that this one must share a device with, as "loc:@NAME". */
static void renew_colocations(const Writer *w, Tf__NodeDef *def)
{
    static const char prefix[] = "loc:@";
    const size_t skip = sizeof prefix - 1;
    const Tf__ListValue *old = tf_list(TF_ATTR(def, "_class"));
    if (!old->n_s)
        return;
    Tf__AttrValue *renewed = tf_value_list(w->arena);
    renewed->list->s = NEW_ARRAY(w->arena, ProtobufCBinaryData, old->n_s);
    for (size_t i = 0; i < old->n_s; i++) {
        ProtobufCBinaryData entry = old->s[i];
        if (entry.len > skip && memcmp(entry.data, prefix, skip) == 0) {
            const char *name = arena_string(w->arena, (const char *)entry.data + skip, entry.len - skip);
            const Node *target = table_get(&w->by_past, name);
            if (target)
                entry = tf_value_string(arena_printf(w->arena, "%s%s", prefix, w->written->names[target->id]),
                                        w->arena)
                            ->s;
            else if (!table_get(&w->taken, name))
                continue;
        }
        renewed->list->s[renewed->list->n_s++] = entry;
    }
    if (renewed->list->n_s)
        tf_set(ATTRS_OF(def), "_class", renewed, w->arena);
    else
        tf_drop(ATTRS_OF(def), "_class", w->arena);
}

static void renew_notes(const Writer *w, const Node *node, Tf__NodeDef *def)
{
    const NodeRecord *record = tf_record(node);
    if (!record)
        return;
    renew_colocations(w, def);
    if (node->op == OP_OPAQUE && !node->reordered)
        return;
    if (record->spelling != w->drafts[node->id].spelling)
        tf_drop(ATTRS_OF(def), "_output_shapes", w->arena);
    tf_renew_shapes(ATTRS_OF(def), "_output_shapes", node->results.at, node->results.count, w->arena);
    if (op_is(node->op, NESTS))
        tf_renew_shapes(ATTRS_OF(def), "output_shapes", node->results.at, node->results.count, w->arena);

    /* A variable without a shared name goes by its node's. */
    const char *shared = tf_string(TF_ATTR(def, "shared_name"), w->arena);
    bool is_variable = node->op == OP_VARIABLE || node->op == OP_VAR_HANDLE;
    if (is_variable && !(shared && *shared) && strcmp(def->name, record->def.name) != 0)
        tf_set(ATTRS_OF(def), "shared_name", tf_value_string(record->def.name, w->arena), w->arena);
}

static void finish_node(Writer *w, const Node *node)
{
    const Draft *draft = &w->drafts[node->id];
    Tf__NodeDef *def = draft->def;
    def->name = (char *)w->written->names[node->id];
    if (strcmp(def->device, node->device) != 0)
        def->device = (char *)node->device;
    write_inputs(w, node, draft);
    if (w->graph->edited)
        renew_notes(w, node, def);
    PUSH(w->arena, w->written->nodes, def);
}

Status tf_write_graph(Written *written, const Graph *graph, Library *library)
{
    Arena *arena = library->arena;
    *written = (Written){.outputs = NEW_ARRAY(arena, const char *, graph->sink->operands.count)};
    Writer w = {graph,
                written,
                arena,
                {.arena = arena},
                {.arena = arena},
                NEW_ARRAY(arena, Draft, graph->node_limit),
                NEW_ARRAY(arena, int, graph->node_limit),
                {graph, {.arena = arena}}};
    name_nodes(&w);
    EACH_NODE (node, graph) {
        if (is_parameter(node))
            continue;
        TRY(tf_spell(&w.drafts[node->id], node, arena, library->err));
        TRY(tf_write_bodies(&w.drafts[node->id], node, library));
        count_frames(&w, node);
    }
    EACH_NODE (node, graph)
        if (!is_parameter(node))
            finish_node(&w, node);
    for (int i = 0; graph->owner && i < graph->sink->operands.count; i++) {
        const Value *value = node_operand(graph->sink, i);
        written->outputs[i] = value->producer ? reference_to(&w, value)
                                              : add_constant(&w, graph->sink, i, value->fact.constant);
    }
    return GOPT_OK;
}

Status graphdef_export(Tf__GraphDef **out, const Model *model, Arena *scratch, Error *err)
{
    const GraphRecord *record = model->format == FORMAT_TENSORFLOW ? model->main->record : NULL;
    Library library = {scratch, err};
    Written written;
    tf_open_library(&library, model, record);
    TRY(tf_write_graph(&written, model->main, &library));

    Tf__GraphDef *def = *out =
        record ? message_copy(record->def, scratch) : TF_NEW(scratch, GraphDef, graph_def);
    def->node = written.nodes.at;
    def->n_node = written.nodes.count;
    if (!record) {
        def->versions = TF_NEW(scratch, VersionDef, version_def);
        def->versions->has_producer = true;
        def->versions->producer = PRODUCER;
    }
    if (library.functions.count) {
        def->library = def->library ? message_copy(def->library, scratch)
                                    : TF_NEW(scratch, FunctionDefLibrary, function_def_library);
        def->library->function = library.functions.at;
        def->library->n_function = library.functions.count;
        if (record && record->def->library && model->main->edited &&
            !record->options.functions_called_from_outside)
            tf_drop_orphans(def, record->def, scratch);
    }
    return GOPT_OK;
}

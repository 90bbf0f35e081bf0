/* NodeDefs become nodes: first each alone, then the edges, since a file lists its nodes in any order. */
#include "formats/tensorflow/import.h"

#include <stdlib.h>
#include <string.h>

enum {
    CONSTANT_ROOM = 1 << 30,
    NODE_ROOM = 1 << 20,
    RESULT_ROOM = 1 << 22,
    MOST_NAMED_OUTPUTS = 32,
    LAST_PRODUCER_WITHOUT_SCALAR_SHAPES = 21
};

static NodeRecord *record_of(const Node *node)
{
    return (NodeRecord *)node->record;
}

static int data_inputs(const Tf__NodeDef *def)
{
    int count = 0;
    for (size_t i = 0; i < def->n_input; i++)
        count += *def->input[i] != '^';
    return count;
}

void tf_declare(Value *value, Type type)
{
    if (type.dtype == DT_SEQUENCE || type.dtype == DT_RESOURCE)
        type = TYPE_SCALAR(type.dtype);
    if (value->declared)
        type = type_both(value->declared, &type);
    if (type.dtype != DT_UNKNOWN || type.rank != RANK_UNKNOWN)
        value->declared = arena_copy(node_arena(value->producer), &type, sizeof type);
}

static Status add_results(const Scope *scope, Node *node, int64_t count)
{
    Importer *importer = scope->importer;
    if (count - node->results.count > importer->result_room)
        return FAIL(importer->err, GOPT_INVALID, "the nodes have more than %d results in all", RESULT_ROOM);
    for (; node->results.count < count; importer->result_room--)
        node_add_result(node);
    return GOPT_OK;
}

/* -1 if the attribute that tells is missing. */
static int64_t count_outputs(const Args *outputs, const Tf__NodeDef *def)
{
    if (outputs->repeated < 0)
        return outputs->count;
    const Arg *arg = &outputs->at[outputs->repeated];
    const Tf__AttrValue *value = TF_ATTR(def, *arg->count ? arg->count : arg->type);
    if (*arg->count)
        return TF_HOLDS(value, I) && value->i > 0 ? value->i : -1;
    return value ? (int64_t)tf_list(value)->n_type : -1;
}

static void declare_dtypes(Node *node, const Args *outputs)
{
    for (int port = 0, index; port < node->results.count; port++) {
        const Arg *arg = tf_arg_at(outputs, node->results.count, port, &index);
        tf_declare(node_result(node, port), type_unranked(tf_arg_dtype(arg, index, node->record)));
    }
}

/* Which of the op's `count` outputs a result is, or -1. In a function an unknown op has just the results that
 * get read, in our own order. */
static int place_of_result(const Scope *scope, const Node *node, int port, size_t count)
{
    const NodeRecord *record = record_of(node);
    if (!scope->body || record->spelling || count == 1)
        return count == (size_t)node->results.count ? port : -1;
    const Tf__OpDef *op = table_get(&scope->importer->op_defs, record->def.op);
    const char *name = record->port_names.at[port];
    size_t length = strcspn(name, ":");
    for (size_t i = 0; op && op->n_output_arg == count && i < count && i < MOST_NAMED_OUTPUTS; i++) {
        const Tf__ArgDef *arg = op->output_arg[i];
        if (*arg->number_attr || *arg->type_list_attr)
            return -1;
        if (strlen(arg->name) == length && strncmp(arg->name, name, length) == 0)
            return (int)i;
    }
    return -1;
}

/* For results whose shapes no rule can know, and no pass changes. */
static void declare_shapes(const Scope *scope, Node *node)
{
    const Tf__ListValue *shapes = tf_list(TF_ATTR(&record_of(node)->def, "_output_shapes"));
    for (int port = 0; port < node->results.count; port++) {
        int place = place_of_result(scope, node, port, shapes->n_shape);
        if (place >= 0)
            tf_declare(node_result(node, port), type_from_shape(DT_UNKNOWN, shapes->shape[place]));
    }
}

static void declare_stated_shape(const Scope *scope, Node *node)
{
    const Tf__VersionDef *versions = scope->importer->def->versions;
    const Tf__NodeDef *def = node->record;
    const Tf__AttrValue *shape = TF_ATTR(def, "shape");
    bool legacy = strcmp(def->op, "Variable") == 0 ||
                  (strcmp(def->op, "Placeholder") == 0 &&
                   (!versions || versions->producer <= LAST_PRODUCER_WITHOUT_SCALAR_SHAPES));
    if (TF_HOLDS(shape, SHAPE) && (shape->shape->n_dim > 0 || !legacy))
        tf_declare(node_result(node, 0), type_from_shape(DT_UNKNOWN, shape->shape));
}

/* Strings, handles and the like may pass through a node, but we compute nothing from them. */
static bool has_only_numbers(const Args *args, const Tf__NodeDef *def)
{
    for (const Arg *arg = args->at; arg < args->at + args->count; arg++) {
        bool is_list = arg->repeated && !*arg->count;
        if (*arg->type && !is_list && tf_arg_dtype(arg, 0, def) >= DT_FOREIGN)
            return false;
    }
    return true;
}

static bool only_carries(Op op)
{
    return op == OP_IDENTITY || op == OP_INPUT || op_is(op, BRANCHES | NESTS);
}

static Status read_constant(bool *understood, const Scope *scope, Node *node)
{
    Importer *importer = scope->importer;
    const Tf__AttrValue *value = TF_ATTR(&record_of(node)->def, "value");
    const Tensor *tensor;
    if (!TF_HOLDS(value, TENSOR))
        return FAIL(importer->err, GOPT_INVALID, "a constant has no value");
    TRY(tensor_from_proto(&tensor, value->tensor, &importer->constant_room, node_arena(node), importer->err));
    if (tensor)
        node_result(node, 0)->fact = (Fact){tensor->type, tensor};
    *understood = tensor != NULL;
    return GOPT_OK;
}

static Status read_bodies(bool *understood, const Scope *scope, Node *node)
{
    Callees callees = {0};
    *understood =
        tf_find_callees(&callees, scope, node->record, data_inputs(node->record), node->results.count);
    for (int i = 0; *understood && i < callees.count; i++)
        TRY(tf_instantiate(scope, node, &callees.at[i]));
    return GOPT_OK;
}

static Status read_direct_call(bool *understood, Scope *scope, Node *node)
{
    NodeRecord *record = record_of(node);
    const Tf__OpDef *signature =
        ((Tf__FunctionDef *)table_get(&scope->importer->functions, record->def.op))->signature;
    TRY(add_results(scope, node, (int64_t)signature->n_output_arg));
    for (int port = 0; scope->body && port < node->results.count; port++) {
        const char *name = arena_printf(node_arena(node), "%s:0", signature->output_arg[port]->name);
        PUSH(node_arena(node), record->port_names, name);
        table_put(&scope->tensors, arena_printf(scope->tensors.arena, "%s:%s", node->name, name),
                  node_result(node, port));
    }
    return read_bodies(understood, scope, node);
}

static Status read_known(bool *understood, Scope *scope, Node *node)
{
    const Tf__NodeDef *def = node->record;
    const Spelling *spelling = record_of(node)->spelling;
    if (!*spelling->name)
        return read_direct_call(understood, scope, node);

    Args inputs = tf_args(spelling->inputs), outputs = tf_args(spelling->outputs);
    if (!tf_args_take(&inputs, data_inputs(def)))
        return FAIL(scope->importer->err, GOPT_INVALID, "it cannot take %d inputs", data_inputs(def));
    int64_t results = count_outputs(&outputs, def);
    if (results < 0)
        return GOPT_OK;
    TRY(add_results(scope, node, results));
    declare_dtypes(node, &outputs);
    if (node->op == OP_INPUT || node->op == OP_VARIABLE)
        declare_stated_shape(scope, node);
    bool reads_state = inputs.count && inputs.at[0].dtype > DT_FOREIGN; /* a variable or a list */
    if (reads_state || strcmp(def->op, "_Arg") == 0)
        declare_shapes(scope, node);

    Slots slots = tf_slots_of_inputs(node->op, &inputs, data_inputs(def));
    *understood =
        (only_carries(node->op) || (has_only_numbers(&inputs, def) && has_only_numbers(&outputs, def))) &&
        tf_read_attributes(&(Reading){node, def, &slots, node_arena(node)}, spelling);
    if (node->op == OP_INPUT)
        *understood = !scope->body;
    if (*understood && node->op == OP_CONST)
        return read_constant(understood, scope, node);
    return *understood && op_is(node->op, NESTS) ? read_bodies(understood, scope, node) : GOPT_OK;
}

/* Its results are those that its spelling or `_output_shapes` tell, and any others that get read. */
static Status make_opaque(const Scope *scope, Node *node)
{
    NodeRecord *record = record_of(node);
    const Tf__AttrValue *shapes = TF_ATTR(&record->def, "_output_shapes");
    bool counted = record->spelling != NULL;
    node->op = OP_OPAQUE;
    node->attrs.count = node->operands.count = 0;
    attr_set_string(node, "kind", record->def.op);
    if (!counted && !scope->body)
        TRY(add_results(scope, node, shapes ? (int64_t)tf_list(shapes)->n_shape : 1));
    if (counted && !node->results.count && *record->spelling->outputs)
        record->spelling = NULL; /* it could not tell how many there are */
    return GOPT_OK;
}

static const Spelling *find_spelling(const Importer *importer, const char *op)
{
    const Spelling *spelling = *op ? table_get(&importer->spellings, op) : NULL;
    return !spelling && table_get(&importer->functions, op) ? table_get(&importer->spellings, DIRECT_CALL)
                                                            : spelling;
}

Status tf_enter_node(Scope *scope, Node *node)
{
    if (!*node->name)
        return FAIL(scope->importer->err, GOPT_INVALID, "a node has no name");
    if (table_get(&scope->nodes, node->name))
        return FAIL(scope->importer->err, GOPT_INVALID, "two nodes are named '%s'", node->name);
    table_put(&scope->nodes, node->name, node);
    return GOPT_OK;
}

static Status read_node(Scope *scope, const Tf__NodeDef *def)
{
    Arena *arena = scope->importer->model->arena;
    NodeRecord *record = NEW(arena, NodeRecord);
    *record = (NodeRecord){*def, find_spelling(scope->importer, def->op)};
    tf_resolve_placeholders(scope, ATTRS_OF(&record->def));

    Node *node = node_new(scope->graph, record->spelling ? record->spelling->op : OP_OPAQUE, def->name, 0);
    node->device = def->device;
    node->record = record;
    bool understood = false;
    if (record->spelling)
        TRY(read_known(&understood, scope, node));
    if (understood && node->op == OP_INPUT)
        PUSH(arena, scope->graph->inputs, node);
    TRY(tf_enter_node(scope, node));
    return understood ? GOPT_OK : make_opaque(scope, node);
}

Status tf_find_node(Node **out, const Scope *scope, const char *name)
{
    *out = table_get(&scope->nodes, name);
    return *out ? GOPT_OK : FAIL(scope->importer->err, GOPT_INVALID, "there is no node '%s'", name);
}

/* -1 unless it is a small number. */
static int parse_index(const char *text)
{
    size_t digits = strspn(text, "0123456789");
    return digits > 0 && digits < 9 && !text[digits] ? (int)strtol(text, NULL, 10) : -1;
}

static bool has_named_outputs(const NodeRecord *record)
{
    return record->spelling && *record->spelling->name;
}

/* In a function a result is known as ARG:INDEX. */
static int port_named(const Spelling *spelling, const char *name)
{
    Args outputs = tf_args(spelling->outputs);
    size_t length = strcspn(name, ":");
    int index = name[length] ? parse_index(name + length + 1) : -1;
    for (int i = 0; index >= 0 && i < outputs.count; i++)
        if (strlen(outputs.at[i].name) == length && strncmp(outputs.at[i].name, name, length) == 0)
            return outputs.at[i].repeated || index == 0 ? i + index : -1;
    return -1;
}

/* An op that we do not know has whichever results get read. */
static int find_port(const Scope *scope, Node *node, const char *name)
{
    NodeRecord *record = record_of(node);
    if (!scope->body)
        return name ? parse_index(name) : 0;
    if (!record || !name)
        return record || name ? -1 : 0;
    if (has_named_outputs(record))
        return port_named(record->spelling, name);
    if (record->spelling)
        return -1;
    PUSH(node_arena(node), record->port_names, name);
    return record->port_names.count - 1;
}

Status tf_find_tensor(Value **out, Scope *scope, const char *reference)
{
    if ((*out = table_get(&scope->tensors, reference)))
        return GOPT_OK;
    const char *colon = strchr(reference, ':');
    Node *node;
    TRY(tf_find_node(&node, scope,
                     colon ? arena_string(scope->nodes.arena, reference, colon - reference) : reference));
    int port = find_port(scope, node, colon ? colon + 1 : NULL);
    if (node->op == OP_OPAQUE && !record_of(node)->spelling)
        TRY(add_results(scope, node, port + 1));
    if (port < 0 || port >= node->results.count)
        return FAIL(scope->importer->err, GOPT_INVALID, "%s has no output '%s'", node_text(node).chars,
                    reference);
    *out = node_result(node, port);
    if (colon)
        table_put(&scope->tensors, reference, *out);
    return GOPT_OK;
}

static Status connect(Scope *scope, Node *node, Arena *scratch)
{
    const NodeRecord *record = node->record;
    const Tf__NodeDef *def = &record->def;
    bool known = node->op != OP_OPAQUE;
    Args inputs = tf_args(known ? record->spelling->inputs : "x*:");
    int total = data_inputs(def), position = 0, index;
    Slots slots = tf_slots_of_inputs(node->op, &inputs, total);
    const int *slot_of = tf_input_slots(&slots, &inputs, total, scratch);

    for (size_t i = 0; i < def->n_input; i++) {
        Node *first;
        Value *value;
        if (*def->input[i] == '^') {
            TRY(tf_find_node(&first, scope, def->input[i] + 1));
            node_add_control(node, first);
            continue;
        }
        TRY(tf_find_tensor(&value, scope, def->input[i]));
        node_set_operand(node, slot_of[position], value)->file_slot = position;
        const Arg *arg = tf_arg_at(&inputs, total, position++, &index);
        if (value_is(value, OP_OPAQUE))
            tf_declare(value, type_unranked(tf_arg_dtype(arg, index, def)));
    }
    return GOPT_OK;
}

static void declare_opaque(const Scope *scope, Node *node)
{
    const Tf__AttrValue *dtype = TF_ATTR(&record_of(node)->def, "dtype");
    declare_shapes(scope, node);
    if (node->results.count == 1 && !node->operands.count && !node_result(node, 0)->uses &&
        TF_HOLDS(dtype, TYPE))
        tf_declare(node_result(node, 0), type_unranked(dtype_from_tensorflow(dtype->type)));
}

static Status blame(Status status, const Tf__NodeDef *def, Error *err)
{
    return status == GOPT_OK ? status : FAIL_IN(err, status, "node '%s' (%s)", def->name, def->op);
}

Status tf_import_nodes(Scope *scope, Tf__NodeDef *const *defs, size_t count)
{
    Error *err = scope->importer->err;
    for (size_t i = 0; i < count; i++)
        TRY(blame(read_node(scope, defs[i]), defs[i], err));
    EACH_NODE (node, scope->graph)
        if (node->record)
            TRY(blame(connect(scope, node, scope->nodes.arena), node->record, err));
    return GOPT_OK;
}

void tf_declare_opaques(const Scope *scope)
{
    EACH_NODE (node, scope->graph)
        if (node->op == OP_OPAQUE)
            declare_opaque(scope, node);
}

/* Freezing a model with loops leaves dozens of placeholders that nothing reads. They are no outputs. */
static void choose_outputs(Graph *graph)
{
    bool computes = false;
    EACH_NODE (node, graph)
        computes |= node->op != OP_INPUT;
    EACH_NODE (node, graph) {
        if (node_is_read(node) || (computes && node->op == OP_INPUT && !node_operand(node, 0)))
            continue;
        if (!node->results.count)
            node_add_control(graph->sink, node);
        EACH (result, node->results)
            graph_add_output(graph, value_name(*result, node_arena(node)), *result);
    }
}

static Status import_main(Importer *importer)
{
    int count;
    const Spelling *spellings = tf_spellings(&count);
    for (int i = 0; i < count; i++)
        table_put(&importer->spellings, spellings[i].name, (void *)&spellings[i]);
    for (size_t i = 0; i < importer->options.op_def_count; i++)
        table_put(&importer->op_defs, importer->options.op_defs[i]->name, importer->options.op_defs[i]);
    const Tf__FunctionDefLibrary *library = importer->def->library;
    for (size_t i = 0; library && i < library->n_function; i++) {
        if (!library->function[i]->signature || !*library->function[i]->signature->name)
            return FAIL(importer->err, GOPT_INVALID, "a function has no name");
        table_put(&importer->functions, library->function[i]->signature->name, library->function[i]);
    }

    Scope scope = {
        importer, importer->model->main, {.arena = importer->scratch}, {.arena = importer->scratch}};
    TRY(tf_import_nodes(&scope, importer->def->node, importer->def->n_node));
    tf_declare_opaques(&scope);
    choose_outputs(scope.graph);
    return GOPT_OK;
}

Status graphdef_import(Model *model, const Tf__GraphDef *def, const ImportOptions *options, Error *err)
{
    GraphRecord *record = NEW(model->arena, GraphRecord);
    *record = (GraphRecord){def, options ? *options : (ImportOptions){0}};
    model->main->record = record;

    Arena *scratch = arena_child(model->arena);
    Importer importer = {model,
                         def,
                         record->options,
                         {.arena = scratch},
                         {.arena = scratch},
                         {.arena = scratch},
                         CONSTANT_ROOM,
                         NODE_ROOM,
                         RESULT_ROOM,
                         scratch,
                         err};
    Status status = import_main(&importer);
    arena_free(scratch);
    model_mark_unedited(model);
    return status;
}

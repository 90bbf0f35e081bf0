/* Graphs, scopes and functions of an ONNX file become graphs of the IR. */
#include "formats/onnx/external.h"
#include "formats/onnx/onnx.h"
#include "formats/onnx/read_node.h"

enum {
    MAX_COPIED_NODES = 1000000, /* each call gets a copy of its function, and calls within calls multiply */
    BOOLEAN_MASK_OPSET = 10
};

typedef struct {
    Model *model;
    const Onnx__Model *file;
    Table functions;
    size_t copied_nodes;
    Arena *scratch;
    Error *err;
} Reader;

/* The outer values that the bodies of one node read. */
typedef struct {
    LIST(Value *) values;
    Table places; /* an int by name */
} Captures;

/* The call that a function's nodes are being read for. */
typedef struct {
    const Onnx__Node *caller;
    const Onnx__Function *function;
    Table omitted; /* the inputs that the caller leaves out */
} Binding;

typedef struct Scope {
    Reader *reader;
    Graph *graph;
    int opset, depth;
    const Binding *binding; /* NULL outside functions */
    struct Scope *outer;    /* NULL for the main graph and for functions */
    Captures *captures;
    int own_inputs; /* those before the captures */
    Table values, types;
    LIST(Node *) pending; /* nodes that have their results but no operands yet */
} Scope;

static Status read_graph(Scope *scope, const Onnx__Graph *record);
static Status read_function(Scope *scope, Node *call, const Onnx__Function *function, Value *const *inputs);

static Status open_scope(Scope *inner, const Scope *scope, Node *owner, const char *name, const void *record)
{
    Reader *reader = scope->reader;
    *inner = (Scope){.reader = reader,
                     .graph = graph_new(reader->model, or_empty(name)),
                     .opset = scope->opset,
                     .depth = scope->depth + 1,
                     .binding = scope->binding,
                     .values = {.arena = reader->scratch},
                     .types = {.arena = reader->scratch}};
    inner->graph->record = record;
    node_add_body(owner, inner->graph);
    if (inner->depth > MAX_NESTING)
        return FAIL(reader->err, GOPT_INVALID, "%s: graphs and function calls nest more than %d deep",
                    node_text(owner).chars, MAX_NESTING);
    return GOPT_OK;
}

static Status define(Scope *scope, Value *value, const char *name)
{
    if (same_text(name, ""))
        return GOPT_OK;
    if (table_get(&scope->values, name))
        return FAIL(scope->reader->err, GOPT_INVALID, "the value '%s' is defined twice", name);
    value->name = name;
    table_put(&scope->values, name, value);
    return GOPT_OK;
}

/* Inputs for the captures that the body lacks so far. They stay nameless unless this body reads them. */
static void add_capture_inputs(Scope *scope)
{
    while (scope->graph->inputs.count < scope->own_inputs + scope->captures->values.count) {
        Value *input = graph_add_input(scope->graph, "", type_unranked(DT_UNKNOWN));
        input->name = NULL;
        input->declared = NULL;
    }
}

static Value *find_value(Scope *scope, const char *name)
{
    Value *value = table_get(&scope->values, name);
    if (value || !scope->outer)
        return value;

    Arena *scratch = scope->reader->scratch;
    Captures *captures = scope->captures;
    int *place = table_get(&captures->places, name);
    if (!place) {
        Value *outer = find_value(scope->outer, name);
        if (!outer)
            return NULL;
        place = arena_copy(scratch, &captures->values.count, sizeof *place);
        table_put(&captures->places, name, place);
        PUSH(scratch, captures->values, outer);
    }
    add_capture_inputs(scope);
    value = node_result(scope->graph->inputs.at[scope->own_inputs + *place], 0);
    value->name = name;
    table_put(&scope->values, name, value);
    return value;
}

static Status find_inputs(Scope *scope, const Node *node, Value **inputs)
{
    const Onnx__Node *record = node->record;
    for (size_t i = 0; i < record->n_inputs; i++) {
        const char *name = record->inputs[i];
        inputs[i] = *name ? find_value(scope, name) : NULL;
        if (*name && !inputs[i] && !(scope->binding && table_get(&scope->binding->omitted, name)))
            return FAIL(scope->reader->err, GOPT_INVALID, "node '%s' (%s) reads '%s', which nothing defines",
                        node_label(node), or_empty(record->type), name);
    }
    return GOPT_OK;
}

static Status add_output(Scope *scope, const char *name)
{
    Value *value = find_value(scope, or_empty(name));
    if (!value)
        return FAIL(scope->reader->err, GOPT_INVALID, "nothing defines the output '%s'", or_empty(name));
    graph_add_output(scope->graph, name, value);
    return GOPT_OK;
}

static void declare(Value *value, Type type)
{
    value->declared = arena_copy(node_arena(value->producer), &type, sizeof type);
}

/* In a body a symbol may stand for another size on each turn or call. */
static Type type_in(const Scope *scope, const Onnx__Type *record)
{
    return type_of_record(record, scope->graph->owner ? NULL : &scope->reader->model->symbols);
}

static void note_types(Scope *scope, Onnx__Value *const *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (values[i]->name && values[i]->type)
            table_put(&scope->types, values[i]->name, values[i]->type);
}

static void make_opaque(Scope *scope, Node *node)
{
    const Onnx__Node *record = node->record;
    node->op = OP_OPAQUE;
    attr_set_string(node, "kind",
                    domain_is_standard(record->domain)
                        ? or_empty(record->type)
                        : arena_printf(node_arena(node), "%s.%s", record->domain, or_empty(record->type)));
    EACH (result, node->results) {
        const Onnx__Type *type = (*result)->name ? table_get(&scope->types, (*result)->name) : NULL;
        if (type)
            declare(*result, type_in(scope, type));
    }
}

static const Onnx__Attribute *find_argument(const Binding *binding, const char *parameter)
{
    const Onnx__Attribute *given = record_attribute(binding->caller, parameter);
    for (size_t i = 0; !given && i < binding->function->n_defaults; i++)
        if (same_text(binding->function->defaults[i]->name, parameter))
            given = binding->function->defaults[i];
    return given;
}

/* A copy of a function's node, with the caller's attributes in place of the references to them. */
static const Onnx__Node *bind_attributes(const Binding *binding, const Onnx__Node *record, Arena *arena)
{
    Onnx__Node *bound = message_copy(record, arena);
    bound->attributes = NEW_ARRAY(arena, Onnx__Attribute *, record->n_attributes);
    bound->n_attributes = 0;
    for (size_t i = 0; i < record->n_attributes; i++) {
        Onnx__Attribute *attribute = record->attributes[i];
        if (!same_text(attribute->parameter, "")) {
            const Onnx__Attribute *argument = find_argument(binding, attribute->parameter);
            if (!argument)
                continue;
            attribute = message_copy(argument, arena);
            attribute->name = record->attributes[i]->name;
        }
        bound->attributes[bound->n_attributes++] = attribute;
    }
    return bound;
}

static Status start_node(Scope *scope, const Onnx__Node *record)
{
    Reader *reader = scope->reader;
    if (scope->binding) {
        record = bind_attributes(scope->binding, record, reader->model->arena);
        if (++reader->copied_nodes > MAX_COPIED_NODES)
            return FAIL(reader->err, GOPT_INVALID, "the function calls expand to more than %d nodes",
                        MAX_COPIED_NODES);
    }
    const Tensor *constant;
    TRY(constant_of_record(&constant, record, reader->model->arena, reader->err));
    Node *node = constant ? node_new_const(scope->graph, or_empty(record->name), constant)
                          : node_new(scope->graph, OP_OPAQUE, or_empty(record->name), (int)record->n_outputs);
    node->record = record;
    for (int port = 0; port < node->results.count; port++)
        TRY(define(scope, node_result(node, port), record->outputs[port]));
    if (!constant)
        PUSH(reader->scratch, scope->pending, node);
    return GOPT_OK;
}

typedef LIST(const Onnx__Graph *) GraphRecords;

static GraphRecords graphs_of(const Onnx__Node *record, Arena *scratch)
{
    GraphRecords graphs = {0};
    for (size_t i = 0; i < record->n_attributes; i++)
        for (size_t g = 0; g < attribute_graph_count(record->attributes[i]); g++)
            PUSH(scratch, graphs, attribute_graph(record->attributes[i], g));
    return graphs;
}

static Status read_bodies(Scope *scope, Node *node, GraphRecords graphs)
{
    if (node->op == OP_IF) {
        graphs.at[0] = record_attribute(node->record, "then_branch")->graph;
        graphs.at[1] = record_attribute(node->record, "else_branch")->graph;
    }
    Arena *scratch = scope->reader->scratch;
    Captures *captures = arena_copy(scratch, &(Captures){.places = {.arena = scratch}}, sizeof *captures);
    Scope *bodies = NEW_ARRAY(scratch, Scope, graphs.count);
    for (int i = 0; i < graphs.count; i++) {
        TRY(open_scope(&bodies[i], scope, node, graphs.at[i]->name, graphs.at[i]));
        bodies[i].outer = scope;
        bodies[i].captures = captures;
        TRY(read_graph(&bodies[i], graphs.at[i]));
    }
    for (int i = 0; i < graphs.count; i++)
        add_capture_inputs(&bodies[i]);
    EACH (value, captures->values)
        node_add_operand(node, *value);
    node->captures = captures->values.count;
    return GOPT_OK;
}

/* The function that the node calls, if the call is a plain one. */
static const Onnx__Function *find_callee(Reader *reader, const Onnx__Node *record)
{
    if (!reader->functions.count)
        return NULL;
    const Onnx__Function *function = table_get(
        &reader->functions, function_key(reader->scratch, record->domain, record->type, record->overload));
    bool fits =
        function && record->n_inputs <= function->n_inputs && record->n_outputs <= function->n_outputs;
    for (size_t i = 0; fits && i < function->n_defaults; i++)
        fits = attribute_graph_count(function->defaults[i]) == 0;
    return fits ? function : NULL;
}

static Status finish_node(Scope *scope, Node *node)
{
    Reader *reader = scope->reader;
    const Onnx__Node *record = node->record;
    Value **inputs = NEW_ARRAY(reader->scratch, Value *, record->n_inputs);
    TRY(find_inputs(scope, node, inputs));

    GraphRecords graphs = graphs_of(record, reader->scratch);
    const Onnx__Function *function = graphs.count ? NULL : find_callee(reader, record);
    if (function)
        return read_function(scope, node, function, inputs);
    if (!node_interpret(node, inputs, scope->opset)) {
        make_opaque(scope, node);
        for (int i = 0; i < (int)record->n_inputs; i++)
            node_add_operand(node, inputs[i])->file_slot = i;
    }
    if (node->op == OP_IDENTITY && record->remark.len == strlen(STOPS_GRADIENT) &&
        memcmp(record->remark.data, STOPS_GRADIENT, record->remark.len) == 0)
        attr_set_int(node, "blocks_gradient", 1);
    return graphs.count ? read_bodies(scope, node, graphs) : GOPT_OK;
}

/* In two rounds, since runtimes accept nodes in any order. */
static Status read_nodes(Scope *scope, Onnx__Node *const *records, size_t count)
{
    for (size_t i = 0; i < count; i++)
        TRY(start_node(scope, records[i]));
    EACH (node, scope->pending)
        TRY(finish_node(scope, *node));
    return GOPT_OK;
}

/* An old Dropout's mask is not boolean, which matters only if something reads it. */
static void disown_old_masks(Scope *scope)
{
    EACH (node, scope->pending)
        if (scope->opset < BOOLEAN_MASK_OPSET && (*node)->op == OP_DROPOUT && (*node)->results.count > 1 &&
            node_result(*node, 1)->uses)
            make_opaque(scope, *node);
}

static Status read_function(Scope *scope, Node *call, const Onnx__Function *function, Value *const *inputs)
{
    const Onnx__Node *record = call->record;
    Binding binding = {record, function, {.arena = scope->reader->scratch}};
    Scope body;
    call->op = OP_CALL;
    TRY(open_scope(&body, scope, call, function->name, function));
    body.binding = &binding;
    if (imported_opset(function->imports, function->n_imports))
        body.opset = imported_opset(function->imports, function->n_imports);

    for (int i = 0; i < (int)function->n_inputs; i++) {
        char *name = function->inputs[i];
        if (i >= (int)record->n_inputs || !inputs[i]) {
            table_put(&binding.omitted, name, name);
            continue;
        }
        node_add_operand(call, inputs[i])->file_slot = i;
        Value *input = graph_add_input(body.graph, name, type_unranked(DT_UNKNOWN));
        input->declared = NULL;
        TRY(define(&body, input, name));
    }
    note_types(&body, function->values, function->n_values);
    TRY(read_nodes(&body, function->nodes, function->n_nodes));
    for (int port = 0; port < call->results.count; port++)
        TRY(add_output(&body, function->outputs[port]));
    disown_old_masks(&body);
    return GOPT_OK;
}

/* `type` is that of `tensor`, or all that is known if the IR cannot hold it. */
static Status add_initializer(Scope *scope, const char *name, const void *record, const Tensor *tensor,
                              Type type)
{
    if (same_text(name, ""))
        return FAIL(scope->reader->err, GOPT_INVALID, "an initializer has no name");
    Value *input = table_get(&scope->values, name);
    if (value_is(input, OP_INPUT) && !input->producer->operands.count) {
        if (tensor)
            node_add_operand(input->producer, literal_new(scope->graph, tensor));
        return GOPT_OK;
    }
    Node *node =
        tensor ? node_new_const(scope->graph, name, tensor) : node_new(scope->graph, OP_OPAQUE, name, 1);
    node->record = record;
    if (!tensor) {
        attr_set_string(node, "kind", "Constant");
        declare(node_result(node, 0), type);
    }
    return define(scope, node_result(node, 0), name);
}

static Status read_initializers(Scope *scope, const Onnx__Graph *record)
{
    for (size_t i = 0; i < record->n_initializers; i++) {
        const Onnx__Tensor *dense = record->initializers[i];
        const Tensor *tensor;
        TRY(tensor_of_record(&tensor, dense, scope->reader->model->arena, scope->reader->err));
        Type type = type_of_dims(dtype_of_element(dense->element), dense->dims, dense->n_dims);
        TRY(add_initializer(scope, dense->name, dense, tensor, type));
    }
    for (size_t i = 0; i < record->n_sparse; i++) {
        const Onnx__Sparse *sparse = record->sparse[i];
        if (!sparse->values)
            return FAIL(scope->reader->err, GOPT_INVALID, "a sparse initializer has no values");
        Type type = type_of_dims(dtype_of_element(sparse->values->element), sparse->dims, sparse->n_dims);
        TRY(add_initializer(scope, sparse->values->name, sparse, NULL, type));
    }
    return GOPT_OK;
}

static Status read_inputs(Scope *scope, const Onnx__Graph *record)
{
    Reader *reader = scope->reader;
    Table constants = {.arena = reader->scratch};
    for (size_t i = 0; reader->file->ir_version < OVERRIDABLE_IR_VERSION && i < record->n_initializers; i++)
        table_put(&constants, or_empty(record->initializers[i]->name), record->initializers[i]);

    /* Exporters give a loop's states the sizes of the turn that they traced. */
    bool in_loop = scope->graph->owner && scope->graph->owner->op == OP_LOOP;
    for (size_t i = 0; i < record->n_inputs; i++) {
        const Onnx__Value *input = record->inputs[i];
        if (same_text(input->name, ""))
            return FAIL(reader->err, GOPT_INVALID, "an input has no name");
        if (table_get(&constants, input->name))
            continue;
        Type type = type_in(scope, input->type);
        if (in_loop && i >= LOOP_CONTROLS)
            type = type_unranked(type.dtype);
        Value *value = graph_add_input(scope->graph, input->name, type);
        value->producer->record = input;
        TRY(define(scope, value, input->name));
    }
    scope->own_inputs = scope->graph->inputs.count;
    return GOPT_OK;
}

static void pin(Scope *scope, const char *name)
{
    const Value *value = table_get(&scope->values, or_empty(name));
    if (value)
        value->producer->pinned = true;
}

/* Annotations and training graphs know values by name. */
static void pin_named_values(Scope *scope, const Onnx__Graph *record)
{
    for (size_t i = 0; i < record->n_annotations; i++) {
        pin(scope, record->annotations[i]->tensor);
        for (size_t p = 0; p < record->annotations[i]->n_parameters; p++)
            pin(scope, record->annotations[i]->parameters[p]->value);
    }
    EACH_NODE (node, scope->graph)
        node->pinned |= scope->reader->file->n_training && !scope->graph->owner;
}

static Status read_graph(Scope *scope, const Onnx__Graph *record)
{
    TRY(read_inputs(scope, record));
    TRY(read_initializers(scope, record));
    note_types(scope, record->values, record->n_values);
    note_types(scope, record->outputs, record->n_outputs);
    TRY(read_nodes(scope, record->nodes, record->n_nodes));
    for (size_t i = 0; i < record->n_outputs; i++)
        TRY(add_output(scope, record->outputs[i]->name));
    disown_old_masks(scope);
    pin_named_values(scope, record);
    return GOPT_OK;
}

static Status read_model(Reader *reader)
{
    const Onnx__Model *file = reader->file;
    Model *model = reader->model;
    model->opset = imported_opset(file->imports, file->n_imports);
    for (size_t i = 0; i < file->n_functions; i++) {
        Onnx__Function *function = file->functions[i];
        table_put(&reader->functions,
                  function_key(reader->scratch, function->domain, function->name, function->overload),
                  function);
        if (!model->opset)
            model->opset = imported_opset(function->imports, function->n_imports);
    }
    if (!model->opset && !file->n_imports) /* from before there were opsets */
        model->opset = 1;

    model->main->name = or_empty(file->graph->name);
    model->main->record = file->graph;
    Scope scope = {.reader = reader,
                   .graph = model->main,
                   .opset = model->opset,
                   .values = {.arena = reader->scratch},
                   .types = {.arena = reader->scratch}};
    return read_graph(&scope, file->graph);
}

Status onnx_read(Model *model, Bytes file, Error *err)
{
    ProtobufCMessage *message;
    TRY(message_unpack(&message, &onnx__model__descriptor, file, model->arena, err));
    OnnxFile *loaded = NEW(model->arena, OnnxFile);
    TRY(external_load(loaded, (const Onnx__Model *)message, model, err));
    if (!loaded->model->graph)
        return FAIL(err, GOPT_INVALID, "the ONNX model has no graph");
    model->record = loaded;

    Arena *scratch = arena_child(model->arena);
    Reader reader = {model, loaded->model, {.arena = scratch}, .scratch = scratch, .err = err};
    Status status = read_model(&reader);
    arena_free(scratch);
    return status;
}

/* Each call gets its own instance of a library function, so that a pass may fit the body to that caller. */
#include "formats/tensorflow/import.h"

#include <string.h>

enum { MAX_DEPTH = MAX_NESTING / 2 };

static const Tf__AttrValue *argument(const BodyRecord *body, const char *name)
{
    const Tf__AttrValue *value = TF_ATTR(body->call, name);
    const Tf__OpDef *signature = body->function->signature;
    for (size_t i = 0; !value && i < signature->n_attr; i++)
        if (strcmp(signature->attr[i]->name, name) == 0)
            value = signature->attr[i]->default_value;
    return value;
}

static Tf__NameAttrList *resolved_call(const Scope *scope, const Tf__NameAttrList *call)
{
    Tf__NameAttrList *copy = message_copy(call, scope->importer->model->arena);
    tf_resolve_placeholders(scope, ATTRS_OF(copy));
    return copy;
}

static const Tf__AttrValue *resolved(const Scope *scope, const Tf__AttrValue *value)
{
    Arena *arena = scope->importer->model->arena;
    if (TF_HOLDS(value, PLACEHOLDER))
        return argument(scope->body, value->placeholder) ? argument(scope->body, value->placeholder) : value;
    if (!TF_HOLDS(value, FUNC) && !tf_list(value)->n_func)
        return value;
    Tf__AttrValue *copy = message_copy(value, arena);
    if (TF_HOLDS(value, FUNC)) {
        copy->func = resolved_call(scope, value->func);
        return copy;
    }
    copy->list = message_copy(value->list, arena);
    copy->list->func = NEW_ARRAY(arena, Tf__NameAttrList *, value->list->n_func);
    for (size_t i = 0; i < value->list->n_func; i++)
        copy->list->func[i] = resolved_call(scope, value->list->func[i]);
    return copy;
}

void tf_resolve_placeholders(const Scope *scope, AttrMap map)
{
    Arena *arena = scope->importer->model->arena;
    if (!scope->body || !scope->body->function->signature->n_attr || !*map.count)
        return;
    Tf__AttrEntry **entries = NEW_ARRAY(arena, Tf__AttrEntry *, *map.count);
    for (size_t i = 0; i < *map.count; i++) {
        entries[i] = message_copy((*map.entries)[i], arena);
        entries[i]->value = (Tf__AttrValue *)resolved(scope, entries[i]->value);
    }
    *map.entries = entries;
}

Tf__DataType tf_parameter_type(const BodyRecord *body, const Tf__ArgDef *arg)
{
    const Tf__AttrValue *value = *arg->type_attr ? argument(body, arg->type_attr) : NULL;
    return TF_HOLDS(value, TYPE) ? value->type : arg->type;
}

/* Each is one tensor. */
static bool are_plain(Tf__ArgDef *const *args, size_t count, int expected)
{
    for (size_t i = 0; i < count; i++)
        if (*args[i]->number_attr || *args[i]->type_list_attr)
            return false;
    return count == (size_t)expected;
}

/* Grappler shows a plug-in only the signatures of functions. */
static bool is_stub(const Tf__FunctionDef *function)
{
    return !function->n_node_def && !function->n_ret;
}

static bool add_callee(Callees *callees, const Scope *scope, const Tf__NameAttrList *call, int inputs,
                       int outputs)
{
    const Tf__FunctionDef *function = table_get(&scope->importer->functions, call->name);
    if (!function || is_stub(function) || scope->depth >= MAX_DEPTH)
        return false;
    for (const Scope *outer = scope; outer->body; outer = outer->caller)
        if (outer->body->function == function)
            return false;
    const Tf__OpDef *signature = function->signature;
    scope->importer->node_room -= (int64_t)(1 + function->n_node_def + signature->n_input_arg);
    PUSH(scope->nodes.arena, *callees, (BodyRecord){function, call});
    return scope->importer->node_room >= 0 &&
           are_plain(signature->input_arg, signature->n_input_arg, inputs) &&
           are_plain(signature->output_arg, signature->n_output_arg, outputs);
}

bool tf_find_callees(Callees *callees, const Scope *scope, const NodeRecord *record, int operands,
                     int results)
{
    Op op = record->spelling->op;
    if (!*record->spelling->name) {
        Tf__NameAttrList *call = TF_NEW(scope->importer->model->arena, NameAttrList, name_attr_list);
        call->name = record->def.op;
        call->attr = record->def.attr;
        call->n_attr = record->def.n_attr;
        return add_callee(callees, scope, call, operands, results);
    }
    for (const Binding *b = record->spelling->bindings; b->kind == BIND_BODY; b++) {
        const Tf__AttrValue *value = TF_ATTR(&record->def, b->theirs);
        bool single = op != OP_CASE && TF_HOLDS(value, FUNC);
        size_t count = op == OP_CASE ? tf_list(value)->n_func : single;
        if (!count)
            return false;
        for (size_t i = 0; i < count; i++)
            if (!add_callee(callees, scope, single ? value->func : value->list->func[i],
                            operands - (op == OP_IF || op == OP_CASE),
                            op == OP_WHILE && !callees->count ? 1 : results))
                return false;
    }
    return op != OP_WHILE || operands == results;
}

static Status read_results(Scope *scope)
{
    const Tf__FunctionDef *function = scope->body->function;
    Table returned = {.arena = scope->nodes.arena};
    for (size_t i = 0; i < function->n_ret; i++)
        table_put(&returned, function->ret[i]->key, function->ret[i]->value);
    for (size_t i = 0; i < function->signature->n_output_arg; i++) {
        const Tf__ArgDef *arg = function->signature->output_arg[i];
        const char *reference = table_get(&returned, arg->name);
        Value *value;
        if (!reference)
            return FAIL(scope->importer->err, GOPT_INVALID, "nothing is returned as '%s'", arg->name);
        TRY(tf_find_tensor(&value, scope, reference));
        if (value_is(value, OP_OPAQUE))
            tf_declare(value, type_unranked(dtype_from_tensorflow(tf_parameter_type(scope->body, arg))));
        graph_add_output(scope->graph, arg->name, value);
    }
    for (size_t i = 0; i < function->n_control_ret; i++) {
        Node *node;
        TRY(tf_find_node(&node, scope, function->control_ret[i]->value));
        node_add_control(scope->graph->sink, node);
    }
    return GOPT_OK;
}

static bool has_effect(const Node *node)
{
    return node->op == OP_ASSIGN || node->op == OP_ASSERT || (node->op == OP_OPAQUE && node->operands.count);
}

/* The shape that the function was traced for. Only a function with other callers than ours needs it. */
static void declare_argument(const Scope *scope, Value *input, size_t index)
{
    const Tf__FunctionDef *function = scope->body->function;
    const Tf__ListValue *shapes = tf_list(TF_ATTR(function, "_input_shapes"));
    bool is_shared = scope->importer->options.functions_called_from_outside || scope->graph->interface_pinned;
    if (is_shared && shapes->n_shape == function->signature->n_input_arg)
        tf_declare(input, type_from_shape(DT_UNKNOWN, shapes->shape[index]));
}

static Status read_body(Scope *scope)
{
    const Tf__FunctionDef *function = scope->body->function;
    for (size_t i = 0; i < function->signature->n_input_arg; i++) {
        const Tf__ArgDef *arg = function->signature->input_arg[i];
        DType dtype = dtype_from_tensorflow(tf_parameter_type(scope->body, arg));
        Value *input = graph_add_input(scope->graph, arg->name, type_unranked(dtype));
        tf_declare(input, type_unranked(dtype));
        declare_argument(scope, input, i);
        TRY(tf_enter_node(scope, input->producer));
    }
    TRY(tf_import_nodes(scope, function->node_def, function->n_node_def));
    TRY(read_results(scope));
    tf_declare_opaques(scope);
    /* TensorFlow runs a function's stateful nodes even if nothing waits for them. */
    EACH_NODE (node, scope->graph)
        node->pinned = has_effect(node) && !node_is_read(node);
    return GOPT_OK;
}

/* A container's entry points are the main graph's calls. A runtime swaps a function for another that
 * implements the same API. */
static bool is_known_outside(const Scope *scope, const Node *caller, const Tf__FunctionDef *function)
{
    return (scope->importer->options.functions_called_from_outside && !scope->body &&
            caller->op == OP_CALL) ||
           TF_ATTR(function, "api_implements") || TF_ATTR(function, "_implements");
}

static bool is_marked(const Tf__FunctionDef *function, const char *name)
{
    const Tf__AttrValue *mark = TF_ATTR(function, name);
    return TF_HOLDS(mark, B) && mark->b;
}

Status tf_instantiate(const Scope *scope, Node *caller, const BodyRecord *callee)
{
    Importer *importer = scope->importer;
    Graph *graph = graph_new(importer->model, callee->function->signature->name);
    graph->record = arena_copy(importer->model->arena, callee, sizeof *callee);
    graph->interface_pinned = is_known_outside(scope, caller, callee->function);
    graph->stays_apart =
        is_marked(callee->function, "_noinline") || is_marked(callee->function, "_XlaMustCompile");
    node_add_body(caller, graph);

    Arena *scratch = arena_child(importer->scratch);
    Status status = read_body(&(Scope){
        importer, graph, {.arena = scratch}, {.arena = scratch}, graph->record, scope, scope->depth + 1});
    arena_free(scratch);
    return status == GOPT_OK ? status : FAIL_IN(importer->err, status, "function '%s'", graph->name);
}

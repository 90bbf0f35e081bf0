/* Edited bodies become library functions again. One takes its function's place if nothing else needs the old
 * one. */
#include "formats/tensorflow/export.h"

#include <string.h>

typedef struct {
    const Tf__FunctionDef *function;
    int place;   /* in the library */
    bool edited; /* some instance is */
    bool needed; /* as it was */
    bool replaced;
} Entry;

typedef struct Variant {
    Bytes content; /* packed under its stem */
    const Tf__FunctionDef *function;
    struct Variant *next;
} Variant;

typedef struct {
    Library *library;
    LIST(const Entry *) pending;
} Search;

static const BodyRecord *body_record(const Graph *body)
{
    return body->model->format == FORMAT_TENSORFLOW ? body->record : NULL;
}

static void need(Search *search, const char *name)
{
    Entry *entry = table_get(&search->library->entries, name);
    if (entry && !entry->needed) {
        entry->needed = true;
        PUSH(search->library->arena, search->pending, entry);
    }
}

/* A string may name a function too, as `backward_function_name` does. */
static void need_named_in(Search *search, Tf__AttrEntry *const *attrs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const Tf__AttrValue *value = attrs[i]->value;
        if (TF_HOLDS(value, S))
            need(search, tf_string(value, search->library->arena));
        size_t calls = TF_HOLDS(value, FUNC) ? 1 : tf_list(value)->n_func;
        for (size_t j = 0; j < calls; j++) {
            const Tf__NameAttrList *call = TF_HOLDS(value, FUNC) ? value->func : value->list->func[j];
            need(search, call->name);
            need_named_in(search, call->attr, call->n_attr);
        }
    }
}

static void need_called_by(Search *search, const Tf__NodeDef *def)
{
    need(search, def->op);
    need_named_in(search, def->attr, def->n_attr);
}

static void note_users(Search *search, const Graph *graph)
{
    const BodyRecord *record = graph->owner ? body_record(graph) : NULL;
    if (record && !graph->edited) {
        need(search, record->function->signature->name);
        need_named_in(search, record->call->attr, record->call->n_attr);
        return;
    }
    if (record) {
        ((Entry *)table_get(&search->library->entries, record->function->signature->name))->edited = true;
        need_named_in(search, record->function->attr, record->function->n_attr);
    }
    EACH_NODE (node, graph)
        if (node->op == OP_OPAQUE && node->record)
            need_called_by(search, node->record);
}

static Entry *enter_functions(Library *library, const Tf__FunctionDefLibrary *from)
{
    Entry *entries = NEW_ARRAY(library->arena, Entry, from->n_function);
    for (size_t i = 0; i < from->n_function; i++) {
        entries[i] = (Entry){from->function[i], (int)i};
        PUSH(library->arena, library->functions, from->function[i]);
        table_put(&library->entries, from->function[i]->signature->name, &entries[i]);
    }
    return entries;
}

/* Adds what the gradient tables name, and whatever needed functions call. */
static void finish_search(Search *search, const Tf__FunctionDefLibrary *tables)
{
    for (size_t i = 0; i < tables->n_gradient; i++) {
        need(search, tables->gradient[i]->function_name);
        need(search, tables->gradient[i]->gradient_func);
    }
    for (size_t i = 0; i < tables->n_registered_gradients; i++)
        need(search, tables->registered_gradients[i]->gradient_func);
    while (search->pending.count) {
        const Tf__FunctionDef *function = search->pending.at[--search->pending.count]->function;
        need_named_in(search, function->attr, function->n_attr);
        for (size_t i = 0; i < function->n_node_def; i++)
            need_called_by(search, function->node_def[i]);
    }
}

void tf_open_library(Library *library, const Model *model, const GraphRecord *record)
{
    Arena *arena = library->arena;
    library->entries = library->variants = library->taken = (Table){.arena = arena};
    const Tf__FunctionDefLibrary *old = record ? record->def->library : NULL;
    if (!old)
        return;
    const Entry *entries = enter_functions(library, old);
    EACH (function, library->functions)
        table_put(&library->taken, (*function)->signature->name, library);

    Search search = {library};
    Graphs graphs = model_graphs(model, arena);
    EACH (graph, graphs)
        note_users(&search, *graph);
    for (size_t i = 0; i < old->n_function; i++)
        if (!entries[i].edited || record->options.functions_called_from_outside)
            need(&search, old->function[i]->signature->name);
    finish_search(&search, old);
}

/* An entry for each function, of which those are needed that the graph leads to, or that `before` does not.
 */
static Library find_called(const Tf__GraphDef *def, const Library *before, Arena *arena)
{
    Library library = {arena, .entries.arena = arena};
    Search search = {&library};
    enter_functions(&library, def->library);
    for (size_t i = 0; i < def->n_node; i++)
        need_called_by(&search, def->node[i]);
    EACH (function, library.functions) {
        const Entry *old = before ? table_get(&before->entries, (*function)->signature->name) : NULL;
        if (old && !old->needed)
            need(&search, (*function)->signature->name);
    }
    finish_search(&search, def->library);
    return library;
}

void tf_drop_orphans(Tf__GraphDef *def, const Tf__GraphDef *old, Arena *arena)
{
    Library before = find_called(old, NULL, arena), after = find_called(def, &before, arena);
    size_t kept = 0;
    EACH (function, after.functions)
        if (((Entry *)table_get(&after.entries, (*function)->signature->name))->needed)
            def->library->function[kept++] = (Tf__FunctionDef *)*function;
    def->library->n_function = kept;
}

static Tf__StringEntry *string_entry(const char *key, const char *value, Arena *arena)
{
    Tf__StringEntry *entry = TF_NEW(arena, StringEntry, string_entry);
    entry->key = (char *)key;
    entry->value = (char *)value;
    return entry;
}

/* `old` is the argument that it was, or NULL. */
static Status write_arg(Tf__ArgDef **out, const Graph *body, const Tf__ArgDef *old, const char *name,
                        const Value *value, Library *library)
{
    Tf__ArgDef *arg = *out =
        old ? message_copy(old, library->arena) : TF_NEW(library->arena, ArgDef, arg_def);
    Tf__DataType type = dtype_to_tensorflow(value->fact.type.dtype);
    arg->name = (char *)name;
    arg->type = !type && old ? tf_parameter_type(body->record, old) : type;
    arg->has_type = true;
    arg->type_attr = tf__arg_def__type_attr__default_value;
    return arg->type ? GOPT_OK : FAIL(library->err, GOPT_UNSUPPORTED, "the type of '%s' is unknown", name);
}

/* What the function says of its inputs, by their position. */
static void renew_input_notes(Tf__FunctionDef *function, const Graph *body, bool same_inputs, Arena *arena)
{
    Value **values = NEW_ARRAY(arena, Value *, body->inputs.count);
    for (int i = 0; i < body->inputs.count; i++)
        values[i] = node_result(body->inputs.at[i], 0);
    if (!same_inputs)
        function->n_arg_attr = function->n_resource_arg_unique_id = 0;
    tf_renew_shapes(ATTRS_OF(function), "_input_shapes", values, body->inputs.count, arena);

    Tf__ArgAttrEntry **entries = NEW_ARRAY(arena, Tf__ArgAttrEntry *, function->n_arg_attr);
    for (size_t i = 0; i < function->n_arg_attr; i++) {
        Tf__ArgAttrEntry *entry = entries[i] = message_copy(function->arg_attr[i], arena);
        if (!entry->value || entry->key >= (uint32_t)body->inputs.count)
            continue;
        entry->value = message_copy(entry->value, arena);
        tf_renew_shapes(ATTRS_OF(entry->value), "_output_shapes", &values[entry->key], 1, arena);
    }
    function->arg_attr = entries;
}

static Status write_inputs(Tf__FunctionDef *function, const Graph *body, const Written *written,
                           Library *library)
{
    Tf__OpDef *signature = function->signature;
    bool same = signature->n_input_arg == (size_t)body->inputs.count;
    Tf__ArgDef **args = NEW_ARRAY(library->arena, Tf__ArgDef *, body->inputs.count);
    for (int i = 0; i < body->inputs.count; i++) {
        const Node *input = body->inputs.at[i];
        TRY(write_arg(&args[i], body, same ? signature->input_arg[i] : NULL, written->names[input->id],
                      node_result(input, 0), library));
    }
    signature->input_arg = args;
    signature->n_input_arg = body->inputs.count;
    if (!body->interface_pinned)
        renew_input_notes(function, body, same, library->arena);
    return GOPT_OK;
}

static Status write_outputs(Tf__FunctionDef *function, const Graph *body, const Written *written,
                            Library *library)
{
    Arena *arena = library->arena;
    Tf__OpDef *signature = function->signature;
    int count = body->sink->operands.count;
    Tf__ArgDef **args = NEW_ARRAY(arena, Tf__ArgDef *, count);
    function->ret = NEW_ARRAY(arena, Tf__StringEntry *, count);
    for (int i = 0; i < count; i++) {
        const Tf__ArgDef *old = signature->n_output_arg == (size_t)count ? signature->output_arg[i] : NULL;
        const char *name = old ? old->name : arena_printf(arena, "returned_%d", i);
        TRY(write_arg(&args[i], body, old, name, node_operand(body->sink, i), library));
        function->ret[i] = string_entry(name, written->outputs[i], arena);
    }
    signature->output_arg = args;
    signature->n_output_arg = function->n_ret = count;
    return GOPT_OK;
}

static void write_effects(Tf__FunctionDef *function, const Graph *body, const Written *written, Arena *arena)
{
    Tf__OpDef *signature = function->signature;
    Table listed = {.arena = arena};
    size_t count = 0;
    function->control_ret = NEW_ARRAY(arena, Tf__StringEntry *, body->sink->controls.count);
    signature->control_output = NEW_ARRAY(arena, char *, body->sink->controls.count);
    EACH (use, body->sink->controls) {
        const char *name = written->names[(*use)->value->producer->id];
        if (table_get(&listed, name))
            continue;
        table_put(&listed, name, *use);
        signature->control_output[count] = (char *)name;
        function->control_ret[count++] = string_entry(name, name, arena);
    }
    signature->n_control_output = function->n_control_ret = count;
    EACH_NODE (node, body)
        if (!tf_record(node) && op_is(node->op, STATEFUL | NESTS))
            signature->has_is_stateful = signature->is_stateful = true;
}

/* With its placeholders resolved, a function takes no attributes any more. */
static Status write_function(Tf__FunctionDef **out, const Graph *body, Library *library)
{
    Arena *arena = library->arena;
    const BodyRecord *record = body_record(body);
    Tf__FunctionDef *function = *out =
        record ? message_copy(record->function, arena) : TF_NEW(arena, FunctionDef, function_def);
    function->signature = record ? message_copy(function->signature, arena) : TF_NEW(arena, OpDef, op_def);
    function->signature->n_attr = 0;
    if (!record)
        function->signature->name = "body";

    Written written;
    TRY(tf_write_graph(&written, body, library));
    function->node_def = written.nodes.at;
    function->n_node_def = written.nodes.count;
    write_effects(function, body, &written, arena);
    TRY(write_inputs(function, body, &written, library));
    return write_outputs(function, body, &written, library);
}

/* Gives the library's function with this content, adding it if need be. */
static const Tf__FunctionDef *enter_function(Tf__FunctionDef *function, const Graph *body, Library *library)
{
    Arena *arena = library->arena;
    const char *stem = function->signature->name;
    Bytes content = message_pack(&function->base, arena);
    Variant *first = table_get(&library->variants, stem);
    Entry *entry = body_record(body) ? table_get(&library->entries, stem) : NULL;
    bool in_place = entry && !entry->replaced &&
                    (!entry->needed || (body->interface_pinned && !entry->function->signature->n_attr));
    for (const Variant *variant = first; variant && !in_place; variant = variant->next)
        if (variant->content.size == content.size &&
            memcmp(variant->content.data, content.data, content.size) == 0)
            return variant->function;

    if (in_place) {
        entry->replaced = true;
        library->functions.at[entry->place] = function;
    } else {
        function->signature->name = (char *)table_claim(&library->taken, arena, stem);
        PUSH(arena, library->functions, function);
    }
    table_put(&library->variants, stem,
              arena_copy(arena, &(Variant){content, function, first}, sizeof(Variant)));
    return function;
}

static Status write_call(Tf__NameAttrList **call, const Tf__FunctionDef **callee, const Graph *body,
                         Library *library)
{
    const BodyRecord *record = body_record(body);
    if (record && !body->edited) {
        *call = (Tf__NameAttrList *)record->call;
        *callee = record->function;
        return GOPT_OK;
    }
    Tf__FunctionDef *function;
    Status status = write_function(&function, body, library);
    if (status != GOPT_OK)
        return FAIL_IN(library->err, status, "function '%s'", function->signature->name);
    *callee = enter_function(function, body, library);
    *call = record ? message_copy(record->call, library->arena)
                   : TF_NEW(library->arena, NameAttrList, name_attr_list);
    (*call)->name = (*callee)->signature->name;
    for (size_t i = 0; record && i < record->function->signature->n_attr; i++)
        tf_drop(ATTRS_OF(*call), record->function->signature->attr[i]->name, library->arena);
    return GOPT_OK;
}

Status tf_write_bodies(Draft *draft, const Node *node, Library *library)
{
    Arena *arena = library->arena;
    if (!node->bodies.count)
        return GOPT_OK;
    Tf__NameAttrList **calls = NEW_ARRAY(arena, Tf__NameAttrList *, node->bodies.count);
    const Tf__FunctionDef *callee = NULL;
    for (int i = 0; i < node->bodies.count; i++)
        TRY(write_call(&calls[i], &callee, node->bodies.at[i], library));

    if (!*draft->spelling->name) {
        draft->callee = callee;
        draft->def->op = calls[0]->name;
        draft->def->attr = calls[0]->attr;
        draft->def->n_attr = calls[0]->n_attr;
        return GOPT_OK;
    }
    for (int i = 0; draft->spelling->bindings[i].kind == BIND_BODY; i++) {
        Tf__AttrValue *value = tf_value_list(arena);
        value->list->func = calls;
        value->list->n_func = node->bodies.count;
        if (node->op != OP_CASE) {
            value->value_case = TF__ATTR_VALUE__VALUE_FUNC;
            value->func = calls[i];
        }
        tf_set(ATTRS_OF(draft->def), draft->spelling->bindings[i].theirs, value, arena);
    }
    return GOPT_OK;
}

/* Checkpoint keys are not node names: TensorFlow 2 makes them from Python attributes, and a Saver may be
 * given any. So the restore op is followed, through the functions that it calls, from each assignment back to
 * its key. */
#include "formats/tensorflow/checkpoint/checkpoint.h"

#include "formats/tensorflow/graphdef.h"
#include "graph/names.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_HOPS = 4 * MAX_NESTING };

/* The main graph, or a function as one node calls it. */
typedef struct Scope {
    Table nodes;
    Table arguments; /* to the caller's inputs */
    const struct Scope *caller;
} Scope;

/* What an input comes down to, past Identity nodes and calls. */
typedef struct {
    const Tf__NodeDef *node; /* or NULL */
    size_t port;
    const Scope *scope;
} Source;

typedef struct {
    const Checkpoint *checkpoint;
    Table variables; /* the IR's nodes by name */
    Table functions; /* those not yet followed */
    Arena *scratch;
    Error *err;
} Restoring;

static bool is_op(const Tf__NodeDef *node, const char *op, size_t inputs)
{
    return node && strcmp(node->op, op) == 0 && node->n_input >= inputs;
}

static const Tf__AttrValue *attribute(const Tf__NodeDef *node, const char *key, Tf__AttrValue__ValueCase kind)
{
    for (size_t i = 0; i < node->n_attr; i++)
        if (strcmp(node->attr[i]->key, key) == 0 && node->attr[i]->value)
            return node->attr[i]->value->value_case == kind ? node->attr[i]->value : NULL;
    return NULL;
}

static const char *producer_name(const char *input, Arena *arena)
{
    input += *input == '^';
    return arena_string(arena, input, strcspn(input, ":"));
}

static Scope scope_of(Tf__NodeDef **nodes, size_t count, Arena *arena)
{
    Scope scope = {{.arena = arena}, {.arena = arena}};
    for (size_t i = 0; i < count; i++)
        table_put(&scope.nodes, nodes[i]->name, nodes[i]);
    return scope;
}

static Source source_of(const Scope *scope, const char *input)
{
    for (int hop = 0; hop < MAX_HOPS; hop++) {
        const char *passed = table_get(&scope->arguments, input), *colon = strrchr(input, ':');
        const Tf__NodeDef *node = table_get(&scope->nodes, producer_name(input, scope->nodes.arena));
        if (passed && scope->caller) {
            input = passed;
            scope = scope->caller;
        } else if (is_op(node, "Identity", 1)) {
            input = node->input[0];
        } else {
            return (Source){node, colon ? strtoul(colon + 1, NULL, 10) : 0, scope};
        }
    }
    return (Source){0};
}

/* An element of a constant list of strings, whose last one repeats; or "". */
static const char *string_at(const Scope *scope, const char *input, size_t index)
{
    const Tf__NodeDef *node = source_of(scope, input).node;
    const Tf__AttrValue *value =
        is_op(node, "Const", 0) ? attribute(node, "value", TF__ATTR_VALUE__VALUE_TENSOR) : NULL;
    size_t count = value ? value->tensor->n_string_val : 0;
    const ProtobufCBinaryData *string =
        count ? &value->tensor->string_val[index < count ? index : count - 1] : NULL;
    return string && string->len ? arena_string(scope->nodes.arena, (char *)string->data, string->len) : "";
}

static Type declared_type(const Tf__NodeDef *variable, DType otherwise)
{
    const Tf__AttrValue *dtype = attribute(variable, "dtype", TF__ATTR_VALUE__VALUE_TYPE);
    const Tf__AttrValue *shape = attribute(variable, "shape", TF__ATTR_VALUE__VALUE_SHAPE);
    DType element = dtype ? dtype_from_tensorflow(dtype->type) : otherwise;
    /* The oldest op spells an unknown shape like a scalar's. */
    bool known = shape && (shape->shape->n_dim || !is_op(variable, "Variable", 0));
    return known ? type_from_shape(element, shape->shape) : type_unranked(element);
}

static Status restore_variable(Restoring *r, const Tf__NodeDef *def, const char *key, const char *slice)
{
    Node *node = table_get(&r->variables, def->name);
    if (!node || (node->op != OP_VARIABLE && node->op != OP_VAR_HANDLE) || attr_find(node, "initial"))
        return GOPT_OK;
    const Tensor *tensor;
    Status status = checkpoint_tensor(&tensor, r->checkpoint, key, slice, r->err);
    if (status != GOPT_OK)
        return FAIL_IN(r->err, status, "variable '%s'", def->name);
    if (!tensor)
        return GOPT_OK;

    Type declared = declared_type(def, tensor->type.dtype);
    if (!types_compatible(&declared, &tensor->type))
        return FAIL(r->err, GOPT_INVALID, "variable '%s' is %s, but %s has %s for it", def->name,
                    type_text(&declared).chars, r->checkpoint->files.at[0].path,
                    type_text(&tensor->type).chars);
    attr_set_tensor(node, "initial", tensor);
    return GOPT_OK;
}

static Status follow_assignment(Restoring *r, const Scope *scope, const Tf__NodeDef *assignment)
{
    Source variable = source_of(scope, assignment->input[0]), value = source_of(scope, assignment->input[1]);
    if (!variable.node || variable.scope->caller || !is_op(value.node, "RestoreV2", 3))
        return GOPT_OK;
    return restore_variable(r, variable.node, string_at(value.scope, value.node->input[1], value.port),
                            string_at(value.scope, value.node->input[2], value.port));
}

static Status follow_node(Restoring *r, const Scope *scope, const Tf__NodeDef *node, int depth)
{
    if (is_op(node, "AssignVariableOp", 2) || is_op(node, "Assign", 2))
        return follow_assignment(r, scope, node);
    const Tf__AttrValue *callee = attribute(node, "f", TF__ATTR_VALUE__VALUE_FUNC);
    const char *name = callee ? callee->func->name : node->op;
    const Tf__FunctionDef *function = table_get(&r->functions, name);
    if (!function || depth == MAX_NESTING)
        return GOPT_OK;
    table_put(&r->functions, name, NULL);

    Scope inner = scope_of(function->node_def, function->n_node_def, r->scratch);
    inner.caller = scope;
    for (size_t i = 0; i < function->signature->n_input_arg && i < node->n_input; i++)
        table_put(&inner.arguments, function->signature->input_arg[i]->name, node->input[i]);
    for (size_t i = 0; i < function->n_node_def; i++)
        TRY(follow_node(r, &inner, function->node_def[i], depth + 1));
    return GOPT_OK;
}

/* A graph may have other savers, so only what this op waits for counts. */
static Status follow_restore_op(Restoring *r, const Tf__GraphDef *def, const char *restore_op)
{
    for (size_t i = 0; def->library && i < def->library->n_function; i++)
        if (def->library->function[i]->signature)
            table_put(&r->functions, def->library->function[i]->signature->name, def->library->function[i]);

    Scope scope = scope_of(def->node, def->n_node, r->scratch);
    Table seen = {.arena = r->scratch};
    LIST(const char *) pending = {0};
    PUSH(r->scratch, pending, restore_op);
    while (pending.count) {
        Tf__NodeDef *node = table_get(&scope.nodes, producer_name(pending.at[--pending.count], r->scratch));
        if (!node || table_get(&seen, node->name))
            continue;
        table_put(&seen, node->name, node);
        TRY(follow_node(r, &scope, node, 0));
        for (size_t i = 0; i < node->n_input; i++)
            PUSH(r->scratch, pending, node->input[i]);
    }
    return GOPT_OK;
}

Status checkpoint_restore(const Checkpoint *checkpoint, const Tf__MetaGraphDef *meta, Model *model,
                          Arena *scratch, Error *err)
{
    Restoring r = {checkpoint, graph_names(model->main, scratch), {.arena = scratch}, scratch, err};
    const Tf__GraphDef *def = meta->graph_def;
    if (meta->saver_def && *meta->saver_def->restore_op_name)
        return follow_restore_op(&r, def, meta->saver_def->restore_op_name);
    for (size_t i = 0; i < def->n_node; i++)
        TRY(restore_variable(&r, def->node[i], def->node[i]->name, ""));
    return GOPT_OK;
}

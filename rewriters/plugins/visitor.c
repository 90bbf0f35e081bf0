/* A host's pass: the walk that calls it, and the edits that it may make. */
#include "graph/callbacks.h"
#include "graph/census.h"
#include "graph/edit.h"
#include "graph/infer.h"
#include "graph/public_type.h"
#include "graph/text/clauses.h"
#include "rewriters/plugins/registry.h"
#include "rewriters/rules/rules.h"

enum { MOST_PORTS = 1 << 16 };

struct gopt_rewriter {
    Rewriter own;
    Node *node; /* the visited one */
    bool edited;
    Status status;
};

typedef struct Edit Edit;

/* The arguments of one public call. */
struct Edit {
    Status (*make)(gopt_rewriter *rewriter, Edit *edit, Error *err);
    const char *op, *text;
    const Value *const *values;
    size_t count, results, index;
    const gopt_tensor *tensor;
    gopt_rewriter *rewriter;
    Value *made;
};

static Status make_edit(void *context)
{
    Edit *edit = context;
    Error *err = edit->rewriter->own.run->err;
    if (!edit->rewriter->node->graph)
        return FAIL(err, GOPT_USAGE, "it was replaced, and is gone");
    if (edit->count > MOST_PORTS || edit->results > MOST_PORTS || edit->index > MOST_PORTS)
        return FAIL(err, GOPT_USAGE, "a node cannot have more than %d operands or results", MOST_PORTS);
    return edit->make(edit->rewriter, edit, err);
}

/* Running out of memory must not unwind through the host's code. */
static Value *attempt(gopt_rewriter *rewriter, Edit edit)
{
    edit.rewriter = rewriter;
    if (rewriter->status == GOPT_OK)
        rewriter->status = arena_try(rewriter->own.arena, make_edit, &edit, rewriter->own.run->err);
    return rewriter->status == GOPT_OK ? edit.made : NULL;
}

/* Each reader gets a literal of its own. */
static Status take_value(const gopt_rewriter *rewriter, const Value *given, Value **value, Error *err)
{
    Graph *graph = rewriter->own.graph;
    if (given && given->producer && given->producer->graph != graph)
        return FAIL(err, GOPT_USAGE, "'%s' is gone, or in another graph", gopt_value_name(given));
    *value = given && !given->producer ? literal_new(graph, given->fact.constant) : (Value *)given;
    return GOPT_OK;
}

/* The parser knows attributes by their names in the IR, where an opaque node's `kind` is its op. */
static Status take_clauses(Node *node, const char *clauses, Error *err)
{
    const char *kind = attr_string(node, "kind");
    TRY(node_parse_clauses(node, clauses ? clauses : "", &(Table){0}, err));
    if (node->op != OP_OPAQUE || attr_string(node, "kind") == kind)
        return GOPT_OK;
    Attr own = *attr_find(node, "kind");
    own.name = attribute_in_ir(node, "kind");
    attr_set_string(node, "kind", kind);
    attr_set(node, own);
    return GOPT_OK;
}

static bool can_add(Op op)
{
    return op != OP_OPAQUE && op != OP_INPUT && op != OP_CONST && op != OP_RETURN;
}

static Status add_node(gopt_rewriter *rewriter, Edit *edit, Error *err)
{
    Rewriter *own = &rewriter->own;
    const char *name = edit->op ? edit->op : "";
    const HostOp *host_op = model_host_op(own->graph->model, name);
    Op op = OP_OPAQUE;
    if (!host_op && !(op_named(name, &op) && can_add(op)))
        return FAIL(err, GOPT_USAGE, "there is no op '%s' that a pass can add", name);
    if (edit->results == 0)
        return FAIL(err, GOPT_USAGE, "a new %s needs a result", name);
    Value **operands = NEW_ARRAY(own->names.arena, Value *, edit->count);
    for (size_t slot = 0; slot < edit->count; slot++)
        TRY(take_value(rewriter, edit->values[slot], &operands[slot], err));

    Node *node = build_node(own, op, (int)edit->count, operands);
    const char *stem = node_result(node, 0)->name;
    if (host_op)
        attr_set_string(node, "kind", host_op->given.name);
    while (node->results.count < (int)edit->results)
        node_add_result(node)->name = stem ? table_claim(&own->names, own->arena, stem) : NULL;
    TRY(take_clauses(node, edit->text, err));
    edit->made = built(node);
    return GOPT_OK;
}

void gopt_rewriter_node(gopt_rewriter *rewriter, const char *op, const char *clauses,
                        const Value *const *operands, size_t operand_count, const Value **results,
                        size_t result_count)
{
    const Value *first =
        attempt(rewriter, (Edit){add_node, op, clauses, operands, operand_count, result_count});
    for (size_t port = 0; port < result_count; port++)
        results[port] = first ? node_result(first->producer, (int)port) : NULL;
}

const Value *gopt_rewriter_op(gopt_rewriter *rewriter, const char *op, const char *clauses,
                              const Value *const *operands, size_t operand_count)
{
    return attempt(rewriter, (Edit){add_node, op, clauses, operands, operand_count, 1});
}

static Status add_constant(gopt_rewriter *rewriter, Edit *edit, Error *err)
{
    Tensor tensor;
    TRY(tensor_from_public(&tensor, edit->tensor, err));
    edit->made = emit_tensor(&rewriter->own, tensor_copy(rewriter->own.arena, &tensor));
    return GOPT_OK;
}

const Value *gopt_rewriter_constant(gopt_rewriter *rewriter, const gopt_tensor *tensor)
{
    return attempt(rewriter, (Edit){add_constant, .tensor = tensor});
}

/* A writer takes any other opaque node from its record. */
static Status start_editing(gopt_rewriter *rewriter, Error *err)
{
    if (rewriter->node->op == OP_OPAQUE && !node_host_op(rewriter->node))
        return FAIL(err, GOPT_USAGE, "it cannot be edited until its op is described");
    node_mark_edited(rewriter->node);
    rewriter->edited = true;
    return GOPT_OK;
}

static Status set_operand(gopt_rewriter *rewriter, Edit *edit, Error *err)
{
    Value *value;
    TRY(start_editing(rewriter, err));
    TRY(take_value(rewriter, edit->values[0], &value, err));
    node_set_operand(rewriter->node, (int)edit->index, value);
    infer_results(rewriter->node, rewriter->own.names.arena);
    return GOPT_OK;
}

void gopt_rewriter_set_operand(gopt_rewriter *rewriter, size_t index, const Value *value)
{
    attempt(rewriter, (Edit){set_operand, .values = &value, .index = index});
}

static Status set_attributes(gopt_rewriter *rewriter, Edit *edit, Error *err)
{
    TRY(start_editing(rewriter, err));
    TRY(take_clauses(rewriter->node, edit->text, err));
    infer_results(rewriter->node, rewriter->own.names.arena);
    return GOPT_OK;
}

void gopt_rewriter_set_attributes(gopt_rewriter *rewriter, const char *clauses)
{
    attempt(rewriter, (Edit){set_attributes, .text = clauses});
}

static bool is_new(const gopt_rewriter *rewriter, const Node *node)
{
    return node->id >= rewriter->own.first_new_id;
}

static bool is_all_that_is_read(const gopt_rewriter *rewriter, const Value *old)
{
    EACH (result, rewriter->node->results)
        EACH_USE (use, *result)
            if (*result != old || is_new(rewriter, use->reader))
                return false;
    return old->port == 0;
}

static Status replace(gopt_rewriter *rewriter, Edit *edit, Error *err)
{
    Rewriter *own = &rewriter->own;
    Node *node = rewriter->node;
    Value *old = (Value *)gopt_node_result(node, edit->index), *value;
    TRY(take_value(rewriter, edit->values[0], &value, err));
    if (!old || !value || value->producer == node)
        return FAIL(err, GOPT_USAGE, "it has no result %zu, or nothing else was given for it", edit->index);
    if (!types_compatible(&old->fact.type, &value->fact.type))
        return FAIL(err, GOPT_USAGE, "its result is %s, and cannot be replaced by %s",
                    type_text(&old->fact.type).chars, type_text(&value->fact.type).chars);
    rewriter->edited = true;
    if (!value->producer || (node->controls.count > 0 && !is_new(rewriter, value->producer)))
        value = EMIT(own, OP_IDENTITY, value);
    if (node->op != OP_INPUT && is_all_that_is_read(rewriter, old)) {
        replace_root(own, value);
        return GOPT_OK;
    }
    EACH_USE (use, old)
        if (!is_new(rewriter, use->reader))
            use_set(use, value);
    node->heir = value->producer;
    if (node_can_go(node))
        node_remove(node);
    return GOPT_OK;
}

void gopt_rewriter_replace(gopt_rewriter *rewriter, size_t result, const Value *value)
{
    attempt(rewriter, (Edit){replace, .values = &value, .index = result});
}

static Status note_reason(gopt_rewriter *rewriter, Edit *edit, Error *err)
{
    (void)err;
    PassRun *run = rewriter->own.run;
    const char *reason = arena_printf(rewriter->own.arena, "%s", edit->text ? edit->text : "");
    pass_decline(run, (gopt_declined_rule){run->pass_name, node_label(rewriter->node), reason});
    return GOPT_OK;
}

void gopt_rewriter_decline(gopt_rewriter *rewriter, const char *reason)
{
    attempt(rewriter, (Edit){note_reason, .text = reason});
}

/* A wrong edit is the pass's fault, as a broken graph is. */
static Status visit(gopt_rewriter *rewriter, Node *node, Error *cause)
{
    PassRun *run = rewriter->own.run;
    const gopt_pass *pass = run->pass->host;
    if (node->graph != rewriter->own.graph)
        rewriter->own = (Rewriter){run, node->graph, .arena = run->model->arena, .names.arena = run->scratch};
    rewriter->own.root = rewriter->node = node;
    rewriter->own.first_new_id = node->graph->node_limit;
    rewriter->edited = false;

    Status status = pass->visit(pass->context, rewriter, node, cause);
    pass_count(run, "nodes rewritten", rewriter->edited);
    if (rewriter->status != GOPT_OK)
        return rewriter->status == GOPT_NO_MEMORY ? GOPT_NO_MEMORY : GOPT_MISMATCH;
    return status == GOPT_OK ? status : FAIL(run->err, status, "%s", cause->message);
}

Status run_host_pass(PassRun *run)
{
    gopt_rewriter rewriter = {{run}};
    Error cause = {"it failed"};
    infer_for_any_caller(run->model, run->scratch);
    Nodes nodes = model_needed_nodes(run->model, run->scratch);
    EACH (node, nodes) {
        TRY(check_cancel(run->options->cancel, run->options->context, run->err));
        Status status =
            (*node)->graph && !(*node)->pinned ? visit(&rewriter, (Node *)*node, &cause) : GOPT_OK;
        if (status == GOPT_OK)
            continue;
        error_prefix(run->err, "%s", node_text(*node).chars);
        if (status == GOPT_USAGE || status == GOPT_MISMATCH) /* the manager names the pass for any other */
            error_prefix(run->err, "pass '%s'", run->pass->name);
        return status;
    }
    return GOPT_OK;
}

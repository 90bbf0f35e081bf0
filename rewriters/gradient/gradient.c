/* The walk from the objective back to what it depends on, which calls each node's rule. */
#include "rewriters/gradient/gradient.h"

#include "graph/edit.h"
#include "graph/names.h"
#include "rewriters/cleanup/steps.h"
#include "rewriters/gradient/backward.h"
#include "rewriters/opset.h"

static GradientRule *const rules[OP_COUNT] = {
#define OP(id, name, signature, attributes, flags, shape, axes, cost, kernel, gradient) gradient,
#include "graph/ops.def"
};

/* The first in which sums take their axes, and splits their sizes, at run time. */
enum { OLDEST_OPSET = 13 };

/* By value id, of the values that the forward graph has. */
typedef struct {
    int limit;
    bool *varies;  /* with one of `wrt` */
    bool *matters; /* it varies, and the objective varies with it */
    Value **sums;  /* of the gradients that its readers have given so far */
} Flow;

bool op_has_gradient(Op op)
{
    return rules[op] != grad_none && (rules[op] != grad_control || op == OP_CALL);
}

Status grad_none(Backward *b)
{
    return refuse(b, "graphopt knows none for this op");
}

Status grad_control(Backward *b)
{
    return refuse(b, b->node->op == OP_CALL ? "its function cannot be inlined"
                                            : "graphopt does not differentiate control flow");
}

/* Only its address is used: nothing varies past such a node. */
Status grad_zero(Backward *b)
{
    (void)b;
    return GOPT_OK;
}

static bool is_discrete(const Value *value)
{
    return value->fact.type.dtype == DT_BOOL || dtype_is_integer(value->fact.type.dtype);
}

static bool is_marked(const bool *marks, int limit, const Value *value)
{
    return value && value->producer && value->id < limit && marks[value->id];
}

static bool passes_variation(const Flow *flow, const Node *node, int port)
{
    if (rules[node->op] == grad_zero || is_discrete(node_result(node, port)))
        return false;
    if (node->op == OP_IDENTITY)
        return !attr_int(node, "blocks_gradient") &&
               is_marked(flow->varies, flow->limit, node_operand(node, port));
    EACH (use, node->operands)
        if (is_marked(flow->varies, flow->limit, (*use)->value))
            return true;
    return false;
}

/* Only the back edges of dataflow loops make a second sweep necessary. */
static void mark_varying(Flow *flow, const Graph *graph)
{
    for (bool again = true; again; again &= graph->branches) {
        again = false;
        EACH_NODE (node, graph)
            EACH (result, node->results)
                if (!flow->varies[(*result)->id] && passes_variation(flow, node, (*result)->port))
                    again = flow->varies[(*result)->id] = true;
    }
}

static bool is_on_the_way(const Flow *flow, const Node *node)
{
    EACH (result, node->results)
        if (is_marked(flow->matters, flow->limit, *result) && passes_variation(flow, node, (*result)->port))
            return true;
    return false;
}

static Flow find_flow(const Graph *graph, const Differentiation *request, Arena *scratch)
{
    int limit = graph->value_limit;
    Flow flow = {limit, NEW_ARRAY(scratch, bool, limit), NEW_ARRAY(scratch, bool, limit),
                 NEW_ARRAY(scratch, Value *, limit)};
    for (int i = 0; i < request->count; i++)
        flow.varies[request->wrt[i]->id] = true;
    mark_varying(&flow, graph);
    flow.matters[request->of->id] = flow.varies[request->of->id];
    for (const Node *node = graph->last; node; node = node->previous) {
        if (!is_on_the_way(&flow, node))
            continue;
        EACH (use, node->operands)
            if (is_marked(flow.varies, limit, (*use)->value) &&
                (node->op != OP_IDENTITY || flow.matters[node_result(node, (*use)->slot)->id]))
                flow.matters[(*use)->value->id] = true;
    }
    return flow;
}

/* The backward half needs the values inside the functions on the way. */
static Status open_calls(Model *model, const Differentiation *request, Flow *flow, Arena *scratch, Error *err)
{
    for (;;) {
        *flow = find_flow(model->main, request, scratch);
        Nodes calls = {0};
        EACH_NODE (node, model->main)
            if (node->op == OP_CALL && is_on_the_way(flow, node))
                PUSH(scratch, calls, node);
        if (!inline_calls(calls, scratch))
            return GOPT_OK;
        TRY(model_settle(model, err));
    }
}

static Status accumulate(Backward *b, Flow *flow, int slot)
{
    Value *operand = node_operand(b->node, slot), *gradient = b->operands[slot].gradient;
    if (!b->operands[slot].given)
        return refuse(b, arena_printf(b->scratch, "graphopt knows none for its operand %d", slot));
    if (!gradient)
        return GOPT_OK;
    if (operand->fact.type.dtype != DT_RESOURCE) {
        gradient = cast_to(b, gradient, operand->fact.type.dtype);
        if (gradient->fact.type.dtype == DT_UNKNOWN ||
            !types_compatible(&gradient->fact.type, &operand->fact.type))
            return refuse(b, "graphopt knows none for this form of the op");
        gradient->fact.type = type_both(&operand->fact.type, &gradient->fact.type);
    }
    Value **sum = &flow->sums[operand->id];
    *sum = *sum ? APPLY(b, OP_ADD, *sum, gradient) : gradient;
    return GOPT_OK;
}

static bool has_complex_numbers(const Node *node)
{
    EACH (use, node->operands)
        if ((*use)->value && dtype_is_complex((*use)->value->fact.type.dtype))
            return true;
    return dtype_is_complex(node_result(node, 0)->fact.type.dtype);
}

static void name_after(Backward *b, const Node *node)
{
    const char *label = node && *node_label(node) ? node_label(node) : "node";
    b->rewriter.root->name = arena_printf(b->scratch, "gradients/%s_grad", label);
    b->rewriter.root->device = node ? node->device : "";
}

static Status visit(Backward *b, Flow *flow, Node *node)
{
    int results = node->results.count, operands = node->operands.count;
    bool reached = false;
    b->node = node;
    b->results = NEW_ARRAY(b->scratch, Value *, results);
    b->result_count = results;
    b->operands = NEW_ARRAY(b->scratch, struct OperandGradient, operands);
    for (int port = 0; port < results; port++) {
        b->results[port] =
            passes_variation(flow, node, port) ? flow->sums[node_result(node, port)->id] : NULL;
        reached |= b->results[port] != NULL;
    }
    if (!reached)
        return GOPT_OK;
    if (has_complex_numbers(node))
        return refuse(b, "graphopt does not differentiate complex numbers");
    for (int slot = 0; slot < operands; slot++)
        b->operands[slot].wanted = is_marked(flow->matters, flow->limit, node_operand(node, slot));
    b->x = node_operand(node, 0);
    b->y = node_result(node, 0);
    name_after(b, node);
    b->dy = take(b, 0);
    if (!b->dy && !op_results(node->op).at[0].repeated && op_has_gradient(node->op))
        b->dy = filled_like(b, b->y, 0);

    TRY(rules[node->op](b));
    for (int port = 1; port < results; port++)
        if (b->results[port])
            return refuse(b, arena_printf(b->scratch, "graphopt knows none through its result %d", port));
    for (int slot = 0; slot < operands; slot++)
        if (wants(b, slot))
            TRY(accumulate(b, flow, slot));
    return GOPT_OK;
}

static Status check_floats(const Value *value, bool may_be_variable, Arena *scratch, Error *err)
{
    DType dtype = value->fact.type.dtype;
    if (dtype_is_float(dtype) || (may_be_variable && dtype == DT_RESOURCE))
        return GOPT_OK;
    if (dtype == DT_UNKNOWN)
        return FAIL(err, GOPT_UNSUPPORTED, "the type of '%s' from %s is unknown, so it has no gradient",
                    value_name(value, scratch), node_text(value->producer).chars);
    return FAIL(err, is_discrete(value) ? GOPT_USAGE : GOPT_UNSUPPORTED,
                "'%s' is %s, and only real numbers have gradients", value_name(value, scratch),
                dtype_name(dtype));
}

static Dialect dialect_of(const Model *model, const Target *target)
{
    if (!target)
        target = target_of_format(model->format);
    return target == target_of_format(FORMAT_ONNX)         ? DIALECT_ONNX
           : target == target_of_format(FORMAT_TENSORFLOW) ? DIALECT_TENSORFLOW
                                                           : DIALECT_NATIVE;
}

static Status walk_back(Backward *b, Flow *flow, const Differentiation *request, Value **gradients)
{
    Node *anchor = b->rewriter.root, *last = anchor->previous;
    name_after(b, request->of->producer);
    flow->sums[request->of->id] = filled_like(b, request->of, 1);
    for (Node *node = last; node; node = node->previous)
        if (is_on_the_way(flow, node))
            TRY(visit(b, flow, node));
    for (int i = 0; i < request->count; i++) {
        Value *wrt = request->wrt[i], *sum = flow->sums[wrt->id];
        name_after(b, wrt->producer);
        gradients[i] = sum ? sum : filled_like(b, contents_of(b, wrt), 0);
        node_add_operand(anchor, gradients[i]);
    }
    return GOPT_OK;
}

Status differentiate(Model *model, const Differentiation *request, Value **gradients, Error *err)
{
    Graph *graph = model->main;
    Arena *scratch = arena_child(model->arena);
    TRY(check_floats(request->of, false, scratch, err));
    for (int i = 0; i < request->count; i++)
        TRY(check_floats(request->wrt[i], true, scratch, err));
    Flow flow;
    TRY(open_calls(model, request, &flow, scratch, err));

    /* New nodes go before this one, and take their names and devices from it. */
    Node *anchor = node_new(graph, OP_NO_OP, "", 0);
    anchor->pinned = true;
    gopt_optimize_options options = {0};
    PassRun run = {.model = model, .options = &options, .scratch = scratch, .err = err};
    Backward b = {.rewriter = {&run, graph, anchor, model->arena, .names = graph_names(graph, scratch)},
                  .scratch = scratch,
                  .dialect = dialect_of(model, request->target),
                  .least_opset = OLDEST_OPSET};
    TRY(walk_back(&b, &flow, request, gradients));
    remove_orphans(graph, NEW_ARRAY(scratch, bool, anchor->id), anchor->id, scratch);
    node_remove(anchor);

    if (b.dialect == DIALECT_ONNX && model->format == FORMAT_ONNX && model->opset < b.least_opset) {
        options.opset = b.least_opset;
        TRY(opset_pass(&run));
    }
    arena_free(scratch);
    return model_settle(model, err);
}

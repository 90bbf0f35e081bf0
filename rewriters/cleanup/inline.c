/* A call, or a branch that is known to be taken, gives way to its body. */
#include "graph/census.h"
#include "graph/edit.h"
#include "graph/infer.h"
#include "graph/names.h"
#include "rewriters/cleanup/evaluate.h"
#include "rewriters/cleanup/steps.h"
#include "rewriters/rules/effects.h"
#include "rewriters/rules/pattern.h"

#include <string.h>

enum { FREE_COPIES = 256, SHARE_OF_COPIES = 8 }; /* in nodes, and of the nodes that the file holds */

typedef struct {
    Arena *scratch;
    Table calls;     /* by a function's name, how often it is called */
    bool may_repeat; /* a copy for each call would not bloat the file */
    Gates gates;     /* of the graph at hand */
    Table names;     /* likewise */
} Inliner;

static void count_calls(Inliner *inliner, Graphs graphs)
{
    int64_t written = 0, copies = 0;
    EACH (graph, graphs) {
        int *calls = NULL;
        if ((*graph)->owner && (*graph)->owner->op == OP_CALL) {
            if (!(calls = table_get(&inliner->calls, (*graph)->name)))
                table_put(&inliner->calls, (*graph)->name, calls = NEW(inliner->scratch, int));
            ++*calls;
        }
        *(calls && *calls > 1 ? &copies : &written) += (*graph)->node_limit;
    }
    inliner->may_repeat = copies <= FREE_COPIES + written / SHARE_OF_COPIES;
}

/* Its stream goes by its name and by those of the nodes around it. */
static bool draws_by_name(const Node *node)
{
    return op_is(node->op, RANDOM) && !attr_int(node, "seed") &&
           (node->op == OP_DROPOUT || !attr_int(node, "seed2"));
}

/* An opaque node's record rests on its function: on the opsets that this imports, or on names for results. */
static bool is_bound_to_function(const Node *node)
{
    return node->op == OP_OPAQUE && node->results.count > 0 && strcmp(node_kind(node), "Const") != 0;
}

static bool is_weights(const Node *node)
{
    return node->op == OP_CONST && type_bytes(&node_result(node, 0)->fact.type) > SMALL_BYTES;
}

/* An Identity will carry it. */
static bool is_carried(const Value *value)
{
    DType dtype = value->fact.type.dtype;
    return !value->uses || dtype_size(dtype) > 0 || dtype == DT_RESOURCE;
}

static bool is_within_pinned(const Graph *graph)
{
    while (graph->owner && !graph->interface_pinned)
        graph = graph->owner->graph;
    return graph->interface_pinned;
}

static bool can_move(const Node *node, const Graph *body)
{
    EACH (input, body->inputs)
        if (!is_carried(node_result(*input, 0)))
            return false;
    for (int port = 0; port < node->results.count; port++)
        if (!is_carried(node_operand(body->sink, port)))
            return false;
    EACH_NODE (inner, body)
        if (inner->pinned && !node_has_effect(inner))
            return false;
    bool is_function = node->op == OP_CALL || body->model->format == FORMAT_TENSORFLOW;
    /* A SavedModel keeps its functions, and the weights in them. */
    return !body->interface_pinned && !body->branches && !graph_has(body, draws_by_name) &&
           !(is_function && graph_has(body, is_bound_to_function)) &&
           !(is_within_pinned(node->graph) && graph_has(body, is_weights));
}

/* Nothing can be folded or fused around variables, so a call that has state gains nothing. */
static Graph *body_to_inline(const Inliner *inliner, const Node *node)
{
    if (node->op == OP_CALL) {
        Graph *body = node->bodies.at[0];
        bool repeats = *(int *)table_get(&inliner->calls, body->name) > 1;
        return body->stays_apart || (repeats && !inliner->may_repeat) || node_is_stateful(node) ? NULL : body;
    }
    const Value *choice = node->op == OP_IF || node->op == OP_CASE ? node_operand(node, 0) : NULL;
    int chosen = value_is_fixed(choice) ? chosen_body(node, &choice->fact) : -1;
    return chosen < 0 ? NULL : node->bodies.at[chosen];
}

static const char *renamed(Inliner *inliner, const Node *owner, const char *name)
{
    if (!name || !*name)
        return name;
    Arena *arena = node_arena(owner);
    const char *scope = *node_label(owner) ? node_label(owner) : node_kind(owner);
    return table_claim(&inliner->names, arena, arena_printf(arena, "%s/%s", scope, name));
}

/* A call that is written anew imports its function's domain. */
static void renew_calls(Node *node)
{
    if (node->op == OP_CALL && node->graph->model->format == FORMAT_ONNX)
        node_mark_edited(node);
    EACH (body, node->bodies)
        EACH_NODE (inner, *body)
            renew_calls(inner);
}

static void adopt(Inliner *inliner, Node *owner, Node *node)
{
    node_move_before(node, owner);
    const char *name = node->name;
    node->name = renamed(inliner, owner, name);
    EACH (result, node->results) {
        const char **own = &(*result)->name;
        *own = *own && *name && strcmp(*own, name) == 0 ? node->name : renamed(inliner, owner, *own);
    }
    if (!*node->device)
        node->device = owner->device;
    node->pinned = false;
    renew_calls(node);
}

/* A NoOp that waits for the node's control edges and for its first `count` operands, or NULL if none of that
 * is gated. */
static Node *gate_before(const Inliner *inliner, Node *node, int count)
{
    Node *gate = node_new(node->graph, OP_NO_OP, "", 0);
    gate->device = node->device;
    node_move_after(gate, node->previous);
    for (int edge = 0; edge < node_edge_count(node); edge++)
        if ((edge < count || edge >= node->operands.count) &&
            is_gated(&inliner->gates, node_edge(node, edge)))
            wait_for_value(gate, node_edge(node, edge));
    if (gate->controls.count > 0)
        return gate;
    node_remove(gate);
    return NULL;
}

static bool waits_for_nothing(const Node *node)
{
    for (int edge = 0; edge < node_edge_count(node); edge++)
        if (node_edge(node, edge) && node_edge(node, edge)->producer)
            return false;
    return true;
}

/* The body starts after what the node waited for, in its branch and frame. The node stays as an Identity of
 * the results, which waits for the body's effects. */
static void splice(Inliner *inliner, Node *node, Graph *body)
{
    int first = node->operands.count - body->inputs.count;
    Node *start = gate_before(inliner, node, node->graph->branches ? node->operands.count : first);
    if (start)
        node_add_control(node, start);
    for (int i = 0; i < body->inputs.count; i++) {
        Node *input = body->inputs.at[i];
        Value *operand = node_operand(node, first + i);
        if (!node_result(input, 0)->uses && operand->fact.type.dtype != DT_RESOURCE &&
            is_gated(&inliner->gates, operand))
            wait_for_value(node, operand);
        node_become(input, OP_IDENTITY);
        node_add_operand(input, operand);
        if (start && operand->producer)
            node_add_control(input, start);
    }
    EACH_NODE (inner, body) {
        adopt(inliner, node, inner);
        if (start && waits_for_nothing(inner))
            node_add_control(inner, start);
        if (node_has_effect(inner) && body->model->format != FORMAT_ONNX)
            node_add_control(node, inner);
    }
    node_become(node, node->results.count > 0 ? OP_IDENTITY : OP_NO_OP);
    for (int port = 0; port < node->results.count; port++)
        node_add_operand(node, node_operand(body->sink, port));
    node_copy_controls(node, body->sink);
    graph_clear_outputs(body);
}

/* Bodies come before their owners, so one sweep opens calls within calls. */
void inline_bodies(PassRun *run, Arena *scratch)
{
    Inliner inliner = {scratch, {.arena = scratch}};
    count_calls(&inliner, model_graphs(run->model, scratch));
    Nodes nodes = model_needed_nodes(run->model, scratch);
    const Graph *surveyed = NULL;
    for (int i = nodes.count; i-- > 0;) {
        Node *node = (Node *)nodes.at[i];
        Graph *body = body_to_inline(&inliner, node);
        if (!body || !can_move(node, body))
            continue;
        if (surveyed != node->graph) {
            surveyed = node->graph;
            inliner.names = graph_names(surveyed, scratch);
            inliner.gates = find_gates(surveyed, scratch);
        }
        pass_count(run, node->op == OP_CALL ? "calls inlined" : "known branches", 1);
        splice(&inliner, node, body);
    }
}

bool inline_calls(Nodes calls, Arena *scratch)
{
    if (calls.count == 0)
        return false;
    const Graph *graph = calls.at[0]->graph;
    Inliner inliner = {scratch, .gates = find_gates(graph, scratch), .names = graph_names(graph, scratch)};
    bool opened = false;
    EACH (call, calls) {
        if (can_move(*call, (*call)->bodies.at[0])) {
            splice(&inliner, (Node *)*call, (*call)->bodies.at[0]);
            opened = true;
        }
    }
    return opened;
}

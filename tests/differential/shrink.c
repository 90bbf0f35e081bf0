#include "differential/shrink.h"

#include "graph/census.h"

#include <string.h>

/* A copy of the graph that an edit works on. */
typedef struct {
    RandomGraph graph;
    Model *model;
} Draft;

/* Gives false where it has nothing to do. `which` counts through its ways at that node. */
typedef bool Edit(Draft *draft, Node *node, int which);

static bool is_outermost(const Node *node)
{
    return !node->graph->owner;
}

static bool is_source(const Node *node)
{
    return node->op == OP_INPUT || node->op == OP_CONST;
}

static bool end_here(Draft *draft, Node *node, int port)
{
    Graph *graph = draft->model->main;
    if (!is_outermost(node) || port >= node->results.count ||
        node_result(node, port)->fact.type.dtype != DT_F32 ||
        (graph->sink->operands.count == 1 && node_operand(graph->sink, 0) == node_result(node, port)))
        return false;
    graph_clear_outputs(graph);
    graph_add_output(graph, node_result(node, port)->name, node_result(node, port));
    return true;
}

typedef struct {
    const Value *value;
    Arena *arena;
    const Tensor *tensor;
} Catch;

static Status catch_value(void *context, const Node *node, const Tensor *const *in, const Tensor *const *out,
                          Error *err)
{
    (void)in, (void)err;
    Catch *catch = context;
    if (node == catch->value->producer && out[catch->value->port])
        catch->tensor = tensor_copy(catch->arena, out[catch->value->port]);
    return GOPT_OK;
}

/* What the node gave becomes an input. */
static bool start_here(Draft *draft, Node *node, int port)
{
    if (!is_outermost(node) || is_source(node) || port >= node->results.count ||
        !node_result(node, port)->uses || dtype_size(node_result(node, port)->fact.type.dtype) == 0)
        return false;
    Value *value = node_result(node, port);
    Arena *arena = draft->graph.arena;
    Catch catch = {value, arena};
    Session *session;
    Error err;
    if (session_open_in(&session, arena, draft->model, &plain_session, &err) != GOPT_OK)
        return false;
    (void)random_graph_run(session, &draft->graph, draft->model,
                           &(Observer){.ended = catch_value, .context = &catch}, &err);
    if (!catch.tensor)
        return false;
    const char *name = arena_printf(arena, "%s_%d", node->name, port);
    value_replace(value, graph_add_input(node->graph, name, value->fact.type));
    PUSH(arena, draft->graph.feeds, (NamedTensor){name, catch.tensor});
    return true;
}

static bool skip_node(Draft *draft, Node *node, int slot)
{
    (void)draft;
    Value *operand = node_operand(node, slot);
    if (!operand || !operand->producer || node->results.count == 0 || !node_result(node, 0)->uses ||
        operand->fact.type.dtype != node_result(node, 0)->fact.type.dtype)
        return false;
    value_replace(node_result(node, 0), operand);
    return true;
}

static bool make_plain(Draft *draft, Node *node, int which)
{
    bool changed = false;
    if (which == 0) {
        changed = node->controls.count > 0;
        EACH (use, node->controls)
            use_set(*use, NULL);
    } else if (which == 1) {
        changed = *node->device;
        node->device = "";
    } else if (!node->previous) {
        changed = draft->graph.pins.count > 0;
        draft->graph.pins.count = 0;
    }
    return changed;
}

static void remove_unread_nodes(Draft *draft)
{
    Graphs graphs = model_graphs(draft->model, draft->graph.arena);
    EACH (graph, graphs) {
        const bool *needed = graph_needed(*graph, draft->graph.arena);
        EACH_NODE (node, *graph)
            for (int edge = 0; !needed[node->id] && edge < node_edge_count(node); edge++)
                use_set(edge < node->operands.count ? node->operands.at[edge]
                                                    : node->controls.at[edge - node->operands.count],
                        NULL);
        EACH_NODE (node, *graph)
            if (!needed[node->id] && (node->op != OP_INPUT || is_outermost(node)))
                node_remove(node);
    }
}

/* Brings the text, the feeds and the outputs in line with the model. */
static bool finish(Draft *draft)
{
    RandomGraph *graph = &draft->graph, before = *graph;
    Graph *main = draft->model->main;
    for (int i = 0; i < main->output_names.count; i++)
        main->output_names.at[i] = node_operand(main->sink, i)->name;
    remove_unread_nodes(draft);
    graph->feeds.count = graph->feeds.capacity = graph->outputs.count = graph->outputs.capacity = 0;
    main->inputs.count = 0;
    EACH (feed, before.feeds) {
        Value *input = NULL;
        EACH_NODE (node, main)
            input =
                node->op == OP_INPUT && strcmp(node->name, feed->name) == 0 ? node_result(node, 0) : input;
        if (input) {
            PUSH(graph->arena, graph->feeds, *feed);
            PUSH(draft->model->arena, main->inputs, input->producer);
        }
    }
    EACH (name, main->output_names)
        PUSH(graph->arena, graph->outputs, *name);
    if (model_settle(draft->model, &(Error){0}) != GOPT_OK)
        return false;
    graph->text = model_print(draft->model, graph->arena, PRINT_HEADER);
    return true;
}

static Node *node_at(const Model *model, int index, Arena *arena)
{
    Graphs graphs = model_graphs(model, arena);
    EACH (graph, graphs)
        EACH_NODE (node, *graph)
            if (index-- == 0)
                return node;
    return NULL;
}

static Draft draft_of(const RandomGraph *graph)
{
    Draft draft = {*graph};
    draft.graph.feeds.capacity = draft.graph.feeds.count; /* so that growing it makes a copy */
    assert_ok(model_of_text(&draft.model, graph->text, graph->arena, &err));
    return draft;
}

/* Tries the edit at every node, and keeps it wherever the graph still fails. */
static bool apply_everywhere(RandomGraph *graph, Edit *edit, StillFails *still_fails, void *context)
{
    enum { WAYS = 3 };
    bool shrunk = false;
    Draft draft = draft_of(graph);
    for (int at = 0; node_at(draft.model, at / WAYS, graph->arena); at++) {
        if (!edit(&draft, node_at(draft.model, at / WAYS, graph->arena), at % WAYS))
            continue;
        if (finish(&draft) &&
            (strcmp(draft.graph.text, graph->text) != 0 || draft.graph.pins.count < graph->pins.count) &&
            still_fails(&draft.graph, context)) {
            *graph = draft.graph;
            shrunk = true;
        }
        draft = draft_of(graph);
    }
    return shrunk;
}

RandomGraph shrink(const RandomGraph *graph, StillFails *still_fails, void *context)
{
    static Edit *const edits[] = {end_here, start_here, skip_node, make_plain};
    enum { MOST_ROUNDS = 8 };
    RandomGraph smallest = *graph;
    bool shrunk = true;
    for (int round = 0; shrunk && round < MOST_ROUNDS; round++) {
        shrunk = false;
        for (int i = 0; i < COUNT_OF(edits); i++)
            shrunk |= apply_everywhere(&smallest, edits[i], still_fails, context);
    }
    return smallest;
}

const char *graph_report(const RandomGraph *graph)
{
    Text text = {.arena = graph->arena};
    text_printf(&text, "%s\n", graph->text);
    EACH (feed, graph->feeds)
        text_printf(&text, "# %s is %s\n", feed->name, tensor_print(feed->tensor, graph->arena));
    EACH (pin, graph->pins)
        text_printf(&text, "# %s is pinned\n", *pin);
    return text.chars;
}

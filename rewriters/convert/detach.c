/* What ties a model to its file goes before it can take another format. */
#include "executor/inputs.h"
#include "graph/edit.h"
#include "graph/names.h"
#include "rewriters/convert/convert.h"
#include "rewriters/rules/effects.h"

/* An unknown op is taken to change something if it is handed a variable or a table. */
bool changes_state(const Node *node)
{
    EACH (use, node->operands) {
        const Value *value = (*use)->value;
        if (node->op == OP_OPAQUE && value &&
            (value->fact.type.dtype == DT_RESOURCE || value_is(value, OP_VARIABLE)))
            return true;
    }
    return node->op == OP_ASSIGN;
}

static bool changes_state_within(const Node *node)
{
    EACH (body, node->bodies)
        if (graph_has(*body, changes_state))
            return true;
    return changes_state(node);
}

static bool keep_edges_from(Node *node, const bool *matters)
{
    int kept = 0;
    bool follows = false;
    EACH (use, node->controls) {
        if (matters[(*use)->value->producer->id])
            node->controls.at[kept++] = *use;
        else
            use_set(*use, NULL);
    }
    node->controls.count = kept;
    EACH (use, node->operands)
        follows |= (*use)->value && (*use)->value->producer && matters[(*use)->value->producer->id];
    return follows || kept > 0;
}

/* Among dataflow branches a control edge also says which branch a node is in. */
static void drop_idle_edges(Graph *graph, Arena *scratch)
{
    if (graph->branches)
        return;
    bool *matters = NEW_ARRAY(scratch, bool, graph->node_limit);
    EACH_NODE (node, graph)
        matters[node->id] = keep_edges_from(node, matters) || changes_state_within(node);
    keep_edges_from(graph->sink, matters);
}

void drop_idle_nodes(Model *model, Arena *scratch)
{
    Graphs graphs = model_graphs(model, scratch);
    EACH (graph, graphs) {
        drop_idle_edges(*graph, scratch);
        const bool *needed = graph_needed(*graph, scratch);
        EACH_NODE (node, *graph) {
            if (needed[node->id] || node->op == OP_INPUT || node->pinned)
                continue;
            EACH (result, node->results)
                value_replace(*result, NULL);
            if (node->done)
                value_replace(node->done, NULL);
            node_remove(node);
        }
    }
}

static void freeze_variable(Node *node)
{
    const Tensor *initial = attr_tensor(node, "initial");
    if (!initial)
        return;
    node_become(node, OP_CONST);
    node_result(node, 0)->fact = (Fact){initial->type, initial};
}

static void read_as_tensor(Node *node)
{
    node->op = node->op == OP_READ_VARIABLE ? OP_IDENTITY : OP_GATHER;
    node->record = NULL;
    node_mark_edited(node);
}

static bool is_unset_variable(const Node *node)
{
    return node->op == OP_VAR_HANDLE && !attr_tensor(node, "initial");
}

static bool is_handle_input(const Node *input)
{
    return node_result(input, 0)->fact.type.dtype == DT_RESOURCE;
}

/* All of them or none, since one body may be handed any. */
static void freeze_variables(PassRun *run)
{
    const Graph *main = run->model->main;
    if (graph_has(main, changes_state) || graph_has(main, is_unset_variable))
        return;
    EACH (input, main->inputs)
        if (is_handle_input(*input))
            return;
    Graphs graphs = model_graphs(run->model, run->scratch);
    EACH (graph, graphs) {
        EACH_NODE (node, *graph) {
            EACH (result, node->results)
                if ((*result)->fact.type.dtype == DT_RESOURCE || node->op == OP_VARIABLE)
                    (*result)->declared = NULL;
            if (node->op == OP_VARIABLE || node->op == OP_VAR_HANDLE) {
                freeze_variable(node);
                pass_count(run, "variables frozen", 1);
            } else if (node->op == OP_READ_VARIABLE || node->op == OP_GATHER_VARIABLE) {
                read_as_tensor(node);
            }
        }
    }
}

/* TensorFlow asks only for the placeholders that a run needs, and ONNX Runtime for all. */
static Status drop_unread_inputs(PassRun *run)
{
    Graph *main = run->model->main;
    Feeds feeds;
    TRY(inputs_bind(&feeds, run->options->inputs, run->model, NULL, 0, run->scratch, run->err));
    bool *given = NEW_ARRAY(run->scratch, bool, main->node_limit);
    EACH (feed, feeds.all)
        given[feed->input->id] = true;
    int kept = 0;
    EACH (input, main->inputs) {
        if (node_is_read(*input) || given[(*input)->id])
            main->inputs.at[kept++] = *input;
        else
            node_remove(*input);
    }
    main->inputs.count = kept;
    return GOPT_OK;
}

Status detach_pass(PassRun *run)
{
    Graphs graphs = model_graphs(run->model, run->scratch);
    EACH (graph, graphs) {
        graph_mark_edited(*graph); /* or the manager would drop a copy that only lost its pins */
        (*graph)->interface_pinned = (*graph)->stays_apart = false;
        EACH_NODE (node, *graph)
            node->pinned = false;
    }
    drop_idle_nodes(run->model, run->scratch);
    if (run->model->format != FORMAT_TENSORFLOW)
        return GOPT_OK;
    TRY(drop_unread_inputs(run));
    drop_idle_nodes(run->model, run->scratch); /* the defaults of those inputs */
    freeze_variables(run);
    return GOPT_OK;
}

/* What goes into a node's bodies without being read there, and what comes out without being read. */
#include "graph/edit.h"
#include "rewriters/cleanup/steps.h"
#include "rewriters/rules/effects.h"

#include <string.h>

static bool is_choice_or_call(const Node *node)
{
    return node->op == OP_IF || node->op == OP_CASE || node->op == OP_CALL;
}

/* TensorFlow's records tell what we cannot of variables and strings, by their position. */
static bool may_change(const Node *node)
{
    if (!op_is(node->op, NESTS) || node->pinned)
        return false;
    EACH (body, node->bodies)
        if ((*body)->interface_pinned)
            return false;
    EACH (use, node->operands)
        if (node->graph->model->format == FORMAT_TENSORFLOW && (*use)->value &&
            dtype_size((*use)->value->fact.type.dtype) == 0)
            return false;
    return true;
}

static bool is_input_unread(const Node *node, int back)
{
    EACH (body, node->bodies) {
        const Node *input = (*body)->inputs.at[(*body)->inputs.count - back];
        if (node_is_read(input) || input->pinned)
            return false;
    }
    return true;
}

/* Inputs and operands line up at their ends. */
static int trim_inputs(Node *node, const Gates *gates)
{
    int trimmed = 0;
    for (int back = is_choice_or_call(node) ? node->bodies.at[0]->inputs.count : node->captures; back > 0;
         back--) {
        int slot = node->operands.count - back;
        if (!is_input_unread(node, back) || is_gated(gates, node_operand(node, slot)))
            continue;
        node_remove_body_input(node, back);
        trimmed++;
    }
    return trimmed;
}

static void remove_output(Graph *body, int index)
{
    const char **name = &body->output_names.at[index];
    node_remove_operand(body->sink, index);
    memmove((void *)name, (void *)(name + 1), (--body->output_names.count - index) * sizeof *name);
}

/* A TensorFlow output is known by its port, and a node without a name by its first result. */
static int trim_results(Node *node)
{
    EACH (result, node->results)
        if (dtype_size((*result)->fact.type.dtype) == 0 ||
            (node->graph->model->format == FORMAT_TENSORFLOW && is_model_output(*result)))
            return 0;
    int count = node->results.count, kept = 0;
    EACH (result, node->results) {
        if ((*result)->uses || (kept == 0 && (!*node->name || (*result)->port == count - 1))) {
            (*result)->port = kept;
            node->results.at[kept++] = *result;
            continue;
        }
        EACH (body, node->bodies)
            remove_output(*body, kept);
        node_mark_edited(node);
    }
    node->results.count = kept;
    return count - kept;
}

void trim_interfaces(Cleaner *cleaner)
{
    Gates gates = find_gates(cleaner->graph, cleaner->scratch);
    const bool *needed = graph_needed(cleaner->graph, cleaner->scratch);
    EACH_NODE (node, cleaner->graph) {
        if (!needed[node->id] || !may_change(node))
            continue;
        pass_count(cleaner->run, "unused inputs and results of bodies",
                   trim_inputs(node, &gates) + (is_choice_or_call(node) ? trim_results(node) : 0));
    }
}

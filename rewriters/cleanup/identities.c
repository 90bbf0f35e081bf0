/* Identities that do nothing: their readers read the operand instead. */
#include "graph/edit.h"
#include "rewriters/cleanup/steps.h"
#include "rewriters/rules/effects.h"

#include <string.h>

/* Otherwise settling the model would put an Identity back. Random streams go by the names of their nodes and
 * of the nodes around those. */
static bool can_take_output_name(const Value *value)
{
    const Node *node = value->producer;
    return node && node->graph->model->format != FORMAT_TENSORFLOW && node->op != OP_INPUT &&
           node->op != OP_CONST && !op_is(node->op, RANDOM) && (*node->name || !node->bodies.count) &&
           !node->pinned && !is_model_output(value);
}

/* One may take a snapshot of a variable, copy to another device, or stop a gradient. */
static bool does_nothing(const Node *identity, const Value *source)
{
    const Node *producer = source->producer;
    if (may_be_reference(source) || (attr_int(identity, "blocks_gradient") && !source->fact.constant))
        return false;
    return !producer || !*identity->device || producer->op == OP_INPUT ||
           strcmp(identity->device, producer->device) == 0;
}

static bool bypass(Value *result, Value *source)
{
    bool bypassed = false;
    EACH_USE (use, result) {
        const Node *reader = use->reader;
        if (reader->op == OP_RETURN && !reader->graph->owner && !can_take_output_name(source))
            continue;
        use_set(use, source);
        bypassed = true;
    }
    return bypassed;
}

/* A literal is written once for each reader. */
static bool is_shared_literal(const Value *source, const Value *result)
{
    return !source->producer && result->uses && result->uses->next;
}

void bypass_identities(Cleaner *cleaner)
{
    Gates gates = find_gates(cleaner->graph, cleaner->scratch);
    int64_t count = 0;
    EACH_NODE (node, cleaner->graph) {
        if (node->op != OP_IDENTITY || node->pinned || node->controls.count > 0)
            continue;
        /* With several operands, each result waits for them all. */
        if (node->results.count > 1 && is_gated(&gates, node_result(node, 0)))
            continue;
        for (int port = 0; port < node->results.count; port++) {
            Value *source = node_operand(node, port), *result = node_result(node, port);
            if (does_nothing(node, source) && !is_shared_literal(source, result))
                count += bypass(result, source);
        }
    }
    pass_count(cleaner->run, "identities", count);
}

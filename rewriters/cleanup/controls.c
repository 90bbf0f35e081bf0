/* Control edges that order nothing. */
#include "rewriters/cleanup/steps.h"
#include "rewriters/rules/effects.h"

/* `awaited` holds, by id, the last node that was seen to wait for each. A Merge needs only one of its
 * operands, and a Switch's result says more than that it is done. */
static int prune(Node *node, const Gates *gates, const Node **awaited)
{
    for (int slot = 0; node->op != OP_MERGE && node->op != OP_RETURN && slot < node->operands.count; slot++) {
        const Value *value = node_operand(node, slot);
        /* A function's data may be there before its effects are. */
        if (value && value->producer && !op_is(value->producer->op, BRANCHES | NESTS) &&
            !value_is(value, OP_OPAQUE))
            awaited[value->producer->id] = node;
    }
    int count = node->controls.count, kept = 0;
    EACH (use, node->controls) {
        const Value *done = (*use)->value;
        if (is_gated(gates, done) && awaited[done->producer->id] != node) {
            awaited[done->producer->id] = node;
            node->controls.at[kept++] = *use;
        } else {
            use_set(*use, NULL);
        }
    }
    node->controls.count = kept;
    return count - kept;
}

void prune_controls(Cleaner *cleaner)
{
    Graph *graph = cleaner->graph;
    Gates gates = find_gates(graph, cleaner->scratch);
    const Node **awaited = NEW_ARRAY(cleaner->scratch, const Node *, graph->node_limit);
    int64_t pruned = 0;
    EACH_NODE (node, graph)
        if (node->controls.count > 0)
            pruned += prune(node, &gates, awaited);
    if (graph->owner) /* callers run the main graph's by name */
        pruned += prune(graph->sink, &gates, awaited);
    pass_count(cleaner->run, "control edges", pruned);
}

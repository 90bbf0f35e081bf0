#include "graph/census.h"

#include "graph/shape.h"

#include <string.h>

int64_t model_node_count(const Model *model, Arena *scratch)
{
    int64_t count = 0;
    Graphs graphs = model_graphs(model, scratch);
    EACH (graph, graphs)
        count += (*graph)->node_limit - 1;
    return count;
}

Nodes model_needed_nodes(const Model *model, Arena *arena)
{
    Nodes nodes = {0};
    Graphs graphs = {0};
    PUSH(arena, graphs, model->main);
    for (int i = 0; i < graphs.count; i++) {
        const bool *needed = graph_needed(graphs.at[i], arena);
        EACH_NODE (node, graphs.at[i]) {
            if (!needed[node->id])
                continue;
            PUSH(arena, nodes, node);
            EACH (body, node->bodies)
                PUSH(arena, graphs, *body);
        }
    }
    return nodes;
}

bool transpose_perm(const Node *node, Perm *perm)
{
    int rank = node_operand(node, 0)->fact.type.rank;
    const Tensor *given = node_operand(node, 1) ? node_operand(node, 1)->fact.constant : NULL;
    if (given && given->type.dtype == DT_I64 && given->type.rank == 1 && given->type.dims[0] == rank)
        return perm_from_ints(perm, given->data, rank); /* the usual case, which passes ask about often */
    Entries axes = {.count = rank, .known = rank != RANK_UNKNOWN};
    for (int axis = 0; axis < rank; axis++)
        axes.at[axis] = rank - 1 - axis;
    if (node_operand(node, 1) && !fact_entries(&node_operand(node, 1)->fact, &axes))
        return false;
    return axes.known && (rank == RANK_UNKNOWN || rank == axes.count) &&
           perm_from_ints(perm, axes.at, axes.count);
}

static bool varies(const Node *node, const bool *varying)
{
    if (node->op == OP_INPUT)
        return !node_result(node, 0)->fact.constant;
    bool found = op_is(node->op, STATEFUL | NESTS | BRANCHES);
    EACH (use, node->operands)
        found |= (*use)->value && (*use)->value->producer && varying[(*use)->value->producer->id];
    return found;
}

Nodes model_transposes(const Model *model, Arena *arena)
{
    Nodes transposes = {0}, needed = model_needed_nodes(model, arena);
    bool *varying = NULL;
    for (int i = 0; i < needed.count; i++) {
        const Node *node = needed.at[i];
        if (i == 0 || node->graph != needed.at[i - 1]->graph)
            varying = NEW_ARRAY(arena, bool, node->graph->node_limit);
        varying[node->id] = varies(node, varying);
        Perm perm;
        if (node->op == OP_TRANSPOSE && varying[node->id] &&
            (!transpose_perm(node, &perm) || perm_moves_data(perm, &node_operand(node, 0)->fact.type)))
            PUSH(arena, transposes, node);
    }
    return transposes;
}

int64_t value_bytes(const Value *value)
{
    int64_t bytes = type_bytes(&value->fact.type);
    return bytes >= 0 ? bytes : value->example_bytes;
}

int64_t stored_bytes(const Model *model, const Tensor *tensor)
{
    size_t bytes = tensor_bytes(tensor), step = dtype_size(tensor->type.dtype);
    bool is_uniform = model->format == FORMAT_TENSORFLOW && bytes > step &&
                      memcmp(tensor->data, (const char *)tensor->data + step, bytes - step) == 0;
    return (int64_t)(is_uniform ? step : bytes);
}

int64_t model_constant_bytes(const Model *model, Arena *scratch)
{
    int64_t bytes = 0;
    Graphs graphs = model_graphs(model, scratch);
    EACH (graph, graphs) {
        EACH_NODE (node, *graph) {
            if (node->op == OP_CONST)
                bytes += stored_bytes(model, node_result(node, 0)->fact.constant);
            EACH (use, node->operands)
                if ((*use)->value && !(*use)->value->producer)
                    bytes += stored_bytes(model, (*use)->value->fact.constant);
        }
    }
    return bytes;
}

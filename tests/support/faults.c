#include "support/faults.h"

#include "graph/census.h"

static bool has_axis(const Node *node)
{
    return (node->op == OP_SOFTMAX || node->op == OP_LOG_SOFTMAX || node->op == OP_CUM_SUM) &&
           node_operand(node, 0)->fact.type.rank > 1 && node_operand(node, 1)->fact.constant;
}

static bool has_bias(const Node *node)
{
    return (node->op == OP_CONV || node->op == OP_CONV_TRANSPOSE || node->op == OP_GEMM) &&
           node_operand(node, 2);
}

static bool has_ordered_operands(const Node *node)
{
    return node->op == OP_SUB || node->op == OP_DIV || node->op == OP_LESS;
}

static Node *first_that(bool (*fits)(const Node *node), const Model *model, Arena *scratch)
{
    Nodes nodes = model_needed_nodes(model, scratch);
    EACH (node, nodes)
        if (fits(*node))
            return (Node *)*node;
    return NULL;
}

Status plant_wrong_axis(PassRun *run)
{
    Node *node = first_that(has_axis, run->model, run->scratch);
    if (node) {
        int rank = node_operand(node, 0)->fact.type.rank;
        int64_t axis = tensor_int(node_operand(node, 1)->fact.constant, 0);
        node_set_operand(node, 1, literal_int(node->graph, (axis + rank + rank - 1) % rank));
    }
    return GOPT_OK;
}

Status plant_dropped_bias(PassRun *run)
{
    Node *node = first_that(has_bias, run->model, run->scratch);
    if (node)
        node_set_operand(node, 2, NULL);
    return GOPT_OK;
}

Status plant_swapped_operands(PassRun *run)
{
    Node *node = first_that(has_ordered_operands, run->model, run->scratch);
    if (node) {
        Value *first = node_operand(node, 0);
        node_set_operand(node, 0, node_operand(node, 1));
        node_set_operand(node, 1, first);
    }
    return GOPT_OK;
}

bool fault_fits(Status (*plant)(PassRun *run), const Model *model, Arena *scratch)
{
    return first_that(plant == plant_wrong_axis     ? has_axis
                      : plant == plant_dropped_bias ? has_bias
                                                    : has_ordered_operands,
                      model, scratch);
}

#include "rewriters/cleanup/evaluate.h"

#include "executor/reference/reference.h"
#include "graph/census.h"
#include "graph/edit.h"
#include "rewriters/rules/effects.h"

/* Runtimes and converters look for these around weights. */
static bool quantizes(Op op)
{
    return op == OP_QUANTIZE || op == OP_DEQUANTIZE || op == OP_FAKE_QUANT || op == OP_FAKE_QUANT_CHANNELS ||
           op == OP_FAKE_QUANT_SCALED;
}

bool node_may_fold(const Node *node)
{
    return node_is_pure(node) && !node->pinned && node->op != OP_IDENTITY && !quantizes(node->op) &&
           reference_kernel(node->op) != ref_none;
}

bool node_is_view(const Node *node)
{
    return reference_kernel(node->op) == ref_reshape;
}

bool evaluate_node(const Node *node, const Tensor *const *in, Tensor **out, Arena *arena)
{
    const Type *type = &node_result(node, 0)->fact.type;
    Perm perm;
    if (node_is_view(node) && type_count(type) == tensor_count(in[0]))
        *out = tensor_view(arena, *type, in[0]->data);
    else if (node->op == OP_TRANSPOSE && !attr_int(node, "conjugate") && transpose_perm(node, &perm) &&
             perm.rank == in[0]->type.rank)
        *out = tensor_permuted(arena, in[0], perm);
    else
        return reference_evaluate(node, in, out, arena, &(Error){0}) == GOPT_OK;
    return true;
}

Node *replace_by_constant(Value *value, const Tensor *tensor)
{
    Node *node = value->producer, *constant = node_new_const(node->graph, "", tensor);
    if (node->results.count == 1) {
        constant->name = node->name;
        node->name = "";
    }
    constant->device = node->device;
    node_result(constant, 0)->name = value->name;
    node_result(constant, 0)->example_bytes = type_bytes(&tensor->type);
    value->name = NULL;
    node_move_after(constant, node->previous);
    value_replace(value, node_result(constant, 0));
    return constant;
}

#include "rewriters/fusion/fuse_rules.h"

#include "graph/axes.h"
#include "graph/edit.h"
#include "graph/names.h"
#include "graph/shape.h"

#include <string.h>

bool is_free_constant(const Value *value)
{
    return value_is_fixed(value) && tensor_count(value->fact.constant) > 0 && !inherit_controls(NULL, value);
}

int unit_axis(const Node *node)
{
    const Value *axes = node_operand(node, 1);
    int rank = (node->op == OP_SQUEEZE ? node_operand(node, 0) : node_result(node, 0))->fact.type.rank;
    if (rank < 1 || !axes || !is_free_constant(axes) || tensor_count(axes->fact.constant) != 1)
        return -1;
    return (int)((tensor_int(axes->fact.constant, 0) + rank) % rank);
}

bool transposes_by(const Node *node, Perm *perm)
{
    Entries axes;
    return node->op == OP_TRANSPOSE && node_operand(node, 1) &&
           fact_entries(&node_operand(node, 1)->fact, &axes) && axes.known &&
           perm_from_ints(perm, axes.at, axes.count);
}

Node *build_like(Rewriter *rewriter, const Node *like, int count, Value *const *operands)
{
    Node *node = build_node(rewriter, like->op, count, operands);
    EACH (attr, like->attrs)
        attr_set(node, *attr);
    return node;
}

static bool is_among(Op op, const Op *ops, int count)
{
    while (count > 0 && ops[count - 1] != op)
        count--;
    return count > 0;
}

static bool rounds(const Node *node)
{
    static const Op ops[] = {OP_FLOOR, OP_CEIL,       OP_ROUND,    OP_SIGN,         OP_FLOOR_DIV,
                             OP_MOD,   OP_REM,        OP_QUANTIZE, OP_EQUAL,        OP_NOT_EQUAL,
                             OP_LESS,  OP_LESS_EQUAL, OP_GREATER,  OP_GREATER_EQUAL};
    if (node->op == OP_CAST || node->op == OP_CAST_LIKE)
        return !dtype_is_float(node_result(node, 0)->fact.type.dtype);
    return is_among(node->op, ops, COUNT_OF(ops));
}

static bool passes_elements_on(Op op)
{
    static const Op ops[] = {OP_IDENTITY,  OP_TRANSPOSE, OP_RESHAPE,       OP_FLATTEN,       OP_SQUEEZE,
                             OP_UNSQUEEZE, OP_SLICE,     OP_STRIDED_SLICE, OP_CROP,          OP_REVERSE,
                             OP_GATHER,    OP_CONCAT,    OP_STACK,         OP_SPLIT,         OP_UNSTACK,
                             OP_PAD,       OP_TILE,      OP_EXPAND,        OP_DEPTH_TO_SPACE};
    return op_is_pointwise(op) || is_among(op, ops, COUNT_OF(ops));
}

bool last_bit_counts(const Value *value)
{
    enum { MOST_FOLLOWED = 32 };
    const Value *found[MOST_FOLLOWED] = {value};
    for (int i = 0, count = 1; i < count; i++) {
        EACH_USE (use, found[i]) {
            if (rounds(use->reader))
                return true;
            if (!passes_elements_on(use->reader->op))
                continue;
            EACH (result, use->reader->results)
                if (count < MOST_FOLLOWED)
                    found[count++] = *result;
        }
    }
    return false;
}

bool target_has(const Rewriter *rewriter, Forms form)
{
    return rewriter->run->target->forms & form;
}

bool is_loose(const Rewriter *rewriter, const Node *node)
{
    for (int port = 1; port < node->results.count; port++)
        if (node_result(node, port)->uses)
            return false;
    return node->op != OP_RETURN && !node->pinned && node->controls.count == 0 &&
           !(node->done && node->done->uses) && strcmp(node->device, rewriter->root->device) == 0;
}

Node *loose_reader(const Rewriter *rewriter, const Value *value)
{
    const Use *use = value->uses;
    return use && !use->next && is_loose(rewriter, use->reader) ? use->reader : NULL;
}

static bool names_nodes(const Node *node)
{
    return node->graph->model->format == FORMAT_TENSORFLOW;
}

void rename_changed(Rewriter *rewriter, Node *node)
{
    const char *name = node->name;
    if (!rewriter->names.entries)
        rewriter->names = graph_names(rewriter->graph, rewriter->names.arena);
    node_claim_name(node, &rewriter->names, arena_printf(rewriter->arena, "%s/fused", node_label(node)));
    if (!names_nodes(node))
        node->name = name;
}

const char *known_name(const Value *value)
{
    return names_nodes(value->producer) ? value->producer->name : value->name;
}

void set_known_name(Value *value, const char *name)
{
    *(names_nodes(value->producer) ? &value->producer->name : &value->name) = name;
}

void bypass(Rewriter *rewriter, Node *node, int slot)
{
    value_replace(node_result(node, 0), node_operand(node, slot));
    edited_root(rewriter, node_result(node, 0));
}

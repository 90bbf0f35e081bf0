#include "rewriters/fusion/fuse_rules.h"

#include "graph/edit.h"
#include "graph/names.h"
#include "graph/shape.h"

#include <string.h>

bool is_free_constant(const Value *value)
{
    return value->fact.constant && tensor_count(value->fact.constant) > 0 && !inherit_controls(NULL, value);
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

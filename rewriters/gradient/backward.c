#include "rewriters/gradient/backward.h"

#include "rewriters/fusion/spell.h"

Value *take(Backward *b, int port)
{
    if (port >= b->result_count)
        return NULL;
    Value *gradient = b->results[port];
    b->results[port] = NULL;
    return gradient;
}

bool wants(const Backward *b, int slot)
{
    return slot < b->node->operands.count && b->operands[slot].wanted;
}

void give(Backward *b, int slot, Value *gradient)
{
    if (wants(b, slot))
        b->operands[slot] = (struct OperandGradient){true, true, gradient};
}

Status refuse(const Backward *b, const char *reason)
{
    return FAIL(b->rewriter.run->err, GOPT_UNSUPPORTED, "%s has no gradient: %s", node_text(b->node).chars,
                reason);
}

Status need_rank(const Backward *b, const Value *value)
{
    return rank_of(value) == RANK_UNKNOWN ? refuse(b, "its rank is unknown; freeze the model's shapes")
                                          : GOPT_OK;
}

Node *with_attributes(Node *node, const Node *from)
{
    EACH (attr, from->attrs)
        if (op_has_attribute(node->op, attr->name))
            attr_set(node, *attr);
    return node;
}

Node *again_on(Backward *b, Op op, Value *first)
{
    Node *node = NODE_ALIKE(b, op, first);
    for (int slot = 1; slot < b->node->operands.count; slot++)
        node_add_operand(node, operand_at(b, slot));
    return node;
}

Value *ensure_result(Backward *b, Node *node, int port)
{
    bool names_values = node->graph->model->format != FORMAT_TENSORFLOW;
    Arena *arena = b->rewriter.arena;
    if (node->results.count <= port) {
        while (node->results.count <= port)
            node_add_result(node);
        node_mark_edited(node);
        infer_results(node, arena);
    }
    EACH (result, node->results)
        if (names_values && !((*result)->name && *(*result)->name))
            (*result)->name = table_claim(&b->rewriter.names, arena,
                                          arena_printf(arena, "%s_%d", node_label(node), (*result)->port));
    return node_result(node, port);
}

Value *formula(Backward *b, const char *text, const struct Binding *names, int count)
{
    Match match = {0};
    while (match.name_count < count)
        match.names[match.name_count++] = *names++;
    return emit_formula(&b->rewriter, text, &match);
}

Value *number_like(Backward *b, const Value *like, double number)
{
    return emit_scalar(&b->rewriter, like->fact.type.dtype, number);
}

Value *scaled(Backward *b, Value *value, double factor)
{
    return factor == 1 ? value : APPLY(b, OP_MUL, value, number_like(b, value, factor));
}

Value *cast_to(Backward *b, Value *value, DType dtype)
{
    if (value->fact.type.dtype == dtype)
        return value;
    Node *cast = NODE(b, OP_CAST, value);
    attr_set_string(cast, "to", dtype_name(dtype));
    return built(cast);
}

Value *contents_of(Backward *b, Value *value)
{
    return value->fact.type.dtype == DT_RESOURCE ? APPLY(b, OP_READ_VARIABLE, value) : value;
}

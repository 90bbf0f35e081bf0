#include "graph/edit.h"

#include <string.h>

const Value *value_before_gates(const Value *value)
{
    while (value_is(value, OP_SWITCH) || value_is(value, OP_SWITCH_N) || value_is(value, OP_ENTER))
        value = node_operand(value->producer, 0);
    return value;
}

bool value_is_reference(const Value *value)
{
    value = value_before_gates(value);
    return value_is(value, OP_VARIABLE) || value_is(value, OP_ASSIGN);
}

void node_copy_controls(Node *node, const Node *from)
{
    EACH (use, from->controls)
        if ((*use)->value)
            node_add_control(node, (*use)->value->producer);
}

bool inherit_controls(Node *node, const Value *known)
{
    bool found = false;
    while (known && known->producer) {
        Node *source = known->producer;
        if (source->op != OP_IDENTITY && source->op != OP_CONST && source->op != OP_INPUT) {
            /* Computed: where there are dataflow branches, it may be what keeps `node` in one. */
            if (node && source->graph->branches)
                node_add_control(node, source);
            return found || source->graph->branches;
        }
        found |= source->controls.count > 0;
        if (node)
            node_copy_controls(node, source);
        known = source->op == OP_IDENTITY ? node_operand(source, known->port) : NULL;
    }
    return found;
}

void node_set_constant(Node *node, int slot, const Tensor *tensor)
{
    inherit_controls(node, node_operand(node, slot));
    node_set_operand(node, slot, literal_new(node->graph, tensor));
}

Node *sole_const_behind(const Value *value)
{
    for (; value->producer && !value->producer->pinned && value->uses && !value->uses->next;
         value = node_operand(value->producer, value->port))
        if (!value_is(value, OP_IDENTITY))
            return value_is(value, OP_CONST) ? value->producer : NULL;
    return NULL;
}

void replace_const_behind(Value *value, const Tensor *tensor)
{
    for (;; value = node_operand(value->producer, value->port)) {
        value->fact = (Fact){tensor->type, tensor};
        value->declared = NULL;
        if (value_is(value, OP_CONST))
            break;
    }
    node_mark_edited(value->producer);
}

Node *node_new_like(const Node *like, Op op, Value *operand, Type type)
{
    Node *node = node_new(like->graph, op, "", 1);
    node->device = like->device;
    node_result(node, 0)->fact.type = type;
    node_add_operand(node, operand);
    return node;
}

void node_move_waiters(Node *from, Node *to)
{
    if (!from->done)
        return;
    EACH_USE (use, from->done) {
        node_add_control(use->reader, to);
        use_set(use, NULL);
    }
}

bool is_model_output(const Value *value)
{
    EACH_USE (use, value)
        if (use->reader->op == OP_RETURN)
            return !use->reader->graph->owner;
    return false;
}

void node_remove_operand(Node *node, int slot)
{
    use_set(node->operands.at[slot], NULL);
    for (node->operands.count--; slot < node->operands.count; slot++) {
        node->operands.at[slot] = node->operands.at[slot + 1];
        node->operands.at[slot]->slot = slot;
    }
    node_mark_edited(node);
}

void node_remove_body_input(Node *node, int back)
{
    node_remove_operand(node, node->operands.count - back);
    node->captures -= back <= node->captures;
    EACH (body, node->bodies) {
        Node **input = &(*body)->inputs.at[(*body)->inputs.count-- - back];
        node_remove(*input);
        memmove((void *)input, (void *)(input + 1), (back - 1) * sizeof *input);
    }
}

void node_become(Node *node, Op op)
{
    EACH (use, node->operands)
        use_set(*use, NULL);
    node->operands.count = node->attrs.count = node->bodies.count = node->captures = 0;
    node->op = op;
    node->record = NULL;
    node_mark_edited(node);
}

bool node_can_go(const Node *node)
{
    return !node_is_read(node) && !node->pinned && node->op != OP_INPUT &&
           !op_is(node->op, STATEFUL | NESTS | BRANCHES);
}

static bool is_orphan(const Node *node, const bool *was_needed, int limit)
{
    return node->graph && (node->id >= limit || was_needed[node->id]) && node_can_go(node);
}

void remove_orphans(Graph *graph, const bool *was_needed, int limit, Arena *scratch)
{
    LIST(Node *) pending = {0};
    EACH_NODE (node, graph)
        if (is_orphan(node, was_needed, limit))
            PUSH(scratch, pending, node);
    while (pending.count > 0) {
        Node *node = pending.at[--pending.count];
        if (!is_orphan(node, was_needed, limit))
            continue;
        for (int edge = 0; edge < node_edge_count(node); edge++)
            if (node_edge(node, edge) && node_edge(node, edge)->producer)
                PUSH(scratch, pending, node_edge(node, edge)->producer);
        node_remove(node);
    }
}

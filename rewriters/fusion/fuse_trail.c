#include "rewriters/fusion/fuse_trail.h"

#include "graph/axes/rules.h"
#include "graph/edit.h"
#include "graph/shapes/pointwise.h"
#include "rewriters/fusion/fuse_affine.h"

Trail trail_start(Value *image, const Window *window)
{
    Trail trail = {image, {0, window->channels_last ? window->spatial + 1 : 1}};
    for (int i = 0; i < MAX_SPATIAL; i++)
        trail.axis[FIRST_SPATIAL + i] = i >= window->spatial ? GONE : i + (window->channels_last ? 1 : 2);
    return trail;
}

static void drop_axis(Trail *trail, int dropped)
{
    for (int i = 0; i < IMAGE_AXES; i++)
        trail->axis[i] = trail->axis[i] == dropped ? GONE : trail->axis[i] - (trail->axis[i] > dropped);
}

/* `dropping` is the op that loses an axis in the direction of travel. */
static bool cross_mover(Trail *trail, const Node *node, Op dropping)
{
    Perm perm;
    if (node->op == dropping && unit_axis(node) >= 0) {
        drop_axis(trail, unit_axis(node));
        return true;
    }
    if (!transposes_by(node, &perm))
        return false;
    perm = dropping == OP_SQUEEZE ? perm_inverse(perm) : perm;
    for (int i = 0; i < IMAGE_AXES; i++)
        trail->axis[i] = trail->axis[i] == GONE ? GONE : perm.axis[trail->axis[i]];
    return true;
}

/* Else a copy of the transpose would be one more. */
static bool serves_one_purpose(const Value *value)
{
    EACH_USE (use, value)
        if (value->uses->next && !op_is(use->reader->op, CONVOLVES))
            return false;
    return true;
}

Node *trail_back(Trail *trail, const Rewriter *rewriter)
{
    for (Node *node; (node = trail->value->producer) && is_loose(rewriter, node);) {
        if (node->op == OP_TRANSPOSE && !serves_one_purpose(trail->value))
            return NULL;
        if (trail->count == LONGEST_TRAIL || !cross_mover(trail, node, OP_UNSQUEEZE))
            return node_operand(node, 0) && value_is_reference(node_operand(node, 0)) ? NULL : node;
        trail->nodes[trail->count++] = node;
        trail->value = node_operand(node, 0);
    }
    return NULL;
}

static bool treats_positions_alike(Node *node, const Trail *trail)
{
    Step step;
    if (step_read(&step, node))
        return step.axis == ALL_CHANNELS || step.axis == trail->axis[CHANNELS];
    int rank = trail->value->fact.type.rank;
    if (!op_is_pointwise(node->op) || node_result(node, 0)->fact.type.rank != rank)
        return false;
    EACH (use, node->operands) {
        const Value *other = (*use)->value;
        if (!other || other == trail->value)
            continue;
        if (!value_is_fixed(other))
            return false;
        Type form = broadcast_form(node, &other->fact.type, rank);
        for (int i = 0; i < form.rank; i++)
            if (form.dims[i] != 1 && i + rank - form.rank != trail->axis[CHANNELS])
                return false;
    }
    return true;
}

Node *trail_on(Trail *trail, const Rewriter *rewriter)
{
    for (Node *node; (node = loose_reader(rewriter, trail->value));) {
        if (trail->count == LONGEST_TRAIL ||
            !(treats_positions_alike(node, trail) || cross_mover(trail, node, OP_SQUEEZE)))
            return node;
        trail->nodes[trail->count++] = node;
        trail->value = node_result(node, 0);
    }
    return NULL;
}

Value *trail_rebuild(const Trail *trail, Rewriter *rewriter)
{
    Value *value = trail->value;
    for (int i = trail->count - 1; i >= 0; i--)
        value = built(
            build_like(rewriter, trail->nodes[i], 2, (Value *[]){value, node_operand(trail->nodes[i], 1)}));
    return value;
}

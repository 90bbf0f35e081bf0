/* Axis rules for ops that give some axes a meaning by their place, or by an attribute. */
#include "graph/axes/rules.h"

#include "graph/edit.h"

static void mirror_band(const AxisMap *map, Perm order)
{
    Node *node = map->node;
    Value *bound = node_operand(node, 1);
    if (order.axis[order.rank - 1] == order.rank - 1)
        return;
    if (node->op == OP_BAND_PART) {
        node_set_operand(node, 1, node_operand(node, 2));
        node_set_operand(node, 2, bound);
        return;
    }
    attr_set_int(node, "upper", !attr_int(node, "upper"));
    if (bound)
        node_set_constant(node, 1,
                          tensor_int_scalar(node_arena(node), DT_I64, -tensor_int(bound->fact.constant, 0)));
}

/* The matrices stay last. They may be transposed if the band can be mirrored. */
bool axes_band(AxisMap *map)
{
    if (!keep_rank(map))
        return false;
    map->barriers = 1U << (map->letters - 2);
    map->remap = mirror_band;
    const Value *diagonal = map->node->op == OP_TRILU ? node_operand(map->node, 1) : NULL;
    if (diagonal && (!diagonal->fact.constant || tensor_int(diagonal->fact.constant, 0) == INT64_MIN))
        map->barriers |= map->barriers << 1;
    return true;
}

/* A negative one names no axis. */
static void renumber(Node *node, const char *name, Perm order)
{
    int64_t axis = attr_int(node, name);
    if (axis >= 0 && axis < order.rank)
        attr_set_int(node, name, perm_inverse(order).axis[axis]);
}

static void renumber_batch_and_time(const AxisMap *map, Perm order)
{
    renumber(map->node, "batch_axis", order);
    renumber(map->node, "time_axis", order);
}

bool axes_reverse_sequence(AxisMap *map)
{
    if (map->node->graph->model->format == FORMAT_ONNX) /* it has the two in front */
        map->barriers = 1U << 2;
    map->remap = renumber_batch_and_time;
    return keep_rank(map);
}

static void renumber_axis(const AxisMap *map, Perm order)
{
    renumber(map->node, "axis", order);
}

bool axes_by_attribute(AxisMap *map)
{
    map->remap = renumber_axis;
    return keep_rank(map);
}

bool axes_but_last(AxisMap *map)
{
    Letters all = keep_rank(map);
    map->barriers = all ^ all >> 1;
    return true;
}

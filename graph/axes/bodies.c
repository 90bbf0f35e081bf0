/* The axis rule of the nodes with bodies. Each operand, result or loop state is a part, which takes one order
 * outside and in every body. */
#include "graph/axes/rules.h"

#include "graph/shapes/scan.h"

static void map_input(AxisMap *map, const Graph *body, int index, Letters letters)
{
    map_port(map, body->inputs.at[index], true, 0, AXES_DATA, letters);
}

static void map_output(AxisMap *map, const Graph *body, int index, Letters letters)
{
    map_port(map, body->sink, false, index, AXES_DATA, letters);
}

static void map_result(AxisMap *map, int port, Letters letters)
{
    if (port < map->node->results.count)
        map_port(map, map->node, true, port, AXES_DATA, letters);
}

static int loop_states(const Node *loop)
{
    return loop->operands.count - 2 - loop->captures;
}

/* The axis that a Scan slices or stacks along keeps its place, and the body lacks it. */
static bool fix_scan_axis(AxisMap *map, const char *list, int index)
{
    int axis = scan_axis(map->node, list, index, map->letters);
    map->fixed = axis < 0 ? 0 : 1U << axis;
    return axis >= 0;
}

static bool map_scan_operand(AxisMap *map, int slot)
{
    const Graph *body = map->node->bodies.at[0];
    int scanned = slot - scan_states(map->node);
    Letters all = map_start(map, map_operand_type(map, slot)->rank);
    if (node_result(body->inputs.at[slot], 0)->fact.constant ||
        (scanned >= 0 && scanned < attr_int(map->node, "scanned") &&
         !fix_scan_axis(map, "input_axes", scanned)))
        return false;
    map_operand(map, slot, AXES_DATA, all);
    map_input(map, body, slot, all & ~map->fixed);
    if (scanned < 0) {
        map_output(map, body, slot, all);
        map_result(map, slot, all);
    }
    return true;
}

static bool map_scan_result(AxisMap *map, int port)
{
    int row = port - scan_states(map->node);
    Letters all = map_start(map, node_result(map->node, port)->fact.type.rank);
    if (row < 0 || !fix_scan_axis(map, "output_axes", row))
        return false;
    map_result(map, port, all);
    map_output(map, map->node->bodies.at[0], port, all & ~map->fixed);
    return true;
}

static bool map_incoming(AxisMap *map, int slot)
{
    const Node *node = map->node;
    if (node->op == OP_SCAN)
        return map_scan_operand(map, slot);
    const Graph *last = node->bodies.at[node->bodies.count - 1];
    int input = slot - (node->operands.count - last->inputs.count);
    if (input < (node->op == OP_LOOP ? 2 : 0) || node_result(last->inputs.at[input], 0)->fact.constant)
        return false;
    Letters all = map_start(map, node_result(last->inputs.at[input], 0)->fact.type.rank);
    map_operand(map, slot, AXES_DATA, all);
    EACH (body, node->bodies)
        map_input(map, *body, input, all);
    if (node->op == OP_WHILE) {
        map_output(map, last, slot, all);
        map_result(map, slot, all);
    } else if (node->op == OP_LOOP && slot - 2 < loop_states(node)) {
        map_output(map, last, slot - 1, all);
        map_result(map, slot - 2, all);
    }
    return true;
}

static bool map_outgoing(AxisMap *map, int port)
{
    const Node *node = map->node;
    if (node->op == OP_SCAN)
        return map_scan_result(map, port);
    bool is_rows = node->op == OP_LOOP; /* stacked along a new first axis */
    if (node->op == OP_WHILE || (is_rows && port < loop_states(node)))
        return false;
    Letters all = map_start(map, node_result(node, port)->fact.type.rank);
    map->fixed = is_rows;
    map_result(map, port, all);
    EACH (body, node->bodies)
        map_output(map, *body, port + is_rows, all & ~map->fixed);
    return true;
}

static void mark_edited(const AxisMap *map, Perm order)
{
    (void)order;
    node_mark_edited(map->node);
}

bool axes_bodies(AxisMap *map)
{
    EACH (body, map->node->bodies)
        if ((*body)->interface_pinned)
            return false;
    int operands = map->node->operands.count;
    map->remap = mark_edited;
    if (!(map->part < operands ? map_incoming(map, map->part) : map_outgoing(map, map->part - operands)))
        return false;
    EACH (port, map->ports)
        if (port_value(port)->fact.type.rank == RANK_UNKNOWN)
            return false;
    return true;
}

/* Building a node's axis map from its op's rule. */
#include "graph/axes/rules.h"

#include "graph/edit.h"

static AxisRule *const rules[OP_COUNT] = {
#define OP(id, name, signature, attributes, flags, shape, axes, ...) axes,
#include "graph/ops.def"
};

bool op_is_pointwise(Op op)
{
    return rules[op] == axes_broadcast || rules[op] == axes_first;
}

int node_axis_parts(const Node *node)
{
    AxisRule *rule = rules[node->op];
    if (rule == axes_pairwise || rule == axes_shape || rule == axes_first)
        return node->operands.count;
    if (rule == axes_bodies || rule == axes_einsum)
        return node->operands.count + node->results.count;
    return rule == axes_matmul ? 3 : rule == axes_transpose ? 2 : rule != axes_fixed;
}

/* Only numbers of a known type can be transposed, and rules must have got the ranks right. */
static bool port_is_sound(const AxisPort *port)
{
    const Value *value = port_value(port);
    if (!port_holds_data(port))
        return !value || value->fact.type.dtype != DT_UNKNOWN;
    const Type *type = &value->fact.type;
    return dtype_size(type->dtype) > 0 &&
           (type->rank == port->rank || (type->rank == RANK_UNKNOWN && port->role == AXES_DATA));
}

bool node_axis_map(AxisMap *map, Node *node, int part, Arena *arena)
{
    *map = (AxisMap){.node = node, .part = part, .arena = arena};
    if (!rules[node->op](map) || map->letters < 2)
        return false;
    EACH (port, map->ports)
        if (!port_is_sound(port))
            return false;
    return true;
}

Letters map_start(AxisMap *map, int letters)
{
    map->letters = letters >= 2 && letters <= MAX_RANK ? letters : 0;
    return first_letters(map->letters);
}

AxisPort *map_port(AxisMap *map, Node *node, bool is_result, int index, AxisRole role, Letters letters)
{
    AxisPort port = {node, index, is_result, role, .blocks = 1};
    for (int letter = 0; letter < map->letters; letter++)
        if (letters >> letter & 1)
            port.axes[port.rank++] = 1U << letter;
    PUSH(map->arena, map->ports, port);
    return &map->ports.at[map->ports.count - 1];
}

void map_operand(AxisMap *map, int slot, AxisRole role, Letters letters)
{
    if (node_operand(map->node, slot))
        map_port(map, map->node, false, slot, role, letters);
}

void map_results(AxisMap *map, Letters letters)
{
    for (int port = 0; port < map->node->results.count; port++)
        map_port(map, map->node, true, port, AXES_DATA, letters);
}

Letters keep_rank(AxisMap *map)
{
    Letters all = map_start(map, map_operand_type(map, 0)->rank);
    map_operand(map, 0, AXES_DATA, all);
    map_results(map, all);
    return all;
}

bool map_broadcast(AxisMap *map, int slot)
{
    if (!node_operand(map->node, slot))
        return true;
    const Type *type = map_operand_type(map, slot);
    if (type->rank == RANK_UNKNOWN || type->rank > map->letters)
        return false;
    Letters last = first_letters(map->letters) & ~first_letters(map->letters - type->rank);
    if (type_count(type) != 1 || type->rank == map->letters)
        map_operand(map, slot, type->rank == map->letters ? AXES_DATA : AXES_BROADCAST, last);
    return true;
}

bool known_axes(const Node *node, int slot, int rank, Letters *axes)
{
    Entries entries = {.known = true};
    *axes = 0;
    if (node_operand(node, slot) &&
        (!fact_entries(&node_operand(node, slot)->fact, &entries) || !entries.known))
        return false;
    for (int i = 0; i < entries.count; i++) {
        if (entries.at[i] < -rank || entries.at[i] >= rank)
            return false;
        *axes |= 1U << (entries.at[i] + rank) % rank;
    }
    return true;
}

void set_int_operand(Node *node, int slot, int count, const int64_t *values)
{
    DType dtype = node_operand(node, slot) ? node_operand(node, slot)->fact.type.dtype : DT_I64;
    node_set_constant(node, slot, tensor_int_vector(node_arena(node), dtype, count, values));
}

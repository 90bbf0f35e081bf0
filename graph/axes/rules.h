/* What axis rules are written with. */
#ifndef GRAPH_AXES_RULES_H
#define GRAPH_AXES_RULES_H

#include "graph/axes.h"
#include "graph/shape.h"

typedef bool AxisRule(AxisMap *map);

#define OP(id, name, signature, attributes, flags, shape, axes, ...) AxisRule axes;
#include "graph/ops.def"

static inline Letters first_letters(int count)
{
    return (Letters)((1U << count) - 1);
}

static inline const Type *map_operand_type(const AxisMap *map, int slot)
{
    return &node_operand(map->node, slot)->fact.type;
}

static inline const Type *map_result_type(const AxisMap *map)
{
    return &node_result(map->node, 0)->fact.type;
}

/* Gives the map that many letters, and returns them all. None if there is nothing to reorder. */
Letters map_start(AxisMap *map, int letters);

/* Each adds a port with one axis for each of the letters. An absent operand gets none. */
AxisPort *map_port(AxisMap *map, Node *node, bool is_result, int index, AxisRole role, Letters letters);
void map_operand(AxisMap *map, int slot, AxisRole role, Letters letters);
void map_results(AxisMap *map, Letters letters);
bool map_broadcast(AxisMap *map, int slot); /* false if its rank is unknown */

/* Starts a map in which operand 0 and the results have all the letters. */
Letters keep_rank(AxisMap *map);

/* The set of axes that an operand names, if it is known. */
bool known_axes(const Node *node, int slot, int rank, Letters *axes);

/* Replaces an operand by a vector of the same type of integers. */
void set_int_operand(Node *node, int slot, int count, const int64_t *values);

#endif

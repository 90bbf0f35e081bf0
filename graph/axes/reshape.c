/* Axis rules for reshapes. Both shapes are cut into common factors, and each factor is a letter. */
#include "graph/axes/rules.h"

#include "graph/edit.h"

/* The axes of one shape that are not yet matched, and what is left of their sizes. */
typedef struct {
    int first, last;
    Dim left[MAX_RANK];
} Side;

/* The axes that it is part of, on each side. */
typedef struct {
    unsigned axes[2];
    bool unit;
} Factor;

typedef struct {
    Side sides[2];
    Symbols *symbols;
    int count[2]; /* found from the front, and from the back */
    Factor factors[2][2 * MAX_RANK];
} Factoring;

static int next_axis(const Side *side, bool from_back)
{
    return side->first > side->last ? -1 : from_back ? side->last : side->first;
}

static void take(Side *side, bool from_back, Dim left)
{
    side->left[from_back ? side->last : side->first] = left;
    if (left == 1)
        *(from_back ? &side->last : &side->first) += from_back ? -1 : 1;
}

static bool match_one(Factoring *factoring, bool from_back, Factor *factor)
{
    Side *sides = factoring->sides;
    int axes[2] = {next_axis(&sides[0], from_back), next_axis(&sides[1], from_back)};
    *factor = (Factor){0};
    for (int side = 0; side < 2; side++) {
        if (axes[side] >= 0 && sides[side].left[axes[side]] == 1) {
            factor->axes[side] = 1U << axes[side];
            factor->unit = true;
            take(&sides[side], from_back, 1);
        }
    }
    if (factor->unit || axes[0] < 0 || axes[1] < 0)
        return factor->unit;

    for (int larger = 0; larger < 2; larger++) {
        Dim rest = dim_divide_exactly(factoring->symbols, sides[larger].left[axes[larger]],
                                      sides[!larger].left[axes[!larger]]);
        if (rest != DIM_UNKNOWN) {
            *factor = (Factor){{1U << axes[0], 1U << axes[1]}};
            take(&sides[larger], from_back, rest);
            take(&sides[!larger], from_back, 1);
            return true;
        }
    }
    return false;
}

/* What matches from neither end is one factor, whose axes stay together on both sides. */
static bool factor_shapes(Factoring *factoring)
{
    for (int from_back = 0; from_back < 2; from_back++)
        for (Factor factor; match_one(factoring, from_back, &factor);)
            factoring->factors[from_back][factoring->count[from_back]++] = factor;
    Factor middle = {0};
    for (int side = 0; side < 2; side++)
        for (int axis = factoring->sides[side].first; axis <= factoring->sides[side].last; axis++)
            middle.axes[side] |= 1U << axis;
    if (middle.axes[0] && middle.axes[1])
        factoring->factors[0][factoring->count[0]++] = middle;
    return !middle.axes[0] == !middle.axes[1];
}

static bool map_factors(AxisMap *map, const Type *from, const Type *to)
{
    Factoring factoring = {.symbols = &map->node->graph->model->symbols};
    for (int side = 0; side < 2; side++) {
        const Type *type = side ? to : from;
        factoring.sides[side].last = type->rank - 1;
        for (int axis = 0; axis < type->rank; axis++)
            if ((factoring.sides[side].left[axis] = type->dims[axis]) == 0)
                return false;
    }
    if (!factor_shapes(&factoring) || !map_start(map, factoring.count[0] + factoring.count[1]))
        return false;

    for (int side = 0; side < 2; side++) {
        AxisPort *port = map_port(map, map->node, side, 0, AXES_DATA, 0);
        port->rank = side ? to->rank : from->rank;
        for (int letter = 0; letter < map->letters; letter++) {
            bool from_back = letter >= factoring.count[0];
            const Factor *factor =
                &factoring.factors[from_back][from_back ? map->letters - 1 - letter : letter];
            map->unit |= factor->unit << letter;
            for (int axis = 0; axis < port->rank; axis++) {
                if (!(factor->axes[side] >> axis & 1))
                    continue;
                map->glued |= (port->axes[axis] != 0) << letter;
                port->axes[axis] |= 1U << letter;
            }
        }
    }
    return true;
}

static int unknown_sizes(const Type *type)
{
    int count = 0;
    for (int axis = 0; axis < type->rank; axis++)
        count += !dim_is_number(type->dims[axis]);
    return count;
}

static void spell_out_sizes(const AxisMap *map, Perm order)
{
    (void)order;
    const Type *type = map_result_type(map);
    int64_t sizes[MAX_RANK];
    for (int axis = 0; axis < type->rank; axis++)
        sizes[axis] = dim_is_number(type->dims[axis]) ? type->dims[axis] : -1;
    set_int_operand(map->node, 1, type->rank, sizes);
}

/* The sizes that a 0 copied are no longer at its place, so they are picked from the operand's shape. */
static void copy_sizes_at_run_time(const AxisMap *map, Perm order)
{
    Node *reshape = map->node;
    Value *operand = node_operand(reshape, 0), *given = node_operand(reshape, 1);
    Perm places = perm_inverse(port_perm(&map->ports.at[0], order)),
         perm = port_perm(&map->ports.at[1], order);
    int64_t picks[MAX_RANK];
    for (int axis = 0; axis < perm.rank; axis++) {
        int was = perm.axis[axis];
        picks[axis] = fact_element(&given->fact, was) == 0 ? places.axis[was] : places.rank + was;
    }
    Node *shape = node_new_like(reshape, OP_SHAPE, operand, TYPE_OF(DT_I64, places.rank));
    Node *all =
        node_new_like(reshape, OP_CONCAT, node_result(shape, 0), TYPE_OF(DT_I64, places.rank + perm.rank));
    node_add_operand(all, given);
    node_add_operand(all, literal_int(reshape->graph, 0));
    Node *pick = node_new_like(reshape, OP_GATHER, node_result(all, 0), given->fact.type);
    node_add_operand(pick, literal_ints(reshape->graph, perm.rank, picks));
    node_add_operand(pick, literal_int(reshape->graph, 0));
    node_set_operand(reshape, 1, node_result(pick, 0));
}

static bool copies_many_unknown_sizes(const AxisMap *map, const Entries *shape)
{
    int copies = 0;
    for (int axis = 1; axis < shape->count; axis++)
        copies += shape->at[axis] == 0;
    return copies > 0 && shape->known && unknown_sizes(map_result_type(map)) > 1 &&
           attr_int(map->node, "zero_copies") && node_operand(map->node, 1)->fact.type.dtype == DT_I64;
}

bool axes_reshape(AxisMap *map)
{
    const Type *from = map_operand_type(map, 0), *to = map_result_type(map);
    Entries shape;
    if (from->rank < 1 || to->rank < 1 || !fact_entries(&node_operand(map->node, 1)->fact, &shape) ||
        shape.count != to->rank || !map_factors(map, from, to))
        return false;
    if (copies_many_unknown_sizes(map, &shape)) {
        map->remap = copy_sizes_at_run_time;
        map->remap_comes_last = true;
        return true;
    }
    AxisPort sizes = map->ports.at[1];
    sizes.is_result = false;
    sizes.index = 1;
    sizes.role = AXES_LISTED;
    PUSH(map->arena, map->ports, sizes);

    /* A 0 copies the size at its place, so that place must stay, unless the size can be spelled out. */
    for (int axis = 0; axis < shape.count && attr_int(map->node, "zero_copies"); axis++) {
        if (shape.at[axis] != 0 && shape.at[axis] != DIM_UNKNOWN)
            continue;
        if (shape.known && unknown_sizes(to) <= 1) {
            map->remap = spell_out_sizes;
        } else if (axis < from->rank) {
            Letters both = map->ports.at[0].axes[axis] | sizes.axes[axis];
            map->fixed |= first_letters(32 - __builtin_clz(both));
        }
    }
    return true;
}

/* Its result has the same two axes in every order that fits, so only axes of size 1 move. */
bool axes_flatten(AxisMap *map)
{
    const Type *from = map_operand_type(map, 0);
    Letters all = map_start(map, from->rank);
    Entries axis;
    if (!fact_entries(&node_operand(map->node, 1)->fact, &axis) || !axis.known || axis.count != 1 ||
        axis.at[0] < -from->rank || axis.at[0] > from->rank)
        return false;
    map->barriers = 1U << (axis.at[0] < 0 ? axis.at[0] + from->rank : axis.at[0]);
    map->glued = all;
    for (int letter = 0; letter < map->letters; letter++)
        map->unit |= (from->dims[letter] == 1) << letter;
    map_operand(map, 0, AXES_DATA, all);
    return true;
}

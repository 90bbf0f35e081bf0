/* Axis rules for ops that keep, drop or add whole axes. */
#include "graph/axes/rules.h"

/* TensorFlow's kernels broadcast over at most this many runs of axes, and another order may have more runs.
 */
enum { TENSORFLOW_BROADCAST_RANK = 5 };

static Letters start_from_operand(AxisMap *map, int slot)
{
    Letters all = map_start(map, map_operand_type(map, slot)->rank);
    map_operand(map, slot, AXES_DATA, all);
    return all;
}

bool axes_fixed(AxisMap *map)
{
    (void)map;
    return false;
}

bool axes_broadcast(AxisMap *map)
{
    Letters all = map_start(map, map_result_type(map)->rank);
    bool broadcasts = false;
    for (int slot = 0; slot < map->node->operands.count; slot++) {
        if (!map_broadcast(map, slot))
            return false;
        const Value *operand = node_operand(map->node, slot);
        for (int axis = 0; operand && type_count(&operand->fact.type) != 1 && axis < map->letters; axis++)
            broadcasts |= operand->fact.type.rank != map->letters ||
                          operand->fact.type.dims[axis] != map_result_type(map)->dims[axis];
    }
    map_results(map, all);
    return !broadcasts || map->letters <= TENSORFLOW_BROADCAST_RANK ||
           map->node->graph->model->format != FORMAT_TENSORFLOW;
}

bool axes_pairwise(AxisMap *map)
{
    map_port(map, map->node, true, map->part, AXES_DATA, start_from_operand(map, map->part));
    return true;
}

/* The result follows the first operand; of the others only the type is read. */
bool axes_first(AxisMap *map)
{
    return map->part == 0 ? axes_pairwise(map) : start_from_operand(map, map->part);
}

bool axes_any_order(AxisMap *map)
{
    return start_from_operand(map, 0);
}

bool axes_switch(AxisMap *map)
{
    map_results(map, start_from_operand(map, 0));
    return true;
}

bool axes_merge(AxisMap *map)
{
    Letters all = map_start(map, map_result_type(map)->rank);
    for (int slot = 0; slot < map->node->operands.count; slot++)
        map_operand(map, slot, AXES_DATA, all);
    map_port(map, map->node, true, 0, AXES_DATA, all);
    return true;
}

bool axes_select(AxisMap *map)
{
    Letters all = start_from_operand(map, 1);
    int condition_rank = map_operand_type(map, 0)->rank;
    map_operand(map, 2, AXES_DATA, all);
    map_results(map, all);
    if (condition_rank == 1)
        map->fixed = 1;
    else if (condition_rank != 0)
        map_operand(map, 0, AXES_DATA, all);
    return condition_rank != RANK_UNKNOWN;
}

/* While it draws, the order of its elements matters. */
bool axes_dropout(AxisMap *map)
{
    const Value *training = node_operand(map->node, 2);
    if (training && (type_count(&training->fact.type) != 1 || fact_element(&training->fact, 0) != 0))
        return false;
    return axes_switch(map);
}

/* The axis in operand 1 and those after it stay behind the others. */
static bool keep_trailing(AxisMap *map)
{
    bool known = known_axes(map->node, 1, map->letters, &map->barriers);
    if (map->node->op == OP_HARDMAX) /* their order decides a tie */
        map->fixed = first_letters(map->letters) & ~(map->barriers - 1);
    return known;
}

static bool is_softmax_of_rows(const Node *node, int rank)
{
    Letters axis;
    return (node->op == OP_SOFTMAX || node->op == OP_LOG_SOFTMAX || node->op == OP_HARDMAX) && rank >= 2 &&
           known_axes(node, 1, rank, &axis) && axis == 1U << (rank - 1);
}

/* Runtimes fuse attention only with its softmax along the last axis. */
static bool weighs_rows(const Node *node)
{
    enum { FARTHEST = 4 };
    for (int steps = 0; node && steps < FARTHEST; steps++) {
        const Node *mover = NULL;
        EACH_USE (use, node_result(node, 0)) {
            Op op = use->reader->op;
            if (op == OP_MAT_MUL || op == OP_EINSUM)
                return true;
            if (op == OP_RESHAPE || op == OP_UNSQUEEZE || op == OP_TRANSPOSE)
                mover = use->reader;
        }
        node = mover;
    }
    return false;
}

bool axes_along(AxisMap *map)
{
    Letters all = start_from_operand(map, 0);
    map_results(map, all);
    bool of_rows = is_softmax_of_rows(map->node, map->letters);
    if (attr_int(map->node, "trailing") || (of_rows && map->node->op == OP_SOFTMAX && weighs_rows(map->node)))
        return keep_trailing(map);
    map->likes_last = of_rows && map_operand_type(map, 0)->dims[map->letters - 1] != 1;
    map_operand(map, 1, AXES_NAMED, all);
    return true;
}

bool axes_layer_norm(AxisMap *map)
{
    map_results(map, start_from_operand(map, 0));
    /* Runtimes want the scale to have exactly the normalized axes. */
    if (!keep_trailing(map) || !map->barriers)
        return false;
    for (int slot = 2; slot < map->node->operands.count; slot++)
        if (!map_broadcast(map, slot))
            return false;
    Letters normalized = first_letters(map->letters) & ~(map->barriers - 1);
    EACH (port, map->ports)
        if (port->role == AXES_BROADCAST && port->rank != __builtin_popcount(normalized))
            map->fixed |=
                port->rank < __builtin_popcount(normalized) ? normalized : first_letters(map->letters);
    return true;
}

bool axes_quantize(AxisMap *map)
{
    Letters all = start_from_operand(map, 0);
    map_results(map, all);
    if (attr_int(map->node, "block") > 0) {
        map_operand(map, 1, AXES_DATA, all);
        map_operand(map, 2, AXES_DATA, all);
    } else if (type_count(map_operand_type(map, 1)) == 1) {
        return true;
    }
    map_operand(map, 3, AXES_NAMED, all);
    return map_operand_type(map, 1)->rank != RANK_UNKNOWN;
}

/* The result lacks the axes that operand 1 names. */
static bool drop_named(AxisMap *map, Letters all, Letters when_empty)
{
    Letters dropped;
    if (!known_axes(map->node, 1, map->letters, &dropped))
        return false;
    if (dropped)
        map_operand(map, 1, AXES_NAMED, all);
    map_results(map, all & ~(dropped ? dropped : when_empty));
    return true;
}

bool axes_reduce(AxisMap *map)
{
    const Node *node = map->node;
    if (attr_int(node, "keep_dims"))
        return axes_along(map);
    Letters all = start_from_operand(map, 0);
    return drop_named(map, all, !node_operand(node, 1) || attr_int(node, "empty_is_all") ? all : 0);
}

bool axes_squeeze(AxisMap *map)
{
    Letters all = start_from_operand(map, 0), units = 0;
    for (int axis = 0; axis < map->letters; axis++)
        units |= (map_operand_type(map, 0)->dims[axis] == 1) << axis;
    return drop_named(map, all, units) && map_result_type(map)->rank != RANK_UNKNOWN;
}

bool axes_unstack(AxisMap *map)
{
    return map->node->results.count > 0 && drop_named(map, start_from_operand(map, 0), 0);
}

/* The last operand names axes of the result; with `adds`, the other operands lack them. */
static bool join(AxisMap *map, bool adds)
{
    int last = map->node->operands.count - 1;
    Letters all = map_start(map, map_result_type(map)->rank), added = 0;
    if (adds && !known_axes(map->node, last, map->letters, &added))
        return false;
    for (int slot = 0; slot < last; slot++)
        map_operand(map, slot, AXES_DATA, all & ~added);
    map_operand(map, last, AXES_NAMED, all);
    map_results(map, all);
    return true;
}

bool axes_concat(AxisMap *map)
{
    return join(map, false);
}

bool axes_stack(AxisMap *map)
{
    return join(map, true);
}

bool axes_one_hot(AxisMap *map)
{
    Letters all = map_start(map, map_result_type(map)->rank), hot;
    if (!known_axes(map->node, 2, map->letters, &hot))
        return false;
    map_operand(map, 0, AXES_DATA, all & ~hot);
    map_operand(map, 2, AXES_NAMED, all);
    map_results(map, all);
    return true;
}

/* Without an axis it flattens. */
bool axes_compress(AxisMap *map)
{
    map_operand(map, 2, AXES_NAMED, keep_rank(map));
    return node_operand(map->node, 2);
}

/* The indices' axes take the place of the gathered one, together and in their order. */
bool axes_gather(AxisMap *map)
{
    int rank = map_operand_type(map, 0)->rank, index_rank = map_operand_type(map, 1)->rank;
    Letters gathered;
    if (rank < 2 || index_rank == RANK_UNKNOWN || attr_int(map->node, "batch_dims") ||
        !known_axes(map->node, 2, rank, &gathered) || !gathered)
        return false;
    Letters all = map_start(map, rank + index_rank);
    map->glued = (first_letters(index_rank) * gathered) << 1;
    map_operand(map, 0, AXES_DATA, all & ~map->glued);
    map_operand(map, 2, AXES_NAMED, all & ~map->glued);
    map_results(map, all & ~gathered);
    return true;
}

static void ask_for_all_axes(const AxisMap *map, Perm order)
{
    (void)order;
    Node *shape = map->node;
    if (!attr_find(shape, "end") && attr_int(shape, "start") == 0)
        return;
    int64_t bounds[] = {attr_int(shape, "start"),
                        attr_find(shape, "end") ? attr_int(shape, "end") : map->letters};
    int64_t axes[MAX_RANK];
    int count = 0;
    for (int axis = 0; axis < map->letters; axis++)
        if (axis >= bounds[0] + (bounds[0] < 0 ? map->letters : 0) &&
            axis < bounds[1] + (bounds[1] < 0 ? map->letters : 0))
            axes[count++] = axis;
    attr_set_int(shape, "start", 0);
    attr_set_int(shape, "end", map->letters);

    Value *sizes = node_result(shape, 0);
    Node *pick = node_new(shape->graph, OP_GATHER, "", 1);
    node_result(pick, 0)->fact = sizes->fact;
    value_replace(sizes, node_result(pick, 0));
    sizes->fact = (Fact){TYPE_OF(sizes->fact.type.dtype, map->letters)};
    node_add_operand(pick, sizes);
    node_add_operand(pick, literal_ints(shape->graph, count, axes));
    node_add_operand(pick, literal_int(shape->graph, 0));
}

bool axes_shape(AxisMap *map)
{
    map_port(map, map->node, true, map->part, AXES_LISTED, start_from_operand(map, map->part));
    map->remap = ask_for_all_axes;
    return true;
}

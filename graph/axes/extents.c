/* Axis rules for ops whose operands give something for each axis: pads, bounds, repeats, sizes. */
#include "graph/axes/rules.h"

/* Every operand but the first lists the axes. */
bool axes_listed(AxisMap *map)
{
    Letters all = keep_rank(map);
    for (int slot = 1; slot < map->node->operands.count; slot++)
        map_operand(map, slot, AXES_LISTED, all);
    return true;
}

bool axes_fill(AxisMap *map)
{
    Letters all = map_start(map, map_result_type(map)->rank);
    map_operand(map, 0, AXES_LISTED, all);
    map_results(map, all);
    return true;
}

bool axes_pad(AxisMap *map)
{
    Letters all = keep_rank(map);
    int pads_rank = map_operand_type(map, 1)->rank;
    if (node_operand(map->node, 3)) {
        map_operand(map, 3, AXES_NAMED, all);
        return true;
    }
    if (pads_rank == RANK_UNKNOWN)
        pads_rank = map->node->graph->model->format == FORMAT_TENSORFLOW ? 2 : 1;
    map_port(map, map->node, false, 1, AXES_LISTED, all)->blocks = pads_rank == 1 ? 2 : 1;
    return true;
}

bool axes_center_crop_pad(AxisMap *map)
{
    bool names_axes = node_operand(map->node, 2);
    map_operand(map, names_axes ? 2 : 1, names_axes ? AXES_NAMED : AXES_LISTED, keep_rank(map));
    return !names_axes || type_count(map_operand_type(map, 2)) > 0;
}

static void lengthen_shape(const AxisMap *map, Perm order)
{
    (void)order;
    Entries shape;
    int64_t longer[MAX_RANK];
    fact_entries(&node_operand(map->node, 1)->fact, &shape);
    for (int axis = 0, added = map->letters - shape.count; axis < map->letters; axis++)
        longer[axis] = axis < added ? 1 : shape.at[axis - added];
    set_int_operand(map->node, 1, map->letters, longer);
}

bool axes_expand(AxisMap *map)
{
    Letters all = map_start(map, map_result_type(map)->rank);
    Entries shape;
    if (!fact_entries(&node_operand(map->node, 1)->fact, &shape) ||
        (shape.count != map->letters && !shape.known))
        return false;
    map->remap = shape.count < map->letters ? lengthen_shape : NULL;
    map_operand(map, 1, AXES_LISTED, all);
    map_results(map, all);
    return map_broadcast(map, 0);
}

static void spell_out_axes(const AxisMap *map, Perm order)
{
    (void)order;
    const Type *starts = map_operand_type(map, 1);
    Tensor *axes =
        tensor_of_perm(node_arena(map->node), starts->dtype, perm_identity((int)type_count(starts)));
    node_set_operand(map->node, 3, literal_new(map->node->graph, axes));
}

bool axes_slice(AxisMap *map)
{
    map_port(map, map->node, false, 3, AXES_NAMED, keep_rank(map));
    if (node_operand(map->node, 3))
        return true;
    map->remap = spell_out_axes;
    const Type *starts = map_operand_type(map, 1);
    return dtype_is_integer(starts->dtype) && type_count(starts) >= 0 && type_count(starts) <= map->letters;
}

enum { BEGIN_MASK, END_MASK, NEW_AXIS_MASK, SHRINK_MASK, MASK_COUNT };

static const char *const mask_names[MASK_COUNT] = {"begin_mask", "end_mask", "new_axis_mask",
                                                   "shrink_axis_mask"};

/* A strided slice with its ellipsis, stated or implied at the end, spelled out: one letter for each entry. */
typedef struct {
    int count, given;
    int source[MAX_RANK]; /* the entry that was given for each, or -1 for a whole axis */
    Letters masks[MASK_COUNT];
} Spelling;

static bool spell_out(Spelling *spelling, const Node *node, int rank)
{
    int64_t given = type_count(&node_operand(node, 1)->fact.type);
    if (given < 0 || given > MAX_RANK || rank == RANK_UNKNOWN)
        return false;
    unsigned ellipsis = attr_int(node, "ellipsis_mask") & first_letters(given);
    unsigned added = attr_int(node, "new_axis_mask") & first_letters(given) & ~ellipsis;
    int gap = ellipsis ? __builtin_ctz(ellipsis) : (int)given;
    int whole = rank - ((int)given - __builtin_popcount(added | ellipsis));
    *spelling = (Spelling){rank + __builtin_popcount(added), (int)given};
    if (whole < 0 || spelling->count > MAX_RANK || __builtin_popcount(ellipsis) > 1)
        return false;

    for (int letter = 0; letter < spelling->count; letter++) {
        int source = letter < gap ? letter : letter < gap + whole ? -1 : letter - whole + 1;
        spelling->source[letter] = source;
        for (int mask = 0; mask < MASK_COUNT; mask++)
            spelling->masks[mask] |=
                (source < 0 ? mask <= END_MASK : attr_int(node, mask_names[mask]) >> source & 1) << letter;
    }
    spelling->masks[SHRINK_MASK] &= ~spelling->masks[NEW_AXIS_MASK];
    return true;
}

static bool bounds_are_known(const Node *node)
{
    Entries entries;
    for (int slot = 1; slot <= 3; slot++)
        if (!fact_entries(&node_operand(node, slot)->fact, &entries) || !entries.known ||
            entries.count != type_count(&node_operand(node, 1)->fact.type))
            return false;
    return true;
}

static void remap_strided(const AxisMap *map, Perm order)
{
    Node *node = map->node;
    Spelling spelling;
    if (!spell_out(&spelling, node, map->ports.at[0].rank))
        return;
    bool lengthen =
        bounds_are_known(node) && (spelling.given != spelling.count || attr_int(node, "ellipsis_mask"));
    for (int slot = 1; lengthen && slot <= 3; slot++) {
        int64_t entries[MAX_RANK];
        for (int letter = 0; letter < spelling.count; letter++)
            entries[letter] = spelling.source[letter] < 0
                                  ? slot == 3
                                  : fact_element(&node_operand(node, slot)->fact, spelling.source[letter]);
        set_int_operand(node, slot, spelling.count, entries);
    }
    attr_set_int(node, "ellipsis_mask", 0);
    int entries = (int)type_count(map_operand_type(map, 1));
    for (int mask = 0; mask < MASK_COUNT; mask++) {
        int64_t bits = 0;
        for (int place = 0; place < entries; place++)
            bits |= (spelling.masks[mask] >> order.axis[place] & 1) << place;
        attr_set_int(node, mask_names[mask], bits);
    }
}

/* `whole` is operand 0 of a slice, and the result of its gradient. */
static bool map_strided(AxisMap *map, const Type *whole, bool is_gradient)
{
    Node *node = map->node;
    Spelling spelling;
    if (!spell_out(&spelling, node, whole->rank))
        return false;
    Letters all = map_start(map, spelling.count), listed = all;
    if (!bounds_are_known(node)) {
        if (attr_int(node, "ellipsis_mask"))
            return false;
        listed = first_letters(spelling.given);
        map->barriers = 1U << spelling.given;
    }
    map_port(map, node, is_gradient, 0, AXES_DATA, all & ~spelling.masks[NEW_AXIS_MASK]);
    map_port(map, node, !is_gradient, 0, AXES_DATA, all & ~spelling.masks[SHRINK_MASK]);
    for (int slot = 1; slot <= 3; slot++)
        map_operand(map, slot, AXES_LISTED, listed);
    map_operand(map, 4, AXES_LISTED, all & ~spelling.masks[NEW_AXIS_MASK]);
    map->remap = remap_strided;
    return true;
}

bool axes_strided_slice(AxisMap *map)
{
    return map_strided(map, map_operand_type(map, 0), false);
}

bool axes_strided_slice_grad(AxisMap *map)
{
    return map_strided(map, map_result_type(map), true);
}

static bool is_unscaled(const AxisMap *map, int axis)
{
    return dims_equal(map_operand_type(map, 0)->dims[axis], map_result_type(map)->dims[axis]);
}

/* Runtimes interpolate only the last axes, and some the middle two of four. The nearest element they take
 * anywhere. */
bool axes_resize(AxisMap *map)
{
    Letters all = keep_rank(map);
    int rank = map->letters;
    if (!all || map_result_type(map)->rank != rank)
        return false;
    map_operand(map, 4, AXES_NAMED, all);
    for (int slot = 1; slot <= 3 && !node_operand(map->node, 4); slot++) {
        int64_t count = node_operand(map->node, slot) ? type_count(map_operand_type(map, slot)) : 0;
        if (count != 0 && count != (slot == 1 ? 2 * rank : rank))
            return false;
        if (count != 0)
            map_port(map, map->node, false, slot, AXES_LISTED, all)->blocks = count / rank;
    }
    if (attr_is(map->node, "mode", "nearest"))
        return true;
    map->options[map->option_count++] = perm_identity(rank);
    if (rank <= 2 || !is_unscaled(map, 0))
        return false;
    bool channels_first = is_unscaled(map, 1);
    map->options[map->option_count++] =
        (channels_first ? perm_to_channels_last : perm_to_channels_first)(rank);
    map->needs = channels_first ? HAS_ANY_RESIZE : 0;
    return channels_first || is_unscaled(map, rank - 1);
}

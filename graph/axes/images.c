/* The axis rule of the layout-sensitive ops, which have their channels either first or last. */
#include "graph/axes/rules.h"

static bool is_image(const struct Port *port)
{
    return port_is(port, "x") || port_is(port, "y") || port_is(port, "dx") || port_is(port, "dy") ||
           port_is(port, "residual");
}

static int image_rank(const Node *node, const Ports *operands)
{
    if (attr_int(node, "spatial") > 0 && attr_int(node, "spatial") <= MAX_RANK - 2)
        return (int)attr_int(node, "spatial") + 2;
    for (int slot = 0; slot < node->operands.count && slot < operands->count; slot++)
        if (is_image(&operands->at[slot]) && node_operand(node, slot)->fact.type.rank != RANK_UNKNOWN)
            return node_operand(node, slot)->fact.type.rank;
    Ports results = op_results(node->op);
    return is_image(&results.at[0]) ? node_result(node, 0)->fact.type.rank : RANK_UNKNOWN;
}

/* Only TensorFlow's channels-last kernels slide a window over the batch or the channels. */
static bool slides_over_space_only(const Node *node, const Fact *fact, int rank)
{
    Entries entries;
    if (!fact_entries(fact, &entries) || !entries.known || entries.count != rank)
        return true;
    return entries.at[0] == 1 && entries.at[node_is_channels_last(node) ? rank - 1 : 1] == 1;
}

static void flip_layout(const AxisMap *map, Perm order)
{
    (void)order;
    attr_set_string(map->node, "layout", node_is_channels_last(map->node) ? "nchw" : "nhwc");
}

bool axes_image(AxisMap *map)
{
    Node *node = map->node;
    Ports operands = op_operands(node->op), results = op_results(node->op);
    int rank = image_rank(node, &operands);
    Letters all = map_start(map, rank);
    if (rank < 3)
        return false;
    map->options[map->option_count++] = perm_identity(rank);
    map->options[map->option_count++] =
        node_is_channels_last(node) ? perm_to_channels_first(rank) : perm_to_channels_last(rank);
    map->remap = flip_layout;

    for (int slot = 0; slot < node->operands.count && slot < operands.count; slot++) {
        const struct Port *port = &operands.at[slot];
        const Value *operand = node_operand(node, slot);
        bool slides = port_is(port, "window") || port_is(port, "steps");
        if (slides && !slides_over_space_only(node, &operand->fact, rank))
            return false;
        if (is_image(port))
            map_operand(map, slot, AXES_DATA, all);
        else if (slides || (port_is(port, "shape") && operand && type_count(&operand->fact.type) != rank - 2))
            map_operand(map, slot, AXES_LISTED, all);
    }
    for (int index = 0; index < node->results.count && index < results.count; index++) {
        if (is_image(&results.at[index]))
            map_port(map, node, true, index, AXES_DATA, all);
        else if (port_is(&results.at[index], "indices")) /* they count through the image as it lies */
            return false;
    }
    return true;
}

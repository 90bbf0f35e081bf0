/* The greedy strategy, after Grappler's generic layout optimizer. */
#include "rewriters/layout/strategy.h"

static bool is_fetched(const Node *node)
{
    EACH (result, node->results)
        EACH_USE (use, *result)
            if (use->reader->op == OP_RETURN && !node->graph->owner)
                return true;
    return false;
}

/* How many of its operands the site would get through a transpose. */
static int operand_transposes(const Site *site, Perm order)
{
    int count = 0;
    EACH (end, site->ends)
        if (!(*end)->is_result && (*end)->net->weight > 0)
            count += !perms_equal(layout_in_order(*end, order), (*end)->net->ends->layout);
    return count;
}

/* Grappler leaves the nodes alone that a user fetches, and stops at reshapes, matrix products and control
 * flow. */
static bool may_follow(const Site *site)
{
    const Node *node = site->map.node;
    bool reshapes = site->map.glued || site->map.unit;
    bool respells = op_is(node->op, BY_LAYOUT) && site->map.option_count == 0;
    return site_can_move(site) && !respells && !reshapes && !op_is(node->op, NESTS | BRANCHES) &&
           node->op != OP_RESHAPE && node->op != OP_MAT_MUL && node->op != OP_GEMM && node->op != OP_EINSUM &&
           !is_fetched(node);
}

static bool is_read_in(const Site *site, Perm order)
{
    EACH (end, site->ends)
        for (const End *reader = (*end)->is_result ? (*end)->next : NULL; reader; reader = reader->next)
            if (perms_equal(reader->layout, layout_in_order(*end, order)))
                return true;
    return false;
}

/* A move that only trades one operand's transpose for another's needs a direction, or the next would undo it.
 */
static bool leads_on(const Site *site, const End *producer, Perm order)
{
    return (producer->site && !perm_is_identity(producer->site->order)) ||
           (is_read_in(site, order) && !is_read_in(site, site->order));
}

static void follow_transpose(Site *site)
{
    EACH (end, site->ends) {
        const End *producer = (*end)->net->ends;
        Perm order;
        if ((*end)->is_result || (*end)->net->weight == 0 || perms_equal((*end)->layout, producer->layout) ||
            !order_for_layout(*end, producer->layout, &order))
            continue;
        int saved = operand_transposes(site, site->order) - operand_transposes(site, order);
        if (saved > 0 || (saved == 0 && leads_on(site, producer, order)))
            site_set_order(site, order);
        return;
    }
}

void choose_greedily(Problem *problem, Layouts layout)
{
    EACH (site, problem->sites) {
        const AxisMap *map = &(*site)->map;
        if (layout && op_is(map->node->op, BY_LAYOUT) && site_can_move(*site) && map->letters >= 4)
            site_set_order(*site, map->options[node_is_channels_last(map->node) != (layout == TAKES_NHWC)]);
        else if (may_follow(*site))
            follow_transpose(*site);
    }
}

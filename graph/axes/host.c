/* The axis rule of an opaque node, if the host has given its op one. */
#include "graph/axes/rules.h"
#include "graph/host_op.h"

#include <string.h>

/* False unless the attribute holds axes of that rank. Without it the op has a default, which nobody told. */
static bool read_axes(const Node *node, const char *name, int rank, Ints *axes)
{
    const Attr *attr = attr_find(node, attribute_in_ir(node, name));
    if (!attr || (attr->kind != ATTR_INT && attr->kind != ATTR_INTS))
        return false;
    *axes = attr->kind == ATTR_INT ? (Ints){&attr->integer, 1} : attr->ints;
    for (int i = 0; i < axes->count; i++)
        if (axes->at[i] < -rank || axes->at[i] >= rank)
            return false;
    return true;
}

static void renumber_axes(Node *node, const char *name, Perm perm)
{
    Ints axes = {0};
    read_axes(node, name, perm.rank, &axes);
    int64_t *moved = NEW_ARRAY(node_arena(node), int64_t, axes.count);
    for (int i = 0; i < axes.count; i++)
        moved[i] = perm_inverse(perm).axis[(axes.at[i] + perm.rank) % perm.rank];
    name = attribute_in_ir(node, name);
    if (attr_find(node, name)->kind == ATTR_INT)
        attr_set_int(node, name, moved[0]);
    else
        attr_set_ints(node, name, axes.count, moved);
}

/* The spelling stays the file's own: "NCDHW" becomes "NDHWC", and "nhwc" "nchw". */
static void move_channels(Node *node, const char *name)
{
    name = attribute_in_ir(node, name);
    const char *old = attr_string(node, name);
    int spatial = (int)strlen(old) - 2;
    attr_set_string(
        node, name,
        node_layout(node) == TAKES_NCHW
            ? arena_printf(node_arena(node), "%c%s%c", old[0], old + 2, old[1])
            : arena_printf(node_arena(node), "%c%c%.*s", old[0], old[spatial + 1], spatial, old + 1));
}

static void remap_attributes(const AxisMap *map, Perm order)
{
    const gopt_op *op = &node_host_op(map->node)->given;
    if (op->axis_attribute)
        renumber_axes(map->node, op->axis_attribute, port_perm(&map->ports.at[0], order));
    if (op->layout_attribute)
        move_channels(map->node, op->layout_attribute);
}

/* The attributes speak of the first operand's axes, so it must keep its rank. */
static bool map_attributes(AxisMap *map, const gopt_op *op)
{
    const AxisPort *first = map->ports.at;
    if (!op->axis_attribute && !op->layout_attribute)
        return true;
    if (!first || first->is_result || first->index != 0 || first->role != AXES_DATA ||
        (op->axis_attribute && !read_axes(map->node, op->axis_attribute, first->rank, &(Ints){0})))
        return false;
    map->remap = remap_attributes;
    if (!op->layout_attribute)
        return true;
    Layouts layout = node_layout(map->node);
    if (!layout || first->rank != map->letters || map->letters < 3)
        return false;
    map->options[map->option_count++] = perm_identity(map->letters);
    map->options[map->option_count++] =
        layout == TAKES_NHWC ? perm_to_channels_first(map->letters) : perm_to_channels_last(map->letters);
    return true;
}

static int broadcast_rank(const Node *node, const HostOp *op)
{
    int rank = 0;
    EACH (use, node->operands)
        if ((*use)->value && term_at(op->operands, (*use)->slot).form == TERM_BROADCAST &&
            (*use)->value->fact.type.rank > rank)
            rank = (*use)->value->fact.type.rank;
    return rank;
}

bool axes_opaque(AxisMap *map)
{
    Node *node = map->node;
    const HostOp *op = node_host_op(node);
    if (!op || !op->given.axes)
        return false;
    Letters all = map_start(map, op->letters ? op->letters : broadcast_rank(node, op));
    map->fixed = op->fixed;
    for (int slot = 0; slot < node->operands.count; slot++) {
        AxisTerm term = term_at(op->operands, slot);
        if (term.form == TERM_LETTERS)
            map_operand(map, slot, AXES_DATA, term.letters);
        else if (term.form == TERM_BROADCAST && !map_broadcast(map, slot))
            return false;
    }
    for (int port = 0; port < node->results.count; port++) {
        AxisTerm term = term_at(op->results, port);
        if (term.form != TERM_LEFT_ALONE)
            map_port(map, node, true, port, AXES_DATA, term.form == TERM_LETTERS ? term.letters : all);
    }
    return map_attributes(map, &op->given);
}

/* Axis rules: how the axes of a node's operands and results correspond, in the manner of an einsum.
 *
 * A rule names the axes with letters 0, 1, 2... so that they ascend along every port: a sum over axis 1 is
 * abcd->acd, a splitting reshape a(bc)d->abcd. The node can then work in any order of the letters that the
 * map allows. Each port's axes sort by that order, and operands that speak of axes are remapped to match. */
#ifndef GRAPH_AXES_H
#define GRAPH_AXES_H

#include "graph/target.h"

typedef uint16_t Letters; /* a set */

typedef enum {
    AXES_DATA,      /* a tensor with these axes */
    AXES_BROADCAST, /* the same, but of lower rank: it lines up with the last letters */
    AXES_NAMED,     /* holds the numbers of some of these axes */
    AXES_LISTED     /* holds an entry or a row for each of these axes, `blocks` times over */
} AxisRole;

typedef struct {
    Node *node; /* the mapped node, or an Input or the sink of one of its bodies */
    int index;
    bool is_result;
    uint8_t role, rank, blocks;
    Letters axes[MAX_RANK]; /* axes with the same first letter keep their order */
} AxisPort;

typedef struct AxisMap AxisMap;

enum { MAX_OPTIONS = 3 };

struct AxisMap {
    Node *node;
    int part; /* a node's parts take their orders independently */
    int letters;
    Letters unit;     /* of size 1; they do not count as coming between glued letters */
    Letters glued;    /* each must directly follow the letter before it */
    Letters barriers; /* no letter crosses in front of one of these */
    Letters fixed;    /* each keeps its place */
    int option_count; /* if there are options, no other order will do */
    Perm options[MAX_OPTIONS];
    Forms needs;          /* where a target lacks these, the node stays as it is */
    bool likes_last;      /* runtimes transpose inside the op unless its last letter stays last */
    LIST(AxisPort) ports; /* other operands and results stay as they are */
    Arena *arena;
    /* Edits attributes, and brings operands into the form that their ports describe. It runs first. */
    void (*remap)(const AxisMap *map, Perm order);
    bool remap_comes_last; /* instead, because it moves the operands that the ports speak of */
    bool edits_neighbours; /* so it runs before any other node is touched */
};

int node_axis_parts(const Node *node);

/* False if that part can only stay as it is. The ports live in `arena`. */
bool node_axis_map(AxisMap *map, Node *node, int part, Arena *arena);

bool op_is_pointwise(Op op);

static inline Value *port_value(const AxisPort *port)
{
    return port->is_result ? node_result(port->node, port->index) : node_operand(port->node, port->index);
}

static inline bool port_holds_data(const AxisPort *port)
{
    return port->role == AXES_DATA || port->role == AXES_BROADCAST;
}

/* order.c */
bool order_fits(const AxisMap *map, Perm order);
Perm port_perm(const AxisPort *port, Perm order);

/* An order that gives the port this permutation, or one that differs only in the axes of the set `unit_axes`.
 */
bool order_for_port(const AxisMap *map, const AxisPort *port, Perm wanted, unsigned unit_axes, Perm *order);

/* True if letter `a` certainly comes on the same side of `b` in every order that fits. */
bool letters_are_tied(const AxisMap *map, int a, int b);

#endif

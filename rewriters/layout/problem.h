/* A model's layout as a labelling problem.
 *
 * Plain transposes are dissolved: a tensor and all its transposed views are one net. Each place where a net
 * is produced or read is an end, and has the net in some layout. A site is a node, or a part of one, that can
 * work in other orders of its axes; its order decides the layouts at its ends. A net costs its weight once
 * for each layout beyond the first that its ends have it in. */
#ifndef REWRITERS_LAYOUT_PROBLEM_H
#define REWRITERS_LAYOUT_PROBLEM_H

#include "graph/axes.h"
#include "graph/target.h"

typedef struct Net Net;
typedef struct End End;
typedef struct Site Site;
typedef struct Prices Prices;

/* What a transpose costs besides its bytes: about what a CPU copies while a GPU launches a few kernels. */
enum { TRANSPOSE_OVERHEAD = 256 * 1024 };
#define LARGEST_WEIGHT 0x1p36

struct Net {
    Value *root;
    End *ends; /* the producer's first */
    int id, rank;
    unsigned unit_axes; /* of size 1: layouts that differ only in these lie alike in memory */
    int64_t weight;     /* 0 if it does not depend on any input */
    int64_t overhead;   /* the part of a weight that does not depend on bytes */
};

struct End {
    Net *net; /* NULL for a constant, a vector or a scalar: those cost nothing */
    Node *node;
    int index;
    bool is_result;
    Site *site; /* NULL if the node cannot reorder this port */
    const AxisPort *port;
    Perm view;   /* of the net's root, as the node has it now */
    Perm layout; /* and as its site's order would have it */
    End *next;
};

struct Site {
    AxisMap map;
    Perm order;
    LIST(End *) ends; /* those that have a net */
    int id;
};

typedef struct {
    Model *model;
    Arena *arena;
    LIST(Site *) sites; /* producers before readers, and a node's parts in order */
    LIST(Net *) nets;
    struct Scope {
        Graph *graph;
        const bool *needed; /* by node id, below `limit` */
        int limit;
        End **ends;  /* by node id: its operands', then its results' */
        Net **nets;  /* by value id */
        Perm *views; /* by value id */
    } * scopes;      /* by graph id */
    int scope_count, end_count;
    bool batch_is_unknown;
    const Prices *prices; /* or NULL */
    const Target *target;
} Problem;

/* What the layout-sensitive nodes may and must take. */
typedef struct {
    const Target *target;
    Layouts convolutions; /* what the user asked for, or 0 */
    const Prices *prices; /* if set, a convolution that was timed both ways may take either */
} Constraints;

/* Every site starts in the order that it has, or in the one that it must take. */
Problem *problem_build(Model *model, const Constraints *constraints, Arena *arena);

End *problem_end(const Problem *problem, const Node *node, bool is_result, int index);
Site *problem_add_site(Problem *problem, const AxisMap *map);

static inline bool site_can_move(const Site *site)
{
    return site && site->map.option_count != 1;
}

void site_set_order(Site *site, Perm order);
void site_force(Site *site, Perm order);

/* What the node itself would cost more in that order than in its own. */
int64_t site_toll(const Site *site, Perm order);

/* The order in which the end's site would have the net in that layout, or in one that lies alike. */
bool order_for_layout(const End *end, Perm layout, Perm *order);
Perm layout_in_order(const End *end, Perm order);

/* Equal for layouts that are equal but for the `ignored` axes. */
uint64_t layout_key(Perm layout, unsigned ignored);

/* The weights of the transposes that the present orders need. */
int64_t problem_cost(const Problem *problem);
int net_transposes(const Net *net);

/* A transpose that is nothing but a view. */
bool is_plain_transpose(const Node *node, Perm *perm);

#endif

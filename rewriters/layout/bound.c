/* A lower bound on what any choice of orders costs.
 *
 * Follow one pair of axes. Some ends can only have it one way round and some only the other, so every path
 * between the two kinds crosses a transpose. A maximum flow between them, with each net's weight as its
 * capacity, is therefore a cost that cannot be avoided. Further pairs use the capacity that is left, and
 * their flows add up. */
#include "rewriters/layout/cut.h"
#include "rewriters/layout/pairs.h"
#include "rewriters/layout/strategy.h"

enum { WORK_PER_NET = 64, NONE = -1 };

/* A net or a site, as the latest search found it. */
typedef struct {
    int search, vertex;
    Pair pair;
} Visit;

/* How one end is joined to its net; an arc may be NONE. */
typedef struct {
    const Net *net;
    int in, out;
} Joint;

typedef struct {
    Arena *arena;
    int64_t *room; /* by net */
    Visit *nets, *sites;
    int search;
    int64_t work, unproven; /* the part of the cost that no flow has shown to be due */
    Network network;
    LIST(const Net *) queue;
    LIST(Joint) joints;
} Prover;

static void reach_net(Prover *prover, const Net *net, Pair axes)
{
    Visit *visit = &prover->nets[net->id];
    if (visit->search == prover->search || prover->room[net->id] == 0)
        return;
    *visit = (Visit){prover->search, NONE, axes};
    PUSH(prover->arena, prover->queue, net);
}

static const Visit *reach_site(Prover *prover, const Site *site, Pair letters)
{
    Visit *visit = &prover->sites[site->id];
    if (visit->search == prover->search)
        return visit;
    *visit = (Visit){prover->search, network_add_vertex(&prover->network), letters};
    Pair axes;
    EACH (end, site->ends)
        if (pair_into_net(*end, letters, &axes))
            reach_net(prover, (*end)->net, axes);
    return visit;
}

/* Letters of one axis lie together, so any of them stands for it. */
static bool means_the_same(const End *end, Pair letters, Pair axes)
{
    Pair meant;
    return pair_into_net(end, letters, &meant) && meant.first == axes.first && meant.second == axes.second;
}

/* A terminal if the end has the pair one way round only. An end whose site was reached with another pair is
 * left out, which only weakens the bound. */
static int vertex_of(Prover *prover, const End *end)
{
    Pair axes = prover->nets[end->net->id].pair, letters;
    if (!pair_into_site(end, axes, &letters))
        return pair_is_in_order(axes, end->layout) ? CUT_SOURCE : CUT_SINK;
    const Visit *site = reach_site(prover, end->site, letters);
    return means_the_same(end, site->pair, axes) ? site->vertex : NONE;
}

static int add_arc(Prover *prover, int from, int to, int64_t capacity)
{
    bool is_useless = from == NONE || to == NONE || from == to || from == CUT_SINK || to == CUT_SOURCE;
    return is_useless ? NONE : network_add_arc(&prover->network, from, to, capacity);
}

/* A net has a vertex to enter by and one to leave by, unless it just lies between two ends. */
static void join_net(Prover *prover, const Net *net)
{
    int64_t room = prover->room[net->id];
    if (net->ends->next && !net->ends->next->next) {
        int a = vertex_of(prover, net->ends), b = vertex_of(prover, net->ends->next);
        int there = add_arc(prover, a, b, room), back = add_arc(prover, b, a, room);
        PUSH(prover->arena, prover->joints, (Joint){net, there, back});
        PUSH(prover->arena, prover->joints, (Joint){net, back, there});
        prover->work -= 2;
        return;
    }
    int entry = network_add_vertex(&prover->network), way_out = network_add_vertex(&prover->network);
    add_arc(prover, entry, way_out, room);
    for (const End *end = net->ends; end; end = end->next, prover->work--) {
        int vertex = vertex_of(prover, end);
        int in = add_arc(prover, vertex, entry, vertex == CUT_SOURCE ? room : CUT_INFINITE);
        PUSH(prover->arena, prover->joints, (Joint){net, in, add_arc(prover, way_out, vertex, CUT_INFINITE)});
    }
}

static void flow_for_pair(Prover *prover, const Net *start, Pair axes)
{
    prover->search++;
    prover->queue.count = prover->joints.count = 0;
    network_reset(&prover->network);
    reach_net(prover, start, axes);
    for (int i = 0; i < prover->queue.count; i++)
        join_net(prover, prover->queue.at[i]);

    prover->unproven -= network_cut(&prover->network);
    if (prover->unproven == 0)
        return;
    network_finish_flow(&prover->network);
    EACH (joint, prover->joints) {
        int64_t in = joint->in == NONE ? 0 : network_flow(&prover->network, joint->in);
        int64_t out = joint->out == NONE ? 0 : network_flow(&prover->network, joint->out);
        prover->room[joint->net->id] -= in > out ? in - out : 0;
    }
}

bool prove_optimal(const Problem *problem)
{
    int64_t cost = problem_cost(problem);
    if (cost == 0)
        return true;
    Arena *arena = arena_child(problem->arena);
    int count = problem->nets.count;
    Prover prover = {arena,
                     NEW_ARRAY(arena, int64_t, count),
                     NEW_ARRAY(arena, Visit, count),
                     NEW_ARRAY(arena, Visit, problem->sites.count),
                     .work = (int64_t)WORK_PER_NET * (count + 1024),
                     .unproven = cost,
                     .network = network_new(arena, 2 * problem->end_count + count)};
    EACH (net, problem->nets)
        prover.room[(*net)->id] = (*net)->weight;

    /* A bound that meets the cost uses up every net that has a transpose. */
    EACH (net, problem->nets) {
        Pair axes;
        for (const End *end = (*net)->ends; end && prover.unproven > 0; end = end->next)
            for (int i = 0; prover.room[(*net)->id] > 0 && prover.work > 0 && prover.unproven > 0 &&
                            pair_that_differs(*net, (*net)->ends->layout, end->layout, i, &axes);
                 i++)
                flow_for_pair(&prover, *net, axes);
    }
    arena_free(arena);
    return prover.unproven == 0;
}

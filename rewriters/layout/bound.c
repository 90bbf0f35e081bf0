/* A lower bound on what any choice of orders costs.
 *
 * Follow one pair of axes. Some ends can only have it one way round and some only the other, so every path
 * between the two kinds crosses a transpose. A maximum flow between them, with each net's weight as its
 * capacity, is therefore a cost that cannot be avoided. Further pairs use the capacity that is left, and
 * their flows add up. */
#include "rewriters/layout/cut.h"
#include "rewriters/layout/pairs.h"
#include "rewriters/layout/strategy.h"

enum { WORK_PER_NET = 64 };

/* A net or a site, as the latest search found it. A net has two vertices: `vertex` to enter by, the next to
 * leave by. */
typedef struct {
    int search, vertex;
    Pair pair;
} Visit;

/* How one end is joined to its net; an arc is -1 where there is none. */
typedef struct {
    const Net *net;
    int in, out;
} Joint;

typedef struct {
    Arena *arena;
    int64_t *room; /* by net */
    Visit *nets, *sites;
    int search;
    int64_t work;
    Network network;
    LIST(const Net *) queue;
    LIST(Joint) joints;
} Prover;

static void reach_net(Prover *prover, const Net *net, Pair axes)
{
    Visit *visit = &prover->nets[net->id];
    if (visit->search == prover->search || prover->room[net->id] == 0)
        return;
    *visit = (Visit){prover->search, network_add_vertex(&prover->network), axes};
    network_add_arc(&prover->network, visit->vertex, network_add_vertex(&prover->network),
                    prover->room[net->id]);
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

/* An end whose site was reached with another pair is left out, which only weakens the bound. */
static void join_end(Prover *prover, const End *end)
{
    Network *network = &prover->network;
    Visit net = prover->nets[end->net->id];
    Joint joint = {end->net, -1, -1};
    Pair letters;
    if (pair_into_site(end, net.pair, &letters)) {
        const Visit *site = reach_site(prover, end->site, letters);
        if (!means_the_same(end, site->pair, net.pair))
            return;
        joint.in = network_add_arc(network, site->vertex, net.vertex, CUT_INFINITE);
        joint.out = network_add_arc(network, net.vertex + 1, site->vertex, CUT_INFINITE);
    } else if (pair_is_in_order(net.pair, end->layout)) {
        joint.in = network_add_arc(network, CUT_SOURCE, net.vertex, prover->room[end->net->id]);
    } else {
        joint.out = network_add_arc(network, net.vertex + 1, CUT_SINK, CUT_INFINITE);
    }
    PUSH(prover->arena, prover->joints, joint);
}

static int64_t flow_for_pair(Prover *prover, const Net *start, Pair axes)
{
    prover->search++;
    prover->queue.count = prover->joints.count = 0;
    network_reset(&prover->network);
    reach_net(prover, start, axes);
    for (int i = 0; i < prover->queue.count; i++)
        for (const End *end = prover->queue.at[i]->ends; end; end = end->next, prover->work--)
            join_end(prover, end);

    int64_t flow = network_cut(&prover->network);
    network_finish_flow(&prover->network);
    EACH (joint, prover->joints) {
        int64_t in = joint->in < 0 ? 0 : network_flow(&prover->network, joint->in);
        int64_t out = joint->out < 0 ? 0 : network_flow(&prover->network, joint->out);
        prover->room[joint->net->id] -= in > out ? in - out : 0;
    }
    return flow;
}

bool prove_optimal(const Problem *problem)
{
    Arena *arena = arena_child(problem->arena);
    int count = problem->nets.count;
    Prover prover = {arena,
                     NEW_ARRAY(arena, int64_t, count),
                     NEW_ARRAY(arena, Visit, count),
                     NEW_ARRAY(arena, Visit, problem->sites.count),
                     .work = (int64_t)WORK_PER_NET * (count + 1024),
                     .network = {arena}};
    EACH (net, problem->nets)
        prover.room[(*net)->id] = (*net)->weight;

    /* A bound that meets the cost uses up every net that has a transpose. */
    int64_t bound = 0;
    EACH (net, problem->nets) {
        Pair axes;
        for (const End *end = (*net)->ends; end; end = end->next)
            for (int i = 0; prover.room[(*net)->id] > 0 && prover.work > 0 &&
                            pair_that_differs(*net, (*net)->ends->layout, end->layout, i, &axes);
                 i++)
                bound += flow_for_pair(&prover, *net, axes);
    }
    arena_free(arena);
    return bound == problem_cost(problem);
}

/* The optimal strategy. Each layout that something asks for is flooded through the graph as a proposal. One
 * minimum cut then decides for all sites at once which keep their order and which take the proposed one.
 * Between two layouts that is exact; with more, proposals take turns until none helps. */
#include "rewriters/layout/cut.h"
#include "rewriters/layout/flood.h"
#include "rewriters/layout/strategy.h"

enum { MOST_SWEEPS = 10, FEW = 8, FINEST_SCALE = 1 << 16, NO_VERTEX = -1 };

/* Ties in cost go to the choice with fewer transposes of constants, and then with fewer reshapes. */
enum { RESHAPE_COST = 1, CONSTANT_COST = 4 };

/* A net pays for each distinct order in memory, and a little for each distinct layout. */
typedef enum { BY_MEMORY, BY_AXES, MEASURES } Measure;

/* The ends that have a net in one layout. All but `count` is for the cut in hand. */
typedef struct {
    uint64_t key;
    int count, leaving, arriving;
    int left, arrived; /* vertices: all of its ends have left; some end has arrived */
    bool left_paired, arrived_paired;
} Tally;

/* An end that a proposal would move. */
typedef struct Shift {
    const End *end;
    int vertex;
    Perm layout;
    struct Shift *next;
} Shift;

typedef struct {
    LIST(Tally) tallies[MEASURES];
    Shift *shifts;
} Account;

typedef struct {
    Arena *arena, *scratch;
    Account *accounts; /* by net */
    int64_t scale;
    Network network;
} Solver;

static int measures_of(const Net *net)
{
    return net->unit_axes ? MEASURES : 1;
}

static Tally *tally_of(Solver *solver, const Net *net, Measure measure, Perm layout)
{
    uint64_t key = layout_key(layout, measure == BY_MEMORY ? net->unit_axes : 0);
    __auto_type tallies = &solver->accounts[net->id].tallies[measure];
    EACH (tally, *tallies)
        if (tally->key == key)
            return tally;
    PUSH(solver->arena, *tallies, (Tally){key, .left = NO_VERTEX, .arrived = NO_VERTEX});
    return &tallies->at[tallies->count - 1];
}

static void count_end(Solver *solver, const End *end, int change)
{
    for (int measure = 0; measure < MEASURES; measure++)
        if (solver->accounts[end->net->id].tallies[measure].count > 0)
            tally_of(solver, end->net, measure, end->layout)->count += change;
}

/* A net is counted when a cut first needs it, and kept up to date from then on. */
static void open_account(Solver *solver, const Net *net, Measure measure)
{
    if (solver->accounts[net->id].tallies[measure].count == 0)
        for (const End *end = net->ends; end; end = end->next)
            tally_of(solver, net, measure, end->layout)->count++;
}

static int vertex_for(Solver *solver, int *vertex)
{
    return *vertex != NO_VERTEX ? *vertex : (*vertex = network_add_vertex(&solver->network));
}

/* Sites that move are on the sink's side. A layout is paid for unless all of its ends leave, or if any
 * arrives. One site that does either makes at least one of the two due; that sure part is left out, by
 * joining the two vertices instead of tying each to a terminal. */
static void price_shift(Solver *solver, const Shift *shift, Tally *from, Tally *to, int64_t weight)
{
    Network *network = &solver->network;
    bool can_empty = from->leaving == from->count, is_new = to->leaving == to->count;
    if (can_empty && from->leaving == 1) /* a lone site needs no vertex to stand for it */
        from->left = shift->vertex;
    else if (can_empty)
        network_add_arc(network, shift->vertex, vertex_for(solver, &from->left), CUT_INFINITE);
    if (is_new && to->arriving == 1)
        to->arrived = shift->vertex;
    else if (is_new)
        network_add_arc(network, vertex_for(solver, &to->arrived), shift->vertex, CUT_INFINITE);
    if (can_empty && is_new && !from->left_paired && !to->arrived_paired) {
        network_add_arc(network, from->left, to->arrived, weight);
        from->left_paired = to->arrived_paired = true;
    }
}

/* Most nets have just two ends, of which one would move, or both alike. One arc then does without tallies. */
static bool price_pair(Network *network, const Net *net, Measure measure, const Shift *shift, int64_t weight)
{
    if (!net->ends->next || net->ends->next->next)
        return false;
    unsigned ignored = measure == BY_MEMORY ? net->unit_axes : 0;
    const End *other = net->ends == shift->end ? net->ends->next : net->ends;
    uint64_t from = layout_key(shift->end->layout, ignored), to = layout_key(shift->layout, ignored);
    uint64_t theirs = layout_key(other->layout, ignored);
    if (shift->next && (from != theirs || to != layout_key(shift->next->layout, ignored)))
        return false;
    if (from == to)
        return true;
    if (shift->next)
        network_add_edge(network, shift->vertex, shift->next->vertex, weight);
    else if (from == theirs)
        network_add_arc(network, CUT_SOURCE, shift->vertex, weight);
    else if (to == theirs)
        network_add_arc(network, shift->vertex, CUT_SINK, weight);
    return true;
}

static void price_net(Solver *solver, const Net *net, Measure measure)
{
    Account *account = &solver->accounts[net->id];
    int64_t weight = measure == BY_AXES ? RESHAPE_COST
                     : net->weight      ? net->weight * solver->scale
                                        : CONSTANT_COST;
    if (price_pair(&solver->network, net, measure, account->shifts, weight))
        return;
    open_account(solver, net, measure);
    for (int pricing = 0; pricing < 2; pricing++) {
        for (const Shift *shift = account->shifts; shift; shift = shift->next) {
            Tally *to = tally_of(solver, net, measure, shift->layout); /* first, since it may be added */
            Tally *from = tally_of(solver, net, measure, shift->end->layout);
            if (from != to && pricing)
                price_shift(solver, shift, from, to, weight);
            from->leaving += from != to && !pricing;
            to->arriving += from != to && !pricing;
        }
    }
    EACH (tally, account->tallies[measure]) {
        if (tally->left != NO_VERTEX && !tally->left_paired)
            network_add_arc(&solver->network, tally->left, CUT_SINK, weight);
        if (tally->arrived != NO_VERTEX && !tally->arrived_paired)
            network_add_arc(&solver->network, CUT_SOURCE, tally->arrived, weight);
        *tally = (Tally){tally->key, tally->count, .left = NO_VERTEX, .arrived = NO_VERTEX};
    }
}

static void price_toll(Solver *solver, const Move *move, int vertex)
{
    int64_t rise = site_toll(move->site, move->order) - site_toll(move->site, move->site->order);
    if (rise > 0)
        network_add_arc(&solver->network, CUT_SOURCE, vertex, rise * solver->scale);
    else if (rise < 0)
        network_add_arc(&solver->network, vertex, CUT_SINK, -rise * solver->scale);
}

static void make_move(Solver *solver, const Move *move)
{
    EACH (end, move->site->ends)
        count_end(solver, *end, -1);
    site_set_order(move->site, move->order);
    EACH (end, move->site->ends)
        count_end(solver, *end, 1);
}

/* The smallest sink side of a minimum cut is empty unless moving is strictly cheaper. */
static bool take_best_of(Solver *solver, const Proposal *proposal)
{
    arena_clear(solver->scratch);
    network_reset(&solver->network);
    LIST(const Move *) moves = {0};
    LIST(const Net *) nets = {0};
    EACH (move, *proposal) {
        if (perms_equal(move->order, move->site->order))
            continue;
        PUSH(solver->scratch, moves, move);
        int vertex = network_add_vertex(&solver->network);
        price_toll(solver, move, vertex);
        EACH (end, move->site->ends) {
            Account *account = &solver->accounts[(*end)->net->id];
            if (!account->shifts)
                PUSH(solver->scratch, nets, (*end)->net);
            Shift shift = {*end, vertex, layout_in_order(*end, move->order), account->shifts};
            account->shifts = arena_copy(solver->scratch, &shift, sizeof shift);
        }
    }
    EACH (net, nets) {
        for (int measure = 0; measure < measures_of(*net); measure++)
            price_net(solver, *net, measure);
        solver->accounts[(*net)->id].shifts = NULL;
    }

    network_cut(&solver->network);
    bool moved = false;
    for (int i = 0; i < moves.count; i++) {
        if (network_on_sink_side(&solver->network, CUT_SINK + 1 + i)) {
            make_move(solver, moves.at[i]);
            moved = true;
        }
    }
    return moved;
}

typedef LIST(Proposal) Proposals;

static void propose(Proposals *proposals, Flooder *flooder, const Net *net, Perm layout, Arena *arena)
{
    if (flood_has_offered(flooder, net, layout))
        return;
    flood_start(flooder);
    flood_from(flooder, net, layout);
    Proposal proposal = flood_spread(flooder);
    if (proposal.count > 0)
        PUSH(arena, *proposals, proposal);
}

static bool is_unanimous(const Net *net)
{
    for (const End *end = net->ends; end; end = end->next)
        if (!perms_equal(end->layout, net->ends->layout))
            return false;
    return true;
}

/* Any gain starts at a net whose ends disagree, so those come first. Sites that are not free to take any
 * order add the layouts that they could meet in. */
static Proposals gather_proposals(const Problem *problem, Direction direction, Arena *arena)
{
    Proposals proposals = {0};
    Flooder *flooder = flooder_new(problem, direction, arena);
    EACH (net, problem->nets)
        for (const End *end = is_unanimous(*net) ? NULL : (*net)->ends; end; end = end->next)
            propose(&proposals, flooder, *net, end->layout, arena);
    if (proposals.count == 0)
        return proposals;
    EACH (site, problem->sites)
        for (int option = 0; option < (*site)->map.option_count; option++)
            EACH (end, (*site)->ends)
                propose(&proposals, flooder, (*end)->net, layout_in_order(*end, (*site)->map.options[option]),
                        arena);
    return proposals;
}

/* Whether some net pays one of the small costs that break ties. */
static bool has_ties_to_break(const Problem *problem)
{
    EACH (net, problem->nets)
        if (((*net)->weight == 0 || (*net)->unit_axes) && !is_unanimous(*net))
            return true;
    return false;
}

static bool is_done(const Problem *problem)
{
    return !has_ties_to_break(problem) && prove_optimal(problem);
}

/* It is over once every proposal has had a turn since the last that helped, or, and then it returns true,
 * once the first sweep is proven to have done all. */
static bool take_turns(Solver *solver, const Problem *problem, Direction direction)
{
    Arena *arena = arena_child(solver->arena);
    Proposals proposals = gather_proposals(problem, direction, arena);
    bool done = false;
    for (int64_t turn = 0, idle = 0;
         !done && idle < proposals.count && turn < (int64_t)MOST_SWEEPS * proposals.count; turn++) {
        idle = take_best_of(solver, &proposals.at[turn % proposals.count]) ? 1 : idle + 1;
        done = direction == FLOOD_ANYWHERE && turn == proposals.count - 1 && idle < proposals.count &&
               is_done(problem);
    }
    arena_free(arena);
    return done;
}

/* A cut overprices a layout that some sites would leave and others take, which can hide a gain by one alone.
 */
static void move_one_by_one(Solver *solver, const Net *net)
{
    int targets = 0;
    for (const End *target = net->ends; target && targets++ < FEW; target = target->next) {
        for (const End *end = net->ends; end; end = end->next) {
            Move move = {end->site};
            if (site_can_move(move.site) && move.site->ends.count <= FEW &&
                !perms_equal(end->layout, target->layout) &&
                order_for_layout(end, target->layout, &move.order))
                take_best_of(solver, &(Proposal){&move, 1});
        }
    }
}

bool choose_by_cuts(Problem *problem, bool probably_done)
{
    if (probably_done && is_done(problem))
        return true;
    Arena *arena = arena_child(problem->arena);
    Solver solver = {arena, arena_child(arena), NEW_ARRAY(arena, Account, problem->nets.count), FINEST_SCALE,
                     network_new(arena, problem->end_count)};
    double total = 0;
    EACH (net, problem->nets)
        for (const End *end = (*net)->ends; end; end = end->next)
            total += 4 * (double)((*net)->weight + CONSTANT_COST);
    while (solver.scale > 1 && total * (double)solver.scale >= (double)CUT_INFINITE)
        solver.scale /= 2;

    bool proven = take_turns(&solver, problem, FLOOD_ANYWHERE) || prove_optimal(problem);
    if (!proven) {
        take_turns(&solver, problem, FLOOD_UPSTREAM);
        take_turns(&solver, problem, FLOOD_DOWNSTREAM);
        EACH (net, problem->nets)
            move_one_by_one(&solver, *net);
    }
    arena_free(arena);
    return proven;
}

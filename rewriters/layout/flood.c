#include "rewriters/layout/flood.h"

/* These keep all floods together linear. A net that has seen a few lets through only those that bring it a
 * new layout, and in the end none. */
enum { FLOODS_BEFORE_CHOOSY = 6, MOST_FLOODS = 24 };

typedef struct {
    int latest, floods;
    Perm layout;
    LIST(uint64_t) offered;
} NetState;

typedef struct {
    LIST(End *) ends;
    int done;
} Queue;

struct Flooder {
    Arena *arena;
    int flood;
    NetState *nets;
    int *site_floods;
    Letters *moving_letters; /* by site: those whose place matters in memory at some end */
    Queue sure, guessing;
    Direction direction;
};

static Letters letters_that_matter(const End *end)
{
    Letters letters = 0;
    for (int axis = 0; axis < end->port->rank; axis++)
        if (!(end->net->unit_axes >> end->view.axis[axis] & 1))
            letters |= end->port->axes[axis];
    return letters;
}

Flooder *flooder_new(const Problem *problem, Direction direction, Arena *arena)
{
    Flooder *flooder = NEW(arena, Flooder);
    *flooder = (Flooder){arena,
                         0,
                         NEW_ARRAY(arena, NetState, problem->nets.count),
                         NEW_ARRAY(arena, int, problem->sites.count),
                         NEW_ARRAY(arena, Letters, problem->sites.count),
                         .direction = direction};
    EACH (site, problem->sites)
        EACH (end, (*site)->ends)
            flooder->moving_letters[(*site)->id] |= letters_that_matter(*end);
    return flooder;
}

bool flood_has_offered(const Flooder *flooder, const Net *net, Perm layout)
{
    uint64_t key = layout_key(layout, 0);
    EACH (offered, flooder->nets[net->id].offered)
        if (*offered == key)
            return true;
    return false;
}

bool flood_reached(const Flooder *flooder, const Net *net, Perm *layout)
{
    *layout = flooder->nets[net->id].layout;
    return flooder->nets[net->id].latest == flooder->flood;
}

void flood_start(Flooder *flooder)
{
    flooder->flood++;
    flooder->sure.ends.count = flooder->sure.done = flooder->guessing.ends.count = flooder->guessing.done = 0;
}

static bool may_enter(const Flooder *flooder, const End *end)
{
    return flooder->direction != (end->is_result ? FLOOD_DOWNSTREAM : FLOOD_UPSTREAM);
}

static bool may_leave(const Flooder *flooder, const End *end)
{
    return flooder->direction != (end->is_result ? FLOOD_UPSTREAM : FLOOD_DOWNSTREAM);
}

void flood_from(Flooder *flooder, const Net *net, Perm layout)
{
    NetState *state = &flooder->nets[net->id];
    if (state->latest == flooder->flood || state->floods >= MOST_FLOODS)
        return;
    if (!flood_has_offered(flooder, net, layout))
        PUSH(flooder->arena, state->offered, layout_key(layout, 0));
    else if (state->floods >= FLOODS_BEFORE_CHOOSY)
        return;
    state->latest = flooder->flood;
    state->layout = layout;
    state->floods++;

    /* An end that leaves some of its site's letters to guess waits, in case a more telling one is reached. */
    for (End *end = net->ends; end; end = end->next) {
        if (!site_can_move(end->site) || !may_enter(flooder, end) ||
            flooder->site_floods[end->site->id] == flooder->flood)
            continue;
        Queue *queue = flooder->moving_letters[end->site->id] & ~letters_that_matter(end) ? &flooder->guessing
                                                                                          : &flooder->sure;
        PUSH(flooder->arena, queue->ends, end);
    }
}

static End *next_end(Flooder *flooder)
{
    Queue *queue = flooder->sure.done < flooder->sure.ends.count ? &flooder->sure : &flooder->guessing;
    return queue->done < queue->ends.count ? queue->ends.at[queue->done++] : NULL;
}

Proposal flood_spread(Flooder *flooder)
{
    Proposal proposal = {0};
    for (End *end; (end = next_end(flooder));) {
        Move move = {end->site};
        if (flooder->site_floods[move.site->id] == flooder->flood ||
            !order_for_layout(end, flooder->nets[end->net->id].layout, &move.order))
            continue;
        flooder->site_floods[move.site->id] = flooder->flood;
        PUSH(flooder->arena, proposal, move);
        EACH (other, move.site->ends)
            if (may_leave(flooder, *other))
                flood_from(flooder, (*other)->net, layout_in_order(*other, move.order));
    }
    return proposal;
}

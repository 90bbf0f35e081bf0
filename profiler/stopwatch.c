#include "profiler/stopwatch.h"

#include "graph/clock.h"
#include "graph/cost.h"
#include "graph/lineage.h"
#include "graph/names.h"
#include "profiler/json.h"

#include <math.h>

enum { MOST_KEPT_EVENTS = 5 * MAX_EVENTS }; /* of all laps together */

typedef struct {
    double seconds;
    NodeEvents events; /* empty if they were not kept */
    Tracks tracks;
} Lap;

struct Stopwatch {
    Profile *profile;
    Arena *arena, *own, *scratch;
    NodeCost *main;
    Table names;
    Lap *laps;
    int lap, most_laps, kept_events;
    NodeEvents events;
    double origin;
    DeviceClock *device;
    struct {
        double start, inner; /* the second is the time of the nodes in its bodies */
    } running[MAX_NESTING + 3];
    int depth;
};

Stopwatch *stopwatch_new(const Model *model, int most_laps, DeviceClock *device, Arena *arena)
{
    Arena *own = arena_child(arena);
    Stopwatch *watch = NEW(own, Stopwatch);
    *watch = (Stopwatch){.profile = NEW(arena, Profile),
                         .arena = arena,
                         .own = own,
                         .scratch = arena_child(own),
                         .main = NEW_ARRAY(arena, NodeCost, model->main->node_limit),
                         .names.arena = own,
                         .laps = NEW_ARRAY(own, Lap, most_laps),
                         .most_laps = most_laps,
                         .device = device};
    watch->profile->model = model;
    return watch;
}

/* NULL if the node has not been seen yet. */
static NodeCost *known_cost(const Stopwatch *watch, const Node *node)
{
    const Graph *graph = node->graph;
    const NodeCost *owner = graph->owner ? known_cost(watch, graph->owner) : NULL;
    NodeCost *costs = !graph->owner ? watch->main : owner ? owner->bodies[body_index(graph)] : NULL;
    return costs && costs[node->id].node ? &costs[node->id] : NULL;
}

static Type *unknown_types(int count, Arena *arena)
{
    Type *types = NEW_ARRAY(arena, Type, count);
    for (int i = 0; i < count; i++)
        types[i] = type_unranked(DT_UNKNOWN);
    return types;
}

static NodeCost *cost_of(Stopwatch *watch, const Node *node)
{
    NodeCost *cost = known_cost(watch, node);
    if (cost)
        return cost;
    Arena *arena = watch->arena;
    const Graph *graph = node->graph;
    NodeCost *owner = graph->owner ? cost_of(watch, graph->owner) : NULL;
    NodeCost **costs = owner ? &owner->bodies[body_index(graph)] : &watch->main;
    if (!*costs)
        *costs = NEW_ARRAY(arena, NodeCost, graph->node_limit);
    cost = &(*costs)[node->id];
    *cost = (NodeCost){.node = node,
                       .name = table_claim(&watch->names, arena, as_utf8(node_path(node, arena), arena)),
                       .op = as_utf8(node_kind(node), arena),
                       .operands = unknown_types(node->operands.count, arena),
                       .results = unknown_types(node->results.count, arena),
                       .shared_slots = NEW_ARRAY(arena, int, node->results.count),
                       .owner = owner,
                       .graph = *costs,
                       .bodies = NEW_ARRAY(arena, NodeCost *, node->bodies.count),
                       .first_lap = watch->lap,
                       .samples = NEW_ARRAY(watch->own, double, watch->most_laps)};
    return cost;
}

/* Also raises `largest`, and adds to `bytes`. */
static const Type **types_of(const Tensor *const *tensors, int count, Type *largest, double *bytes,
                             Arena *arena)
{
    const Type **types = NEW_ARRAY(arena, const Type *, count);
    for (int i = 0; i < count; i++) {
        types[i] = tensors[i] ? &tensors[i]->type : NULL;
        if (types[i] && type_count(types[i]) > type_count(&largest[i]))
            largest[i] = *types[i];
        *bytes += types[i] ? fmax((double)type_bytes(types[i]), 0) : 0;
    }
    return types;
}

typedef struct {
    Stopwatch *watch;
    const Node *node;
    const Tensor *const *in, *const *out;
    NodeCost *cost;
} Sighting;

static int shared_slot(const Sighting *seen, const Tensor *result)
{
    for (int slot = 0; result && result->data && slot < seen->node->operands.count; slot++)
        if (seen->in[slot] && seen->in[slot]->data == result->data &&
            type_bytes(&seen->in[slot]->type) >= type_bytes(&result->type))
            return slot;
    return NO_SLOT;
}

static Status note_work(void *context)
{
    Sighting *seen = context;
    Stopwatch *watch = seen->watch;
    const Node *node = seen->node;
    NodeCost *cost = seen->cost = cost_of(watch, node);
    if (cost->runs++ == 0) {
        cost->index = watch->profile->nodes.count;
        PUSH(watch->arena, watch->profile->nodes, cost);
    }
    double bytes = 0;
    const Type **in = types_of(seen->in, node->operands.count, cost->operands, &bytes, watch->scratch);
    const Type **out = types_of(seen->out, node->results.count, cost->results, &bytes, watch->scratch);
    double flops = node_flops(node, in, out);
    bool makes_data = flops > 0;
    for (int port = 0; port < node->results.count; port++) {
        cost->shared_slots[port] = shared_slot(seen, seen->out[port]);
        makes_data |= seen->out[port] && cost->shared_slots[port] == NO_SLOT;
    }
    cost->flops += flops;
    if (makes_data && node->op != OP_CONST && node->op != OP_INPUT && node->bodies.count == 0)
        cost->bytes += bytes;
    arena_clear(watch->scratch);
    return GOPT_OK;
}

static Status reserve_event(void *context)
{
    Stopwatch *watch = context;
    PUSH(watch->own, watch->events, (NodeEvent){0});
    watch->events.count--;
    return GOPT_OK;
}

static void node_started(void *context, const Node *node)
{
    (void)node;
    Stopwatch *watch = context;
    if (watch->device)
        device_clock_enter(watch->device);
    watch->running[++watch->depth].inner = 0;
    watch->running[watch->depth].start = clock_seconds();
}

/* What allocates is guarded, since a lack of memory must not unwind through the session. */
static Status node_ended(void *context, const Node *node, const Tensor *const *in, const Tensor *const *out,
                         Error *err)
{
    double end = clock_seconds();
    Stopwatch *watch = context;
    double start = watch->running[watch->depth].start, inner = watch->running[watch->depth].inner;
    watch->running[--watch->depth].inner += end - start;

    Sighting seen = {watch, node, in, out, known_cost(watch, node)};
    if (!seen.cost || seen.cost->first_lap == watch->lap)
        TRY(arena_try(watch->arena, note_work, &seen, err));
    double *sample = &seen.cost->samples[watch->lap];
    NodeEvent event = {seen.cost, start - watch->origin, end - watch->origin};
    if (*sample == 0 || watch->events.count < MAX_EVENTS) {
        if (watch->events.count == watch->events.capacity)
            TRY(arena_try(watch->arena, reserve_event, watch, err));
        watch->events.at[watch->events.count++] = event;
    }
    double own = fmax(end - start - inner, 1e-9);
    *sample += own;
    return watch->device ? device_clock_leave(watch->device, seen.cost, event.start, own, sample, err)
                         : GOPT_OK;
}

static NodeEvents copy_events(NodeEvents events, Arena *arena)
{
    return (NodeEvents){events.count ? arena_copy(arena, events.at, events.count * sizeof *events.at) : NULL,
                        events.count, events.count};
}

Status stopwatch_lap(Stopwatch *watch, Session *session, const Feeds *feeds, Error *err)
{
    Lap *lap = &watch->laps[watch->lap];
    watch->events.count = watch->depth = 0;
    watch->origin = clock_seconds();
    if (watch->device)
        TRY(device_clock_begin_lap(watch->device, &watch->origin, err));
    TRY(session_run(session, feeds->all.at, feeds->all.count,
                    &(Observer){node_started, node_ended, watch, .reads_only_types = true}, err));
    lap->seconds = clock_seconds() - watch->origin;
    bool kept = watch->lap++ > 0 && watch->kept_events < MOST_KEPT_EVENTS;
    if (watch->device)
        TRY(device_clock_end_lap(watch->device, kept ? &lap->tracks : NULL, &watch->profile->dropped_records,
                                 watch->arena, err));
    if (kept) {
        lap->events = copy_events(watch->events, watch->own);
        watch->kept_events += lap->events.count;
    }
    return GOPT_OK;
}

static void sum_up_runs(Profile *profile, const Stopwatch *watch)
{
    const Lap *laps = watch->laps + 1, *typical = laps;
    double *seconds = NEW_ARRAY(watch->own, double, profile->iterations);
    for (int i = 0; i < profile->iterations; i++)
        seconds[i] = laps[i].seconds;
    profile->time = spread_of(seconds, profile->iterations);
    for (const Lap *lap = laps; lap < laps + profile->iterations && lap->events.count > 0; lap++)
        if (fabs(lap->seconds - profile->time.median) < fabs(typical->seconds - profile->time.median))
            typical = lap;
    profile->events = copy_events(typical->events, watch->arena);
    profile->tracks = typical->tracks;
}

Profile *stopwatch_finish(Stopwatch *watch)
{
    Profile *profile = watch->profile;
    Arena *arena = watch->arena;
    profile->iterations = watch->lap - 1;
    sum_up_runs(profile, watch);
    Nodes **origins = model_origins(profile->model, watch->own);
    EACH (item, profile->nodes) {
        NodeCost *cost = *item;
        cost->time = spread_of(cost->samples + 1, profile->iterations);
        cost->samples = NULL;
        for (NodeCost *around = cost; around; around = around->owner)
            around->time_with_bodies += cost->time.median;
        EACH (origin, origins[cost->node->graph->id][cost->node->id])
            PUSH(arena, cost->origins, as_utf8(node_path(*origin, arena), arena));
    }
    arena_free(watch->own);
    profile_count_memory(profile, arena);
    return profile;
}

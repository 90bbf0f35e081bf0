#include "profiler/profile.h"

#include "graph/clock.h"
#include "graph/cost.h"

typedef struct {
    Profile *profile;
    Arena *arena, *scratch;
    NodeCost *main;
    double origin;
    double starts[MAX_NESTING + 2]; /* of the node that is running, and of those whose bodies it is in */
    int depth;
} Timer;

static NodeCost *cost_of(Timer *timer, const Node *node);

/* The costs of a body's nodes. Also gives its owner's, and which body of the owner it is. */
static NodeCost *costs_of_body(Timer *timer, const Graph *body, const NodeCost **owner_cost, int *index)
{
    NodeCost *owner = cost_of(timer, body->owner);
    *owner_cost = owner;
    for (*index = 0; body->owner->bodies.at[*index] != body;)
        ++*index;
    if (!owner->bodies[*index])
        owner->bodies[*index] = NEW_ARRAY(timer->arena, NodeCost, body->node_limit);
    return owner->bodies[*index];
}

static NodeCost *cost_of(Timer *timer, const Node *node)
{
    const NodeCost *owner = NULL;
    int body = 0;
    NodeCost *costs = node->graph->owner ? costs_of_body(timer, node->graph, &owner, &body) : timer->main;
    NodeCost *cost = &costs[node->id];
    if (cost->node)
        return cost;
    Arena *arena = timer->arena;
    const char *label = node_label(node);
    *cost = (NodeCost){.node = node,
                       .name = owner ? arena_printf(arena, "%s/%d/%s", owner->name, body, label) : label,
                       .results = NEW_ARRAY(arena, Type, node->results.count),
                       .graph = costs,
                       .bodies = NEW_ARRAY(arena, NodeCost *, node->bodies.count)};
    for (int port = 0; port < node->results.count; port++)
        cost->results[port] = type_unranked(DT_UNKNOWN);
    return cost;
}

static const Type **types_of(const Tensor *const *tensors, int count, Arena *arena)
{
    const Type **types = NEW_ARRAY(arena, const Type *, count);
    for (int i = 0; i < count; i++)
        types[i] = tensors[i] ? &tensors[i]->type : NULL;
    return types;
}

typedef struct {
    Timer *timer;
    const Node *node;
    const Tensor *const *in, *const *out;
    double start, duration;
} Sample;

static Status note_sample(void *context)
{
    const Sample *sample = context;
    const Node *node = sample->node;
    Timer *timer = sample->timer;
    Profile *profile = timer->profile;
    NodeCost *cost = cost_of(timer, node);
    if (cost->runs++ == 0) {
        cost->index = profile->nodes.count;
        PUSH(timer->arena, profile->nodes, cost);
    }
    if (cost->runs == 1 || profile->events.count < MAX_EVENTS)
        PUSH(timer->arena, profile->events,
             (NodeEvent){cost, sample->start - timer->origin, sample->duration});

    const Type **out = types_of(sample->out, node->results.count, timer->scratch);
    for (int port = 0; port < node->results.count; port++)
        if (out[port] && type_count(out[port]) > type_count(&cost->results[port]))
            cost->results[port] = *out[port];
    cost->seconds += sample->duration;
    cost->flops += node_flops(node, types_of(sample->in, node->operands.count, timer->scratch), out);
    arena_clear(timer->scratch);
    return GOPT_OK;
}

static void node_started(void *context, const Node *node)
{
    (void)node;
    Timer *timer = context;
    timer->starts[timer->depth++] = clock_seconds();
}

static Status node_ended(void *context, const Node *node, const Tensor *const *in, const Tensor *const *out,
                         Error *err)
{
    double end = clock_seconds();
    Timer *timer = context;
    double start = timer->starts[--timer->depth];
    /* A lack of memory must not unwind through the session. */
    return arena_try(timer->arena, note_sample, &(Sample){timer, node, in, out, start, end - start}, err);
}

Status profile_run(Profile **out, Arena *arena, Session *session, const Model *model, const Feed *feeds,
                   int feed_count, Error *err)
{
    Timer timer = {.profile = NEW(arena, Profile),
                   .arena = arena,
                   .scratch = arena_child(arena),
                   .main = NEW_ARRAY(arena, NodeCost, model->main->node_limit)};
    timer.origin = clock_seconds();
    Status status =
        session_run(session, feeds, feed_count, &(Observer){node_started, node_ended, &timer}, err);
    timer.profile->seconds = clock_seconds() - timer.origin;
    arena_free(timer.scratch);
    *out = status == GOPT_OK ? timer.profile : NULL;
    return status;
}

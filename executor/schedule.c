#include "executor/schedule.h"

typedef struct {
    const Graph *graph;
    const bool *fed;
    Step *steps;     /* by node id; `node` is NULL for those that nothing needs */
    Frame **seen_in; /* by node id: the frame that a node's results belong to */
    Frame *root;
    Arena *arena;
    Error *err;
} Scheduler;

static int edge_count(const Node *node)
{
    return node->operands.count + node->controls.count;
}

/* The node behind an operand or a control edge; NULL if there is none to wait for. */
static const Node *edge_source(const Scheduler *scheduler, const Node *node, int edge)
{
    int operands = node->operands.count;
    if (edge < operands && scheduler->fed && scheduler->fed[node->id])
        return NULL;
    const Value *value =
        edge < operands ? node_operand(node, edge) : node->controls.at[edge - operands]->value;
    return value ? value->producer : NULL;
}

static void mark_needed(Scheduler *scheduler)
{
    LIST(const Node *) pending = {0};
    PUSH(scheduler->arena, pending, scheduler->graph->sink);
    while (pending.count > 0) {
        const Node *node = pending.at[--pending.count];
        for (int edge = 0; edge < edge_count(node); edge++) {
            const Node *source = edge_source(scheduler, node, edge);
            if (source && !scheduler->steps[source->id].node) {
                scheduler->steps[source->id].node = source;
                PUSH(scheduler->arena, pending, source);
            }
        }
    }
}

static Frame *frame_new(Arena *arena, Frame *outer, const char *name)
{
    Frame *frame = NEW(arena, Frame);
    frame->name = name;
    frame->step = (Step){.loop = frame, .within = outer};
    frame->depth = outer ? outer->depth + 1 : 0;
    frame->loops.arena = arena;
    return frame;
}

/* The step of the frame at `depth` that is `step` or contains it. */
static Step *step_at_depth(Step *step, int depth)
{
    while (step->within->depth > depth)
        step = &step->within->step;
    return step;
}

static bool frame_contains(const Frame *outer, const Frame *inner)
{
    while (inner && inner->depth > outer->depth)
        inner = inner->step.within;
    return inner == outer;
}

/* A node runs in the innermost frame that it reads from. */
static Status find_frame(Scheduler *scheduler, Step *step)
{
    step->within = scheduler->root;
    for (int edge = 0; edge < edge_count(step->node); edge++) {
        const Node *source = edge_source(scheduler, step->node, edge);
        if (!source || source->op == OP_NEXT_ITERATION)
            continue;
        Frame *frame = scheduler->seen_in[source->id];
        if (frame_contains(step->within, frame))
            step->within = frame;
        else if (!frame_contains(frame, step->within))
            return FAIL(scheduler->err, GOPT_INVALID, "reads from two loops, '%s' and '%s', without an Exit",
                        step->within->name, frame->name);
    }
    return GOPT_OK;
}

static Status enter_frame(Scheduler *scheduler, const Node *node, Frame *outer)
{
    const char *name = attr_string(node, "frame");
    Frame *loop = table_get(&outer->loops, name);
    if (!loop) {
        if (outer->depth == MAX_NESTING)
            return FAIL(scheduler->err, GOPT_INVALID, "loops nest more than %d deep", MAX_NESTING);
        loop = frame_new(scheduler->arena, outer, name);
        table_put(&outer->loops, name, loop);
    }
    if (!attr_int(node, "is_constant"))
        PUSH(scheduler->arena, loop->first_values, node);
    scheduler->seen_in[node->id] = loop;
    return GOPT_OK;
}

static Status assign_frame(Scheduler *scheduler, Step *step)
{
    const Node *node = step->node;
    TRY(find_frame(scheduler, step));
    Frame *frame = scheduler->seen_in[node->id] = step->within;
    if (node->op == OP_ENTER)
        return enter_frame(scheduler, node, frame);
    if (node->op != OP_EXIT && node->op != OP_NEXT_ITERATION)
        return GOPT_OK;
    if (frame == scheduler->root)
        return FAIL(scheduler->err, GOPT_INVALID, "is not inside a loop");
    if (node->op == OP_EXIT) {
        PUSH(scheduler->arena, frame->exits, node);
        scheduler->seen_in[node->id] = frame->step.within;
    } else {
        PUSH(scheduler->arena, frame->next_values, node);
    }
    return GOPT_OK;
}

/* Orders the two steps, or the loops around them, in the innermost frame that holds both. */
static void order(Scheduler *scheduler, Step *first, Step *second)
{
    while (first->within != second->within) {
        Step **inner = first->within->depth > second->within->depth ? &first : &second;
        *inner = &(*inner)->within->step;
    }
    PUSH(scheduler->arena, second->waits_for, first);
}

static Status add_orderings(Scheduler *scheduler, Step *step)
{
    for (int edge = 0; edge < edge_count(step->node); edge++) {
        const Node *source = edge_source(scheduler, step->node, edge);
        if (!source)
            continue;
        Step *other = &scheduler->steps[source->id];
        if (source->op != OP_NEXT_ITERATION)
            order(scheduler, other, step);
        else if (other->within == step->within)
            order(scheduler, step, other);
        else
            return FAIL(scheduler->err, GOPT_INVALID, "reads a NextIteration from outside its loop");
    }
    return GOPT_OK;
}

/* Appends the step to its frame, after all that it waits for. */
static Status place(Scheduler *scheduler, Step *start)
{
    LIST(Step *) open = {0};
    for (Step *step = start; step && step->state != STEP_PLACED;) {
        step->state = STEP_OPEN;
        if (step->visited == step->waits_for.count) {
            step->state = STEP_PLACED;
            step->place = step->within->steps.count;
            PUSH(scheduler->arena, step->within->steps, step);
            step = open.count > 0 ? open.at[--open.count] : NULL;
            continue;
        }
        Step *earlier = step->waits_for.at[step->visited++];
        if (earlier->state == STEP_OPEN)
            return FAIL(scheduler->err, GOPT_UNSUPPORTED,
                        "is part of a loop that needs its own result to start");
        if (earlier->state == STEP_NEW) {
            PUSH(scheduler->arena, open, step);
            step = earlier;
        }
    }
    return GOPT_OK;
}

static Status place_with_loops(Scheduler *scheduler, Step *step)
{
    for (; step->within; step = &step->within->step)
        TRY(place(scheduler, step));
    return GOPT_OK;
}

/* NULL for an output of the graph. */
static Step *last_reader(const Scheduler *scheduler, const Value *value, Step *maker)
{
    Step *last = maker;
    EACH_USE (use, value) {
        Step *reader = &scheduler->steps[use->reader->id];
        if (use->reader == scheduler->graph->sink)
            return NULL;
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): every step is within a frame */
        if (!reader->node || !frame_contains(maker->within, reader->within))
            continue;
        reader = step_at_depth(reader, maker->within->depth);
        if (reader->place > last->place)
            last = reader;
    }
    return last;
}

static Status note_last_readers(Scheduler *scheduler, Step *step)
{
    const Node *node = step->node;
    if (node->op == OP_NEXT_ITERATION)
        return GOPT_OK; /* each turn replaces its result */
    EACH (result, node->results) {
        Step *last = last_reader(scheduler, *result, node->op == OP_EXIT ? &step->within->step : step);
        if (last)
            PUSH(scheduler->arena, last->spent, *result);
    }
    return GOPT_OK;
}

Status schedule_graph(Frame **out, const Graph *graph, const bool *fed, Arena *arena, Error *err)
{
    static Status (*const phases[])(Scheduler *, Step *) = {assign_frame, add_orderings, place_with_loops,
                                                            note_last_readers};
    Scheduler scheduler = {.graph = graph,
                           .fed = fed,
                           .steps = NEW_ARRAY(arena, Step, graph->node_limit),
                           .seen_in = NEW_ARRAY(arena, Frame *, graph->node_limit),
                           .root = frame_new(arena, NULL, ""),
                           .arena = arena,
                           .err = err};
    mark_needed(&scheduler);
    for (int phase = 0; phase < COUNT_OF(phases); phase++) {
        EACH_NODE (node, graph) {
            Step *step = &scheduler.steps[node->id];
            Status status = step->node ? phases[phase](&scheduler, step) : GOPT_OK;
            if (status != GOPT_OK)
                return FAIL_IN(err, status, "%s", node_text(node).chars);
        }
    }
    *out = scheduler.root;
    return GOPT_OK;
}

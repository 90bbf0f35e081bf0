#include "executor/task.h"

#include "executor/memory_limit.h"

#include <string.h>

static Status open_reference(void **state, Arena *arena, int threads, Error *err)
{
    (void)arena, (void)threads, (void)err;
    *state = NULL;
    return GOPT_OK;
}

static Status take_nothing(void *state, Call *call, bool *taken)
{
    (void)state, (void)call;
    *taken = false;
    return GOPT_OK;
}

const Backend reference_backend = {"reference", open_reference, take_nothing};

typedef struct {
    Session *session;
    Arena *arena;
    const Model *model;
    const SessionOptions *options;
    Error *err;
} Opening;

static bool assigns_variables(const Model *model, Arena *scratch)
{
    Graphs graphs = model_graphs(model, scratch);
    EACH (graph, graphs)
        EACH_NODE (node, *graph)
            if (node->op == OP_ASSIGN)
                return true;
    return false;
}

static Status open_guarded(void *context)
{
    Opening *opening = context;
    Arena *arena = opening->arena;
    const Graph *graph = opening->model->main;
    Session *session = opening->session = NEW(arena, Session);
    session->options = *opening->options;
    if (!session->options.backend)
        session->options.backend = &reference_backend;
    session->arena = arena;
    session->scratch = arena_child(arena);
    session->schedule_arena = arena_child(arena);
    session->options.memory_limit = memory_limit_or_default(session->options.memory_limit);
    session->pool = pool_new(arena, session->options.unplanned, session->options.memory_limit);
    session->variables_by_key.arena = arena;
    session->fed = NEW_ARRAY(arena, bool, graph->node_limit);
    session->assigns = assigns_variables(opening->model, session->scratch);
    session->main = plan_new(session, graph);
    model_evict(opening->model, NULL); /* what the passes read and replaced */
    const Accelerator *accelerator = session->options.accelerator;
    if (accelerator) {
        TRY(accelerator->open(&session->accelerator_state, arena, session->options.accelerator_settings,
                              opening->err));
        pool_watch(session->pool, accelerator->forget, session->accelerator_state);
    }
    return session->options.backend->open(&session->backend_state, arena, session->options.threads,
                                          opening->err);
}

Status session_open(Session **out, const Model *model, const SessionOptions *options, Error *err)
{
    *out = NULL;
    Opening opening = {.arena = arena_new(), .model = model, .options = options, .err = err};
    if (!opening.arena)
        return FAIL(err, GOPT_NO_MEMORY, "no memory to start a session");
    Status status = arena_try(opening.arena, open_guarded, &opening, err);
    if (status == GOPT_OK)
        *out = opening.session;
    else
        arena_free(opening.arena);
    return status;
}

void session_close(Session *session)
{
    if (session)
        arena_free(session->arena);
}

int64_t session_memory_limit(const Session *session)
{
    return session->options.memory_limit;
}

const Tensor *session_output(const Session *session, int index)
{
    const Held *result = &session->main->results[index];
    return result->live ? &result->tensor : NULL;
}

typedef struct {
    Session *session;
    const Feed *feeds;
    int feed_count;
    Error *err;
} Running;

static Type wanted_type(const Node *input)
{
    const Type *declared = node_result(input, 0)->declared;
    return declared ? *declared : type_unranked(DT_UNKNOWN);
}

Status check_feed(const Feed *feed, Error *err)
{
    Type wanted = wanted_type(feed->input);
    if (!types_compatible(&wanted, &feed->tensor->type))
        return FAIL(err, GOPT_USAGE, "input '%s' takes %s, but was given %s", input_name(feed->input),
                    type_text(&wanted).chars, type_text(&feed->tensor->type).chars);
    return GOPT_OK;
}

static bool tensors_overlap(const Tensor *a, const Tensor *b)
{
    uintptr_t first = (uintptr_t)a->data, second = (uintptr_t)b->data;
    return first < second + tensor_bytes(b) && second < first + tensor_bytes(a);
}

/* Variables outlive the run, an accelerator knows tensors by their address, and an output of the last run is
 * about to lose its memory. */
static bool can_read_in_place(const Session *session, const Tensor *tensor)
{
    const Plan *plan = session->main;
    for (int i = 0; i < plan->graph->output_names.count; i++)
        if (plan->results[i].buffer && tensors_overlap(&plan->results[i].tensor, tensor))
            return false;
    return !session->assigns && !session->options.accelerator && tensor_count(tensor) > 0 &&
           tensor_is_aligned(tensor);
}

static Status take_feed(Session *session, const Feed *feed, Error *err)
{
    const Node *input = feed->input;
    if (input->op != OP_INPUT || input->graph != session->main->graph)
        return FAIL(err, GOPT_USAGE, "%s is not an input of the model", node_text(input).chars);
    TRY(check_feed(feed, err));
    Held *argument = session->main->tasks[input->id].memo;
    if (!feed->in_place || !can_read_in_place(session, feed->tensor))
        return held_copy(argument, session->pool, feed->tensor, err);
    *argument = (Held){.tensor = *feed->tensor, .live = true};
    return GOPT_OK;
}

/* An output must not change when the caller writes its next input. */
static Status detach_outputs(Session *session, const Feed *feed, Error *err)
{
    for (int i = 0; feed->in_place && i < session->main->graph->output_names.count; i++) {
        Held *result = &session->main->results[i];
        Tensor view = result->tensor;
        if (result->live && !result->buffer && tensors_overlap(&view, feed->tensor))
            TRY(held_copy(result, session->pool, &view, err));
    }
    return GOPT_OK;
}

static Status schedule_for_feeds(Session *session, Error *err)
{
    Plan *plan = session->main;
    for (int i = 0; i < plan->graph->inputs.count; i++) {
        bool *fed = &session->fed[plan->graph->inputs.at[i]->id];
        if (*fed != plan->arguments[i].live)
            plan->schedule = NULL;
        *fed = plan->arguments[i].live;
    }
    if (plan->schedule)
        return GOPT_OK;
    arena_clear(session->schedule_arena);
    return schedule_graph(&plan->schedule, plan->graph, session->fed, session->schedule_arena, err);
}

static Status check_nothing_missing(const Session *session, Error *err)
{
    EACH (step, session->main->schedule->steps) {
        const Node *node = (*step)->node;
        if (!node || node->op != OP_INPUT || session->fed[node->id] || node_operand(node, 0))
            continue;
        Type wanted = wanted_type(node);
        return FAIL(err, GOPT_USAGE, "input '%s' takes %s, but was given nothing", input_name(node),
                    type_text(&wanted).chars);
    }
    return GOPT_OK;
}

/* Keeps the variables and the new feeds, however the last run ended. */
static void forget_last_run(Session *session)
{
    pool_forget(session->pool);
    EACH (plan, session->plans)
        plan_forget(*plan);
    for (int i = 0; i < session->main->graph->inputs.count; i++)
        held_renew(&session->main->arguments[i]);
    EACH (variable, session->variables)
        held_renew(&(*variable)->value);
    pool_collect(session->pool);
    session->turns = 0;
}

static Status run_guarded(void *context)
{
    Running *running = context;
    Session *session = running->session;
    /* A feed may be an output of the last run, so it is copied while that still holds its buffer. */
    memset(session->main->arguments, 0, session->main->graph->inputs.count * sizeof(Held));
    for (int i = 0; i < running->feed_count; i++)
        TRY(take_feed(session, &running->feeds[i], running->err));
    forget_last_run(session);
    TRY(schedule_for_feeds(session, running->err));
    TRY(check_nothing_missing(session, running->err));
    const Accelerator *accelerator = session->options.accelerator;
    bool watched = session->observer.started || session->observer.ended;
    if (accelerator)
        TRY(accelerator->begin(session->accelerator_state, watched, running->err));
    TRY(plan_run(session, session->main, running->err));
    for (int i = 0; i < running->feed_count; i++)
        TRY(detach_outputs(session, &running->feeds[i], running->err));
    return GOPT_OK;
}

Status session_run(Session *session, const Feed *feeds, int feed_count, const Observer *observer, Error *err)
{
    session->observer = observer ? *observer : (Observer){0};
    return arena_try(session->arena, run_guarded, &(Running){session, feeds, feed_count, err}, err);
}

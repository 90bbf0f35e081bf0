/* The run loop: steps in order, dead branches skipped, loop frames repeated. */
#include "executor/task.h"

#include <string.h>

static void task_init(Plan *plan, Session *session, const Node *node)
{
    Task *task = &plan->tasks[node->id];
    Arena *arena = session->arena;
    int operands = node->operands.count, results = node->results.count;
    *task = (Task){.session = session,
                   .plan = plan,
                   .node = node,
                   .in = NEW_ARRAY(arena, const Held *, operands),
                   .out = NEW_ARRAY(arena, Held, results),
                   .literals = NEW_ARRAY(arena, Held, operands),
                   .in_tensors = NEW_ARRAY(arena, const Tensor *, operands),
                   .out_tensors = NEW_ARRAY(arena, const Tensor *, results)};
}

Plan *plan_new(Session *session, const Graph *graph)
{
    Arena *arena = session->arena;
    Plan *plan = NEW(arena, Plan);
    plan->graph = graph;
    plan->tasks = NEW_ARRAY(arena, Task, graph->node_limit);
    plan->arguments = NEW_ARRAY(arena, Held, graph->inputs.count);
    plan->results = NEW_ARRAY(arena, Held, graph->sink->operands.count);
    EACH_NODE (node, graph)
        task_init(plan, session, node);
    task_init(plan, session, graph->sink);
    for (int i = 0; i < graph->inputs.count; i++)
        plan->tasks[graph->inputs.at[i]->id].memo = &plan->arguments[i];
    PUSH(arena, session->plans, plan);
    return plan;
}

void plan_forget(Plan *plan)
{
    const Graph *graph = plan->graph;
    if (graph->owner)
        memset(plan->arguments, 0, graph->inputs.count * sizeof(Held));
    memset(plan->results, 0, graph->sink->operands.count * sizeof(Held));
    EACH_NODE (node, graph) {
        Task *task = &plan->tasks[node->id];
        memset(task->out, 0, node->results.count * sizeof(Held));
        task->live = false;
        task->joined.live = false;
        task->joined.buffer = NULL;
    }
}

static Held *result_of(Plan *plan, const Value *value)
{
    return &plan->tasks[value->producer->id].out[value->port];
}

/* NULL if it is absent or dead. */
static const Held *operand_of(Plan *plan, Task *task, int slot)
{
    const Value *value = node_operand(task->node, slot);
    if (!value)
        return NULL;
    Held *held = value->producer ? result_of(plan, value) : &task->literals[slot];
    if (!value->producer && !held->live)
        held_constant(held, value->fact.constant, task->session->arena);
    return held->live ? held : NULL;
}

/* False if the node is dead. */
static bool find_operands(Plan *plan, Task *task)
{
    const Node *node = task->node;
    bool any_live = false, any_dead = false;
    for (int slot = 0; slot < node->operands.count; slot++) {
        task->in[slot] = operand_of(plan, task, slot);
        any_live |= task->in[slot] != NULL;
        any_dead |= !task->in[slot] && node_operand(node, slot) && node->op != OP_INPUT;
    }
    EACH (control, node->controls)
        any_dead |= !plan->tasks[(*control)->value->producer->id].live;
    return node->op == OP_MERGE ? any_live : !any_dead;
}

/* A reference stays one on its way through branches and loops, so that an Assign there finds the variable. */
static bool keeps_reference(const Node *node, int slot)
{
    if (node->op == OP_ASSIGN || op_is_switch(node->op))
        return slot == 0;
    return op_is(node->op, BRANCHES);
}

static const Tensor *tensor_of(const Held *held)
{
    if (held && held->variable)
        held = &held->variable->value;
    return held && held->live ? &held->tensor : NULL;
}

static Status resolve_operands(Task *task)
{
    for (int slot = 0; slot < task->node->operands.count; slot++) {
        if (task->in[slot] && !keeps_reference(task->node, slot))
            TRY(held_resolve(task->session, &task->in[slot], task->err));
        task->in_tensors[slot] = tensor_of(task->in[slot]);
    }
    return GOPT_OK;
}

static void make_dead(Task *task)
{
    task->live = false;
    for (int port = 0; port < task->node->results.count; port++)
        held_release(&task->out[port]);
}

static Status run_live_node(Task *task)
{
    const Node *node = task->node;
    const Observer *observer = &task->session->observer;
    Status status = resolve_operands(task);
    if (status == GOPT_OK && observer->started)
        observer->started(observer->context, node);
    if (status == GOPT_OK && task->session->options.accelerator)
        status = fetch_what_the_host_reads(task);
    if (status == GOPT_OK)
        status = task_compute(task);
    if (status != GOPT_OK)
        return FAIL_IN(task->err, status, "%s", node_text(node).chars);
    task->live = true;
    if (!observer->ended)
        return GOPT_OK;
    for (int port = 0; port < node->results.count; port++)
        task->out_tensors[port] = tensor_of(&task->out[port]);
    if (task->session->options.accelerator && !observer->reads_only_types)
        TRY(fetch_for_observer(task));
    return observer->ended(observer->context, node, task->in_tensors, task->out_tensors, task->err);
}

static Status run_node(Plan *plan, const Step *step, Error *err)
{
    const Node *node = step->node;
    Task *task = &plan->tasks[node->id];
    TRY(check_cancel(task->session->options.cancel, task->session->options.cancel_context, err));
    bool live = find_operands(plan, task);
    if (live || node->op != OP_EXIT) /* an Exit keeps what any turn gave it */
        make_dead(task);
    if (!live)
        return GOPT_OK;
    task->err = err;
    task->step = step;
    Status status = run_live_node(task);
    arena_recycle(task->session->scratch);
    return status;
}

Status session_count_turn(Session *session, Error *err)
{
    int64_t limit = session->options.turn_limit;
    if (++session->turns > limit && limit > 0)
        return FAIL(err, GOPT_UNSUPPORTED, "loops have not ended after %lld turns", (long long)limit);
    return GOPT_OK;
}

static Status run_steps(Session *session, Plan *plan, const Frame *frame, Error *err);

static Status run_loop_frame(Session *session, Plan *plan, const Frame *loop, Error *err)
{
    EACH (node, loop->exits)
        make_dead(&plan->tasks[(*node)->id]);
    for (;;) {
        TRY(run_steps(session, plan, loop, err));
        EACH (node, loop->first_values)
            make_dead(&plan->tasks[(*node)->id]);
        bool goes_on = false;
        EACH (node, loop->next_values)
            goes_on |= plan->tasks[(*node)->id].live;
        if (!goes_on)
            return GOPT_OK;
        Status status = session_count_turn(session, err);
        if (status != GOPT_OK)
            return FAIL_IN(err, status, "loop '%s'", loop->name);
    }
}

static Status run_steps(Session *session, Plan *plan, const Frame *frame, Error *err)
{
    EACH (item, frame->steps) {
        const Step *step = *item;
        TRY(step->loop ? run_loop_frame(session, plan, step->loop, err) : run_node(plan, step, err));
        EACH (value, step->spent)
            held_release(result_of(plan, *value));
    }
    return GOPT_OK;
}

static Status collect_results(Session *session, Plan *plan, Error *err)
{
    const Graph *graph = plan->graph;
    const Node *sink = graph->sink;
    bool may_be_dead = plan == session->main && session->options.allow_dead_outputs;
    for (int slot = 0; slot < sink->operands.count; slot++) {
        const Held *held = operand_of(plan, &plan->tasks[sink->id], slot);
        if (!held && may_be_dead)
            continue;
        if (!held)
            return FAIL(err, graph->owner ? GOPT_INVALID : GOPT_USAGE,
                        "output '%s' lies in a branch that these inputs do not take",
                        graph->output_names.at[slot]);
        TRY(held_resolve(session, &held, err));
        held_share(&plan->results[slot], held);
    }
    return GOPT_OK;
}

Status plan_run(Session *session, Plan *plan, Error *err)
{
    TRY(run_steps(session, plan, plan->schedule, err));
    TRY(collect_results(session, plan, err));
    if (session->options.accelerator)
        TRY(fetch_results(session, plan, err));
    EACH (use, plan->graph->sink->operands)
        if ((*use)->value && (*use)->value->producer)
            held_release(result_of(plan, (*use)->value));
    for (int i = 0; i < plan->graph->inputs.count; i++)
        held_release(&plan->arguments[i]);
    return GOPT_OK;
}

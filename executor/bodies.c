/* The ops that run bodies. */
#include "executor/task.h"

/* Bodies are scheduled when they are first reached. Settling has matched their inputs and outputs to the node. */
static Status body_plan(Task *task, int index, Plan **out)
{
    Session *session = task->session;
    if (!task->memo)
        task->memo = NEW_ARRAY(session->arena, Plan *, task->node->bodies.count);
    Plan **plans = task->memo;
    if (!plans[index])
        plans[index] = plan_new(session, task->node->bodies.at[index]);
    *out = plans[index];
    if (plans[index]->schedule)
        return GOPT_OK;
    return schedule_graph(&plans[index]->schedule, plans[index]->graph, NULL, session->arena, task->err);
}

/* The node's operands from `first` on become the body's last arguments. */
static void pass_operands(const Task *task, int first, Plan *body)
{
    int count = task->node->operands.count;
    for (int slot = first; slot < count; slot++)
        held_share(&body->arguments[body->graph->inputs.count - (count - slot)], task->in[slot]);
}

static void share_all(Held *to, const Held *from, int count)
{
    for (int i = 0; i < count; i++)
        held_share(&to[i], &from[i]);
}

static void release_all(Held *held, int count)
{
    for (int i = 0; i < count; i++)
        held_release(&held[i]);
}

static void release_results(Plan *body)
{
    release_all(body->results, body->graph->sink->operands.count);
}

static Status run_once(Task *task, int index, int first_argument)
{
    Plan *body = NULL;
    int results = task->node->results.count;
    TRY(body_plan(task, index, &body));
    pass_operands(task, first_argument, body);
    TRY(plan_run(task->session, body, task->err));
    share_all(task->out, body->results, results);
    release_results(body);
    return GOPT_OK;
}

Status run_call(Task *task)
{
    return run_once(task, 0, 0);
}

Status run_if(Task *task)
{
    bool truth = false;
    TRY(held_truth(task->in[0], attr_int(task->node, "by_size"), &truth, task->err));
    return run_once(task, truth ? 0 : 1, 1);
}

Status run_case(Task *task)
{
    int64_t index = 0;
    int last = task->node->bodies.count - 1;
    TRY(held_integer(task->in[0], "index", &index, task->err));
    return run_once(task, index >= 0 && index < last ? (int)index : last, 1);
}

/* Between turns the states wait as the arguments of the step. */
static Status while_goes_on(Task *task, Plan *test, const Plan *step, bool *goes_on)
{
    share_all(test->arguments, step->arguments, task->node->operands.count);
    TRY(plan_run(task->session, test, task->err));
    TRY(held_truth(&test->results[0], true, goes_on, task->err));
    release_results(test);
    return GOPT_OK;
}

Status run_while(Task *task)
{
    const Node *node = task->node;
    int operands = node->operands.count;
    Plan *test = NULL, *step = NULL;
    TRY(body_plan(task, 0, &test));
    TRY(body_plan(task, 1, &step));
    pass_operands(task, 0, step);
    for (;;) {
        bool goes_on = false;
        TRY(while_goes_on(task, test, step, &goes_on));
        if (!goes_on)
            break;
        TRY(session_count_turn(task->session, task->err));
        TRY(plan_run(task->session, step, task->err));
        share_all(step->arguments, step->results, operands);
        release_results(step);
    }
    share_all(task->out, step->arguments, node->results.count);
    release_all(step->arguments, operands);
    return GOPT_OK;
}

enum { LOOP_CONTROLS = 2 }; /* the turn and the condition come before the states */

typedef LIST(Held) Rows;

typedef struct {
    Task *task;
    Plan *body;
    int states, columns;
    Rows *rows; /* for each stacked result */
    Arena *arena;
} Loop;

/* Exporters declare the turn and the condition as scalars, or as vectors of one. */
static Status pass_control(Loop *loop, int index, DType dtype, int64_t value)
{
    Held *argument = &loop->body->arguments[index];
    const Type *declared = node_result(loop->body->graph->inputs.at[index], 0)->declared;
    TRY(held_scalar(argument, loop->task->session->pool, dtype, value, loop->task->err));
    if (declared && declared->rank == 1)
        argument->tensor.type = TYPE_OF(dtype, 1);
    return GOPT_OK;
}

static Status loop_turn(Loop *loop, int64_t turn, bool *goes_on)
{
    Task *task = loop->task;
    Plan *body = loop->body;
    TRY(session_count_turn(task->session, task->err));
    TRY(pass_control(loop, 0, DT_I64, turn));
    TRY(pass_control(loop, 1, DT_BOOL, true));
    TRY(plan_run(task->session, body, task->err));
    TRY(held_truth(&body->results[0], false, goes_on, task->err));
    share_all(body->arguments + LOOP_CONTROLS, body->results + 1, loop->states);
    pass_operands(task, LOOP_CONTROLS + loop->states, body);
    for (int column = 0; column < loop->columns; column++) {
        Rows *rows = &loop->rows[column];
        PUSH(loop->arena, *rows, (Held){0});
        held_share(&rows->at[rows->count - 1], &body->results[1 + loop->states + column]);
    }
    release_results(body);
    return GOPT_OK;
}

/* After no turn at all, only inference knows what a row would have looked like. */
static Type type_without_rows(const Loop *loop, int port)
{
    const Type *row = &node_operand(loop->body->graph->sink, 1 + port)->fact.type;
    Type type = TYPE_OF(row->dtype, 0);
    for (int axis = 0; axis < row->rank && type.rank < MAX_RANK; axis++)
        type.dims[type.rank++] = dim_is_number(row->dims[axis]) ? row->dims[axis] : 0;
    return type;
}

static Status stack_rows(Loop *loop, int column)
{
    Task *task = loop->task;
    Rows *rows = &loop->rows[column];
    int port = loop->states + column;
    if (rows->count == 0) {
        Type type = type_without_rows(loop, port);
        return held_allocate(&task->out[port], task->session->pool, &type, task->err);
    }
    TRY(held_join(&task->out[port], task->session->pool, rows->at, rows->count, 0, true, task->err));
    release_all(rows->at, rows->count);
    return GOPT_OK;
}

static Status loop_to_the_end(Loop *loop)
{
    Task *task = loop->task;
    int64_t turns = INT64_MAX;
    bool goes_on = true;
    if (task->in[0])
        TRY(held_integer(task->in[0], "number of turns", &turns, task->err));
    if (task->in[1])
        TRY(held_truth(task->in[1], false, &goes_on, task->err));
    pass_operands(task, LOOP_CONTROLS, loop->body);
    for (int64_t turn = 0; turn < turns && goes_on; turn++)
        TRY(loop_turn(loop, turn, &goes_on));
    share_all(task->out, loop->body->arguments + LOOP_CONTROLS, task->node->results.count - loop->columns);
    release_all(loop->body->arguments, task->node->operands.count);
    for (int column = 0; column < loop->columns; column++)
        TRY(stack_rows(loop, column));
    return GOPT_OK;
}

Status run_loop(Task *task)
{
    const Node *node = task->node;
    Loop loop = {.task = task, .states = node->operands.count - node->captures - LOOP_CONTROLS};
    loop.columns = node->results.count > loop.states ? node->results.count - loop.states : 0;
    TRY(body_plan(task, 0, &loop.body));
    loop.arena = arena_child(task->session->arena);
    loop.rows = NEW_ARRAY(loop.arena, Rows, loop.columns);
    Status status = loop_to_the_end(&loop);
    arena_free(loop.arena);
    return status;
}

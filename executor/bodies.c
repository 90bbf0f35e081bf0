/* The ops that run bodies. */
#include "executor/task.h"

#include "graph/shapes/scan.h"
#include "graph/view.h"

/* Bodies are scheduled when they are first reached. Settling has matched their inputs and outputs to the
 * node. */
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
    int first_row; /* among the body's outputs */
    Rows *rows;    /* for each stacked result */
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

static void keep_rows(Loop *loop)
{
    for (int column = 0; column < loop->columns; column++) {
        Rows *rows = &loop->rows[column];
        PUSH(loop->arena, *rows, (Held){0});
        held_share(&rows->at[rows->count - 1], &loop->body->results[loop->first_row + column]);
    }
    release_results(loop->body);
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
    keep_rows(loop);
    return GOPT_OK;
}

/* After no turn at all, only inference knows what a row would have looked like. */
static Type type_without_rows(const Loop *loop, int column)
{
    Type row = node_operand(loop->body->graph->sink, loop->first_row + column)->fact.type;
    row.rank = row.rank == RANK_UNKNOWN ? 0 : row.rank;
    for (int axis = 0; axis < row.rank; axis++)
        row.dims[axis] = dim_is_number(row.dims[axis]) ? row.dims[axis] : 0;
    return row;
}

static Status stack_rows(Loop *loop, int column)
{
    Task *task = loop->task;
    Rows *rows = &loop->rows[column];
    Held *out = &task->out[loop->states + column];
    Type row = rows->count ? rows->at[0].tensor.type : type_without_rows(loop, column);
    int axis = scan_axis(task->node, "output_axes", column, row.rank + 1);
    Type stack = type_of_stack(&row, axis, rows->count);
    if (stack.rank == RANK_UNKNOWN)
        return FAIL(task->err, GOPT_INVALID, "cannot stack %s along that axis", type_text(&row).chars);
    if (rows->count == 0)
        return held_allocate(out, task->session->pool, &stack, task->err);

    for (int i = 0; scan_entry(task->node, "output_reversed", column) && i < rows->count / 2; i++) {
        Held early = rows->at[i];
        rows->at[i] = rows->at[rows->count - 1 - i];
        rows->at[rows->count - 1 - i] = early;
    }
    TRY(held_join(out, task->session->pool, rows->at, rows->count, axis, true, task->err));
    release_all(rows->at, rows->count);
    return GOPT_OK;
}

/* The final states wait as the body's arguments, from `first_state` on. */
static Status give_results(Loop *loop, int first_state)
{
    Task *task = loop->task;
    share_all(task->out, loop->body->arguments + first_state, task->node->results.count - loop->columns);
    release_all(loop->body->arguments, task->node->operands.count);
    for (int column = 0; column < loop->columns; column++)
        TRY(stack_rows(loop, column));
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
    return give_results(loop, LOOP_CONTROLS);
}

static Status count_slices(const Loop *loop, int64_t *turns)
{
    const Task *task = loop->task;
    for (int i = 0; i < attr_int(task->node, "scanned"); i++) {
        const Type *type = &task->in[loop->states + i]->tensor.type;
        int axis = scan_axis(task->node, "input_axes", i, type->rank);
        if (dtype_size(type->dtype) == 0)
            return FAIL(task->err, GOPT_UNSUPPORTED, "cannot slice %s", type_text(type).chars);
        if (axis < 0 || (i > 0 && type->dims[axis] != *turns))
            return FAIL(task->err, GOPT_INVALID, "%s does not have a slice for each turn",
                        type_text(type).chars);
        *turns = type->dims[axis];
    }
    return GOPT_OK;
}

static Status pass_slice(Loop *loop, int index, int64_t turn)
{
    Task *task = loop->task;
    const Tensor *whole = &task->in[loop->states + index]->tensor;
    Held *argument = &loop->body->arguments[loop->states + index];
    int axis = scan_axis(task->node, "input_axes", index, whole->type.rank);
    bool reversed = scan_entry(task->node, "input_reversed", index);
    Type type = type_of_slice(&whole->type, axis);
    View slice = view_part(&whole->type, axis, reversed ? whole->type.dims[axis] - 1 - turn : turn, 1);
    TRY(held_allocate(argument, task->session->pool, &type, task->err));
    view_read(&slice, whole, &argument->tensor);
    return GOPT_OK;
}

static Status scan_to_the_end(Loop *loop)
{
    Task *task = loop->task;
    int scanned = (int)attr_int(task->node, "scanned");
    int64_t turns = 0;
    TRY(count_slices(loop, &turns));
    pass_operands(task, 0, loop->body);
    for (int64_t turn = 0; turn < turns; turn++) {
        TRY(session_count_turn(task->session, task->err));
        for (int i = 0; i < scanned; i++)
            TRY(pass_slice(loop, i, turn));
        TRY(plan_run(task->session, loop->body, task->err));
        share_all(loop->body->arguments, loop->body->results, loop->states);
        pass_operands(task, loop->states + scanned, loop->body);
        keep_rows(loop);
    }
    return give_results(loop, 0);
}

static Status run_turns(Task *task, int states, int first_row, Status (*to_the_end)(Loop *loop))
{
    int results = task->node->results.count;
    Loop loop = {task, NULL, states, results > states ? results - states : 0, first_row};
    TRY(body_plan(task, 0, &loop.body));
    loop.arena = arena_child(task->session->arena);
    loop.rows = NEW_ARRAY(loop.arena, Rows, loop.columns);
    Status status = to_the_end(&loop);
    arena_free(loop.arena);
    return status;
}

Status run_loop(Task *task)
{
    int states = task->node->operands.count - task->node->captures - LOOP_CONTROLS;
    return run_turns(task, states, 1 + states, loop_to_the_end);
}

Status run_scan(Task *task)
{
    return run_turns(task, scan_states(task->node), scan_states(task->node), scan_to_the_end);
}

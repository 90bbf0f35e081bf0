/* The executor's inside: a graph made ready to run, and the ops that need more than a kernel is given. */
#ifndef EXECUTOR_TASK_H
#define EXECUTOR_TASK_H

#include "executor/buffers.h"
#include "executor/schedule.h"
#include "executor/session.h"
#include "graph/shape.h"

typedef struct Plan Plan;
typedef struct Seen Seen;
typedef struct Home Home;

enum { MOST_PACKED = 3, SMALLEST_PACKED = 1024 }; /* the first so many operands, of at least so many bytes */

/* An aligned copy of a constant. */
typedef struct {
    Arena *arena;
    const Tensor *tensor; /* NULL while no kernel needs it */
} Copy;

/* A node's state in a session. */
typedef struct {
    Session *session;
    Plan *plan;
    const Node *node;
    const Held **in; /* one for each operand; NULL if absent or dead */
    Held *out;       /* one for each result; they hold nothing when the node starts */
    Error *err;
    void *memo; /* the node's own, NULL at first */
    bool live;  /* it ran in this turn */

    Held *literals;
    const Tensor **in_tensors; /* `in`, as kernels and observers see it */
    const Tensor **out_tensors;
    const Step *step;

    /* call.c: what the shape rule last saw and said, and what the kernel made of it */
    Seen *seen;
    Fact *inferred;
    bool accepted, served;
    unsigned packed;
    Copy *copies;

    /* placement.c */
    Home *homes; /* one for each result, or NULL */
    Held joined; /* a Concat's result, while its parts are made in it */
    Type joined_type;

    /* residence.c */
    void *accelerator_memo;
    bool offered, reported;
} Task;

struct Plan {
    const Graph *graph;
    Task *tasks;     /* by node id */
    Held *arguments; /* one for each input, for the caller to fill; a run uses them up */
    Held *results;   /* one for each output, for the caller to release */
    Frame *schedule;
};

struct Variable {
    const Node *node; /* the first that named it */
    Held value;
};

struct Session {
    SessionOptions options;
    Arena *arena;
    Arena *scratch; /* cleared after each node */
    Pool *pool;
    void *backend_state, *accelerator_state;
    Plan *main;
    LIST(Plan *) plans;
    LIST(Variable *) variables;
    Table variables_by_key;
    bool assigns; /* some node may change a variable */

    /* The main graph's schedule depends on which defaults are overridden. */
    bool *fed;
    Arena *schedule_arena;

    Observer observer;
    int64_t turns;
};

/* run.c */
Plan *plan_new(Session *session, const Graph *graph); /* without a schedule */
void plan_forget(Plan *plan);                         /* goes with pool_forget(); keeps the feeds */
Status plan_run(Session *session, Plan *plan, Error *err);
Status session_count_turn(Session *session, Error *err);

static inline const Held *task_operand(const Task *task, int slot)
{
    return slot < task->node->operands.count ? task->in[slot] : NULL;
}

/* compute.c */
bool op_has_action(Op op);
Status task_compute(Task *task); /* by its action or a kernel, or else by the stand-in */
Status stand_in_for(Session *session, const Node *node, const Tensor *const *in, Held *out, Error *err);
Status held_integer(const Held *held, const char *role, int64_t *value, Error *err); /* its only element */
Status held_scalar(Held *held, Pool *pool, DType dtype, int64_t value, Error *err);
Status held_truth(const Held *held, bool by_size, bool *truth, Error *err);

/* call.c. The shape rule runs only if the operands are not as it last saw them. The results have types alone.
 */
Status task_infer(Task *task, const Fact **results);
Status run_kernel(Task *task);

static inline bool reads_only_shapes(Op op)
{
    return op == OP_SHAPE || op == OP_SHAPE_N || op == OP_SIZE || op == OP_RANK;
}

/* An accelerator knows a tensor by its address, so there no two may share a buffer in part. */
static inline bool places_results(const Session *session)
{
    return !session->options.unplanned && !session->options.accelerator;
}

/* residence.c. All but the first need an accelerator. */
bool may_be_away(const Task *task, int slot);
Status fetch_what_the_host_reads(Task *task);
Status offer_to_accelerator(Task *task, const Call *call, bool *taken); /* fetches the rest if it declines */
Status fetch_for_observer(Task *task);
Status fetch_results(Session *session, const Plan *plan, Error *err);

/* placement.c */
Status place_result(Task *task, int port, const Type *type);
bool borrow_operand(Call *call, int port, int slot, int64_t offset);
Status run_concat(Task *task);

/* An action does an op's work on held tensors. The table in compute.c says which op has which. */
typedef Status Action(Task *task);

Action run_call, run_if, run_case, run_while, run_loop, run_scan;   /* bodies.c */
Action run_variable, run_var_handle, run_read_variable, run_assign; /* variables.c */
Action run_sequence_of, run_sequence_insert, run_sequence_erase, run_sequence_at, run_sequence_length,
    run_split_to_sequence, run_concat_sequence, run_list_reserve, run_list_of_rows, run_list_set,
    run_list_get, run_list_stack; /* sequences.c */
Action run_array_new, run_array_write, run_array_scatter, run_array_read, run_array_gather,
    run_array_size;                  /* arrays.c */
Action run_assert, run_check_finite; /* checks.c */

Status task_variable(const Task *task, const Held **value); /* what the variable in the first operand holds */
bool run_message(Task *task); /* false unless the node only makes text for an Assert */

/* What a reference stands for now. Anything else stands for itself. */
Status held_resolve(Session *session, const Held **held, Error *err);

/* Joins tensors along `axis`, which with `new_axis` they do not have yet. There is at least one. */
Status held_join(Held *held, Pool *pool, const Held *parts, int64_t count, int64_t axis, bool new_axis,
                 Error *err);

#endif

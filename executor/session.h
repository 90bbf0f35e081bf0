/* Runs a settled model as it is written: the executor never calls a pass. */
#ifndef EXECUTOR_SESSION_H
#define EXECUTOR_SESSION_H

#include "executor/accelerator.h"
#include "executor/backend.h"
#include "graph/callbacks.h"

typedef struct Session Session;

/* Told of every node that runs, constants and those inside bodies too. A node with bodies starts before and
 * ends after its inner nodes. The tensors are lent for the call; absent and dead ones are NULL. Either
 * function may be NULL. They must not allocate from the session's arenas; a status other than GOPT_OK stops
 * the run. By its end, a node may have overwritten an operand that nothing else needs. */
typedef struct {
    void (*started)(void *context, const Node *node);
    Status (*ended)(void *context, const Node *node, const Tensor *const *in, const Tensor *const *out,
                    Error *err);
    void *context;
    bool reads_only_types; /* so the tensors' elements may stay on an accelerator */
} Observer;

typedef struct {
    const Backend *backend;
    int threads; /* 0: one for each core */

    /* If set, gives the results of nodes that cannot run (opaque ones, say), in `arena`, where the run would
     * otherwise fail with GOPT_UNSUPPORTED. Absent operands are NULL. */
    Status (*stand_in)(void *context, const Node *node, const Tensor *const *in, Tensor **out, Arena *arena,
                       Error *err);
    void *stand_in_context;
    int64_t turn_limit; /* a run fails with GOPT_UNSUPPORTED after this many turns of loops; 0: no limit */
    /* An output in a branch that the run does not take is then NULL, instead of failing it with GOPT_USAGE.
     */
    bool allow_dead_outputs;
    bool unplanned; /* every result that a kernel makes gets fresh memory of its own */

    const Accelerator *accelerator; /* or NULL */
    const void *accelerator_settings;
    /* If set, told once of each node that the accelerator leaves to the host, shape arithmetic aside. */
    void (*left_to_cpu)(void *context, const char *op);
    void *left_to_cpu_context;
    /* If set, random ops draw as if so many runs had gone before, however many have. */
    const int64_t *run_number;

    gopt_cancel *cancel; /* or NULL */
    void *cancel_context;
    int64_t memory_limit; /* in bytes, for the tensors alive at once; 0: the machine's memory */
} SessionOptions;

typedef struct {
    const Node *input; /* of the main graph */
    const Tensor *tensor;
    bool in_place; /* the run reads it where it lies, if that is safe; otherwise a copy */
} Feed;

Status check_feed(const Feed *feed, Error *err); /* against the input's type */

/* The session borrows the model and never changes it. It runs only what the graph's sink needs. Variables and
 * random streams go on from run to run. These functions catch their own lack of memory. */
Status session_open(Session **out, const Model *model, const SessionOptions *options, Error *err);
Status session_run(Session *session, const Feed *feeds, int feed_count, const Observer *observer, Error *err);
const Tensor *session_output(const Session *session, int index); /* of the last run; lent until the next */
int64_t session_memory_limit(const Session *session);
void session_close(Session *session);

#endif

#include "rewriters/cleanup/cleanup.h"

#include "graph/infer.h"
#include "rewriters/cleanup/simplify.h"
#include "rewriters/cleanup/steps.h"

/* A round follows chains to their ends. Another is needed only where one kind of step makes work for an
 * earlier one. */
enum { MOST_ROUNDS = 64 };

static void (*const steps[])(Cleaner *) = {
    resolve_switches,     prune_controls,   bypass_identities, trim_interfaces,      remove_dead_code,
    fold_small_constants, remove_dead_code, merge_duplicates,  fold_large_constants, remove_dead_code,
};

static void clean_graphs(PassRun *run, Arena *scratch)
{
    infer_for_any_caller(run->model, scratch);
    inline_bodies(run, scratch);
    Cleaner cleaner = {run, NULL, arena_child(scratch), room_for_constants(run, scratch)};
    Graphs graphs = {0};
    PUSH(scratch, graphs, run->model->main);
    for (int i = 0; i < graphs.count; i++) {
        cleaner.graph = graphs.at[i];
        for (int step = 0; step < COUNT_OF(steps); step++) {
            steps[step](&cleaner);
            arena_clear(cleaner.scratch);
        }
        /* No verification runs what only saves, restores or serves another signature, so it stays as it is.
         */
        const bool *needed = i == 0 ? graph_needed(cleaner.graph, scratch) : NULL;
        EACH_NODE (node, cleaner.graph)
            if (!needed || needed[node->id])
                EACH (body, node->bodies)
                    PUSH(scratch, graphs, *body);
    }
}

static Status clean(PassRun *run)
{
    Arena *scratch = arena_child(run->scratch);
    for (int round = 0; round < MOST_ROUNDS; round++) {
        int64_t edits = run->model->edits;
        clean_graphs(run, scratch);
        arena_clear(scratch);
        bool changed = run->model->edits != edits;
        if (!changed && round > 0)
            return GOPT_OK;
        if (changed)
            TRY(pass_settle(run));
        TRY(simplify(run));
        if (run->model->edits == edits)
            return GOPT_OK;
    }
    pass_decline(run, (gopt_declined_rule){"cleanup", "", "it was stopped before it ran out of work"});
    return GOPT_OK;
}

/* With more known, inference may find operands that cannot fit. That is for a run to report, as it would
 * have.
 */
Status cleanup_pass(PassRun *run)
{
    Model *model = run->model;
    int64_t edits = model->edits;
    Status status = clean(run);
    if (status != GOPT_MISMATCH)
        return status;
    model->main = graph_clone(model, run->given->main);
    model->edits = edits;
    run->effects.count = 0;
    pass_decline(run,
                 (gopt_declined_rule){"cleanup", "", arena_printf(model->arena, "%s", run->err->message)});
    return GOPT_OK;
}

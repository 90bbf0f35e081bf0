#include "rewriters/layout/layout.h"

#include "rewriters/layout/prices.h"
#include "rewriters/layout/requests.h"
#include "rewriters/layout/rewrite.h"
#include "rewriters/layout/strategy.h"

/* A rewrite can open up another, by the reshapes that it leaves. Rounds go on until one changes nothing, so
 * that a second run of the pass changes nothing either; this many are only a guard. */
enum { MOST_ROUNDS = 8 };

static Status read_constraints(Constraints *constraints, const PassRun *run)
{
    gopt_layout layout = run->options->layout;
    *constraints = (Constraints){run->target, layout == GOPT_LAYOUT_NCHW   ? TAKES_NCHW
                                              : layout == GOPT_LAYOUT_NHWC ? TAKES_NHWC
                                                                           : 0};
    if (run->options->costs && run->options->costs->nodes.count > 0 &&
        run->options->strategy != GOPT_STRATEGY_GREEDY)
        constraints->prices = prices_new(run->options->costs, run->model, run->model->arena);
    if (constraints->convolutions && run->target->terms.count == 0 &&
        !(constraints->convolutions & run->target->convolutions))
        return FAIL(run->err, GOPT_UNSUPPORTED, "%s: %s has no %s convolutions", run->model->path,
                    run->target->name, layout == GOPT_LAYOUT_NCHW ? "NCHW" : "NHWC");
    return GOPT_OK;
}

/* Only the first round has `requests`. */
static Status run_round(PassRun *run, Problem *problem, const Constraints *constraints, Requests *requests,
                        bool *changed)
{
    bool greedy = run->options->strategy == GOPT_STRATEGY_GREEDY;
    if (requests)
        TRY(grant_requests(requests, problem, run));
    if (greedy)
        choose_greedily(problem,
                        constraints->convolutions ? constraints->convolutions : run->target->preferred);
    else
        run->findings->optimal = choose_by_prices(problem, !requests);

    Rewrite rewrite = {problem, greedy};
    EACH (site, problem->sites)
        pass_count(run, "nodes reordered", !perm_is_identity((*site)->order));
    *changed = expand(&rewrite);
    if (requests)
        finish_requests(requests, run->model);
    *changed |= collapse(&rewrite);
    if (!*changed)
        return GOPT_OK;
    name_new_nodes(&rewrite);
    TRY(pass_settle(run));
    run->edits_when_settled = run->model->edits;
    return GOPT_OK;
}

Status layout_pass(PassRun *run)
{
    Constraints constraints;
    TRY(read_constraints(&constraints, run));
    Requests requests;
    TRY(prepare_requests(&requests, &constraints, run));

    bool changed = true;
    Problem *problem = NULL;
    for (int round = 0; changed; round++) {
        if (round > 0)
            arena_clear(run->scratch);
        problem = problem_build(run->model, &constraints, run->scratch);
        if (round == MOST_ROUNDS)
            break;
        TRY(run_round(run, problem, &constraints, round == 0 ? &requests : NULL, &changed));
    }
    run->findings->explained = run->findings->pins_granted = true;
    run->findings->optimal &= !changed;
    explain_transposes(problem, run->findings);
    return GOPT_OK;
}

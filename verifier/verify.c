/* The public function: compares two models, and if they differ finds out whose fault it is. */
#include "graph/handle.h"
#include "verifier/trial.h"
#include "verifier/written.h"

typedef struct {
    const Model *original, *optimized;
    const gopt_inputs *inputs;
    const gopt_run_options *run;
    const gopt_verify_options *options;
} Request;

/* Fast kernels round differently in each layout, which a deep or ill-conditioned network can blow up. The
 * reference kernels sum in double precision, and have the last word. */
static Status appeal(Verdict *verdict, TrialPlan plan, Arena *arena, Error *err)
{
    const char *backend = plan.options.backend;
    plan.options.session.backend = &reference_backend;
    plan.options.session.accelerator = NULL;
    plan.options.factors = DT_F32;
    Error first = *err;
    TRY(trial_run(verdict, &plan, arena, err));
    PUSH(arena, verdict->notes,
         arena_printf(arena, "the reference back end gave this verdict, since on the %s back end %s", backend,
                      first.message));
    return GOPT_OK;
}

/* Each pass left a model behind. The first of them that differs from the original names the pass. */
static Status blame(TrialPlan plan, Arena *arena, Error *err)
{
    LIST(const Model *) stages = {0};
    for (const Model *stage = plan.optimized; stage->made_by && stage->made_from != plan.original->made_from;
         stage = stage->made_from)
        PUSH(arena, stages, stage);
    if (stages.count == 0)
        return FAIL_IN(err, GOPT_MISMATCH, "%s: the results differ", plan.original->path);

    int guilty = stages.count - 1;
    for (Verdict verdict; guilty > 0; guilty--) {
        Error early;
        plan.optimized = stages.at[guilty];
        if (trial_run(&verdict, &plan, arena, &early) == GOPT_MISMATCH) {
            *err = early;
            break;
        }
    }
    TRY(check_cancel(plan.options.session.cancel, plan.options.session.cancel_context, err));
    return FAIL_IN(err, GOPT_MISMATCH, "%s: the results differ after pass '%s'", plan.original->path,
                   stages.at[guilty]->made_by);
}

static Status judge(Verdict *verdict, TrialPlan plan, Arena *arena, Error *err)
{
    Status status = trial_run(verdict, &plan, arena, err);
    plan.looks_inside = true;
    if (status == GOPT_MISMATCH)
        status = trial_run(verdict, &plan, arena, err);
    if (status == GOPT_MISMATCH && plan.options.session.backend != &reference_backend)
        status = appeal(verdict, plan, arena, err);
    return status == GOPT_MISMATCH ? blame(plan, arena, err) : status;
}

/* Most files simply agree with the original. Otherwise the passes and the writer are judged apart, since only
 * the model in memory knows which of its nodes is which of the original's. */
static Status judge_written(Verdict *verdict, TrialPlan plan, Model *written, Arena *arena, Error *err)
{
    TrialPlan whole = {plan.original, written, plan.inputs, plan.options, .unwritten = plan.optimized};
    if (trial_run(verdict, &whole, arena, err) == GOPT_OK && verdict->public.coverage == GOPT_COVERED_FULLY)
        return GOPT_OK;
    TRY(judge(verdict, plan, arena, err));
    if (verdict->public.coverage == GOPT_COVERED_NONE)
        return GOPT_OK;

    Verdict second;
    written->changes.count = 0;
    Status status =
        trial_run(&second, &(TrialPlan){plan.optimized, written, plan.inputs, plan.options}, arena, err);
    if (status == GOPT_MISMATCH)
        return FAIL_IN(err, status, "%s: the results differ once the file is written", written->path);
    if (status == GOPT_OK && second.public.coverage == GOPT_COVERED_NONE) {
        PUSH(arena, verdict->notes, "the written file was read back, but could not be compared");
        verdict->public.coverage = GOPT_COVERED_PARTLY;
    }
    return status;
}

static Status verify(void *object, Arena *arena, const void *context, Error *err)
{
    const Request *request = context;
    TrialPlan plan = {request->original, request->optimized, request->inputs};
    gopt_verify_options options;
    TRY(run_options_read(&plan.options, request->run, err));
    TRY(options_read(&options, sizeof options, request->options, err));
    /* A pass or a writer fixes only the sizes that it was given, and then nothing is made up. */
    plan.may_fix_sizes = !plan.inputs && !options.destination && !plan.optimized->made_by;

    Arena *scratch = arena_child(arena);
    Model *written = NULL;
    Verdict verdict, inside = {0};
    if (options.destination)
        TRY(model_as_written(&written, plan.optimized, options.destination, scratch, err));
    TRY(written ? judge_written(&verdict, plan, written, arena, err) : judge(&verdict, plan, arena, err));
    arena_free(scratch);
    plan.looks_inside = true;
    if (options.node_by_node && trial_run(&inside, &plan, arena, err) == GOPT_NO_MEMORY)
        return GOPT_NO_MEMORY;

    EACH (note, verdict.notes)
        LOG(&plan.options.given, GOPT_LOG_WARNING, "%s", *note);
    verdict.public.notes = verdict.notes.at;
    verdict.public.note_count = verdict.notes.count;
    verdict.public.outputs = verdict.outputs.at;
    verdict.public.output_count = verdict.outputs.count;
    verdict.public.nodes = inside.nodes.at;
    verdict.public.node_count = inside.nodes.count;
    *(gopt_verification *)object = verdict.public;
    return GOPT_OK;
}

Status gopt_verify(gopt_verification **out, const Model *original, const Model *optimized,
                   const gopt_inputs *inputs, const gopt_run_options *run, const gopt_verify_options *options,
                   Error *err)
{
    return handle_make(out, sizeof **out, verify, &(Request){original, optimized, inputs, run, options}, err);
}

void gopt_verification_free(gopt_verification *verification)
{
    handle_free(verification);
}

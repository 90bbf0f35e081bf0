#include "rewriters/pass.h"

#include "executor/inputs.h"
#include "graph/callbacks.h"
#include "graph/census.h"
#include "graph/clock.h"
#include "rewriters/convert/convert.h"
#include "rewriters/opset.h"

#include <stdlib.h>
#include <string.h>

typedef LIST(const Pass *) Passes;

static const Pass *find_pass(const Registry *registry, const char *name)
{
    EACH (pass, registry->passes)
        if (strcmp(pass->name, name) == 0)
            return pass;
    return NULL;
}

Status registry_add(Registry *registry, Pass pass, Error *err)
{
    if (find_pass(registry, pass.name) || strcmp(pass.name, "none") == 0 || strchr(pass.name, ','))
        return FAIL(err, GOPT_USAGE, "a pass cannot be called '%s': the name is taken or has a comma",
                    pass.name);
    PUSH(registry->arena, registry->passes, pass);
    return GOPT_OK;
}

static Status unknown_pass(const Registry *registry, const char *name, Error *err)
{
    Text names = {.arena = registry->arena};
    EACH (pass, registry->passes)
        text_printf(&names, "%s, ", pass->name);
    text_printf(&names, "none");
    return FAIL(err, GOPT_USAGE, "there is no pass '%s'; choose from %s", name, names.chars);
}

static Status choose_passes(Passes *passes, const Registry *registry, const char *list, Error *err)
{
    for (bool more = strcmp(list, "none") != 0; more; more = *list++ == ',') {
        list += strspn(list, " ");
        const char *name = arena_string(registry->arena, list, strcspn(list, ","));
        if (!find_pass(registry, name))
            return unknown_pass(registry, name, err);
        PUSH(registry->arena, *passes, find_pass(registry, name));
        list += strlen(name);
    }
    return GOPT_OK;
}

static Status broken(PassRun *run)
{
    return FAIL_IN(run->err, GOPT_MISMATCH, "pass '%s' left a broken graph", run->pass->name);
}

Status pass_settle(PassRun *run)
{
    return model_settle(run->model, run->err) == GOPT_OK ? GOPT_OK : broken(run);
}

void pass_count(PassRun *run, const char *name, int64_t count)
{
    EACH (effect, run->effects) {
        if (strcmp((*effect)->name, name) == 0) {
            (*effect)->count += count;
            return;
        }
    }
    if (count > 0)
        PUSH(run->model->arena, run->effects,
             arena_copy(run->model->arena, &(gopt_effect){name, count}, sizeof(gopt_effect)));
}

void pass_decline(PassRun *run, gopt_declined_rule declined)
{
    PUSH(run->model->arena, run->declined, arena_copy(run->model->arena, &declined, sizeof declined));
}

static Status attempt_pass(void *context)
{
    PassRun *run = context;
    int64_t edits = run->model->edits;
    run->scratch = arena_child(run->model->arena);
    run->pass_name = arena_printf(run->model->arena, "%s", run->pass->name);
    TRY(run->pass->run(run));
    run->changed = run->model->edits != edits;
    arena_clear(run->scratch);
    if (run->edits_when_settled != run->model->edits)
        TRY(pass_settle(run));
    if (model_check(run->model, run->scratch, run->err) != GOPT_OK)
        return broken(run);
    arena_free(run->scratch);
    return GOPT_OK;
}

/* The pass works on a copy, so that undoing it is dropping that. */
static Status apply(Pipeline *pipeline, PassRun *run, Arena *arena)
{
    TRY(model_clone(&run->model, pipeline->model, run->err));
    run->given = pipeline->model;
    Findings findings = {.pins_granted = pipeline->findings.pins_granted};
    run->findings = &findings;
    run->target = run->options->target ? run->options->target : target_of_format(run->model->format);
    Status status = arena_try(run->model->arena, attempt_pass, run, run->err);
    run->findings = NULL;
    bool left_a_trace = run->changed || run->effects.count || run->declined.count || findings.explained;
    if (status != GOPT_OK || !left_a_trace) {
        model_release(run->model);
        return status;
    }
    model_release_with(run->model, arena);
    pipeline->model = run->model;
    /* An edit outdates what was found before it. */
    if ((run->changed && !run->pass->keeps_layouts) || findings.explained)
        pipeline->findings = findings;
    return GOPT_OK;
}

/* A tensor that is pinned by name must outlive the passes before the layout pass. */
static Status take_requests(PassRun *run)
{
    const gopt_optimize_options *options = run->options;
    for (size_t i = 0; i < options->request_count; i++) {
        const char *name = options->requests[i].name ? options->requests[i].name : "";
        Value *value = model_find(run->model, name);
        if (options->requests[i].role == GOPT_ROLE_PIN && !value)
            return FAIL(run->err, GOPT_USAGE, "%s: there is no tensor '%s' to pin", run->model->path, name);
        if (options->requests[i].role == GOPT_ROLE_PIN)
            value->producer->pinned = true;
    }
    run->model->changes.count = 0;
    run->model->edits++; /* pins and examples are no edits, but must be kept */
    return inputs_apply(options->inputs, run->model, options->freeze_shapes, run->err);
}

static int largest_first(const void *left, const void *right)
{
    const gopt_effect *a = *(const gopt_effect *const *)left, *b = *(const gopt_effect *const *)right;
    return a->count != b->count ? (a->count < b->count ? 1 : -1) : strcmp(a->name, b->name);
}

static void log_record(const gopt_optimize_options *options, const gopt_pass_record *record)
{
    LOG(options, GOPT_LOG_INFO, "%s: from %lld nodes to %lld", record->name, (long long)record->nodes_before,
        (long long)record->nodes_after);
    for (size_t i = 0; i < record->effect_count; i++)
        LOG(options, GOPT_LOG_DEBUG, "%s: %s: %lld", record->name, record->effects[i]->name,
            (long long)record->effects[i]->count);
    for (size_t i = 0; i < record->declined_count; i++)
        LOG(options, GOPT_LOG_DEBUG, "%s: %s declined at '%s': %s", record->name, record->declined[i]->rule,
            record->declined[i]->node, record->declined[i]->reason);
}

static Status run_and_record(Pipeline *pipeline, PassRun *run, Arena *arena)
{
    const gopt_optimize_options *options = run->options;
    TRY(check_cancel(options->cancel, options->context, run->err));
    if (options->progress)
        options->progress(options->context, arena_printf(arena, "running the %s pass", run->pass->name));
    gopt_pass_record record = {run->pass->name, clock_seconds(), model_node_count(pipeline->model, arena)};
    TRY(apply(pipeline, run, arena));
    record.seconds = clock_seconds() - record.seconds;
    record.nodes_after = model_node_count(pipeline->model, arena);
    if (run->effects.count > 0)
        qsort(run->effects.at, run->effects.count, sizeof *run->effects.at, largest_first);
    record.effects = (const gopt_effect *const *)run->effects.at;
    record.effect_count = run->effects.count;
    record.declined = run->declined.at;
    record.declined_count = run->declined.count;
    log_record(options, &record);
    PUSH(arena, pipeline->records, arena_copy(arena, &record, sizeof record));
    if (run->changed) {
        run->model->made_by = run->pass_name;
        run->model->made_from = pipeline->stage;
        pipeline->stage = run->model;
    }
    return GOPT_OK;
}

/* A built-in pass has nothing to do on what it left, or left alone, itself. */
static Status run_passes(Pipeline *pipeline, const Registry *registry, Passes passes,
                         const gopt_optimize_options *options, Error *err)
{
    Arena *arena = registry->arena;
    const Model **seen = NEW_ARRAY(arena, const Model *, registry->passes.count);
    EACH (pass, passes) {
        if (!(*pass)->host && seen[*pass - registry->passes.at] == pipeline->stage)
            continue;
        Status status = run_and_record(pipeline, &(PassRun){*pass, .options = options, .err = err}, arena);
        if (status == GOPT_USAGE || status == GOPT_MISMATCH) /* not its fault, or named already */
            return status;
        if (status != GOPT_OK)
            return FAIL_IN(err, status, "pass '%s'", (*pass)->name);
        seen[*pass - registry->passes.at] = pipeline->stage;
    }
    return GOPT_OK;
}

/* Layers are put together in the old format, where they are still whole. The layouts that the user asks for
 * are those of the new one. */
static Status convert(Pipeline *pipeline, const Registry *registry, gopt_optimize_options options, Error *err)
{
    Passes passes = {0};
    TRY(choose_passes(&passes, registry, options.passes ? "none" : PASSES_BEFORE_CONVERSION, err));
    options.layout = GOPT_LAYOUT_KEEP;
    options.request_count = 0;
    options.target = NULL;
    options.costs = NULL;
    TRY(run_passes(pipeline, registry, passes, &options, err));
    return run_and_record(pipeline,
                          &(PassRun){&(Pass){"convert", convert_pass}, .options = &options, .err = err},
                          registry->arena);
}

Status pipeline_run(Pipeline *pipeline, const Registry *registry, const Model *model,
                    const gopt_optimize_options *given, Error *err)
{
    Arena *arena = registry->arena;
    gopt_optimize_options *options = arena_copy(arena, given, sizeof *given);
    Format format = destination_format(model, options);
    bool crosses = format != model->format, to_tensorflow = crosses && format == FORMAT_TENSORFLOW;
    if (to_tensorflow && options->layout == GOPT_LAYOUT_KEEP)
        options->layout = GOPT_LAYOUT_NHWC; /* all that its CPU kernels run */
    const char *usual = to_tensorflow ? PASSES_AFTER_CONVERSION_TO_TENSORFLOW : registry->default_pipeline;
    Passes passes = {0};
    *pipeline = (Pipeline){model_retain(model, arena)};
    TRY(choose_passes(&passes, registry, options->passes ? options->passes : usual, err));

#define STEP(name, function) (&(PassRun){&(Pass){name, function}, .options = options, .err = err})
    pipeline->stage = pipeline->model;
    if (crosses)
        TRY(run_and_record(pipeline, STEP("detach", detach_pass), arena));
    if (options->inputs || options->request_count || model->changes.count)
        TRY(apply(pipeline, STEP("requests", take_requests), arena));
    pipeline->stage = pipeline->model;
    if (crosses)
        TRY(convert(pipeline, registry, *options, err));
    else if (options->opset)
        TRY(run_and_record(pipeline, STEP("opset", opset_pass), arena));
    TRY(run_passes(pipeline, registry, passes, options, err));
    if (crosses && needs_converting_again(pipeline->model, arena))
        TRY(run_and_record(pipeline, STEP("convert", convert_again_pass), arena));
    return GOPT_OK;
}

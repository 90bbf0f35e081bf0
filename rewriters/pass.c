#include "rewriters/pass.h"

#include "executor/inputs.h"
#include "graph/census.h"
#include "graph/clock.h"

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
    if (!list) {
        EACH (pass, registry->passes)
            if (pass->by_default)
                PUSH(registry->arena, *passes, pass);
        return GOPT_OK;
    }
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

typedef struct {
    const Pass *pass;
    PassRun run;
} Attempt;

static Status attempt_pass(void *context)
{
    Attempt *attempt = context;
    PassRun *run = &attempt->run;
    run->scratch = arena_child(run->model->arena);
    TRY(attempt->pass->run(run));
    arena_clear(run->scratch);
    if (model_settle(run->model, run->err) != GOPT_OK ||
        model_check(run->model, run->scratch, run->err) != GOPT_OK)
        return FAIL_IN(run->err, GOPT_MISMATCH, "pass '%s' left a broken graph", attempt->pass->name);
    arena_free(run->scratch);
    return GOPT_OK;
}

/* The pass works on a copy, so that undoing it is dropping that. */
static Status apply(Pipeline *pipeline, const Pass *pass, const gopt_optimize_options *options, Arena *arena,
                    Error *err)
{
    Model *copy;
    TRY(model_clone(&copy, pipeline->model, err));
    Findings findings = pipeline->findings;
    const Target *target = options->target ? options->target : target_of_format(copy->format);
    Status status = arena_try(copy->arena, attempt_pass,
                              &(Attempt){pass, {copy, options, target, &findings, NULL, err}}, err);
    if (status != GOPT_OK) {
        model_release(copy);
        return status;
    }
    model_release_with(copy, arena);
    pipeline->model = copy;
    pipeline->findings = findings;
    return GOPT_OK;
}

static Status take_examples(PassRun *run)
{
    run->model->changes.count = 0;
    return inputs_apply(run->options->inputs, run->model, run->options->freeze_shapes, run->err);
}

Status pipeline_run(Pipeline *pipeline, const Registry *registry, const Model *model,
                    const gopt_optimize_options *options, Error *err)
{
    Arena *arena = registry->arena;
    *pipeline = (Pipeline){model_retain(model, arena)};
    Passes passes = {0};
    TRY(choose_passes(&passes, registry, options->passes, err));
    if (options->inputs || model->changes.count)
        TRY(apply(pipeline, &(Pass){"examples", take_examples}, options, arena, err));

    EACH (pass, passes) {
        if (options->progress)
            options->progress(options->progress_context,
                              arena_printf(arena, "running the %s pass", (*pass)->name));
        gopt_pass_record record = {(*pass)->name, clock_seconds(), model_node_count(pipeline->model, arena)};
        TRY(apply(pipeline, *pass, options, arena, err));
        record.seconds = clock_seconds() - record.seconds;
        record.nodes_after = model_node_count(pipeline->model, arena);
        PUSH(arena, pipeline->records, arena_copy(arena, &record, sizeof record));
    }
    return GOPT_OK;
}

/* The public functions that fill a table of timings for the layout pass. */
#include "graph/handle.h"
#include "graphopt/costs.h"
#include "profiler/costs/recording.h"
#include "profiler/race.h"

/* The slower of the two layouts gets about so long. */
static const double trial_seconds = 1;

static NodeTimings *entry_for(Timings *timings, const char *name, Arena *arena)
{
    NodeTimings *entry = table_get(&timings->nodes, name);
    if (!entry)
        table_put(&timings->nodes, arena_printf(arena, "%s", name), entry = NEW(arena, NodeTimings));
    return entry;
}

/* A CostGraphDef has no ops, but the transposes that we and Grappler add can be told by their names. */
static bool is_transpose(const Record *record)
{
    return strcmp(record->op, "Transpose") == 0 ||
           (!*record->op && strstr(record->name, "-Transpose") && strstr(record->name, "-LayoutOptimizer"));
}

static void add_record(Timings *timings, const Record *record, Arena *arena)
{
    Timing timing = {is_transpose(record) ? "Transpose" : arena_printf(arena, "%s", record->op),
                     record->layout,
                     record->result,
                     record->time.median,
                     record->time.minimum,
                     record->runs > 0 ? record->runs : 1};
    NodeTimings *entry = entry_for(timings, record->name, arena);
    PUSH(arena, entry->own, timing);
    if (is_transpose(record))
        PUSH(arena, timings->transposes, timing);
    if (is_transpose(record) && record->source) {
        entry = entry_for(timings, record->source, arena);
        PUSH(arena, entry->transposes, timing);
    }
    timing.is_of_fusion = true;
    EACH (origin, record->origins) {
        entry = entry_for(timings, *origin, arena);
        if (strcmp(*origin, record->name) != 0)
            PUSH(arena, entry->own, timing);
    }
}

static void add_recording(Timings *timings, const Recording *recording, Arena *arena)
{
    timings->nodes.arena = arena;
    EACH (record, recording->records)
        add_record(timings, *record, arena);
}

Status gopt_costs_new(Timings **out, Error *err)
{
    return handle_make(out, sizeof **out, NULL, NULL, err);
}

void gopt_costs_free(Timings *costs)
{
    handle_free(costs);
}

static Status add_file(void *timings, Arena *arena, const void *path, Error *err)
{
    Arena *scratch = arena_child(arena);
    Recording recording;
    Status status = recording_read(&recording, path, scratch, err);
    if (status == GOPT_OK && recording.records.count == 0)
        status = FAIL(err, GOPT_INVALID, "%s: it has no times of nodes; --cost-graph writes those",
                      (const char *)path);
    if (status == GOPT_OK)
        add_recording(timings, &recording, arena);
    arena_free(scratch);
    return status;
}

Status gopt_costs_add_file(Timings *costs, const char *path, Error *err)
{
    return handle_extend(costs, add_file, path, err);
}

typedef struct {
    const Model *model;
    const gopt_optimize_options *options;
    const gopt_run_options *run;
} TrialRequest;

static void free_optimization(void *optimization)
{
    gopt_optimization_free(optimization);
}

static bool has_a_choice(const Model *model, const gopt_optimize_options *options, Arena *scratch)
{
    const Target *target = options->target ? options->target : target_of_format(model->format);
    Nodes nodes = model_needed_nodes(model, scratch);
    EACH (node, nodes)
        if (op_is((*node)->op, CONVOLVES) && target_layouts(target, *node) == TAKES_BOTH)
            return true;
    return false;
}

static Status run_trials(Timings *timings, const TrialRequest *request, Arena *arena, Arena *scratch,
                         Error *err)
{
    static const gopt_layout layouts[] = {GOPT_LAYOUT_NCHW, GOPT_LAYOUT_NHWC};
    gopt_optimize_options options;
    TRY(options_read(&options, sizeof options, request->options, err));
    Race race = {options.inputs, .seconds = trial_seconds};
    TRY(run_options_read(&race.options, request->run, err));
    if (!has_a_choice(request->model, &options, scratch))
        return GOPT_OK;

    const Model *models[COUNT_OF(layouts)];
    Profile *profiles[COUNT_OF(layouts)];
    for (int i = 0; i < COUNT_OF(layouts); i++) {
        gopt_optimization *result;
        options.layout = layouts[i];
        TRY(gopt_optimize(&result, request->model, &options, err));
        arena_defer(scratch, free_optimization, result);
        models[i] = result->model;
    }
    report_progress(&race.options, "timing both layouts");
    TRY(race_run(profiles, models, COUNT_OF(layouts), &race, scratch, err));
    for (int i = 0; i < COUNT_OF(layouts); i++) {
        Recording recording;
        TRY(recording_of_subject(&recording, &(Study){.backend = "", .precision = ""},
                                 &(Subject){profiles[i]}, scratch, err));
        add_recording(timings, &recording, arena);
    }
    return GOPT_OK;
}

static Status add_trials(void *timings, Arena *arena, const void *request, Error *err)
{
    Arena *scratch = arena_child(arena);
    Status status = run_trials(timings, request, arena, scratch, err);
    arena_free(scratch);
    return status;
}

Status gopt_costs_add_trials(Timings *costs, const Model *model, const gopt_optimize_options *options,
                             const gopt_run_options *run, Error *err)
{
    return handle_extend(costs, add_trials, &(TrialRequest){model, options, run}, err);
}

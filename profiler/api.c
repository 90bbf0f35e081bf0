/* The public functions that profile a model and write the result. */
#include "formats/file.h"
#include "graph/handle.h"
#include "profiler/race.h"
#include "profiler/study.h"

#include <stdlib.h>

/* A trace shows one run of each model, so it needs only enough to choose a typical one. */
static const double default_seconds = 2, trace_seconds = 0.25;

typedef struct {
    const Model *model;
    const gopt_inputs *inputs;
    const gopt_run_options *run;
    const gopt_profile_options *options;
} ProfileRequest;

static void free_summary(void *summary)
{
    gopt_summary_free(summary);
}

static Status describe(Subject *subject, const Profile *profile, const gopt_inputs *inputs,
                       const Analysis *analysis, Arena *arena, Error *err)
{
    gopt_summary *summary;
    TRY(gopt_summarize(&summary, profile->model, inputs, err));
    arena_defer(arena, free_summary, summary);
    *subject = (Subject){profile, summary};
    if (!analysis)
        return GOPT_OK;
    Dataflow flow = dataflow_of(profile, analysis, arena);
    return find_critical_path(&subject->path, &flow, arena, err);
}

static int slowest_first(const void *left, const void *right)
{
    const gopt_op_time *a = *(const gopt_op_time *const *)left, *b = *(const gopt_op_time *const *)right;
    return a->seconds != b->seconds ? (a->seconds < b->seconds ? 1 : -1) : strcmp(a->op, b->op);
}

static gopt_profile public_figures(const Study *study, Arena *arena)
{
    const Profile *profile = study->result.profile, *original = study->original.profile;
    LIST(const gopt_op_time *) ops = {0};
    Table by_op = {.arena = arena};
    EACH (cost, profile->nodes) {
        gopt_op_time *entry = table_get(&by_op, (*cost)->op);
        if (!entry) {
            table_put(&by_op, (*cost)->op, entry = NEW(arena, gopt_op_time));
            PUSH(arena, ops, entry);
        }
        *entry = (gopt_op_time){(*cost)->op, entry->nodes + 1, entry->seconds + (*cost)->time.median};
    }
    if (ops.at)
        qsort(ops.at, ops.count, sizeof *ops.at, slowest_first);
    return (gopt_profile){.iterations = profile->iterations,
                          .seconds = profile->time.median,
                          .original_seconds = original ? original->time.median : 0,
                          .peak_live_bytes = profile->peak_bytes,
                          .critical_seconds = study->result.path.seconds,
                          .parallelism = study->result.path.parallelism,
                          .op_count = ops.count,
                          .ops = ops.at,
                          .dropped_records =
                              profile->dropped_records + (original ? original->dropped_records : 0)};
}

static Status measure(void *object, Arena *arena, const void *context, Error *err)
{
    const ProfileRequest *request = context;
    Study *study = object;
    const gopt_profile_options *options = &study->options;
    TRY(options_read(&study->options, sizeof *options, request->options, err));
    Race race = {request->inputs, .iterations = options->iterations,
                 .seconds = options->times_only && options->original ? trace_seconds : default_seconds,
                 .machine = options->times_only ? NULL : &study->machine};
    TRY(run_options_read(&race.options, request->run, err));
    study->backend = race.options.backend;
    study->precision =
        arena_printf(arena, "%s", race.options.given.precision ? race.options.given.precision : "fp32");
    study->threads = run_options_threads(&race.options);

    Profile *profiles[2];
    report_progress(&race.options, "profiling");
    TRY(race_run(profiles, (const Model *[]){request->model, options->original}, options->original ? 2 : 1,
                 &race, arena, err));

    const Analysis *analysis = NULL;
    if (!options->times_only)
        analysis_load(&analysis, arena, &(Error){""});
    TRY(describe(&study->result, profiles[0], request->inputs, analysis, arena, err));
    if (options->original)
        TRY(describe(&study->original, profiles[1], request->inputs, analysis, arena, err));
    study->public = public_figures(study, arena);
    return GOPT_OK;
}

Status gopt_profile_model(gopt_profile **out, const Model *model, const gopt_inputs *inputs,
                          const gopt_run_options *run, const gopt_profile_options *options, Error *err)
{
    return handle_make(out, sizeof(Study), measure, &(ProfileRequest){model, inputs, run, options}, err);
}

void gopt_profile_free(gopt_profile *profile)
{
    handle_free(profile);
}

static const struct FileKind {
    Saver *save;
    const char *rule; /* for its name; NULL if any will do */
    const char *extensions[3];
} file_kinds[] = {
    [GOPT_FILE_TRACE] = {save_trace},
    [GOPT_FILE_COST_GRAPH] = {save_cost_graph,
                              "a cost graph ends in .pb, .pbtxt or .json",
                              {".pb", ".pbtxt", ".json"}},
    [GOPT_FILE_GRAPH] = {save_graph, "a graph ends in .dot, .gv or .graphml", {".dot", ".gv", ".graphml"}},
    [GOPT_FILE_REPORT] = {save_report, "a report ends in .html", {".html", ".htm"}},
    [GOPT_FILE_METRICS] = {save_metrics},
};

typedef struct {
    const Study *study;
    gopt_profile_file file;
    const char *path;
} SaveRequest;

static Status save(void *object, Arena *arena, const void *context, Error *err)
{
    (void)object;
    const SaveRequest *request = context;
    if ((unsigned)request->file >= (unsigned)COUNT_OF(file_kinds))
        return FAIL(err, GOPT_USAGE, "%s: a profile has no such kind of file", request->path);
    const struct FileKind *kind = &file_kinds[request->file];
    bool is_well_named = !kind->rule;
    for (int i = 0; i < COUNT_OF(kind->extensions) && kind->extensions[i]; i++)
        is_well_named |= path_ends_with(request->path, kind->extensions[i]);
    if (!is_well_named)
        return FAIL(err, GOPT_USAGE, "%s: the name of %s", request->path, kind->rule);
    const Analysis *analysis;
    if (request->file == GOPT_FILE_GRAPH && analysis_load(&analysis, arena, err) != GOPT_OK)
        return FAIL_IN(err, GOPT_UNSUPPORTED, "%s", request->path);
    return request->study ? kind->save(request->study, request->path, arena, err)
                          : output_check(request->path, arena, err);
}

Status gopt_profile_save(const gopt_profile *profile, gopt_profile_file file, const char *path, Error *err)
{
    return with_arena(save, &(SaveRequest){(const Study *)profile, file, path}, err);
}

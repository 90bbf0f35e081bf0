/* The public functions that time a model and write the result. */
#include "executor/backends/backends.h"
#include "executor/inputs.h"
#include "formats/file.h"
#include "graph/clock.h"
#include "graph/handle.h"
#include "graphopt/profile.h"
#include "profiler/profile.h"
#include "profiler/timing.h"

struct gopt_profile {
    Profile *measured;
};

typedef struct {
    const Model *model;
    const gopt_inputs *inputs;
    const gopt_run_options *options;
    int iterations;
} ProfileRequest;

static Status measure(void *object, Arena *arena, const void *context, Error *err)
{
    const ProfileRequest *request = context;
    const Model *model = model_retain(request->model, arena);
    Arena *scratch = arena_child(arena);
    RunOptions options;
    Session *session;
    Feeds feeds;
    TRY(run_options_read(&options, request->options, err));
    report_progress(&options, "profiling");
    TRY(session_open_in(&session, scratch, model, &options.session, err));
    TRY(run_on_any_inputs(&feeds, session, request->model, request->inputs, scratch, err));
    TRY(profile_run(&((gopt_profile *)object)->measured, arena, session, model, feeds.all.at, feeds.all.count,
                    err));
    arena_free(scratch);
    return GOPT_OK;
}

Status gopt_profile_model(gopt_profile **out, const Model *model, const gopt_inputs *inputs,
                          const gopt_run_options *options, Error *err)
{
    return handle_make(out, sizeof **out, measure, &(ProfileRequest){model, inputs, options}, err);
}

void gopt_profile_free(gopt_profile *profile)
{
    handle_free(profile);
}

double gopt_profile_seconds(const gopt_profile *profile)
{
    return profile->measured->seconds;
}

static Status time_whole_runs(void *object, Arena *arena, const void *context, Error *err)
{
    const ProfileRequest *request = context;
    gopt_timing *timing = object;
    Arena *scratch = arena_child(arena);
    RunOptions options;
    Session *session;
    Feeds feeds;
    TRY(run_options_read(&options, request->options, err));
    report_progress(&options, "timing");
    double start = clock_seconds();
    TRY(session_open_in(&session, scratch, request->model, &options.session, err));
    TRY(run_on_any_inputs(&feeds, session, request->model, request->inputs, scratch, err));
    timing->first = clock_seconds() - start;
    timing->threads = run_options_threads(&options);
    TRY(time_runs(timing, session, &feeds, request->iterations, scratch, err));
    arena_free(scratch);
    return GOPT_OK;
}

Status gopt_time_model(gopt_timing **out, const Model *model, const gopt_inputs *inputs,
                       const gopt_run_options *options, int iterations, Error *err)
{
    return handle_make(out, sizeof **out, time_whole_runs,
                       &(ProfileRequest){model, inputs, options, iterations}, err);
}

void gopt_timing_free(gopt_timing *timing)
{
    handle_free(timing);
}

typedef struct {
    const gopt_optimization *passes;
    const gopt_profile *original, *optimized;
    const char *path;
} SaveRequest;

static Status save_cost_graph(void *object, Arena *arena, const void *context, Error *err)
{
    (void)object;
    const SaveRequest *request = context;
    TRY(profile_check_cost_graph_path(request->path, err));
    if (!request->optimized)
        return output_check(request->path, arena, err);
    return profile_write_cost_graph(request->optimized->measured, request->path, arena, err);
}

Status gopt_cost_graph_save(const gopt_profile *profile, const char *path, Error *err)
{
    return with_arena(save_cost_graph, &(SaveRequest){.optimized = profile, .path = path}, err);
}

static TraceTrack track_of_passes(const gopt_optimization *optimization, Arena *arena)
{
    TraceSpan *spans = NEW_ARRAY(arena, TraceSpan, optimization->pass_count);
    double start = 0;
    for (size_t i = 0; i < optimization->pass_count; i++) {
        spans[i] = (TraceSpan){optimization->passes[i]->name, start, optimization->passes[i]->seconds};
        start += spans[i].duration;
    }
    return (TraceTrack){"passes", NULL, spans, (int)optimization->pass_count};
}

static Status save_trace(void *object, Arena *arena, const void *context, Error *err)
{
    (void)object;
    const SaveRequest *request = context;
    LIST(TraceTrack) tracks = {0};
    if (request->original)
        PUSH(arena, tracks, (TraceTrack){"original", request->original->measured});
    if (request->optimized)
        PUSH(arena, tracks, (TraceTrack){"optimized", request->optimized->measured});
    if (request->passes)
        PUSH(arena, tracks, track_of_passes(request->passes, arena));
    if (tracks.count == 0)
        return output_check(request->path, arena, err);
    return trace_write(tracks.at, tracks.count, request->path, arena, err);
}

Status gopt_trace_save(const gopt_optimization *passes, const gopt_profile *original,
                       const gopt_profile *optimized, const char *path, Error *err)
{
    return with_arena(save_trace, &(SaveRequest){passes, original, optimized, path}, err);
}

/* Timing whole runs, with no observer. */
#include "executor/backends/backends.h"
#include "graph/clock.h"
#include "graph/handle.h"
#include "graphopt/profile.h"
#include "profiler/spread.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FEWEST_RUNS = 5, MOST_RUNS = 1000000, MOST_WARM_UP_RUNS = 100 };

static const double warm_up_seconds = 0.1, default_seconds = 1;

static double processor_seconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
}

/* getrusage() would count what the parent had resident when it started this program. 0 if it is unknown. */
static int64_t peak_resident_bytes(void)
{
    static const char key[] = "VmHWM:";
    FILE *status = fopen("/proc/self/status", "re");
    if (!status)
        return 0;
    int64_t kilobytes = 0;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, key, strlen(key)) == 0)
            kilobytes = strtoll(line + strlen(key), NULL, 10);
    (void)fclose(status);
    return kilobytes * 1024;
}

/* The second run is the first with its memory planned, and the processor takes a while to reach its speed. */
static Status settle_down(double *seconds_each, Session *session, const Feeds *feeds, Error *err)
{
    double start = clock_seconds();
    int runs = 0;
    do
        TRY(session_run(session, feeds->all.at, feeds->all.count, NULL, err));
    while (++runs < MOST_WARM_UP_RUNS && clock_seconds() - start < warm_up_seconds);
    *seconds_each = (clock_seconds() - start) / runs;
    return GOPT_OK;
}

static Status time_runs(gopt_timing *timing, Session *session, const Feeds *feeds, int iterations,
                        Arena *scratch, Error *err)
{
    if (iterations < 0 || iterations > MOST_RUNS)
        return FAIL(err, GOPT_USAGE, "the number of iterations must be at most %d", MOST_RUNS);
    double estimate = 0;
    TRY(settle_down(&estimate, session, feeds, err));
    int count = iterations ? iterations : (int)fmin(fmax(default_seconds / estimate, FEWEST_RUNS), MOST_RUNS);
    double *wall = NEW_ARRAY(scratch, double, count), *processor = NEW_ARRAY(scratch, double, count);
    for (int i = 0; i < count; i++) {
        double used = processor_seconds(), start = clock_seconds();
        TRY(session_run(session, feeds->all.at, feeds->all.count, NULL, err));
        wall[i] = clock_seconds() - start;
        processor[i] = processor_seconds() - used;
    }
    Spread spread = spread_of(wall, count);
    timing->iterations = count;
    timing->minimum = spread.minimum;
    timing->lower_quartile = spread.lower_quartile;
    timing->median = spread.median;
    timing->upper_quartile = spread.upper_quartile;
    timing->maximum = spread.maximum;
    timing->processor_median = spread_of(processor, count).median;
    timing->peak_bytes = peak_resident_bytes();
    return GOPT_OK;
}

typedef struct {
    const Model *model;
    const gopt_inputs *inputs;
    const gopt_run_options *options;
    int iterations;
} Request;

static Status time_whole_runs(void *object, Arena *arena, const void *context, Error *err)
{
    const Request *request = context;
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
    return handle_make(out, sizeof **out, time_whole_runs, &(Request){model, inputs, options, iterations},
                       err);
}

void gopt_timing_free(gopt_timing *timing)
{
    handle_free(timing);
}

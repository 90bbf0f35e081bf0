/* The timings behind bench/check_profiler.py, which need variants to take turns in one process. It prints
 * JSON.
 *
 *     profiler_races overhead|layout MODEL THREADS RUNS [INPUT=1x224x224x3...] */
#include "graph/clock.h"
#include "graphopt/graphopt.h"
#include "profiler/race.h"
#include "profiler/stopwatch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OVERHEAD_RUNS = 100, LAYOUT_RUNS = 9 };

typedef struct {
    char **words;
    gopt_model *model;
    gopt_inputs *inputs;
    gopt_optimize_options optimize;
    gopt_run_options run;
    Race race;
    Arena *arena;
    Error *err;
} Bench;

/* The results last until the program ends. */
static Status optimized(const Model **out, const Bench *bench, gopt_layout layout, const gopt_costs *costs)
{
    gopt_optimization *result;
    gopt_optimize_options options = bench->optimize;
    options.layout = layout;
    options.costs = costs;
    TRY(gopt_optimize(&result, bench->model, &options, bench->err));
    *out = model_retain(result->model, bench->arena);
    gopt_optimization_free(result);
    return GOPT_OK;
}

/* Pairs of a plain and an observed run of one session, in either order by turns. */
static Status race_overhead(const Bench *bench)
{
    Arena *arena = bench->arena;
    Error *err = bench->err;
    const Model *model;
    Session *session;
    Feeds feeds;
    int runs = bench->race.iterations ? bench->race.iterations : OVERHEAD_RUNS;
    TRY(optimized(&model, bench, GOPT_LAYOUT_KEEP, NULL));
    TRY(session_open_in(&session, arena, model, &bench->race.options.session, err));
    TRY(run_on_any_inputs(&feeds, session, model, bench->inputs, arena, err));
    Stopwatch *watch = stopwatch_new(model, runs + 1, NULL, arena);
    TRY(stopwatch_lap(watch, session, &feeds, err));
    double *ratios = NEW_ARRAY(arena, double, runs), medians = 0, means = 0;
    for (int pair = 0; pair < runs; pair++) {
        double seconds[2];
        for (int half = 0; half < 2; half++) {
            int observed = (pair + half) % 2;
            double start = clock_seconds();
            TRY(observed ? stopwatch_lap(watch, session, &feeds, err)
                         : session_run(session, feeds.all.at, feeds.all.count, NULL, err));
            seconds[observed] = clock_seconds() - start;
        }
        ratios[pair] = seconds[1] / seconds[0];
    }
    const Profile *profile = stopwatch_finish(watch);
    EACH (cost, profile->nodes) {
        medians += (*cost)->time.median;
        means += (*cost)->time.mean;
    }
    printf("{\"ms\": %f, \"observed_over_plain\": %f, \"sum_of_means\": %f, \"sum_of_medians\": %f}\n",
           1e3 * profile->time.median, spread_of(ratios, runs).median, means / profile->time.mean,
           medians / profile->time.median);
    return GOPT_OK;
}

static Status race_layouts(Bench *bench)
{
    static const char *const names[] = {"nchw", "nhwc", "auto"};
    const Model *models[COUNT_OF(names)];
    Profile *profiles[COUNT_OF(names)];
    gopt_costs *costs;
    TRY(gopt_costs_new(&costs, bench->err));
    TRY(gopt_costs_add_trials(costs, bench->model, &bench->optimize, &bench->run, bench->err));
    TRY(optimized(&models[0], bench, GOPT_LAYOUT_NCHW, NULL));
    TRY(optimized(&models[1], bench, GOPT_LAYOUT_NHWC, NULL));
    TRY(optimized(&models[2], bench, GOPT_LAYOUT_KEEP, costs));
    gopt_costs_free(costs);
    bench->race.iterations = bench->race.iterations ? bench->race.iterations : LAYOUT_RUNS;
    TRY(race_run(profiles, models, COUNT_OF(names), &bench->race, bench->arena, bench->err));
    int channels_first = 0;
    EACH (cost, profiles[2]->nodes)
        channels_first += op_is((*cost)->node->op, CONVOLVES) && !node_is_channels_last((*cost)->node);
    printf("{\"nchw_convolutions\": %d", channels_first);
    for (int i = 0; i < COUNT_OF(names); i++)
        printf(", \"%s\": {\"lower_quartile\": %f, \"median\": %f, \"upper_quartile\": %f}", names[i],
               1e3 * profiles[i]->time.lower_quartile, 1e3 * profiles[i]->time.median,
               1e3 * profiles[i]->time.upper_quartile);
    puts("}");
    return GOPT_OK;
}

static Status add_shape(gopt_inputs *inputs, char *word, Error *err)
{
    int64_t sizes[MAX_RANK];
    size_t rank = 0;
    char *at = strrchr(word, '=');
    if (!at)
        return FAIL(err, GOPT_USAGE, "'%s' is no shape", word);
    for (*at++ = '\0'; *at && rank < MAX_RANK; at += *at == 'x')
        sizes[rank++] = strtoll(at, &at, 10);
    return gopt_inputs_add_shape(inputs, word, sizes, rank, err);
}

static Status run_bench(void *context)
{
    Bench *bench = context;
    char **words = bench->words;
    TRY(gopt_model_load(&bench->model, words[2], bench->err));
    TRY(gopt_inputs_new(&bench->inputs, bench->err));
    for (char **word = words + 5; *word; word++)
        TRY(add_shape(bench->inputs, *word, bench->err));
    bench->run = (gopt_run_options){sizeof bench->run, .threads = (int)strtol(words[3], NULL, 10)};
    bench->optimize = (gopt_optimize_options){sizeof bench->optimize, .inputs = bench->inputs};
    bench->race = (Race){bench->inputs, .iterations = (int)strtol(words[4], NULL, 10)};
    TRY(gopt_backend_target(&bench->optimize.target, NULL, NULL, bench->err));
    TRY(run_options_read(&bench->race.options, &bench->run, bench->err));
    return strcmp(words[1], "overhead") == 0 ? race_overhead(bench) : race_layouts(bench);
}

int main(int count, char **words)
{
    Error err = {"usage: profiler_races overhead|layout MODEL THREADS RUNS [INPUT=SHAPE...]"};
    Bench bench = {words, .arena = arena_new(), .err = &err};
    Status status = count >= 5 && bench.arena ? arena_try(bench.arena, run_bench, &bench, &err) : GOPT_USAGE;
    if (status != GOPT_OK)
        (void)fprintf(stderr, "%s\n", err.message);
    arena_free(bench.arena);
    gopt_inputs_free(bench.inputs);
    gopt_model_free(bench.model);
    return status == GOPT_OK ? 0 : 2;
}

#include "profiler/race.h"

#include "graph/clock.h"
#include "profiler/stopwatch.h"

#include <math.h>

enum { FEWEST_RUNS = 3, ENOUGH_RUNS = 9, PLENTY_OF_RUNS = 200, MOST_RUNS = 10000, TURNS = 9 };

/* A run that is longer gains nothing from what the one before it left in the caches. */
static const double longest_cached_run = 0.1;
/* Short runs take several to recover from an interruption, so they get this long, and are seldom interrupted.
 */
static const double recovery_seconds = 0.5e-3, seconds_between_gauges = 10e-3;

typedef struct {
    Session *session;
    Feeds feeds;
    double estimate; /* of a run */
    Stopwatch *watch;
} Runner;

static Status run_untimed(const Runner *runner, Error *err)
{
    return session_run(runner->session, runner->feeds.all.at, runner->feeds.all.count, NULL, err);
}

/* The first run prepares the kernels, and the second has its memory planned. */
static Status prepare(Runner *runner, const Model *model, const Race *race, Arena *arena, Error *err)
{
    TRY(session_open_in(&runner->session, arena, model, &race->options.session, err));
    TRY(run_on_any_inputs(&runner->feeds, runner->session, model, race->inputs, arena, err));
    double start = clock_seconds();
    TRY(run_untimed(runner, err));
    runner->estimate = clock_seconds() - start;
    return GOPT_OK;
}

/* Enough runs for quartiles are worth three times the budget. */
static int runs_for(const Race *race, double estimate)
{
    double affordable = race->seconds / estimate,
           fewest = fmin(fmax(3 * affordable, FEWEST_RUNS), ENOUGH_RUNS);
    return race->iterations ? race->iterations : (int)fmin(fmax(affordable, fewest), PLENTY_OF_RUNS);
}

static Status take_turn(Runner *runner, int laps, bool was_disturbed, Gauge *gauge, Error *err)
{
    double start = clock_seconds();
    while (was_disturbed && runner->estimate < longest_cached_run) {
        TRY(run_untimed(runner, err));
        was_disturbed = clock_seconds() - start < recovery_seconds;
    }
    for (int lap = 1; lap <= laps; lap++) {
        TRY(stopwatch_lap(runner->watch, runner->session, &runner->feeds, err));
        if (gauge && (lap == laps || clock_seconds() - start > seconds_between_gauges)) {
            gauge_arithmetic(gauge);
            start = clock_seconds();
        }
    }
    return GOPT_OK;
}

Status race_run(Profile **profiles, const Model *const *models, int count, const Race *race, Arena *arena,
                Error *err)
{
    if (race->iterations < 0 || race->iterations > MOST_RUNS)
        return FAIL(err, GOPT_USAGE, "a profile takes at most %d iterations", MOST_RUNS);
    for (int i = 0; i < count; i++)
        model_retain(models[i], arena);
    Arena *scratch = arena_child(arena);
    Runner *runners = NEW_ARRAY(scratch, Runner, count);
    double slowest = 0;
    for (int i = 0; i < count; i++) {
        TRY(prepare(&runners[i], models[i], race, scratch, err));
        slowest = fmax(slowest, runners[i].estimate);
    }
    DeviceClock *device = NULL;
    if (race->options.session.accelerator)
        TRY(device_clock_start(&device, race->recorder, scratch, err));
    int runs = runs_for(race, slowest), turns = runs < TURNS ? runs : TURNS;
    for (int i = 0; i < count; i++) {
        runners[i].watch = stopwatch_new(models[i], runs + 1, device, arena);
        TRY(take_turn(&runners[i], 1, false, NULL, err));
    }

    /* The processor's peaks say nothing of a GPU. */
    Gauge *gauge = race->machine && !device ? gauge_new(run_options_threads(&race->options), scratch) : NULL;
    for (int turn = 0; turn < turns; turn++) {
        if (gauge)
            gauge_memory(gauge);
        for (int i = 0; i < count; i++)
            TRY(take_turn(&runners[(i + turn) % count], (runs + turn) / turns, gauge || count > 1, gauge,
                          err));
    }
    if (gauge)
        *race->machine = gauge_read(gauge);
    for (int i = 0; i < count; i++)
        profiles[i] = stopwatch_finish(runners[i].watch);
    arena_free(scratch);
    return GOPT_OK;
}

/* Whether a model became slower, and where. Noise only ever adds time, so it is the fastest runs that are
 * compared.
 */
#include "profiler/costs/diff.h"

#include "graph/handle.h"

#include <math.h>
#include <stdlib.h>

enum { FEWEST_RUNS = 3 };

/* Where its tensors happen to lie in memory can move a node's time by a third from one process to the next.
 */
static const double noise_of_placement = 0.36;
static const double least_node_noise = 0.1, least_run_noise = 0.02, noise_of_one_sample = 0.4;
static const double node_deviations = 5, run_deviations = 1.5;

typedef struct {
    const Recording *old, *new;
    Arena *arena;
    Drift drift;
    double threshold, least;
    double swings[2]; /* the old one's and the new one's */
    bool has_one_sample;
    LIST(const gopt_difference *) nodes;
} Comparison;

static void judge(gopt_difference *difference, const Comparison *comparison, double old, double new,
                  double noise)
{
    new /= exp(comparison->drift.shift);
    if (old <= 0 || new <= 0)
        return;
    double change = log(new / old);
    difference->ratio = new / old;
    difference->noise = expm1(noise);
    if (fabs(change) > fmax(noise, log1p(comparison->threshold)) && fabs(new - old) >= comparison->least)
        difference->change = change > 0 ? GOPT_CHANGE_SLOWER : GOPT_CHANGE_FASTER;
}

/* Drift spares some nodes, and a node that seems slower may just never have run while the machine was fast.
 */
static double node_noise(const Comparison *comparison, const Pair *pair)
{
    const Drift *drift = &comparison->drift;
    bool seems_slower = pair->new.minimum > pair->old.minimum *exp(drift->shift);
    double measured =
        fmax(fmax(node_deviations * drift->scatter, fabs(drift->shift)), comparison->swings[seems_slower]);
    return fmax(measured + (comparison->has_one_sample ? noise_of_one_sample : least_node_noise),
                noise_of_placement);
}

static void compare_pair(Comparison *comparison, const Pair *pair)
{
    Arena *arena = comparison->arena;
    const Side *old = &pair->old, *new = &pair->new, *named = new->parts ? new : old;
    gopt_difference difference = {
        .name = named->slowest->name,
        .op = named->slowest->op,
        .change = !old->parts           ? GOPT_CHANGE_ADDED
                  : !new->parts         ? GOPT_CHANGE_REMOVED
                  : pair_is_alike(pair) ? GOPT_CHANGE_NONE
                                        : GOPT_CHANGE_ALTERED,
        .old_seconds = old->median,
        .new_seconds = new->median,
        .old_flops = old->flops,
        .new_flops = new->flops,
        .origin_count = named->origins.count,
        .origins = named->origins.at,
    };
    judge(&difference, comparison, old->minimum, new->minimum, node_noise(comparison, pair));
    if (difference.change != GOPT_CHANGE_NONE)
        PUSH(arena, comparison->nodes, arena_copy(arena, &difference, sizeof difference));
}

static double own_noise(const Recording *recording)
{
    const Spread *time = &recording->time;
    return time->minimum > 0 ? log(time->upper_quartile / time->minimum) : 0;
}

/* With many nodes the scatter among them tells the noise; with none, only the spread of whole runs does. */
static const gopt_difference *compare_runs(const Comparison *comparison)
{
    const Recording *old = comparison->old, *new = comparison->new;
    bool by_nodes = old->records.count > 0 && new->records.count > 0;
    gopt_difference *run = NEW(comparison->arena, gopt_difference);
    *run = (gopt_difference){"", "", GOPT_CHANGE_NONE, old->time.median, new->time.median};
    EACH (record, old->records)
        run->old_flops += (*record)->flops;
    EACH (record, new->records)
        run->new_flops += (*record)->flops;
    double noise = (comparison->has_one_sample ? noise_of_one_sample : least_run_noise) +
                   (by_nodes ? run_deviations * comparison->drift.scatter + fabs(comparison->drift.shift) / 4
                             : own_noise(old) + own_noise(new));
    judge(run, comparison, by_nodes ? fastest_total(old) : old->time.minimum,
          by_nodes ? fastest_total(new) : new->time.minimum, noise);
    return run;
}

static double seconds_changed(const gopt_difference *difference)
{
    return difference->ratio > 0 ? difference->old_seconds * fabs(difference->ratio - 1)
                                 : difference->old_seconds + difference->new_seconds;
}

static int largest_first(const void *left, const void *right)
{
    const gopt_difference *a = *(const gopt_difference *const *)left,
                          *b = *(const gopt_difference *const *)right;
    if (seconds_changed(a) != seconds_changed(b))
        return seconds_changed(a) < seconds_changed(b) ? 1 : -1;
    return strcmp(a->name, b->name);
}

static void add_notes(gopt_diff *diff, const Comparison *comparison)
{
    const Recording *old = comparison->old, *new = comparison->new;
    Arena *arena = comparison->arena;
    LIST(const char *) notes = {0};
    PUSH(arena, notes, comparison->drift.note);
    if (comparison->has_one_sample)
        PUSH(arena, notes, "A file tells of fewer than three runs, so the noise is assumed, not measured.");
    if (old->records.count == 0 || new->records.count == 0)
        PUSH(arena, notes, "A file has no times of nodes; --cost-graph FILE.json writes those.");
    if (*old->setting && *new->setting && strcmp(old->setting, new->setting) != 0)
        PUSH(arena, notes,
             arena_printf(arena, "The old one ran with %s, and the new one with %s.", old->setting,
                          new->setting));
    diff->notes = notes.at;
    diff->note_count = notes.count;
}

static gopt_diff compare(const Recording *old, const Recording *new, bool in_turns, double threshold,
                         Arena *arena)
{
    Pairs pairs =
        old->records.count > 0 && new->records.count > 0 ? pair_records(old, new, arena) : (Pairs){0};
    Comparison comparison = {old,
                             new,
                             arena,
                             estimate_drift(old, new, pairs, in_turns, arena),
                             threshold,
                             least_that_counts(old),
                             {swing_of(old, arena), swing_of(new, arena)},
                             old->iterations < FEWEST_RUNS || new->iterations < FEWEST_RUNS};
    EACH (pair, pairs)
        compare_pair(&comparison, pair);
    if (comparison.nodes.at)
        qsort(comparison.nodes.at, comparison.nodes.count, sizeof *comparison.nodes.at, largest_first);

    gopt_diff diff = {.drift = exp(comparison.drift.shift),
                      .run = compare_runs(&comparison),
                      .node_count = comparison.nodes.count,
                      .nodes = comparison.nodes.at};
    diff.regressed = diff.run->change == GOPT_CHANGE_SLOWER;
    /* In a file without originals, a node that took over the work of others seems slower. */
    double saved = 0, lost = 0;
    EACH (node, comparison.nodes) {
        lost += (*node)->change == GOPT_CHANGE_SLOWER ? seconds_changed(*node) : 0;
        saved += (*node)->change == GOPT_CHANGE_REMOVED ? seconds_changed(*node) : 0;
        saved -= (*node)->change == GOPT_CHANGE_ADDED ? seconds_changed(*node) : 0;
    }
    diff.regressed |= lost > fmax(saved, 0) && diff.run->change != GOPT_CHANGE_FASTER;
    add_notes(&diff, &comparison);
    return diff;
}

typedef struct {
    double threshold;
    const char *old_path, *new_path;
    const Study *study; /* or else the paths */
} Request;

static Status make_diff(void *object, Arena *arena, const void *context, Error *err)
{
    const Request *request = context;
    const Study *study = request->study;
    Recording old, new;
    if (!(request->threshold >= 0))
        return FAIL(err, GOPT_USAGE, "the threshold cannot be negative");
    if (study && !study->original.profile)
        return FAIL(err, GOPT_USAGE, "the profile has no original to compare with");
    TRY(study ? recording_of_subject(&old, study, &study->original, arena, err)
              : recording_read(&old, request->old_path, arena, err));
    TRY(study ? recording_of_subject(&new, study, &study->result, arena, err)
              : recording_read(&new, request->new_path, arena, err));
    *(gopt_diff *)object = compare(&old, &new, study != NULL, request->threshold, arena);
    return GOPT_OK;
}

Status gopt_diff_files(gopt_diff **out, const char *old_path, const char *new_path, double threshold,
                       Error *err)
{
    return handle_make(out, sizeof **out, make_diff, &(Request){threshold, old_path, new_path}, err);
}

Status gopt_diff_profile(gopt_diff **out, const gopt_profile *profile, double threshold, Error *err)
{
    return handle_make(out, sizeof **out, make_diff, &(Request){threshold, .study = (const Study *)profile},
                       err);
}

void gopt_diff_free(gopt_diff *diff)
{
    handle_free(diff);
}

/* Telling a slower machine from a slower model. What all nodes have in common is drift, as far as the
 * yardsticks that were timed beside them agree. */
#include "profiler/costs/diff.h"

#include <math.h>

enum { FEWEST_WITNESSES = 5 };

static const double least_share = 0.002, least_seconds = 5e-6, assumed_scatter = 0.04;
static const double deviations_per_median_deviation = 1.4826;

typedef LIST(double) Numbers;

static double median_of(Numbers numbers)
{
    return numbers.count ? spread_of(numbers.at, numbers.count).median : 0;
}

double fastest_total(const Recording *recording)
{
    double total = 0;
    EACH (record, recording->records)
        total += (*record)->time.minimum;
    return total > 0 ? total : recording->time.minimum;
}

double least_that_counts(const Recording *recording)
{
    return fmax(least_share * fastest_total(recording), least_seconds);
}

double swing_of(const Recording *recording, Arena *arena)
{
    Numbers swings = {0};
    double least = least_that_counts(recording);
    EACH (record, recording->records)
        if ((*record)->time.minimum >= least)
            PUSH(arena, swings, log((*record)->time.upper_quartile / (*record)->time.minimum));
    return median_of(swings);
}

/* A rate that was low half of the time may have held back even a node's fastest run. */
static double most_slowdown(const Machine *from, const Machine *to)
{
    double most = 0;
    for (int i = 0; i < YARDSTICKS; i++)
        if (from->rates[i].maximum > 0 && to->rates[i].median > 0)
            most = fmax(most, log(from->rates[i].maximum / to->rates[i].median));
    return most;
}

static void explain(Drift *drift, const Recording *old, const Recording *new, double common, int witnesses,
                    Arena *arena)
{
    if (!machine_was_measured(&old->machine) || !machine_was_measured(&new->machine)) {
        drift->shift = witnesses >= FEWEST_WITNESSES ? common : 0;
        drift->note =
            witnesses < FEWEST_WITNESSES
                ? "Nothing tells whether the machine's speed changed, so no drift was taken out."
                : arena_printf(arena,
                               "Nodes commonly took %.2f times as long, which was taken out as drift. Only "
                               "cost graphs in .json can tell that from a change that slows all nodes alike.",
                               exp(common));
        return;
    }
    double low = -most_slowdown(&new->machine, &old->machine),
           high = most_slowdown(&old->machine, &new->machine);
    drift->shift = fmin(fmax(common, low), high);
    drift->note =
        arena_printf(arena,
                     "Nodes commonly took %.2f times as long. By its yardsticks the machine can account for "
                     "%.2f to %.2f, so a drift of %.2f was taken out.",
                     exp(common), exp(low), exp(high), exp(drift->shift));
}

Drift estimate_drift(const Recording *old, const Recording *new, Pairs pairs, bool in_turns, Arena *arena)
{
    Numbers changes = {0};
    double least = least_that_counts(old);
    EACH (pair, pairs)
        if (pair_is_alike(pair) && pair->old.minimum >= least && pair->new.minimum > 0)
            PUSH(arena, changes, log(pair->new.minimum / pair->old.minimum));
    double common = median_of(changes);
    EACH (change, changes)
        *change = fabs(*change - common);
    Drift drift = {0,
                   changes.count < FEWEST_WITNESSES ? assumed_scatter
                                                    : deviations_per_median_deviation * median_of(changes),
                   "The two models ran in turns, so there is no drift to take out."};
    if (!in_turns)
        explain(&drift, old, new, common, changes.count, arena);
    return drift;
}

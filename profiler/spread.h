/* Where a set of samples lies. */
#ifndef PROFILER_SPREAD_H
#define PROFILER_SPREAD_H

typedef struct {
    double minimum, lower_quartile, median, upper_quartile, maximum, mean;
} Spread;

/* Sorts the samples, of which there is at least one. Between two samples, a quartile lies in proportion. */
Spread spread_of(double *samples, int count);

static inline Spread spread_of_one(double sample)
{
    return (Spread){sample, sample, sample, sample, sample, sample};
}

#endif

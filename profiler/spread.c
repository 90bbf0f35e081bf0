#include "profiler/spread.h"

#include <math.h>
#include <stdlib.h>

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double quantile(const double *sorted, int count, double share)
{
    double place = share * (count - 1);
    int below = (int)place, above = (int)ceil(place);
    return sorted[below] + (sorted[above] - sorted[below]) * (place - below);
}

Spread spread_of(double *samples, int count)
{
    qsort(samples, count, sizeof *samples, ascending);
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += samples[i];
    return (Spread){samples[0],
                    quantile(samples, count, 0.25),
                    quantile(samples, count, 0.5),
                    quantile(samples, count, 0.75),
                    samples[count - 1],
                    sum / count};
}

#include "profiler/timing.h"

#include "graph/clock.h"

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

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double quantile(const double *sorted, int count, double share)
{
    double place = share * (count - 1);
    int below = (int)place, above = (int)ceil(place);
    return sorted[below] + (sorted[above] - sorted[below]) * (place - below);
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

Status time_runs(gopt_timing *timing, Session *session, const Feeds *feeds, int iterations, Arena *scratch,
                 Error *err)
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
    qsort(wall, count, sizeof *wall, ascending);
    qsort(processor, count, sizeof *processor, ascending);
    timing->iterations = count;
    timing->minimum = wall[0];
    timing->lower_quartile = quantile(wall, count, 0.25);
    timing->median = quantile(wall, count, 0.5);
    timing->upper_quartile = quantile(wall, count, 0.75);
    timing->maximum = wall[count - 1];
    timing->processor_median = quantile(processor, count, 0.5);
    timing->peak_bytes = peak_resident_bytes();
    return GOPT_OK;
}

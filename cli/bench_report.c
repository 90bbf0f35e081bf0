/* What `graphopt bench` prints: a table, or Google Benchmark's JSON. */
#include "cli.h"

#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void print_timing(const char *name, const gopt_timing *timing)
{
    printf("%-10s %10.3f %10.3f %10.3f %7.1f%% %10.1f %7d\n", name, timing->median * 1e3,
           timing->minimum * 1e3, timing->maximum * 1e3,
           100 * (timing->upper_quartile - timing->lower_quartile) / timing->median, timing->first * 1e3,
           timing->iterations);
}

void print_bench_table(const Job *job)
{
    const gopt_timing *timing = job->timing;
    printf("%-10s %10s %10s %10s %8s %10s %7s\n", "ms", "median", "fastest", "slowest", "spread", "first run",
           "runs");
    print_timing(job->optimization->pass_count ? "optimized" : "as written", timing);
    if (job->baseline) {
        print_timing("as written", job->baseline);
        printf("\nOptimized, it is %.2f times as fast.", job->baseline->median / timing->median);
    }
    printf("\n%d thread%s. Peak memory: %.1f MB.\n", timing->threads, timing->threads == 1 ? "" : "s",
           (double)timing->peak_bytes / 1e6);
}

static json_t *caches(void)
{
    static const struct {
        const char *type;
        int level, size;
    } kinds[] = {{"Data", 1, _SC_LEVEL1_DCACHE_SIZE},
                 {"Instruction", 1, _SC_LEVEL1_ICACHE_SIZE},
                 {"Unified", 2, _SC_LEVEL2_CACHE_SIZE},
                 {"Unified", 3, _SC_LEVEL3_CACHE_SIZE}};
    json_t *list = json_array();
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (sysconf(kinds[i].size) > 0) /* the format's 0 says that the sharing is unknown */
            json_array_append_new(list,
                                  json_pack("{ss si sI si}", "type", kinds[i].type, "level", kinds[i].level,
                                            "size", (json_int_t)sysconf(kinds[i].size), "num_sharing", 0));
    return list;
}

static json_t *context(const Job *job)
{
    const char *backend = job->arguments->run.backend;
    char date[32] = "";
    struct tm now;
    if (gmtime_r(&(time_t){time(NULL)}, &now))
        (void)strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%S+00:00", &now);
    return json_pack("{ss ss sI so ss ss}", "date", date, "executable", "graphopt", "num_cpus",
                     (json_int_t)sysconf(_SC_NPROCESSORS_ONLN), "caches", caches(), "graphopt_version",
                     gopt_version(), "backend", backend ? backend : "cpu");
}

/* One row stands for the median run. The keys after `time_unit` are what the format calls user counters. */
static json_t *benchmark(const Job *job, const char *variant, const gopt_timing *timing)
{
    const char *model = job->arguments->model, *slash = strrchr(model, '/');
    char name[512];
    (void)snprintf(name, sizeof name, "%s%s", slash && slash[1] ? slash + 1 : model, variant);
    return json_pack("{so so ss si si si si sf sf ss sf sf sf sf sf}", "name", json_text(name), "run_name",
                     json_text(name), "run_type", "iteration", "repetitions", 1, "repetition_index", 0,
                     "threads", timing->threads, "iterations", timing->iterations, "real_time",
                     timing->median * 1e3, "cpu_time", timing->processor_median * 1e3, "time_unit", "ms",
                     "minimum_time", timing->minimum * 1e3, "lower_quartile_time",
                     timing->lower_quartile * 1e3, "upper_quartile_time", timing->upper_quartile * 1e3,
                     "maximum_time", timing->maximum * 1e3, "first_time", timing->first * 1e3);
}

json_t *bench_json(const Job *job)
{
    json_t *first = benchmark(job, "", job->timing);
    json_object_set_new(first, "peak_memory_bytes", json_integer(job->timing->peak_bytes));
    json_t *rows = json_pack("[o]", first);
    if (job->baseline)
        json_array_append_new(rows, benchmark(job, "/baseline", job->baseline));
    return json_pack("{so so}", "context", context(job), "benchmarks", rows);
}

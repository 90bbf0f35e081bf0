/* Numbers for a dashboard, in the form that github-action-benchmark calls customSmallerIsBetter. */
#include "profiler/json.h"
#include "profiler/study.h"

#include <math.h>

typedef struct {
    json_t *rows;
    const char *model; /* in each name, so that the files of several models can be joined */
    Arena *scratch;
} Metrics;

static json_t *row(const Metrics *metrics, const char *name, const char *unit, json_t *value)
{
    return json_pack(
        "{so ss so}", "name",
        json_name(arena_printf(metrics->scratch, "%s: %s", metrics->model, name), metrics->scratch), "unit",
        unit, "value", value);
}

static json_t *milliseconds(double seconds)
{
    return json_real(round(1e9 * seconds) / 1e6);
}

static void add_count(Metrics *metrics, const char *name, const char *unit, int64_t count)
{
    json_push(&metrics->rows, row(metrics, name, unit, json_integer(count)));
}

static void add_time(Metrics *metrics, const char *name, double seconds)
{
    json_push(&metrics->rows, row(metrics, name, "ms", milliseconds(seconds)));
}

static const char *model_name(const char *path, Arena *arena)
{
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    return length ? path_leaf(arena_string(arena, path, length)) : "model";
}

Status save_metrics(const Study *study, const char *path, Arena *scratch, Error *err)
{
    const Profile *profile = study->result.profile;
    const gopt_summary *summary = study->result.summary;
    const gopt_optimization *optimization = study->options.optimization;
    Metrics metrics = {json_array(), model_name(profile->model->path, scratch), scratch};

    json_t *run = row(&metrics, "run time", "ms", milliseconds(profile->time.median));
    json_put(
        &run, "range",
        json_sprintf("\u00b1 %.3g", 1e3 * (profile->time.upper_quartile - profile->time.lower_quartile) / 2));
    json_put(&run, "extra",
             json_sprintf("median of %d runs; back end: %s; threads: %d", profile->iterations, study->backend,
                          study->threads));
    json_push(&metrics.rows, run);

    double flops = 0, passes = 0;
    EACH (cost, profile->nodes)
        flops += (*cost)->flops;
    for (size_t i = 0; optimization && i < optimization->pass_count; i++)
        passes += optimization->passes[i]->seconds;
    if (optimization)
        add_time(&metrics, "time in passes", passes);
    add_count(&metrics, "nodes", "count", summary->nodes);
    add_count(&metrics, "transposes", "count", summary->transposes);
    add_count(&metrics, "arithmetic", "FLOP", llround(flops));
    add_count(&metrics, "transposed", "bytes", summary->transpose_bytes);
    add_count(&metrics, "weights", "bytes", summary->weight_bytes);
    add_count(&metrics, "peak live memory", "bytes", profile->peak_bytes);
    return json_save(metrics.rows, path, scratch, err);
}

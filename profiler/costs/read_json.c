/* Recordings in JSON: our cost graph, ONNX Runtime's profile, and what `graphopt bench --json` prints. */
#include "profiler/costs/recording.h"

#include <math.h>

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* 0 if it is absent. The limit keeps sums finite, and conversions to integers defined. */
static double amount(const json_t *number)
{
    return fmin(fmax(json_number_value(number), 0), 0x1p60);
}

static double amount_of(const json_t *object, const char *key)
{
    return amount(json_object_get(object, key));
}

/* The median has the last word, should the figures be absent or out of order. */
static Spread spread_in(const json_t *object, const char *const keys[5], double unit)
{
    double at[5], median = unit * amount_of(object, keys[2]);
    for (int i = 0; i < 5; i++)
        at[i] = json_object_get(object, keys[i]) ? unit * amount_of(object, keys[i]) : median;
    return (Spread){fmin(at[0], median), fmin(at[1], median), median, fmax(at[3], median),
                    fmax(at[4], median)};
}

static Spread spread_at(const json_t *object, const char *key, double unit)
{
    static const char *const keys[] = {"minimum", "lower_quartile", "median", "upper_quartile", "maximum"};
    return spread_in(json_object_get(object, key), keys, unit);
}

static Type type_of(DType dtype, const json_t *shape)
{
    if (!json_is_array(shape) || json_array_size(shape) > MAX_RANK)
        return type_unranked(dtype);
    Type type = type_ranked(dtype, (int)json_array_size(shape));
    for (int axis = 0; axis < type.rank; axis++)
        type.dims[axis] = (Dim)amount(json_array_get(shape, axis));
    return type;
}

static void read_own_node(Recording *recording, const json_t *node, const json_t *nodes)
{
    Record *record = record_named(recording, text_of(node, "name"));
    const json_t *input = json_array_get(json_object_get(node, "inputs"), 0), *origin;
    const json_t *output = json_array_get(json_object_get(node, "outputs"), 0);
    const char *layout = text_of(node, "layout");
    record->op = text_of(node, "op");
    record->layout = strcmp(layout, "nchw") == 0 ? TAKES_NCHW : strcmp(layout, "nhwc") == 0 ? TAKES_NHWC : 0;
    record->result = type_of(dtype_named(text_of(output, "dtype")), json_object_get(output, "shape"));
    record->time = spread_at(node, "time_ns", 1e-9);
    record->flops = amount_of(node, "flops");
    record->runs = (int64_t)amount_of(node, "runs");
    if (json_is_number(json_object_get(input, "node")) && amount_of(input, "port") == 0)
        record->source = text_of(json_array_get(nodes, (size_t)amount_of(input, "node")), "name");
    size_t i;
    json_array_foreach (json_object_get(node, "origins"), i, origin)
        if (json_is_string(origin))
            PUSH(recording->arena, record->origins, json_string_value(origin));
}

static int iterations_of(const json_t *object)
{
    return (int)fmin(fmax(amount_of(object, "iterations"), 1), INT32_MAX);
}

static Status read_own(Recording *recording, const json_t *root, Error *err)
{
    if (amount_of(root, "version") != COST_GRAPH_VERSION)
        return FAIL(err, GOPT_UNSUPPORTED, "this graphopt reads cost graphs of version %d, not %g",
                    COST_GRAPH_VERSION, amount_of(root, "version"));
    const json_t *nodes = json_object_get(root, "nodes"), *machine = json_object_get(root, "machine"), *node;
    size_t i;
    json_array_foreach (nodes, i, node) {
        if (!*text_of(node, "name") ||
            !json_is_number(json_object_get(json_object_get(node, "time_ns"), "median")))
            return FAIL(err, GOPT_INVALID, "node %zu lacks its name or its median time", i);
        read_own_node(recording, node, nodes);
    }
    recording->time = spread_at(root, "time_ns", 1e-9);
    recording->iterations = iterations_of(root);
    for (int yardstick = 0; yardstick < YARDSTICKS; yardstick++)
        recording->machine.rates[yardstick] = spread_at(machine, yardstick_names[yardstick], 1);
    recording->setting =
        arena_printf(recording->arena, "--backend %s --precision %s --threads %g", text_of(root, "backend"),
                     text_of(root, "precision"), amount_of(root, "threads"));
    return GOPT_OK;
}

static void read_benchmark(Recording *recording, const json_t *row)
{
    static const char *const keys[] = {"minimum_time", "lower_quartile_time", "real_time",
                                       "upper_quartile_time", "maximum_time"};
    if (strcmp(text_of(row, "time_unit"), "ms") != 0 || !json_object_get(row, keys[1]))
        return;
    recording->time = spread_in(row, keys, 1e-3);
    recording->iterations = iterations_of(row);
}

/* As in [{"float": [1, 3, 224, 224]}]. */
static Type first_type(json_t *types)
{
    static const char *const names[] = {
        [DT_BOOL] = "bool",     [DT_I8] = "int8",   [DT_I16] = "int16",  [DT_I32] = "int32",
        [DT_I64] = "int64",     [DT_U8] = "uint8",  [DT_U16] = "uint16", [DT_F16] = "float16",
        [DT_BF16] = "bfloat16", [DT_F32] = "float", [DT_F64] = "double"};
    for (DType dtype = 0; (int)dtype < COUNT_OF(names); dtype++)
        if (names[dtype] && json_object_get(json_array_get(types, 0), names[dtype]))
            return type_of(dtype, json_object_get(json_array_get(types, 0), names[dtype]));
    return type_unranked(DT_UNKNOWN);
}

static bool ends_a_run(const json_t *event)
{
    return strcmp(text_of(event, "name"), "model_run") == 0;
}

/* NULL unless the event is a node's. */
static Record *record_of_event(Recording *recording, const json_t *event)
{
    static const char suffix[] = "_kernel_time";
    const char *name = text_of(event, "name");
    if (strcmp(text_of(event, "cat"), "Node") != 0 || !path_ends_with(name, suffix))
        return NULL;
    Record *record =
        record_named(recording, arena_string(recording->arena, name, strlen(name) - strlen(suffix)));
    const json_t *args = json_object_get(event, "args");
    record->op = text_of(args, "op_name");
    record->result = first_type(json_object_get(args, "output_type_shape"));
    return record;
}

/* An event is written when it ends, so a run's nodes come before it. The first of several runs is cold. */
static void read_onnx_runtime(Recording *recording, const json_t *events)
{
    typedef struct {
        LIST(double) samples;
        int run; /* of the last sample */
    } Series;
    Arena *arena = recording->arena;
    Table series = {.arena = arena};
    const json_t *event;
    size_t i;
    int runs = 0, run = 0;
    json_array_foreach (events, i, event)
        runs += ends_a_run(event);
    int cold = runs > 1;
    double *totals = NEW_ARRAY(arena, double, runs + 1);
    json_array_foreach (events, i, event) {
        Record *record = run >= cold ? record_of_event(recording, event) : NULL;
        run += ends_a_run(event);
        if (!record)
            continue;
        Series *own = table_get(&series, record->name);
        if (!own)
            table_put(&series, record->name, own = NEW(arena, Series));
        if (own->samples.count == 0 || own->run != run)
            PUSH(arena, own->samples, 0);
        own->run = run;
        own->samples.at[own->samples.count - 1] += 1e-6 * amount_of(event, "dur");
        totals[run] += 1e-6 * amount_of(event, "dur");
        record->runs += own->samples.count == 1;
    }
    EACH (record, recording->records) {
        Series *own = table_get(&series, (*record)->name);
        (*record)->time = spread_of(own->samples.at, own->samples.count);
    }
    recording->iterations = runs > cold ? runs - cold : 1;
    recording->time = spread_of(totals + cold, recording->iterations);
}

Status read_json_recording(Recording *recording, const json_t *root, Error *err)
{
    if (strcmp(text_of(root, "format"), COST_GRAPH_FORMAT) == 0)
        return read_own(recording, root, err);
    if (json_is_array(root))
        read_onnx_runtime(recording, root);
    else
        read_benchmark(recording, json_array_get(json_object_get(root, "benchmarks"), 0));
    return GOPT_OK;
}

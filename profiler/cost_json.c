/* The cost graph as JSON. docs/profile-formats.md lists its keys. */
#include "profiler/json.h"
#include "profiler/study.h"

#include <math.h>

static json_t *whole(double number)
{
    return json_integer(llround(fmin(number, 0x1p62)));
}

static json_t *spread_json(Spread spread, double unit)
{
    return json_pack("{so so so so so so}", "median", whole(spread.median * unit), "mean",
                     whole(spread.mean * unit), "minimum", whole(spread.minimum * unit), "lower_quartile",
                     whole(spread.lower_quartile * unit), "upper_quartile",
                     whole(spread.upper_quartile * unit), "maximum", whole(spread.maximum * unit));
}

static json_t *tensor_json(const Type *type)
{
    if (type->rank == RANK_UNKNOWN)
        return json_pack("{sn sn si}", "dtype", "shape", "bytes", 0);
    json_t *shape = json_array();
    for (int axis = 0; axis < type->rank; axis++)
        json_push(&shape, json_integer(type->dims[axis]));
    return json_pack("{ss so so}", "dtype", dtype_name(type->dtype), "shape", shape, "bytes",
                     whole(fmax((double)type_bytes(type), 0)));
}

static json_t *id_json(const NodeCost *cost)
{
    return cost ? json_integer(cost->index) : json_null();
}

static void put_edges(json_t **object, const NodeCost *cost)
{
    const Node *node = cost->node;
    json_t *inputs = json_array(), *outputs = json_array(), *controls = json_array();
    EACH (use, node->operands) {
        const NodeCost *source = cost_behind(cost, (*use)->value);
        json_t *input = tensor_json(&cost->operands[(*use)->slot]);
        json_put(&input, "node", id_json(source));
        json_put(&input, "port", source ? json_integer((*use)->value->port) : json_null());
        json_push(&inputs, input);
    }
    for (int port = 0; port < node->results.count; port++)
        json_push(&outputs, tensor_json(&cost->results[port]));
    EACH (use, node->controls)
        if (cost_behind(cost, (*use)->value))
            json_push(&controls, id_json(cost_behind(cost, (*use)->value)));
    json_put(object, "inputs", inputs);
    json_put(object, "outputs", outputs);
    json_put(object, "controls", controls);
}

/* The share is of the roof over the node: the time that the nearer limit alone would take, over its own. */
static void put_rates(json_t **object, const NodeCost *cost, const Machine *machine)
{
    double seconds = cost->time.median;
    double least = fmax(cost->flops / machine->rates[FLOPS_YARDSTICK].maximum,
                        cost->bytes / machine->rates[BYTES_YARDSTICK].maximum);
    json_put(object, "flops_per_second", seconds > 0 ? whole(cost->flops / seconds) : json_null());
    json_put(object, "bytes_per_second", seconds > 0 ? whole(cost->bytes / seconds) : json_null());
    json_put(object, "share_of_peak", json_finite(round(1e4 * least / seconds) / 1e4));
}

static json_t *node_json(const NodeCost *cost, const Machine *machine, Arena *scratch)
{
    const Node *node = cost->node;
    json_t *origins = json_array();
    EACH (origin, cost->origins)
        json_push(&origins, json_string(*origin));
    json_t *object =
        json_pack("{si ss ss ss? ss so sI so so so}", "id", cost->index, "name", cost->name, "op", cost->op,
                  "layout", layout_name(node), "device", as_utf8(node->device, scratch), "owner",
                  id_json(cost->owner), "runs", (json_int_t)cost->runs, "time_ns",
                  spread_json(cost->time, 1e9), "flops", whole(cost->flops), "bytes", whole(cost->bytes));
    if (node->bodies.count > 0)
        json_put(&object, "time_with_bodies_ns", whole(1e9 * cost->time_with_bodies));
    if (cost->on_gpu)
        json_put(&object, "on_gpu", json_true());
    put_rates(&object, cost, machine);
    put_edges(&object, cost);
    json_put(&object, "origins", origins);
    return object;
}

static json_t *machine_json(const Machine *machine)
{
    if (!machine_was_measured(machine))
        return json_null();
    json_t *object = json_object();
    for (int i = 0; i < YARDSTICKS; i++)
        json_put(&object, yardstick_names[i], spread_json(machine->rates[i], 1));
    return object;
}

static json_t *path_json(const CriticalPath *path)
{
    if (path->nodes.count == 0)
        return json_null();
    json_t *nodes = json_array();
    EACH (cost, path->nodes)
        json_push(&nodes, id_json(*cost));
    return json_pack("{so so so}", "time_ns", whole(1e9 * path->seconds), "parallelism",
                     json_finite(round(1e3 * path->parallelism) / 1e3), "nodes", nodes);
}

json_t *cost_graph_json(const Study *study, const Subject *subject, Arena *scratch)
{
    const Profile *profile = subject->profile;
    json_t *nodes = json_array();
    EACH (cost, profile->nodes)
        json_push(&nodes, node_json(*cost, &study->machine, scratch));
    return json_pack("{ss si ss ss ss ss si si so so s{sI so} so so}", "format", COST_GRAPH_FORMAT, "version",
                     COST_GRAPH_VERSION, "graphopt_version", gopt_version(), "model",
                     as_utf8(profile->model->path, scratch), "backend", study->backend, "precision",
                     study->precision, "threads", study->threads, "iterations", profile->iterations,
                     "time_ns", spread_json(profile->time, 1e9), "machine", machine_json(&study->machine),
                     "peak_memory", "bytes", (json_int_t)profile->peak_bytes, "node",
                     id_json(profile->peak_node), "critical_path", path_json(&subject->path), "nodes", nodes);
}

/* Recordings in TensorFlow's messages, binary or text: CostGraphDef and RunMetadata. Each tells of one run.
 */
#include "formats/protobuf/text_format.h"
#include "formats/tensorflow/graphdef.h"
#include "profiler/cost_graph.pb-c.h"
#include "profiler/costs/recording.h"

#include <math.h>

static void add_time(Recording *recording, Record *record, double seconds)
{
    record->time = spread_of_one(record->time.median + fmax(seconds, 0));
    recording->time = spread_of_one(recording->time.median + fmax(seconds, 0));
}

static bool has_costs(const Costs__Graph *graph)
{
    for (size_t i = 0; graph && i < graph->n_node; i++)
        if (graph->node[i]->compute_cost > 0)
            return true;
    return false;
}

static void read_cost_graph(Recording *recording, const Costs__Graph *graph)
{
    Arena *arena = recording->arena;
    Table names = {.arena = arena}; /* by id */
    for (size_t i = 0; i < graph->n_node; i++)
        table_put(&names, arena_printf(arena, "%d", graph->node[i]->id), graph->node[i]->name);
    for (size_t i = 0; i < graph->n_node; i++) {
        const Costs__Node *node = graph->node[i];
        Record *record = record_named(recording, node->name ? node->name : "");
        record->runs = 1;
        add_time(recording, record, 1e-6 * (double)node->compute_cost);
        if (node->n_output_info > 0 && node->output_info[0]->shape)
            record->result = type_from_shape(dtype_from_tensorflow(node->output_info[0]->dtype),
                                             node->output_info[0]->shape);
        if (node->n_input_info > 0 && node->input_info[0]->preceding_port == 0)
            record->source =
                table_get(&names, arena_printf(arena, "%d", node->input_info[0]->preceding_node));
    }
}

/* The label is "NAME = OP(INPUT, INPUT)", perhaps after notes on memory. */
static void read_label(Record *record, const char *label, Arena *arena)
{
    const char *equals = label ? strstr(label, " = ") : NULL, *inputs = equals ? strchr(equals, '(') : NULL;
    if (!inputs)
        return;
    const char *op = equals + strlen(" = ");
    record->op = arena_string(arena, op, inputs - op);
    record->source = arena_string(arena, inputs + 1, strcspn(inputs + 1, ",)"));
}

static double seconds_of(const Costs__NodeStats *stats)
{
    return stats->all_end_rel_nanos ? 1e-9 * (double)stats->all_end_rel_nanos
                                    : 1e-6 * (double)stats->all_end_rel_micros;
}

/* A GPU's kernels, as NODE:OP, are listed for each stream and again for all. The host's time for those nodes
 * is only that of launching them. */
static void read_device(Recording *recording, const Costs__DeviceStats *device, bool are_kernels,
                        Table *launched)
{
    for (size_t i = 0; i < device->n_node_stats; i++) {
        const Costs__NodeStats *stats = device->node_stats[i];
        const char *name = stats->node_name ? stats->node_name : "";
        Record *record = record_named(recording, arena_string(recording->arena, name, strcspn(name, ":")));
        if (are_kernels)
            table_put(launched, record->name, record);
        if (are_kernels || !table_get(launched, record->name))
            add_time(recording, record, seconds_of(stats));
        if (are_kernels)
            continue;
        record->runs++;
        read_label(record, stats->timeline_label, recording->arena);
        const Costs__TensorDescription *tensor =
            stats->n_output > 0 && stats->output[0]->slot == 0 ? stats->output[0]->tensor_description : NULL;
        if (tensor)
            record->result = type_from_shape(dtype_from_tensorflow(tensor->dtype), tensor->shape);
    }
}

static void read_steps(Recording *recording, const Costs__StepStats *steps)
{
    Table launched = {.arena = recording->arena};
    for (int are_kernels = 1; are_kernels >= 0; are_kernels--) {
        for (size_t i = 0; i < steps->n_dev_stats; i++) {
            const char *name = steps->dev_stats[i]->device ? steps->dev_stats[i]->device : "";
            bool is_executor =
                !strstr(name, "/stream:") && !strstr(name, "/memcpy") && !strstr(name, "/host:");
            if (are_kernels ? path_ends_with(name, "/stream:all") : is_executor)
                read_device(recording, steps->dev_stats[i], are_kernels, &launched);
        }
    }
}

/* NULL if it is not that message. */
static const void *message_in(Bytes file, const ProtobufCMessageDescriptor *descriptor, Arena *arena)
{
    ProtobufCMessage *message;
    Error ignored;
    bool is_read = message_parse_known(&message, descriptor, file, arena, &ignored) == GOPT_OK ||
                   message_unpack(&message, descriptor, file, arena, &ignored) == GOPT_OK;
    return is_read ? message : NULL;
}

void read_tensorflow_recording(Recording *recording, Bytes file)
{
    const Costs__Graph *graph = message_in(file, &costs__graph__descriptor, recording->arena);
    if (!has_costs(graph)) {
        const Costs__RunMetadata *run = message_in(file, &costs__run_metadata__descriptor, recording->arena);
        if (run && run->step_stats)
            read_steps(recording, run->step_stats);
        graph = run && recording->time.median == 0 ? run->cost_graph : NULL;
    }
    if (has_costs(graph))
        read_cost_graph(recording, graph);
}

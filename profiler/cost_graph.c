#include "formats/protobuf/text_format.h"
#include "formats/tensorflow/graphdef.h"
#include "profiler/cost_graph.pb-c.h"
#include "profiler/profile.h"

#include <math.h>

/* The node behind an edge, if it ran. A literal has none. */
static const NodeCost *source_of(const NodeCost *reader, const Use *use)
{
    const Node *producer = use->value ? use->value->producer : NULL;
    return producer && reader->graph[producer->id].runs > 0 ? &reader->graph[producer->id] : NULL;
}

static void describe_edges(Costs__Node *record, const NodeCost *cost, Arena *arena)
{
    const Node *node = cost->node;
    record->input_info = NEW_ARRAY(arena, Costs__Input *, node->operands.count);
    EACH (use, node->operands) {
        const NodeCost *source = source_of(cost, *use);
        if (!source)
            continue;
        Costs__Input *input = message_new(&costs__input__descriptor, arena);
        input->has_preceding_node = input->has_preceding_port = true;
        input->preceding_node = source->index;
        input->preceding_port = (*use)->value->port;
        record->input_info[record->n_input_info++] = input;
    }
    record->control_input = NEW_ARRAY(arena, int32_t, node->controls.count);
    EACH (use, node->controls) {
        const NodeCost *source = source_of(cost, *use);
        if (source)
            record->control_input[record->n_control_input++] = source->index;
    }
}

static Costs__Output *describe_result(const Type *type, Arena *arena)
{
    Costs__Output *output = message_new(&costs__output__descriptor, arena);
    output->has_size = output->has_alias_input_port = output->has_dtype = true;
    output->size = type_bytes(type) > 0 ? type_bytes(type) : 0;
    output->alias_input_port = -1;
    output->shape = shape_of_type(type, arena);
    output->dtype = dtype_to_tensorflow(type->dtype);
    return output;
}

static Costs__Node *describe_node(const NodeCost *cost, Arena *arena)
{
    const Node *node = cost->node;
    Costs__Node *record = message_new(&costs__node__descriptor, arena);
    record->name = (char *)as_utf8(cost->name, arena);
    record->device = (char *)as_utf8(*node->device ? node->device : "/device:CPU:0", arena);
    record->has_id = record->has_compute_cost = true;
    record->id = cost->index;
    /* Arithmetic is never free, however little of it there is. */
    record->compute_cost = llround(fmax(1e6 * cost->seconds, cost->flops > 0));
    describe_edges(record, cost, arena);
    record->output_info = NEW_ARRAY(arena, Costs__Output *, node->results.count);
    for (int port = 0; port < node->results.count; port++)
        record->output_info[record->n_output_info++] = describe_result(&cost->results[port], arena);
    return record;
}

Status profile_check_cost_graph_path(const char *path, Error *err)
{
    if (!path_ends_with(path, ".pb") && !path_ends_with(path, ".pbtxt"))
        return FAIL(err, GOPT_USAGE, "%s: the name of a cost graph ends in .pb or .pbtxt", path);
    return GOPT_OK;
}

Status profile_write_cost_graph(const Profile *profile, const char *path, Arena *scratch, Error *err)
{
    TRY(profile_check_cost_graph_path(path, err));
    Costs__Graph *graph = message_new(&costs__graph__descriptor, scratch);
    graph->node = NEW_ARRAY(scratch, Costs__Node *, profile->nodes.count);
    EACH (cost, profile->nodes)
        graph->node[graph->n_node++] = describe_node(*cost, scratch);
    return message_save(&graph->base, path_ends_with(path, ".pbtxt"), path, "", scratch, err);
}

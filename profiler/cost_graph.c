/* TensorFlow's CostGraphDef. */
#include "formats/protobuf/text_format.h"
#include "formats/tensorflow/graphdef.h"
#include "profiler/cost_graph.pb-c.h"
#include "profiler/json.h"
#include "profiler/study.h"

#include <math.h>

static void describe_edges(Costs__Node *record, const NodeCost *cost, Arena *arena)
{
    const Node *node = cost->node;
    record->input_info = NEW_ARRAY(arena, Costs__Input *, node->operands.count);
    EACH (use, node->operands) {
        const NodeCost *source = cost_behind(cost, (*use)->value);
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
        const NodeCost *source = cost_behind(cost, (*use)->value);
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
    record->name = (char *)cost->name;
    const char *ran_on = cost->on_gpu ? "/device:GPU:0" : "/device:CPU:0";
    record->device = (char *)as_utf8(*node->device ? node->device : ran_on, arena);
    record->has_id = record->has_compute_cost = true;
    record->id = cost->index;
    /* Arithmetic is never free, however little of it there is. */
    record->compute_cost = llround(fmax(1e6 * cost->time.median, cost->flops > 0));
    describe_edges(record, cost, arena);
    record->output_info = NEW_ARRAY(arena, Costs__Output *, node->results.count);
    for (int port = 0; port < node->results.count; port++)
        record->output_info[record->n_output_info++] = describe_result(&cost->results[port], arena);
    return record;
}

Status save_cost_graph(const Study *study, const char *path, Arena *scratch, Error *err)
{
    if (path_ends_with(path, ".json"))
        return json_save(cost_graph_json(study, &study->result, scratch), path, scratch, err);
    const Profile *profile = study->result.profile;
    Costs__Graph *graph = message_new(&costs__graph__descriptor, scratch);
    graph->node = NEW_ARRAY(scratch, Costs__Node *, profile->nodes.count);
    EACH (cost, profile->nodes)
        graph->node[graph->n_node++] = describe_node(*cost, scratch);
    return message_save(&graph->base, path_ends_with(path, ".pbtxt"), path, "", scratch, err);
}

#include "formats/protobuf/message.h"
#include "formats/tensorflow/graphdef.h"
#include "formats/tensorflow/meta_graph.h"

/* The key is the tensor's name without a ":0". */
static Tf__TensorInfoEntry *describe(const char *name, const Value *value, Arena *arena)
{
    Tf__TensorInfo *info = message_new(&tf__tensor_info__descriptor, arena);
    info->encoding_case = TF__TENSOR_INFO__ENCODING_NAME;
    info->name = arena_printf(arena, "%s%s", name, strchr(name, ':') ? "" : ":0");
    info->has_dtype = true;
    info->dtype = dtype_to_tensorflow(value->fact.type.dtype);
    info->tensor_shape = shape_of_type(&value->fact.type, arena);

    Tf__TensorInfoEntry *entry = message_new(&tf__tensor_info_entry__descriptor, arena);
    entry->key =
        arena_string(arena, info->name, strlen(info->name) - (path_ends_with(info->name, ":0") ? 2 : 0));
    entry->value = info;
    return entry;
}

/* The nodes that the outputs need, by id. A back edge may come from a later node, so this takes a list. */
static const bool *needed_nodes(const Graph *graph, Arena *arena)
{
    bool *needed = NEW_ARRAY(arena, bool, graph->node_limit);
    LIST(const Node *) pending = {0};
    PUSH(arena, pending, graph->sink);
    while (pending.count) {
        const Node *node = pending.at[--pending.count];
        int controls = node == graph->sink ? 0 : node->controls.count;
        for (int i = 0; i < node->operands.count + controls; i++) {
            const Value *value = i < node->operands.count
                                     ? node_operand(node, i)
                                     : node->controls.at[i - node->operands.count]->value;
            if (value && value->producer && !needed[value->producer->id]) {
                needed[value->producer->id] = true;
                PUSH(arena, pending, value->producer);
            }
        }
    }
    return needed;
}

static Tf__SignatureDef *signature_of(const Graph *graph, Arena *arena)
{
    Tf__SignatureDef *signature = message_new(&tf__signature_def__descriptor, arena);
    signature->method_name = "tensorflow/serving/predict";
    signature->inputs = NEW_ARRAY(arena, Tf__TensorInfoEntry *, graph->inputs.count);
    signature->outputs = NEW_ARRAY(arena, Tf__TensorInfoEntry *, graph->output_names.count);
    const bool *needed = needed_nodes(graph, arena);
    EACH (input, graph->inputs)
        if (needed[(*input)->id] && !node_operand(*input, 0))
            signature->inputs[signature->n_inputs++] =
                describe(input_name(*input), node_result(*input, 0), arena);
    for (int i = 0; i < graph->output_names.count; i++)
        signature->outputs[signature->n_outputs++] =
            describe(graph->output_names.at[i], node_operand(graph->sink, i), arena);
    return signature;
}

void meta_graph_make_servable(Tf__MetaGraphDef *meta, const Model *model, Arena *arena)
{
    meta->meta_info_def = meta->meta_info_def ? message_copy(meta->meta_info_def, arena)
                                              : message_new(&tf__meta_info_def__descriptor, arena);
    if (!meta->meta_info_def->n_tags) {
        meta->meta_info_def->n_tags = 1;
        meta->meta_info_def->tags = arena_copy(arena, &(const char *){SERVING_TAG}, sizeof(char *));
    }
    if (!meta->n_signature_def) {
        Tf__SignatureEntry *entry = message_new(&tf__signature_entry__descriptor, arena);
        entry->key = DEFAULT_SIGNATURE;
        entry->value = signature_of(model->main, arena);
        meta->n_signature_def = 1;
        meta->signature_def = arena_copy(arena, &entry, sizeof entry);
    }
}

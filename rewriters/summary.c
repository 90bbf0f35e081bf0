/* The public summary of a model: what the command prints before and after the passes. */
#include "executor/inputs.h"
#include "graph/census.h"
#include "graph/handle.h"
#include "graph/text.h"
#include "graphopt/model.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const Model *model;
    const gopt_inputs *inputs;
    Error *err;
} Request;

static const gopt_port *describe_port(const Model *model, const char *name, const Value *value, Arena *arena)
{
    for (int i = model->aliases.count; !model->converted && i-- > 0;) /* the first is the plainest */
        if (model_find(model, model->aliases.at[i].name) == value)
            name = model->aliases.at[i].alias;
    Text type = {.arena = arena};
    type_print(&type, &model->symbols, &value->fact.type);
    return arena_copy(arena, &(gopt_port){arena_printf(arena, "%s", name), type.chars}, sizeof(gopt_port));
}

static void list_ports(gopt_summary *summary, const Model *model, Arena *arena)
{
    const Graph *graph = model->main;
    LIST(const gopt_port *) inputs = {0}, outputs = {0};
    /* Signatures leave out what only saving and restoring feed. */
    const bool *needed = graph_needed(graph, arena);
    EACH (input, graph->inputs)
        if (needed[(*input)->id] || model->aliases.count == 0 || model->converted)
            PUSH(arena, inputs, describe_port(model, input_name(*input), node_result(*input, 0), arena));
    EACH (use, graph->sink->operands)
        PUSH(arena, outputs,
             describe_port(model, graph->output_names.at[(*use)->slot], (*use)->value, arena));
    summary->inputs = inputs.at;
    summary->input_count = inputs.count;
    summary->outputs = outputs.at;
    summary->output_count = outputs.count;
}

static int most_frequent_first(const void *left, const void *right)
{
    const gopt_op_count *a = *(const gopt_op_count *const *)left, *b = *(const gopt_op_count *const *)right;
    return a->count != b->count ? (a->count < b->count ? 1 : -1) : strcmp(a->op, b->op);
}

/* Variables with one key share their value. */
static int64_t weight_bytes(const Node *node, Table *keys)
{
    if (node->op == OP_CONST)
        return (int64_t)tensor_bytes(node_result(node, 0)->fact.constant);
    if ((node->op != OP_VARIABLE && node->op != OP_VAR_HANDLE) || !attr_tensor(node, "initial"))
        return 0;
    const char *key = attr_string(node, "key");
    if (*key && table_get(keys, key))
        return 0;
    table_put(keys, key, keys);
    return (int64_t)tensor_bytes(attr_tensor(node, "initial"));
}

static void count_ops(gopt_summary *summary, const Model *model, Arena *arena)
{
    LIST(const gopt_op_count *) ops = {0};
    Table known = {.arena = arena}, opaque = {.arena = arena}, keys = {.arena = arena};
    Graphs graphs = model_graphs(model, arena);
    EACH (graph, graphs) {
        EACH_NODE (node, *graph) {
            Table *table = node->op == OP_OPAQUE ? &opaque : &known;
            gopt_op_count *entry = table_get(table, node_kind(node));
            if (!entry) {
                entry = NEW(arena, gopt_op_count);
                *entry =
                    (gopt_op_count){arena_printf(arena, "%s", node_kind(node)), 0, node->op == OP_OPAQUE};
                table_put(table, entry->op, entry);
                PUSH(arena, ops, entry);
            }
            entry->count++;
            summary->nodes++;
            summary->weight_bytes += weight_bytes(node, &keys);
        }
    }
    if (ops.at)
        qsort(ops.at, ops.count, sizeof *ops.at, most_frequent_first);
    summary->ops = ops.at;
    summary->op_count = ops.count;
}

static void count_layouts(gopt_summary *summary, const Model *model, Arena *arena)
{
    Nodes needed = model_needed_nodes(model, arena), transposes = model_transposes(model, arena);
    EACH (node, needed)
        if (op_is((*node)->op, CONVOLVES))
            ++*(node_is_channels_last(*node) ? &summary->nhwc_convolutions : &summary->nchw_convolutions);
    summary->transposes = transposes.count;
    EACH (node, transposes) {
        int64_t bytes = value_bytes(node_result(*node, 0));
        summary->unsized_transposes += bytes < 0;
        if (bytes > 0 && __builtin_add_overflow(summary->transpose_bytes, bytes, &summary->transpose_bytes))
            summary->transpose_bytes = INT64_MAX;
    }
}

static Status apply_inputs(void *context)
{
    const Request *request = context;
    return inputs_apply(request->inputs, (Model *)request->model, false, request->err);
}

static Status summarize(void *object, Arena *arena, const void *context, Error *err)
{
    static const char *const formats[] = {
        [FORMAT_TEXT] = "text", [FORMAT_ONNX] = "onnx", [FORMAT_TENSORFLOW] = "tensorflow"};
    gopt_summary *summary = object;
    Request request = *(const Request *)context;
    Arena *scratch = arena_child(arena);
    if (request.inputs) {
        Model *copy;
        TRY(model_clone(&copy, request.model, err));
        model_release_with(copy, scratch);
        request.model = copy;
        TRY(arena_try(copy->arena, apply_inputs, &request, err));
    }
    summary->format = formats[request.model->format];
    summary->opset = request.model->opset;
    list_ports(summary, request.model, arena);
    count_ops(summary, request.model, arena);
    count_layouts(summary, request.model, scratch);
    arena_free(scratch);
    return GOPT_OK;
}

Status gopt_summarize(gopt_summary **out, const Model *model, const gopt_inputs *inputs, Error *err)
{
    return handle_make(out, sizeof **out, summarize, &(Request){model, inputs, err}, err);
}

void gopt_summary_free(gopt_summary *summary)
{
    handle_free(summary);
}

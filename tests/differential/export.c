#include "differential/export.h"

#include "differential/routes.h"
#include "formats/formats.h"

#include <jansson.h>
#include <stdio.h>

static json_t *hex(const void *bytes, size_t size, Arena *arena)
{
    char *digits = arena_alloc(arena, size + 1, 2);
    for (size_t i = 0; i < 2 * size; i++)
        digits[i] = "0123456789abcdef"[((const uint8_t *)bytes)[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return json_string_nocheck(digits);
}

/* The result knows it as `new_name`, and wants it transposed by `change`. Either may be NULL. */
static json_t *describe(const char *name, const char *new_name, const Tensor *tensor, const Perm *change,
                        Arena *arena)
{
    json_t *shape = json_array(), *perm = json_array();
    for (int axis = 0; axis < tensor->type.rank; axis++) {
        json_array_append_new(shape, json_integer(tensor->type.dims[axis]));
        json_array_append_new(perm, json_integer(change ? change->axis[axis] : axis));
    }
    return json_pack("{ss ss? ss so so so}", "original", name, "result", new_name, "type",
                     dtype_name(tensor->type.dtype), "shape", shape, "perm", perm, "data",
                     hex(tensor->data, tensor_bytes(tensor), arena));
}

static json_t *describe_file(const Model *model, Arena *arena)
{
    Bytes file;
    if (model_write_memory(&file, model, NULL, arena, &(Error){0}) != GOPT_OK)
        return json_null();
    return json_pack("{ss so}", "format", model->format == FORMAT_ONNX ? "onnx" : "tensorflow", "data",
                     hex(file.data, file.size, arena));
}

/* A mean of no elements, say. The formats leave that open, and each runtime has its own answer. */
static Status refuse_the_undefined(void *context, const Node *node, const Tensor *const *in,
                                   const Tensor *const *out, Error *err)
{
    (void)context;
    static const Op defined[] = {OP_SHAPE,  OP_SHAPE_N, OP_SIZE,       OP_RANK,
                                 OP_CONCAT, OP_PAD,     OP_REDUCE_SUM, OP_FILL};
    bool from_nothing = node->operands.count && in[0] && tensor_count(in[0]) == 0 && node->results.count &&
                        out[0] && dtype_size(out[0]->type.dtype) && tensor_count(out[0]) > 0;
    for (int i = 0; i < COUNT_OF(defined); i++)
        from_nothing &= node->op != defined[i];
    /* ONNX Runtime divides equal elements by their deviation of 0, where the standard adds an epsilon. */
    for (int64_t i = 0; node->op == OP_MEAN_VARIANCE_NORM && out[0] && i < tensor_count(out[0]); i++)
        from_nothing |= tensor_float(out[0], i) == 0;
    return from_nothing ? FAIL(err, GOPT_UNSUPPORTED, "it makes something of nothing") : GOPT_OK;
}

static bool has_one_answer(const RandomGraph *graph)
{
    Session *session;
    Error err;
    return !(graph->format == FORMAT_ONNX && draws_numbers(graph)) &&
           session_open_in(&session, graph->arena, graph->model, &plain_session, &err) == GOPT_OK &&
           random_graph_run(session, graph, graph->model, &(Observer){.ended = refuse_the_undefined}, &err) ==
               GOPT_OK;
}

static bool export_graph(uint64_t seed, Arena *arena)
{
    RandomGraph graph = graph_for(seed, arena);
    Expectation expectation;
    Error err;
    if (graph.format == FORMAT_TEXT || !has_one_answer(&graph) ||
        expectation_make(&expectation, &graph, &err) != GOPT_OK)
        return false;
    bool converts = seed % 4 == 3 && !draws_numbers(&graph);
    Route route = route_for(&graph, converts ? TO_THE_OTHER_FORMAT : TO_A_FILE);
    if ((graph.format == FORMAT_TENSORFLOW) != converts)
        route.options.layout = GOPT_LAYOUT_NHWC; /* what its CPU kernels take */
    Pipeline pipeline;
    if (route_optimize(&pipeline, &route, &graph, &err) != GOPT_OK)
        return false;

    json_t *inputs = json_array(), *outputs = json_array();
    const Model *result = pipeline.model;
    EACH (feed, graph.feeds) {
        int index = random_graph_input(result, feed->name);
        json_array_append_new(inputs,
                              describe(feed->name, index < 0 ? NULL : resolve_alias(result, feed->name),
                                       feed->tensor, model_change(result, true, index), arena));
    }
    for (int i = 0; i < graph.outputs.count; i++) {
        const Tensor *tensor = expectation.outputs[i];
        json_t *output = describe(graph.outputs.at[i], result->main->output_names.at[i], tensor,
                                  model_change(result, false, i), arena);
        json_object_set_new(
            output, "slack",
            hex(expectation_slack(&expectation, i), tensor_count(tensor) * sizeof(double), arena));
        json_array_append_new(outputs, output);
    }
    json_t *line = json_pack("{sI ss ss sf so so so so}", "seed", (json_int_t)seed, "text", graph.text,
                             "route", route_text(&route, arena), "tolerance", expectation.tolerance,
                             "original", describe_file(graph.model, arena), "result",
                             describe_file(pipeline.model, arena), "inputs", inputs, "outputs", outputs);
    json_dumpf(line, stdout, JSON_COMPACT);
    putchar('\n');
    json_decref(line);
    return true;
}

void export_graphs(uint64_t first, uint64_t count)
{
    for (uint64_t seed = first; count > 0; seed++) {
        Arena *arena = arena_new();
        count -= export_graph(seed, arena);
        arena_free(arena);
    }
}

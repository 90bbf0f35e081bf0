#include "differential/routes.h"

#include "cuda/double.h"
#include "executor/cpu/cpu.h"
#include "executor/cpu/isa.h"
#include "executor/cuda/cuda.h"
#include "graph/census.h"
#include "graph/public_type.h"
#include "graph/random.h"
#include "graph/shapes/layers.h"
#include "graphopt/verify.h"
#include "support/fences.h"
#include "verifier/written.h"

#include <stdlib.h>
#include <string.h>

enum { STEPS = 4, FORMATS = 3, NEWEST_OPSET = 24 };

RandomGraph graph_for(uint64_t seed, Arena *arena)
{
    return random_graph_of_any_ops(seed, (Format)(seed % FORMATS), STEPS, arena);
}

static int pick(uint64_t *state, int limit)
{
    return (int)(random_next(state) % (uint64_t)limit);
}

/* A few of the registered passes, in any order. */
static const char *some_passes(uint64_t *state, Arena *arena)
{
    Registry registry = {arena};
    assert_ok(register_builtin_passes(&registry, &err));
    Text names = {.arena = arena};
    for (int left = pick(state, 6); left > 0; left--)
        text_printf(&names, "%s%s", names.length ? "," : "",
                    registry.passes.at[pick(state, registry.passes.count)].name);
    return names.length ? names.chars : "none";
}

static const char *some_isa(uint64_t *state)
{
    const char *chosen = "";
    for (int i = 0, seen = 1; isa_at(i); i++)
        if (isa_at(i)->is_supported() && pick(state, seen++) == 0)
            chosen = isa_at(i)->name;
    return chosen;
}

static void choose_back_end(Route *route, uint64_t *state)
{
    static const char *const backends[][2] = {{"cpu", "fp32"},       {"cpu", "fp32"},  {"cpu", "fp32"},
                                              {"reference", "fp32"}, {"cuda", "fp32"}, {"cuda", "tf32"}};
    const char *const *chosen = backends[pick(state, COUNT_OF(backends))];
    route->backend = chosen[0];
    route->precision = chosen[1];
    route->isa = some_isa(state);
    route->fenced = pick(state, 8) == 0;
    route->unplanned = pick(state, 8) == 0;
    assert_ok(gopt_backend_target(&route->options.target, route->backend, route->precision, &err));
}

static void choose_file(Route *route, const Model *model, uint64_t *state)
{
    static const char *const extensions[FORMATS][4] = {
        [FORMAT_TEXT] = {".gopt", ".gopt", ".gopt", ".gopt"},
        [FORMAT_ONNX] = {".onnx", ".onnx", ".onnx", ".gopt"},
        [FORMAT_TENSORFLOW] = {".pb", ".pb", ".pbtxt", ".gopt"}};
    route->asks_verifier = pick(state, 8) == 0;
    route->extension = extensions[model->format][pick(state, 4)];
    if (model->format == FORMAT_ONNX && route->options.layout == GOPT_LAYOUT_NHWC)
        route->options.layout = GOPT_LAYOUT_KEEP;
    if (model->format == FORMAT_ONNX && pick(state, 4) == 0)
        route->options.opset = model->opset + pick(state, NEWEST_OPSET - model->opset + 1);
}

static void choose_conversion(Route *route, const Model *model, uint64_t *state)
{
    bool to_onnx = model->format == FORMAT_TEXT ? pick(state, 2) : model->format == FORMAT_TENSORFLOW;
    route->options.destination = route->extension = to_onnx ? ".onnx" : ".pb";
    if (to_onnx && route->options.layout == GOPT_LAYOUT_NHWC)
        route->options.layout = GOPT_LAYOUT_KEEP;
    if (to_onnx && pick(state, 2))
        route->options.opset = 13 + pick(state, NEWEST_OPSET - 12);
}

Route route_for(const RandomGraph *graph, Destination destination)
{
    static const gopt_layout_request requests[][2] = {
        {{GOPT_ROLE_INPUT, GOPT_LAYOUT_BEST}, {GOPT_ROLE_OUTPUT, GOPT_LAYOUT_BEST}},
        {{GOPT_ROLE_INPUT, GOPT_LAYOUT_NCHW}, {GOPT_ROLE_OUTPUT, GOPT_LAYOUT_NHWC}},
        {{GOPT_ROLE_INPUT, GOPT_LAYOUT_NHWC}, {GOPT_ROLE_OUTPUT, GOPT_LAYOUT_NCHW}},
    };
    uint64_t state = ~graph->seed + ((uint64_t)destination << 48);
    Route route = {.options.size = sizeof route.options};
    gopt_optimize_options *options = &route.options;
    options->passes = pick(&state, 3) == 0 ? some_passes(&state, graph->arena) : NULL;
    options->strategy = pick(&state, 4) == 0 ? GOPT_STRATEGY_GREEDY : GOPT_STRATEGY_OPTIMAL;
    options->layout = pick(&state, 2) ? GOPT_LAYOUT_KEEP : GOPT_LAYOUT_NCHW + pick(&state, 2);
    if (pick(&state, 8) == 0) {
        options->requests = requests[pick(&state, COUNT_OF(requests))];
        options->request_count = 2;
    }
    route.gives_examples = pick(&state, 4) == 0;
    options->freeze_shapes = route.gives_examples && pick(&state, 2);
    if (destination == TO_A_BACK_END)
        choose_back_end(&route, &state);
    else if (destination == TO_THE_OTHER_FORMAT)
        choose_conversion(&route, graph->model, &state);
    else
        choose_file(&route, graph->model, &state);
    return route;
}

const char *route_text(const Route *route, Arena *arena)
{
    static const char *const layouts[] = {"", "nchw", "nhwc", "best"};
    const gopt_optimize_options *options = &route->options;
    Text text = {.arena = arena};
    if (route->extension)
        text_printf(&text, "-o %s", route->extension);
    else
        text_printf(&text, "--backend %s --precision %s (%s%s%s)", route->backend, route->precision,
                    route->isa, route->fenced ? ", fenced" : "", route->unplanned ? ", unplanned" : "");
    if (options->passes)
        text_printf(&text, " --passes %s", options->passes);
    if (options->layout)
        text_printf(&text, " --layout %s", layouts[options->layout]);
    if (options->request_count)
        text_printf(&text, " --input-layout %s --output-layout %s", layouts[options->requests[0].layout],
                    layouts[options->requests[1].layout]);
    if (options->opset)
        text_printf(&text, " --opset %d", options->opset);
    text_printf(&text, "%s%s%s", options->strategy == GOPT_STRATEGY_GREEDY ? " --strategy greedy" : "",
                route->gives_examples ? " --input ..." : "",
                options->freeze_shapes ? " --freeze-shapes" : "");
    return text.chars;
}

bool draws_numbers(const RandomGraph *graph)
{
    Nodes nodes = model_needed_nodes(graph->model, graph->arena);
    EACH (node, nodes)
        if (op_is((*node)->op, RANDOM) && (op_is((*node)->op, STATEFUL) || node_operand(*node, 2)))
            return true;
    return false;
}

static void free_inputs(void *inputs)
{
    gopt_inputs_free(inputs);
}

gopt_inputs *graph_inputs(const RandomGraph *graph)
{
    gopt_inputs *inputs = NULL;
    assert_ok(gopt_inputs_new(&inputs, &err));
    arena_defer(graph->arena, free_inputs, inputs);
    EACH (feed, graph->feeds) {
        gopt_tensor tensor = tensor_to_public(feed->tensor);
        assert_ok(gopt_inputs_add_tensor(inputs, feed->name, &tensor, &err));
    }
    return inputs;
}

Status route_optimize(Pipeline *pipeline, const Route *route, const RandomGraph *graph, Error *err)
{
    Registry registry = {graph->arena};
    TRY(register_builtin_passes(&registry, err));
    if (route->planted)
        TRY(registry_add(&registry, *route->planted, err));
    gopt_optimize_options options = route->options;
    options.inputs = route->gives_examples ? graph_inputs(graph) : NULL;
    return pipeline_run(pipeline, &registry, graph->model, &options, err);
}

static Status run_on_fenced_cpu(void *state, Call *call, bool *taken)
{
    return run_fenced(&cpu_backend, state, call, taken);
}

/* The device is the double, which always computes in fp32: a precision only picks the target. */
static SessionOptions session_for(const Route *route)
{
    static const CudaSettings on_the_double = {PRECISION_FP32, &double_calls, .takes_tiny_nodes = true};
    static Backend fenced;
    fenced = (Backend){"fenced", cpu_backend.open, run_on_fenced_cpu};
    SessionOptions options = plain_session;
    if (!route->backend)
        return options;
    options.unplanned = route->unplanned;
    if (strcmp(route->backend, "reference") != 0)
        options.backend = route->fenced ? &fenced : &cpu_backend;
    if (strcmp(route->backend, "cuda") == 0) {
        options.accelerator = &cuda_accelerator;
        options.accelerator_settings = &on_the_double;
    }
    setenv("GRAPHOPT_ISA", route->isa, true);
    return options;
}

/* A back end's later runs use the memory plan, the packed weights and the captured graphs of its first. */
static Status run_and_check(const Route *route, const Model *model, Expectation *expectation, Error *err)
{
    Session *session;
    SessionOptions options = session_for(route);
    TRY(session_open_in(&session, expectation->graph->arena, model, &options, err));
    for (int run = 0; run < (route->backend ? 3 : 1); run++) {
        TRY(random_graph_run(session, expectation->graph, model, route->backend ? NULL : &type_checker, err));
        TRY(expectation_check(expectation, model, session, err));
    }
    return GOPT_OK;
}

static Status write_and_read(Model **model, const Route *route, const RandomGraph *graph, Error *err)
{
    const Model *given = *model;
    if (given->converted)
        return model_as_written(model, given,
                                arena_printf(graph->arena, BINARY_DIR "/random%s", route->extension),
                                graph->arena, err);
    TRY(random_graph_reread(model, graph, given, route->extension, err));
    EACH (change, given->changes)
        PUSH((*model)->arena, (*model)->changes, *change);
    return GOPT_OK;
}

static Status check_verifier(const RandomGraph *graph, const Model *right, Error *err)
{
    gopt_verification *verdict;
    if (gopt_verify(&verdict, graph->model, right, graph_inputs(graph),
                    &(gopt_run_options){sizeof(gopt_run_options), .threads = 1}, NULL, err) != GOPT_OK)
        return FAIL_IN(err, GOPT_MISMATCH, "a false alarm from the verifier");
    gopt_verification_free(verdict);
    return GOPT_OK;
}

/* docs/conversion.md has these assumptions. The file then fails to run, and gives no wrong result. */
static bool breaks_an_assumption(const Route *route, const RandomGraph *graph, const Error *err)
{
    if (route->options.destination && strstr(err->message, "keeps_batch_and_channels"))
        return true;
    if (!route->options.destination || !strstr(err->message, "the input channels differ"))
        return false;
    Nodes nodes = model_needed_nodes(graph->model, graph->arena);
    EACH (node, nodes) {
        if ((*node)->op != OP_CONV || attr_int(*node, "groups") != 0)
            continue;
        const Type *image = &node_operand(*node, 0)->fact.type;
        if (image->rank < 2 || type_count(&node_operand(*node, 1)->fact.type) < 0 ||
            !dim_is_number(image->dims[channel_axis_of(*node, image->rank)]))
            return true;
    }
    return false;
}

Status route_check(const Route *route, Expectation *expectation, Error *err)
{
    const RandomGraph *graph = expectation->graph;
    if (route->options.destination && draws_numbers(graph))
        return FAIL(err, GOPT_UNSUPPORTED, "the other format would draw other numbers");
    Pipeline pipeline;
    Status status = route_optimize(&pipeline, route, graph, err);
    if (status != GOPT_OK) {
        bool asked_much = route->options.request_count || route->options.opset || route->options.destination;
        bool declined = asked_much && (status == GOPT_UNSUPPORTED || status == GOPT_USAGE);
        return FAIL_IN(err, declined ? GOPT_UNSUPPORTED : GOPT_MISMATCH, "optimizing");
    }
    Model *model = pipeline.model;
    if (route->extension) {
        status = write_and_read(&model, route, graph, err);
        /* Without the spell pass, a model may hold ops that its format lacks. */
        bool declined =
            status == GOPT_UNSUPPORTED && route->options.passes && strstr(route->options.passes, "recognize");
        if (status != GOPT_OK)
            return FAIL_IN(err, declined ? GOPT_UNSUPPORTED : GOPT_MISMATCH, "writing and reading");
    }
    if (run_and_check(route, model, expectation, err) != GOPT_OK)
        return FAIL_IN(err, breaks_an_assumption(route, graph, err) ? GOPT_UNSUPPORTED : GOPT_MISMATCH,
                       "running");
    return route->asks_verifier && !expectation->used_slack ? check_verifier(graph, pipeline.model, err)
                                                            : GOPT_OK;
}

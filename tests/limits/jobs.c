#include "limits/jobs.h"

#include "graphopt/graphopt.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#define DATA SOURCE_DIR "/tests/data/"

/* Does nothing once `status` is a failure, so that a job has one way out, where it frees everything. */
#define THEN(call) (status = status == GOPT_OK ? (call) : status)

static const gopt_run_options one_thread = {sizeof one_thread, .threads = 1};

static const char network[] =
    "graphopt 1\n"
    "x = Input : f32[N,6,6,4]\n"
    "w = Const(f32[4,4,3,3]{random 1}); b = Const(f32[4,1,1]{random 2})\n"
    "t = Transpose(x, [0,3,1,2]); c = Conv(t, w) pads=[1,1,1,1]; d = Add(c, b); r = Relu(d)\n"
    "u = Transpose(r, [0,2,3,1]); s = Add(u, x); q = Mul(s, s)\n"
    "loss = ReduceSum(q, [0,1,2,3])\n";

typedef struct {
    char chars[PATH_MAX];
} Path;

static Path path_in(const Work *work, const char *name)
{
    Path path;
    (void)snprintf(path.chars, sizeof path.chars, "%s/%s", work->folder, name);
    return path;
}

static Status digest(Work *work, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        work->digest = work->digest * 31 + ((const uint8_t *)bytes)[i];
    return GOPT_OK;
}

static Status digest_model(Work *work, const gopt_model *model)
{
    gopt_buffer *text;
    TRY(gopt_model_save_memory(&text, model, ".gopt", &work->err));
    digest(work, text->data, text->size);
    gopt_buffer_free(text);
    return GOPT_OK;
}

static Status load_network(gopt_model **model, Work *work)
{
    return gopt_model_load_memory(model, network, strlen(network), &work->err);
}

/* What the command does, and then it reads what it wrote. */
static Status optimize_file(Work *work, const char *input, const char *output, gopt_strategy strategy)
{
    Error *err = &work->err;
    gopt_model *model = NULL, *again = NULL;
    gopt_optimization *result = NULL;
    gopt_verification *verification = NULL;
    gopt_summary *summary = NULL;
    gopt_optimize_options options = {sizeof options, .strategy = strategy};
    Status status = input ? gopt_model_load(&model, input, err) : load_network(&model, work);
    THEN(gopt_optimize(&result, model, &options, err));
    THEN(gopt_verify(&verification, model, result->model, NULL, &one_thread, NULL, err));
    THEN(digest(work, &verification->coverage, sizeof verification->coverage));
    THEN(gopt_summarize(&summary, result->model, NULL, err));
    THEN(gopt_model_save(result->model, path_in(work, output).chars, err));
    THEN(gopt_model_load(&again, path_in(work, output).chars, err));
    THEN(digest_model(work, again));
    gopt_summary_free(summary);
    gopt_verification_free(verification);
    gopt_optimization_free(result);
    gopt_model_free(again);
    gopt_model_free(model);
    return status;
}

static Status text_to_onnx(Work *work)
{
    return optimize_file(work, NULL, "model.onnx", GOPT_STRATEGY_OPTIMAL);
}

static Status graph_def_to_text(Work *work)
{
    return optimize_file(work, DATA "grappler/two-conv-layers.pb", "model.pbtxt", GOPT_STRATEGY_GREEDY);
}

static Status saved_model(Work *work)
{
    return optimize_file(work, DATA "containers/saved_model", "saved", GOPT_STRATEGY_OPTIMAL);
}

static Status run_and_save(Work *work)
{
    Error *err = &work->err;
    gopt_model *model = NULL;
    gopt_inputs *inputs = NULL;
    gopt_optimization *result = NULL;
    gopt_results *results = NULL;
    gopt_optimize_options options = {sizeof options};
    Status status = load_network(&model, work);
    THEN(gopt_inputs_new(&inputs, err));
    THEN(gopt_inputs_add_shape(inputs, "x", (int64_t[]){64, 6, 6, 4}, 4, err));
    THEN(gopt_backend_target(&options.target, "cpu", NULL, err));
    THEN(gopt_optimize(&result, model, &options, err));
    THEN(gopt_run(&results, result->model, inputs, &one_thread, err));
    THEN(digest(work, results->outputs[0]->data, results->outputs[0]->bytes));
    THEN(gopt_results_save(results, work->folder, err));
    THEN(gopt_inputs_add_file(inputs, "loss", path_in(work, "output_0.npy").chars, err));
    gopt_results_free(results);
    gopt_optimization_free(result);
    gopt_inputs_free(inputs);
    gopt_model_free(model);
    return status;
}

static Status profile(Work *work)
{
    Error *err = &work->err;
    gopt_model *model = NULL;
    gopt_profile *times = NULL;
    gopt_costs *costs = NULL;
    gopt_diff *diff = NULL;
    gopt_profile_options options = {sizeof options, .iterations = 1, .times_only = 1};
    Path file = path_in(work, "costs.json");
    Status status = load_network(&model, work);
    THEN(gopt_profile_model(&times, model, NULL, &one_thread, &options, err));
    THEN(gopt_profile_save(times, GOPT_FILE_TRACE, path_in(work, "trace.json").chars, err));
    THEN(gopt_profile_save(times, GOPT_FILE_COST_GRAPH, file.chars, err));
    THEN(gopt_costs_new(&costs, err));
    THEN(gopt_costs_add_file(costs, file.chars, err));
    THEN(gopt_diff_files(&diff, file.chars, file.chars, 0.05, err));
    THEN(digest(work, &diff->node_count, sizeof diff->node_count));
    gopt_diff_free(diff);
    gopt_costs_free(costs);
    gopt_profile_free(times);
    gopt_model_free(model);
    return status;
}

static Status train(Work *work)
{
    Error *err = &work->err;
    gopt_model *model = NULL;
    gopt_inputs *data = NULL;
    gopt_trainer *trainer = NULL;
    gopt_train_options options = {sizeof options, .batch_size = 2, .run = &one_thread};
    double loss = 0;
    Status status = load_network(&model, work);
    THEN(gopt_inputs_new(&data, err));
    THEN(gopt_inputs_add_shape(data, "x", (int64_t[]){4, 6, 6, 4}, 4, err));
    THEN(gopt_trainer_new(&trainer, model, data, &options, err));
    THEN(gopt_trainer_step(trainer, 1e-4, NULL, &loss, err));
    THEN(gopt_trainer_save(trainer, path_in(work, "checkpoint").chars, err));
    THEN(gopt_trainer_restore(trainer, path_in(work, "checkpoint").chars, err));
    THEN(gopt_trainer_step(trainer, 1e-4, NULL, &loss, err));
    THEN(digest(work, &loss, sizeof loss));
    gopt_trainer_free(trainer);
    gopt_inputs_free(data);
    gopt_model_free(model);
    return status;
}

static Status build_and_serve(Work *work)
{
    static const float row[] = {1, 2, 3};
    Error *err = &work->err;
    gopt_builder *builder;
    gopt_model *model = NULL;
    gopt_session *session = NULL;
    TRY(gopt_builder_new(&builder, NULL, err));
    gopt_value *x = gopt_builder_input(builder, "x", "f32[1,3]");
    gopt_value *w = gopt_builder_parameter(builder, "w", (int64_t[]){3, 2}, 2, GOPT_INIT_GLOROT, 1);
    gopt_builder_output(builder, "y", GOPT_OP(builder, "MatMul", NULL, x, w));
    Status status = gopt_builder_finish(&model, builder, err);
    THEN(gopt_session_new(&session, model, &one_thread, err));
    THEN(gopt_session_set_input(session, "x", &(gopt_tensor){{GOPT_F32, 2, {1, 3}}, row}, err));
    THEN(gopt_session_run(session, err));
    THEN(digest(work, gopt_session_output(session, 0)->data, 2 * sizeof(float)));
    gopt_session_free(session);
    gopt_model_free(model);
    gopt_builder_free(builder);
    return status;
}

static Status relu_to_own(void *context, gopt_rewriter *rewriter, const gopt_node *node, Error *err)
{
    (void)context, (void)err;
    const gopt_value *x = gopt_node_operand(node, 0);
    if (gopt_node_is(node, "Relu"))
        gopt_rewriter_replace(rewriter, 0, gopt_rewriter_op(rewriter, "Own", "gain=2", &x, 1));
    return GOPT_OK;
}

static Status host(Work *work)
{
    Error *err = &work->err;
    gopt_model *model = NULL, *bound = NULL;
    gopt_registry *registry = NULL;
    gopt_target *target = NULL;
    gopt_optimization *result = NULL;
    Status status = load_network(&model, work);
    THEN(gopt_registry_new(&registry, err));
    THEN(gopt_registry_add_op(registry, &(gopt_op){sizeof(gopt_op), "Own", "*->*"}, err));
    THEN(gopt_registry_add_pass(registry, &(gopt_pass){sizeof(gopt_pass), "own", NULL, relu_to_own}, err));
    THEN(gopt_model_bind(&bound, model, registry, err));
    THEN(gopt_target_new(&target, NULL, NULL, err));
    THEN(gopt_target_set_layout_costs(target, "Conv", GOPT_NEVER, 1, err));
    gopt_optimize_options options = {sizeof options, .target = target, .registry = registry};
    THEN(gopt_optimize(&result, bound, &options, err));
    THEN(digest_model(work, result->model));
    gopt_optimization_free(result);
    gopt_target_free(target);
    gopt_registry_free(registry);
    gopt_model_free(bound);
    gopt_model_free(model);
    return status;
}

const Job jobs[] = {
    {"text to ONNX", text_to_onnx},
    {"GraphDef to text", graph_def_to_text},
    {"SavedModel", saved_model},
    {"run", run_and_save},
    {"profile", profile},
    {"train", train},
    {"build and serve", build_and_serve},
    {"a host's pass, op and target", host},
    {NULL},
};

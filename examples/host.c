/* A host whose accelerator takes channels-last images only, and has an op of its own. It optimizes a model
 * for that, verifies the result, lists its nodes and runs it on its own memory.
 *
 *   cc host.c $(pkg-config --cflags --libs graphopt) -o host && ./host accelerator.gopt
 */
#include <graphopt/graphopt.h>
#include <stdio.h>
#include <stdlib.h>

static gopt_status softsign(void *context, const gopt_node *node, const gopt_tensor *operands,
                            const gopt_type *result_types, void *const *results, gopt_error *err)
{
    (void)context;
    if (gopt_node_operand_count(node) != 1 || operands[0].type.dtype != GOPT_F32 ||
        result_types[0].dtype != GOPT_F32) {
        *err = (gopt_error){"it maps one f32 tensor to another"};
        return GOPT_UNSUPPORTED;
    }
    const float *x = operands[0].data;
    float *y = results[0];
    for (int64_t i = 0, count = gopt_type_count(result_types); i < count; i++)
        y[i] = x[i] / (1 + (x[i] < 0 ? -x[i] : x[i]));
    return GOPT_OK;
}

static int load(gopt_model **model, const char *path, gopt_error *err)
{
    gopt_op op = {.size = sizeof op, .name = "com.example.Softsign", .axes = "*->*", .kernel = softsign};
    gopt_registry *registry = NULL;
    gopt_model *unbound = NULL;
    int failed = gopt_registry_new(&registry, err) || gopt_registry_add_op(registry, &op, err) ||
                 gopt_model_load(&unbound, path, err) || gopt_model_bind(model, unbound, registry, err);
    gopt_model_free(unbound);
    gopt_registry_free(registry);
    return failed;
}

static int optimize(gopt_optimization **result, const gopt_model *model, gopt_error *err)
{
    gopt_target *target = NULL;
    gopt_verification *verdict = NULL;
    int failed = gopt_target_new(&target, "the accelerator", NULL, err) ||
                 gopt_target_set_layout_costs(target, NULL, GOPT_NEVER, 1, err);
    gopt_optimize_options options = {.size = sizeof options, .target = target};
    failed = failed || gopt_optimize(result, model, &options, err) ||
             gopt_verify(&verdict, model, (*result)->model, NULL, NULL, NULL, err);
    if (!failed)
        printf("transposes: %d; %s verified\n", (int)gopt_count_transposes((*result)->model),
               verdict->coverage == GOPT_COVERED_FULLY ? "fully" : "not fully");
    gopt_verification_free(verdict);
    gopt_target_free(target);
    return failed;
}

static void list_nodes(const gopt_graph *graph)
{
    for (const gopt_node *node = gopt_graph_first_node(graph); node; node = gopt_node_next(node))
        if (!gopt_node_is(node, "Const"))
            printf("  %s%s\n", gopt_node_op(node),
                   gopt_node_layout(node) == GOPT_LAYOUT_NHWC ? " in NHWC" : "");
}

static int run(const gopt_model *model, gopt_error *err)
{
    const gopt_value *input = gopt_graph_input(gopt_model_graph(model), 0);
    gopt_type type = gopt_value_type(input);
    void *pixels = gopt_type_bytes(&type) > 0 ? calloc(1, gopt_type_bytes(&type)) : NULL;
    gopt_session *session = NULL;
    *err = (gopt_error){"the first input needs a known size"};
    int failed = !pixels || gopt_session_new(&session, model, NULL, err) ||
                 gopt_session_set_input(session, gopt_value_name(input), &(gopt_tensor){type, pixels}, err);
    for (int frame = 0; !failed && frame < 3; frame++) /* a camera would fill `pixels` here */
        failed = gopt_session_run(session, err) != GOPT_OK;
    if (!failed)
        printf("a frame gives %d numbers\n", (int)gopt_type_count(&gopt_session_output(session, 0)->type));
    gopt_session_free(session);
    free(pixels);
    return failed;
}

int main(int argc, char **argv)
{
    gopt_error err = {"usage: host MODEL"};
    gopt_model *model = NULL;
    gopt_optimization *result = NULL;
    int failed = argc != 2 || load(&model, argv[1], &err) || optimize(&result, model, &err);
    if (!failed) {
        list_nodes(gopt_model_graph(result->model));
        failed = run(result->model, &err);
    }
    if (failed)
        (void)fprintf(stderr, "%s\n", err.message);
    gopt_optimization_free(result);
    gopt_model_free(model);
    return failed;
}

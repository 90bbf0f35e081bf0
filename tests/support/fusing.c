#include "support/fusing.h"

#include "graph/target.h"
#include "graphopt/graphopt.h"

#include <string.h>

static void free_optimization(void *optimization)
{
    gopt_optimization_free(optimization);
}

static const gopt_optimization *run_pass(Format runtime, const Model *model)
{
    gopt_optimization *result = NULL;
    gopt_optimize_options options = {sizeof options, "fuse", .target = target_of_format(runtime)};
    assert_ok(gopt_optimize(&result, model, &options, &err));
    arena_defer(test_arena(), free_optimization, result);
    return result;
}

static const char *printed(const Model *model)
{
    return model_print(model, test_arena(), PRINT_BARE);
}

const Model *fused_model(Format runtime, const Model *model)
{
    const Model *result = run_pass(runtime, model)->model;
    gopt_verification *verification = NULL;
    gopt_run_options options = {sizeof options, .backend = "reference"};
    Error err;
    if (gopt_verify(&verification, model, result, NULL, &options, NULL, &err) != GOPT_OK)
        fail_msg("%s\nin:\n%s", err.message, printed(model));
    assert_int_equal(verification->coverage, GOPT_COVERED_FULLY);
    gopt_verification_free(verification);
    assert_string_equal(printed(run_pass(runtime, result)->model), printed(result));
    return result;
}

const Model *fused(Format runtime, const char *text)
{
    return fused_model(runtime, parse_model(text));
}

void assert_fuses_to(Format runtime, const char *text, const char *ops)
{
    const Model *result = fused(runtime, text);
    const char *actual = "";
    EACH_NODE (node, result->main)
        if (node->op != OP_INPUT && node->op != OP_CONST)
            actual = TEXT("%s%s%s", actual, *actual ? " " : "", node_kind(node));
    if (strcmp(actual, ops) != 0)
        fail_msg("%s\nbecomes %s instead of %s", text, actual, ops);
}

void assert_declines(Format runtime, const char *text, const char *reason)
{
    const Model *model = parse_model(text);
    const gopt_optimization *result = run_pass(runtime, model);
    assert_string_equal(printed(result->model), printed(model));
    const char *reasons = "";
    for (size_t i = 0; i < result->passes[0]->declined_count; i++)
        reasons = TEXT("%s%s\n", reasons, result->passes[0]->declined[i]->reason);
    assert_contains(reasons, reason);
}

#include "support/recognition.h"

#include "graphopt/verify.h"
#include "rewriters/pass.h"

static Pipeline run_recipe(Recipe recipe, const Model *model)
{
    Registry registry = {arena_child(test_arena())};
    gopt_optimize_options options = {sizeof options, recipe.passes,
                                     .target = target_of_format(recipe.target)};
    Pipeline pipeline;
    assert_ok(register_builtin_passes(&registry, &err));
    assert_ok(pipeline_run(&pipeline, &registry, model, &options, &err));
    return pipeline;
}

static Model *parse_for(Recipe recipe, const char *text)
{
    Model *model = parse_model(text);
    model->opset = recipe.opset;
    return model;
}

const Model *assert_ops_become(Recipe recipe, const char *text, const char *ops)
{
    const Model *before = parse_for(recipe, text), *after = run_recipe(recipe, before).model;
    Text actual = {.arena = test_arena()};
    text_append(&actual, "", 0);
    EACH_NODE (node, after->main)
        if (node->op != OP_INPUT && node->op != OP_CONST)
            text_printf(&actual, "%s%s", actual.length ? " " : "", op_info(node->op)->name);
    assert_string_equal(actual.chars, ops);

    gopt_verification *verification;
    gopt_run_options options = {sizeof options, .backend = "reference"};
    assert_ok(gopt_verify(&verification, before, after, NULL, &options, NULL, &err));
    assert_int_equal(verification->coverage, GOPT_COVERED_FULLY);
    gopt_verification_free(verification);
    assert_prints(run_recipe(recipe, after).model, model_print(after, test_arena(), PRINT_BARE));
    return after;
}

void assert_unrecognized(Recipe recipe, const char *text, const char *reason)
{
    const Model *before = parse_for(recipe, text);
    Pipeline pipeline = run_recipe(recipe, before);
    assert_prints(pipeline.model, model_print(before, test_arena(), PRINT_BARE));
    Text reasons = {.arena = test_arena()};
    text_append(&reasons, "", 0);
    EACH (record, pipeline.records)
        for (size_t i = 0; i < (*record)->declined_count; i++)
            text_printf(&reasons, "%s\n", (*record)->declined[i]->reason);
    assert_contains(reasons.chars, reason ? reason : "");
}

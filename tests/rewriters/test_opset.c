#include "formats/formats.h"
#include "graphopt/graphopt.h"
#include "support/testing.h"

/* Through a file, so that the model has ONNX's records. */
static Model *as_onnx(const char *text)
{
    Model *model = NULL;
    assert_ok(model_write(parse_model(text), scratch_path("old.onnx"), &err));
    assert_ok(model_read(&model, scratch_path("old.onnx"), &err));
    return keep_model(model);
}

static Status raise_opset(Model **raised, const Model *model, int opset, Error *err)
{
    gopt_optimization *result;
    TRY(gopt_optimize(&result, model,
                      &(gopt_optimize_options){sizeof(gopt_optimize_options), "none", .opset = opset}, err));
    Status status = model_write(result->model, scratch_path("new.onnx"), err);
    gopt_optimization_free(result);
    TRY(status);
    TRY(model_read(raised, scratch_path("new.onnx"), err));
    keep_model(*raised);
    return GOPT_OK;
}

static const char *raised_text(const char *text, int opset)
{
    Model *model = as_onnx(text), *raised = NULL;
    gopt_verification *verification = NULL;
    assert_ok(raise_opset(&raised, model, opset, &err));
    assert_ok(gopt_verify(&verification, model, raised, NULL, NULL, NULL, &err));
    assert_int_equal(verification->coverage, GOPT_COVERED_FULLY);
    gopt_verification_free(verification);
    return model_print(raised, test_arena(), PRINT_HEADER);
}

TEST(attributes_become_inputs)
{
    const char *text =
        raised_text("graphopt 1 opset 11; x = Input : f32[2,3]; y = ReduceMean(x, [1]) empty_is_all=1", 18);
    assert_contains(text, "opset 18");
    assert_contains(text, "Const([1])");
}

TEST(a_float_attribute_takes_the_type_of_the_data)
{
    const char *text = raised_text("graphopt 1 opset 9; x = Input : f16[2]; r = Neg(x); "
                                   "p = Pad(r, [1,1], f16[]{3}); y = Clip(p, f16[]{-1}, f16[]{2})",
                                   13);
    assert_contains(text, "f16[]{3}");
    assert_contains(text, "f16[]{2}");
}

TEST(an_old_softmax_still_spans_the_axes_after_its_own)
{
    const char *text =
        raised_text("graphopt 1 opset 11; x = Input : f32[N,3,4]; y = Softmax(x, 1) trailing=1", 14);
    assert_contains(text, "Flatten(x, 1)");
    assert_contains(text, "y = Reshape(");
}

TEST(a_group_norm_gets_a_scale_for_each_channel)
{
    assert_contains(
        raised_text(
            "graphopt 1 opset 18; x = Input : f32[1,4,3]; y = GroupNorm(x, f32[2]{2,3}, f32[2]{0}) groups=2",
            21),
        "f32[4]{2,2,3,3}");
}

TEST(an_opset_is_neither_lowered_nor_invented)
{
    Model *model = as_onnx("graphopt 1 opset 13; x = Input : f32[2]; y = Relu(x)"), *raised;
    assert_fails(raise_opset(&raised, model, 11, &err), GOPT_USAGE, "raised but not lowered");
    assert_fails(raise_opset(&raised, model, 99, &err), GOPT_UNSUPPORTED, "opsets are raised only");
}

TEST(a_node_that_is_not_understood_holds_the_opset)
{
    Model *model = as_onnx("graphopt 1 opset 13; x = Input : f32[2]; y = Relu(x)"), *raised;
    model->main->last->op = OP_OPAQUE;
    assert_fails(raise_opset(&raised, model, 14, &err), GOPT_UNSUPPORTED,
                 "node 'y' (Opaque) is not understood");
}

RUN_TESTS(cmocka_unit_test(attributes_become_inputs),
          cmocka_unit_test(a_float_attribute_takes_the_type_of_the_data),
          cmocka_unit_test(an_old_softmax_still_spans_the_axes_after_its_own),
          cmocka_unit_test(a_group_norm_gets_a_scale_for_each_channel),
          cmocka_unit_test(an_opset_is_neither_lowered_nor_invented),
          cmocka_unit_test(a_node_that_is_not_understood_holds_the_opset))

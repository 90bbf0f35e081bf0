#include "support/faults.h"
#include "support/testing.h"

#include "graphopt/graphopt.h"
#include "rewriters/layout/layout.h"

#include <string.h>

#define NETWORK                                                                                              \
    "x = Input : f32[1,4,4,4]; t = Transpose(x, [0,3,1,2]); "                                                \
    "c = Conv(t, f32[4,4,1,1]{random 1}, f32[4]{0.5}); u = Transpose(c, [0,2,3,1]); "                        \
    "s = Softmax(u, 3); d = Sub(s, u); v = Transpose(d, [0,3,1,2]); y = Tanh(v)"

static Status harmless(PassRun *run)
{
    graph_mark_edited(run->model->main);
    return GOPT_OK;
}

static void assert_blames(const char *passes, const char *pass, const char *tensor)
{
    static const Pass all[] = {{"layout", layout_pass},
                               {"axis", plant_wrong_axis},
                               {"bias", plant_dropped_bias},
                               {"swap", plant_swapped_operands},
                               {"harmless", harmless}};
    Registry registry = {test_arena()};
    for (int i = 0; i < COUNT_OF(all); i++)
        assert_ok(registry_add(&registry, all[i], &err));
    const Model *original = parse_model(NETWORK);
    Pipeline pipeline;
    assert_ok(pipeline_run(&pipeline, &registry, original, &(gopt_optimize_options){.passes = passes}, &err));

    gopt_verification *verdict;
    Error err;
    assert_int_equal(gopt_verify(&verdict, original, pipeline.model, NULL, NULL, NULL, &err), GOPT_MISMATCH);
    assert_contains(err.message, pass);
    assert_contains(err.message, tensor);
}

TEST(the_pass_and_the_first_tensor_are_named)
{
    assert_blames("harmless,axis,layout", "after pass 'axis'", "first tensor to differ is 's'");
    assert_blames("bias,harmless,layout", "after pass 'bias'", "first tensor to differ is 'c'");
    assert_blames("harmless,swap", "after pass 'swap'", "first tensor to differ is 'd'");
}

TEST(a_tensor_in_another_layout_is_not_blamed)
{
    assert_blames("layout,swap,harmless", "after pass 'swap'", "first tensor to differ is 'd'");
}

TEST(an_opaque_node_is_known_again_once_it_is_inlined)
{
    const Model *original =
        parse_model("x = Input : f32[3]; r = If(true, x) { p = Input; o = Opaque(p) kind=Odd : f32[3] } "
                    "{ p = Input; q = Neg(p) }; y = Neg(r)");
    gopt_optimization *result;
    gopt_verification *verdict = NULL;
    assert_ok(gopt_optimize(&result, original, NULL, &err));
    assert_null(strstr(model_print(result->model, test_arena(), PRINT_BARE), "If"));
    assert_ok(gopt_verify(&verdict, original, result->model, NULL, NULL, NULL, &err));
    gopt_verification_free(verdict);
    gopt_optimization_free(result);
}

static Status verify_texts(gopt_verification **verdict, const char *a, const char *b, Error *err)
{
    Model *other = parse_model(b);
    other->path = "other";
    return gopt_verify(verdict, parse_model(a), other, NULL, NULL, NULL, err);
}

#define STEPS(shift)                                                                                         \
    "x = Input : f32[400,250]; a = Add(x, " shift "); m = Mul(a, 8.0); r = Floor(m); y = Sub(r, x)"

TEST(near_ties_are_seen_through_and_told)
{
    gopt_verification *verdict = NULL;
    assert_ok(verify_texts(&verdict, STEPS("0.5"), STEPS("0.50002"), &err));
    assert_int_equal(verdict->coverage, GOPT_COVERED_PARTLY);
    assert_contains(verdict->notes[0], "near-ties the other way, first at node 'r'");
    gopt_verification_free(verdict);
}

TEST(more_than_rounding_is_no_tie)
{
    gopt_verification *verdict;
    assert_fails(verify_texts(&verdict, STEPS("0.5"), STEPS("0.5005"), &err), GOPT_MISMATCH,
                 "first tensor to differ is 'a'");
    assert_fails(verify_texts(&verdict, "x = Input : f32[999]; y = Less(x, 0.5)",
                              "x = Input : f32[999]; y = Less(x, 0.6)", &err),
                 GOPT_MISMATCH, "elements differ");
}

TEST(sizes_that_the_second_model_fixes_are_used_and_told)
{
    gopt_verification *verdict = NULL;
    assert_ok(verify_texts(&verdict, "a = Input : f32[N,3]; b = Input : f32[N,3]; y = Sub(a, b)",
                           "a = Input : f32[N,3]; b = Input : f32[7,3]; y = Sub(a, b)", &err));
    assert_int_equal(verdict->coverage, GOPT_COVERED_PARTLY);
    assert_contains(verdict->notes[0], "input 'b' only as f32[7,3]");
    gopt_verification_free(verdict);
}

TEST(a_model_that_rejects_the_input_differs)
{
    Text original = {.arena = test_arena()};
    text_printf(&original, "t0 = Input : f32[2,3]");
    for (int i = 1; i < 20000; i++) /* so that its values' ids are far past the other's */
        text_printf(&original, "; t%d = Neg(t%d)", i, i - 1);
    gopt_verification *verdict = NULL;
    assert_fails(verify_texts(&verdict, original.chars, "x = Input : f32[3,2]; y = Neg(x)", &err),
                 GOPT_MISMATCH, "takes f32[3,2]");
}

TEST(unrelated_models_are_paired_by_name_or_else_by_place)
{
    static const char *const original =
        "a = Input : f32[3]; b = Input : f32[3]; y = Sub(a, b); z = Neg(a); return y, z";
    gopt_verification *verdict = NULL;
    assert_ok(verify_texts(&verdict, original,
                           "b = Input : f32[3]; \"a:0\" = Input : f32[3]; z = Neg(\"a:0\"); y = Add(z, b); n "
                           "= Neg(y); return z, n as y",
                           &err));
    assert_int_equal(verdict->tensors_compared, 2);
    gopt_verification_free(verdict);
    assert_ok(verify_texts(&verdict, original,
                           "p = Input : f32[3]; q = Input : f32[3]; r = Sub(p, q); s = Neg(p); return r, s",
                           &err));
    gopt_verification_free(verdict);
    assert_fails(
        verify_texts(&verdict, original, "a = Input : f32[3]; y = Neg(a); w = Neg(a); return y, w", &err),
        GOPT_MISMATCH, "the second lacks 'z'");
}

RUN_TESTS(cmocka_unit_test(the_pass_and_the_first_tensor_are_named),
          cmocka_unit_test(a_tensor_in_another_layout_is_not_blamed),
          cmocka_unit_test(an_opaque_node_is_known_again_once_it_is_inlined),
          cmocka_unit_test(near_ties_are_seen_through_and_told),
          cmocka_unit_test(more_than_rounding_is_no_tie),
          cmocka_unit_test(sizes_that_the_second_model_fixes_are_used_and_told),
          cmocka_unit_test(a_model_that_rejects_the_input_differs),
          cmocka_unit_test(unrelated_models_are_paired_by_name_or_else_by_place))

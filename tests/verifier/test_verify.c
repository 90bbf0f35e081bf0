#include "support/testing.h"

#include "graphopt/graphopt.h"
#include "verifier/compare.h"

#define X "x = Input : f32[2,3,3]; "
#define CONV "x = Input : f32[1,2,4,4]; w = Const(f32[3,2,1,1]{random 1}); b = Const(f32[3]{0.01}); "
#define CUSTOM(operand) "; o = Opaque(" operand ") kind=Custom : f32[2,3,3]; "

static void assert_differs(const char *original, const char *optimized, const char *message)
{
    gopt_verification *verdict;
    assert_fails(gopt_verify(&verdict, parse_model(original), parse_model(optimized), NULL, NULL, NULL, &err),
                 GOPT_MISMATCH, message);
    assert_null(verdict);
}

/* `note` is part of the only note, or NULL if there is none. */
static void assert_verdict(const Model *original, const Model *optimized, gopt_coverage coverage,
                           size_t compared, const char *note)
{
    gopt_verification *verdict;
    assert_ok(gopt_verify(&verdict, original, optimized, NULL, NULL, NULL, &err));
    assert_contains(verdict->note_count ? verdict->notes[0] : "", note ? note : "");
    assert_int_equal(verdict->note_count, note != NULL);
    assert_int_equal(verdict->coverage, coverage);
    assert_int_equal(verdict->tensors_compared, compared);
    gopt_verification_free(verdict);
}

static void assert_covers(const char *text, gopt_coverage coverage, size_t compared, const char *note)
{
    assert_verdict(parse_model(text), parse_model(text), coverage, compared, note);
}

TEST(a_right_rewrite_passes)
{
    assert_verdict(parse_model(X "t = Transpose(x, [0,2,1]); y = ReduceSum(t, [1])"),
                   parse_model(X "y = ReduceSum(x, [2])"), GOPT_COVERED_FULLY, 1, NULL);
}

TEST(wrong_rewrites_are_caught)
{
    assert_differs(X "y = Softmax(x, 1)", X "y = Softmax(x, 2)", "output 'y': it is off by");
    assert_differs(CONV "y = Conv(x, w, b)", CONV "y = Conv(x, w)", "it is off by 0.01 ");
    assert_differs(X "z = Input : f32[2,3,3]; y = Sub(x, z)", X "z = Input : f32[2,3,3]; y = Sub(z, x)",
                   "it is off by");
    assert_differs(X "y = ReduceSum(x, [1])", X "y = ReduceSum(x, [0])", "f32[3,3] instead of f32[2,3]");
    assert_differs(X "y = Less(x, 0.0)", X "y = Less(0.0, x)", "18 of 18 elements differ");
    assert_differs(X "y = Relu(x)", X "y = Relu(x); return y, x", "different inputs or outputs");
}

TEST(wrong_rewrites_are_caught_around_an_opaque_node)
{
    const char *original = X "a = Softmax(x, 1)" CUSTOM("a") "y = Sub(o, x)";
    assert_covers(original, GOPT_COVERED_PARTLY, 2, "node 'o' (Custom) cannot run");
    assert_differs(original, X "a = Softmax(x, 2)" CUSTOM("a") "y = Sub(o, x)",
                   "node 'o' (Custom): operand 0");
    assert_differs(original, X "a = Softmax(x, 1)" CUSTOM("a") "y = Sub(x, o)", "output 'y'");
    assert_differs(original, X "a = Softmax(x, 1); y = Sub(a, x)", "output 'y'");
}

TEST(outputs_that_prove_nothing_do_not_count)
{
    assert_covers(X "a = Sub(x, 9.0); y = Sqrt(a)", GOPT_COVERED_NONE, 0, "all NaN or infinite");
    assert_covers(X "y = Less(x, 9.0)", GOPT_COVERED_NONE, 0, "did not change with other inputs");
    assert_covers(X "y = Relu(x); s = Shape(x); return y, s", GOPT_COVERED_PARTLY, 1,
                  "output 's' proves little");
    assert_covers("x = Input : f32[0]; y = Relu(x)", GOPT_COVERED_NONE, 0, "it is empty");
}

TEST(unknown_sizes_are_guessed)
{
    assert_covers("x = Input : f32[*]; w = Const(f32[2,5,3,3]{random 1}); y = Conv(x, w)", GOPT_COVERED_FULLY,
                  1, NULL);
    assert_covers("x = Input : f32[N,H]; y = Reshape(x, [224])", GOPT_COVERED_FULLY, 1, NULL);
    assert_covers("x = Input : f32[N,H]; y = Reshape(x, [1009])", GOPT_COVERED_NONE, 0,
                  "give --input or --shape");
    assert_differs("x = Input : f32[N,4]; y = Softmax(x, 1)", "x = Input : f32[N,4]; y = Softmax(x, 0)",
                   "output 'y'");
}

TEST(an_endless_loop_is_given_up)
{
    assert_covers("x = Input : f32[]; y = While(x) { a = Input; return true } { a = Input; b = Neg(a) }",
                  GOPT_COVERED_NONE, 0, "the original does not run");
}

TEST(another_entry_point_is_noted_if_a_rewrite_reaches_it)
{
    const char *text = X "a = Neg(x); y = Relu(a); other = Abs(a) pinned; late = Abs(y) pinned; return y";
    Model *original = parse_model(text), *optimized = parse_model(text);
    model_find(optimized, "y")->producer->reordered = true;
    assert_verdict(original, optimized, GOPT_COVERED_FULLY, 1, NULL);
    model_find(optimized, "a")->producer->reordered = true;
    assert_verdict(original, optimized, GOPT_COVERED_PARTLY, 1, "node 'other' (Abs) can be run by name");

    PUSH(optimized->arena, optimized->aliases, (Alias){"key", "late"});
    assert_verdict(original, optimized, GOPT_COVERED_FULLY, 1, NULL);
    PUSH(optimized->arena, optimized->aliases, (Alias){"second", "other"});
    assert_verdict(original, optimized, GOPT_COVERED_PARTLY, 1, "node 'other' (Abs)");
}

static Status compare(const char *expected, const char *actual)
{
    return compare_tensors(parse_tensor(expected), parse_tensor(actual), DT_F64, &(double){0}, &(Error){0});
}

TEST(error_is_judged_against_the_scale_of_the_tensor)
{
    assert_int_equal(compare("f32[2]{1000, 0}", "f32[2]{1000, 0.19}"), GOPT_OK);
    assert_int_equal(compare("f32[2]{1000, 0}", "f32[2]{1000, 0.21}"), GOPT_MISMATCH);
    assert_int_equal(compare("f32[1]{1e-9}", "f32[1]{2e-9}"), GOPT_MISMATCH);
    assert_int_equal(compare("f64[1]{1}", "f64[1]{1.00000001}"), GOPT_MISMATCH);
    assert_int_equal(compare("f32[2]{nan, inf}", "f32[2]{nan, inf}"), GOPT_OK);
    assert_int_equal(compare("f32[2]{inf, 1}", "f32[2]{inf, 2}"), GOPT_MISMATCH);
    assert_int_equal(compare("f32[1]{inf}", "f32[1]{-inf}"), GOPT_MISMATCH);
    assert_int_equal(compare("f32[1]{1}", "f32[1]{nan}"), GOPT_MISMATCH);
    assert_int_equal(compare("c64[1]{1, 1}", "c64[1]{1, -1}"), GOPT_MISMATCH);
    assert_int_equal(compare("i64[1]{9007199254740993}", "i64[1]{9007199254740992}"), GOPT_MISMATCH);
}

TEST(a_result_is_no_more_precise_than_the_steps_to_it)
{
    const char *half = X "h = Cast(x) to=f16; a = Mul(h, f16[]{3}); b = Mul(a, f16[]{7}); y = Cast(b) to=f32";
    assert_verdict(parse_model(half),
                   parse_model(X "h = Cast(x) to=f16; b = Mul(h, f16[]{21}); y = Cast(b) to=f32"),
                   GOPT_COVERED_FULLY, 1, NULL);
    assert_differs(half, X "h = Cast(x) to=f16; b = Mul(h, f16[]{22}); y = Cast(b) to=f32", "it is off by");
}

TEST(an_output_may_depend_on_integers_alone)
{
    assert_covers(X "n = Input : i32[40]; y = Relu(x); z = Neg(n); return y, z", GOPT_COVERED_FULLY, 2, NULL);
}

TEST(a_result_of_unknown_shape_is_made_up_like_the_data)
{
    assert_covers(X "o = Opaque(0.5, x) kind=Custom; y = Concat(o, x, 2)", GOPT_COVERED_PARTLY, 2,
                  "cannot run: the operands");
}

RUN_TESTS(cmocka_unit_test(a_result_is_no_more_precise_than_the_steps_to_it),
          cmocka_unit_test(an_output_may_depend_on_integers_alone),
          cmocka_unit_test(a_result_of_unknown_shape_is_made_up_like_the_data),
          cmocka_unit_test(a_right_rewrite_passes), cmocka_unit_test(wrong_rewrites_are_caught),
          cmocka_unit_test(wrong_rewrites_are_caught_around_an_opaque_node),
          cmocka_unit_test(outputs_that_prove_nothing_do_not_count),
          cmocka_unit_test(unknown_sizes_are_guessed), cmocka_unit_test(an_endless_loop_is_given_up),
          cmocka_unit_test(another_entry_point_is_noted_if_a_rewrite_reaches_it),
          cmocka_unit_test(error_is_judged_against_the_scale_of_the_tensor))

#include "support/testing.h"

static void assert_makes_of_matrix(const char *node, const char *expected)
{
    assert_computes(arena_printf(test_arena(), "x = Const(f32[2,3]{1, -2, 3, 4, 5, -6}); %s", node),
                    expected);
}

TEST(each_reduction_has_its_total)
{
    assert_makes_of_matrix("y = ReduceSum(x, 1)", "f32[2]{2, 3}");
    assert_makes_of_matrix("y = ReduceMean(x, 0)", "f32[3]{2.5, 1.5, -1.5}");
    assert_makes_of_matrix("y = ReduceProd(x, 1)", "f32[2]{-6, -120}");
    assert_makes_of_matrix("y = ReduceMax(x, 1)", "f32[2]{3, 5}");
    assert_makes_of_matrix("y = ReduceMin(x, 1)", "f32[2]{-2, -6}");
    assert_makes_of_matrix("y = ReduceL1(x, 1)", "f32[2]{6, 15}");
    assert_makes_of_matrix("y = ReduceL2(x, 1)", "f32[2]{3.741657, 8.774964}");
    assert_makes_of_matrix("y = ReduceSumSquare(x, 1)", "f32[2]{14, 77}");
    assert_makes_of_matrix("y = ReduceLogSum(x, 1)", "f32[2]{0.6931472, 1.098612}");
    assert_makes_of_matrix("y = ReduceLogSumExp(x, 1)", "f32[2]{3.132845, 5.313274}");
    assert_computes("x = Const(bool[2,2]{true, false, true, true}); a = ReduceAll(x, 1); b = ReduceAny(x, "
                    "0); return a, b",
                    "bool[2]{false, true}; bool[2]{true, true}");
}

TEST(axes_may_be_absent_empty_negative_or_repeated)
{
    assert_makes_of_matrix("y = ReduceSum(x)", "f32[]{5}");
    assert_makes_of_matrix("y = ReduceL1(x, i64[0]{})", "f32[2,3]{1, 2, 3, 4, 5, 6}");
    assert_makes_of_matrix("y = ReduceSum(x, i64[0]{}) empty_is_all=1 keep_dims=1", "f32[1,1]{5}");
    assert_makes_of_matrix("y = ReduceSum(x, i32[2]{-1, 1}) keep_dims=1", "f32[2,1]{2, 3}");
    assert_computes("y = ReduceSum(i32[2,2,2]{1, 2, 3, 4, 5, 6, 7, 8}, [0,2])", "i32[2]{14, 22}");
    assert_refuses("y = ReduceSum([1,2], [1])", GOPT_INVALID, "axis 1 is out of range");
}

TEST(reducing_nothing_gives_the_identity)
{
    assert_computes("m = ReduceMean(f32[2,1]{-0.0, 0}, [1]); y = Reciprocal(m)", "f32[2]{-inf, inf}");
    assert_computes(
        "x = Const(f32[0]{}); a = ReduceSum(x); b = ReduceProd(x); c = ReduceMax(x); d = ReduceMin(x)\n"
        "e = ReduceMean(x); f = ReduceLogSumExp(x); return a, b, c, d, e, f",
        "f32[]{0}; f32[]{1}; f32[]{-inf}; f32[]{inf}; f32[]{nan}; f32[]{-inf}");
    assert_computes(
        "x = Const(i8[0]{}); a = ReduceMax(x); b = ReduceMin(x); c = ReduceMean(x); return a, b, c",
        "i8[]{-128}; i8[]{127}; i8[]{0}");
    assert_computes("x = Const(bool[0]{}); a = ReduceAll(x); b = ReduceAny(x); return a, b",
                    "bool[]{true}; bool[]{false}");
}

TEST(totals_keep_their_range)
{
    assert_computes("y = ReduceMean(i8[2,2]{127, 126, -3, -4}, 1)", "i8[2]{126, -3}");
    assert_computes("y = ReduceSum([9007199254740993,2])", "i64[]{9007199254740995}");
    assert_computes("y = ReduceMax(u64[2]{18446744073709551615, 1})", "u64[]{18446744073709551615}");
    assert_computes("y = ReduceSum(f16[4096]{1})", "f16[]{4096}");
    assert_computes("y = ReduceLogSumExp(f32[3,2]{1000, 1000, -inf, -inf, inf, 0}, 1)",
                    "f32[3]{1000.693, -inf, inf}");
    assert_computes("y = ReduceMax(f32[3]{1, nan, 2})", "f32[]{nan}");
    assert_refuses("y = ReduceSum(bool[2]{true})", GOPT_UNSUPPORTED, "type bool");
}

TEST(shapes_follow_what_is_known_of_the_axes)
{
    assert_infers("x = Input : f32[N,3,M]; y = ReduceMean(x, 1)", "f32[N,M]");
    assert_infers("x = Input : f32[N,1]; a = Input : i32[?]; y = ReduceMean(x, a) keep_dims=1", "f32[?,1]");
    assert_infers("x = Input : f32[N,3]; a = Input : i32[]; y = ArgMax(x, a)", "i64[?]");
    assert_infers("x = Input : f32[*]; y = ReduceMax(x)", "f32[]");
    assert_infers("x = Input : f32[N,9]; y, i = TopK(x, -1, 2) to=i32", "f32[N,2], i32[N,2]");
}

TEST(running_totals)
{
    assert_makes_of_matrix("y = CumSum(x, 1)", "f32[2,3]{1, -1, 2, 4, 9, 3}");
    assert_makes_of_matrix("y = CumSum(x, 0) exclusive=1", "f32[2,3]{0, 0, 0, 1, -2, 3}");
    assert_makes_of_matrix("y = CumProd(x, -1) exclusive=1 reverse=1", "f32[2,3]{-6, 3, 1, -30, -6, 1}");
    assert_computes("c = CumSum(i32[1000]{1}, 0) reverse=1; y = ReduceSum(c)", "i32[]{500500}");
}

TEST(arg_extremes_settle_ties)
{
    assert_makes_of_matrix("y = ArgMax(x, 0) keep_dims=1 to=i32", "i32[1,3]{1, 1, 0}");
    assert_makes_of_matrix("y = ArgMin(x, -1)", "i64[2]{1, 2}");
    assert_computes("y = ArgMax([1,3,3], 0)", "i64[]{1}");
    assert_computes("y = ArgMax([1,3,3], 0) last=1", "i64[]{2}");
    assert_computes("y = ArgMin(f32[2]{0, -0.0}, 0)", "i64[]{0}");
    assert_computes("y = ArgMax(f32[3]{1, nan, 2}, 0)", "i64[]{2}");
    assert_refuses("y = ArgMax(f32[2,0]{}, 1)", GOPT_INVALID, "no element to pick");
}

TEST(top_k_is_sorted_and_stable)
{
    assert_makes_of_matrix("y, i = TopK(x, 0, 1)", "f32[1,3]{4, 5, 3}; i64[1,3]{1, 1, 0}");
    assert_makes_of_matrix("y, i = TopK(x, 1, 3) largest=0",
                           "f32[2,3]{-2, 1, 3, -6, 4, 5}; i64[2,3]{1, 0, 2, 2, 0, 1}");
    assert_makes_of_matrix("y, i = TopK(x, 1, 0)", "f32[2,0]{}; i64[2,0]{}");
    assert_computes("y, i = TopK([1,7,-2,3,7,0,9,7,2], 0, 2)", "i64[2]{9, 7}; i64[2]{6, 1}");
    assert_refuses("y, i = TopK([1,2], 0, 3)", GOPT_INVALID, "k is 3");
    assert_refuses("y, i = TopK([1,2], 0, -1)", GOPT_INVALID, "k is negative");
}

TEST(unique_groups_elements_or_slices)
{
    assert_computes("y, f, i, c = Unique(f32[2,3]{2, 1, 1, -3, 4, -3})",
                    "f32[4]{2, 1, -3, 4}; i64[4]{0, 1, 3, 4}; i64[6]{0, 1, 1, 2, 3, 2}; i64[4]{1, 2, 2, 1}");
    assert_computes("y, f, i, c = Unique(i32[2,3]{1, 1, 1, 5, 4, 5}, 1) sorted=1 to=i32",
                    "i32[2,2]{1, 1, 4, 5}; i32[2]{1, 0}; i32[3]{1, 0, 1}; i32[2]{1, 2}");
    assert_computes("y, i, c = Distinct([5,3,5], i64[0]{}) to=i32",
                    "i64[2]{5, 3}; i32[3]{0, 1, 0}; i32[2]{2, 1}");
    assert_computes("y = Unique(f32[4]{nan, 0, nan, -0.0})", "f32[3]{nan, 0, nan}");
    assert_computes("y, f = Unique(f32[0]{})", "f32[0]{}; i64[0]{}");
}

RUN_TESTS(cmocka_unit_test(each_reduction_has_its_total),
          cmocka_unit_test(axes_may_be_absent_empty_negative_or_repeated),
          cmocka_unit_test(reducing_nothing_gives_the_identity), cmocka_unit_test(totals_keep_their_range),
          cmocka_unit_test(shapes_follow_what_is_known_of_the_axes), cmocka_unit_test(running_totals),
          cmocka_unit_test(arg_extremes_settle_ties), cmocka_unit_test(top_k_is_sorted_and_stable),
          cmocka_unit_test(unique_groups_elements_or_slices))

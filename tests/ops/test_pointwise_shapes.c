#include "support/testing.h"

/* `s` is the shape of an f32[N,M,6]. */
static void assert_makes_of_shape(const char *nodes, const char *expected)
{
    assert_infers(arena_printf(test_arena(), "x = Input : f32[N,M,6]; s = Shape(x); %s", nodes), expected);
}

TEST(symbols_survive_broadcasting)
{
    assert_infers("a = Input : f32[N,1,3]; b = Input : f32[M,1]; y = Add(a, b)", "f32[N,M,3]");
    assert_infers("a = Input : f32[N]; y = Less(a, 1.0)", "bool[N]");
    assert_infers("a = Input : f32[*]; y = Mul(a, 1.0)", "f32[*]");
    assert_infers("c = Input : bool[N]; a = Input : f32[?,3]; y = Select(c, a, f32[2,3]{0})", "f32[2,3]");
    assert_infers("a = Input : foreign[N]; y = Equal(a, a)", "bool[N]");
}

TEST(arithmetic_carries_sizes)
{
    assert_makes_of_shape("y = Add(s, [0,0,1])", "i64[3]{N, M, 7}");
    assert_makes_of_shape("y = Sub(s, s)", "i64[3]{0, 0, 0}");
    assert_makes_of_shape("d = Mul(s, 4); y = Div(d, 4)", "i64[3]{N, M, 6}");
    assert_makes_of_shape("d = Mul(s, 4); y = Mod(d, [2,4,5])", "i64[3]{0, 0, 4}");
    assert_makes_of_shape("y = FloorDiv(s, [1,2,-4])", "i64[3]{N, ?, -2}");
    assert_makes_of_shape("y = Div(s, [1,0,0])", "i64[3]{N, ?, ?}");
    assert_makes_of_shape("y = Neg(s)", "i64[3]{?, ?, -6}");
}

TEST(a_size_is_never_negative)
{
    assert_makes_of_shape("y = Max(s, [0,1,7])", "i64[3]{N, ?, 7}");
    assert_makes_of_shape("y = Min(s, [9223372036854775807,-1,9])", "i64[3]{N, -1, 6}");
    assert_makes_of_shape("c = Equal(s, [-1,0,6]); y = Cast(c) to=i32", "i32[3]{0, ?, 1}");
    assert_makes_of_shape("c = GreaterEqual(s, [0,1,7]); n = Not(c); y = Cast(n) to=i32", "i32[3]{0, ?, 1}");
    assert_makes_of_shape("c = Equal(s, -1); y = Where(c, 1, s)", "i64[3]{N, M, 6}");
}

TEST(one_side_may_decide_logic)
{
    assert_makes_of_shape("c = Greater(s, 1); o = Or(c, bool[3]{true, false, false}); y = Cast(o) to=i32",
                          "i32[3]{1, ?, 1}");
    assert_makes_of_shape("c = Greater(s, 1); a = And(c, false); y = Select(a, [1,1,1], s)",
                          "i64[3]{N, M, 6}");
}

TEST(select_carries_sizes_by_rows)
{
    assert_makes_of_shape("m = Mul(s, i64[2,1]{1}); y = Select(bool[2]{false, true}, m, i64[2,3]{0})",
                          "i64[2,3]{0, 0, 0, N, M, 6}");
}

TEST(what_might_wrap_is_unknown)
{
    assert_makes_of_shape("y = Cast(s) to=i32", "i32[3]{N, M, 6}");
    assert_makes_of_shape("y = Cast(s) to=i8", "i8[3]{?, ?, 6}");
    assert_makes_of_shape("n = Cast(s) to=i32; y = Mul(n, i32[3]{1, 1, 1000000000})", "i32[3]{N, M, ?}");
}

TEST(reductions_carry_sizes)
{
    assert_makes_of_shape("p = ReduceProd(s); q = Div(p, s); r = ReduceProd(q, [0]); z = Div(r, p); y = "
                          "Equal(z, p); c = Cast(y) to=i32",
                          "i32[]{1}");
    assert_makes_of_shape("m = Mul(s, i64[2,3]{0, 1, 0, 0, 0, 2}); y = ReduceSum(m, 1)", "i64[2]{M, 12}");
}

TEST(pythons_equality_has_a_shape_only_if_the_operands_surely_broadcast)
{
    assert_infers("a = Input : i32[N,3]; y = Equal(a, i32[3]{1}) any_shapes=1", "bool[N,3]");
    assert_infers("a = Input : i32[N]; y = Equal(a, i32[3]{1}) any_shapes=1", "bool[*]");
    assert_refuses("y = NotEqual(i32[2]{1}, i32[3]{1}) any_shapes=1", GOPT_UNSUPPORTED, "does not compare");
}

RUN_TESTS(cmocka_unit_test(pythons_equality_has_a_shape_only_if_the_operands_surely_broadcast),
          cmocka_unit_test(symbols_survive_broadcasting), cmocka_unit_test(arithmetic_carries_sizes),
          cmocka_unit_test(a_size_is_never_negative), cmocka_unit_test(one_side_may_decide_logic),
          cmocka_unit_test(select_carries_sizes_by_rows), cmocka_unit_test(what_might_wrap_is_unknown),
          cmocka_unit_test(reductions_carry_sizes))

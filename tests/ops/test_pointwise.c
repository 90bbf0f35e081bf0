#include "support/testing.h"

/* The values are those of TensorFlow 2.19, or of ONNX Runtime for the ops that it lacks. */
TEST(float_formulas_agree_with_the_frameworks)
{
    static const struct {
        const char *node, *expected;
    } cases[] = {
        {"Abs(x)", "3.5, 0.5, 0, 0.25, 6.5"},
        {"Neg(x)", "3.5, 0.5, 0, -0.25, -6.5"},
        {"Sign(x)", "-1, -1, 0, 1, 1"},
        {"Floor(x)", "-4, -1, 0, 0, 6"},
        {"Ceil(x)", "-3, 0, 0, 1, 7"},
        {"Round(x)", "-4, 0, 0, 0, 6"},
        {"Reciprocal(x)", "-0.2857143, -2, inf, 4, 0.1538462"},
        {"Square(x)", "12.25, 0.25, 0, 0.0625, 42.25"},
        {"Sqrt(x)", "nan, nan, 0, 0.5, 2.54951"},
        {"Rsqrt(x)", "nan, nan, inf, 2, 0.3922323"},
        {"Exp(x)", "0.03019738, 0.6065307, 1, 1.284025, 665.1417"},
        {"Expm1(x)", "-0.9698026, -0.3934693, 0, 0.2840254, 664.1416"},
        {"Log(x)", "nan, nan, -inf, -1.386294, 1.871802"},
        {"Log1p(x)", "nan, -0.6931472, 0, 0.2231435, 2.014903"},
        {"Sin(x)", "0.3507832, -0.4794255, 0, 0.247404, 0.21512"},
        {"Cos(x)", "-0.9364567, 0.8775826, 1, 0.9689124, 0.9765877"},
        {"Tan(x)", "-0.3745856, -0.5463025, 0, 0.2553419, 0.2202772"},
        {"Asin(x)", "nan, -0.5235988, 0, 0.2526802, nan"},
        {"Acos(x)", "nan, 2.094395, 1.570796, 1.318116, nan"},
        {"Atan(x)", "-1.292497, -0.4636476, 0, 0.2449787, 1.418147"},
        {"Sinh(x)", "-16.54263, -0.5210953, 0, 0.2526123, 332.57"},
        {"Cosh(x)", "16.57282, 1.127626, 1, 1.031413, 332.5716"},
        {"Tanh(x)", "-0.9981779, -0.4621172, 0, 0.2449187, 0.9999955"},
        {"Asinh(x)", "-1.965721, -0.4812118, 0, 0.2474665, 2.570815"},
        {"Acosh(x)", "nan, nan, nan, nan, 2.558979"},
        {"Atanh(x)", "nan, -0.5493062, 0, 0.2554128, nan"},
        {"Erf(x)", "-0.9999992, -0.5204999, 0, 0.2763264, 1"},
        {"Erfc(x)", "1.999999, 1.5205, 1, 0.7236736, 3.842148e-20"},
        {"Relu(x)", "0, 0, 0, 0.25, 6.5"},
        {"Relu6(x)", "0, 0, 0, 0.25, 6"},
        {"Sigmoid(x)", "0.02931223, 0.3775407, 0.5, 0.5621765, 0.9984988"},
        {"Softplus(x)", "0.02975042, 0.474077, 0.6931472, 0.8259394, 6.501503"},
        {"Softsign(x)", "-0.7777778, -0.3333333, 0, 0.2, 0.8666667"},
        {"Elu(x)", "-0.9698026, -0.3934693, 0, 0.25, 6.5"},
        {"Selu(x)", "-1.705009, -0.6917582, 0, 0.2626753, 6.829556"},
        {"Mish(x)", "-0.1040957, -0.2207438, 0, 0.1695724, 6.49997"},
        {"HardSwish(x)", "0, -0.2083333, 0, 0.1354167, 6.5"},
        {"LeakyRelu(x)", "-0.035, -0.005, 0, 0.25, 6.5"},
        {"ThresholdedRelu(x)", "0, 0, 0, 0, 6.5"},
        {"HardSigmoid(x)", "0, 0.4, 0.5, 0.55, 1"},
        {"Gelu(x)", "-0.0008142292, -0.1542688, 0, 0.1496766, 6.5"},
        {"Shrink(x)", "-3.5, 0, 0, 0, 6.5"},
        {"Gelu(x) approximate=1", "-0.0006161481, -0.154286, 0, 0.1496754, 6.5"},
        {"Elu(x) alpha=2.0", "-1.939605, -0.7869387, 0, 0.25, 6.5"},
        {"Celu(x) alpha=2.0", "-1.652452, -0.4423984, 0, 0.25, 6.5"},
        {"Selu(x) alpha=2.0 gamma=3.0", "-5.818816, -2.360816, 0, 0.75, 19.5"},
        {"HardSigmoid(x) alpha=0.5 beta=0.25", "0, 0, 0.25, 0.375, 1"},
        {"LeakyRelu(x) alpha=0.5", "-1.75, -0.25, 0, 0.25, 6.5"},
        {"Shrink(x) bias=1.5 lambda=0.25", "-2, 1, 0, 0, 5"},
        {"Swish(x) alpha=2.0", "-0.003188679, -0.1344707, 0, 0.1556148, 6.499985"},
        {"Add(x, z)", "-1.5, -3.5, 1.5, 4.25, 5.5"},
        {"Sub(x, z)", "-5.5, 2.5, -1.5, -3.75, 7.5"},
        {"Mul(x, z)", "-7, 1.5, 0, 1, -6.5"},
        {"Div(x, z)", "-1.75, 0.1666667, 0, 0.0625, -6.5"},
        {"FloorDiv(x, z)", "-2, 0, 0, 0, -7"},
        {"Mod(x, z)", "0.5, -0.5, 0, 0.25, -0.5"},
        {"Rem(x, z)", "-1.5, -0.5, 0, 0.25, 0.5"},
        {"Pow(x, z)", "12.25, -8, 0, 0.00390625, 0.1538462"},
        {"SquaredDifference(x, z)", "30.25, 6.25, 2.25, 14.0625, 56.25"},
        {"Max(x, z)", "2, -0.5, 1.5, 4, 6.5"},
        {"Min(x, z)", "-3.5, -3, 0, 0.25, -1"},
        {"Atan2(x, z)", "-1.05165, -2.976444, 0, 0.06241881, 1.723446"},
        {"DivNoNan(z, x)", "-0.5714286, 6, 0, 16, -0.1538462"},
        {"MulNoNan(f32[5]{inf, nan, nan, inf, 2}, x)", "-inf, nan, 0, inf, 13"},
        {"Xdivy(x, f32[5]{2, -3, 0, 4, -1})", "-1.75, 0.1666667, 0, 0.0625, -6.5"},
        {"Xlogy(x, f32[5]{2, -3, 0, 4, -1})", "-2.426015, nan, 0, 0.3465736, nan"},
        {"Xlog1py(x, f32[5]{2, -3, -1, 4, -1})", "-3.845143, nan, 0, 0.4023595, -inf"},
        {"SoftsignGrad(z, x)", "0.09876543, -1.333333, 1.5, 2.56, -0.01777778"},
        {"ReluGrad(z, x)", "0, 0, 0, 4, -1"},
        {"Relu6Grad(z, x)", "0, 0, 0, 4, 0"},
        {"SoftplusGrad(z, x)", "0.05862446, -1.132622, 0.75, 2.248706, -0.9984988"},
        {"LeakyReluGrad(z, x) alpha=0.2", "0.4, -0.6, 0.3, 4, -1"},
        {"EluGrad(z, x)", "-5, -1.5, 1.5, 4, -1"},
        {"SeluGrad(z, x)", "-3.483801, -3.774298, 1.576051, 4.202804, -1.050701"},
        {"TanhGrad(x, z)", "-22.5, -2.25, 1.5, 3.75, 41.25"},
        {"SigmoidGrad(x, z)", "-31.5, 2.25, 0, 0.75, 35.75"},
        {"SqrtGrad(x, z)", "-0.2857143, 3, inf, 8, -0.07692308"},
        {"RsqrtGrad(x, z)", "42.875, -0.1875, 0, -0.03125, 137.3125"},
        {"ReciprocalGrad(x, z)", "-24.5, 0.75, 0, -0.25, 42.25"},
    };
    const char *operands =
        "x = Const(f32[5]{-3.5, -0.5, 0, 0.25, 6.5}); z = Const(f32[5]{2, -3, 1.5, 4, -1})";
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_computes(arena_printf(test_arena(), "%s; y = %s", operands, cases[i].node),
                        arena_printf(test_arena(), "f32[5]{%s}", cases[i].expected));
}

TEST(incomplete_beta_agrees_with_tensorflow)
{
    assert_computes(
        "y = Betainc(f64[5]{2, 0.5, 30, 1, 0}, f64[5]{3, 0.5, 20, 1, 1}, f64[5]{0.25, 0.9, 0.6, 1, 0.5})",
        "f64[5]{0.26171875, 0.795167235300866, 0.49229980034233656, 1, nan}");
}

TEST(nan_is_passed_on)
{
    assert_computes("y = Max(f32[3]{nan, 1, 2}, f32[3]{1, nan, 3})", "f32[3]{nan, nan, 3}");
    assert_computes("y = Min(f32[3]{nan, 1, 2}, f32[3]{1, nan, 3})", "f32[3]{nan, nan, 2}");
    assert_computes("y = Clip(f32[2]{nan, 9}, 0.0, 6.0)", "f32[2]{nan, 6}");
    assert_computes("x = Const(f32[]{nan}); a = Relu(x); b = Relu6(x); c = Sign(x); return a, b, c",
                    "f32[]{nan}; f32[]{nan}; f32[]{nan}");
    assert_computes("y = Equal(f32[2]{nan, 1}, f32[2]{nan, 1})", "bool[2]{false, true}");
}

TEST(special_values_are_told_apart)
{
    assert_computes("x = Const(f16[4]{nan, inf, -inf, 1}); a = IsNaN(x); b = IsFinite(x); c = IsInf(x)\n"
                    "d = IsInf(x) positive=0; return a, b, c, d",
                    "bool[4]{true, false, false, false}; bool[4]{false, false, false, true};"
                    "bool[4]{false, true, true, false}; bool[4]{false, false, true, false}");
}

TEST(activations_do_not_overflow)
{
    assert_computes("y = Softplus(f32[2]{-1000, 1000})", "f32[2]{0, 1000}");
    assert_computes("y = Sigmoid(f32[2]{-1000, 1000})", "f32[2]{0, 1}");
}

TEST(a_zero_gradient_stays_zero_at_a_pole)
{
    assert_computes("a = SqrtGrad(0.0, 0.0); b = RsqrtGrad(f32[]{inf}, 0.0); c = ReciprocalGrad(f32[]{inf}, "
                    "0.0); return a, b, c",
                    "f32[]{0}; f32[]{0}; f32[]{0}");
}

TEST(rounding_follows_the_type)
{
    assert_computes("y = Round(f32[4]{0.5, 1.5, 2.5, -2.5})", "f32[4]{0, 2, 2, -2}");
    assert_computes("y = FloorDiv(1.0, 0.1)", "f32[]{10}"); /* the exact quotient is just below */
    assert_computes("s = Add(f16[2]{2048, 2050}, f16[]{1}); y = Cast(s) to=i32", "i32[2]{2048, 2052}");
}

TEST(integers_are_exact_and_wrap)
{
    assert_computes("y = Add(i64[2]{9007199254740993, 9223372036854775807}, 2)",
                    "i64[2]{9007199254740995, -9223372036854775807}");
    assert_computes("y = Mul(i8[2]{100, -128}, i8[2]{2, -1})", "i8[2]{-56, -128}");
    assert_computes("y = Sub(u8[]{1}, u8[]{2})", "u8[]{255}");
    assert_computes("y = Abs(i32[2]{-3, -2147483648})", "i32[2]{3, -2147483648}");
    assert_computes("y = Sign(i16[3]{-3, 0, 5})", "i16[3]{-1, 0, 1}");
    assert_computes("y = PRelu(i32[2]{-3, 4}, i32[]{2})", "i32[2]{-6, 4}");
    assert_computes("y = Shrink(i32[3]{-5, 1, 5}) bias=2 lambda=1.5", "i32[3]{-3, 0, 3}");
}

TEST(unsigned_integers_use_their_top_bit)
{
    assert_computes(
        "x = Const(u64[]{18446744073709551615}); two = Const(u64[]{2})\n"
        "a = Div(x, two); b = Greater(x, two); c = Max(x, two); d = Mod(x, two); return a, b, c, d",
        "u64[]{9223372036854775807}; bool[]{true}; u64[]{18446744073709551615}; u64[]{1}");
}

TEST(integer_division_rounds_as_each_op_says)
{
    assert_computes(
        "a = Const(i64[5]{7, -7, 7, -7, -9223372036854775808}); b = Const(i64[5]{2, 2, -2, -2, -1})\n"
        "q = Div(a, b); f = FloorDiv(a, b); r = Rem(a, b); m = Mod(a, b); return q, f, r, m",
        "i64[5]{3, -3, -3, 3, -9223372036854775808}; i64[5]{3, -4, -4, 3, -9223372036854775808};"
        "i64[5]{1, -1, 1, -1, 0}; i64[5]{1, 1, -1, -1, 0}");
    assert_refuses("y = Div([1,2], [1,0])", GOPT_INVALID, "division by zero");
    assert_refuses("y = Mod(u8[]{1}, u8[]{0})", GOPT_INVALID, "division by zero");
    assert_refuses("y = Pow(0, -1)", GOPT_INVALID, "division by zero");
}

TEST(pow_has_the_type_of_its_base)
{
    assert_computes("y = Pow([3,2,-1,-1,0], [39,-1,-3,-2,0])", "i64[5]{4052555153018976267, 0, -1, 1, 1}");
    assert_computes("y = Pow(i32[2]{9, 2}, 0.5)", "i32[2]{3, 1}");
    assert_computes("y = Pow(f32[2]{2, -2}, -3)", "f32[2]{0.125, -0.125}");
}

TEST(wide_shifts_are_defined)
{
    assert_computes("y = ShiftLeft(u8[]{3}, u8[4]{1, 7, 8, 200})", "u8[4]{6, 128, 0, 0}");
    assert_computes("y = ShiftLeft(u8[]{3}, u8[2]{8, 200}) clamp=1", "u8[2]{128, 128}");
    assert_computes("y = ShiftRight(u64[]{18446744073709551615}, u64[2]{63, 64})", "u64[2]{1, 0}");
    assert_computes("y = ShiftRight(-8, [1,-1,100]) clamp=1", "i64[3]{-4, -8, -1}");
}

TEST(logic_and_comparisons)
{
    assert_computes("p = Const(bool[2,1]{false, true}); q = Const(bool[2]{false, true})\n"
                    "a = And(p, q); b = Or(p, q); c = Xor(p, q); d = Not(q); return a, b, c, d",
                    "bool[2,2]{false, false, false, true}; bool[2,2]{false, true, true, true};"
                    "bool[2,2]{false, true, true, false}; bool[2]{true, false}");
    assert_computes(
        "a = BitAnd(12, 10); b = BitOr(12, 10); c = BitXor(12, 10); d = BitNot(u8[]{1}); return a, b, c, d",
        "i64[]{8}; i64[]{14}; i64[]{6}; u8[]{254}");
    assert_computes("x = Const(i8[3]{-1, 0, 1}); z = Const(i8[]{0}); a = Less(x, z); b = LessEqual(x, z)\n"
                    "c = GreaterEqual(x, z); d = NotEqual(x, z); return a, b, c, d",
                    "bool[3]{true, false, false}; bool[3]{true, true, false};"
                    "bool[3]{false, true, true}; bool[3]{true, false, true}");
}

TEST(operands_broadcast)
{
    assert_computes("y = Add(i32[2,1,2]{0, 1, 2, 3}, i32[3,1]{10, 20, 30})",
                    "i32[2,3,2]{10, 11, 20, 21, 30, 31, 12, 13, 22, 23, 32, 33}");
    assert_computes("y = Add(f32[0,2]{}, f32[2]{1})", "f32[0,2]{}");
    assert_computes("x = Mul(i32[100,3,7]{1}, i32[3,1]{1, 2, 3}); y = ReduceSum(x, [0,2])",
                    "i32[3]{700, 1400, 2100}");
    assert_refuses("y = Add([1,2], [1,2,3])", GOPT_INVALID, "do not broadcast");
}

TEST(some_ops_take_any_number_of_operands)
{
    assert_computes("y = AddN([1,2])", "i64[2]{1, 2}");
    assert_computes("y = AddN([1,2], 10, 100, [1000,2000])", "i64[2]{1111, 2112}");
    assert_computes("y = MeanN(f32[2]{1, 4}, 2.0, 6.0)", "f32[2]{3, 4}");
    assert_computes("y = Max([1,5], 3, [4,0])", "i64[2]{4, 5}");
    assert_computes("y = Clip([1,5,9], _, 6)", "i64[3]{1, 5, 6}");
    assert_computes("y = Clip([1,5,9], 3)", "i64[3]{3, 5, 9}");
    assert_computes("y = Clip([1,5,9], 6, 3)", "i64[3]{3, 3, 3}");
}

TEST(types_without_arithmetic_are_refused)
{
    assert_refuses("y = Exp([1])", GOPT_UNSUPPORTED, "type i64");
    assert_refuses("y = Add(true, true)", GOPT_UNSUPPORTED, "type bool");
    assert_refuses("z = Complex(1.0, 2.0); y = Exp(z)", GOPT_UNSUPPORTED, "type c64");
    assert_refuses("y = Add(1, 1.0)", GOPT_INVALID, "i64 and f32 do not mix");
}

RUN_TESTS(cmocka_unit_test(float_formulas_agree_with_the_frameworks),
          cmocka_unit_test(incomplete_beta_agrees_with_tensorflow), cmocka_unit_test(nan_is_passed_on),
          cmocka_unit_test(special_values_are_told_apart), cmocka_unit_test(activations_do_not_overflow),
          cmocka_unit_test(a_zero_gradient_stays_zero_at_a_pole), cmocka_unit_test(rounding_follows_the_type),
          cmocka_unit_test(integers_are_exact_and_wrap),
          cmocka_unit_test(unsigned_integers_use_their_top_bit),
          cmocka_unit_test(integer_division_rounds_as_each_op_says),
          cmocka_unit_test(pow_has_the_type_of_its_base), cmocka_unit_test(wide_shifts_are_defined),
          cmocka_unit_test(logic_and_comparisons), cmocka_unit_test(operands_broadcast),
          cmocka_unit_test(some_ops_take_any_number_of_operands),
          cmocka_unit_test(types_without_arithmetic_are_refused))

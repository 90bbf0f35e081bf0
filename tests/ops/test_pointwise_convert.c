#include "support/testing.h"

TEST(cast_truncates_wraps_and_tests_for_zero)
{
    assert_computes("y = Cast(f32[3]{1.9, -1.9, 300}) to=i8", "i8[3]{1, -1, 44}");
    assert_computes("y = Cast([-1,256]) to=u8", "u8[2]{255, 0}");
    assert_computes("y = Cast(f32[4]{0, -0.0, 0.25, nan}) to=bool", "bool[4]{false, false, true, true}");
    assert_computes("y = Cast([256,0]) to=bool", "bool[2]{true, false}");
    assert_computes("y = Cast(f32[2]{1e10, nan}) to=i32", "i32[2]{-2147483648, -2147483648}");
    assert_computes("y = CastLike(bool[2]{true, false}, f16[3]{0})", "f16[2]{1, 0}");
    assert_refuses("y = Cast(1.0) to=foreign", GOPT_UNSUPPORTED, "type foreign");
}

TEST(cast_keeps_all_64_bits)
{
    assert_computes("x = Cast(u64[]{9223372036854777856}) to=f64; y = Cast(x) to=u64",
                    "u64[]{9223372036854777856}");
    assert_computes("y = Cast(9007199254740993) to=u64", "u64[]{9007199254740993}");
    /* 2^60 + 2^36 + 1 is just past a tie that a double would land on. */
    assert_computes("x = Cast(1152921573326323713) to=f32; y = Cast(x) to=i64", "i64[]{1152921642045800448}");
}

TEST(complex_numbers_have_parts)
{
    assert_computes(
        "z = Complex(f32[2]{3, -4}, 4.0); c = Conj(z); a = Real(c); b = Imag(c); m = Abs(z); return a, b, m",
        "f32[2]{3, -4}; f32[2]{-4, -4}; f32[2]{5, 5.656854}");
    assert_computes(
        "z = Complex(f32[2]{1, 2}, 3.0); w = Cast(z) to=c128; a = Imag(w); b = Cast(w) to=i32; return a, b",
        "f64[2]{3, 3}; i32[2]{1, 2}");
    assert_computes("z = Cast([1,2]) to=c64; a = Real(z); b = Imag(z); return a, b",
                    "f32[2]{1, 2}; f32[2]{0, 0}");
    assert_computes("z = Complex(1.0, 2.0); c = Conj(z); w = Where(bool[2]{true, false}, z, c); y = Imag(w)",
                    "f32[2]{2, -2}");
    assert_refuses("z = Complex(1, 2)", GOPT_INVALID, "must be f32 or f64");
}

static void assert_complex(const char *node, const char *parts)
{
    assert_computes(arena_printf(test_arena(),
                                 "a = Complex(f32[2]{1, 3}, f32[2]{2, 4}); b = Complex(3.0, 4.0); z = %s; x "
                                 "= Real(z); y = Imag(z); return x, y",
                                 node),
                    parts);
}

TEST(complex_numbers_have_basic_arithmetic)
{
    assert_complex("Add(a, b)", "f32[2]{4, 6}; f32[2]{6, 8}");
    assert_complex("Sub(a, b)", "f32[2]{-2, 0}; f32[2]{-2, 0}");
    assert_complex("Mul(b, a)", "f32[2]{-5, -7}; f32[2]{10, 24}");
    assert_complex("Div(a, b)", "f32[2]{0.44, 1}; f32[2]{0.08, 0}");
    assert_complex("Neg(a)", "f32[2]{-1, -3}; f32[2]{-2, -4}");
    assert_complex("Square(a)", "f32[2]{-3, -7}; f32[2]{4, 24}");
    assert_computes("a = Complex(1.0, f32[2]{2, 3}); b = Complex(1.0, 2.0); e = Equal(a, b); n = NotEqual(a, "
                    "b); return e, n",
                    "bool[2]{true, false}; bool[2]{false, true}");
}

TEST(likes_fill)
{
    assert_computes("y = ZerosLike(f32[2]{nan, 1})", "f32[2]{0, 0}");
    assert_computes("y = OnesLike(bool[2]{false})", "bool[2]{true, true}");
}

TEST(a_vector_condition_picks_columns_in_where_and_rows_in_select)
{
    assert_computes("y = Where(bool[2]{true, false}, i32[2,2]{1, 2, 3, 4}, i32[]{0})",
                    "i32[2,2]{1, 0, 3, 0}");
    assert_computes("y = Select(bool[2]{true, false}, i32[2,2]{1, 2, 3, 4}, i32[2,2]{0})",
                    "i32[2,2]{1, 2, 0, 0}");
    assert_computes("y = Select(false, [1,2], [3,4])", "i64[2]{3, 4}");
    assert_computes("y = Select(bool[1,2]{false, true}, f64[1,2]{1}, f64[1,2]{2})", "f64[1,2]{2, 1}");
}

TEST(selection_refuses_what_does_not_fit)
{
    assert_refuses("y = Select(bool[3]{true}, f32[2,3]{1}, f32[2,3]{2})", GOPT_INVALID,
                   "does not fit the branches");
    assert_refuses("y = Select(bool[1]{true}, 1, 2)", GOPT_INVALID, "does not fit the branches");
    assert_refuses("y = Select(true, [1,2], [1])", GOPT_INVALID, "differ");
    assert_refuses("y = Where(1, 2, 3)", GOPT_INVALID, "must be bool");
}

TEST(quantize_rounds_to_even_and_saturates)
{
    assert_computes("y = Quantize(f32[5]{1, 3, 5, 1000, -1000}, 2.0, _, 1)", "u8[5]{0, 2, 2, 255, 0}");
    assert_computes("y = Quantize(f32[4]{1, 3, inf, -1000}, 2.0, i8[]{1}, 1)", "i8[4]{1, 3, 127, -128}");
    assert_computes("y = Quantize(f32[1]{-1e6}, 1.0, _, 1) to=i16", "i16[1]{-32768}");
    assert_computes("y = Quantize(f32[1]{0.35}, 0.1, _, 1)", "u8[1]{4}"); /* a tie only in f32 */
}

TEST(scales_go_by_axis_or_by_block)
{
    assert_computes("y = Quantize(f32[2,2]{8}, f32[2]{1, 2}, u8[2]{0, 10}, 0)", "u8[2,2]{8, 8, 14, 14}");
    assert_computes("y = Dequantize(u8[2,2]{8}, f16[2]{1, 2}, u8[2]{0, 10}, -1)", "f16[2,2]{8, -4, 8, -4}");
    assert_computes("y = Dequantize(i8[2,3]{1}, f32[2,2]{1, 2, 3, 4}, _, 1) block=2",
                    "f32[2,3]{1, 1, 2, 3, 3, 4}");
    assert_computes("y = Dequantize(i8[3,2]{1}, f32[2,2]{1, 2, 3, 4}, _, 0) block=2",
                    "f32[3,2]{1, 2, 1, 2, 3, 4}");
    assert_refuses("y = Dequantize(i8[2,3]{1}, f32[2]{1}, _, 1)", GOPT_INVALID, "the scale is f32[2]");
    assert_refuses("y = Dequantize(i8[2,5]{1}, f32[2,2]{1}, _, 1) block=2", GOPT_INVALID, "f32[2,3]");
    assert_refuses("y = Quantize(f32[3]{1}, 1.0, u8[2]{0}, 0)", GOPT_INVALID, "the zero point");
}

TEST(dynamic_quantization_spans_the_data_and_zero)
{
    assert_computes("y, s, z = DynamicQuantize(f32[3]{-102, 0, 408})",
                    "u8[3]{0, 51, 255}; f32[]{2}; u8[]{51}");
    assert_computes("y, s, z = DynamicQuantize(f32[2]{10, 510})", "u8[2]{5, 255}; f32[]{2}; u8[]{0}");
    assert_computes("y, s, z = DynamicQuantize(f32[2]{0})", "u8[2]{0, 0}; f32[]{1}; u8[]{0}");
}

RUN_TESTS(cmocka_unit_test(cast_truncates_wraps_and_tests_for_zero), cmocka_unit_test(cast_keeps_all_64_bits),
          cmocka_unit_test(complex_numbers_have_parts),
          cmocka_unit_test(complex_numbers_have_basic_arithmetic), cmocka_unit_test(likes_fill),
          cmocka_unit_test(a_vector_condition_picks_columns_in_where_and_rows_in_select),
          cmocka_unit_test(selection_refuses_what_does_not_fit),
          cmocka_unit_test(quantize_rounds_to_even_and_saturates),
          cmocka_unit_test(scales_go_by_axis_or_by_block),
          cmocka_unit_test(dynamic_quantization_spans_the_data_and_zero))

#include "support/testing.h"

TEST(a_convolution_pads_with_the_zero_point)
{
    assert_computes(
        "y = QuantizedConv(u8[1,1,3]{10, 12, 15}, i8[2,1,2]{1, 2, 4, 3}, u8[]{10}, i8[2]{0, 3}) pads=[1,0]",
        "i32[1,2,3]{0, 4, 12, 0, 0, 2}");
}

TEST(a_convolution_scales_each_channel_and_saturates)
{
    assert_computes(
        "y = QuantizedConv(u8[1,1,2]{3, 200}, i8[2,1,1]{1, -1}, u8[]{0}, i8[]{0}, 1.0, f32[2]{0.5, 2},"
        " 1.0, i8[]{1}, i32[2]{2, 0})",
        "i8[1,2,2]{3, 102, -5, -128}");
}

TEST(a_matrix_product_takes_parameters_by_row_and_by_column)
{
    assert_computes("y = QuantizedMatMul(u8[2,2]{1, 2, 3, 5}, u8[2,2]{1, 2, 3, 4}, u8[2]{0, 3}, u8[2]{1, 0})",
                    "i32[2,2]{4, 10, 4, 8}");
    assert_computes("y = QuantizedMatMul(u8[2,1]{2, 2}, u8[1,2]{10, 10}, _, _, f32[2]{1, 2}, f32[2]{1, 10}, "
                    "1.0, u8[]{5})",
                    "u8[2,2]{25, 205, 45, 255}");
    assert_refuses("y = QuantizedMatMul(i8[1,1]{20}, i8[1,1]{20}, _, _, 1.0, 1.0, 1.0, i8[]{0})",
                   GOPT_UNSUPPORTED, "beyond i8");
}

TEST(parameters_must_fit)
{
    assert_infers("x = Input : u8[N,3,8,8]; y = QuantizedConv(x, i8[4,3,3,3]{1})", "i32[N,4,6,6]");
    assert_refuses("y = QuantizedMatMul(u8[2,2]{1}, u8[2,2]{1}, u8[3]{1})", GOPT_INVALID,
                   "does not broadcast");
    assert_refuses("y = QuantizedMatMul(u8[2,2]{1}, u8[2,2]{1}, _, _, 1.0)", GOPT_INVALID, "go together");
    assert_refuses("y = QuantizedMatMul(i32[2,2]{1}, u8[2,2]{1})", GOPT_INVALID, "8 bits");
}

RUN_TESTS(cmocka_unit_test(a_convolution_pads_with_the_zero_point),
          cmocka_unit_test(a_convolution_scales_each_channel_and_saturates),
          cmocka_unit_test(a_matrix_product_takes_parameters_by_row_and_by_column),
          cmocka_unit_test(parameters_must_fit))

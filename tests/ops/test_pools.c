/* Pools and their gradients. The values are TensorFlow's and ONNX Runtime's. */
#include "support/testing.h"

#define NHWC "f32[1,3,4,1]{-2, 5, 1, -3, 4, 0, -4, 3, -1, -5, 2, -2}"
#define NCHW "f32[1,1,3,4]{-2, 5, 1, -3, 4, 0, -4, 3, -1, -5, 2, -2}"
#define LINE "f32[1,1,6]{-2, 5, 1, -3, 4, 0}"

TEST(max_pool_finds_values_and_places)
{
    assert_computes("y, i = MaxPool(" NHWC ", [1,2,3,1], [1,2,2,1]) layout=nhwc padding=same_upper",
                    "f32[1,2,2,1]{5, 3, 2, 2}; i64[1,2,2,1]{1, 7, 10, 10}");
    assert_computes("y, i = MaxPool(" NCHW ", [1,1,2,2], [1,1,2,2]) ceil_mode=1 column_major=1",
                    "f32[1,1,2,2]{5, 3, -1, 2}; i64[1,1,2,2]{3, 10, 2, 8}");
    assert_computes("y = MaxPool(" LINE ", [1,1,2], [1,1,1]) dilations=[3] pads=[1,0]",
                    "f32[1,1,4]{1, -2, 5, 1}");
    assert_computes("y = MaxPool(f32[1,1,1,4]{1, 4, 3, 2}, [1,1,1,2], [1,1,1,2]) layout=nhwc",
                    "f32[1,1,1,2]{4, 3}");
}

TEST(max_pool_skips_nan_and_keeps_every_bit)
{
    assert_computes("y = MaxPool(f32[1,1,4,1]{nan, 1, nan, -inf}, [1,1,2,1], [1,1,2,1]) layout=nhwc",
                    "f32[1,1,2,1]{1, -3.4028235e+38}");
    assert_computes("y = MaxPool(i64[1,1,2]{9007199254740992, 9007199254740993}, [1,1,2], [1,1,1])",
                    "i64[1,1,1]{9007199254740993}");
    assert_computes("y, i = MaxPool(u8[1,1,2]{0}, [1,1,2], [1,1,1])", "u8[1,1,1]{0}; i64[1,1,1]{0}");
    assert_computes("y = MaxPool(f32[2,0,2]{}, [1,1,2], [1,1,1])", "f32[2,0,1]{}");
    /* ONNX's text gives 0 stops here, and ONNX Runtime 1. */
    assert_infers("x = Input : f32[1,3,1]; y = MaxPool(x, [1,1,2], [1,1,2])", "f32[1,3,?]");
    assert_computes("y = MaxPool(f32[1,3,1]{1}, [1,1,2], [1,1,2])", "f32[1,3,0]{}");
}

TEST(averages_count_what_they_are_told)
{
    assert_computes("y = AvgPool(" NHWC ", [1,2,3,1], [1,2,2,1]) layout=nhwc padding=same_upper",
                    "f32[1,2,2,1]{0.666667, -0.75, -1.33333, 0}");
    assert_computes("y = AvgPool(" LINE ", [1,1,3], [1,1,2]) pads=[1,1] ceil_mode=1 count_padding=1",
                    "f32[1,1,4]{1, 1, 0.333333, 0}");
    assert_computes("y = LpPool(" LINE ", [1,1,3], [1,1,3]) p=3", "f32[1,1,2]{5.11723, 4.49794}");
}

TEST(global_pools_keep_the_channels)
{
    assert_computes("y = GlobalPool(f32[1,2,2]{nan, 1, -inf, -inf}) kind=max", "f32[1,2,1]{nan, -inf}");
    assert_computes("y = GlobalPool(f32[1,2,2]{1, -4, 3, 0}) layout=nhwc kind=average", "f32[1,1,2]{2, -2}");
    assert_computes("y = GlobalPool(f32[1,2,2]{1, -4, 3, 0}) layout=nhwc kind=max", "f32[1,1,2]{3, 0}");
    assert_computes("y = GlobalPool(f32[1,2,2]{1, -4, 3, 0}) layout=nhwc kind=lp", "f32[1,1,2]{3.162278, 4}");
    assert_computes("y = GlobalPool(f32[1,2,2]{1, -4, 3, 0})", "f32[1,2,1]{-1.5, 1.5}");
}

TEST(gradients_agree_with_tensorflow)
{
    assert_computes("dx = MaxPoolGrad(" NHWC ", [1,2,3,1], [1,2,2,1], f32[1,2,2,1]{5, 3, 2, 2}, "
                    "f32[1,2,2,1]{1, 2, 4, 8}) layout=nhwc padding=same_upper",
                    "f32[1,3,4,1]{0, 1, 0, 0, 0, 0, 0, 2, 0, 0, 12, 0}");
    assert_computes("dy = MaxPoolGradGrad(" NHWC
                    ", [1,2,3,1], [1,2,2,1], f32[1,2,2,1]{5, 3, 2, 2}, f32[1,3,4,1]{0, 1, 2, 3, 4, 5, 6, 7, "
                    "8, 9, 10, 11}) layout=nhwc padding=same_upper",
                    "f32[1,2,2,1]{1, 7, 10, 10}");
    assert_computes("dx = AvgPoolGrad(f32[1,2,2,1]{1, 2, 4, 8}, [1,2,3,1], [1,2,2,1], [1,3,4,1]) layout=nhwc "
                    "padding=same_upper",
                    "f32[1,3,4,1]{0.166667, 0.166667, 0.666667, 0.5, 0.166667, 0.166667, 0.666667, 0.5, "
                    "1.33333, 1.33333, 5.33333, 4}");
    assert_computes(
        "dx = MaxPoolGrad(f32[1,1,1,2]{3}, [1,1,1,2], [1,1,1,1], f32[1,1,1,1]{3}, f32[1,1,1,1]{5})",
        "f32[1,1,1,2]{5, 0}");
    assert_computes(
        "dx = MaxPoolGrad(f32[1,1,1,1,2]{3}, [1,1,1,1,2], [1,1,1,1,1], f32[1,1,1,1,1]{3}, f32[1,1,1,1,1]{5})",
        "f32[1,1,1,1,2]{5, 5}");
}

TEST(unpools_and_extracts_patches)
{
    assert_computes("y = MaxUnpool(f32[1,2,1]{7, 8}, [1,1,2], [1,1,2], i64[1,2,1]{1, 2})",
                    "f32[1,2,2]{0, 7, 8, 0}");
    assert_computes("y = MaxUnpool(f32[1,2,1]{7, 8}, [1,1,2], [1,1,2], i64[1,2,1]{1, 3}, [1,2,3])",
                    "f32[1,2,3]{0, 7, 0, 8, 0, 0}");
    assert_refuses("y = MaxUnpool(f32[1,2,1]{7, 8}, [1,1,2], [1,1,2], i64[1,2,1]{1, 2}, [1,2,3])",
                   GOPT_UNSUPPORTED, "outside its window");
    assert_refuses("y = MaxUnpool(f32[1,2,1]{7, 8}, [1,1,2], [1,1,2], i64[1,2,1]{1, 4})", GOPT_INVALID,
                   "index 4");
    assert_computes("y = ExtractPatches(f32[1,2,3,2]{-2, 5, 1, -3, 4, 0, -4, 3, -1, -5, 2, -2}, [1,2,2,1], "
                    "[1,2,2,1]) padding=same_upper",
                    "f32[1,1,2,8]{-2, 5, 1, -3, -4, 3, -1, -5, 4, 0, 0, 0, 2, -2, 0, 0}");
}

TEST(infers_without_the_image_or_the_window)
{
    assert_infers(
        "x = Input : f32[N,H,9,C]; y = AvgPool(x, [1,3,3,1], [1,1,2,1]) layout=nhwc padding=same_upper",
        "f32[N,H,5,C]");
    assert_infers("x = Input : f32[*]; y = MaxPool(x, [1,1,2], [1,1,2])", "f32[?,?,?]");
    assert_infers("x = Input : f32[N,8,8,3]; k = Input : i32[4]; y = MaxPool(x, k, [1,2,2,1]) layout=nhwc "
                  "padding=same_upper",
                  "f32[N,4,4,3]");
    assert_infers("x = Input : f32[N,C,H,W]; y = GlobalPool(x)", "f32[N,C,1,1]");
    assert_infers("x = Input : f32[1,1,2]; y = MaxPool(x, [1,1,1], [1,1,2]) ceil_mode=1", "f32[1,1,1]");
}

TEST(refuses_what_does_not_fit)
{
    assert_refuses("y = MaxPool(f32[2,1,2]{1}, [2,1,1], [1,1,1])", GOPT_UNSUPPORTED, "batch");
    assert_refuses("y = AvgPool(f32[1,2,2]{1}, [1,2,1], [1,2,1])", GOPT_UNSUPPORTED, "channels");
    assert_refuses("y = MaxPool(f32[1,1,2]{1}, [1,1,0], [1,1,1])", GOPT_INVALID, "out of range");
    assert_refuses("y = MaxPool(f32[1,1,2]{1}, [1,1,1], [1,1,0])", GOPT_INVALID, "out of range");
    assert_refuses("dx = AvgPoolGrad(f32[1,1,2]{1}, [1,1,2], [1,1,2], [1,1,9])", GOPT_INVALID,
                   "sizes differ");
    assert_refuses("dx = MaxPoolGrad(f32[1,1,2]{1}, [1,1,2], [1,1,2], f32[1,1,1]{1}, f32[1,1,2]{1})",
                   GOPT_INVALID, "operand 4");
}

RUN_TESTS(cmocka_unit_test(max_pool_finds_values_and_places),
          cmocka_unit_test(max_pool_skips_nan_and_keeps_every_bit),
          cmocka_unit_test(averages_count_what_they_are_told),
          cmocka_unit_test(global_pools_keep_the_channels), cmocka_unit_test(gradients_agree_with_tensorflow),
          cmocka_unit_test(unpools_and_extracts_patches),
          cmocka_unit_test(infers_without_the_image_or_the_window),
          cmocka_unit_test(refuses_what_does_not_fit))

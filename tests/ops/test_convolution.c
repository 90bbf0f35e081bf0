/* Convolution and its gradients. The values are TensorFlow's and ONNX Runtime's. */
#include "support/testing.h"

#define NHWC "f32[1,4,3,2]{-2, 5, 1, -3, 4, 0, -4, 3, -1, -5, 2, -2, 5, 1, -3, 4, 0, -4, 3, -1, -5, 2, -2, 5}"
#define HWIO "f32[2,2,2,1]{-2, 1, 4, -4, -1, 2, 5, -3}"
#define LINE "f32[1,4,5]{-2, 5, 1, -3, 4, 0, -4, 3, -1, -5, 2, -2, 5, 1, -3, 4, 0, -4, 3, -1}"

TEST(convolves_in_both_layouts)
{
    assert_computes("y = Conv(" NHWC ", " HWIO ") layout=nhwc filter=hwio strides=[2,2] padding=same_upper",
                    "f32[1,2,2,1]{45, -14, -73, 8}");
    assert_computes("y = Conv(f32[1,2,4,3]{-2, 1, 4, -4, -1, 2, 5, -3, 0, 3, -5, -2, 5, -3, 0, 3, -5, -2, 1, "
                    "4, -4, -1, 2, 5}, " HWIO ") filter=hwio strides=[2,2] padding=same_upper",
                    "f32[1,1,2,2]{45, -14, -73, 8}");
    assert_infers(
        "x = Input : f32[1,4,4,3]; w = Input : f32[1,1,?,2]; y = Conv(x, w) layout=nhwc filter=hwcm",
        "f32[1,4,4,?]");
    assert_infers("x = Input : f32[1,4,4,3]; w = Input : f32[*]; y = Conv(x, w) layout=nhwc filter=hwcm",
                  "f32[1,?,?,?]");
    assert_computes("y = Conv(" NHWC ", " HWIO ") layout=nhwc filter=hwcm",
                    "f32[1,3,2,2]{7, 38, 25, -7, -16, 13, 13, 23, -50, -23, 1, 9}");
    assert_computes("y = Conv(" NHWC
                    ", f32[1,1,1,4]{-2, 5, 1, -3}) layout=nhwc filter=hwio groups=0 strides=[3,3]",
                    "f32[1,2,1,4]{4, -10, 5, -15, -6, 15, -1, 3}");
}

TEST(convolves_one_to_three_axes)
{
    assert_computes(
        "y = Conv(" LINE
        ", f32[2,2,2]{-2, 1, 4, -4, -1, 2, 5, -3}, f32[2]{10, 20}) groups=2 dilations=[2] pads=[2,0]",
        "f32[1,2,5]{8, 31, 3, -15, 44, 12, 16, 60, 15, -8}");
    assert_computes("y = Conv(" LINE ", f32[2,2,2]{-2, 1, 4, -4, -1, 2, 5, -3}) groups=2 padding=same_lower",
                    "f32[1,2,5]{-2, 25, -37, 11, 26, -8, 14, 24, -32, 11}");
    assert_computes(
        "y = Conv(f32[1,1,2,2,3]{-2, 5, 1, -3, 4, 0, -4, 3, -1, -5, 2, -2}, f32[1,1,2,1,2]{-2, 1, 4, -4})",
        "f32[1,1,1,2,2]{-19, 7, -18, 8}");
}

TEST(convolves_any_type_and_empty_tensors)
{
    assert_computes("y = Conv(i32[1,1,3]{1, 2, 3}, i32[1,1,2]{10, 1})", "i32[1,1,2]{12, 23}");
    assert_computes("y = Conv(f16[1,1,3]{2048, 1, 1}, f16[1,1,3]{1})", "f16[1,1,1]{2050}");
    assert_computes("y = Conv(f32[0,1,3]{}, f32[2,1,2]{1})", "f32[0,2,2]{}");
    assert_computes("y = Conv(f32[1,0,3]{}, f32[1,0,2]{}, f32[1]{5})", "f32[1,1,2]{5, 5}");
}

TEST(gradients_agree_with_tensorflow)
{
    assert_computes("y = ConvTranspose(f32[1,2,2,1]{-2, 5, 1, -3}, " HWIO
                    ", _, [1,4,3,2]) layout=nhwc filter=hwio strides=[2,2] padding=same_upper",
                    "f32[1,4,3,2]{4, -2, -8, 8, -10, 5, 2, -4, -10, 6, -5, 10, -2, 1, 4, -4, 6, -3, -1, 2, "
                    "5, -3, 3, -6}");
    assert_computes("y = ConvTranspose(f32[1,1,2,2]{-2, 5, 1, -3}, " HWIO
                    ", _, [4,3]) filter=hwio strides=[2,2] padding=same_upper",
                    "f32[1,2,4,3]{4, -8, -10, 2, -10, -5, -2, 4, 6, -1, 5, 3, -2, 8, 5, -4, 6, 10, 1, -4, "
                    "-3, 2, -3, -6}");
    assert_computes(
        "y = ConvFilterGrad(" NHWC
        ", [2,2,2,1], f32[1,2,2,1]{-2, 5, 1, -3}) layout=nhwc filter=hwio strides=[2,2] padding=same_upper",
        "f32[2,2,2,1]{29, 3, -5, 10, 27, -32, -3, 12}");
    assert_computes("y = ConvFilterGrad(" NHWC
                    ", [1,2,2,2], f32[1,2,2,1]{-2, 5, 1, -3}) layout=nhwc strides=[2,2] padding=same_upper",
                    "f32[1,2,2,2]{29, -5, 27, -3, 3, 10, -32, 12}");
}

TEST(transposed_sizes_follow_onnx)
{
    assert_computes("y = ConvTranspose(f32[1,1,1]{2}, f32[1,1,2]{1, 3}) groups=0", "f32[1,1,2]{2, 6}");
    assert_computes("y = ConvTranspose(f32[1,2,2]{-2, 5, 1, -3}, f32[2,1,3]{-2, 1, 4, -4, -1, 2}, f32[2]{10, "
                    "20}) groups=2 strides=[2] pads=[1,0] output_padding=[1]",
                    "f32[1,2,5]{8, -8, 15, 30, 10, 19, 34, 23, 14, 20}");
    assert_computes("y = ConvTranspose(f32[1,2,2]{-2, 5, 1, -3}, f32[2,1,3]{-2, 1, 4, -4, -1, 2}) "
                    "strides=[2] padding=same_upper",
                    "f32[1,1,4]{0, -3, -4, 8}");
    assert_computes("y = ConvTranspose(f32[1,2,2]{-2, 5, 1, -3}, f32[2,1,3]{-2, 1, 4, -4, -1, 2}) "
                    "strides=[2] output_size=[4]",
                    "f32[1,1,4]{-3, -4, 8, 14}");
}

TEST(keeps_symbols_and_finds_the_rank)
{
    assert_infers(
        "x = Input : f32[N,H,W,3]; y = Conv(x, f32[3,3,3,8]{1}) layout=nhwc filter=hwio padding=same_upper",
        "f32[N,H,W,8]");
    assert_infers("x = Input : f32[N,3,H,9]; y = Conv(x, f32[8,3,3,3]{1}) pads=[1,1,1,1] strides=[1,2]",
                  "f32[N,8,H,5]");
    assert_infers("x = Input : f32[*]; y = Conv(x, f32[8,3,3]{1})", "f32[?,8,?]");
    assert_infers("x = Input : f32[*]; w = Input : f32[*]; y = Conv(x, w) spatial=2", "f32[?,?,?,?]");
    assert_infers("x = Input : f32[N,2,H]; y = ConvTranspose(x, f32[2,5,3]{1}) pads=[1,1]", "f32[N,5,H]");
    assert_infers("x = Input : f32[N,2,4]; s = Input : i32[3]; y = ConvTranspose(x, f32[2,5,3]{1}, _, s)",
                  "f32[N,5,?]");
}

TEST(refuses_what_does_not_fit)
{
    assert_refuses("y = Conv(f32[1,2,4]{1}, f32[1,3,2]{1})", GOPT_INVALID, "input channels differ");
    assert_refuses("y = Conv(f32[1,2,4]{1}, f32[1,3,2]{1}) groups=0", GOPT_INVALID, "do not split");
    assert_refuses("y = Conv(f32[1,2,4]{1}, f32[3,1,2]{1}) groups=2", GOPT_INVALID, "do not split");
    assert_refuses("y = Conv(f32[1,2,4]{1}, f32[1,2,2,2]{1})", GOPT_INVALID, "ranks differ");
    assert_refuses("y = Conv(f32[1,2,4]{1}, f32[1,2,6]{1})", GOPT_INVALID, "does not fit");
    assert_refuses("y = Conv(f32[1,2,4]{1}, f32[1,2,2]{1}, f32[2]{1})", GOPT_INVALID, "operand 2");
    assert_refuses("y = Conv(f32[1,2,4]{1}, f32[1,2,2]{1}) strides=[0]", GOPT_INVALID, "out of range");
    assert_refuses("y = Conv(f32[1,2,4]{1}, f32[1,2,2]{1}) pads=[1]", GOPT_INVALID, "entries");
    assert_refuses("y = Conv(f32[1,2,4]{1}, f32[1,2,2]{1}) dilations=[9223372036854775807]", GOPT_INVALID,
                   "out of range");
    assert_refuses("y = Conv(f32[1,2,4]{1}, f64[1,2,2]{1})", GOPT_INVALID, "mix");
    assert_refuses("y = ConvTranspose(f32[1,1,4]{1}, f32[1,1,2]{1}, _, [1,1,9])", GOPT_INVALID,
                   "sizes differ");
    assert_refuses("y = Conv(f32[1,1,1,1,1,1]{1}, f32[1,1,1,1,1,1]{1})", GOPT_UNSUPPORTED, "over 3 axes");
}

RUN_TESTS(cmocka_unit_test(convolves_in_both_layouts), cmocka_unit_test(convolves_one_to_three_axes),
          cmocka_unit_test(convolves_any_type_and_empty_tensors),
          cmocka_unit_test(gradients_agree_with_tensorflow), cmocka_unit_test(transposed_sizes_follow_onnx),
          cmocka_unit_test(keeps_symbols_and_finds_the_rank), cmocka_unit_test(refuses_what_does_not_fit))

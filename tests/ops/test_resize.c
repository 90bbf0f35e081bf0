/* Resizing and sampling. The values are TensorFlow's and ONNX Runtime's. */
#include "support/testing.h"

#define ROW "f32[1,5]{1, 4, -2, 8, 3}"
#define NHWC "f32[1,2,3,1]{1, 4, -2, 8, 3, 0}"
#define NCHW "f32[1,1,2,3]{1, 4, -2, 8, 3, 0}"
#define GRID "f32[1,1,3,2]{0.25, -0.25, -1.5, 0.75, 0.875, 1.25}"

TEST(every_coordinate_mode)
{
    assert_computes("y = Resize(" ROW ", _, f32[2]{1, 0.7}) mode=linear coordinates=half_pixel",
                    "f32[1,3]{1.64286, 0.142858, 7.64286}");
    assert_computes("y = Resize(" ROW ", _, f32[2]{1, 0.7}) mode=linear coordinates=half_pixel_symmetric",
                    "f32[1,3]{2.71429, -2, 5.85714}");
    assert_computes("y = Resize(" ROW ", _, f32[2]{1, 0.7}) mode=linear coordinates=asymmetric",
                    "f32[1,3]{1, 1.42857, 6.57143}");
    assert_computes("y = Resize(" ROW ", _, f32[2]{1, 0.7}) mode=linear coordinates=tf_half_pixel_for_nn",
                    "f32[1,3]{3.14286, -0.571429, 5.14286}");
    assert_computes("y = Resize(" ROW ", _, _, [1,4]) mode=linear coordinates=align_corners",
                    "f32[1,4]{1, 2, 4.66667, 3}");
    assert_computes("y = Resize(" ROW ", _, _, [1,1]) mode=linear coordinates=pytorch_half_pixel",
                    "f32[1,1]{1}");
    assert_computes(
        "y = Resize(" ROW
        ", f32[4]{0, 0.25, 1, 1.25}, _, [1,4]) mode=linear coordinates=tf_crop_and_resize extrapolation=9.5",
        "f32[1,4]{4, 1.33333, 4.66667, 9.5}");
}

TEST(every_rounding)
{
    assert_computes(
        "y = Resize(f32[1,2]{1, 2}, _, f32[2]{1, 4}) coordinates=asymmetric rounding=round_prefer_floor",
        "f32[1,8]{1, 1, 1, 2, 2, 2, 2, 2}");
    assert_computes(
        "y = Resize(f32[1,2]{1, 2}, _, f32[2]{1, 4}) coordinates=asymmetric rounding=round_prefer_ceil",
        "f32[1,8]{1, 1, 2, 2, 2, 2, 2, 2}");
    assert_computes("y = Resize(f32[1,2]{1, 2}, _, f32[2]{1, 4}) coordinates=asymmetric rounding=floor",
                    "f32[1,8]{1, 1, 1, 1, 2, 2, 2, 2}");
    assert_computes("y = Resize(f32[1,2]{1, 2}, _, f32[2]{1, 4}) coordinates=asymmetric rounding=ceil",
                    "f32[1,8]{1, 2, 2, 2, 2, 2, 2, 2}");
    assert_computes("y = Resize(bool[2]{true, false}, _, _, [4])", "bool[4]{true, true, false, false}");
}

TEST(filters_and_their_edges)
{
    assert_computes("y = Resize(" ROW ", _, f32[2]{1, 1.4}) mode=cubic",
                    "f32[1,7]{0.763847, 3.37026, 2.30758, -2, 5.64577, 6.95044, 2.60641}");
    assert_computes("y = Resize(" ROW ", _, f32[2]{1, 1.4}) mode=cubic cubic_a=-0.5 exclude_outside=1",
                    "f32[1,7]{0.825243, 3.07756, 2.47522, -2, 5.76968, 6.4626, 2.70874}");
    assert_computes("y = Resize(" ROW ", _, f32[2]{1, 0.4}) mode=linear antialias=1", "f32[1,2]{1.76, 3.84}");
    assert_computes("y = Resize(" ROW ", _, f32[2]{1, 0.6}) mode=cubic antialias=1",
                    "f32[1,3]{1.99759, 1.80952, 5.1253}");
    assert_computes("y = Resize(u8[1,2]{0, 255}, _, f32[2]{1, 2}) mode=linear", "u8[1,4]{0, 63, 191, 255}");
    assert_computes("y = Resize(u8[2]{0, 255}, _, _, [4]) mode=cubic", "u8[4]{0, 58, 197, 255}");
}

TEST(sizes_follow_axes_and_aspect)
{
    assert_infers("x = Input : f32[N,C,4,6]; y = Resize(x, _, f32[2]{0.5, 2}, _, [-1,2])", "f32[N,C,8,3]");
    assert_infers("x = Input : f32[N,10]; y = Resize(x, f32[0]{}, f32[2]{1, 0.7})", "f32[N,7]");
    assert_infers("x = Input : f32[4,6]; y = Resize(x, _, f32[0]{}, [3,3]) aspect=not_larger", "f32[2,3]");
    assert_infers("x = Input : f32[4,6]; y = Resize(x, _, _, [3,3]) aspect=not_smaller", "f32[3,5]");
    assert_infers("x = Input : f32[N,4]; s = Input : f32[1]; y = Resize(x, _, s, _, [1])", "f32[N,?]");
    assert_infers("x = Input : u8[*]; y = ResizeImage(x, [4,5]) mode=linear", "f32[?,4,5,?]");
}

TEST(resizes_as_tensorflow_does)
{
    assert_computes("y = ResizeImage(" NHWC ", [1,5]) mode=nearest", "f32[1,1,5,1]{1, 1, 4, 4, -2}");
    assert_computes("y = ResizeImage(" NHWC ", [1,5]) mode=nearest align_corners=1",
                    "f32[1,1,5,1]{1, 4, 4, -2, -2}");
    assert_computes("y = ResizeImage(" NHWC ", [1,5]) mode=nearest half_pixel=1",
                    "f32[1,1,5,1]{8, 8, 3, 0, 0}");
    assert_computes("y = ResizeImage(" NHWC ", [1,5]) mode=linear", "f32[1,1,5,1]{1, 2.8, 2.8, -0.8, -2}");
    assert_computes("y = ResizeImage(" NHWC ", [1,5]) mode=linear align_corners=1",
                    "f32[1,1,5,1]{1, 2.5, 4, 1, -2}");
    assert_computes("y = ResizeImage(" NHWC ", [1,5]) mode=linear half_pixel=1",
                    "f32[1,1,5,1]{4.5, 4.1, 3.5, 0.799999, -1}");
    assert_computes("y = ResizeImage(" NHWC ", [1,5]) mode=cubic",
                    "f32[1,1,5,1]{1, 3.48249, 3.23098, -0.870717, -2.64779}");
    assert_computes("y = ResizeImage(" NHWC ", [1,5]) mode=cubic align_corners=1",
                    "f32[1,1,5,1]{1, 3.0625, 4, 1.28125, -2}");
    assert_computes("y = ResizeImage(" NHWC ", [1,5]) mode=cubic half_pixel=1",
                    "f32[1,1,5,1]{4.57553, 4.35056, 3.5, 0.535558, -1.33986}");
    assert_computes("y = ResizeImage(" NCHW ", [3,2]) layout=nchw mode=linear",
                    "f32[1,1,3,2]{1, 1, 5.66667, 1.33333, 8, 1.5}");
}

TEST(samples_on_a_grid)
{
    assert_computes("y = GridSample(" NCHW ", " GRID ") mode=linear padding=zeros",
                    "f32[1,1,1,3]{1.78125, 0, 0}");
    assert_computes("y = GridSample(" NCHW ", " GRID ") mode=linear padding=border align_corners=1",
                    "f32[1,1,1,3]{2.40625, 7.125, 0.375}");
    assert_computes("y = GridSample(" NCHW ", " GRID ") mode=linear padding=reflection",
                    "f32[1,1,1,3]{1.78125, 6.75, 0}");
    assert_computes("y = GridSample(" NCHW ", " GRID ") mode=nearest padding=zeros", "f32[1,1,1,3]{4, 0, 0}");
    assert_computes("y = GridSample(" NCHW ", " GRID ") mode=nearest padding=reflection align_corners=1",
                    "f32[1,1,1,3]{4, 8, 0}");
    assert_computes("y = GridSample(" NCHW ", " GRID ") mode=cubic padding=zeros align_corners=1",
                    "f32[1,1,1,3]{2.92792, 4.34766, 0.360279}");
    assert_computes("y = GridSample(" NCHW ", " GRID ") mode=cubic padding=reflection",
                    "f32[1,1,1,3]{1.98672, 7.68732, -0.134171}");
    assert_infers("x = Input : f32[N,C,4,4]; g = Input : f32[?,H,W,2]; y = GridSample(x, g)", "f32[N,C,H,W]");
}

TEST(pools_boxes)
{
    assert_computes("y = RoiAlign(" NCHW ", f32[1,4]{0.5, 0, 6, 3}, [0]) width=2 scale=0.5",
                    "f32[1,1,1,2]{3.40625, -0.0302734}");
    assert_computes("y = RoiAlign(" NCHW
                    ", f32[1,4]{0.5, 0, 6, 3}, [0]) width=2 kind=max samples=2 output_half_pixel=1",
                    "f32[1,1,1,2]{1.82812, 0}");
}

TEST(refuses_what_does_not_fit)
{
    assert_refuses("y = Resize(f32[2]{1}, _, f32[1]{0})", GOPT_INVALID, "scale");
    assert_refuses("y = Resize(f32[2]{1}, _, f32[1]{nan})", GOPT_INVALID, "scale");
    assert_refuses("y = Resize(f32[2]{1}, _, f32[1]{1e30})", GOPT_INVALID, "scale");
    assert_refuses("y = Resize(f32[2]{1}, _, f32[2]{1})", GOPT_INVALID, "operand 2");
    assert_refuses("y = Resize(f32[2]{1}, _, f32[1]{2}, [4])", GOPT_INVALID, "either");
    assert_refuses("y = Resize(f32[2]{1}, _, _, [-1])", GOPT_INVALID, "cannot be resized");
    assert_refuses("y = Resize(f32[2]{1}, _, _, [4]) mode=area", GOPT_INVALID, "unknown mode");
    assert_refuses("y = ResizeImage(f32[1,0,1,1]{}, [2,2])", GOPT_INVALID, "cannot be resized");
    assert_refuses("y = GridSample(" NCHW ", f32[1,1,1,3]{0})", GOPT_INVALID, "operand 1");
    assert_refuses("y = RoiAlign(" NCHW ", f32[1,4]{0}, [1])", GOPT_INVALID, "outside a batch");
    assert_refuses("y = RoiAlign(" NCHW ", f32[1,4]{0, 0, 1e30, 1}, [0])", GOPT_INVALID, "too many samples");
}

RUN_TESTS(cmocka_unit_test(every_coordinate_mode), cmocka_unit_test(every_rounding),
          cmocka_unit_test(filters_and_their_edges), cmocka_unit_test(sizes_follow_axes_and_aspect),
          cmocka_unit_test(resizes_as_tensorflow_does), cmocka_unit_test(samples_on_a_grid),
          cmocka_unit_test(pools_boxes), cmocka_unit_test(refuses_what_does_not_fit))

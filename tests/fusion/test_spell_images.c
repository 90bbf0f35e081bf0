#include "support/recognition.h"

/* Weights enough for a filter to grow. */
#define BALLAST "big = Const(f64[8192]{1}); "
#define UPSAMPLED(channels, scales, how)                                                                     \
    "x = Input : f32[1," channels ",3,4]; u = Resize(x, _, f32[4]{1, 1, " scales "}) " how "; "
#define FLOORS "coordinates=asymmetric rounding=floor"
#define CONV "y = Conv(u, f32[2,64,3,3]{random 1}, f32[2]{random 2}) "

#define SEQUENCE                                                                                             \
    "x = Input : f32[2,3,12]; c = Conv(x, f32[4,3,3]{random 1}) pads=[1,2] strides=[2] dilations=[2]; "

TEST(upsampling_goes_into_a_convolution)
{
    assert_ops_become(FOR_ONNX(13), BALLAST UPSAMPLED("64", "2, 2", FLOORS) CONV "pads=[1,1,1,1]",
                      "ConvTranspose");
    assert_ops_become(FOR_ONNX(13), BALLAST UPSAMPLED("64", "2, 3", "") CONV "pads=[0,1,2,0]",
                      "ConvTranspose");
}

TEST(upsampling_that_stays)
{
    assert_unrecognized(FOR_ONNX(13), UPSAMPLED("64", "2, 2", FLOORS) CONV, NULL);
    assert_unrecognized(FOR_ONNX(13), BALLAST UPSAMPLED("64", "2, 2", "mode=linear") CONV, NULL);
    assert_unrecognized(FOR_ONNX(13), BALLAST UPSAMPLED("64", "2, 2", "rounding=floor") CONV, NULL);
    assert_unrecognized(FOR_ONNX(13), BALLAST UPSAMPLED("64", "2.5, 2", FLOORS) CONV, NULL);
    assert_unrecognized(FOR_ONNX(13), BALLAST UPSAMPLED("64", "2, 2", FLOORS) CONV "strides=[2,1]", NULL);
    assert_unrecognized(FOR_ONNX(13), BALLAST UPSAMPLED("64", "2, 2", FLOORS) CONV "pads=[3,0,0,0]", NULL);
    assert_unrecognized(FOR_ONNX(13), BALLAST UPSAMPLED("64", "2, 2", FLOORS) CONV "; return y, u", NULL);
    assert_unrecognized(FOR_ONNX(13), BALLAST UPSAMPLED("8", "2, 2", FLOORS) "y = Conv(u, f32[2,8,3,3]{1})",
                        NULL);
}

TEST(a_spatial_mean_is_a_global_pool)
{
    assert_ops_become(FOR_ONNX(13), "x = Input : f32[2,3,4,5]; y = ReduceMean(x, [-1,2]) keep_dims=1",
                      "GlobalPool");
    assert_ops_become(FOR_ONNX(13), "x = Input : f32[2,3,4,5]; y = ReduceMean(x, [2,3])",
                      "GlobalPool Flatten");
    assert_unrecognized(FOR_ONNX(13), "x = Input : f32[2,3,4,5]; y = ReduceMean(x, [1,2])", NULL);
    assert_unrecognized(FOR_ONNX(13), "x = Input : f32[2,3,0,5]; y = ReduceMean(x, [2,3])", NULL);
}

TEST(sequences_run_as_images)
{
    assert_ops_become(FOR_ONNX(13),
                      SEQUENCE
                      "r = Relu(c); m = Mul(r, f32[4,1]{random 2}); a = Add(m, c); "
                      "p = MaxPool(a, [1,1,2], [1,1,2]) pads=[1,0]; y = Conv(p, f32[2,4,1]{random 3})",
                      "Unsqueeze Conv Relu Mul Add MaxPool Conv Squeeze");
    assert_ops_become(FOR_ONNX(13), SEQUENCE "z = Input : f32[2,4,6]; y = Add(c, z)",
                      "Unsqueeze Conv Squeeze Add");
    assert_unrecognized(FOR_TENSORFLOW, SEQUENCE, NULL);
}

TEST(upsampling_takes_one_form)
{
    assert_prints(assert_ops_become(FOR_ONNX(13),
                                    "x = Input : f32[1,2,3,4]; y = Resize(x, _, _, [1,2,6,12]) "
                                    "coordinates=tf_half_pixel_for_nn rounding=floor",
                                    "Resize"),
                  "x = Input : f32[1,2,3,4]; y = Resize(x, _, f32[4]{1,1,2,3}) " FLOORS "; return y");
    assert_unrecognized(FOR_ONNX(13), "x = Input : f32[1,2,3,4]; y = Resize(x, _, _, [1,2,6,10])", NULL);
}

TEST(a_mean_of_the_channels_is_a_product)
{
    assert_ops_become(FOR_ONNX(13), "x = Input : f32[N,3,8,9]; y = ReduceMean(x, [1]) keep_dims=1",
                      "Reshape MatMul Reshape");
    assert_unrecognized(FOR_ONNX(13), "x = Input : f32[2,3,H,9]; y = ReduceMean(x, [1]) keep_dims=1", NULL);
    assert_unrecognized(FOR_ONNX(13), "x = Input : f32[0,3,8,9]; y = ReduceMean(x, [1]) keep_dims=1", NULL);
    assert_unrecognized(FOR_ONNX(13),
                        "x = Input : f32[1,3,8,9]; m = ReduceMean(x, [1]) keep_dims=1; y = Cast(m) to=u8",
                        NULL);
}

RUN_TESTS(cmocka_unit_test(a_mean_of_the_channels_is_a_product), cmocka_unit_test(upsampling_takes_one_form),
          cmocka_unit_test(upsampling_goes_into_a_convolution), cmocka_unit_test(upsampling_that_stays),
          cmocka_unit_test(a_spatial_mean_is_a_global_pool), cmocka_unit_test(sequences_run_as_images))

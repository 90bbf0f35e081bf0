#include "support/fusing.h"

#define IMAGE "x = Input : f32[2,2,6,6]; "
#define PADDED IMAGE "p = Pad(x, [0,0,1,1, 0,0,1,1]); "
#define FILTER "f32[3,2,3,3]{random 1}"
#define WINDOW "[1,1,3,3], [1,1,2,2]"

#define LAST_IMAGE "x = Input : f32[2,8,6,2]; "
#define LAST_CONV(x) "Conv(" x ", f32[3,3,2,3]{random 1}) layout=nhwc filter=hwio"

static const char *printed(Format runtime, const char *text)
{
    return model_print(fused(runtime, text), test_arena(), PRINT_BARE);
}

TEST(a_pad_joins_the_convolutions_own)
{
    assert_prints(fused(FORMAT_ONNX, IMAGE
                        "p = Pad(x, [1,2, 3,4], 0.0, [-1,2]); y = Conv(p, f32[1,2,2,2]{1}) pads=[1,0,0,1]"),
                  "x = Input : f32[2,2,6,6]\n y = Conv(x, f32[1,2,2,2]{1}) pads=[3,1,4,4] padding=explicit\n "
                  "return y\n");
    assert_fuses_to(FORMAT_ONNX, PADDED "y = Conv(p, " FILTER ") padding=same_lower strides=[2,2]", "Conv");
    assert_fuses_to(FORMAT_ONNX,
                    PADDED "y = Conv(p, " FILTER "); z = Conv(p, " FILTER ") dilations=[2,2]; return y, z",
                    "Conv Conv");
    assert_fuses_to(FORMAT_ONNX, PADDED "y = Conv(p, " FILTER "); return y, p", "Pad Conv");
    assert_fuses_to(FORMAT_ONNX,
                    LAST_IMAGE
                    "p = Pad(x, [0,1,2,0, 0,3,0,0]); t = Transpose(p, [0,3,1,2]); y = Conv(t, " FILTER ")",
                    "Transpose Conv");
}

TEST(a_pad_must_add_zeros_around_the_image)
{
    const char *text = IMAGE "n = Input : i64[8]; p = Pad(x, %s; y = Conv(p, " FILTER ")";
    assert_declines(FORMAT_ONNX, TEXT(text, "[0,0,1,1, 0,0,1,1], 1.0)"), "not zero");
    assert_declines(FORMAT_ONNX, TEXT(text, "[0,0,1,1, 0,0,1,1]) mode=reflect"), "repeats");
    assert_declines(FORMAT_ONNX, TEXT(text, "[0,0,1,-1, 0,0,1,1])"), "crops");
    assert_declines(FORMAT_ONNX, TEXT(text, "[1,0,1,1, 0,0,1,1])"), "images or channels");
    assert_declines(FORMAT_ONNX, TEXT(text, "n)"), "run time");
    assert_declines(FORMAT_ONNX, PADDED "y = ConvTranspose(p, f32[2,2,3,3]{1})", "");
}

TEST(tensorflow_gets_padding_that_it_can_run)
{
    const char *plane = "x = Input : f32[2,%s,6,2]; p = Pad(x, i32[4,2]{0,0, 0,1, 0,1, 0,0}); y = " LAST_CONV(
        "p") " strides=[2,2]";
    assert_contains(printed(FORMAT_TENSORFLOW, TEXT(plane, "8")), "padding=same_upper");
    assert_contains(printed(FORMAT_TENSORFLOW, TEXT(plane, "7")), "padding=explicit pads=[0,0,1,1]");
    assert_contains(printed(FORMAT_TENSORFLOW, TEXT(plane, "H")), "padding=explicit pads=[0,0,1,1]");
    const char *cube = "x = Input : f32[1,1,4,4,4]; p = Pad(x, [0,0,1,1,%d, 0,0,1,1,1]); y = Conv(p, "
                       "f32[2,1,3,3,3]{random 1})";
    assert_fuses_to(FORMAT_TENSORFLOW, TEXT(cube, 1), "Conv");
    assert_declines(FORMAT_TENSORFLOW, TEXT(cube, 2), "no explicit padding");
    assert_declines(FORMAT_TENSORFLOW, PADDED "y = AvgPool(p, " WINDOW ")", "does not count padding");
}

TEST(a_pool_takes_padding_only_where_that_is_exact)
{
    const char *rectified = IMAGE "r = %s; p = Pad(r, [0,0,1,1, 0,0,1,%d]); y%s = MaxPool(p, " WINDOW ")%s";
    assert_fuses_to(FORMAT_ONNX, TEXT(rectified, "Relu(x)", 1, "", ""), "Relu MaxPool");
    assert_fuses_to(FORMAT_ONNX, TEXT(rectified, "Clip(x, 0.0, 6.0)", 1, "", ""), "Clip MaxPool");
    assert_fuses_to(FORMAT_ONNX,
                    IMAGE "p = Pad(x, [0,0,1,1, 0,0,1,1], f32[]{-inf}); y = MaxPool(p, " WINDOW ")",
                    "MaxPool");
    assert_declines(FORMAT_ONNX, TEXT(rectified, "Clip(x, -1.0, 6.0)", 1, "", ""), "could be the maximum");
    assert_declines(FORMAT_ONNX, PADDED "y = MaxPool(p, " WINDOW ")", "could be the maximum");
    assert_declines(FORMAT_ONNX, TEXT(rectified, "Relu(x)", 3, "", ""), "nothing but padding");
    assert_declines(FORMAT_ONNX, TEXT(rectified, "Relu(x)", 1, "", " ceil_mode=1"), "last window");
    assert_declines(FORMAT_ONNX, TEXT(rectified, "Relu(x)", 1, ", i", ""), "indices");

    assert_fuses_to(FORMAT_ONNX, PADDED "y = AvgPool(p, " WINDOW ")", "AvgPool");
    assert_fuses_to(FORMAT_ONNX, PADDED "y = AvgPool(p, " WINDOW ") pads=[1,0,1,0] count_padding=1",
                    "AvgPool");
    assert_declines(FORMAT_ONNX, PADDED "y = AvgPool(p, " WINDOW ") pads=[1,0,1,0]", "its own padding");
    assert_declines(FORMAT_ONNX,
                    "x = Input : f32[1,2,6,6]; p = Pad(x, [0,0,0,0, 0,0,1,1]); y = AvgPool(p, " WINDOW ")",
                    "wider at the end");
}

#define SPLIT LAST_IMAGE "s = SpaceToBatch(x, [2,3], i32[2,2]{2,4, 3,3}); "
#define JOIN(x) "y = BatchToSpace(" x ", [2,3], i32[2,2]{0,2, 0,0})"

TEST(blocks_become_dilations)
{
    const char *plain = SPLIT "c = " LAST_CONV("s") "; " JOIN("c");
    assert_contains(printed(FORMAT_ONNX, plain), "padding=explicit pads=[2,3,2,3] dilations=[2,3]");
    assert_contains(printed(FORMAT_TENSORFLOW, plain), "padding=same_upper pads=[] dilations=[2,3]");
    assert_fuses_to(FORMAT_TENSORFLOW,
                    SPLIT "c = " LAST_CONV(
                        "s") "; b = BiasAdd(c, f32[3]{1,2,3}); r = PRelu(b, f32[3]{random 2}); " JOIN("r"),
                    "Conv BiasAdd PRelu");
    assert_fuses_to(FORMAT_ONNX,
                    SPLIT "c = " LAST_CONV("s") " padding=same_upper dilations=[2,1]; " JOIN(
                        "c") "; z = Mul(y, f32[3]{1,2,3})",
                    "Conv");
    assert_fuses_to(FORMAT_TENSORFLOW,
                    SPLIT "t = Transpose(s, [0,3,1,2]); c = Conv(t, " FILTER
                          "); u = Transpose(c, [0,2,3,1]); " JOIN("u"),
                    "Transpose Conv Transpose");
    assert_fuses_to(FORMAT_TENSORFLOW,
                    "x = Input : f32[2,9,2]; s = SpaceToBatch(x, [2], i32[1,2]{4,1}); u = Unsqueeze(s, [-3]);"
                    "c = Conv(u, f32[1,3,2,3]{random 1}) layout=nhwc filter=hwio; q = Squeeze(c, [1]);"
                    "y = BatchToSpace(q, [2], i32[1,2]{0,1})",
                    "Unsqueeze Conv Squeeze");
}

TEST(tf2onnx_spells_blocks_with_the_batch_as_channels)
{
    const char *text =
        "x = Input : f32[N,2,7,6]; a = Transpose(x, [1,0,2,3]); p = Pad(a, [0,0,2,2, 0,0,3,2]);"
        "s = SpaceToDepth(p) block=2; t = Transpose(s, [1,0,2,3]); c = Conv(t, " FILTER ");"
        "b = Add(c, f32[3,1,1]{1,2,3}); u = Transpose(b, [1,0,2,3]); d = DepthToSpace(u) block=2 %s;"
        "e = Slice(d, [0,0], [-1,2147483647], [2,3]); y = Transpose(e, [1,0,2,3])";
    assert_fuses_to(FORMAT_ONNX, TEXT(text, ""), "Transpose Transpose Conv Transpose Transpose");
    assert_contains(printed(FORMAT_ONNX, TEXT(text, "")), "pads=[2,2,2,2] dilations=[2,2]");
    assert_contains(printed(FORMAT_ONNX, TEXT(text, "depth_first=1")), "SpaceToDepth");
    assert_declines(
        FORMAT_ONNX,
        IMAGE "s = SpaceToDepth(x) block=2; c = Conv(s, f32[4,8,1,1]{1}); y = DepthToSpace(c) block=2", "");
}

TEST(blocks_stay_unless_they_are_a_dilation)
{
    const char *text = SPLIT "c = " LAST_CONV("s") " %s; y = BatchToSpace(c, %s)%s";
    assert_declines(FORMAT_ONNX, TEXT(text, "strides=[2,1]", "[2,3], i32[2,2]{0}", ""), "strides");
    assert_declines(FORMAT_ONNX, TEXT(text, "", "[3,2], i32[2,2]{0}", ""), "blocks differ");
    assert_declines(FORMAT_ONNX, TEXT(text, "", "[2,3], i32[2,2]{3,0, 0,0}", ""), "more is cropped");
    assert_declines(FORMAT_ONNX, TEXT(text, "", "[2,3], i32[2,2]{0}", "; return y, c"), "needed before");
    assert_declines(FORMAT_ONNX, SPLIT "c = " LAST_CONV("s") "; m = Mul(c, f32[2,1]{1,2}); " JOIN("m"),
                    "needed before");
    assert_declines(FORMAT_ONNX,
                    SPLIT "n = Input : i32[2,2]; c = " LAST_CONV("s") "; y = BatchToSpace(c, [2,3], n)",
                    "run time");
    assert_declines(FORMAT_ONNX,
                    LAST_IMAGE "s = SpaceToBatch(x, [2,2], i32[2,2]{0}); c = " LAST_CONV(
                        "s") "; t = Transpose(c, [0,2,1,3]);"
                             "y = BatchToSpace(t, [2,2], i32[2,2]{0})",
                    "blocks differ");
    assert_declines(FORMAT_TENSORFLOW,
                    SPLIT "c = Conv(s, f32[3,3,2,1]{1}) layout=nhwc filter=hwcm; " JOIN("c"),
                    "does not dilate");
}

#define ROW                                                                                                  \
    "x = Input : f32[N,2,9]; u = Unsqueeze(x, [2]); c = Conv(u, f32[2,2,1,3]{random 1}); q = Squeeze(c, "    \
    "[-2]); "

TEST(layers_on_rows_stay_images_from_the_first_to_the_last)
{
    assert_fuses_to(FORMAT_ONNX,
                    ROW
                    "r = PRelu(q, f32[2,1]{0.25,0.5}); p = Pad(r, [0,0,2, 0,0,0]); v = Unsqueeze(p, [2]);"
                    "d = Conv(v, f32[2,2,1,3]{random 2}); s = Squeeze(d, [2]); a = Add(s, r); y = Relu(a)",
                    "Unsqueeze Conv PRelu Conv Add Relu Squeeze");
    assert_fuses_to(FORMAT_ONNX, ROW "y = Max(q, f32[7]{random 3})", "Unsqueeze Conv Max Squeeze");
    assert_declines(FORMAT_ONNX, ROW "z = Input : f32[N,2,7]; y = Add(q, z)", "");
    assert_declines(FORMAT_ONNX, ROW "y = Unsqueeze(q, [3])", "");
    assert_declines(FORMAT_ONNX, "x = Input : f32[1,2,1,9]; q = Squeeze(x, [2]); y = Relu(q)", "");
}

RUN_TESTS(cmocka_unit_test(a_pad_joins_the_convolutions_own),
          cmocka_unit_test(a_pad_must_add_zeros_around_the_image),
          cmocka_unit_test(tensorflow_gets_padding_that_it_can_run),
          cmocka_unit_test(a_pool_takes_padding_only_where_that_is_exact),
          cmocka_unit_test(blocks_become_dilations),
          cmocka_unit_test(tf2onnx_spells_blocks_with_the_batch_as_channels),
          cmocka_unit_test(blocks_stay_unless_they_are_a_dilation),
          cmocka_unit_test(layers_on_rows_stay_images_from_the_first_to_the_last))

#include "support/recognition.h"

#define X "x = Input : f32[N,12,3,5]; "
#define SHUFFLE(split, perm, result)                                                                         \
    "s = Reshape(x, " split "); t = Transpose(s, " perm "); y = Reshape(t, " result ")"
#define LAST "x = Input : f32[2,3,5,12]; "
#define REPEAT(axis, repeats, result)                                                                        \
    "u = Unsqueeze(x, [" axis "]); t = Tile(u, " repeats "); y = Reshape(t, " result "); "

TEST(pixel_shuffle)
{
    assert_prints(assert_ops_become(FOR_ONNX(11), X SHUFFLE("[-1,3,2,2,3,5]", "[0,1,4,2,5,3]", "[-1,3,6,10]"),
                                    "DepthToSpace"),
                  X "y = DepthToSpace(x) layout=nchw block=2 depth_first=1; return y");
    assert_ops_become(FOR_ONNX(11), X SHUFFLE("[-1,2,2,3,3,5]", "[0,3,4,1,5,2]", "[-1,3,6,10]"),
                      "DepthToSpace");
    assert_ops_become(RECOGNIZED, LAST SHUFFLE("[2,3,5,2,2,3]", "[0,1,3,2,4,5]", "[2,6,10,3]"),
                      "DepthToSpace");
    assert_ops_become(RECOGNIZED, LAST SHUFFLE("[2,3,5,3,2,2]", "[0,1,4,2,5,3]", "[2,6,10,3]"),
                      "DepthToSpace");
}

TEST(other_shuffles_stay)
{
    assert_unrecognized(FOR_ONNX(11), LAST SHUFFLE("[2,3,5,2,2,3]", "[0,1,3,2,4,5]", "[2,6,10,3]"),
                        "transposes");
    assert_unrecognized(RECOGNIZED, X SHUFFLE("[-1,3,2,2,3,5]", "[0,1,4,3,5,2]", "[-1,3,6,10]"), NULL);
    assert_unrecognized(RECOGNIZED, X SHUFFLE("[-1,3,2,2,5,3]", "[0,1,4,2,5,3]", "[-1,3,10,6]"), NULL);
    assert_unrecognized(RECOGNIZED, X SHUFFLE("[-1,3,2,2,3,5]", "[0,1,4,2,5,3]", "[-1,3,10,6]"), NULL);
    assert_unrecognized(RECOGNIZED, X SHUFFLE("[-1,2,2,3,3,5]", "[0,1,4,2,5,3]", "[-1,2,6,15]"), NULL);
}

TEST(upsampling)
{
    assert_ops_become(FOR_ONNX(11),
                      X REPEAT("3", "[1,1,1,2,1]",
                               "[-1,12,6,5,1]") "b = Tile(y, [1,1,1,1,2]); z = Reshape(b, [-1,12,6,10])",
                      "Resize");
    assert_prints(assert_ops_become(FOR_ONNX(11),
                                    X REPEAT("3", "[1,1,1,2,1]",
                                             "[-1,12,6,5]") "a = Unsqueeze(y, [4]); b = Tile(a, "
                                                            "[1,1,1,1,3]); z = Reshape(b, [-1,12,6,15])",
                                    "Resize"),
                  X "z = Resize(x, _, f32[4]{1,1,2,3}) coordinates=asymmetric rounding=floor; return z");
    assert_ops_become(
        RECOGNIZED,
        LAST "u = Reshape(x, [2,3,1,5,1,12]); t = Expand(u, [2,3,2,5,2,12]); y = Reshape(t, [2,6,10,12])",
        "Resize");
}

TEST(other_repeats_stay)
{
    assert_unrecognized(RECOGNIZED, X REPEAT("3", "[1,1,1,2,1]", "[-1,12,3,10]"), NULL);
    assert_unrecognized(RECOGNIZED, X REPEAT("3", "[1,1,2,1,1]", "[-1,12,6,5]"), NULL);
    assert_unrecognized(RECOGNIZED, LAST REPEAT("1", "[1,2,1,1,1]", "[4,3,5,12]"), "spatial axes");
    assert_unrecognized(FOR_ONNX(11), X REPEAT("2", "[1,1,2,1,1]", "[-1,24,3,5]"), "spatial axes");
    assert_unrecognized(FOR_TENSORFLOW, X REPEAT("3", "[1,1,1,2,1]", "[-1,12,6,5]"), NULL);
}

RUN_TESTS(cmocka_unit_test(pixel_shuffle), cmocka_unit_test(other_shuffles_stay),
          cmocka_unit_test(upsampling), cmocka_unit_test(other_repeats_stay))

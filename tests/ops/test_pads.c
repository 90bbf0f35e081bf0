#include "support/testing.h"

#define THREE "x = Const(i32[3]{1, 2, 3});"
#define FOUR "x = Const(f32[2,2]{1, 2, 3, 4});"
#define IMAGES "x = Input : f32[N,H,6,8];"

TEST(pad_takes_three_spellings)
{
    const char *padded = "f32[3,4]{0,0,0,0, 1,2,0,0, 3,4,0,0}";

    assert_computes(FOUR "y = Pad(x, i32[2,2]{1,0, 0,2})", padded);
    assert_computes(FOUR "y = Pad(x, [1,0,0,2])", padded);
    assert_computes(FOUR "y = Pad(x, [0,1,2,0], _, [-1,0])", padded);
    assert_computes(FOUR "y = Pad(x, i32[2,2]{0,1, 0,0})", "f32[3,2]{1,2, 3,4, 0,0}");
    assert_computes(FOUR "y = Pad(x, [0,1,0,0])", "f32[2,3]{0,1,2, 0,3,4}");
}

TEST(pad_fills_with_the_value)
{
    assert_computes(FOUR "y = Pad(x, [1,0], 9.5, [0])", "f32[3,2]{9.5, 9.5, 1, 2, 3, 4}");
    assert_computes("y = Pad(f16[1]{1}, [0,1], 2.5)", "f16[2]{1, 2.5}");
    assert_computes("y = Pad(i64[0]{}, [1,1], 7)", "i64[2]{7, 7}");
}

TEST(pad_repeats_beyond_the_axis)
{
    assert_computes(THREE "y = Pad(x, [5,3]) mode=reflect", "i32[11]{2,1,2,3,2, 1,2,3, 2,1,2}");
    assert_computes(THREE "y = Pad(x, [4,4]) mode=symmetric", "i32[11]{3,3,2,1, 1,2,3, 3,2,1,1}");
    assert_computes(THREE "y = Pad(x, [4,1]) mode=wrap", "i32[8]{3,1,2,3, 1,2,3, 1}");
    assert_computes(THREE "y = Pad(x, [2,1]) mode=edge", "i32[6]{1,1, 1,2,3, 3}");
    assert_computes("y = Pad(i32[1]{4}, [1,1]) mode=reflect", "i32[3]{4, 4, 4}");
}

TEST(negative_pads_crop_first)
{
    assert_computes(THREE "y = Pad(x, [-1,1])", "i32[3]{2, 3, 0}");
    assert_computes(THREE "y = Pad(x, [-5,4])", "i32[2]{0, 0}");
    assert_computes(THREE "y = Pad(x, [-1,2]) mode=wrap", "i32[4]{2, 3, 2, 3}");
    assert_computes(THREE "y = Pad(x, [2,-1]) mode=reflect", "i32[4]{1, 2, 1, 2}");
}

TEST(pad_infers_what_it_can)
{
    assert_infers(IMAGES "y = Pad(x, [0,1,1,0, 0,-1,2,0])", "f32[N,H,9,8]");
    assert_infers(IMAGES "p = Input : i64[2]; y = Pad(x, p, _, [2])", "f32[N,H,?,8]");
    assert_infers(IMAGES "p = Input : i64[*]; y = Pad(x, p)", "f32[?,?,?,?]");
    assert_infers("x = Input : f32[*]; y = Pad(x, i32[3,2]{1})", "f32[?,?,?]");
}

TEST(pad_refuses_what_cannot_fit)
{
    assert_refuses(THREE "y = Pad(x, [-2,-2])", GOPT_INVALID, "left with size -1");
    assert_refuses(THREE "y = Pad(x, [1,1,1])", GOPT_INVALID, "do not fit 1 axes");
    assert_refuses(THREE "y = Pad(x, [9223372036854775807,1])", GOPT_INVALID, "out of range");
    assert_refuses(THREE "y = Pad(x, [-3,1]) mode=edge", GOPT_INVALID, "no elements to pad with");
    assert_refuses(THREE "y = Pad(x, [1,1]) mode=median", GOPT_INVALID, "unknown mode 'median'");
    assert_refuses(THREE "y = Pad(x, [1,1], i32[0]{})", GOPT_INVALID, "must be one number");
}

TEST(mirror_pad_grad_folds_the_borders_in)
{
    assert_computes("y = MirrorPadGrad(f32[6]{1, 2, 4, 8, 16, 32}, [2,1])", "f32[3]{4, 42, 17}");
    assert_computes("y = MirrorPadGrad(i32[6]{1, 2, 4, 8, 16, 32}, [2,1]) mode=symmetric",
                    "i32[3]{6, 9, 48}");
    assert_refuses("y = MirrorPadGrad(f32[2]{1}, [1,1])", GOPT_INVALID, "no elements");
}

TEST(space_to_batch_pads_and_interleaves)
{
    assert_computes("y = SpaceToBatch(i32[2,3]{1, 2, 3, 4, 5, 6}, [2], i32[1,2]{1, 0})",
                    "i32[4,2]{0,2, 0,5, 1,3, 4,6}");
    assert_computes("y = SpaceToBatch(i32[1,2,4,1]{1,2,3,4, 5,6,7,8}, [2,2], i32[2,2]{0})",
                    "i32[4,1,2,1]{1,3, 2,4, 5,7, 6,8}");
    assert_refuses("y = SpaceToBatch(f32[1,3]{0}, [2], i32[1,2]{0})", GOPT_INVALID,
                   "3 is not a multiple of 2");
    assert_refuses("y = SpaceToBatch(f32[1,3]{0}, [0], i32[1,2]{0})", GOPT_INVALID, "block size 0");
    assert_refuses("y = SpaceToBatch(f32[3]{0}, [1], i32[1,2]{0})", GOPT_INVALID, "do not fit f32[3]");
}

TEST(batch_to_space_is_the_inverse)
{
    assert_computes("y = BatchToSpace(i32[4,2]{0,2, 0,5, 1,3, 4,6}, [2], i32[1,2]{1, 0})",
                    "i32[2,3]{1, 2, 3, 4, 5, 6}");
    assert_infers(IMAGES "b = SpaceToBatch(x, [1,4], i32[2,2]{0,0, 1,1});"
                         "y = BatchToSpace(b, [1,4], i32[2,2]{0,0, 1,1})",
                  "f32[N,H,6,8]");
    assert_refuses("y = BatchToSpace(f32[2,1]{0}, [2], i32[1,2]{2, 1})", GOPT_INVALID, "left with size -1");
    assert_refuses("y = BatchToSpace(f32[2,1]{0}, [2], i32[1,2]{-1, 0})", GOPT_INVALID, "negative");
}

TEST(center_crop_pad_favors_the_start)
{
    assert_computes(THREE "y = CenterCropPad(x, [6])", "i32[6]{0, 1, 2, 3, 0, 0}");
    assert_computes("y = CenterCropPad(u8[1,5]{1, 2, 3, 4, 5}, [2,3], [-1,0])", "u8[3,2]{0,0, 2,3, 0,0}");
    assert_infers(IMAGES "y = CenterCropPad(x, [4], [1])", "f32[N,4,6,8]");
    assert_refuses(THREE "y = CenterCropPad(x, [1,1])", GOPT_INVALID, "2 sizes do not fit 1 axes");
}

RUN_TESTS(cmocka_unit_test(pad_takes_three_spellings), cmocka_unit_test(pad_fills_with_the_value),
          cmocka_unit_test(pad_repeats_beyond_the_axis), cmocka_unit_test(negative_pads_crop_first),
          cmocka_unit_test(pad_infers_what_it_can), cmocka_unit_test(pad_refuses_what_cannot_fit),
          cmocka_unit_test(mirror_pad_grad_folds_the_borders_in),
          cmocka_unit_test(space_to_batch_pads_and_interleaves),
          cmocka_unit_test(batch_to_space_is_the_inverse), cmocka_unit_test(center_crop_pad_favors_the_start))

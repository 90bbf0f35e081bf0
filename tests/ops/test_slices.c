#include "support/testing.h"

#define SIX "x = Const(i32[2,3]{1, 2, 3, 4, 5, 6});"
#define FIVE "x = Const(i8[5]{0, 1, 2, 3, 4});"
#define IMAGES "x = Input : f32[N,H,W,8];"
#define SIZES IMAGES "s = Shape(x);"
#define LARGEST "[9223372036854775807]"
#define SMALLEST "[-9223372036854775808]"

TEST(crop_takes_a_box)
{
    assert_computes(SIX "y = Crop(x, [0,1], [-1,2])", "i32[2,2]{2, 3, 5, 6}");
    assert_computes(SIX "y = Crop(x, [2,0], [-1,1])", "i32[0,1]{}");
    assert_infers(IMAGES "y = Crop(x, [0,1,0,2], [-1,-1,3,-1])", "f32[N,?,3,6]");
    assert_infers("x = Input : f32[*]; b = Input : i32[?]; y = Crop(x, b, [2,-1])", "f32[2,?]");
    assert_infers(SIZES "y = Crop(s, [1], [2])", "i64[2]{H, W}");
}

TEST(crop_stays_inside)
{
    assert_refuses(SIX "y = Crop(x, [0,2], [1,2])", GOPT_INVALID, "within axis 1");
    assert_refuses(SIX "y = Crop(x, [-1,0], [1,1])", GOPT_INVALID, "within axis 0");
    assert_refuses(SIX "y = Crop(x, [3,0], [-1,1])", GOPT_INVALID, "within axis 0");
    assert_refuses(FIVE "y = Crop(x, [1], " LARGEST ")", GOPT_INVALID, "within axis 0");
    assert_refuses(SIX "y = Crop(x, [0], [1])", GOPT_INVALID, "1 beginnings do not fit");
    assert_refuses(SIX "y = Crop(x, [0,0], [1])", GOPT_INVALID, "has 1 entries, not 2");
}

TEST(slice_clamps_its_ends)
{
    assert_computes(SIX "y = Slice(x, [1], [100])", "i32[1,3]{4, 5, 6}");
    assert_computes(SIX "y = Slice(x, [-100,-1], [-1,2], [-1,0])", "i32[1,2]{4, 5}");
    assert_computes(FIVE "y = Slice(x, [3], [1])", "i8[0]{}");
    assert_computes(FIVE "y = Slice(x, " SMALLEST ", " LARGEST ", _, [2])", "i8[3]{0, 2, 4}");
    assert_computes(FIVE "y = Slice(x, [1], [5], _, " LARGEST ")", "i8[1]{1}");
}

TEST(slice_steps_backwards)
{
    assert_computes(FIVE "y = Slice(x, " LARGEST ", " SMALLEST ", _, [-2])", "i8[3]{4, 2, 0}");
    assert_computes(FIVE "y = Slice(x, [-2], [0], _, [-1])", "i8[3]{3, 2, 1}");
    assert_computes(FIVE "y = Slice(x, [3], [-6], _, " SMALLEST ")", "i8[1]{3}");
    assert_computes(FIVE "y = Slice(x, [-9], [-9], _, [-1])", "i8[1]{0}");
    assert_computes(FIVE "y = Slice(x, [2], " LARGEST ", _, [-1])", "i8[3]{2, 1, 0}");
    assert_computes("y = Slice(f32[0]{}, [-1], [-9], _, [-1])", "f32[0]{}");
}

TEST(slice_keeps_the_symbol_of_a_whole_axis)
{
    assert_infers(IMAGES "y = Slice(x, [0,1,2], [2147483647,2147483647,-1], [0,1,3])", "f32[N,?,W,5]");
    assert_infers(IMAGES "y = Slice(x, [-1], " SMALLEST ", [1], [-1])", "f32[N,H,W,8]");
    assert_infers(IMAGES "n = Shape(x) end=1; y = Slice(x, [0], n)", "f32[N,H,W,8]");
    assert_infers(IMAGES "e = Input : i64[?]; y = Slice(x, e, e, [3])", "f32[N,H,W,?]");
    assert_infers(IMAGES "a = Input : i64[1]; y = Slice(x, [0], [1], a)", "f32[?,?,?,?]");
    assert_infers(SIZES "y = Slice(s, [-2], [0], [0], [-1])", "i64[2]{W, H}");
}

TEST(slice_refuses_bad_lists)
{
    assert_refuses(FIVE "y = Slice(x, [0], [1], _, [0])", GOPT_INVALID, "a step is zero");
    assert_refuses(FIVE "y = Slice(x, [0,0], [1,1])", GOPT_INVALID, "2 ranges do not fit");
    assert_refuses(FIVE "y = Slice(x, [0], [1], [1])", GOPT_INVALID, "axis 1 is out of range");
    assert_refuses(SIX "y = Slice(x, [0,0], [1,1], [1,-1])", GOPT_INVALID, "listed twice");
}

TEST(strided_slice_follows_python)
{
    assert_computes(FIVE "y = StridedSlice(x, [-9], [-9], [-1])", "i8[0]{}");
    assert_computes(FIVE "y = StridedSlice(x, [2], [2], [-2]) begin_mask=1 end_mask=1", "i8[3]{4, 2, 0}");
    assert_computes(SIX "y = StridedSlice(x, [-1], [0], [1]) shrink_axis_mask=1", "i32[3]{4, 5, 6}");
    /* x[None, ..., 1, None] */
    assert_computes(SIX "y = StridedSlice(x, [0,0,1,0], [0,0,2,0], [1,1,1,1]) "
                        "new_axis_mask=9 ellipsis_mask=2 shrink_axis_mask=4",
                    "i32[1,2,1]{2, 5}");
    /* x[1, ..., ::-1] */
    assert_computes(SIX "y = StridedSlice(x, [1,0,0], [2,0,0], [1,1,-1]) "
                        "shrink_axis_mask=1 ellipsis_mask=2 begin_mask=5 end_mask=4",
                    "i32[3]{6, 5, 4}");
}

TEST(strided_slice_infers_what_it_can)
{
    assert_infers(IMAGES
                  "y = StridedSlice(x, [0,0,0], [0,0,4], [1,1,1]) begin_mask=1 end_mask=1 ellipsis_mask=2",
                  "f32[N,H,W,4]");
    assert_infers(IMAGES "i = Input : i32[1]; y = StridedSlice(x, i, i, [1]) shrink_axis_mask=1",
                  "f32[H,W,8]");
    assert_infers(IMAGES "i = Input : i32[?]; y = StridedSlice(x, i, i, i)", "f32[*]");
    assert_infers(SIZES "y = StridedSlice(s, [1], [2], [1]) shrink_axis_mask=1", "i64[]{H}");
}

TEST(strided_slice_refuses_bad_subscripts)
{
    assert_refuses(FIVE "y = StridedSlice(x, [5], [6], [1]) shrink_axis_mask=1", GOPT_INVALID,
                   "index 5 is out");
    assert_refuses(FIVE "y = StridedSlice(x, [0], [1], [-1]) shrink_axis_mask=1", GOPT_INVALID,
                   "negative step");
    assert_refuses(FIVE "y = StridedSlice(x, [0], [1], [0])", GOPT_INVALID, "a step is zero");
    assert_refuses(FIVE "y = StridedSlice(x, [0,0], [1,1], [1,1])", GOPT_INVALID, "too many indices");
    assert_refuses(FIVE "y = StridedSlice(x, [0,0], [1,1], [1,1]) ellipsis_mask=3", GOPT_INVALID, "ellipsis");
}

TEST(strided_slice_grad_puts_the_slice_back)
{
    assert_computes(
        "y = StridedSliceGrad(f32[2]{1, 2}, [1,2], [2,0], [1,-2], [2,3]) shrink_axis_mask=1 end_mask=2",
        "f32[2,3]{0, 0, 0, 2, 0, 1}");
    assert_infers(SIZES "dy = Input : f32[*]; y = StridedSliceGrad(dy, [0], [1], [1], s)", "f32[N,H,W,8]");
    assert_refuses("y = StridedSliceGrad(f32[3]{1}, [0], [2], [1], [4])", GOPT_INVALID,
                   "not fit the slice f32[2]");
}

TEST(strided_slice_update_broadcasts)
{
    assert_computes(SIX "y = StridedSliceUpdate(x, [0,0], [2,3], [1,2], i32[2]{8, 9})",
                    "i32[2,3]{8, 2, 9, 8, 5, 9}");
    assert_refuses(FIVE "y = StridedSliceUpdate(x, [0], [1], [1], i8[2]{0})", GOPT_INVALID,
                   "not fit the slice");
    assert_refuses(FIVE "y = StridedSliceUpdate(x, [0], [1], [1], 1.5)", GOPT_INVALID, "cannot mix");
}

RUN_TESTS(cmocka_unit_test(crop_takes_a_box), cmocka_unit_test(crop_stays_inside),
          cmocka_unit_test(slice_clamps_its_ends), cmocka_unit_test(slice_steps_backwards),
          cmocka_unit_test(slice_keeps_the_symbol_of_a_whole_axis), cmocka_unit_test(slice_refuses_bad_lists),
          cmocka_unit_test(strided_slice_follows_python), cmocka_unit_test(strided_slice_infers_what_it_can),
          cmocka_unit_test(strided_slice_refuses_bad_subscripts),
          cmocka_unit_test(strided_slice_grad_puts_the_slice_back),
          cmocka_unit_test(strided_slice_update_broadcasts))

#include "support/testing.h"

#define SIX "x = Const(i32[2,3]{1, 2, 3, 4, 5, 6});"
#define IMAGES "x = Input : f32[N,H,W,8];"
#define SIZES IMAGES "s = Shape(x);"

TEST(transpose_permutes_axes)
{
    assert_computes(SIX "y = Transpose(x)", "i32[3,2]{1, 4, 2, 5, 3, 6}");
    assert_computes("y = Transpose(u8[2,2,3]{0,1,2,3,4,5,6,7,8,9,10,11}, [2,0,1])",
                    "u8[3,2,2]{0,3,6,9, 1,4,7,10, 2,5,8,11}");
    assert_computes("y = Transpose(f64[2,2,2]{0,1,2,3,4,5,6,7}, [1,0,-1])", "f64[2,2,2]{0,1,4,5,2,3,6,7}");
    assert_computes("y = Transpose(f32[0,2]{})", "f32[2,0]{}");
    assert_computes("y = Transpose(1.5)", "f32[]{1.5}");
}

TEST(transpose_conjugates)
{
    assert_computes(
        "z = Complex(f32[2,2]{0}, f32[2,2]{1, 2, 3, 4}); t = Transpose(z) conjugate=1; y = Imag(t)",
        "f32[2,2]{-1, -3, -2, -4}");
    assert_computes("z = Complex(f64[2]{5, 6}, f64[2]{1, 2}); t = Transpose(z) conjugate=1;"
                    "a = Real(t); b = Imag(t); return a, b",
                    "f64[2]{5, 6}; f64[2]{-1, -2}");
    assert_computes("y = Transpose(f32[2]{1, 2}) conjugate=1", "f32[2]{1, 2}");
}

TEST(transpose_infers_what_it_can)
{
    assert_infers(IMAGES "y = Transpose(x, [0,3,1,2])", "f32[N,8,H,W]");
    assert_infers("x = Input : f32[*]; y = Transpose(x, [1,0])", "f32[?,?]");
    assert_infers("x = Input : f32[*]; y = Transpose(x)", "f32[*]");
    assert_infers(IMAGES "p = Input : i32[?]; y = Transpose(x, p)", "f32[?,?,?,?]");
    assert_infers(SIZES "m = Reshape(s, [2,2]); y = Transpose(m)", "i64[2,2]{N, W, H, 8}");
    assert_refuses(SIX "y = Transpose(x, [0])", GOPT_INVALID, "does not fit i32[2,3]");
    assert_refuses(SIX "y = Transpose(x, [1,1])", GOPT_INVALID, "axis 1 is listed twice");
}

TEST(expand_broadcasts_both_ways)
{
    assert_computes("y = Expand(i16[2,1]{1, 2}, [2,1,2])", "i16[2,2,2]{1,1,2,2, 1,1,2,2}");
    assert_computes(SIX "y = Expand(x, [1])", "i32[2,3]{1, 2, 3, 4, 5, 6}");
    assert_computes("y = Expand(f32[1]{1}, [0])", "f32[0]{}");
    assert_infers(SIZES "y = Expand(f32[8]{1}, s)", "f32[N,H,W,8]");
    assert_infers(SIZES "n = Gather(s, 0, 0); y = Expand(n, [2])", "i64[2]{N, N}");
    assert_refuses(SIX "y = Expand(x, [2])", GOPT_INVALID, "do not broadcast");
    assert_refuses(SIX "y = Expand(x, [-1,3])", GOPT_INVALID, "-1 is negative");
}

TEST(tile_repeats_each_axis)
{
    assert_computes("y = Tile(i8[2,2]{1, 2, 3, 4}, [2,2])", "i8[4,4]{1,2,1,2, 3,4,3,4, 1,2,1,2, 3,4,3,4}");
    assert_computes(SIX "y = Tile(x, [0,2])", "i32[0,6]{}");
    assert_infers(IMAGES "y = Tile(x, [1,1,1,3])", "f32[N,H,W,24]");
    assert_infers(IMAGES "s = Shape(x) end=2; y = Tile(s, [2])", "i64[4]{N, H, N, H}");
    assert_refuses(SIX "y = Tile(x, [2])", GOPT_INVALID, "1 repeats do not fit");
    assert_refuses(SIX "y = Tile(x, [1,9223372036854775807])", GOPT_INVALID, "too large");
}

TEST(reverse_flips_the_listed_axes)
{
    assert_computes(SIX "y = Reverse(x, [-1])", "i32[2,3]{3, 2, 1, 6, 5, 4}");
    assert_computes(SIX "y = Reverse(x, [0,1])", "i32[2,3]{6, 5, 4, 3, 2, 1}");
    assert_computes(SIX "y = Reverse(x, i32[0]{})", "i32[2,3]{1, 2, 3, 4, 5, 6}");
    assert_infers(SIZES "y = Reverse(s, [0])", "i64[4]{8, W, H, N}");
    assert_refuses(SIX "y = Reverse(x, [1,-1])", GOPT_INVALID, "listed twice");
}

TEST(roll_adds_up_its_shifts)
{
    assert_computes(SIX "y = Roll(x, 1, 1)", "i32[2,3]{3, 1, 2, 6, 4, 5}");
    assert_computes(SIX "y = Roll(x, [0,-1,1], [-3,7,1])", "i32[2,3]{5, 6, 4, 2, 3, 1}");
    assert_computes("y = Roll(f32[0]{}, 0, 1)", "f32[0]{}");
    assert_refuses(SIX "y = Roll(x, [0,1], [1])", GOPT_INVALID, "2 axes but 1 shifts");
}

TEST(reverse_sequence_flips_each_prefix)
{
    assert_computes(SIX "y = ReverseSequence(x, [2,3]) time_axis=1", "i32[2,3]{2, 1, 3, 6, 5, 4}");
    assert_computes(SIX "y = ReverseSequence(x, [2,0,1]) batch_axis=1", "i32[2,3]{4, 2, 3, 1, 5, 6}");
    assert_refuses(SIX "y = ReverseSequence(x, [2,4]) time_axis=1", GOPT_INVALID, "length 4 is out of range");
    assert_refuses(SIX "y = ReverseSequence(x, [2]) time_axis=1", GOPT_INVALID, "differ: 2 and 1");
    assert_refuses(SIX "y = ReverseSequence(x, [1,1])", GOPT_INVALID, "not two axes");
}

TEST(concat_joins_along_an_axis)
{
    assert_computes(SIX "y = Concat(i32[2,1]{7, 8}, i32[2,0]{}, x, -1)", "i32[2,4]{7,1,2,3, 8,4,5,6}");
    assert_computes(SIX "y = Concat(i32[0]{}, x, 1)", "i32[2,3]{1, 2, 3, 4, 5, 6}");
    assert_infers(IMAGES "z = Input : f32[2,H,W,3]; y = Concat(x, z, 3)", "f32[2,H,W,11]");
    assert_infers(IMAGES "z = Input : f32[*]; y = Concat(z, x, 3)", "f32[N,H,W,?]");
    assert_infers(IMAGES "a = Input : i32[]; y = Concat(x, x, a)", "f32[?,?,?,?]");
    assert_infers(SIZES "y = Concat([-1], s, 0)", "i64[5]{-1, N, H, W, 8}");
    assert_refuses(SIX "y = Concat(x, i32[1,2]{0}, 0)", GOPT_INVALID, "i32[1,2] does not fit");
    assert_refuses(SIX "y = Concat(x, i32[3]{0}, 0)", GOPT_INVALID, "i32[3] does not fit");
    assert_refuses(SIX "y = Concat(x, i8[2,3]{0}, 0)", GOPT_INVALID, "cannot mix");
}

TEST(stack_adds_an_axis)
{
    assert_computes("y = Stack([1,2], [3,4], [5,6], -1)", "i64[2,3]{1, 3, 5, 2, 4, 6}");
    assert_infers(IMAGES "y = Stack(x, x, 1)", "f32[N,2,H,W,8]");
    assert_infers(SIZES "y = Stack(s, [0,1,2,3], 1)", "i64[4,2]{N, 0, H, 1, W, 2, 8, 3}");
    assert_refuses("y = Stack([1,2], [3], 0)", GOPT_INVALID, "does not fit");
    assert_refuses("y = Stack([1,2], i64[0]{}, 0)", GOPT_INVALID, "does not fit");
}

TEST(split_takes_listed_or_equal_parts)
{
    assert_computes(SIX "a, b = Split(x, 1)", "i32[2,2]{1, 2, 4, 5}; i32[2,1]{3, 6}");
    assert_computes(SIX "a, b, c = Split(x, -1, [1,0,-1])",
                    "i32[2,1]{1, 4}; i32[2,0]{}; i32[2,2]{2, 3, 5, 6}");
    assert_infers(IMAGES "a, b = Split(x, 3)", "f32[N,H,W,4], f32[N,H,W,4]");
    assert_infers(IMAGES "a, b = Split(x, 0, [1,-1])", "f32[1,H,W,8], f32[?,H,W,8]");
    assert_infers(SIZES "a, b = Split(s, 0, [1,3])", "i64[1]{N}, i64[3]{H, W, 8}");
    assert_refuses(SIX "a, b = Split(x, 1, [1,1])", GOPT_INVALID, "less than 3");
    assert_refuses(SIX "a, b = Split(x, 1, [-1,4])", GOPT_INVALID, "more than 3");
    assert_refuses(SIX "a, b = Split(x, 1, [-1,-1])", GOPT_INVALID, "-1 is negative");
    assert_refuses(SIX "a, b = Split(x, 1, [3])", GOPT_INVALID, "do not fit 2 parts");
    assert_refuses("a, b, c, d = Split([1,2,3,4,5], 0)", GOPT_INVALID, "cannot split 5 into 4");
}

TEST(unstack_drops_the_axis)
{
    assert_computes(SIX "a, b, c = Unstack(x, 1)", "i32[2]{1, 4}; i32[2]{2, 5}; i32[2]{3, 6}");
    assert_infers(SIZES "a, b, c, d = Unstack(s, 0)", "i64[]{N}, i64[]{H}, i64[]{W}, i64[]{8}");
    assert_refuses(SIX "a, b = Unstack(x, 1)", GOPT_INVALID, "does not have 2 parts");
}

#define EIGHT "{0, 1, 2, 3, 4, 5, 6, 7}"

TEST(depth_to_space_knows_both_orders)
{
    assert_computes("y = DepthToSpace(f32[1,8,1,1]" EIGHT ") block=2", "f32[1,2,2,2]{0,2,4,6, 1,3,5,7}");
    assert_computes("y = DepthToSpace(f32[1,8,1,1]" EIGHT ") block=2 depth_first=1", "f32[1,2,2,2]" EIGHT);
    assert_computes("y = DepthToSpace(f32[1,1,2,4]" EIGHT ") block=2 layout=nhwc",
                    "f32[1,2,4,1]{0,1,4,5, 2,3,6,7}");
    assert_computes("y = DepthToSpace(f32[1,1,1,8]" EIGHT ") block=2 layout=nhwc depth_first=1",
                    "f32[1,2,2,2]{0,4, 1,5, 2,6, 3,7}");
    assert_refuses("y = DepthToSpace(f32[1,6,1,1]{0}) block=2", GOPT_INVALID, "6 is not a multiple of 4");
    assert_refuses("y = DepthToSpace(f32[1,4,1,1]{0})", GOPT_INVALID, "block size 0");
}

TEST(space_to_depth_is_the_inverse)
{
    assert_computes("y = SpaceToDepth(f32[1,1,2,4]" EIGHT ") block=2", "f32[1,4,1,2]{0,2, 1,3, 4,6, 5,7}");
    assert_computes("y = SpaceToDepth(f32[1,2,4,1]" EIGHT ") block=2 layout=nhwc",
                    "f32[1,1,2,4]{0,1,4,5, 2,3,6,7}");
    assert_infers(IMAGES "d = DepthToSpace(x) block=2 layout=nhwc; y = SpaceToDepth(d) block=2 layout=nhwc",
                  "f32[N,H,W,8]");
    assert_refuses("y = SpaceToDepth(f32[1,1,3,2]{0}) block=2", GOPT_INVALID, "3 is not a multiple of 2");
}

RUN_TESTS(cmocka_unit_test(transpose_permutes_axes), cmocka_unit_test(transpose_conjugates),
          cmocka_unit_test(transpose_infers_what_it_can), cmocka_unit_test(expand_broadcasts_both_ways),
          cmocka_unit_test(tile_repeats_each_axis), cmocka_unit_test(reverse_flips_the_listed_axes),
          cmocka_unit_test(roll_adds_up_its_shifts), cmocka_unit_test(reverse_sequence_flips_each_prefix),
          cmocka_unit_test(concat_joins_along_an_axis), cmocka_unit_test(stack_adds_an_axis),
          cmocka_unit_test(split_takes_listed_or_equal_parts), cmocka_unit_test(unstack_drops_the_axis),
          cmocka_unit_test(depth_to_space_knows_both_orders), cmocka_unit_test(space_to_depth_is_the_inverse))

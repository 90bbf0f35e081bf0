#include "support/testing.h"

#define BLOCK "x = Const(f32[2,3,4]{0});"
#define IMAGES "x = Input : f32[N,H,W,8];"

TEST(shape_gives_a_range_of_sizes)
{
    assert_computes(BLOCK "y = Shape(x) to=i32", "i32[3]{2, 3, 4}");
    assert_computes(BLOCK "y = Shape(x) start=-2 end=10", "i64[2]{3, 4}");
    assert_computes(BLOCK "y = Shape(x) start=-10 end=-2", "i64[1]{2}");
    assert_computes(BLOCK "y = Shape(x) start=1 end=0", "i64[0]{}");
    assert_computes(BLOCK "a, b = ShapeN(x, [5,6])", "i64[3]{2, 3, 4}; i64[1]{2}");
    assert_infers(IMAGES "y = Shape(x) start=1", "i64[3]{H, W, 8}");
    assert_infers("x = Input : f32[*]; y = Shape(x)", "i64[?]");
    assert_refuses("y = Shape(f32[0,3000000000]{}) to=i32", GOPT_INVALID, "does not fit in i32");
}

TEST(size_and_rank_count)
{
    assert_computes(BLOCK "a = Size(x); b = Rank(x) to=i32; return a, b", "i64[]{24}; i32[]{3}");
    assert_infers("x = Input : f32[N,1]; a = Size(x); b = Rank(x); return a, b", "i64[]{N}, i64[]{2}");
}

TEST(fill_takes_the_type_of_its_value)
{
    assert_computes("y = Fill([2,1], bf16[1]{1.5})", "bf16[2,1]{1.5, 1.5}");
    assert_computes("y = Fill(i64[0]{}, i8[1]{3})", "i8[]{3}");
    assert_infers(IMAGES "s = Shape(x); y = Fill(s, true)", "bool[N,H,W,8]");
    assert_infers("y = Fill([3], -1)", "i64[3]{-1, -1, -1}");
    assert_refuses("y = Fill([2], [1,2])", GOPT_INVALID, "must be one number");
    assert_refuses("y = Fill([4294967296,4294967296], 1)", GOPT_INVALID, "too large");
}

TEST(range_stops_before_its_limit)
{
    assert_computes("y = Range(10, 3, -3)", "i64[3]{10, 7, 4}");
    assert_computes("y = Range(3, 10, -1)", "i64[0]{}");
    assert_computes("y = Range(1.0, 2.25, 0.5)", "f32[3]{1, 1.5, 2}");
    assert_computes("y = Range(-9223372036854775807, 9223372036854775807, 9223372036854775807)",
                    "i64[2]{-9223372036854775807, 0}");
    assert_infers(IMAGES "s = Shape(x); n = Gather(s, 0, 0); y = Range(0, n, 1)", "i64[N]");
    assert_infers(IMAGES "r = Rank(x); y = Range(1, r, 1)", "i64[3]{1, 2, 3}");
    assert_refuses("y = Range(0, 1, 0)", GOPT_INVALID, "the step is zero");
    assert_refuses("y = Range(0.0, 1.0, 0.0)", GOPT_INVALID, "no end");
    assert_refuses("y = Range(0, 1.0, 1)", GOPT_INVALID, "cannot mix");
}

TEST(broadcast_gradient_args_follows_tensorflow)
{
    assert_computes("a, b = BroadcastGradientArgs([2,1,1,5], [3,1,1])", "i64[2]{1, 2}; i64[3]{0, 2, 3}");
    assert_computes("a, b = BroadcastGradientArgs([1,5], [1,5])", "i64[0]{}; i64[0]{}");
    assert_infers(IMAGES "s = Shape(x); a, b = BroadcastGradientArgs(s, [8])", "i64[?], i64[?]");
    assert_refuses("a, b = BroadcastGradientArgs([2], [3])", GOPT_INVALID, "do not broadcast");
}

TEST(concat_offset_adds_up_one_axis)
{
    const char *text = "a, b, c = ConcatOffset(-1, [2,3], [2,4], [2,5])";

    assert_computes(text, "i64[2]{0, 0}; i64[2]{0, 3}; i64[2]{0, 7}");
    assert_infers(text, "i64[2]{0, 0}, i64[2]{0, 3}, i64[2]{0, 7}");
    assert_refuses("a, b = ConcatOffset(0, [2,3], [2])", GOPT_INVALID, "ranks differ");
}

TEST(invert_permutation_checks_its_operand)
{
    assert_computes("y = InvertPermutation([0,3,1,2])", "i64[4]{0, 2, 3, 1}");
    assert_infers("y = InvertPermutation([0,3,1,2])", "i64[4]{0, 2, 3, 1}");
    assert_refuses("y = InvertPermutation([0,2])", GOPT_INVALID, "2 is out of range");
    assert_refuses("y = InvertPermutation([1,1])", GOPT_INVALID, "1 comes twice");
}

TEST(pytorch_splits_heads_symbolically)
{
    assert_infers("x = Input : f32[B,T,12]; s = Shape(x); b = Gather(s, 0, 0); t = Gather(s, 1, 0);"
                  "b1 = Unsqueeze(b, [0]); t1 = Unsqueeze(t, [0]); to = Concat(b1, t1, [3], [-1], 0);"
                  "y = Reshape(x, to) zero_copies=1",
                  "f32[B,T,3,4]");
}

TEST(pytorch_reorders_its_pads)
{
    assert_infers(
        "x = Input : f32[N,3,5,5]; zeros = Fill([4], 0); all = Concat([1,2,3,4], zeros, 0);"
        "pairs = Reshape(all, [-1,2]); back = Slice(pairs, [-1], [-9223372036854775807], [0], [-1]);"
        "sides = Transpose(back, [1,0]); pads = Reshape(sides, [-1]); y = Pad(x, pads)",
        "f32[N,3,12,8]");
}

TEST(keras_flattens_and_restores_an_image)
{
    assert_infers(IMAGES
                  "s = Shape(x); n = StridedSlice(s, [0], [1], [1]) shrink_axis_mask=1;"
                  "to = Stack(n, -1, 8, 0); flat = Reshape(x, to); hw = StridedSlice(s, [1], [3], [1]);"
                  "back = Concat([-1], hw, [8], 0); y = Reshape(flat, back)",
                  "f32[N,H,W,8]");
}

TEST(range_counts_floats_as_its_framework_does)
{
    assert_infers("y = Range(0.0, 5.8, 0.1)", "f32[58]");
    assert_infers("y = Range(0.0, 5.8, 0.1) fine_count=1", "f32[59]");
}

#define SQUEEZE_OR_NOT " { p = Input; q = Squeeze(p, [1]); return q } { p = Input; return p }"
#define IF_AXIS_IS_ONE "s = Shape(x); n = Gather(s, [1], 0); c = Equal(n, [1]); y = If(c, x)" SQUEEZE_OR_NOT

TEST(a_known_choice_of_branch_gives_its_shape)
{
    assert_infers("x = Input : f32[N,1,5];" IF_AXIS_IS_ONE, "f32[N,5]");
    assert_infers("x = Input : f32[N,2,5];" IF_AXIS_IS_ONE, "f32[N,2,5]");
    assert_infers("x = Input : f32[N,C,5];" IF_AXIS_IS_ONE, "f32[*]");
    assert_infers("x = Input : f32[N,1]; y = If([0], x) by_size=1" SQUEEZE_OR_NOT, "f32[N]");
    assert_infers("x = Input : f32[N,1]; y = Case(0, x)" SQUEEZE_OR_NOT, "f32[N]");
    assert_infers("x = Input : f32[N,1]; y = Case(-1, x)" SQUEEZE_OR_NOT, "f32[N,1]");
}

RUN_TESTS(cmocka_unit_test(shape_gives_a_range_of_sizes), cmocka_unit_test(size_and_rank_count),
          cmocka_unit_test(fill_takes_the_type_of_its_value), cmocka_unit_test(range_stops_before_its_limit),
          cmocka_unit_test(broadcast_gradient_args_follows_tensorflow),
          cmocka_unit_test(concat_offset_adds_up_one_axis),
          cmocka_unit_test(invert_permutation_checks_its_operand),
          cmocka_unit_test(pytorch_splits_heads_symbolically), cmocka_unit_test(pytorch_reorders_its_pads),
          cmocka_unit_test(keras_flattens_and_restores_an_image),
          cmocka_unit_test(range_counts_floats_as_its_framework_does),
          cmocka_unit_test(a_known_choice_of_branch_gives_its_shape))

#include "support/testing.h"

#define SIX "x = Const(i32[2,3]{1, 2, 3, 4, 5, 6});"
#define IMAGES "x = Input : f32[N,H,W,8];"

TEST(gather_replaces_an_axis_by_the_indices)
{
    assert_computes(SIX "y = Gather(x, -1, 0)", "i32[3]{4, 5, 6}");
    assert_computes(SIX "y = Gather(x, u8[2,1]{2, 0}, -1)", "i32[2,2,1]{3, 1, 6, 4}");
    assert_computes(SIX "y = Gather(x, i64[0]{}, 1)", "i32[2,0]{}");
    assert_refuses(SIX "y = Gather(x, [0,3], 1)", GOPT_INVALID, "index 3 is out of range for size 3");
    assert_refuses(SIX "y = Gather(x, [-3], 0)", GOPT_INVALID, "index -3 is out of range for size 2");
    assert_refuses(SIX "y = Gather(x, 1.0, 0)", GOPT_INVALID, "must hold integers");
}

TEST(gather_keeps_batches_apart)
{
    assert_computes(SIX "y = Gather(x, i32[2,2]{2,0, 1,1}, 1) batch_dims=1", "i32[2,2]{3, 1, 5, 5}");
    assert_computes("y = Gather(i8[2,2,2]{0,1,2,3,4,5,6,7}, i32[2,1]{1, 0}, 2) batch_dims=-1",
                    "i8[2,2,1]{1, 3, 4, 6}");
    assert_refuses(SIX "y = Gather(x, i32[3,1]{0}, 1) batch_dims=1", GOPT_INVALID, "batch sizes differ");
    assert_refuses(SIX "y = Gather(x, i32[2,1]{0}, 0) batch_dims=1", GOPT_INVALID, "batch axes do not fit");
}

TEST(gather_infers_what_it_can)
{
    assert_infers(IMAGES "i = Input : i32[K,2]; y = Gather(x, i, 1)", "f32[N,K,2,W,8]");
    assert_infers(IMAGES "a = Input : i32[]; y = Gather(x, 0, a)", "f32[?,?,?]");
    assert_infers(IMAGES "s = Shape(x); y = Gather(s, [0,-1,1,2], 0)", "i64[4]{N, 8, H, W}");
    assert_infers(IMAGES "s = Shape(x); m = Reshape(s, [2,2]); y = Gather(m, [1], 1)", "i64[2,1]{H, 8}");
}

TEST(gather_elements_indexes_one_axis)
{
    assert_computes(SIX "y = GatherElements(x, i64[2,2]{2,0, -1,1}, 1)", "i32[2,2]{3, 1, 6, 5}");
    assert_computes(SIX "y = GatherElements(x, i64[3,2]{1,0, 0,1, 1,1}, 0)", "i32[3,2]{4,2, 1,5, 4,5}");
    assert_refuses(SIX "y = GatherElements(x, i64[3,1]{0}, 1)", GOPT_INVALID, "do not fit");
    assert_refuses(SIX "y = GatherElements(x, i64[1,1]{2}, 0)", GOPT_INVALID, "index 2 is out of range");
}

TEST(gather_nd_picks_elements_or_rows)
{
    assert_computes(SIX "y = GatherND(x, i64[2,2]{1,-1, 0,1})", "i32[2]{6, 2}");
    assert_computes(SIX "y = GatherND(x, [1])", "i32[3]{4, 5, 6}");
    assert_computes(SIX "y = GatherND(x, i64[2,2,1]{2,1, 0,0}) batch_dims=1", "i32[2,2]{3, 2, 4, 4}");
    assert_infers(IMAGES "i = Input : i32[K,3]; y = GatherND(x, i)", "f32[K,8]");
    assert_infers(IMAGES "i = Input : i32[K,?]; y = GatherND(x, i)", "f32[*]");
    assert_refuses(SIX "y = GatherND(x, [0,0,0])", GOPT_INVALID, "do not fit");
    assert_refuses(SIX "y = GatherND(x, [0,3])", GOPT_INVALID, "index 3 is out of range");
}

#define TWICE(type) "y = ScatterElements(" type "[2]{9, 4}, [1,-1], " type "[2]{2, 5}, 0)"

TEST(scatter_elements_applies_its_reduction)
{
    assert_computes(TWICE("f32"), "f32[2]{9, 5}");
    assert_computes(TWICE("f32") " reduction=add", "f32[2]{9, 11}");
    assert_computes(TWICE("f16") " reduction=sub", "f16[2]{9, -3}");
    assert_computes(TWICE("f64") " reduction=mul", "f64[2]{9, 40}");
    assert_computes(TWICE("f32") " reduction=max", "f32[2]{9, 5}");
    assert_computes(TWICE("f32") " reduction=min", "f32[2]{9, 2}");
    assert_computes(TWICE("u8") " reduction=sub", "u8[2]{9, 253}");
    assert_computes(TWICE("i16") " reduction=mul", "i16[2]{9, 40}");
    assert_computes(TWICE("u64") " reduction=max", "u64[2]{9, 5}");
    assert_computes(TWICE("i64") " reduction=min", "i64[2]{9, 2}");
    assert_refuses(TWICE("f32") " reduction=mean", GOPT_INVALID, "no reduction 'mean'");
    assert_refuses(SIX "y = ScatterElements(x, i64[1,2]{0}, i32[1,1]{0}, 0)", GOPT_INVALID, "not i32[1,2]");
}

TEST(scatter_nd_writes_elements_or_rows)
{
    assert_computes(SIX "y = ScatterND(x, i64[2,2]{1,0, 0,-1}, i32[2]{8, 9})", "i32[2,3]{1, 2, 9, 8, 5, 6}");
    assert_computes(SIX "y = ScatterND(x, i64[2,1]{1}, i32[2,3]{10}) reduction=add",
                    "i32[2,3]{1, 2, 3, 24, 25, 26}");
    assert_computes("y = ScatterIntoZeros([3], i32[3,1]{2, 0, 2}, f32[3]{1, 2, 4})", "f32[3]{2, 0, 5}");
    assert_refuses(SIX "y = ScatterND(x, [0], i32[2]{0})", GOPT_INVALID, "updates are i32[2], not i32[3]");
    assert_refuses(SIX "y = ScatterND(x, [0], i8[3]{0})", GOPT_INVALID, "updates are i8[3], not i32[3]");
    assert_refuses("y = ScatterIntoZeros([0], i32[1,1]{0}, f32[1]{1})", GOPT_INVALID,
                   "index 0 is out of range");
}

TEST(segment_sum_drops_negative_segments)
{
    assert_computes(SIX "y = SegmentSum(x, [1,1], 2)", "i32[2,3]{0, 0, 0, 5, 7, 9}");
    assert_computes(SIX "y = SegmentSum(x, i32[2,3]{0,-1,2, 2,0,-2}, 3)", "i32[3]{6, 0, 7}");
    assert_refuses(SIX "y = SegmentSum(x, [0,2], 2)", GOPT_INVALID, "index 2 is out of range");
    assert_refuses(SIX "y = SegmentSum(x, [0], 2)", GOPT_INVALID, "do not fit");
    assert_refuses(SIX "y = SegmentSum(x, [0,0], -1)", GOPT_INVALID, "is negative");
}

TEST(one_hot_wraps_negative_indices_only_for_onnx)
{
    assert_computes("y = OneHot([0,-1,3], 3, -1, f32[2]{2, 7})", "f32[3,3]{7,2,2, 2,2,7, 2,2,2}");
    assert_computes("y = OneHot([0,-1,3], 3, -1, 2.0, 7.0)", "f32[3,3]{7,2,2, 2,2,2, 2,2,2}");
    assert_computes("y = OneHot(f32[2]{1.9, 2}, 3.0, 0, [0,1])", "i64[3,2]{0,0, 1,0, 0,1}");
    assert_infers("i = Input : i32[N]; y = OneHot(i, 5, 0, 0.0, 1.0)", "f32[5,N]");
    assert_refuses("y = OneHot([0], 3, 0, 1.0)", GOPT_INVALID, "must be a pair");
}

TEST(non_zero_lists_coordinates)
{
    assert_computes("y = NonZero(f32[2,3]{0,1,nan, 2,0,-0.0})", "i64[2,3]{0,0,1, 1,2,0}");
    assert_computes("y = NonZero(i8[2,3]{0,1,1, 1,0,0}) by_element=1", "i64[3,2]{0,1, 0,2, 1,0}");
    assert_computes("y = NonZero(true) by_element=1", "i64[1,0]{}");
    assert_infers(IMAGES "y = NonZero(x)", "i64[4,?]");
}

TEST(compress_selects_by_a_mask)
{
    assert_computes(SIX "y = Compress(x, bool[3]{1, 0, 1}, -1)", "i32[2,2]{1, 3, 4, 6}");
    assert_computes(SIX "y = Compress(x, bool[4]{0, 1, 0, 1})", "i32[2]{2, 4}");
    assert_computes(SIX "y = Compress(x, bool[3]{0, 1, 1}, 0)", "i32[1,3]{4, 5, 6}");
    assert_infers(IMAGES "c = Input : bool[?]; y = Compress(x, c, 1)", "f32[N,?,W,8]");
}

TEST(bands_keep_diagonals)
{
    assert_computes(SIX "y = Trilu(x)", "i32[2,3]{1, 0, 0, 4, 5, 0}");
    assert_computes(SIX "y = Trilu(x, 1) upper=1", "i32[2,3]{0, 2, 3, 0, 0, 6}");
    assert_computes("y = Trilu(u8[2,2,2]{1}, -1)", "u8[2,2,2]{0,0,1,0, 0,0,1,0}");
    assert_computes(SIX "y = BandPart(x, 0, 1)", "i32[2,3]{1, 2, 0, 0, 5, 6}");
    assert_computes(SIX "y = BandPart(x, -1, 0)", "i32[2,3]{1, 0, 0, 4, 5, 0}");
    assert_refuses("y = Trilu([1,2])", GOPT_INVALID, "holds no matrices");
}

TEST(eye_like_sets_one_diagonal)
{
    assert_computes(SIX "y = EyeLike(x)", "i32[2,3]{1, 0, 0, 0, 1, 0}");
    assert_computes(SIX "y = EyeLike(x) diagonal=2 to=f32", "f32[2,3]{0, 0, 1, 0, 0, 0}");
    assert_refuses("y = EyeLike([1,2])", GOPT_INVALID, "not a matrix");
}

TEST(tensor_scatter_overwrites_a_stretch)
{
    assert_computes(SIX "y = TensorScatter(x, i32[2,1]{8, 9}, _, 1)", "i32[2,3]{8, 2, 3, 9, 5, 6}");
    assert_computes(SIX "y = TensorScatter(x, i32[2,2]{7,8, 9,10}, [1,5], -1) mode=circular",
                    "i32[2,3]{1, 7, 8, 10, 5, 9}");
    assert_refuses(SIX "y = TensorScatter(x, i32[2,2]{0}, [1,2], 1)", GOPT_INVALID,
                   "start 2 is out of range");
    assert_refuses(SIX "y = TensorScatter(x, i32[2,4]{0}, _, 1)", GOPT_INVALID, "does not fit");
}

TEST(col2im_adds_overlapping_blocks)
{
    assert_computes("y = Col2Im(f32[1,2,4]{1,2,3,4, 10,20,30,40}, [2,3], [1,2])",
                    "f32[1,1,2,3]{1,12,20, 3,34,40}");
    assert_computes(
        "y = Col2Im(i32[1,4,2]{1,2, 3,4, 5,6, 7,8}, [4], [2]) pads=[1,1] strides=[2] dilations=[3]",
        "i32[1,2,4]{0,2,3,0, 0,6,7,0}");
    assert_infers("x = Input : f32[N,12,9]; y = Col2Im(x, [4,4], [2,2])", "f32[N,3,4,4]");
    assert_refuses("y = Col2Im(f32[1,2,3]{0}, [2,3], [1,2])", GOPT_INVALID, "numbers of blocks differ");
    assert_refuses("y = Col2Im(f32[1,2,3]{0}, [4], [2]) strides=[0]", GOPT_INVALID, "strides");
}

/* The first two share a third of their union, and the third lies apart. */
#define BOXES                                                                                                \
    "b = Const(f32[1,3,4]{0,0,1,2, 1,3,0,1, 5,5,6,6}); s = Const(f32[1,2,3]{0.5,0.9,0.1, 0.2,0.2,0.8});"

TEST(non_max_suppression_keeps_the_best_boxes)
{
    assert_computes(BOXES "y = NonMaxSuppression(b, s, 5, 0.3)", "i64[4,3]{0,0,1, 0,0,2, 0,1,2, 0,1,0}");
    assert_computes(BOXES "y = NonMaxSuppression(b, s, 2, 0.4, 0.2)", "i64[3,3]{0,0,1, 0,0,0, 0,1,2}");
    assert_computes(BOXES "y = NonMaxSuppression(b, s)", "i64[0,3]{}");
    assert_computes(
        "y = NonMaxSuppression(f32[1,2,4]{0,0,2,2, 1,0,2,2}, f32[1,1,2]{1, 2}, 2, 0.3) centered=1",
        "i64[1,3]{0, 0, 1}");
    assert_refuses(BOXES "y = NonMaxSuppression(b, f32[1,1,2]{0})", GOPT_INVALID, "f32[1,1,2]");
}

TEST(boxes_are_checked)
{
    assert_refuses("y = CropAndResize(f32[1,2,2,1]{1}, f32[1,4]{0}, [1], [2,2])", GOPT_INVALID, "image 1");
    assert_refuses("y, s, n = BestScoredBoxes(f32[1,4]{0}, f32[1]{1}, 1, 0.5, 0.0, 0.5)", GOPT_UNSUPPORTED,
                   "soft");
}

RUN_TESTS(cmocka_unit_test(boxes_are_checked), cmocka_unit_test(gather_replaces_an_axis_by_the_indices),
          cmocka_unit_test(gather_keeps_batches_apart), cmocka_unit_test(gather_infers_what_it_can),
          cmocka_unit_test(gather_elements_indexes_one_axis),
          cmocka_unit_test(gather_nd_picks_elements_or_rows),
          cmocka_unit_test(scatter_elements_applies_its_reduction),
          cmocka_unit_test(scatter_nd_writes_elements_or_rows),
          cmocka_unit_test(segment_sum_drops_negative_segments),
          cmocka_unit_test(one_hot_wraps_negative_indices_only_for_onnx),
          cmocka_unit_test(non_zero_lists_coordinates), cmocka_unit_test(compress_selects_by_a_mask),
          cmocka_unit_test(bands_keep_diagonals), cmocka_unit_test(eye_like_sets_one_diagonal),
          cmocka_unit_test(tensor_scatter_overwrites_a_stretch),
          cmocka_unit_test(col2im_adds_overlapping_blocks),
          cmocka_unit_test(non_max_suppression_keeps_the_best_boxes))

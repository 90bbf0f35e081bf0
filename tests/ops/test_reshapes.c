#include "support/testing.h"

#define SIX "x = Const(i32[2,3]{1, 2, 3, 4, 5, 6});"
#define IMAGES "x = Input : f32[N,H,W,8];"

TEST(reshape_works_out_the_open_size)
{
    assert_computes(SIX "y = Reshape(x, [-1,2])", "i32[3,2]{1, 2, 3, 4, 5, 6}");
    assert_computes(SIX "y = Reshape(x, [0,1,-1]) zero_copies=1", "i32[2,1,3]{1, 2, 3, 4, 5, 6}");
    assert_computes("y = Reshape(f16[1,1]{2}, i64[0]{})", "f16[]{2}");
}

TEST(reshape_handles_empty_tensors)
{
    assert_computes("y = Reshape(f32[0,3,4]{}, [3,4,0])", "f32[3,4,0]{}");
    assert_computes("y = Reshape(f32[0,3,4]{}, [-1,6])", "f32[0,6]{}");
    assert_computes("y = Reshape(f32[0,3,4]{}, [0,-1])", "f32[0,12]{}");
    assert_computes("y = Reshape(f32[0,3,4]{}, [0,-1]) zero_copies=1", "f32[0,12]{}");
}

TEST(reshape_keeps_symbols)
{
    assert_infers(IMAGES "a = Reshape(x, [-1,8]); s = Shape(x); y = Reshape(a, s)", "f32[N,H,W,8]");
    assert_infers("x = Input : f32[N,4,6]; y = Reshape(x, [-1,24])", "f32[N,24]");
    assert_infers("x = Input : f32[N,4,6]; y = Reshape(x, [0,-1]) zero_copies=1", "f32[N,24]");
    assert_infers("x = Input : f32[*]; y = Reshape(x, [0,-1,5]) zero_copies=1", "f32[?,?,5]");
}

TEST(reshape_takes_its_rank_from_an_unknown_shape)
{
    assert_infers(IMAGES "s = Input : i32[3]; y = Reshape(x, s)", "f32[?,?,?]");
    assert_infers(IMAGES "s = Input : i32[?]; y = Reshape(x, s)", "f32[*]");
    assert_infers("n = Input : i64[1]; s = Concat(n, [0], 0); y = Reshape(f32[0,5]{}, s)", "f32[?,0]");
    assert_infers(SIX "n = Input : i64[1]; s = Concat(n, [2], 0); y = Reshape(x, s)",
                  "i32[3,2]{1, 2, 3, 4, 5, 6}");
}

TEST(reshape_refuses_what_cannot_fit)
{
    assert_refuses(SIX "y = Reshape(x, [4,-1])", GOPT_INVALID, "cannot reshape i32[2,3] to i32[4,-1]");
    assert_refuses(SIX "y = Reshape(x, [7])", GOPT_INVALID, "cannot reshape");
    assert_refuses(SIX "y = Reshape(x, [0,-1])", GOPT_INVALID, "cannot reshape");
    assert_refuses(SIX "y = Reshape(x, [4294967296,4294967296,-1])", GOPT_INVALID, "cannot reshape");
    assert_refuses(SIX "y = Reshape(x, [-1,-1])", GOPT_INVALID, "more than one size is -1");
    assert_refuses(SIX "y = Reshape(x, [-2,-3])", GOPT_INVALID, "-2 is negative");
    assert_refuses(SIX "y = Reshape(x, [6,1,0]) zero_copies=1", GOPT_INVALID, "no axis 2");
    assert_refuses(SIX "y = Reshape(x, [6,1,1,1,1,1,1,1,1,1,1,1,1])", GOPT_UNSUPPORTED, "13 axes");
}

TEST(flatten_makes_a_matrix)
{
    assert_computes(SIX "y = Flatten(x, 0)", "i32[1,6]{1, 2, 3, 4, 5, 6}");
    assert_computes(SIX "y = Flatten(x, 2)", "i32[6,1]{1, 2, 3, 4, 5, 6}");
    assert_infers("x = Input : f32[N,4,6]; y = Flatten(x, -2)", "f32[N,24]");
    assert_infers("x = Input : f32[*]; y = Flatten(x, 1)", "f32[?,?]");
    assert_refuses(SIX "y = Flatten(x, 3)", GOPT_INVALID, "axis 3 is out of range");
}

TEST(squeeze_drops_axes_of_size_one)
{
    assert_computes("y = Squeeze(u8[1,2,1]{7, 8})", "u8[2]{7, 8}");
    assert_computes("y = Squeeze(u8[1,2,1]{7, 8}, [-1,2])", "u8[1,2]{7, 8}");
    assert_infers(IMAGES "y = Squeeze(x, [1,2])", "f32[N,8]");
    assert_infers(IMAGES "y = Squeeze(x)", "f32[*]");
    assert_infers(IMAGES "a = Input : i64[1]; y = Squeeze(x, a)", "f32[?,?,?]");
    assert_infers(IMAGES "a = Input : i64[2]; y = Squeeze(x, a)", "f32[*]");
    assert_refuses(SIX "y = Squeeze(x, [1])", GOPT_INVALID, "does not have size 1");
}

TEST(unsqueeze_counts_axes_in_the_result)
{
    assert_computes(SIX "y = Unsqueeze(x, [-1,1])", "i32[2,1,3,1]{1, 2, 3, 4, 5, 6}");
    assert_infers(IMAGES "y = Unsqueeze(x, 4)", "f32[N,H,W,8,1]");
    assert_infers(IMAGES "a = Input : i64[]; y = Unsqueeze(x, a)", "f32[?,?,?,?,?]");
    assert_refuses(SIX "y = Unsqueeze(x, [0,-4])", GOPT_INVALID, "axis 0 is listed twice");
    assert_refuses(SIX "y = Unsqueeze(x, [3])", GOPT_INVALID, "axis 3 is out of range");
}

TEST(reshapes_carry_content)
{
    assert_infers(IMAGES "s = Shape(x); a = Reshape(s, [2,1,2]); b = Squeeze(a); c = Unsqueeze(b, 0);"
                         "y = Flatten(c, 3)",
                  "i64[4,1]{N, H, W, 8}");
}

RUN_TESTS(cmocka_unit_test(reshape_works_out_the_open_size), cmocka_unit_test(reshape_handles_empty_tensors),
          cmocka_unit_test(reshape_keeps_symbols),
          cmocka_unit_test(reshape_takes_its_rank_from_an_unknown_shape),
          cmocka_unit_test(reshape_refuses_what_cannot_fit), cmocka_unit_test(flatten_makes_a_matrix),
          cmocka_unit_test(squeeze_drops_axes_of_size_one),
          cmocka_unit_test(unsqueeze_counts_axes_in_the_result), cmocka_unit_test(reshapes_carry_content))

#include "support/testing.h"

TEST(windows_are_periodic_or_symmetric)
{
    assert_computes("y = CosineWindow(4)", "f32[4]{0, 0.5, 1, 0.5}");
    assert_computes("y = CosineWindow(3) kind=hamming periodic=0", "f32[3]{0.0869565217, 1, 0.0869565217}");
    assert_computes("y = CosineWindow(4) kind=blackman", "f32[4]{0, 0.34, 1, 0.34}");
}

TEST(a_transform_goes_both_ways_along_any_axis)
{
    assert_computes("y = DFT(f32[4,1]{1, 2, 3, 4}, _, 0)", "f32[4,2]{10,0, -2,2, -2,0, -2,-2}");
    assert_computes("y = DFT(f32[4,2]{10,0, -2,2, -2,0, -2,-2}, _, -2) inverse=1",
                    "f32[4,2]{1,0, 2,0, 3,0, 4,0}");
    assert_computes("y = DFT(f32[2,2,1]{1, 2, 3, 5}, _, 0)", "f32[2,2,2]{4,0, 7,0, -2,0, -3,0}");
}

TEST(a_signal_is_cut_or_padded_to_the_length)
{
    assert_computes("y = DFT(f32[3,1]{1, 2, 9}, 2, 0)", "f32[2,2]{3,0, -1,0}");
    assert_computes("y = DFT(f32[2,1]{1, 2}, 4, 0) one_sided=1", "f32[3,2]{3,0, 1,-2, -1,0}");
}

TEST(frames_are_windowed)
{
    assert_computes("y = STFT(f32[1,5,1]{1, 2, 3, 4, 5}, 2, f32[2]{1, 2})",
                    "f32[1,2,2,2]{5,0, -3,0, 11,0, -5,0}");
    assert_infers("x = Input : f32[N,1000]; y = STFT(x, 160, _, 400) one_sided=1", "f32[N,4,201,2]");
}

TEST(impossible_transforms_are_refused)
{
    assert_refuses("y = DFT(f32[2,3]{1}, _, 0)", GOPT_INVALID, "1 or 2 parts");
    assert_refuses("y = DFT(f32[2,1]{1}, _, 1)", GOPT_INVALID, "last axis");
    assert_refuses("y = DFT(f32[2,2]{1}, _, 0) one_sided=1", GOPT_UNSUPPORTED, "real signal");
    assert_refuses("y = STFT(f32[1,2,1]{1}, 0)", GOPT_INVALID, "the step is zero");
    assert_refuses("y = STFT(f32[1,2,1]{1}, 1, _, 3)", GOPT_INVALID, "does not fit");
}

RUN_TESTS(cmocka_unit_test(windows_are_periodic_or_symmetric),
          cmocka_unit_test(a_transform_goes_both_ways_along_any_axis),
          cmocka_unit_test(a_signal_is_cut_or_padded_to_the_length), cmocka_unit_test(frames_are_windowed),
          cmocka_unit_test(impossible_transforms_are_refused))

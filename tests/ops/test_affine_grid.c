#include "support/testing.h"

TEST(positions_are_pixel_centers_or_corners)
{
    assert_computes("y = AffineGrid(f32[1,2,3]{2,0,1, 0,1,0}, [1,3,1,2])", "f32[1,1,2,2]{0,0, 2,0}");
    assert_computes("y = AffineGrid(f32[1,2,3]{0,1,0, 1,0,0}, [1,3,2,2]) align_corners=1",
                    "f32[1,2,2,2]{-1,-1, -1,1, 1,-1, 1,1}");
}

TEST(the_matrices_must_fit_the_image)
{
    assert_infers("t = Input : f32[N,3,4]; y = AffineGrid(t, [2,1,5,6,7])", "f32[2,5,6,7,3]");
    assert_refuses("y = AffineGrid(f32[1,2,3]{1}, [2,1,4,4])", GOPT_INVALID, "f32[2,2,3] is needed");
    assert_refuses("y = AffineGrid(f32[1,2,3]{1}, [1,1,4])", GOPT_INVALID, "4 or 5 axes");
}

RUN_TESTS(cmocka_unit_test(positions_are_pixel_centers_or_corners),
          cmocka_unit_test(the_matrices_must_fit_the_image))

/* Matrix products. The values are NumPy's. */
#include "support/testing.h"

#define WIDE "f32[2,3]{-2, 5, 1, -3, 4, 0}"
#define TALL "f32[3,2]{-2, 1, 4, -4, -1, 2}"
#define STACK "f32[2,2,3]{-2, 5, 1, -3, 4, 0, -4, 3, -1, -5, 2, -2}"

TEST(multiplies_as_numpy_does)
{
    assert_computes("y = MatMul(" WIDE ", " TALL ")", "f32[2,2]{23, -20, 22, -19}");
    assert_computes("y = MatMul(" WIDE ", " TALL ") transpose_a=1 transpose_b=1",
                    "f32[3,3]{1, 4, -4, -6, 4, 3, -2, 4, -1}");
    assert_computes("y = MatMul(" STACK ", " TALL ")", "f32[2,2,2]{23, -20, 22, -19, 21, -18, 20, -17}");
    assert_computes("y = MatMul(" WIDE ", " STACK ") transpose_b=1",
                    "f32[2,2,2]{30, 26, 26, 25, 22, 18, 24, 23}");
    assert_computes("y = MatMul(" STACK ", f32[3]{1, 2, 3})", "f32[2,2]{11, 5, -1, -7}");
    assert_computes("y = MatMul(f32[3]{1, 2, 3}, " TALL ")", "f32[2]{3, -1}");
    assert_computes("y = MatMul(f32[3]{1, 2, 3}, f32[3]{1, 2, 3})", "f32[]{14}");
    assert_computes("y = MatMul(f32[1,0]{}, f32[0,2]{})", "f32[1,2]{0, 0}");
    assert_computes("y = MatMul(i64[2]{4294967297, 1}, i64[2]{4294967297, 2})", "i64[]{8589934595}");
}

TEST(gemm_scales_and_adds)
{
    assert_computes("y = Gemm(" WIDE ", " TALL ", f32[2,1]{10, 20}) alpha=2 beta=0.5",
                    "f32[2,2]{51, -35, 54, -28}");
    assert_computes("y = Gemm(" WIDE ", " WIDE ") transpose_b=1", "f32[2,2]{30, 26, 26, 25}");
}

TEST(einsum_reads_every_form)
{
    assert_computes("y = Einsum(" WIDE ", " TALL ") equation=\"ij,jk\"", "f32[2,2]{23, -20, 22, -19}");
    assert_computes("y = Einsum(" WIDE ") equation=\"ji\"", "f32[3,2]{-2, -3, 5, 4, 1, 0}");
    assert_computes("y = Einsum(" STACK ") equation=\"iij->j\"", "f32[3]{-7, 7, -1}");
    assert_computes("y = Einsum(" STACK ", " TALL ") equation=\"...j, jk -> k...\"",
                    "f32[2,2,2]{23, 22, 21, 20, -20, -19, -18, -17}");
    assert_computes("y = Einsum(" WIDE ", " TALL ", f32[2]{1, 2}) equation=\"ij,jk,k->\"", "f32[]{-33}");
    assert_computes("y = Einsum(" WIDE ", f32[2,1]{10, 20}) equation=\"ij,ij->i\"", "f32[2]{40, 20}");
    assert_computes("y = Einsum(i64[1]{9007199254740993}, i64[]{3}) equation=\"i,\"",
                    "i64[1]{27021597764222979}");
}

TEST(keeps_symbols)
{
    assert_infers("a = Input : f32[N,1,T,4]; b = Input : f32[8,S,4]; y = MatMul(a, b) transpose_b=1",
                  "f32[N,8,T,S]");
    assert_infers("a = Input : f32[*]; y = Gemm(a, " TALL ")", "f32[?,2]");
    assert_infers("a = Input : f32[N,T,3]; y = Einsum(a, " TALL ") equation=\"...i,ij\"", "f32[N,T,2]");
}

TEST(refuses_what_does_not_fit)
{
    assert_refuses("y = MatMul(" WIDE ", " WIDE ")", GOPT_INVALID, "cannot multiply");
    assert_refuses("y = MatMul(" STACK ", f32[3,3,1]{1})", GOPT_INVALID, "broadcast");
    assert_refuses("y = MatMul(1.0, " WIDE ")", GOPT_INVALID, "rank");
    assert_refuses("y = Gemm(" WIDE ", " TALL ", f32[3]{1})", GOPT_INVALID, "broadcast");
    assert_refuses("y = Einsum(" WIDE ") equation=\"i\"", GOPT_INVALID, "malformed");
    assert_refuses("y = Einsum(" WIDE ") equation=\"ij,j\"", GOPT_INVALID, "malformed");
    assert_refuses("y = Einsum(" WIDE ") equation=\"ij->k\"", GOPT_INVALID, "malformed");
    assert_refuses("y = Einsum(" WIDE ") equation=\"ij->ii\"", GOPT_INVALID, "malformed");
    assert_refuses("y = Einsum(" WIDE ") equation=\"i.j\"", GOPT_INVALID, "malformed");
    assert_refuses("y = Einsum(" WIDE ") equation=ii", GOPT_INVALID, "diagonal");
}

RUN_TESTS(cmocka_unit_test(multiplies_as_numpy_does), cmocka_unit_test(gemm_scales_and_adds),
          cmocka_unit_test(einsum_reads_every_form), cmocka_unit_test(keeps_symbols),
          cmocka_unit_test(refuses_what_does_not_fit))

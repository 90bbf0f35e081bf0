/* The ops that stand for several. */
#include "support/testing.h"

#define IMAGE "f32[1,1,3]{1, 2, 3}, f32[2,1,2]{1, 1, -1, 0}, f32[2]{0.5, 1}"
#define FACTORS "f32[2,2]{1, 2, 3, 4}, f32[2,2]{1, -1, 0, -1}"

TEST(a_residual_comes_before_or_after_the_activation)
{
    assert_computes("y = FusedConv(" IMAGE ")", "f32[1,2,2]{3.5, 5.5, 0, -1}");
    assert_computes("y = FusedConv(" IMAGE ", f32[1,2,2]{-4, 1, 2, 0.5}) activation=Relu",
                    "f32[1,2,2]{0, 6.5, 2, 0}");
    assert_computes("y = FusedConv(" IMAGE ", f32[1,2,2]{-4, 1, 2, 0.5}) activation=Relu residual_last=1",
                    "f32[1,2,2]{-0.5, 6.5, 2, 0.5}");
    assert_computes(
        "y = FusedConvTranspose(f32[1,1,2]{1, -2}, f32[1,1,2]{1, 3}, f32[1]{1}, _, f32[1,1,3]{1}) "
        "activation=LeakyRelu alpha=0.5",
        "f32[1,1,3]{3, 3, -2}");
}

TEST(a_product_takes_a_bias_and_broadcasts_against_its_residual)
{
    assert_computes("y = FusedMatMul(" FACTORS ", f32[2]{1, 5}) activation=Clip alpha=-1.0 beta=3.0",
                    "f32[2,2]{2, 2, 3, -1}");
    assert_computes("y = FusedMatMul(" FACTORS ", _, f32[2,1,1]{0, 10}) transpose_b=1",
                    "f32[2,2,2]{-1, -2, -1, -4, 9, 8, 9, 6}");
}

TEST(a_chain_runs_its_steps_in_order)
{
    assert_computes("y = Chain(f32[2,1]{1, -2}, f32[2]{0, 3}) steps=\"Sub(0,1) LeakyRelu(2)[0.5] Mul(3,2) "
                    "Clip(4)[1.5,6]\"",
                    "f32[2,2]{1.5, 2, 2, 6}");
    assert_infers("x = Input : f32[N,1]; y = Chain(x, f32[3]{1}) steps=\"Add(0,1)\"", "f32[N,3]");
}

TEST(misfits_are_refused)
{
    static const char *const steps[] = {"",        "Add(0)",    "Relu(1)",  "Relu(-1)",
                                        "Conv(0)", "Relu(0)[1", "Relu(0) ", "Relu(0,0)"};
    for (int i = 0; i < COUNT_OF(steps); i++)
        assert_refuses(arena_printf(test_arena(), "y = Chain(f32[1]{1}) steps=\"%s\"", steps[i]),
                       GOPT_INVALID, "malformed");
    assert_refuses("y = FusedConv(" IMAGE ") activation=Add", GOPT_INVALID, "'Add' is no activation");
    assert_refuses("y = FusedMatMul(" FACTORS ", f32[3]{1})", GOPT_INVALID, "");
    assert_refuses("y = FusedMatMul(" FACTORS ", _, f32[3]{1})", GOPT_INVALID, "");
}

RUN_TESTS(cmocka_unit_test(a_residual_comes_before_or_after_the_activation),
          cmocka_unit_test(a_product_takes_a_bias_and_broadcasts_against_its_residual),
          cmocka_unit_test(a_chain_runs_its_steps_in_order), cmocka_unit_test(misfits_are_refused))

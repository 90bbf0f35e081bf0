/* Normalizations and losses. The values are TensorFlow's and ONNX Runtime's. */
#include "support/testing.h"

#define IMAGE "f32[2,1,2,2]{-2, 5, 1, -3, 4, 0, -4, 3}"
#define SCALE "f32[2]{2, -1}"
#define BIAS "f32[2]{0.5, 1}"
#define MEAN "f32[2]{1, -2}"
#define VARIANCE "f32[2]{4, 0.25}"
#define MATRIX "f32[2,3]{-2, 5, 1, -3, 4, 0}"

TEST(adds_a_bias_to_the_channels)
{
    assert_computes("y = BiasAdd(f32[1,2,2]{1, 2, 3, 4}, f32[2]{10, 20})", "f32[1,2,2]{11, 22, 13, 24}");
    assert_computes("y = BiasAdd(f32[1,2,2]{1, 2, 3, 4}, f32[2]{10, 20}) layout=nchw",
                    "f32[1,2,2]{11, 12, 23, 24}");
    assert_computes("y = BiasAdd(i64[1,1]{9007199254740992}, i64[1]{1})", "i64[1,1]{9007199254740993}");
    assert_computes("d = BiasAddGrad(f32[1,2,2]{1, 2, 3, 4})", "f32[2]{4, 6}");
    assert_computes("d = BiasAddGrad(i32[1,2,2]{1, 2, 3, 4}) layout=nchw", "i32[2]{3, 7}");
    assert_computes("d = BiasAddGrad(f32[0,2]{})", "f32[2]{0, 0}");
}

TEST(batch_norm_infers_and_trains)
{
    assert_computes("y, m, v = BatchNorm(" IMAGE ", " SCALE ", " BIAS ", " MEAN ", " VARIANCE
                    ") layout=nhwc epsilon=0.25",
                    "f32[2,1,2,2]{-2.41043, -8.8995, 0.5, 2.41421, 3.41043, -1.82843, -4.35071, -6.07107}; "
                    "f32[2]{1, -2}; f32[2]{4, 0.25}");
    assert_computes(
        "y, m, v, sm, sv = BatchNorm(" IMAGE ", " SCALE ", " BIAS ", " MEAN ", " VARIANCE
        ") layout=nhwc epsilon=0.25 training=1 momentum=0.75 unbiased=1",
        "f32[2,1,2,2]{-0.639304, -0.220683, 1.31379, 2.38344, 3.26688, 1.40689, -1.94137, 0.430348}; "
        "f32[2]{0.6875, -1.1875}; f32[2]{6.0625, 3.25}; f32[2]{-0.25, 1.25}; f32[2]{9.1875, 9.1875}");
    assert_computes("y, m, v = BatchNorm(" IMAGE ", " SCALE ", " BIAS
                    ", f32[0]{}, f32[0]{}) layout=nhwc epsilon=0.25 training=1 unbiased=1",
                    "f32[2,1,2,2]{-0.639304, -0.220683, 1.31379, 2.38344, 3.26688, 1.40689, -1.94137, "
                    "0.430348}; f32[2]{-0.25, 1.25}; f32[2]{12.25, 12.25}");
    assert_computes("y, m, v = BatchNorm(f16[2]{1, 3}, f32[1]{1}, f32[1]{0}, f32[1]{0}, f32[1]{0}) "
                    "training=1 momentum=0.5",
                    "f16[2]{-1, 1}; f32[1]{1}; f32[1]{0.5}");
}

TEST(batch_norm_has_a_gradient)
{
    assert_computes("dx, ds, db = BatchNormGrad(f32[2,1,2,2]{-2, 1, 4, -4, -1, 2, 5, -3}, " IMAGE ", " SCALE
                    ", " MEAN ", " VARIANCE ") layout=nhwc epsilon=0.25",
                    "f32[2,1,2,2]{-1.94029, -1.41421, 3.88057, 5.65685, -0.970143, -2.82843, 4.85071, "
                    "4.24264}; f32[2]{-10.6716, 0}; f32[2]{6, -4}");
    assert_computes("dx, ds, db = BatchNormGrad(f32[2,1,2,2]{-2, 1, 4, -4, -1, 2, 5, -3}, " IMAGE ", " SCALE
                    ", " MEAN ", " VARIANCE ") layout=nhwc epsilon=0.25 training=1",
                    "f32[2,1,2,2]{-7.16193, -2.82843, 2.42536, 4.24264, 1.34108, -4.24264, -2.88189, "
                    "2.82843}; f32[2]{-10.6716, 0}; f32[2]{6, -4}");
}

TEST(normalizes_instances_groups_and_neighbours)
{
    assert_computes("y = InstanceNorm(" IMAGE ", " SCALE ", " BIAS ") layout=nhwc",
                    "f32[2,1,2,2]{-1.5, 2.38419e-07, 2.5, 2, 2.5, 2, -1.5, 2.26498e-06}");
    assert_computes("y = GroupNorm(f32[1,4,2]{-2, 5, 1, -3, 4, 0, -4, 3}, f32[4]{1, 2, 3, 4}, f32[4]{1, 2, "
                    "3, 4}) groups=2",
                    "f32[1,4,2]{0.277103, 2.52612, 2.48193, -0.0883694, 6.13255, 2.2771, -2.10446, 6.89159}");
    assert_computes(
        "y = GroupNorm(f32[1,4,2]{-2, 5, 1, -3, 4, 0, -4, 3}, " SCALE ", " BIAS ") groups=2",
        "f32[1,4,2]{-0.945794, 3.55223, 0.981931, -1.58837, -0.0441847, 1.24097, 2.52612, 0.277103}");
    assert_computes("y = LRN(f32[1,1,1,4]{-2, 5, 1, -3}) layout=nhwc size=3 alpha=0.5 beta=0.75 bias=2",
                    "f32[1,1,1,4]{-0.244296, 0.597219, 0.107764, -0.697104}");
    assert_computes("y = LRN(f32[1,3,1]{1, 2, 3}) size=2 alpha=1 beta=1",
                    "f32[1,3,1]{0.2, 0.1538462, 0.3333333}");
}

TEST(normalizes_along_axes)
{
    assert_computes("y, m, d = LayerNorm(" MATRIX ", 1, f32[3]{1, 2, 3}, f32[3]{1, 2, 3})",
                    "f32[2,3]{-0.162476, 4.55745, 2.65126, -0.162476, 4.55745, 2.65126}; f32[2,1]{1.33333, "
                    "0.333333}; f32[2,1]{0.348743, 0.348743}");
    assert_computes("y = RMSNorm(" MATRIX ", 0, f32[3]{1, 2, 3})",
                    "f32[2,3]{-0.660578, 3.30289, 0.990867, -0.990867, 2.64231, 0}");
    assert_computes("y = LpNormalize(f32[2,2]{3, 0, -4, 2}, 0)", "f32[2,2]{0.6, 0, -0.8, 1}");
    assert_computes("y = LpNormalize(f32[2,2]{3, 4, 0, 0}, -1)", "f32[2,2]{0.6, 0.8, 0, 0}");
    assert_refuses("y = LpNormalize(f32[2,2]{0}, 0)", GOPT_UNSUPPORTED, "is zero");
    assert_computes("y = LpNormalize(f32[2]{1, -3}, 0) p=1", "f32[2]{0.25, -0.75}");
    assert_computes("y = MeanVarianceNorm(f32[2,2]{1, 5, 3, 5}, [-2])", "f32[2,2]{-1, 0, 1, 0}");
}

TEST(softmax_and_its_relatives)
{
    assert_computes("y = Softmax(" MATRIX ", 0)",
                    "f32[2,3]{0.731059, 0.731059, 0.731059, 0.268941, 0.268941, 0.268941}");
    assert_computes("y = LogSoftmax(" MATRIX ", 0) trailing=1",
                    "f32[2,3]{-7.33231, -0.332307, -4.33231, -8.33231, -1.33231, -5.33231}");
    assert_computes("y = Softmax(f32[3]{10000, -inf, 10000}, -1)", "f32[3]{0.5, 0, 0.5}");
    assert_computes("y = Softmax(f32[2,0]{}, 1)", "f32[2,0]{}");
    assert_computes("y = Hardmax(f32[3]{1, 2, 2}, 0)", "f32[3]{0, 1, 0}");
}

TEST(losses_weigh_and_ignore)
{
    assert_computes("l = NllLoss(f32[1,2,2]{-1, -2, -3, -4}, i64[1,2]{1, 0}) reduction=none",
                    "f32[1,2]{3, 2}");
    assert_computes("l = NllLoss(f32[2,2]{-1, -2, -3, -4}, [1,0], f32[2]{3, 1})", "f32[]{2.75}");
    assert_computes("l = NllLoss(f32[2,2]{-1, -2, -3, -4}, [-1,0]) ignore=-1", "f32[]{3}");
    assert_computes("l, p = CrossEntropyLoss(" MATRIX ", [2,0]) reduction=sum",
                    "f32[]{11.0381}; f32[2,3]{-7.01904, -0.019045, -4.01904, -7.01904, -0.019045, -4.01904}");
    assert_computes(
        "l, d = CrossEntropyWithGrad(" MATRIX ", [2,0])",
        "f32[2]{4.01904, 7.01904}; f32[2,3]{0.00089468, 0.981135, -0.98203, -0.999105, 0.981135, 0.0179701}");
    assert_computes(
        "l, d = CrossEntropyWithGrad(" MATRIX ", f32[1,3]{0.25, 0, 0.75})",
        "f32[2]{4.76904, 4.76904}; f32[2,3]{-0.249105, 0.981135, -0.73203, -0.249105, 0.981135, -0.73203}");
}

TEST(infers_from_the_vectors)
{
    assert_infers("x = Input : f16[*]; v = Input : f32[8]; y, m = BatchNorm(x, v, v, v, v) spatial=2",
                  "f16[?,8,?,?], f32[8]");
    assert_infers("x = Input : f32[N,?]; y = BiasAdd(x, f32[3]{1})", "f32[N,3]");
    assert_infers("x = Input : f16[N,T,8]; y, m = LayerNorm(x, -1, f16[8]{1})", "f16[N,T,8], f32[N,T,1]");
}

TEST(refuses_what_does_not_fit)
{
    assert_refuses("y = BiasAdd(" MATRIX ", " BIAS ")", GOPT_INVALID, "operand 1");
    assert_refuses("y = BiasAdd(" BIAS ", " BIAS ")", GOPT_INVALID, "rank");
    assert_refuses("y = BatchNorm(" IMAGE ", " SCALE ", " BIAS ", f32[0]{}, f32[0]{}) layout=nhwc",
                   GOPT_INVALID, "operand 3");
    assert_refuses("y = GroupNorm(" MATRIX ", " SCALE ", " BIAS ") groups=2", GOPT_INVALID, "do not split");
    assert_refuses("y = GroupNorm(" MATRIX ", " SCALE ", " BIAS ") groups=1", GOPT_INVALID, "fit neither");
    assert_refuses("y = LayerNorm(" MATRIX ", 1, " SCALE ")", GOPT_INVALID, "broadcast");
    assert_refuses("y = Softmax(" MATRIX ", 2)", GOPT_INVALID, "axis 2");
    assert_refuses("y = Softmax(i32[1]{1}, 0)", GOPT_INVALID, "i32");
    assert_refuses("l = NllLoss(" MATRIX ", [0,3])", GOPT_INVALID, "label 3");
    assert_refuses("l, d = CrossEntropyWithGrad(" MATRIX ", [0,-1])", GOPT_INVALID, "label -1");
}

RUN_TESTS(cmocka_unit_test(adds_a_bias_to_the_channels), cmocka_unit_test(batch_norm_infers_and_trains),
          cmocka_unit_test(batch_norm_has_a_gradient),
          cmocka_unit_test(normalizes_instances_groups_and_neighbours),
          cmocka_unit_test(normalizes_along_axes), cmocka_unit_test(softmax_and_its_relatives),
          cmocka_unit_test(losses_weigh_and_ignore), cmocka_unit_test(infers_from_the_vectors),
          cmocka_unit_test(refuses_what_does_not_fit))

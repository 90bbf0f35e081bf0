/* The cpu back end's own products and convolutions, at sizes that leave a rest at every level of blocking. */
#include "support/cpu_cases.h"

#define NHWC " layout=nhwc"
#define SAME " layout=nhwc padding=same_upper"

static const char *const products[] = {
    "y = MatMul(#[1,5], #[5,1])",
    "y = MatMul(#[2,9], #[9,23])",
    "y = MatMul(#[3,1], #[1,39])",
    "y = MatMul(#[4,17], #[57,17]) transpose_b=1",
    "y = MatMul(#[11,3], #[3,77])",
    "y = MatMul(#[601,7], #[7,128])",
    "y = MatMul(#[2,19,9], #[2,19,70]) transpose_a=1",
    "y = MatMul(#[13,700], #[700,213])",
    "y = FusedMatMul(#[7,2101], #[2101,67], #[67], #[7,67]) activation=Relu",
    "y = FusedMatMul(#[2,1,7,5], #[3,5,21], #[21], #[2,3,7,21]) activation=Swish alpha=1.0",
    "y = FusedMatMul(#[13,700], #[700,213], _, #[13,213]) activation=Gelu alpha=1.0 residual_last=1",
    "y = MatMul(#[67,130], #[130,150])",
    "y = MatMul(#[2,90,100], #[2,100,130])",
    "y = Gemm(#[3,17], #[17,5], #[5]) alpha=2.0",
};

static const char *const direct_convolutions[] = {
    ("y = Conv(#[2,5,7,13], #[27,13,1,1], #[27])" NHWC),
    ("y = Conv(#[2,9,7,5], #[70,5,1,1]) strides=[2,3]" NHWC),
    ("y = Conv(#[1,3,3,4], #[2,4,1,1], #[2]) pads=[2,1,0,2]" NHWC),
    ("y = Conv(#[1,23,21,3], #[17,3,7,7], #[17]) strides=[2,2] pads=[3,3,3,3]" NHWC),
    ("y = Conv(#[1,6,6,260], #[3,3,260,19]) filter=hwio strides=[2,2]" SAME),
    ("y = Conv(#[1,9,8,6], #[9,6,2,4]) dilations=[3,2]" SAME),
    ("y = Conv(#[2,21,19,12], #[45,12,2,5], #[45])" SAME),
    ("y = Conv(#[2,41,3], #[5,3,9]) strides=[4] pads=[2,7]" NHWC),
    ("y = Conv(#[2,4,5,6,3], #[7,3,3,2,3]) strides=[2,1,2]" SAME),
    ("y = FusedConv(#[2,5,5,12], #[15,4,3,3], #[15], #[2,5,5,15]) groups=3 activation=Sigmoid" SAME),
    ("y = FusedConv(#[1,5,5,6], #[2,2,3,10], #[10]) filter=hwio groups=2 activation=Relu6" NHWC),
    ("y = FusedConv(#[1,7,5,8], #[24,8,1,1], #[24], #[1,7,5,24]) activation=HardSwish residual_last=1" NHWC),
    ("y = FusedConv(#[1,7,5,8], #[9,8,1,1], _, #[1,7,5,9]) activation=Clip alpha=-0.5 beta=0.25 "
     "residual_last=1" NHWC),
};

static const char *const depthwise_convolutions[] = {
    ("y = Conv(#[2,9,23,19], #[19,1,3,3], #[19]) groups=19" SAME),
    ("y = Conv(#[1,8,33,32], #[3,3,32,1]) filter=hwcm strides=[2,2]" SAME),
    ("y = Conv(#[1,41,43,40], #[40,1,3,3]) groups=40" SAME),
    ("y = Conv(#[1,3,2,3], #[3,1,5,5]) groups=3" SAME),
    ("y = Conv(#[1,11,37,17], #[17,1,5,5]) groups=17 strides=[1,2] pads=[6,7,0,9]" NHWC),
    ("y = Conv(#[1,7,24,21], #[21,1,7,7]) groups=21" SAME),
    ("y = Conv(#[1,9,35,5], #[5,1,2,7]) groups=5 strides=[3,2]" NHWC),
    ("y = Conv(#[2,30,9], #[9,1,3]) groups=9 dilations=[18]" SAME),
    ("y = Conv(#[1,7,9,5], #[5,1,3,3]) groups=5 strides=[2,2] dilations=[2,2]" NHWC),
    ("y = FusedConv(#[1,9,31,18], #[18,1,3,5], #[18], #[1,9,31,18]) groups=18 dilations=[3,2] "
     "activation=Tanh" SAME),
    ("y = FusedConv(#[1,4,9,7], #[7,1,3,3], _, #[1,4,9,7]) groups=7 activation=Relu residual_last=1" SAME),
};

/* They have enough channels for Winograd's method to be chosen at every width of vector. */
static const char *const winograd_convolutions[] = {
    ("y = Conv(#[2,15,14,35], #[67,35,3,3], #[67])" SAME),
    ("y = Conv(#[1,45,41,32], #[3,3,32,32]) filter=hwio" NHWC),
    ("y = Conv(#[1,14,15,48], #[48,48,3,3]) pads=[3,0,1,4]" NHWC),
    ("y = Conv(#[24,2,2,64], #[64,64,3,3])" SAME),
    ("y = Conv(#[1,23,17,48], #[48,48,3,3]) dilations=[3,2]" SAME),
    ("y = Conv(#[2,131,64], #[70,64,3], #[70]) dilations=[2]" SAME),
    ("y = Conv(#[1,15,11,64], #[64,64,3,1])" SAME),
    ("y = Conv(#[1,7,17,64], #[67,64,1,7], #[67])" SAME),
    ("y = Conv(#[2,19,5,65], #[7,1,65,64]) filter=hwio dilations=[2,1] pads=[5,0,7,0]" NHWC),
    ("y = Conv(#[2,5,8,7,33], #[40,33,3,3,3]) strides=[2,1,1]" SAME),
    ("y = FusedConv(#[1,16,15,40], #[41,40,3,3], #[41], #[1,16,15,41]) activation=Relu" SAME),
    ("y = FusedConv(#[1,16,15,40], #[41,40,3,3], _, #[1,16,15,41]) activation=LeakyRelu alpha=0.1 "
     "residual_last=1" SAME),
};

static const char *const attentions[] = {
    "y = Attention(#[2,3,7,5], #[2,3,19,5], #[2,3,19,9])",
    "y = Attention(#[1,1,101,8], #[1,1,67,8], #[1,1,67,3]) is_causal=1 scale=0.5",
    "y = Attention(#[1,2,130,256], #[1,2,9,256], #[1,2,9,7])",
    "y = Attention(#[2,7,20], #[2,9,10], #[2,9,6], #[4,1,9]) q_num_heads=4 kv_num_heads=2",
    "y = Attention(#[2,2,2,4], #[2,2,3,4], #[2,2,3,4], f32[2,1,1,3]{0, -inf, 1, -100, 0, 0})",
};

static const char *const declined[] = {
    ("y = FusedConv(#[1,3,3,2], #[2,2,1,1], _, #[2])" NHWC),
    "y = FusedMatMul(#[3,2], #[2,2], _, #[2,3,2])",
    "y = Attention(#[1,1,2,4], #[1,1,3,4], #[1,1,3,4]) softcap=1.0",
    "y = Attention(#[1,1,2,4], #[1,1,3,4], #[1,1,3,4], #[2,2])",
};

TEST(matrix_products_agree)
{
    CHECK_CASES(products, true);
}

TEST(direct_convolutions_agree)
{
    CHECK_CASES(direct_convolutions, true);
}

TEST(depthwise_convolutions_agree)
{
    CHECK_CASES(depthwise_convolutions, true);
}

/* Its transforms cost a few bits; the verifier allows forty times this. */
#define WINOGRAD_ROUNDING 5e-6

TEST(winograd_convolutions_agree)
{
    check_cases(winograd_convolutions, COUNT_OF(winograd_convolutions), true, WINOGRAD_ROUNDING);
}

TEST(attention_agrees)
{
    CHECK_CASES(attentions, true);
}

TEST(rare_forms_are_left_to_the_reference)
{
    CHECK_CASES(declined, false);
}

TEST(a_nan_passes_through_a_clamp)
{
    const char *text = "y = FusedMatMul(f32[3,1]{nan, -inf, inf}, f32[1,1]{2}) activation=Relu6";
    for (int isa = 0; force_next_isa(&isa);) {
        Runner runner = open_on_cpu(text, 1);
        assert_runner_gives(&runner, "", "f32[3,1]{nan, 0, 6}");
    }
}

TEST(weights_that_are_fed_are_packed_on_every_run)
{
    const char *text = with_random_tensors(
        "w = Input : f32[5,3,3,3]; d = Input : f32[5,1,3,3]; m = Input : f32[5,2]\n"
        "a = Conv(#[1,4,4,3], w)" SAME "; b = Conv(a, d) groups=5" SAME "; y = MatMul(b, m)");
    Runner fast = open_on_cpu(text, 1), plain = runner_open(text, (SessionOptions){&reference_backend});
    assert_agrees(&fast, &plain, "f32[5,3,3,3]{random 1}; f32[5,1,3,3]{random 2}; f32[5,2]{random 3}");
    assert_agrees(&fast, &plain, "f32[5,3,3,3]{random 4}; f32[5,1,3,3]{random 5}; f32[5,2]{random 6}");
}

TEST(a_node_changes_its_method_with_the_size_of_its_image)
{
    const char *text = with_random_tensors("x = Input : f32[1,?,?,48]; y = Conv(x, #[48,48,3,3])" SAME);
    Runner fast = open_on_cpu(text, 1), plain = runner_open(text, (SessionOptions){&reference_backend});
    static const int sides[] = {1, 16, 6, 1, 16};
    for (int i = 0; i < COUNT_OF(sides); i++) {
        const char *input = arena_printf(test_arena(), "f32[1,%d,%d,48]{random 1}", sides[i], sides[i]);
        assert_ok(runner_run(&fast, input, &err));
        assert_ok(runner_run(&plain, input, &err));
        assert_tensors_close(session_output(fast.session, 0), session_output(plain.session, 0),
                             WINOGRAD_ROUNDING);
    }
}

RUN_TESTS(cmocka_unit_test(matrix_products_agree), cmocka_unit_test(direct_convolutions_agree),
          cmocka_unit_test(depthwise_convolutions_agree), cmocka_unit_test(winograd_convolutions_agree),
          cmocka_unit_test(attention_agrees), cmocka_unit_test(rare_forms_are_left_to_the_reference),
          cmocka_unit_test(a_nan_passes_through_a_clamp),
          cmocka_unit_test(weights_that_are_fed_are_packed_on_every_run),
          cmocka_unit_test(a_node_changes_its_method_with_the_size_of_its_image))

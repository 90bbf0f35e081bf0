/* The cpu back end against the reference kernels. */
#include "support/cpu_cases.h"

#include "executor/cpu/cpu.h"
#include "executor/cpu/isa.h"

#include <omp.h>
#include <stdlib.h>

static const char *const taken_cases[] = {
    "y = Conv(#[1,3,9,7], #[5,3,3,3])",
    "y = Conv(#[2,17,9,7], #[19,17,3,2], #[19]) pads=[1,0,2,1] strides=[2,1]",
    "y = Conv(#[2,9,7,17], #[3,2,17,19], #[19]) layout=nhwc filter=hwio padding=same_upper strides=[2,2]",
    "y = Conv(#[1,9,7,5], #[4,5,3,3]) layout=nhwc dilations=[2,3] padding=same_lower",
    "y = Conv(#[1,5,9,7], #[1,1,5,33]) filter=hwio strides=[2,2]",
    "y = Conv(#[1,4,3,3], #[2,4,1,1], #[2]) pads=[2,2,2,2]",
    "y = Conv(#[2,6,8,5], #[9,2,3,3], #[9]) groups=3 pads=[1,1,1,1]",
    "y = Conv(#[2,8,5,6], #[3,3,2,9]) layout=nhwc filter=hwio groups=0",
    "y = Conv(#[1,19,7,7], #[19,1,3,3], #[19]) groups=19 pads=[1,1,1,1]",
    "y = Conv(#[1,7,7,19], #[3,3,19,1]) layout=nhwc filter=hwcm padding=same_upper strides=[2,2]",
    "y = Conv(#[1,7,7,5], #[2,3,5,3]) layout=nhwc filter=hwcm",
    "y = Conv(#[2,3,21], #[4,3,5]) strides=[3] pads=[2,1]",
    "y = Conv(#[1,4,5,6,3], #[2,3,2,3,7], #[7]) layout=nhwc filter=hwio padding=same_upper",
    "y = Conv(#[1,18,37,35], #[35,18,3,3], #[35]) pads=[1,1,1,1]",
    "y = ConvTranspose(#[2,5,4,3], #[5,3,3,3], #[3]) strides=[2,2] pads=[1,1,1,1] output_padding=[1,0]",
    "y = ConvTranspose(#[1,6,5], #[6,2,4], #[4]) groups=2 strides=[3] dilations=[2]",
    ("y = ConvTranspose(#[1,4,4,5], #[3,3,7,5], _, [1,8,7,7]) layout=nhwc filter=hwio strides=[2,2] "
     "padding=same_upper"),
    "y = ConvTranspose(#[1,3,3,2], #[1,1,4,2], _, [1,6,6,4]) layout=nhwc filter=hwio strides=[2,2]",
    "y = ConvFilterGrad(#[2,7,6,3], [3,2,3,5], #[2,3,3,5]) layout=nhwc filter=hwio strides=[2,2]",
    "y = ConvFilterGrad(#[2,4,6,6], [6,2,3,3], #[2,6,6,6]) groups=2 pads=[1,1,1,1]",
    "y = MaxPool(#[2,5,9,8], [1,1,3,3], [1,1,2,2]) pads=[1,1,1,1]",
    "y = MaxPool(#[1,9,8,19], [1,3,2,1], [1,2,2,1]) layout=nhwc padding=same_upper",
    "y = MaxPool(#[1,3,8], [1,1,3], [1,1,2]) ceil_mode=1",
    "y = AvgPool(#[1,9,8,19], [1,3,3,1], [1,2,2,1]) layout=nhwc padding=same_upper",
    "y = AvgPool(#[2,3,7,8], [1,1,3,3], [1,1,2,2]) pads=[1,1,1,1] count_padding=1",
    "y = AvgPool(#[1,2,5,6,5], [1,1,2,3,2], [1,1,2,2,2]) ceil_mode=1 count_padding=1",
    "y = GlobalPool(#[2,5,7,3])",
    "y = GlobalPool(#[2,7,3,261]) layout=nhwc",
    "y = MatMul(#[7,33], #[33,19])",
    "y = MatMul(#[33,7], #[19,33]) transpose_a=1 transpose_b=1",
    "y = MatMul(#[5,1], #[1,5]) transpose_a=1 transpose_b=1",
    "y = MatMul(#[2,3,7,5], #[5,70])",
    "y = MatMul(#[2,1,7,5], #[3,5,4])",
    "y = MatMul(#[7,5], #[2,3,4,5]) transpose_b=1",
    "y = MatMul(#[3,5,7], #[5,4]) transpose_a=1",
    "y = MatMul(#[131,129], #[129,130])",
    "y = Gemm(#[3,17], #[5,17], #[5]) transpose_b=1",
    "y = Gemm(#[17,3], #[17,5], #[3,1]) transpose_a=1 alpha=0.5 beta=-2.0",
    "y = FusedConv(#[1,3,5,5], #[4,3,3,3], #[4], #[1,4,3,3]) activation=Relu",
    "y = FusedConvTranspose(#[1,3,5], #[3,2,2], #[2], _, #[1,2,6]) activation=Tanh residual_last=1",
    "y = FusedMatMul(#[2,7,5], #[5,9], #[9], #[2,7,9]) activation=Gelu",
    "y = Add(#[3,1,5], #[4,1])",
    "y = Sub(1.5, #[67,1031])",
    "y = Mul(#[7,101,97], #[97])",
    "y = Div(#[], #[])",
    "y = AddN(#[5], #[5])",
    "y = SquaredDifference(#[2,9], #[2,1])",
    "y = PRelu(#[2,3,5], #[3,1])",
    "y = Clip(#[37], -0.25, 0.5)",
    "y = Clip(#[37], _, 0.5)",
    "y = BiasAdd(#[2,3,5,7], #[7])",
    "y = BiasAdd(#[2,3,5,7], #[3]) layout=nchw",
    "y = BatchNorm(#[2,3,5,7], #[3], #[3], #[3], f32[3]{0.5, 1, 2})",
    "y, a, b, c, d, e = BatchNorm(#[2,5,2], #[2], #[2], #[2], f32[2]{0.5, 2}) layout=nhwc epsilon=0.1",
    "y = LayerNorm(#[3,5,37], -1, #[37], #[37])",
    "y = LayerNorm(#[3,5,7], 1, #[5,7])",
    "y = Softmax(#[3,5,37], -1)",
    "y = Softmax(#[3,5,7], 1)",
    "y = Softmax(#[3,5,7], 1) trailing=1",
    "y = ReduceMean(#[2,5,7,3], [1,2]) keep_dims=1",
    "y = ReduceSum(#[2,5,7,3], [-1])",
    "y = ReduceSum(#[2,5,1,3])",
    "y = ReduceMean(#[1,5,1], [0,2])",
    "y = Transpose(#[2,37,19,53], [0,2,3,1])",
    "y = Transpose(#[2,37,19,53], [0,3,1,2])",
    "y = Transpose(#[3,4,5,6], [0,2,1,3])",
    "y = Transpose(#[3,4,1,5,6])",
    "y = Transpose(#[1,7,1], [2,0,1])",
    "y = Concat(#[2,3,5], #[2,1,5], #[2,4,5], -2)",
    "y = Concat(#[3,1], #[3,2], 1)",
    "a, b = Split(#[3,5,7], 1)",
    "a, b, c = Unstack(#[3,5,7], 0)",
    "y = MaxPool(#[2,5,6,7,67], [1,2,3,3,1], [1,1,2,2,1]) layout=nhwc padding=same_upper",
    "y = MaxPool(f32[1,4,1]{nan, -inf, 1, nan}, [1,2,1], [1,1,1]) layout=nhwc",
    "y = AvgPool(#[2,6,70], [1,3,1], [1,2,1]) layout=nhwc pads=[1,1] ceil_mode=1 count_padding=1",
    "y = AvgPool(#[3,41,39,17], [1,3,3,1], [1,1,1,1]) layout=nhwc pads=[1,1,1,1]",
    "y = GlobalPool(#[2,67,3,69]) layout=nhwc kind=max",
    "y = Resize(#[2,3,5,7], f32[0]{}, f32[4]{1, 1, 2, 3}) coordinates=asymmetric rounding=floor",
    "y = Resize(#[2,37,35,19], _, _, [2,61,50,19]) mode=linear",
    "y = Resize(#[1,5,17,9], _, _, [1,5,4,31]) mode=linear coordinates=align_corners",
    "y = Resize(#[2,7,3], _, f32[3]{1, 2.5, 1}) mode=linear coordinates=pytorch_half_pixel",
    "y = Resize(f32[1,3]{1, inf, 2}, _, f32[2]{1, 2}) mode=linear coordinates=asymmetric",
    "y = ResizeImage(#[2,5,7,3], [11,9]) mode=linear half_pixel=1",
    "y = ResizeImage(#[2,3,5,7], [3,20]) layout=nchw align_corners=1",
    "y = ResizeImage(#[1,1,1,33], [4,5]) mode=linear",
    "y = Chain(#[3,701,33], #[33], #[701,1], 0.5) steps=\"Mul(0,1) Sigmoid(4) Add(5,2) Mul(6,0) Max(7,3)\"",
    "y = Chain(#[5,1,1031], #[3,1]) steps=\"Sub(1,0) Gelu(2) Clip(3)[-0.1,0.5]\"",
    "y = AddN(#[37], #[37], #[37], #[37])",
    "y = GroupNorm(#[2,6,47,49], #[6], #[6]) groups=3",
    "y = GroupNorm(#[2,9,15,72], #[8], #[8]) groups=8 layout=nhwc",
    "y = InstanceNorm(#[2,5,3], #[5], #[5])",
    "y = InstanceNorm(#[1,3,5,19], #[19], #[19]) layout=nhwc epsilon=0.5",
    "y = LayerNorm(#[67,1031], 1, #[1031], #[1031])",
    "y = RMSNorm(#[7,3], 1, #[3])",
    "y = Softmax(#[67,1031], 1)",
    "y = Softmax(#[2,1031,37], 1)",
    "y = Softmax(f32[3,2]{1, nan, -inf, 0, -inf, -inf}, 1)",
    "y = ReduceSum(#[2,3,4], [0,2])",
    "y = ReduceMean(#[2,5,7,4,3], [1,2,4])",
    "y = ReduceMean(#[3,30011], [1])",
    "y = ReduceMean(#[4200,19], [0])",
    "y = ReduceMax(#[5,2071], [1])",
    "y = ReduceMin(#[3,131,70], [1])",
    "y = ReduceMax(f32[2,3]{-1, nan, -2, -3, -4, -5}, [1])",
    "y = ReduceMin(f32[2,3]{1, nan, 2, 3, 4, 5}, [0])",
    "y = Transpose(#[5,2,29], [0,2,1])",
    "y = Transpose(#[5,29,2], [0,2,1])",
    "y = Transpose(#[1,3,151,153], [0,2,3,1])",
    "y = Transpose(#[1,151,153,3], [0,3,1,2])",
    "y = Slice(#[4,5,37], [1,3], [4,30], [1,2])",
    "y = Slice(#[4,5], [1], [3])",
    "y = Slice(#[6,9], [-1,-1], [-9,-9], [0,1], [-2,-3])",
    "y = StridedSlice(#[4,5,6], [1,0], [2,5], [1,2]) shrink_axis_mask=1",
    "y = Crop(#[3,1200], [1,7], [-1,1100])",
    "y = Expand(#[3,1,1], [2,3,4,19])",
    "y = Tile(#[2,1,5], [2,3,4])",
    "y = Stack(#[3,5], #[3,5], -1)",
    "y = DepthToSpace(#[2,18,4,5]) block=3",
    "y = DepthToSpace(#[2,4,5,12]) block=2 layout=nhwc",
    "y = DepthToSpace(#[1,12,4,5]) block=2 depth_first=1",
    "y = DepthToSpace(#[1,4,5,27]) block=3 layout=nhwc depth_first=1",
    "y = SpaceToDepth(#[2,3,4,6]) block=2",
    "y = SpaceToDepth(#[2,6,3,5]) block=3 layout=nhwc",
    "y = Pad(#[3,4,5], [2,0,3, 1,3,4]) mode=reflect",
    "y = Pad(#[3,4,5], [2,0,3, 1,3,4]) mode=symmetric",
    "y = Pad(#[3,4,5], [2,0,7, 1,3,4]) mode=edge",
    "y = Gather(#[3,5,7], i64[2,2]{4, -1, 0, 2}, 1)",
    "y = Gather(#[3,5], [4,0,-2], -1)",
    "y = Gather(#[3,5,7], -2, 0)",
    "y = Pad(#[2,3,4], [0,1,2, 1,0,3], 7.0)",
    "y = Pad(#[1,150,150,3], i32[4,2]{0,0, 3,3, 3,3, 0,0})",
};

static const char *const declined_cases[] = {
    "y = Conv(f64[1,1,3]{1}, f64[1,1,2]{2})",
    "y = Conv(f32[0,1,3]{}, #[1,1,2])",
    "y = AvgPool(#[1,1,6], [1,1,3], [1,1,2]) pads=[1,1] ceil_mode=1 count_padding=1",
    "y, i = MaxPool(#[1,1,6], [1,1,2], [1,1,2])",
    "y = MaxPool(#[1,2,2,4], [1,1,1,2], [1,1,1,2]) layout=nhwc",
    "y = MatMul(#[3], #[3,2])",
    "y = Max(#[3], #[3], #[3])",
    "y = Clip(#[3], #[3], 2.0)",
    "y = LayerNorm(#[3,3], 1, #[3,1])",
    "y = Pad(#[4], [1,1]) mode=wrap",
    "y = Pad(#[4], [5,1]) mode=symmetric",
    "y = Gather(#[2,3], i64[2,1]{0, 2}, 1) batch_dims=1",
    "y = Resize(#[1,1,3,3], _, f32[4]{1, 1, 2, 2}) mode=cubic",
    "y = Resize(#[2,3,3], _, f32[3]{2, 2, 2})",
    "y = Pad(#[4], [-1,1])",
};

TEST(fast_kernels_agree_with_the_reference)
{
    CHECK_CASES(taken_cases, true);
}

TEST(other_forms_are_left_to_the_reference)
{
    CHECK_CASES(declined_cases, false);
}

/* One value at a time, so that the error is held against each result's own size. */
TEST(activations_agree_from_tiny_to_infinite)
{
    static const char *const nodes[] = {
        "Abs(x)",
        "Neg(x)",
        "Square(x)",
        "Sqrt(x)",
        "Rsqrt(x)",
        "Reciprocal(x)",
        "Exp(x)",
        "Tanh(x)",
        "Erf(x)",
        "Erfc(x)",
        "Sigmoid(x)",
        "Relu(x)",
        "Relu6(x)",
        "LeakyRelu(x) alpha=0.3",
        "Elu(x) alpha=0.5",
        "HardSigmoid(x)",
        "HardSwish(x)",
        "Swish(x) alpha=1.5",
        "Gelu(x)",
        "Gelu(x) approximate=1",
        "Clip(x, 0.0, 1.0)",
        "Max(x, 1.0)",
        "Max(1.0, x)",
        "Min(x, 1.0)",
        "Min(1.0, x)",
        "Softmax(x, 0)",
    };
    static const char *const values[] = {"0",    "1e-6", "-0.01", "0.24", "-0.26", "0.49", "0.51", "-1",
                                         "2.25", "7",    "88",    "-200", "200",   "inf",  "-inf", "nan"};
    for (int isa = 0; force_next_isa(&isa);)
        for (int i = 0; i < COUNT_OF(nodes); i++) {
            const char *text = arena_printf(test_arena(), "x = Input : f32[19]; y = %s", nodes[i]);
            Runner fast = open_on_cpu(text, 1),
                   plain = runner_open(text, (SessionOptions){&reference_backend});
            for (int k = 0; k < COUNT_OF(values); k++)
                assert_agrees(&fast, &plain, arena_printf(test_arena(), "f32[19]{%s}", values[k]));
            assert_true(cpu_took_last_node());
        }
}

TEST(a_node_serves_changing_shapes_and_weights)
{
    const char *text = with_random_tensors("x = Input : f32[1,3,?,5]; w = Input : f32[4,4,1,1]\n"
                                           "a = Conv(x, #[4,3,2,2]); y = Conv(a, w)");
    Runner fast = open_on_cpu(text, 1), plain = runner_open(text, (SessionOptions){&reference_backend});
    static const int heights[] = {2, 2, 3, 4, 2, 5, 6, 7, 2, 7};
    for (int i = 0; i < COUNT_OF(heights); i++)
        assert_agrees(
            &fast, &plain,
            arena_printf(test_arena(), "f32[1,3,%d,5]{random 1}; f32[4,4,1,1]{random %d}", heights[i], i));
}

/* In bfloat16, 257 is a tie that goes down to 256, 259 one that goes up to 260, and 1.004 becomes 1 + 1/128.
 */
TEST(bf16_rounds_the_factors_and_nothing_else)
{
    static const char *const products[] = {
        "MatMul(x, f32[2,1]{1, 1.004})",
        "Conv(x, f32[1,2,1]{1, 1.004}) layout=nhwc",
    };
    for (int i = 0; i < COUNT_OF(products); i++) {
        const char *text =
            arena_printf(test_arena(), "x = Input : f32[1,2,2]; p = %s; y = Add(p, 257.0)", products[i]);
        Runner runner = runner_open(text, (SessionOptions){&cpu_bf16_backend, 1});
        assert_runner_gives(&runner, "f32[1,2,2]{257, 0, 1, 259}", "f32[1,2,1]{513, 520.03125}");
        assert_runner_gives(&runner, "f32[1,2,2]{0, 128, nan, 0}", "f32[1,2,1]{386, nan}");
    }
}

TEST(the_host_keeps_its_number_of_threads)
{
    omp_set_num_threads(5);
    Runner runner = open_on_cpu("y = Relu(f32[2]{-1, 2})", 2);
    assert_runner_gives(&runner, "", "f32[2]{0, 2}");
    assert_int_equal(omp_get_max_threads(), 5);
}

TEST(an_unknown_instruction_set_is_refused)
{
    const Isa *isa;
    setenv("GRAPHOPT_ISA", "mmx", true);
    assert_fails(isa_choose(&isa, &err), GOPT_USAGE, "not 'mmx'");
    unsetenv("GRAPHOPT_ISA");
}

RUN_TESTS(cmocka_unit_test(an_unknown_instruction_set_is_refused),
          cmocka_unit_test(fast_kernels_agree_with_the_reference),
          cmocka_unit_test(other_forms_are_left_to_the_reference),
          cmocka_unit_test(activations_agree_from_tiny_to_infinite),
          cmocka_unit_test(a_node_serves_changing_shapes_and_weights),
          cmocka_unit_test(bf16_rounds_the_factors_and_nothing_else),
          cmocka_unit_test(the_host_keeps_its_number_of_threads))

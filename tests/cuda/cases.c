#include "cuda/cases.h"

#include "executor/cpu/cpu.h"

const char *const product_cases[] = {
    "y = Conv(#[1,3,9,7], #[5,3,3,3])",
    "y = Conv(#[2,5,9,7], #[6,5,3,2], #[6]) pads=[1,0,2,1] strides=[2,1]",
    "y = Conv(#[2,8,7,9], #[3,2,9,8], #[8]) layout=nhwc filter=hwio padding=same_upper strides=[2,2]",
    "y = Conv(#[1,9,7,5], #[4,5,3,2]) layout=nhwc dilations=[2,3] padding=same_lower",
    "y = Conv(#[1,5,9,7], #[1,1,5,9]) filter=hwio strides=[2,2]",
    "y = Conv(#[1,4,3,3], #[2,4,1,1], #[2]) pads=[2,2,2,2]",
    "y = Conv(#[2,6,8,5], #[9,2,3,3], #[9]) groups=3 pads=[1,1,1,1]",
    "y = Conv(#[2,8,5,6], #[3,3,2,9]) layout=nhwc filter=hwio groups=0",
    "y = Conv(#[1,8,7,7], #[8,1,3,3], #[8]) groups=8 pads=[1,1,1,1]",
    "y = Conv(#[1,7,7,5], #[2,3,5,3]) layout=nhwc filter=hwcm",
    "y = Conv(#[2,3,21], #[4,3,5]) strides=[3] pads=[2,0]",
    "y = Conv(#[2,11,3], #[4,3,5]) layout=nhwc",
    "y = Conv(#[1,4,5,4,3], #[2,3,2,3,4], #[4]) layout=nhwc filter=hwio padding=same_upper",
    "y = Conv(#[1,2,4,5,4], #[3,2,2,3,2])",
    "y = ConvTranspose(#[2,5,4,3], #[5,3,3,3], #[3]) strides=[2,2] pads=[1,1,1,1] output_padding=[1,0]",
    "y = ConvTranspose(#[1,6,5], #[6,2,4], #[4]) groups=2 strides=[3] dilations=[2] pads=[0,3]",
    ("y = ConvTranspose(#[1,4,4,5], #[3,3,7,5], _, [1,8,7,7]) layout=nhwc filter=hwio strides=[2,2] "
     "padding=same_upper"),
    "y = ConvTranspose(#[1,3,3,2], #[1,1,4,2], _, [1,6,6,4]) layout=nhwc filter=hwio strides=[2,2]",
    "y = ConvFilterGrad(#[2,7,6,3], [3,2,3,5], #[2,3,3,5]) layout=nhwc filter=hwio strides=[2,2]",
    "y = ConvFilterGrad(#[2,4,6,6], [6,2,3,3], #[2,6,6,6]) groups=2 pads=[1,1,1,1]",
    ("y = ConvFilterGrad(#[2,6,6,3], [3,3,3,2], #[2,3,3,6]) layout=nhwc filter=hwcm strides=[2,2] "
     "padding=same_upper"),
    "y = FusedConv(#[2,4,5,5], #[8,4,3,3], #[8]) activation=Relu",
    "y = FusedConv(#[2,4,5,5], #[8,4,3,3], #[8], #[2,8,3,3]) activation=Relu",
    "y = FusedConv(#[2,5,5,4], #[8,4,3,3], #[8], #[2,3,3,8]) activation=Relu layout=nhwc",
    "y = FusedConv(#[2,4,5,5], #[8,4,3,3], #[8], #[2,8,3,3])",
    "y = FusedConv(#[1,3,5,5], #[4,3,3,3], #[4], #[1,4,3,3]) activation=Relu residual_last=1",
    "y = FusedConv(#[1,3,5,5], #[4,3,3,3], #[4], #[2,4,1,3]) activation=Relu",
    "y = FusedConv(#[1,3,5,5], #[4,3,3,3], _, #[4,1,1]) activation=Clip alpha=-0.5 beta=1.0",
    ("y = FusedConvTranspose(#[1,3,5], #[3,2,2], #[2], _, #[1,2,6]) activation=Swish alpha=1.0 "
     "residual_last=1"),
    "y = MatMul(#[7,33], #[33,19])",
    "y = MatMul(#[33,7], #[19,33]) transpose_a=1 transpose_b=1",
    "y = MatMul(#[2,3,7,5], #[5,10])",
    "y = MatMul(#[2,1,7,5], #[3,5,4])",
    "y = MatMul(#[7,5], #[2,3,4,5]) transpose_b=1",
    "y = MatMul(#[3,5,7], #[5,4]) transpose_a=1",
    "y = Gemm(#[3,17], #[5,17], #[5]) transpose_b=1",
    "y = Gemm(#[17,3], #[17,5], #[3,1]) transpose_a=1 alpha=0.5 beta=-2.0",
    "y = Gemm(#[3,4], #[4,5]) alpha=2.0",
    "y = FusedMatMul(#[2,7,5], #[5,9], #[9], #[2,7,9]) activation=Gelu",
    "y = FusedMatMul(#[7,5], #[5,9], _, #[2,1,9])",
    NULL};

const char *const kernel_cases[] = {
    "y = Add(#[3,1,5], #[4,1])",
    "y = Sub(1.5, #[17,31])",
    "y = Div(#[], #[])",
    "y = AddN(#[37], #[37], #[37], #[37])",
    "y = Max(#[3], #[2,3], #[2,1])",
    "y = PRelu(#[2,3,5], #[3,1])",
    "y = Clip(#[37], -0.25, 0.5)",
    "y = Clip(#[37], _, 0.5)",
    "y = BiasAdd(#[2,3,5,7], #[7])",
    "y = BiasAdd(#[2,3,5,7], #[3]) layout=nchw",
    "y = Chain(#[3,11,33], #[33], #[11,1], 0.5) steps=\"Mul(0,1) Sigmoid(4) Add(5,2) Mul(6,0) Max(7,3)\"",
    "y = Chain(#[5,1,31], #[3,1]) steps=\"Sub(1,0) Gelu(2) Clip(3)[-0.1,0.5]\"",
    "c = Less(#[4,1], #[5]); t = Transpose(c); y = Where(t, #[5,4], 2.0); f = Cast(c) to=f32; return y, f, t",
    "y = Select(bool[3]{1, 0, 1}, #[3,3], #[3,3])",
    "a = Cast(#[9]) to=bool; b = Not(a); c = Or(b, bool[9]{random 1}); y = And(c, bool[9]{random 2})",

    "y = Transpose(#[2,37,5,13], [0,2,3,1])",
    "y = Transpose(#[2,5,13,37], [0,3,1,2])",
    "y = Transpose(#[9,3,2,10])",
    "y = Transpose(#[3,4,5,6], [0,2,1,3])",
    "y = Transpose(#[1,3,11,13], [0,2,3,1])",
    "y = Transpose(#[1,7,1], [2,0,1])",
    "y = Concat(#[2,3,5], #[2,1,5], #[2,4,5], -2)",
    "y = Concat(#[1], #[2], #[1], #[2], #[1], #[2], #[1], #[3], #[1], 0)",
    "y = Stack(#[3,5], #[3,5], -1)",
    "a, b = Split(#[3,5,7], 1)",
    "a, b, c = Unstack(#[3,5,7], 0)",
    "y = Slice(#[4,5,37], [1,3], [4,30], [1,2])",
    "y = Slice(#[6,9], [-1,-1], [-9,-9], [0,1], [-2,-3])",
    "y = StridedSlice(#[4,5,6], [1,0], [2,5], [1,2]) shrink_axis_mask=1",
    "y = StridedSliceGrad(#[3,6], [1,0], [2,5], [1,2], [4,5,6]) shrink_axis_mask=1",
    "y = Crop(#[3,120], [1,7], [-1,110])",
    "y = Reverse(#[3,4,5], [0,-1])",
    "y = Expand(#[3,1,1], [2,3,4,19])",
    "y = Expand(#[9,1], [9,10])",
    "y = Tile(#[2,1,5], [2,3,4])",
    "y = DepthToSpace(#[2,18,4,5]) block=3",
    "y = DepthToSpace(#[1,4,5,27]) block=3 layout=nhwc depth_first=1",
    "y = SpaceToDepth(#[2,6,3,5]) block=3 layout=nhwc",

    "y = Pad(#[2,3,4], [0,1,2, 1,0,3], 7.0)",
    "y = Pad(#[3,4,5], [2,0,3, 1,3,11]) mode=reflect",
    "y = Pad(#[3,4,5], [7,0,3, 1,3,4]) mode=symmetric",
    "y = Pad(#[3,1,5], [2,1,7, 1,3,4]) mode=edge",
    "y = Pad(#[4,5], [5,-1, -1,7]) mode=wrap",
    "y = Pad(#[4,5], [0,0, 0,0])",
    "y = Gather(#[3,5,7], i64[2,2]{4, -1, 0, 2}, 1)",
    "y = Gather(#[3,5,7], -2, 0)",
    "y = Resize(#[2,3,5,7], f32[0]{}, f32[4]{1, 1, 2, 3}) coordinates=asymmetric rounding=floor",
    "y = Resize(#[2,7,5,3], _, _, [2,11,8,3]) mode=linear",
    "y = Resize(#[2,5,4], _, _, [3,4,9]) mode=linear coordinates=align_corners",
    "y = Resize(f32[1,3]{1, inf, 2}, _, f32[2]{1, 2}) mode=linear coordinates=asymmetric",
    "y = ResizeImage(#[2,5,7,3], [11,9]) mode=linear half_pixel=1",
    "y = ResizeImage(#[2,3,5,7], [3,20]) layout=nchw align_corners=1",
    "y = MaxPool(#[2,5,9,8], [1,1,3,3], [1,1,2,2]) pads=[1,1,1,1]",
    "y = MaxPool(#[1,9,8,19], [1,3,2,1], [1,2,2,1]) layout=nhwc padding=same_upper",
    "y = MaxPool(#[1,3,12], [1,1,3], [1,1,2]) ceil_mode=1 dilations=[2]",
    "y = MaxPool(f32[1,4,1]{nan, -inf, 1, nan}, [1,2,1], [1,1,1]) layout=nhwc",
    "y = AvgPool(#[1,9,8,3], [1,3,3,1], [1,2,2,1]) layout=nhwc padding=same_upper",
    "y = AvgPool(#[1,2,5,6,5], [1,1,2,3,2], [1,1,2,2,2]) ceil_mode=1 count_padding=1 pads=[0,1,0,0,1,0]",

    "y = GlobalPool(#[2,5,7,3])",
    "y = GlobalPool(f32[1,3,1,2]{nan, 1, -inf, -inf, 2, 3}) kind=max",
    "y = GlobalPool(#[2,7,13,37]) layout=nhwc kind=max",
    "y = ReduceMean(#[2,5,7,4,3], [1,2,4]) keep_dims=1",
    "y = ReduceMean(#[3,2011], [1])",
    "y = ReduceSum(#[2,5,1,3])",
    "y = ReduceSum(#[300,19], [0])",
    "y = ReduceSum(#[3,2], i64[0]{})",
    "y = ReduceProd(#[3,6], [1])",
    "y = ReduceMax(f32[2,3]{-1, nan, -2, -3, -4, -5}, [1])",
    "y = ReduceMin(f32[6,2]{1, 2, 3, 4, 5, 6, 7, 8, 9, 1, 2, nan}, [0])",
    "y = ReduceL1(#[4,9], [1])",
    "y = ReduceL2(#[4,9], [0])",
    "y = ReduceSumSquare(#[4,9], [1])",
    "y = BiasAddGrad(#[2,3,5,7]) layout=nchw",
    "y = Softmax(#[3,5,37], -1)",
    "y = Softmax(#[3,5,7], 1)",
    "y = Softmax(#[3,5,7], 1) trailing=1",
    "y = Softmax(f32[4,2]{1, nan, -inf, 0, -inf, -inf, 1000, 1001}, 1)",
    "y = LogSoftmax(#[3,50], 1)",
    "y = BatchNorm(#[2,3,5,7], #[3], #[3], #[3], f32[3]{0.5, 1, 2})",
    "y, a, b, c, d, e = BatchNorm(#[2,5,2], #[2], #[2], #[2], f32[2]{0.5, 2}) layout=nhwc epsilon=0.1",
    "y = LayerNorm(#[3,5,37], -1, #[37], #[37])",
    "y = LayerNorm(#[3,5,7], 1, #[5,1])",
    "y = RMSNorm(#[7,3], 1, #[3])",
    "y = GroupNorm(#[2,6,7,9], #[6], #[6]) groups=3",
    "y = GroupNorm(#[2,3,5,24], #[8], #[8]) groups=8 layout=nhwc",
    "y = InstanceNorm(#[2,5,13], #[5], #[5])",
    "y = InstanceNorm(#[1,3,5,19], #[19], #[19]) layout=nhwc epsilon=0.5",
    NULL};

const char *const cases_for_the_cpu[] = {"y = Conv(f64[1,1,70]{1}, f64[1,1,2]{2})",
                                         "y = Concat(f32[0]{}, #[70], 0)",
                                         "y, i = MaxPool(#[1,1,70], [1,1,2], [1,1,2])",
                                         "y = MaxPool(#[1,5,5,4], [1,1,1,2], [1,1,1,2]) layout=nhwc",
                                         "y = MatMul(#[70], #[70,2])",
                                         "y = AddN(#[70], #[70], #[70], #[70], #[70], #[70], #[70])",
                                         "y = Clip(#[70], #[70], 2.0)",
                                         "y = BatchNorm(#[2,2,25], #[2], #[2], #[2], #[2]) training=1",
                                         "y = Gather(#[2,35], i64[2,1]{0, 2}, 1) batch_dims=1",
                                         "y = Resize(#[1,1,5,5], _, f32[4]{1, 1, 2, 2}) mode=cubic",
                                         "y = Transpose(#[2,2,2,2,2,2,2,2,2])",
                                         "y = Cast(#[70]) to=i32",
                                         "y = CumSum(#[70], 0)",
                                         NULL};

static int declined;

static Status run_and_count(void *state, Call *call, bool *taken)
{
    Status status = cuda_accelerator.run(state, call, taken);
    declined += !*taken;
    return status;
}

static void note_op(void *text, const char *op)
{
    text_printf(text, "%s ", op);
}

void cuda_runner_close(CudaRunner *runner)
{
    session_close(runner->runner.session);
    runner->runner.session = NULL;
}

static void close_at_the_end(void *runner)
{
    cuda_runner_close(runner);
}

Status cuda_runner_open(CudaRunner **out, const Model *model, CudaSettings settings, Error *err)
{
    CudaRunner *runner = *out = NEW(test_arena(), CudaRunner);
    *runner = (CudaRunner){{model}, settings, {test_arena()}};
    text_append(&runner->left_to_cpu, "", 0);
    arena_defer(test_arena(), close_at_the_end, runner);
    static Accelerator counting;
    counting = cuda_accelerator;
    counting.run = run_and_count;
    declined = 0;
    SessionOptions options = {&cpu_backend,
                              1,
                              .accelerator = &counting,
                              .accelerator_settings = &runner->settings,
                              .left_to_cpu = note_op,
                              .left_to_cpu_context = &runner->left_to_cpu};
    return session_open(&runner->runner.session, model, &options, err);
}

static void assert_same_outputs(const Runner *runner, const Runner *plain, const char *inputs,
                                double share_of_largest)
{
    assert_ok(runner_run(runner, inputs, &err));
    for (int i = 0; i < plain->model->main->sink->operands.count; i++)
        assert_tensors_close(session_output(runner->session, i), session_output(plain->session, i),
                             share_of_largest);
}

static CudaRunner *open_beside(Runner *plain, const char *text, CudaSettings settings)
{
    CudaRunner *cuda;
    *plain = runner_open(text, (SessionOptions){&reference_backend});
    settings.takes_tiny_nodes = true;
    assert_ok(cuda_runner_open(&cuda, plain->model, settings, &err));
    return cuda;
}

void check_cases_on(CudaSettings settings, const char *const *cases, bool on_device, double share_of_largest)
{
    for (; *cases; cases++) {
        print_message("%s\n", *cases);
        Runner plain;
        CudaRunner *cuda = open_beside(&plain, with_random_tensors(*cases), settings);
        assert_ok(runner_run(&plain, "", &err));
        for (int run = 0; run < 4; run++)
            assert_same_outputs(&cuda->runner, &plain, "", share_of_largest);
        if ((declined == 0) != on_device)
            fail_msg("it ran on the %s", on_device ? "CPU" : "device");
        assert_int_equal(cuda->left_to_cpu.length == 0, on_device);
        cuda_runner_close(cuda);
    }
}

/* One value at a time, so that the error is held against each result's own size. */
void check_special_values_on(CudaSettings settings)
{
    static const char *const nodes[] = {"Abs(x)",
                                        "Neg(x)",
                                        "Sign(x)",
                                        "Floor(x)",
                                        "Ceil(x)",
                                        "Round(x)",
                                        "Square(x)",
                                        "Sqrt(x)",
                                        "Rsqrt(x)",
                                        "Reciprocal(x)",
                                        "Exp(x)",
                                        "Log(x)",
                                        "Tanh(x)",
                                        "Erf(x)",
                                        "Erfc(x)",
                                        "Sigmoid(x)",
                                        "Softplus(x)",
                                        "Mish(x)",
                                        "Relu(x)",
                                        "Relu6(x)",
                                        "LeakyRelu(x) alpha=0.3",
                                        "Elu(x) alpha=2.0",
                                        "Selu(x)",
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
                                        "Pow(x, 3.0)",
                                        "Pow(x, 2.0)",
                                        "Mul(x, x)",
                                        "SquaredDifference(x, 1.0)",
                                        "Equal(x, 2.5)",
                                        "NotEqual(x, 2.5)",
                                        "LessEqual(x, 2.5)",
                                        "Greater(x, 2.5)",
                                        "GreaterEqual(x, 2.5)",
                                        "ReluGrad(2.0, x)",
                                        "Relu6Grad(2.0, x)",
                                        "TanhGrad(x, 2.0)",
                                        "SigmoidGrad(x, 2.0)"};
    static const char *const values[] = {"0", "1e-20", "-0.5", "2.5",  "-2.75",
                                         "7", "200",   "inf",  "-inf", "nan"};
    for (int i = 0; i < COUNT_OF(nodes); i++) {
        print_message("%s\n", nodes[i]);
        Runner plain;
        CudaRunner *cuda =
            open_beside(&plain, arena_printf(test_arena(), "x = Input : f32[1]; y = %s", nodes[i]), settings);
        for (int j = 0; j < COUNT_OF(values); j++) {
            const char *input = arena_printf(test_arena(), "f32[1]{%s}", values[j]);
            assert_ok(runner_run(&plain, input, &err));
            assert_same_outputs(&cuda->runner, &plain, input, 1e-5);
        }
        assert_int_equal(declined, 0);
        cuda_runner_close(cuda);
    }
}

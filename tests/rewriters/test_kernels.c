/* The pass fuse-kernels. */
#include "support/testing.h"

#include "graphopt/graphopt.h"

#include <string.h>

static const Model *fused_for(const char *backend, const char *passes, const Model *model)
{
    gopt_optimize_options options = {sizeof options, .passes = passes};
    if (backend)
        assert_ok(gopt_backend_target(&options.target, backend, NULL, &err));
    gopt_optimization *result;
    assert_ok(gopt_optimize(&result, model, &options, &err));
    const Model *fused = model_retain(result->model, test_arena());
    gopt_optimization_free(result);
    return fused;
}

#define INPUTS                                                                                               \
    "x = Input : f32[N,2,4]; w = Input : f32[2,2,1]; b = Input : f32[2]; m = Input : f32[4,4]; v = Input : " \
    "f32[4]\n"

/* `line` is the result's last node, and `count` says how many it has beside the inputs. */
static void assert_fuses(const char *text, const char *line, int count)
{
    const Model *model =
        fused_for("cpu", "fuse-kernels", parse_model(arena_printf(test_arena(), INPUTS "%s", text)));
    assert_contains(model_print(model, test_arena(), 0), line);
    EACH_NODE (node, model->main)
        count -= node->op != OP_INPUT;
    assert_int_equal(count, 0);
}

TEST(a_convolution_takes_its_epilogue)
{
    assert_fuses("c = Conv(x, w); d = BiasAdd(c, b) layout=nchw; s = Add(x, d); y = Relu(s)",
                 "y = FusedConv(x, w, b, x) activation=Relu\n", 1);
    assert_fuses("c = Conv(x, w, b); a = Clip(c, _, 6.0); y = Add(a, x)",
                 "y = FusedConv(x, w, b, x) activation=Clip alpha=-inf beta=6.0 residual_last=1\n", 1);
    assert_fuses("c = ConvTranspose(x, w); d = Add(c, f32[2,1]{1, 2}); s = Add(d, x); y = Swish(s)",
                 "y = FusedConvTranspose(x, w, f32[2]{1,2}, _, x) activation=Swish alpha=1.0\n", 1);
}

TEST(a_matrix_product_takes_its_epilogue)
{
    assert_fuses("p = MatMul(x, m); q = Add(v, p); y = Gelu(q)", "y = FusedMatMul(x, m, v) activation=Gelu\n",
                 1);
    assert_fuses("p = Gemm(m, m, v) transpose_b=1 alpha=1.0; y = Add(p, m)",
                 "y = FusedMatMul(m, m, v, m) transpose_b=1\n", 1);
}

TEST(what_would_change_the_result_stays_apart)
{
    assert_fuses("c = Conv(x, w); y = Relu(c); return y, c", "y = Relu(c)", 2);
    assert_fuses("c = Conv(x, w); y = Add(c, c)", "y = Add(c, c)", 2);
    assert_fuses("c = Conv(x, w); y = Add(c, v)", "y = Add(c, v)", 2);
    assert_fuses("c = Conv(x, w); y = BiasAdd(c, v)", "y = BiasAdd(c, v)", 2);
    assert_fuses("c = Conv(x, w); y = Clip(c, v)", "y = Clip(c, v)", 2);
    assert_fuses("c = Conv(x, w); r = Relu(c); y = Tanh(r)", "y = Tanh(r)", 2);
    assert_fuses("p = MatMul(x, m); r = Relu(p); y = Add(r, v)", "y = Add(r, v)", 2);
    assert_fuses("p = Gemm(m, m, v) beta=2.0; y = Relu(p)", "y = Relu(p)", 2);
    assert_fuses("p = Gemm(m, m, m); y = Relu(p)", "y = Relu(p)", 2);
}

TEST(pointwise_ops_become_a_chain)
{
    assert_fuses("a = Add(x, v); s = Sigmoid(a); p = Mul(a, s); y = Clip(p, 0.0, 6.0)",
                 "y = Chain(x, v) steps=\"Add(0,1) Sigmoid(2) Mul(2,3) Clip(4)[0,6]\"", 1);
    assert_fuses("a = Exp(x); c = Neg(x); y = Sub(a, c)", "y = Chain(x) steps=\"Neg(0) Exp(0) Sub(2,1)\"", 1);
    assert_fuses("z = Complex(x, x); a = Abs(z); y = Neg(a)", "y = Neg(a)", 3);
    assert_fuses("z = Complex(x, x); a = Neg(z); y = Abs(a)", "y = Abs(a)", 3);
    assert_fuses("a = Exp(v); y = Mul(x, a)", "y = Mul(x, a)", 2);
    assert_fuses("a = Exp(x); y = Neg(a); return y, a", "y = Neg(a)", 2);
}

TEST(a_long_chain_is_cut)
{
    Text text = {.arena = test_arena()};
    text_printf(&text, "t0 = Neg(x)");
    for (int i = 1; i < 18; i++)
        text_printf(&text, "; t%d = Tanh(t%d)", i, i - 1);
    assert_fuses(text.chars, "t17 = Chain(t15) steps=\"Tanh(0) Tanh(1)\"", 2);
}

TEST(files_never_hold_a_fusion)
{
    const Model *model = parse_model(INPUTS "c = Conv(x, w); y = Relu(c)");
    assert_contains(model_print(fused_for(NULL, "fuse-kernels", model), test_arena(), 0), "y = Relu(c)");
    assert_fails(gopt_model_save(fused_for("cpu", "fuse-kernels", model), scratch_path("fused.onnx"), &err),
                 GOPT_UNSUPPORTED, "");
    assert_fails(gopt_model_save(fused_for("cpu", "fuse-kernels", model), scratch_path("fused.pb"), &err),
                 GOPT_UNSUPPORTED, "");
}

static bool keeps_its_scale(const char *backend, int rows, bool is_mapped)
{
    Model *model = parse_model(arena_printf(
        test_arena(),
        "x = Input : f32[%d,512]; p = MatMul(x, f32[512,512]{random 1}); y = Mul(p, f32[512]{random 2})",
        rows));
    const Tensor *weights = node_operand(model_find(model, "p")->producer, 1)->fact.constant;
    if (is_mapped)
        PUSH(model->arena, model->mappings, (Mapping){weights->data, tensor_bytes(weights)});
    return value_is(model_find(fused_for(backend, "fuse", model), "y"), OP_MUL);
}

TEST(weights_that_dwarf_their_result_stay_in_the_file)
{
    assert_true(keeps_its_scale("cpu", 8, true));
    assert_false(keeps_its_scale("cpu", 100, true));
    assert_false(keeps_its_scale("cpu", 8, false));
    assert_false(keeps_its_scale(NULL, 8, true));
}

RUN_TESTS(cmocka_unit_test(weights_that_dwarf_their_result_stay_in_the_file),
          cmocka_unit_test(a_convolution_takes_its_epilogue),
          cmocka_unit_test(a_matrix_product_takes_its_epilogue),
          cmocka_unit_test(what_would_change_the_result_stays_apart),
          cmocka_unit_test(pointwise_ops_become_a_chain), cmocka_unit_test(a_long_chain_is_cut),
          cmocka_unit_test(files_never_hold_a_fusion))

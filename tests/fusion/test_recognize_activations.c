#include "support/recognition.h"

#define X "x = Input : f32[2,16]; "

/* Wide enough to reach the flat parts of each activation. */
#define WIDE "r = Input : f32[4,32]; x = Mul(r, 30.0); "

#define TORCH_GELU "d = Div(x, 1.4142135); e = Erf(d); g = Add(e, 1.0); p = Mul(x, g); y = Mul(p, 0.5)"
#define KERAS_GELU                                                                                           \
    "h = Mul(0.5, x); n = Neg(x); d = Mul(n, 0.70710677); e = Erf(d); g = Sub(1.0, e); y = Mul(h, g)"
#define TANH_GELU                                                                                            \
    "c = Pow(x, 3.0); s = Mul(c, 0.044715); a = Add(x, s); u = Mul(a, 0.7978846); t = Tanh(u);"              \
    "g = Add(t, 1.0); h = Mul(x, 0.5); y = Mul(h, g)"
#define MISH "s = Softplus(x); t = Tanh(s); y = Mul(x, t)"
#define RAMP "a = Add(x, 3.0); c = Clip(a, 0.0, 6.0); "

TEST(gelu_by_erf)
{
    assert_prints(assert_ops_become(RECOGNIZED, X TORCH_GELU, "Gelu"), X "y = Gelu(x); return y");
    assert_ops_become(RECOGNIZED, X KERAS_GELU, "Gelu");
    assert_ops_become(RECOGNIZED, X "d = Mul(x, -0.70710677); g = Erfc(d); h = Div(g, 2.0); y = Mul(h, x)",
                      "Gelu");
    assert_ops_become(RECOGNIZED,
                      X "d = Mul(x, 0.70710677); e = Erf(d); h = Mul(e, 0.5); g = Add(0.5, h); y = Mul(x, g)",
                      "Gelu");
}

TEST(gelu_by_tanh)
{
    assert_prints(assert_ops_become(RECOGNIZED, X TANH_GELU, "Gelu"),
                  X "y = Gelu(x) approximate=1; return y");
}

TEST(what_only_resembles_gelu_stays)
{
    assert_unrecognized(
        RECOGNIZED, X "d = Div(x, 1.414); e = Erf(d); g = Add(e, 1.0); p = Mul(x, g); y = Mul(p, 0.5)", NULL);
    assert_unrecognized(
        RECOGNIZED, X "d = Div(x, 1.4142135); e = Erf(d); g = Sub(1.0, e); p = Mul(x, g); y = Mul(p, 0.5)",
        NULL);
    assert_unrecognized(RECOGNIZED, X TORCH_GELU "; return y, e", "needed elsewhere");
    assert_unrecognized(
        RECOGNIZED,
        X "d = Div(x, 1.4142135); e = Erf(d); g = Add(e, f32[1,1,1]{1}); p = Mul(x, g); y = Mul(p, 0.5)",
        "raise the rank");
}

TEST(gelu_takes_the_best_form_of_its_opset)
{
    assert_ops_become(FOR_ONNX(20), X KERAS_GELU, "Gelu");
    assert_ops_become(FOR_ONNX(19), X KERAS_GELU, "Div Erf Add Mul Mul");
    assert_ops_become(FOR_ONNX(19), X TANH_GELU, "Mul Mul Mul Mul Add Mul Tanh Add Mul");
    assert_ops_become(FOR_ONNX(19), X TORCH_GELU, "Div Erf Add Mul Mul");
    assert_unrecognized(FOR_TENSORFLOW, X KERAS_GELU, NULL);
}

TEST(silu)
{
    assert_ops_become(RECOGNIZED, X "s = Sigmoid(x); y = Mul(s, x)", "Swish");
    assert_ops_become(RECOGNIZED, X "a = Mul(x, 1.702); s = Sigmoid(a); y = Mul(x, s)", "Swish");
    assert_ops_become(FOR_ONNX(24), X "n = Neg(x); e = Exp(n); a = Add(1.0, e); y = Div(x, a)",
                      "Sigmoid Mul");
    assert_ops_become(FOR_ONNX(17), X "y = Swish(x) alpha=2.0", "Mul Sigmoid Mul");
    assert_unrecognized(RECOGNIZED, X "z = Input : f32[2,16]; s = Sigmoid(z); y = Mul(x, s)", NULL);
    assert_unrecognized(RECOGNIZED, X "a = Mul(x, f32[16]{random 1}); s = Sigmoid(a); y = Mul(x, s)", NULL);
    assert_unrecognized(RECOGNIZED, "x = Input : f64[2]; s = Sigmoid(x); y = Mul(x, s)", "f32 and f16 only");
}

TEST(mish)
{
    assert_ops_become(RECOGNIZED, X MISH, "Mish");
    assert_ops_become(FOR_ONNX(18), X MISH, "Clip Exp Add Mul Add Div Mul");
    assert_ops_become(FOR_ONNX(18), "r = Input : f32[64]; x = Mul(r, 200.0); " MISH,
                      "Mul Clip Exp Add Mul Add Div Mul");
    assert_ops_become(FOR_ONNX(18), "x = Input : f16[8]; " MISH, "Softplus Tanh Mul");
}

TEST(hard_sigmoid_and_hard_swish)
{
    assert_ops_become(RECOGNIZED, WIDE RAMP "y = Div(c, 6.0)", "Mul HardSigmoid");
    assert_ops_become(RECOGNIZED, WIDE "m = Mul(x, 0.2); a = Add(m, 0.5); l = Min(a, 1.0); y = Max(l, 0.0)",
                      "Mul HardSigmoid");
    assert_ops_become(RECOGNIZED, WIDE "a = Add(x, 3.0); c = Relu6(a); g = Mul(c, 0.16666667); y = Mul(x, g)",
                      "Mul HardSwish");
    assert_ops_become(FOR_ONNX(14), WIDE RAMP "p = Mul(x, c); y = Div(p, 6.0)", "Mul HardSwish");
    assert_ops_become(FOR_ONNX(13), WIDE RAMP "p = Mul(x, c); y = Div(p, 6.0)", "Mul HardSigmoid Mul");
    assert_unrecognized(RECOGNIZED, X "g = HardSigmoid(x); y = Mul(x, g)", NULL);
}

RUN_TESTS(cmocka_unit_test(gelu_by_erf), cmocka_unit_test(gelu_by_tanh),
          cmocka_unit_test(what_only_resembles_gelu_stays),
          cmocka_unit_test(gelu_takes_the_best_form_of_its_opset), cmocka_unit_test(silu),
          cmocka_unit_test(mish), cmocka_unit_test(hard_sigmoid_and_hard_swish))

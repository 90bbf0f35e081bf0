/* The gradients of pointwise ops, reductions and products, against finite differences. */
#include "support/gradients.h"

/* clang-format off */
#define UNARY(flags, op) {flags, "x[2,5]", "y = " op "(x)"}
#define POSITIVE(flags, op) {flags, "+x[2,5]", "y = " op "(x)"}
#define WIDE(flags, op, clauses) {flags, "x[3,7]", "u = Mul(x, $[]{8}); y = " op "(u) " clauses}
#define BINARY(flags, op) {flags, "+x[2?,1,3] +z[4,1]", "y = " op "(x, z)"}

TEST(functions)
{
    CHECK_GRADIENTS(
        UNARY(IN_BOTH, "Abs"), UNARY(IN_BOTH, "Neg"), POSITIVE(IN_BOTH, "Reciprocal"), UNARY(IN_TENSORFLOW, "Square"),
        POSITIVE(IN_BOTH, "Sqrt"), POSITIVE(IN_TENSORFLOW, "Rsqrt"), UNARY(IN_BOTH, "Exp"),
        UNARY(IN_TENSORFLOW, "Expm1"), POSITIVE(IN_BOTH, "Log"), UNARY(IN_TENSORFLOW, "Log1p"),
        UNARY(IN_BOTH, "Sin"), UNARY(IN_BOTH, "Cos"), UNARY(IN_BOTH, "Tan"), UNARY(IN_BOTH, "Asin"),
        UNARY(IN_BOTH, "Acos"), UNARY(IN_BOTH, "Atan"), UNARY(IN_BOTH, "Sinh"), UNARY(IN_BOTH, "Cosh"),
        UNARY(IN_BOTH, "Tanh"), UNARY(IN_BOTH, "Asinh"), UNARY(IN_BOTH, "Atanh"), UNARY(IN_BOTH, "Erf"),
        UNARY(IN_TENSORFLOW, "Erfc"), {IN_BOTH, "+x[5]", "u = Add(x, $[]{1}); y = Acosh(u)"},
        {IN_BOTH, "x[5]", "f = Floor(x); s = Sign(x); m = Mul(f, s); y = Mul(m, x)"},
        {IN_BOTH, "x[5]", "u = Cast(x) to=f64; y = Mul(u, u)"},
        {IN_ONNX, "x[5]", "u = CastLike(x, x); y = Mul(u, x)"});
}

TEST(activations)
{
    CHECK_GRADIENTS(
        WIDE(IN_BOTH, "Relu", ""), WIDE(IN_TENSORFLOW, "Relu6", ""), WIDE(IN_BOTH, "Sigmoid", ""),
        WIDE(IN_BOTH, "Softplus", ""), WIDE(IN_BOTH, "Softsign", ""), WIDE(IN_ONNX, "Mish", ""),
        WIDE(IN_ONNX, "HardSwish", ""), WIDE(IN_BOTH, "LeakyRelu", "alpha=0.25"),
        WIDE(IN_BOTH, "LeakyRelu", "alpha=-0.5"), WIDE(IN_BOTH, "Elu", ""), WIDE(IN_ONNX, "Elu", "alpha=0.5"),
        WIDE(IN_ONNX, "Celu", "alpha=2"), WIDE(IN_BOTH, "Selu", ""), WIDE(IN_ONNX, "Selu", "alpha=2 gamma=3"),
        WIDE(IN_ONNX, "ThresholdedRelu", ""), WIDE(IN_ONNX, "HardSigmoid", "alpha=0.25"), WIDE(0, "Swish", "alpha=0.5"),
        WIDE(IN_ONNX, "Gelu", ""), WIDE(IN_ONNX, "Gelu", "approximate=1"), WIDE(IN_ONNX, "Shrink", "bias=1 lambda=2"),
        {IN_ONNX, "x[2?,3,4] slope[3,1]", "y = PRelu(x, slope)"},
        {IN_BOTH, "x[3,7]", "y = Clip(x, $[]{-0.5}, $[]{0.25})"},
        {IN_ONNX, "x[3,7]", "y = Clip(x, _, $[]{0.25})"},
        {IN_BOTH, "x[3,7] +a[]", "high = Mul(a, $[]{0.5}); low = Mul(a, $[]{-0.25}); y = Clip(x, low, high)"});
}

TEST(broadcasting)
{
    CHECK_GRADIENTS(
        BINARY(IN_BOTH, "Add"), BINARY(IN_BOTH, "Sub"), BINARY(IN_BOTH, "Mul"), BINARY(IN_BOTH, "Div"),
        BINARY(IN_BOTH, "Pow"), BINARY(IN_BOTH, "Max"), BINARY(IN_BOTH, "Min"), BINARY(IN_BOTH, "Rem"),
        BINARY(IN_TENSORFLOW, "Mod"), BINARY(IN_TENSORFLOW, "Atan2"), BINARY(IN_TENSORFLOW, "SquaredDifference"),
        BINARY(IN_TENSORFLOW, "DivNoNan"), BINARY(IN_TENSORFLOW, "MulNoNan"), BINARY(IN_TENSORFLOW, "Xdivy"),
        BINARY(IN_TENSORFLOW, "Xlogy"), BINARY(IN_TENSORFLOW, "Xlog1py"),
        {IN_BOTH, "x[1?,3?] z[4?,1?] s[]", "u = Mul(x, z); y = Mul(u, s)"},
        {IN_BOTH, "x[2,3]", "y = Pow(x, $[]{2})"},
        {IN_ONNX, "x[3]", "y = Pow(x, [0,1,3])"},
        {IN_ONNX, "a[2,3] b[3] c[2,1]", "y = Max(a, b, c)"},
        {IN_ONNX, "a[2,3] b[3]", "y = MeanN(a, b, a)"},
        {IN_BOTH, "a[2?,3] b[2?,3]", "y = AddN(a, b, a)"},
        {IN_BOTH, "a[2?,3] b[3] c:bool[2,1]{true,false}", "y = Where(c, a, b)"},
        {IN_TENSORFLOW, "a[2?,3] b[2?,3] c:bool[2]{true,false}", "y = Select(c, a, b)"},
        {IN_BOTH, "x[3,1]", "y = Expand(x, [2,3,4])"},
        {IN_TENSORFLOW, "x[]", "y = Fill([2,3], x)"});
}

#define REDUCES(flags, op) \
    {flags, "+x[2?,3,4?]", "y = " op "(x, [0,-1])"}, {flags, "+x[2,3?]", "y = " op "(x, [1]) keep_dims=1"}

TEST(reductions)
{
    CHECK_GRADIENTS(
        REDUCES(IN_BOTH, "ReduceSum"), REDUCES(IN_BOTH, "ReduceMean"), REDUCES(IN_BOTH, "ReduceProd"),
        REDUCES(IN_BOTH, "ReduceMax"), REDUCES(IN_BOTH, "ReduceMin"), REDUCES(IN_BOTH, "ReduceL2"),
        REDUCES(IN_ONNX, "ReduceL1"), REDUCES(IN_ONNX, "ReduceSumSquare"), REDUCES(IN_ONNX, "ReduceLogSum"),
        REDUCES(IN_ONNX, "ReduceLogSumExp"),
        {IN_ONNX, "x[2?,3]", "y = ReduceMean(x)"},
        {IN_BOTH, "x[2,3]", "y = ReduceSum(x, i64[0]{})"},
        {IN_ONNX, "x[2,3]", "y = ReduceMax(x, i64[0]{}) empty_is_all=1"},
        {IN_BOTH, "x[2?,3,4] axes:i64[2]{-1,0}", "y = ReduceMean(x, axes)"},
        {IN_BOTH, "x[3,3]", "u = Sub(x, $[3,3]{0}); m = Mul(u, $[3,3]{0,1,1, 0,0,1, 1,1,1}); y = ReduceProd(m, [1])"},
        {IN_BOTH, "x[2,4]", "y = CumSum(x, 1) exclusive=1"},
        {IN_BOTH, "x[2?,5]", "y, i = TopK(x, -1, 2) trailing=1"});
}

TEST(products)
{
    CHECK_GRADIENTS(
        {IN_BOTH, "a[2?,3] b[3,4]", "y = MatMul(a, b)"},
        {IN_TENSORFLOW, "a[3,2] b[3,4]", "y = MatMul(a, b) transpose_a=1"},
        {IN_TENSORFLOW, "a[2,3] b[4,3]", "y = MatMul(a, b) transpose_b=1"},
        {IN_TENSORFLOW, "a[2?,3,2] b[4,3]", "y = MatMul(a, b) transpose_a=1 transpose_b=1"},
        {IN_BOTH, "a[2?,2?,3] b[3,4]", "y = MatMul(a, b)"},
        {IN_BOTH, "a[2?,1,2,3] b[3?,3,2]", "y = MatMul(a, b)"},
        {IN_ONNX, "a[3] b[2?,3,4]", "y = MatMul(a, b)"},
        {IN_ONNX, "a[2?,4,3] b[3]", "y = MatMul(a, b)"},
        {IN_ONNX, "a[3] b[3]", "y = MatMul(a, b)"},
        {IN_ONNX, "a[2?,3] b[3,4] c[4]", "y = Gemm(a, b, c) alpha=0.5 beta=2"},
        {IN_ONNX, "a[3,2] b[3,4] c[2,1]", "y = Gemm(a, b, c) transpose_a=1"},
        {IN_ONNX, "a[2,3] b[4,3]", "y = Gemm(a, b) transpose_b=1"},
        {IN_ONNX, "a[3,2] b[4,3] c[]", "y = Gemm(a, b, c) transpose_a=1 transpose_b=1"},
        {IN_BOTH, "a[2?,3,4] b[4,2]", "y = Einsum(a, b) equation=\"bij,jk->bki\""},
        {IN_BOTH, "a[2,2,3] b[3,2]", "y = Einsum(a, b) equation=\"...ij,jk->...k\""},
        {IN_BOTH, "a[2,2,3] b[1,3,2]", "y = Einsum(a, b) equation=\"...ij,...jk->...ik\""},
        {IN_ONNX, "a[2,3] b[3,2]", "y = Einsum(a, b) equation=\"kj, ji\""});
}

TEST(softmax_and_losses)
{
    CHECK_GRADIENTS(
        {IN_BOTH, "x[2?,4]", "y = Softmax(x, -1)"},
        {IN_BOTH, "x[2?,4]", "y = LogSoftmax(x, -1)"},
        {IN_ONNX, "x[2,3,2]", "y = Softmax(x, 1)"},
        {0, "x[2,3,2]", "y = LogSoftmax(x, 1) trailing=1"},
        {IN_ONNX, "x[3?,4?] t:i64[3]{1,3,1}", "y = CrossEntropyLoss(x, t)"},
        {IN_ONNX, "x[3,4] +w[4] t:i32[3]{1,3,2}", "y = CrossEntropyLoss(x, t, w) ignore=2"},
        {IN_ONNX, "x[2,3,2] +w[3] t:i64[2,2]{1,-100,0,2}", "y = NllLoss(x, t, w) reduction=none ignore=-100"},
        {IN_ONNX, "x[2,3] t:i64[2]{1,0}", "l, p = CrossEntropyLoss(x, t) reduction=sum; y = Mul(p, l)"},
        {IN_TENSORFLOW, "x[3?,4] t:i64[3]{1,3,1}", "y, d = CrossEntropyWithGrad(x, t)"},
        {IN_TENSORFLOW, "x[3?,4] z[3?,4]", "t = Softmax(z, -1); y, d = CrossEntropyWithGrad(x, t)"});
}

TEST(what_is_used_twice_accumulates)
{
    CHECK_GRADIENTS(
        {IN_BOTH, "x[3]", "y = Mul(x, x)"},
        {IN_BOTH, "x[2,3] w[3,3]", "a = MatMul(x, w); b = Tanh(a); c = MatMul(b, w); d = Sin(a); e = Add(c, d); y = Add(e, x)"},
        {IN_BOTH, "x[3] unused[2]", "y = Exp(x)"},
        {IN_TENSORFLOW, "x[3] z[3]", "a, b = Identity(x, z); y = Mul(b, x)"},
        {0, "x[3]", "s = Sin(x); y = Call(s, x) { p = Input; q = Input; r = Mul(p, q); return r }"});
}
/* clang-format on */

RUN_TESTS(cmocka_unit_test(functions), cmocka_unit_test(activations), cmocka_unit_test(broadcasting),
          cmocka_unit_test(reductions), cmocka_unit_test(products), cmocka_unit_test(softmax_and_losses),
          cmocka_unit_test(what_is_used_twice_accumulates))

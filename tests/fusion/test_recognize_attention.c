#include "support/recognition.h"

#define INPUTS "q = Input : f32[2,3,4,8]; k = Input : f32[2,3,5,8]; v = Input : f32[2,3,5,6]; "
#define PRODUCT "t = Transpose(k, [0,1,3,2]); p = MatMul(q, t); "
#define REST "w = Softmax(s, -1); y = MatMul(w, v)"

TEST(attention)
{
    assert_prints(assert_ops_become(FOR_ONNX(23), INPUTS PRODUCT "s = Div(p, 4.0); " REST, "Attention"),
                  INPUTS "y = Attention(q, k, v) scale=0.25; return y");
    assert_ops_become(RECOGNIZED, INPUTS PRODUCT "s = Add(f32[3,4,5]{random 1}, p); " REST, "Attention");
    assert_ops_become(
        RECOGNIZED,
        INPUTS "t = Transpose(k, [0,1,3,2]); a = Mul(q, 0.5); b = Mul(t, 3.0); s = MatMul(a, b); " REST,
        "Attention");
    assert_ops_become(RECOGNIZED,
                      "q = Input : f32[2,4,8]; v = Input : f32[2,5,8]; s = MatMul(q, v) transpose_b=1; " REST,
                      "Attention");
    assert_ops_become(RECOGNIZED,
                      "q = Input : f32[2,3,4,8]; k = Input : f32[2,5,3,8]; v = Input : f32[2,3,5,6]; t = "
                      "Transpose(k, [0,2,3,1]); s = MatMul(q, t); " REST,
                      "Transpose Attention");
}

TEST(attention_that_stays)
{
    assert_unrecognized(FOR_ONNX(22), INPUTS PRODUCT "s = Div(p, 4.0); " REST, NULL);
    assert_unrecognized(RECOGNIZED, INPUTS PRODUCT "s = Div(p, 4.0); " REST "; return y, w",
                        "needed elsewhere");
    assert_unrecognized(RECOGNIZED, INPUTS PRODUCT "s = Mul(p, -1.0); " REST, "positive");
    assert_unrecognized(RECOGNIZED, INPUTS PRODUCT "s = Add(p, f32[4,1]{random 1}); " REST, "the mask");
    assert_unrecognized(RECOGNIZED, INPUTS PRODUCT "w = Softmax(p, 2); y = MatMul(w, v)",
                        "not over the keys");
    assert_unrecognized(RECOGNIZED, INPUTS "t = Input : f32[2,3,8,5]; s = MatMul(q, t); " REST, "transposes");
    assert_unrecognized(RECOGNIZED, INPUTS "u = Input : f32[1,3,5,8]; s = MatMul(q, u) transpose_b=1; " REST,
                        "broadcast");
}

RUN_TESTS(cmocka_unit_test(attention), cmocka_unit_test(attention_that_stays))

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

#define HEADS_INSIDE "q = Input : f32[2,4,3,8]; k = Input : f32[2,5,3,8]; v = Input : f32[2,5,3,6]; "
#define CUBES "q = Input : f32[3,3,3,3]; k = Input : f32[3,3,3,3]; v = Input : f32[3,3,3,3]; "
#define EINSUMS(first, between, second)                                                                      \
    "p = Einsum(k, q) equation=\"" first "\"; " between "; y = Einsum(w, v) equation=\"" second "\""
#define WEIGHED "w = Softmax(p, -1)"

TEST(attention_by_einsum)
{
    const char *ops = "Transpose Transpose Transpose Attention Transpose";
    assert_ops_become(RECOGNIZED, HEADS_INSIDE EINSUMS("aecd,abcd->acbe", WEIGHED, "acbe,aecd->abcd"), ops);
    assert_ops_become(RECOGNIZED,
                      CUBES EINSUMS("BTNH,BSNH->BNTS",
                                    "s = Mul(p, 0.5); m = Add(s, f32[3,3]{random 1}); w = Softmax(m, 3)",
                                    "BNTS,BSNH->BTNH"),
                      ops);
    assert_ops_become(RECOGNIZED, CUBES EINSUMS("aecd,abcd->acbe", "w = Softmax(p, 2)", "aceb,aecd->abcd"),
                      ops);
    assert_ops_become(RECOGNIZED, INPUTS EINSUMS("...kd,...qd->...qk", WEIGHED, "...qk,...kd->...qd"),
                      "Attention");
}

TEST(einsums_that_are_no_attention)
{
    assert_unrecognized(RECOGNIZED, CUBES EINSUMS("aecd,abcd->acbe", WEIGHED, "aceb,aecd->abcd"),
                        "not over the keys");
    assert_unrecognized(RECOGNIZED, CUBES EINSUMS("aecd,abcd->acbe", "w = Softmax(p, 1)", "acbe,aecd->abcd"),
                        "not over the keys");
    assert_unrecognized(RECOGNIZED, CUBES EINSUMS("aecd,abcf->acbe", WEIGHED, "acbe,aecd->abcd"),
                        "matrix products");
    assert_unrecognized(RECOGNIZED, CUBES EINSUMS("aecc,abcc->acbe", WEIGHED, "acbe,aecd->abcd"),
                        "matrix products");
    assert_unrecognized(RECOGNIZED, CUBES EINSUMS("aecd,abcd->acbe", WEIGHED, "acbe,aebd->abcd"),
                        "not over the keys");
    assert_unrecognized(RECOGNIZED,
                        CUBES EINSUMS("aecd,abcd->aceb", "m = Add(p, f32[3,3]{random 1}); w = Softmax(m, 2)",
                                      "aceb,aecd->abcd"),
                        "the mask");
    assert_unrecognized(
        RECOGNIZED,
        "q = Input : f32[2,4,3,1]; k = Input : f32[2,5,3,8]; v = Input : f32[2,5,3,6]; " EINSUMS(
            "aecd,abcd->acbe", WEIGHED, "acbe,aecd->abcd"),
        "broadcast");
}

/* As tf2onnx writes Keras's Einsums. The layout pass leaves the scores with a row for each key. */
TEST(attention_with_the_heads_in_the_batch)
{
    const char *text = "q = Input : f32[6,4,8]; k = Input : f32[6,4,8]; v = Input : f32[6,4,5]; "
                       "t = Transpose(q, [0,2,1]); p = MatMul(k, t); h = Reshape(p, [%s]); s = Mul(h, 0.5); "
                       "w = Softmax(s, %d); r = Reshape(w, [6,4,4]); %s";
    const char *turned = "u = Transpose(v, [0,2,1]); o = MatMul(u, r); y = Transpose(o, [0,2,1])";
    Arena *arena = test_arena();
    assert_ops_become(RECOGNIZED, arena_printf(arena, text, "2,3,4,4", 3, "y = MatMul(r, v)"), "Attention");
    assert_ops_become(RECOGNIZED, arena_printf(arena, text, "2,3,4,4", 2, turned),
                      "Attention Transpose Transpose");
    assert_unrecognized(RECOGNIZED, arena_printf(arena, text, "2,3,4,4", 3, turned), "not over the keys");
    assert_unrecognized(RECOGNIZED, arena_printf(arena, text, "2,3,2,8", 3, "y = MatMul(r, v)"), "reshape");
}

TEST(attention_of_inputs_that_were_transposed_together)
{
    assert_ops_become(RECOGNIZED,
                      "x = Input : f32[2,4,2,8]; v = Input : f32[2,4,8]; t = Transpose(x, [2,0,3,1]); "
                      "q = Gather(t, 0, 0); k = Gather(t, 1, 0); s = MatMul(q, k) transpose_a=1; " REST,
                      "Transpose Gather Gather Transpose Transpose Attention");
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

RUN_TESTS(cmocka_unit_test(attention), cmocka_unit_test(attention_of_inputs_that_were_transposed_together),
          cmocka_unit_test(attention_by_einsum), cmocka_unit_test(einsums_that_are_no_attention),
          cmocka_unit_test(attention_with_the_heads_in_the_batch), cmocka_unit_test(attention_that_stays))

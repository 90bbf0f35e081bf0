#include "formats/formats.h"
#include "support/fusing.h"

#include <string.h>

#define IMAGE "x = Input : f32[1,2,3,3]; "
#define WEIGHTS "w = Const(f32[2,2,1,1]{1,2,3,4}); "
#define CONV IMAGE WEIGHTS "c = Conv(x, w); "
/* Scales by 1 and 2, then shifts by 4 and 2. */
#define NORM(x) "y = BatchNorm(" x ", f32[2]{2,8}, f32[2]{5,6}, f32[2]{1,2}, f32[2]{3,15}) epsilon=1"

TEST(a_batch_norm_goes_into_the_weights_and_the_bias)
{
    assert_prints(fused(FORMAT_ONNX, IMAGE WEIGHTS "b = Const(f32[2]{10,20}); c = Conv(x, w, b); " NORM("c")),
                  "x = Input : f32[1,2,3,3]\n w = Const(f32[2,2,1,1]{1,2,6,8})\n b = Const(f32[2]{14,42})\n"
                  "y = Conv(x, w, b) @c\n return y\n");
}

TEST(tensorflow_gets_a_bias_add_and_names_keep_their_meaning)
{
    Model *model = NULL;
    const char *text = "x = Input : f32[1,3,3,2]; w = Const(f32[1,1,2,2]{1,2,3,4}); b = Const(f32[2]{10,20});"
                       "c = Conv(x, w) layout=nhwc filter=hwio; d = Add(c, b); e = Mul(d, 2.0); y = Relu(e)";
    assert_ok(model_write(parse_model(text), scratch_path("conv.pb"), &err));
    assert_ok(model_read(&model, scratch_path("conv.pb"), &err));
    const Model *result = fused_model(FORMAT_TENSORFLOW, keep_model(model));
    assert_true(value_is(model_find(result, "e"), OP_BIAS_ADD));
    assert_null(model_find(result, "c"));
    assert_true(value_is(model_find(result, "c/fused"), OP_CONV));
    assert_tensors_close(model_find(result, "w")->fact.constant, parse_tensor("f32[1,1,2,2]{2,4,6,8}"), 0);
    assert_tensors_close(model_find(result, "b")->fact.constant, parse_tensor("f32[2]{20,40}"), 0);
    assert_fuses_to(FORMAT_TENSORFLOW, CONV "y = Add(c, f32[2,1,1]{1,2})", "Conv BiasAdd");
    assert_declines(FORMAT_TENSORFLOW, CONV "y = BiasAdd(c, f32[2]{1,2}) layout=nchw", "");
}

/* Every kind of step, on `c`. `shape` is that of a constant with an entry for each channel. */
static const char *chain_after(const char *dtype, int channels, const char *shape, const char *layout)
{
    const char *vector = TEXT("%s[%d]", dtype, channels), *each = TEXT("%s[%s]", dtype, shape);
    return TEXT("d = Mul(%s{random 3}, c); e = Sub(%s{random 4}, d); f = Div(e, %s[]{0.75}); g = Neg(f);"
                "h = BiasAdd(g, %s{random 5}) layout=%s; i = Sub(h, %s[1]{0.5}); j = Add(i, %s{random 6});"
                "y = BatchNorm(j, %s{random 7}, %s{random 8}, %s{random 9}, %s{0.5}) layout=%s",
                each, each, dtype, vector, layout, dtype, each, vector, vector, vector, vector, layout);
}

static const char *repeated(const char *text, int count)
{
    return count == 0 ? "" : TEXT("%s%s", text, repeated(text, count - 1));
}

typedef struct {
    const char *filter, *groups;
    const char *before_taps, *after_taps; /* the filter's shape */
} Filter;

/* The filter connects 6 channels to 12. */
static void check_convolution(const char *op, const Filter *filter, int spatial, bool last, const char *dtype)
{
    bool forward = strcmp(op, "Conv") == 0;
    int inputs = forward ? 6 : 12, outputs = 18 - inputs;
    const char *layout = last ? "nhwc" : "nchw", *ones = last ? "" : repeated(",1", spatial);
    const char *image = last ? TEXT("2%s,%d", repeated(",3", spatial), inputs)
                             : TEXT("2,%d%s", inputs, repeated(",3", spatial));
    const char *text =
        TEXT("x = Input : %s[%s]; a = %s(x, %s[%d%s]{random 1}); b = Mul(a, %s[%d%s]{random 2});"
             "w = Const(%s[%s2%s%s]{random 10}); c = %s(b, w) layout=%s filter=%s groups=%s; %s",
             dtype, image, forward ? "Sub" : "Mul", dtype, inputs, ones, dtype, inputs, ones, dtype,
             filter->before_taps, repeated(",2", spatial - 1), filter->after_taps, op, layout, filter->filter,
             filter->groups, chain_after(dtype, outputs, TEXT("%d%s", outputs, ones), layout));
    assert_fuses_to(FORMAT_ONNX, text, op);
    bool unfusable = forward && spatial == 2 && strcmp(filter->filter, "hwio") == 0 &&
                     strcmp(filter->after_taps, ",6,12") != 0;
    assert_fuses_to(FORMAT_TENSORFLOW, text, TEXT("%s %s", op, unfusable ? "Add" : "BiasAdd"));
}

TEST(chains_on_both_sides_fold_for_every_layout_group_and_type)
{
    static const Filter filters[] = {
        {"oihw", "1", "12,6,", ""}, {"oihw", "2", "12,3,", ""}, {"oihw", "6", "12,1,", ""},
        {"hwio", "0", "", ",6,12"}, {"hwio", "3", "", ",2,12"}, {"hwcm", "0", "", ",6,2"},
    };
    static const char *const dtypes[] = {"f32", "f64", "f16", "bf16"};
    for (const Filter *filter = filters; filter < filters + COUNT_OF(filters); filter++) {
        for (int i = 0; i < 6 * COUNT_OF(dtypes); i++) {
            check_convolution("Conv", filter, 1 + i % 3, i / 3 % 2, dtypes[i / 6]);
            check_convolution("ConvTranspose", filter, 1 + i % 3, i / 3 % 2, dtypes[i / 6]);
        }
    }
    check_convolution("Conv", &(Filter){"hwio", "0", "", ",3,12"}, 2, true, "f32");
}

TEST(dense_layers_take_chains_too)
{
    static const struct {
        const char *input, *scale, *layer, *onnx, *tensorflow;
    } cases[] = {
        {"3,5", "5", "MatMul(b, f32[5,7]{random 1})", "Gemm", "MatMul BiasAdd"},
        {"5,3", "5,1", "MatMul(b, f32[7,5]{random 1}) transpose_a=1 transpose_b=1", "Gemm", "MatMul BiasAdd"},
        {"2,N,5", "1,1,5", "MatMul(b, f32[5,7]{random 1})", "MatMul Add", "MatMul BiasAdd"},
        {"3,5", "5", "Gemm(b, f32[7,5]{random 1}, f32[1,7]{random 2}) transpose_b=1 alpha=2 beta=3", "Gemm",
         "Gemm"},
        {"3,5", "5", "Gemm(b, f32[5,7]{random 1}, 0.5) beta=0.5", "Gemm", "Gemm"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *text = TEXT(
            "x = Input : f32[%s]; a = Mul(x, f32[%s]{random 11}); b = Add(a, f32[%s]{random 12}); c = %s; %s",
            cases[i].input, cases[i].scale, cases[i].scale, cases[i].layer,
            chain_after("f32", 7, "7", "nhwc"));
        assert_fuses_to(FORMAT_ONNX, text, cases[i].onnx);
        assert_fuses_to(FORMAT_TENSORFLOW, text, cases[i].tensorflow);
    }
}

TEST(a_chain_is_followed_across_nodes_that_keep_the_channels)
{
    assert_fuses_to(FORMAT_TENSORFLOW,
                    "x = Input : f32[6,5]; c = MatMul(x, f32[5,4]{random 1}); r = Reshape(c, [2,3,4]);"
                    "y = BiasAdd(r, f32[4]{random 2})",
                    "MatMul BiasAdd Reshape");
    assert_fuses_to(FORMAT_ONNX,
                    CONV "t = Transpose(c, [0,2,3,1]); u = Unsqueeze(t, [1]); y = Mul(u, f32[2]{3,5})",
                    "Conv Transpose Unsqueeze");
    assert_declines(FORMAT_ONNX, CONV "r = Reshape(c, [1,9,2]); y = Mul(r, f32[2]{3,5})", "");
}

TEST(a_constant_that_is_not_per_channel_stays)
{
    assert_declines(FORMAT_ONNX,
                    "x = Input : f32[1,2,2,2]; " WEIGHTS "c = Conv(x, w); y = Mul(c, f32[2]{3,5})", "");
    assert_declines(FORMAT_ONNX, CONV "y = Mul(c, f32[1,1,2,1,1]{3,5})", "");
    assert_declines(FORMAT_ONNX, IMAGE "c = Conv(x, f32[1,2,1,1]{1,2}); y = Mul(c, f32[2,1,1]{3,5})", "");
    assert_declines(FORMAT_ONNX, CONV "y = Div(f32[2,1,1]{3,5}, c)", "");
    assert_declines(FORMAT_ONNX, CONV NORM("c") " training=1", "");
    assert_declines(FORMAT_ONNX, CONV "y = Mul(c, 2.0) on \"/CPU:0\"", "");
    assert_declines(FORMAT_ONNX, CONV "y = Mul(c, 2.0); r = Relu(x) after [y]; return y, r", "");
    assert_declines(FORMAT_ONNX, "x = Input : i32[2,2]; c = MatMul(x, i32[2,2]{1}); y = Div(c, i32[]{2})",
                    "");
}

TEST(only_a_scale_goes_into_a_layer_with_a_border)
{
    const char *front = IMAGE "a = Sub(x, f32[2,1,1]{1,2}); b = Div(a, f32[2,1,1]{4,8}); ";
    const char *filter = "f32[2,2,3,3]{random 1}";
    assert_fuses_to(FORMAT_ONNX,
                    IMAGE "a = Mul(x, f32[2,1,1]{4,8}); y = Conv(a, f32[2,2,3,3]{random 1}) pads=[1,1,1,1]",
                    "Conv");
    assert_fuses_to(FORMAT_TENSORFLOW, TEXT("%s y = Conv(b, %s) padding=same_upper", front, filter),
                    "Sub Conv");
    assert_fuses_to(FORMAT_TENSORFLOW, TEXT("%s y = ConvTranspose(b, %s)", front, filter),
                    "Sub ConvTranspose");
    assert_fuses_to(FORMAT_ONNX, TEXT("%s y = Conv(b, f32[2,2,1,1]{random 1}) padding=same_upper", front),
                    "Conv");
    assert_declines(FORMAT_ONNX, IMAGE "a = Add(x, 1.0); y = Conv(a, f32[2,2,3,3]{random 1}) pads=[0,0,0,1]",
                    "its padding");
}

TEST(weights_must_be_the_layers_own_constants)
{
    const char *shared = "x = Input : f32[1,%d]; w = Const(f32[%d,2]{random 1}); c = MatMul(x, w); d = "
                         "MatMul(x, w); y = %s(c, f32[2]{2,3}); return y, d";
    assert_declines(FORMAT_ONNX, TEXT(shared, 1000, 1000, "Mul"), "shared");
    assert_fuses_to(FORMAT_ONNX, TEXT(shared, 1000, 1000, "Sub"), "Gemm MatMul");
    assert_fuses_to(FORMAT_ONNX, TEXT(shared, 4, 4, "Mul"), "MatMul MatMul");
    assert_declines(FORMAT_ONNX, IMAGE "w = Input : f32[2,2,1,1]; c = Conv(x, w); " NORM("c"),
                    "weights are not constant");
    assert_declines(FORMAT_ONNX,
                    IMAGE "w = Dequantize(i8[2,2,1,1]{3}, 0.5, _, 0); c = Conv(x, w); " NORM("c"),
                    "quantized");
    assert_declines(FORMAT_ONNX, IMAGE WEIGHTS "b = Input : f32[2]; c = Conv(x, w, b); " NORM("c"),
                    "bias is not constant");
    assert_declines(FORMAT_ONNX,
                    "x = Input : f32[2,2]; c = Gemm(x, f32[2,2]{1}, f32[2,1]{1,2}); y = Mul(c, f32[2]{2,3})",
                    "from row to row");
    assert_declines(FORMAT_ONNX, CONV NORM("c") "; return y, c", "needed elsewhere");
}

TEST(numbers_must_fit)
{
    const char *half = "x = Input : f16[1,2]; c = MatMul(x, f16[2,2]{%s}); y = %s(c, f16[2]{%s})";
    assert_declines(FORMAT_ONNX, CONV "y = Div(c, f32[2,1,1]{1,0})", "scale or a shift would not be finite");
    assert_declines(FORMAT_ONNX, CONV "y = Mul(c, 1e38)", "weight would not be finite");
    assert_declines(FORMAT_ONNX,
                    "x = Input : f32[1,1]; c = MatMul(x, f32[1,8]{1,4,1,1,1,1,1,1}); y = Mul(c, 1e38)",
                    "weight would not be finite");
    assert_declines(FORMAT_ONNX, IMAGE WEIGHTS "c = Conv(x, w, f32[2]{1e30}); y = Mul(c, 1e10)",
                    "bias would not be finite");
    assert_declines(FORMAT_ONNX, TEXT(half, "300", "Mul", "1,300"), "weight would not be finite");
    assert_declines(FORMAT_ONNX, TEXT(half, "0.01", "Div", "1,4096"), "too small");
    assert_declines(FORMAT_ONNX, CONV "d = Add(c, 12582912.0); y = Sub(d, 12582912.0)", "round differently");
    assert_fuses_to(FORMAT_ONNX, IMAGE WEIGHTS "a = Sub(x, 1e4); c = Conv(a, w); " NORM("c"), "Sub Conv");
}

TEST(a_chain_without_weights_is_merged)
{
    const char *chain = IMAGE "a = Sub(x, f32[2,1,1]{1,2}); b = Div(a, f32[2,1,1]{4,8}); y = Mul(b, 2.0)";
    assert_prints(fused(FORMAT_TENSORFLOW, chain),
                  "x = Input : f32[1,2,3,3]\n y/Mul = Mul(x, f32[2,1,1]{0.5,0.25})\n"
                  "y = Add(y/Mul, f32[2,1,1]{-0.5})\n return y\n");
    assert_fuses_to(FORMAT_ONNX, chain, "BatchNorm");
    assert_fuses_to(FORMAT_ONNX, TEXT("c = Input : f32[2,3,4]; %s", chain_after("f32", 4, "4", "nhwc")),
                    "Mul Add");
    assert_fuses_to(FORMAT_ONNX, IMAGE "a = Mul(x, 2.0); y = Div(a, 3.0)", "Mul");
    assert_declines(FORMAT_TENSORFLOW, IMAGE "a = Mul(x, f32[2,1,1]{4,8}); y = Add(a, 1.0)", "");
    assert_declines(FORMAT_ONNX, IMAGE "a = Mul(x, f32[2,1,1]{4,8}); y = Mul(a, f32[3]{1,2,3})", "");
    assert_declines(FORMAT_ONNX, IMAGE "a = Mul(x, 2.0); b = Div(a, 3.0); y = Floor(b)", "last bit");
    const char *thirds = IMAGE "a = Mul(x, 2.0); b = Div(a, 3.0); %s";
    assert_declines(FORMAT_ONNX, TEXT(thirds, "y = Greater(b, 2.0)"), "last bit");
    assert_declines(FORMAT_ONNX,
                    TEXT(thirds, "c = Clip(b, 0.0, 255.0); t = Transpose(c, [0,2,3,1]); y = Cast(t) to=u8"),
                    "last bit");
    assert_fuses_to(FORMAT_ONNX, TEXT(thirds, "c = Relu(b); y = Cast(c) to=f64"), "Mul Relu Cast");
    assert_declines(FORMAT_ONNX, "x = Input : f16[2,2]; a = Mul(x, f16[]{0.001}); y = Mul(a, f16[]{0.001})",
                    "too small");
}

TEST(a_constant_that_a_caller_may_feed_stays_in_use)
{
    assert_declines(FORMAT_TENSORFLOW, CONV "k = Const(f32[]{3}) pinned; y = Mul(c, k)", "");
    assert_declines(FORMAT_TENSORFLOW, IMAGE "k = Const(f32[]{3}) pinned; a = Mul(x, 2.0); y = Mul(a, k)",
                    "");
    assert_declines(FORMAT_TENSORFLOW,
                    IMAGE "w = Const(f32[2,2,1,1]{1,2,3,4}) pinned; c = Conv(x, w); y = Mul(c, 3.0)",
                    "weights are not constant");
    assert_declines(FORMAT_ONNX,
                    IMAGE WEIGHTS "b = Const(f32[2]{1,2}) pinned; c = Conv(x, w, b); y = Mul(c, 3.0)",
                    "bias is not constant");
    assert_declines(FORMAT_ONNX,
                    IMAGE WEIGHTS "n = Const([0,0,1,1,0,0,1,1]) pinned; p = Pad(x, n); y = Conv(p, w)",
                    "run time");
}

TEST(a_product_and_an_addend_become_a_gemm)
{
    const char *text =
        "a = Input : f32[%s]; b = Input : f32[3,4]; c = Input : f32[%s]; p = MatMul(a, b); y = Add(c, p)%s";
    assert_prints(fused(FORMAT_ONNX, TEXT(text, "N,3", "N,4", "")),
                  "a = Input : f32[N,3]\n b = Input : f32[3,4]\n c = Input : f32[N,4]\n y = Gemm(a, b, c)\n "
                  "return y\n");
    assert_fuses_to(FORMAT_ONNX,
                    "a = Input : f32[3,3]; p = Gemm(a, a) alpha=2 beta=0 transpose_a=1; y = Add(p, a)",
                    "Gemm");
    assert_declines(FORMAT_TENSORFLOW, TEXT(text, "2,3", "4", ""), "");
    assert_declines(FORMAT_ONNX, TEXT(text, "2,2,3", "4", ""), "");
    assert_declines(FORMAT_ONNX, TEXT(text, "N,3", "5,4", ""), "larger");
    assert_declines(FORMAT_ONNX, TEXT(text, "2,3", "4", "; return y, p"), "needed elsewhere");
}

RUN_TESTS(cmocka_unit_test(a_batch_norm_goes_into_the_weights_and_the_bias),
          cmocka_unit_test(tensorflow_gets_a_bias_add_and_names_keep_their_meaning),
          cmocka_unit_test(chains_on_both_sides_fold_for_every_layout_group_and_type),
          cmocka_unit_test(dense_layers_take_chains_too),
          cmocka_unit_test(a_chain_is_followed_across_nodes_that_keep_the_channels),
          cmocka_unit_test(a_constant_that_is_not_per_channel_stays),
          cmocka_unit_test(only_a_scale_goes_into_a_layer_with_a_border),
          cmocka_unit_test(weights_must_be_the_layers_own_constants), cmocka_unit_test(numbers_must_fit),
          cmocka_unit_test(a_chain_without_weights_is_merged),
          cmocka_unit_test(a_constant_that_a_caller_may_feed_stays_in_use),
          cmocka_unit_test(a_product_and_an_addend_become_a_gemm))

#include "support/recognition.h"

#include "graphopt/model.h"

#define X "x = Input : f32[2,3,4]; "
#define IMAGE "x = Input : f32[2,4,3,5]; "
#define MEAN(axes) "m = ReduceMean(x, " axes ") keep_dims=1; d = Sub(x, m); "
#define VARIANCE(axes) "v = ReduceMean(q, " axes ") keep_dims=1; e = Add(v, 0.25); "
#define TORCH(axes) MEAN(axes) "q = Pow(d, 2.0); " VARIANCE(axes) "s = Sqrt(e); n = Div(d, s); "
#define AFFINE(shape) "g = Mul(n, f32" shape "{random 1}); y = Add(g, f32" shape "{random 2}); "
#define KERAS(axes, shape)                                                                                   \
    MEAN(axes)                                                                                               \
    "q = Mul(d, d); " VARIANCE(axes) "s = Sqrt(e); i = Reciprocal(s); "                                      \
                                     "k = Mul(i, f32" shape                                                  \
                                     "{random 1}); p = Mul(x, k); u = Neg(m); o = Mul(u, k); "               \
                                     "b = Add(o, f32" shape "{random 2}); y = Add(p, b); "
#define RMS "q = Square(x); " VARIANCE("[2]") "i = Rsqrt(e); n = Mul(x, i); "
#define CENTERED_FIRST "ReduceMean Sub Mul ReduceMean Sub Add Sqrt Reciprocal Mul Mul Add"
#define LAYER_NORM_SPELLED "ReduceMean Sub Pow ReduceMean Add Sqrt Div Mul Add"

#define GROUPS_FIRST                                                                                         \
    "image = Input : f32[N,6,2,5]; x = Reshape(image, [-1,2,3,2,5]); " KERAS(                                \
        "[3,4,2]", "[1,2,3,1,1]") "z = Reshape(y, [-1,6,2,5])"
#define GROUPS_LAST                                                                                          \
    "image = Input : f32[2,2,5,6]; x = Reshape(image, [2,2,5,2,3]); " KERAS(                                 \
        "[1,2,4]", "[2,3]") "z = Reshape(y, [2,2,5,6])"
#define TORCH_GROUPS(scale)                                                                                  \
    "image = Input : f32[2,6,2,5]; x = Reshape(image, [2,2,-1]); "                                           \
    "i = InstanceNorm(x, f32[2]{" scale "}, f32[2]{0}) epsilon=0.25; n = Reshape(i, [2,6,2,5]); "

TEST(layer_norm)
{
    assert_prints(assert_ops_become(RECOGNIZED,
                                    X TORCH("[-1]") "g = Mul(n, f32[1,4]{1,2,3,4}); y = Add(g, 5.0)",
                                    "LayerNorm"),
                  X "y = LayerNorm(x, -1, f32[4]{1,2,3,4}, f32[4]{5}) epsilon=0.25; return y");
    assert_ops_become(RECOGNIZED, X TORCH("[2]"), "LayerNorm");
    assert_ops_become(RECOGNIZED, X TORCH("[1,2]") AFFINE("[3,4]"), "LayerNorm");
    assert_ops_become(RECOGNIZED, X KERAS("[2]", "[1,1,4]"), "LayerNorm");
    assert_ops_become(RECOGNIZED, "x = Input : f32[2,4,1,1]; " KERAS("[1]", "[4,1,1]"), "LayerNorm");
    assert_ops_become(
        RECOGNIZED,
        X
        "w = Input : f32[4]; m = ReduceMean(x, [2]) keep_dims=1; f = Identity(m) blocks_gradient=1; q = "
        "SquaredDifference(x, f); " VARIANCE(
            "[2]") "i = Rsqrt(e); k = Mul(i, w); p = Mul(x, k); o = Mul(m, k); b = Sub(w, o); y = Add(p, b)",
        "LayerNorm");
}

TEST(a_spelling_with_several_open_sizes_can_be_written_in_an_old_opset)
{
    const Model *models[] = {
        assert_ops_become(FOR_ONNX(11),
                          "i = Input : f32[N,4,H,W]; x = Transpose(i, [0,2,3,1]); " TORCH("[3]"),
                          "Transpose Reshape ReduceMean Sub Pow ReduceMean Add Sqrt Div Shape Reshape"),
        assert_ops_become(FOR_ONNX(11),
                          "x = Input : f32[N,4,H,W]; y = GroupNorm(x, f32[4]{2}, f32[4]{1}) groups=2",
                          "Reshape InstanceNorm Shape Reshape Mul Add"),
    };
    for (int i = 0; i < COUNT_OF(models); i++)
        assert_ok(gopt_model_save(models[i], scratch_path("old.onnx"), &err));
}

TEST(a_scale_that_does_not_fit_stays_outside)
{
    assert_ops_become(RECOGNIZED, X TORCH("[2]") AFFINE("[2,3,4]"), "LayerNorm Mul Add");
    assert_ops_become(RECOGNIZED, X TORCH("[2]") AFFINE("[1,1,1,4]"), "LayerNorm Mul Add");
    assert_unrecognized(RECOGNIZED, X KERAS("[2]", "[2,1,4]"), "does not fit");
}

TEST(what_only_resembles_a_norm_stays)
{
    assert_unrecognized(RECOGNIZED,
                        X MEAN("[2]") "q = Square(d); v = ReduceMean(q, [2]) keep_dims=1; s = Sqrt(v); e = "
                                      "Add(s, 0.25); y = Div(d, e)",
                        NULL);
    assert_unrecognized(RECOGNIZED,
                        X MEAN("[2]") "q = Square(d); " VARIANCE("[1]") "s = Sqrt(e); y = Div(d, s)",
                        "different axes");
    assert_unrecognized(
        RECOGNIZED,
        "x = Input : f32[3,3]; " MEAN(
            "[1]") "q = Square(d); v = ReduceMean(q, [1]); e = Add(v, 0.25); s = Sqrt(e); y = Div(d, s)",
        "drop their axes");
    assert_unrecognized(RECOGNIZED, X KERAS("[2]", "[4]") "return y, m", "needed elsewhere");
    assert_unrecognized(FOR_TENSORFLOW, X KERAS("[2]", "[4]"), NULL);
}

TEST(a_norm_never_adds_a_transpose)
{
    assert_ops_become(FOR_ONNX(17), IMAGE KERAS("[1]", "[4,1,1]"), CENTERED_FIRST);
    assert_unrecognized(FOR_ONNX(17), IMAGE TORCH("[1,2]") AFFINE("[5]"), "would need transposes");
    assert_ops_become(FOR_ONNX(17), IMAGE KERAS("[1]", "[4,1,1]") "t = Transpose(y, [0,2,3,1])",
                      "Transpose LayerNorm");
    assert_ops_become(FOR_ONNX(17),
                      "r = Input : f32[2,3,5,4]; x = Transpose(r, [0,3,1,2]); " KERAS("[1]", "[4,1,1]"),
                      "LayerNorm Transpose");
    assert_unrecognized(FOR_ONNX(17),
                        IMAGE TORCH("[1]") AFFINE("[4,1,1]") "t = Transpose(y, [0,2,3,1]); return t, y",
                        "would need transposes");
}

TEST(layer_norm_before_its_opset)
{
    assert_ops_become(FOR_ONNX(16), X KERAS("[2]", "[4]"), LAYER_NORM_SPELLED);
    assert_ops_become(FOR_ONNX(16), X TORCH("[2]") AFFINE("[4]"), LAYER_NORM_SPELLED);
    assert_ops_become(FOR_ONNX(16), IMAGE KERAS("[1]", "[4,1,1]") "t = Transpose(y, [0,2,3,1])",
                      "Transpose Reshape " LAYER_NORM_SPELLED " Reshape");
    assert_ops_become(FOR_ONNX(16), "r = Input : f32[N,4,T]; x = Transpose(r, [0,2,1]); " KERAS("[2]", "[4]"),
                      "Transpose Reshape " LAYER_NORM_SPELLED " Shape Reshape");
}

TEST(rms_norm)
{
    assert_ops_become(RECOGNIZED, X RMS, "RMSNorm");
    assert_ops_become(FOR_ONNX(23), X RMS "y = Mul(f32[4]{random 1}, n)", "RMSNorm");
    assert_ops_become(FOR_ONNX(22), X RMS "y = Mul(f32[4]{random 1}, n)", "Pow ReduceMean Add Sqrt Div Mul");
}

TEST(instance_norm)
{
    assert_ops_become(FOR_ONNX(11), IMAGE KERAS("[2,3]", "[4,1,1]"), "InstanceNorm");
    assert_ops_become(FOR_ONNX(11), X TORCH("[2]") AFFINE("[3,1]"), "InstanceNorm");
    assert_ops_become(RECOGNIZED, IMAGE KERAS("[1,2]", "[5]"), "InstanceNorm");
}

TEST(group_norm)
{
    assert_ops_become(RECOGNIZED, GROUPS_FIRST, "GroupNorm");
    assert_ops_become(RECOGNIZED, GROUPS_LAST, "GroupNorm");
    assert_ops_become(RECOGNIZED, TORCH_GROUPS("1") AFFINE("[6,1,1]"), "GroupNorm");
    assert_ops_become(RECOGNIZED, TORCH_GROUPS("1") AFFINE("[5]"), "GroupNorm Mul Add");
    assert_unrecognized(RECOGNIZED, TORCH_GROUPS("1, 2") AFFINE("[6,1,1]"), NULL);
}

TEST(group_norm_for_onnx)
{
    assert_ops_become(FOR_ONNX(21), GROUPS_FIRST, "Reshape InstanceNorm Reshape Mul Add");
    assert_ops_become(FOR_ONNX(21), GROUPS_LAST, "Reshape " CENTERED_FIRST " Reshape");
    assert_unrecognized(FOR_ONNX(21), TORCH_GROUPS("1") AFFINE("[6,1,1]"), NULL);
}

TEST(means_written_as_global_pools)
{
    assert_ops_become(RECOGNIZED,
                      X "m = GlobalPool(x); d = Sub(x, m); q = Square(d); v = GlobalPool(q); e = Add(v, "
                        "0.25); s = Sqrt(e); y = Div(d, s)",
                      "LayerNorm");
    assert_ops_become(RECOGNIZED,
                      X "m = GlobalPool(x) kind=max; d = Sub(x, m); q = Square(d); v = GlobalPool(q); e = "
                        "Add(v, 0.25); s = Sqrt(e); y = Div(d, s)",
                      "GlobalPool Sub RMSNorm");
}

#define WEIGHED(weights)                                                                                     \
    "x = Input : f32[N,3,4]; s = Shape(x); w = " weights                                                     \
    "; p = Mul(w, x); t = ReduceSum(p, [2]) keep_dims=1; c = ReduceSum(w, [2]) keep_dims=1; "

TEST(means_written_as_sums)
{
    assert_ops_become(RECOGNIZED, WEIGHED("Fill(s, 1.0)") "y = DivNoNan(t, c)", "ReduceMean");
    assert_ops_become(RECOGNIZED,
                      WEIGHED("Expand(1.0, s)") "z = Equal(c, 0.0); q = Div(t, c); y = Where(z, 0.0, q)",
                      "ReduceMean");
    assert_ops_become(RECOGNIZED, X "t = ReduceSum(x, [1,2]) keep_dims=1; y = Div(t, 12.0)", "ReduceMean");
    assert_unrecognized(RECOGNIZED, X "t = ReduceSum(x, [1,2]) keep_dims=1; y = Div(t, 11.0)", NULL);
    assert_unrecognized(RECOGNIZED, WEIGHED("Fill(s, 2.0)") "y = Div(t, c)", NULL);
    assert_unrecognized(RECOGNIZED, WEIGHED("Fill([1,3,1], 1.0)") "y = Div(t, c)", NULL);
}

#define ROWS X "r = Reshape(x, [1,6,4,1]); ones = Fill([6], 1.0); zeros = Fill([6], 0.0); "
#define ROW_STATISTICS(width)                                                                                \
    "m = ReduceMean(r, [0,2,3]) keep_dims=1; d = Sub(r, m); u = Squeeze(m, [0,2,3]); "                       \
    "q = ReduceSumSquare(d, [0,2,3]); v = Div(q, " width                                                     \
    "); b = BatchNorm(r, ones, zeros, u, v) epsilon=0.25; "

TEST(layer_norm_written_as_a_batch_norm)
{
    assert_ops_become(
        RECOGNIZED,
        ROWS "b = BatchNorm(r, ones, zeros, f32[0]{}, f32[0]{}) training=1; n = Reshape(b, [2,3,4]); " AFFINE(
            "[4]"),
        "LayerNorm");
    assert_ops_become(RECOGNIZED, ROWS ROW_STATISTICS("4.0") "n = Reshape(b, [6,4])",
                      "Reshape Reshape LayerNorm");
    assert_unrecognized(RECOGNIZED, ROWS ROW_STATISTICS("3.0") "n = Reshape(b, [2,3,4])", NULL);
    assert_unrecognized(RECOGNIZED, ROWS ROW_STATISTICS("4.0") "n = Reshape(b, [2,4,3])", NULL);
    assert_unrecognized(RECOGNIZED,
                        ROWS "b = BatchNorm(r, ones, zeros, zeros, ones); n = Reshape(b, [2,3,4])", NULL);
}

TEST(the_one_of_a_reciprocal_is_not_the_scale)
{
    const char *text = "x = Input : f32[2,4]; p = Pow(x, 2.0); m = ReduceMean(p, [-1]) keep_dims=1; "
                       "a = Add(m, 0.001); s = Sqrt(a); r = Div(1.0, s); n = Mul(x, r)%s";
    assert_ops_become(RECOGNIZED, arena_printf(test_arena(), text, "; y = Mul(f32[4]{random 1}, n)"),
                      "RMSNorm");
    assert_ops_become(RECOGNIZED, arena_printf(test_arena(), text, ""), "RMSNorm");
}

RUN_TESTS(cmocka_unit_test(the_one_of_a_reciprocal_is_not_the_scale),
          cmocka_unit_test(means_written_as_global_pools), cmocka_unit_test(means_written_as_sums),
          cmocka_unit_test(layer_norm_written_as_a_batch_norm), cmocka_unit_test(layer_norm),
          cmocka_unit_test(a_spelling_with_several_open_sizes_can_be_written_in_an_old_opset),
          cmocka_unit_test(a_scale_that_does_not_fit_stays_outside),
          cmocka_unit_test(what_only_resembles_a_norm_stays), cmocka_unit_test(a_norm_never_adds_a_transpose),
          cmocka_unit_test(layer_norm_before_its_opset), cmocka_unit_test(rms_norm),
          cmocka_unit_test(instance_norm), cmocka_unit_test(group_norm),
          cmocka_unit_test(group_norm_for_onnx))

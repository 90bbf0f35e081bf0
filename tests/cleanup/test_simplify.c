#include "support/cleaning.h"

/* `steps` lead from x to z. */
static void assert_leaves(const char *type, const char *steps, const char *ops)
{
    assert_cleans_to(
        arena_printf(test_arena(), "x = Input : %s; %s; y = Identity(z) blocks_gradient=1", type, steps),
        arena_printf(test_arena(), "%s%sIdentity", ops, *ops ? " " : ""));
}

static void assert_shape_becomes(const char *text, const char *shape)
{
    const Node *reshape = model_find(cleaned(parse_model(text)), "y")->producer;
    assert_non_null(node_operand(reshape, 1)->fact.constant);
    assert_true(tensors_identical(node_operand(reshape, 1)->fact.constant, parse_tensor(shape)));
}

TEST(neutral_operands_go)
{
    assert_leaves(
        "f32[N,2]",
        "a = Mul(f32[2]{1}, x); b = Div(a, 1.0); c = Sub(b, 0.0); d = Add(c, -0.0); z = Pow(d, 1.0)", "");
    assert_leaves("i64[2]", "z = Add(0, x)", "");
    assert_leaves("bool[2]", "a = And(x, true); z = Or(a, false)", "");
}

TEST(operands_that_are_not_quite_neutral_stay)
{
    assert_leaves("f32[2]", "z = Add(x, 0.0)", "Add");
    assert_leaves("f32[2]", "z = Mul(x, 0.0)", "Mul");
    assert_leaves("f32[2]", "z = Div(1.0, x)", "Div");
    assert_leaves("f32[2]", "z = Mul(x, f32[2]{1, 2})", "Mul");
    assert_leaves("f32[2]", "z = Mul(x, f32[1,2]{1})", "Mul");
    assert_leaves("f32[2,1]", "z = Mul(x, f32[2]{1})", "Mul");
    assert_stays("x = Input : f32[N]; y = Mul(x, f32[2]{1})");
}

TEST(ops_that_undo_or_repeat_each_other)
{
    assert_leaves("f32[2]", "a = Neg(x); z = Neg(a)", "");
    assert_leaves("bool[2]", "a = Not(x); z = Not(a)", "");
    assert_leaves("f32[2]", "a = Abs(x); z = Abs(a)", "Abs");
    assert_leaves("f32[2]", "a = Abs(x); z = Floor(a)", "Abs Floor");
}

TEST(only_lossless_casts_go)
{
    static const struct {
        const char *from, *over, *to, *ops;
    } cases[] = {
        {"f32", "f32", "f32", ""},           {"f16", "f32", "f16", ""},
        {"i32", "i64", "f32", "Cast"},       {"u8", "f32", "i32", "Cast"},
        {"bool", "i32", "f32", "Cast"},      {"f32", "f16", "f32", "Cast Cast"},
        {"f32", "i64", "f32", "Cast Cast"},  {"i32", "f32", "i32", "Cast Cast"},
        {"i8", "u32", "i64", "Cast Cast"},   {"bf16", "f16", "f32", "Cast Cast"},
        {"f32", "bool", "f32", "Cast Cast"}, {"i16", "f32", "i8", "Cast Cast"},
        {"u8", "i8", "i32", "Cast Cast"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_leaves(
            arena_printf(test_arena(), "%s[4]", cases[i].from),
            arena_printf(test_arena(), "a = Cast(x) to=%s; z = Cast(a) to=%s", cases[i].over, cases[i].to),
            cases[i].ops);
}

TEST(clamps_join)
{
    assert_leaves("f32[64]", "a = Relu6(x); z = Relu(a)", "Relu6");
    assert_leaves("f32[64]", "a = Relu(x); z = Relu6(a)", "Relu6");
    assert_leaves("f32[64]", "a = Relu(x); z = Clip(a, -0.5, 0.5)", "Clip");
    assert_leaves("f32[64]", "a = Clip(x, _, 0.25); z = Clip(a, -0.5)", "Clip");
    assert_leaves("f32[64]", "a = Relu(x); z = Clip(a, -0.5, -0.25)", "Relu Clip");
    assert_leaves("f32[64]", "a = Clip(x, 0.5, -0.5); z = Relu(a)", "Clip Relu");
}

TEST(an_onnx_clip_without_a_bound_still_makes_infinity_finite)
{
    Model *model = parse_model("x = Input : f32[4]; a = Relu(x); y = Clip(a, -1.0)");
    model->format = FORMAT_ONNX;
    model->opset = 13;
    assert_string_equal(outline(cleaned(model)->main), "Relu Clip");
}

TEST(dropout_goes_unless_it_trains_or_its_mask_is_read)
{
    assert_leaves("f32[2]", "a, mask = Dropout(x, 0.5, false); z = Dropout(a)", "");
    assert_stays("x = Input : f32[2]; y, mask = Dropout(x)");
    assert_stays("x = Input : f32[2]; t = Input : bool[]; y = Dropout(x, 0.5, t)");
}

TEST(a_known_choice_takes_its_side)
{
    assert_leaves("f32[2]", "a = Exp(x); b = Neg(x); z = Where(false, a, b)", "Neg");
    assert_leaves("f32[2]", "z = Where(true, 1.0, x)", "Where");
    assert_leaves("f32[2]", "c = CheckFinite(x); z = Where(true, x, c)", "CheckFinite Where");
}

TEST(movements_that_move_nothing_go)
{
    static const char *const idle[] = {
        "Reshape(x, [-1,2,3])",
        "Expand(x, [1,3])",
        "Tile(x, [1,1,1])",
        "Pad(x, [0,0,0,0,0,0])",
        "Transpose(x, [0,1,2])",
        "Slice(x, [0,0], [2,99], [1,2])",
        "Crop(x, [0,0,0], [-1,2,3])",
        "Concat(x, 1)",
        "Split(x, 1)",
        "Max(x)",
        "CheckShape(x) shape=[-1,2,3]",
        "StridedSlice(x, [0], [0], [1]) begin_mask=1 end_mask=1",
    };
    for (int i = 0; i < COUNT_OF(idle); i++)
        assert_leaves("f32[N,2,3]", arena_printf(test_arena(), "z = %s", idle[i]), "");
    assert_leaves("f32[2,1]", "z = ReduceMean(x, [1]) keep_dims=1", "");
    assert_leaves("f32[2,3]", "e = Slice(x, [0], [0], [1]); z = Concat(e, x, e, 1)", "");
}

TEST(movements_that_only_keep_the_shape_stay)
{
    assert_leaves("f32[3,3]", "z = Pad(x, [1,0,-1,0])", "Pad");
    assert_leaves("f32[3,3]", "z = Slice(x, [-1], [-9], [0], [-1])", "Slice");
    assert_leaves("f32[3,3]", "z = Transpose(x)", "Transpose");
    assert_stays("x = Input : f32[N,3]; y = CheckShape(x) shape=[2,3]");
    assert_stays("x = Input : f32[N,3]; y = Expand(x, [2,3])");
    assert_stays("x = Input : f32[N,M]; s = Input : i64[2]; y = Reshape(x, s)");
}

TEST(reshapes_join)
{
    assert_leaves("f32[N,M]", "a = Unsqueeze(x, [1]); z = Squeeze(a, [1])", "");
    assert_leaves("f32[N,6]", "a = Reshape(x, [-1,2,3]); b = Unsqueeze(a, [1]); z = Flatten(b, 3)",
                  "Reshape");
    assert_leaves("f32[2,0,3]", "a = Reshape(x, [-1]); z = Reshape(a, [0,-1])", "Reshape Reshape");
    assert_leaves("f32[N,M,3]",
                  "a = Reshape(x, [-1]); s = Shape(x) end=1; t = Concat(s, [-1], 0); z = Reshape(a, t)",
                  "Reshape Shape Concat Reshape");
    assert_shape_becomes("x = Input : f32[2,6]; a = Reshape(x, [3,4]); y = Reshape(a, [0,2,2]) zero_copies=1",
                         "[3,2,2]");
}

TEST(computed_shapes_become_constants)
{
    assert_shape_becomes(
        "x = Input : f32[N,6]; s = Shape(x) end=1; t = Concat(s, [2,3], 0); y = Reshape(x, t)", "[-1,2,3]");
    assert_shape_becomes(
        "x = Input : f32[N,T,6]; s = Shape(x) end=2; t = Concat(s, [2,3], 0); y = Reshape(x, t)",
        "[0,0,2,3]");
    assert_stays("x = Input : f32[N,T,6]; s = Shape(x) end=2; t = Concat([2,3], s, 0); y = Reshape(x, t)");
}

TEST(slices_join)
{
    assert_leaves("f32[N,9,9]", "a = Slice(x, [1], [9], [1], [2]); z = Slice(a, [2,1], [5,4], [2,1], [1,2])",
                  "Slice");
    assert_leaves("f32[9,9]", "a = Crop(x, [1,2], [-1,5]); z = StridedSlice(a, [-3], [0], [1]) end_mask=1",
                  "Slice");
    assert_leaves("f32[9,9]", "a = Slice(x, [7], [0], [0], [-1]); z = Slice(a, [1], [3])", "Slice Slice");
    assert_leaves("f32[9,9]", "a = Slice(x, [1], [5]); z = StridedSlice(a, [1], [2], [1]) shrink_axis_mask=1",
                  "Slice StridedSlice");
}

#define PRODUCT "p = MatMul(r, f32[4,5]{random 1}); "

TEST(a_tensordot_is_one_product)
{
    assert_leaves("f32[N,3,4]",
                  "r = Reshape(x, [-1,4]);" PRODUCT
                  "s = Shape(x) end=2; t = Concat(s, [5], 0); z = Reshape(p, t)",
                  "MatMul");
    assert_leaves("f32[2,3,4]", "r = Reshape(x, [-1,4]);" PRODUCT "z = Reshape(p, [3,2,5])",
                  "Reshape MatMul Reshape");
    assert_leaves("f32[2,4,2]", "r = Reshape(x, [-1,4]);" PRODUCT "z = Reshape(p, [2,2,5])",
                  "Reshape MatMul Reshape");
}

TEST(tensorflow_keeps_its_product_of_rows)
{
    Model *model =
        parse_model("x = Input : f32[2,3,4]; r = Reshape(x, [6,4]);" PRODUCT "z = Reshape(p, [2,3,5])");
    assert_string_equal(outline(cleaned(model)->main), "MatMul");
    model->format = FORMAT_TENSORFLOW;
    assert_string_equal(outline(cleaned(model)->main), "Reshape MatMul Reshape");
}

RUN_TESTS(cmocka_unit_test(tensorflow_keeps_its_product_of_rows), cmocka_unit_test(neutral_operands_go),
          cmocka_unit_test(operands_that_are_not_quite_neutral_stay),
          cmocka_unit_test(ops_that_undo_or_repeat_each_other), cmocka_unit_test(only_lossless_casts_go),
          cmocka_unit_test(clamps_join),
          cmocka_unit_test(an_onnx_clip_without_a_bound_still_makes_infinity_finite),
          cmocka_unit_test(dropout_goes_unless_it_trains_or_its_mask_is_read),
          cmocka_unit_test(a_known_choice_takes_its_side), cmocka_unit_test(movements_that_move_nothing_go),
          cmocka_unit_test(movements_that_only_keep_the_shape_stay), cmocka_unit_test(reshapes_join),
          cmocka_unit_test(computed_shapes_become_constants), cmocka_unit_test(slices_join),
          cmocka_unit_test(a_tensordot_is_one_product))

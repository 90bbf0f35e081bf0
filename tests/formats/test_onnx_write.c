#include "support/onnx_text.h"

#include "formats/file.h"

#include <string.h>

static Model *in_opset(int opset, const char *text)
{
    Model *model = parse_model(arena_printf(test_arena(), "x = Input : f32[1,2,4,4]; %s", text));
    model->opset = opset;
    return model;
}

static void assert_spells(int opset, const char *text, const char *part)
{
    assert_contains(onnx_outline(in_opset(opset, text)), part);
}

static void assert_unspellable(int opset, const char *text)
{
    assert_fails(model_write(in_opset(opset, text), scratch_path("no.onnx"), &err), GOPT_UNSUPPORTED,
                 "node 'y'");
    assert_false(path_exists(scratch_path("no.onnx")));
}

static Node *producer_of(const Model *model, const char *name)
{
    return model_find(model, name)->producer;
}

TEST(an_operand_is_an_attribute_or_an_input_as_the_opset_wants)
{
    assert_spells(11, "y = ReduceSum(x, [2,3])", "y = ReduceSum(x) axes=2,3 keepdims=0;");
    assert_spells(13, "y = ReduceSum(x, [2,3])", "y_axes; y = ReduceSum(x, y_axes) keepdims=0;");
    assert_spells(13, "y = ReduceSum(x, []) keep_dims=1", "ReduceSum(x, y_axes) noop_with_empty_axes=1;");
    assert_spells(9, "y = Slice(x, [1], [3], [2])", "y = Slice(x) starts=1 ends=3 axes=2;");
    assert_spells(10, "y = Slice(x, [0], [1], _, [2])", "Slice(x, y_starts, y_ends, , y_steps);");
    assert_spells(10, "y = Pad(x, i32[4,2]{0,0, 0,0, 1,2, 3,4}, 1.5)",
                  "Pad(x) pads=0,0,1,3,0,0,2,4 value=1.5;");
    assert_spells(11, "a, b = Split(x, 2, [1,-1])", "a, b = Split(x) axis=2 split=1,3;");
    assert_spells(18, "a, b = Split(x, 2)", "a, b = Split(x) axis=2 num_outputs=2;");
}

TEST(old_opsets_get_what_they_require)
{
    assert_spells(9, "a = Flatten(x, 2); y = Gemm(a, a) transpose_b=1", "y = Gemm(a, a, y_c) transB=1;");
    assert_spells(11, "y = Resize(x, _, _, [1,2,8,8])", "Resize(x, y_region, y_region, y_sizes);");
    assert_spells(11, "y = Softmax(x, -1)", "Softmax(x) axis=3;");
    assert_spells(13, "y = Softmax(x, 3) trailing=1", "Softmax(x) axis=3;");
    assert_spells(13, "y = Reshape(x, [2,-1])", "Reshape(x, y_shape);");
    assert_spells(13, "y = Conv(x, f32[2,1,3,3]{1}) groups=2 padding=same_lower",
                  "Conv(x, y_w) auto_pad=SAME_LOWER group=2 kernel_shape=3,3;");
    assert_spells(13, "y = AvgPool(x, [1,1,2,2], [1,1,2,1])", "AveragePool(x) kernel_shape=2,2 strides=2,1;");
    assert_spells(13, "y = Rem(x, x)", "Mod(x, x) fmod=1;");
    assert_spells(13, "y = GlobalPool(x) kind=max", "GlobalMaxPool(x);");
}

TEST(indices_take_the_type_that_onnx_demands)
{
    assert_spells(
        13, "a = Input : i32[]; y = Unsqueeze(x, a)",
        "a_i64 = Cast(a) to=7; a_i64_vector = Reshape(a_i64, one); y = Unsqueeze(x, a_i64_vector);");
    assert_spells(13, "i = Input : i32[3]; y = Gather(x, i, 1)", "y = Gather(x, i) axis=1;");
    assert_spells(13, "y = Tile(x, i32[4]{1, 2, 1, 1})", "y = Tile(x, y_repeats);");
    const Node *tile = producer_of(onnx_load(scratch_path("written.onnx")), "y");
    assert_string_equal(tensor_print(node_operand(tile, 1)->fact.constant, test_arena()), "i64[4]{1,2,1,1}");
}

TEST(what_has_no_spelling_is_refused)
{
    assert_unspellable(13, "y = Conv(x, f32[2,4,1,1]{1}) layout=nhwc");
    assert_unspellable(11, "y = Softmax(x, 1)");
    assert_unspellable(11, "a = Input : i64[1]; y = ReduceSum(x, a)");
    assert_unspellable(13, "y = ReduceMean(x, [])");
    assert_unspellable(13, "y = MatMul(x, x) transpose_a=1");
    assert_unspellable(13, "y = Pad(x, [0,1], _, [3])");
    assert_unspellable(13, "y = Relu6(x)");
    assert_unspellable(13, "y = Gelu(x)");
    assert_unspellable(13, "y = Opaque(x) kind=Odd");
}

TEST(a_body_gives_only_values_of_its_own_and_each_once)
{
    assert_spells(
        16, "a, b = If(true, x) { p = Input; x = Neg(p); return x, x } { p = Input; return p, 1.5 }",
        "then_branch={() x_1 = Neg(x); x_1_1 = Identity(x_1); -> x_1:1[1,2,4,4], x_1_1:1[1,2,4,4]} "
        "else_branch={() output; x_2 = Identity(x); output_1 = Identity(output); -> x_2:1[1,2,4,4], "
        "output_1:1[]}");
}

#define CHAIN                                                                                                \
    "inputs" F32("x", SYMBOL("N") SIZE(2) SIZE(3)) NODE(                                                     \
        "'t'", "Transpose", "'x'", WITH_INTS("perm", 0, 1, 2)) NODE("'u'", "Elu", "'t'",                     \
                                                                    WITH_FLOAT("alpha", 1))                  \
        NODE("'y'", "ReduceSum", "'u'", "") "outputs" F32("y", SYMBOL("one") SIZE(1) SIZE(1)) "values" F32(  \
            "u", SYMBOL("N") SIZE(2) SIZE(3)) "values" F32("t", SYMBOL("N") SIZE(2) SIZE(3))

TEST(an_unedited_model_comes_back_byte_for_byte)
{
    const char *given = onnx_file("same.onnx", MODEL(8, 13, CHAIN)), *written = scratch_path("again.onnx");
    Bytes before, after;
    assert_ok(file_map(&before, test_arena(), given, &err));
    Text noted = {.arena = test_arena()};
    text_append(&noted, before.data, before.size);
    text_append(&noted,
                "\x32\x03"
                "doc",
                5); /* a field that the schema lacks */
    assert_ok(file_write(given, (Bytes){(uint8_t *)noted.chars, noted.length}, test_arena(), &err));

    assert_ok(model_write(onnx_load(given), written, &err));
    assert_ok(file_map(&after, test_arena(), written, &err));
    assert_int_equal(after.size, noted.length);
    assert_memory_equal(after.data, noted.chars, after.size);
}

TEST(declared_types_follow_the_edits_but_the_interface_stays)
{
    Model *model = onnx_model(MODEL(8, 13, CHAIN));
    Node *transpose = producer_of(model, "t");
    node_set_operand(transpose, 1, literal_ints(model->main, 3, (const int64_t[]){2, 0, 1}));
    node_result(transpose, 0)->name = NULL;
    assert_string_equal(onnx_outline(model),
                        "(x:1[N,2,3]) Transpose = Transpose(x) perm=2,0,1; u = Elu(Transpose) alpha=1; "
                        "y = ReduceSum(u); -> y:1[one,1,1] with u:1[3,N,2]");
    node_mark_edited(model->main->sink);
    assert_contains(onnx_outline(model), "-> y:1[1,1,1]");
}

static void assert_body_follows(const char *text, const char *inputs)
{
    assert_ok(model_write(in_opset(17, text), scratch_path("body.onnx"), &err));
    Model *model = onnx_load(scratch_path("body.onnx"));
    node_set_operand(producer_of(model, "t"), 1, literal_ints(model->main, 4, (const int64_t[]){0, 2, 3, 1}));
    assert_contains(onnx_outline(model), inputs);
}

TEST(declared_types_in_a_body_follow_the_edits)
{
#define TURNED "t = Transpose(x, [0,1,3,2]); "
    assert_body_follows(TURNED "y = Scan(t) scanned=1 { s = Input; n = Neg(s) }",
                        "(s:1[4,4,2]) n = Neg(s); -> n:1[4,4,2]");
    assert_body_follows(TURNED
                        "y = Loop(2, true, t) { i = Input; c = Input; s = Input; n = Neg(s); return c, n }",
                        "s:1[1,4,4,2])");
}

TEST(a_shape_that_cannot_be_confirmed_is_dropped)
{
    Model *model = onnx_model(MODEL(8, 13,
                                    NODE("'t'", "Odd", "", "") NODE("'u'", "Neg", "'t'", "")
                                        NODE("'y'", "Abs", "'u'", "") "outputs" F32(
                                            "y", SIZE(2) SIZE(3)) "values" F32("u", SIZE(2) SIZE(3))));
    assert_contains(onnx_outline(model), "with u:1[2,3]");
    node_mark_edited(producer_of(model, "u"));
    node_mark_edited(model->main->sink);
    assert_string_equal(strstr(onnx_outline(model), "->"), "-> y:1[2,3] with u:1");
}

#define WEIGHTED                                                                                             \
    "inputs" F32("w", SIZE(1)) "initializers { name: 'w' element: 1 dims: 1 floats: 2 }" NODE(               \
        "'y'", "Add", "'w', 'w'", "") "outputs" F32("y", SIZE(1))

TEST(ir_version_3_lists_new_initializers_as_inputs)
{
    Model *model = onnx_model(MODEL(3, 8, WEIGHTED));
    node_set_operand(producer_of(model, "y"), 1, literal_new(model->main, parse_tensor("f32[]{3}")));
    assert_string_equal(onnx_outline(model),
                        "(w:1[1], y_input:1[]) w; y_input; y = Add(w, y_input); -> y:1[1]");
    assert_string_equal(onnx_outline(onnx_model(MODEL(4, 9, WEIGHTED))),
                        "(w:1[1]) w; y = Add(w, w); -> y:1[1]");
}

#define FUNCTION(name)                                                                                       \
    "functions { name: '" name                                                                               \
    "' domain: 'my' inputs: 'p' outputs: 'r' imports { version: 13 }" NODE("'r'", "Elu", "'p'", "") "}"

static void turn_into_addition(Model *model, const char *call)
{
    Node *node = producer_of(model, call)->bodies.at[0]->last;
    node->op = OP_ADD;
    node_add_operand(node, literal_new(node->graph, parse_tensor("f32[]{1}")));
}

TEST(edited_functions_are_specialized_and_shared)
{
    Model *model = onnx_model(MODEL(8, 13,
                                    "inputs" F32("x", "") NODE("'t'", "F", "'x'", "domain: 'my'")
                                        NODE("'y'", "F", "'t'", "domain: 'my'") "outputs" F32("y", ""))
                                  FUNCTION("F") FUNCTION("Spare"));
    turn_into_addition(model, "t");
    assert_string_equal(onnx_outline(model),
                        "(x:1[]) t = F_1(x); y = F(t); -> y:1[] def F: r = Elu(p);  def Spare: r = Elu(p);  "
                        "def F_1: r_b = Constant() value=; r = Add(p, r_b); ");
    turn_into_addition(model, "y");
    assert_string_equal(onnx_outline(model),
                        "(x:1[]) t = F_1(x); y = F_1(t); -> y:1[] def Spare: r = Elu(p);  "
                        "def F_1: r_b = Constant() value=; r = Add(p, r_b); ");
}

TEST(an_unknown_op_keeps_its_body_and_follows_a_capture)
{
    Model *model = onnx_model(
        MODEL(8, 13,
              "inputs" F32("x", "") NODE("'t'", "Neg", "'x'", "")
                  NODE("'y', ''", "Odd", "'', 'x'",
                       WITH_GRAPH("step", NODE("'s'", "Abs", "'t'",
                                               "") "outputs { name: 's' }")) "outputs" F32("y", "")));
    Node *negation = producer_of(model, "t");
    value_replace(node_result(negation, 0), model_find(model, "x"));
    node_remove(negation);
    assert_string_equal(onnx_outline(model), "(x:1[]) y,  = Odd(, x) step={() s = Abs(x); -> s}; -> y:1[]");
}

TEST(a_constant_node_that_a_literal_shares_is_written_once)
{
    for (int slot = 0; slot < 2; slot++) { /* the literal's reader comes before it, then after it */
        Model *model = onnx_model(MODEL(
            8, 17,
            "inputs " F32("x", SIZE(2)) NODE("'a'", "Add", "'x', 'x'", "")
                NODE("'k'", "Constant", "", WITH_FLOAT("value_float", 2)) NODE("'b'", "Mul", "'a', 'k'", "")
                    NODE("'y'", "Add", "'b', 'x'", "") "outputs " F32("y", SIZE(2))));
        node_set_operand(model_find(model, slot ? "y" : "a")->producer, 1,
                         literal_new(model->main, parse_tensor("f32[]{2}")));
        const char *first = strstr(onnx_outline(model), "k = Constant");
        assert_non_null(first);
        assert_null(strstr(first + 1, "k = Constant"));
    }
}

RUN_TESTS(cmocka_unit_test(a_constant_node_that_a_literal_shares_is_written_once),
          cmocka_unit_test(an_operand_is_an_attribute_or_an_input_as_the_opset_wants),
          cmocka_unit_test(old_opsets_get_what_they_require),
          cmocka_unit_test(indices_take_the_type_that_onnx_demands),
          cmocka_unit_test(what_has_no_spelling_is_refused),
          cmocka_unit_test(a_body_gives_only_values_of_its_own_and_each_once),
          cmocka_unit_test(an_unedited_model_comes_back_byte_for_byte),
          cmocka_unit_test(declared_types_follow_the_edits_but_the_interface_stays),
          cmocka_unit_test(declared_types_in_a_body_follow_the_edits),
          cmocka_unit_test(a_shape_that_cannot_be_confirmed_is_dropped),
          cmocka_unit_test(ir_version_3_lists_new_initializers_as_inputs),
          cmocka_unit_test(edited_functions_are_specialized_and_shared),
          cmocka_unit_test(an_unknown_op_keeps_its_body_and_follows_a_capture))

#include "support/onnx_text.h"

#include "formats/onnx/onnx.h"
#include "formats/onnx/spelling.h"

#define IMAGE "inputs" F32("x", SYMBOL("N") SIZE(2) SIZE(4) SIZE(4))
#define GIVES_Y "outputs { name: 'y' }"
#define ON_IMAGE(opset, type, attributes) MODEL(8, opset, IMAGE NODE("'y'", type, "'x'", attributes) GIVES_Y)

static void assert_reads(const char *text, const char *part)
{
    assert_contains(model_print(onnx_model(text), test_arena(), PRINT_BARE), part);
}

static void assert_invalid(const char *text, const char *part)
{
    Model *model;
    assert_fails(model_read(&model, onnx_file("bad.onnx", text), &err), GOPT_INVALID, part);
}

TEST(attributes_become_operands_with_their_defaults)
{
    assert_reads(ON_IMAGE(11, "MaxPool", WITH_INTS("kernel_shape", 2, 3)),
                 "MaxPool(x, [1,1,2,3], [1,1,1,1])");
    assert_reads(ON_IMAGE(11, "Softmax", ""), "Softmax(x, 1) trailing=1");
    assert_reads(ON_IMAGE(13, "Softmax", ""), "Softmax(x, -1) @");
    assert_reads(ON_IMAGE(17, "ReduceMean", WITH_INTS("axes", 2, 3)),
                 "ReduceMean(x, [2,3]) keep_dims=1 empty_is_all=1");
    assert_reads(ON_IMAGE(18, "ReduceMean", WITH_INT("noop_with_empty_axes", 1)),
                 "ReduceMean(x, []) keep_dims=1 @");
    assert_reads(ON_IMAGE(13, "LRN", WITH_INT("size", 4) WITH_FLOAT("alpha", 2)), "size=4 alpha=0.5");
    assert_reads(ON_IMAGE(13, "Cast", WITH_INT("to", 7)), "Cast(x) to=i64");
}

TEST(what_is_not_understood_exactly_is_opaque)
{
    assert_reads(ON_IMAGE(13, "Relu", WITH_INT("new", 1)), "Opaque(x) kind=Relu");
    assert_reads(ON_IMAGE(13, "Relu", "domain: 'my'"), "my.Relu");
    assert_reads(ON_IMAGE(13, "Elu", WITH_INT("alpha", 1)), "Opaque(x)");
    assert_reads(ON_IMAGE(13, "Mish", ""), "Opaque(x)");
    assert_reads(ON_IMAGE(19, "Cast", WITH_INT("to", 17)), "Opaque(x)");
    assert_reads(ON_IMAGE(9, "MaxPool", WITH_INTS("kernel_shape", 2, 2) WITH_INT("ceil_mode", 1)),
                 "Opaque(x)");
    assert_reads(ON_IMAGE(13, "DepthToSpace", WITH_INT("blocksize", 1) WITH_WORD("mode", "RCD")),
                 "Opaque(x)");
    assert_reads(ON_IMAGE(13, "MaxPool",
                          WITH_INTS("kernel_shape", 2, 2) WITH_INTS("pads", 1, 1, 1, 1)
                              WITH_WORD("auto_pad", "VALID")),
                 "Opaque(x)");
    assert_reads(MODEL(3, 6, IMAGE NODE("'y'", "Add", "'x', 'x'", WITH_INT("broadcast", 1)) GIVES_Y),
                 "Opaque(x, x)");
    assert_reads(ON_IMAGE(99, "Softmax", ""), "Opaque(x)");
    assert_reads(ON_IMAGE(99, "Relu", ""), "Relu(x)");
}

TEST(an_old_dropout_is_opaque_only_if_its_mask_is_read)
{
    assert_reads(MODEL(4, 9, IMAGE NODE("'y', 'm'", "Dropout", "'x'", "") GIVES_Y), "Dropout(x)");
    assert_reads(MODEL(4, 9, IMAGE NODE("'m', 'y'", "Dropout", "'x'", "") GIVES_Y), "Opaque(x)");
}

TEST(an_old_clip_takes_any_float_type)
{
    const Model *model = onnx_model(MODEL(
        4, 9, "inputs" TYPED("x", 11, SIZE(2)) NODE("'y'", "Clip", "'x'", WITH_FLOAT("min", 0)) GIVES_Y));
    assert_int_equal(model_find(model, "y")->fact.type.dtype, DT_F64);
    assert_computes("y = Clip(f64[3]{-1, 0.1, 9}, 0.0, 6.0)", "f64[3]{0, 0.1, 6}");
}

TEST(opaque_results_take_their_declared_types)
{
    assert_reads(MODEL(8, 13,
                       IMAGE NODE("'t'", "Odd", "'x'", "") NODE("'y'", "Relu", "'t'", "") GIVES_Y
                       "values" F32("t", SYMBOL("N") SYMBOL("?") SIZE(-1) SIZE(3))),
                 "kind=Odd @\"\" : f32[N,?,?,3]");
}

TEST(tensors_come_from_every_field)
{
    assert_prints(onnx_model(MODEL(8, 13,
                                   "initializers { name: 'a' element: 3 dims: 2 narrow: [-1, 2] }"
                                   "initializers { name: 'b' element: 10 narrow: 15360 }"
                                   "initializers { name: 'c' element: 12 dims: 1 naturals: 4000000000 }"
                                   "initializers { name: 'd' element: 5 dims: 1 raw: '\\001\\001' }"
                                   "initializers { name: 'e' element: 11 dims: 1 doubles: 0.5 }"
                                   "initializers { name: 'f' element: 22 dims: 2 raw: 'a' }" NODE(
                                       "'y'", "Constant", "", WITH_INTS("value_ints", 4, 5)) GIVES_Y)),
                  "a = Const(i8[2]{-1,2}); b = Const(f16[]{1}); c = Const(u32[1]{4000000000})\n"
                  "d = Const(i16[1]{257}); e = Const(f64[1]{0.5}); f = Opaque() kind=Constant : foreign[2]\n"
                  "y = Const([4,5]) @\"\"; return y");
}

#define LISTED_WEIGHT                                                                                        \
    "inputs" F32("w", "") "initializers { name: 'w' element: 1 floats: 2 }" NODE("'y'", "Neg", "'w'", "")    \
        GIVES_Y

TEST(a_listed_initializer_is_overridable_from_ir_version_4)
{
    assert_reads(MODEL(3, 8, LISTED_WEIGHT), "w = Const(2.0)");
    assert_reads(MODEL(4, 9, LISTED_WEIGHT), "w = Input(2.0) : f32[]");
}

TEST(nodes_may_come_in_any_order)
{
    const Model *model =
        onnx_model(MODEL(8, 13, IMAGE NODE("'y'", "Neg", "'t'", "") NODE("'t'", "Abs", "'x'", "") GIVES_Y));
    assert_int_equal(model->main->last->op, OP_NEG);
}

TEST(branches_share_one_list_of_captures)
{
    const Model *model = onnx_model(
        MODEL(8, 13,
              "inputs" TYPED("c", 9, "") "inputs" F32("a", "") "inputs" F32("b", "")
                  NODE("'y'", "If", "'c'",
                       WITH_GRAPH("else_branch", NODE("'e'", "Sub", "'b', 'a'", "") "outputs { name: 'e' }")
                           WITH_GRAPH("then_branch", NODE("'t'", "Neg", "'a'", "") "outputs { name: 't' }"))
                      GIVES_Y));
    const Node *node = model->main->last;
    assert_int_equal(node->captures, 2);
    assert_string_equal(node_operand(node, 1)->name, "a");
    assert_string_equal(node_operand(node, 2)->name, "b");
    const Graph *then = node->bodies.at[0], *otherwise = node->bodies.at[1];
    assert_int_equal(then->inputs.count, 2);
    assert_ptr_equal(node_operand(node_operand(then->sink, 0)->producer, 0)->producer, then->inputs.at[0]);
    assert_ptr_equal(node_operand(node_operand(otherwise->sink, 0)->producer, 0)->producer,
                     otherwise->inputs.at[1]);
}

#define FUNCTION(nodes)                                                                                      \
    "functions { name: 'F' domain: 'my' inputs: ['p', 'q'] outputs: 'r' imports { version: 13 }"             \
    "defaults { name: 'k' kind: 1 real: 3 }" nodes "}"
#define SCALED_AND_CLIPPED                                                                                   \
    FUNCTION(NODE("'s'", "Elu", "'p'", "attributes { name: 'alpha' kind: 1 parameter: 'k' }")                \
                 NODE("'r'", "Clip", "'s', 'q'", ""))

TEST(a_call_binds_attributes_and_leaves_out_inputs)
{
    assert_reads(ON_IMAGE(13, "F", "domain: 'my'" WITH_FLOAT("k", 2)) SCALED_AND_CLIPPED, "alpha=2");
    assert_reads(ON_IMAGE(13, "F", "domain: 'my'") SCALED_AND_CLIPPED, "alpha=3");
    assert_reads(ON_IMAGE(13, "F", "domain: 'my'") SCALED_AND_CLIPPED, "Clip(s)");
}

TEST(broken_models_are_refused_with_the_cause)
{
    assert_invalid(MODEL(8, 13, NODE("'y'", "Neg", "'x'", "") GIVES_Y), "reads 'x', which nothing defines");
    assert_invalid(MODEL(8, 13, IMAGE GIVES_Y), "nothing defines the output 'y'");
    assert_invalid(MODEL(8, 13, IMAGE NODE("'x'", "Neg", "'x'", "")), "'x' is defined twice");
    assert_invalid(MODEL(8, 13, NODE("'y'", "Neg", "'y'", "") GIVES_Y), "cycle");
    assert_invalid(MODEL(8, 13, "initializers { name: 'y' element: 1 dims: 3 floats: 1 }" GIVES_Y),
                   "has 4 bytes of data, but f32[3] takes 12");
    assert_invalid(MODEL(8, 13, "initializers { name: 'y' element: 1 dims: -1 }" GIVES_Y), "negative");
    assert_invalid(ON_IMAGE(13, "F", "domain: 'my'") FUNCTION(NODE("'r'", "F", "'p'", "domain: 'my'")),
                   "nest more than 64 deep");
}

TEST(the_table_names_only_what_the_ops_have)
{
    const Spelling *spelling;
    for (int i = 0; (spelling = spelling_at(i)); i++) {
        Draft draft;
        draft_start(&draft, spelling, NULL, spelling->first, test_arena());
        EACH_LINK(link, spelling)
        if (link->target && draft_port(&draft, link->target) < 0 &&
            !op_has_attribute(spelling->op, link->target))
            fail_msg("%s links to '%s'", spelling->type, link->target);
        FileInputs inputs = draft_inputs(&draft);
        for (int k = 0; k < inputs.count; k++)
            if (inputs.at[k].port < 0)
                fail_msg("%s has an unknown input %d", spelling->type, k);
    }
    assert_string_equal(onnx_op_name(OP_RESIZE, 0), "Upsample");
    assert_string_equal(onnx_op_name(OP_RESIZE, 1), "Resize");
    assert_null(onnx_op_name(OP_RESIZE, 2));
}

RUN_TESTS(cmocka_unit_test(attributes_become_operands_with_their_defaults),
          cmocka_unit_test(what_is_not_understood_exactly_is_opaque),
          cmocka_unit_test(an_old_dropout_is_opaque_only_if_its_mask_is_read),
          cmocka_unit_test(an_old_clip_takes_any_float_type),
          cmocka_unit_test(opaque_results_take_their_declared_types),
          cmocka_unit_test(tensors_come_from_every_field),
          cmocka_unit_test(a_listed_initializer_is_overridable_from_ir_version_4),
          cmocka_unit_test(nodes_may_come_in_any_order),
          cmocka_unit_test(branches_share_one_list_of_captures),
          cmocka_unit_test(a_call_binds_attributes_and_leaves_out_inputs),
          cmocka_unit_test(broken_models_are_refused_with_the_cause),
          cmocka_unit_test(the_table_names_only_what_the_ops_have))

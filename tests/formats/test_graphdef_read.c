#include "support/graphdefs.h"

#include <string.h>

#define IMAGE FED("x", DIM(-1) DIM(6) DIM(6) DIM(2))
#define POOL(rest)                                                                                           \
    IMAGE NODE("y", "MaxPool", IN("x") INTS("ksize", "1,2,2,1") INTS("strides", "1,2,2,1") rest)
#define VALID WORD("padding", "VALID")

static Op op_of_y(const char *text)
{
    return node_called(graphdef_model(text)->main, "y")->op;
}

static const char *type_of(const Model *model, const char *name)
{
    return arena_printf(test_arena(), "%s", type_text(&model_find(model, name)->fact.type).chars);
}

static void assert_constant(const char *text, const char *expected)
{
    assert_true(
        tensors_identical(model_find(graphdef_model(text), "c")->fact.constant, parse_tensor(expected)));
}

static void assert_invalid(const char *text, const char *part)
{
    Model *model;
    assert_fails(import_graphdef(&model, text, NULL, &err), GOPT_INVALID, part);
}

TEST(operands_remember_their_place_in_the_file)
{
    Model *model =
        graphdef_model(NODE("y", "Split", IN("axis") IN("x:0") IN("^x") ATTR("num_split", "i: 2"))
                           IMAGE CONSTANT("axis", INT32, "int_val: 3") NODE("z", "Pack", IN("y:1") IN("y")));
    const Node *split = node_called(model->main, "y"), *pack = node_called(model->main, "z");
    assert_int_equal(split->operands.at[0]->file_slot, 1);
    assert_int_equal(split->operands.at[1]->file_slot, 0);
    assert_int_equal(split->controls.count, 1);
    assert_ptr_equal(node_operand(pack, 0), node_result(split, 1));
    assert_int_equal(pack->operands.at[2]->file_slot, NO_SLOT);
    assert_string_equal(type_of(model, "z"), "f32[2,?,6,6,1]");
    assert_false(model->main->edited || pack->edited);
}

TEST(the_outputs_are_what_nothing_reads)
{
    const Graph *graph =
        graphdef_model(IMAGE NODE("y", "Unpack", IN("x") ATTR("num", "i: 2") ATTR("axis", "i: 3"))
                           NODE("done", "NoOp", IN("^x")))
            ->main;
    assert_int_equal(graph->output_names.count, 2);
    assert_string_equal(graph->output_names.at[1], "y:1");
    assert_string_equal(graph->sink->controls.at[0]->value->producer->name, "done");
}

TEST(what_is_not_understood_exactly_is_opaque)
{
    assert_int_equal(op_of_y(POOL(VALID ATTR("_note", "i: 1"))), OP_MAX_POOL);
    assert_int_equal(op_of_y(POOL("")), OP_OPAQUE);
    assert_int_equal(op_of_y(POOL(WORD("padding", "FULL"))), OP_OPAQUE);
    assert_int_equal(op_of_y(POOL(VALID WORD("data_format", "NCHW_VECT_C"))), OP_OPAQUE);
    assert_int_equal(op_of_y(POOL(VALID ATTR("novel", "i: 1"))), OP_OPAQUE);
    assert_int_equal(op_of_y(POOL(WORD("padding", "EXPLICIT") INTS("explicit_paddings", "1,0,0,0,0,0,0,0"))),
                     OP_OPAQUE);
    assert_int_equal(op_of_y(IMAGE NODE("y", "Cast", IN("x") TYPE("DstT", HALF) ATTR("Truncate", "b: true"))),
                     OP_OPAQUE);
    assert_int_equal(op_of_y(IMAGE NODE("y", "TruncateDiv", IN("x") IN("x") T_FLOAT)), OP_OPAQUE);
    assert_int_equal(op_of_y(CONSTANT("y", STRING, "string_val: 'a'")), OP_OPAQUE);
    assert_int_equal(op_of_y(CONSTANT("s", STRING, "") NODE("y", "Add", IN("s") IN("s") TYPE("T", STRING))),
                     OP_OPAQUE);
}

TEST(an_opaque_node_has_the_types_that_the_file_tells)
{
    Model *model = graphdef_model(NODE("a", "Mystery", "") NODE("y", "Neg", IN("a:2") TYPE("T", DOUBLE)) NODE(
        "b", "Mystery", TYPE("dtype", INT64) ATTR("_output_shapes", "list { shape { " DIM(3) " } }")));
    assert_int_equal(node_called(model->main, "a")->results.count, 3);
    assert_string_equal(node_kind(node_called(model->main, "a")), "Mystery");
    assert_string_equal(type_of(model, "a:2"), "f64[*]");
    assert_string_equal(type_of(model, "b"), "i64[3]");
}

TEST(an_early_producer_wrote_an_unknown_shape_as_a_scalar)
{
    assert_string_equal(type_of(graphdef_model(FED("x", "") "versions { producer: 21 }"), "x"), "f32[*]");
    assert_string_equal(type_of(graphdef_model(FED("x", "") "versions { producer: 22 }"), "x"), "f32[]");
}

TEST(listed_elements_repeat_the_last)
{
    assert_constant(CONSTANT("c", INT8, "tensor_shape {" DIM(4) "} int_val: [1, -2]"),
                    "i8[4]{1, -2, -2, -2}");
    assert_constant(CONSTANT("c", HALF, "tensor_shape {" DIM(2) "} half_val: [15360, 49152]"),
                    "f16[2]{1, -2}");
    assert_constant(CONSTANT("c", BOOL, "tensor_shape {" DIM(3) "} bool_val: [false, true]"),
                    "bool[3]{0, 1, 1}");
    assert_constant(CONSTANT("c", DOUBLE, "tensor_shape {" DIM(2) "}"), "f64[2]{0, 0}");
}

TEST(a_huge_filled_constant_is_not_expanded)
{
    Model *model =
        graphdef_model(CONSTANT("y", FLOAT, "tensor_shape {" DIM(1000000) DIM(1000000) "} float_val: 1"));
    assert_int_equal(node_called(model->main, "y")->op, OP_OPAQUE);
}

TEST(a_broken_graph_names_its_fault)
{
    assert_invalid(IMAGE IMAGE, "two nodes are named 'x'");
    assert_invalid(NODE("", "NoOp", ""), "has no name");
    assert_invalid(NODE("y", "Neg", IN("x")), "node 'y' (Neg): there is no node 'x'");
    assert_invalid(NODE("y", "NoOp", IN("^x")), "there is no node 'x'");
    assert_invalid(IMAGE NODE("y", "Neg", IN("x:1")), "has no output 'x:1'");
    assert_invalid(IMAGE NODE("y", "Add", IN("x")), "cannot take 1 inputs");
    assert_invalid(NODE("y", "Neg", IN("y")), "cycle");
    assert_invalid(NODE("c", "Const", ""), "has no value");
    assert_invalid(CONSTANT("c", FLOAT, "tensor_content: 'abc'"), "needs 4 bytes but has 3");
    assert_invalid(CONSTANT("c", FLOAT, "tensor_shape {" DIM(-1) "}"), "cannot have the shape");
    assert_invalid(NODE("a", "Mystery", "") NODE("y", "Neg", IN("a:99999999")), "results in all");
}

TEST(an_unread_placeholder_is_no_output)
{
    const Graph *graph = graphdef_model(FED("unused", DIM(2)) POOL(VALID))->main;
    assert_int_equal(graph->inputs.count, 2);
    assert_int_equal(graph->output_names.count, 1);
    assert_string_equal(graph->output_names.at[0], "y:0");
}

TEST(op_definitions_order_the_results_of_an_unknown_op)
{
    Tf__ArgDef first = TF__ARG_DEF__INIT, second = TF__ARG_DEF__INIT;
    Tf__OpDef op = TF__OP_DEF__INIT;
    first.name = "first";
    second.name = "second";
    op.name = "Mine";
    op.n_output_arg = 2;
    op.output_arg = (Tf__ArgDef *[]){&first, &second};
    const char *text =
        NODE("y", "f",
             "") "library { function { signature { name: 'f' output_arg { name: 'r' type: DT_FLOAT "
                 "} } " STEP("m", "Mine",
                             ATTR("_output_shapes", "list { shape {" DIM(2) "} shape {" DIM(
                                                        3) "} }")) "ret { key: 'r' value: 'm:second:0' } } }";
    Model *model;
    assert_ok(import_graphdef(&model, text,
                              &(ImportOptions){.op_defs = (Tf__OpDef *[]){&op}, .op_def_count = 1}, &err));
    assert_string_equal(type_of(model, "y"), "f32[3]");
    assert_string_equal(type_of(graphdef_model(text), "y"), "f32[*]");
}

RUN_TESTS(cmocka_unit_test(op_definitions_order_the_results_of_an_unknown_op),
          cmocka_unit_test(an_unread_placeholder_is_no_output),
          cmocka_unit_test(operands_remember_their_place_in_the_file),
          cmocka_unit_test(the_outputs_are_what_nothing_reads),
          cmocka_unit_test(what_is_not_understood_exactly_is_opaque),
          cmocka_unit_test(an_opaque_node_has_the_types_that_the_file_tells),
          cmocka_unit_test(an_early_producer_wrote_an_unknown_shape_as_a_scalar),
          cmocka_unit_test(listed_elements_repeat_the_last),
          cmocka_unit_test(a_huge_filled_constant_is_not_expanded),
          cmocka_unit_test(a_broken_graph_names_its_fault))

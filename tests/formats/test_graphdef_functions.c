#include "support/graphdefs.h"

#include <string.h>

#define FLOATS(key) ATTR(key, "list { type: DT_FLOAT }")
#define CALLING(function, input)                                                                             \
    IN(input) FLOATS("Tin") FLOATS("Tout") ATTR("f", "func { name: '" function "' }")
#define CALL(name, function) NODE(name, "PartitionedCall", CALLING(function, "x"))
#define FUNCTION(name, result, rest)                                                                         \
    "function { signature { name: '" name "' input_arg { name: 'a' type: DT_FLOAT } "                        \
    "output_arg { name: 'out' type: DT_FLOAT } } ret { key: 'out' value: '" result "' } " rest " } "
#define NEGATE(rest) FUNCTION("f", "n:y:0", STEP("n", "Neg", IN("a") T_FLOAT) rest)
#define LIBRARY(functions) "library { " functions " } "
#define X FED("x", DIM(2) DIM(3))

#define OLD_F "function f(a: f32) -> n:y:0\n  n = Neg(a) T=f32\n"

static Graph *body_of(const Model *model, const char *caller)
{
    return node_called(model->main, caller)->bodies.at[0];
}

static void change_op(const Model *model, const char *caller, Op op)
{
    Node *node = node_called(body_of(model, caller), "n");
    node->op = op;
    node_mark_edited(node);
}

static const char *library_text(Model *model)
{
    return strstr(graphdef_text(exported(model)), "function ");
}

TEST(a_body_that_every_caller_changes_alike_keeps_its_name)
{
    Model *model = graphdef_model(X CALL("p", "f") CALL("q", "f") LIBRARY(NEGATE("")));
    assert_ptr_not_equal(body_of(model, "p"), body_of(model, "q"));
    change_op(model, "p", OP_RELU);
    change_op(model, "q", OP_RELU);
    assert_string_equal(library_text(model), "function f(a: f32) -> n:activations:0\n  n = Relu(a) T=f32\n");
}

TEST(a_body_that_some_callers_change_gets_one_new_name)
{
    Model *model = graphdef_model(X CALL("p", "f") CALL("q", "f") CALL("r", "f") LIBRARY(NEGATE("")));
    change_op(model, "p", OP_ABS);
    change_op(model, "r", OP_ABS);
    assert_string_equal(library_text(model), OLD_F "function f_1(a: f32) -> n:y:0\n  n = Abs(a) T=f32\n");
    assert_contains(graphdef_text(exported(model)),
                    "f=f_1\nq = PartitionedCall(x) Tin={f32} Tout={f32} f=f\n");
}

TEST(whatever_else_names_a_function_keeps_the_old_one)
{
    const char *texts[] = {
        X CALL("p", "f") NODE("o", "Mystery", ATTR("g", "list { func { name: 'f' } }")) LIBRARY(NEGATE("")),
        X CALL("p", "f") LIBRARY(NEGATE("") "gradient { function_name: 'f' gradient_func: 'g' }"),
        X CALL("p", "f") LIBRARY(NEGATE("") FUNCTION("unused", "c:out:0", STEP("c", "f", IN("a"))))};
    for (int i = 0; i < COUNT_OF(texts); i++) {
        Model *model = graphdef_model(texts[i]);
        change_op(model, "p", OP_ABS);
        assert_contains(library_text(model), OLD_F);
        assert_contains(library_text(model), "function f_1(");
    }
}

TEST(an_entry_point_of_the_container_is_written_in_place)
{
    Model *model;
    assert_ok(import_graphdef(&model, X CALL("p", "f") LIBRARY(NEGATE("")), &(ImportOptions){true}, &err));
    assert_true(body_of(model, "p")->interface_pinned);
    change_op(model, "p", OP_ABS);
    assert_string_equal(library_text(model), "function f(a: f32) -> n:y:0\n  n = Abs(a) T=f32\n");
}

TEST(placeholders_take_the_callers_attributes)
{
    Model *model = graphdef_model(X NODE("p", "f", IN("x") TYPE("U", FLOAT)) LIBRARY(
        "function { signature { name: 'f' input_arg { name: 'a' type_attr: 'U' } output_arg { name: 'out' "
        "type_attr: 'U' }"
        " attr { name: 'U' type: 'type' } attr { name: 'slope' type: 'float' default_value { f: 0.5 } } }"
        " ret { key: 'out' value: 'n:activations:0' } " STEP("n", "LeakyRelu",
                                                             IN("a") ATTR("T", "placeholder: 'U'")
                                                                 ATTR("alpha", "placeholder: 'slope'")) "}"));
    Node *relu = node_called(body_of(model, "p"), "n");
    assert_true(attr_float(relu, "alpha") == 0.5);
    node_mark_edited(relu);
    assert_contains(graphdef_text(exported(model)),
                    "p = f(x)\nfunction f(a: f32) -> n:activations:0\n  n = LeakyRelu(a) T=f32 alpha=0.5\n");
}

TEST(opaque_results_and_effects_survive_an_edit)
{
    Model *model = graphdef_model(X CALL("p", "f") LIBRARY(
        FUNCTION("f", "n:z:0",
                 STEP("o", "Mystery", IN("a")) STEP("n", "Sub", IN("o:second:3") IN("o:first:0") T_FLOAT)
                     STEP("log", "Mystery", IN("o:first:0")) "control_ret { key: 'log' value: 'log' }")));
    change_op(model, "p", OP_MUL);
    assert_string_equal(library_text(model),
                        "function f(a: f32) -> n:z:0 -> ^log\n  o = Mystery(a)\n"
                        "  n = Mul(o:second:3, o:first:0) T=f32\n  log = Mystery(o:first:0)\n");
}

TEST(stated_input_shapes_follow_the_caller)
{
    Model *model = graphdef_model(X FED("t", DIM(3) DIM(2)) CALL("p", "f") LIBRARY(
        NEGATE(ATTR("_input_shapes", "list { shape {" DIM(2) DIM(3) "} }"))));
    node_set_operand(node_called(model->main, "p"), 0, model_find(model, "t"));
    change_op(model, "p", OP_ABS);
    assert_contains(library_text(model), "_input_shapes={[3,2]}");
}

TEST(recursive_and_missing_functions_leave_the_call_opaque)
{
    Model *model = graphdef_model(X CALL("p", "f") CALL("q", "absent") LIBRARY(
        FUNCTION("f", "n:output:0", STEP("n", "PartitionedCall", CALLING("f", "a")))));
    assert_int_equal(node_called(body_of(model, "p"), "n")->op, OP_OPAQUE);
    assert_int_equal(node_called(model->main, "q")->op, OP_OPAQUE);
}

TEST(calls_stop_at_a_depth_of_32)
{
    Text text = {.arena = test_arena()};
    text_printf(&text, X CALL("n", "f0") "library { ");
    for (int i = 0; i < 100; i++)
        text_printf(&text, FUNCTION("f%d", "n:output:0", STEP("n", "PartitionedCall", CALLING("f%d", "a"))),
                    i, i + 1);
    text_printf(&text, "}");
    assert_int_equal(model_graphs(graphdef_model(text.chars), test_arena()).count, 1 + 32);
}

TEST(a_broken_function_is_named)
{
    Model *model;
    assert_fails(import_graphdef(&model,
                                 X CALL("p", "f") LIBRARY(FUNCTION("f", "n:z:0", STEP("n", "Neg", IN("a")))),
                                 NULL, &err),
                 GOPT_INVALID, "function 'f': node 'n' (Neg) has no output 'n:z:0'");
}

RUN_TESTS(cmocka_unit_test(a_body_that_every_caller_changes_alike_keeps_its_name),
          cmocka_unit_test(a_body_that_some_callers_change_gets_one_new_name),
          cmocka_unit_test(whatever_else_names_a_function_keeps_the_old_one),
          cmocka_unit_test(an_entry_point_of_the_container_is_written_in_place),
          cmocka_unit_test(placeholders_take_the_callers_attributes),
          cmocka_unit_test(opaque_results_and_effects_survive_an_edit),
          cmocka_unit_test(stated_input_shapes_follow_the_caller),
          cmocka_unit_test(recursive_and_missing_functions_leave_the_call_opaque),
          cmocka_unit_test(calls_stop_at_a_depth_of_32), cmocka_unit_test(a_broken_function_is_named))

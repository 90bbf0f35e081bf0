/* Dead code, identities, control edges and duplicates. */
#include "support/cleaning.h"

#define X "x = Input : f32[2]; "
#define VARIABLE "v = Variable() key=v initial=f32[2]{1, 2}; "

TEST(unneeded_nodes_go_and_inputs_stay)
{
    Model *model = cleaned(
        parse_model(X "z = Input : f32[2]; a = Neg(z); b = Opaque(a) kind=Foo; y = Relu(x); return y"));
    assert_string_equal(outline(model->main), "Relu");
    assert_int_equal(model->main->inputs.count, 2);
}

TEST(a_pinned_node_stays_with_what_it_needs)
{
    Model *model = parse_model(X "a = Neg(x); b = Identity(a); c = Exp(b); y = Relu(x); return y");
    model_find(model, "b")->producer->pinned = true;
    assert_string_equal(outline(cleaned(model)->main), "Neg Identity Relu");
}

TEST(variables_keep_their_housekeeping_and_lose_their_training)
{
    assert_cleans_to(
        X VARIABLE
        "set = Assign(v, f32[2]{3}); NoOp() @init after [set];"
        "file = Input : i32[]; Opaque(file, v) kind=Save @save; saved = Identity(file) after [save];"
        "y = Mul(x, v); step = Assign(v, y) mode=subtract; NoOp() @train after [step];"
        "penalty = Square(v); return y",
        "Variable Assign NoOp+ Opaque Identity+ Mul");
    assert_cleans_to(X VARIABLE "set = Assign(v, f32[2]{3}); y = Relu(x); return y", "Relu");
}

TEST(a_function_keeps_effects_that_nothing_waits_for)
{
    assert_cleans_to(X "y = Call(x) { p = Input; c = CheckFinite(p); n = Neg(c); q = Relu(p); return q }",
                     "Call{CheckFinite Relu}");
}

TEST(identities_go_and_outputs_keep_their_names)
{
    assert_prints(cleaned(parse_model(X "a = Identity(x); b = Relu(a); c = Identity(b); y = Identity(c)")),
                  X "y = Relu(x) @b; return y");
    assert_stays(X "y = Identity(x)");
    assert_stays(X "a = Relu(x); y = Identity(a); return a, y");
    assert_stays("r = RandomUniform([2]) to=f32; y = Identity(r)");
}

TEST(identities_that_do_something_stay)
{
    assert_stays(X VARIABLE "r = Identity(v); s = Assign(v, x) after [r]; y = Add(r, s)");
    assert_stays(X "a = Relu(x); b = Identity(a) blocks_gradient=1; y = Exp(b)");
    assert_stays(X "a = Relu(x) on \"/GPU:0\"; b = Identity(a) on \"/CPU:0\"; y = Exp(b)");
    assert_stays(X "c = CheckFinite(x); b = Identity(x) after [c]; y = Exp(b)");
}

TEST(control_edges_on_pure_nodes_go)
{
    assert_cleans_to(X "w = Const(f32[2]{2}); r = Identity(w); e = Exp(x); NoOp() @all after [r, e];"
                       "m = Mul(x, r); y = Identity(m) after [all]",
                     "Mul");
}

TEST(control_edges_that_order_effects_stay_once)
{
    assert_cleans_to(X VARIABLE "s = Assign(v, x); NoOp() @set after [s, s, x]; y = Neg(v) after [set]",
                     "Variable Assign NoOp+ Neg+");
    assert_cleans_to(X "c = CheckFinite(x); y = Neg(c) after [c]", "CheckFinite Neg");
}

TEST(control_edges_keep_nodes_in_their_branch)
{
    assert_stays(X "p = Input : bool[]; f, t = Switch(p, p); no = Identity(f); yes = Identity(t);"
                   "a = Neg(x) after [no]; b = Neg(x) after [yes]; y = Merge(a, b)");
}

TEST(equal_nodes_merge)
{
    assert_cleans_to(X "a = Const(f32[2]{2, 3}); b = Const(f32[2]{2, 3}); c = Mul(x, a); d = Mul(x, b);"
                       "e = Elu(c) alpha=2.0; f = Elu(d) alpha=2.0; y = Add(e, f)",
                     "Mul Elu Add");
    assert_cleans_to(X "a = Relu(x); b = Relu(x); return a, b", "Relu Identity");
}

TEST(nodes_that_differ_do_not_merge)
{
    assert_stays(X "a = Elu(x) alpha=2.0; b = Elu(x) alpha=3.0; y = Add(a, b)");
    assert_stays(X "a = Mul(x, 2.0); b = Mul(x, 3.0); y = Add(a, b)");
    assert_stays(X "a = Div(f32[]{0}, x); b = Div(f32[]{-0.0}, x); y = Add(a, b)");
    assert_stays(X "a = Exp(x) on \"/GPU:0\"; b = Exp(x) on \"/GPU:1\"; y = Add(a, b)");
    assert_stays(X "a, b = Split(x, 0); y = Add(a, b)");
}

TEST(random_stateful_and_opaque_nodes_do_not_merge_or_fold)
{
    assert_stays("a = RandomUniform([2]) to=f32; b = RandomUniform([2]) to=f32; y = Sub(a, b)");
    assert_stays("a = Opaque(1.0) kind=Foo : f32[2]; b = Opaque(1.0) kind=Foo : f32[2]; y = Sub(a, b)");
    assert_stays(VARIABLE "a = Neg(v); b = Neg(v); y = Sub(a, b)");
    assert_stays(X "a = Dropout(x, 0.5, true); b = Dropout(x, 0.5, true); y = Sub(a, b)");
}

TEST(weights_that_start_alike_are_told_apart)
{
    Model *model = parse_model(
        "x = Input : f32[64]; a = Const(f32[64]{1}); b = Const(f32[64]{1}); c = Const(f32[64]{1});"
        "d = Const(f32[64]{1}); y = AddN(x, a, b, c, d)");
    tensor_set_float((Tensor *)model_find(model, "b")->fact.constant, 63, 2);
    tensor_set_float((Tensor *)model_find(model, "d")->fact.constant, 63, 2);
    const Node *sum = model_find(cleaned(model), "y")->producer;
    assert_ptr_equal(node_operand(sum, 1), node_operand(sum, 3));
    assert_ptr_equal(node_operand(sum, 2), node_operand(sum, 4));
    assert_ptr_not_equal(node_operand(sum, 1), node_operand(sum, 2));
}

RUN_TESTS(cmocka_unit_test(unneeded_nodes_go_and_inputs_stay),
          cmocka_unit_test(a_pinned_node_stays_with_what_it_needs),
          cmocka_unit_test(variables_keep_their_housekeeping_and_lose_their_training),
          cmocka_unit_test(a_function_keeps_effects_that_nothing_waits_for),
          cmocka_unit_test(identities_go_and_outputs_keep_their_names),
          cmocka_unit_test(identities_that_do_something_stay),
          cmocka_unit_test(control_edges_on_pure_nodes_go),
          cmocka_unit_test(control_edges_that_order_effects_stay_once),
          cmocka_unit_test(control_edges_keep_nodes_in_their_branch), cmocka_unit_test(equal_nodes_merge),
          cmocka_unit_test(nodes_that_differ_do_not_merge),
          cmocka_unit_test(random_stateful_and_opaque_nodes_do_not_merge_or_fold),
          cmocka_unit_test(weights_that_start_alike_are_told_apart))

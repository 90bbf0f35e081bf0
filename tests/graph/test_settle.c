/* Ordering nodes, keeping the outputs' names, and inference through bodies. */
#include "support/testing.h"

TEST(producers_move_before_their_readers)
{
    assert_prints(
        parse_model("c = Add(b, a) after [d]; b = Relu(a); a = Input; d = Neg(a); e = Abs(a); return c"),
        "a = Input; b = Relu(a); d = Neg(a); c = Add(b, a) after [d]; e = Abs(a); return c");
}

TEST(a_long_chain_sorts_without_recursion)
{
    enum { LENGTH = 100000 };
    Text text = {.arena = test_arena()};
    for (int i = LENGTH; i > 0; i--)
        text_printf(&text, "v%d = Neg(v%d)\n", i, i - 1);
    text_printf(&text, "v0 = Input : f32[2]; return v%d", LENGTH);
    const Graph *graph = parse_model(text.chars)->main;
    assert_string_equal(graph->first->name, "v0");
    assert_string_equal(graph->last->name, "v100000");
}

TEST(only_a_loop_frame_may_have_a_cycle)
{
    assert_refuses("a = Relu(b); b = Relu(a)", GOPT_INVALID, "node 'a' (Relu) is part of a cycle");
    assert_refuses("x = Input; a = Relu(x) after [b]; b = Relu(a)", GOPT_INVALID, "cycle");
    assert_refuses("a = Relu(n); n = NextIteration(a)", GOPT_INVALID, "cycle");
    parse_model("x = Input; e = Enter(x) frame=f; m = Merge(e, n); n = NextIteration(m)");
}

TEST(an_output_value_gets_its_name_back)
{
    assert_prints(parse_model("x = Input; t = Relu(x); return t as y"),
                  "x = Input; y = Relu(x) @t; return y");
    assert_prints(parse_model("x = Input; return x as y"), "x = Input; y = Identity(x) @y_1; return y");
    assert_prints(parse_model("x = Input; y = Relu(x); return y, y as z"),
                  "x = Input; y = Relu(x); z = Identity(y) @z_1; return y, z");
    assert_prints(parse_model("x = Input; y = Relu(x); t = Neg(y); return t as y"),
                  "x = Input; y_1 = Relu(x) @y; y = Neg(y_1) @t; return y");
}

TEST(an_output_is_found_by_its_present_name)
{
    Model *model = parse_model("x = Input; t = Neg(x); y = Relu(t)");
    Value *t = model_find(model, "t"), *y = model_find(model, "y");
    y->name = "z";
    assert_null(model_find(model, "y"));

    y->name = t->name = "y";
    value_replace(y, t);
    node_remove(y->producer);
    assert_ptr_equal(model_find(model, "y"), t);
}

/* Settles the graph as TensorFlow's, with `name` for its only output, and gives the tensor of that name. */
static const Value *output_called(const char *text, const char *name)
{
    Model *model = parse_model(text);
    model->format = FORMAT_TENSORFLOW;
    EACH_NODE (node, model->main)
        EACH (result, node->results)
            (*result)->name = NULL;
    model->main->output_names.at[0] = name;
    assert_ok(model_settle(model, &err));
    assert_ok(model_check(model, test_arena(), &err));
    assert_ptr_equal(model_find(model, name), node_operand(model->main->sink, 0));
    return node_operand(model->main->sink, 0);
}

TEST(an_output_node_gets_its_name_back)
{
    const char *text = "x = Input; y = Relu(x) pinned; t = Neg(y); return t";
    assert_int_equal(output_called(text, "t:0")->producer->op, OP_NEG);

    const Node *stand_in = output_called(text, "y")->producer,
               *negation = node_operand(stand_in, 0)->producer;
    const Node *former = node_operand(negation, 0)->producer;
    assert_int_equal(stand_in->op, OP_IDENTITY);
    assert_int_equal(negation->op, OP_NEG);
    assert_string_equal(former->name, "y/inner");
    assert_true(stand_in->pinned && !former->pinned);

    const Value *third = output_called(text, "split:2");
    assert_int_equal(third->port, 2);
    assert_true(value_is(node_operand(third->producer, 2), OP_NEG));
}

TEST(a_loop_state_widens_until_it_holds)
{
    /* `a` grows, `b` takes the `a` of the turn before, and `c` stays. */
    assert_infers(
        "x = Input : f32[2,N]; go = Input : bool[]\n"
        "p, q, r, s = While(x, x, x, go) { a = Input; b = Input; c = Input; g = Input; return g }"
        " { a = Input; b = Input; c = Input; g = Input; d = Concat(a, a, 0); e = Neg(c); return d, a, e, g }",
        "f32[?,N], f32[?,N], f32[2,N], bool[]");
    assert_infers("x = Input : f32[2]; y, rows = Loop(3, _, x) { i = Input; g = Input; a = Input;"
                  " b = Unsqueeze(a, [0]); return g, b, i }",
                  "f32[*], i64[?]");
}

TEST(a_loop_forgets_the_content_of_what_changes)
{
    assert_infers(
        "x = Input : f32[6]; s, y = Loop(2, _, [2,3], x) { i = Input; g = Input; shape = Input; a = Input;"
        " b = Reshape(a, shape); next = Sub([5,5], shape); return g, next, b }; return s",
        "i64[2]");
    assert_infers("x = Input : f32[6]; s, rows = Loop(2, _, [2,3], x) captures 1 { i = Input; g = Input; "
                  "shape = Input; a = Input;"
                  " b = Reshape(a, shape); next = Sub([5,5], shape); return g, next, b }; return rows",
                  "f32[?,?,?]");
}

#define BRANCHES_ON(condition)                                                                               \
    "x = Input : f32[2,3]; c = Input : bool[]; y = If(" condition                                            \
    ", x) { p = Input; return p } { p = Input; q = Concat(p, p, 1) }"

TEST(branches_give_what_they_share_unless_the_choice_is_known)
{
    assert_infers(BRANCHES_ON("c"), "f32[2,?]");
    assert_infers(BRANCHES_ON("true"), "f32[2,3]");
    assert_infers(BRANCHES_ON("false"), "f32[2,6]");
}

TEST(a_clone_is_the_same_and_apart)
{
    const char *text = "x = Input : f32[N]; y = Call(x) { p = Input; q = Relu(p); return q }; return y";
    Model *model = parse_model(text), *copy = NULL;
    assert_ok(model_clone(&copy, model, &err));
    assert_ok(model_check(keep_model(copy), test_arena(), &err));
    assert_prints(copy, text);
    copy->main->last->bodies.at[0]->last->op = OP_NEG;
    assert_prints(model, text);
}

RUN_TESTS(cmocka_unit_test(producers_move_before_their_readers),
          cmocka_unit_test(a_long_chain_sorts_without_recursion),
          cmocka_unit_test(an_output_is_found_by_its_present_name),
          cmocka_unit_test(only_a_loop_frame_may_have_a_cycle),
          cmocka_unit_test(an_output_value_gets_its_name_back),
          cmocka_unit_test(an_output_node_gets_its_name_back),
          cmocka_unit_test(a_loop_state_widens_until_it_holds),
          cmocka_unit_test(a_loop_forgets_the_content_of_what_changes),
          cmocka_unit_test(branches_give_what_they_share_unless_the_choice_is_known),
          cmocka_unit_test(a_clone_is_the_same_and_apart))

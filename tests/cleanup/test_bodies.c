/* Inlining, known branches and the interfaces of bodies. */
#include "support/cleaning.h"
#include "support/sessions.h"

#define X "x = Input : f32[2]; "
#define NEGATE "{ p = Input; q = Neg(p); return q }"
#define RECTIFY "{ p = Input; q = Relu(p); return q }"

static Model *with_pinned_body(const char *text)
{
    Model *model = parse_model(text);
    model_find(model, "y")->producer->bodies.at[0]->interface_pinned = true;
    return model;
}

TEST(calls_are_inlined_under_new_names)
{
    assert_prints(cleaned(parse_model(X "q = Call(x)" RECTIFY "; y = Call(q) { p = Input; r = Call(p)" NEGATE
                                        "; q = Exp(r); return q }")),
                  X "q/q = Relu(x); y/r/q = Neg(q/q); y = Exp(y/r/q) @y/q; return y");
    assert_cleans_to(X "a = Neg(x); b = Call(a)" NEGATE "; y = Exp(b)", "Exp");
}

TEST(a_known_branch_is_inlined)
{
    assert_cleans_to(X "y = If(true, x)" NEGATE RECTIFY, "Neg");
    assert_cleans_to(X "n = Size(x); c = Equal(n, 1); y = If(c, x)" NEGATE RECTIFY, "Relu");
    assert_cleans_to(X "y = Case(7, x)" NEGATE RECTIFY, "Relu");
    assert_stays(X "c = Input : bool[]; y = If(c, x)" NEGATE RECTIFY);
}

TEST(an_inlined_body_keeps_its_place_among_effects)
{
    assert_cleans_to(X "c = CheckFinite(x); y = Call(x) after [c] " NEGATE,
                     "CheckFinite NoOp+ Identity+ Neg Identity++");
    assert_cleans_to(X "y = If(true, x) { p = Input; c = CheckFinite(p); q = Neg(p); return q }" RECTIFY,
                     "CheckFinite Neg Identity+");
    assert_cleans_to(X "c = CheckFinite(x); y = Call(x, c) { p = Input; u = Input; q = Neg(p); return q }",
                     "CheckFinite Neg Identity+");
}

TEST(an_inlined_body_stays_in_its_branch)
{
    const char *text = X "c = Input : bool[]; f, t = Switch(x, c); a = Call(t) { p = Input; k = "
                         "Const(f32[2]{7}); return k }; y = Merge(f, a)";
    const Model *model = cleaned(parse_model(text));
    assert_runs(model_print(model, test_arena(), PRINT_BARE), "f32[2]{1, 2}; true", "f32[2]{7, 7}");
    assert_cleans_to(text, "Switch Identity NoOp+ Const+ Identity++ Merge");
}

TEST(some_bodies_stay_apart)
{
    assert_stays(
        X "y = If(true, x) { p = Input; r = RandomUniform([2]) to=f32; q = Add(p, r); return q }" RECTIFY);
    assert_stays(X "y = Call(x) { p = Input; q = Opaque(p) kind=Foo : f32[2]; return q }");
    Model *model = parse_model(X "y = Call(x)" NEGATE);
    model_find(model, "y")->producer->bodies.at[0]->stays_apart = true;
    assert_string_equal(outline(cleaned(model)->main), "Call{Neg}");
}

TEST(a_function_is_not_copied_without_end)
{
    Text text = {.arena = test_arena()};
    text_printf(&text, "x0 = Input : f32[2]");
    for (int i = 0; i < 200; i++)
        text_printf(&text, "; x%d = Call(x%d)" NEGATE, i + 1, i);
    assert_stays(text.chars);
}

TEST(a_body_with_other_callers_is_not_specialized)
{
    Model *model =
        with_pinned_body(X "y = Call(x, 2.0, x) { p = Input : f32[?]; k = Input : f32[]; u = Input : f32[?];"
                           "s = Size(p) to=i32; n = Cast(s) to=f32; e = Exp(k); r = Call(p)" NEGATE
                           "; q = AddN(n, e, r); return q }");
    const Model *result = cleaned(model);
    assert_string_equal(outline(result->main), "Call{Size Cast Exp Neg AddN}");
    assert_int_equal(model_find(result, "y")->producer->operands.count, 3);
}

TEST(unused_inputs_and_results_of_bodies_go)
{
    assert_prints(cleaned(parse_model(X "c = Input : bool[]; e = Exp(x); a, y = If(c, e, x)"
                                        "{ u = Input; p = Input; n = Sin(u); q = Neg(p); return n, q } { u = "
                                        "Input; p = Input; return u, p }; return y")),
                  X "c = Input : bool[]; y = If(c, x) @a { p = Input; q = Neg(p); return q } { p = Input; "
                    "return p }; return y");
}

#define BRANCHES(condition)                                                                                  \
    X "f, t = Switch(x, " condition "); a = Neg(f); pivot = Identity(t); k = Const(2.0) after [pivot]; b = " \
      "Mul(x, k); y, index = Merge(a, b); "

TEST(a_known_switch_leaves_one_branch)
{
    assert_cleans_to(BRANCHES("true") "return y", "Mul");
    assert_cleans_to(BRANCHES("false") "return y", "Neg");
    const Model *model = cleaned(parse_model(BRANCHES("true") "return y, index"));
    assert_int_equal(tensor_int(model_find(model, "index")->fact.constant, 0), 1);
}

TEST(a_branch_that_callers_know_stays)
{
    assert_stays(BRANCHES("true") "return y, a");
    Model *model = parse_model(BRANCHES("true") "return y");
    model_find(model, "a")->producer->pinned = true;
    assert_string_equal(outline(cleaned(model)->main), "Switch Neg Identity Const+ Mul Merge");
}

RUN_TESTS(cmocka_unit_test(calls_are_inlined_under_new_names), cmocka_unit_test(a_known_branch_is_inlined),
          cmocka_unit_test(an_inlined_body_keeps_its_place_among_effects),
          cmocka_unit_test(an_inlined_body_stays_in_its_branch), cmocka_unit_test(some_bodies_stay_apart),
          cmocka_unit_test(a_function_is_not_copied_without_end),
          cmocka_unit_test(a_body_with_other_callers_is_not_specialized),
          cmocka_unit_test(unused_inputs_and_results_of_bodies_go),
          cmocka_unit_test(a_known_switch_leaves_one_branch),
          cmocka_unit_test(a_branch_that_callers_know_stays))

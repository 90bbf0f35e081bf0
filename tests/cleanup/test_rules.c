/* The matcher and the rewriter that passes share. */
#include "rewriters/rules/rules.h"
#include "support/cleaning.h"

#define X "x = Input : f32[2]; "

static bool remember(void *context, const Match *match)
{
    *(Match *)context = *match;
    return true;
}

/* At the node `y`; NULL if it does not match. */
static const Match *match_of(const char *pattern_text, const char *text)
{
    const Pattern *pattern = NULL;
    Match *match = NEW(test_arena(), Match);
    assert_ok(pattern_parse(&pattern, pattern_text, test_arena(), &err));
    return pattern_match(pattern, model_find(parse_model(text), "y")->producer, remember, match) ? match
                                                                                                 : NULL;
}

TEST(patterns_match_what_they_say)
{
    static const struct {
        const char *pattern, *text;
        bool matches;
    } cases[] = {
        {"Mul(a, Sigmoid(a))", X "s = Sigmoid(x); y = Mul(s, x)", true},
        {"Mul(a, Sigmoid(a))", X "n = Neg(x); s = Sigmoid(n); y = Mul(x, s)", false},
        {"Div(a, Sigmoid(a))", X "s = Sigmoid(x); y = Div(s, x)", false},
        {"Mul|Div(a, 0.5)", X "y = Div(x, 0.5)", true},
        {"Mul(a, 0.5)", X "y = Mul(x, 0.50001)", false},
        {"Mul(a, 0.7071067811865476)", X "y = Mul(x, 0.70710677)", true},
        {"Mul(a, 0.7071067811865476)", X "y = Mul(x, 0.707)", false},
        {"Exp({Square(d) / Mul(d, d)})", X "m = Mul(x, x); y = Exp(m)", true},
        {"Clip(a)", X "y = Clip(x, 0.0)", false},
        {"Neg(Add?(Exp(a), _))", X "e = Exp(x); y = Neg(e)", true},
        {"Neg(Add?(Exp(a), _))", X "e = Exp(x); s = Add(x, e); y = Neg(s)", true},
        {"Neg(Add?(Exp(a), _))", X "s = Add(x, x); y = Neg(s)", false},
        {"Clip(a, ...)", X "y = Clip(x, 0.0)", true},
        {"Clip(a, _, $high)", X "y = Clip(x, _, 1.0)", true},
        {"Clip(a, low, ...)", X "y = Clip(x, _, 1.0)", false},
        {"Add(a, $b)", X "y = Add(x, x)", false},
        {"Neg(Split(a, _))", X "a, b = Split(x, 0); y = Neg(b)", false},
        {"Neg(Exp(a))", X "e = Exp(x) on \"/GPU:0\"; y = Neg(e)", false},
        {"Neg(Exp(a))", X "e = Exp(x) after [x]; y = Neg(e)", false},
        {"Add(a, $b)", X "k = Const(1.0) after [x]; y = Add(x, k)", false},
        {"Neg(a)", "v = Variable() key=v : f32[2]; y = Neg(v)", false},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        if ((match_of(cases[i].pattern, cases[i].text) != NULL) != cases[i].matches)
            fail_msg("%s against %s", cases[i].pattern, cases[i].text);
}

TEST(a_match_names_its_values_and_knows_who_else_reads_them)
{
    const Match *match = match_of("Add(e=Exp(a), $k)", X "t = Exp(x); y = Add(3.0, t)");
    assert_string_equal(matched_node(match, "e")->name, "t");
    assert_float_equal(tensor_float(matched_tensor(match, "k"), 0), 3, 0);
    assert_null(matched(match, "other"));
    assert_true(match_is_closed(match));
    assert_false(match_is_closed(match_of("Neg(Exp(a))", X "t = Exp(x); y = Neg(t); return y, t")));
}

TEST(malformed_patterns_are_refused)
{
    static const char *const texts[] = {"",        "Nope(x)",     "Neg(x", "Neg(x))",
                                        "Neg|(x)", "{Neg(x) / }", "Neg(-)"};
    const Pattern *pattern;
    for (int i = 0; i < COUNT_OF(texts); i++)
        assert_fails(pattern_parse(&pattern, texts[i], test_arena(), &err), GOPT_USAGE, "malformed");
}

static Verdict make_square(Rewriter *rewriter, const Match *match)
{
    if (matched(match, "a")->fact.type.dtype != DT_F32)
        return decline(rewriter, "it is no float");
    return replace_root(rewriter, EMIT(rewriter, OP_SQUARE, matched(match, "a")));
}

static Verdict make_again(Rewriter *rewriter, const Match *match)
{
    return replace_root(rewriter, EMIT(rewriter, OP_SIN, matched(match, "a")));
}

static PassRun rewritten(const char *text)
{
    static const Rule rules[] = {{"square", "Mul(Neg(a), Neg(a))", make_square},
                                 {"endless", "Sin(a)", make_again}};
    Model *model = parse_model(text);
    PassRun run = {&(Pass){"test"}, model, .scratch = arena_child(model->arena),
                   .err = NEW(model->arena, Error)};
    assert_int_equal(rules_run(&run, rules, COUNT_OF(rules)), GOPT_OK);
    assert_ok(model_check(model, run.scratch, &err));
    run.pass = NULL;
    return run;
}

TEST(a_replacement_takes_the_names_and_control_edges_of_the_root)
{
    PassRun run = rewritten(
        X "c = CheckFinite(x); n = Neg(x); m = Mul(n, n) after [c]; y = Exp(x) after [m]; return y, m");
    assert_prints(run.model,
                  X "c = CheckFinite(x); m = Square(x) after [c]; y = Exp(x) after [m]; return y, m");
    assert_string_equal(run.effects.at[0]->name, "square");
    assert_int_equal(run.effects.at[0]->count, 1);
}

TEST(refusals_and_endless_rules_are_reported)
{
    PassRun run = rewritten("x = Input : i32[2]; n = Neg(x); y = Mul(n, n)");
    assert_int_equal(run.declined.count, 1);
    assert_string_equal(run.declined.at[0]->reason, "it is no float");
    assert_contains(rewritten(X "y = Sin(x)").declined.at[0]->reason, "stopped");
}

RUN_TESTS(cmocka_unit_test(patterns_match_what_they_say),
          cmocka_unit_test(a_match_names_its_values_and_knows_who_else_reads_them),
          cmocka_unit_test(malformed_patterns_are_refused),
          cmocka_unit_test(a_replacement_takes_the_names_and_control_edges_of_the_root),
          cmocka_unit_test(refusals_and_endless_rules_are_reported))

/* Bodies, dataflow branches and loop frames. */
#include "support/sessions.h"

#define NEGATE "{ p = Input; q = Neg(p) }"
#define SQUARE "{ p = Input; q = Square(p) }"

TEST(if_and_case_run_one_body)
{
    const char *choice =
        "c = Input : bool[*]; y = If(c, 3.0) " NEGATE " { p = Input; o = Opaque(p) kind=Odd }";
    assert_runs(choice, "bool[1]{1}", "f32[]{-3}");
    assert_run_fails(choice, "bool[]{0}", GOPT_UNSUPPORTED, "node 'y' (If): node 'o' (Odd)");
    assert_run_fails(choice, "bool[2]{1}", GOPT_INVALID, "must have one element");

    const char *by_size = "c = Input : f32[*]; y = If(c, 3.0) by_size=1 " NEGATE SQUARE;
    assert_runs(by_size, "f32[1]{0}", "f32[]{-3}");
    assert_runs(by_size, "f32[0]{}", "f32[]{9}");
    assert_runs(by_size, "f32[]{0}", "f32[]{9}");

    const char *cases = "i = Input : i32[]; y = Case(i, 3.0) " NEGATE SQUARE "{ p = Input }";
    assert_runs(cases, "i32[]{1}", "f32[]{9}");
    assert_runs(cases, "i32[]{-1}", "f32[]{3}");
    assert_runs(cases, "i32[]{7}", "f32[]{3}");
}

static const char fibonacci[] =
    "n = Input : i64[]\n"
    "k, a, b = While(n, 0, 1) { k = Input; a = Input; b = Input; t = NotEqual(k, 0) } {\n"
    "    k = Input; a = Input; b = Input; j = Sub(k, 1); s = Add(a, b); return j, b, s }\n"
    "return a";

TEST(while_carries_its_states)
{
    Runner runner = runner_open(fibonacci, (SessionOptions){.turn_limit = 10});
    assert_runner_gives(&runner, "i64[]{10}", "i64[]{55}");
    assert_fails(runner_run(&runner, "i64[]{-1}", &err), GOPT_UNSUPPORTED, "not ended after 10 turns");
    assert_runner_gives(&runner, "i64[]{0}", "i64[]{0}");
}

TEST(loop_stacks_its_rows)
{
    const char *text =
        "n = Input : i64[]; go = Input : bool[]\n"
        "s, rows = Loop(n, go, i64[2]{0, 10}) {\n"
        "    i = Input; c = Input; s = Input; t = Add(s, i); more = Less(i, 3); return more, t, s }";
    assert_runs(text, "i64[]{3}; bool[]{1}", "i64[2]{3, 13}; i64[3,2]{0,10, 0,10, 1,11}");
    assert_runs(text, "i64[]{9}; bool[]{1}", "i64[2]{6, 16}; i64[4,2]{0,10, 0,10, 1,11, 3,13}");
    assert_runs(text, "i64[]{9}; bool[]{0}", "i64[2]{0, 10}; i64[0,2]{}");
    assert_run_fails(
        "s, rows = Loop(2, _, [1]) { i = Input; c = Input; s = Input; t = Concat(s, s, 0); return c, t, s }",
        "", GOPT_INVALID, "cannot join i64[1] and i64[2]");
}

TEST(a_scan_slices_and_stacks_along_any_axis_in_either_direction)
{
    const char *sums = "x = Input : i64[2,?]; s, rows = Scan([0,10], x) scanned=1 input_axes=[-1] %s {\n"
                       "    s = Input; slice = Input; t = Add(s, slice); return t, t }";
    const char *forward = arena_printf(test_arena(), sums, "output_axes=[1]");
    const char *backward = arena_printf(test_arena(), sums, "input_reversed=[1] output_reversed=[1]");
    assert_infers(backward, "i64[2], i64[?,2]");
    assert_runs(forward, "i64[2,3]{1,2,3, 4,5,6}", "i64[2]{6, 25}; i64[2,3]{1,3,6, 14,19,25}");
    assert_runs(backward, "i64[2,3]{1,2,3, 4,5,6}", "i64[2]{6, 25}; i64[3,2]{6,25, 5,21, 3,16}");
    assert_runs(forward, "i64[2,0]{}", "i64[2]{0, 10}; i64[2,0]{}");
    assert_run_fails("y = Scan([1,2], [3]) scanned=2 { a = Input; b = Input; return a }", "", GOPT_INVALID,
                     "i64[1] does not have a slice for each turn");
}

TEST(a_switch_leaves_one_branch_dead)
{
    const char *text = "c = Input : bool[]; f, t = Switch(3.0, c); pivot = Identity(f)\n"
                       "k = Const(f32[]{7}) after [pivot]; n = Neg(t); y, i = Merge(k, n)";
    Runner runner = runner_open(text, (SessionOptions){&reference_backend});
    assert_runner_gives(&runner, "bool[]{1}", "f32[]{-3}; i32[]{1}");
    assert_runner_gives(&runner, "bool[]{0}", "f32[]{7}; i32[]{0}");
}

TEST(a_switch_by_index_defaults_to_its_last_branch)
{
    const char *text =
        "i = Input : i32[]; a, b, c = SwitchN(2.0, i); y, taken = Merge(a, b, c); return taken";
    assert_runs(text, "i32[]{1}", "i32[]{1}");
    assert_runs(text, "i32[]{-1}", "i32[]{2}");
    assert_runs(text, "i32[]{3}", "i32[]{2}");
}

TEST(a_dead_output_is_an_error_unless_allowed)
{
    const char *text = "f, t = Switch(3.0, true)";
    assert_run_fails(text, "", GOPT_USAGE, "output 'f' lies in a branch");
    Runner runner = runner_open(text, (SessionOptions){.allow_dead_outputs = true});
    assert_runner_gives(&runner, "", "_; f32[]{3}");
}

/* The variables of a loop as TensorFlow builds it. NAME_in is the value within a turn and NAME_out the last.
 */
#define LOOP_VARIABLE(name, frame, first, next)                                                              \
    name "_enter = Enter(" first ") frame=" frame "\n" name " = Merge(" name "_enter, " name "_next)\n" name \
         "_last, " name "_in = Switch(" name ", " frame "_go)\n" name "_next = NextIteration(" next          \
         ")\n" name "_out = Exit(" name "_last)\n"

/* clang-format off */
static const char swapping_frame[] =
    "n = Input : i64[]\n"
    LOOP_VARIABLE("k", "w", "n", "j")
    LOOP_VARIABLE("a", "w", "0", "b_in")
    LOOP_VARIABLE("b", "w", "1", "s")
    "w_go = NotEqual(k, 0); j = Sub(k_in, 1); s = Add(a_in, b_in)\n"
    "return a_out";

/* Adds `step` i times for each i from n down to 1, unless `run` is false. */
static const char nested_frames[] =
    "n = Input : i64[]; step = Input : i64[]; run = Input : bool[]\n"
    "skipped, count = Switch(n, run); idle, zero = Switch(0, run)\n"
    LOOP_VARIABLE("i", "outer", "count", "i_less")
    LOOP_VARIABLE("sum", "outer", "zero", "part_out")
    LOOP_VARIABLE("k", "inner", "i_in", "k_less")
    LOOP_VARIABLE("part", "inner", "sum_in", "more")
    "step1 = Enter(step) frame=outer is_constant=1; step2 = Enter(step1) frame=inner is_constant=1\n"
    "outer_go = Greater(i, 0); i_less = Sub(i_in, 1)\n"
    "inner_go = Greater(k, 0); k_less = Sub(k_in, 1); more = Add(part_in, step2)\n"
    "y = Merge(skipped, sum_out); return y";
/* clang-format on */

TEST(a_frame_turns_until_its_condition_fails)
{
    Runner runner = runner_open(swapping_frame, (SessionOptions){.turn_limit = 10});
    assert_runner_gives(&runner, "i64[]{10}", "i64[]{55}");
    assert_fails(runner_run(&runner, "i64[]{-1}", &err), GOPT_UNSUPPORTED, "loop 'w': loops have not ended");
    assert_runner_gives(&runner, "i64[]{0}", "i64[]{0}");
}

TEST(frames_nest_and_may_be_dead)
{
    Runner runner = runner_open(nested_frames, (SessionOptions){&reference_backend});
    assert_runner_gives(&runner, "i64[]{4}; i64[]{3}; bool[]{1}", "i64[]{30}");
    assert_runner_gives(&runner, "i64[]{4}; i64[]{3}; bool[]{0}", "i64[]{4}");
    assert_runner_gives(&runner, "i64[]{0}; i64[]{3}; bool[]{1}", "i64[]{0}");
}

TEST(malformed_frames_are_refused)
{
    assert_run_fails("y = Exit(1)", "", GOPT_INVALID, "node 'y' (Exit): is not inside a loop");
    assert_run_fails("a = Enter(1) frame=p; b = Enter(1) frame=q; y = Add(a, b)", "", GOPT_INVALID,
                     "reads from two loops");
    assert_run_fails("a = Enter(1) frame=p; b = Exit(a); c = Enter(b) frame=p; y = Exit(c)", "",
                     GOPT_UNSUPPORTED, "needs its own result");
    assert_run_fails("a = Enter(1) frame=p; n = NextIteration(a); y = Merge(1, n)", "", GOPT_INVALID,
                     "from outside its loop");
}

RUN_TESTS(cmocka_unit_test(a_switch_by_index_defaults_to_its_last_branch),
          cmocka_unit_test(if_and_case_run_one_body), cmocka_unit_test(while_carries_its_states),
          cmocka_unit_test(loop_stacks_its_rows),
          cmocka_unit_test(a_scan_slices_and_stacks_along_any_axis_in_either_direction),
          cmocka_unit_test(a_switch_leaves_one_branch_dead),
          cmocka_unit_test(a_dead_output_is_an_error_unless_allowed),
          cmocka_unit_test(a_frame_turns_until_its_condition_fails),
          cmocka_unit_test(frames_nest_and_may_be_dead), cmocka_unit_test(malformed_frames_are_refused))

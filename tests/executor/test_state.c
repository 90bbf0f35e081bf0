/* Variables and sequences. */
#include "support/sessions.h"

TEST(a_variable_lasts_from_run_to_run)
{
    Runner runner = runner_open("x = Input : f32[?]; v = Variable() initial=f32[2]{1, 2}; old = Identity(v)\n"
                                "new = Assign(v, x) mode=add after [old]; return old, new",
                                (SessionOptions){&reference_backend});
    assert_runner_gives(&runner, "f32[2]{10}", "f32[2]{1, 2}; f32[2]{11, 12}");
    assert_fails(runner_run(&runner, "f32[3]{1}", &err), GOPT_INVALID, "variable of f32[2] by f32[3]");
    assert_runner_gives(&runner, "f32[2]{100}", "f32[2]{11, 12}; f32[2]{111, 112}");
}

TEST(a_reference_is_read_when_its_reader_runs)
{
    assert_runs("v = Variable() : f32[1]; Assign(v, f32[1]{4}) @set; y = Neg(v) after [set]", "",
                "f32[1]{-4}");
    assert_runs("v = Variable(); f, t = Switch(v, true); a = Assign(t, 2); y = Neg(v) after [a]", "",
                "i64[]{-2}");
}

TEST(handles_share_a_variable_by_key)
{
    assert_runs(
        "a = VarHandle() key=k; b = VarHandle() key=k; Assign(a, 7) @set\n"
        "Call(b) @call after [set] { h = Input; Assign(h, 9) mode=subtract @less; return after [less] }\n"
        "y = ReadVariable(a) after [call]",
        "", "i64[]{-2}");
    assert_run_fails("a = VarHandle(); b = VarHandle(); Assign(a, 7) @set; y = ReadVariable(b) after [set]",
                     "", GOPT_UNSUPPORTED, "variable 'b' is read before anything gives it a value");
}

TEST(a_variable_may_keep_a_sequence)
{
    Runner runner =
        runner_open("x = Input : i64[]; start = Input : bool[]; h = VarHandle(); n = Neg(x)\n"
                    "f, t = Switch(n, start); s = SequenceOf(t); Assign(h, s) @set\n"
                    "ready = Identity(t) after [set]; m = Merge(f, ready); r = ReadVariable(h) after [m]\n"
                    "a = Square(m); b = Square(a); y = SequenceAt(r, 0); return b, y",
                    (SessionOptions){&reference_backend});
    assert_runner_gives(&runner, "i64[]{2}; bool[]{1}", "i64[]{16}; i64[]{-2}");
    assert_runner_gives(&runner, "i64[]{3}; bool[]{0}", "i64[]{81}; i64[]{-2}");
}

TEST(a_read_has_its_handles_type_even_inside_bodies)
{
    assert_infers("h = VarHandle() like=f32[0]{} shape=[-1,3]; i = Identity(h); y = ReadVariable(i)",
                  "f32[?,3]");
    assert_infers("h = VarHandle() like=i32[0]{} shape=[2]; y = Call(1, h) { a = Input; p = Input; r = "
                  "ReadVariable(p) }",
                  "i32[2]");
    assert_infers("a = VarHandle() like=f32[0]{} shape=[2]; b = VarHandle() like=f32[0]{} shape=[3]\n"
                  "c, d, y = While(a, b, f32[2]{0}) { p = Input; q = Input; s = Input; return true } {\n"
                  "    p = Input; q = Input; s = Input; r = ReadVariable(p); return q, p, r }; return y",
                  "f32[*]");
    assert_refuses("v = Variable(); y = Assign(v, 1) mode=double", GOPT_INVALID, "unknown mode");
}

#define THREE "s = SequenceOf([1], [2,3], [4]);"

TEST(sequences_grow_and_shrink)
{
    assert_runs(THREE "t = SequenceInsert(s, [9]); y = ConcatSequence(t, 0)", "", "i64[5]{1, 2, 3, 4, 9}");
    assert_runs(THREE "t = SequenceInsert(s, [9], -3); y = ConcatSequence(t, 0)", "",
                "i64[5]{9, 1, 2, 3, 4}");
    assert_runs(THREE "t = SequenceErase(s, 1); y = ConcatSequence(t, -1) new_axis=1", "", "i64[1,2]{1, 4}");
    assert_runs(THREE "t = SequenceErase(s); a = SequenceAt(t, -1); n = SequenceLength(s); return a, n", "",
                "i64[2]{2, 3}; i64[]{3}");
    assert_run_fails(THREE "y = SequenceAt(s, 3)", "", GOPT_INVALID, "position 3 is outside a sequence of 3");
    assert_run_fails(THREE "y = SequenceInsert(s, 1, -4)", "", GOPT_INVALID, "position -4");
    assert_run_fails("s = SequenceOf(); y = SequenceErase(s)", "", GOPT_INVALID, "a sequence of 0");
    assert_run_fails(THREE "y = ConcatSequence(s, 1)", "", GOPT_INVALID, "axis 1");
    assert_run_fails(THREE "y = SequenceOf(s)", "", GOPT_UNSUPPORTED, "only tensors");
}

#define GRID "x = Const(i32[2,3]{1,2,3, 4,5,6});"

TEST(a_tensor_splits_into_a_sequence)
{
    assert_runs(GRID "s = SplitToSequence(x, 1) keep_dims=0; y = SequenceAt(s, 1)", "", "i32[2]{2, 5}");
    assert_runs(GRID "s = SplitToSequence(x, -1, 2); y = SequenceAt(s, 1)", "", "i32[2,1]{3, 6}");
    assert_runs(GRID "s = SplitToSequence(x, 1, [1,0,2]); y = ConcatSequence(s, 1)", "",
                "i32[2,3]{1,2,3, 4,5,6}");
    assert_run_fails(GRID "s = SplitToSequence(x, 1, [4,-1])", "", GOPT_INVALID, "do not add up to 3");
    assert_run_fails(GRID "s = SplitToSequence(x, 1, 0)", "", GOPT_INVALID, "parts of size 0");
    assert_infers(GRID "s = SplitToSequence(x, 1) keep_dims=0; y = SequenceAt(s, 1)", "i32[?]");
    assert_infers(THREE "y = ConcatSequence(s, 0) new_axis=1", "i64[?,?]");
}

RUN_TESTS(cmocka_unit_test(a_variable_lasts_from_run_to_run),
          cmocka_unit_test(a_reference_is_read_when_its_reader_runs),
          cmocka_unit_test(handles_share_a_variable_by_key), cmocka_unit_test(a_variable_may_keep_a_sequence),
          cmocka_unit_test(a_read_has_its_handles_type_even_inside_bodies),
          cmocka_unit_test(sequences_grow_and_shrink), cmocka_unit_test(a_tensor_splits_into_a_sequence))

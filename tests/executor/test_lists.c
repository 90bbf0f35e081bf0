/* Tensor lists, gathering from a variable, and a model's own checks. */
#include "support/sessions.h"

#define THREE_SLOTS "l = ListReserve([-1], 3); x = Const(f32[2]{1, 2}); m = ListSet(l, 1, x);"

TEST(items_that_were_never_set_are_zeros)
{
    assert_runs(THREE_SLOTS "y = ListStack(m, -1) to=f32", "", "f32[3,2]{0, 0, 1, 2, 0, 0}");
    assert_runs(THREE_SLOTS "y = ListGet(m, [-1], 2) to=f32", "", "f32[2]{0, 0}");
    assert_runs("l = ListReserve(-1, 0); y = ListStack(l, [4]) to=i32", "", "i32[0,4]{}");
    assert_run_fails("l = ListReserve(-1, 1); y = ListGet(l, [-1], 0) to=f32", "", GOPT_UNSUPPORTED,
                     "never set");
}

TEST(a_list_grows_only_if_told_to)
{
    assert_runs(THREE_SLOTS "n = ListSet(m, 5, x) grows=1; y = SequenceLength(n) to=i32", "", "i32[]{6}");
    assert_run_fails(THREE_SLOTS "n = ListSet(m, 3, x)", "", GOPT_INVALID, "position 3");
    assert_run_fails(THREE_SLOTS "y = ListGet(m, [2], -1) to=f32", "", GOPT_INVALID, "position -1");
    assert_run_fails(THREE_SLOTS "y = ListStack(m, [2]) to=f32 count=4", "", GOPT_INVALID, "3 items, not 4");
    assert_run_fails("l = ListReserve(-1, -2)", "", GOPT_INVALID, "-2 items");
}

TEST(the_item_shape_tells_the_results)
{
    assert_infers(THREE_SLOTS
                  "a = ListGet(m, [-1,2], 0) to=i8; b = ListStack(m, [2]) to=f32 count=3; return a, b",
                  "i8[?,2], f32[3,2]");
}

TEST(a_gather_reads_a_variable_in_place)
{
    const char *text =
        "h = VarHandle initial=f32[3,2]{1, 2, 3, 4, 5, 6} shape=[3,2]; y = GatherVariable(h, [2], 0)";
    assert_infers(text, "f32[1,2]");
    assert_runs(text, "", "f32[1,2]{5, 6}");
}

TEST(checks_stop_a_run_that_breaks_them)
{
    const char *asserts =
        "c = Input : bool[]; s = Opaque kind=Const : foreign[]; Assert(c, s) @a; return c after [a]";
    assert_runs(asserts, "bool[]{1}", "bool[]{1}");
    assert_run_fails(asserts, "bool[]{0}", GOPT_INVALID, "assertion does not hold");
    assert_run_fails("x = Input : f32[2]; y = CheckFinite(x)", "f32[2]{1, inf}", GOPT_INVALID, "element 1");
    assert_run_fails("x = Input : f32[?]; y = CheckShape(x) shape=[3]", "f32[2]{1}", GOPT_INVALID,
                     "expects f32[3]");
}

TEST(stitching_checks_its_indices)
{
    assert_infers("i = Input : i32[2]; x = Input : f32[2,3]; y = Stitch(i, x)", "f32[?,3]");
    assert_refuses("y = Stitch([0,-1], f32[2]{1})", GOPT_INVALID, "index -1");
    assert_refuses("y = Stitch([0,1], f32[3]{1})", GOPT_INVALID, "do not fit");
    assert_refuses("y = Stitch([0], [1], f32[1,2]{1}, f32[1,3]{1})", GOPT_INVALID, "cannot merge");
}

TEST(simulated_quantization_checks_its_bounds)
{
    assert_refuses("y = FakeQuant(f32[2]{1}, 0.0, 1.0) bits=17", GOPT_INVALID, "17 bits");
    assert_refuses("y = FakeQuantChannels(f32[2,3]{1}, f32[2]{0}, f32[2]{1})", GOPT_INVALID, "does not fit");
    assert_refuses("y = FakeQuantScaled(f32[2]{1}, 0.0, 1.0) axis=1", GOPT_INVALID, "no axis 1");
}

TEST(an_array_checks_its_positions)
{
    assert_run_fails("h, f = ArrayNew(2); g = ArrayWrite(h, 2, 1.0, f)", "", GOPT_INVALID, "position 2");
    assert_run_fails("h, f = ArrayNew(2); y = ArrayRead(h, 1, f) to=f32", "", GOPT_UNSUPPORTED, "never set");
    assert_run_fails("h, f = ArrayNew(-1); return f", "", GOPT_INVALID, "-1 items");
    assert_run_fails("h = VarHandle initial=f32[]{1}; y = ArraySize(h, 0.0)", "", GOPT_UNSUPPORTED,
                     "not an array");
    assert_refuses("h, f = ArrayNew(2); g = ArrayScatter(h, [0,1], f32[3]{1}, f)", GOPT_INVALID, "");
}

RUN_TESTS(cmocka_unit_test(an_array_checks_its_positions),
          cmocka_unit_test(items_that_were_never_set_are_zeros),
          cmocka_unit_test(a_list_grows_only_if_told_to), cmocka_unit_test(the_item_shape_tells_the_results),
          cmocka_unit_test(a_gather_reads_a_variable_in_place),
          cmocka_unit_test(checks_stop_a_run_that_breaks_them),
          cmocka_unit_test(stitching_checks_its_indices),
          cmocka_unit_test(simulated_quantization_checks_its_bounds))

#include "support/cleaning.h"

#define WEIGHTS "w = Const(f32[64,64]{random 1}); x = Input : f32[64,64]; "

static const Tensor *constant_read_by(const char *text, int slot)
{
    return node_operand(model_find(cleaned(parse_model(text)), "y")->producer, slot)->fact.constant;
}

TEST(arithmetic_on_constants_is_computed)
{
    assert_tensors_close(
        constant_read_by("x = Input : f32[2]; a = Sqrt(f32[2]{4, 9}); b = Add(a, 1.0); y = Mul(x, b)", 1),
        parse_tensor("f32[2]{3, 4}"), 0);
    assert_cleans_to("a, b = Split([1,2,3,4], 0); return a, b", "");
    assert_cleans_to("x = Input : f32[4]; i = NonZero([0,3,0,1]); y = Gather(x, i, 0)", "Gather");
}

TEST(known_sizes_become_constants)
{
    const char *text = "x = Input : f32[N,6]; s = Shape(x); c = Gather(s, 1, 0); f = Cast(c) to=f32; r = "
                       "Sqrt(f); y = Div(x, r)";
    assert_cleans_to(text, "Div");
    assert_float_equal(tensor_float(constant_read_by(text, 1), 0), 2.4494898, 0);
    assert_stays("x = Input : f32[N,6]; s = Shape(x); y = Gather(s, 0, 0)");
}

TEST(a_size_found_by_folding_serves_the_next_fold)
{
    assert_cleans_to(
        "x = Input : f32[6]; h = Div(6.0, 2.0); n = Cast(h) to=i64; s = Stack(n, 2, 0); r = Reshape(x, s);"
        "t = Shape(r); u = Cast(t) to=f32; y = Mul(r, u)",
        "Reshape Mul");
}

TEST(what_callers_can_feed_is_not_folded)
{
    assert_stays("w = Input(f32[2]{1, 2}) : f32[2]; y = Neg(w)");
    Model *model = parse_model(
        "x = Input : i64[2]; w = Const([1,1]); a = Neg(w); b = Neg(a); m = Mul(x, w); y = AddN(m, a)");
    model_find(model, "w")->producer->pinned = true;
    assert_string_equal(outline(cleaned(model)->main), "Neg Mul AddN");
}

TEST(a_folded_node_stays_after_effects_and_in_its_branch)
{
    assert_cleans_to("x = Input : f32[2]; c = CheckFinite(x); y = Shape(c)", "CheckFinite Const+");
    assert_cleans_to("x = Input : f32[2]; p = Input : bool[]; f, t = Switch(x, p); a = Size(f); b = Rank(t); "
                     "y = Merge(a, b)",
                     "Switch Identity Const+ Identity Const+ Merge");
}

TEST(weights_are_rearranged_and_views_share_their_memory)
{
    assert_cleans_to(WEIGHTS "t = Transpose(w, [1,0]); s = Mul(t, 2.0); y = MatMul(x, s)", "MatMul");
    assert_cleans_to(WEIGHTS "t = Transpose(w, [1,0]); r = Reshape(t, [1,64,64]); s = Neg(r); y = Add(x, s)",
                     "Add");
    const Model *model = parse_model(WEIGHTS "r = Reshape(w, [1,64,64]); y = Add(x, r)");
    assert_ptr_equal(model_find(cleaned(model), "r")->fact.constant->data,
                     model_find(model, "w")->fact.constant->data);
}

TEST(a_transpose_that_moves_nothing_keeps_its_operand_alive)
{
    assert_tensors_close(
        constant_read_by(
            "x = Input : f32[1,64]; n = Neg(f32[64,1]{2}); t = Transpose(n, [1,0]); y = Add(x, t)", 1),
        parse_tensor("f32[1,64]{-2}"), 0);
}

TEST(packed_weights_are_cut_apart)
{
    assert_cleans_to(WEIGHTS "a = Slice(w, [0], [32], [1]); b = Slice(w, [32], [64], [1]); p = MatMul(x, a); "
                             "q = MatMul(x, b); return p, q",
                     "MatMul MatMul");
}

TEST(shared_weights_are_not_copied)
{
    assert_stays(WEIGHTS "t = Transpose(w, [1,0]); a = MatMul(x, w); y = MatMul(a, t)");
    assert_stays(WEIGHTS "t = Transpose(w, [1,0]); n = Neg(w); a = MatMul(x, n); y = MatMul(a, t)");
    assert_stays(WEIGHTS "r = Reshape(w, [1,64,64]); n = Neg(r); a = MatMul(x, w); y = MatMul(a, n)");
}

TEST(what_would_grow_stays)
{
    assert_stays("y = Fill([40,40], 1.0)");
    assert_stays("y = Fill([100000,100000], 1.0)");
    assert_stays("y = Expand(f32[2]{1, 2}, [100,2])");
    assert_stays("y = Tile(f32[2]{1, 2}, [100])");
    assert_stays("y = Range(0, 1000, 1)");
    assert_stays("w = Const(i8[4]{1}); y = Dequantize(w, 0.5, _, 0)");
    assert_stays("w = Const(f16[64,64]{random 1}); c = Cast(w) to=f32; y = Transpose(c, [1,0])");
    assert_stays("y = Add(f32[500,1]{random 1}, f32[500]{random 2})");
}

TEST(large_values_may_lead_to_small_ones)
{
    assert_tensors_close(
        constant_read_by("x = Input : f32[]; f = Fill([200,200], 0.5); s = ReduceSum(f); y = Mul(x, s)", 1),
        parse_tensor("f32[]{20000}"), 0);
}

TEST(all_growth_comes_from_one_budget)
{
    /* Each table is 19,600 bytes, and there is room for 32 KiB. */
    assert_cleans_to("x = Input : f32[70,70]; a = Sub(f32[70,1]{random 1}, f32[70]{random 2});"
                     "b = Sub(f32[70,1]{random 3}, f32[70]{random 4}); y = AddN(x, a, b)",
                     "Sub AddN");
}

TEST(errors_are_left_for_the_run)
{
    assert_stays("y = Div(i32[2]{1, 2}, i32[2]{1, 0})");
    assert_stays(
        "w = Const(f32[2000]{random 1}); i = Const(i64[100]{5000}); g = Gather(w, i, 0); y = Neg(g)");

    const Model *model = parse_model(
        "x = Input : f32[6]; h = Div(10.0, 2.0); n = Cast(h) to=i64; s = Stack(n, 0); y = Reshape(x, s)");
    const gopt_optimization *result = run_cleanup(model, test_arena());
    assert_string_equal(outline(result->model->main), "Div Cast Stack Reshape");
    assert_contains(result->passes[0]->declined[0]->reason, "cannot reshape f32[6] to f32[5]");
}

RUN_TESTS(cmocka_unit_test(arithmetic_on_constants_is_computed),
          cmocka_unit_test(known_sizes_become_constants),
          cmocka_unit_test(a_size_found_by_folding_serves_the_next_fold),
          cmocka_unit_test(what_callers_can_feed_is_not_folded),
          cmocka_unit_test(a_folded_node_stays_after_effects_and_in_its_branch),
          cmocka_unit_test(weights_are_rearranged_and_views_share_their_memory),
          cmocka_unit_test(a_transpose_that_moves_nothing_keeps_its_operand_alive),
          cmocka_unit_test(packed_weights_are_cut_apart), cmocka_unit_test(shared_weights_are_not_copied),
          cmocka_unit_test(what_would_grow_stays), cmocka_unit_test(large_values_may_lead_to_small_ones),
          cmocka_unit_test(all_growth_comes_from_one_budget), cmocka_unit_test(errors_are_left_for_the_run))

/* Each kind of axis rule, and what must stay as it is. */
#include "support/layouts.h"
#include "support/sessions.h"

#include "executor/backends/backends.h"

/* `t` is `x` with its channels first, f32[2,5,3,4]; `back` undoes that for `y`. */
#define FIRST "x = Input : f32[2,3,4,5]; t = Transpose(x, [0,3,1,2]); "
#define BACK "; back = Transpose(y, [0,2,3,1])"
#define T "Transpose(x, [0,3,1,2])"

static void assert_stays(const char *text)
{
    const Model *model = parse_model(text);
    assert_prints(laid_out(model, (gopt_optimize_options){0})->model,
                  model_print(model, test_arena(), PRINT_BARE));
}

static const char *for_onnx(const char *text)
{
    gopt_optimize_options options = {.target = target_of_format(FORMAT_ONNX)};
    return formulas(laid_out(parse_model(text), options)->model->main);
}

TEST(transposes_cancel_compose_and_are_shared)
{
    assert_becomes(FIRST "y = Relu(t)" BACK, "Relu(x)");
    assert_becomes(FIRST "y = Transpose(t, [0,3,1,2])", "Transpose(x, [0,2,3,1])");
    assert_becomes("x = Input : f32[2,1,1,5]; y = Transpose(x, [0,3,1,2])", "Reshape(x, [2,5,1,1])");
    const char *twice = FIRST "u = Transpose(x, [0,3,1,2]); a = Relu(t); b = Neg(u); return a, b";
    assert_int_equal(laid_out(parse_model(twice), (gopt_optimize_options){0})->reason_count, 1);
}

TEST(a_transpose_goes_where_the_tensor_is_smallest)
{
    assert_becomes(FIRST "y = ReduceMax(t, [0])", "Transpose(ReduceMax(x, [0]), [2,0,1])");
    assert_becomes("x = Input : f32[2,3]; t = Tile(x, [1,4]); y = Transpose(t, [1,0])",
                   "Tile(Transpose(x, [1,0]), [4,1])");
}

TEST(operands_of_lower_rank_line_up)
{
    assert_becomes(FIRST "y = Mul(t, f32[5,1,1]{random 1})" BACK, "Mul(x, f32[1,1,5])");
    assert_becomes(FIRST "v = Input : f32[4]; y = Add(t, v)" BACK, "Add(x, Reshape(v, [4,1]))");
}

TEST(named_axes_are_remapped)
{
    assert_becomes(FIRST "y = Concat(t, t, 1)" BACK, "Concat(x, x, 3)");
    assert_becomes(FIRST "y = Softmax(t, -1)" BACK, "Softmax(x, 2)");
    assert_becomes(FIRST "y = ReduceMean(t, [2,3])", "ReduceMean(x, [1,2])");
    assert_becomes(FIRST "y = Slice(t, [0,1], [2,3])" BACK, "Slice(x, [0,1], [2,3], [0,3])");
    assert_becomes(FIRST "y = Gather(t, [4,0], 1)" BACK, "Gather(x, [4,0], 3)");
    assert_becomes(FIRST "a = Input : i64[]; y = CumSum(t, a)" BACK, "CumSum(x, DimMap(a))");
}

TEST(listed_axes_are_remapped)
{
    assert_becomes(FIRST "y = Pad(t, [0,1,2,3, 0,0,0,4])" BACK, "Pad(x, [0,2,3,1,0,0,4,0])");
    assert_becomes(FIRST "y = Crop(t, [0,1,0,0], [2,4,3,1])" BACK, "Crop(x, [0,0,0,1], [2,3,1,4])");
    assert_becomes(FIRST "y = StridedSlice(t, [0,1], [0,3], [1,1]) begin_mask=1 end_mask=1" BACK,
                   "StridedSlice.begin_mask=7.end_mask=7(x, [0,0,0,1], [0,0,0,3], [1,1,1,1])");
}

TEST(shapes_follow)
{
    assert_becomes(FIRST "y = Shape(t)", "VecPermute(Shape(x))");
    assert_becomes("x = Input : f32[N,H,W,5]; t = Transpose(x, [0,3,1,2]); s = Shape(t); f = Fill(s, 1.0); y "
                   "= Add(t, f)" BACK,
                   "Add(x, Fill(Shape(x), f32[]))");
    assert_infers("x = Input : f32[N,H,W,5]; s = Shape(x); y = VecPermute(s) perm=[0,3,1,2]",
                  "i64[4]{N, 5, H, W}");
}

TEST(reshapes_split_and_merge)
{
    assert_becomes(FIRST "r = Reshape(t, [2,5,12]); y = Transpose(r, [0,2,1])", "Reshape(x, [2,12,5])");
    assert_becomes(
        "x = Input : f32[N,3,4,6]; t = Transpose(x, [0,3,1,2]); r = Reshape(t, [0,2,3,3,4]) zero_copies=1\n"
        "y = Transpose(r, [0,3,4,1,2])",
        "Reshape.zero_copies=1(x, [-1,3,4,2,3])");
    assert_becomes(
        "x = Input : f32[N,6,H,W]; t = Transpose(x, [0,2,3,1]); r = Reshape(t, [0,0,0,2,3]) zero_copies=1\n"
        "y = Transpose(r, [0,3,4,1,2])",
        "Reshape.zero_copies=1(x, Gather(Concat(Shape(x), [0,0,0,2,3], 0), [0,7,8,2,3], 0))");
    assert_stays(FIRST "y = Reshape(t, [2,15,4])");
}

TEST(products_take_transposes_into_flags_and_weights)
{
    assert_becomes("a = Input : f32[3,2]; b = Input : f32[3,4]; t = Transpose(a); y = MatMul(t, b)",
                   "MatMul.transpose_a=1(a, b)");
    assert_becomes(FIRST "r = Reshape(t, [2,60]); y = MatMul(r, f32[60,2]{random 1})",
                   "MatMul(Reshape(x, [2,60]), f32[60,2])");
    assert_becomes(FIRST "r = Reshape(t, [2,60]); y = MatMul(r, f32[60,2]{random 1}); a = Relu(r)\n"
                         "z = MatMul(a, f32[60,3]{random 2}); return y, z",
                   "MatMul(Reshape(x, [2,60]), f32[60,2]); MatMul(Relu(Reshape(x, [2,60])), f32[60,3])");
    assert_stays(FIRST
                 "r = Reshape(t, [2,60]); y = MatMul(r, f32[60,2]{random 1}); z = Relu(r); return y, z");
    assert_becomes("x = Input : f32[2,3]; r = MatMul(x, f32[3,60]{random 1}); y = Reshape(r, [2,5,3,4])" BACK,
                   "Reshape(MatMul(x, f32[3,60]), [2,3,4,5])");
    assert_stays(
        FIRST
        "w = Const(f32[60,2]{random 1}); r = Reshape(t, [2,60]); y = MatMul(r, w); z = Neg(w); return y, z");
}

TEST(layout_sensitive_ops_flip_but_convolutions_wait_to_be_asked)
{
    assert_becomes(FIRST "y = MaxPool(t, [1,1,2,1], [1,1,1,1])" BACK,
                   "MaxPool.nhwc(x, [1,2,1,1], [1,1,1,1])");
    assert_stays(FIRST "y = Conv(t, f32[2,5,1,1]{random 1})" BACK);
    assert_stays(FIRST "y, i = MaxPool(t, [1,1,2,1], [1,1,1,1])" BACK "; return back, i");
}

TEST(bodies_change_with_their_node)
{
    assert_becomes(
        FIRST "c = Input : bool[]; y = If(c, t) { p = Input; q = Relu(p) } { p = Input; q = Neg(p) }" BACK,
        "If(c, x) {Relu(p)} {Neg(p)}");
    assert_becomes("x = Input : f32[2,3,4,5]; y = Loop(3, _, x) { i = Input; c = Input; s = Input\n"
                   "t = Transpose(s, [0,3,1,2]); u = Conv(t, f32[5,5,1,1]{random 1}); v = Transpose(u, "
                   "[0,2,3,1]); return c, v }",
                   "Transpose(Loop(3, _, " T ") {c; Conv.nchw(s, f32[5,5,1,1])}, [0,2,3,1])");
    assert_becomes(FIRST
                   "c = Input : bool[]; f, s = Switch(t, c); a = Relu(f); b = Neg(s); y = Merge(a, b)" BACK,
                   "Merge(Relu(Switch(x, c)), Neg(Switch(x, c)))");
}

TEST(captures_that_become_one_value_share_its_transposes)
{
    assert_becomes("x = Input : f32[3,3]; c = Input : bool[]; t = Transpose(x); u = Transpose(t)\n"
                   "y = If(c, x, u) captures 2 { p = Input; q = Input; return q } { p = Input; q = Input; r "
                   "= Add(p, q) }",
                   "If(c, x) {p} {Add(p, p)}");
}

TEST(paths_that_meet_in_different_orders_take_one_transpose)
{
    assert_becomes("x = Input : f32[2,2,2]; t = Transpose(x); c = Cos(t); s = Sub(c, x); y = Transpose(s)",
                   "Sub(Cos(x), Transpose(x, [2,1,0]))");
}

TEST(a_control_edge_outlives_its_transpose)
{
    const Model *model = parse_model("x = Input : f32[2,3]; v = Variable : f32[2,3]; set = Assign(v, x)\n"
                                     "t = Transpose(x) after [set]; u = Transpose(t); y = Add(u, v)");
    assert_string_equal(formulas(laid_out(model, (gopt_optimize_options){0})->model->main),
                        "Add(Identity(x), Variable)");
}

TEST(what_depends_on_the_order_stays)
{
    assert_stays(FIRST "y = Opaque(t) kind=Odd : f32[2,5,3,4]" BACK);
    assert_stays(FIRST "y = Dropout(t, 0.5, true)" BACK);
    assert_stays(FIRST "y = Softmax(t, 3) trailing=1" BACK);
    assert_stays("x = Input : f32[2,3,4]; t = Transpose(x, [0,2,1]); y = Hardmax(t, 1) trailing=1\n"
                 "z = Transpose(y, [0,2,1])"); /* the first of equal elements wins */
    assert_stays(FIRST "y = Relu(t) pinned" BACK);
    assert_stays("q = Input : f32[2,3,4]; t = Transpose(q, [0,2,1]); w = Softmax(t, -1); "
                 "r = Reshape(w, [1,2,4,3]); y = MatMul(r, f32[3,5]{random 1})");
    assert_stays(FIRST "y = Resize(t, _, f32[4]{1, 1, 2, 2}) mode=linear" BACK);
    assert_stays(
        "x = Input : f32[2,3]; p = Input(i64[2]{1, 0}) : i64[2]; t = Transpose(x, p); y = Transpose(t, p)");
    assert_stays("v = Variable initial=f32[2,3]{random 1} : f32[2,3]; y = Transpose(v, [0,1])");
}

TEST(a_large_shared_constant_is_not_copied)
{
    assert_stays("w = Const(f32[64,64]{random 1}); t = Transpose(w, [1,0]); return w, t");
}

TEST(what_is_unknown_never_makes_a_move_seem_to_pay)
{
    assert_stays("x = Input : f32[N,3]; a = Relu(x); y = Transpose(a, [1,0])");
    assert_stays("x = Input : f32[*]; a = Neg(x); b = Input : f32[2,3,3]; s = Select(true, b, a); y = "
                 "Transpose(s, [0,2,1])");
    assert_stays("x = Input : f32[3,N]; t = Transpose(x, [1,0]); y = Relu(t)");
}

TEST(an_einsum_takes_transposes_into_its_equation)
{
    assert_becomes(FIRST "y = Einsum(t, f32[5,2]{random 1}) equation=\"nchw,cd->ndhw\"" BACK,
                   "Einsum(x, f32[5,2])");
    assert_becomes(FIRST "y = Einsum(t, f32[5,2]{random 1}) equation=\"nc...,cd\"", "Einsum(x, f32[5,2])");
    const Model *unranked = parse_model("x = Input : f32[*]; t = Transpose(x, [0,2,1])\n"
                                        "y = Einsum(t, f32[3,3]{random 1}) equation=\"abj,jk->abk\"\n"
                                        "z = Transpose(y, [1,0,2])");
    gopt_optimization *result;
    assert_ok(run_layout(&result, unranked, (gopt_optimize_options){0}, test_arena(), &err));
    assert_string_equal(attr_string(node_operand(result->model->main->sink, 0)->producer, "equation"),
                        "ajb,jk->bak");
    assert_stays(FIRST "y = Einsum(t, f32[4,2]{random 1}) equation=\"...w,wd\"");
}

TEST(a_row_may_join_others_before_its_dense_layer)
{
    assert_becomes(FIRST "r = Reshape(t, [2,60]); v = Input : f32[2,3]; c = Concat(v, r, r, -1)\n"
                         "y = Gemm(c, f32[2,123]{random 1}) transpose_b=1",
                   "Gemm.transpose_b=1(Concat(v, Reshape(x, [2,60]), Reshape(x, [2,60]), -1), f32[2,123])");
    assert_stays(FIRST "r = Reshape(t, [2,60]); v = Input : f32[2,60]; c = Concat(v, r, 0)\n"
                       "y = MatMul(c, f32[60,2]{random 1})");
}

TEST(onnx_spells_norms_and_global_pools_otherwise_to_save_a_transpose)
{
#define NORM "BatchNorm(t, f32[5]{random 1}, f32[5]{random 2}, f32[5]{random 3}, f32[5]{1, 2, 3, 4, 5})"
    assert_string_equal(for_onnx(FIRST "y = " NORM BACK), "Add(Mul(Sub(x, f32[5]), f32[5]), f32[5])");
    assert_string_equal(for_onnx(FIRST "y = GlobalPool(t) kind=max" BACK), "ReduceMax.keep_dims=1(x, [1,2])");
    assert_string_equal(for_onnx(FIRST "y = GlobalPool(t)" BACK), "ReduceMean.keep_dims=1(x, [1,2])");
    assert_contains(for_onnx(FIRST "y = GlobalPool(t) kind=lp" BACK), "GlobalPool.nchw(" T);
    assert_contains(for_onnx(FIRST "y = " NORM " training=1" BACK), "BatchNorm.nchw");
    assert_contains(for_onnx(FIRST "y = " NORM), "BatchNorm.nchw");
}

TEST(a_softmax_leaves_the_last_axis_only_if_that_pays)
{
#define LAST "t = Transpose(x, [0,2,3,1]); y = Softmax(t, -1); "
    assert_becomes("x = Input : f32[1,4,8,8]; " LAST "z = ArgMax(y, 3)", "ArgMax(Softmax(x, 1), 1)");
    assert_stays("x = Input : f32[1,4,160,160]; " LAST "z = ArgMax(y, 3)");
    assert_becomes("x = Input : f32[1,4,160,160]; " LAST "z = Transpose(y, [0,3,1,2])", "Softmax(x, 1)");
}

TEST(no_rank_is_learnt_that_the_file_would_not_state)
{
    const Model *model = parse_model("x = Input : f32[*]; t = Transpose(x, [1,0]); y = Relu(t) : f32[*]\n"
                                     "z = Transpose(y, [1,0])");
    const Graph *graph = laid_out(model, (gopt_optimize_options){0})->model->main;
    assert_string_equal(formulas(graph), "Relu(x)");
    assert_int_equal(node_operand(graph->sink, 0)->fact.type.rank, RANK_UNKNOWN);
}

TEST(not_even_a_reshape_comes_between_a_loop_and_its_back_edge)
{
    const Model *model = parse_model("x = Input : f32[2,1,3]; c = Input : bool[]; e = Enter(x) frame=f\n"
                                     "k = Enter(c) frame=f is_constant=1; m = Merge(e, n); l = LoopCond(k)\n"
                                     "f, s = Switch(m, l); n = NextIteration(s); y = Exit(f)");
    const Problem *problem = layout_problem(model, GOPT_LAYOUT_KEEP, test_arena());
    EACH (net, problem->nets)
        assert_int_equal((*net)->unit_axes,
                         value_is((*net)->root, OP_ENTER) || value_is((*net)->root, OP_NEXT_ITERATION) ? 0
                                                                                                       : 2);
    assert_true(problem->nets.count > 2);
}

TEST(an_op_that_ran_still_runs_along_its_new_axis)
{
    const Model *model = parse_model(
        "x = Input : f32[2,3]; t = Transpose(x, [1,0]); n = LpNormalize(t, 1); y = Transpose(n, [1,0])");
    Runner runner = {laid_out(model, (gopt_optimize_options){0})->model};
    assert_string_equal(formulas(runner.model->main), "LpNormalize(x, 0)");
    assert_ok(session_open_in(&runner.session, test_arena(), runner.model, &(SessionOptions){0}, &err));
    assert_runner_gives(&runner, "f32[2,3]{0, 2, 0, 0, 0, -4}", "f32[2,3]{0, 1, 0, 0, 0, -1}");
}

RUN_TESTS(cmocka_unit_test(an_op_that_ran_still_runs_along_its_new_axis),
          cmocka_unit_test(transposes_cancel_compose_and_are_shared),
          cmocka_unit_test(a_transpose_goes_where_the_tensor_is_smallest),
          cmocka_unit_test(operands_of_lower_rank_line_up), cmocka_unit_test(named_axes_are_remapped),
          cmocka_unit_test(listed_axes_are_remapped), cmocka_unit_test(shapes_follow),
          cmocka_unit_test(reshapes_split_and_merge),
          cmocka_unit_test(products_take_transposes_into_flags_and_weights),
          cmocka_unit_test(layout_sensitive_ops_flip_but_convolutions_wait_to_be_asked),
          cmocka_unit_test(bodies_change_with_their_node),
          cmocka_unit_test(captures_that_become_one_value_share_its_transposes),
          cmocka_unit_test(paths_that_meet_in_different_orders_take_one_transpose),
          cmocka_unit_test(a_control_edge_outlives_its_transpose),
          cmocka_unit_test(what_depends_on_the_order_stays),
          cmocka_unit_test(a_large_shared_constant_is_not_copied),
          cmocka_unit_test(what_is_unknown_never_makes_a_move_seem_to_pay),
          cmocka_unit_test(an_einsum_takes_transposes_into_its_equation),
          cmocka_unit_test(a_row_may_join_others_before_its_dense_layer),
          cmocka_unit_test(onnx_spells_norms_and_global_pools_otherwise_to_save_a_transpose),
          cmocka_unit_test(a_softmax_leaves_the_last_axis_only_if_that_pays),
          cmocka_unit_test(no_rank_is_learnt_that_the_file_would_not_state),
          cmocka_unit_test(not_even_a_reshape_comes_between_a_loop_and_its_back_edge))

/* What is refused, and whole training graphs through the passes and the executor. */
#include "support/cpu_cases.h"
#include "support/gradients.h"

#include "executor/backends/backends.h"
#include "executor/cpu/cpu.h"
#include "formats/formats.h"
#include "graph/fused.h"
#include "graph/target.h"
#include "graphopt/verify.h"

static void assert_has_no_gradient(const char *text, const char *wrt, Status status, const char *part)
{
    const Model *result;
    assert_fails(try_gradients(&result, parse_model(text), NULL, wrt, NULL, &err), status, part);
}

#define GIVEN "x = Input : f32[2]; c = Input : bool[]; "
#define NEGATE "{ p = Input; q = Neg(p) }"

TEST(control_flow_is_refused_by_name)
{
    static const char *const cases[][2] = {
        {GIVEN "y = If(c, x) " NEGATE NEGATE, "node 'y' (If)"},
        {GIVEN "y = While(x) { p = Input; q = Const(false) } " NEGATE, "node 'y' (While)"},
        {GIVEN "y = Loop(3, c, x) { i = Input; go = Input; p = Input; q = Neg(p); return go, q }",
         "node 'y' (Loop)"},
        {GIVEN "f, t = Switch(x, c); y, taken = Merge(f, t); return y", "node 'y' (Merge)"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_has_no_gradient(cases[i][0], "x", GOPT_UNSUPPORTED, cases[i][1]);
        assert_has_no_gradient(cases[i][0], "x", GOPT_UNSUPPORTED, "does not differentiate control flow");
    }
}

TEST(other_refusals_name_their_cause)
{
    assert_has_no_gradient(GIVEN "o = Opaque(x) kind=Odd : f32[2]; y = Neg(o)", "x", GOPT_UNSUPPORTED,
                           "node 'o' (Odd)");
    assert_has_no_gradient(GIVEN "y = Neg(x)", "z", GOPT_USAGE, "there is no tensor 'z'");
    assert_has_no_gradient(GIVEN "y = Neg(x)", "c", GOPT_USAGE, "'c' is bool");
    assert_has_no_gradient(GIVEN "y = Neg(x)", "", GOPT_USAGE, "at least one");
    assert_has_no_gradient(GIVEN "y = Neg(x); return y, x", "x", GOPT_USAGE, "it has 2 outputs");
}

static Runner runner_for(const Model *model, SessionOptions options)
{
    Runner runner = {model};
    assert_ok(session_open_in(&runner.session, test_arena(), model, &options, &err));
    return runner;
}

static void assert_gradients(const char *text, const char *wrt, const char *inputs, const char *outputs)
{
    const Model *model = with_gradients(parse_model(text), NULL, wrt, NULL);
    Runner runner = runner_for(model, (SessionOptions){&reference_backend});
    assert_runner_gives(&runner, inputs, outputs);
}

TEST(only_the_nodes_on_the_way_need_a_gradient)
{
    assert_gradients(GIVEN "k = If(c, 3.0) " NEGATE NEGATE "; y = Mul(x, k)", "x", "f32[2]{1, 2}; bool[]{1}",
                     "f32[2]{-3, -6}; f32[2]{-3, -3}");
    assert_gradients("x = Input : f32[2]; k = Identity(x) blocks_gradient=1; y = Mul(x, k)", "x",
                     "f32[2]{3, 4}", "f32[2]{9, 16}; f32[2]{3, 4}");
}

TEST(any_tensor_can_be_asked_for_in_any_order)
{
    assert_gradients("x = Input : f32[2]; w = Const(f32[]{3}); u = Mul(x, w); y = Mul(u, u)", "u w x u",
                     "f32[2]{1, 2}",
                     "f32[2]{9, 36}; f32[2]{6, 12}; f32[]{30}; f32[2]{18, 36}; f32[2]{6, 12}");
}

TEST(ties_and_kinks_go_as_in_tensorflow)
{
    static const char *const cases[][2] = {
        {"y = Relu(x)", "f32[3]{0, 1, 1}; f32[3]{0, 1, 1}"},
        {"y = Abs(x)", "f32[3]{0, 1, 1}; f32[3]{0, 1, 1}"},
        {"y = Clip(x, 0.0, 1.0)", "f32[3]{0, 1, 1}; f32[3]{1, 1, 1}"},
        {"y = Max(1.0, x)", "f32[3]{1, 1, 1}; f32[3]{0, 0, 0}"},
        {"y = ReduceMax(x)", "f32[]{1}; f32[3]{0, 0.5, 0.5}"},
        {"y = Pow(x, 0.0)", "f32[3]{1, 1, 1}; f32[3]{0, 0, 0}"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_gradients(arena_printf(test_arena(), "x = Input : f32[3]; %s", cases[i][0]), "x",
                         "f32[3]{0, 1, 1}", cases[i][1]);
}

/* The levels of the first are -1, 0, 1 and 2. */
TEST(simulated_quantization_passes_gradients_within_its_levels)
{
    assert_gradients("x = Input : f32[5]; a = Const(-0.75); b = Const(2.25); y = FakeQuant(x, a, b) bits=2",
                     "x a b", "f32[5]{-1.1, -0.9, 2, 2.1, 7}",
                     "f32[5]{-1, -1, 2, 2, 2}; f32[5]{0, 1, 1, 0, 0}; f32[]{1}; f32[]{2}");
    assert_gradients(
        "x = Input : f32[2,2]; b = Const(f32[2]{3, 6}); y = FakeQuantChannels(x, f32[2]{0}, b) bits=2", "x b",
        "f32[2,2]{4, 4, 1, -1}", "f32[2,2]{3, 4, 1, 0}; f32[2,2]{0, 1, 1, 0}; f32[2]{1, 0}");
}

TEST(a_stopped_gradient_stays_stopped_in_every_format)
{
    static const char *const files[] = {"stop.onnx", "stop.pb"};
    for (int i = 0; i < COUNT_OF(files); i++) {
        Model *model = parse_model("x = Input : f32[2]; k = Identity(x) blocks_gradient=1; y = Mul(x, k)");
        assert_ok(model_write(model, scratch_path(files[i]), &err));
        assert_ok(model_read(&model, scratch_path(files[i]), &err));
        Runner runner = runner_for(with_gradients(keep_model(model), "y", "x", NULL),
                                   (SessionOptions){&reference_backend});
        assert_runner_gives(&runner, "f32[2]{3, 4}", "f32[2]{9, 16}; f32[2]{3, 4}");
    }
}

/* For an x of ones, the result is its own gradient. */
TEST(the_gradient_of_dropout_has_the_mask_of_its_run)
{
    static const char *const nodes[] = {"Dropout(x, 0.25, true)", "Dropout(x, _, true) seed=3",
                                        "Dropout(x, ratio, on)"};
    for (int i = 0; i < COUNT_OF(nodes); i++) {
        const char *text = "x = Input : f32[300]; ratio = Input : f32[]; on = Input : bool[]; y = ";
        const Model *model = with_gradients(parse_model(arena_printf(test_arena(), "%s%s", text, nodes[i])),
                                            NULL, "x", cpu_target());
        Runner runner = runner_for(optimized_for(model, (gopt_optimize_options){.target = cpu_target()}),
                                   (SessionOptions){&cpu_backend, 1});
        for (int run = 0; run < 2; run++) {
            assert_ok(runner_run(&runner, "f32[300]{1}; f32[]{0.75}; bool[]{1}", &err));
            const Tensor *y = session_output(runner.session, 0);
            int dropped = 0;
            for (int k = 0; k < 300; k++)
                dropped += tensor_float(y, k) == 0;
            assert_in_range(dropped, 75 * (i + 1) - 40, 75 * (i + 1) + 40);
            assert_tensors_close(session_output(runner.session, 1), y, 0);
        }
    }
    assert_gradients("x = Input : f32[2]; on = Input : bool[]; y = Dropout(x, 0.5, on)", "x",
                     "f32[2]{3, 4}; bool[]{0}", "f32[2]{3, 4}; f32[2]{1, 1}");
}

static int count_nodes(const Model *model, Op op)
{
    int count = 0;
    EACH_NODE (node, model->main)
        count += unfused(node).op == op;
    return count;
}

static void assert_convolutions(const Model *model, int expected, bool channels_last)
{
    int count = 0;
    EACH_NODE (node, model->main)
        if (op_is(unfused(node).op, CONVOLVES)) {
            assert_int_equal(node_is_channels_last(node), channels_last);
            count++;
        }
    assert_int_equal(count, expected);
}

static const Model *optimized_and_verified(const Model *model, gopt_optimize_options options)
{
    const Model *result = optimized_for(model, options);
    gopt_verification *verification;
    assert_ok(gopt_verify(&verification, model, result, NULL, NULL, NULL, &err));
    assert_int_equal(verification->coverage, GOPT_COVERED_FULLY);
    gopt_verification_free(verification);
    return result;
}

#define SAME "layout=nhwc filter=hwio groups=0 padding=same_upper"

TEST(both_halves_of_a_tensorflow_graph_change_their_layout)
{
    Model *forward = parse_model(with_random_tensors(
        "x = Input : f32[2,6,5,3]; v = Const(#[3,3,3,4]); w = Const(#[3,3,4,5]); a = Conv(x, v) " SAME
        "; r = Relu(a); b = Conv(r, w) " SAME "; t = Tanh(b); y = ReduceSum(t, [0,1,2,3])"));
    const Target *target = target_of_format(FORMAT_TENSORFLOW);
    const Model *model =
        optimized_and_verified(with_gradients(forward, NULL, "v w", target),
                               (gopt_optimize_options){.target = target, .layout = GOPT_LAYOUT_NCHW});
    assert_convolutions(model, 5, false);
    assert_int_equal(count_nodes(model, OP_TRANSPOSE), 1); /* of x */
}

#define NORMALIZED(x) "BatchNorm(" x ", s, b, f32[8]{0}, f32[8]{1}) training=1"

static const Model *residual_network(void)
{
    Model *forward = parse_model(with_random_tensors(
        "x = Input : f32[4,3,12,12]; u = Const(#[8,3,3,3]); v = Const(#[8,8,3,3]); w = Const(#[8,8,1,1])\n"
        "s = Const(#[8]); b = Const(#[8]); k = Const(#[8]); f = Const(#[32,5])\n"
        "c1 = Conv(x, u) pads=[1,1,1,1]; n1 = " NORMALIZED(
            "c1") "; e1 = Elu(n1)\n"
                  "c2 = Conv(e1, v, k) pads=[1,1,1,1]; r2 = Relu(c2); d2 = Dropout(r2, 0.25, true) seed=1\n"
                  "c3 = Conv(d2, w); n3 = " NORMALIZED(
                      "c3") "; sum = Add(n3, e1); e3 = Elu(sum)\n"
                            "p = MaxPool(e3, [1,1,2,2], [1,1,2,2]); q = AvgPool(p, [1,1,3,3], [1,1,3,3]); "
                            "flat = Flatten(q, 1)\n"
                            "scores = MatMul(flat, f); loss = CrossEntropyLoss(scores, [0,4,2,2])"));
    return with_gradients(forward, NULL, "u v w s b k f", cpu_target());
}

static const Model *optimized_residual_network(void)
{
    return optimized_and_verified(residual_network(), (gopt_optimize_options){.target = cpu_target()});
}

TEST(a_training_step_is_laid_out_and_fused_for_the_cpu)
{
    const Model *model = optimized_residual_network();
    assert_convolutions(model, 8, true);
    /* Of x; both ways at the Flatten; and around the Dropout, whose draws follow the order of its elements.
     */
    assert_int_equal(count_nodes(model, OP_TRANSPOSE), 1 + 2 + 3);
    assert_int_equal(count_nodes(model, OP_RELU), 0);
    assert_int_equal(count_nodes(model, OP_ADD), 2); /* of the shared scale's and bias's gradients */
}

TEST(gradients_are_bit_identical_with_buffer_reuse_on_and_off)
{
    const Model *models[] = {residual_network(), optimized_residual_network()};
    for (int i = 0; i < COUNT_OF(models); i++) {
        Runner planned = runner_for(models[i], (SessionOptions){&cpu_backend, 2});
        Runner fresh = runner_for(models[i], (SessionOptions){&cpu_backend, 2, .unplanned = true});
        for (int run = 0; run < 3; run++) { /* the plan comes from the first */
            const char *x = arena_printf(test_arena(), "f32[4,3,12,12]{random %d}", run);
            assert_ok(runner_run(&planned, x, &err));
            assert_ok(runner_run(&fresh, x, &err));
            for (int output = 0; output < models[i]->main->output_names.count; output++) {
                const Tensor *expected = session_output(fresh.session, output);
                assert_memory_equal(session_output(planned.session, output)->data, expected->data,
                                    tensor_bytes(expected));
            }
        }
    }
}

RUN_TESTS(cmocka_unit_test(control_flow_is_refused_by_name),
          cmocka_unit_test(other_refusals_name_their_cause),
          cmocka_unit_test(only_the_nodes_on_the_way_need_a_gradient),
          cmocka_unit_test(any_tensor_can_be_asked_for_in_any_order),
          cmocka_unit_test(ties_and_kinks_go_as_in_tensorflow),
          cmocka_unit_test(simulated_quantization_passes_gradients_within_its_levels),
          cmocka_unit_test(a_stopped_gradient_stays_stopped_in_every_format),
          cmocka_unit_test(the_gradient_of_dropout_has_the_mask_of_its_run),
          cmocka_unit_test(both_halves_of_a_tensorflow_graph_change_their_layout),
          cmocka_unit_test(a_training_step_is_laid_out_and_fused_for_the_cpu),
          cmocka_unit_test(gradients_are_bit_identical_with_buffer_reuse_on_and_off))

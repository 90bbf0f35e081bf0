/* The cuda back end on the double of a device. */
#include "cuda/cases.h"
#include "cuda/double.h"
#include "cuda/networks.h"
#include "executor/cuda/kernels/elements.h"
#include "support/random_graphs.h"
#include "verifier/trial.h"

#include <pthread.h>
#include <stdlib.h>

static const CudaSettings strict = {PRECISION_FP32, &double_calls};

static CudaRunner *open_text(const char *text)
{
    CudaRunner *cuda;
    bench = (struct Bench){0};
    assert_ok(cuda_runner_open(&cuda, parse_model(with_random_tensors(text)), strict, &err));
    return cuda;
}

static void close_and_account(CudaRunner *cuda)
{
    cuda_runner_close(cuda);
    assert_int_equal(bench.held, 0);
}

static Runner reference_for(const Model *model)
{
    Runner runner = {model};
    assert_ok(session_open_in(&runner.session, test_arena(), model, &(SessionOptions){0}, &err));
    return runner;
}

/* Gives what the device was asked for in that run. */
static struct Tally assert_run_agrees(const CudaRunner *cuda, const char *inputs)
{
    Runner plain = reference_for(cuda->runner.model);
    bench.tally = (struct Tally){0};
    assert_agrees(&cuda->runner, &plain, inputs);
    return bench.tally;
}

TEST(ops_agree_with_the_reference)
{
    bench = (struct Bench){0};
    check_cases_on(strict, kernel_cases, true, ROUNDING);
    check_cases_on(strict, product_cases, true, ROUNDING);
    check_special_values_on(strict);
    assert_true(bench.tally.tiled > 0 && bench.tally.fused > 0 && bench.tally.replays > 0);
    check_cases_on(strict, cases_for_the_cpu, false, ROUNDING);
    assert_int_equal(bench.held, 0);
}

TEST(products_agree_in_half_precision)
{
    check_cases_on((CudaSettings){PRECISION_FP16, &double_calls}, product_cases, true, 2e-3);
    check_cases_on((CudaSettings){PRECISION_BF16, &double_calls}, product_cases, true, 2e-2);
}

/* Every half, and the floats on either side of the tie between it and the next. */
TEST(halves_round_as_the_tensors_do)
{
    for (uint32_t i = 0; i < 3 << 16; i++) {
        uint16_t half = i / 3, next = half + 1, expected;
        for (DType dtype = DT_F16; dtype <= DT_BF16; dtype++) {
            Element element = dtype == DT_F16 ? ELEMENT_F16 : ELEMENT_BF16;
            float exact = (float)tensor_float(&(Tensor){TYPE_SCALAR(dtype), &half}, 0),
                  read = read_element(&half, element, 0);
            assert_true(isnan(exact) ? isnan(read) : bits_of(read) == bits_of(exact));
            float value = float_of(bits_of(exact / 2 + read_element(&next, element, 0) / 2) + i % 3 - 1);
            tensor_set_float(&(Tensor){TYPE_SCALAR(dtype), &expected}, 0, value);
            write_element(&next, element, 0, value);
            assert_true(isnan(value) ? isnan(read_element(&next, element, 0)) : next == expected);
            next = half + 1;
        }
    }
}

static const char layers[] =
    "x = Input : f32[N,6,6,3];"
    "a = FusedConv(x, #[3,3,3,8], #[8]) layout=nhwc filter=hwio pads=[1,1,1,1] activation=Relu;"
    "b = Pad(a, [0,1,0,0, 0,0,1,0]); s = Shape(b); n = Slice(s, [0], [1]); t = Concat(n, [-1], 0);"
    "c = Reshape(b, t); d = MatMul(c, #[392,10]); y = Softmax(d, 1)";
static const char *const images[] = {"f32[1,6,6,3]{random 1}", "f32[1,6,6,3]{random 2}",
                                     "f32[3,6,6,3]{random 3}"};

TEST(tensors_stay_on_the_device_and_steady_runs_are_one_graph)
{
    CudaRunner *cuda = open_text(layers);
    assert_int_equal(assert_run_agrees(cuda, images[0]).downloads, 1);
    struct Tally second = assert_run_agrees(cuda, images[1]);
    assert_true(second.allocations == 1 && second.uploads == 1 && second.downloads == 1 &&
                second.replays == 0);
    assert_int_equal(second.kernels,
                     5); /* two for the pads and three for the softmax, but none for the filter */
    assert_int_equal(assert_run_agrees(cuda, images[0]).replays, 1);
    struct Tally steady = assert_run_agrees(cuda, images[1]);
    assert_memory_equal(&steady, (&(struct Tally){.waits = steady.waits, .replays = 1}), sizeof steady);

    assert_int_equal(assert_run_agrees(cuda, images[2]).replays, 0);
    for (int run = 0; run < 6; run++)
        assert_run_agrees(cuda, images[run < 3 ? 2 : run % 2]);
    assert_int_equal(assert_run_agrees(cuda, images[0]).replays, 1);
    assert_string_equal(cuda->left_to_cpu.chars, "");
    close_and_account(cuda);
}

static void *run_elsewhere(void *cuda)
{
    return session_run(((CudaRunner *)cuda)->runner.session, NULL, 0, NULL, &(Error){""}) ? NULL : cuda;
}

TEST(a_session_may_move_between_threads)
{
    CudaRunner *cuda = open_text("y = Exp(#[30])");
    pthread_t thread;
    void *ran = NULL;
    assert_false(pthread_create(&thread, NULL, run_elsewhere, cuda) || pthread_join(thread, &ran));
    close_and_account(cuda);
    assert_true(ran && bench.tally.kernels == 1 && bench.strays == 0);
}

TEST(the_arena_holds_only_what_is_live)
{
    CudaRunner *cuda =
        open_text("x = Input : f32[1024]; a = Exp(x); b = Neg(a); c = Exp(b); d = Neg(c); y = Exp(d)");
    for (int run = 0; run < 2; run++)
        assert_run_agrees(cuda, "f32[1024]{random 1}");
    assert_int_equal(bench.device_bytes, 2 * sizeof(float[1024]));
    close_and_account(cuda);
}

TEST(an_op_without_a_kernel_runs_on_the_cpu_between_two_graphs)
{
    CudaRunner *cuda =
        open_text("x = Input : f32[40]; a = Exp(x); b = CumSum(a, 0); c = CheckFinite(b); y = Mul(a, c)");
    for (int run = 0; run < 3; run++)
        assert_run_agrees(cuda, "f32[40]{random 1}");
    assert_int_equal(assert_run_agrees(cuda, "f32[40]{random 2}").replays, 2);
    assert_string_equal(cuda->left_to_cpu.chars, "CumSum ");
    close_and_account(cuda);
}

TEST(sizes_worked_out_in_floats_stay_on_the_host)
{
    CudaRunner *cuda = open_text("x = Input : f32[1,2,4,4]; a = Exp(x); s = Shape(a); f = Cast(s) to=f32;"
                                 "k = Div(f32[4]{1, 2, 8, 8}, f); y = Resize(a, _, k)");
    assert_int_equal(assert_run_agrees(cuda, "f32[1,2,4,4]{random 1}").downloads, 1);
    assert_string_equal(cuda->left_to_cpu.chars, "");
    close_and_account(cuda);
}

TEST(what_the_host_decides_is_never_replayed_stale)
{
    static const struct {
        const char *text, *one, *other;
    } cases[] = {
        {"i = Input : i64[2]; y = Gather(#[5,30], i, 0)", "[0,1]", "[4,2]"},
        {"b = Input : f32[]; y = Clip(#[30], b)", "0.5", "-0.5"},
        {"b = Input : i64[1]; y = Crop(#[60], b, [30])", "[1]", "[7]"},
        {"c = Input : bool[]; a = Const(#[3,3,2,2]); b = Const(#[3,3,2,2]);"
         "w = If(c, a, b) { p = Input; q = Input; return p } { p = Input; q = Input; return q };"
         "y = Conv(#[1,5,5,2], w) layout=nhwc filter=hwio",
         "true", "false"},
        {"w = Input : f32[3,3,2,2]; y = Conv(#[1,5,5,2], w) layout=nhwc filter=hwio",
         "f32[3,3,2,2]{random 8}", "f32[3,3,2,2]{random 9}"},
        {"x = Input : f32[30]; m = ReduceSum(x); c = Less(m, 0.0); e = Exp(x);"
         "y = If(c, e) { p = Input; q = Neg(p); return q } { p = Input; q = Sqrt(p); return q }",
         "f32[30]{1}", "f32[30]{-1}"},
        {"x = Input : f32[30]; y = While(x) { p = Input; m = ReduceMax(p); c = Less(m, 9.0); return c }"
         "{ p = Input; q = Add(p, p); return q }",
         "f32[30]{1}", "f32[30]{3}"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        print_message("%s\n", cases[i].text);
        CudaRunner *cuda = open_text(cases[i].text);
        int replays = 0;
        for (int run = 0; run < 10; run++)
            replays += assert_run_agrees(cuda, run / 4 % 2 ? cases[i].other : cases[i].one).replays;
        assert_true(replays > 0);
        close_and_account(cuda);
    }
}

TEST(a_variable_goes_on_from_run_to_run)
{
    CudaRunner *cuda =
        open_text("v = Variable() initial=f32[30]{1}; d = Add(v, v); y = Assign(v, d) mode=set");
    for (int run = 1; run <= 5; run++)
        assert_runner_gives(&cuda->runner, "", arena_printf(test_arena(), "f32[30]{%d}", 1 << run));
    close_and_account(cuda);
}

static Status zero_the_exp(void *context, const Node *node, const Tensor *const *in, const Tensor *const *out,
                           Error *err)
{
    (void)context, (void)in, (void)err;
    if (node->op == OP_EXP) {
        assert_tensors_close(out[0], parse_tensor("f32[30]{1}"), 0);
        memset(out[0]->data, 0, tensor_bytes(out[0]));
    }
    return GOPT_OK;
}

TEST(an_observer_sees_and_may_change_the_elements)
{
    CudaRunner *cuda = open_text("x = Input : f32[30]; a = Exp(x); y = Add(a, 5.0)");
    cuda->runner.observer = (Observer){.ended = zero_the_exp};
    for (int run = 0; run < 4; run++)
        assert_runner_gives(&cuda->runner, "f32[30]{0}", "f32[30]{5}");
    assert_int_equal(bench.tally.replays, 0);
    close_and_account(cuda);
}

TEST(engines_are_chosen_by_timing_on_request)
{
    setenv("GRAPHOPT_CUDA_ENGINES", "fastest", true);
    assert_fails(
        cuda_runner_open(&(CudaRunner *){NULL}, parse_model(with_random_tensors(layers)), strict, &err),
        GOPT_USAGE, "choose heuristics or timing");
    setenv("GRAPHOPT_CUDA_ENGINES", "timing", true);
    CudaRunner *cuda = open_text(layers);
    unsetenv("GRAPHOPT_CUDA_ENGINES");
    assert_true(assert_run_agrees(cuda, images[0]).slow_engines > 0);
    struct Tally later = assert_run_agrees(cuda, images[1]);
    assert_true(later.convolutions == 1 && later.slow_engines == 0);
    close_and_account(cuda);
}

static Status refuse_fused(const Convolution *convolution, int wanted, Engines *out, Error *err)
{
    (void)wanted, (void)err;
    out->count = !convolution->fused && convolution->batch == 1;
    return GOPT_OK;
}

TEST(without_an_engine_a_convolution_is_unfused_or_left_to_the_cpu)
{
    CudaRunner *cuda = open_text(layers);
    bench.find_engines = refuse_fused;
    struct Tally unfused = assert_run_agrees(cuda, images[0]);
    assert_true(unfused.convolutions == 1 && unfused.fused == 0);
    assert_int_equal(assert_run_agrees(cuda, images[2]).convolutions, 0);
    assert_string_equal(cuda->left_to_cpu.chars, "FusedConv ");
    close_and_account(cuda);
}

/* Each run is right, or fails with the double's message; a run after a failure is right again. */
static int count_failed_runs(const Model *model, const Tensor *const *expected)
{
    static const int order[] = {0, 1, 0, 1, 2, 0};
    CudaRunner *cuda;
    Error err;
    int failures = cuda_runner_open(&cuda, model, strict, &err) != GOPT_OK;
    for (int i = 0; cuda->runner.session && i < COUNT_OF(order); i++) {
        Status status = runner_run(&cuda->runner, images[order[i]], &err);
        if (status == GOPT_OK)
            assert_tensors_close(session_output(cuda->runner.session, 0), expected[order[i]], ROUNDING);
        else
            expect_status(status, GOPT_DEVICE_FAILED, &err, "was made to fail", __FILE__, __LINE__);
        failures += status != GOPT_OK;
    }
    bench.failing_call = bench.failed ? 0 : -1; /* closing has nobody to tell */
    close_and_account(cuda);
    return failures;
}

TEST(any_call_may_fail)
{
    const Model *model = parse_model(with_random_tensors(layers));
    Runner plain = reference_for(model);
    const Tensor *expected[COUNT_OF(images)];
    for (int i = 0; i < COUNT_OF(images); i++) {
        assert_ok(runner_run(&plain, images[i], &err));
        expected[i] = tensor_copy(test_arena(), session_output(plain.session, 0));
    }
    Table hit = {test_arena()};
    setenv("GRAPHOPT_CUDA_ENGINES", "timing", true);
    for (int64_t call = 1; call == 1 || bench.failed; call++) {
        bench = (struct Bench){.failing_call = call};
        int failures = count_failed_runs(model, expected);
        assert_int_equal(failures, bench.failed && !bench.failed_in_capture);
        if (bench.failed)
            table_put(&hit, bench.failed, &hit);
    }
    unsetenv("GRAPHOPT_CUDA_ENGINES");
    assert_int_equal(hit.count,
                     sizeof(DeviceCalls) / sizeof double_calls.open - 2); /* all but probe and close */
}

TEST(a_run_that_does_not_fit_leaves_the_session_usable)
{
    CudaRunner *cuda = open_text("x = Input : f32[N]; y = Exp(x)");
    bench.memory_limit = 6000;
    assert_fails(runner_run(&cuda->runner, "f32[1000]{0}", &err), GOPT_DEVICE_FAILED,
                 "node 'y' (Exp): the double has no room");
    assert_run_agrees(cuda, "f32[100]{random 1}");
    close_and_account(cuda);
}

/* As run_options_read() gives them, but on the double. */
static Status verify_on_double(Verdict *verdict, const Model *original, const Model *optimized,
                               Precision precision, DType factors, Error *err)
{
    CudaSettings settings = {precision, &double_calls};
    TrialPlan plan = {original, optimized};
    TRY(run_options_read(&plan.options, &(gopt_run_options){sizeof(gopt_run_options), .threads = 1}, err));
    plan.options.session.accelerator = &cuda_accelerator;
    plan.options.session.accelerator_settings = &settings;
    plan.options.factors = factors;
    return trial_run(verdict, &plan, test_arena(), err);
}

TEST(the_verifier_runs_on_the_device_with_its_precision)
{
    const Model *model = parse_model(
        with_random_tensors("x = Input : f32[1,3,6,6]; a = Conv(x, #[4,3,3,3]); y = Mul(a, #[4,1,1])"));
    const Model *folded = optimized_for_cuda(model, PRECISION_BF16, GOPT_LAYOUT_NHWC);
    Verdict verdict = {0};
    bench = (struct Bench){0};
    assert_ok(verify_on_double(&verdict, model, folded, PRECISION_FP32, DT_F32, &err));
    assert_true(verdict.public.coverage == GOPT_COVERED_FULLY && bench.tally.convolutions >= 2);
    assert_ok(verify_on_double(&verdict, model, folded, PRECISION_BF16, DT_BF16, &err));
    assert_fails(verify_on_double(&verdict, model, folded, PRECISION_BF16, DT_F32, &err), GOPT_MISMATCH,
                 "off by");
    bench = (struct Bench){.failing_call = 5};
    assert_fails(verify_on_double(&verdict, model, folded, PRECISION_FP32, DT_F32, &err), GOPT_DEVICE_FAILED,
                 "was made to fail");
    assert_int_equal(bench.held, 0);
}

/* The float results of a run on the reference kernels, in order. */
typedef struct {
    LIST(const Tensor *) results;
    int compared; /* -1 while they are gathered */
} Transcript;

static Status follow(void *context, const Node *node, const Tensor *const *in, const Tensor *const *out,
                     Error *err)
{
    (void)in, (void)err;
    Transcript *transcript = context;
    for (int port = 0; port < node->results.count; port++) {
        if (!out[port] || out[port]->type.dtype != DT_F32 || tensor_count(out[port]) <= 0)
            continue;
        if (transcript->compared < 0) {
            PUSH(test_arena(), transcript->results, tensor_copy(test_arena(), out[port]));
            continue;
        }
        assert_true(transcript->compared < transcript->results.count);
        const Tensor *expected = transcript->results.at[transcript->compared++];
        assert_tensors_close(out[port], expected, 2e-4);
        if (memcmp(out[port]->data, expected->data, tensor_bytes(expected)) != 0)
            memcpy(out[port]->data, expected->data, tensor_bytes(expected));
    }
    return GOPT_OK;
}

static Status only_look(void *context, const Node *node, const Tensor *const *in, const Tensor *const *out,
                        Error *err)
{
    (void)context, (void)node, (void)in, (void)out, (void)err;
    return GOPT_OK;
}

/* A graph may magnify rounding without bound, so each node starts from the reference's operands. Then runs
 * whose tensors stay on the device must give exactly what one gives that fetches them all. */
static void assert_model_agrees(const Model *model, const Feed *feeds, int count, const char *left_to_cpu)
{
    CudaRunner *cuda;
    assert_ok(cuda_runner_open(&cuda, model, (CudaSettings){PRECISION_FP32, &double_calls, true}, &err));
    Session *session = cuda->runner.session;
    Transcript transcript = {.compared = -1};
    Observer follower = {.ended = follow, .context = &transcript};
    assert_ok(session_run(reference_for(model).session, feeds, count, &follower, &err));
    transcript.compared = 0;
    assert_ok(session_run(session, feeds, count, &follower, &err));
    assert_int_equal(transcript.compared, transcript.results.count);

    LIST(const Tensor *) fetched = {0};
    assert_ok(session_run(session, feeds, count, &(Observer){.ended = only_look}, &err));
    for (int i = 0; i < model->main->sink->operands.count; i++)
        PUSH(test_arena(), fetched, tensor_copy(test_arena(), session_output(session, i)));
    for (int run = 0; run < 2; run++) {
        assert_ok(session_run(session, feeds, count, NULL, &err));
        for (int i = 0; i < fetched.count; i++)
            assert_tensors_close(session_output(session, i), fetched.at[i], 0);
    }
    if (left_to_cpu)
        assert_string_equal(cuda->left_to_cpu.chars, left_to_cpu);
    close_and_account(cuda);
}

TEST(whole_networks_run_in_both_layouts)
{
    bench = (struct Bench){0};
    const Model *models[] = {resnet50((NetworkSize){1, 16, 2, true}), unet((NetworkSize){1, 16, 1, true})};
    for (int i = 0; i < 2 * COUNT_OF(models); i++) {
        const Model *model =
            optimized_for_cuda(models[i / 2], PRECISION_FP32, i % 2 ? GOPT_LAYOUT_NHWC : GOPT_LAYOUT_NCHW);
        assert_model_agrees(
            model, &(Feed){model->main->inputs.at[0], parse_tensor("f32[1,3,16,16]{random 1}")}, 1, "");
    }
}

TEST(random_graphs_agree)
{
    bench = (struct Bench){0};
    for (int seed = 0; seed < random_graph_count(60); seed++) {
        print_message("seed %d\n", seed);
        RandomGraph graph = random_graph(seed, FORMAT_TEXT, 12, test_arena());
        LIST(Feed) feeds = {0};
        EACH (feed, graph.feeds)
            PUSH(test_arena(), feeds, (Feed){model_find(graph.model, feed->name)->producer, feed->tensor});
        assert_model_agrees(graph.model, feeds.at, feeds.count, NULL);
    }
    assert_true(bench.tally.kernels > 0 && bench.tally.convolutions > 0);
}

TEST(the_preferred_layout_follows_the_precision)
{
    const Model *model = unet((NetworkSize){1, 16, 1, true});
    for (Precision precision = PRECISION_FP32; precision <= PRECISION_BF16; precision++)
        EACH_NODE (node, optimized_for_cuda(model, precision, 0)->main)
            if (op_is(node->op, CONVOLVES))
                assert_int_equal(node_is_channels_last(node), precision != PRECISION_FP32);
}

RUN_TESTS(cmocka_unit_test(ops_agree_with_the_reference), cmocka_unit_test(products_agree_in_half_precision),
          cmocka_unit_test(halves_round_as_the_tensors_do),
          cmocka_unit_test(tensors_stay_on_the_device_and_steady_runs_are_one_graph),
          cmocka_unit_test(a_session_may_move_between_threads),
          cmocka_unit_test(the_arena_holds_only_what_is_live),
          cmocka_unit_test(an_op_without_a_kernel_runs_on_the_cpu_between_two_graphs),
          cmocka_unit_test(sizes_worked_out_in_floats_stay_on_the_host),
          cmocka_unit_test(what_the_host_decides_is_never_replayed_stale),
          cmocka_unit_test(a_variable_goes_on_from_run_to_run),
          cmocka_unit_test(an_observer_sees_and_may_change_the_elements),
          cmocka_unit_test(engines_are_chosen_by_timing_on_request),
          cmocka_unit_test(without_an_engine_a_convolution_is_unfused_or_left_to_the_cpu),
          cmocka_unit_test(any_call_may_fail),
          cmocka_unit_test(a_run_that_does_not_fit_leaves_the_session_usable),
          cmocka_unit_test(the_verifier_runs_on_the_device_with_its_precision),
          cmocka_unit_test(whole_networks_run_in_both_layouts), cmocka_unit_test(random_graphs_agree),
          cmocka_unit_test(the_preferred_layout_follows_the_precision))

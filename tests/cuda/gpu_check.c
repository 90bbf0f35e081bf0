/* What only a GPU can check. gpu-check.sh runs it, with a folder for the cost graphs and traces that it
 * writes. */
#include "cuda/cases.h"
#include "cuda/networks.h"
#include "graph/census.h"
#include "graph/fused.h"
#include "graphopt/profile.h"
#include "profiler/race.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const DeviceCalls *real;
static const char *folder;
static int replays;
static double event_seconds;

/* Of scale. In fp32 an engine may be a Winograd or Fourier one. */
static const double tolerances[] = {
    [PRECISION_FP32] = 5e-5, [PRECISION_TF32] = 3e-3, [PRECISION_FP16] = 3e-3, [PRECISION_BF16] = 2e-2};

static Status count_replay(Device *device, void *graph, Error *err)
{
    replays++;
    return real->replay(device, graph, err);
}

static void check_and_replay(Precision precision, const char *const *cases, double tolerance)
{
    DeviceCalls calls = *real;
    calls.replay = count_replay;
    for (; *cases; cases++) {
        replays = 0;
        check_cases_on((CudaSettings){precision, &calls}, (const char *[]){*cases, NULL}, true, tolerance);
        assert_true(replays > 0);
    }
}

TEST(our_kernels_agree_with_the_reference)
{
    check_and_replay(PRECISION_FP32, kernel_cases, ROUNDING);
    check_special_values_on((CudaSettings){PRECISION_FP32});
    check_cases_on((CudaSettings){PRECISION_FP32}, cases_for_the_cpu, false, ROUNDING);
}

TEST(products_agree_in_every_precision)
{
    for (Precision precision = PRECISION_FP32; precision <= PRECISION_BF16; precision++)
        check_and_replay(precision, product_cases, tolerances[precision]);
}

TEST(products_agree_with_engines_chosen_by_timing)
{
    setenv("GRAPHOPT_CUDA_ENGINES", "timing", true);
    check_and_replay(PRECISION_FP32, product_cases, tolerances[PRECISION_FP32]);
    unsetenv("GRAPHOPT_CUDA_ENGINES");
}

/* It is asked to, but only its slowest engine promises that. */
TEST(a_relu_that_cudnn_fuses_passes_nan_and_infinity_on)
{
    static const char *const cases[] = {
        "y = FusedConv(#[2,4,5,5], #[4,4,3,3], f32[4]{nan, inf, -inf, 1}) activation=Relu",
        "y = FusedConv(#[2,5,5,4], #[4,4,3,3], f32[4]{nan, inf, -inf, 1}) activation=Relu layout=nhwc", NULL};
    for (Precision precision = PRECISION_FP32; precision <= PRECISION_TF32; precision++)
        check_and_replay(precision, cases, tolerances[precision]);
}

static gopt_run_options on_cuda(Precision precision)
{
    return (gopt_run_options){sizeof(gopt_run_options), "cuda", .precision = precision_names[precision]};
}

static const Profile *profile_on(const Model *model, const DeviceCalls *calls)
{
    gopt_run_options options = on_cuda(PRECISION_FP32);
    CudaSettings settings = {PRECISION_FP32, calls};
    Race race = {.iterations = 5};
    Profile *profile;
    assert_ok(run_options_read(&race.options, &options, &err));
    race.options.session.accelerator_settings = &settings;
    assert_ok(race_run(&profile, &model, 1, &race, test_arena(), &err));
    assert_int_equal(profile->dropped_records, 0);
    return profile;
}

static int count_nodes_with_kernels(const Profile *profile, Op op)
{
    int count = 0;
    EACH (cost, profile->nodes) {
        bool found = false;
        EACH (track, profile->tracks)
            EACH (span, track->spans)
                found |= strcmp(span->node, (*cost)->name) == 0 && strcmp(span->category, "Kernel") == 0;
        count += found && unfused((*cost)->node).op == op && (*cost)->time.median > 0;
    }
    return count;
}

static void assert_verified(const Model *original, const Model *optimized, Precision precision)
{
    gopt_run_options options = on_cuda(precision);
    gopt_verification *verification;
    assert_ok(gopt_verify(&verification, original, optimized, NULL, &options, NULL, &err));
    assert_int_equal(verification->coverage,
                     GOPT_COVERED_FULLY); /* so the reference did not have to decide */
    gopt_verification_free(verification);
}

/* Between two channels-last convolutions that become channels-first, none of these needs a transpose. */
TEST(cost_graphs_show_only_the_outer_transposes)
{
    static const char *const middles[] = {"m = Relu(a)",
                                          "m = BiasAdd(a, #[8])",
                                          "m = Mul(a, #[8])",
                                          "m = Concat(a, a, 1)",
                                          "m, n = Split(a, 2)",
                                          "m = Pad(a, [0,1,2,0, 0,3,4,0])",
                                          "m = Crop(a, [0,1,2,0], [-1,4,4,-1])",
                                          "m = Reverse(a, [1,2])",
                                          "m = StridedSlice(a, [0,0,0,0], [2,9,9,8], [1,2,2,1])",
                                          "m = ReduceSum(a, [1]) keep_dims=1",
                                          "m = MaxPool(a, [1,2,2,1], [1,2,2,1]) layout=nhwc",
                                          "c = Less(a, 0.0); e = Neg(a); m = Where(c, a, e)"};
    for (int i = 0; i < COUNT_OF(middles); i++) {
        print_message("%s\n", middles[i]);
        const Model *original = parse_model(with_random_tensors(
            arena_printf(test_arena(),
                         "x = Input : f32[2,16,16,3]; a = Conv(x, #[3,3,3,8]) layout=nhwc filter=hwio; %s;"
                         "y = Conv(m, #[1,1,8,4]) layout=nhwc filter=hwio",
                         middles[i])));
        const Model *model = optimized_for_cuda(original, PRECISION_FP32, GOPT_LAYOUT_NCHW);
        assert_int_equal(model_transposes(model, test_arena()).count, 2);
        assert_verified(original, model, PRECISION_FP32);
        const Profile *profile = profile_on(model, NULL);
        assert_int_equal(count_nodes_with_kernels(profile, OP_TRANSPOSE), 2);
        assert_int_equal(count_nodes_with_kernels(profile, OP_CONV), 2);
    }
}

static Status upload_and_start(Device *device, void *to, const void *from, int64_t bytes, Error *err)
{
    TRY(real->upload(device, to, from, bytes, err));
    return real->start_timer(device, err);
}

static Status stop_and_download(Device *device, void *to, const void *from, int64_t bytes, Error *err)
{
    TRY(real->stop_timer(device, &event_seconds, err));
    return real->download(device, to, from, bytes, err);
}

/* The layers are long enough that the host keeps ahead, and the device never idles. */
TEST(node_times_sum_to_the_time_between_two_events)
{
    Text text = {test_arena()};
    text_printf(&text, "v0 = Input : f32[32,128,56,56]");
    for (int i = 1; i <= 12; i++)
        text_printf(&text, "; v%d = FusedConv(v%d, #[128,128,3,3]) pads=[1,1,1,1] activation=Tanh", i, i - 1);
    DeviceCalls calls = *real;
    calls.upload = upload_and_start;
    calls.download = stop_and_download;
    double sum = 0;
    const Profile *profile = profile_on(parse_model(with_random_tensors(text.chars)), &calls);
    EACH (cost, profile->nodes)
        sum += (*cost)->time.median;
    print_message("nodes %.3f ms, events %.3f ms\n", 1e3 * sum, 1e3 * event_seconds);
    assert_true(fabs(sum - event_seconds) < 0.05 * event_seconds);
}

static void assert_agrees_with_the_cpu(const Model *model)
{
    gopt_run_options options = on_cuda(PRECISION_FP32);
    gopt_results *results[2];
    gopt_inputs *inputs = NULL;
    const Type *type = node_result(model->main->inputs.at[0], 0)->declared;
    assert_ok(gopt_inputs_new(&inputs, &err));
    assert_ok(gopt_inputs_add_shape(inputs, "v0", type->dims, type->rank, &err));
    assert_ok(gopt_run(&results[0], model, inputs, &options, &err));
    assert_ok(gopt_run(&results[1], model, inputs, NULL, &err));
    Type flat = TYPE_OF(DT_F32, (Dim)(results[1]->outputs[0]->bytes / sizeof(float)));
    assert_tensors_close(&(Tensor){flat, (void *)results[0]->outputs[0]->data},
                         &(Tensor){flat, (void *)results[1]->outputs[0]->data}, 2e-4);
    gopt_results_free(results[0]);
    gopt_results_free(results[1]);
    gopt_inputs_free(inputs);
}

static void time_and_profile(const char *name, const Model *model, Precision precision, const char *layout)
{
    gopt_run_options options = on_cuda(precision);
    gopt_timing *timing;
    gopt_profile *profile;
    assert_ok(gopt_time_model(&timing, model, NULL, &options, 50, &err));
    print_message("graphopt %-8s %s %s %9.3f ms\n", name, layout, options.precision, 1e3 * timing->median);
    gopt_timing_free(timing);
    assert_ok(gopt_profile_model(&profile, model, NULL, &options,
                                 &(gopt_profile_options){sizeof(gopt_profile_options), 5}, &err));
    const char *stem = arena_printf(test_arena(), "%s/%s-%s-%s", folder, name, layout, options.precision);
    assert_ok(
        gopt_profile_save(profile, GOPT_FILE_TRACE, arena_printf(test_arena(), "%s.trace.json", stem), &err));
    assert_ok(
        gopt_profile_save(profile, GOPT_FILE_COST_GRAPH, arena_printf(test_arena(), "%s.pbtxt", stem), &err));
    gopt_profile_free(profile);
}

static void check_network(const char *name, const Model *original)
{
    for (int last = 0; last < 2; last++) {
        const Model *model =
            optimized_for_cuda(original, PRECISION_FP32, last ? GOPT_LAYOUT_NHWC : GOPT_LAYOUT_NCHW);
        assert_agrees_with_the_cpu(model);
        for (Precision precision = PRECISION_FP32; precision <= PRECISION_BF16; precision++) {
            assert_verified(original, model, precision);
            time_and_profile(name, model, precision, last ? "nhwc" : "nchw");
        }
    }
}

/* peer.py has the same sizes. */
TEST(resnet50_runs_in_both_layouts)
{
    check_network("resnet50", resnet50((NetworkSize){8, 224, 64, true}));
}

TEST(unet_runs_in_both_layouts)
{
    check_network("unet", unet((NetworkSize){8, 256, 32, true}));
}

int main(int count, char **words)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(our_kernels_agree_with_the_reference),
                                       cmocka_unit_test(products_agree_in_every_precision),
                                       cmocka_unit_test(products_agree_with_engines_chosen_by_timing),
                                       cmocka_unit_test(a_relu_that_cudnn_fuses_passes_nan_and_infinity_on),
                                       cmocka_unit_test(cost_graphs_show_only_the_outer_transposes),
                                       cmocka_unit_test(node_times_sum_to_the_time_between_two_events),
                                       cmocka_unit_test(resnet50_runs_in_both_layouts),
                                       cmocka_unit_test(unet_runs_in_both_layouts)};
    Error err;
    folder = count > 1 ? words[1] : ".";
    if (cuda_load(&real, test_arena(), &err) == GOPT_OK)
        return cmocka_run_group_tests(tests, NULL, free_test_memory) != 0;
    (void)fprintf(stderr, "Nothing was checked: %s\n", err.message);
    return GOPT_UNSUPPORTED;
}

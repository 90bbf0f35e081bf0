/* The real cuDNN plans each convolution for an H100, from that card's published properties in h100.json.
 * With model files as arguments, it plans theirs instead. */
#include "cuda/cases.h"
#include "cuda/double.h"
#include "cuda/networks.h"
#include "cuda/spy.h"
#include "executor/backends/backends.h"
#include "executor/cuda/module/module.h"

#include <glob.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static Dnn dnn;
static int planned, refused;
static char **files;

/* What cuDNN is told must mean what the double computes, which is held against the reference. */
static void assert_described_rightly(const Convolution *convolution, void *plan)
{
    _Alignas(256) static float tensors[MAX_ADDRESSES][SPY_ELEMENTS], expected[SPY_ELEMENTS];
    Addresses data;
    for (int i = 0; i < MAX_ADDRESSES; i++) {
        for (int j = 0; j < SPY_ELEMENTS; j++)
            tensors[i][j] = (float)((j * j + j) / (i + 2) % 13 - 6);
        data.at[i] = tensors[i];
    }
    memcpy(expected, tensors[CONVOLVED], sizeof expected);
    assert_ok(dnn_convolve(&dnn, plan, &data, &err));
    data.at[CONVOLVED] = expected;
    convolve_plainly(convolution, &data);
    Type type = TYPE_OF(DT_F32, SPY_ELEMENTS);
    assert_tensors_close(&(Tensor){type, tensors[CONVOLVED]}, &(Tensor){type, expected}, 0);
}

static Status ask_cudnn(const Convolution *convolution, int wanted, Engines *out, Error *err)
{
    Status status = dnn_find_engines(&dnn, convolution, wanted, out, err);
    planned += out->count > 0;
    refused += out->count == 0;
    if (spy.interprets && out->count > 0)
        assert_described_rightly(convolution, out->at[0].plan);
    return status;
}

static cudnnStatus_t describe_h100(void)
{
    json_t *properties = json_load_file(SOURCE_DIR "/tests/cuda/h100.json", 0, NULL);
    char *text = json_dumps(properties, JSON_COMPACT);
    cudnnStatus_t status =
        text ? cudnnBackendCreateDescriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR, &dnn.properties)
             : CUDNN_STATUS_BAD_PARAM;
    if (!status)
        status = cudnnBackendSetAttribute(dnn.properties, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION,
                                          CUDNN_TYPE_CHAR, (int64_t)strlen(text), text);
    free(text);
    json_decref(properties);
    return status ? status : cudnnBackendFinalize(dnn.properties);
}

static CudaRunner *open_for_planning(const Model *model, Precision precision)
{
    CudaRunner *cuda;
    bench = (struct Bench){.computes_nothing = true, .find_engines = ask_cudnn};
    planned = refused = 0;
    assert_ok(cuda_runner_open(&cuda, model, (CudaSettings){precision, &double_calls, true}, &err));
    return cuda;
}

static void close_planned(CudaRunner *cuda)
{
    assert_null(strstr(cuda->left_to_cpu.chars, "Conv"));
    cuda_runner_close(cuda);
    dnn_forget_plans(&dnn);
}

/* Gives what the device was asked for. */
static struct Tally assert_planned(const Model *model, Precision precision)
{
    CudaRunner *cuda = open_for_planning(model, precision);
    assert_ok(run_on_any_inputs(&(Feeds){0}, cuda->runner.session, model, NULL, test_arena(), &err));
    print_message("%s: %d convolutions, %d of them fused; %d plans, %d refused; on the CPU: %s\n",
                  precision_names[precision], bench.tally.convolutions, bench.tally.fused, planned, refused,
                  cuda->left_to_cpu.chars);
    close_planned(cuda);
    return bench.tally;
}

TEST(every_case_is_planned_in_every_precision)
{
    for (const char *const *line = product_cases; *line; line++) {
        if (!strstr(*line, "Conv"))
            continue;
        print_message("%s\n", *line);
        const Model *model = parse_model(with_random_tensors(*line));
        for (Precision precision = PRECISION_FP32; precision <= PRECISION_BF16; precision++) {
            spy.interprets = precision == PRECISION_FP32;
            assert_int_equal(assert_planned(model, precision).convolutions, 1);
        }
    }
}

static void assert_planned_every_way(const Model *original, int convolutions, int fused)
{
    for (int i = 0; i < 2; i++) {
        const Model *model =
            optimized_for_cuda(original, PRECISION_FP32, i ? GOPT_LAYOUT_NHWC : GOPT_LAYOUT_NCHW);
        for (Precision precision = PRECISION_FP32; precision <= PRECISION_BF16; precision++) {
            struct Tally tally = assert_planned(model, precision);
            if (convolutions > 0) {
                assert_int_equal(tally.convolutions, convolutions);
                assert_int_equal(tally.fused, precision <= PRECISION_TF32 ? fused : 0);
            }
        }
    }
}

TEST(whole_networks_are_planned_in_both_layouts)
{
    assert_planned_every_way(resnet50((NetworkSize){1, 224, 64}), 53, 53);
    assert_planned_every_way(unet((NetworkSize){1, 256, 32}), 23, 19);
}

/* Some need an axis or a size fed, and stop after their convolutions when it is made up. */
TEST(the_repositorys_models_are_planned)
{
    glob_t found;
    assert_int_equal(glob(SOURCE_DIR "/{examples/*.onnx,tests/data/grappler/*.pb}", GLOB_BRACE, NULL, &found),
                     0);
    for (char **path = found.gl_pathv; *path; path++) {
        Model *model;
        print_message("%s\n", *path);
        assert_ok(gopt_model_load(&model, *path, &err));
        CudaRunner *cuda = open_for_planning(keep_model(model), PRECISION_FP32);
        Status status =
            run_on_any_inputs(&(Feeds){0}, cuda->runner.session, model, NULL, test_arena(), &(Error){""});
        assert_true(status != GOPT_DEVICE_FAILED && planned >= 2 && refused == 0);
        close_planned(cuda);
    }
    globfree(&found);
}

static const Convolution three_by_three = {
    CONVOLVE_FORWARD, PRECISION_FP32, true, 2, 1, 64, 64, 1, {{56, 56, 3, 1, 1, 1}, {56, 56, 3, 1, 1, 1}}};

TEST(cudnn_does_check_the_shapes)
{
    Convolution wrong = three_by_three;
    wrong.axis[1].output = 55;
    assert_fails(dnn_find_engines(&dnn, &wrong, 1, &(Engines){0}, &err), GOPT_DEVICE_FAILED,
                 "CUDNN_STATUS_BAD_PARAM");
}

static unsigned notes_of_engines(Direction direction, Precision precision)
{
    Convolution convolution = three_by_three;
    convolution.direction = direction;
    convolution.precision = precision;
    convolution.batch = 8;
    Engines engines;
    spy.notes = 0;
    assert_ok(dnn_find_engines(&dnn, &convolution, MAX_ENGINES, &engines, &err));
    assert_true(engines.count > 1);
    dnn_forget_plans(&dnn);
    return spy.notes;
}

TEST(engines_give_the_same_bits_each_time_and_strict_ones_use_no_tensor_cores)
{
    for (Direction direction = CONVOLVE_FORWARD; direction <= CONVOLVE_TO_FILTER; direction++) {
        for (Precision precision = PRECISION_FP32; precision <= PRECISION_BF16; precision++) {
            unsigned notes = notes_of_engines(direction, precision);
            assert_int_equal(notes >> CUDNN_NUMERICAL_NOTE_TENSOR_CORE & 1, precision != PRECISION_FP32);
            assert_false(notes >> CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC & 1);
            assert_false(notes >> CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION & 1);
        }
    }
}

/* The heuristics have few engines for it, so it is quickly planned. */
static const Convolution depthwise = {
    CONVOLVE_FORWARD, PRECISION_TF32, true, 2, 1, 8, 8, 8, {{8, 8, 3, 1, 1, 1}, {8, 8, 3, 1, 1, 1}}, 1, 1, 1};

static Status plan_and_execute(Error *err)
{
    _Alignas(256) static char memory[256];
    Engines engines;
    TRY(dnn_find_engines(&dnn, &depthwise, 1, &engines, err));
    assert_int_equal(engines.count, 1);
    return dnn_convolve(&dnn, engines.at[0].plan, &(Addresses){{memory, memory, memory, memory, memory}},
                        err);
}

/* Neither may pass for the lack of an engine, which would leave the convolution to the CPU. */
TEST(no_memory_and_a_missing_library_are_reported_from_any_call)
{
    static const cudnnStatus_t failures[] = {CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED,
                                             CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE};
    spy = (struct Spy){0};
    assert_ok(plan_and_execute(&err));
    dnn_forget_plans(&dnn);
    for (int i = 0, calls = spy.calls; i < 2 * calls; i++) {
        spy = (struct Spy){i / 2 + 1, failures[i % 2]};
        assert_fails(plan_and_execute(&err), GOPT_DEVICE_FAILED, cudnnGetErrorString(spy.failure));
        dnn_forget_plans(&dnn);
        assert_int_equal(spy.held, 0);
    }
}

TEST(an_engine_that_does_not_compile_is_passed_over)
{
    spy = (struct Spy){0};
    assert_ok(plan_and_execute(&err));
    spy = (struct Spy){spy.plan_call, CUDNN_STATUS_INTERNAL_ERROR_COMPILATION_FAILED};
    assert_ok(plan_and_execute(&err));
    assert_true(spy.plan_call > spy.failing_call);
    dnn_forget_plans(&dnn);
}

TEST(the_files_are_planned)
{
    for (; *files; files++) {
        Model *model;
        print_message("%s\n", *files);
        assert_ok(gopt_model_load(&model, *files, &err));
        assert_planned_every_way(keep_model(model), 0, 0);
    }
}

int main(int count, char **words)
{
    const struct CMUnitTest own[] =
        {cmocka_unit_test(every_case_is_planned_in_every_precision),
         cmocka_unit_test(whole_networks_are_planned_in_both_layouts),
         cmocka_unit_test(the_repositorys_models_are_planned),
         cmocka_unit_test(cudnn_does_check_the_shapes),
         cmocka_unit_test(engines_give_the_same_bits_each_time_and_strict_ones_use_no_tensor_cores),
         cmocka_unit_test(no_memory_and_a_missing_library_are_reported_from_any_call),
         cmocka_unit_test(an_engine_that_does_not_compile_is_passed_over)},
                            given[] = {cmocka_unit_test(the_files_are_planned)};
    files = words + 1;
    cudnnStatus_t status = describe_h100();
    if (status) {
        /* Some releases link the driver's library, and so plan nothing without it. */
        print_message("cuDNN %zu does not plan here: %s\n", cudnnGetVersion(), cudnnGetErrorString(status));
        return status == CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED ? SKIPPED : 1;
    }
    return count > 1 ? cmocka_run_group_tests(given, NULL, free_test_memory)
                     : cmocka_run_group_tests(own, NULL, free_test_memory);
}

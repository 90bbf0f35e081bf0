/* The greedy strategy gives Grappler's transposes and node names, as seen in the measured cost graph. */
#include "support/scratch_files.h"

#include "formats/npy.h"
#include "formats/protobuf/message.h"
#include "graphopt/graphopt.h"
#include "profiler/cost_graph.pb-c.h"

#define TO_NCHW "TransposeNHWCToNCHW-LayoutOptimizer"
#define TO_NHWC "TransposeNCHWToNHWC-LayoutOptimizer"

typedef struct {
    const char *file;
    const char *fetches[10];
    const char *fed, *value; /* an input beside the random image */
    int transposes;          /* 0: any number */
    const char *nodes[4];
    int convolutions; /* 0: two */
} Case;

static gopt_inputs *inputs_of(const Case *test)
{
    gopt_inputs *inputs;
    bool is_image = strcmp(test->file, "gradient") == 0;
    assert_ok(gopt_inputs_new(&inputs, &err));
    assert_ok(gopt_inputs_add_shape(inputs, "x:0", is_image ? (int64_t[]){1, 20, 20, 3} : (int64_t[]){1, 784},
                                    is_image ? 4 : 2, &err));
    if (test->fed) {
        assert_ok(npy_write(parse_tensor(test->value), scratch_path("fed.npy"), test_arena(), &err));
        assert_ok(gopt_inputs_add_file(inputs, test->fed, scratch_path("fed.npy"), &err));
    }
    return inputs;
}

static const Model *model_of(const Case *test)
{
    Model *whole, *model;
    size_t count = 0;
    while (test->fetches[count])
        count++;
    assert_ok(gopt_model_load(
        &whole, arena_printf(test_arena(), SOURCE_DIR "/tests/data/grappler/%s.pb", test->file), &err));
    assert_ok(gopt_model_fetch(&model, keep_model(whole), test->fetches, count, &err));
    return keep_model(model);
}

static const Costs__Graph *measured_costs(const Model *model, const gopt_inputs *inputs)
{
    gopt_profile *profile;
    ProtobufCMessage *costs;
    const char *path = scratch_path("costs.pb");
    assert_ok(gopt_profile_model(
        &profile, model, inputs, &(gopt_run_options){sizeof(gopt_run_options), .threads = 1},
        &(gopt_profile_options){sizeof(gopt_profile_options), .iterations = 1, .times_only = true}, &err));
    assert_ok(gopt_profile_save(profile, GOPT_FILE_COST_GRAPH, path, &err));
    gopt_profile_free(profile);
    assert_ok(message_unpack(&costs, &costs__graph__descriptor, file_content(path), test_arena(), &err));
    return (const Costs__Graph *)costs;
}

static void check_nodes(const Case *test, const Costs__Graph *costs)
{
    Text names = {.arena = test_arena()};
    int transposes = 0;
    for (size_t i = 0; i < costs->n_node; i++) {
        const char *name = costs->node[i]->name;
        transposes += path_ends_with(name, TO_NCHW) || path_ends_with(name, TO_NHWC);
        text_printf(&names, "<%s>", name);
    }
    if (test->transposes) {
        assert_int_equal(transposes, test->transposes);
        assert_contains(names.chars, "<Conv2D-0-" TO_NCHW ">");
    }
    for (int i = 0; test->nodes[i]; i++)
        assert_contains(names.chars, arena_printf(test_arena(), "<%s>", test->nodes[i]));
}

static void check_layouts(const Case *test, const Model *model)
{
    gopt_summary *summary;
    assert_ok(gopt_summarize(&summary, model, NULL, &err));
    assert_int_equal(summary->nchw_convolutions, test->convolutions ? test->convolutions : 2);
    assert_int_equal(summary->nhwc_convolutions, 0);
    gopt_summary_free(summary);
}

static void check_results(const Model *original, const Model *optimized, const gopt_inputs *inputs)
{
    gopt_results *want, *got;
    gopt_run_options options = {sizeof options, .threads = 1};
    assert_ok(gopt_run(&want, original, inputs, &options, &err));
    assert_ok(gopt_run(&got, optimized, inputs, &options, &err));
    assert_int_equal(got->output_count, want->output_count);
    for (size_t i = 0; i < want->output_count; i++) {
        const gopt_output *a = got->outputs[i], *b = want->outputs[i];
        assert_string_equal(a->name, b->name);
        assert_string_equal(a->type, b->type);
        Type flat = TYPE_OF(DT_F32, (Dim)(b->bytes / sizeof(float)));
        assert_tensors_close(tensor_view(test_arena(), flat, a->data),
                             tensor_view(test_arena(), flat, b->data), 1e-4);
    }
    gopt_results_free(want);
    gopt_results_free(got);
}

static void check(Case test)
{
    if (!test.fetches[0])
        test.fetches[0] = "Identity:0";
    const Model *model = model_of(&test);
    gopt_inputs *inputs = inputs_of(&test);
    gopt_optimize_options options = {sizeof options, "layout", .strategy = GOPT_STRATEGY_GREEDY,
                                     .layout = GOPT_LAYOUT_NCHW, .inputs = inputs};
    gopt_optimization *result;
    assert_ok(gopt_optimize(&result, model, &options, &err));
    check_nodes(&test, measured_costs(result->model, inputs));
    check_layouts(&test, result->model);
    check_results(model, result->model, inputs);
    gopt_optimization_free(result);
    gopt_inputs_free(inputs);
}

TEST(two_conv_layers)
{
    check((Case){"two-conv-layers", {"MaxPool_1:0"}, .transposes = 2});
}

TEST(split_with_a_fed_axis)
{
    check((Case){"split-with-non-const-axis",
                 {0},
                 "dim:0",
                 "i32[]{3}",
                 2,
                 {"add_2-0-0-" TO_NHWC, "split-0-DimMapNHWCToNCHW-LayoutOptimizer"}});
}

TEST(split_v_with_a_fed_axis)
{
    check((Case){"split-v-with-non-const-axis",
                 {"Sum:0"},
                 "dim:0",
                 "i32[]{3}",
                 2,
                 {"SplitV-0-0-" TO_NHWC, "SplitV-2-DimMapNHWCToNCHW-LayoutOptimizer"}});
}

TEST(concat_with_a_control_dependency)
{
    check((Case){"concat-with-control-dependency",
                 .transposes = 2,
                 {"concat-0-0-" TO_NHWC, "concat-2-LayoutOptimizer"}});
}

TEST(max_pool_with_fed_strides)
{
    check((Case){"max-pool-v2",
                 {0},
                 "strides:0",
                 "i32[4]{1, 3, 2, 1}",
                 2,
                 {"MaxPoolV2-0-0-" TO_NHWC, "MaxPoolV2-2-VecPermuteNHWCToNCHW-LayoutOptimizer",
                  "MaxPoolV2-1-LayoutOptimizer"}});
}

TEST(sum_along_the_channels)
{
    check((Case){"reduce-sum-along-c", .transposes = 1});
}

TEST(reverse_with_constant_axes)
{
    check((Case){"reverse-with-const-dims",
                 .transposes = 2,
                 {"ReverseV2-0-0-" TO_NHWC, "ReverseV2-1-LayoutOptimizer"}});
}

TEST(select_with_a_scalar_condition)
{
    check((Case){"select-scalar-condition", .transposes = 2, {"Select-0-0-" TO_NHWC}});
}

TEST(slice_with_a_fed_size)
{
    check((Case){"slice-with-non-const-size",
                 {0},
                 "size:0",
                 "i32[4]{1, 2, 3, 4}",
                 2,
                 {"Slice-0-0-" TO_NHWC, "Slice-2-VecPermuteNHWCToNCHW-LayoutOptimizer"}});
}

TEST(a_training_step)
{
    check((Case){"gradient",
                 {"Identity:0", "Identity_1:0", "Identity_2:0", "Identity_3:0", "Identity_4:0",
                  "Identity_5:0", "Identity_6:0", "Identity_7:0", "Identity_8:0"},
                 .nodes = {"conv2d/Conv2D-0-" TO_NCHW},
                 .convolutions = 5});
}

RUN_TESTS(cmocka_unit_test(two_conv_layers), cmocka_unit_test(split_with_a_fed_axis),
          cmocka_unit_test(split_v_with_a_fed_axis), cmocka_unit_test(concat_with_a_control_dependency),
          cmocka_unit_test(max_pool_with_fed_strides), cmocka_unit_test(sum_along_the_channels),
          cmocka_unit_test(reverse_with_constant_axes), cmocka_unit_test(select_with_a_scalar_condition),
          cmocka_unit_test(slice_with_a_fed_size), cmocka_unit_test(a_training_step))

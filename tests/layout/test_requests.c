/* What the user can ask of the layout pass, and what it tells. */
#include "support/layouts.h"

#include "formats/formats.h"
#include "graphopt/profile.h"

#define INPUT "x = Input : f32[2,3,4,5]; "
#define WRAPPED                                                                                              \
    INPUT "t = Transpose(x, [0,3,1,2]); c = Conv(t, f32[6,5,1,1]{random 1}); u = Transpose(c, [0,2,3,1])\n"  \
          "r = Relu(u); y = Neg(r)"
#define CONV "Conv.nchw(Transpose(x, [0,3,1,2]), f32[6,5,1,1])"
#define PLAIN_CONV "Conv.nchw(x, f32[6,5,1,1])"
#define NHWC_CONV "Conv(x, f32[1,1,5,6]{random 1}) layout=nhwc filter=hwio groups=0 spatial=2"

#define ASKING(...)                                                                                          \
    ((gopt_optimize_options){.requests = (gopt_layout_request[]){__VA_ARGS__},                               \
                             .request_count = COUNT_OF(((gopt_layout_request[]){__VA_ARGS__}))})

static void assert_gives(const Model *model, gopt_optimize_options options, const char *expected)
{
    assert_string_equal(formulas(laid_out(model, options)->model->main), expected);
}

static void assert_declines(const Model *model, gopt_optimize_options options, Status status,
                            const char *part)
{
    gopt_optimization *result;
    assert_fails(run_layout(&result, model, options, test_arena(), &err), status, part);
}

static const Model *from_file(const char *text, const char *name)
{
    Model *model;
    assert_ok(model_write(parse_model(text), scratch_path(name), &err));
    assert_ok(model_read(&model, scratch_path(name), &err));
    return keep_model(model);
}

TEST(the_interface_changes_on_request)
{
    const Model *model = parse_model(WRAPPED);
    gopt_layout_request input = {GOPT_ROLE_INPUT, GOPT_LAYOUT_NCHW},
                        output = {GOPT_ROLE_OUTPUT, GOPT_LAYOUT_BEST, "y"};
    assert_gives(model, ASKING(input), "Neg(Relu(Transpose(" PLAIN_CONV ", [0,2,3,1])))");
    assert_gives(model, ASKING(output), "Neg(Relu(" CONV "))");
    assert_gives(model, ASKING({GOPT_ROLE_INPUT, GOPT_LAYOUT_NHWC, "x"}, input, output),
                 "Neg(Relu(" CONV "))");

    const gopt_optimization *both = laid_out(model, ASKING({GOPT_ROLE_INPUT, GOPT_LAYOUT_BEST}, output));
    assert_string_equal(formulas(both->model->main), "Neg(Relu(" PLAIN_CONV "))");
    assert_int_equal(both->change_count, 2);
    assert_string_equal(both->changes[0]->name, "x");
    assert_string_equal(both->changes[1]->name, "y");
    assert_memory_equal(both->changes[1]->perm, ((int64_t[]){0, 3, 1, 2}), 4 * sizeof(int64_t));
    assert_string_equal(type_text(&model_find(both->model, "x")->fact.type).chars, "f32[2,5,3,4]");
}

TEST(an_output_takes_a_layout_even_at_a_cost)
{
    assert_gives(parse_model(INPUT "y = " NHWC_CONV), ASKING({GOPT_ROLE_OUTPUT, GOPT_LAYOUT_NCHW}),
                 "Transpose(Conv.nhwc.spatial=2(x, f32[1,1,5,6]), [0,3,1,2])");
}

TEST(a_changed_interface_is_traced_with_the_original_inputs)
{
    gopt_inputs *inputs;
    gopt_profile *profile;
    const gopt_optimization *result =
        laid_out(parse_model(WRAPPED), ASKING({GOPT_ROLE_INPUT, GOPT_LAYOUT_NCHW}));
    assert_ok(gopt_inputs_new(&inputs, &err));
    assert_ok(gopt_inputs_add_shape(inputs, "x", (int64_t[]){2, 3, 4, 5}, 4, &err));
    assert_ok(gopt_profile_model(
        &profile, result->model, inputs, NULL,
        &(gopt_profile_options){sizeof(gopt_profile_options), .iterations = 1, .times_only = true}, &err));
    assert_ok(gopt_profile_save(profile, GOPT_FILE_TRACE, scratch_path("trace.json"), &err));
    gopt_profile_free(profile);
    gopt_inputs_free(inputs);
}

TEST(what_has_no_layout_keeps_it_unless_named)
{
    const Model *flat = parse_model(INPUT "y = Relu(x)"), *passed = parse_model(WRAPPED "; return x, y");
    assert_int_equal(laid_out(flat, ASKING({GOPT_ROLE_INPUT, GOPT_LAYOUT_NCHW}))->change_count, 0);
    assert_int_equal(laid_out(passed, ASKING({GOPT_ROLE_INPUT, GOPT_LAYOUT_NCHW}))->change_count, 0);
    assert_declines(flat, ASKING({GOPT_ROLE_INPUT, GOPT_LAYOUT_NCHW, "x"}), GOPT_USAGE, "'x' has no layout");
    assert_declines(flat, ASKING({GOPT_ROLE_OUTPUT, GOPT_LAYOUT_NCHW, "x"}), GOPT_USAGE,
                    "there is no output 'x'");
    assert_declines(passed, ASKING({GOPT_ROLE_OUTPUT, GOPT_LAYOUT_NCHW, "x"}), GOPT_UNSUPPORTED,
                    "both an input and an output");
}

TEST(a_pin_keeps_or_sets_a_tensors_layout)
{
    const Model *model = parse_model(WRAPPED);
    gopt_layout_request output = {GOPT_ROLE_OUTPUT, GOPT_LAYOUT_NCHW};
    assert_gives(model, ASKING({GOPT_ROLE_PIN, GOPT_LAYOUT_KEEP, "r"}, output),
                 "Transpose(Neg(Relu(Transpose(" CONV ", [0,2,3,1]))), [0,3,1,2])");
    assert_gives(model, ASKING({GOPT_ROLE_PIN, GOPT_LAYOUT_NCHW, "r"}),
                 "Neg(Transpose(Relu(" CONV "), [0,2,3,1]))");
    assert_declines(model, ASKING({GOPT_ROLE_PIN, GOPT_LAYOUT_NHWC, "c"}), GOPT_UNSUPPORTED,
                    "cannot pin 'c'");
    assert_declines(model, ASKING({GOPT_ROLE_PIN, GOPT_LAYOUT_KEEP, "z"}), GOPT_USAGE,
                    "there is no tensor 'z'");
}

TEST(a_device_and_a_format_keep_a_layout_that_they_run)
{
    gopt_optimize_options nchw = {.layout = GOPT_LAYOUT_NCHW};
    const char *on_cpu = formulas(
        laid_out(from_file(INPUT "y = " NHWC_CONV " on \"/job:a/device:CPU:0\"", "a.pb"), nchw)->model->main);
    const char *on_gpu = formulas(
        laid_out(from_file(INPUT "y = " NHWC_CONV " on \"/job:cpu/gpu:0\"", "b.pb"), nchw)->model->main);
    assert_string_equal(on_cpu, "Conv.nhwc.spatial=2(x, f32[1,1,5,6])");
    assert_contains(on_gpu, "Transpose(Conv.nchw.spatial=2(Transpose(x, ");
    assert_declines(from_file(WRAPPED, "c.onnx"), (gopt_optimize_options){.layout = GOPT_LAYOUT_NHWC},
                    GOPT_UNSUPPORTED, "ONNX has no NHWC convolutions");
}

TEST(each_transpose_is_explained)
{
    const gopt_optimization *result = laid_out(parse_model(WRAPPED), (gopt_optimize_options){0});
    assert_true(result->optimal);
    assert_int_equal(result->reason_count, 2);
    assert_string_equal(result->reasons[0]->node, "t");
    assert_int_equal(result->reasons[0]->bytes, 480);
    assert_string_equal(result->reasons[0]->upstream, "input 'x', which is the model's interface");
    assert_string_equal(result->reasons[0]->downstream, "node 'c' (Conv), which takes NCHW");
    assert_int_equal(result->reasons[1]->bytes, 576);
    assert_string_equal(result->reasons[1]->downstream, "output 'y', which is the model's interface");

    result = laid_out(parse_model(INPUT "t = Transpose(x); y = Opaque(t) kind=Odd : f32[2]"),
                      (gopt_optimize_options){0});
    assert_string_equal(result->reasons[0]->downstream, "node 'y' (Odd), which graphopt does not know");

    static const char *const readers[] = {"s = Size(t); y = Opaque(t) kind=Odd : f32[2]; return s, y",
                                          "y = Opaque(t) kind=Odd : f32[2]; s = Size(t); return s, y"};
    for (int i = 0; i < COUNT_OF(readers); i++) {
        result = laid_out(parse_model(arena_printf(test_arena(), INPUT "t = Transpose(x); %s", readers[i])),
                          (gopt_optimize_options){0});
        assert_string_equal(result->reasons[0]->downstream, "node 'y' (Odd), which graphopt does not know");
    }
}

TEST(a_long_dead_chain_of_transposes_needs_no_deep_stack)
{
    Text text = {.arena = test_arena()};
    text_printf(&text, INPUT "t0 = Transpose(x); y = Opaque(t0) kind=Odd : f32[2]\n");
    for (int i = 0; i < 100000; i++)
        text_printf(&text, "t%d = Transpose(t%d)\n", i + 1, i);
    text_printf(&text, "return y");
    assert_int_equal(laid_out(parse_model(text.chars), (gopt_optimize_options){0})->reason_count, 1);
}

TEST(greedy_names_its_nodes_as_grappler_does)
{
    const Model *model =
        from_file(INPUT "axis = Input(i32[]{3}) : i32[]; Conv2D = " NHWC_CONV "\n"
                        "a, b = Split(Conv2D, axis) @split; concat = Concat(a, b, i32[]{3}); y = Neg(concat)",
                  "d.pb");
    const gopt_optimization *result = laid_out(
        model, (gopt_optimize_options){.strategy = GOPT_STRATEGY_GREEDY, .layout = GOPT_LAYOUT_NCHW});
    static const char *const names[] = {
        "Conv2D-0-TransposeNHWCToNCHW-LayoutOptimizer", "split-0-DimMapNHWCToNCHW-LayoutOptimizer",
        "concat-2-LayoutOptimizer", "concat-0-0-TransposeNCHWToNHWC-LayoutOptimizer"};
    for (int i = 0; i < COUNT_OF(names); i++)
        assert_contains(model_print(result->model, test_arena(), PRINT_BARE), names[i]);
    assert_false(result->optimal);
}

TEST(a_pinned_input_keeps_its_layout)
{
    const Model *model = parse_model(WRAPPED);
    assert_contains(formulas(laid_out(model, ASKING({GOPT_ROLE_PIN, GOPT_LAYOUT_KEEP, "x"},
                                                    {GOPT_ROLE_INPUT, GOPT_LAYOUT_NCHW}))
                                 ->model->main),
                    CONV);
    assert_declines(model,
                    ASKING({GOPT_ROLE_PIN, GOPT_LAYOUT_KEEP, "x"}, {GOPT_ROLE_INPUT, GOPT_LAYOUT_NCHW, "x"}),
                    GOPT_UNSUPPORTED, "is pinned");
}

TEST(a_second_run_of_the_pipeline_finds_nothing_in_the_file)
{
    static const char sums[] =
        INPUT "m = ReduceSum(x, [3]); t = Transpose(x, [0,3,1,2]); a = Cos(t); b = Sin(t)\n"
              "n = ReduceSum(a, [1]); p = ReduceSum(b, [1]); y = Mul(m, n); z = Add(y, p)";
    static const char *const files[][2] = {
        {"sums.pb", sums},
        {"sums.onnx", sums},
        {"spelled.onnx",
         "x = Input : f32[1,2,6]; c = Conv(x, f32[2,2,3]{random 1}) spatial=1; y = Reshape(c, [4,2])"},
    };
    for (int i = 0; i < COUNT_OF(files); i++) {
        const Model *model = from_file(files[i][1], files[i][0]);
        for (int run = 0; run < 2; run++) {
            gopt_optimization *result;
            Model *written;
            assert_ok(
                gopt_optimize(&result, model, &(gopt_optimize_options){sizeof(gopt_optimize_options)}, &err));
            assert_int_equal(result->model->made_by == NULL, run);
            assert_ok(model_write(result->model, scratch_path(files[i][0]), &err));
            gopt_optimization_free(result);
            assert_ok(model_read(&written, scratch_path(files[i][0]), &err));
            model = keep_model(written);
        }
    }
}

RUN_TESTS(cmocka_unit_test(a_pinned_input_keeps_its_layout),
          cmocka_unit_test(a_second_run_of_the_pipeline_finds_nothing_in_the_file),
          cmocka_unit_test(the_interface_changes_on_request),
          cmocka_unit_test(an_output_takes_a_layout_even_at_a_cost),
          cmocka_unit_test(a_changed_interface_is_traced_with_the_original_inputs),
          cmocka_unit_test(what_has_no_layout_keeps_it_unless_named),
          cmocka_unit_test(a_pin_keeps_or_sets_a_tensors_layout),
          cmocka_unit_test(a_device_and_a_format_keep_a_layout_that_they_run),
          cmocka_unit_test(each_transpose_is_explained),
          cmocka_unit_test(a_long_dead_chain_of_transposes_needs_no_deep_stack),
          cmocka_unit_test(greedy_names_its_nodes_as_grappler_does))

#include "support/scratch_files.h"

#include "formats/parameters/parameters.h"
#include "graphopt/graphopt.h"
#include "networks.h"

#include <math.h>

static int64_t learned_elements(const Model *model)
{
    int64_t count = 0;
    ModelParameters found = model_parameters(model, test_arena());
    EACH (parameter, found)
        count += parameter->learns ? tensor_count(parameter->tensor) : 0;
    return count;
}

/* AlexNet, Overfeat and VGG are left to bench/check_examples.py: their weights take too long here. */
TEST(examples_have_their_sizes)
{
    static const struct {
        const char *name, *output;
        int64_t learned;
    } cases[] = {
        {"logistic", "f32[?,1]", 3},
        {"mlp", "f32[?,10]", 785 * 128 + 129 * 32 + 33 * 10},
        {"lenet:train", "f32[]", 26 * 16 + 401 * 16 + 257 * 50 + 51 * 10},
        {"siamese", "f32[?]", 26 * 20 + 501 * 50 + 801 * 500 + 501 * 10 + 11 * 2},
        {"mnist-resnet", "f32[?,10]", 11 * 64 + 5 * (66 * 32 + 290 * 32 + 34 * 64) + 65 * 10},
        {"resnet23:train", "f32[]", 29 * 64 + 7 * (66 * 32 + 290 * 32 + 34 * 64) + 65 * 10},
        {"dcgan-generator", "f32[?,1,28,28]", 1602 * 256 + 4098 * 128 + 2050 * 64 + 1026 * 32 + 289},
        {"dcgan-discriminator:train", "f32[]", 11 * 32 + 290 * 64 + 578 * 128 + 1154 * 256 + 4097},
        {"resnet50", "f32[?,1000]", 25557032},
        {"inception-resnet-a", "f32[?,320,35,35]", 3 * 322 * 32 + 290 * 80 + 434 * 64 + 129 * 320},
        {"inception-resnet-b", "f32[?,1088,17,17]", 1090 * 320 + 898 * 160 + 1122 * 192 + 385 * 1088},
        {"inception-resnet-c", "f32[?,2080,8,8]", 2082 * 384 + 578 * 224 + 674 * 256 + 449 * 2080},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Model *model;
        assert_ok(build_example(&model, cases[i].name, &err));
        assert_ok(model_check(model, test_arena(), &err));
        assert_string_equal(type_text(&node_operand(model->main->sink, 0)->fact.type).chars, cases[i].output);
        assert_int_equal(learned_elements(model), cases[i].learned);
        model_release(model);
    }
}

TEST(an_unknown_example_is_answered_with_the_list)
{
    Model *model;
    assert_fails(build_example(&model, "lenet5", &err), GOPT_USAGE, "mlp lenet siamese");
    assert_fails(build_example(&model, "lenet:test", &err), GOPT_USAGE, "no example:lenet:test");
}

enum { SIDE = 65, MAPS = 4, CHANNELS = 32 * MAPS };

static void free_results(void *results)
{
    gopt_results_free(results);
}

static const gopt_output *resnet_output(int output_stride, const char *passes)
{
    Net net = {0};
    Model *model;
    assert_ok(gopt_builder_new(&net.builder, NULL, &err));
    gopt_value *x = gopt_builder_input(net.builder, "x", "f32[1,3,65,65]");
    emit(&net, "features", resnet_features(&net, x, (int[]){2, 2, 2, 2}, MAPS, output_stride));
    assert_ok(gopt_builder_finish(&model, net.builder, &err));
    gopt_builder_free(net.builder);

    gopt_inputs *inputs;
    gopt_optimization *optimized;
    gopt_results *results;
    gopt_optimize_options options = {.size = sizeof options, .passes = passes};
    assert_ok(gopt_backend_target(&options.target, NULL, NULL, &err));
    assert_ok(gopt_inputs_new(&inputs, &err));
    assert_ok(gopt_inputs_add_shape(inputs, "x", (int64_t[]){1, 3, SIDE, SIDE}, 4, &err));
    assert_ok(gopt_optimize(&optimized, keep_model(model), &options, &err));
    assert_true(passes || optimized->model->main->node_limit < model->main->node_limit / 2);
    assert_ok(gopt_run(&results, optimized->model, inputs, NULL, &err));
    arena_defer(test_arena(), free_results, results);
    gopt_optimization_free(optimized);
    gopt_inputs_free(inputs);
    return results->outputs[0];
}

TEST(an_atrous_resnet_subsampled_equals_its_strided_twin)
{
    const gopt_output *strided = resnet_output(32, "none");
    assert_string_equal(strided->type, "f32[1,128,3,3]");
    assert_true(strided->maximum > 0.01);
    for (int stride = 4; stride <= 32; stride *= 2) {
        for (int optimized = 0; optimized < 2; optimized++) {
            const gopt_output *dense = resnet_output(stride, optimized ? NULL : "none");
            int side = (SIDE - 1) / stride + 1, step = 32 / stride;
            assert_int_equal(dense->bytes, sizeof(float) * CHANNELS * side * side);
            for (int i = 0; i < CHANNELS * 9; i++) {
                float sample =
                    ((const float *)dense->data)[(i / 9 * side + i / 3 % 3 * step) * side + i % 3 * step];
                assert_true(fabsf(sample - ((const float *)strided->data)[i]) <
                            1e-4 * fmin(1, strided->maximum));
            }
        }
    }
}

RUN_TESTS(cmocka_unit_test(examples_have_their_sizes),
          cmocka_unit_test(an_unknown_example_is_answered_with_the_list),
          cmocka_unit_test(an_atrous_resnet_subsampled_equals_its_strided_twin))

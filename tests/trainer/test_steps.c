/* The trainer through its C API. */
#include "support/scratch_files.h"

#include "formats/parameters/parameters.h"
#include "graph/public_type.h"
#include "graphopt/graphopt.h"
#include "networks.h"

#include <math.h>

#define OPTIONS(...) (&(gopt_train_options){sizeof(gopt_train_options), __VA_ARGS__})

/* The gradient for w is the batch's sum of x. */
#define LINEAR "x = Input : f32[N,2]; w = Const(f32[2]{1, 2}); loss = Mul(x, w)"

static void free_inputs(void *inputs)
{
    gopt_inputs_free(inputs);
}

static void free_trainer(void *trainer)
{
    gopt_trainer_free(trainer);
}

/* `label` may be NULL. */
static const gopt_inputs *data_of(const char *x, const char *label)
{
    gopt_inputs *data;
    assert_ok(gopt_inputs_new(&data, &err));
    arena_defer(test_arena(), free_inputs, data);
    for (int i = 0; i < (label ? 2 : 1); i++) {
        gopt_tensor tensor = tensor_to_public(parse_tensor(i ? label : x));
        assert_ok(gopt_inputs_add_tensor(data, i ? "label" : "x", &tensor, &err));
    }
    return data;
}

static gopt_trainer *start(const Model *model, const gopt_inputs *data, const gopt_train_options *options)
{
    gopt_trainer *trainer;
    assert_ok(gopt_trainer_new(&trainer, model, data, options, &err));
    arena_defer(test_arena(), free_trainer, trainer);
    return trainer;
}

static double step(gopt_trainer *trainer, double rate)
{
    double loss;
    assert_ok(gopt_trainer_step(trainer, rate, NULL, &loss, &err));
    return loss;
}

static void assert_parameter(const gopt_trainer *trainer, const char *name, bool need_grad,
                             const char *expected)
{
    const Parameter *parameter = parameters_get(gopt_trainer_parameters(trainer), name);
    assert_tensors_close(&parameter->tensor, parse_tensor(expected), 1e-6);
    assert_int_equal(parameter->public.need_grad, need_grad);
}

TEST(a_step_is_descent_with_momentum)
{
    gopt_trainer *trainer =
        start(parse_model(LINEAR), data_of("f32[2,2]{1, 2, 3, 6}", NULL), OPTIONS(.momentum = 0.5));
    assert_true(step(trainer, 0.25) == 20);
    assert_parameter(trainer, "w", true, "f32[2]{0, 0}");
    assert_true(step(trainer, 0.5) == 0);
    assert_parameter(trainer, "w", true, "f32[2]{-3, -6}");
    assert_int_equal(gopt_trainer_global_step(trainer), 2);
}

/* With a rate of 0 the loss tells which examples were taken. */
static int64_t order_of_epoch(gopt_trainer *trainer)
{
    int64_t order = 0, seen = 0;
    for (int i = 0; i < 6; i++) {
        int example = (int)step(trainer, 0);
        order = 10 * order + example;
        seen |= 1 << example;
    }
    assert_int_equal(seen, 0x7e);
    return order;
}

TEST(each_epoch_takes_every_example_once_in_a_new_order)
{
    const gopt_inputs *data = data_of("f32[6,2]{1,0, 2,0, 3,0, 4,0, 5,0, 6,0}", NULL);
    gopt_trainer *trainer = start(parse_model(LINEAR), data, OPTIONS(.batch_size = 1));
    int64_t first = order_of_epoch(trainer);
    assert_int_not_equal(first, order_of_epoch(trainer));
    assert_int_not_equal(
        first, order_of_epoch(start(parse_model(LINEAR), data, OPTIONS(.batch_size = 1, .seed = 1))));

    trainer = start(parse_model("x = Input : f32[4,2]; w = Const(f32[2]{1}); loss = Mul(x, w)"), data, NULL);
    assert_true(step(trainer, 0) + step(trainer, 0) + step(trainer, 0) == 2 * 21);
}

/* Two nodes share their statistics. The second sees x + 2. */
#define NORMALIZED                                                                                           \
    "x = Input : f32[N,1,1,1]; gamma = Const(f32[1]{1}); beta = Const(f32[1]{0})\n"                          \
    "mean = Const(f32[1]{0}); variance = Const(f32[1]{8}); more = Add(x, 2.0)\n"                             \
    "a = BatchNorm(x, gamma, beta, mean, variance) training=1 momentum=0.5\n"                                \
    "b = BatchNorm(more, gamma, beta, mean, variance) training=1 momentum=0.5\n"                             \
    "loss = Add(a, b)"

TEST(statistics_follow_the_batches_and_frozen_parameters_stay)
{
    const gopt_inputs *data = data_of("f32[2,1,1,1]{2, 6}", NULL);
    gopt_trainer *trainer = start(parse_model(NORMALIZED), data, NULL);
    step(trainer, 1);
    assert_parameter(trainer, "beta", true, "f32[1]{-4}");
    assert_parameter(trainer, "mean", false, "f32[1]{4}");
    assert_parameter(trainer, "variance", false, "f32[1]{5}");

    gopt_trainer *next = start(parse_model(NORMALIZED), data,
                               OPTIONS(.start = gopt_trainer_parameters(trainer),
                                       .frozen = (const char *[]){"b*", "mean"}, .frozen_count = 2));
    step(next, 1);
    assert_parameter(next, "beta", true, "f32[1]{-4}");
    assert_parameter(next, "mean", false, "f32[1]{4}");
    assert_parameter(next, "variance", false, "f32[1]{4.25}");

    Parameters *flagged = (Parameters *)gopt_trainer_parameters(next);
    parameters_get(flagged, "beta")->public.need_grad = false;
    gopt_trainer *last = start(parse_model(NORMALIZED), data, OPTIONS(.start = flagged));
    step(last, 1);
    assert_parameter(last, "beta", false, "f32[1]{-4}");
    assert_parameter(last, "mean", false, "f32[1]{5}");
}

static void assert_cannot_start(const char *model, const gopt_inputs *data, const gopt_train_options *options,
                                Status status, const char *part)
{
    gopt_trainer *trainer;
    assert_fails(gopt_trainer_new(&trainer, parse_model(model), data, options, &err), status, part);
    assert_null(trainer);
}

TEST(what_cannot_be_trained_is_refused)
{
    const gopt_inputs *data = data_of("f32[3,2]{1}", NULL);
    assert_cannot_start(LINEAR, NULL, NULL, GOPT_USAGE, "needs data for input 'x'");
    assert_cannot_start(LINEAR, data_of("f32[3,3]{1}", NULL), NULL, GOPT_USAGE,
                        "takes f32[?,2], not f32[3,3]");
    assert_cannot_start(LINEAR, data_of("f32[0,2]{}", NULL), NULL, GOPT_USAGE, "no examples");
    assert_cannot_start("label = Input : i64[N];" LINEAR, data_of("f32[3,2]{1}", "[1,2]"), NULL, GOPT_USAGE,
                        "'x' has 3 examples, but 'label' has 2");
    assert_cannot_start(LINEAR, data, OPTIONS(.momentum = 1), GOPT_USAGE, "momentum");
    assert_cannot_start(LINEAR, data, OPTIONS(.batch_size = INT64_MAX), GOPT_USAGE, "too large");
    assert_cannot_start(LINEAR, data, OPTIONS(.frozen = (const char *[]){"v"}, .frozen_count = 1), GOPT_USAGE,
                        "like 'v'");
    assert_cannot_start(LINEAR, data, OPTIONS(.frozen = (const char *[]){"*"}, .frozen_count = 1), GOPT_USAGE,
                        "could be trained");
    assert_cannot_start("x = Input : f32[1,2]; y = Neg(x)", data, OPTIONS(.batch_size = 2), GOPT_USAGE,
                        "batches of 1, not of 2");
    assert_cannot_start("x = Input : f32[N,2]; y = Neg(x); return x, y", data, NULL, GOPT_USAGE,
                        "which tensor");
    assert_cannot_start("x = Input : f32[N,2]; y = Shape(x)", data, NULL, GOPT_USAGE, "no tensor of floats");
    assert_cannot_start("w = Const(f64[1]{1}); y = Neg(w)", NULL, NULL, GOPT_UNSUPPORTED,
                        "training needs f32");
}

TEST(a_step_that_is_not_finite_changes_nothing)
{
    gopt_trainer *trainer = start(parse_model(LINEAR), data_of("f32[1,2]{inf}", NULL), NULL);
    assert_fails(gopt_trainer_step(trainer, 1, NULL, NULL, &err), GOPT_MISMATCH,
                 "step 1: the loss is not finite");
    assert_fails(gopt_trainer_step(trainer, NAN, NULL, NULL, &err), GOPT_USAGE, "learning rate");
    trainer = start(parse_model("w = Const(f32[2]{0, 1}); loss = Sqrt(w)"), NULL, NULL);
    assert_fails(gopt_trainer_step(trainer, 1, NULL, NULL, &err), GOPT_MISMATCH,
                 "gradient of 'w' is not finite");
    assert_parameter(trainer, "w", true, "f32[2]{0, 1}");
    assert_int_equal(gopt_trainer_global_step(trainer), 0);
}

static Model *noisy_network(void)
{
    Net net = {.training = true};
    Model *model;
    assert_ok(gopt_builder_new(&net.builder, NULL, &err));
    gopt_value *x = gopt_builder_input(net.builder, "x", "f32[N,2,6,6]");
    x = dropout(&net, elu(&net, conv_norm(&net, "conv", x, (Conv){4, 3})), 30);
    classify(&net, affine(&net, "fc", max_pool(&net, x, 2, 2, 0), 10));
    assert_ok(gopt_builder_finish(&model, net.builder, &err));
    gopt_builder_free(net.builder);
    return keep_model(model);
}

static Bytes checkpoint_of(const gopt_trainer *trainer, const char *name)
{
    assert_ok(gopt_trainer_save(trainer, scratch_path(name), &err));
    return file_content(scratch_path(name));
}

TEST(resuming_after_any_step_changes_no_bit_and_neither_does_tracing)
{
    enum { STEPS = 7 };
    const Model *model = noisy_network();
    const gopt_inputs *data = data_of("f32[10,2,6,6]{random 1}", "i64[10]{random 2}");
    const gopt_train_options *options = OPTIONS(.batch_size = 4, .momentum = 0.9);
    gopt_trainer *alone = start(model, data, options);
    Bytes saved[STEPS];
    for (int done = 0; done < STEPS; done++) {
        saved[done] = checkpoint_of(alone, arena_printf(test_arena(), "after%d", done));
        step(alone, 0.1);
    }
    for (int done = 0; done < STEPS; done++) {
        gopt_trainer *resumed = start(model, data, options);
        assert_ok(gopt_trainer_restore(resumed, scratch_file("stopped", saved[done]), &err));
        assert_ok(gopt_trainer_step(resumed, 0.1, done % 2 ? scratch_path("trace.json") : NULL, NULL, &err));
        while (gopt_trainer_global_step(resumed) < STEPS)
            step(resumed, 0.1);
        assert_bytes_equal(checkpoint_of(resumed, "resumed"), checkpoint_of(alone, "alone"));
    }
}

TEST(dropout_draws_anew_in_each_step)
{
    gopt_trainer *trainer =
        start(parse_model("w = Const(f32[64]{random 1}); loss = Dropout(w, 0.5, true)"), NULL, NULL);
    double first = step(trainer, 0);
    assert_true(first != step(trainer, 0));
}

static Status restore_bytes(gopt_trainer *trainer, Bytes content, Error *err)
{
    return gopt_trainer_restore(trainer, scratch_file("bad", content), err);
}

TEST(a_checkpoint_is_whole_or_refused)
{
    const gopt_inputs *data = data_of("f32[1,2]{1}", NULL);
    gopt_trainer *trainer = start(parse_model(LINEAR), data, NULL);
    Bytes good = checkpoint_of(trainer, "kept/checkpoint");
    step(trainer, 1);
    limit_file_size(good.size / 2);
    assert_fails(gopt_trainer_save(trainer, scratch_path("kept/checkpoint"), &err), GOPT_INVALID,
                 "cannot write");
    limit_file_size(0);
    assert_bytes_equal(file_content(scratch_path("kept/checkpoint")), good);
    assert_string_equal(folder_text(scratch_path("kept")), "checkpoint");

    size_t version = strlen("graphopt checkpoint ");
    for (size_t i = 0; i < good.size; i++) {
        uint8_t *changed = arena_copy(test_arena(), good.data, good.size);
        changed[i] ^= 2;
        assert_fails(restore_bytes(trainer, (Bytes){good.data, i}, &err), GOPT_INVALID, "bad: ");
        assert_fails(restore_bytes(trainer, (Bytes){changed, good.size}, &err),
                     i == version || i == version + 1 ? GOPT_UNSUPPORTED : GOPT_INVALID, "bad: ");
    }
    Bytes other =
        checkpoint_of(start(parse_model("w = Const(f32[3]{1}); loss = Neg(w)"), NULL, NULL), "other");
    assert_fails(restore_bytes(trainer, other, &err), GOPT_USAGE, "'w' is f32[3], but the model's is f32[2]");
    assert_parameter(trainer, "w", true, "f32[2]{0, 1}");
    assert_int_equal(gopt_trainer_global_step(trainer), 1);
}

RUN_TESTS(cmocka_unit_test(a_step_is_descent_with_momentum),
          cmocka_unit_test(each_epoch_takes_every_example_once_in_a_new_order),
          cmocka_unit_test(statistics_follow_the_batches_and_frozen_parameters_stay),
          cmocka_unit_test(what_cannot_be_trained_is_refused),
          cmocka_unit_test(a_step_that_is_not_finite_changes_nothing),
          cmocka_unit_test(resuming_after_any_step_changes_no_bit_and_neither_does_tracing),
          cmocka_unit_test(dropout_draws_anew_in_each_step),
          cmocka_unit_test(a_checkpoint_is_whole_or_refused))

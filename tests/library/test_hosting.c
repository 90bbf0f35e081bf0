/* Looking at nodes, callbacks, and several threads on one model. */
#include "support/hosting.h"

#include <pthread.h>
#include <string.h>

#define EXAMPLE (SOURCE_DIR "/examples/residual.onnx")

TEST(three_lines_count_transposes)
{
    gopt_model *model;
    gopt_optimization *result;
    assert_ok(gopt_model_load(&model, EXAMPLE, &err));
    assert_ok(gopt_optimize(&result, model, NULL, &err));
    assert_int_equal(gopt_count_transposes(result->model), 1);
    assert_int_equal(gopt_count_transposes(model), 14);
    gopt_optimization_free(result);
    gopt_model_free(model);
}

TEST(every_part_of_a_graph_can_be_seen)
{
    const Model *model =
        parse_model("x = Input : f32[N,4,4,3]; w = Const(f32[1,1,3,2]{0.5})\n"
                    "y = Conv(x, w) layout=nhwc filter=hwio strides=[2,2] on gpu after [w]\n"
                    "a = Opaque(y) kind=Relu; b = Call(y) { p = Input; return p }; return b as out, w");
    const gopt_graph *graph = gopt_model_graph(model);
    const gopt_value *x = gopt_graph_input(graph, 0), *y = gopt_model_find(model, "y");
    const gopt_node *conv = gopt_value_producer(y), *opaque = gopt_node_next(conv),
                    *call = gopt_node_next(opaque);
    assert_true(!gopt_graph_input(graph, 1) && !gopt_graph_output(graph, 2) && !gopt_model_find(model, "z"));
    assert_string_equal(gopt_graph_output_name(graph, 0), "out");
    assert_string_equal(gopt_node_name(gopt_graph_first_node(graph)), "x");
    assert_memory_equal(gopt_value_type(y).sizes, ((int64_t[]){GOPT_UNKNOWN, 2, 2, 2}), 4 * sizeof(int64_t));

    assert_true(gopt_node_is(conv, "Conv") && gopt_node_layout(conv) == GOPT_LAYOUT_NHWC);
    assert_true(gopt_node_operand(conv, 0) == x && gopt_node_operand_count(conv) == 2 &&
                !gopt_node_result(conv, 1));
    assert_string_equal(gopt_node_device(conv), "gpu");
    assert_string_equal(gopt_node_name(gopt_node_control(conv, 0)), "w");
    assert_string_equal(gopt_node_attribute(conv, 2), "strides");
    assert_int_equal(((const int64_t *)gopt_node_tensor(conv, "strides").data)[1], 2);
    assert_true(gopt_node_has_string(conv, "filter", "hwio") && gopt_node_int(conv, "groups") == 1);
    assert_true(*(const float *)gopt_value_constant(gopt_node_operand(conv, 1)).data == 0.5F);
    assert_int_equal(gopt_value_constant(x).type.dtype, GOPT_DTYPE_UNKNOWN);

    assert_string_equal(gopt_node_op(opaque), "Relu");
    assert_true(gopt_node_is_opaque(opaque) && !gopt_node_is(opaque, "Relu") &&
                !gopt_node_attribute(opaque, 0));
    assert_string_equal(gopt_value_name(gopt_graph_output(gopt_node_body(call, 0), 0)), "p");
    assert_true(gopt_value_reader(y, 1) && !gopt_value_reader(y, 2) &&
                !gopt_value_reader(gopt_node_result(call, 0), 0));
    assert_true(!gopt_value_is_needed_beyond(x, conv) &&
                gopt_value_is_needed_beyond(gopt_node_operand(conv, 1), conv));
}

static int cancel_when_spent(void *patience)
{
    return --*(int *)patience < 0;
}

/* However late it comes, a cancellation is never mistaken for a finding. */
TEST(long_calls_can_be_cancelled_at_any_point)
{
    const Model *model = parse_model("x = Input : f32[4]; a = Neg(x); y = Neg(a)");
    const Model *wrong = parse_model("x = Input : f32[4]; y = Neg(x)");
    int patience = 0;
    gopt_run_options run = {sizeof run, .cancel = cancel_when_spent, .context = &patience};
    gopt_optimization *result;
    gopt_timing *timing;
    gopt_verification *verdict;
    assert_fails(
        gopt_optimize(&result, model, OPTIONS(.cancel = cancel_when_spent, .context = &patience), &err),
        GOPT_CANCELLED, "cancelled");
    assert_fails(gopt_time_model(&timing, model, NULL, &run, 0, &err), GOPT_CANCELLED, "cancelled");
    for (int given = 0; patience < 0; given++) {
        patience = given;
        Status status = gopt_verify(&verdict, model, wrong, NULL, &run, NULL, &(Error){0});
        assert_int_equal(status, patience < 0 ? GOPT_CANCELLED : GOPT_MISMATCH);
    }
}

static void keep_line(void *text, gopt_log_level level, const char *line)
{
    text_printf(text, "%d %s\n", level, line);
}

TEST(the_log_tells_of_passes_and_of_what_was_not_verified)
{
    Text log = {.arena = test_arena()};
    const Model *model = parse_model("x = Input : f32[4]; unread = Neg(x); y = Opaque(x) kind=\"Odd\\x0a\"");
    gopt_verification *verdict;
    optimized_only(model, OPTIONS("cleanup", .log = keep_line, .context = &log));
    assert_ok(gopt_verify(&verdict, model, model, NULL,
                          &(gopt_run_options){sizeof(gopt_run_options), .log = keep_line, .context = &log},
                          NULL, &err));
    gopt_verification_free(verdict);
    assert_contains(log.chars, "1 cleanup: from 3 nodes to 2\n");
    assert_contains(log.chars, "2 node 'y' (Odd?) cannot run");
}

enum { THREADS = 4, CLASSES = 10 };

typedef struct {
    const gopt_model *model;
    const gopt_optimize_options *options;
    const float *image;
    float classes[CLASSES];
    Error err;
} Worker;

static void *work(void *context)
{
    Worker *worker = context;
    gopt_optimization *result = NULL;
    gopt_session *session = NULL;
    Error *err = &worker->err;
    (void)(gopt_optimize(&result, worker->model, worker->options, err) ||
           gopt_session_new(&session, result->model,
                            &(gopt_run_options){sizeof(gopt_run_options), .threads = 1}, err) ||
           gopt_session_set_input(session, "image",
                                  &(gopt_tensor){{GOPT_F32, 4, {1, 128, 128, 3}}, worker->image}, err) ||
           gopt_session_set_output(session, "classes", worker->classes, sizeof worker->classes, err));
    gopt_optimization_free(result);
    for (int turn = 0; session && turn < 3; turn++)
        (void)gopt_session_run(session, err);
    gopt_session_free(session);
    return NULL;
}

TEST(threads_share_a_model_a_registry_and_an_input)
{
    Model *model;
    assert_ok(gopt_model_load(&model, EXAMPLE, &err));
    Worker alone = {keep_model(model), OPTIONS(.registry = new_registry()),
                    parse_tensor("f32[49152]{random 3}")->data};
    Worker workers[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = alone;
        assert_int_equal(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    work(&alone);
    assert_true(alone.classes[0] > 0);
    for (int i = 0; i < THREADS; i++)
        assert_memory_equal(workers[i].classes, alone.classes, sizeof alone.classes);
}

RUN_TESTS(cmocka_unit_test(three_lines_count_transposes), cmocka_unit_test(every_part_of_a_graph_can_be_seen),
          cmocka_unit_test(long_calls_can_be_cancelled_at_any_point),
          cmocka_unit_test(the_log_tells_of_passes_and_of_what_was_not_verified),
          cmocka_unit_test(threads_share_a_model_a_registry_and_an_input))

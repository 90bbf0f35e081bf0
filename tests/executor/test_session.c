/* Feeds, memory, observers and stand-ins. */
#include "support/sessions.h"

#include <string.h>

static const char sum_graph[] = "x = Input : f32[N,2]; b = Input(f32[2]{10, 20}) : f32[2]; y = Add(x, b)";

TEST(feeds_and_defaults_change_from_run_to_run)
{
    Runner runner = runner_open(sum_graph, (SessionOptions){&reference_backend});
    assert_runner_gives(&runner, "f32[1,2]{1, 2}", "f32[1,2]{11, 22}");
    assert_runner_gives(&runner, "f32[2,2]{1, 2, 3, 4}; f32[2]{1}", "f32[2,2]{2, 3, 4, 5}");
    assert_runner_gives(&runner, "f32[0,2]{}", "f32[0,2]{}");
}

TEST(a_wrong_feed_is_named)
{
    assert_run_fails(sum_graph, "f32[3]{1}", GOPT_USAGE, "input 'x' takes f32[?,2], but was given f32[3]");
    assert_run_fails(sum_graph, "i32[1,2]{1}", GOPT_USAGE,
                     "input 'x' takes f32[?,2], but was given i32[1,2]");
    assert_run_fails(sum_graph, "", GOPT_USAGE, "input 'x' takes f32[?,2], but was given nothing");
}

TEST(an_output_may_be_fed_back)
{
    Runner runner = runner_open(sum_graph, (SessionOptions){&reference_backend});
    assert_runner_gives(&runner, "f32[1,2]{1, 2}", "f32[1,2]{11, 22}");
    Feed feed = {runner.model->main->inputs.at[0], session_output(runner.session, 0)};
    assert_ok(session_run(runner.session, &feed, 1, NULL, &err));
    assert_tensors_close(session_output(runner.session, 0), parse_tensor("f32[1,2]{21, 42}"), 0);
}

TEST(only_what_is_reached_must_run)
{
    const char *text =
        "u = Input : f32[1]; o = Opaque() kind=\"my.Op\" : f32[1]; x = Input(o) : f32[1]; y = Neg(x)";
    assert_runs(text, "_; f32[1]{2}", "f32[1]{-2}");
    assert_run_fails(text, "", GOPT_UNSUPPORTED, "node 'o' (my.Op)");
}

TEST(a_failed_run_names_the_node_and_leaves_the_session_usable)
{
    Runner runner = runner_open("x = Input : f32[?]; n = Neg(x); y = Add(n, f32[2]{1})", (SessionOptions){0});
    assert_fails(runner_run(&runner, "f32[3]{1}", &err), GOPT_INVALID, "node 'y' (Add): ");
    assert_runner_gives(&runner, "f32[2]{3}", "f32[2]{-2}");
}

TEST(a_result_beyond_the_machine_is_an_error)
{
    assert_run_fails("y = Fill([1000000, 1000000, 100], 1.0)", "", GOPT_NO_MEMORY,
                     "node 'y' (Fill): f32[1000000,1000000,100] does not fit");
}

TEST(a_size_may_depend_on_the_data)
{
    assert_runs("x = Input : f32[4]; y = NonZero(x)", "f32[4]{0, 1, 0, 2}", "i64[1,2]{1, 3}");
}

typedef struct {
    Text events;
    const void *data[16]; /* of each node's first result, by node id */
} Log;

static void log_start(void *context, const Node *node)
{
    text_printf(&((Log *)context)->events, "<%s", node_label(node));
}

static Status log_end(void *context, const Node *node, const Tensor *const *in, const Tensor *const *out,
                      Error *err)
{
    (void)in;
    Log *log = context;
    text_printf(&log->events, ">");
    log->data[node->id] = out[0] ? out[0]->data : NULL;
    return strcmp(node_label(node), "stop") == 0 ? FAIL(err, GOPT_MISMATCH, "seen enough") : GOPT_OK;
}

static Runner open_logged(const char *text, Log *log)
{
    Runner runner = runner_open(text, (SessionOptions){&reference_backend});
    *log = (Log){.events.arena = test_arena()};
    runner.observer = (Observer){log_start, log_end, log};
    return runner;
}

TEST(the_observer_sees_nodes_nested_and_may_stop_the_run)
{
    Log log;
    Runner runner =
        open_logged("c = Const(f32[1]{1}); unread = Neg(c); r = Call(c) { p = Input; q = Neg(p) }\n"
                    "stop = Neg(r); y = Neg(stop)",
                    &log);
    assert_fails(runner_run(&runner, "", &err), GOPT_MISMATCH, "seen enough");
    assert_string_equal(log.events.chars, "<c><r<p><q>><stop>");
}

TEST(views_share_a_buffer_and_spent_buffers_come_back)
{
    Log log;
    Runner runner = open_logged("x = Input : f32[6]; a = Reshape(x, [2,3]); b = Identity(a); c = Neg(b)\n"
                                "d = Neg(c); e = Add(d, c); return e",
                                &log);
    assert_runner_gives(&runner, "f32[6]{1}", "f32[2,3]{0}");
    assert_ptr_equal(log.data[1], log.data[0]);
    assert_ptr_equal(log.data[2], log.data[0]);
    assert_ptr_not_equal(log.data[3], log.data[0]);
    assert_ptr_equal(log.data[4], log.data[0]);
}

TEST(a_misaligned_constant_is_copied_once)
{
    Log log;
    Runner runner = open_logged("c = Const(f32[2]{1, 2}); y = Neg(c)", &log);
    Tensor *constant = (Tensor *)node_result(runner.model->main->first, 0)->fact.constant;
    constant->data = memcpy(NEW_ARRAY(test_arena(), char, 9) + 1, constant->data, 8);
    assert_runner_gives(&runner, "", "f32[2]{-1, -2}");
    const void *first = log.data[0];
    assert_int_equal((uintptr_t)first % sizeof(float), 0);
    assert_runner_gives(&runner, "", "f32[2]{-1, -2}");
    assert_ptr_equal(log.data[0], first);
}

/* Fives, of the type that the node declares. */
static Status give_fives(void *context, const Node *node, const Tensor *const *in, Tensor **out, Arena *arena,
                         Error *err)
{
    (void)context, (void)in, (void)err;
    for (int port = 0; port < node->results.count; port++) {
        Type type = node_result(node, port)->fact.type;
        out[port] = dtype_size(type.dtype) ? tensor_new(arena, type) : tensor_view(arena, type, NULL);
        for (int64_t i = 0; out[port]->data && i < type_count(&type); i++)
            tensor_set_int(out[port], i, 5);
    }
    return GOPT_OK;
}

static void assert_stands_in(const char *text, const char *outputs)
{
    Runner runner = runner_open(text, (SessionOptions){&reference_backend, .stand_in = give_fives});
    assert_runner_gives(&runner, "", outputs);
    assert_run_fails(text, "", GOPT_UNSUPPORTED, "");
}

TEST(a_stand_in_gives_what_cannot_be_computed)
{
    assert_stands_in("r = Call() { o = Opaque() : f32[2]; n = Neg(o) }", "f32[2]{-5}");
    assert_stands_in("v = Variable() : f32[1]; y = Neg(v)", "f32[1]{-5}");
    assert_stands_in("h = VarHandle() like=i32[0]{} shape=[2]; y = ReadVariable(h)", "i32[2]{5}");
    assert_stands_in("h = Opaque() : resource[]; y = ReadVariable(h) : f32[1]", "f32[1]{5}");
    assert_stands_in("s = Opaque() : sequence[]; y = SequenceLength(s)", "i64[]{5}");
}

TEST(foreign_tensors_pass_through)
{
    assert_stands_in("s = Opaque() : foreign[6]; r = Reshape(s, [2,3]); c = Concat(r, r, 0); y = Shape(c)",
                     "i64[2]{4, 3}");
}

TEST(axes_and_sizes_follow_a_transpose)
{
    assert_computes("y = DimMap(i32[5]{0, 1, 2, 3, -1}) perm=[0,3,1,2]", "i32[5]{0, 2, 3, 1, 1}");
    assert_computes("y = VecPermute([5,6,7,8]) perm=[0,3,1,2]", "i64[4]{5, 8, 6, 7}");
    assert_computes("y = VecPermute(i32[3,2]{1,2, 3,4, 5,6}) perm=[0,2,1]", "i32[3,2]{1,2, 5,6, 3,4}");
    assert_computes("y = VecPermute([6,7]) perm=[0,2,3,1]", "i64[2]{6, 7}");
    assert_refuses("y = DimMap(4) perm=[0,3,1,2]", GOPT_INVALID, "axis 4 is out of range");
    assert_refuses("y = DimMap(0) perm=[0,0]", GOPT_INVALID, "not a permutation");
    assert_refuses("y = VecPermute([1,2,3]) perm=[0,3,1,2]", GOPT_INVALID, "each of 4 axes");
}

RUN_TESTS(cmocka_unit_test(feeds_and_defaults_change_from_run_to_run),
          cmocka_unit_test(a_wrong_feed_is_named), cmocka_unit_test(an_output_may_be_fed_back),
          cmocka_unit_test(only_what_is_reached_must_run),
          cmocka_unit_test(a_failed_run_names_the_node_and_leaves_the_session_usable),
          cmocka_unit_test(a_result_beyond_the_machine_is_an_error),
          cmocka_unit_test(a_size_may_depend_on_the_data),
          cmocka_unit_test(the_observer_sees_nodes_nested_and_may_stop_the_run),
          cmocka_unit_test(views_share_a_buffer_and_spent_buffers_come_back),
          cmocka_unit_test(a_misaligned_constant_is_copied_once),
          cmocka_unit_test(a_stand_in_gives_what_cannot_be_computed),
          cmocka_unit_test(foreign_tensors_pass_through), cmocka_unit_test(axes_and_sizes_follow_a_transpose))

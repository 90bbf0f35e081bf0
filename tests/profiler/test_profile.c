#include "support/sessions.h"

#include "formats/protobuf/text_format.h"
#include "profiler/cost_graph.pb-c.h"
#include "profiler/profile.h"

#include <jansson.h>
#include <string.h>

static const char graph[] =
    "w = Const(f32[3,4]{1}); unread = Neg(w); NoOp() @first\n"
    "m = MatMul(f32[2,3]{1}, w) on \"/GPU:0\" after [first]; a, b = Split(m, 1)\n"
    "y = Loop(3, _, b) { i = Input; c = Input; s = Input; t = Concat(s, s, 0); n = Neg(t); return c, n }";

static Profile *profile_of(const char *text)
{
    Runner runner = runner_open(text, (SessionOptions){&reference_backend});
    Profile *profile = NULL;
    assert_ok(profile_run(&profile, test_arena(), runner.session, runner.model, NULL, 0, &err));
    return profile;
}

TEST(nodes_in_loops_add_up)
{
    const Profile *profile = profile_of(graph);
    Text all = {.arena = test_arena()};
    EACH (cost, profile->nodes)
        text_printf(&all, "%s:%d:%g ", (*cost)->name, (int)(*cost)->runs, (*cost)->flops);
    assert_string_equal(all.chars,
                        "w:1:0 first:1:0 m:1:48 a:1:0 y/0/c:3:0 y/0/s:3:0 y/0/t:3:0 y/0/n:3:56 y:1:0 ");
    assert_string_equal(type_text(&profile->nodes.at[7]->results[0]).chars, "f32[16,2]");
    assert_int_equal(profile->events.count, 17);
}

static const Costs__Graph *written_costs(const Profile *profile, const char *name)
{
    const char *path = scratch_path(name);
    Bytes file;
    ProtobufCMessage *message = NULL;
    assert_ok(profile_write_cost_graph(profile, path, test_arena(), &err));
    assert_ok(file_map(&file, test_arena(), path, &err));
    assert_ok((path_ends_with(name, ".pb") ? message_unpack : message_parse)(
        &message, &costs__graph__descriptor, file, test_arena(), &err));
    return (Costs__Graph *)message;
}

TEST(the_cost_graph_has_edges_sizes_and_costs)
{
    static const char *const names[] = {"costs.pb", "costs.pbtxt"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        const Costs__Graph *costs = written_costs(profile_of(graph), names[i]);
        assert_int_equal(costs->n_node, 9);
        const Costs__Node *product = costs->node[2], *loop = costs->node[8];
        assert_string_equal(product->name, "m");
        assert_string_equal(product->device, "/GPU:0");
        assert_string_equal(loop->device, "/device:CPU:0");
        assert_true(product->id == 2 && product->compute_cost > 0);
        assert_true(product->n_input_info == 1 && product->input_info[0]->preceding_node == 0);
        assert_true(product->n_control_input == 1 && product->control_input[0] == 1);
        assert_true(loop->input_info[0]->preceding_node == 3 && loop->input_info[0]->preceding_port == 1);
        const Costs__Output *output = product->output_info[0];
        assert_true(output->size == 32 && output->alias_input_port == -1 && output->dtype == 1);
        assert_true(output->shape->n_dim == 2 && output->shape->dim[1]->size == 4);
    }
    assert_fails(profile_check_cost_graph_path("costs.csv", &err), GOPT_USAGE, "costs.csv");
}

/* Each event as "PID PHASE NAME ARGS.NAME", and its times if it is a pass. */
static const char *trace_summary(const char *path)
{
    json_t *trace = json_load_file(path, 0, NULL), *event;
    assert_non_null(trace);
    Text all = {.arena = test_arena()};
    size_t index;
    json_array_foreach (json_object_get(trace, "traceEvents"), index, event) {
        const char *phase, *title, *name;
        int process;
        double start = 0, duration = 0;
        if (json_unpack(event, "{si ss ss s{ss} s?F s?F}", "pid", &process, "ph", &phase, "name", &title,
                        "args", "name", &name, "ts", &start, "dur", &duration) != 0)
            continue;
        text_printf(&all, "%d %s %s %s", process, phase, title, name);
        text_printf(&all, process == 1 ? " %g+%g; " : start == 0 ? " 0; " : "; ", start, duration);
    }
    json_decref(trace);
    return all.chars;
}

TEST(a_trace_has_a_process_for_each_track)
{
    TraceSpan spans[] = {{"layout", 100, 0.5}, {"bad\xff", 100.5, 1e-3}};
    TraceTrack tracks[] = {{"passes", NULL, spans, 2}, {"run", profile_of("n = Neg(1.0) @\"a\\\"b\"")}};
    const char *path = scratch_path("trace.json");
    assert_ok(trace_write(tracks, 2, path, test_arena(), &err));
    assert_string_equal(trace_summary(path), "1 M process_name passes 0+0; 1 X layout layout 0+500000; "
                                             "1 X bad\uFFFD bad\uFFFD 500000+1000; "
                                             "2 M process_name run 0; 2 X Neg a\"b 0; ");
    assert_fails(trace_write(tracks, 2, scratch_path("missing/trace.json"), test_arena(), &err), GOPT_INVALID,
                 "missing/trace.json");
}

TEST(only_malformed_bytes_are_replaced)
{
    assert_string_equal(as_utf8("a\u00e9\u4e16\U0001F600", test_arena()), "a\u00e9\u4e16\U0001F600");
    assert_string_equal(as_utf8("\xc0\x80z\xe4\xb8", test_arena()), "\uFFFD\uFFFDz\uFFFD\uFFFD");
    assert_string_equal(as_utf8("\xed\xa0\x80", test_arena()), "\uFFFD\uFFFD\uFFFD");
    assert_string_equal(as_utf8("\xf4\x90\x80\x80", test_arena()), "\uFFFD\uFFFD\uFFFD\uFFFD");
}

RUN_TESTS(cmocka_unit_test(nodes_in_loops_add_up), cmocka_unit_test(the_cost_graph_has_edges_sizes_and_costs),
          cmocka_unit_test(a_trace_has_a_process_for_each_track),
          cmocka_unit_test(only_malformed_bytes_are_replaced))

/* Reading profiles, laying out by them and comparing them. The times are written here, not measured. */
#include "support/documents.h"

#include "formats/protobuf/text_format.h"
#include "graphopt/costs.h"
#include "profiler/cost_graph.pb-c.h"
#include "profiler/costs/recording.h"

#include <math.h>

static const char *file_of(const char *text)
{
    static int files;
    return scratch_file(arena_printf(test_arena(), "costs%d", files++), bytes_of_text(text));
}

static const char *summary_of(const char *path)
{
    Recording recording;
    Text all = {.arena = test_arena()};
    assert_ok(recording_read(&recording, path, test_arena(), &err));
    EACH (item, recording.records) {
        const Record *record = *item;
        text_printf(&all, "%s=%s(%s) %s %dx %gus; ", record->name, record->op,
                    record->source ? record->source : "", type_text(&record->result).chars, (int)record->runs,
                    1e6 * record->time.median);
    }
    text_printf(&all, "%gus", 1e6 * recording.time.median);
    return all.chars;
}

static const char run_metadata[] = BYTE_ORDER_MARK
    "# saved by hand\r\nstep_stats {\r\n dev_stats { device: '/job:a/device:GPU:0'\n"
    "  node_stats { node_name: 't' all_end_rel_micros: 3 memory { allocator_name: 'a } b' live: [1, 2] }\n"
    "    timeline_label: '[GPU_0_bfc 1MB] t = Transpose(x, t/perm)' scheduled_micros: -1\n"
    "    output { tensor_description { dtype: DT_FLOAT shape { dim { size: 2 } dim { size: 3 } } } } }\n"
    "  node_stats { node_name: 'n' all_end_rel_nanos: 1500 } node_stats { node_name: 'n' all_end_rel_nanos: "
    "500 } }\n"
    " dev_stats { device: '/device:GPU:0/stream:7' node_stats { node_name: 't:Transpose' all_end_rel_micros: "
    "40 } }\n"
    " dev_stats { device: '/device:GPU:0/stream:all' node_stats { node_name: 't:Transpose' "
    "all_end_rel_micros: 40 } }\n"
    "}\npartition_graphs < node { name: 'x' } >";

TEST(run_metadata_is_read_as_text_and_as_binary)
{
    const char *expected = "t=Transpose(x) f32[2,3] 1x 40us; n=() any[*] 2x 2us; 42us",
               *path = scratch_path("run.pb");
    assert_string_equal(summary_of(file_of(run_metadata)), expected);
    ProtobufCMessage *message;
    assert_ok(message_parse_known(&message, &costs__run_metadata__descriptor, bytes_of_text(run_metadata),
                                  test_arena(), &err));
    assert_ok(message_save(message, false, path, "", test_arena(), &err));
    assert_string_equal(summary_of(path), expected);
    assert_string_equal(
        summary_of(file_of("cost_graph { node { name: 'a' id: 4 compute_cost: 7 is_final: true }"
                           "node { name: 'b' compute_cost: 1 input_info { preceding_node: 4 } } }")),
        "a=() any[*] 1x 7us; b=(a) any[*] 1x 1us; 8us");
}

TEST(onnx_runtime_profiles_lose_their_cold_run)
{
    Text text = {.arena = test_arena()};
    text_printf(&text, BYTE_ORDER_MARK "[");
    for (int run = 0; run < 4; run++)
        for (int turn = 0; turn < 2; turn++)
            text_printf(
                &text,
                "{\"cat\": \"Node\", \"name\": \"t_kernel_time\", \"dur\": %d, \"args\": {\"op_name\": "
                "\"Transpose\", \"output_type_shape\": [{\"float16\": [2, 3]}]}},\r\n%s",
                run ? 10 * run : 900, turn ? "{\"cat\": \"Session\", \"name\": \"model_run\"}," : "");
    text_printf(&text, "{\"cat\": \"Node\", \"name\": \"t_fence_before\", \"dur\": 5}]");
    assert_string_equal(summary_of(file_of(text.chars)), "t=Transpose() f16[2,3] 2x 40us; 40us");
}

TEST(other_files_are_refused_with_the_cause)
{
    static const char *const cases[][2] = {
        {"", "it has no times"},
        {"node { name: 'x' op: 'Placeholder' }", "it has no times"},
        {"step_stats { unknown { ", "it has no times"},
        {"[{\"name\": \"nodes\", \"value\": 3}]", "it has no times"},
        {"{\"format\":\n\"graphopt-cost-graph\", ", "line 2"},
        {"{\"format\": \"graphopt-cost-graph\", \"version\": 1, \"nodes\": [{\"name\": \"a\"}]}",
         "node 0 lacks"},
    };
    Recording recording;
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_fails(recording_read(&recording, file_of(cases[i][0]), test_arena(), &err), GOPT_INVALID,
                     cases[i][1]);
    const char *later = file_of("{\"format\": \"graphopt-cost-graph\", \"version\": 2}");
    assert_fails(recording_read(&recording, later, test_arena(), &err), GOPT_UNSUPPORTED, "version 1, not 2");
}

static const char *cost_graph_of(const char *machine, const char *nodes)
{
    return file_of(arena_printf(test_arena(),
                                "{\"format\": \"graphopt-cost-graph\", \"version\": 1, \"iterations\": 9, %s"
                                "\"time_ns\": {\"median\": 1e6}, \"nodes\": [%s]}",
                                machine, nodes));
}

static const char *timed(const char *name, const char *op, const char *more, double microseconds)
{
    return arena_printf(test_arena(),
                        "{\"name\": \"%s\", \"op\": \"%s\", %s\"runs\": 1, \"time_ns\": {\"median\": %d}}",
                        name, op, more, (int)(1e3 * microseconds));
}

/* The nodes that are transposes or have a layout, as T, or as c for channels first and l for last. */
static const char *layouts_by(const char *text, const char *first_file, const char *second_file)
{
    gopt_costs *costs;
    gopt_optimization *result;
    assert_ok(gopt_costs_new(&costs, &err));
    for (const char *const *path = (const char *[]){first_file, second_file, NULL}; *path; path++)
        assert_ok(gopt_costs_add_file(costs, *path, &err));
    gopt_optimize_options options = {sizeof options, "layout,layout", .costs = costs};
    assert_ok(gopt_backend_target(&options.target, "cpu", NULL, &err));
    assert_ok(gopt_optimize(&result, parse_model(text), &options, &err));
    assert_true(result->optimal);
    Text all = {.arena = test_arena()};
    EACH_NODE (node, result->model->main)
        if (node->op != OP_CONST && node->op != OP_INPUT)
            text_printf(&all, "%c",
                        node->op == OP_TRANSPOSE      ? 'T'
                        : !layout_name(node)          ? '.'
                        : node_is_channels_last(node) ? 'l'
                                                      : 'c');
    gopt_optimization_free(result);
    gopt_costs_free(costs);
    return all.chars;
}

/* A transpose takes 10 us: 9 and the least overhead. In the file, `b` is fused into a node of another name.
 */
static const char *convolution_costs(const char *layout, double a, double b, double c)
{
    const char *more = arena_printf(test_arena(), "\"layout\": \"%s\", ", layout);
    return cost_graph_of(
        "", arena_printf(
                test_arena(), "%s, %s, %s, %s", timed("a", "Conv", more, a),
                timed("fused", "FusedConv", arena_printf(test_arena(), "%s\"origins\": [\"b\"], ", more), b),
                timed("c", "Conv", more, c),
                timed("t", "Transpose", "\"outputs\": [{\"dtype\": \"f32\", \"shape\": [32]}], ", 9)));
}

TEST(the_cut_weighs_layouts_against_transposes)
{
    static const char chain[] = "x = Input : f32[1,2,4,4]; w = Const(f32[2,2,1,1]{1, 2, 3, 4})\n"
                                "a = Conv(x, w); b = Conv(a, w); c = Conv(b, w)";
    const char *first = convolution_costs("nchw", 100, 100, 100);
    assert_string_equal(layouts_by(chain, first, NULL), "TlllT"); /* one layout tells nothing of the other */
    assert_string_equal(layouts_by(chain, first, convolution_costs("nhwc", 94, 94, 94)), "ccc");
    assert_string_equal(layouts_by(chain, first, convolution_costs("nhwc", 93, 93, 93)), "TlllT");
    assert_string_equal(layouts_by(chain, first, convolution_costs("nhwc", 110, 50, 110)), "cTlTc");
    assert_string_equal(layouts_by(chain, first, convolution_costs("nhwc", 50, 115, 50)), "TlllT");
    assert_string_equal(layouts_by(chain, first, convolution_costs("nhwc", 50, 125, 50)), "TlTcTlT");
}

TEST(a_transpose_that_was_slow_moves_to_a_cheaper_place)
{
    static const char text[] = "x = Input : f32[8,8,8]; t = Transpose(x, i64[3]{2, 0, 1})\n"
                               "y = Concat(t, t, 0)";
    static const char format[] =
        "node { name: 'x' id: 1 } node { name: 'y' id: 2 } node { name: '%s' compute_cost: 900 "
        "input_info { preceding_node: 1 } } node { name: 'y-0-0-Transpose-LayoutOptimizer' "
        "compute_cost: 5 input_info { preceding_node: 2 } }";
    assert_string_equal(layouts_by(text, NULL, NULL), "T.");
    assert_string_equal(layouts_by(text, file_of(arena_printf(test_arena(), format, "t")), NULL), ".T");
    assert_string_equal(layouts_by(text, file_of(arena_printf(test_arena(), format, "elsewhere")), NULL),
                        "T.");
}

/* Ten nodes of a millisecond, give or take 2%. `speed` is the yardstick's, and node 3 takes `third` times as
 * long. */
static const char *ten_nodes(double slowdown, double speed, double third, const char *extra)
{
    static int files;
    Text nodes = {.arena = test_arena()};
    files++;
    for (int i = 0; i < 10; i++)
        text_printf(&nodes, "%s%s", i ? "," : "",
                    timed(arena_printf(test_arena(), "n%d", i), "Conv", "",
                          1000 * slowdown * (i == 3 ? third : 1) * (1 + 0.02 * sin(i * files))));
    text_printf(&nodes, "%s%s", *extra ? "," : "", extra);
    int rate = (int)(1e6 * speed);
    return cost_graph_of(
        arena_printf(test_arena(), "\"machine\": {\"flops_per_second\": {\"median\": %d}}, ", rate),
        nodes.chars);
}

static const char *verdict(const char *old, const char *new, double threshold)
{
    static const char *const changes[] = {"same", "slower", "faster", "added", "removed", "altered"};
    gopt_diff *diff;
    Text all = {.arena = test_arena()};
    assert_ok(gopt_diff_files(&diff, old, new, threshold, &err));
    text_printf(&all, "%s, drift %.1f, run %s", diff->regressed ? "ALARM" : "ok", diff->drift,
                changes[diff->run->change]);
    for (size_t i = 0; i < diff->node_count && diff->node_count < 10; i++)
        text_printf(&all, ", %s %s", diff->nodes[i]->name, changes[diff->nodes[i]->change]);
    gopt_diff_free(diff);
    return all.chars;
}

TEST(diff_tells_a_slower_machine_from_a_slower_model)
{
    const char *old = ten_nodes(1, 1, 1, "");
    assert_string_equal(verdict(old, ten_nodes(1, 1, 1, ""), 0), "ok, drift 1.0, run same");
    assert_string_equal(verdict(old, ten_nodes(1.6, 0.6, 1, ""), 0.05), "ok, drift 1.6, run same");
    assert_string_equal(verdict(old, ten_nodes(1.6, 1, 1, ""), 0.05), "ALARM, drift 1.0, run slower");
    assert_string_equal(verdict(old, ten_nodes(1.6, 1, 1, ""), 0.7), "ok, drift 1.0, run same");
    assert_string_equal(verdict(old, ten_nodes(1.6, 0.6, 2, ""), 0.05),
                        "ALARM, drift 1.6, run same, n3 slower");
    assert_string_equal(verdict(ten_nodes(1.6, 0.6, 1, ""), ten_nodes(1, 1, 2, ""), 0.05),
                        "ALARM, drift 0.6, run same, n3 slower");
    assert_string_equal(verdict(old, ten_nodes(1, 1, 0.5, ""), 0.1), "ok, drift 1.0, run same, n3 faster");
}

TEST(diff_names_the_nodes_that_came_went_or_changed)
{
    const char *plain = ten_nodes(1, 1, 1, ""), *relu = ten_nodes(1, 1, 1, timed("r", "Relu", "", 1500));
    assert_string_equal(verdict(plain, relu, 0.05), "ALARM, drift 1.0, run slower, r added");
    assert_string_equal(verdict(relu, ten_nodes(1, 1, 2, ""), 0.1),
                        "ok, drift 1.0, run same, r removed, n3 slower");
    assert_string_equal(verdict(relu, ten_nodes(1, 1, 1, timed("r", "Tanh", "", 1500)), 0.05),
                        "ok, drift 1.0, run same, r altered");
}

TEST(diff_compares_a_fused_node_with_its_pieces)
{
    const char *fused = ten_nodes(1, 1, 1, timed("r", "FusedConv", "\"origins\": [\"c\", \"r\"], ", 200));
    const char *relu = timed("r", "Relu", "\"origins\": [\"r\"], ", 10);
    for (int twice = 0; twice < 2; twice++) {
        const char *conv = timed("c", "Conv", "\"origins\": [\"c\"], ", twice ? 400 : 200);
        assert_string_equal(
            verdict(fused, ten_nodes(1, 1, 1, arena_printf(test_arena(), "%s, %s", conv, relu)), 0.05),
            twice ? "ALARM, drift 1.0, run same, c slower" : "ok, drift 1.0, run same, c altered");
    }
}

TEST(diff_reads_what_bench_prints)
{
    static const char format[] =
        "{\"benchmarks\": [{\"time_unit\": \"ms\", \"iterations\": 9, \"minimum_time\": %d, "
        "\"lower_quartile_time\": %d, \"real_time\": %d}]}";
    const char *old = file_of(arena_printf(test_arena(), format, 100, 101, 102));
    assert_string_equal(verdict(old, file_of(arena_printf(test_arena(), format, 120, 121, 122)), 0.05),
                        "ALARM, drift 1.0, run slower");
    assert_string_equal(verdict(old, file_of(arena_printf(test_arena(), format, 120, 140, 160)), 0.05),
                        "ok, drift 1.0, run same");
}

RUN_TESTS(cmocka_unit_test(run_metadata_is_read_as_text_and_as_binary),
          cmocka_unit_test(onnx_runtime_profiles_lose_their_cold_run),
          cmocka_unit_test(other_files_are_refused_with_the_cause),
          cmocka_unit_test(the_cut_weighs_layouts_against_transposes),
          cmocka_unit_test(a_transpose_that_was_slow_moves_to_a_cheaper_place),
          cmocka_unit_test(diff_tells_a_slower_machine_from_a_slower_model),
          cmocka_unit_test(diff_names_the_nodes_that_came_went_or_changed),
          cmocka_unit_test(diff_compares_a_fused_node_with_its_pieces),
          cmocka_unit_test(diff_reads_what_bench_prints))

/* Profiles and their files. No test depends on how long anything takes: where times matter, it sets them. */
#include "support/documents.h"

#include "formats/protobuf/text_format.h"
#include "graph/lineage.h"
#include "profiler/cost_graph.pb-c.h"
#include "profiler/json.h"
#include "profiler/study.h"

#include <math.h>

#define HOSTILE "</script><b>"

static const char graph[] =
    "w = Const(f32[3,4]{1}); unread = Neg(w); NoOp() @first\n"
    "m = MatMul(f32[2,3]{1}, w) on \"/GPU:0\" after [first]; a, b = Split(m, 1)\n"
    "y = Loop(3, _, b) { i = Input; c = Input; s = Input; t = Concat(s, s, 0); n = Neg(t); return c, n }";

static const char diamond[] =
    "x = Input : f32[256]; a = Exp(x) @\"" HOSTILE "\"; b = Sin(x) @\"q\\\"\\\\ &amp;\\x01\\xff\"\n"
    "c = Cos(b); r = Reshape(c, i64[2]{1, 256}); y = Add(a, r)";

static void free_profile(void *profile)
{
    gopt_profile_free(profile);
}

static void free_optimization(void *optimization)
{
    gopt_optimization_free(optimization);
}

static Study *study_with(const Model *model, gopt_profile_options options)
{
    gopt_profile *profile;
    gopt_run_options run = {sizeof run, .backend = "reference"};
    options.size = sizeof options;
    options.iterations = 3;
    assert_ok(gopt_profile_model(&profile, model, NULL, &run, &options, &err));
    arena_defer(test_arena(), free_profile, profile);
    return (Study *)profile;
}

static Study *study_of(const char *text)
{
    return study_with(parse_model(text), (gopt_profile_options){.times_only = true});
}

static Study *study_of_optimized(const char *text)
{
    gopt_optimization *result;
    gopt_optimize_options options = {sizeof options};
    const Model *model = parse_model(text);
    assert_ok(gopt_backend_target(&options.target, "cpu", NULL, &err));
    assert_ok(gopt_optimize(&result, model, &options, &err));
    arena_defer(test_arena(), free_optimization, result);
    return study_with(result->model,
                      (gopt_profile_options){.times_only = true, .original = model, .optimization = result});
}

static const char *saved(const Study *study, gopt_profile_file file, const char *name)
{
    assert_ok(gopt_profile_save(&study->public, file, scratch_path(name), &err));
    return file_text(scratch_path(name));
}

TEST(nodes_in_loops_add_up)
{
    const Profile *profile = study_of(graph)->result.profile;
    Text all = {.arena = test_arena()};
    double inner = 0;
    EACH (cost, profile->nodes) {
        text_printf(&all, "%s:%d:%g ", (*cost)->name, (int)(*cost)->runs, (*cost)->flops);
        inner += (*cost)->owner ? (*cost)->time.median : 0;
    }
    assert_string_equal(all.chars,
                        "w:1:0 first:1:0 m:1:48 a:1:0 y/0/c:3:0 y/0/s:3:0 y/0/t:3:0 y/0/n:3:56 y:1:0 ");
    assert_string_equal(type_text(&profile->nodes.at[7]->results[0]).chars, "f32[16,2]");
    assert_true(profile->nodes.at[7]->bytes == 2 * 56 * 4);
    const NodeCost *loop = profile->nodes.at[8];
    assert_true(fabs(loop->time_with_bodies - loop->time.median - inner) < 1e-12);
    assert_int_equal(profile->events.count, 17);
}

TEST(quartiles_lie_between_samples)
{
    Spread spread = spread_of((double[]){9, 1, 5, 3}, 4);
    assert_memory_equal(&spread, (&(Spread){1, 2.5, 4, 6, 9, 4.5}), sizeof spread);
}

static const Costs__Graph *written_costs(const Study *study, const char *name)
{
    ProtobufCMessage *message = NULL;
    saved(study, GOPT_FILE_COST_GRAPH, name);
    assert_ok((path_ends_with(name, ".pb") ? message_unpack : message_parse)(
        &message, &costs__graph__descriptor, file_content(scratch_path(name)), test_arena(), &err));
    return (Costs__Graph *)message;
}

TEST(the_cost_graph_has_edges_sizes_and_costs)
{
    static const char *const names[] = {"costs.pb", "costs.pbtxt"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        const Costs__Graph *costs = written_costs(study_of(graph), names[i]);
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
    assert_fails(gopt_profile_save(NULL, GOPT_FILE_COST_GRAPH, "costs.csv", &err), GOPT_USAGE, "costs.csv");
}

TEST(the_json_has_rates_against_the_measured_peak)
{
    Study *study = study_with(parse_model(graph), (gopt_profile_options){0});
    for (int i = 0; i < YARDSTICKS; i++)
        assert_true(study->machine.rates[i].minimum > 0);
    study->machine = (Machine){{spread_of_one(96e6), spread_of_one(1e9)}};
    study->result.profile->nodes.at[2]->time = (Spread){1e-6, 1.5e-6, 2e-6, 3e-6, 4e-6, 2.2e-6};
    const json_t *costs = parse_json(saved(study, GOPT_FILE_COST_GRAPH, "costs.json"));
    assert_string_equal(text_at(costs, "format"), "graphopt-cost-graph");
    assert_string_equal(
        text_at(costs, "nodes.2"),
        "{\"id\":2,\"name\":\"m\",\"op\":\"MatMul\",\"layout\":null,\"device\":\"/"
        "GPU:0\",\"owner\":null,\"runs\":1,"
        "\"time_ns\":{\"median\":2000,\"mean\":2200,\"minimum\":1000,\"lower_quartile\":1500,\"upper_"
        "quartile\":3000,"
        "\"maximum\":4000},"
        "\"flops\":48,\"bytes\":104,\"flops_per_second\":24000000,\"bytes_per_second\":52000000,\"share_of_"
        "peak\":0.25,"
        "\"inputs\":[{\"dtype\":\"f32\",\"shape\":[2,3],\"bytes\":24,\"node\":null,\"port\":null},"
        "{\"dtype\":\"f32\",\"shape\":[3,4],\"bytes\":48,\"node\":0,\"port\":0}],"
        "\"outputs\":[{\"dtype\":\"f32\",\"shape\":[2,4],\"bytes\":32}],\"controls\":[1],\"origins\":[\"m\"]"
        "}");
    assert_true(number_at(costs, "nodes.7.owner") == 8 && number_at(costs, "nodes.7.runs") == 3);
    assert_true(number_at(costs, "critical_path.parallelism") >= 1);
}

static const char *origins_of(const char *text)
{
    Text all = {.arena = test_arena()};
    const Profile *profile = study_of_optimized(text)->result.profile;
    EACH (cost, profile->nodes) {
        if ((*cost)->node->op == OP_CONST)
            continue;
        text_printf(&all, "%s(", (*cost)->op);
        EACH (origin, (*cost)->origins)
            text_printf(&all, "%s%s", origin == (*cost)->origins.at ? "" : " ", *origin);
        text_printf(&all, ") ");
    }
    return all.chars;
}

static const char block[] =
    "x = Input : f32[1,2,4,4]; w = Const(f32[2,2,1,1]{1, 2, 3, 4}); v = Const(f32[2]{1, 2})\n"
    "c = Conv(x, w); n = BatchNorm(c, v, v, v, v); r = Relu(n); i = Identity(r)\n"
    "d = Conv(r, w); y = Add(d, i)";

TEST(a_fused_node_knows_its_originals)
{
    assert_string_equal(origins_of(block),
                        "Input(x) Transpose() FusedConv(c n r) FusedConv(i d y) Transpose() ");
    assert_string_equal(origins_of("x = Input : f32[4]; a = Sin(x); b = Sin(x); y = Concat(a, b, 0)"),
                        "Input(x) Sin(a b) Concat(y) ");
    assert_string_equal(
        origins_of("x = Input : f32[4]; y = Call(x) { p = Input; e = Exp(p); n = Neg(e); return n }"),
        "Input(x) Chain(y/0/p y/0/e y/0/n) ");
}

/* Fetching copies the model, and here adds a node that the file lacks. */
TEST(originals_are_those_of_the_model_that_the_passes_got)
{
    Model *copy, *again;
    assert_ok(model_clone(&copy, parse_model("x = Input : f32[4]; a = Sin(x)"), &err));
    Graph *top = keep_model(copy)->main;
    Node *added = node_new(top, OP_COS, "added", 1);
    node_add_operand(added, node_operand(top->sink, 0));
    graph_clear_outputs(top);
    graph_add_output(top, "y", node_result(added, 0));
    assert_ok(model_settle(copy, &err));
    assert_ok(model_clone(&again, copy, &err));
    keep_model(again)->made_by = "a pass";
    Nodes origins = model_origins(again, test_arena())[0][added->id];
    assert_true(origins.count == 1 && origins.at[0] == added);
    assert_ptr_equal(model_origins(copy, test_arena())[0][0].at[0], top->first);
}

/* The input, `a` and `b` are alive together, and then `a`, `b` and `c`. The Reshape is a view. */
TEST(live_memory_follows_the_last_readers)
{
    const Profile *profile = study_of(diamond)->result.profile;
    Text levels = {.arena = test_arena()};
    EACH (level, profile->memory)
        text_printf(&levels, "%d ", (int)(level->bytes / 1024));
    assert_string_equal(levels.chars, "1 2 3 2 3 2 3 0 ");
    assert_int_equal(profile->peak_bytes, 3 * 1024);
}

static bool is_phase(const json_t *event, const char *phase)
{
    return strcmp(text_at(event, "ph"), phase) == 0;
}

static int64_t start_of(const json_t *event)
{
    return llround(1e3 * number_at(event, "ts"));
}

static int64_t end_of(const json_t *span)
{
    return start_of(span) + llround(1e3 * number_at(span, "dur"));
}

/* The innermost other span of its thread that the event starts in, or NULL. No span may overlap it in part.
 */
static const json_t *span_around(const json_t *events, const json_t *event)
{
    const json_t *around = NULL;
    int64_t start = start_of(event), end = is_phase(event, "X") ? end_of(event) : start;
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *span = json_array_get(events, i);
        if (span == event || !is_phase(span, "X") || number_at(span, "pid") != number_at(event, "pid") ||
            number_at(span, "tid") != number_at(event, "tid") || start < start_of(span) ||
            start >= end_of(span))
            continue;
        assert_true(end <= end_of(span) || start == start_of(span));
        if (end <= end_of(span) && (!around || end_of(span) < end_of(around)))
            around = span;
    }
    return around;
}

/* Spans as NODE or NODE<OWNER, arrows as FROM>TO, and the names of tracks in brackets. */
static const char *trace_summary(const Study *study)
{
    const json_t *events = json_at(parse_json(saved(study, GOPT_FILE_TRACE, "trace.json")), "traceEvents");
    Text all = {.arena = test_arena()};
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        const json_t *around = is_phase(event, "M") ? NULL : span_around(events, event);
        if (is_phase(event, "M") && strstr(text_at(event, "name"), "_name"))
            text_printf(&all, "[%s] ", text_at(event, "args.name"));
        else if (is_phase(event, "X"))
            text_printf(&all, "%s%s%s ", text_at(event, "args.name"), around ? "<" : "",
                        around ? text_at(around, "args.name") : "");
        else if (is_phase(event, "s") || is_phase(event, "f"))
            text_printf(&all, is_phase(event, "s") ? "%s>" : "%s ", text_at(around, "args.name"));
        else if (is_phase(event, "C") && number_at(event, "args.bytes") == 0)
            text_printf(&all, "freed ");
    }
    return all.chars;
}

TEST(a_trace_nests_and_has_arrows_along_tensors)
{
    Study *study = study_of("x = Input : f32[2]; y = Loop(2, _, x) { i = Input; c = Input; s = Input\n"
                            "n = Neg(s) @n; return c, n }; z = Exp(y) @\"" HOSTILE "\"");
    Track stream = {"stream 7"};
    PUSH(test_arena(), stream.spans, (Span){"gemm", "Kernel", "bad\xff", 0, 1});
    PUSH(test_arena(), ((Profile *)study->result.profile)->tracks, stream);
    assert_string_equal(
        trace_summary(study),
        "[optimized] [nodes] x y/0/c<y y/0/s<y y/0/n<y y/0/s>y/0/n y/0/c<y y/0/s<y y/0/n<y y/0/s>y/0/n "
        "y x>y " HOSTILE " y>" HOSTILE " [stream 7] bad\uFFFD freed ");
    assert_fails(gopt_profile_save(&study->public, GOPT_FILE_TRACE, scratch_path("missing/trace.json"), &err),
                 GOPT_INVALID, "missing/trace.json");
    assert_contains(trace_summary(study_of_optimized("x = Input : f32[2]; i = Identity(x); y = Sin(i)")),
                    "[original] [nodes] x i x>i y i>y freed [optimized] [nodes] x y x>y freed [passes] "
                    "[passes] cleanup layout ");
}

static const char *critical_path(const Study *study, const double *seconds)
{
    const Analysis *analysis;
    CriticalPath path;
    Text all = {.arena = test_arena()};
    EACH (cost, study->result.profile->nodes)
        (*cost)->time.median = seconds[(*cost)->index];
    assert_ok(analysis_load(&analysis, test_arena(), &err));
    Dataflow flow = dataflow_of(study->result.profile, analysis, test_arena());
    assert_ok(find_critical_path(&path, &flow, test_arena(), &err));
    EACH (cost, path.nodes)
        text_printf(&all, "%s ", (*cost)->op);
    text_printf(&all, "%g %g", path.seconds, path.parallelism);
    return all.chars;
}

TEST(the_critical_path_is_the_heaviest)
{
    assert_string_equal(critical_path(study_of(diamond), (double[]){1, 6, 2, 1, 1, 1}),
                        "Input Exp Add 8 1.5");
    assert_string_equal(critical_path(study_of(diamond), (double[]){1, 2, 2, 3, 1, 1}),
                        "Input Sin Cos Reshape Add 8 1.25");
    assert_string_equal(critical_path(study_of(graph), (double[]){9, 1, 1, 1, 1, 5, 1, 1, 1}),
                        "NoOp MatMul Split Input Concat Neg Loop 11 1.09091");
}

TEST(names_stay_text_in_dot_and_graphml)
{
    const char *dot = saved(study_of(diamond), GOPT_FILE_GRAPH, "graph.dot");
    assert_contains(dot, "name=\"" HOSTILE "\"");
    assert_contains(dot, "label=\"q\\\"\\\\ &amp;amp;?\uFFFD\\nSin, ");
    assert_contains(dot, "  4 -> 5 [\n    bytes=1024\n");
    const char *xml = saved(study_of(diamond), GOPT_FILE_GRAPH, "graph.graphml");
    assert_contains(xml, "&lt;/script&gt;&lt;b&gt;");
    assert_contains(xml, "<edge source=\"n4\" target=\"n5\">");
    assert_null(strstr(xml, HOSTILE));
}

static const json_t *report_data(const Study *study)
{
    static const char opening[] = "type=\"application/json\">";
    const char *page = saved(study, GOPT_FILE_REPORT, "report.html"),
               *data = strstr(page, opening) + strlen(opening);
    assert_null(strstr(page, HOSTILE));
    assert_null(strstr(page, "/* include"));
    assert_null(strstr(page, "innerHTML"));
    return parse_json(arena_string(test_arena(), data, strcspn(data, "<")));
}

TEST(the_report_holds_its_data_and_a_layered_drawing)
{
    const json_t *data = report_data(study_of(diamond)), *nodes = json_at(data, "after.drawing.nodes");
    assert_string_equal(text_at(data, "after.nodes.1.name"), HOSTILE);
    assert_true(number_at(nodes, "0.1") == 0 && number_at(nodes, "1.1") == 1 && number_at(nodes, "5.1") == 4);
    assert_true(fabs(number_at(nodes, "1.2") - number_at(nodes, "2.2")) >= 1);
    assert_int_equal(json_array_size(json_at(data, "after.drawing.arcs.4")), 4); /* it crosses two layers */

    data = report_data(study_of_optimized(block));
    assert_contains(text_at(data, "reasons.0.upstream"), "input 'x'");
    assert_string_equal(text_at(json_at(data, "after.nodes"),
                                arena_printf(test_arena(), "%s.op", text_at(data, "reasons.1.id"))),
                        "Transpose");
    assert_string_equal(text_at(report_data(study_of("y = Const(1.0)")), "after.drawing"),
                        "{\"nodes\":[],\"arcs\":[]}");
}

TEST(metrics_are_a_list_of_named_values)
{
    const json_t *rows = parse_json(saved(study_of_optimized(block), GOPT_FILE_METRICS, "metrics.json"));
    assert_true(number_at(rows, "0.value") > 0);
    assert_string_equal(text_at(rows, "0.unit"), "ms");
    assert_string_equal(text_at(rows, "3"),
                        "{\"name\":\"model: transposes\",\"unit\":\"count\",\"value\":2}");
    assert_string_equal(text_at(rows, "5"),
                        "{\"name\":\"model: transposed\",\"unit\":\"bytes\",\"value\":256}");
}

TEST(only_malformed_bytes_are_replaced)
{
    assert_string_equal(as_utf8("a\u00e9\u4e16\U0001F600", test_arena()), "a\u00e9\u4e16\U0001F600");
    assert_string_equal(as_utf8("\xc0\x80z\xe4\xb8", test_arena()), "\uFFFD\uFFFDz\uFFFD\uFFFD");
    assert_string_equal(as_utf8("\xed\xa0\x80", test_arena()), "\uFFFD\uFFFD\uFFFD");
    assert_string_equal(as_utf8("\xf4\x90\x80\x80", test_arena()), "\uFFFD\uFFFD\uFFFD\uFFFD");
}

RUN_TESTS(cmocka_unit_test(nodes_in_loops_add_up), cmocka_unit_test(quartiles_lie_between_samples),
          cmocka_unit_test(the_cost_graph_has_edges_sizes_and_costs),
          cmocka_unit_test(the_json_has_rates_against_the_measured_peak),
          cmocka_unit_test(a_fused_node_knows_its_originals),
          cmocka_unit_test(originals_are_those_of_the_model_that_the_passes_got),
          cmocka_unit_test(live_memory_follows_the_last_readers),
          cmocka_unit_test(a_trace_nests_and_has_arrows_along_tensors),
          cmocka_unit_test(the_critical_path_is_the_heaviest),
          cmocka_unit_test(names_stay_text_in_dot_and_graphml),
          cmocka_unit_test(the_report_holds_its_data_and_a_layered_drawing),
          cmocka_unit_test(metrics_are_a_list_of_named_values),
          cmocka_unit_test(only_malformed_bytes_are_replaced))

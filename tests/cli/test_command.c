/* The command itself, run as a user would. */
#include "support/documents.h"

#include "formats/npy.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXAMPLE (SOURCE_DIR "/examples/residual.onnx")

typedef struct {
    int status;
    const char *out, *err;
    const char *files; /* in its working folder, which was empty */
} Outcome;

static Outcome run_words(const char *const *words)
{
    static int runs;
    const char *folder = scratch_path(arena_printf(test_arena(), "run%d", runs++));
    const char *out = arena_printf(test_arena(), "%s.out", folder),
               *errors = arena_printf(test_arena(), "%s.err", folder);
    assert_ok(folder_make(folder, test_arena(), &err));
    assert_int_equal(chdir(folder), 0);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out, O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, errors, O_WRONLY | O_CREAT, 0600);
    pid_t child;
    int status;
    assert_int_equal(posix_spawn(&child, words[0], &actions, NULL, (char *const *)words, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    return (Outcome){WEXITSTATUS(status), file_text(out), file_text(errors), folder_text(folder)};
}

#define GRAPHOPT(...) run_words((const char *[]){(BINARY_DIR "/bin/graphopt"), __VA_ARGS__, NULL})

/* Gives its standard output. */
static const char *assert_done(Outcome outcome, const char *files)
{
    assert_string_equal(outcome.err, "");
    assert_int_equal(outcome.status, 0);
    assert_string_equal(outcome.files, files);
    return outcome.out;
}

static void assert_refused(Outcome outcome, int status, const char *cause)
{
    assert_contains(outcome.err, cause);
    assert_int_equal(strncmp(outcome.err, "graphopt: ", strlen("graphopt: ")), 0);
    assert_int_equal(strcspn(outcome.err, "\n") + 1, strlen(outcome.err));
    assert_int_equal(outcome.status, status);
    assert_string_equal(outcome.out, "");
    assert_string_equal(outcome.files, "");
}

static const char *small_model(void)
{
    return scratch_file("small.gopt", BYTES("graphopt 1\nx = Input : f32[N,2]\nk = Input : i32[]\na = Add(x, "
                                            "1.0)\ny = Mul(a, a)\nz = Neg(k)\nreturn y, z\n"));
}

TEST(help_and_version)
{
    assert_contains(assert_done(GRAPHOPT("--help"), ""), "graphopt MODEL [-o OUT]");
    assert_contains(assert_done(GRAPHOPT("run", "-h"), ""), "--out-dir DIR");
    assert_string_equal(assert_done(GRAPHOPT("--version"), ""), "graphopt " GRAPHOPT_VERSION "\n");
}

TEST(the_manual_has_every_flag)
{
    static const char *const commands[] = {"--json", "run", "bench", "inspect", "diff", "grad"};
    const char *manual = file_text(SOURCE_DIR "/docs/command-line.md");
    for (int i = 0; i < COUNT_OF(commands); i++)
        for (const char *at = GRAPHOPT(commands[i], "--help").out; (at = strstr(at, "\n  -")); at += 3)
            assert_contains(manual, arena_printf(test_arena(), "`%.*s", (int)strcspn(at + 3, " "), at + 3));
}

TEST(the_main_job_writes_a_verified_model)
{
    const char *out = assert_done(GRAPHOPT(EXAMPLE, "-o", "out.onnx", "--trace"), "out.onnx trace.json");
    assert_contains(out, "Verified: 1 tensor matches the original");
    assert_contains(out, "Wrote out.onnx\n");
    assert_contains(file_text("trace.json"), "\"Conv\"");
    assert_true(json_is_array(json_object_get(parse_json(file_text("trace.json")), "traceEvents")));

    const char *written = scratch_copy("written.onnx", "out.onnx");
    assert_contains(assert_done(GRAPHOPT("inspect", written), ""), "Transposes: 1 that reorder data");
    assert_done(GRAPHOPT(EXAMPLE, "--no-verify", "-o", "again.onnx"), "again.onnx");
    assert_bytes_equal(file_content("again.onnx"), file_content(written));
}

TEST(json_is_one_object)
{
    json_t *report = parse_json(assert_done(GRAPHOPT(EXAMPLE, "--json"), ""));
    int before, after;
    const char *coverage, *input;
    assert_int_equal(json_unpack(report, "{s{si} s{si} s{ss} s{ss}}", "before", "transposes", &before,
                                 "after", "transposes", &after, "verification", "coverage", &coverage,
                                 "inputs", "image", &input),
                     0);
    assert_int_equal(before, 14);
    assert_int_equal(after, 1);
    assert_string_equal(coverage, "full");
    assert_string_equal(input, "image");
    json_t *converted = parse_json(assert_done(GRAPHOPT(small_model(), "--json", "-o", "out.pb"), "out.pb"));
    assert_string_equal(json_string_value(json_object_get(converted, "format")), "text");
    assert_string_equal(json_string_value(json_object_get(converted, "output_format")), "tensorflow");

    Outcome failed = GRAPHOPT("--bogus", "--json");
    assert_int_equal(failed.status, 2);
    assert_int_equal(json_integer_value(json_object_get(parse_json(failed.out), "status")), 2);
}

TEST(inspect_lists_the_interface)
{
    const char *out = assert_done(GRAPHOPT("inspect", small_model()), "");
    assert_contains(out, "Inputs\n  x  f32[N,2]\n  k  i32[]\n\nOutputs\n  y  f32[N,2]\n  z  i32[]\n");
    json_t *report = parse_json(assert_done(GRAPHOPT("inspect", EXAMPLE, "--json"), ""));
    assert_int_equal(json_integer_value(json_object_get(report, "opset")), 17);
}

static void assert_holds(const char *path, const char *expected)
{
    Tensor *tensor;
    assert_ok(npy_read(&tensor, test_arena(), path, &err));
    assert_tensors_close(tensor, parse_tensor(expected), 0);
}

TEST(run_writes_outputs_in_the_order_fetched)
{
    assert_ok(npy_write(parse_tensor("f32[1,2]{2, -5}"), scratch_path("x.npy"), test_arena(), &err));
    const char *x = arena_printf(test_arena(), "x=%s", scratch_path("x.npy"));
    const char *out = assert_done(GRAPHOPT("run", small_model(), "--input", x, "--input=k=7", "--fetch", "z",
                                           "--fetch", "y", "--out-dir", "o"),
                                  "o");
    assert_contains(out, "y  f32[1,2]  min 9  mean 12.5  max 16\n");
    assert_holds("o/output_0.npy", "i32[]{-7}");
    assert_holds("o/output_1.npy", "f32[1,2]{9, 16}");
}

TEST(trace_takes_the_next_word_only_if_it_is_json)
{
    assert_done(GRAPHOPT("--trace", small_model()), "trace.json");
    assert_done(GRAPHOPT("bench", small_model(), "--iterations", "1", "--trace"), "trace.json");
    assert_done(GRAPHOPT("--trace", "mine.json", small_model()), "mine.json");
    assert_done(GRAPHOPT(small_model(), "--trace=mine", "--cost-graph", "costs.pbtxt"), "costs.pbtxt mine");
}

TEST(a_bad_file_is_status_3)
{
    Bytes whole = file_content(EXAMPLE);
    assert_refused(GRAPHOPT(scratch_file("cut.onnx", (Bytes){whole.data, whole.size / 2}), "-o", "out.onnx"),
                   3, "cut.onnx: ");
    assert_refused(GRAPHOPT(scratch_file("empty.pb", BYTES("")), "-o", "out.pb", "--trace"), 3,
                   "empty.pb: the file is empty");
    assert_refused(GRAPHOPT(scratch_file("lite.pb", BYTES("\x1c\0\0\0TFL3\0\0\0\0\0\0\0\0")), "-o", "out.pb"),
                   3, "Lite");
    assert_refused(GRAPHOPT(scratch_file("notes.onnx", BYTES("Dear reader,\n"))), 3,
                   "not an ONNX or TensorFlow model");
    assert_refused(GRAPHOPT("absent.onnx"), 3, "absent.onnx: cannot");
    assert_refused(GRAPHOPT(EXAMPLE, "--input", "image=absent.npy"), 3, "absent.npy: cannot");
}

TEST(a_wrong_request_is_status_2)
{
    assert_refused(GRAPHOPT(EXAMPLE, "--fetch", "nothing", "-o", "out.onnx"), 2,
                   "there is no tensor 'nothing'");
    assert_refused(GRAPHOPT(EXAMPLE, "--shape", "image=1x3x128x128", "-o", "out.onnx", "--trace"), 2,
                   "input 'image' takes f32[1,128,128,3], not f32[1,3,128,128]");
    assert_refused(GRAPHOPT(EXAMPLE, "--shape", "photo=1"), 2, "no input 'photo'; the model has 'image'");
    assert_refused(GRAPHOPT(EXAMPLE, "--shape", "image=1xx3"), 2, "--shape takes");
    assert_refused(GRAPHOPT(small_model(), "--input", "k=1.5"), 2, "cannot hold 1.5");
    assert_refused(GRAPHOPT(small_model(), "--input", "k=1", "--input", "k=2"), 2, "given twice");
    assert_refused(GRAPHOPT(EXAMPLE, "--fast"), 2, "there is no option --fast");
    assert_refused(GRAPHOPT(EXAMPLE, "-o"), 2, "-o needs OUT");
    assert_refused(GRAPHOPT(EXAMPLE, "--threads", "0"), 2, "positive");
    assert_refused(GRAPHOPT(EXAMPLE, "--backend", "tpu"), 2, "no back end 'tpu'");
    assert_refused(GRAPHOPT("inspect", EXAMPLE, "-o", "out.onnx"), 2, "does not go with this command");
    assert_refused(GRAPHOPT(EXAMPLE, "-o", "out.onnx", "--trace=out.onnx"), 2, "would overwrite the model");
    assert_refused(GRAPHOPT(EXAMPLE, "--trace=both.pb", "--cost-graph", "both.pb"), 2, "a file each");
    assert_refused(GRAPHOPT(EXAMPLE, "--trace=both.pb", "--cost-graph", "./both.pb"), 2, "a file each");
    assert_refused(GRAPHOPT(EXAMPLE, "-o", "z.pb", "--cost-graph", "./z.pb"), 2, "would overwrite the model");
    assert_refused(GRAPHOPT(EXAMPLE, "-o", "-"), 2, "-o needs a file");
    assert_refused(GRAPHOPT("optimize", EXAMPLE), 2, "graphopt MODEL -o OUT");
    assert_refused(GRAPHOPT(scratch_file("long.gopt", BYTES("graphopt 1\nk = Input : i64[]\ny = Neg(k)\n")),
                            "--input", "k=9007199254740993"),
                   2, "in a .npy file");
}

/* A build without the toolkit names that instead. */
TEST(a_missing_gpu_is_status_4)
{
    setenv("CUDA_VISIBLE_DEVICES", "-1", true);
    Outcome outcome = GRAPHOPT(EXAMPLE, "--backend", "cuda", "-o", "out.onnx", "--trace");
    unsetenv("CUDA_VISIBLE_DEVICES");
    assert_refused(outcome, 4, strstr(outcome.err, "needs the CUDA toolkit") ? "cuDNN" : "no GPU here");
    assert_refused(GRAPHOPT("run", EXAMPLE, "--precision", "tf32"), 4, "cpu back end cannot compute in tf32");
}

TEST(an_op_that_cannot_run_is_status_4)
{
    const char *model =
        scratch_file("custom.gopt", BYTES("graphopt 1\nx = Input : f32[2]\ny = Opaque(x) kind=Custom\n"));
    assert_refused(GRAPHOPT("run", model, "--input", "x=1", "--out-dir", "o"), 4, "node 'y' (Custom)");
    assert_contains(assert_done(GRAPHOPT(model), ""), "Partly verified");
}

TEST(an_unwritable_output_leaves_nothing)
{
    const char *under_a_file = arena_printf(test_arena(), "%s/out.onnx", small_model());
    assert_refused(GRAPHOPT(EXAMPLE, "-o", under_a_file, "--trace"), 3, "out.onnx: cannot");
    assert_refused(GRAPHOPT(EXAMPLE, "-o", "out.onnx", "--trace=absent/trace.json"), 3,
                   "absent/trace.json: cannot");
    /* Before the run, which would miss its input. */
    assert_refused(GRAPHOPT("run", EXAMPLE, "--out-dir", under_a_file), 3, "out.onnx: cannot");
}

TEST(no_report_lands_on_a_part_of_the_model)
{
    const char *folder = scratch_path("servable"), *graph = scratch_path("servable/saved_model.pb");
    assert_done(GRAPHOPT((SOURCE_DIR "/tests/data/containers/saved_model"), "-o", folder), "");
    Bytes before = file_content(graph);
    assert_refused(GRAPHOPT(folder, "--cost-graph", graph), 2, "would overwrite the model");
    assert_refused(GRAPHOPT(graph, "--metrics", scratch_path("servable/variables/variables.index")), 2,
                   "would overwrite the model");
    assert_bytes_equal(file_content(graph), before);
    assert_done(GRAPHOPT(folder, "--trace", scratch_path("servable/trace.json")), "");
}

TEST(a_full_disk_takes_back_the_reports)
{
    const char *model =
        scratch_file("heavy.gopt",
                     BYTES("graphopt 1\nx = Input : f32[]\nw = Const(f32[9000]{random 1})\ny = Add(x, w)\n"));
    limit_file_size(20000);
    Outcome outcome = GRAPHOPT(model, "-o", "out.gopt", "--trace", "--cost-graph", "costs.pb");
    const char *old = scratch_file("earlier/metrics.json", BYTES("yesterday's"));
    Outcome over_old = GRAPHOPT(model, "-o", "out.gopt", "--metrics", old);
    limit_file_size(0);
    assert_refused(outcome, 3, "out.gopt: cannot");
    assert_refused(over_old, 3, "out.gopt: cannot");
    assert_string_equal(file_text(old), "yesterday's");

    assert_done(GRAPHOPT(model, "--metrics", old), "");
    assert_contains(file_text(old), "transposes");
    assert_string_equal(folder_text(scratch_path("earlier")), "metrics.json");
}

/* libgomp tells its settings each time that it is loaded. */
static bool spins_briefly(Outcome outcome)
{
    assert_int_equal(outcome.status, 0);
    return strstr(outcome.err, "GOMP_SPINCOUNT = '3000'") != NULL;
}

TEST(threads_spin_briefly_unless_the_user_chose)
{
#ifdef __clang__
    skip(); /* its OpenMP is not libgomp */
#endif
    assert_int_equal(unsetenv("GOMP_SPINCOUNT") | unsetenv("OMP_WAIT_POLICY") |
                         setenv("OMP_DISPLAY_ENV", "verbose", 1),
                     0);
    assert_true(spins_briefly(GRAPHOPT(small_model(), "--input", "k=1")));
    assert_false(spins_briefly(GRAPHOPT(small_model(), "--no-verify")));
    assert_int_equal(setenv("OMP_WAIT_POLICY", "active", 1), 0);
    assert_false(spins_briefly(GRAPHOPT(small_model())));
    assert_int_equal(unsetenv("OMP_WAIT_POLICY") | unsetenv("OMP_DISPLAY_ENV"), 0);
}

static const char *text_model(const char *name, const char *body)
{
    const char *text = arena_printf(test_arena(), "graphopt 1\nx = Input : f32[2,3]\n%s\n", body);
    assert_ok(
        file_write(scratch_path(name), (Bytes){(const uint8_t *)text, strlen(text)}, test_arena(), &err));
    return scratch_path(name);
}

TEST(verify_compares_any_two_models)
{
    const char *relu = text_model("relu.gopt", "y = Relu(x)"),
               *custom = text_model("nan.gopt", "y = Mul(x, nan)");
    assert_contains(assert_done(GRAPHOPT("verify", relu, text_model("max.gopt", "y = Max(x, 0.0)")), ""),
                    "Verified: 1 tensor");
    assert_refused(GRAPHOPT("verify", relu, text_model("abs.gopt", "y = Abs(x)")), 1,
                   "the results differ: output 'y'");
    assert_refused(GRAPHOPT("verify", custom, custom), 4, "not verified: output 'y' proves nothing");
    assert_refused(GRAPHOPT("verify", relu), 2, "name the two models");
}

TEST(grad_writes_gradients_and_run_computes_them)
{
    const char *model = text_model("square.gopt", "w = Const(f32[]{2})\nu = Mul(x, w)\ny = Mul(u, u)");
    json_t *report = parse_json(
        assert_done(GRAPHOPT("grad", model, "--wrt", "x", "w", "-o", "g.onnx", "--json"), "g.onnx"));
    const char *name = text_at(report, "gradients.w"), *written = scratch_copy("g.onnx", "g.onnx");
    report = parse_json(assert_done(GRAPHOPT("run", written, "--input=x=3", "--fetch", name, "--json"), ""));
    assert_true(number_at(report, "results.0.mean") == 216);
    report =
        parse_json(assert_done(GRAPHOPT("run", model, "--input=x=3", "--of=u", "--wrt=w", "--json"), ""));
    assert_true(number_at(report, "results.1.mean") == 18);
    assert_contains(assert_done(GRAPHOPT("grad", model, "--wrt", "x"), ""), "gradients/x  f32[2,3]\n");
    assert_done(GRAPHOPT("grad", written, "--of=y", "--wrt=w", "-o", "converted.pb"), "converted.pb");
    assert_done(GRAPHOPT("grad", "example:lenet:train", "--wrt=conv1/conv/W", "-o", "lenet.onnx"),
                "lenet.onnx");
    assert_refused(GRAPHOPT("grad", model), 2, "--wrt NAME");
    assert_refused(
        GRAPHOPT("grad", text_model("odd.gopt", "y = Opaque(x) kind=Odd : f32[]"), "--wrt=x", "-o", "g.gopt"),
        4, "node 'y' (Odd)");
}

TEST(one_profile_serves_every_file)
{
    const char *out =
        assert_done(GRAPHOPT("bench", small_model(), "--iterations=3", "--threads=1", "--report", "r.html",
                             "--graph", "g.dot", "--metrics", "m.json", "--cost-graph", "c.json"),
                    "c.json g.dot m.json r.html");
    assert_contains(out, "Where the time goes, over 3 runs");
    assert_contains(file_text("r.html"), "\"outputs\": [{\"name\": \"y\", \"error\": 0.0}");
    const char *costs = scratch_copy("costs.json", "c.json");
    assert_contains(assert_done(GRAPHOPT("diff", costs, costs), ""), "No regression");
    assert_done(GRAPHOPT(small_model(), "--costs", costs), "");
    assert_refused(GRAPHOPT(EXAMPLE, "--costs", costs), 2, "the costs name none of its nodes");
    assert_refused(GRAPHOPT("diff", costs, small_model()), 3, "small.gopt: it has no times");
    assert_refused(GRAPHOPT(small_model(), "--report", "r.pdf"), 2, "ends in .html");
}

TEST(a_regression_is_reported_and_fails)
{
    const char *old = scratch_file("old.pbtxt", BYTES("node { name: 'conv' compute_cost: 100 }"));
    const char *new = scratch_file("new.pbtxt", BYTES("node { name: 'conv' compute_cost: 300 }"));
    Outcome outcome = GRAPHOPT("diff", old, new, "--json");
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.err, "node 'conv' takes 3.00 times as long");
    assert_string_equal(text_at(parse_json(outcome.out), "nodes.0.change"), "slower");
    assert_done(GRAPHOPT("diff", old, new, "--threshold", "250%"), "");
    assert_refused(GRAPHOPT("diff", old, new, "--threshold", "much"), 2, "--threshold takes PERCENT");
    assert_contains(assert_done(GRAPHOPT("diff", small_model(), small_model(), "--threshold=1e9"), ""),
                    "ran in turns");
}

TEST(gates_fail_with_status_1)
{
    assert_done(GRAPHOPT(EXAMPLE, "--no-verify", "--max-transposes", "1"), "");
    assert_refused(GRAPHOPT(EXAMPLE, "--max-transposes", "0", "-o", "out.onnx"), 1, "1 transpose remains");
    const char *root =
        scratch_file("root.gopt", BYTES("graphopt 1\nx = Input : f32[2]\ny = Sqrt(x)\nreturn y\n"));
    assert_refused(GRAPHOPT("run", root, "--input", "x=-1", "--check-finite"), 1,
                   "node 'y' (Sqrt) makes the first NaN");
    assert_done(
        GRAPHOPT("run", root, "--input", "x=4", "--check-finite", "--dump-tensors", "all", "--dump", "y"),
        "all");
    assert_string_equal(folder_text("all"), "index.json y.npy");
}

TEST(whatever_layouts_are_measured_the_result_is_verified)
{
    const char *model = scratch_file(
        "conv.gopt", BYTES("graphopt 1\nx = Input : f32[1,2,4,4]\nw = Const(f32[2,2,1,1]{1, 2, 3, 4})\n"
                           "a = Conv(x, w)\ny = Conv(a, w)\nreturn y\n"));
    assert_contains(assert_done(GRAPHOPT(model, "--layout", "auto", "--threads=1"), ""), "Verified");
    assert_refused(GRAPHOPT(model, "--layout", "auto", "--strategy", "greedy"), 2,
                   "need the optimal strategy");
}

RUN_TESTS(cmocka_unit_test(help_and_version), cmocka_unit_test(the_manual_has_every_flag),
          cmocka_unit_test(the_main_job_writes_a_verified_model), cmocka_unit_test(json_is_one_object),
          cmocka_unit_test(inspect_lists_the_interface),
          cmocka_unit_test(run_writes_outputs_in_the_order_fetched),
          cmocka_unit_test(trace_takes_the_next_word_only_if_it_is_json),
          cmocka_unit_test(a_bad_file_is_status_3), cmocka_unit_test(a_wrong_request_is_status_2),
          cmocka_unit_test(an_op_that_cannot_run_is_status_4), cmocka_unit_test(a_missing_gpu_is_status_4),
          cmocka_unit_test(an_unwritable_output_leaves_nothing),
          cmocka_unit_test(no_report_lands_on_a_part_of_the_model),
          cmocka_unit_test(a_full_disk_takes_back_the_reports),
          cmocka_unit_test(threads_spin_briefly_unless_the_user_chose),
          cmocka_unit_test(verify_compares_any_two_models),
          cmocka_unit_test(grad_writes_gradients_and_run_computes_them),
          cmocka_unit_test(one_profile_serves_every_file),
          cmocka_unit_test(a_regression_is_reported_and_fails), cmocka_unit_test(gates_fail_with_status_1),
          cmocka_unit_test(whatever_layouts_are_measured_the_result_is_verified))

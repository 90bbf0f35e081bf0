/* graphopt train, run as a user would. */
#include "support/documents.h"

#include "formats/npy.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* Sixteen points of a grid, labelled by their side of a line. */
#define ON_POINTS "example:logistic:train --input x=x.npy --input label=label.npy --threads 1 "

static void write_points(void)
{
    Tensor *x = tensor_new(test_arena(), TYPE_OF(DT_F32, 16, 2));
    Tensor *label = tensor_new(test_arena(), TYPE_OF(DT_F32, 16, 1));
    for (int64_t i = 0; i < 16; i++) {
        int64_t row = i / 4, column = i % 4;
        tensor_set_int(x, 2 * i, row);
        tensor_set_int(x, 2 * i + 1, column);
        tensor_set_int(label, i, row + column > 2);
    }
    assert_int_equal(chdir(scratch_path("")), 0);
    assert_ok(npy_write(x, "x.npy", test_arena(), &err));
    assert_ok(npy_write(label, "label.npy", test_arena(), &err));
}

/* What it prints follows a line with its process number. */
static FILE *launch(const char *words, pid_t *process)
{
    const char *command =
        arena_printf(test_arena(), "echo $$; exec '" BINARY_DIR "/bin/graphopt' %s 2>&1", words);
    FILE *output = popen(command, "r"); /* NOLINT(cert-env33-c) */
    char line[32];
    assert_non_null(fgets(line, sizeof line, output));
    *process = (pid_t)strtol(line, NULL, 10);
    return output;
}

static const char *read_to_end(FILE *output, int *status)
{
    Text text = {.arena = test_arena()};
    text_append(&text, "", 0);
    for (char line[256]; fgets(line, sizeof line, output);)
        text_append(&text, line, strlen(line));
    *status = pclose(output);
    return text.chars;
}

static const char *graphopt(int expected, const char *words)
{
    int status;
    const char *text = read_to_end(launch(words, &(pid_t){0}), &status);
    if (!WIFEXITED(status) || WEXITSTATUS(status) != expected)
        fail_msg("graphopt %s ended with %#x:\n%s", words, status, text);
    return text;
}

TEST(a_logistic_classifier_learns_sixteen_points_and_is_traced)
{
    write_points();
    json_t *report =
        parse_json(graphopt(0, "train " ON_POINTS "--steps 300 --learning-rate 1 --trace-every 100 "
                               "--out-dir run -o trained.onnx --json"));
    assert_true(number_at(report, "loss") < 0.015);
    assert_true(number_at(report, "global_step") == 300);
    assert_string_equal(folder_text("run"),
                        "checkpoint parameters.protobuf tf_trace-1.json tf_trace-101.json tf_trace-201.json");
    assert_contains(text_at(parse_json(file_text("run/tf_trace-101.json")), "traceEvents"), "Softplus");

    Tensor *loss, *probability, *label;
    graphopt(0, "run trained.onnx --input x=x.npy --input label=label.npy --out-dir loss");
    assert_ok(npy_read(&loss, test_arena(), "loss/output_0.npy", &err));
    assert_true(tensor_float(loss, 0) < 0.015);
    graphopt(0, "run example:logistic --parameters run/parameters.protobuf --input x=x.npy --out-dir guess");
    assert_ok(npy_read(&probability, test_arena(), "guess/output_0.npy", &err));
    assert_ok(npy_read(&label, test_arena(), "label.npy", &err));
    assert_tensors_close(probability, label, 0.1);
}

/* A line for each step fills the pipe, so the run cannot end before the signal comes. */
#define LONG_RUN "train " ON_POINTS "--steps 4000 --batch-size 5 --log-every 1 "

static void stop_after_lines(int lines, int signal_number, const char *words)
{
    pid_t process;
    int status;
    char line[256];
    FILE *output = launch(words, &process);
    while (lines-- > 0)
        assert_non_null(fgets(line, sizeof line, output));
    assert_int_equal(kill(process, signal_number), 0);
    read_to_end(output, &status);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == signal_number);
}

TEST(a_killed_run_resumes_to_the_same_parameters)
{
    write_points();
    graphopt(0, LONG_RUN "--out-dir alone --checkpoint-every 4000");
    stop_after_lines(2, SIGTERM, LONG_RUN "--out-dir killed --checkpoint-every 4000");
    assert_contains(graphopt(0, "train " ON_POINTS "--steps 1 --out-dir killed"), "No step is left");
    for (int lines = 2; lines < 12; lines += 3)
        stop_after_lines(lines, SIGKILL, LONG_RUN "--out-dir killed --checkpoint-every 2");
    assert_contains(graphopt(0, LONG_RUN "--out-dir killed --checkpoint-every 4000"), "Resuming after step");
    assert_bytes_equal(file_content("killed/parameters.protobuf"), file_content("alone/parameters.protobuf"));
}

TEST(mistakes_are_named_and_cost_no_checkpoint)
{
    write_points();
    assert_contains(graphopt(2, "train example:logistic:train --input x=x.npy"), "data for input 'label'");
    assert_contains(graphopt(2, "train " ON_POINTS "--learning-rate fast"), "not 'fast'");
    assert_contains(graphopt(3, "train " ON_POINTS "--out-dir x.npy"), "x.npy");
    assert_contains(graphopt(0, "train " ON_POINTS "--steps 1 --out-dir one"), "step 1 of 1");
    assert_contains(graphopt(2, "example:logistic --parameters one/checkpoint"), "parameters.protobuf");
    scratch_file(
        "mish.gopt",
        BYTES("graphopt 1\nx = Input : f32[N,2]\nw = Const(f32[2]{1, 2})\np = Mul(x, w)\nloss = Mish(p)\n"));
    assert_null(strstr(graphopt(4, "train mish.gopt --input x=x.npy --steps 1 -o mish.pb"), "step 1"));
    scratch_file("foreign/checkpoint", BYTES("someone else's"));
    assert_contains(graphopt(3, "train " ON_POINTS "--out-dir foreign"), "not a checkpoint");
    assert_string_equal(file_text("foreign/checkpoint"), "someone else's");
}

TEST(the_manual_has_every_flag)
{
    const char *manual = file_text(SOURCE_DIR "/docs/training.md");
    for (const char *at = graphopt(0, "train --help"); (at = strstr(at, "\n  -")); at += 3)
        assert_contains(manual, arena_printf(test_arena(), "`%.*s", (int)strcspn(at + 3, " "), at + 3));
}

RUN_TESTS(cmocka_unit_test(a_logistic_classifier_learns_sixteen_points_and_is_traced),
          cmocka_unit_test(a_killed_run_resumes_to_the_same_parameters),
          cmocka_unit_test(mistakes_are_named_and_cost_no_checkpoint),
          cmocka_unit_test(the_manual_has_every_flag))

/* Saving over an old model, stopped at each step in turn by a kill or a full disk. */
#include "support/onnx_text.h"
#include "support/scratch_files.h"

#include "graphopt/graphopt.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define CONTAINERS SOURCE_DIR "/tests/data/containers/"

enum { WEIGHTS = 300 };

/* What others see of a folder changes only when a name does, so these stand in for the C library's. */
static int steps_to_live = -1;

static void step(void)
{
    if (steps_to_live >= 0 && steps_to_live-- == 0)
        (void)raise(SIGKILL);
}

int exchange_names(int from_folder, const char *from, int to_folder, const char *to,
                   unsigned flags) __asm__("renameat2");
int change_name(const char *from, const char *to) __asm__("rename");
int add_name(const char *from, const char *to) __asm__("link");
int drop_name(const char *path) __asm__("unlink");

int exchange_names(int from_folder, const char *from, int to_folder, const char *to, unsigned flags)
{
    step();
    return (int)syscall(SYS_renameat2, from_folder, from, to_folder, to, flags);
}

int change_name(const char *from, const char *to)
{
    return exchange_names(AT_FDCWD, from, AT_FDCWD, to, 0);
}

int add_name(const char *from, const char *to)
{
    step();
    return linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}

int drop_name(const char *path)
{
    step();
    return unlinkat(AT_FDCWD, path, 0);
}

typedef struct {
    const char *original; /* a folder, which is copied for each attempt */
    const char *input, *output;
} Saving;

typedef struct {
    const char *folder, *output, *files;
    const Model *model;
} Attempt;

/* The graph, with its weights and the values of its variables. */
static const char *content_of(const char *path)
{
    return model_print(onnx_load(path), test_arena(), PRINT_BARE);
}

static Attempt attempt_new(const Saving *saving)
{
    static int count;
    Arena *arena = test_arena();
    const char *folder = scratch_copy(arena_printf(arena, "attempt-%d", count++), saving->original);
    return (Attempt){folder, path_join(folder, saving->output, arena), folder_text(folder),
                     onnx_load(path_join(folder, saving->input, arena))};
}

/* False if it lived to finish. A write past `bytes` kills it too. */
static bool is_killed(const Attempt *attempt, int steps, rlim_t bytes)
{
    pid_t child = fork();
    if (child == 0) {
        steps_to_live = steps;
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        if (bytes)
            setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, bytes});
        (void)signal(SIGXFSZ, SIG_DFL);
        _exit(gopt_model_save(attempt->model, attempt->output, &(Error){0}));
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == (bytes ? SIGXFSZ : SIGKILL)));
    return status != 0;
}

static void assert_survives(Saving saving)
{
    Attempt whole = attempt_new(&saving);
    const char *old = content_of(whole.output);
    assert_false(is_killed(&whole, -1, 0));
    assert_string_equal(folder_text(whole.folder), whole.files);
    const char *new = content_of(whole.output);

    int steps = 0;
    for (Attempt attempt; attempt = attempt_new(&saving), is_killed(&attempt, steps, 0); steps++) {
        const char *left = content_of(attempt.output);
        if (strcmp(left, old) != 0 && strcmp(left, new) != 0)
            fail_msg("a kill after %d steps left neither the old %s nor the new", steps, saving.output);
    }
    assert_true(steps > 0);

    for (size_t bytes = 1; bytes <= 1024; bytes *= 32) {
        Attempt attempt = attempt_new(&saving);
        Error failure;
        limit_file_size(bytes);
        Status status = gopt_model_save(attempt.model, attempt.output, &failure);
        limit_file_size(0);
        assert_int_equal(status, GOPT_INVALID);
        assert_contains(failure.message, "cannot write");
        assert_string_equal(folder_text(attempt.folder), attempt.files);
        assert_true(is_killed(&attempt, -1, bytes));
        assert_string_equal(content_of(attempt.output), old);
    }
}

TEST(single_files)
{
    const char *text =
        scratch_file("files/new.gopt", BYTES("graphopt 1\nx = Input : f32[300]\n"
                                             "w = Const(f32[300]{random 1})\ny = Add(x, w)\n"));
    const Model *old = parse_model("x = Input : f32[300]; w = Const(f32[300]{random 2}); y = Mul(x, w)");
    const char *folder = path_folder(text, test_arena());
    static const char *const names[] = {"old.onnx", "old.pb", "old.pbtxt", "old.meta", "old.gopt", "old"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        assert_ok(gopt_model_save(old, path_join(folder, names[i], test_arena()), &err));
        assert_survives((Saving){folder, "new.gopt", names[i]});
        assert_survives((Saving){folder, names[i], names[i]});
    }
}

/* Saving moves the weights to the start of their file. */
static void write_with_external_data(const char *name, float first)
{
    float data[1 + WEIGHTS];
    for (int i = 0; i < COUNT_OF(data); i++)
        data[i] = first + (float)i;
    scratch_file(arena_printf(test_arena(), "external/%s.data", name), (Bytes){(uint8_t *)data, sizeof data});
    onnx_file(arena_printf(test_arena(), "external/%s", name),
              arena_printf(test_arena(),
                           MODEL(8, 13,
                                 "initializers { name: 'w' element: 1 dims: %d location: 1"
                                 "  external { key: 'location' value: '%s.data' }"
                                 "  external { key: 'offset' value: '4' } } outputs { name: 'w' }"),
                           WEIGHTS, name));
}

TEST(a_model_never_meets_the_external_data_of_another)
{
    write_with_external_data("old.onnx", 0);
    write_with_external_data("new.onnx", 1000);
    assert_survives((Saving){scratch_path("external"), "old.onnx", "old.onnx"});
    assert_survives((Saving){scratch_path("external"), "new.onnx", "old.onnx"});
}

TEST(models_with_checkpoints)
{
    scratch_file("saved/keep", BYTES(""));
    scratch_copy("saved/a", CONTAINERS "saved_model");
    scratch_copy("saved/b", CONTAINERS "saved_model");
    assert_survives((Saving){scratch_path("saved"), "a", "a"});
    assert_survives((Saving){scratch_path("saved"), "a", "b"});
    assert_survives((Saving){CONTAINERS "saver", "model.meta", "model.meta"});
}

RUN_TESTS(cmocka_unit_test(single_files), cmocka_unit_test(a_model_never_meets_the_external_data_of_another),
          cmocka_unit_test(models_with_checkpoints))

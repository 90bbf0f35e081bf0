#include "support/sessions.h"

#include <string.h>

static void close_session(void *session)
{
    session_close(session);
}

Runner runner_open(const char *text, SessionOptions options)
{
    Runner runner = {.model = parse_model(text)};
    assert_ok(session_open(&runner.session, runner.model, &options, &err));
    arena_defer(test_arena(), close_session, runner.session);
    return runner;
}

/* Takes a tensor off the front of the list; NULL for `_`. */
static const Tensor *next_tensor(const char **list)
{
    *list += strspn(*list, " ");
    size_t length = strcspn(*list, ";");
    const char *text = arena_string(test_arena(), *list, length);
    *list += length + ((*list)[length] == ';');
    return strcmp(text, "_") == 0 ? NULL : parse_tensor(text);
}

Status runner_run(const Runner *runner, const char *inputs, Error *err)
{
    LIST(Feed) feeds = {0};
    for (int i = 0; *inputs; i++) {
        const Tensor *tensor = next_tensor(&inputs);
        if (tensor)
            PUSH(test_arena(), feeds, (Feed){runner->model->main->inputs.at[i], tensor});
    }
    return session_run(runner->session, feeds.at, feeds.count, &runner->observer, err);
}

void assert_runner_gives(const Runner *runner, const char *inputs, const char *outputs)
{
    assert_ok(runner_run(runner, inputs, &err));
    for (int i = 0; i < runner->model->main->sink->operands.count; i++) {
        const Tensor *actual = session_output(runner->session, i), *expected = next_tensor(&outputs);
        assert_int_equal(actual != NULL, expected != NULL);
        if (actual && expected)
            assert_tensors_close(actual, expected, 0);
    }
    assert_string_equal(outputs, "");
}

void assert_runs(const char *text, const char *inputs, const char *outputs)
{
    Runner runner = runner_open(text, (SessionOptions){&reference_backend});
    assert_runner_gives(&runner, inputs, outputs);
}

void assert_run_fails(const char *text, const char *inputs, Status status, const char *part)
{
    Runner runner = runner_open(text, (SessionOptions){&reference_backend, .turn_limit = 100});
    assert_fails(runner_run(&runner, inputs, &err), status, part);
}

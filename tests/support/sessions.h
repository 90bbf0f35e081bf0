/* Running graphs from their text form in a session. */
#ifndef TESTS_SUPPORT_SESSIONS_H
#define TESTS_SUPPORT_SESSIONS_H

#include "support/testing.h"

#include "executor/session.h"

typedef struct {
    const Model *model;
    Session *session; /* closed when the tests end */
    Observer observer;
} Runner;

Runner runner_open(const char *text, SessionOptions options);

/* `inputs` has a tensor for each of the first inputs with `;` between them, or `_` for one that is not fed.
 */
Status runner_run(const Runner *runner, const char *inputs, Error *err);
void assert_runner_gives(const Runner *runner, const char *inputs, const char *outputs);

/* Both use a new session on the reference kernels. */
void assert_runs(const char *text, const char *inputs, const char *outputs);
void assert_run_fails(const char *text, const char *inputs, Status status, const char *part);

#endif

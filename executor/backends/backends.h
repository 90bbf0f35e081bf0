/* The back ends of this build, by name. */
#ifndef EXECUTOR_BACKENDS_BACKENDS_H
#define EXECUTOR_BACKENDS_BACKENDS_H

#include "executor/inputs.h"
#include "graphopt/run.h"

/* A caller's options, checked. */
typedef struct {
    gopt_run_options given;
    SessionOptions session;
    const char *backend; /* its name, which lasts */
    DType factors;       /* the type that is as precise as those of its products */
} RunOptions;

Status run_options_read(RunOptions *options, const gopt_run_options *given, Error *err);
int run_options_threads(const RunOptions *options); /* how many the back end will use */
void report_progress(const RunOptions *options, const char *activity);

/* Opens a session that closes when the arena goes. */
Status session_open_in(Session **out, Arena *arena, const Model *model, const SessionOptions *options,
                       Error *err);

/* Runs the session once, and for that finds made-up inputs that the model accepts where none are given. */
Status run_on_any_inputs(Feeds *feeds, Session *session, const Model *model, const gopt_inputs *inputs,
                         Arena *arena, Error *err);

#endif

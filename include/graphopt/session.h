/* Preparing a model once, and running it many times on the caller's memory. */
#ifndef GRAPHOPT_SESSION_H
#define GRAPHOPT_SESSION_H

#include "graphopt/run.h"

/* One thread uses a session at a time. Any number of sessions may share a model. */
typedef struct gopt_session gopt_session;

/* The model runs as it is written, so optimize it for gopt_backend_target() first. The session keeps the
 * model alive. Its first run prepares the kernels; variables and random streams go on from run to run. */
GOPT_API gopt_status gopt_session_new(gopt_session **out, const gopt_model *model,
                                      const gopt_run_options *options, gopt_error *err);
GOPT_API void gopt_session_free(gopt_session *session);

/* Every later run reads the input from `tensor->data`, which stays the caller's and is never written. It is
 * in the layout that this model has. NULL takes the input back, so that its default holds if it has one. */
GOPT_API gopt_status gopt_session_set_input(gopt_session *session, const char *name,
                                            const gopt_tensor *tensor, gopt_error *err);

/* Every later run leaves that output in `memory`, or fails with GOPT_USAGE if it does not fit. It may be an
 * input's memory, to feed a state back. With NULL, the session's own memory serves again. */
GOPT_API gopt_status gopt_session_set_output(gopt_session *session, const char *name, void *memory,
                                             size_t bytes, gopt_error *err);

/* A failure leaves the caller's memory as it was, and the session fit for another run. */
GOPT_API gopt_status gopt_session_run(gopt_session *session, gopt_error *err);

/* In the order of gopt_summarize(), and lent until the next run. NULL past the last, and unless the last run
 * succeeded. */
GOPT_API const gopt_tensor *gopt_session_output(const gopt_session *session, size_t index);

#endif

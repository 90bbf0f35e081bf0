/* What a long call tells and asks its caller. Each is called on the caller's own thread, with the
 * options' `context`. None may throw or jump out. */
#ifndef GRAPHOPT_CALLBACKS_H
#define GRAPHOPT_CALLBACKS_H

/* At the start of each stage, as in "running the layout pass". */
typedef void gopt_progress(void *context, const char *activity);

typedef enum gopt_log_level { GOPT_LOG_DEBUG = 0, GOPT_LOG_INFO = 1, GOPT_LOG_WARNING = 2 } gopt_log_level;

/* One line, for people. */
typedef void gopt_log(void *context, gopt_log_level level, const char *line);

/* Asked before each pass and each node that runs. To end the call with GOPT_CANCELLED, give nonzero from then
 * on. */
typedef int gopt_cancel(void *context);

#endif

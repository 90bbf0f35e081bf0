/* Failures travel as a status and one line of text. */
#ifndef GRAPH_ERROR_H
#define GRAPH_ERROR_H

#include "graphopt/status.h"

typedef gopt_status Status;
typedef gopt_error Error;

#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

void error_set(Error *err, const char *format, ...) PRINTF_LIKE(2);
void error_prefix(Error *err, const char *format, ...) PRINTF_LIKE(2);

/* Both give `status` back. They are macros so that static analysis sees that. */
#define FAIL(err, status, ...) (error_set(err, __VA_ARGS__), (status))
/* Says where a failure from further down happened: "PLACE: cause". */
#define FAIL_IN(err, status, ...) (error_prefix(err, __VA_ARGS__), (status))

#define TRY(expression)                                                                                      \
    do {                                                                                                     \
        Status try_status = (expression);                                                                    \
        if (try_status != GOPT_OK)                                                                           \
            return try_status;                                                                               \
    } while (0)

#endif

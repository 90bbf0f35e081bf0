/* How every graphopt function reports failure. */
#ifndef GRAPHOPT_STATUS_H
#define GRAPHOPT_STATUS_H

#ifdef __cplusplus
#define GOPT_API extern "C" __attribute__((visibility("default")))
#else
#define GOPT_API extern __attribute__((visibility("default")))
#endif

typedef enum gopt_status {
    GOPT_OK = 0,
    GOPT_MISMATCH = 1,    /* two graphs gave different results */
    GOPT_USAGE = 2,       /* the request is wrong: an unknown name, a wrong input shape */
    GOPT_INVALID = 3,     /* a file is unreadable, unwritable, invalid or past a limit */
    GOPT_UNSUPPORTED = 4, /* valid, but not possible here: an op that cannot run */
    GOPT_NO_MEMORY = 5,
    GOPT_DEVICE_FAILED = 6, /* a GPU is there, but a call to it failed, or its memory ran out */
    GOPT_CANCELLED = 7      /* by the caller's own callback */
} gopt_status;

/* Filled in by a call that fails: one line that names the cause, and the file and node if there is one. */
typedef struct gopt_error {
    char message[1024];
} gopt_error;

#endif

/* What a GPU did, and on whose behalf. The module in profiler/cupti/ fills this table in. */
#ifndef PROFILER_RECORDER_H
#define PROFILER_RECORDER_H

#include "graph/error.h"

#include <stdint.h>

/* They come in any order. Work has the `correlation` of the call that started it, and so has a LINK if that
 * call was made under a tag. A FILL is a memset or a copy within the device, which cuDNN or cuBLAS starts
 * as part of its work. */
typedef struct {
    enum { ACTIVITY_NONE, ACTIVITY_LINK, ACTIVITY_KERNEL, ACTIVITY_FILL, ACTIVITY_COPY } kind;
    uint32_t correlation, stream;
    uint64_t tag;
    uint64_t start, end; /* in nanoseconds, on the clock of `now` */
    const char *name;    /* lent until the next is read */
} Activity;

/* One for each process: `start` gives GOPT_UNSUPPORTED while anything else records. */
typedef struct {
    Status (*start)(Error *err);
    void (*stop)(void);
    Status (*now)(uint64_t *nanoseconds, Error *err);

    /* The calling thread's work belongs to the latest tag. */
    Status (*push_tag)(uint64_t tag, Error *err);
    Status (*pop_tag)(Error *err);

    /* With the device idle: puts what was recorded since the last time in the place of what was. */
    Status (*collect)(Error *err);
    /* ACTIVITY_NONE after the last. `*dropped` rises by the records that are lost or unusable. */
    Status (*read)(Activity *out, int64_t *dropped, Error *err);
} Recorder;

#endif

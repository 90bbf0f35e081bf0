/* Reading the buffers that CUPTI fills. */
#ifndef PROFILER_CUPTI_RECORDS_H
#define PROFILER_CUPTI_RECORDS_H

#include "profiler/recorder.h"

#include <cupti.h>

#define TAG_KIND CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM2 /* PyTorch's profiler uses the other two */

/* From malloc(). */
typedef struct RecordBuffer {
    struct RecordBuffer *next;
    size_t used;
    _Alignas(8) uint8_t bytes[];
} RecordBuffer;

/* It owns its buffers, and frees each once it is read. */
typedef struct {
    RecordBuffer *buffers;
    CUpti_Activity *latest; /* in the first */
    char *name;
} Records;

Status cupti_check(CUptiResult result, const char *what, Error *err);
/* As a Recorder's `read`. */
Status records_read(Records *records, Activity *out, int64_t *dropped, Error *err);
void records_clear(Records *records);

#endif

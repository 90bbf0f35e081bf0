#include "profiler/cupti/records.h"

#include <stdbool.h>
#include <stdlib.h>

/* From the C++ ABI, whose header is not C. */
char *demangle(const char *name, char *buffer, size_t *length, int *status) __asm__("__cxa_demangle");

Status cupti_check(CUptiResult result, const char *what, Error *err)
{
    if (result == CUPTI_SUCCESS)
        return GOPT_OK;
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        return FAIL(err, GOPT_UNSUPPORTED,
                    "cannot profile the GPU: CUPTI serves one profiler at a time, and another has it");
    const char *name = "an unknown error";
    (void)cuptiGetResultString(result, &name);
    return FAIL(err, GOPT_DEVICE_FAILED, "cannot profile the GPU: %s gave %s", what,
                name ? name : "an unknown error");
}

static const char *readable(Records *records, const char *name)
{
    free(records->name);
    records->name = name && name[0] == '_' ? demangle(name, NULL, NULL, &(int){0}) : NULL;
    return records->name ? records->name : name ? name : "kernel";
}

static const char *copy_name(uint8_t kind)
{
    return kind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD   ? "copy to the device"
           : kind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH ? "copy to the host"
                                                     : "copy";
}

#define WORK(kind, record, name)                                                                             \
    ((Activity){kind, (record)->correlationId, (record)->streamId, 0, (record)->start, (record)->end, name})

/* The calls into the runtime and the driver are recorded only because their links come with them. Later
 * records, up to 13.5's Kernel13, Memcpy7 and Memset5, have the members read here in the same places. */
static Activity activity_of(Records *records, const void *record)
{
    const CUpti_ActivityKernel10 *kernel = record;
    const CUpti_ActivityMemcpy6 *copy = record;
    const CUpti_ActivityMemset4 *fill = record;
    const CUpti_ActivityExternalCorrelation *link = record;
    switch (((const CUpti_Activity *)record)->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        return WORK(ACTIVITY_KERNEL, kernel, readable(records, kernel->name));
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        return copy->copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOD
                   ? WORK(ACTIVITY_FILL, copy, "copy within the device")
                   : WORK(ACTIVITY_COPY, copy, copy_name(copy->copyKind));
    case CUPTI_ACTIVITY_KIND_MEMSET: return WORK(ACTIVITY_FILL, fill, "fill");
    case CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION:
        return (Activity){link->externalKind == TAG_KIND ? ACTIVITY_LINK : ACTIVITY_NONE, link->correlationId,
                          .tag = link->externalId};
    default: return (Activity){ACTIVITY_NONE};
    }
}

static void free_first_buffer(Records *records)
{
    RecordBuffer *buffer = records->buffers;
    records->buffers = buffer->next;
    records->latest = NULL;
    free(buffer);
}

Status records_read(Records *records, Activity *out, int64_t *dropped, Error *err)
{
    *out = (Activity){ACTIVITY_NONE};
    while (records->buffers && out->kind == ACTIVITY_NONE) {
        RecordBuffer *buffer = records->buffers;
        CUptiResult result = buffer->used
                                 ? cuptiActivityGetNextRecord(buffer->bytes, buffer->used, &records->latest)
                                 : CUPTI_ERROR_MAX_LIMIT_REACHED;
        /* An unfinished record hides the rest of its buffer. */
        if (result == CUPTI_ERROR_MAX_LIMIT_REACHED || result == CUPTI_ERROR_INVALID_KIND) {
            *dropped += result == CUPTI_ERROR_INVALID_KIND;
            free_first_buffer(records);
            continue;
        }
        TRY(cupti_check(result, "cuptiActivityGetNextRecord", err));
        Activity activity = activity_of(records, records->latest);
        bool lacks_times =
            activity.kind > ACTIVITY_LINK && (activity.start == 0 || activity.end < activity.start);
        *dropped += lacks_times;
        if (!lacks_times)
            *out = activity;
    }
    return GOPT_OK;
}

void records_clear(Records *records)
{
    while (records->buffers)
        free_first_buffer(records);
    free(records->name);
    records->name = NULL;
}

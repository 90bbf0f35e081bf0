/* The table of recorder.h, on CUPTI's activity API. Its callbacks take no context and it serves one
 * subscriber in a process, so this module, unlike the libraries, has state of its own. */
#include "profiler/cupti/records.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

/* Each lap needs a new one, which CUPTI clears inside the lap's first call: 4 MB would add 0.2 ms to it. */
enum { BUFFER_BYTES = 256 << 10 };

static const CUpti_ActivityKind kinds[] = {
    CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,    CUPTI_ACTIVITY_KIND_MEMCPY,  CUPTI_ACTIVITY_KIND_MEMSET,
    CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION, CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_ACTIVITY_KIND_DRIVER};

static RecordBuffer *_Atomic delivered; /* by any of CUPTI's threads */

/* These belong to whoever has subscribed. */
static CUpti_SubscriberHandle subscriber;
static size_t enabled, lost;
static Records records;

#define CUPTI(function, ...) cupti_check(function(__VA_ARGS__), #function, err)

/* Without a buffer CUPTI drops records, and counts them. */
static void CUPTIAPI lend_buffer(uint8_t **bytes, size_t *size, size_t *most_records)
{
    RecordBuffer *buffer = malloc(sizeof *buffer + BUFFER_BYTES);
    *bytes = buffer ? buffer->bytes : NULL;
    *size = buffer ? BUFFER_BYTES : 0;
    *most_records = 0;
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *bytes, size_t size, size_t used)
{
    (void)context, (void)stream, (void)size;
    if (!bytes)
        return;
    RecordBuffer *buffer = (RecordBuffer *)(bytes - offsetof(RecordBuffer, bytes));
    buffer->used = used;
    buffer->next = atomic_load(&delivered);
    while (!atomic_compare_exchange_weak(&delivered, &buffer->next, buffer))
        continue;
}

/* Subscribing only claims CUPTI; no callback is ever enabled. */
static void CUPTIAPI ignore(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    (void)context, (void)domain, (void)id, (void)data;
}

static Status collect(Error *err)
{
    Status status = CUPTI(cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    records_clear(&records);
    records.buffers = atomic_exchange(&delivered, NULL);
    return status == GOPT_OK ? CUPTI(cuptiActivityGetNumDroppedRecords, NULL, 0, &lost) : status;
}

/* There is nobody to tell of a failure here. */
static void stop(void)
{
    while (enabled > 0)
        (void)cuptiActivityDisable(kinds[--enabled]);
    (void)collect(&(Error){""});
    records_clear(&records);
    (void)cuptiUnsubscribe(subscriber);
}

static Status enable(Error *err)
{
    TRY(CUPTI(cuptiActivityRegisterCallbacks, lend_buffer, take_buffer));
    for (; enabled < sizeof kinds / sizeof *kinds; enabled++)
        TRY(CUPTI(cuptiActivityEnable, kinds[enabled]));
    return GOPT_OK;
}

static Status start(Error *err)
{
    CUpti_SubscriberHandle ours;
    TRY(CUPTI(cuptiSubscribe, &ours, ignore, NULL));
    subscriber = ours;
    Status status = enable(err);
    if (status != GOPT_OK)
        stop();
    return status;
}

static Status now(uint64_t *nanoseconds, Error *err)
{
    return CUPTI(cuptiGetTimestamp, nanoseconds);
}

static Status push_tag(uint64_t tag, Error *err)
{
    return CUPTI(cuptiActivityPushExternalCorrelationId, TAG_KIND, tag);
}

static Status pop_tag(Error *err)
{
    return CUPTI(cuptiActivityPopExternalCorrelationId, TAG_KIND, &(uint64_t){0});
}

static Status read_activity(Activity *out, int64_t *dropped, Error *err)
{
    *dropped += (int64_t)lost;
    lost = 0;
    return records_read(&records, out, dropped, err);
}

const Recorder gopt_module = {start, stop, now, push_tag, pop_tag, collect, read_activity};

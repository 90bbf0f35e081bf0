#include "executor/cuda/queue.h"

#include <string.h>

enum { LONGEST_BATCH = 8192, MOST_STAGED = 1 << 30 };

static Status start(const Queue *queue, const Launch *launch, Error *err)
{
    const DeviceCalls *calls = queue->calls;
    const Work *work = &launch->work;
    const Addresses *data = &launch->data;
    switch (work->kind) {
    case WORK_KERNEL: return calls->launch(queue->device, &work->kernel, data, err);
    case WORK_PRODUCT: return calls->multiply(queue->device, &work->product, data, err);
    case WORK_CONVOLUTION: return calls->convolve(queue->device, work->engines->at[0].plan, data, err);
    case WORK_UPLOAD: return calls->upload(queue->device, data->at[0], data->at[1], work->bytes, err);
    default: return calls->download(queue->device, data->at[0], data->at[1], work->bytes, err);
    }
}

static Status start_all(const Queue *queue, const Launches *launches, Error *err)
{
    EACH (launch, *launches) {
        Status status = start(queue, launch, err);
        if (status != GOPT_OK)
            return launch->node && !queue->watched
                       ? FAIL_IN(err, status, "the work of %s", node_text(launch->node).chars)
                       : status;
    }
    return GOPT_OK;
}

static Status drop_graph(const Queue *queue, struct Batch *batch, Error *err)
{
    void *graph = batch->graph;
    batch->graph = NULL;
    return graph ? queue->calls->drop_graph(queue->device, graph, err) : GOPT_OK;
}

/* Not every engine can be captured. The work is then started piece by piece, which shows any real fault. */
static Status capture(Queue *queue, struct Batch *batch, Error *err)
{
    TRY(queue->calls->begin_capture(queue->device, err));
    bool whole = start_all(queue, &batch->launches, err) == GOPT_OK;
    whole &= queue->calls->end_capture(queue->device, &batch->graph, err) == GOPT_OK;
    queue->cannot_capture = !whole;
    return whole ? GOPT_OK : drop_graph(queue, batch, err);
}

static bool are_equal(const Launches *a, const Launches *b)
{
    return a->count == b->count && memcmp(a->at, b->at, a->count * sizeof(Launch)) == 0;
}

static Status send_as(Queue *queue, struct Batch *batch, Error *err)
{
    if (!are_equal(&batch->launches, &queue->waiting)) {
        Launches spare = batch->launches;
        batch->launches = queue->waiting;
        queue->waiting = spare;
        TRY(drop_graph(queue, batch, err));
    } else if (!batch->graph && !queue->cannot_capture) {
        TRY(capture(queue, batch, err));
    }
    return batch->graph ? queue->calls->replay(queue->device, batch->graph, err)
                        : start_all(queue, &batch->launches, err);
}

Status queue_send(Queue *queue, Error *err)
{
    if (queue->waiting.count == 0)
        return GOPT_OK;
    bool remembered = !queue->watched && queue->sent < REMEMBERED_BATCHES;
    Status status = remembered ? send_as(queue, &queue->batches[queue->sent], err)
                               : start_all(queue, &queue->waiting, err);
    queue->sent++;
    queue->waiting.count = 0;
    return status;
}

Status queue_drain(Queue *queue, Error *err)
{
    TRY(queue_send(queue, err));
    TRY(queue->calls->wait(queue->device, err));
    EACH (delivery, queue->deliveries)
        memcpy(delivery->to, delivery->from, delivery->bytes);
    queue->deliveries.count = 0;
    queue->staging_used = queue->staging_wanted = 0;
    return GOPT_OK;
}

Status queue_let_go(Queue *queue, Error *err)
{
    int64_t wanted = queue->staging_wanted; /* a steady run would not have stopped here */
    TRY(queue_drain(queue, err));
    queue->staging_wanted = wanted;
    for (int i = 0; i < REMEMBERED_BATCHES; i++)
        TRY(drop_graph(queue, &queue->batches[i], err));
    return GOPT_OK;
}

void queue_restart(Queue *queue, bool watched)
{
    queue->waiting.count = queue->deliveries.count = 0;
    queue->sent = queue->staging_used = queue->staging_wanted = 0;
    queue->watched = watched;
}

Status queue_add(Queue *queue, const Work *work, const Addresses *data, const Node *node, Error *err)
{
    PUSH(queue->arena, queue->waiting, (Launch){.data = *data, .node = node});
    memcpy(&queue->waiting.at[queue->waiting.count - 1].work, work, sizeof *work);
    return queue->watched || queue->waiting.count == LONGEST_BATCH ? queue_send(queue, err) : GOPT_OK;
}

static Status grow_staging(Queue *queue, int64_t bytes, Error *err)
{
    TRY(queue_let_go(queue, err));
    void *memory = queue->staging;
    queue->staging = NULL;
    queue->staging_bytes = 0;
    if (memory)
        TRY(queue->calls->release(queue->device, PINNED_ON_HOST, memory, err));
    TRY(queue->calls->allocate(queue->device, PINNED_ON_HOST, bytes, &memory, err));
    queue->staging = memory;
    queue->staging_bytes = bytes;
    return GOPT_OK;
}

/* The room grows to what a batch wants, so that the next run's need not be cut in two. */
static Status stage(Queue *queue, int64_t bytes, void **room, Error *err)
{
    bytes = aligned_for_device(bytes);
    int64_t wanted = queue->staging_wanted + bytes;
    if (wanted > queue->staging_bytes) {
        wanted = wanted > MOST_STAGED ? bytes : wanted;
        TRY(wanted > queue->staging_bytes ? grow_staging(queue, wanted + wanted / 4, err)
                                          : queue_drain(queue, err));
    }
    *room = queue->staging + queue->staging_used;
    queue->staging_used += bytes;
    queue->staging_wanted = wanted;
    return GOPT_OK;
}

static Status add_transfer(Queue *queue, WorkKind kind, void *to, void *from, int64_t bytes, Error *err)
{
    Work work = blank_work(kind);
    work.bytes = bytes;
    return queue_add(queue, &work, &(Addresses){{to, from}}, NULL, err);
}

Status queue_upload(Queue *queue, void *to, const void *from, int64_t bytes, Error *err)
{
    void *room = NULL;
    TRY(stage(queue, bytes, &room, err));
    return add_transfer(queue, WORK_UPLOAD, to, memcpy(room, from, bytes), bytes, err);
}

Status queue_download(Queue *queue, void *to, void *from, int64_t bytes, Error *err)
{
    void *room = NULL;
    TRY(stage(queue, bytes, &room, err));
    PUSH(queue->arena, queue->deliveries, (struct Delivery){to, room, bytes});
    return add_transfer(queue, WORK_DOWNLOAD, room, from, bytes, err);
}

void queue_close(Queue *queue)
{
    Error unheard;
    for (int i = 0; i < REMEMBERED_BATCHES; i++)
        (void)drop_graph(queue, &queue->batches[i], &unheard);
    if (queue->staging)
        (void)queue->calls->release(queue->device, PINNED_ON_HOST, queue->staging, &unheard);
}

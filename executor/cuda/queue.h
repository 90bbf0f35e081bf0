/* Work on its way to the device. It is sent in batches: all there is whenever the host needs a result. A
 * batch that equals the last run's, addresses and all, is sent as a CUDA Graph. The host still walks the
 * model in every run, so branches, shapes and state need no special care: where they make a difference, the
 * batch differs. */
#ifndef EXECUTOR_CUDA_QUEUE_H
#define EXECUTOR_CUDA_QUEUE_H

#include "executor/cuda/planner/program.h"

enum { REMEMBERED_BATCHES = 32, DEVICE_ALIGNMENT = 256 };

typedef struct {
    Work work;
    Addresses data;
    const Node *node; /* for messages; or NULL */
} Launch;

typedef LIST(Launch) Launches;

typedef struct {
    const DeviceCalls *calls;
    Device *device;
    Arena *arena;

    Launches waiting;
    struct Batch {
        Launches launches;
        void *graph; /* or NULL */
    } batches[REMEMBERED_BATCHES];
    int64_t sent; /* batches, in this run */
    bool watched, cannot_capture;

    /* Copies pass through pinned memory, whose addresses a graph can keep. */
    char *staging;
    int64_t staging_bytes, staging_used, staging_wanted;
    LIST(struct Delivery {
        void *to;
        const void *from;
        int64_t bytes;
    })
    deliveries;
} Queue;

static inline int64_t aligned_for_device(int64_t bytes)
{
    return (bytes + DEVICE_ALIGNMENT - 1) / DEVICE_ALIGNMENT * DEVICE_ALIGNMENT;
}

void queue_restart(Queue *queue, bool watched); /* drops what a failed run left; the device must be idle */
Status queue_add(Queue *queue, const Work *work, const Addresses *data, const Node *node, Error *err);
Status queue_upload(Queue *queue, void *to, const void *from, int64_t bytes, Error *err); /* reads it now */
Status queue_download(Queue *queue, void *to, void *from, int64_t bytes, Error *err);     /* when drained */
Status queue_send(Queue *queue, Error *err);
Status queue_drain(Queue *queue, Error *err); /* sends, and waits */

/* Goes before any memory is released: nothing then refers to it any more. */
Status queue_let_go(Queue *queue, Error *err);
void queue_close(Queue *queue); /* the device must be idle */

#endif

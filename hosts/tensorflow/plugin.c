/* The Grappler plug-in for one DEVICE_TYPE. docs/grappler.md says how to use it. */
#include "grappler.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

EXPORTED void TF_InitGraph(TfRegistration *registration, TfStatus *status);
EXPORTED const char *gopt_tensorflow_device_type; /* once it has registered; other copies look at it */

static TensorFlow tf;

typedef struct {
    const TfItem *item;
    TfStatus *status;
    Names fetches, preserved;
    gopt_model *loaded, *fetched, *hosted;
    gopt_optimization *optimization;
    gopt_buffer *saved;
    gopt_error err;
} Job;

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static gopt_status out_of_memory(Job *job)
{
    job->err = (gopt_error){"out of memory"};
    return GOPT_NO_MEMORY;
}

static gopt_status add_what_tensorflow_knows(Job *job)
{
    if (!names_get(&job->preserved, tf.measure_preserved, tf.list_preserved, job->item, job->status))
        return out_of_memory(job);
    Shapes shapes = {&tf, tf.new_properties(job->item), job->status};
    tf.infer(shapes.properties, false, false, false, false, job->status);
    gopt_hosted_options options = {.size = sizeof options,
                                   .preserved = job->preserved.at,
                                   .preserved_count = job->preserved.count,
                                   .shapes = tf.status_code(job->status) == TF_OK ? shapes_tell : NULL,
                                   .context = &shapes};
    gopt_status status = gopt_model_hosted(&job->hosted, job->fetched, &options, &job->err);
    tf.delete_properties(shapes.properties);
    return status;
}

static bool rewrite(Job *job, const TfBuffer *graph)
{
    gopt_optimize_options options = {.size = sizeof options, .passes = setting("GRAPHOPT_TF_PASSES")};
    return !(gopt_model_load_memory(&job->loaded, graph->data, graph->size, &job->err) ||
             gopt_model_fetch(&job->fetched, job->loaded, job->fetches.at, job->fetches.count, &job->err) ||
             add_what_tensorflow_knows(job) ||
             gopt_optimize(&job->optimization, job->hosted, &options, &job->err) ||
             gopt_model_save_memory(&job->saved, job->optimization->model, ".pb", &job->err));
}

static void release_copy(void *data, size_t size)
{
    (void)size;
    free(data);
}

static bool hand_over(Job *job, TfBuffer *result)
{
    void *copy = malloc(job->saved->size);
    if (copy)
        *result =
            (TfBuffer){memcpy(copy, job->saved->data, job->saved->size), job->saved->size, release_copy};
    else
        out_of_memory(job);
    return copy;
}

static void log_counts(Job *job)
{
    gopt_summary *before = NULL, *after = NULL;
    if (!gopt_summarize(&before, job->loaded, NULL, &job->err) &&
        !gopt_summarize(&after, job->optimization->model, NULL, &job->err))
        (void)fprintf(stderr, "graphopt: the graph of %s: %lld -> %lld nodes, %lld -> %lld transposes\n",
                      job->fetches.at[0], (long long)before->nodes, (long long)after->nodes,
                      (long long)before->transposes, (long long)after->transposes);
    gopt_summary_free(before);
    gopt_summary_free(after);
}

/* With any status but TF_OK, TensorFlow goes on with its own graph. */
static void optimize(void *self, const TfBuffer *graph, const TfItem *item, TfBuffer *result,
                     TfStatus *status)
{
    (void)self;
    Job job = {item, status};
    if (!names_get(&job.fetches, tf.measure_fetches, tf.list_fetches, item, status) || !job.fetches.count) {
        tf.set_status(status, TF_ABORTED, "graphopt: any node may be fetched");
    } else if (rewrite(&job, graph) && hand_over(&job, result)) {
        tf.set_status(status, TF_OK, "");
        if (setting("GRAPHOPT_TF_LOG"))
            log_counts(&job);
    } else {
        char message[sizeof job.err.message + 64];
        (void)snprintf(message, sizeof message, "graphopt: a graph stays as it was: %s", job.err.message);
        tf.set_status(status, TF_INTERNAL, message);
        if (setting("GRAPHOPT_TF_LOG"))
            (void)fprintf(stderr, "%s\n", message);
    }
    gopt_buffer_free(job.saved);
    gopt_optimization_free(job.optimization);
    gopt_model_free(job.hosted);
    gopt_model_free(job.fetched);
    gopt_model_free(job.loaded);
    free((void *)job.preserved.at);
    free((void *)job.fetches.at);
}

typedef struct {
    int skipped;
    char path[PATH_MAX];
} Search;

static int note_path(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    Search *search = context;
    if (search->skipped-- > 0)
        return 0;
    (void)snprintf(search->path, sizeof search->path, "%s", object->dlpi_name);
    return 1;
}

/* This file or a copy of it. dlopen() could deadlock inside dl_iterate_phdr(), so each walk fetches one path.
 */
static bool has_registered(void)
{
    bool found = false;
    Search search = {0};
    for (int index = 0; !found && dl_iterate_phdr(note_path, &search); search.skipped = ++index) {
        void *handle = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
        const char *const *type = handle ? dlsym(handle, "gopt_tensorflow_device_type") : NULL;
        found = type && *type && strcmp(*type, DEVICE_TYPE) == 0;
        if (handle)
            dlclose(handle);
    }
    return found;
}

/* TensorFlow aborts if this fails, and if it names a device type that has a plug-in. So the way to decline is
 * to name one that nobody has. */
void TF_InitGraph(TfRegistration *registration, TfStatus *status)
{
    (void)status;
    static char unused_type[64];
    static int declined;
    if (registration->size < sizeof *registration || registration->optimizer->size < sizeof(TfOptimizer))
        return;
    registration->optimizer->optimize = optimize;
    if (!has_registered()) {
        const char *missing = tensorflow_find(&tf);
        if (!missing) {
            registration->device_type = gopt_tensorflow_device_type = DEVICE_TYPE;
            return;
        }
        (void)fprintf(stderr, "graphopt: the plug-in stays off, because this TensorFlow lacks %s\n", missing);
    }
    (void)snprintf(unused_type, sizeof unused_type, "GRAPHOPT_%p_%d", (void *)unused_type, declined++);
    registration->device_type = unused_type;
}

#include "executor/backends/backends.h"

#include "executor/cpu/cpu.h"
#include "graph/handle.h"
#include "graph/target.h"

#include <omp.h>
#include <string.h>

enum { MOST_THREADS = 1024 };

typedef struct {
    const Backend *backend;
    Target target;
} Entry;

/* The first is the default. oneDNN convolves channels-last data as it lies, and reorders any other. */
static const Entry entries[] = {
    {&cpu_backend,
     {"the cpu back end", TAKES_BOTH, TAKES_BOTH, .preferred = TAKES_NHWC,
      .forms = WHOLE_LAYERS | HAS_EPILOGUES | HAS_CHAINS}},
    {&reference_backend, {"the reference back end", TAKES_BOTH, TAKES_BOTH, .forms = WHOLE_LAYERS}},
};

static Status find_entry(const Entry **entry, const char *name, Error *err)
{
    for (*entry = entries; *entry < entries + COUNT_OF(entries); ++*entry)
        if (!name || strcmp((*entry)->backend->name, name) == 0)
            return GOPT_OK;
    if (strcmp(name, "cuda") == 0)
        return FAIL(err, GOPT_UNSUPPORTED, "this graphopt has no cuda back end; choose cpu or reference");
    return FAIL(err, GOPT_USAGE, "there is no back end '%s'; choose cpu or reference", name);
}

Status gopt_backend_target(const Target **target, const char *backend, Error *err)
{
    const Entry *entry;
    *target = NULL;
    TRY(find_entry(&entry, backend, err));
    *target = &entry->target;
    return GOPT_OK;
}

Status run_options_read(RunOptions *options, const gopt_run_options *given, Error *err)
{
    const Entry *entry;
    TRY(options_read(&options->given, sizeof options->given, given, err));
    TRY(find_entry(&entry, options->given.backend, err));
    if (options->given.threads < 0 || options->given.threads > MOST_THREADS)
        return FAIL(err, GOPT_USAGE, "the number of threads must be at most %d", MOST_THREADS);
    options->session = (SessionOptions){.backend = entry->backend,
                                        .threads = options->given.threads,
                                        .unplanned = options->given.no_memory_plan};
    return GOPT_OK;
}

int run_options_threads(const RunOptions *options)
{
    if (options->session.backend == &reference_backend)
        return 1;
    return options->session.threads > 0 ? options->session.threads : omp_get_max_threads();
}

void report_progress(const RunOptions *options, const char *activity)
{
    if (options->given.progress)
        options->given.progress(options->given.progress_context, activity);
}

static void close_deferred(void *session)
{
    session_close(session);
}

Status session_open_in(Session **out, Arena *arena, const Model *model, const SessionOptions *options,
                       Error *err)
{
    TRY(session_open(out, model, options, err));
    arena_defer(arena, close_deferred, *out);
    return GOPT_OK;
}

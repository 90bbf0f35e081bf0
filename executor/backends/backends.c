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
    const Backend *in_bf16; /* or NULL */
} Entry;

/* The first is the default. oneDNN convolves channels-last data as it lies, and reorders any other. */
static const Entry entries[] = {
    {&cpu_backend,
     {"the cpu back end", TAKES_BOTH, TAKES_BOTH, .preferred = TAKES_NHWC,
      .forms = WHOLE_LAYERS | HAS_EPILOGUES | HAS_CHAINS | HAS_ANY_RESIZE | PACKS_WEIGHTS},
     &cpu_bf16_backend},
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

static Status choose_precision(const Backend **backend, const Entry *entry, const char *precision, Error *err)
{
    bool bf16 = precision && strcmp(precision, "bf16") == 0;
    if (precision && !bf16 && strcmp(precision, "fp32") != 0)
        return FAIL(err, GOPT_USAGE, "there is no precision '%s'; choose fp32 or bf16", precision);
    *backend = bf16 ? entry->in_bf16 : entry->backend;
    return *backend ? GOPT_OK : FAIL(err, GOPT_UNSUPPORTED, "%s cannot compute in bf16", entry->target.name);
}

Status run_options_read(RunOptions *options, const gopt_run_options *given, Error *err)
{
    const Entry *entry;
    TRY(options_read(&options->given, sizeof options->given, given, err));
    TRY(find_entry(&entry, options->given.backend, err));
    if (options->given.threads < 0 || options->given.threads > MOST_THREADS)
        return FAIL(err, GOPT_USAGE, "the number of threads must be at most %d", MOST_THREADS);
    options->session =
        (SessionOptions){.threads = options->given.threads, .unplanned = options->given.no_memory_plan};
    return choose_precision(&options->session.backend, entry, options->given.precision, err);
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

Status run_on_any_inputs(Feeds *feeds, Session *session, const Model *model, const gopt_inputs *inputs,
                         Arena *arena, Error *err)
{
    Status first = GOPT_OK;
    for (int i = 0; i < GUESS_COUNT; i++) {
        Error later;
        TRY(inputs_bind(feeds, inputs, model, &guesses[i], arena, err));
        Status status = session_run(session, feeds->all.at, feeds->all.count, NULL, i == 0 ? err : &later);
        if (status == GOPT_OK)
            return GOPT_OK;
        first = i == 0 ? status : first;
        if (feeds->given == feeds->all.count || status == GOPT_UNSUPPORTED)
            return FAIL_IN(err, first, "%s: cannot run it", model->path);
    }
    return FAIL_IN(err, GOPT_USAGE, "%s: running it needs --input or --shape, as made-up inputs fail",
                   model->path);
}

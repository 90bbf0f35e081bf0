#include "executor/backends/backends.h"

#include "executor/cpu/cpu.h"
#include "executor/cuda/cuda.h"
#include "graph/handle.h"
#include "graph/target.h"

#include <omp.h>
#include <string.h>

enum { MOST_THREADS = 1024 };

typedef struct {
    const char *name, *precision;
    const Target *target;
    const Backend *backend;
    DType factors;
    const CudaSettings *cuda; /* or NULL */
} Entry;

#define OUR_FORMS (WHOLE_LAYERS | HAS_EPILOGUES | HAS_CHAINS | HAS_ANY_RESIZE)

/* oneDNN convolves channels-last data as it lies, and reorders any other. */
static const Target cpu = {"the cpu back end", TAKES_BOTH, TAKES_BOTH, .preferred = TAKES_NHWC,
                           .forms = OUR_FORMS | PACKS_WEIGHTS};
static const Target reference = {"the reference back end", TAKES_BOTH, TAKES_BOTH, .forms = WHOLE_LAYERS};

/* cuDNN's engines for tensor cores work in NHWC and its strict ones in NCHW; either reorders the other
 * layout. Attention stays in its parts, which have kernels. */
#define CUDA_TARGET(layout)                                                                                  \
    {                                                                                                        \
        "the cuda back end", TAKES_BOTH, TAKES_BOTH, .preferred = (layout), .forms = OUR_FORMS,              \
                                                     .late_ops = {                                           \
                                                         {OP_ATTENTION, NEVER}                               \
                                                     }                                                       \
    }
static const Target strict_cuda = CUDA_TARGET(TAKES_NCHW), tensor_cores = CUDA_TARGET(TAKES_NHWC);

/* The first is the default. TF32 has as many digits as f16. */
static const Entry entries[] = {
    {"cpu", "fp32", &cpu, &cpu_backend, DT_F32},
    {"cpu", "bf16", &cpu, &cpu_bf16_backend, DT_BF16},
    {"reference", "fp32", &reference, &reference_backend, DT_F32},
    {"cuda", "fp32", &strict_cuda, &cpu_backend, DT_F32, &(const CudaSettings){PRECISION_FP32}},
    {"cuda", "tf32", &tensor_cores, &cpu_backend, DT_F16, &(const CudaSettings){PRECISION_TF32}},
    {"cuda", "fp16", &tensor_cores, &cpu_backend, DT_F16, &(const CudaSettings){PRECISION_FP16}},
    {"cuda", "bf16", &tensor_cores, &cpu_backend, DT_BF16, &(const CudaSettings){PRECISION_BF16}},
};

static Status find_entry(const Entry **entry, const char *name, const char *precision, Error *err)
{
    name = name ? name : entries[0].name;
    precision = precision ? precision : entries[0].precision;
    bool any_named = false, any_as_precise = false;
    for (*entry = entries; *entry < entries + COUNT_OF(entries); ++*entry) {
        bool named = strcmp((*entry)->name, name) == 0,
             as_precise = strcmp((*entry)->precision, precision) == 0;
        if (named && as_precise)
            return GOPT_OK;
        any_named |= named;
        any_as_precise |= as_precise;
    }
    if (!any_named)
        return FAIL(err, GOPT_USAGE, "there is no back end '%s'; choose cpu, cuda or reference", name);
    if (!any_as_precise)
        return FAIL(err, GOPT_USAGE, "there is no precision '%s'; choose fp32, tf32, fp16 or bf16",
                    precision);
    return FAIL(err, GOPT_UNSUPPORTED, "the %s back end cannot compute in %s", name, precision);
}

Status gopt_backend_target(const Target **target, const char *backend, const char *precision, Error *err)
{
    const Entry *entry;
    *target = NULL;
    TRY(find_entry(&entry, backend, precision, err));
    *target = entry->target;
    return GOPT_OK;
}

static Status look_for_gpu(void *object, Arena *arena, const void *request, Error *err)
{
    (void)object, (void)request;
    return cuda_load(&(const DeviceCalls *){NULL}, arena, err);
}

Status run_options_read(RunOptions *options, const gopt_run_options *given, Error *err)
{
    const Entry *entry;
    TRY(options_read(&options->given, sizeof options->given, given, err));
    given = &options->given;
    TRY(find_entry(&entry, given->backend, given->precision, err));
    if (given->threads < 0 || given->threads > MOST_THREADS)
        return FAIL(err, GOPT_USAGE, "the number of threads must be at most %d", MOST_THREADS);
    if (given->memory_limit < 0)
        return FAIL(err, GOPT_USAGE, "the memory limit is negative");
    options->backend = entry->name;
    options->factors = entry->factors;
    options->session = (SessionOptions){.backend = entry->backend,
                                        .threads = given->threads,
                                        .memory_limit = given->memory_limit,
                                        .unplanned = given->no_memory_plan,
                                        .accelerator = entry->cuda ? &cuda_accelerator : NULL,
                                        .accelerator_settings = entry->cuda,
                                        .left_to_cpu = given->left_to_cpu,
                                        .left_to_cpu_context = given->context,
                                        .cancel = given->cancel,
                                        .cancel_context = given->context};
    return entry->cuda ? with_arena(look_for_gpu, NULL, err) : GOPT_OK;
}

int run_options_threads(const RunOptions *options)
{
    if (options->session.backend == &reference_backend)
        return 1;
    return options->session.threads > 0 ? options->session.threads : omp_get_max_threads();
}

void report_progress(const RunOptions *options, const char *activity)
{
    LOG(&options->given, GOPT_LOG_DEBUG, "%s, on the %s back end", activity, options->backend);
    if (options->given.progress)
        options->given.progress(options->given.context, activity);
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
        TRY(inputs_bind(feeds, inputs, model, &guesses[i], session_memory_limit(session), arena, err));
        Status status = session_run(session, feeds->all.at, feeds->all.count, NULL, i == 0 ? err : &later);
        if (status == GOPT_OK)
            return GOPT_OK;
        if (status == GOPT_CANCELLED)
            return FAIL(err, status, "cancelled");
        first = i == 0 ? status : first;
        if (feeds->given == feeds->all.count || status == GOPT_UNSUPPORTED || status == GOPT_DEVICE_FAILED)
            return FAIL_IN(err, first, "%s: cannot run it", model->path);
    }
    return FAIL_IN(err, GOPT_USAGE, "%s: running it needs --input or --shape, as made-up inputs fail",
                   model->path);
}

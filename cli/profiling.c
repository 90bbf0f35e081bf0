/* The flags that ask for a profile. One profile serves all of their files. */
#include "cli.h"

#include <inttypes.h>
#include <stdio.h>

enum { MOST_OPS = 5 };

bool wants_profile(const Arguments *arguments)
{
    for (int file = 0; file < PROFILE_FILES; file++)
        if (arguments->profile_files[file])
            return true;
    return false;
}

/* Only the main command verifies of its own accord, but a report opens with the verdict. */
static gopt_status verify_for_report(Job *job, gopt_error *err)
{
    const Arguments *arguments = job->arguments;
    if (!arguments->profile_files[GOPT_FILE_REPORT] || job->verification || arguments->no_verify)
        return GOPT_OK;
    gopt_run_options exact = arguments->run;
    exact.precision = NULL;
    return gopt_verify(&job->verification, job->model, job->optimization->model, arguments->inputs, &exact,
                       NULL, err);
}

gopt_status take_profile(Job *job, gopt_error *err)
{
    const Arguments *arguments = job->arguments;
    const char *const *paths = arguments->profile_files, *costs = paths[GOPT_FILE_COST_GRAPH];
    if (!wants_profile(arguments))
        return GOPT_OK;
    TRY(verify_for_report(job, err));
    gopt_profile_options options = {
        .size = sizeof options,
        .iterations = arguments->iterations,
        .times_only = !paths[GOPT_FILE_REPORT] && !(costs && ends_with(costs, ".json")),
        .original = paths[GOPT_FILE_TRACE] || paths[GOPT_FILE_REPORT] ? job->model : NULL,
        .optimization = job->optimization,
        .verification = job->verification,
    };
    return gopt_profile_model(&job->profile, job->optimization->model, arguments->inputs, &arguments->run,
                              &options, err);
}

void print_profile(const Job *job)
{
    const gopt_profile *profile = job->profile;
    double total = 0;
    for (size_t i = 0; i < profile->op_count; i++)
        total += profile->ops[i]->seconds;
    printf("\nWhere the time goes, over %d run%s:\n", profile->iterations,
           profile->iterations == 1 ? "" : "s");
    for (size_t i = 0; i < profile->op_count && i < MOST_OPS; i++) {
        const gopt_op_time *op = profile->ops[i];
        printf("  %10.3f ms %5.1f%% %6" PRId64 " ", op->seconds * 1e3, 100 * op->seconds / total, op->nodes);
        print_name(op->op);
        putchar('\n');
    }
    printf("Live tensors peak at %.1f MB.", (double)profile->peak_live_bytes / 1e6);
    if (profile->critical_seconds > 0)
        printf(" The critical path takes %.3f ms: a parallelism of %.2f.", profile->critical_seconds * 1e3,
               profile->parallelism);
    putchar('\n');
    if (profile->dropped_records > 0)
        printf("CUPTI dropped %" PRId64 " records, so some nodes' times are wrong.\n",
               profile->dropped_records);
    for (int file = 0; file < PROFILE_FILES; file++) {
        if (!job->arguments->profile_files[file])
            continue;
        printf("Wrote ");
        print_name(job->arguments->profile_files[file]);
        puts(file == GOPT_FILE_TRACE ? ", for ui.perfetto.dev or chrome://tracing" : "");
    }
}

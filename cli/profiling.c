/* The flags that ask for a profile. One profile serves all of their files. */
#include "cli.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum { MOST_OPS = 5 };

bool wants_profile(const Arguments *arguments)
{
    for (int file = 0; file < PROFILE_FILES; file++)
        if (arguments->profile_files[file])
            return true;
    return false;
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    if (!a || !b)
        return false;
    if (stat(a, &first) != 0 || stat(b, &second) != 0)
        return strcmp(a, b) == 0;
    return S_ISREG(first.st_mode) && first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

gopt_status check_profile_files(const Arguments *arguments, gopt_error *err)
{
    const char *const *paths = arguments->profile_files;
    for (int file = 0; file < PROFILE_FILES; file++) {
        if (is_same_file(paths[file], arguments->model) || is_same_file(paths[file], arguments->output))
            return usage_error(err, "%s: a profile would overwrite the model there", paths[file]);
        for (size_t i = 0; i < arguments->cost_files.count; i++)
            if (file != GOPT_FILE_COST_GRAPH && is_same_file(paths[file], arguments->cost_files.at[i]))
                return usage_error(err, "%s: a profile would overwrite the costs there", paths[file]);
        for (int earlier = 0; earlier < file; earlier++)
            if (is_same_file(paths[file], paths[earlier]))
                return usage_error(err, "%s: two flags name it, and they need a file each", paths[file]);
    }
    for (int file = 0; file < PROFILE_FILES; file++)
        if (paths[file])
            TRY(gopt_profile_save(NULL, file, paths[file], err));
    return GOPT_OK;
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

/* Devices, pipes and links are not ours to remove. */
void take_back_profile_files(const Arguments *arguments, int count)
{
    struct stat info;
    for (const char *const *path = arguments->profile_files; path < arguments->profile_files + count; path++)
        if (*path && lstat(*path, &info) == 0 && S_ISREG(info.st_mode))
            (void)remove(*path);
}

gopt_status save_profile_files(const Job *job, gopt_error *err)
{
    for (int file = 0; file < PROFILE_FILES; file++) {
        const char *path = job->arguments->profile_files[file];
        gopt_status status = path ? gopt_profile_save(job->profile, file, path, err) : GOPT_OK;
        if (status != GOPT_OK) {
            take_back_profile_files(job->arguments, file);
            return status;
        }
    }
    return GOPT_OK;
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

#include "cli.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static void note_cpu_op(void *context, const char *op)
{
    CpuOps *ops = context;
    for (size_t i = 0; i < ops->count; i++)
        if (strcmp(ops->at[i], op) == 0)
            return;
    if (ops->count < MOST_CPU_OPS && (ops->at[ops->count] = strdup(op)))
        ops->count++;
}

static gopt_status obey(Arguments *arguments, bool *has_reported, gopt_error *err)
{
    if (arguments->help) {
        print_help(arguments->command);
        return GOPT_OK;
    }
    if (arguments->version) {
        printf("graphopt %s\n", gopt_version());
        return GOPT_OK;
    }
    TRY(load_plugins(arguments, err));
    Job job = {arguments};
    arguments->run.left_to_cpu = note_cpu_op;
    arguments->run.context = &job.on_cpu;
    gopt_status status = run_job(&job, err);
    show_progress(NULL, NULL);
    if (status == GOPT_OK && arguments->json)
        status = print_json_report(&job, err);
    else if (status == GOPT_OK)
        print_text_report(&job);
    *has_reported = status == GOPT_OK;
    if (status == GOPT_OK)
        status = diff_verdict(&job, err);
    free_job(&job);
    arguments->run.context = NULL;
    return status;
}

int main(int count, char **words)
{
    /* A limit on file sizes then fails a write like a full disk, and the temporary file is removed. */
    (void)signal(SIGXFSZ, SIG_IGN);

    Arguments arguments;
    gopt_error err = {""};
    bool has_reported = false;
    gopt_status status = parse_arguments(&arguments, count, words, &err);
    if (status == GOPT_OK) {
        restart_with_short_spins(&arguments, words);
        status = obey(&arguments, &has_reported, &err);
    }
    if ((status == GOPT_OK || has_reported) && (fflush(stdout) != 0 || ferror(stdout))) {
        usage_error(&err, "cannot write to standard output: %s", strerror(errno));
        status = GOPT_INVALID;
    }

    int exit_status = status == GOPT_NO_MEMORY       ? GOPT_INVALID
                      : status == GOPT_DEVICE_FAILED ? GOPT_UNSUPPORTED
                                                     : (int)status;
    if (status != GOPT_OK && arguments.json && !has_reported)
        print_json_error(exit_status, &err);
    if (status != GOPT_OK)
        (void)fprintf(stderr, "graphopt: %s\n", err.message);
    free_arguments(&arguments);
    return exit_status;
}

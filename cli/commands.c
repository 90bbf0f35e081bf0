/* What each command does, step by step. */
#include "cli.h"

#include <string.h>

/* Whatever can be refused before the long work is. */
static gopt_status check_destinations(const Job *job, gopt_error *err)
{
    const Arguments *arguments = job->arguments;
    TRY(check_profile_files(arguments, err));
    return arguments->output ? gopt_model_can_save(job->model, arguments->output, err) : GOPT_OK;
}

static gopt_status load(gopt_model **model, const char *path, Names fetches, gopt_error *err)
{
    show_progress(NULL, "reading the model");
    TRY(gopt_model_load(model, path, err));
    if (fetches.count == 0)
        return GOPT_OK;
    gopt_model *whole = *model;
    gopt_status status = gopt_model_fetch(model, whole, fetches.at, fetches.count, err);
    gopt_model_free(whole);
    return status;
}

static gopt_status save_product(const Job *job, gopt_error *err)
{
    const Arguments *arguments = job->arguments;
    if (arguments->out_dir)
        return gopt_results_save(job->results, arguments->out_dir, err);
    if (!arguments->output)
        return GOPT_OK;
    show_progress(NULL, "writing the model");
    return gopt_model_save(job->optimization->model, arguments->output, err);
}

/* The model goes last, since it may replace the original and so cannot be taken back. */
static gopt_status save(const Job *job, gopt_error *err)
{
    TRY(save_profile_files(job, err));
    gopt_status status = save_product(job, err);
    if (status != GOPT_OK)
        take_back_profile_files(job->arguments, PROFILE_FILES);
    return status;
}

static gopt_status optimize_command(Job *job, gopt_error *err)
{
    const Arguments *arguments = job->arguments;
    TRY(gopt_summarize(&job->before, job->model, arguments->inputs, err));
    TRY(gopt_optimize(&job->optimization, job->model, &arguments->optimize, err));
    const gopt_model *result = job->optimization->model;
    TRY(gopt_summarize(&job->after, result, arguments->inputs, err));
    if (!arguments->no_verify)
        TRY(gopt_verify(&job->verification, job->model, result, arguments->inputs, &arguments->run, err));
    TRY(take_profile(job, err));
    return save(job, err);
}

static gopt_status optimize_for(Job *job, const gopt_target *target, gopt_error *err)
{
    gopt_optimize_options options = job->arguments->optimize;
    options.target = target;
    return gopt_optimize(&job->optimization, job->model, &options, err);
}

static gopt_status measure_precision(Job *job, gopt_error *err)
{
    const Arguments *arguments = job->arguments;
    job->is_rough = arguments->run.precision && strcmp(arguments->run.precision, "fp32") != 0;
    if (!job->is_rough)
        return GOPT_OK;
    return gopt_precision_error(&job->precision_error, job->optimization->model, arguments->inputs,
                                &arguments->run, err);
}

/* The baseline comes second, so that the peak of memory is the optimized model's. */
static gopt_status bench_command(Job *job, const gopt_target *target, gopt_error *err)
{
    const Arguments *arguments = job->arguments;
    TRY(optimize_for(job, target, err));
    TRY(gopt_time_model(&job->timing, job->optimization->model, arguments->inputs, &arguments->run,
                        arguments->iterations, err));
    if (arguments->baseline)
        TRY(gopt_time_model(&job->baseline, job->model, arguments->inputs, &arguments->run,
                            arguments->iterations, err));
    TRY(measure_precision(job, err));
    TRY(take_profile(job, err));
    return save(job, err);
}

static gopt_status run_command(Job *job, const gopt_target *target, gopt_error *err)
{
    const Arguments *arguments = job->arguments;
    TRY(optimize_for(job, target, err));
    TRY(gopt_run(&job->results, job->optimization->model, arguments->inputs, &arguments->run, err));
    TRY(measure_precision(job, err));
    TRY(take_profile(job, err));
    return save(job, err);
}

/* Here a comparison that shows nothing is a failure, since it is all that was asked for. */
static gopt_status verify_command(Job *job, gopt_error *err)
{
    const Arguments *arguments = job->arguments;
    TRY(load(&job->other_model, arguments->other_model, arguments->fetches, err));
    TRY(gopt_verify(&job->verification, job->model, job->other_model, arguments->inputs, &arguments->run,
                    err));
    if (job->verification->coverage != GOPT_COVERED_NONE)
        return GOPT_OK;
    usage_error(err, "%s: not verified: %s", arguments->model,
                job->verification->note_count ? job->verification->notes[0] : "it has no outputs");
    return GOPT_UNSUPPORTED;
}

gopt_status run_job(Job *job, gopt_error *err)
{
    const gopt_target *backend;
    TRY(gopt_backend_target(&backend, job->arguments->run.backend, err));
    TRY(load(&job->model, job->arguments->model, job->arguments->fetches, err));
    TRY(check_destinations(job, err));
    switch (job->arguments->command) {
    case OPTIMIZE: return optimize_command(job, err);
    case BENCH: return bench_command(job, backend, err);
    case VERIFY: return verify_command(job, err);
    case RUN: return run_command(job, backend, err);
    default: return gopt_summarize(&job->before, job->model, job->arguments->inputs, err);
    }
}

void free_job(Job *job)
{
    gopt_timing_free(job->baseline);
    gopt_timing_free(job->timing);
    gopt_results_free(job->results);
    gopt_profile_free(job->profile);
    gopt_verification_free(job->verification);
    gopt_optimization_free(job->optimization);
    gopt_summary_free(job->after);
    gopt_summary_free(job->before);
    gopt_model_free(job->other_model);
    gopt_model_free(job->model);
}

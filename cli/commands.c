/* What each command does, step by step. */
#include "cli.h"
#include "networks.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

gopt_status load_model(gopt_model **model, const char *path, Names fetches, gopt_error *err)
{
    show_progress(NULL, "reading the model");
    const char *example = example_named_by(path);
    TRY(example ? build_example(model, example, err) : gopt_model_load(model, path, err));
    if (fetches.count == 0)
        return GOPT_OK;
    gopt_model *whole = *model;
    gopt_status status = gopt_model_fetch(model, whole, fetches.at, fetches.count, err);
    gopt_model_free(whole);
    return status;
}

static gopt_status load_parameters(Job *job, gopt_error *err)
{
    if (!job->arguments->parameter_file)
        return GOPT_OK;
    TRY(gopt_parameters_load(&job->parameters, job->arguments->parameter_file, err));
    gopt_model *old = job->model;
    gopt_status status = gopt_model_with_parameters(&job->model, old, job->parameters, err);
    gopt_model_free(old);
    return status;
}

static gopt_status gather_costs(gopt_costs **costs, const gopt_model *model, const Arguments *arguments,
                                const gopt_optimize_options *options, gopt_error *err)
{
    TRY(gopt_costs_new(costs, err));
    for (size_t i = 0; i < arguments->cost_files.count; i++)
        TRY(gopt_costs_add_file(*costs, arguments->cost_files.at[i], err));
    return arguments->auto_layout ? gopt_costs_add_trials(*costs, model, options, &arguments->run, err)
                                  : GOPT_OK;
}

gopt_status optimize_model(gopt_optimization **out, const gopt_model *model, const Arguments *arguments,
                           const gopt_target *target, gopt_error *err)
{
    gopt_optimize_options options = arguments->optimize;
    gopt_costs *costs = NULL;
    options.target = target;
    options.destination = target ? NULL : arguments->output;
    gopt_status status = gather_costs(&costs, model, arguments, &options, err);
    options.costs = costs;
    if (status == GOPT_OK)
        status = gopt_optimize(out, model, &options, err);
    gopt_costs_free(costs);
    return status;
}

static gopt_status check_transposes(const gopt_model *model, const Arguments *arguments, gopt_error *err)
{
    if (arguments->most_transposes < 0)
        return GOPT_OK;
    gopt_summary *summary;
    TRY(gopt_summarize(&summary, model, arguments->inputs, err));
    long long count = summary->transposes;
    gopt_summary_free(summary);
    if (count <= arguments->most_transposes)
        return GOPT_OK;
    usage_error(err, "%s: %lld transpose%s, and --max-transposes allows %d", arguments->model, count,
                count == 1 ? " remains" : "s remain", arguments->most_transposes);
    return GOPT_MISMATCH;
}

/* Tensors are looked at in the model as it is written, whose names and layouts the user knows. The passes
 * could make a NaN too, so their result is checked as well. */
static gopt_status optimize_for(Job *job, const gopt_target *target, gopt_error *err)
{
    const Arguments *arguments = job->arguments;
    if (arguments->dump_folder)
        TRY(gopt_dump_tensors(job->model, arguments->dump_folder, arguments->dumped.at,
                              arguments->dumped.count, arguments->inputs, &arguments->run, err));
    if (arguments->check_finite)
        TRY(gopt_check_finite(job->model, arguments->inputs, &arguments->run, err));
    TRY(optimize_model(&job->optimization, job->model, arguments, target, err));
    if (arguments->check_finite && job->optimization->pass_count > 0)
        TRY(gopt_check_finite(job->optimization->model, arguments->inputs, &arguments->run, err));
    return check_transposes(job->optimization->model, arguments, err);
}

bool has_converted(const Job *job)
{
    return strcmp(job->before->format, job->after->format) != 0;
}

static gopt_status optimize_command(Job *job, gopt_error *err)
{
    const Arguments *arguments = job->arguments;
    TRY(gopt_summarize(&job->before, job->model, arguments->inputs, err));
    TRY(optimize_for(job, NULL, err));
    const gopt_model *result = job->optimization->model;
    if (arguments->output)
        TRY(gopt_model_can_save(result, arguments->output, err));
    TRY(gopt_summarize(&job->after, result, arguments->inputs, err));
    gopt_verify_options how = {sizeof how, arguments->output,
                               .node_by_node =
                                   has_converted(job) && arguments->profile_files[GOPT_FILE_REPORT]};
    if (!arguments->no_verify)
        TRY(gopt_verify(&job->verification, job->model, result, arguments->inputs, &arguments->run, &how,
                        err));
    TRY(take_profile(job, err));
    return save_destinations(job, err);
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
    return save_destinations(job, err);
}

static gopt_status run_command(Job *job, const gopt_target *target, gopt_error *err)
{
    const Arguments *arguments = job->arguments;
    TRY(optimize_for(job, target, err));
    TRY(gopt_run(&job->results, job->optimization->model, arguments->inputs, &arguments->run, err));
    TRY(measure_precision(job, err));
    TRY(take_profile(job, err));
    return save_destinations(job, err);
}

/* Here a comparison that shows nothing is a failure, since it is all that was asked for. */
static gopt_status verify_command(Job *job, gopt_error *err)
{
    const Arguments *arguments = job->arguments;
    TRY(load_model(&job->other_model, arguments->other_model, arguments->fetches, err));
    TRY(bind_plugin_ops(&job->other_model, arguments, err));
    TRY(gopt_verify(&job->verification, job->model, job->other_model, arguments->inputs, &arguments->run,
                    NULL, err));
    if (job->verification->coverage != GOPT_COVERED_NONE)
        return GOPT_OK;
    usage_error(err, "%s: not verified: %s", arguments->model,
                job->verification->note_count ? job->verification->notes[0] : "it has no outputs");
    return GOPT_UNSUPPORTED;
}

static gopt_status verify_folder(Job *job, gopt_error *err)
{
    const Arguments *arguments = job->arguments;
    struct stat info;
    if (stat(arguments->model, &info) == 0 && !S_ISDIR(info.st_mode))
        return usage_error(err,
                           "name the two models to compare, or a test folder; see graphopt verify --help");
    if (arguments->inputs || arguments->fetches.count > 0)
        return usage_error(err, "a test folder has its own inputs and outputs");
    if (arguments->plugins.count > 0)
        return usage_error(err, "a test folder is checked without plug-ins");
    return gopt_verify_folder(&job->verification, arguments->model, &arguments->run, err);
}

gopt_status run_job(Job *job, gopt_error *err)
{
    if (job->arguments->command == PASSES)
        return GOPT_OK;
    const gopt_target *backend;
    TRY(gopt_backend_target(&backend, job->arguments->run.backend, job->arguments->run.precision, err));
    if (job->arguments->command == DIFF)
        return diff_command(job, backend, err);
    if (job->arguments->command == VERIFY && !job->arguments->other_model)
        return verify_folder(job, err);
    TRY(load_model(&job->model, job->arguments->model, job->arguments->fetches, err));
    TRY(load_parameters(job, err));
    TRY(bind_plugin_ops(&job->model, job->arguments, err));
    TRY(check_destinations(job, err));
    if (job->arguments->command & (RUN | BENCH) && job->arguments->wrt.count > 0)
        TRY(add_gradients(job, backend, err));
    switch (job->arguments->command) {
    case GRAD: return grad_command(job, err);
    case OPTIMIZE: return optimize_command(job, err);
    case BENCH: return bench_command(job, backend, err);
    case VERIFY: return verify_command(job, err);
    case TRAIN: return train_command(job, err);
    case RUN: return run_command(job, backend, err);
    default:
        TRY(check_transposes(job->model, job->arguments, err));
        return gopt_summarize(&job->before, job->model, job->arguments->inputs, err);
    }
}

void free_job(Job *job)
{
    for (size_t i = 0; i < job->on_cpu.count; i++)
        free(job->on_cpu.at[i]);
    gopt_trainer_free(job->trainer);
    gopt_timing_free(job->baseline);
    gopt_timing_free(job->timing);
    gopt_results_free(job->results);
    gopt_profile_free(job->profile);
    gopt_verification_free(job->verification);
    gopt_diff_free(job->diff);
    gopt_optimization_free(job->other_optimization);
    gopt_optimization_free(job->optimization);
    gopt_summary_free(job->after);
    gopt_summary_free(job->before);
    gopt_parameters_free(job->parameters);
    gopt_model_free(job->other_model);
    gopt_model_free(job->gradients ? job->forward_model : job->model);
    gopt_gradients_free(job->gradients);
}

/* graphopt train: the loop around a trainer's steps, with its checkpoints, traces and progress. */
#include "cli.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define CHECKPOINT "checkpoint"
#define PARAMETERS "parameters.protobuf"

static volatile sig_atomic_t stopped_by;

static void note_signal(int number)
{
    stopped_by = number;
}

static Path in_folder(const Arguments *arguments, const char *name)
{
    return path_in(arguments->out_dir ? arguments->out_dir : ".", name);
}

static gopt_status save_checkpoint(const Job *job, gopt_error *err)
{
    const Arguments *arguments = job->arguments;
    return arguments->out_dir ? gopt_trainer_save(job->trainer, in_folder(arguments, CHECKPOINT).chars, err)
                              : GOPT_OK;
}

/* A first checkpoint shows at once whether the folder can be written. */
static gopt_status start(Job *job, gopt_error *err)
{
    const Arguments *arguments = job->arguments;
    gopt_train_options options = arguments->train.options;
    options.batch_size = arguments->train.batch_size;
    options.start = job->parameters;
    options.frozen = arguments->train.frozen.at;
    options.frozen_count = arguments->train.frozen.count;
    options.optimize = &arguments->optimize;
    options.run = &arguments->run;
    TRY(gopt_trainer_new(&job->trainer, job->model, arguments->inputs, &options, err));

    Path checkpoint = in_folder(arguments, CHECKPOINT);
    if (!arguments->out_dir || access(checkpoint.chars, F_OK) != 0)
        return save_checkpoint(job, err);
    TRY(gopt_trainer_restore(job->trainer, checkpoint.chars, err));
    job->first_step = gopt_trainer_global_step(job->trainer);
    if (!arguments->json)
        printf("Resuming after step %" PRId64 ".\n", job->first_step);
    return GOPT_OK;
}

static gopt_status take_step(Job *job, int64_t step, gopt_error *err)
{
    const Training *training = &job->arguments->train;
    char text[64];
    (void)snprintf(text, sizeof text, "step %" PRId64 " of %d", step, training->steps);
    show_progress(NULL, text);
    (void)snprintf(text, sizeof text, "tf_trace-%" PRId64 ".json", step);
    bool is_traced = training->trace_every && (step - 1) % training->trace_every == 0;
    Path trace = in_folder(job->arguments, text);
    return gopt_trainer_step(job->trainer, training->learning_rate, is_traced ? trace.chars : NULL,
                             &job->loss, err);
}

static gopt_status take_steps(Job *job, gopt_error *err)
{
    const Training *training = &job->arguments->train;
    double sum = 0;
    for (int64_t step = job->first_step + 1, summed = 1; step <= training->steps; step++, summed++) {
        TRY(take_step(job, step, err));
        sum += job->loss;
        int number = stopped_by;
        if (step % training->checkpoint_every == 0 || step == training->steps || number)
            TRY(save_checkpoint(job, err));
        if ((step % training->log_every == 0 || step == training->steps || number) && !job->arguments->json) {
            show_progress(NULL, NULL);
            printf("step %" PRId64 " of %d: mean loss %.6g\n", step, training->steps, sum / (double)summed);
            (void)fflush(stdout);
            sum = 0;
            summed = 0;
        }
        if (number)
            (void)raise(number);
    }
    return GOPT_OK;
}

static gopt_status save_results(const Job *job, gopt_error *err)
{
    const Arguments *arguments = job->arguments;
    const gopt_parameters *parameters = gopt_trainer_parameters(job->trainer);
    if (arguments->out_dir)
        TRY(gopt_parameters_save(parameters, in_folder(arguments, PARAMETERS).chars, err));
    if (!arguments->output)
        return GOPT_OK;
    gopt_model *trained;
    TRY(gopt_model_with_parameters(&trained, job->model, parameters, err));
    gopt_status status = gopt_model_save(trained, arguments->output, err);
    gopt_model_free(trained);
    return status;
}

/* The first interrupt lets the step end and be saved; the handler is gone by the second. */
gopt_status train_command(Job *job, gopt_error *err)
{
    TRY(start(job, err));
    static const int numbers[] = {SIGINT, SIGTERM};
    struct sigaction once = {.sa_handler = note_signal, .sa_flags = SA_RESETHAND | SA_RESTART}, old;
    for (int i = 0; i < 2 && job->arguments->out_dir; i++)
        if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(numbers[i], &once, NULL);
    TRY(take_steps(job, err));
    return save_results(job, err);
}

static bool has_stepped(const Job *job)
{
    return gopt_trainer_global_step(job->trainer) > job->first_step;
}

static void print_written(const char *path)
{
    printf("Wrote ");
    print_name(path);
    putchar('\n');
}

void print_training(const Job *job)
{
    const Arguments *arguments = job->arguments;
    if (has_stepped(job))
        printf("The loss of the last batch was %.6g.\n", job->loss);
    else
        printf("No step is left; --steps counts from the start of training.\n");
    if (arguments->out_dir)
        print_written(in_folder(arguments, PARAMETERS).chars);
    if (arguments->output)
        print_written(arguments->output);
    if (!arguments->out_dir && !arguments->output)
        printf("Nothing was saved; --out-dir or -o does that.\n");
}

json_t *training_json(const Job *job)
{
    return json_pack("{sI sI so}", "resumed_after", (json_int_t)job->first_step, "global_step",
                     (json_int_t)gopt_trainer_global_step(job->trainer), "loss",
                     has_stepped(job) ? json_real(job->loss) : json_null());
}

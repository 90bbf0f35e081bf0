/* The grad command, and --wrt for the commands that run a model. */
#include "cli.h"

#include <stdio.h>

/* No pass runs: only the shapes, the opset and the format change, where the flags ask for that. */
static gopt_status prepare(Job *job, gopt_error *err)
{
    const gopt_optimize_options *given = &job->arguments->optimize;
    gopt_optimize_options options = {sizeof options,          "none",
                                     .inputs = given->inputs, .freeze_shapes = given->freeze_shapes,
                                     .opset = given->opset,   .destination = job->arguments->output};
    return gopt_optimize(&job->other_optimization, job->model, &options, err);
}

gopt_status add_gradients(Job *job, const gopt_target *target, gopt_error *err)
{
    const Arguments *arguments = job->arguments;
    gopt_gradient_options options = {sizeof options, arguments->of, arguments->wrt.at, arguments->wrt.count,
                                     target};
    TRY(prepare(job, err));
    show_progress(NULL, "adding the gradients");
    TRY(gopt_differentiate(&job->gradients, job->other_optimization->model, &options, err));
    job->forward_model = job->model;
    job->model = (gopt_model *)job->gradients->model;
    return GOPT_OK;
}

gopt_status grad_command(Job *job, gopt_error *err)
{
    const Arguments *arguments = job->arguments;
    TRY(gopt_summarize(&job->before, job->model, arguments->inputs, err));
    TRY(add_gradients(job, NULL, err));
    TRY(gopt_summarize(&job->after, job->model, arguments->inputs, err));
    return arguments->output ? gopt_model_save(job->model, arguments->output, err) : GOPT_OK;
}

static const char *saved_gradient(const Job *job, size_t index)
{
    return gopt_model_saved_name(job->model, job->gradients->names[index], job->arguments->output);
}

void print_gradients(const Job *job)
{
    const Arguments *arguments = job->arguments;
    printf("The gradients take %lld more nodes:\n", (long long)(job->after->nodes - job->before->nodes));
    for (size_t i = 0; i < job->gradients->count; i++) {
        printf("  ");
        print_name(saved_gradient(job, i));
        printf("  ");
        print_name(job->after->outputs[job->before->output_count + i]->type);
        putchar('\n');
    }
    if (job->after->opset != job->before->opset)
        printf("The opset is now %d.\n", job->after->opset);
    printf("%s", arguments->output ? "Wrote " : "Nothing was written; -o names a file.");
    print_name(arguments->output ? arguments->output : "");
    putchar('\n');
}

json_t *gradients_json(const Job *job)
{
    json_t *map = json_object();
    for (size_t i = 0; i < job->gradients->count; i++) {
        json_t *key = json_text(job->arguments->wrt.at[i]);
        json_object_set_new(map, json_string_value(key), json_text(saved_gradient(job, i)));
        json_decref(key);
    }
    return map;
}

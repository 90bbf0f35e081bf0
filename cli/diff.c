/* `graphopt diff`: of two profiles, or of two models that it profiles in turns. */
#include "cli.h"

#include <stdio.h>

enum { MOST_ROWS = 30, MOST_ORIGINS = 3 };

static const char *const change_names[] = {
    [GOPT_CHANGE_NONE] = "same",   [GOPT_CHANGE_SLOWER] = "slower",   [GOPT_CHANGE_FASTER] = "faster",
    [GOPT_CHANGE_ADDED] = "added", [GOPT_CHANGE_REMOVED] = "removed", [GOPT_CHANGE_ALTERED] = "altered"};

static gopt_status diff_models(Job *job, const gopt_target *target, gopt_error *err)
{
    const Arguments *arguments = job->arguments;
    TRY(load_model(&job->other_model, arguments->other_model, arguments->fetches, err));
    TRY(bind_plugin_ops(&job->model, arguments, err));
    TRY(bind_plugin_ops(&job->other_model, arguments, err));
    TRY(optimize_model(&job->other_optimization, job->model, arguments, target, err));
    TRY(optimize_model(&job->optimization, job->other_model, arguments, target, err));
    gopt_profile_options options = {sizeof options, arguments->iterations, .times_only = true,
                                    .original = job->other_optimization->model};
    gopt_profile *profile;
    TRY(gopt_profile_model(&profile, job->optimization->model, arguments->inputs, &arguments->run, &options,
                           err));
    gopt_status status = gopt_diff_profile(&job->diff, profile, arguments->threshold, err);
    gopt_profile_free(profile);
    return status;
}

/* A CostGraphDef can pass for a GraphDef, so OLD counts as a model only if it is no profile. */
gopt_status diff_command(Job *job, const gopt_target *target, gopt_error *err)
{
    const Arguments *arguments = job->arguments;
    gopt_status status =
        gopt_diff_files(&job->diff, arguments->model, arguments->other_model, arguments->threshold, err);
    if (status != GOPT_INVALID)
        return status;
    gopt_error other;
    gopt_status as_model =
        gopt_diff_files(&job->diff, arguments->model, arguments->model, 0, &other) == GOPT_OK
            ? GOPT_INVALID
            : load_model(&job->model, arguments->model, arguments->fetches, &other);
    if (as_model == GOPT_USAGE)
        *err = other;
    return as_model == GOPT_OK ? diff_models(job, target, err) : as_model == GOPT_USAGE ? as_model : status;
}

gopt_status diff_verdict(const Job *job, gopt_error *err)
{
    const gopt_diff *diff = job->diff;
    if (!diff || !diff->regressed)
        return GOPT_OK;
    const gopt_difference *worst = NULL;
    for (size_t i = diff->node_count; i-- > 0;)
        worst = diff->nodes[i]->change == GOPT_CHANGE_SLOWER ? diff->nodes[i] : worst;
    if (worst)
        usage_error(err, "%s: a regression: node '%s' takes %.2f times as long, and the run %.2f",
                    job->arguments->other_model, worst->name, worst->ratio, diff->run->ratio);
    else
        usage_error(err, "%s: a regression: the run takes %.2f times as long", job->arguments->other_model,
                    diff->run->ratio);
    return GOPT_MISMATCH;
}

static void print_origins(const gopt_difference *difference)
{
    for (size_t i = 0; i < difference->origin_count && i < MOST_ORIGINS; i++) {
        printf("%51s", i ? "" : "it stands for  ");
        print_name(difference->origins[i]);
        if (i + 1 == MOST_ORIGINS && difference->origin_count > MOST_ORIGINS)
            printf(" and %zu more", difference->origin_count - MOST_ORIGINS);
        putchar('\n');
    }
}

static void print_difference(const gopt_difference *difference)
{
    printf("%-8s %10.3f %10.3f", change_names[difference->change], 1e3 * difference->old_seconds,
           1e3 * difference->new_seconds);
    if (difference->ratio > 0)
        printf(" %+7.1f%% %6.1f%%  ", 100 * (difference->ratio - 1), 100 * difference->noise);
    else
        printf("%19s", "");
    print_name(*difference->name ? difference->name : "the whole run");
    if (*difference->op) {
        printf(" (");
        print_name(difference->op);
        putchar(')');
    }
    if (difference->old_flops > 0 && difference->new_flops > 0 &&
        difference->old_flops != difference->new_flops)
        printf(", with %.2f times the arithmetic", difference->new_flops / difference->old_flops);
    putchar('\n');
    if (difference->change == GOPT_CHANGE_SLOWER && difference->origin_count > 1)
        print_origins(difference);
}

void print_diff(const Job *job)
{
    const gopt_diff *diff = job->diff;
    printf("%-8s %10s %10s %8s %7s\n", "", "old ms", "new ms", "change", "noise");
    print_difference(diff->run);
    for (size_t i = 0; i < diff->node_count && i < MOST_ROWS; i++)
        print_difference(diff->nodes[i]);
    if (diff->node_count > MOST_ROWS)
        printf("and %zu more nodes, which --json lists\n", diff->node_count - MOST_ROWS);
    printf("\nTimes are medians as measured. A change is between the fastest runs, without the drift.\n");
    for (size_t i = 0; i < diff->note_count; i++) {
        print_name(diff->notes[i]);
        putchar('\n');
    }
    printf("%s beyond the threshold of %g%% and the noise.\n",
           diff->regressed ? "A regression" : "No regression", 100 * job->arguments->threshold);
}

static json_t *difference_json(const gopt_difference *difference)
{
    json_t *origins = json_array();
    for (size_t i = 0; i < difference->origin_count; i++)
        json_array_append_new(origins, json_text(difference->origins[i]));
    return json_pack("{so so ss sf sf sf sf sf sf so}", "name", json_text(difference->name), "op",
                     json_text(difference->op), "change", change_names[difference->change], "old_seconds",
                     difference->old_seconds, "new_seconds", difference->new_seconds, "old_flops",
                     difference->old_flops, "new_flops", difference->new_flops, "ratio", difference->ratio,
                     "noise", difference->noise, "origins", origins);
}

json_t *diff_json(const Job *job)
{
    const gopt_diff *diff = job->diff;
    json_t *nodes = json_array(), *notes = json_array();
    for (size_t i = 0; i < diff->node_count; i++)
        json_array_append_new(nodes, difference_json(diff->nodes[i]));
    for (size_t i = 0; i < diff->note_count; i++)
        json_array_append_new(notes, json_text(diff->notes[i]));
    return json_pack("{sb sf so so so}", "regressed", diff->regressed, "drift", diff->drift, "run",
                     difference_json(diff->run), "nodes", nodes, "notes", notes);
}

/* The summary for programs; docs/command-line.md lists its keys. */
#include "cli.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { JSON_VERSION = 1 };

/* JSON must be UTF-8. In a name that is not, every byte beyond ASCII becomes '?'. */
static json_t *text(const char *chars)
{
    if (!chars)
        return json_null();
    json_t *string = json_string(chars);
    char *plain = string ? NULL : strdup(chars);
    for (char *c = plain; c && *c; c++)
        *c = *c & 0x80 ? '?' : *c;
    string = string ? string : json_string(plain);
    free(plain);
    return string;
}

json_t *json_text(const char *chars)
{
    return text(chars);
}

static json_t *real(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

/* `item` is evaluated for each `i`. */
#define ARRAY(array, count, item)                                                                            \
    json_t *array = json_array();                                                                            \
    for (size_t i = 0; i < (count); i++)                                                                     \
    json_array_append_new(array, item)

static json_t *counts(const gopt_summary *summary)
{
    return json_pack("{sI sI sI sI sI sI sI}", "nodes", (json_int_t)summary->nodes, "weight_bytes",
                     (json_int_t)summary->weight_bytes, "transposes", (json_int_t)summary->transposes,
                     "transpose_bytes", (json_int_t)summary->transpose_bytes, "unsized_transposes",
                     (json_int_t)summary->unsized_transposes, "nchw_convolutions",
                     (json_int_t)summary->nchw_convolutions, "nhwc_convolutions",
                     (json_int_t)summary->nhwc_convolutions);
}

static json_t *ports(const gopt_port *const *all, size_t count)
{
    ARRAY(array, count, json_pack("{so so}", "name", text(all[i]->name), "type", text(all[i]->type)));
    return array;
}

static json_t *inspection(const gopt_summary *summary)
{
    const gopt_op_count *const *ops = summary->ops;
    ARRAY(op_list, summary->op_count,
          json_pack("{so sI sb}", "op", text(ops[i]->op), "count", (json_int_t)ops[i]->count, "opaque",
                    ops[i]->opaque));
    return json_pack("{ss so so so so so}", "format", summary->format, "opset",
                     summary->opset ? json_integer(summary->opset) : json_null(), "input_types",
                     ports(summary->inputs, summary->input_count), "output_types",
                     ports(summary->outputs, summary->output_count), "counts", counts(summary), "ops",
                     op_list);
}

/* Each name that was given, and each of the model's own, to its name in the written model. */
static json_t *name_map(const Job *job, Names given, const gopt_port *const *own, size_t own_count)
{
    const gopt_model *model = job->optimization ? job->optimization->model : job->model;
    json_t *map = json_object();
    for (size_t i = 0; model && i < (given.count ? given.count : own_count); i++) {
        const char *name = given.count ? given.at[i] : own[i]->name;
        json_t *key = text(name);
        json_object_set_new(map, json_string_value(key),
                            text(gopt_model_saved_name(model, name, job->arguments->output)));
        json_decref(key);
    }
    return map;
}

static json_t *verdict(const gopt_verification *verification)
{
    static const char *const coverages[] = {"none", "partial", "full"};
    if (!verification)
        return json_null();
    ARRAY(notes, verification->note_count, text(verification->notes[i]));
    ARRAY(outputs, verification->output_count,
          json_pack("{so so}", "name", text(verification->outputs[i]->name), "error",
                    real(verification->outputs[i]->error)));
    return json_pack("{ss sI so so so}", "coverage", coverages[verification->coverage], "tensors_compared",
                     (json_int_t)verification->tensors_compared, "largest_error",
                     real(verification->largest_error), "notes", notes, "outputs", outputs);
}

static json_t *declined(const gopt_declined_rule *rule)
{
    return json_pack("{so so so}", "rule", text(rule->rule), "node", text(rule->node), "reason",
                     text(rule->reason));
}

static json_t *pass(const gopt_pass_record *record)
{
    ARRAY(effects, record->effect_count,
          json_pack("{so sI}", "name", text(record->effects[i]->name), "count",
                    (json_int_t)record->effects[i]->count));
    ARRAY(refusals, record->declined_count, declined(record->declined[i]));
    return json_pack("{so sf sI sI so so}", "name", text(record->name), "seconds", record->seconds,
                     "nodes_before", (json_int_t)record->nodes_before, "nodes_after",
                     (json_int_t)record->nodes_after, "effects", effects, "declined", refusals);
}

static json_t *reason(const gopt_transpose_reason *why)
{
    return json_pack("{so so so so}", "node", text(why->node), "bytes",
                     why->bytes < 0 ? json_null() : json_integer(why->bytes), "upstream", text(why->upstream),
                     "downstream", text(why->downstream));
}

static json_t *change(const gopt_interface_change *what)
{
    ARRAY(perm, what->rank, json_integer(what->perm[i]));
    return json_pack("{ss so so}", "role", what->role == GOPT_ROLE_INPUT ? "input" : "output", "name",
                     text(what->name), "perm", perm);
}

static json_t *optimization(const Job *job, const gopt_summary *before)
{
    const gopt_optimization *result = job->optimization;
    ARRAY(passes, result->pass_count, pass(result->passes[i]));
    ARRAY(reasons, result->reason_count, reason(result->reasons[i]));
    ARRAY(changes, result->change_count, change(result->changes[i]));
    return json_pack("{ss ss so so so sb so so so so}", "format", before->format, "output_format",
                     job->after->format, "output_path", text(job->arguments->output), "before",
                     counts(before), "after", counts(job->after), "optimal", result->optimal, "passes",
                     passes, "remaining_transposes", reasons, "interface_changes", changes, "verification",
                     verdict(job->verification));
}

static json_t *output(const gopt_output *result)
{
    return json_pack("{so ss so so so}", "name", text(result->name), "type", result->type, "minimum",
                     real(result->minimum), "mean", real(result->mean), "maximum", real(result->maximum));
}

static json_t *results(const gopt_results *all)
{
    ARRAY(outputs, all->output_count, output(all->outputs[i]));
    return json_pack("{so}", "results", outputs);
}

static json_t *run_seconds(const gopt_profile *profile)
{
    return json_pack("{so so}", "before",
                     profile->original_seconds > 0 ? real(profile->original_seconds) : json_null(), "after",
                     real(profile->seconds));
}

static bool print_object(json_t *object)
{
    char *chars = object ? json_dumps(object, JSON_INDENT(2) | JSON_REAL_PRECISION(9)) : NULL;
    bool printed = chars && puts(chars) >= 0;
    free(chars);
    json_decref(object);
    return printed;
}

static json_t *of_command(const Job *job, const gopt_summary *own)
{
    switch (job->arguments->command) {
    case OPTIMIZE: return optimization(job, own);
    case TRAIN: return training_json(job);
    case RUN: return results(job->results);
    case BENCH: return bench_json(job);
    case GRAD:
        return json_pack("{ss ss so so so}", "format", own->format, "output_format", job->after->format,
                         "output_path", text(job->arguments->output), "before", counts(own), "after",
                         counts(job->after));
    case DIFF: return diff_json(job);
    case VERIFY: return json_pack("{so}", "verification", verdict(job->verification));
    case PASSES: return registry_json(job->arguments->registry);
    default: return inspection(own);
    }
}

gopt_status print_json_report(const Job *job, gopt_error *err)
{
    static const gopt_summary nothing;
    const Arguments *arguments = job->arguments;
    const gopt_summary *own = job->before ? job->before : &nothing;
    json_t *report =
        !arguments->model
            ? json_pack("{si}", "version", JSON_VERSION)
            : json_pack("{si so so so}", "version", JSON_VERSION, "model", text(arguments->model), "inputs",
                        name_map(job, arguments->input_names, own->inputs, own->input_count), "outputs",
                        name_map(job, arguments->fetches, own->outputs, own->output_count));
    int failed = json_object_update_new(report, of_command(job, own));
    if (job->gradients)
        failed |= json_object_set_new(report, "gradients", gradients_json(job));
    if (job->profile)
        failed |= json_object_set_new(report, "run_seconds", run_seconds(job->profile));
    if (job->profile && job->profile->dropped_records > 0)
        failed |= json_object_set_new(report, "dropped_records", json_integer(job->profile->dropped_records));
    if (job->on_cpu.count > 0) {
        ARRAY(ops, job->on_cpu.count, text(job->on_cpu.at[i]));
        failed |= json_object_set_new(report, "ops_on_cpu", ops);
    }
    if (job->is_rough)
        failed |= json_object_set_new(report, "precision_error", real(job->precision_error));
    if (failed)
        json_decref(report);
    if (!failed && print_object(report))
        return GOPT_OK;
    usage_error(err, "cannot print the JSON summary");
    return GOPT_INVALID;
}

void print_json_error(int status, const gopt_error *err)
{
    print_object(
        json_pack("{si si so}", "version", JSON_VERSION, "status", status, "error", text(err->message)));
}

/* The report: one page with its style, its scripts and its data inside. The scripts build all that is seen,
 * and put names into the page only as text. */
#include "profiler/json.h"
#include "profiler/report/drawing.h"
#include "profiler/study.h"

extern const char report_page[]; /* page.html, which the build embeds with the files that it includes */

static const char data_marker[] = "/* data */";

static json_t *errors_json(const gopt_tensor_error *const *errors, size_t count, Arena *scratch)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_push(&list, json_pack("{so so}", "name", json_name(errors[i]->name, scratch), "error",
                                   json_finite(errors[i]->error)));
    return list;
}

static json_t *verdict_json(const gopt_verification *verification, Arena *scratch)
{
    static const char *const coverages[] = {"none", "partial", "full"};
    if (!verification)
        return json_null();
    json_t *notes = json_array();
    for (size_t i = 0; i < verification->note_count; i++)
        json_push(&notes, json_name(verification->notes[i], scratch));
    return json_pack("{ss so so so so}", "coverage", coverages[verification->coverage], "largest_error",
                     json_finite(verification->largest_error), "notes", notes, "outputs",
                     errors_json(verification->outputs, verification->output_count, scratch), "nodes",
                     errors_json(verification->nodes, verification->node_count, scratch));
}

static json_t *reasons_json(const Study *study, Arena *scratch)
{
    const gopt_optimization *optimization = study->options.optimization;
    const Profile *profile = study->result.profile;
    Table ran = {.arena = scratch}, whys = {.arena = scratch};
    for (size_t i = 0; optimization && i < optimization->reason_count; i++)
        table_put(&whys, optimization->reasons[i]->node, (void *)optimization->reasons[i]);
    EACH (cost, profile->nodes)
        table_put(&ran, arena_printf(scratch, "%p", (const void *)(*cost)->node), *cost);
    Nodes transposes = model_transposes(profile->model, scratch);
    json_t *reasons = json_array();
    for (int i = 0; i < transposes.count; i++) {
        const Node *node = transposes.at[i];
        const NodeCost *cost = table_get(&ran, arena_printf(scratch, "%p", (const void *)node));
        const gopt_transpose_reason *why = table_get(&whys, node_label(node));
        json_push(&reasons, json_pack("{so so ss? ss?}", "name", json_name(node_label(node), scratch), "id",
                                      cost ? json_integer(cost->index) : json_null(), "upstream",
                                      why ? as_utf8(why->upstream, scratch) : NULL, "downstream",
                                      why ? as_utf8(why->downstream, scratch) : NULL));
    }
    return reasons;
}

static Status subject_json(json_t **out, const Study *study, const Subject *subject, const Analysis *analysis,
                           Arena *scratch, Error *err)
{
    json_t *drawing = *out = json_null();
    if (!subject->profile)
        return GOPT_OK;
    if (analysis) {
        Dataflow flow = dataflow_of(subject->profile, analysis, scratch);
        TRY(drawing_json(&drawing, &flow, scratch, err));
    }
    *out = cost_graph_json(study, subject, scratch);
    json_put(out, "drawing", drawing);
    json_put(out, "transposes", json_integer(subject->summary->transposes));
    json_keep(*out, scratch);
    return GOPT_OK;
}

Status save_report(const Study *study, const char *path, Arena *scratch, Error *err)
{
    const Analysis *analysis;
    json_t *before, *after;
    analysis_load(&analysis, scratch, &(Error){""}); /* without it, the page says what it lacks */
    TRY(subject_json(&before, study, &study->original, analysis, scratch, err));
    TRY(subject_json(&after, study, &study->result, analysis, scratch, err));
    json_t *data = json_pack("{sO sO so so}", "before", before, "after", after, "verification",
                             verdict_json(study->options.verification, scratch), "reasons",
                             reasons_json(study, scratch));
    json_keep(data, scratch);

    Output *output;
    const char *marker = strstr(report_page, data_marker);
    TRY(output_open(&output, scratch, path, err));
    output_write(output, report_page, marker - report_page);
    if (!json_write(data, output))
        return FAIL(err, GOPT_NO_MEMORY, "%s: no memory to write the report", path);
    output_print(output, marker + strlen(data_marker));
    return output_commit(output, err);
}

/* The public function that runs passes. */
#include "graph/handle.h"
#include "graph/timings.h"
#include "rewriters/plugins/registry.h"

typedef struct {
    const Model *model;
    const gopt_optimize_options *options;
} Request;

static const gopt_interface_change *describe_change(const Graph *graph, const InterfaceChange *change,
                                                    Arena *arena)
{
    gopt_interface_change public = {
        .role = change->is_input ? GOPT_ROLE_INPUT : GOPT_ROLE_OUTPUT,
        .name = change->is_input ? input_name(graph->inputs.at[change->index])
                                 : graph->output_names.at[change->index],
        .rank = change->perm.rank,
        .perm = tensor_of_perm(arena, DT_I64, change->perm)->data,
    };
    return arena_copy(arena, &public, sizeof public);
}

static Status optimize(void *object, Arena *arena, const void *context, Error *err)
{
    const Request *request = context;
    gopt_optimize_options options;
    TRY(options_read(&options, sizeof options, request->options, err));
    if ((unsigned)options.strategy > GOPT_STRATEGY_GREEDY || (unsigned)options.layout > GOPT_LAYOUT_NHWC)
        return FAIL(err, GOPT_USAGE, "there is no such strategy, or no such layout for convolutions");
    if (options.costs && options.costs->nodes.count > 0 &&
        !timings_know_model(options.costs, request->model, arena))
        return FAIL(err, GOPT_USAGE, "%s: the costs name none of its nodes", request->model->path);

    Registry registry = {arena};
    Pipeline pipeline;
    TRY(registry_copy(&registry, options.registry, request->model, err));
    TRY(pipeline_run(&pipeline, &registry, request->model, &options, err));

    LIST(const gopt_transpose_reason *) reasons = {0};
    LIST(const gopt_interface_change *) changes = {0};
    EACH (reason, pipeline.findings.reasons)
        PUSH(arena, reasons, reason);
    EACH (change, pipeline.model->changes)
        PUSH(arena, changes, describe_change(pipeline.model->main, change, arena));
    *(gopt_optimization *)object = (gopt_optimization){
        .model = pipeline.model,
        .optimal = pipeline.findings.optimal,
        .passes = pipeline.records.at,
        .pass_count = pipeline.records.count,
        .reasons = reasons.at,
        .reason_count = reasons.count,
        .changes = changes.at,
        .change_count = changes.count,
    };
    return GOPT_OK;
}

Status gopt_optimize(gopt_optimization **out, const Model *model, const gopt_optimize_options *options,
                     Error *err)
{
    return handle_make(out, sizeof **out, optimize, &(Request){model, options}, err);
}

void gopt_optimization_free(gopt_optimization *optimization)
{
    handle_free(optimization);
}

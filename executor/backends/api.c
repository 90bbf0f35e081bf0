/* The public functions that run a model. */
#include "executor/backends/backends.h"
#include "executor/inputs.h"
#include "formats/file.h"
#include "formats/npy.h"
#include "graph/handle.h"

#include <math.h>

typedef struct {
    gopt_output public;
    const Tensor *tensor;
} Result;

typedef struct {
    const Model *model;
    const gopt_inputs *inputs;
    const gopt_run_options *options;
} RunRequest;

static const gopt_output *keep_output(const char *name, const Tensor *tensor, Arena *arena)
{
    Result *result = NEW(arena, Result);
    size_t bytes = tensor_bytes(tensor);
    const void *data = dtype_size(tensor->type.dtype) ? arena_copy(arena, tensor->data, bytes) : NULL;
    gopt_output output = {arena_printf(arena, "%s", name),
                          arena_printf(arena, "%s", type_text(&tensor->type).chars),
                          data,
                          bytes,
                          NAN,
                          NAN,
                          0};
    int64_t count = data ? tensor_count(tensor) : 0;
    for (int64_t i = 0; i < count; i++) {
        double value = tensor_float(tensor, i);
        output.minimum = fmin(output.minimum, value);
        output.maximum = fmax(output.maximum, value);
        output.mean += value;
    }
    output.mean = count ? output.mean / (double)count : NAN;
    *result = (Result){output, tensor_view(arena, tensor->type, data)};
    return &result->public;
}

static Status run(void *object, Arena *arena, const void *context, Error *err)
{
    const RunRequest *request = context;
    const Model *model = request->model;
    Arena *scratch = arena_child(arena);
    RunOptions options;
    Feeds feeds;
    Session *session;
    TRY(run_options_read(&options, request->options, err));
    TRY(inputs_bind(&feeds, request->inputs, model, NULL, options.session.memory_limit, scratch, err));
    report_progress(&options, "running");
    Status status = session_open_in(&session, scratch, model, &options.session, err);
    if (status == GOPT_OK)
        status = session_run(session, feeds.all.at, feeds.all.count, NULL, err);
    if (status != GOPT_OK)
        return FAIL_IN(err, status, "%s", model->path);

    LIST(const gopt_output *) outputs = {0};
    for (int i = 0; i < model->main->output_names.count; i++)
        PUSH(arena, outputs, keep_output(model->main->output_names.at[i], session_output(session, i), arena));
    *(gopt_results *)object = (gopt_results){outputs.count, outputs.at};
    arena_free(scratch);
    return GOPT_OK;
}

Status gopt_run(gopt_results **out, const Model *model, const gopt_inputs *inputs,
                const gopt_run_options *options, Error *err)
{
    return handle_make(out, sizeof **out, run, &(RunRequest){model, inputs, options}, err);
}

typedef struct {
    const gopt_results *results;
    const char *folder;
} SaveRequest;

static Status save(void *object, Arena *arena, const void *context, Error *err)
{
    (void)object;
    const SaveRequest *request = context;
    const gopt_results *results = request->results;
    for (size_t i = 0; i < results->output_count; i++)
        if (!results->outputs[i]->data)
            return FAIL(err, GOPT_UNSUPPORTED, "output '%s' is %s, which a .npy file cannot hold",
                        results->outputs[i]->name, results->outputs[i]->type);
    TRY(folder_make(request->folder, arena, err));
    for (size_t i = 0; i < results->output_count; i++) {
        const char *path = arena_printf(arena, "%s/output_%zu.npy", request->folder, i);
        TRY(npy_write(((const Result *)results->outputs[i])->tensor, path, arena, err));
    }
    return GOPT_OK;
}

Status gopt_results_save(const gopt_results *results, const char *folder, Error *err)
{
    return with_arena(save, &(SaveRequest){results, folder}, err);
}

void gopt_results_free(gopt_results *results)
{
    handle_free(results);
}

/* The public session: the executor's own, with the memory that the caller has lent to it. */
#include "executor/backends/backends.h"
#include "graph/handle.h"
#include "graph/public_type.h"
#include "graphopt/session.h"

#include <string.h>

typedef struct {
    void *memory; /* the caller's, or NULL */
    size_t bytes;
    gopt_tensor tensor;
} Output;

struct gopt_session {
    const Model *model;
    Session *session;
    Tensor *inputs; /* one for each of the model's; `data` is NULL until it is set */
    Feed *feeds;
    Output *outputs;
    bool has_outputs;
};

typedef struct {
    const Model *model;
    const gopt_run_options *options;
} Request;

static Status open_session(void *object, Arena *arena, const void *context, Error *err)
{
    const Request *request = context;
    const Graph *graph = request->model->main;
    gopt_session *session = object;
    RunOptions options;
    TRY(run_options_read(&options, request->options, err));
    *session = (gopt_session){model_retain(request->model, arena),
                              .inputs = NEW_ARRAY(arena, Tensor, graph->inputs.count),
                              .feeds = NEW_ARRAY(arena, Feed, graph->inputs.count),
                              .outputs = NEW_ARRAY(arena, Output, graph->output_names.count)};
    return session_open_in(&session->session, arena, session->model, &options.session, err);
}

Status gopt_session_new(gopt_session **out, const Model *model, const gopt_run_options *options, Error *err)
{
    return handle_make(out, sizeof **out, open_session, &(Request){model, options}, err);
}

void gopt_session_free(gopt_session *session)
{
    handle_free(session);
}

Status gopt_session_set_input(gopt_session *session, const char *name, const gopt_tensor *tensor, Error *err)
{
    const Value *value = model_find(session->model, name);
    if (!value_is(value, OP_INPUT))
        return FAIL(err, GOPT_USAGE, "there is no input '%s'", name);
    Tensor own = {0};
    if (tensor && tensor_from_public(&own, tensor, err) != GOPT_OK)
        return FAIL_IN(err, GOPT_USAGE, "input '%s'", name);
    if (tensor)
        TRY(check_feed(&(Feed){value->producer, &own}, err));
    session->inputs[input_index(value->producer)] = own;
    return GOPT_OK;
}

/* By its own name first, since one tensor may be two outputs. */
static int output_index(const Model *model, const char *name)
{
    const Graph *graph = model->main;
    for (int i = 0; i < graph->output_names.count; i++)
        if (strcmp(graph->output_names.at[i], resolve_alias(model, name)) == 0)
            return i;
    const Value *value = model_find(model, name);
    for (int i = 0; value && i < graph->output_names.count; i++)
        if (node_operand(graph->sink, i) == value)
            return i;
    return -1;
}

Status gopt_session_set_output(gopt_session *session, const char *name, void *memory, size_t bytes,
                               Error *err)
{
    int index = output_index(session->model, name);
    if (index < 0)
        return FAIL(err, GOPT_USAGE, "there is no output '%s'", name);
    session->outputs[index].memory = memory;
    session->outputs[index].bytes = bytes;
    return GOPT_OK;
}

static Status deliver_outputs(gopt_session *session, Error *err)
{
    const Graph *graph = session->model->main;
    for (int i = 0; i < graph->output_names.count; i++) {
        Output *output = &session->outputs[i];
        const Tensor *tensor = session_output(session->session, i);
        output->tensor = tensor_to_public(tensor);
        if (output->memory && (!dtype_size(tensor->type.dtype) || tensor_bytes(tensor) > output->bytes))
            return FAIL(err, GOPT_USAGE, "output '%s' is %s, which does not fit the %zu bytes given for it",
                        graph->output_names.at[i], type_text(&tensor->type).chars, output->bytes);
    }
    for (Output *output = session->outputs; output < session->outputs + graph->output_names.count; output++) {
        int64_t bytes = gopt_type_bytes(&output->tensor.type);
        if (output->memory && bytes > 0)
            output->tensor.data = memmove(output->memory, output->tensor.data, bytes);
    }
    session->has_outputs = true;
    return GOPT_OK;
}

Status gopt_session_run(gopt_session *session, Error *err)
{
    const Graph *graph = session->model->main;
    int count = 0;
    for (int i = 0; i < graph->inputs.count; i++)
        if (session->inputs[i].data)
            session->feeds[count++] = (Feed){graph->inputs.at[i], &session->inputs[i], .in_place = true};
    session->has_outputs = false;
    TRY(session_run(session->session, session->feeds, count, NULL, err));
    return deliver_outputs(session, err);
}

const gopt_tensor *gopt_session_output(const gopt_session *session, size_t index)
{
    bool exists = session->has_outputs && index < (size_t)session->model->main->output_names.count;
    return exists ? &session->outputs[index].tensor : NULL;
}

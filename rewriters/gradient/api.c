/* The public function that adds gradients. */
#include "graph/handle.h"
#include "graph/names.h"
#include "graphopt/gradient.h"
#include "rewriters/gradient/gradient.h"

typedef struct {
    const Model *given;
    const gopt_gradient_options *given_options;
    gopt_gradient_options options;
    Model *model;
    Error *err;
} Request;

static Status find_tensor(const Request *request, const char *name, Value **value)
{
    *value = name ? model_find(request->model, name) : NULL;
    return *value ? GOPT_OK : FAIL(request->err, GOPT_USAGE, "there is no tensor '%s'", name ? name : "");
}

static Status find_objective(const Request *request, Value **of)
{
    const Node *sink = request->model->main->sink;
    if (request->options.of)
        return find_tensor(request, request->options.of, of);
    *of = node_operand(sink, 0);
    if (sink->operands.count != 1)
        return FAIL(request->err, GOPT_USAGE, "it has %d outputs: name the tensor to differentiate",
                    sink->operands.count);
    return GOPT_OK;
}

static const char *claim_output_name(Model *model, const Value *wrt, Table *taken)
{
    Arena *arena = model->arena;
    if (model->format != FORMAT_TENSORFLOW)
        return table_claim(taken, arena, arena_printf(arena, "gradients/%s", wrt->name));
    const char *stem = arena_printf(arena, "gradients/%s", wrt->producer->name);
    return arena_printf(arena, "%s:0", table_claim(taken, arena, stem));
}

Status add_gradient_outputs(Model *model, const Differentiation *request, Error *err)
{
    Value **gradients = NEW_ARRAY(model->arena, Value *, request->count);
    TRY(differentiate(model, request, gradients, err));
    Table taken = graph_names(model->main, model->arena);
    for (int i = 0; i < request->count; i++)
        graph_add_output(model->main, claim_output_name(model, request->wrt[i], &taken), gradients[i]);
    return model_settle(model, err);
}

static Status add_gradients(void *context)
{
    const Request *request = context;
    int count = (int)request->options.wrt_count;
    Value *of, **wrt = NEW_ARRAY(request->model->arena, Value *, count);
    TRY(find_objective(request, &of));
    for (int i = 0; i < count; i++)
        TRY(find_tensor(request, request->options.wrt[i], &wrt[i]));
    return add_gradient_outputs(request->model, &(Differentiation){of, wrt, count, request->options.target},
                                request->err);
}

static Status fill_gradients(void *object, Arena *arena, const void *context, Error *err)
{
    Request request = *(const Request *)context;
    TRY(options_read(&request.options, sizeof request.options, request.given_options, err));
    if (request.options.wrt_count == 0 || !request.options.wrt)
        return FAIL(err, GOPT_USAGE, "name at least one tensor to differentiate with respect to");
    TRY(model_clone(&request.model, request.given, err));
    model_release_with(request.model, arena);
    request.model->made_by = NULL; /* no earlier model computes the same */
    request.model->made_from = NULL;
    Status status = arena_try(request.model->arena, add_gradients, &request, err);
    if (status != GOPT_OK)
        return *request.given->path ? FAIL_IN(err, status, "%s", request.given->path) : status;
    *(gopt_gradients *)object =
        (gopt_gradients){request.model, request.options.wrt_count,
                         request.model->main->output_names.at + request.given->main->output_names.count};
    return GOPT_OK;
}

Status gopt_differentiate(gopt_gradients **out, const Model *model, const gopt_gradient_options *options,
                          Error *err)
{
    return handle_make(out, sizeof **out, fill_gradients, &(Request){model, options, .err = err}, err);
}

void gopt_gradients_free(gopt_gradients *gradients)
{
    handle_free(gradients);
}

/* The graph of one step: from a batch and the parameters to the loss, the gradients and batch norm's new
 * statistics. It has no state of its own. */
#include "graph/edit.h"
#include "graph/handle.h"
#include "graph/names.h"
#include "graphopt/gradient.h"
#include "trainer/trainer.h"

#include <fnmatch.h>

enum { SLOT_MEAN = 3, PORT_NEW_MEAN = 1, STATISTICS = 2 };

typedef struct {
    Trainer *trainer;
    Model *model;
    Error *err;
} Edit;

/* Edits a copy of the step, which then takes its place. */
static Status edit_step(Trainer *trainer, Status (*change)(void *context), Error *err)
{
    Edit edit = {trainer, .err = err};
    TRY(model_clone(&edit.model, trainer->step, err));
    model_release_with(edit.model, trainer->arena);
    trainer->step = edit.model;
    return arena_try(edit.model->arena, change, &edit, err);
}

static Status check_patterns(const Trainer *trainer, const gopt_train_options *options, Error *err)
{
    for (size_t i = 0; i < options->frozen_count; i++) {
        bool matches = false;
        EACH (parameter, trainer->parameters.all)
            matches |= fnmatch(options->frozen[i], (*parameter)->public.name, 0) == 0;
        if (!matches)
            return FAIL(err, GOPT_USAGE, "%s: there is no parameter like '%s' to freeze", trainer->path,
                        options->frozen[i]);
    }
    return GOPT_OK;
}

static Status list_weights(Trainer *trainer, ModelParameters found, const gopt_train_options *options,
                           Error *err)
{
    Arena *arena = trainer->arena;
    TRY(check_patterns(trainer, options, err));
    EACH (parameter, found) {
        Weight weight = {parameters_get(&trainer->parameters, parameter->name)};
        for (size_t i = 0; i < options->frozen_count; i++)
            weight.frozen |= fnmatch(options->frozen[i], parameter->name, 0) == 0;
        if (parameter->learns && !weight.frozen && weight.parameter->public.need_grad) {
            weight.velocity = parameters_put(&trainer->velocities, parameter->name, &weight.parameter->tensor,
                                             false, arena);
            memset(weight.velocity->tensor.data, 0, tensor_bytes(&weight.velocity->tensor));
        }
        PUSH(arena, trainer->weights, weight);
    }
    if (trainer->velocities.all.count == 0)
        return FAIL(err, GOPT_USAGE, "%s: the loss depends on no constant that could be trained",
                    trainer->path);
    return GOPT_OK;
}

static void declare(Value *input, const Type *type)
{
    input->declared = arena_copy(node_arena(input->producer), type, sizeof *type);
    node_mark_edited(input->producer);
}

/* Parameters become inputs, and the data gets the shape of a batch. */
static Status feed_parameters(void *context)
{
    const Edit *edit = context;
    Model *model = edit->model;
    ModelParameters found = model_parameters(model, model->arena);
    EACH (source, edit->trainer->batches.sources)
        declare(model_find(model, source->name), &(source->batch ? source->batch : source->all)->type);
    EACH (parameter, found) {
        Node *old = parameter->value->producer;
        if (old->op == OP_INPUT) {
            declare(parameter->value, &parameter->tensor->type);
            continue;
        }
        Value *input = graph_add_input(model->main, parameter->name, parameter->tensor->type);
        value_replace(parameter->value, input);
        node_move_waiters(old, input->producer);
        node_remove(old);
    }
    return model_settle(model, edit->err);
}

static void free_gradients(void *gradients)
{
    gopt_gradients_free(gradients);
}

static Status add_gradients(Trainer *trainer, const gopt_target *target, Error *err)
{
    LIST(const char *) names = {0};
    EACH (weight, trainer->weights) {
        if (weight->velocity) {
            PUSH(trainer->arena, names, weight->parameter->public.name);
            weight->gradient = names.count;
        }
    }
    gopt_gradients *gradients;
    gopt_gradient_options options = {sizeof options, .wrt = names.at, .wrt_count = names.count,
                                     .target = target};
    TRY(gopt_differentiate(&gradients, trainer->step, &options, err));
    arena_defer(trainer->arena, free_gradients, gradients);
    trainer->step = gradients->model;
    return GOPT_OK;
}

static const char *input_behind(const Value *value)
{
    while (value_is(value, OP_IDENTITY))
        value = node_operand(value->producer, value->port);
    return value_is(value, OP_INPUT) ? input_name(value->producer) : "";
}

/* Where several nodes share statistics, each updates what the one before it made. */
static Status add_statistics(void *context)
{
    const Edit *edit = context;
    Graph *graph = edit->model->main;
    Arena *arena = edit->model->arena;
    Table latest = {.arena = arena}, taken = graph_names(graph, arena);
    const bool *needed = graph_needed(graph, arena);
    EACH_NODE (node, graph) {
        if (node->op != OP_BATCH_NORM || !attr_int(node, "training") || !needed[node->id])
            continue;
        while (node->results.count < PORT_NEW_MEAN + STATISTICS)
            node_add_result(node);
        for (int i = 0; i < STATISTICS; i++) {
            const char *name = input_behind(node_operand(node, SLOT_MEAN + i));
            if (*name && table_get(&latest, name))
                node_set_operand(node, SLOT_MEAN + i, table_get(&latest, name));
            table_put(&latest, name, node_result(node, PORT_NEW_MEAN + i));
        }
    }
    EACH (weight, edit->trainer->weights) {
        const char *name = weight->parameter->public.name;
        if (weight->frozen || weight->gradient || !table_get(&latest, name))
            continue;
        weight->successor = graph->output_names.count;
        graph_add_output(graph, table_claim(&taken, arena, arena_printf(arena, "%s_new", name)),
                         table_get(&latest, name));
    }
    return model_settle(edit->model, edit->err);
}

static void free_optimization(void *optimization)
{
    gopt_optimization_free(optimization);
}

static Status optimize_step(Trainer *trainer, const gopt_optimize_options *given, const gopt_target *target,
                            Error *err)
{
    gopt_optimize_options optimize;
    gopt_optimization *result;
    TRY(options_read(&optimize, sizeof optimize, given, err));
    optimize.size = sizeof optimize;
    optimize.target = target;
    optimize.inputs = NULL;
    optimize.request_count = optimize.freeze_shapes = 0;
    TRY(gopt_optimize(&result, trainer->step, &optimize, err));
    arena_defer(trainer->arena, free_optimization, result);
    trainer->step = result->model;
    return GOPT_OK;
}

static void list_feeds(Trainer *trainer)
{
    Table tensors = {.arena = trainer->arena};
    EACH (weight, trainer->weights)
        table_put(&tensors, weight->parameter->public.name, &weight->parameter->tensor);
    EACH (source, trainer->batches.sources)
        table_put(&tensors, source->name, source->batch ? source->batch : (Tensor *)source->all);
    EACH (input, trainer->step->main->inputs)
        if (table_get(&tensors, input_name(*input)))
            PUSH(trainer->arena, trainer->feeds.all, (Feed){*input, table_get(&tensors, input_name(*input))});
}

static Status check_data(const Trainer *trainer, const Model *forward, Error *err)
{
    const bool *needed = graph_needed(forward->main, trainer->arena);
    EACH (input, forward->main->inputs) {
        const char *name = input_name(*input);
        bool is_given = false;
        EACH (source, trainer->batches.sources)
            is_given |= strcmp(source->name, name) == 0;
        if (is_given && parameters_get(&trainer->parameters, name))
            return FAIL(err, GOPT_USAGE, "%s: input '%s' is a parameter, and takes no data", trainer->path,
                        name);
        if (!is_given && needed[(*input)->id] && !node_operand(*input, 0))
            return FAIL(err, GOPT_USAGE, "%s: the loss needs data for input '%s'", trainer->path, name);
    }
    return GOPT_OK;
}

Status make_step(Trainer *trainer, const Model *forward, const gopt_train_options *options, Error *err)
{
    gopt_run_options run;
    const gopt_target *target;
    TRY(options_read(&run, sizeof run, options->run, err));
    TRY(gopt_backend_target(&target, run.backend, run.precision, err));
    trainer->step = forward;
    TRY(check_data(trainer, forward, err));
    TRY(list_weights(trainer, model_parameters(forward, trainer->arena), options, err));
    TRY(edit_step(trainer, feed_parameters, err));
    TRY(add_gradients(trainer, target, err));
    TRY(edit_step(trainer, add_statistics, err));
    TRY(optimize_step(trainer, options->optimize, target, err));
    list_feeds(trainer);
    return GOPT_OK;
}

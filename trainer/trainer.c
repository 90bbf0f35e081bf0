/* Starting a trainer, and its steps. */
#include "trainer/trainer.h"

#include "graph/handle.h"
#include "profiler/stopwatch.h"
#include "profiler/study.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
    const Model *model;
    const gopt_inputs *data;
    const gopt_train_options *options;
} Start;

static Status fetch_loss(Model **out, const Model *model, const char *loss, Arena *arena, Error *err)
{
    const Graph *graph = model->main;
    if (!loss && graph->output_names.count == 1)
        loss = graph->output_names.at[0];
    if (!loss && !model_find(model, "loss"))
        return FAIL(err, GOPT_USAGE, "%s has %d outputs; say which tensor is the loss", model->path,
                    graph->output_names.count);
    TRY(gopt_model_fetch(out, model, (const char *[]){loss ? loss : "loss"}, 1, err));
    model_release_with(*out, arena);
    const Value *value = node_operand((*out)->main->sink, 0);
    if (!value || !dtype_is_float(value->fact.type.dtype))
        return FAIL(err, GOPT_USAGE, "%s: '%s' is no tensor of floats, so it cannot be the loss", model->path,
                    loss ? loss : "loss");
    return GOPT_OK;
}

/* Those of the whole model come first, so that the result fits it whatever the loss leaves out. */
static Status take_parameters(Trainer *trainer, const Model *model, const Parameters *start, Error *err)
{
    ModelParameters found = model_parameters(model, trainer->arena);
    EACH (parameter, found) {
        Tensor tensor = *parameter->tensor;
        const Parameter *given = NULL;
        if (tensor.type.dtype != DT_F32)
            return FAIL(err, GOPT_UNSUPPORTED, "%s: parameter '%s' is %s; training needs f32", model->path,
                        parameter->name, dtype_name(tensor.type.dtype));
        if (start) {
            TRY(parameters_find(&given, start, parameter->name, &tensor.type, err));
            tensor.data = given->tensor.data;
        }
        if (!parameters_get(&trainer->parameters, parameter->name))
            parameters_put(&trainer->parameters, parameter->name, &tensor,
                           given ? given->public.need_grad : parameter->need_grad, trainer->arena);
    }
    return GOPT_OK;
}

static Status start(void *object, Arena *arena, const void *context, Error *err)
{
    const Start *request = context;
    Trainer *trainer = object;
    gopt_train_options options;
    RunOptions run;
    TRY(options_read(&options, sizeof options, request->options, err));
    TRY(run_options_read(&run, options.run, err));
    if (!(options.momentum >= 0 && options.momentum < 1))
        return FAIL(err, GOPT_USAGE, "the momentum is %g, but must be at least 0 and below 1",
                    options.momentum);
    if (options.batch_size < 0)
        return FAIL(err, GOPT_USAGE, "the size of a batch cannot be negative");
    *trainer = (Trainer){arena, arena_printf(arena, "%s", request->model->path),
                         .momentum = (float)options.momentum};

    Model *forward;
    TRY(fetch_loss(&forward, request->model, options.loss, arena, err));
    TRY(take_parameters(trainer, request->model, options.start, err));
    TRY(take_parameters(trainer, forward, options.start, err));
    TRY(batches_open(&trainer->batches, forward, request->data, &options, arena, err));
    TRY(make_step(trainer, forward, &options, err));
    trainer->is_accelerated = run.session.accelerator;
    run.session.run_number = &trainer->global_step;
    return session_open_in(&trainer->session, arena, trainer->step, &run.session, err);
}

Status gopt_trainer_new(Trainer **out, const Model *model, const gopt_inputs *data,
                        const gopt_train_options *options, Error *err)
{
    return handle_make(out, sizeof **out, start, &(Start){model, data, options}, err);
}

void gopt_trainer_free(Trainer *trainer)
{
    handle_free(trainer);
}

int64_t gopt_trainer_global_step(const Trainer *trainer)
{
    return trainer->global_step;
}

const Parameters *gopt_trainer_parameters(const Trainer *trainer)
{
    return &trainer->parameters;
}

typedef struct {
    Trainer *trainer;
    const char *path;
} Tracing;

/* The stopwatch needs a run before the one that it times. Both compute the same, since the step has no state.
 */
static Status run_traced(void *object, Arena *arena, const void *context, Error *err)
{
    (void)object;
    const Tracing *tracing = context;
    Trainer *trainer = tracing->trainer;
    DeviceClock *device = NULL;
    if (trainer->is_accelerated)
        TRY(device_clock_start(&device, NULL, arena, err));
    Stopwatch *watch = stopwatch_new(trainer->step, 2, device, arena);
    for (int lap = 0; lap < 2; lap++)
        TRY(stopwatch_lap(watch, trainer->session, &trainer->feeds, err));
    return save_trace(&(Study){.result.profile = stopwatch_finish(watch)}, tracing->path, arena, err);
}

static bool is_finite(const Tensor *tensor)
{
    const float *elements = tensor->data;
    float sum = 0; /* stays 0 unless it meets a NaN or an infinity */
    int64_t count = tensor_count(tensor);
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < count; i++)
        sum += elements[i] * 0;
    return sum == 0;
}

static Status check_results(const Trainer *trainer, double *loss, Error *err)
{
    const Tensor *losses = session_output(trainer->session, 0);
    *loss = 0;
    for (int64_t i = 0, count = tensor_count(losses); i < count; i++)
        *loss += tensor_float(losses, i);
    if (!isfinite(*loss))
        return FAIL(err, GOPT_MISMATCH, "the loss is not finite; check the data, or lower the learning rate");
    EACH (weight, trainer->weights) {
        int output = weight->gradient ? weight->gradient : weight->successor;
        const Tensor *change = session_output(trainer->session, output);
        const char *what = weight->gradient ? "gradient" : "new value",
                   *name = weight->parameter->public.name;
        if (output && !types_identical(&change->type, &weight->parameter->tensor.type))
            return FAIL(err, GOPT_UNSUPPORTED, "the %s of '%s' is %s", what, name,
                        type_text(&change->type).chars);
        if (output && !is_finite(change))
            return FAIL(err, GOPT_MISMATCH, "the %s of '%s' is not finite", what, name);
    }
    return GOPT_OK;
}

static void descend(const Weight *weight, const float *gradient, float rate, float momentum)
{
    float *value = weight->parameter->tensor.data, *velocity = weight->velocity->tensor.data;
    int64_t count = tensor_count(&weight->parameter->tensor);
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        velocity[i] = momentum * velocity[i] + gradient[i];
        value[i] -= rate * velocity[i];
    }
}

Status gopt_trainer_step(Trainer *trainer, double learning_rate, const char *trace, double *loss, Error *err)
{
    if (!(learning_rate >= 0 && isfinite((float)learning_rate)))
        return FAIL(err, GOPT_USAGE, "the learning rate is %g, but must be finite and not negative",
                    learning_rate);
    batches_fill(&trainer->batches, trainer->global_step);
    const Feeds *feeds = &trainer->feeds;
    Status status = trace ? with_arena(run_traced, &(Tracing){trainer, trace}, err)
                          : session_run(trainer->session, feeds->all.at, feeds->all.count, NULL, err);
    if (status == GOPT_OK)
        status = check_results(trainer, loss ? loss : &(double){0}, err);
    if (status != GOPT_OK)
        return FAIL_IN(err, status, "%s: step %" PRId64, trainer->path, trainer->global_step + 1);

    EACH (weight, trainer->weights) {
        Tensor *tensor = &weight->parameter->tensor;
        if (weight->gradient)
            descend(weight, session_output(trainer->session, weight->gradient)->data, (float)learning_rate,
                    trainer->momentum);
        else if (weight->successor)
            memcpy(tensor->data, session_output(trainer->session, weight->successor)->data,
                   tensor_bytes(tensor));
    }
    trainer->global_step++;
    return GOPT_OK;
}

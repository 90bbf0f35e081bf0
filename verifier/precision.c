/* What a lower precision costs. */
#include "executor/backends/backends.h"
#include "executor/inputs.h"
#include "graph/handle.h"
#include "graphopt/verify.h"

#include <math.h>

typedef struct {
    double *error;
    const Model *model;
    const gopt_inputs *inputs;
    const gopt_run_options *options;
} Request;

/* Infinite where the shapes differ, or only one of two elements is finite. */
static double relative_error(const Tensor *exact, const Tensor *rough)
{
    if (!types_identical(&exact->type, &rough->type))
        return INFINITY;
    double scale = 0, worst = 0;
    for (int64_t i = 0, count = tensor_count(exact); i < count; i++) {
        double want = tensor_float(exact, i), got = tensor_float(rough, i);
        if (isfinite(want) && isfinite(got)) {
            scale = fmax(scale, fabs(want));
            worst = fmax(worst, fabs(got - want));
        } else if (isfinite(want) || isfinite(got)) {
            return INFINITY;
        }
    }
    return worst > 0 ? worst / scale : 0;
}

static Status measure(void *object, Arena *arena, const void *context, Error *err)
{
    (void)object;
    const Request *request = context;
    const Model *model = request->model;
    RunOptions rough, exact;
    TRY(run_options_read(&rough, request->options, err));
    gopt_run_options given = rough.given;
    given.size = sizeof given;
    given.precision = NULL;
    TRY(run_options_read(&exact, &given, err));
    report_progress(&rough, "comparing with float32");

    Session *sessions[2];
    Feeds feeds;
    TRY(session_open_in(&sessions[0], arena, model, &exact.session, err));
    TRY(run_on_any_inputs(&feeds, sessions[0], model, request->inputs, arena, err));
    TRY(session_open_in(&sessions[1], arena, model, &rough.session, err));
    TRY(session_run(sessions[1], feeds.all.at, feeds.all.count, NULL, err));
    for (int i = 0; i < model->main->output_names.count; i++) {
        const Tensor *want = session_output(sessions[0], i);
        if (dtype_is_float(want->type.dtype))
            *request->error = fmax(*request->error, relative_error(want, session_output(sessions[1], i)));
    }
    return GOPT_OK;
}

Status gopt_precision_error(double *error, const Model *model, const gopt_inputs *inputs,
                            const gopt_run_options *options, Error *err)
{
    *error = 0;
    return with_arena(measure, &(Request){error, model, inputs, options}, err);
}

/* Test folders in ONNX's layout: a model, and sets of inputs with the outputs and gradients that they give.
 */
#include "executor/backends/backends.h"
#include "formats/folder.h"
#include "formats/formats.h"
#include "formats/onnx/records.h"
#include "graph/edit.h"
#include "graph/handle.h"
#include "graph/names.h"
#include "graphopt/verify.h"
#include "rewriters/gradient/gradient.h"
#include "verifier/compare.h"

#include <math.h>

#define SET_PREFIX "test_data_set_"

/* A gradient that should be zero holds only rounding, which no two programs share. */
static const double negligible_share = 1e-5;

typedef struct {
    const char *path, *name;
    const Tensor *tensor;
    int place; /* among the model's inputs or outputs */
} Sample;

typedef LIST(Sample) Samples;

typedef struct {
    Samples inputs, outputs, gradients;
} DataSet;

typedef struct {
    const char *folder;
    const gopt_run_options *given;
    RunOptions options;
    const gopt_target *target;
    Model *model;
    LIST(DataSet) sets;
    LIST(Value *) wrt;
    gopt_verification verdict;
    LIST(const gopt_tensor_error *) errors;
    Arena *arena;
    Error *err;
} Suite;

static Status read_sample(const Suite *suite, Sample *sample)
{
    Bytes bytes;
    Onnx__Tensor *record;
    TRY(file_map(&bytes, suite->arena, sample->path, suite->err));
    Status status = message_unpack((ProtobufCMessage **)&record, &onnx__tensor__descriptor, bytes,
                                   suite->arena, suite->err);
    if (status == GOPT_OK)
        status = tensor_of_record(&sample->tensor, record, suite->arena, suite->err);
    if (status != GOPT_OK)
        return FAIL_IN(suite->err, status, "%s", sample->path);
    sample->name = or_empty(record->name);
    if (!sample->tensor)
        return FAIL(suite->err, GOPT_UNSUPPORTED, "%s: graphopt does not compute in its type", sample->path);
    return GOPT_OK;
}

/* KIND_0.pb, KIND_1.pb and so on. */
static Status read_samples(const Suite *suite, const char *folder, const char *kind, Samples *samples)
{
    FolderEntries entries;
    TRY(folder_list(&entries, folder, suite->arena, suite->err));
    EACH (entry, entries) {
        if (strncmp(*entry, kind, strlen(kind)) != 0 || !path_ends_with(*entry, ".pb"))
            continue;
        Sample sample = {
            path_join(folder, arena_printf(suite->arena, "%s%d.pb", kind, samples->count), suite->arena)};
        TRY(read_sample(suite, &sample));
        PUSH(suite->arena, *samples, sample);
    }
    return GOPT_OK;
}

static Status misplaced(const Suite *suite, const Sample *sample, const char *role)
{
    return FAIL(suite->err, GOPT_INVALID, "%s: the model has no %s '%s' for it", sample->path, role,
                sample->name);
}

/* By name, or without one in the order of the inputs that have no default. */
static Status place_inputs(const Suite *suite, Samples inputs)
{
    const Graph *graph = suite->model->main;
    int next = 0;
    EACH (sample, inputs) {
        const Value *named = *sample->name ? model_find(suite->model, sample->name) : NULL;
        while (next < graph->inputs.count && node_operand(graph->inputs.at[next], 0))
            next++;
        if (*sample->name ? !value_is(named, OP_INPUT) : next == graph->inputs.count)
            return misplaced(suite, sample, "input");
        sample->place = named ? input_index(named->producer) : next++;
    }
    return GOPT_OK;
}

static Status place_outputs(const Suite *suite, Samples outputs)
{
    const Graph *graph = suite->model->main;
    EACH (sample, outputs) {
        sample->place = *sample->name ? 0 : (int)(sample - outputs.at);
        while (*sample->name && sample->place < graph->output_names.count &&
               strcmp(graph->output_names.at[sample->place], sample->name) != 0)
            sample->place++;
        if (sample->place >= graph->output_names.count)
            return misplaced(suite, sample, "output");
    }
    return GOPT_OK;
}

/* They will follow the model's own outputs. */
static Status place_gradients(Suite *suite, Samples gradients)
{
    EACH (sample, gradients) {
        Value *wrt = model_find(suite->model, sample->name);
        if (!wrt)
            return misplaced(suite, sample, "tensor");
        int index = 0;
        while (index < suite->wrt.count && suite->wrt.at[index] != wrt)
            index++;
        if (index == suite->wrt.count)
            PUSH(suite->arena, suite->wrt, wrt);
        sample->place = suite->model->main->output_names.count + index;
    }
    return GOPT_OK;
}

static Status check_interface(const Suite *suite)
{
    const Graph *graph = suite->model->main;
    bool has_lists = false;
    EACH (input, graph->inputs)
        has_lists |= node_result(*input, 0)->fact.type.dtype == DT_SEQUENCE;
    EACH (output, graph->sink->operands)
        has_lists |= (*output)->value->fact.type.dtype == DT_SEQUENCE;
    return has_lists ? FAIL(suite->err, GOPT_UNSUPPORTED,
                            "%s: its data has sequences, and only tensors are read", suite->folder)
                     : GOPT_OK;
}

static Status read_sets(Suite *suite)
{
    FolderEntries entries;
    TRY(check_interface(suite));
    TRY(folder_list(&entries, suite->folder, suite->arena, suite->err));
    EACH (entry, entries) {
        const char *folder = path_join(suite->folder, *entry, suite->arena);
        if (strncmp(*entry, SET_PREFIX, strlen(SET_PREFIX)) != 0 || !path_is_folder(folder))
            continue;
        DataSet set = {0};
        TRY(read_samples(suite, folder, "input_", &set.inputs));
        TRY(read_samples(suite, folder, "output_", &set.outputs));
        TRY(read_samples(suite, folder, "gradient_", &set.gradients));
        if (set.outputs.count + set.gradients.count == 0)
            return FAIL(suite->err, GOPT_INVALID, "%s: it has no output_0.pb and no gradient_0.pb", folder);
        TRY(place_inputs(suite, set.inputs));
        TRY(place_outputs(suite, set.outputs));
        TRY(place_gradients(suite, set.gradients));
        PUSH(suite->arena, suite->sets, set);
    }
    return suite->sets.count ? GOPT_OK
                             : FAIL(suite->err, GOPT_INVALID, "%s: it has no " SET_PREFIX "0", suite->folder);
}

/* The sum of all float outputs. */
static Value *add_objective(Graph *graph)
{
    Node *total = node_new(graph, OP_ADD_N, "", 1);
    node_add_operand(total, literal_new(graph, tensor_float_scalar(graph->model->arena, DT_F64, 0)));
    EACH (output, graph->sink->operands) {
        if (!dtype_is_float((*output)->value->fact.type.dtype))
            continue;
        Node *sum = node_new_like(total, OP_REDUCE_SUM, (*output)->value, type_unranked(DT_UNKNOWN));
        Node *cast = node_new_like(total, OP_CAST, node_result(sum, 0), TYPE_SCALAR(DT_F64));
        attr_set_string(cast, "to", dtype_name(DT_F64));
        node_add_operand(total, node_result(cast, 0));
    }
    return node_result(total, 0);
}

static Status add_gradients(void *context)
{
    const Suite *suite = context;
    Model *model = suite->model;
    Differentiation request = {add_objective(model->main), suite->wrt.at, suite->wrt.count, suite->target};
    TRY(model_settle(model, suite->err));
    return add_gradient_outputs(model, &request, suite->err);
}

static double largest_magnitude(const Tensor *tensor)
{
    double largest = 0;
    for (int64_t i = 0, count = tensor_count(tensor); i < count; i++)
        largest = isnan(tensor_float(tensor, i)) ? INFINITY : fmax(largest, fabs(tensor_float(tensor, i)));
    return largest;
}

/* Where both are no larger than `noise`, they agree. */
static Status compare_samples(Suite *suite, Samples samples, const Session *session, double noise,
                              const char *how)
{
    DType coarsest = coarser_float(coarsest_float(suite->model, suite->arena), suite->options.factors);
    EACH (sample, samples) {
        const Tensor *actual = session_output(session, sample->place);
        const char *name = suite->model->main->output_names.at[sample->place];
        gopt_tensor_error *error = (gopt_tensor_error *)suite->errors.at[sample->place];
        bool is_noise = types_identical(&actual->type, &sample->tensor->type) &&
                        fmax(largest_magnitude(actual), largest_magnitude(sample->tensor)) < noise;
        if (!is_noise &&
            compare_tensors(sample->tensor, actual, coarsest, &error->error, suite->err) != GOPT_OK)
            return FAIL_IN(suite->err, GOPT_MISMATCH, "%s: '%s' of the model %s differs", sample->path, name,
                           how);
        suite->verdict.largest_error = fmax(suite->verdict.largest_error, error->error);
        suite->verdict.tensors_compared++;
    }
    return GOPT_OK;
}

static Status run_sets(Suite *suite, const Model *model, const char *how)
{
    Arena *scratch = arena_child(suite->arena);
    Session *session;
    TRY(session_open_in(&session, scratch, model, &suite->options.session, suite->err));
    EACH (set, suite->sets) {
        LIST(Feed) feeds = {0};
        EACH (sample, set->inputs) {
            PUSH(scratch, feeds, (Feed){model->main->inputs.at[sample->place], sample->tensor});
            if (check_feed(&feeds.at[feeds.count - 1], suite->err) != GOPT_OK)
                return FAIL_IN(suite->err, GOPT_INVALID, "%s", sample->path);
        }
        Status status = session_run(session, feeds.at, feeds.count, NULL, suite->err);
        if (status != GOPT_OK)
            return FAIL_IN(suite->err, status == GOPT_USAGE ? GOPT_INVALID : status, "%s", suite->folder);
        double steepest = 0;
        EACH (sample, set->gradients)
            steepest = fmax(steepest, largest_magnitude(sample->tensor));
        TRY(compare_samples(suite, set->outputs, session, 0, how));
        TRY(compare_samples(suite, set->gradients, session,
                            isfinite(steepest) ? steepest * negligible_share : 0, how));
    }
    arena_free(scratch);
    return GOPT_OK;
}

static void free_optimization(void *optimization)
{
    gopt_optimization_free(optimization);
}

static Status verify_folder(void *object, Arena *arena, const void *context, Error *err)
{
    Suite suite = *(const Suite *)context;
    suite.arena = arena;
    TRY(run_options_read(&suite.options, suite.given, err));
    TRY(gopt_backend_target(&suite.target, suite.options.given.backend, suite.options.given.precision, err));
    TRY(model_read(&suite.model, path_join(suite.folder, "model.onnx", arena), err));
    model_release_with(suite.model, arena);
    TRY(read_sets(&suite));
    Status status = suite.wrt.count ? arena_try(suite.model->arena, add_gradients, &suite, err) : GOPT_OK;
    if (status != GOPT_OK)
        return FAIL_IN(err, status, "%s", suite.model->path);
    EACH (name, suite.model->main->output_names)
        PUSH(arena, suite.errors, arena_copy(arena, &(gopt_tensor_error){*name}, sizeof(gopt_tensor_error)));

    report_progress(&suite.options, "running the model as it is written");
    TRY(run_sets(&suite, suite.model, "as it is written"));
    gopt_optimization *optimization;
    gopt_optimize_options options = {sizeof options, .target = suite.target};
    TRY(gopt_optimize(&optimization, suite.model, &options, err));
    arena_defer(arena, free_optimization, optimization);
    report_progress(&suite.options, "running the optimized model");
    suite.verdict.tensors_compared = 0;
    TRY(run_sets(&suite, optimization->model, "after optimization"));

    suite.verdict.coverage = GOPT_COVERED_FULLY;
    suite.verdict.outputs = suite.errors.at;
    suite.verdict.output_count = suite.errors.count;
    *(gopt_verification *)object = suite.verdict;
    return GOPT_OK;
}

Status gopt_verify_folder(gopt_verification **out, const char *folder, const gopt_run_options *options,
                          Error *err)
{
    return handle_make(out, sizeof **out, verify_folder, &(Suite){folder, options, .err = err}, err);
}

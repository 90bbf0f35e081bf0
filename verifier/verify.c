/* Runs an original and its optimized twin side by side, and says what that showed. */
#include "graphopt/verify.h"

#include "executor/backends/backends.h"
#include "executor/inputs.h"
#include "graph/handle.h"
#include "verifier/compare.h"
#include "verifier/stand_in.h"

enum { MOST_TURNS = 100000, MOST_NAMED = 4 };

typedef struct {
    const Model *original, *optimized;
    const gopt_inputs *inputs;
    const gopt_run_options *options;
} Request;

/* One comparison, on one back end, with one guess at what was not given. */
typedef struct {
    const Request *request;
    RunOptions options;
    Arena *arena, *scratch;
    Feeds feeds;
    StandIns stand_ins;
    Session *original, *optimized;

    gopt_verification verdict;
    LIST(const char *) notes;
} Trial;

#define NOTE(trial, ...) PUSH((trial)->arena, (trial)->notes, arena_printf((trial)->arena, __VA_ARGS__))

static Status run_original(Trial *trial, const Guess *guess, Error *err)
{
    const Model *model = trial->request->original;
    report_progress(&trial->options, "verifying: running the original");
    arena_clear(trial->scratch);
    trial->feeds = (Feeds){0};
    TRY(inputs_bind(&trial->feeds, trial->request->inputs, model, guess, trial->scratch, err));
    TRY(stand_ins_attach(&trial->stand_ins, &trial->options.session, guess, trial->scratch, err));
    TRY(session_open_in(&trial->original, trial->scratch, model, &trial->options.session, err));
    return session_run(trial->original, trial->feeds.all.at, trial->feeds.all.count, NULL, err);
}

static bool has_guessed(const Trial *trial)
{
    return trial->feeds.given < trial->feeds.all.count || trial->stand_ins.skipped.count > 0;
}

/* If no guess will do, the first one's failure is the one to tell. */
static Status run_original_somehow(Trial *trial, Error *err)
{
    Status first = run_original(trial, &guesses[0], err);
    Error later;
    for (int i = 1; i < GUESS_COUNT && first != GOPT_OK && has_guessed(trial); i++)
        if (run_original(trial, &guesses[i], &later) == GOPT_OK)
            return GOPT_OK;
    return first;
}

static Status run_optimized(Trial *trial, Error *err)
{
    const Model *model = trial->request->optimized;
    report_progress(&trial->options, "verifying: running the result");
    LIST(Feed) feeds = {0};
    EACH (feed, trial->feeds.all) {
        int index = input_index(feed->input);
        const Perm *change = model_change(model, true, index);
        const Tensor *tensor = change ? tensor_permuted(trial->scratch, feed->tensor, *change) : feed->tensor;
        PUSH(trial->scratch, feeds, (Feed){model->main->inputs.at[index], tensor});
    }
    trial->stand_ins.replaying = true;
    TRY(session_open_in(&trial->optimized, trial->scratch, model, &trial->options.session, err));
    return session_run(trial->optimized, feeds.at, feeds.count, NULL, err);
}

/* `*telling` is the original's output, if the comparison showed anything. */
static Status compare_output(Trial *trial, int index, const Tensor **telling, Error *err)
{
    const char *name = trial->request->original->main->output_names.at[index];
    const Tensor *want = session_output(trial->original, index),
                 *got = session_output(trial->optimized, index);
    const Perm *change = model_change(trial->request->optimized, false, index);
    if (!want != !got)
        return FAIL(err, GOPT_MISMATCH, "output '%s' is computed by only one of the two graphs", name);
    if (!want || dtype_size(want->type.dtype) == 0) {
        NOTE(trial, "output '%s' was not compared: it is %s", name,
             want ? "not numbers" : "in a branch that was not taken");
        return GOPT_OK;
    }
    if (change && change->rank == got->type.rank)
        got = tensor_permuted(trial->scratch, got, perm_inverse(*change));
    if (compare_tensors(want, got, &trial->verdict.largest_error, err) != GOPT_OK)
        return FAIL_IN(err, GOPT_MISMATCH, "output '%s'", name);
    if (has_finite_element(want))
        *telling = tensor_view(trial->scratch, want->type,
                               arena_copy(trial->scratch, want->data, tensor_bytes(want)));
    else
        NOTE(trial, "output '%s' proves nothing: it is %s", name,
             tensor_count(want) ? "all NaN or infinite" : "empty");
    return GOPT_OK;
}

/* Runs the original again on other floats, to find the outputs that do not care. */
static void discount_constant_outputs(Trial *trial, const Tensor **telling)
{
    const Graph *graph = trial->request->original->main;
    bool redrawn = false;
    EACH (feed, trial->feeds.all) {
        if (dtype_is_float(feed->tensor->type.dtype) && tensor_count(feed->tensor) > 0) {
            feed->tensor =
                guess_tensor(trial->scratch, feed->tensor->type, &guesses[0], ~(uint64_t)feed->input->id);
            redrawn = true;
        }
    }
    if (!redrawn || trial->stand_ins.skipped.count > 0 ||
        session_run(trial->original, trial->feeds.all.at, trial->feeds.all.count, NULL, &(Error){0}) !=
            GOPT_OK)
        return;
    for (int i = 0; i < graph->output_names.count; i++) {
        const Tensor *again = session_output(trial->original, i);
        if (telling[i] && again && tensors_identical(telling[i], again)) {
            NOTE(trial, "output '%s' proves little: it did not change with the float inputs",
                 graph->output_names.at[i]);
            telling[i] = NULL;
        }
    }
}

static void note_stand_ins(Trial *trial)
{
    int count = trial->stand_ins.skipped.count;
    Text names = {.arena = trial->scratch};
    for (int i = 0; i < count && i < MOST_NAMED; i++)
        text_printf(&names, "%s%s", i ? ", " : "", node_text(trial->stand_ins.skipped.at[i]->node).chars);
    if (count > MOST_NAMED)
        text_printf(&names, " and %d more", count - MOST_NAMED);
    if (count > 0)
        NOTE(trial,
             "%s cannot run: the operands were compared and the results made up, so only the regions around "
             "%s were verified",
             names.chars, count == 1 ? "it" : "them");
}

static bool reads_rewritten(const Node *node, const bool *rewritten, const bool *compared)
{
    bool found = node->edited || node->reordered;
    EACH (body, node->bodies)
        found |= (*body)->edited;
    EACH (use, node->operands) {
        const Value *value = (*use)->value;
        found |= value && value->producer && rewritten[value->producer->id] && !compared[value->id];
    }
    return found;
}

/* Where there are signatures, the other pinned nodes only save and restore. */
static bool *entry_points(const Model *model, Arena *arena)
{
    bool *is_entry = NEW_ARRAY(arena, bool, model->main->node_limit);
    EACH_NODE (node, model->main)
        is_entry[node->id] = node->pinned && model->aliases.count == 0;
    EACH (alias, model->aliases) {
        const Value *value = model_find(model, alias->name);
        if (value)
            is_entry[value->producer->id] = true;
    }
    return is_entry;
}

/* Another signature, say, is written with the model but does not run here. */
static void note_other_entry_points(Trial *trial)
{
    const Graph *graph = trial->request->optimized->main;
    const bool *needed = graph_needed(graph, trial->scratch);
    const bool *is_entry = entry_points(graph->model, trial->scratch);
    bool *rewritten = NEW_ARRAY(trial->scratch, bool, graph->node_limit);
    bool *compared = NEW_ARRAY(trial->scratch, bool, graph->value_limit);
    EACH (use, graph->sink->operands)
        if ((*use)->value->producer)
            compared[(*use)->value->id] = true;
    const Node *first = NULL;
    int count = 0;
    EACH_NODE (node, graph) {
        rewritten[node->id] = reads_rewritten(node, rewritten, compared);
        if (is_entry[node->id] && rewritten[node->id] && !needed[node->id] && count++ == 0)
            first = node;
    }
    if (first)
        NOTE(trial,
             "%s%s can be run by name and may have been rewritten, but only the outputs were compared; see "
             "--fetch",
             node_text(first).chars,
             count > 1 ? arena_printf(trial->scratch, " and %d more", count - 1) : "");
}

static Status compare_outputs(Trial *trial, Error *err)
{
    int count = trial->request->original->main->output_names.count;
    const Tensor **telling = NEW_ARRAY(trial->scratch, const Tensor *, count);
    for (int i = 0; i < count; i++)
        TRY(compare_output(trial, i, &telling[i], err));
    discount_constant_outputs(trial, telling);
    note_stand_ins(trial);
    note_other_entry_points(trial);

    gopt_verification *verdict = &trial->verdict;
    verdict->tensors_compared = trial->stand_ins.compared;
    for (int i = 0; i < count; i++)
        verdict->tensors_compared += telling[i] != NULL;
    if (trial->stand_ins.largest_error > verdict->largest_error)
        verdict->largest_error = trial->stand_ins.largest_error;
    if (verdict->tensors_compared > 0)
        verdict->coverage = trial->notes.count ? GOPT_COVERED_PARTLY : GOPT_COVERED_FULLY;
    return GOPT_OK;
}

static Status run_trial(Trial *trial, Error *err)
{
    Status status = run_original_somehow(trial, err);
    if (status == GOPT_NO_MEMORY || (status != GOPT_OK && status != GOPT_UNSUPPORTED && !has_guessed(trial)))
        return FAIL_IN(err, status, "%s: the original does not run", trial->request->original->path);
    if (status != GOPT_OK) {
        NOTE(trial, "the original does not run%s: %s",
             has_guessed(trial) ? " on made-up data (give --input or --shape)" : "", err->message);
        return GOPT_OK;
    }

    status = run_optimized(trial, err);
    if (status == GOPT_UNSUPPORTED) {
        NOTE(trial, "the result does not run: %s", err->message);
        return GOPT_OK;
    }
    if (status != GOPT_OK)
        return status == GOPT_NO_MEMORY ? status : GOPT_MISMATCH;
    return compare_outputs(trial, err);
}

static Status verify(void *object, Arena *arena, const void *context, Error *err)
{
    const Request *request = context;
    const Graph *before = request->original->main, *after = request->optimized->main;
    if (before->inputs.count != after->inputs.count ||
        before->output_names.count != after->output_names.count)
        return FAIL(err, GOPT_MISMATCH, "the two models have different inputs or outputs");

    Trial fresh = {request, .arena = arena, .scratch = arena_child(arena)};
    TRY(run_options_read(&fresh.options, request->options, err));
    fresh.options.session.turn_limit = MOST_TURNS;
    fresh.options.session.allow_dead_outputs = true;
    Trial trial = fresh;
    Status status = run_trial(&trial, err);

    /* Fast kernels round differently in each layout, which a threshold or an arg-max can blow up. The
     * reference kernels sum in double precision, and have the last word. */
    if (status == GOPT_MISMATCH && fresh.options.session.backend != &reference_backend) {
        trial = fresh;
        trial.options.session.backend = &reference_backend;
        Error first = *err;
        status = run_trial(&trial, err);
        if (status == GOPT_OK)
            NOTE(&trial, "the reference back end gave this verdict, since on the %s back end %s",
                 fresh.options.session.backend->name, first.message);
    }
    if (status != GOPT_OK)
        return status == GOPT_MISMATCH
                   ? FAIL_IN(err, status, "%s: the results differ", request->original->path)
                   : status;

    trial.verdict.notes = trial.notes.at;
    trial.verdict.note_count = trial.notes.count;
    *(gopt_verification *)object = trial.verdict;
    arena_free(trial.scratch);
    return GOPT_OK;
}

Status gopt_verify(gopt_verification **out, const Model *original, const Model *optimized,
                   const gopt_inputs *inputs, const gopt_run_options *options, Error *err)
{
    return handle_make(out, sizeof **out, verify, &(Request){original, optimized, inputs, options}, err);
}

void gopt_verification_free(gopt_verification *verification)
{
    handle_free(verification);
}

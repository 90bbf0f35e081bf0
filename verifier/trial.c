#include "verifier/trial.h"

#include "executor/inputs.h"
#include "verifier/compare.h"
#include "verifier/stand_in.h"
#include "verifier/witness.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_TURNS = 100000, MOST_NAMED = 4 };

typedef struct {
    const TrialPlan *plan;
    Verdict *verdict;
    Arena *arena, *scratch;
    Pairing pairing;
    SessionOptions options;

    const Type **narrowed; /* by input of the original; see Guess */
    Feeds feeds;
    StandIns stand_ins;
    Witness witness;
    Observer observer;
    const Tensor **expected; /* the original's outputs; NULL in a branch that was not taken */
    bool *unmoved;           /* by output: other inputs gave the very same */
} Trial;

#define NOTE(trial, ...)                                                                                     \
    PUSH((trial)->arena, (trial)->verdict->notes, arena_printf((trial)->arena, __VA_ARGS__))

static void find_unmoved_outputs(Trial *trial, Session *session, Arena *arena)
{
    LIST(Feed) feeds = {0};
    bool redrawn = false;
    EACH (feed, trial->feeds.all) {
        const Tensor *tensor = feed->tensor;
        bool made_up = feed - trial->feeds.all.at >= trial->feeds.given && dtype_size(tensor->type.dtype) > 0;
        if ((dtype_is_float(tensor->type.dtype) || (made_up && tensor_count(tensor) > 1)) &&
            tensor_count(tensor) > 0)
            tensor = guess_tensor(arena, tensor->type, &guesses[0], ~(uint64_t)feed->input->id);
        redrawn |= tensor != feed->tensor;
        PUSH(arena, feeds, (Feed){feed->input, tensor});
    }
    if (!redrawn || trial->stand_ins.skipped.count > 0)
        return;
    trial->stand_ins.off_duty = true;
    bool ran = session_run(session, feeds.at, feeds.count, NULL, &(Error){0}) == GOPT_OK;
    trial->stand_ins.off_duty = false;
    for (int i = 0; ran && i < trial->plan->original->main->output_names.count; i++) {
        const Tensor *again = session_output(session, i);
        trial->unmoved[i] = trial->expected[i] && again && tensors_identical(trial->expected[i], again);
    }
}

/* A model with frozen shapes can only be compared at those. */
static void find_narrowed_inputs(Trial *trial)
{
    const Graph *wide = trial->plan->original->main, *narrow = trial->plan->optimized->main;
    trial->narrowed = NEW_ARRAY(trial->arena, const Type *, wide->inputs.count);
    for (int i = 0; i < wide->inputs.count; i++) {
        int twin = trial->pairing.inputs[i];
        const Type *own = &node_result(wide->inputs.at[i], 0)->fact.type,
                   *other = twin < 0 ? NULL : &node_result(narrow->inputs.at[twin], 0)->fact.type;
        if (!other || type_count(own) >= 0 || type_count(other) < 0 || !types_compatible(own, other))
            continue;
        trial->narrowed[i] = other;
        NOTE(trial, "the second model takes input '%s' only as %s", input_name(wide->inputs.at[i]),
             type_text(other).chars);
    }
}

/* Its session is gone before the other opens, since each holds packed weights. */
static Status run_original(Trial *trial, const Guess *guess, Error *err)
{
    const Model *model = trial->plan->original;
    Arena *scratch = trial->scratch;
    report_progress(&trial->plan->options, "verifying: running the original");
    arena_clear(scratch);
    stand_ins_attach(&trial->stand_ins, &trial->options, &trial->pairing, guess, scratch);
    if (trial->plan->optimized->format != model->format && trial->plan->optimized->converted)
        trial->options.stand_in = NULL; /* what it stood in for has become other nodes */
    if (trial->plan->looks_inside)
        trial->observer = witness_start(&trial->witness, &trial->pairing, scratch);
    Guess fitting = *guess;
    fitting.narrowed = trial->narrowed;
    TRY(inputs_bind(&trial->feeds, trial->plan->inputs, model, &fitting, trial->options.memory_limit, scratch,
                    err));

    Arena *brief = arena_child(scratch);
    Session *session;
    TRY(session_open_in(&session, brief, model, &trial->options, err));
    TRY(session_run(session, trial->feeds.all.at, trial->feeds.all.count,
                    trial->plan->looks_inside ? &trial->observer : NULL, err));
    int count = model->main->output_names.count;
    trial->expected = NEW_ARRAY(scratch, const Tensor *, count);
    trial->unmoved = NEW_ARRAY(scratch, bool, count);
    for (int i = 0; i < count; i++)
        trial->expected[i] =
            session_output(session, i) ? tensor_copy(scratch, session_output(session, i)) : NULL;
    find_unmoved_outputs(trial, session, brief);
    arena_free(brief);
    return GOPT_OK;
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
    for (int i = 1; i < GUESS_COUNT && first != GOPT_OK && first != GOPT_DEVICE_FAILED && has_guessed(trial);
         i++)
        if (run_original(trial, &guesses[i], &later) == GOPT_OK)
            return GOPT_OK;
    return first;
}

static Status run_optimized(Trial *trial, Session **session, Error *err)
{
    const Model *model = trial->plan->optimized;
    report_progress(&trial->plan->options, "verifying: running the result");
    const Graph *original = trial->plan->original->main;
    int *twins = NEW_ARRAY(trial->scratch, int, original->node_limit);
    for (int i = 0; i < original->inputs.count; i++)
        twins[original->inputs.at[i]->id] = trial->pairing.inputs[i];
    LIST(Feed) feeds = {0};
    EACH (feed, trial->feeds.all) {
        int index = twins[feed->input->id];
        const Perm *change = model_change(model, true, index);
        const Tensor *tensor = change ? tensor_permuted(trial->scratch, feed->tensor, *change) : feed->tensor;
        if (index >= 0)
            PUSH(trial->scratch, feeds, (Feed){model->main->inputs.at[index], tensor});
    }
    trial->stand_ins.replaying = trial->witness.replaying = true;
    TRY(session_open_in(session, trial->scratch, model, &trial->options, err));
    return session_run(*session, feeds.at, feeds.count, trial->plan->looks_inside ? &trial->observer : NULL,
                       err);
}

/* `end` is the output that differs, or NULL if the run stopped. */
static Status mismatch(const Trial *trial, const Value *end, Error *err)
{
    const char *how;
    const Value *first =
        trial->plan->looks_inside ? witness_first_difference(&trial->witness, end, &how) : NULL;
    if (first == end && first)
        return FAIL(err, GOPT_MISMATCH, "%s; it is the first tensor to differ, and comes from %s",
                    err->message, node_text(first->producer).chars);
    if (first)
        return FAIL(err, GOPT_MISMATCH, "%s; the first tensor to differ is '%s', from %s: %s", err->message,
                    value_name(first, trial->scratch), node_text(first->producer).chars, how);
    return GOPT_MISMATCH;
}

static Status compare_output(Trial *trial, const Session *session, int index, Error *err)
{
    const char *name = trial->plan->original->main->output_names.at[index];
    int twin = trial->pairing.outputs[index];
    const Tensor *want = trial->expected[index], *got = session_output(session, twin);
    const Perm *change = model_change(trial->plan->optimized, false, twin);
    if (!want != !got)
        return FAIL(err, GOPT_MISMATCH, "output '%s' is computed by only one of the two graphs", name);
    if (!want || dtype_size(want->type.dtype) == 0) {
        NOTE(trial, "output '%s' was not compared: it is %s", name,
             want ? "not numbers" : "in a branch that was not taken");
        return GOPT_OK;
    }
    if (change && change->rank == got->type.rank)
        got = tensor_permuted(trial->scratch, got, perm_inverse(*change));
    gopt_tensor_error *outcome = NEW(trial->arena, gopt_tensor_error);
    outcome->name = arena_printf(trial->arena, "%s", name);
    if (compare_tensors(want, got, trial->pairing.coarsest, &outcome->error, err) != GOPT_OK) {
        error_prefix(err, "output '%s'", name);
        return mismatch(trial, node_operand(trial->plan->optimized->main->sink, twin), err);
    }
    PUSH(trial->arena, trial->verdict->outputs, outcome);
    trial->verdict->public.largest_error = fmax(trial->verdict->public.largest_error, outcome->error);
    if (!has_finite_element(want))
        NOTE(trial, "output '%s' proves nothing: it is %s", name,
             tensor_count(want) ? "all NaN or infinite" : "empty");
    else if (trial->unmoved[index])
        NOTE(trial, "output '%s' proves little: it did not change with other inputs", name);
    else
        trial->verdict->public.tensors_compared++;
    return GOPT_OK;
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
    if (model->converted)
        return is_entry;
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
    const Graph *graph = (trial->plan->unwritten ? trial->plan->unwritten : trial->plan->optimized)->main;
    const bool *needed = graph_needed(graph, trial->scratch);
    bool *rewritten = NEW_ARRAY(trial->scratch, bool, graph->node_limit);
    bool *compared = NEW_ARRAY(trial->scratch, bool, graph->value_limit);
    EACH (use, graph->sink->operands)
        if ((*use)->value->producer)
            compared[(*use)->value->id] = true;
    const bool *is_entry = entry_points(graph->model, trial->scratch);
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

static void list_node_errors(Trial *trial)
{
    EACH_NODE (node, trial->plan->optimized->main) {
        gopt_tensor_error worst = {.error = -1};
        EACH (result, node->results)
            if (trial->witness.sightings[(*result)->id].kind == SAME)
                worst.error = fmax(worst.error, trial->witness.sightings[(*result)->id].error);
        if (worst.error < 0)
            continue;
        worst.name = arena_printf(trial->arena, "%s", node_label(node));
        PUSH(trial->arena, trial->verdict->nodes, arena_copy(trial->arena, &worst, sizeof worst));
    }
}

/* It says nothing of the models. */
static bool is_the_machines_fault(Status status)
{
    return status == GOPT_NO_MEMORY || status == GOPT_DEVICE_FAILED;
}

static Status compare(Trial *trial, Error *err)
{
    const Model *original = trial->plan->original;
    TRY(pair_models(&trial->pairing, original, trial->plan->optimized, trial->arena, err));
    if (trial->plan->options.factors != DT_F32)
        trial->pairing.coarsest = coarser_float(trial->pairing.coarsest, trial->plan->options.factors);
    if (trial->plan->may_fix_sizes)
        find_narrowed_inputs(trial);
    Status status = run_original_somehow(trial, err);
    if (is_the_machines_fault(status) ||
        (status != GOPT_OK && status != GOPT_UNSUPPORTED && !has_guessed(trial)))
        return FAIL_IN(err, status, "%s: the original does not run", original->path);
    if (status != GOPT_OK) {
        NOTE(trial, "the original does not run%s: %s",
             has_guessed(trial) ? " on made-up data (give --input or --shape)" : "", err->message);
        return GOPT_OK;
    }

    Session *session;
    status = run_optimized(trial, &session, err);
    if (status == GOPT_UNSUPPORTED) {
        NOTE(trial, "the result does not run: %s", err->message);
        return GOPT_OK;
    }
    if (status != GOPT_OK)
        return is_the_machines_fault(status) ? status : mismatch(trial, NULL, err);
    for (int i = 0; i < original->main->output_names.count; i++)
        TRY(compare_output(trial, session, i, err));

    if (trial->plan->looks_inside)
        list_node_errors(trial);
    note_stand_ins(trial);
    note_other_entry_points(trial);
    if (trial->witness.ties)
        NOTE(trial,
             "rounding tipped %" PRId64
             " near-ties the other way, first at %s; the comparison went on with the original's",
             trial->witness.ties, node_text(trial->witness.first_tie).chars);
    gopt_verification *outcome = &trial->verdict->public;
    outcome->tensors_compared += trial->stand_ins.compared;
    outcome->largest_error = fmax(outcome->largest_error, trial->stand_ins.largest_error);
    if (outcome->tensors_compared > 0)
        outcome->coverage = trial->verdict->notes.count ? GOPT_COVERED_PARTLY : GOPT_COVERED_FULLY;
    return GOPT_OK;
}

Status trial_run(Verdict *verdict, const TrialPlan *plan, Arena *arena, Error *err)
{
    *verdict = (Verdict){0};
    Trial *trial = NEW(arena, Trial);
    *trial = (Trial){plan, verdict, arena, arena_child(arena), .options = plan->options.session};
    trial->options.turn_limit = MOST_TURNS;
    trial->options.allow_dead_outputs = true;
    Status status = compare(trial, err);
    arena_free(trial->scratch);
    /* A cancelled run looks like a failed one, which is a finding. */
    TRY(check_cancel(trial->options.cancel, trial->options.cancel_context, err));
    return status;
}

#include "executor/inputs.h"

#include "executor/memory_limit.h"
#include "formats/npy.h"
#include "graph/handle.h"
#include "graph/public_type.h"
#include "graph/text.h"

#include <math.h>

typedef struct {
    enum { GIVEN_TENSOR, GIVEN_FILE, GIVEN_NUMBER, GIVEN_SHAPE } kind;
    const char *name, *path;
    Tensor *tensor;
    double number;
    Type shape;
} Given;

/* The memory for the tensors that are made up. */
typedef struct {
    int64_t held, limit;
    bool only_small; /* a large one gets its type, and no elements */
} Budget;

enum { LARGEST_SMALL = 1 << 20 };

struct gopt_inputs {
    LIST(Given) all;
};

Status gopt_inputs_new(gopt_inputs **out, Error *err)
{
    return handle_make(out, sizeof **out, NULL, NULL, err);
}

void gopt_inputs_free(gopt_inputs *inputs)
{
    handle_free(inputs);
}

static Status add_given(void *object, Arena *arena, const void *request, Error *err)
{
    gopt_inputs *inputs = object;
    Given given = *(const Given *)request;
    given.name = arena_printf(arena, "%s", given.name);
    if (given.kind == GIVEN_TENSOR)
        given.tensor = tensor_copy(arena, given.tensor);
    if (given.kind == GIVEN_FILE)
        TRY(npy_read(&given.tensor, arena, given.path, err));
    PUSH(arena, inputs->all, given);
    return GOPT_OK;
}

Status gopt_inputs_add_tensor(gopt_inputs *inputs, const char *name, const gopt_tensor *tensor, Error *err)
{
    Tensor own;
    if (tensor_from_public(&own, tensor, err) != GOPT_OK)
        return FAIL_IN(err, GOPT_USAGE, "input '%s'", name);
    return handle_extend(inputs, add_given, &(Given){GIVEN_TENSOR, name, .tensor = &own}, err);
}

Status gopt_inputs_add_file(gopt_inputs *inputs, const char *name, const char *path, Error *err)
{
    return handle_extend(inputs, add_given, &(Given){GIVEN_FILE, name, path}, err);
}

Status gopt_inputs_add_number(gopt_inputs *inputs, const char *name, double value, Error *err)
{
    return handle_extend(inputs, add_given, &(Given){GIVEN_NUMBER, name, .number = value}, err);
}

Status gopt_inputs_add_shape(gopt_inputs *inputs, const char *name, const int64_t *sizes, size_t rank,
                             Error *err)
{
    if (rank > MAX_RANK)
        return FAIL(err, GOPT_USAGE, "the shape of '%s' has more than %d axes", name, MAX_RANK);
    Given given = {GIVEN_SHAPE, name, .shape = type_shaped(DT_UNKNOWN, (int)rank, sizes)};
    if (type_count(&given.shape) < 0 || type_count(&given.shape) >> 40)
        return FAIL(err, GOPT_USAGE, "the shape of '%s' has a negative size, or is too large", name);
    return handle_extend(inputs, add_given, &given, err);
}

int input_index(const Node *input)
{
    int index = 0;
    while (input->graph->inputs.at[index] != input)
        index++;
    return index;
}

static void tell_inputs(const Model *model, const char *name, Arena *arena, Error *err)
{
    enum { MOST_LISTED = 8 };
    Text names = {.arena = arena};
    text_append(&names, "", 0);
    for (int i = 0; i < model->main->inputs.count && i <= MOST_LISTED; i++)
        text_printf(&names, i < MOST_LISTED ? "%s'%s'" : "%s...", i ? ", " : "",
                    input_name(model->main->inputs.at[i]));
    error_set(err, "%s: there is no input '%s'; the model has %s", model->path, name,
              names.length ? names.chars : "none");
}

static Status spend(Budget *budget, const char *name, const Type *type, Error *err)
{
    int64_t bytes = type_bytes(type);
    if (bytes < 0 || bytes > budget->limit - budget->held) {
        Status status = refuse_memory(err, type_text(type).chars, bytes, budget->held, budget->limit);
        return FAIL_IN(err, status, "input '%s'", name);
    }
    budget->held += bytes;
    return GOPT_OK;
}

static Status fill_with_number(Tensor **out, const Given *given, Type type, Arena *arena, Error *err)
{
    if (dtype_is_integer(type.dtype) && fabs(given->number) >= 0x1p53)
        return FAIL(err, GOPT_USAGE,
                    "input '%s': an integer of 2^53 or more may have been rounded; give it in a .npy file",
                    given->name);
    *out = tensor_new(arena, type);
    for (int64_t i = 0, count = tensor_count(*out); i < count; i++)
        tensor_set_float(*out, i, given->number);
    if (tensor_count(*out) > 0 && !dtype_is_float((*out)->type.dtype) &&
        tensor_float(*out, 0) != given->number)
        return FAIL(err, GOPT_USAGE, "input '%s' is %s, which cannot hold %g", given->name,
                    dtype_name(type.dtype), given->number);
    return GOPT_OK;
}

static Type type_for_number(Type wanted)
{
    for (int axis = 0; axis < wanted.rank; axis++)
        wanted.dims[axis] = dim_is_number(wanted.dims[axis]) ? wanted.dims[axis] : 1;
    return type_both(&wanted, &(Type){DT_F32, 0});
}

static Status bind_given(Feed *feed, const Given *given, const Model *model, Budget *budget, Arena *arena,
                         Error *err)
{
    const Value *value = model_find(model, given->name);
    if (!value_is(value, OP_INPUT)) {
        tell_inputs(model, given->name, arena, err);
        return GOPT_USAGE;
    }
    int index = input_index(value->producer);
    const Perm *change = model_change(model, true, index);
    Type wanted = change ? type_permuted(&value->fact.type, perm_inverse(*change)) : value->fact.type;

    Tensor *tensor = given->tensor;
    Type type = tensor ? tensor->type : given->kind == GIVEN_NUMBER ? type_for_number(wanted) : given->shape;
    if (!tensor)
        type.dtype = wanted.dtype == DT_UNKNOWN ? DT_F32 : wanted.dtype;
    if (wanted.dtype == DT_BF16 && type.dtype == DT_F32) { /* a .npy file cannot say bf16 */
        type.dtype = DT_BF16;
        tensor = tensor_new(arena, type);
        for (int64_t i = 0, count = tensor_count(tensor); i < count; i++)
            tensor_set_float(tensor, i, tensor_float(given->tensor, i));
    }
    if (!types_compatible(&type, &wanted)) {
        Text text = {.arena = arena};
        type_print(&text, &model->symbols, &wanted);
        Status status =
            dtype_size(wanted.dtype) || wanted.dtype == DT_UNKNOWN ? GOPT_USAGE : GOPT_UNSUPPORTED;
        return FAIL(err, status, "%s: input '%s' takes %s, not %s", model->path, given->name, text.chars,
                    type_text(&type).chars);
    }
    if (!tensor && budget->only_small && type_bytes(&type) > LARGEST_SMALL) {
        *feed =
            (Feed){value->producer, tensor_view(arena, change ? type_permuted(&type, *change) : type, NULL)};
        return GOPT_OK;
    }
    if (!tensor)
        TRY(spend(budget, given->name, &type, err));
    if (given->kind == GIVEN_NUMBER)
        TRY(fill_with_number(&tensor, given, type, arena, err));
    else if (!tensor)
        tensor = guess_tensor(arena, type, &guesses[0], index);
    *feed = (Feed){value->producer, change ? tensor_permuted(arena, tensor, *change) : tensor};
    return GOPT_OK;
}

static const char *symbol_key(Dim symbol, Arena *arena)
{
    return arena_printf(arena, "%lld", (long long)symbol);
}

/* A symbol has one size in all inputs. */
static void bind_symbols(Table *sizes, const Node *input, const Type *actual)
{
    const Type *declared = &node_result(input, 0)->fact.type;
    for (int axis = 0; axis < declared->rank && axis < actual->rank; axis++)
        if (dim_is_symbol(declared->dims[axis]) && dim_is_number(actual->dims[axis]))
            table_put(sizes, symbol_key(declared->dims[axis], sizes->arena), (void *)&actual->dims[axis]);
}

static void apply_bound_symbols(Type *type, const Type *symbolic, const Table *sizes)
{
    for (int axis = 0; axis < symbolic->rank; axis++) {
        Dim dim = symbolic->dims[axis];
        const Dim *size = dim_is_symbol(dim) ? table_get(sizes, symbol_key(dim, sizes->arena)) : NULL;
        if (size)
            type->dims[axis] = *size;
    }
}

static Status invent_rest(Feeds *feeds, const bool *fed, const Graph *graph, const Guess *guess,
                          Budget *budget, Arena *arena, Error *err)
{
    const bool *needed = graph_needed(graph, arena);
    Table sizes = {.arena = arena};
    for (int i = 0; guess->narrowed && i < graph->inputs.count; i++)
        if (guess->narrowed[i])
            bind_symbols(&sizes, graph->inputs.at[i], guess->narrowed[i]);
    EACH (feed, feeds->all)
        bind_symbols(&sizes, feed->input, &feed->tensor->type);
    int64_t most = budget->held + MOST_MADE_UP_BYTES;
    for (int i = 0; i < graph->inputs.count; i++) {
        const Node *input = graph->inputs.at[i];
        if (fed[input->id] || !needed[input->id] || node_operand(input, 0))
            continue;
        Type type = guess_type(node_result(input, 0), guess->narrowed ? guess->narrowed[i] : NULL, guess);
        apply_bound_symbols(&type, &node_result(input, 0)->fact.type, &sizes);
        if (type_bytes(&type) < 0 || type_bytes(&type) > most - budget->held)
            return FAIL(err, GOPT_UNSUPPORTED, "input '%s' is too large to make up", input_name(input));
        TRY(spend(budget, input_name(input), &type, err));
        PUSH(arena, feeds->all, (Feed){input, guess_tensor(arena, type, guess, i)});
        bind_symbols(&sizes, input, &feeds->all.at[feeds->all.count - 1].tensor->type);
    }
    return GOPT_OK;
}

static Status bind_all(Feeds *feeds, const gopt_inputs *inputs, const Model *model, const Guess *guess,
                       Budget budget, Arena *arena, Error *err)
{
    *feeds = (Feeds){0};
    bool *fed = NEW_ARRAY(arena, bool, model->main->node_limit);
    for (; inputs && feeds->given < inputs->all.count; feeds->given++) {
        Feed feed;
        TRY(bind_given(&feed, &inputs->all.at[feeds->given], model, &budget, arena, err));
        if (fed[feed.input->id])
            return FAIL(err, GOPT_USAGE, "input '%s' is given twice", input_name(feed.input));
        fed[feed.input->id] = true;
        PUSH(arena, feeds->all, feed);
    }
    return guess ? invent_rest(feeds, fed, model->main, guess, &budget, arena, err) : GOPT_OK;
}

Status inputs_bind(Feeds *feeds, const gopt_inputs *inputs, const Model *model, const Guess *guess,
                   int64_t memory_limit, Arena *arena, Error *err)
{
    return bind_all(feeds, inputs, model, guess, (Budget){.limit = memory_limit_or_default(memory_limit)},
                    arena, err);
}

Status inputs_apply(const gopt_inputs *inputs, Model *model, bool freeze, Error *err)
{
    Arena *scratch = arena_child(model->arena);
    Feeds feeds;
    TRY(bind_all(&feeds, inputs, model, NULL, (Budget){.limit = INT64_MAX, .only_small = true}, scratch,
                 err));
    LIST(Example) examples = {0};
    bool tells_more = false;
    EACH (feed, feeds.all) {
        Value *value = node_result(feed->input, 0);
        const Type *type = &feed->tensor->type;
        PUSH(scratch, examples, (Example){feed->input, {*type, feed->tensor->data ? feed->tensor : NULL}});
        tells_more |= !types_identical(type, &value->fact.type) || !dtype_is_float(type->dtype);
        if (freeze && !types_identical(type, &value->fact.type)) {
            value->declared = arena_copy(model->arena, type, sizeof *type);
            node_mark_edited(value->producer);
            node_mark_edited(model->main->sink);
        }
    }
    if (tells_more)
        model_note_examples(model, examples.at, examples.count);
    arena_free(scratch);
    return GOPT_OK;
}

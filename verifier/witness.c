#include "verifier/witness.h"

#include "formats/tensorflow/graphdef.h"
#include "verifier/compare.h"

#include <string.h>

/* More elements than one in this many are no accident of rounding. */
enum { RAREST_TIE = 200, HIGHEST_SEARCHED_RANK = 6 };

typedef struct Sighting Sighting;

typedef struct {
    Witness *witness;
    const Node *node;
    const Tensor *const *out;
} Report;

static const char *key_by_node(const Witness *witness, const Value *value)
{
    return arena_printf(witness->arena, "%s\n%d", twin_key(witness->pairing, value->producer, witness->arena),
                        value->port);
}

/* What a conversion to that format calls the tensor, unless the name is taken. */
static const char *name_in(Format format, const Value *value, Arena *arena)
{
    bool had_ports = value->producer->graph->model->format == FORMAT_TENSORFLOW;
    if (format == FORMAT_TENSORFLOW && !had_ports)
        return arena_printf(arena, "%s:0", tensorflow_node_name(value_name(value, arena), arena));
    return format == FORMAT_ONNX && had_ports && value->port == 0 ? value->producer->name
                                                                  : value_name(value, arena);
}

static const Tensor *twin_of(const Witness *witness, const Value *value)
{
    const Tensor *twin = table_get(&witness->tensors, value_name(value, witness->arena));
    return twin || !value->producer->reordered ? twin
                                               : table_get(&witness->tensors, key_by_node(witness, value));
}

static int64_t count_unequal(const Tensor *a, const Tensor *b)
{
    int64_t count = 0;
    for (int64_t i = 0, all = tensor_count(a); i < all; i++)
        count += tensor_float(a, i) != tensor_float(b, i);
    return count;
}

/* Of the transposes of `twin` that have the shape of `actual`, the one nearest to it. */
typedef struct {
    const Tensor *twin, *actual, *nearest;
    int64_t unequal;
    bool agrees;
    DType coarsest;
    Arena *arena;
} Search;

static void search_orders(Search *search, Perm perm, unsigned taken)
{
    const Type *type = &search->twin->type;
    if (perm.rank == type->rank) {
        const Tensor *candidate = tensor_permuted(search->arena, search->twin, perm);
        int64_t unequal = count_unequal(candidate, search->actual);
        search->agrees = compare_tensors(candidate, search->actual, search->coarsest, &(double){0},
                                         &(Error){0}) == GOPT_OK;
        if (search->agrees || !search->nearest || unequal < search->unequal) {
            search->nearest = candidate;
            search->unequal = unequal;
        }
        return;
    }
    for (int axis = 0; axis < type->rank && !search->agrees; axis++) {
        if (taken >> axis & 1 || type->dims[axis] != search->actual->type.dims[perm.rank])
            continue;
        Perm longer = perm;
        longer.axis[longer.rank++] = axis;
        search_orders(search, longer, taken | 1U << axis);
        if (type->dims[axis] == 1) /* the others of size 1 would give the same */
            break;
    }
}

static const Tensor *in_same_order(const Tensor *twin, const Tensor *actual, DType coarsest, Arena *arena)
{
    Search search = {twin, actual, .coarsest = coarsest, .arena = arena};
    if (twin->type.rank == actual->type.rank && twin->type.rank <= HIGHEST_SEARCHED_RANK)
        search_orders(&search, (Perm){0}, 0);
    return search.nearest ? search.nearest : twin;
}

/* It turns floats into decisions. */
static bool is_discontinuous(const Value *value, const Tensor *actual)
{
    const Node *node = value->producer;
    const Value *operand = node_operand(node, 0);
    bool rounds = node->op == OP_FLOOR || node->op == OP_CEIL || node->op == OP_ROUND || node->op == OP_SIGN;
    return operand && dtype_is_float(operand->fact.type.dtype) && !op_is(node->op, NESTS | STATEFUL) &&
           (rounds || !dtype_is_float(actual->type.dtype));
}

static bool operands_agree(const Witness *witness, const Node *node)
{
    EACH (use, node->operands)
        if ((*use)->value && (*use)->value->producer &&
            witness->sightings[(*use)->value->id].kind == DIFFERENT)
            return false;
    return true;
}

static bool forgive_tie(Witness *witness, const Value *value, const Tensor *twin, const Tensor *actual)
{
    if (!is_discontinuous(value, actual) || !types_identical(&twin->type, &actual->type) ||
        !operands_agree(witness, value->producer))
        return false;
    int64_t unequal = count_unequal(twin, actual);
    if (unequal * RAREST_TIE > tensor_count(actual))
        return false;
    memcpy(actual->data, twin->data, tensor_bytes(twin));
    witness->first_tie = witness->ties ? witness->first_tie : value->producer;
    witness->ties += unequal;
    return true;
}

static void compare_with_twin(Witness *witness, const Value *value, const Tensor *actual)
{
    const Tensor *twin = twin_of(witness, value);
    if (!twin)
        return;
    Arena *scratch = arena_child(witness->arena);
    Error err;
    if (value->producer->reordered || !witness->pairing->derived)
        twin = in_same_order(twin, actual, witness->pairing->coarsest, scratch);
    Sighting *sighting = &witness->sightings[value->id];
    double error = 0;
    if (compare_tensors(twin, actual, witness->pairing->coarsest, &error, &err) == GOPT_OK ||
        forgive_tie(witness, value, twin, actual))
        *sighting = (Sighting){SAME, .error = error};
    else
        *sighting = (Sighting){DIFFERENT, arena_printf(witness->arena, "%s", err.message)};
    arena_free(scratch);
}

static Status take_report(void *context)
{
    const Report *report = context;
    Witness *witness = report->witness;
    EACH (result, report->node->results) {
        const Tensor *tensor = report->out[(*result)->port];
        if (!tensor || dtype_size(tensor->type.dtype) == 0 || (*result)->fact.constant)
            continue;
        if (witness->replaying) {
            compare_with_twin(witness, *result, tensor);
            continue;
        }
        Tensor *copy = tensor_copy(witness->arena, tensor);
        table_put(&witness->tensors, name_in(witness->pairing->optimized->format, *result, witness->arena),
                  copy);
        table_put(&witness->tensors, key_by_node(witness, *result), copy);
    }
    return GOPT_OK;
}

static void node_started(void *context, const Node *node)
{
    if (!node->graph->owner)
        ((Witness *)context)->latest = node;
}

/* Inside a loop a value is many tensors, so only what comes out of one is compared. */
static Status node_ended(void *context, const Node *node, const Tensor *const *in, const Tensor *const *out,
                         Error *err)
{
    (void)in;
    Witness *witness = context;
    if (node->graph->owner || node->op == OP_INPUT || (node->graph->branches && node->op != OP_EXIT))
        return GOPT_OK;
    return arena_try(witness->arena, take_report, &(Report){witness, node, out}, err);
}

Observer witness_start(Witness *witness, const Pairing *pairing, Arena *arena)
{
    *witness = (Witness){pairing, arena, .tensors.arena = arena,
                         .sightings = NEW_ARRAY(arena, Sighting, pairing->optimized->main->value_limit)};
    return (Observer){node_started, node_ended, witness};
}

const Value *witness_first_difference(const Witness *witness, const Value *end, const char **how)
{
    const Graph *graph = witness->pairing->optimized->main;
    bool *seen = NEW_ARRAY(witness->arena, bool, graph->value_limit);
    LIST(const Value *) pending = {0};
    PUSH(witness->arena, pending, end);
    /* If the run stopped before its first node, the latest is still the original's. */
    const Node *stopped = !end && witness->latest && witness->latest->graph == graph ? witness->latest : NULL;
    for (int slot = 0; stopped && slot < stopped->operands.count; slot++)
        PUSH(witness->arena, pending, node_operand(stopped, slot));

    const Value *first = NULL;
    while (pending.count > 0) {
        const Value *value = pending.at[--pending.count];
        if (!value || !value->producer || seen[value->id] || witness->sightings[value->id].kind == SAME)
            continue;
        seen[value->id] = true;
        if (witness->sightings[value->id].kind == DIFFERENT && (!first || value->id < first->id))
            first = value;
        EACH (use, value->producer->operands)
            PUSH(witness->arena, pending, (*use)->value);
    }
    *how = first ? witness->sightings[first->id].how : NULL;
    return first;
}

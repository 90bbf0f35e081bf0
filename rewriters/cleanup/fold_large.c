/* Folding where size matters. A plan comes first, from types alone: what could be computed, which of the
 * results are worth their bytes, and what those need. Only that is then computed. */
#include "graph/census.h"
#include "graph/cost.h"
#include "rewriters/cleanup/evaluate.h"
#include "rewriters/cleanup/steps.h"
#include "rewriters/rules/effects.h"
#include "rewriters/rules/pattern.h"

enum {
    LEAST_ROOM = 32 << 10,
    SHARE_OF_ROOM = 16,        /* of the bytes of the constants that the model came with */
    LARGEST_OPERAND = 8 << 20, /* for the reference kernels, which hold several copies in doubles */
    MOST_FLOPS = 1 << 26
};

typedef struct {
    bool computable;
    bool stays;     /* in the graph, since a reader needs it and it is not worth folding */
    bool folds;     /* its results become constants */
    int readers;    /* the operands that are yet to be computed from it */
    int64_t credit; /* the bytes of constants that go if it does */
    bool copies;    /* its elements come from weights that something else reads too */
    Arena *arena;   /* that holds `results` */
    Tensor **results;
    bool borrows; /* its result lies in the memory of its first operand */
} Plan;

typedef struct {
    Cleaner *cleaner;
    Plan *plans;        /* by node */
    int *sharers;       /* by node: its readers, or -1 if one of them is not computable */
    LIST(Node *) nodes; /* the computable ones, in order */
} Planner;

/* Measured against the model that the first pass was given, so that it does not add up from run to run. */
int64_t room_for_constants(const PassRun *run, Arena *scratch)
{
    const Model *first = run->given;
    while (first->made_from)
        first = first->made_from;
    int64_t original = model_constant_bytes(first, scratch);
    return LEAST_ROOM + original + original / SHARE_OF_ROOM - model_constant_bytes(run->model, scratch);
}

static Plan *plan_behind(const Planner *planner, const Value *value)
{
    Plan *plan = value && value->producer ? &planner->plans[value->producer->id] : NULL;
    return plan && plan->computable ? plan : NULL;
}

static int64_t result_bytes(const Node *node)
{
    int64_t bytes = 0;
    EACH (result, node->results) {
        const Type *type = &(*result)->fact.type;
        if (type_bytes(type) < 0 || dtype_size(type->dtype) == 0 || bytes > INT64_MAX / 2)
            return -1;
        bytes += type_bytes(type);
    }
    return bytes;
}

static bool is_affordable(const Node *node, Arena *arena)
{
    if (node_is_view(node) || node->op == OP_TRANSPOSE)
        return true;
    const Type **in = NEW_ARRAY(arena, const Type *, node->operands.count);
    const Type **out = NEW_ARRAY(arena, const Type *, node->results.count);
    EACH (use, node->operands) {
        in[(*use)->slot] = (*use)->value ? &(*use)->value->fact.type : NULL;
        if (in[(*use)->slot] && type_bytes(in[(*use)->slot]) > LARGEST_OPERAND)
            return false;
    }
    EACH (result, node->results)
        out[(*result)->port] = &(*result)->fact.type;
    return result_bytes(node) <= LARGEST_OPERAND && node_flops(node, in, out) <= MOST_FLOPS;
}

static bool widens_weights(const Node *node)
{
    const Tensor *weights = node_operand(node, 0) ? node_operand(node, 0)->fact.constant : NULL;
    return (node->op == OP_CAST || node->op == OP_CAST_LIKE) && weights &&
           result_bytes(node) > (int64_t)tensor_bytes(weights) && result_bytes(node) > SMALL_BYTES;
}

static bool is_computable(const Planner *planner, const Node *node)
{
    EACH (use, node->operands) {
        const Value *value = (*use)->value;
        if (value && !plan_behind(planner, value) && !value_is_fixed(value))
            return false;
    }
    return node_may_fold(node) && result_bytes(node) >= 0 && !widens_weights(node) &&
           is_affordable(node, planner->cleaner->scratch);
}

static void count_sharers(Planner *planner, const Node *reader)
{
    EACH (use, reader->operands) {
        if (!(*use)->value || !(*use)->value->producer)
            continue;
        int *sharers = &planner->sharers[(*use)->value->producer->id];
        *sharers = *sharers < 0 || !planner->plans[reader->id].computable ? -1 : *sharers + 1;
    }
}

/* Readers that can all be folded share the credit for their operand, as the slices of a packed weight do. */
static void add_credit(Planner *planner, const Node *node, const Value *operand)
{
    Plan *plan = &planner->plans[node->id];
    const Plan *source = plan_behind(planner, operand);
    int sharers = operand->producer ? planner->sharers[operand->producer->id] : 1;
    int64_t bytes = source ? source->credit : stored_bytes(node->graph->model, operand->fact.constant);
    if (!source && operand->producer && operand->producer->op != OP_CONST)
        sharers = -1; /* it belongs to an outer graph */
    if (sharers > 0)
        plan->credit += bytes / sharers;
    if (operand->fact.type.dtype == node_result(node, 0)->fact.type.dtype)
        plan->copies |= (source && source->copies) || (sharers != 1 && bytes > SMALL_BYTES);
}

static bool only_repeats(Op op)
{
    return op == OP_FILL || op == OP_EXPAND || op == OP_TILE || op == OP_RANGE || op == OP_ZEROS_LIKE ||
           op == OP_ONES_LIKE || op == OP_EYE_LIKE || op == OP_CAST || op == OP_CAST_LIKE;
}

static bool is_worth_folding(Planner *planner, const Node *node)
{
    const Plan *plan = &planner->plans[node->id];
    int64_t growth = result_bytes(node) - plan->credit;
    if (growth <= TINY_BYTES)
        return true;
    if (only_repeats(node->op) || (plan->copies && growth > SMALL_BYTES) || growth > planner->cleaner->room)
        return false;
    planner->cleaner->room -= growth;
    return true;
}

/* Readers first: a node is folded if one that stays reads it. */
static void choose(Planner *planner)
{
    for (int i = planner->nodes.count; i-- > 0;) {
        const Node *node = planner->nodes.at[i];
        Plan *plan = &planner->plans[node->id];
        bool wanted = plan->stays || planner->sharers[node->id] < 0;
        plan->folds = wanted && is_worth_folding(planner, node);
        plan->stays = wanted && !plan->folds;
        EACH (use, node->operands) {
            Plan *source = plan_behind(planner, (*use)->value);
            if (source) {
                source->stays |= plan->stays;
                source->readers += plan->folds || plan->readers > 0;
            }
        }
    }
}

static void compute(Planner *planner, const Node *node)
{
    Plan *plan = &planner->plans[node->id];
    const Tensor **in = NEW_ARRAY(planner->cleaner->scratch, const Tensor *, node->operands.count);
    EACH (use, node->operands) {
        const Value *value = (*use)->value;
        const Plan *source = plan_behind(planner, value);
        if (source && !source->results)
            return;
        in[(*use)->slot] = source ? source->results[value->port] : value ? value->fact.constant : NULL;
    }
    plan->arena = arena_child(node_arena(node));
    Tensor **out = NEW_ARRAY(plan->arena, Tensor *, node->results.count);
    if (!evaluate_node(node, in, out, plan->arena))
        return;
    plan->results = out;
    plan->borrows = plan_behind(planner, node_operand(node, 0)) && out[0]->data == in[0]->data;
}

/* Frees the operands that nothing else is to be computed from. One that a result borrows goes with that. */
static void release(Planner *planner, const Node *node)
{
    LIST(const Node *) pending = {0};
    EACH (use, node->operands)
        if (plan_behind(planner, (*use)->value) && ((*use)->slot > 0 || !planner->plans[node->id].borrows))
            PUSH(planner->cleaner->scratch, pending, (*use)->value->producer);
    while (pending.count > 0) {
        const Node *source = pending.at[--pending.count];
        Plan *plan = &planner->plans[source->id];
        if (--plan->readers > 0 || plan->folds)
            continue;
        arena_free(plan->arena);
        plan->arena = NULL;
        if (plan->borrows)
            PUSH(planner->cleaner->scratch, pending, node_operand(source, 0)->producer);
    }
}

static void carry_out(Planner *planner)
{
    EACH (node, planner->nodes) {
        const Plan *plan = &planner->plans[(*node)->id];
        if (plan->folds || plan->readers > 0) {
            compute(planner, *node);
            release(planner, *node);
        }
    }
    EACH (node, planner->nodes) {
        const Plan *plan = &planner->plans[(*node)->id];
        if (!plan->folds || !plan->results)
            continue;
        EACH (result, (*node)->results)
            if ((*result)->uses)
                replace_by_constant(*result, plan->results[(*result)->port]);
        pass_count(planner->cleaner->run, "constants folded", 1);
    }
}

void fold_large_constants(Cleaner *cleaner)
{
    Graph *graph = cleaner->graph;
    Gates gates = find_gates(graph, cleaner->scratch);
    Planner planner = {cleaner, NEW_ARRAY(cleaner->scratch, Plan, graph->node_limit),
                       NEW_ARRAY(cleaner->scratch, int, graph->node_limit)};
    EACH_NODE (node, graph) {
        if (!gates.by_id[node->id] && is_computable(&planner, node)) {
            planner.plans[node->id].computable = true;
            PUSH(cleaner->scratch, planner.nodes, node);
        }
        count_sharers(&planner, node);
    }
    count_sharers(&planner, graph->sink);
    EACH (node, planner.nodes)
        EACH (use, (*node)->operands)
            if ((*use)->value)
                add_credit(&planner, *node, (*use)->value);
    choose(&planner);
    carry_out(&planner);
}

/* For each transpose that remains, the nearest thing on either side that cannot have its axes the other way
 * round. */
#include "graph/census.h"
#include "graph/host_op.h"
#include "rewriters/layout/pairs.h"
#include "rewriters/layout/strategy.h"

/* The search gives up after this many ends, so that all explanations together stay linear. */
enum { FURTHEST = 2000, FURTHEST_AMONG_MANY = 50, MANY = 1000, MOST_SIBLINGS = 8 };

typedef struct {
    const End *end;
    Pair axes;
} Step;

typedef struct {
    const Problem *problem;
    int *searches; /* by net */
    int search, reach;
    LIST(Step) steps;
} Explainer;

static const End *find_wall(Explainer *explainer, const End *start, Pair axes)
{
    Arena *arena = explainer->problem->arena;
    bool in_order = pair_is_in_order(axes, start->layout);
    explainer->searches[start->net->id] = ++explainer->search;
    explainer->steps.count = 0;
    PUSH(arena, explainer->steps, (Step){start, axes});
    for (int i = 0, work = 0; i < explainer->steps.count; i++) {
        Step step = explainer->steps.at[i];
        Pair letters;
        if (!pair_into_site(step.end, step.axes, &letters))
            return step.end;
        for (int k = 0; k < step.end->site->ends.count && work++ < explainer->reach; k++) {
            const End *through = step.end->site->ends.at[k];
            if (explainer->searches[through->net->id] == explainer->search ||
                !pair_into_net(through, letters, &axes))
                continue;
            explainer->searches[through->net->id] = explainer->search;
            for (const End *end = through->net->ends; end && work++ < explainer->reach; end = end->next)
                if (end != through && pair_is_in_order(axes, end->layout) == in_order)
                    PUSH(arena, explainer->steps, (Step){end, axes});
        }
    }
    return NULL;
}

static const char *why_it_cannot_move(const Node *node, Arena *arena)
{
    if (node->pinned)
        return "is pinned";
    if (node_layout(node))
        return arena_printf(arena, "takes %s%s%s", node_layout(node) == TAKES_NHWC ? "NHWC" : "NCHW",
                            *node->device ? " on " : "", node->device);
    if (op_is(node->op, RANDOM))
        return "draws its numbers in this order";
    switch (node->op) {
    case OP_OPAQUE:
        return node_host_op(node) ? "its description lets take this order only" : "graphopt does not know";
    case OP_RESHAPE:
    case OP_FLATTEN: return "merges or splits axes that must lie in this order";
    case OP_MAT_MUL:
    case OP_GEMM: return "multiplies over its last axes";
    default:
        return attr_int(node, "trailing") || node->op == OP_LAYER_NORM || node->op == OP_RMS_NORM
                   ? "works on its last axes"
                   : "has its axes in this order only";
    }
}

static const char *describe(const End *end, Arena *arena)
{
    const Node *node = end->node, *owner = node->graph->owner;
    if (node->op == OP_INPUT && !owner)
        return arena_printf(arena, "input '%s', which is the model's interface", input_name(node));
    if (node->op == OP_RETURN && !owner)
        return arena_printf(arena, "output '%s', which is the model's interface",
                            node->graph->output_names.at[end->index]);
    if (node->op == OP_INPUT || node->op == OP_RETURN)
        return arena_printf(arena, "%s, whose body keeps its interface", node_text(owner).chars);
    return arena_printf(arena, "%s, which %s", node_text(node).chars, why_it_cannot_move(node, arena));
}

static const char *explain_side(Explainer *explainer, const End *end, Pair axes)
{
    Arena *arena = explainer->problem->model->arena;
    const End *wall = find_wall(explainer, end, axes);
    /* An end that would take either order only goes along with another that has the same. */
    int looks = 0;
    for (const End *other = end->net->ends; other && !wall && looks++ < MOST_SIBLINGS; other = other->next)
        if (other != end && pair_is_in_order(axes, other->layout) == pair_is_in_order(axes, end->layout))
            wall = find_wall(explainer, other, axes);
    if (wall)
        return describe(wall, arena);
    const Node *node =
        end->node->op == OP_RETURN && end->node->graph->owner ? end->node->graph->owner : end->node;
    return arena_printf(arena, "%s, which would need a transpose elsewhere to change", node_text(node).chars);
}

/* A reader of the transpose, or of a further view of it, that has the net in another order than its producer.
 */
static const End *reader_of(const Problem *problem, const Value *value, int further_views, Pair *axes)
{
    EACH_USE (use, value) {
        const End *end = problem_end(problem, use->reader, false, use->slot);
        if (end && end->net && pair_that_differs(end->net, end->net->ends->layout, end->layout, 0, axes))
            return end;
        bool is_view = !end && further_views > 0 && use->reader->op == OP_TRANSPOSE && use->slot == 0;
        end = is_view ? reader_of(problem, node_result(use->reader, 0), further_views - 1, axes) : NULL;
        if (end)
            return end;
    }
    return NULL;
}

void explain_transposes(const Problem *problem, Findings *findings)
{
    Arena *arena = problem->model->arena;
    Nodes transposes = model_transposes(problem->model, problem->arena);
    Explainer explainer = {problem, NEW_ARRAY(problem->arena, int, problem->nets.count),
                           .reach = transposes.count > MANY ? FURTHEST_AMONG_MANY : FURTHEST};
    findings->reasons.at = NULL;
    findings->reasons.count = findings->reasons.capacity = 0;
    EACH (node, transposes) {
        const Value *result = node_result(*node, 0);
        gopt_transpose_reason reason = {node_label(*node), value_bytes(result)};
        Pair axes;
        Perm perm;
        const End *reader = is_plain_transpose(*node, &perm) ? reader_of(problem, result, 1, &axes) : NULL;
        if (reader) {
            reason.upstream = explain_side(&explainer, reader->net->ends, axes);
            reason.downstream = explain_side(&explainer, reader, axes);
        } else {
            reason.upstream =
                arena_printf(arena, "its operand '%s'", value_name(node_operand(*node, 0), arena));
            reason.downstream = (*node)->pinned ? "its result, which is pinned"
                                : !transpose_perm(*node, &perm)
                                    ? "its permutation, which is not known before a run"
                                : attr_int(*node, "conjugate")
                                    ? "its result, which is also conjugated"
                                    : "its result, which is a snapshot that other nodes wait for or read";
        }
        PUSH(arena, findings->reasons, reason);
    }
}

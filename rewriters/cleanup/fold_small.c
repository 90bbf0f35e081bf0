/* Shapes, axes and other results that are no larger than the nodes that compute them. Each is folded at once
 * and its readers are inferred anew, so one sweep follows a chain of any length. */
#include "graph/edit.h"
#include "graph/shape.h"
#include "rewriters/cleanup/evaluate.h"
#include "rewriters/cleanup/steps.h"
#include "rewriters/rules/effects.h"
#include "rewriters/rules/rules.h"

typedef struct {
    Cleaner *cleaner;
    Gates gates;
    Arena *arena;     /* cleared after each node */
    bool *outdated;   /* by id: more is known of an operand than when the node was inferred */
    bool *may_be_fed; /* by id: what is known of its elements rests on a node that callers know by name */
} Folder;

static void outdate_readers(Folder *folder, const Node *node)
{
    EACH (result, node->results)
        EACH_USE (use, *result)
            folder->outdated[use->reader->id] = true;
}

static void refresh(Folder *folder, Node *node)
{
    if (op_is(node->op, NESTS | BRANCHES) || node->op == OP_OPAQUE || node->op == OP_INPUT)
        return;
    Fact *old = NEW_ARRAY(folder->arena, Fact, node->results.count);
    EACH (result, node->results)
        old[(*result)->port] = (*result)->fact;
    infer_results(node, folder->arena);
    EACH (result, node->results) {
        Fact *fact = &(*result)->fact;
        fact->type = type_both(&old[(*result)->port].type, &fact->type);
        if (fact->content || fact->constant || !types_identical(&fact->type, &old[(*result)->port].type))
            outdate_readers(folder, node);
    }
}

static bool rests_on_pinned(const Folder *folder, const Node *node)
{
    bool rests = node->pinned && node->op != OP_INPUT, known = false;
    EACH (use, node->operands) {
        const Node *producer = (*use)->value ? (*use)->value->producer : NULL;
        rests |= producer && producer->id < folder->gates.limit && folder->may_be_fed[producer->id];
    }
    EACH (result, node->results)
        known |= (*result)->fact.constant || (*result)->fact.content;
    return rests && known;
}

static Tensor *tensor_of_content(const Fact *fact, Arena *arena)
{
    if (!fact->content || type_bytes(&fact->type) > TINY_BYTES)
        return NULL;
    for (int64_t i = 0; i < type_count(&fact->type); i++)
        if (!dim_is_number(fact->content[i]))
            return NULL;
    return tensor_of_ints(arena, fact->type, fact->content);
}

static bool results_are_tiny(const Node *node)
{
    EACH (result, node->results)
        if (type_bytes(&(*result)->fact.type) > TINY_BYTES)
            return false;
    return true;
}

/* A size that depends on the data is known only afterwards. */
static bool compute(Folder *folder, const Node *node, Tensor **out)
{
    const Tensor **in = NEW_ARRAY(folder->arena, const Tensor *, node->operands.count);
    EACH (use, node->operands) {
        const Value *value = (*use)->value;
        if (!value)
            continue;
        const Node *producer = value->producer;
        if (!value->fact.constant || tensor_bytes(value->fact.constant) > SMALL_BYTES ||
            (producer && producer->id < folder->gates.limit && folder->may_be_fed[producer->id]))
            return false;
        in[(*use)->slot] = value->fact.constant;
    }
    if (!results_are_tiny(node) || !evaluate_node(node, in, out, folder->arena))
        return false;
    for (int port = 0; port < node->results.count; port++)
        if (tensor_bytes(out[port]) > SMALL_BYTES)
            return false;
    return true;
}

static void replace(Folder *folder, Value *value, const Tensor *tensor)
{
    Node *node = value->producer;
    Arena *arena = node_arena(node);
    outdate_readers(folder, node);
    Node *constant = replace_by_constant(
        value, tensor_view(arena, tensor->type, arena_copy(arena, tensor->data, tensor_bytes(tensor))));
    for (int edge = 0; edge < node_edge_count(node); edge++)
        if (is_gated(&folder->gates, node_edge(node, edge)))
            wait_for_value(constant, node_edge(node, edge));
    node_move_waiters(node, constant);
}

static void fold(Folder *folder, Node *node)
{
    Tensor **out = NEW_ARRAY(folder->arena, Tensor *, node->results.count);
    bool computed = compute(folder, node, out), folded = false;
    EACH (result, node->results) {
        const Tensor *tensor =
            computed ? out[(*result)->port] : tensor_of_content(&(*result)->fact, folder->arena);
        if (tensor && (*result)->uses) {
            replace(folder, *result, tensor);
            folded = true;
        }
    }
    if (folded && !node_is_read(node))
        node_remove(node);
    pass_count(folder->cleaner->run, "constants folded", folded);
}

void fold_small_constants(Cleaner *cleaner)
{
    Graph *graph = cleaner->graph;
    Folder folder = {cleaner, find_gates(graph, cleaner->scratch), arena_child(cleaner->scratch)};
    folder.outdated = NEW_ARRAY(cleaner->scratch, bool, graph->node_limit);
    folder.may_be_fed = NEW_ARRAY(cleaner->scratch, bool, graph->node_limit);
    EACH_NODE (node, graph) {
        if (folder.outdated[node->id])
            refresh(&folder, node);
        folder.may_be_fed[node->id] = rests_on_pinned(&folder, node);
        if (!folder.may_be_fed[node->id] && node_may_fold(node))
            fold(&folder, node);
        arena_clear(folder.arena);
    }
}

#include "graph/census.h"
#include "graph/names.h"
#include "rewriters/layout/rewrite.h"

#include <string.h>

static const char *direction_of(Perm perm)
{
    static const char *const to_first[] = {[4] = "NHWCToNCHW", [5] = "NDHWCToNCDHW"};
    static const char *const to_last[] = {[4] = "NCHWToNHWC", [5] = "NCDHWToNDHWC"};
    if (perm.rank != 4 && perm.rank != 5)
        return "";
    return perms_equal(perm, perm_to_channels_first(perm.rank))  ? to_first[perm.rank]
           : perms_equal(perm, perm_to_channels_last(perm.rank)) ? to_last[perm.rank]
                                                                 : "";
}

static const char *stem_for(const Origin *origin, Arena *arena)
{
    const Node *node = origin->node;
    const char *owner = *node_label(origin->owner) ? node_label(origin->owner) : "graph";
    if (origin->owner->op == OP_IDENTITY && origin->owner->pinned)
        return arena_printf(arena, "%s-LayoutOptimizer", owner);
    if (node->op == OP_CONST)
        return arena_printf(arena, "%s-%d-LayoutOptimizer", owner, origin->index);
    Perm perm = origin->perm;
    if (node->op == OP_TRANSPOSE)
        transpose_perm(node, &perm);
    return arena_printf(arena, "%s-%d%s-%s%s-LayoutOptimizer", owner, origin->index,
                        origin->is_result ? "-0" : "", op_info(node->op)->name, direction_of(perm));
}

static void note_if_like_ours(Table *names, const char *name)
{
    if (name && strstr(name, "-LayoutOptimizer"))
        table_put(names, name, names);
}

/* No other name can be in the way. */
static Table names_like_ours(const Graph *graph, Arena *arena)
{
    Table names = {.arena = arena};
    EACH_NODE (node, graph) {
        note_if_like_ours(&names, node->name);
        EACH (result, node->results)
            note_if_like_ours(&names, (*result)->name);
    }
    return names;
}

void name_new_nodes(const Rewrite *rewrite)
{
    const Problem *problem = rewrite->problem;
    Table *taken = NEW_ARRAY(problem->arena, Table, problem->scope_count);
    for (int i = 0; i < problem->scope_count; i++)
        taken[i] = names_like_ours(problem->scopes[i].graph, problem->arena);
    EACH (origin, rewrite->origins)
        if (origin->node->graph)
            node_claim_name(origin->node, &taken[origin->node->graph->id],
                            stem_for(origin, problem->model->arena));

    /* What collapse() made is named after its first reader. */
    for (int i = 0; i < problem->scope_count; i++) {
        for (Node *node = problem->scopes[i].graph->last; node; node = node->previous) {
            if (node->id < problem->scopes[i].limit || *node_label(node))
                continue;
            const Use *use = node_result(node, 0)->uses;
            Origin origin = {node, use ? use->reader : node, use ? use->slot : 0};
            node_claim_name(node, &taken[i], stem_for(&origin, problem->model->arena));
        }
    }
}

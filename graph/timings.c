#include "graph/timings.h"

#include "graph/lineage.h"
#include "graph/names.h"

const NodeTimings *timings_of(const Timings *timings, const Node *node, Arena *scratch)
{
    const NodeTimings *found = table_get(&timings->nodes, node_path(node, scratch));
    Nodes ancestors = found ? (Nodes){0} : node_ancestors(node, scratch);
    for (int i = 0; i < ancestors.count && !found; i++)
        found = table_get(&timings->nodes, node_path(ancestors.at[i], scratch));
    return found;
}

bool timings_know_model(const Timings *timings, const Model *model, Arena *scratch)
{
    Graphs graphs = model_graphs(model, scratch);
    EACH (graph, graphs)
        EACH_NODE (node, *graph)
            if (timings_of(timings, node, scratch))
                return true;
    return false;
}

#include "profiler/report/drawing.h"

#include "profiler/json.h"

/* An arc gets a waypoint in each layer that it crosses. Their number can be quadratic, so the longest go
 * without. */
enum { MOST_WAYPOINTS = 40000 };

static int waypoints_of(const Arc *arc, const int *layers)
{
    return layers[arc->to] - layers[arc->from] - 1;
}

static int longest_routed(const Dag *dag, const int *layers)
{
    for (int longest = dag->vertex_count;; longest /= 2) {
        int64_t total = 0;
        for (const Arc *arc = dag->arcs; arc && arc < dag->arcs + dag->arc_count; arc++)
            total += waypoints_of(arc, layers) <= longest ? waypoints_of(arc, layers) : 0;
        if (total <= MOST_WAYPOINTS)
            return longest;
    }
}

/* Waypoints are numbered after the vertices, in the order of their arcs. */
static Dag with_waypoints(const Dag *dag, int *layers, int longest, Arena *arena)
{
    LIST(Arc) arcs = {0};
    int count = dag->vertex_count;
    for (const Arc *arc = dag->arcs; arc && arc < dag->arcs + dag->arc_count; arc++) {
        if (waypoints_of(arc, layers) > longest)
            continue;
        int from = arc->from;
        for (; layers[from] + 1 < layers[arc->to]; from = count++) {
            layers[count] = layers[from] + 1;
            PUSH(arena, arcs, (Arc){from, count});
        }
        PUSH(arena, arcs, (Arc){from, arc->to});
    }
    return (Dag){count, arcs.count, arcs.at};
}

Status drawing_json(json_t **out, const Dataflow *flow, Arena *scratch, Error *err)
{
    const Dag *dag = &flow->dag;
    int *layers = NEW_ARRAY(scratch, int, dag->vertex_count + MOST_WAYPOINTS);
    TRY(analysis_outcome(flow->analysis->choose_layers(dag, layers), err));
    int longest = longest_routed(dag, layers);
    Dag routed = with_waypoints(dag, layers, longest, scratch);
    double *places = NEW_ARRAY(scratch, double, routed.vertex_count);
    if (routed.vertex_count > 0)
        TRY(analysis_outcome(flow->analysis->place(&routed, layers, places), err));

    json_t *nodes = json_array(), *arcs = json_array();
    for (int i = 0; i < dag->vertex_count; i++)
        json_push(&nodes, json_pack("[iif]", flow->vertices.at[i]->index, layers[i], places[i]));
    const double *waypoint = places + dag->vertex_count;
    for (const Arc *arc = dag->arcs; arc && arc < dag->arcs + dag->arc_count; arc++) {
        json_t *route = json_pack("[ii]", arc->from, arc->to);
        for (int left = waypoints_of(arc, layers); left > 0 && left <= longest; left--)
            json_push(&route, json_real(*waypoint++));
        json_push(&arcs, route);
    }
    *out = json_pack("{so so}", "nodes", nodes, "arcs", arcs);
    return GOPT_OK;
}

#include "profiler/report/drawing.h"

#include "profiler/json.h"

/* An arc gets a waypoint in each layer that it crosses. Their number can be quadratic, so the longest go
 * without; and so do those of a hub, such as a mask that every layer reads, which would push the graph apart.
 */
enum { MOST_WAYPOINTS = 40000, LONG_ARC = 16, MOST_LONG_ARCS = 4 };

static int waypoints_of(const Arc *arc, const int *layers)
{
    return layers[arc->to] - layers[arc->from] - 1;
}

/* By arc. */
static const bool *choose_routed(const Dag *dag, const int *layers, Arena *arena)
{
    bool *routed = NEW_ARRAY(arena, bool, dag->arc_count);
    int *long_arcs = NEW_ARRAY(arena, int, dag->vertex_count); /* that leave or enter each */
    for (int i = 0; i < dag->arc_count; i++) {
        long_arcs[dag->arcs[i].from] += waypoints_of(&dag->arcs[i], layers) > LONG_ARC;
        long_arcs[dag->arcs[i].to] += waypoints_of(&dag->arcs[i], layers) > LONG_ARC;
    }
    int64_t total = INT64_MAX;
    for (int longest = dag->vertex_count; total > MOST_WAYPOINTS; longest /= 2) {
        total = 0;
        for (int i = 0; i < dag->arc_count; i++) {
            const Arc *arc = &dag->arcs[i];
            int waypoints = waypoints_of(arc, layers);
            bool is_of_hub = long_arcs[arc->from] > MOST_LONG_ARCS || long_arcs[arc->to] > MOST_LONG_ARCS;
            routed[i] = waypoints <= longest && !(is_of_hub && waypoints > LONG_ARC);
            total += routed[i] ? waypoints : 0;
        }
    }
    return routed;
}

/* Waypoints are numbered after the vertices, in the order of their arcs. */
static Dag with_waypoints(const Dag *dag, int *layers, const bool *routed, Arena *arena)
{
    LIST(Arc) arcs = {0};
    int count = dag->vertex_count;
    for (const Arc *arc = dag->arcs; arc && arc < dag->arcs + dag->arc_count; arc++) {
        if (!routed[arc - dag->arcs])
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
    const bool *is_routed = choose_routed(dag, layers, scratch);
    Dag routed = with_waypoints(dag, layers, is_routed, scratch);
    double *places = NEW_ARRAY(scratch, double, routed.vertex_count);
    if (routed.vertex_count > 0)
        TRY(analysis_outcome(flow->analysis->place(&routed, layers, places), err));

    json_t *nodes = json_array(), *arcs = json_array();
    for (int i = 0; i < dag->vertex_count; i++)
        json_push(&nodes, json_pack("[iif]", flow->vertices.at[i]->index, layers[i], places[i]));
    const double *waypoint = places + dag->vertex_count;
    for (const Arc *arc = dag->arcs; arc && arc < dag->arcs + dag->arc_count; arc++) {
        json_t *route = json_pack("[ii]", arc->from, arc->to);
        for (int left = waypoints_of(arc, layers); left > 0 && is_routed[arc - dag->arcs]; left--)
            json_push(&route, json_real(*waypoint++));
        json_push(&arcs, route);
    }
    *out = json_pack("{so so}", "nodes", nodes, "arcs", arcs);
    return GOPT_OK;
}

#include "profiler/dataflow.h"

#include "executor/backends/module.h"

#include <math.h>

enum { NO_VERTEX = -1 };

Status analysis_load(const Analysis **analysis, Arena *scratch, Error *err)
{
    const void *table;
    Status status = module_load(&table, "analysis", scratch, err);
    *analysis = table;
    return status == GOPT_OK
               ? status
               : FAIL_IN(err, status, "this needs igraph, both when graphopt is built and when it runs");
}

Status analysis_outcome(const char *complaint, Error *err)
{
    return complaint ? FAIL(err, GOPT_INVALID, "igraph failed: %s", complaint) : GOPT_OK;
}

typedef struct {
    Arena *arena;
    int *vertices;     /* by a node's index */
    int *last_readers; /* by vertex, so that an arc is not made twice */
    LIST(Arc) arcs;
    LIST(double) bytes;
} Builder;

/* `graph` has the costs of the graph that the value is in. */
static void add_arc(Builder *builder, const NodeCost *graph, const Value *value, const NodeCost *reader)
{
    const NodeCost *source = graph && value && value->producer ? &graph[value->producer->id] : NULL;
    if (!source || source->runs == 0 || source->index >= reader->index)
        return;
    Arc arc = {builder->vertices[source->index], builder->vertices[reader->index]};
    if (arc.from == NO_VERTEX || builder->last_readers[arc.from] == arc.to)
        return;
    builder->last_readers[arc.from] = arc.to;
    PUSH(builder->arena, builder->arcs, arc);
    PUSH(builder->arena, builder->bytes,
         value->port < 0 ? 0 : fmax((double)type_bytes(&source->results[value->port]), 0));
}

static void add_arcs_from_body(Builder *builder, const NodeCost *owner, int body, const NodeCost *reader)
{
    const Node *sink = owner->node->bodies.at[body]->sink;
    for (int edge = 0; edge < node_edge_count(sink); edge++)
        add_arc(builder, owner->bodies[body], node_edge(sink, edge), reader);
}

/* A body's last inputs are its owner's last operands. It also waits for the body before it: a loop's
 * condition. */
static void add_arcs_to_input(Builder *builder, const NodeCost *cost)
{
    const Graph *body = cost->node->graph;
    const Node *owner = body->owner;
    for (int input = body->inputs.count, slot = owner->operands.count; input-- > 0 && slot-- > 0;)
        if (body->inputs.at[input] == cost->node)
            add_arc(builder, cost->owner->graph, node_operand(owner, slot), cost);
    if (body_index(body) > 0)
        add_arcs_from_body(builder, cost->owner, body_index(body) - 1, cost);
}

static void add_arcs_to(Builder *builder, const NodeCost *cost)
{
    const Node *node = cost->node;
    for (int edge = 0; edge < node_edge_count(node); edge++)
        add_arc(builder, cost->graph, node_edge(node, edge), cost);
    for (int body = 0; body < node->bodies.count; body++)
        add_arcs_from_body(builder, cost, body, cost);
    if (node->op == OP_INPUT && cost->owner)
        add_arcs_to_input(builder, cost);
}

static bool is_constant(const Node *node)
{
    return node->op == OP_CONST || (node->op == OP_IDENTITY && node->results.count == 1 &&
                                    node_result(node, 0)->fact.constant && node->controls.count == 0);
}

Dataflow dataflow_of(const Profile *profile, const Analysis *analysis, Arena *arena)
{
    int count = profile->nodes.count;
    Builder builder = {arena, NEW_ARRAY(arena, int, count), NEW_ARRAY(arena, int, count)};
    Dataflow flow = {analysis};
    for (int i = 0; i < count; i++) {
        const NodeCost *cost = profile->nodes.at[i];
        builder.vertices[i] = builder.last_readers[i] = NO_VERTEX;
        if (is_constant(cost->node))
            continue;
        builder.vertices[i] = flow.vertices.count;
        PUSH(arena, flow.vertices, cost);
        add_arcs_to(&builder, cost);
    }
    flow.dag = (Dag){flow.vertices.count, builder.arcs.count, builder.arcs.at};
    flow.bytes = builder.bytes.at;
    return flow;
}

Status find_critical_path(CriticalPath *path, const Dataflow *flow, Arena *arena, Error *err)
{
    int count = flow->vertices.count, *backwards = NEW_ARRAY(arena, int, count), length = 0;
    double *weights = NEW_ARRAY(arena, double, count), work = 0;
    for (int i = 0; i < count; i++)
        work += weights[i] = flow->vertices.at[i]->time.median;
    TRY(analysis_outcome(flow->analysis->heaviest_path(&flow->dag, weights, backwards, &length), err));
    *path = (CriticalPath){0};
    while (length-- > 0) {
        PUSH(arena, path->nodes, flow->vertices.at[backwards[length]]);
        path->seconds += weights[backwards[length]];
    }
    path->parallelism = path->seconds > 0 ? work / path->seconds : 0;
    return GOPT_OK;
}

#include "rewriters/layout/problem.h"

#include "graph/census.h"
#include "graph/edit.h"
#include "graph/host_op.h"
#include "rewriters/layout/prices.h"
#include "rewriters/layout/respell.h"
#include "rewriters/layout/weights.h"

enum {
    ASSUMED_SIZE = 64, /* of an axis that no example tells of; a batch is assumed to be 1 */
    ASSUMED_TURNS = 4, /* of a loop */
    DEEPEST_LOOP = 3   /* that still multiplies a cost */
};

typedef struct Scope Scope;

bool is_plain_transpose(const Node *node, Perm *perm)
{
    if (node->op != OP_TRANSPOSE || node->pinned || !transpose_perm(node, perm))
        return false;
    const Value *source = node_operand(node, 0);
    DType dtype = source->fact.type.dtype;
    return !value_is_reference(source) &&
           !((dtype == DT_UNKNOWN || dtype_is_complex(dtype)) && attr_int(node, "conjugate"));
}

uint64_t layout_key(Perm layout, unsigned ignored)
{
    uint64_t key = 0;
    for (int i = 0; i < layout.rank; i++)
        if (!(ignored >> layout.axis[i] & 1))
            key = key << 4 | (layout.axis[i] + 1U);
    return key;
}

Perm layout_in_order(const End *end, Perm order)
{
    return perm_then(end->view, port_perm(end->port, order));
}

bool order_for_layout(const End *end, Perm layout, Perm *order)
{
    unsigned unit_axes = 0;
    for (int axis = 0; axis < end->view.rank; axis++)
        unit_axes |= (end->net->unit_axes >> end->view.axis[axis] & 1) << axis;
    return order_for_port(&end->site->map, end->port, perm_then(perm_inverse(end->view), layout), unit_axes,
                          order);
}

void site_set_order(Site *site, Perm order)
{
    site->order = order;
    EACH (end, site->ends)
        (*end)->layout = layout_in_order(*end, order);
}

void site_force(Site *site, Perm order)
{
    site->map.options[0] = order;
    site->map.option_count = 1;
    site_set_order(site, order);
}

/* The op transposes there and back, which moves the bytes twice but launches nothing. */
int64_t site_toll(const Site *site, Perm order)
{
    if (!site->map.likes_last || site->ends.count == 0)
        return 0;
    const End *end = site->ends.at[0];
    uint64_t was = layout_key(end->view, end->net->unit_axes);
    bool stays_last = (layout_key(layout_in_order(end, order), end->net->unit_axes) & 15) == (was & 15);
    return stays_last || end->net->weight < end->net->overhead ? 0
                                                               : 2 * (end->net->weight - end->net->overhead);
}

static int net_layouts(const Net *net, unsigned ignored)
{
    enum { MOST_COUNTED = 64 };
    uint64_t keys[MOST_COUNTED];
    int count = 0;
    for (const End *end = net->ends; end && count < MOST_COUNTED; end = end->next) {
        int at = 0;
        for (keys[count] = layout_key(end->layout, ignored); keys[at] != keys[count];)
            at++;
        count += at == count;
    }
    return count;
}

int net_transposes(const Net *net)
{
    return net->ends ? net_layouts(net, net->unit_axes) - 1 : 0;
}

int64_t problem_cost(const Problem *problem)
{
    int64_t cost = 0;
    EACH (net, problem->nets)
        cost += (*net)->weight * net_transposes(*net);
    return cost;
}

End *problem_end(const Problem *problem, const Node *node, bool is_result, int index)
{
    End *ends = problem->scopes[node->graph->id].ends[node->id];
    return ends ? &ends[index + (is_result ? node->operands.count : 0)] : NULL;
}

/* TensorFlow needs a loop's Merge to read its Enter and its NextIteration directly. */
static bool must_not_be_cut(const Value *value)
{
    return value_is(value, OP_NEXT_ITERATION) ||
           (value_is(value, OP_ENTER) && !attr_int(value->producer, "is_constant"));
}

static bool batch_is_unknown(const Model *model)
{
    EACH (input, model->main->inputs) {
        const Type *type = &node_result(*input, 0)->fact.type;
        if (type->rank == RANK_UNKNOWN || (type->rank > 1 && !dim_is_number(type->dims[0])))
            return true;
    }
    return false;
}

/* It must not depend on the order of the axes, or moving a transpose to and fro could always seem to pay. */
static double assumed_bytes(const Problem *problem, const Type *type)
{
    double bytes = (double)dtype_size(type->dtype == DT_UNKNOWN ? DT_F32 : type->dtype);
    for (int axis = 0, batches = problem->batch_is_unknown; axis < type->rank; axis++)
        bytes *= dim_is_number(type->dims[axis]) ? (double)type->dims[axis]
                 : batches-- > 0                 ? 1
                                                 : ASSUMED_SIZE;
    return bytes;
}

static int64_t weight_of(const Problem *problem, const Value *value, int rank, int loops)
{
    Type type = type_permuted(&value->fact.type, perm_identity(rank));
    double bytes = value_bytes(value) < 0 ? assumed_bytes(problem, &type) : (double)value_bytes(value);
    double turns = 1;
    for (int loop = 0; loop < loops && loop < DEEPEST_LOOP; loop++)
        turns *= ASSUMED_TURNS;
    double weight = problem->prices ? transpose_nanoseconds(problem->prices, value, bytes, turns)
                                    : turns * (bytes + TRANSPOSE_OVERHEAD);
    return (int64_t)(must_not_be_cut(value)    ? 4 * LARGEST_WEIGHT
                     : weight < LARGEST_WEIGHT ? weight
                                               : LARGEST_WEIGHT);
}

/* What is found out about each node of a graph on the way through it. */
typedef struct {
    bool varies;
    int loops;
} Trait;

static Trait trait_of(const Node *node, const Trait *traits, int loops_around)
{
    Trait trait = {op_is(node->op, STATEFUL | NESTS | BRANCHES) || node->op == OP_INPUT, loops_around};
    for (int edge = 0; edge < node_edge_count(node); edge++) {
        const Value *value = node_edge(node, edge);
        if (!value || !value->producer)
            continue;
        const Trait *earlier = &traits[value->producer->id];
        trait.varies |= earlier->varies && edge < node->operands.count;
        trait.loops = earlier->loops > trait.loops ? earlier->loops : trait.loops;
    }
    trait.loops += (node->op == OP_ENTER) - (node->op == OP_EXIT);
    return trait;
}

/* Of a tensor of unknown rank, the first node that needs one tells it. */
static int rank_of(const Value *value)
{
    if (value->fact.type.rank != RANK_UNKNOWN)
        return value->fact.type.rank;
    Perm perm;
    EACH_USE (use, value) {
        if (use->slot == 0 && use->reader->op == OP_TRANSPOSE && transpose_perm(use->reader, &perm))
            return perm.rank;
        if (use->slot == 0 && op_is(use->reader->op, BY_LAYOUT) && use->reader->results.count > 0)
            return node_result(use->reader, 0)->fact.type.rank;
    }
    return RANK_UNKNOWN;
}

static void add_net(Problem *problem, Scope *scope, Value *root, Trait trait)
{
    int rank = rank_of(root);
    if (rank < 2 || root->fact.constant)
        return;
    Net *net = NEW(problem->arena, Net);
    *net = (Net){root, NULL, problem->nets.count,
                 rank, 0,    trait.varies ? weight_of(problem, root, rank, trait.loops) : 0};
    net->overhead = problem->prices ? (int64_t)(1e9 * problem->prices->fixed) : TRANSPOSE_OVERHEAD;
    /* Where no transpose may stand, no reshape may either. */
    for (int axis = 0; axis < root->fact.type.rank && !must_not_be_cut(root); axis++)
        net->unit_axes |= (unsigned)(root->fact.type.dims[axis] == 1) << axis;
    PUSH(problem->arena, problem->nets, net);
    scope->nets[root->id] = net;
    scope->views[root->id] = perm_identity(rank);
}

static bool dissolve(Scope *scope, const Node *node)
{
    Perm perm;
    if (!is_plain_transpose(node, &perm))
        return false;
    const Value *source = node_operand(node, 0), *result = node_result(node, 0);
    Net *net = source->producer ? scope->nets[source->id] : NULL;
    if (net && net->rank == perm.rank) {
        scope->nets[result->id] = net;
        scope->views[result->id] = perm_then(scope->views[source->id], perm);
    }
    return !net || net->rank == perm.rank;
}

static void add_ends(Scope *scope, Node *node)
{
    int operands = node->operands.count;
    End *ends = scope->ends[node->id];
    for (int i = operands + node->results.count; i-- > 0;) {
        const Value *value = i < operands ? node_operand(node, i) : node_result(node, i - operands);
        Net *net = value && value->producer ? scope->nets[value->id] : NULL;
        ends[i] = (End){net, node, i < operands ? i : i - operands, i >= operands};
        if (!net)
            continue;
        ends[i].view = ends[i].layout = scope->views[value->id];
        End **place =
            ends[i].is_result || !net->ends || !net->ends->is_result ? &net->ends : &net->ends->next;
        ends[i].next = *place;
        *place = &ends[i];
    }
}

static int loops_around(const Graph *graph)
{
    int loops = 0;
    for (; graph->owner; graph = graph->owner->graph)
        loops += graph->owner->op == OP_WHILE || graph->owner->op == OP_LOOP || graph->owner->op == OP_SCAN;
    return loops;
}

static void find_nets(Problem *problem, Scope *scope, Graph *graph)
{
    Arena *arena = problem->arena;
    const Node *owner = graph->owner;
    bool runs = !owner || problem->scopes[owner->graph->id].needed[owner->id];
    *scope = (Scope){graph,
                     runs ? graph_needed(graph, arena) : NEW_ARRAY(arena, bool, graph->node_limit),
                     graph->node_limit,
                     NEW_ARRAY(arena, End *, graph->node_limit),
                     NEW_ARRAY(arena, Net *, graph->value_limit),
                     NEW_ARRAY(arena, Perm, graph->value_limit)};
    if (!runs)
        return;
    Trait *traits = NEW_ARRAY(arena, Trait, graph->node_limit);
    int loops = loops_around(graph);
    EACH_NODE (node, graph) {
        traits[node->id] = trait_of(node, traits, loops);
        if ((!scope->needed[node->id] && node->op != OP_INPUT) || dissolve(scope, node))
            continue;
        scope->ends[node->id] = NEW_ARRAY(arena, End, node->operands.count + node->results.count);
        problem->end_count += node->operands.count + node->results.count;
        EACH (result, node->results)
            add_net(problem, scope, *result, traits[node->id]);
    }
    scope->ends[graph->sink->id] = NEW_ARRAY(arena, End, graph->sink->operands.count);
    problem->end_count += graph->sink->operands.count;
    EACH_NODE (node, graph)
        if (scope->ends[node->id])
            add_ends(scope, node);
    add_ends(scope, graph->sink);
}

Site *problem_add_site(Problem *problem, const AxisMap *map)
{
    Site *site = NEW(problem->arena, Site);
    *site = (Site){*map, perm_identity(map->letters), .id = problem->sites.count};
    EACH (port, site->map.ports) {
        End *end =
            port_holds_data(port) ? problem_end(problem, port->node, port->is_result, port->index) : NULL;
        if (end && end->net && end->net->rank == port->rank) {
            end->site = site;
            end->port = port;
            PUSH(problem->arena, site->ends, end);
        }
    }
    PUSH(problem->arena, problem->sites, site);
    return site;
}

/* Axes that are known only during a run are remapped by an op, which not every format and rank has. */
static bool can_remap(const AxisMap *map)
{
    const Model *model = map->node->graph->model;
    EACH (port, map->ports) {
        const Value *value = port_value(port);
        if (port->role != AXES_NAMED || !value || value->fact.constant)
            continue;
        if (model->format == FORMAT_TENSORFLOW ? port->rank != 4 && port->rank != 5
                                               : model->format == FORMAT_ONNX && model->opset < 11)
            return false;
    }
    return true;
}

static bool reads_reference(const AxisMap *map)
{
    EACH (port, map->ports)
        if (port_value(port) && value_is_reference(port_value(port)))
            return true;
    return false;
}

/* A tensor whose rank nothing tells has no net, so a transpose of it would seem to be free. */
static bool has_unpriced_port(const Problem *problem, const AxisMap *map)
{
    EACH (port, map->ports) {
        const Value *value = port_value(port);
        if (!port_holds_data(port) || port->rank < 2 || value->fact.constant || !value->uses)
            continue;
        const End *end = problem_end(problem, port->node, port->is_result, port->index);
        if (end && (!end->net || end->net->rank != port->rank))
            return true;
    }
    return false;
}

/* `in_use` are the layouts of the model's convolutions, as they will be. */
static Layouts allowed_layouts(const Node *node, const Constraints *constraints, Layouts in_use)
{
    const Target *target = constraints->target;
    if (constraints->convolutions == TAKES_NHWC && target->on_cpu)
        target = target->on_cpu;
    Layouts possible = target_layouts(target, node), wanted = possible;
    bool is_priced = target_terms(target, node) || layout_saving(constraints->prices, node, &(double){0});
    if (op_is(node->op, CONVOLVES))
        wanted = constraints->convolutions ? constraints->convolutions
                 : is_priced               ? TAKES_BOTH
                 : target->preferred       ? target->preferred
                                           : node_layout(node);
    else if (target->on_cpu && !constraints->convolutions && !node_is_on(node, "GPU"))
        wanted = TAKES_NHWC | in_use | node_layout(node); /* a model that ran on a CPU still does */
    return possible & wanted ? possible & wanted : possible;
}

static void add_sites(Problem *problem, Node *node, const Constraints *constraints, Layouts in_use)
{
    Layouts allowed = node_layout(node) ? allowed_layouts(node, constraints, in_use) : TAKES_BOTH;
    bool must_flip = allowed != TAKES_BOTH && allowed != node_layout(node);
    for (int part = 0, parts = node_axis_parts(node); part < parts; part++) {
        AxisMap map;
        if (!weights_axis_map(&map, node, problem->arena) && !node_axis_map(&map, node, part, problem->arena))
            continue;
        if (map.needs & ~constraints->target->forms)
            continue;
        if (!must_flip &&
            (node->pinned || !can_remap(&map) || reads_reference(&map) || has_unpriced_port(problem, &map))) {
            if (!node_layout(node))
                continue;
            allowed = node_layout(node);
        } else if (allowed != TAKES_BOTH && constraints->target->respelled &&
                   !target_terms(constraints->target, node) && respell_in_any_order(&map)) {
            allowed = TAKES_BOTH;
        }
        Site *site = problem_add_site(problem, &map);
        if (allowed != TAKES_BOTH)
            site_force(site, map.options[must_flip]);
    }
}

Problem *problem_build(Model *model, const Constraints *constraints, Arena *arena)
{
    Graphs graphs = model_graphs(model, arena);
    Problem *problem = NEW(arena, Problem);
    *problem = (Problem){model,
                         arena,
                         .scopes = NEW_ARRAY(arena, Scope, graphs.count),
                         .scope_count = graphs.count,
                         .batch_is_unknown = batch_is_unknown(model),
                         .prices = constraints->prices,
                         .target = constraints->target};
    Layouts in_use = 0;
    EACH (graph, graphs) {
        find_nets(problem, &problem->scopes[(*graph)->id], *graph);
        EACH_NODE (node, *graph)
            if (op_is(node->op, CONVOLVES))
                in_use |= allowed_layouts(node, constraints, 0);
    }
    EACH (graph, graphs)
        EACH_NODE (node, *graph)
            if (problem->scopes[(*graph)->id].ends[node->id])
                add_sites(problem, node, constraints, in_use);
    return problem;
}

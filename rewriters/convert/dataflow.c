/* TensorFlow 1's control flow as nodes with bodies: Switch and Merge become If or Case, and a loop frame a
 * While. The innermost go first. A graph that does not nest properly is left alone, and so refused. */
#include "graph/edit.h"
#include "rewriters/convert/bodies.h"
#include "rewriters/convert/convert.h"
#include "rewriters/rules/effects.h"

#include <stdlib.h>
#include <sys/param.h>

/* A branch of a decision, or a loop frame. NULL is the graph itself. */
typedef struct Region {
    const struct Region *parent;
    int depth;
    Value *decider; /* NULL for a frame */
    int port, ports;
    Op op; /* that it becomes */
    LIST(Node *) merges;
    Node *condition; /* a frame's LoopCond */
    Value *entry;    /* one that a Switch or an Enter hands into it */
} Region;

typedef struct {
    Rewriter rewriter;
    Arena *scratch;
    Region **of_value, **of_node;
    Table by_key;
    LIST(Region *) frames;
    LIST(Node *) joins; /* the Merges that end a decision */
} Regions;

static int depth_of(const Region *region)
{
    return region ? region->depth : 0;
}

static Region *region_of(const Regions *regions, const Value *value)
{
    if (!value || !value->producer)
        return NULL;
    return value->port < 0 ? regions->of_node[value->producer->id] : regions->of_value[value->id];
}

static bool lies_within(const Region *inner, const Region *outer)
{
    while (depth_of(inner) > depth_of(outer))
        inner = inner->parent;
    return inner == outer;
}

static Value *before_copies(Value *value)
{
    while (value_is(value, OP_IDENTITY))
        value = node_operand(value->producer, value->port);
    return value;
}

static Region *subregion(Regions *regions, Region region, const char *frame)
{
    const char *key = arena_printf(regions->scratch, "%p %p %d %d %s", (const void *)region.parent,
                                   (void *)region.decider, region.port, region.op, frame);
    Region *known = table_get(&regions->by_key, key);
    if (known)
        return known;
    region.depth = depth_of(region.parent) + 1;
    known = arena_copy(regions->scratch, &region, sizeof region);
    table_put(&regions->by_key, key, known);
    if (!region.decider)
        PUSH(regions->scratch, regions->frames, known);
    return known;
}

/* The operand of a loop's Merge that comes from that op; or NULL. */
static Value *merged_from(const Node *merge, Op op)
{
    EACH (use, merge->operands)
        if (value_is((*use)->value, op))
            return (*use)->value;
    return NULL;
}

static bool is_loop_switch(const Node *node)
{
    return node && node->op == OP_SWITCH && value_is(before_copies(node_operand(node, 1)), OP_LOOP_COND);
}

/* The loop's Merge whose last value an Exit gives; or NULL. */
static Node *merge_behind(const Node *exit)
{
    const Value *left = before_copies(node_operand(exit, 0));
    const Value *state = is_loop_switch(left->producer) && left->port == 0
                             ? before_copies(node_operand(left->producer, 0))
                             : NULL;
    return value_is(state, OP_MERGE) && merged_from(state->producer, OP_NEXT_ITERATION) ? state->producer
                                                                                        : NULL;
}

static bool place_merge(Regions *regions, Node *merge, Region **region)
{
    if (result_is_read(merge, 1))
        return false;
    if (merged_from(merge, OP_NEXT_ITERATION)) {
        *region = region_of(regions, merged_from(merge, OP_ENTER));
        if (*region)
            PUSH(regions->scratch, (*region)->merges, merge);
        return *region && merge->operands.count == 2;
    }
    const Region *first = region_of(regions, node_operand(merge, 0));
    if (!first || !first->decider || first->ports != merge->operands.count)
        return false;
    bool *seen = NEW_ARRAY(regions->scratch, bool, first->ports);
    EACH (use, merge->operands) {
        const Region *branch = region_of(regions, (*use)->value);
        if (!branch || branch->parent != first->parent || branch->decider != first->decider ||
            branch->ports != first->ports || seen[branch->port])
            return false;
        seen[branch->port] = true;
    }
    PUSH(regions->scratch, regions->joins, merge);
    *region = (Region *)first->parent;
    return true;
}

static bool place_by_edges(const Regions *regions, const Node *node, Region **region)
{
    for (int edge = 0; edge < node_edge_count(node); edge++) {
        Region *other = region_of(regions, node_edge(node, edge));
        if (lies_within(other, *region))
            *region = other;
        else if (!lies_within(*region, other))
            return false;
    }
    return true;
}

static bool place_node(Regions *regions, Node *node)
{
    Region *region = NULL;
    if (!(node->op == OP_MERGE ? place_merge(regions, node, &region)
                               : place_by_edges(regions, node, &region)))
        return false;
    bool ends_frame = node->op == OP_EXIT || node->op == OP_LOOP_COND || node->op == OP_NEXT_ITERATION;
    if (ends_frame && (!region || region->decider || (node->op == OP_EXIT && !merge_behind(node))))
        return false;
    if (node->op == OP_LOOP_COND)
        region->condition = node;
    if (node->op == OP_EXIT)
        region = (Region *)region->parent;
    if (node->op == OP_ENTER)
        region = subregion(regions, (Region){region, .op = OP_WHILE}, attr_string(node, "frame"));
    regions->of_node[node->id] = region;
    bool decides = op_is_switch(node->op) && !is_loop_switch(node);
    EACH (result, node->results) {
        Region branch = {region,
                         0,
                         decides ? before_copies(node_operand(node, 1)) : NULL,
                         (*result)->port,
                         node->op == OP_SWITCH ? 2 : node->results.count,
                         node->op == OP_SWITCH ? OP_IF : OP_CASE};
        regions->of_value[(*result)->id] = decides ? subregion(regions, branch, "") : region;
        Region *entered = regions->of_value[(*result)->id];
        if (entered && !entered->entry)
            entered->entry = *result;
    }
    return true;
}

static bool find_regions(Regions *regions)
{
    Graph *graph = regions->rewriter.graph;
    regions->of_node = NEW_ARRAY(regions->scratch, Region *, graph->node_limit);
    regions->of_value = NEW_ARRAY(regions->scratch, Region *, graph->value_limit);
    EACH_NODE (node, graph)
        if (!place_node(regions, node))
            return false;
    EACH (use, graph->sink->operands)
        if (region_of(regions, (*use)->value))
            return false;
    EACH (frame, regions->frames)
        if (!(*frame)->condition || (*frame)->merges.count == 0)
            return false;
    return true;
}

/* The bodies of one new node. All have an input for each of its operands. */
typedef struct {
    Regions *regions;
    Values operands;
    Values keys; /* for each operand, what stands for it in the old graph */
    Body *bodies;
    int count;
} Extraction;

static void add_operand(Extraction *extraction, Value *operand, Value *key)
{
    PUSH(extraction->regions->scratch, extraction->operands, operand);
    PUSH(extraction->regions->scratch, extraction->keys, key);
    for (Body *body = extraction->bodies; body < extraction->bodies + extraction->count; body++)
        body_add_input(body, operand);
}

static Extraction start_extraction(Regions *regions, Node *root, int count)
{
    regions->rewriter.root = root;
    Extraction extraction = {regions, .bodies = NEW_ARRAY(regions->scratch, Body, count), count};
    for (int i = 0; i < count; i++)
        extraction.bodies[i] = body_open(&regions->rewriter, (Values){0});
    return extraction;
}

/* What was handed into the region to give the value; or else the value itself. */
static Value *before_entry(const Regions *regions, const Region *region, Value *value)
{
    while (value && value->producer && region_of(regions, value) == region &&
           (op_is_switch(value->producer->op) || value->producer->op == OP_ENTER))
        value = node_operand(value->producer, 0);
    return value;
}

static bool is_copied(const Regions *regions, const Region *region, const Value *value)
{
    return value && value->producer &&
           (value_is(value, OP_CONST) ||
            (region_of(regions, value) == region && !(value_is(value, OP_MERGE) && !region->decider)));
}

static Value *inner_value(Extraction *extraction, Body *body, const Region *region, Value *value,
                          Node **copies)
{
    value = before_entry(extraction->regions, region, value);
    if (!value || !value->producer)
        return value ? literal_new(body->rewriter.graph, value->fact.constant) : NULL;
    if (is_copied(extraction->regions, region, value))
        return node_result(copies[value->producer->id], value->port);
    int index = 0;
    while (index < extraction->keys.count && extraction->keys.at[index] != value)
        index++;
    if (index == extraction->keys.count)
        add_operand(extraction, value, value);
    return body->inputs.at[index];
}

static int by_place(const void *left, const void *right)
{
    return (*(Node *const *)left)->id - (*(Node *const *)right)->id;
}

/* Copies what the region computes `outputs` from. Control edges only said where a node lies, and go. */
static void fill_body(Extraction *extraction, Body *body, const Region *region, Values outputs, int limit)
{
    Arena *scratch = arena_child(extraction->regions->scratch);
    Node **copies = NEW_ARRAY(scratch, Node *, limit);
    Values pending = {0};
    LIST(Node *) nodes = {0};
    EACH (output, outputs)
        PUSH(scratch, pending, *output);
    while (pending.count > 0) {
        const Value *value = before_entry(extraction->regions, region, pending.at[--pending.count]);
        if (!is_copied(extraction->regions, region, value) || copies[value->producer->id])
            continue;
        PUSH(scratch, nodes, copies[value->producer->id] = value->producer);
        EACH (use, value->producer->operands)
            PUSH(scratch, pending, (*use)->value);
    }
    if (nodes.at)
        qsort(nodes.at, nodes.count, sizeof *nodes.at, by_place);
    EACH (node, nodes) {
        Node *copy = copies[(*node)->id] = node_clone_bare(body->rewriter.graph, *node);
        EACH (use, (*node)->operands)
            node_add_operand(copy, inner_value(extraction, body, region, (*use)->value, copies));
    }
    EACH (output, outputs) {
        Value *inner = inner_value(extraction, body, region, *output, copies);
        PUSH(extraction->regions->scratch, body->outputs, inner);
    }
    arena_free(scratch);
}

static Node *finish_extraction(Extraction *extraction, const Region *region)
{
    Rewriter *rewriter = &extraction->regions->rewriter;
    /* Its operands may all lie further out, so a control edge keeps it in the enclosing region. */
    const Value *pivot = region->parent ? EMIT(rewriter, OP_IDENTITY, region->parent->entry) : NULL;
    Node *node = BUILD(rewriter, region->op, region->decider);
    if (pivot)
        node_add_control(node, pivot->producer);
    EACH (operand, extraction->operands)
        node_add_operand(node, *operand);
    for (int i = 0; i < extraction->count; i++)
        node_add_body(node, body_close(&extraction->bodies[i]));
    return node;
}

/* New nodes have no region, so readers move to them only when all of a round are built. */
typedef struct {
    Value *old, *new;
} Succession;

typedef LIST(Succession) Successions;

/* Each Merge gets a node of its own, with a copy of what it needs. */
static void extract_decision(Regions *regions, Node *merge, int limit, Successions *successions)
{
    const Region *first = region_of(regions, node_operand(merge, 0));
    Extraction extraction = start_extraction(regions, merge, first->ports);
    EACH (use, merge->operands) {
        const Region *branch = region_of(regions, (*use)->value);
        Body *body = &extraction.bodies[branch->op == OP_IF ? !branch->port : branch->port];
        fill_body(&extraction, body, branch, (Values){&(*use)->value, 1}, limit);
    }
    Node *node = finish_extraction(&extraction, first);
    PUSH(regions->scratch, *successions, (Succession){node_result(merge, 0), node_result(node, 0)});
}

static void extract_loop(Regions *regions, const Region *frame, int limit, Successions *successions)
{
    Extraction extraction = start_extraction(regions, frame->condition, 2);
    Body *step = &extraction.bodies[1];
    Values next = {0};
    EACH (merge, frame->merges) {
        add_operand(&extraction, node_operand(merged_from(*merge, OP_ENTER)->producer, 0),
                    node_result(*merge, 0));
        PUSH(regions->scratch, next, node_operand(merged_from(*merge, OP_NEXT_ITERATION)->producer, 0));
    }
    fill_body(&extraction, &extraction.bodies[0], frame,
              (Values){&frame->condition->operands.at[0]->value, 1}, limit);
    fill_body(&extraction, step, frame, next, limit);
    for (int i = next.count; i < step->inputs.count; i++)
        PUSH(regions->scratch, step->outputs, step->inputs.at[i]);
    Node *loop = finish_extraction(&extraction, frame);
    while (loop->results.count < loop->operands.count)
        node_add_result(loop);
    EACH_NODE (node, regions->rewriter.graph)
        for (int i = 0; node->op == OP_EXIT && i < frame->merges.count; i++)
            if (merge_behind(node) == frame->merges.at[i])
                PUSH(regions->scratch, *successions,
                     (Succession){node_result(node, 0), node_result(loop, i)});
}

static bool extract_innermost(PassRun *run, Graph *graph)
{
    Arena *scratch = run->scratch;
    Regions regions = {
        {run, graph, .arena = run->model->arena, .names.arena = scratch}, scratch, .by_key.arena = scratch};
    Successions successions = {0};
    int limit = graph->node_limit;
    if (!find_regions(&regions))
        return false;
    int deepest = 0;
    EACH (merge, regions.joins)
        deepest = MAX(deepest, depth_of(region_of(&regions, node_operand(*merge, 0))));
    EACH (frame, regions.frames)
        deepest = MAX(deepest, (*frame)->depth);
    EACH (merge, regions.joins)
        if (depth_of(region_of(&regions, node_operand(*merge, 0))) == deepest)
            extract_decision(&regions, *merge, limit, &successions);
    EACH (frame, regions.frames)
        if ((*frame)->depth == deepest)
            extract_loop(&regions, *frame, limit, &successions);
    EACH (succession, successions) {
        value_replace(succession->old, succession->new);
        node_move_waiters(succession->old->producer, succession->new->producer);
    }
    return successions.count > 0;
}

Status structure_dataflow(PassRun *run)
{
    if (graph_has(run->model->main, changes_state)) /* the order of effects would be lost */
        return GOPT_OK;
    for (int round = 0; round < MAX_NESTING / 2; round++) {
        Graphs graphs = model_graphs(run->model, run->scratch);
        bool changed = false;
        for (int i = graphs.count; i-- > 0;)
            changed |= graphs.at[i]->branches && extract_innermost(run, graphs.at[i]);
        if (!changed)
            break;
        drop_idle_nodes(run->model, run->scratch);
        TRY(pass_settle(run));
    }
    return GOPT_OK;
}

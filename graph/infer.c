#include "graph/infer.h"

enum { ROUNDS_BEFORE_GIVING_UP = 6, RANK_VARIES = 1 << MAX_RANK };

typedef struct {
    Graph *graph;
    Arena *scratch;
    bool strict;       /* a misfit is an error, not just the end of knowledge */
    const Fact **fed;  /* by node: what stands in for an Input's own fact */
    unsigned *varying; /* by node: the axes of a Merge that change from turn to turn of its loop */
    LIST(const Fact *) in;
    LIST(Fact) out;
} Walk;

static bool is_back_edge(const Node *reader, const Value *value)
{
    return reader->op == OP_MERGE && value_is(value, OP_NEXT_ITERATION);
}

static void forget_varying(Type *type, unsigned varying)
{
    if (varying & RANK_VARIES)
        type->rank = RANK_UNKNOWN;
    for (int axis = 0; axis < type->rank; axis++)
        if (varying >> axis & 1)
            type->dims[axis] = DIM_UNKNOWN;
}

/* Each unknown size becomes a symbol, so that later nodes can tell that they got the same one. */
static void record_fact(Value *value, Fact fact)
{
    for (int axis = 0; axis < fact.type.rank; axis++)
        if (fact.type.dims[axis] == DIM_UNKNOWN)
            fact.type.dims[axis] = dim_fresh(&value->producer->graph->model->symbols);
    value->fact = fact;
}

static Status infer_one(Walk *walk, Node *node, Error *err)
{
    if (walk->fed[node->id]) {
        record_fact(node_result(node, 0), *walk->fed[node->id]);
        return GOPT_OK;
    }
    walk->in.count = walk->out.count = 0;
    EACH (use, node->operands) {
        const Value *value = (*use)->value;
        PUSH(walk->scratch, walk->in, value && !is_back_edge(node, value) ? &value->fact : NULL);
    }
    while (walk->out.count < node->results.count)
        PUSH(walk->scratch, walk->out, (Fact){0});

    Model *model = walk->graph->model;
    Status status =
        infer_node(&(Inference){node, walk->in.at, walk->out.at, &model->symbols, model->arena, err});
    if (status == GOPT_INVALID && walk->strict)
        return FAIL_IN(err, status, "%s", node_text(node).chars);
    EACH (fact, walk->out) {
        Value *result = node_result(node, (int)(fact - walk->out.at));
        if (status != GOPT_OK)
            *fact = (Fact){result->declared ? *result->declared : type_unranked(DT_UNKNOWN)};
        forget_varying(&fact->type, result->port == 0 ? walk->varying[node->id] : 0);
        record_fact(result, *fact);
    }
    return GOPT_OK;
}

/* A loop's Merge first assumes that nothing changes. True if a back edge has just shown otherwise. */
static bool find_varying(Walk *walk, bool give_up)
{
    bool found = false;
    EACH_NODE (node, walk->graph) {
        for (int slot = 0; node->op == OP_MERGE && slot < node->operands.count; slot++) {
            if (!is_back_edge(node, node_operand(node, slot)))
                continue;
            const Type *assumed = &node_result(node, 0)->fact.type,
                       *next = &node_operand(node, slot)->fact.type;
            unsigned varying = give_up || assumed->rank != next->rank ? RANK_VARIES : 0;
            for (int axis = 0; varying != RANK_VARIES && axis < assumed->rank; axis++)
                varying |= (unsigned)(assumed->dims[axis] != next->dims[axis]) << axis;
            found |= varying & ~walk->varying[node->id];
            walk->varying[node->id] |= varying;
        }
    }
    return found;
}

static Walk start_walk(Graph *graph)
{
    Arena *scratch = arena_child(graph->model->arena);
    return (Walk){graph, scratch, .fed = NEW_ARRAY(scratch, const Fact *, graph->node_limit),
                  .varying = NEW_ARRAY(scratch, unsigned, graph->node_limit)};
}

static Status finish_walk(Walk *walk, Error *err)
{
    Status status = GOPT_OK;
    int round = 0;
    do {
        for (Node *node = walk->graph->first; node && status == GOPT_OK; node = node->next)
            status = infer_one(walk, node, err);
    } while (status == GOPT_OK && find_varying(walk, ++round > ROUNDS_BEFORE_GIVING_UP));
    arena_free(walk->scratch);
    return status;
}

Status infer_model(Model *model, Error *err)
{
    Walk walk = start_walk(model->main);
    walk.strict = !model->main->branches;
    return finish_walk(&walk, err);
}

void infer_body(Graph *body, const Fact *inputs)
{
    Walk walk = start_walk(body);
    for (int i = 0; inputs && i < body->inputs.count; i++)
        walk.fed[body->inputs.at[i]->id] = &inputs[i];
    (void)finish_walk(&walk, &(Error){0});
}

void infer_for_any_caller(Model *model, Arena *scratch)
{
    Graphs graphs = model_graphs(model, scratch);
    EACH (graph, graphs) {
        if (!(*graph)->interface_pinned)
            continue;
        Fact *facts = NEW_ARRAY(scratch, Fact, (*graph)->inputs.count);
        for (int i = 0; i < (*graph)->inputs.count; i++) {
            const Value *input = node_result((*graph)->inputs.at[i], 0);
            facts[i] = input->fact;
            if (input->fact.type.dtype != DT_RESOURCE) /* every caller hands in the model's own variables */
                facts[i] = (Fact){input->declared ? *input->declared : type_unranked(input->fact.type.dtype)};
        }
        infer_body(*graph, facts);
    }
}

void model_note_examples(Model *model, const Example *examples, int count)
{
    Walk walk = start_walk(model->main);
    for (int i = 0; i < count; i++)
        walk.fed[examples[i].input->id] = &examples[i].fact;
    (void)finish_walk(&walk, &(Error){0});

    Arena *scratch = arena_child(model->arena);
    Graphs graphs = model_graphs(model, scratch);
    EACH (graph, graphs)
        EACH_NODE (node, *graph)
            EACH (result, node->results)
                (*result)->example_bytes = type_bytes(&(*result)->fact.type);
    arena_free(scratch);
    infer_body(model->main, NULL);
}

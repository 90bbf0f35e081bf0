#include "graph/ir.h"

#include <string.h>

#define BROKEN(node, err, ...)                                                                               \
    (error_set(err, __VA_ARGS__), FAIL_IN(err, GOPT_INVALID, "%s", node_text(node).chars))

/* The port that the `index`th of `count` operands or results falls to, or NULL if there are too many. */
static const struct Port *port_for(const Ports *ports, int index, int count)
{
    for (int i = 0; i < ports->count && i <= index; i++) {
        int from_end = ports->count - (count - index);
        if (ports->at[i].repeated)
            return &ports->at[from_end > i ? from_end : i];
    }
    return index < ports->count ? &ports->at[index] : NULL;
}

static int fewest(const Ports *ports)
{
    int count = 0;
    for (int i = 0, repeated = 0; i < ports->count; i++) {
        repeated += ports->at[i].repeated;
        if (!ports->at[i].optional && !ports->at[i].repeated)
            count = i + 1 - repeated;
    }
    return count;
}

static Status check_ports(const Node *node, Error *err)
{
    Ports operands = op_operands(node->op), results = op_results(node->op);
    int in = node->operands.count, out = node->results.count;
    if (in < fewest(&operands) || (in > 0 && !port_for(&operands, in - 1, in)) || out < fewest(&results) ||
        (out > 0 && !port_for(&results, out - 1, out)) || (node->op == OP_IDENTITY && in != out))
        return BROKEN(node, err, "%d operands and %d results do not fit '%s'", in, out,
                      op_info(node->op)->signature);
    for (int slot = 0; slot < in && node->op != OP_OPAQUE; slot++) {
        const struct Port *port = port_for(&operands, slot, in);
        if (!node_operand(node, slot) && !port->optional)
            return BROKEN(node, err, "operand '%.*s' is missing", port->length, port->name);
    }
    return GOPT_OK;
}

static bool body_fits(const Node *node, int index)
{
    const Graph *body = node->bodies.at[index];
    int in = body->inputs.count, out = body->sink->operands.count;
    int operands = node->operands.count, results = node->results.count, bodies = node->bodies.count;
    switch (node->op) {
    case OP_CALL: return bodies == 1 && in == operands && out >= results;
    case OP_IF: return bodies == 2 && in == operands - 1 && out >= results;
    case OP_CASE: return in == operands - 1 && out >= results;
    case OP_WHILE:
        return bodies == 2 && in == operands && results <= operands && out == (index ? operands : 1);
    case OP_SCAN: {
        int64_t scanned = attr_int(node, "scanned"), own = in - node->captures;
        return bodies == 1 && in == operands && scanned >= 1 && scanned <= own && out >= own - scanned &&
               out >= results;
    }
    case OP_LOOP:
        return bodies == 1 && in == operands && in >= 2 + node->captures && out >= in - 1 - node->captures &&
               out > results;
    default: return node->op == OP_OPAQUE && in >= node->captures;
    }
}

Status node_check_signature(const Node *node, Error *err)
{
    TRY(check_ports(node, err));
    if (node->op == OP_CONST && !node_result(node, 0)->fact.constant)
        return BROKEN(node, err, "it has no tensor");
    if (op_is(node->op, NESTS) && node->bodies.count == 0)
        return BROKEN(node, err, "it has no body");
    if (node->captures < 0 || node->captures > node->operands.count)
        return BROKEN(node, err, "it has more captures than operands");
    for (int slot = node->operands.count - node->captures; slot < node->operands.count; slot++)
        if (!node_operand(node, slot))
            return BROKEN(node, err, "a capture is missing");
    for (int i = 0; i < node->bodies.count; i++)
        if (!body_fits(node, i))
            return BROKEN(node, err, "the inputs or outputs of body %d do not fit the node", i);
    return GOPT_OK;
}

static Status check_use(const Node *node, const Use *use, int slot, Error *err)
{
    const Value *value = use->value;
    if (use->reader != node || use->slot != slot)
        return BROKEN(node, err, "an edge belongs to another node or slot");
    if (!value)
        return GOPT_OK;
    if ((use->previous ? use->previous->next : value->uses) != use ||
        (use->next && use->next->previous != use))
        return BROKEN(node, err, "an edge is not among its value's uses");
    if (!value->producer)
        return value->fact.constant ? GOPT_OK : BROKEN(node, err, "it reads a literal without a tensor");
    if (value->producer->graph != node->graph)
        return BROKEN(node, err, "it reads a node that was removed or is in another graph");
    if (value->producer->id >= node->id && !value_is(value, OP_NEXT_ITERATION))
        return BROKEN(node, err, "it comes before %s, which it reads", node_text(value->producer).chars);
    return GOPT_OK;
}

static Status claim(Table *names, const char *name, const Node *node, Error *err)
{
    if (table_get(names, name))
        return BROKEN(node, err, "the name '%s' is used twice", name);
    table_put(names, name, (void *)node);
    return GOPT_OK;
}

static Status check_results(const Node *node, Table *names, Error *err)
{
    for (int port = 0; port < node->results.count; port++) {
        const Value *result = node_result(node, port);
        if (result->producer != node || result->port != port || result->id >= node->graph->value_limit)
            return BROKEN(node, err, "result %d does not know its place", port);
        EACH_USE (use, result)
            if (use->value != result || use->reader->graph != node->graph)
                return BROKEN(node, err, "result %d lists a reader that does not read it", port);
        if (node->graph->model->format != FORMAT_TENSORFLOW && result->name && *result->name)
            TRY(claim(names, result->name, node, err));
    }
    return GOPT_OK;
}

static Status check_node(const Node *node, Table *names, Error *err)
{
    TRY(node_check_signature(node, err));
    for (int slot = 0; slot < node->operands.count; slot++)
        TRY(check_use(node, node->operands.at[slot], slot, err));
    EACH (use, node->controls)
        TRY(check_use(node, *use, NO_SLOT, err));
    EACH (attr, node->attrs)
        if (node->op != OP_OPAQUE && !op_has_attribute(node->op, attr->name))
            return BROKEN(node, err, "its op has no attribute '%s'", attr->name);
    EACH (body, node->bodies)
        if ((*body)->owner != node || (*body)->model != node->graph->model)
            return BROKEN(node, err, "a body belongs to another node");
    /* A function's arguments and nodes have separate names. */
    bool is_argument = node->op == OP_INPUT && node->graph->owner;
    if (node->graph->model->format == FORMAT_TENSORFLOW && *node->name && !is_argument)
        TRY(claim(names, node->name, node, err));
    return check_results(node, names, err);
}

static Status check_graph(const Graph *graph, Arena *scratch, Error *err)
{
    Table names = {.arena = scratch};
    int place = 0, inputs = 0;
    EACH_NODE (node, graph) {
        if (node->graph != graph || node->id != place++ ||
            (node->next ? node->next->previous : graph->last) != node)
            return BROKEN(node, err, "it is out of place in its graph");
        inputs += node->op == OP_INPUT;
        TRY(check_node(node, &names, err));
    }
    EACH (input, graph->inputs)
        inputs -= (*input)->op == OP_INPUT && (*input)->graph == graph ? 1 : graph->node_limit;
    if (inputs != 0 || graph->output_names.count != graph->sink->operands.count)
        return FAIL(err, GOPT_INVALID, "graph '%s' has lost track of its inputs or outputs", graph->name);
    return check_node(graph->sink, &names, err);
}

Status model_check(const Model *model, Arena *scratch, Error *err)
{
    Graphs graphs = model_graphs(model, scratch);
    EACH (graph, graphs)
        TRY(check_graph(*graph, scratch, err));
    return GOPT_OK;
}

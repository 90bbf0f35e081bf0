/* Shape rules for the nodes that have bodies. They serve before a run only. */
#include "graph/infer.h"
#include "graph/shapes/host.h"
#include "graph/shapes/scan.h"

/* Each level of loops multiplies the rounds, so the deep ones start by assuming nothing. */
enum { HOPEFUL_NESTING = 3 };

static const Fact *output_fact(const Graph *body, int index)
{
    return &node_operand(body->sink, index)->fact;
}

static DType declared_dtype(const Node *input)
{
    return node_result(input, 0)->declared ? node_result(input, 0)->declared->dtype : DT_UNKNOWN;
}

/* Facts for a body's inputs: its last `count` are the node's last operands, and of the rest the file tells.
 */
static Fact *facts_for(Inference *inference, const Graph *body, int count)
{
    Fact *facts = NEW_ARRAY(inference->arena, Fact, body->inputs.count);
    for (int back = 1; back <= body->inputs.count; back++) {
        Fact *fact = &facts[body->inputs.count - back];
        *fact = back <= count ? *inference->in[inference->node->operands.count - back]
                              : (Fact){type_unranked(DT_UNKNOWN)};
        if (fact->type.dtype == DT_UNKNOWN)
            fact->type.dtype = declared_dtype(body->inputs.at[body->inputs.count - back]);
    }
    return facts;
}

Status shape_opaque(Inference *inference)
{
    for (int i = 0; inference->symbols && i < inference->node->bodies.count; i++) {
        Graph *body = inference->node->bodies.at[i];
        infer_body(body, facts_for(inference, body, inference->node->captures));
    }
    return shape_of_host_op(inference);
}

int chosen_body(const Node *node, const Fact *fact)
{
    if (type_count(&fact->type) != 1)
        return -1;
    if (node->op == OP_IF && attr_int(node, "by_size") && fact->type.rank > 0)
        return 0;
    Dim choice = fact_element(fact, 0);
    if (!dim_is_number(choice))
        return -1;
    if (node->op == OP_IF)
        return choice == 0;
    return choice >= 0 && choice < node->bodies.count ? (int)choice : node->bodies.count - 1;
}

/* PyTorch exports a squeeze as an If whose branches differ in rank, so the choice matters. */
Status shape_branches(Inference *inference)
{
    const Node *node = inference->node;
    int chosen = inference->symbols && node->op != OP_CALL ? chosen_body(node, inference->in[0]) : -1;
    for (int i = 0; inference->symbols && i < node->bodies.count; i++) {
        Graph *body = node->bodies.at[i];
        infer_body(body, facts_for(inference, body, body->inputs.count));
        for (int port = 0; port < node->results.count; port++) {
            const Type *type = &output_fact(body, port)->type;
            if (i == 0 || i == chosen)
                set_result(inference, port, *type);
            else if (chosen < 0)
                set_result(inference, port, type_either(&inference->out[port].type, type));
        }
    }
    return GOPT_OK;
}

static bool is_passed_along(const Graph *body, int input, int output)
{
    const Value *value = node_operand(body->sink, output);
    while (value_is(value, OP_IDENTITY))
        value = node_operand(value->producer, value->port);
    return value->producer == body->inputs.at[input];
}

static bool is_deep(const Graph *body)
{
    int loops = 0;
    for (; body->owner; body = body->owner->graph)
        loops += body->owner->op == OP_WHILE || body->owner->op == OP_LOOP || body->owner->op == OP_SCAN;
    return loops > HOPEFUL_NESTING;
}

/* Widens `count` states, inputs from `input` on and outputs from `output` on, until they hold on every turn.
 */
static void infer_states(Graph *body, Fact *facts, int input, int output, int count)
{
    for (int i = 0; i < count; i++) {
        Fact *state = &facts[input + i];
        if (!is_passed_along(body, input + i, output + i))
            *state = (Fact){is_deep(body) ? type_unranked(state->type.dtype) : state->type};
    }
    for (bool widened = true; widened;) {
        infer_body(body, facts);
        widened = false;
        for (int i = 0; i < count; i++) {
            Type *state = &facts[input + i].type;
            Type either = type_either(state, &output_fact(body, output + i)->type);
            widened |= !types_identical(state, &either);
            *state = either;
        }
    }
}

Status shape_while(Inference *inference)
{
    const Node *node = inference->node;
    if (!inference->symbols)
        return GOPT_OK;
    Fact *states = facts_for(inference, node->bodies.at[1], node->operands.count);
    infer_states(node->bodies.at[1], states, 0, 0, node->operands.count);
    infer_body(node->bodies.at[0], states);
    for (int port = 0; port < node->results.count; port++)
        set_result(inference, port, states[port].type);
    return GOPT_OK;
}

Status shape_loop(Inference *inference)
{
    const Node *node = inference->node;
    if (!inference->symbols)
        return GOPT_OK;
    Graph *body = node->bodies.at[0];
    int states = body->inputs.count - 2 - node->captures;
    Fact *facts = facts_for(inference, body, body->inputs.count - 2);
    const Type *turn = node_result(body->inputs.at[0], 0)->declared;
    facts[0].type = turn && turn->rank == 1 ? TYPE_OF(DT_I64, 1) : TYPE_SCALAR(DT_I64);
    facts[1].type = inference->in[1] ? *operand_type(inference, 1) : TYPE_SCALAR(DT_BOOL);
    infer_states(body, facts, 1, 0, 1 + states);

    for (int port = 0; port < node->results.count; port++) {
        Type rows = type_of_stack(&output_fact(body, 1 + port)->type, 0, DIM_UNKNOWN);
        set_result(inference, port, port < states ? facts[2 + port].type : rows);
    }
    return GOPT_OK;
}

Status shape_scan(Inference *inference)
{
    const Node *node = inference->node;
    if (!inference->symbols)
        return GOPT_OK;
    Graph *body = node->bodies.at[0];
    int states = scan_states(node);
    Fact *facts = facts_for(inference, body, body->inputs.count);
    Dim turns = DIM_UNKNOWN;
    for (int i = 0; i < attr_int(node, "scanned"); i++) {
        Type *type = &facts[states + i].type;
        int axis = scan_axis(node, "input_axes", i, type->rank);
        turns = axis < 0 ? turns : dim_best(turns, type->dims[axis]);
        facts[states + i] = (Fact){type_of_slice(type, axis)};
    }
    infer_states(body, facts, 0, 0, states);

    for (int port = 0; port < states; port++)
        set_result(inference, port, facts[port].type);
    for (int port = states; port < node->results.count; port++) {
        const Type *row = &output_fact(body, port)->type;
        set_result(inference, port,
                   type_of_stack(row, scan_axis(node, "output_axes", port - states, row->rank + 1), turns));
    }
    return GOPT_OK;
}

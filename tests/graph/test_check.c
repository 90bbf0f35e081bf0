/* Each invariant, broken on purpose. */
#include "support/testing.h"

typedef struct {
    Model *model;
    Graph *graph, *body;
    Node *x, *w, *sum, *call;
} Parts;

static Parts sound_parts(void)
{
    Model *model = parse_model("x = Input : f32[2]; w = Const(1.5); sum = Add(x, w) after [w]\n"
                               "y = Call(sum) { p = Input; q = Mul(p, 2.0) }");
    Graph *graph = model->main;
    return (Parts){
        model,      graph, graph->last->bodies.at[0], graph->first, graph->first->next, graph->last->previous,
        graph->last};
}

static void assert_broken(Parts parts, const char *message)
{
    assert_fails(model_check(parts.model, test_arena(), &err), GOPT_INVALID, message);
}

/* `damage` works on a fresh `p`. */
#define assert_caught(damage, message) (p = sound_parts(), (damage), assert_broken(p, message))

TEST(a_node_fits_its_op)
{
    Parts p;
    assert_caught(p.sum->op = OP_RELU, "node 'sum' (Relu): 2 operands and 1 results do not fit 'x -> y'");
    assert_caught(node_add_result(p.sum), "2 operands and 2 results do not fit");
    assert_caught(p.sum->op = OP_IDENTITY, "do not fit 'x* -> y*'");
    assert_caught(node_set_operand(p.sum, 1, NULL), "operand 'b' is missing");
    assert_caught(node_result(p.w, 0)->fact.constant = NULL, "it has no tensor");
    assert_caught(attr_set_int(p.sum, "axis", 1), "its op has no attribute 'axis'");
}

TEST(a_body_fits_its_node)
{
    Parts p;
    assert_caught(p.call->bodies.count = 0, "it has no body");
    assert_caught(p.call->captures = 2, "more captures than operands");
    assert_caught((p.sum->op = OP_OPAQUE, p.sum->captures = 1, node_set_operand(p.sum, 1, NULL)),
                  "a capture is missing");
    assert_caught(graph_clear_outputs(p.body), "body 0 do not fit the node");
    assert_caught(p.body->owner = p.sum, "a body belongs to another node");
}

TEST(edges_are_known_at_both_ends)
{
    Parts p;
    assert_caught(p.sum->operands.at[0]->slot = 1, "an edge belongs to another node or slot");
    assert_caught(p.sum->controls.at[0]->reader = p.x, "an edge belongs to another node or slot");
    assert_caught(node_result(p.x, 0)->uses = NULL, "not among its value's uses");
    assert_caught(node_operand(p.body->last, 1)->fact.constant = NULL, "a literal without a tensor");
    assert_caught(node_set_operand(p.sum, 0, node_result(p.body->first, 0)),
                  "removed or is in another graph");
    assert_caught(node_set_operand(p.sum, 0, node_result(p.call, 0)), "it comes before node 'y' (Call)");
    assert_caught(node_result(p.x, 0)->port = 1, "result 0 does not know its place");
    assert_caught(p.sum->operands.at[0]->value = node_result(p.w, 0), "lists a reader that does not read it");
}

TEST(names_are_unique_where_the_format_goes_by_them)
{
    Parts p;
    assert_caught(node_result(p.sum, 0)->name = "x", "the name 'x' is used twice");
    assert_caught((p.model->format = FORMAT_TENSORFLOW, p.sum->name = "w"), "the name 'w' is used twice");
    p.model->format = FORMAT_ONNX;
    assert_ok(model_check(p.model, test_arena(), &err));
}

TEST(a_graph_knows_its_nodes)
{
    Parts p;
    assert_caught(p.sum->id = 7, "out of place in its graph");
    assert_caught(p.graph->last = p.sum, "out of place in its graph");
    assert_caught(p.graph->inputs.count = 0, "lost track of its inputs or outputs");
    assert_caught(p.graph->output_names.count = 0, "lost track of its inputs or outputs");
}

RUN_TESTS(cmocka_unit_test(a_node_fits_its_op), cmocka_unit_test(a_body_fits_its_node),
          cmocka_unit_test(edges_are_known_at_both_ends),
          cmocka_unit_test(names_are_unique_where_the_format_goes_by_them),
          cmocka_unit_test(a_graph_knows_its_nodes))

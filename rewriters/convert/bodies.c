#include "rewriters/convert/bodies.h"

void body_add_input(Body *body, const Value *like)
{
    const char *name = arena_printf(body->rewriter.arena, "argument_%d", body->inputs.count);
    Value *input = graph_add_input(body->rewriter.graph, name, like->fact.type);
    input->declared = NULL; /* it may change from turn to turn */
    PUSH(body->rewriter.run->scratch, body->inputs, input);
}

Body body_open(const Rewriter *outer, Values like)
{
    Arena *scratch = outer->run->scratch;
    Graph *graph = graph_new(outer->graph->model, "body");
    Body body = {{outer->run, graph, .arena = outer->arena, .names.arena = scratch}};
    EACH (value, like)
        body_add_input(&body, *value);
    body.rewriter.root = node_new(graph, OP_NO_OP, "step", 0);
    return body;
}

Graph *body_close(Body *body)
{
    Graph *graph = body->rewriter.graph;
    node_remove(body->rewriter.root);
    for (int i = 0; i < body->outputs.count; i++)
        graph_add_output(graph, arena_printf(body->rewriter.arena, "result_%d", i), body->outputs.at[i]);
    return graph;
}

Values counted_states(Rewriter *rewriter, Value *limit, Value *goes_on)
{
    Arena *scratch = rewriter->run->scratch;
    Values states = {0};
    PUSH(scratch, states, INT(rewriter, 0));
    PUSH(scratch, states,
         limit ? emit_single(rewriter, emit_cast(rewriter, limit, DT_I64)) : INT(rewriter, INT64_MAX));
    PUSH(scratch, states, goes_on ? emit_single(rewriter, goes_on) : emit_scalar(rewriter, DT_BOOL, 1));
    return states;
}

void count_turn(Body *step, Value *goes_on)
{
    Rewriter *rewriter = &step->rewriter;
    Arena *scratch = rewriter->run->scratch;
    PUSH(scratch, step->outputs, EMIT(rewriter, OP_ADD, step->inputs.at[TURN], INT(rewriter, 1)));
    PUSH(scratch, step->outputs, step->inputs.at[LIMIT]);
    PUSH(scratch, step->outputs, goes_on ? emit_single(rewriter, goes_on) : step->inputs.at[GOES_ON]);
}

Node *emit_counted_loop(Rewriter *rewriter, Values states, Body *step)
{
    Body test = body_open(rewriter, states);
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the counters are among the states
    Value *in_time = EMIT(&test.rewriter, OP_LESS, test.inputs.at[TURN], test.inputs.at[LIMIT]);
    PUSH(rewriter->run->scratch, test.outputs,
         EMIT(&test.rewriter, OP_AND, in_time, test.inputs.at[GOES_ON]));
    Node *loop = build_node(rewriter, OP_WHILE, states.count, states.at);
    while (loop->results.count < states.count)
        node_add_result(loop);
    node_add_body(loop, body_close(&test));
    node_add_body(loop, body_close(step));
    built(loop);
    return loop;
}

/* Random graphs give the same results in the other format, or are refused. */
#include "graph/public_type.h"
#include "rewriters/rules/effects.h"
#include "support/converting.h"
#include "support/random_graphs.h"

#include <string.h>

enum { GRAPHS = 100, STEPS = 10 };

static void free_inputs(void *inputs)
{
    gopt_inputs_free(inputs);
}

static const gopt_inputs *inputs_of(const RandomGraph *graph)
{
    gopt_inputs *inputs;
    assert_ok(gopt_inputs_new(&inputs, &err));
    arena_defer(graph->arena, free_inputs, inputs);
    EACH (feed, graph->feeds) {
        gopt_tensor tensor = tensor_to_public(feed->tensor);
        assert_ok(gopt_inputs_add_tensor(inputs, feed->name, &tensor, &err));
    }
    return inputs;
}

/* ONNX has only Erf, so verification refuses a model that needs the digits of Erfc's tail. */
static bool is_erfc(const Node *node)
{
    return node->op == OP_ERFC;
}

static void check_graphs(Format format, const char *destination)
{
    int count = random_graph_count(GRAPHS), refused = 0;
    for (int seed = 0; seed < count; seed++) {
        Arena *arena = arena_child(test_arena());
        RandomGraph graph = random_graph(seed, format, STEPS, arena);
        gopt_optimize_options options = {
            .inputs = inputs_of(&graph), .destination = destination, .passes = seed % 4 == 0 ? "none" : NULL};
        const Model *result;
        Error err;
        Status status = convert_model(&result, graph.model, options, arena, &err);
        bool is_refused = status == GOPT_UNSUPPORTED && strstr(err.message, "cannot convert");
        refused += is_refused;
        if (status != GOPT_OK && !is_refused && !graph_has(graph.model->main, is_erfc))
            fail_msg("seed %d: %s\nin:\n%s", seed, err.message, model_print(graph.model, arena, PRINT_BARE));
        arena_free(arena);
    }
    assert_in_range(refused, 0, count * 2 / 5); /* many have complex numbers or fed axes */
}

TEST(from_onnx)
{
    check_graphs(FORMAT_ONNX, "converted.pb");
}

TEST(from_tensorflow)
{
    check_graphs(FORMAT_TENSORFLOW, "converted.onnx");
}

RUN_TESTS(cmocka_unit_test(from_onnx), cmocka_unit_test(from_tensorflow))

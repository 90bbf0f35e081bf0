/* Random graphs give the same results once they are cleaned, written and read again. */
#include "support/cleaning.h"
#include "support/random_graphs.h"

enum { GRAPHS = 300, STEPS = 12 };

static void check_graphs(Format format)
{
    for (int seed = 0; seed < random_graph_count(GRAPHS); seed++) {
        Arena *arena = arena_child(test_arena());
        RandomGraph graph = random_graph(seed, format, STEPS, arena);
        Model *result = cleaned_unverified(graph.model, arena), *reread = NULL;
        Error err;
        if (random_graph_reread(&reread, &graph, result, NULL, &err) != GOPT_OK ||
            random_graph_compare(&graph, reread, &err) != GOPT_OK)
            fail_msg("seed %d: %s\nin:\n%s", seed, err.message, model_print(graph.model, arena, PRINT_BARE));
        arena_free(arena);
    }
}

TEST(in_the_text_form)
{
    check_graphs(FORMAT_TEXT);
}

TEST(in_onnx)
{
    check_graphs(FORMAT_ONNX);
}

TEST(in_tensorflow)
{
    check_graphs(FORMAT_TENSORFLOW);
}

RUN_TESTS(cmocka_unit_test(in_the_text_form), cmocka_unit_test(in_onnx), cmocka_unit_test(in_tensorflow))

/* The quick set of random graphs, and proof that this way of testing can fail. */
#include "differential/shrink.h"
#include "differential/sweep.h"
#include "graph/census.h"
#include "graphopt/verify.h"
#include "support/faults.h"

#include <string.h>

enum { GRAPHS = 200, LAST_SEED = 30000 };

static Tally tally;

TEST(every_route_gives_the_reference_results)
{
    tally = sweep(0, random_graph_count(GRAPHS), 1);
    assert_int_equal(tally.failures, 0);
    /* Most graphs must prove something. */
    assert_true((tally.unrunnable + tally.vacuous + tally.with_slack + tally.declined[TO_A_FILE] +
                 tally.declined[TO_A_BACK_END]) *
                    8 <
                tally.graphs);
    assert_true(tally.declined[TO_THE_OTHER_FORMAT] * 3 < tally.graphs);
}

static bool has_untried_op(const Model *model, Arena *arena)
{
    Nodes nodes = model_needed_nodes(model, arena);
    EACH (node, nodes)
        if (tally.graphs_with[(*node)->op] == 0)
            return true;
    return false;
}

/* A rare op gets further graphs until one has it. A new op needs a row in support/recipes/ops.def. */
TEST(every_op_of_the_table_is_tried)
{
    int seed = random_graph_count(GRAPHS);
    for (Op op = 0; op < OP_COUNT; op++) {
        for (; tally.graphs_with[op] == 0 && seed < LAST_SEED; seed++) {
            Arena *arena = arena_new();
            bool is_new = has_untried_op(graph_for(seed, arena).model, arena);
            arena_free(arena);
            Tally more = is_new ? sweep(seed, 1, 1) : (Tally){0};
            assert_int_equal(more.failures, 0);
            tally_add(&tally, &more);
        }
        if (tally.graphs_with[op] == 0)
            fail_msg("no random graph has %s", op_info(op)->name);
    }
}

static Route route_with(const Pass *fault)
{
    static const char passes[] = "cleanup,layout,planted,cleanup,recognize,fuse,cleanup,spell,cleanup,layout";
    return (Route){{sizeof(gopt_optimize_options), passes}, .planted = fault, .extension = ".gopt"};
}

/* Whether the results are wrong by five times what the verifier allows. */
static bool shows(RandomGraph *graph, void *route)
{
    Expectation expectation;
    Error err;
    if (random_graph_load(graph, &err) != GOPT_OK || expectation_make(&expectation, graph, &err) != GOPT_OK)
        return false;
    expectation.tolerance = 1e-3;
    return route_check(route, &expectation, &err) == GOPT_MISMATCH && strstr(err.message, "element");
}

static bool has_coarse_or_opaque_node(const RandomGraph *graph)
{
    return strstr(graph->text, "f16") || strstr(graph->text, "Opaque");
}

static void check_fault(Status (*plant)(PassRun *run))
{
    Pass fault = {"planted", plant};
    Route route = route_with(&fault);
    int wanted = random_graph_count(5), shown = 0, shrunk_to = 0;
    for (int seed = 0; shown < wanted; seed++) {
        assert_true(seed < 200 * wanted);
        Arena *arena = arena_new();
        RandomGraph graph = graph_for(seed, arena);
        if (fault_fits(plant, graph.model, arena) && !has_coarse_or_opaque_node(&graph) &&
            shows(&graph, &route)) {
            Pipeline pipeline;
            gopt_verification *verdict;
            assert_ok(route_optimize(&pipeline, &route, &graph, &err));
            assert_fails(
                gopt_verify(&verdict, graph.model, pipeline.model, graph_inputs(&graph), NULL, NULL, &err),
                GOPT_MISMATCH, "after pass 'planted'");
            if (shown++ == 0) {
                graph = shrink(&graph, shows, &route);
                assert_true(shows(&graph, &route));
                shrunk_to = (int)model_node_count(graph.model, arena);
            }
        }
        arena_free(arena);
    }
    assert_in_range(shrunk_to, 2, 6);
}

TEST(a_wrong_axis_is_found_shrunk_and_blamed)
{
    check_fault(plant_wrong_axis);
}

TEST(a_dropped_bias_is_found_shrunk_and_blamed)
{
    check_fault(plant_dropped_bias);
}

TEST(swapped_operands_are_found_shrunk_and_blamed)
{
    check_fault(plant_swapped_operands);
}

RUN_TESTS(cmocka_unit_test(every_route_gives_the_reference_results),
          cmocka_unit_test(every_op_of_the_table_is_tried),
          cmocka_unit_test(a_wrong_axis_is_found_shrunk_and_blamed),
          cmocka_unit_test(a_dropped_bias_is_found_shrunk_and_blamed),
          cmocka_unit_test(swapped_operands_are_found_shrunk_and_blamed))

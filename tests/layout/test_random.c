/* What must hold of the layout pass on any graph. */
#include "support/layouts.h"
#include "support/random_graphs.h"

#include "graph/census.h"

#include <stdio.h>
#include <string.h>

enum { GRAPHS = 700, LAST_SEED = 10000, STEPS = 6 };

static bool reordered[OP_COUNT];

static const char *text_of(const Model *model, Arena *arena)
{
    return model_print(model, arena, PRINT_BARE);
}

static Status check_second_run(const Model *model, gopt_optimize_options options, const char *which,
                               Arena *arena, Error *err)
{
    gopt_optimization *again;
    TRY(run_layout(&again, model, options, arena, err));
    if (again->model->made_from != model || strcmp(text_of(model, arena), text_of(again->model, arena)) == 0)
        return GOPT_OK;
    return FAIL(err, GOPT_MISMATCH, "a second run changes %s", which);
}

/* Guessed sizes cannot be compared, since inference may know other things of the result. */
static Status check_cost(const RandomGraph *graph, const Model *model, Error *err)
{
    int64_t before = problem_cost(layout_problem(graph->model, GOPT_LAYOUT_KEEP, graph->arena));
    const Problem *problem = layout_problem(model, GOPT_LAYOUT_KEEP, graph->arena);
    int64_t after = problem_cost(problem);
    return after <= before || cost_is_a_guess(problem)
               ? GOPT_OK
               : FAIL(err, GOPT_MISMATCH, "the cost rose from %lld to %lld", (long long)before,
                      (long long)after);
}

static Status check(const RandomGraph *graph, gopt_optimize_options options, const Model **result, Error *err)
{
    gopt_optimization *first;
    TRY(run_layout(&first, graph->model, options, graph->arena, err));
    const Model *model = *result = first->model;
    TRY(random_graph_compare(graph, model, err));
    Nodes nodes = model_needed_nodes(model, graph->arena);
    EACH (node, nodes)
        reordered[(*node)->op] |= (*node)->reordered;
    if (options.request_count > 0)
        return GOPT_OK;
    if (options.strategy == GOPT_STRATEGY_OPTIMAL && options.layout == GOPT_LAYOUT_KEEP)
        TRY(check_cost(graph, model, err));
    TRY(check_second_run(model, options, "the result", graph->arena, err));

    Model *written;
    TRY(random_graph_reread(&written, graph, model, NULL, err));
    TRY(random_graph_compare(graph, written, err));
    return check_second_run(written, options, "the file", graph->arena, err);
}

/* Half of the graphs get the default options, and the others each strategy and layout in turn. */
static gopt_optimize_options options_for(int seed, Format format)
{
    static const gopt_layout_request requests[][2] = {
        {{GOPT_ROLE_INPUT, GOPT_LAYOUT_BEST}, {GOPT_ROLE_OUTPUT, GOPT_LAYOUT_BEST}},
        {{GOPT_ROLE_INPUT, GOPT_LAYOUT_NCHW}, {GOPT_ROLE_OUTPUT, GOPT_LAYOUT_NHWC}},
    };
    int turn = seed % 2 ? seed / 2 : 0;
    gopt_optimize_options options = {.strategy = turn % 2, .layout = turn % (format == FORMAT_ONNX ? 2 : 3)};
    if (turn % 7 == 6) {
        options.requests = requests[turn / 14 % 2];
        options.request_count = 2;
    }
    return options;
}

/* The pointwise ops share one rule, so a new one need not be in the random graphs. No file has fused ops. */
static bool is_untried(Op op)
{
    return !reordered[op] && op != OP_OPAQUE && !strstr(op_info(op)->name, "Fused") && !op_is_pointwise(op) &&
           node_axis_parts(&(Node){op, .operands.count = 1}) > 0;
}

static bool has_untried_op(const Model *model)
{
    EACH_NODE (node, model->main)
        if (is_untried(node->op))
            return true;
    return false;
}

static void check_seed(int seed, Format format, bool only_if_untried)
{
    Arena *arena = arena_child(test_arena());
    RandomGraph graph = random_graph(seed, format, STEPS, arena);
    const Model *result = graph.model;
    Error err;
    if ((!only_if_untried || has_untried_op(graph.model)) &&
        check(&graph, options_for(seed, format), &result, &err) != GOPT_OK) {
        (void)printf("%s--- became\n%s", text_of(graph.model, arena), text_of(result, arena));
        fail_msg("seed %d: %s", seed, err.message);
    }
    arena_free(arena);
}

static void check_graphs(Format format)
{
    for (int seed = 0; seed < random_graph_count(GRAPHS); seed++)
        check_seed(seed, format, false);
}

TEST(text_graphs)
{
    check_graphs(FORMAT_TEXT);
}

TEST(onnx_graphs)
{
    check_graphs(FORMAT_ONNX);
}

TEST(tensorflow_graphs)
{
    check_graphs(FORMAT_TENSORFLOW);
}

/* A rare op gets further graphs until one has it reordered. */
TEST(every_op_with_an_axis_rule_was_reordered)
{
    int seed = random_graph_count(GRAPHS);
    for (Op op = 0; op < OP_COUNT; op++) {
        for (; is_untried(op) && seed < LAST_SEED; seed++)
            check_seed(seed, FORMAT_TEXT, true);
        if (is_untried(op))
            fail_msg("no graph reordered %s", op_info(op)->name);
    }
}

RUN_TESTS(cmocka_unit_test(text_graphs), cmocka_unit_test(onnx_graphs), cmocka_unit_test(tensorflow_graphs),
          cmocka_unit_test(every_op_with_an_axis_rule_was_reordered))

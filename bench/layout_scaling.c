/* How the layout pass's time grows with the graph, beside that of one minimum cut by igraph.
 * Usage: layout_scaling [MOST_NODES] */
#include "graph/text.h"
#include "graphopt/optimize.h"

#include <igraph.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { FEWEST_NODES = 1000, MOST_NODES = 1000000, MOST_FOR_IGRAPH = 100000, RUNS = 3 };

#define TO_FIRST "[0,3,1,2]"
#define TO_LAST "[0,2,3,1]"

/* Each writes about that many nodes, which read the input x0. */
static void write_convolutions(Text *text, int nodes)
{
    text_printf(text, "w = Const(f32[8,8,1,1]{random 1})\n");
    for (int i = 0; i < nodes / 5; i++)
        text_printf(text,
                    "a%d = Transpose(x%d, " TO_FIRST "); b%d = Conv(a%d, w); c%d = Transpose(b%d, " TO_LAST
                    ")\n"
                    "d%d = Relu(c%d); x%d = Add(x%d, d%d)\n",
                    i, i, i, i, i, i, i, i, i + 1, i, i);
}

/* The outputs ask for one layout and the other in turn, so that the cut runs along the whole chain. */
static void write_side_outputs(Text *text, int nodes)
{
    int count = nodes * 2 / 5;
    for (int i = 0; i < count; i++) {
        text_printf(text, "x%d = Relu(x%d); y%d = Neg(x%d)\n", i + 1, i, i, i + 1);
        if (i % 2)
            text_printf(text, "z%d = Transpose(y%d, " TO_FIRST ")\n", i, i);
    }
    for (int i = 0; i < count; i++)
        text_printf(text, "%s%c%d", i ? ", " : "return ", i % 2 ? 'z' : 'y', i);
}

static void write_fan_out(Text *text, int nodes)
{
    for (int i = 0; i < nodes / 2; i++)
        text_printf(text, "y%d = Relu(x0); z%d = Transpose(y%d, " TO_FIRST ")\n", i, i, i);
    for (int i = 0; i < nodes / 2; i++)
        text_printf(text, "%sz%d", i ? ", " : "return ", i);
}

static void write_concat(Text *text, int nodes)
{
    for (int i = 0; i < nodes / 2; i++)
        text_printf(text, "y%d = Transpose(x0, " TO_FIRST "); z%d = Relu(y%d)\n", i, i, i);
    text_printf(text, "all = Concat(");
    for (int i = 0; i < nodes / 2; i++)
        text_printf(text, "z%d, ", i);
    text_printf(text, "1); out = Transpose(all, " TO_LAST ")");
}

static const struct {
    const char *name;
    void (*write)(Text *text, int nodes);
} graphs[] = {{"wrapped convolutions", write_convolutions},
              {"side outputs", write_side_outputs},
              {"fan-out", write_fan_out},
              {"concat", write_concat}};

static double cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

static void print_row(const char *name, int nodes, double seconds)
{
    printf("%-26s %8d %10.4f %12.2f", name, nodes, seconds, 1e6 * seconds / nodes);
}

/* The best of a few runs. The time includes copying the model before the pass, and checking it after. */
static Status time_pass(Model *model, int graph, int nodes, Error *err)
{
    Text text = {.arena = model->arena};
    text_printf(&text, "x0 = Input : f32[1,16,16,8]\n");
    graphs[graph].write(&text, nodes);
    TRY(model_parse(model, text.chars, text.length, err));
    TRY(model_settle(model, err));

    gopt_optimization *result = NULL;
    double best = 0;
    for (int run = 0; run < (nodes < MOST_NODES ? RUNS : 1); run++) {
        gopt_optimization_free(result);
        double start = cpu_seconds();
        TRY(gopt_optimize(&result, model, &(gopt_optimize_options){sizeof(gopt_optimize_options), "layout"},
                          err));
        double seconds = cpu_seconds() - start;
        best = run == 0 || seconds < best ? seconds : best;
    }
    print_row(graphs[graph].name, nodes, best);
    printf(" %11zu %8s\n", result->reason_count, result->optimal ? "yes" : "no");
    gopt_optimization_free(result);
    return GOPT_OK;
}

/* The network of the chain with side outputs: each link touches the source or the sink, in turn. */
static void time_igraph(int nodes)
{
    igraph_vector_int_t ends;
    igraph_vector_int_init(&ends, 0);
    for (int link = 2; link < nodes; link++) {
        int arcs[] = {link, link + 1, link + 1, link, link % 2 ? link : 0, link % 2 ? 1 : link};
        for (int i = 0; i < COUNT_OF(arcs); i++)
            igraph_vector_int_push_back(&ends, arcs[i]);
    }
    igraph_t network;
    igraph_create(&network, &ends, nodes + 1, IGRAPH_DIRECTED);

    igraph_real_t value;
    double start = cpu_seconds();
    igraph_st_mincut_value(&network, &value, 0, 1, NULL);
    print_row("igraph's cut, side outputs", nodes, cpu_seconds() - start);
    printf("\n");
    igraph_destroy(&network);
    igraph_vector_int_destroy(&ends);
}

int main(int argc, char **argv)
{
    long most = argc > 1 ? strtol(argv[1], NULL, 10) : MOST_NODES;
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    printf("%-26s %8s %10s %12s %11s %8s\n", "graph", "nodes", "CPU s", "us per node", "transposes",
           "optimal");
    for (int graph = 0; graph < COUNT_OF(graphs); graph++) {
        for (int nodes = FEWEST_NODES; nodes <= most && nodes <= MOST_NODES; nodes *= 10) {
            Error err = {"out of memory"};
            Model *model = model_new(FORMAT_TEXT);
            if (!model || time_pass(model, graph, nodes, &err) != GOPT_OK) {
                (void)fprintf(stderr, "%s\n", err.message);
                return 1;
            }
            model_release(model);
        }
    }
    for (int nodes = FEWEST_NODES; nodes <= most && nodes <= MOST_FOR_IGRAPH; nodes *= 10)
        time_igraph(nodes);
    return 0;
}

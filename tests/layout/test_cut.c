/* Minimum cuts, against igraph's. */
#include "support/random_graphs.h"

#include "graph/random.h"
#include "rewriters/layout/cut.h"

#include <igraph.h>

/* Stands for infinity, which igraph cannot take: more than all finite capacities, and exact in a double. */
#define HUGE_CAPACITY 0x1p40

typedef struct {
    int from, to, arc;
    int64_t capacity;
} Edge;

typedef struct {
    Network network;
    LIST(Edge) edges;
} Sample;

static void add_edge(Sample *sample, int from, int to, int64_t capacity)
{
    int arc = network_add_arc(&sample->network, from, to, capacity);
    PUSH(sample->network.arena, sample->edges, (Edge){from, to, arc, capacity});
}

/* Vertices are joined to others at most `reach` places away, so that a short reach gives a long chain. */
static Sample random_network(uint64_t seed, int count, int reach, int terminal_odds, Arena *arena)
{
    Sample sample = {{arena}};
    network_reset(&sample.network);
    for (int i = 0; i < count; i++)
        network_add_vertex(&sample.network);
    for (int i = 0; i < count; i++) {
        for (int arcs = 0; arcs < 3; arcs++) {
            int other = (int)((i + count - reach + random_next(&seed) % (2 * reach + 1)) % count);
            int64_t capacity = random_next(&seed) % 8 ? (int64_t)(random_next(&seed) % 1000) : CUT_INFINITE;
            if (other != i)
                add_edge(&sample, 2 + i, 2 + other, capacity);
        }
        if (random_next(&seed) % terminal_odds == 0)
            add_edge(&sample, CUT_SOURCE, 2 + i, (int64_t)(random_next(&seed) % 3000));
        if (random_next(&seed) % terminal_odds == 0)
            add_edge(&sample, 2 + i, CUT_SINK, (int64_t)(random_next(&seed) % 3000));
    }
    return sample;
}

static int64_t cut_by_igraph(const Sample *sample, int vertices)
{
    igraph_vector_int_t ends;
    igraph_vector_t capacities;
    igraph_vector_int_init(&ends, 0);
    igraph_vector_init(&capacities, 0);
    EACH (edge, sample->edges) {
        igraph_vector_int_push_back(&ends, edge->from);
        igraph_vector_int_push_back(&ends, edge->to);
        igraph_vector_push_back(&capacities,
                                edge->capacity == CUT_INFINITE ? HUGE_CAPACITY : (double)edge->capacity);
    }
    igraph_t graph;
    igraph_real_t value;
    igraph_create(&graph, &ends, vertices, IGRAPH_DIRECTED);
    igraph_st_mincut_value(&graph, &value, CUT_SOURCE, CUT_SINK, &capacities);
    igraph_destroy(&graph);
    igraph_vector_destroy(&capacities);
    igraph_vector_int_destroy(&ends);
    return (int64_t)value;
}

static int64_t capacity_between_sides(const Sample *sample)
{
    int64_t total = 0;
    EACH (edge, sample->edges)
        if (!network_on_sink_side(&sample->network, edge->from) &&
            network_on_sink_side(&sample->network, edge->to))
            total += edge->capacity;
    return total;
}

static void assert_true_flow(const Sample *sample, int vertices, int64_t value)
{
    int64_t *inflow = NEW_ARRAY(sample->network.arena, int64_t, vertices);
    EACH (edge, sample->edges) {
        int64_t flow = network_flow(&sample->network, edge->arc);
        assert_in_range(flow, 0, edge->capacity);
        inflow[edge->from] -= flow;
        inflow[edge->to] += flow;
    }
    for (int vertex = 0; vertex < vertices; vertex++)
        assert_int_equal(inflow[vertex], vertex == CUT_SOURCE ? -value : vertex == CUT_SINK ? value : 0);
}

TEST(cuts_equal_igraphs)
{
    static const int counts[] = {10, 100, 1000, 10000}, odds[] = {1, 3, 20};
    for (int seed = 0; seed < random_graph_count(72); seed++) {
        Arena *arena = arena_child(test_arena());
        int count = counts[seed % 4], reaches[] = {2, 5, count / 2};
        Sample sample = random_network(seed, count, reaches[seed / 4 % 3], odds[seed / 12 % 3], arena);
        int64_t value = network_cut(&sample.network);
        assert_int_equal(value, cut_by_igraph(&sample, count + 2));
        assert_int_equal(value, capacity_between_sides(&sample));
        network_finish_flow(&sample.network);
        assert_true_flow(&sample, count + 2, value);
        arena_free(arena);
    }
}

TEST(a_tie_leaves_the_sink_side_smallest)
{
    Sample sample = {{test_arena()}};
    network_reset(&sample.network);
    int first = network_add_vertex(&sample.network), second = network_add_vertex(&sample.network);
    add_edge(&sample, CUT_SOURCE, first, 5);
    add_edge(&sample, first, second, 5);
    add_edge(&sample, second, CUT_SINK, 6);
    assert_int_equal(network_cut(&sample.network), 5);
    assert_false(network_on_sink_side(&sample.network, first));
    assert_true(network_on_sink_side(&sample.network, second));
}

RUN_TESTS(cmocka_unit_test(cuts_equal_igraphs), cmocka_unit_test(a_tie_leaves_the_sink_side_smallest))

/* igraph keeps its handlers and its stack of things to free in global variables, and aborts on an error
 * unless told otherwise. So every call takes a lock, sets the handlers, and puts back those of the host. */
#include "analysis.h"

#include <igraph.h>
#include <pthread.h>

enum { CROSSING_SWEEPS = 24 };

#define CHECK(call)                                                                                          \
    do {                                                                                                     \
        igraph_error_t check_code = (call);                                                                  \
        if (check_code != IGRAPH_SUCCESS)                                                                    \
            return check_code;                                                                               \
    } while (0)

/* All that one call needs. What is zeroed has not been made. */
typedef struct {
    igraph_t graph;
    bool has_graph;
    igraph_vector_int_t ends, order, neighbours, layers;
    igraph_vector_t totals;
    igraph_matrix_t places;
    igraph_error_handler_t *hosts_errors;
    igraph_warning_handler_t *hosts_warnings;
    igraph_attribute_table_t *hosts_attributes;
} Visit;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static igraph_error_t enter(Visit *visit, const Dag *dag)
{
    pthread_mutex_lock(&lock);
    *visit = (Visit){.hosts_errors = igraph_set_error_handler(igraph_error_handler_ignore),
                     .hosts_warnings = igraph_set_warning_handler(igraph_warning_handler_ignore),
                     .hosts_attributes = igraph_set_attribute_table(&igraph_cattribute_table)};
    CHECK(igraph_vector_int_init(&visit->ends, 2 * (igraph_integer_t)dag->arc_count));
    CHECK(igraph_vector_int_init(&visit->order, 0));
    CHECK(igraph_vector_int_init(&visit->neighbours, 0));
    CHECK(igraph_vector_int_init(&visit->layers, dag->vertex_count));
    CHECK(igraph_vector_init(&visit->totals, dag->vertex_count));
    CHECK(igraph_matrix_init(&visit->places, 0, 0));
    for (int i = 0; i < dag->arc_count; i++) {
        VECTOR(visit->ends)[2 * i] = dag->arcs[i].from;
        VECTOR(visit->ends)[2 * i + 1] = dag->arcs[i].to;
    }
    CHECK(igraph_create(&visit->graph, &visit->ends, dag->vertex_count, IGRAPH_DIRECTED));
    visit->has_graph = true;
    return igraph_topological_sorting(&visit->graph, &visit->order, IGRAPH_OUT);
}

static const char *leave(Visit *visit, igraph_error_t code)
{
    if (visit->has_graph)
        igraph_destroy(&visit->graph);
    igraph_vector_int_destroy(&visit->ends);
    igraph_vector_int_destroy(&visit->order);
    igraph_vector_int_destroy(&visit->neighbours);
    igraph_vector_int_destroy(&visit->layers);
    igraph_vector_destroy(&visit->totals);
    igraph_matrix_destroy(&visit->places);
    igraph_set_attribute_table(visit->hosts_attributes);
    igraph_set_warning_handler(visit->hosts_warnings);
    igraph_set_error_handler(visit->hosts_errors);
    pthread_mutex_unlock(&lock);
    return code == IGRAPH_SUCCESS ? NULL : igraph_strerror(code);
}

/* The neighbour with the largest total, or with `sign` -1 the smallest; -1 if there is none. */
static igraph_error_t best_neighbour(Visit *visit, igraph_integer_t vertex, igraph_neimode_t side, int sign,
                                     igraph_integer_t *best)
{
    const double *totals = VECTOR(visit->totals);
    CHECK(igraph_neighbors(&visit->graph, &visit->neighbours, vertex, side));
    *best = -1;
    for (igraph_integer_t i = 0; i < igraph_vector_int_size(&visit->neighbours); i++) {
        igraph_integer_t neighbour = VECTOR(visit->neighbours)[i];
        if (*best < 0 || sign * totals[neighbour] > sign * totals[*best])
            *best = neighbour;
    }
    return IGRAPH_SUCCESS;
}

/* Each total becomes the weight of the heaviest path that ends there. Without weights, it counts arcs. */
static igraph_error_t add_up_paths(Visit *visit, const double *weights)
{
    double *totals = VECTOR(visit->totals);
    for (igraph_integer_t i = 0, before; i < igraph_vector_int_size(&visit->order); i++) {
        igraph_integer_t vertex = VECTOR(visit->order)[i];
        CHECK(best_neighbour(visit, vertex, IGRAPH_IN, 1, &before));
        totals[vertex] = (before < 0 ? 0 : totals[before]) + (weights ? weights[vertex] : before >= 0);
    }
    return IGRAPH_SUCCESS;
}

static igraph_error_t trace_heaviest(Visit *visit, const double *weights, int *path, int *length)
{
    CHECK(add_up_paths(visit, weights));
    igraph_integer_t vertex =
        igraph_vector_empty(&visit->totals) ? -1 : igraph_vector_which_max(&visit->totals);
    for (*length = 0; vertex >= 0;) {
        path[(*length)++] = (int)vertex;
        CHECK(best_neighbour(visit, vertex, IGRAPH_IN, 1, &vertex));
    }
    return IGRAPH_SUCCESS;
}

/* As early as can be. A vertex that more arcs leave than enter then moves down to its first successor, which
 * shortens the arcs. igraph's own choice takes a linear program. */
static igraph_error_t find_layers(Visit *visit, int *layers)
{
    double *totals = VECTOR(visit->totals);
    CHECK(add_up_paths(visit, NULL));
    for (igraph_integer_t i = igraph_vector_int_size(&visit->order), next; i-- > 0;) {
        igraph_integer_t vertex = VECTOR(visit->order)[i];
        CHECK(igraph_neighbors(&visit->graph, &visit->neighbours, vertex, IGRAPH_IN));
        igraph_integer_t entering = igraph_vector_int_size(&visit->neighbours);
        CHECK(best_neighbour(visit, vertex, IGRAPH_OUT, -1, &next));
        if (next >= 0 && igraph_vector_int_size(&visit->neighbours) > entering)
            totals[vertex] = totals[next] - 1;
        layers[vertex] = (int)totals[vertex];
    }
    return IGRAPH_SUCCESS;
}

static igraph_error_t find_places(Visit *visit, const int *layers, double *places)
{
    igraph_integer_t count = igraph_vcount(&visit->graph);
    for (igraph_integer_t i = 0; i < count; i++)
        VECTOR(visit->layers)[i] = layers[i];
    CHECK(igraph_layout_sugiyama(&visit->graph, &visit->places, NULL, NULL, &visit->layers, 1, 1,
                                 CROSSING_SWEEPS, NULL));
    for (igraph_integer_t i = 0; i < count; i++)
        places[i] = MATRIX(visit->places, i, 0);
    return IGRAPH_SUCCESS;
}

static igraph_error_t set_cell(igraph_t *graph, const Column *column, igraph_integer_t i)
{
    if (column->numbers)
        return (column->of_arcs ? igraph_cattribute_EAN_set
                                : igraph_cattribute_VAN_set)(graph, column->name, i, column->numbers[i]);
    return (column->of_arcs ? igraph_cattribute_EAS_set : igraph_cattribute_VAS_set)(graph, column->name, i,
                                                                                     column->texts[i]);
}

static igraph_error_t write_columns(igraph_t *graph, const Column *columns, int count, bool as_graphml,
                                    FILE *file)
{
    for (const Column *column = columns; column < columns + count; column++)
        for (igraph_integer_t i = 0; i < (column->of_arcs ? igraph_ecount(graph) : igraph_vcount(graph)); i++)
            CHECK(set_cell(graph, column, i));
    return as_graphml ? igraph_write_graph_graphml(graph, file, true) : igraph_write_graph_dot(graph, file);
}

static const char *heaviest_path(const Dag *dag, const double *weights, int *path, int *length)
{
    Visit visit;
    igraph_error_t code = enter(&visit, dag);
    return leave(&visit, code ? code : trace_heaviest(&visit, weights, path, length));
}

static const char *choose_layers(const Dag *dag, int *layers)
{
    Visit visit;
    igraph_error_t code = enter(&visit, dag);
    return leave(&visit, code ? code : find_layers(&visit, layers));
}

static const char *place(const Dag *dag, const int *layers, double *places)
{
    Visit visit;
    igraph_error_t code = enter(&visit, dag);
    return leave(&visit, code ? code : find_places(&visit, layers, places));
}

static const char *write_file(const Dag *dag, const Column *columns, int count, bool as_graphml, FILE *file)
{
    Visit visit;
    igraph_error_t code = enter(&visit, dag);
    return leave(&visit, code ? code : write_columns(&visit.graph, columns, count, as_graphml, file));
}

const Analysis gopt_module = {heaviest_path, choose_layers, place, write_file};

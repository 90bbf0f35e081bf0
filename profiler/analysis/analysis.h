/* What the analysis module offers. It alone links igraph, and knows nothing of models: only plain data
 * crosses. */
#ifndef PROFILER_ANALYSIS_ANALYSIS_H
#define PROFILER_ANALYSIS_ANALYSIS_H

#include <stdbool.h>
#include <stdio.h>

typedef struct {
    int from, to;
} Arc;

/* A directed graph without cycles. */
typedef struct {
    int vertex_count, arc_count;
    const Arc *arcs;
} Dag;

/* A value for each vertex, or for each arc. */
typedef struct {
    const char *name;
    bool of_arcs;
    const double *numbers; /* NULL if it has texts */
    const char *const *texts;
} Column;

/* Each function gives NULL, or what went wrong. The caller provides all memory. */
typedef struct {
    /* Lists the vertices of the heaviest path from its end backwards. */
    const char *(*heaviest_path)(const Dag *dag, const double *weights, int *path, int *length);

    /* Puts each vertex in a layer after all of its predecessors. */
    const char *(*choose_layers)(const Dag *dag, int *layers);

    /* Places the vertices across their layers, at least 1 apart and with few crossings. Every arc must lead
     * from one layer to the next. */
    const char *(*place)(const Dag *dag, const int *layers, double *places);

    const char *(*write)(const Dag *dag, const Column *columns, int count, bool as_graphml, FILE *file);
} Analysis;

#endif

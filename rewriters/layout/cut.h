/* Minimum cuts in integers. */
#ifndef REWRITERS_LAYOUT_CUT_H
#define REWRITERS_LAYOUT_CUT_H

#include "graph/arena.h"

#include <stdint.h>

enum { CUT_SOURCE, CUT_SINK };

/* The finite capacities must add up to less. */
#define CUT_INFINITE (INT64_C(1) << 61)

typedef struct {
    Arena *arena;
    LIST(struct Vertex) vertices;
    LIST(struct Arc) arcs;
} Network;

/* With room for about that many arcs. It grows if it must. */
Network network_new(Arena *arena, int arcs);

/* Empties it, but for the source and the sink, and keeps its memory. */
void network_reset(Network *network);
int network_add_vertex(Network *network);
int network_add_arc(Network *network, int from, int to, int64_t capacity); /* finite, if from the source */

void network_add_edge(Network *network, int a, int b, int64_t capacity); /* an arc each way; no terminals */

/* The value of a minimum cut. Of all such cuts, it finds the one with the smallest sink side. */
int64_t network_cut(Network *network);
bool network_on_sink_side(const Network *network, int vertex);

/* After network_cut(): sends back what did not reach the sink, so that network_flow() is a true flow. */
void network_finish_flow(Network *network);
int64_t network_flow(const Network *network, int arc);

#endif

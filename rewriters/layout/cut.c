/* Push-relabel, first in first out, with exact distances renewed whenever relabelling has cost as much as
 * that does. Networks are long chains that touch the source and the sink all along. Augmenting paths walk
 * such a chain once for each contact; pushing from the far end gathers them all in one sweep. */
#include "rewriters/layout/cut.h"

enum { NONE = -1 };

typedef struct Vertex {
    int first, current; /* arcs */
    int distance;       /* to where the flow is going; the number of vertices if there is no way */
    int next_active;
    int64_t excess;
} Vertex;

/* An arc and its reverse lie side by side. */
typedef struct Arc {
    int to, next;
    int64_t room;
} Arc;

typedef struct {
    Network *network;
    int goal, head, tail;
    int64_t work;
} Push;

Network network_new(Arena *arena, int arcs)
{
    return (Network){arena,
                     {NEW_ARRAY(arena, Vertex, arcs), 0, arcs},
                     {NEW_ARRAY(arena, Arc, 2 * (size_t)arcs), 0, 2 * arcs}};
}

void network_reset(Network *network)
{
    network->vertices.count = network->arcs.count = 0;
    network_add_vertex(network);
    network_add_vertex(network);
}

int network_add_vertex(Network *network)
{
    PUSH(network->arena, network->vertices, (Vertex){.first = NONE});
    return network->vertices.count - 1;
}

static void add_half(Network *network, int from, int to, int64_t room)
{
    PUSH(network->arena, network->arcs, (Arc){to, network->vertices.at[from].first, room});
    network->vertices.at[from].first = network->arcs.count - 1;
}

int network_add_arc(Network *network, int from, int to, int64_t capacity)
{
    add_half(network, from, to, capacity);
    add_half(network, to, from, 0);
    return network->arcs.count - 2;
}

void network_add_edge(Network *network, int a, int b, int64_t capacity)
{
    add_half(network, a, b, capacity);
    add_half(network, b, a, capacity);
}

static bool is_terminal(int vertex)
{
    return vertex == CUT_SOURCE || vertex == CUT_SINK;
}

/* Also lists the vertices that have flow to pass on, the farthest first. */
static void measure_distances(Push *push)
{
    Vertex *vertices = push->network->vertices.at;
    const Arc *arcs = push->network->arcs.at;
    int count = push->network->vertices.count;
    for (int i = 0; i < count; i++) {
        vertices[i].distance = count;
        vertices[i].current = vertices[i].first;
    }
    vertices[push->goal].distance = 0;
    vertices[push->goal].next_active = NONE;
    push->head = push->tail = NONE;
    push->work = 0;

    /* `next_active` links the search's own queue until a vertex has been visited. */
    for (int at = push->goal, last = at, next; at != NONE; at = next) {
        for (int arc = vertices[at].first; arc != NONE; arc = arcs[arc].next) {
            Vertex *other = &vertices[arcs[arc].to];
            if (arcs[arc ^ 1].room > 0 && other->distance == count && !is_terminal(arcs[arc].to)) {
                other->distance = vertices[at].distance + 1;
                other->next_active = NONE;
                last = vertices[last].next_active = arcs[arc].to;
            }
        }
        next = vertices[at].next_active;
        if (vertices[at].excess > 0 && !is_terminal(at)) {
            vertices[at].next_active = push->head;
            push->tail = push->head == NONE ? at : push->tail;
            push->head = at;
        }
    }
}

static void send(Network *network, int arc, int64_t amount)
{
    network->arcs.at[arc].room -= amount;
    network->arcs.at[arc ^ 1].room += amount;
    network->vertices.at[network->arcs.at[arc].to].excess += amount;
    network->vertices.at[network->arcs.at[arc ^ 1].to].excess -= amount;
}

static void activate(Push *push, int vertex)
{
    Vertex *vertices = push->network->vertices.at;
    vertices[vertex].next_active = NONE;
    *(push->head == NONE ? &push->head : &vertices[push->tail].next_active) = vertex;
    push->tail = vertex;
}

static void relabel(Push *push, Vertex *vertex)
{
    const Network *network = push->network;
    vertex->distance = network->vertices.count;
    vertex->current = vertex->first;
    for (int arc = vertex->first; arc != NONE; arc = network->arcs.at[arc].next, push->work++) {
        int through = network->vertices.at[network->arcs.at[arc].to].distance + 1;
        if (network->arcs.at[arc].room > 0 && through < vertex->distance)
            vertex->distance = through;
    }
}

static void discharge(Push *push, Vertex *vertex)
{
    Network *network = push->network;
    while (vertex->excess > 0 && vertex->distance < network->vertices.count) {
        if (vertex->current == NONE) {
            relabel(push, vertex);
            continue;
        }
        const Arc *arc = &network->arcs.at[vertex->current];
        const Vertex *to = &network->vertices.at[arc->to];
        if (arc->room == 0 || to->distance != vertex->distance - 1) {
            vertex->current = arc->next;
            continue;
        }
        if (to->excess == 0 && !is_terminal(arc->to))
            activate(push, arc->to);
        send(network, vertex->current, vertex->excess < arc->room ? vertex->excess : arc->room);
        push->work++;
    }
}

static void push_toward(Network *network, int goal)
{
    Push push = {network, goal};
    measure_distances(&push);
    while (push.head != NONE) {
        Vertex *vertex = &network->vertices.at[push.head];
        push.head = vertex->next_active;
        discharge(&push, vertex);
        if (push.head == NONE || push.work > network->arcs.count)
            measure_distances(&push);
    }
}

int64_t network_cut(Network *network)
{
    for (int arc = network->vertices.at[CUT_SOURCE].first; arc != NONE; arc = network->arcs.at[arc].next)
        send(network, arc, network->arcs.at[arc].room);
    push_toward(network, CUT_SINK);
    return network->vertices.at[CUT_SINK].excess;
}

bool network_on_sink_side(const Network *network, int vertex)
{
    return network->vertices.at[vertex].distance < network->vertices.count;
}

void network_finish_flow(Network *network)
{
    push_toward(network, CUT_SOURCE);
}

int64_t network_flow(const Network *network, int arc)
{
    return network->arcs.at[arc ^ 1].room;
}

/* Carrying a layout as far as it goes: the orders in which the sites around a net would need no transpose. */
#ifndef REWRITERS_LAYOUT_FLOOD_H
#define REWRITERS_LAYOUT_FLOOD_H

#include "rewriters/layout/problem.h"

typedef struct {
    Site *site;
    Perm order;
} Move;

typedef LIST(Move) Proposal;
typedef struct Flooder Flooder;

/* Where paths meet again with their axes in different orders, each direction brings other orders. */
typedef enum { FLOOD_ANYWHERE, FLOOD_UPSTREAM, FLOOD_DOWNSTREAM } Direction;

Flooder *flooder_new(const Problem *problem, Direction direction, Arena *arena);

/* Starts a flood, adds a source to it, and lets it run. The first layout to reach a net or site stays. */
void flood_start(Flooder *flooder);
void flood_from(Flooder *flooder, const Net *net, Perm layout);
Proposal flood_spread(Flooder *flooder);

bool flood_reached(const Flooder *flooder, const Net *net, Perm *layout);    /* the latest flood */
bool flood_has_offered(const Flooder *flooder, const Net *net, Perm layout); /* any so far */

#endif

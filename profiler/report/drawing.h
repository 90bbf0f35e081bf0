/* Where the report draws each node and arc: igraph's layered layout. */
#ifndef PROFILER_REPORT_DRAWING_H
#define PROFILER_REPORT_DRAWING_H

#include "profiler/dataflow.h"

#include <jansson.h>

/* `nodes` has [id, layer, place] for each vertex. `arcs` has [vertex, vertex, place...], with a place in each
 * layer between the two; or with none, for an arc too long to route. */
Status drawing_json(json_t **out, const Dataflow *flow, Arena *scratch, Error *err);

#endif

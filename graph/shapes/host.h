#ifndef GRAPH_SHAPES_HOST_H
#define GRAPH_SHAPES_HOST_H

#include "graph/shape.h"

ShapeRule shape_of_host_op; /* it says nothing of any other opaque node */

#endif

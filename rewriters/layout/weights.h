/* Transposes that go into the weights of a dense layer, across the reshape between an image and a row. */
#ifndef REWRITERS_LAYOUT_WEIGHTS_H
#define REWRITERS_LAYOUT_WEIGHTS_H

#include "graph/axes.h"

/* For a reshape that flattens into a dense layer, or unflattens out of one: a map in which the flattened axes
 * may take any order, because the weights are reordered to match. False for any other node. */
bool weights_axis_map(AxisMap *map, Node *node, Arena *arena);

#endif

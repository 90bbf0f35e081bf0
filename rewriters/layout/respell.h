/* Layout-sensitive ops that a format has for one layout only, but can spell with other ops in any order. */
#ifndef REWRITERS_LAYOUT_RESPELL_H
#define REWRITERS_LAYOUT_RESPELL_H

#include "graph/axes.h"

/* Frees the node's map to take any order, in which a batch norm becomes arithmetic and a global pool a
 * reduction. False for any other node. */
bool respell_in_any_order(AxisMap *map);

#endif

/* Parts of graphopt that are loaded on request, so that what they link enters no process unasked. */
#ifndef EXECUTOR_BACKENDS_MODULE_H
#define EXECUTOR_BACKENDS_MODULE_H

#include "graph/arena.h"

/* Loads graphopt-VERSION/NAME.so from beside this library, and gives its `gopt_module`: a table that the
 * module's own header describes. It stays loaded. GOPT_UNSUPPORTED if it is not there, or what it needs is
 * not. */
Status module_load(const void **table, const char *name, Arena *scratch, Error *err);

#endif

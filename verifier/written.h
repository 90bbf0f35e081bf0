/* A model as its file has it, so that the writers are verified too. */
#ifndef VERIFIER_WRITTEN_H
#define VERIFIER_WRITTEN_H

#include "graph/ir.h"

/* It has the outputs of `model`, and what a file cannot tell: the old names and the changes of the interface.
 * It lives as long as `arena`. `*out` is NULL for the text form. */
Status model_as_written(Model **out, const Model *model, const char *path, Arena *arena, Error *err);

#endif

/* Looking at the tensors inside a run. Inputs that are not given are made up. */
#ifndef GRAPHOPT_DEBUG_H
#define GRAPHOPT_DEBUG_H

#include "graphopt/run.h"

/* Saves tensors as .npy files, and index.json, which says which is which. A pattern is the name of a tensor
 * or of its node, or a shell pattern for such names. With none, it saves all but the constants. */
GOPT_API gopt_status gopt_dump_tensors(const gopt_model *model, const char *folder,
                                       const char *const *patterns, size_t count, const gopt_inputs *inputs,
                                       const gopt_run_options *options, gopt_error *err);

/* GOPT_MISMATCH, naming the node, for the first NaN. Likewise for the first infinity, if an output has one.
 */
GOPT_API gopt_status gopt_check_finite(const gopt_model *model, const gopt_inputs *inputs,
                                       const gopt_run_options *options, gopt_error *err);

#endif

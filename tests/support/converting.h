/* Converting models between ONNX and TensorFlow. */
#ifndef TESTS_SUPPORT_CONVERTING_H
#define TESTS_SUPPORT_CONVERTING_H

#include "support/testing.h"

#include "graphopt/optimize.h"

/* Converts for `options.destination`, and verifies the written file on the reference kernels. The result
 * lives as long as `arena`. */
Status convert_model(const Model **out, const Model *model, gopt_optimize_options options, Arena *arena,
                     Error *err);

/* Graph text as a file with that name would give it back. */
const Model *model_from_file(const char *text, const char *file);

#endif

/* Example values for a model's inputs. They give costs, runs and verification their data, and never change a
 * graph. */
#ifndef GRAPHOPT_INPUTS_H
#define GRAPHOPT_INPUTS_H

#include "graphopt/type.h"

typedef struct gopt_inputs gopt_inputs;

GOPT_API gopt_status gopt_inputs_new(gopt_inputs **out, gopt_error *err);
GOPT_API void gopt_inputs_free(gopt_inputs *inputs);

/* A copy of a tensor; a .npy file; one number for every element; seeded random data of a shape. */
GOPT_API gopt_status gopt_inputs_add_tensor(gopt_inputs *inputs, const char *name, const gopt_tensor *tensor,
                                            gopt_error *err);
GOPT_API gopt_status gopt_inputs_add_file(gopt_inputs *inputs, const char *name, const char *path,
                                          gopt_error *err);
GOPT_API gopt_status gopt_inputs_add_number(gopt_inputs *inputs, const char *name, double value,
                                            gopt_error *err);
GOPT_API gopt_status gopt_inputs_add_shape(gopt_inputs *inputs, const char *name, const int64_t *sizes,
                                           size_t rank, gopt_error *err);

#endif

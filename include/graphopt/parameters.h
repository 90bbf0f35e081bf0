/* Named f32 tensors in a fixed order: what training makes. docs/training.md describes the file. */
#ifndef GRAPHOPT_PARAMETERS_H
#define GRAPHOPT_PARAMETERS_H

#include "graphopt/model.h"

typedef struct gopt_parameters gopt_parameters;

typedef struct gopt_parameter {
    const char *name;
    gopt_tensor value;
    int need_grad; /* 0: no gradient changes it, as with batch norm's statistics */
} gopt_parameter;

GOPT_API gopt_status gopt_parameters_new(gopt_parameters **out, gopt_error *err);
GOPT_API void gopt_parameters_free(gopt_parameters *parameters);

/* In nnabla's .protobuf form. A failure leaves what was at `path` as it was. */
GOPT_API gopt_status gopt_parameters_load(gopt_parameters **out, const char *path, gopt_error *err);
GOPT_API gopt_status gopt_parameters_save(const gopt_parameters *parameters, const char *path,
                                          gopt_error *err);

/* Copies a tensor of real numbers, as f32. It takes the place of one with that name, or else goes last. */
GOPT_API gopt_status gopt_parameters_set(gopt_parameters *parameters, const char *name,
                                         const gopt_tensor *value, int need_grad, gopt_error *err);
GOPT_API size_t gopt_parameters_count(const gopt_parameters *parameters);
GOPT_API const gopt_parameter *gopt_parameters_at(const gopt_parameters *parameters,
                                                  size_t index); /* NULL past the end */

/* A copy of the float constants, other than scalars, that the outputs need as weights or statistics. */
GOPT_API gopt_status gopt_model_parameters(gopt_parameters **out, const gopt_model *model, gopt_error *err);
/* The same model with these values. Each of its parameters must be among them; the rest are ignored. Shapes
 * may differ by axes of size 1. */
GOPT_API gopt_status gopt_model_with_parameters(gopt_model **out, const gopt_model *model,
                                                const gopt_parameters *parameters, gopt_error *err);

#endif

/* Sets of parameters, their files, and the parameters of a model. */
#ifndef FORMATS_PARAMETERS_PARAMETERS_H
#define FORMATS_PARAMETERS_PARAMETERS_H

#include "formats/file.h"
#include "graph/ir.h"
#include "graphopt/parameters.h"

typedef struct {
    gopt_parameter public;
    Tensor tensor; /* f32 and aligned */
} Parameter;

typedef struct gopt_parameters {
    LIST(Parameter *) all;
    Table by_name;
    const char *path; /* that it was read from, for messages; or NULL */
} Parameters;

/* set.c. The name and the tensor are copied. */
Parameter *parameters_put(Parameters *set, const char *name, const Tensor *tensor, bool need_grad,
                          Arena *arena);
Parameter *parameters_get(const Parameters *set, const char *name); /* NULL if there is none */

#define CHECKPOINT_MAGIC "graphopt checkpoint " /* the trainer's, which users mistake for parameters */

/* nnabla.c */
Status parameters_unpack(Parameters *set, Bytes wire, Arena *arena, Error *err);
Status parameters_write(const Parameters *set, Output *output, Arena *scratch, Error *err);

/* model.c */
typedef struct {
    const char *name;
    Value *value; /* of a Const, or of an Input with a default, as ONNX may have it */
    const Tensor *tensor;
    bool need_grad; /* it is not one of batch norm's statistics */
    bool learns;    /* a gradient can flow to it from the outputs */
} ModelParameter;

typedef LIST(ModelParameter) ModelParameters;

ModelParameters model_parameters(const Model *model, Arena *arena); /* in the order of the graph */
/* The entry of `set` for a parameter of that name and shape. */
Status parameters_find(const Parameter **out, const Parameters *set, const char *name, const Type *type,
                       Error *err);

#endif

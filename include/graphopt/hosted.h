/* A GraphDef that a framework has prepared for running, and hands over together with what it knows. */
#ifndef GRAPHOPT_HOSTED_H
#define GRAPHOPT_HOSTED_H

#include "graphopt/model.h"
#include "graphopt/type.h"

/* Fills in the rank and the sizes of a node's result, or leaves the rank GOPT_UNKNOWN. Sizes below
 * GOPT_UNKNOWN are unknown too, but equal wherever the numbers are. */
typedef void gopt_shape_source(void *context, const char *node, int port, gopt_type *type);

typedef struct gopt_hosted_options {
    size_t size;
    const char *const *preserved; /* nodes that the host refers to by name, and whose results it may feed */
    size_t preserved_count;
    gopt_shape_source *shapes; /* is asked about inputs, state, and opaque and preserved nodes */
    void *context;
} gopt_hosted_options;

/* The same model, in which a preserved node stays exactly as it is, and no pass assumes anything of its
 * values. An output that nothing else reads keeps only its name. `model` is one that no pass has changed. */
GOPT_API gopt_status gopt_model_hosted(gopt_model **out, const gopt_model *model,
                                       const gopt_hosted_options *options, gopt_error *err);

#endif

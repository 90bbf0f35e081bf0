/* Running passes over a model. */
#ifndef GRAPHOPT_OPTIMIZE_H
#define GRAPHOPT_OPTIMIZE_H

#include "graphopt/callbacks.h"
#include "graphopt/model.h"

typedef enum gopt_strategy { GOPT_STRATEGY_OPTIMAL = 0, GOPT_STRATEGY_GREEDY = 1 } gopt_strategy;

typedef enum gopt_layout {
    GOPT_LAYOUT_KEEP = 0,
    GOPT_LAYOUT_NCHW = 1, /* channels first, at any rank */
    GOPT_LAYOUT_NHWC = 2,
    GOPT_LAYOUT_BEST = 3 /* for an input or output: whichever costs least */
} gopt_layout;

typedef enum gopt_tensor_role {
    GOPT_ROLE_INPUT = 0,
    GOPT_ROLE_OUTPUT = 1,
    GOPT_ROLE_PIN = 2
} gopt_tensor_role;

/* Changes an input or output of the model itself, or pins the layout in which a tensor is computed. */
typedef struct gopt_layout_request {
    gopt_tensor_role role;
    gopt_layout layout;
    const char *name; /* NULL: every input, or every output, that is an image */
} gopt_layout_request;

/* The layouts that each op may take where the model will run; see target.h. */
typedef struct gopt_target gopt_target;

/* Measured times of nodes; see costs.h. */
typedef struct gopt_costs gopt_costs;

/* A host's own passes and ops; see registry.h. */
typedef struct gopt_registry gopt_registry;

typedef struct gopt_optimize_options {
    size_t size;
    const char *passes; /* "A,B" or "none"; NULL for the default pipeline */
    gopt_strategy strategy;
    gopt_layout layout;        /* that every convolution takes, unless its device cannot */
    const gopt_target *target; /* NULL: the runtimes of the model's own format */
    const gopt_inputs *inputs;
    int freeze_shapes; /* make the shapes of `inputs` the model's own */
    int opset;         /* raise an ONNX model to it, or convert to it; 0 keeps its own */
    const gopt_layout_request *requests;
    size_t request_count;
    const gopt_costs *costs;       /* for the optimal strategy; NULL prices a transpose by its bytes */
    const gopt_registry *registry; /* NULL: the built-in passes alone */

    void *context; /* of the callbacks */
    gopt_progress *progress;
    gopt_log *log;
    gopt_cancel *cancel;

    const char *destination; /* the path or extension that the result is for; another format's converts it */
} gopt_optimize_options;

/* Something that a pass did, and how often. */
typedef struct gopt_effect {
    const char *name;
    int64_t count;
} gopt_effect;

/* A rewrite whose pattern was there, and why it was not made. */
typedef struct gopt_declined_rule {
    const char *rule, *node, *reason;
} gopt_declined_rule;

typedef struct gopt_pass_record {
    const char *name;
    double seconds;
    int64_t nodes_before, nodes_after;
    size_t effect_count, declined_count;
    const gopt_effect *const *effects;
    const gopt_declined_rule *const *declined;
} gopt_pass_record;

/* A transpose that remains, and the two things that force it. */
typedef struct gopt_transpose_reason {
    const char *node;
    int64_t bytes; /* -1 if unknown */
    const char *upstream, *downstream;
} gopt_transpose_reason;

/* An input or output whose axis i is now what its axis `perm[i]` was. */
typedef struct gopt_interface_change {
    gopt_tensor_role role;
    const char *name;
    size_t rank;
    const int64_t *perm;
} gopt_interface_change;

typedef struct gopt_optimization {
    const gopt_model *model; /* the result; it lives as long as this struct */
    int optimal;             /* proven: no layout that the axis rules allow costs less */
    size_t pass_count, reason_count, change_count;
    const gopt_pass_record *const *passes;
    const gopt_transpose_reason *const *reasons;
    const gopt_interface_change *const *changes;
} gopt_optimization;

/* `model` stays as it is, whatever happens. */
GOPT_API gopt_status gopt_optimize(gopt_optimization **out, const gopt_model *model,
                                   const gopt_optimize_options *options, gopt_error *err);
GOPT_API void gopt_optimization_free(gopt_optimization *optimization);

#endif

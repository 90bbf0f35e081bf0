/* Where a model will run, as plain data: the layouts that each op may take there, and the ops that it has. */
#ifndef GRAPH_TARGET_H
#define GRAPH_TARGET_H

#include "graph/ir.h"

typedef enum { TAKES_NCHW = 1, TAKES_NHWC = 2, TAKES_BOTH = 3 } Layouts;

/* Forms that only some runtimes have, or run well. */
typedef enum {
    HAS_CONV_BIAS = 1 << 0,  /* a convolution takes its bias as an operand */
    HAS_BIAS_ADD = 1 << 1,   /* a BiasAdd fuses with the layer before it, where an Add may not */
    HAS_GEMM = 1 << 2,       /* a product of matrices takes an addend */
    HAS_ANY_WINDOW = 1 << 3, /* pads and dilations in every window; without it, in 2-D convolutions alone */
    PREFERS_BATCH_NORM = 1 << 4, /* to a Mul and an Add, for channels-first images */
    HAS_EPILOGUES = 1 << 5,      /* the convolutions and the product of graph/ops/fused.def */
    HAS_CHAINS = 1 << 6,         /* its Chain */
    HAS_ANY_RESIZE = 1 << 7,     /* Resize interpolates channels-last images as well as any */
    PACKS_WEIGHTS = 1 << 8,      /* it runs the model in this process, on its own copy of the weights */
    PREFERS_ROWS = 1 << 9        /* a stack times one matrix is slower than the product of all its rows */
} Forms;

#define WHOLE_LAYERS (HAS_CONV_BIAS | HAS_GEMM | HAS_ANY_WINDOW)

enum { NEVER = INT32_MAX };

/* What a host has said of an op on its own target. */
typedef struct {
    const char *op;  /* NULL: of every op that is not named */
    Layouts layouts; /* 0: the target lacks the op */
    double saving;   /* of NHWC over NCHW, in transposes of the result */
} OpTerms;

typedef struct gopt_target {
    const char *name;
    Layouts convolutions, others; /* for the ops that are BY_LAYOUT, but for the exceptions */
    struct LayoutException {
        Op op;
        Layouts layouts; /* 0 ends the list */
    } exceptions[8];
    const struct gopt_target *on_cpu; /* what holds instead for a node that is placed on a CPU */
    Layouts preferred;                /* for convolutions, unless the user says; 0: the one that each has */
    Forms forms;
    struct LateOp {
        Op op;
        int opset; /* the first in which it has the op and runs it well, or NEVER; 0 ends the list */
    } late_ops[16];
    bool respelled;      /* the spell pass knows the forms that run best here */
    LIST(OpTerms) terms; /* they outrank the above, and the later the earlier */
} Target;

/* Where the models of a format run. */
const Target *target_of_format(Format format);

const OpTerms *target_terms(const Target *target, const Node *node); /* for its layouts; or NULL */
Layouts target_layouts(const Target *target, const Node *node);
bool target_has_op(const Target *target, const Model *model, Op op);
bool node_is_on(const Node *node, const char *device_type); /* "CPU" or "GPU" */

#endif

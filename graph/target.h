/* Where a model will run, as plain data: the layouts that each op may take there. */
#ifndef GRAPH_TARGET_H
#define GRAPH_TARGET_H

#include "graph/ir.h"

typedef enum { TAKES_NCHW = 1, TAKES_NHWC = 2, TAKES_BOTH = 3 } Layouts;

typedef struct gopt_target {
    const char *name;
    Layouts convolutions, others; /* for the ops that are BY_LAYOUT, but for the exceptions */
    struct LayoutException {
        Op op;
        Layouts layouts; /* 0 ends the list */
    } exceptions[8];
    const struct gopt_target *on_cpu; /* what holds instead for a node that is placed on a CPU */
    Layouts preferred;                /* for convolutions, unless the user says; 0: the one that each has */
} Target;

/* Where the models of a format run. */
const Target *target_of_format(Format format);

Layouts target_layouts(const Target *target, const Node *node);
bool node_is_on(const Node *node, const char *device_type); /* "CPU" or "GPU" */

#endif

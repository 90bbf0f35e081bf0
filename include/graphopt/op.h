/* Describing an op that graphopt does not know. docs/hosts.md shows how. */
#ifndef GRAPHOPT_OP_H
#define GRAPHOPT_OP_H

#include "graphopt/node.h"

/* `results` arrive as the axis rule tells them. Before a run anything may be unknown; during one nothing is,
 * and the results must be known too. An absent operand is of GOPT_DTYPE_UNKNOWN. */
typedef gopt_status gopt_shape_rule(void *context, const gopt_node *node, const gopt_type *operands,
                                    gopt_type *results, gopt_error *err);

/* Fills `results`, which are allocated for `result_types`. All data is aligned to its elements. */
typedef gopt_status gopt_kernel(void *context, const gopt_node *node, const gopt_tensor *operands,
                                const gopt_type *result_types, void *const *results, gopt_error *err);

/* Every field after the name may be NULL. Sessions on several threads call the functions at the same time. */
typedef struct gopt_op {
    size_t size;
    const char *name; /* as gopt_node_op() gives it */

    /* How the axes correspond, as in "*->*" or "nchw,c->nchw". It promises that the op works in any order of
     * them, once the two attributes below have followed. */
    const char *axes;
    const char *axis_attribute;   /* holds an axis of the first operand, or a list of them */
    const char *layout_attribute; /* holds "NCHW" or "NHWC"; no other order is then tried */

    gopt_shape_rule *shape; /* where the axes do not tell the results' types */
    gopt_kernel *kernel;
    void *context;
} gopt_op;

#endif

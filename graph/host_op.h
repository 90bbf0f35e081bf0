/* An op that the host has described. Its nodes stay opaque, but have attributes, types, an axis rule and a
 * kernel. */
#ifndef GRAPH_HOST_OP_H
#define GRAPH_HOST_OP_H

#include "graph/axes.h"
#include "graphopt/op.h"

typedef struct {
    enum { TERM_LETTERS, TERM_BROADCAST, TERM_LEFT_ALONE } form;
    Letters letters;
} AxisTerm;

typedef LIST(AxisTerm) AxisTerms; /* the last also serves for any further ports */

typedef struct {
    gopt_op given;
    AxisTerms operands, results; /* empty without an axis rule */
    int letters;                 /* 0 if the rule broadcasts */
    Letters fixed;
} HostOp;

/* Checks a description, and copies it into the arena. */
Status host_op_new(const HostOp **out, const gopt_op *given, Arena *arena, Error *err);

const HostOp *model_host_op(const Model *model, const char *name); /* both give NULL if there is none */
const HostOp *node_host_op(const Node *node);

static inline AxisTerm term_at(AxisTerms terms, int index)
{
    return terms.at[index < terms.count ? index : terms.count - 1];
}

/* An opaque node's `kind` is taken, so an attribute of that name in the file goes by another in the IR. */
const char *attribute_in_ir(const Node *node, const char *name);
const char *attribute_in_file(const Node *node, const char *name); /* NULL for that `kind` */

/* The one that it has; 0 unless its op, built in or not, is layout-sensitive. */
Layouts node_layout(const Node *node);

#endif

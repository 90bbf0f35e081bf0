/* Writing a pass. docs/passes.md shows how.
 *
 * The edits nest, since they return values and no status. After the first failure they do nothing and give
 * NULL, and the pass fails. A pass that fails, or leaves a broken graph, is undone and named. */
#ifndef GRAPHOPT_PASS_H
#define GRAPHOPT_PASS_H

#include "graphopt/node.h"

typedef struct gopt_rewriter gopt_rewriter;

/* Called once for each node that the outputs need, in bodies too, producers first; but not for one that is
 * known by name outside the graph. It may look at any node, and edit this one. */
typedef gopt_status gopt_visitor(void *context, gopt_rewriter *rewriter, const gopt_node *node,
                                 gopt_error *err);

/* Where a pass joins the default pipeline. */
typedef enum gopt_phase {
    GOPT_PHASE_EARLY = 0, /* after the first clean-up and layout, and before fusion */
    GOPT_PHASE_LAST = 1,
    GOPT_PHASE_ON_REQUEST = 2 /* only where `passes` names it */
} gopt_phase;

typedef struct gopt_pass {
    size_t size;
    const char *name;    /* letters, digits, `-`, `_` and `.` */
    const char *summary; /* one line, or NULL */
    gopt_visitor *visit;
    void *context;
    gopt_phase phase;
} gopt_pass;

/* A new node, on the visited one's device and waiting for what that waits for. The op is one of docs/ops.md
 * or of the host's; an absent operand is NULL; `clauses` are NULL or attributes, as in docs/text-form.md. */
GOPT_API void gopt_rewriter_node(gopt_rewriter *rewriter, const char *op, const char *clauses,
                                 const gopt_value *const *operands, size_t operand_count,
                                 const gopt_value **results, size_t result_count);
/* The same for a node with one result. */
GOPT_API const gopt_value *gopt_rewriter_op(gopt_rewriter *rewriter, const char *op, const char *clauses,
                                            const gopt_value *const *operands, size_t operand_count);
GOPT_API const gopt_value *gopt_rewriter_constant(gopt_rewriter *rewriter,
                                                  const gopt_tensor *tensor); /* a copy */

/* These three edit the visited node. Replacing makes what read one of its results read `value`, the new nodes
 * aside; outputs keep their names. Once nothing reads the node it is gone, so this edit comes last. */
GOPT_API void gopt_rewriter_set_operand(gopt_rewriter *rewriter, size_t index, const gopt_value *value);
GOPT_API void gopt_rewriter_set_attributes(gopt_rewriter *rewriter, const char *clauses);
GOPT_API void gopt_rewriter_replace(gopt_rewriter *rewriter, size_t result, const gopt_value *value);

/* Tells the user why a node that matched was left alone. */
GOPT_API void gopt_rewriter_decline(gopt_rewriter *rewriter, const char *reason);

#endif

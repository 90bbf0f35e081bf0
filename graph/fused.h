/* What the ops of graph/ops/fused.def consist of. */
#ifndef GRAPH_FUSED_H
#define GRAPH_FUSED_H

#include "graph/ir.h"

enum { MAX_STEPS = 16, MAX_CHAIN_OPERANDS = 6, BIAS_SLOT = 2 };

/* A pointwise op inside another node. Its parameters are its attributes in the order of its row, or Clip's
 * bounds. */
typedef struct {
    Op op;
    int operands[2]; /* a step of one operand has it twice */
    double p, q;
} Step;

typedef struct {
    int operand_count, step_count;
    Step steps[MAX_STEPS];
} Chain;

int step_arity(Op op); /* 0 if the op cannot be a step */

/* For a Chain, or for a node that is one step. False for any other, and if `steps` is malformed. */
bool chain_of(const Node *node, Chain *chain);
const char *chain_text(const Chain *chain, Arena *arena);

typedef struct {
    Step activation; /* OP_IDENTITY for none, OP_OPAQUE for a name that is no activation */
    bool residual_last;
    int residual_slot; /* past the operands of a plain op */
} Epilogue;

/* These take the plain ops too, which have an epilogue that does nothing. */
Epilogue epilogue_of(const Node *node);
Op fused_op(Op op);
Node unfused(const Node *node); /* a stand-in for the op before the epilogue, to read only */

#endif

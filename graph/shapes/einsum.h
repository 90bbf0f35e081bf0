/* An Einsum's equation, with every axis given a label. */
#ifndef GRAPH_SHAPES_EINSUM_H
#define GRAPH_SHAPES_EINSUM_H

#include "graph/shape.h"

/* Labels number the capitals, then the small letters, then the axes that `...` may stand for. */
enum { EINSUM_LETTERS = 52, EINSUM_LABELS = EINSUM_LETTERS + MAX_RANK };

typedef struct {
    int rank;
    uint8_t label[MAX_RANK];
} Term;

typedef struct {
    Term *operands;
    Term result;             /* its rank is RANK_UNKNOWN if that hangs on an unknown one */
    Dim size[EINSUM_LABELS]; /* after broadcasting; 1 for a label that is not used */
} Equation;

Status equation_infer(Inference *inference, Equation *equation);

#endif

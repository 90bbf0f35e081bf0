/* Shape rules: from what is known of a node's operands to what is known of its results.
 *
 * One rule serves twice. Before a run anything may be unknown, and it says what it can. During a run every
 * operand is a constant, and the rule is the only check in front of the kernels: what it accepts, they run
 * without reading or writing out of bounds. Only indices inside large tensors are left for kernels to check.
 */
#ifndef GRAPH_SHAPE_H
#define GRAPH_SHAPE_H

#include "graph/ir.h"

/* No rule reads the elements of a float operand that has more, so the executor does not watch them for
 * changes. */
enum { MAX_FLOATS_READ = 2 * MAX_RANK };

typedef struct {
    const Node *node;
    const Fact *const *in; /* one for each operand; NULL if absent. Required operands are there. */
    Fact *out;             /* one for each result, all unknown at first */
    Symbols *symbols;      /* NULL during a run */
    Arena *arena;          /* lives as long as the facts */
    Error *err;            /* the caller adds the node's name */
} Inference;

/* GOPT_INVALID if the operands cannot fit, GOPT_UNSUPPORTED for a valid form that graphopt does not compute.
 */
typedef Status ShapeRule(Inference *inference);

#define OP(id, name, signature, attributes, flags, shape, ...) ShapeRule shape;
#include "graph/ops.def"

/* Runs the node's rule, adds what its results are declared to be, and rejects negative and overflowing sizes.
 */
Status infer_node(Inference *inference);

#define MISFIT(inference, ...) FAIL((inference)->err, GOPT_INVALID, __VA_ARGS__)

static inline const Fact *operand_fact(const Inference *inference, int slot)
{
    return slot < inference->node->operands.count ? inference->in[slot] : NULL;
}

static inline const Type *operand_type(const Inference *inference, int slot)
{
    return &inference->in[slot]->type;
}

/* Does nothing if the node lacks that result. */
void set_result(Inference *inference, int port, Type type);

/* Room for what is known of a result's elements, all unknown at first; call it after set_result(). NULL
 * during a run, and unless the result is an integer or bool tensor of at most MAX_CONTENT elements. */
Dim *result_content(Inference *inference, int port);

/* An element of an integer or bool tensor, as far as it is known. */
Dim fact_element(const Fact *fact, int64_t index);

/* The elements of an operand that holds axes, sizes or pads. */
typedef struct {
    int count;  /* -1 if even that is unknown */
    bool known; /* every one is a number */
    Dim at[2 * MAX_RANK];
} Entries;

bool fact_entries(const Fact *fact, Entries *entries); /* false if they are no integers, or too many */
Status operand_entries(Inference *inference, int slot, Entries *entries); /* an absent operand has none */

/* The one axis in an operand, counted from the front; -1 if it or `rank` is unknown. */
Status operand_axis(Inference *inference, int slot, int rank, int *axis);

/* Broadcasts `shape` against `other`, in place. Its element type stays. */
Status broadcast_with(Inference *inference, Type *shape, const Type *other);

#endif

/* What a kernel is given. */
#ifndef EXECUTOR_KERNEL_H
#define EXECUTOR_KERNEL_H

#include "graph/ir.h"

/* The node's shape rule has accepted these very operands, and the executor has allocated the results that the
 * rule described. Their memory is aligned and not cleared. A result whose size depends on the data has `data`
 * NULL until the kernel calls call_allocate(). */
typedef struct Call {
    const Node *node;
    const Tensor *const *in; /* one for each operand; NULL if absent */
    Tensor *const *out;      /* one for each result */
    Arena *scratch;          /* cleared after the call */
    Arena *lasting;          /* lives as long as the session */
    void **memo;             /* the node's own, NULL at first: a prepared primitive, a random stream */
    Error *err;              /* the executor adds the node's name */
    Status (*allocate)(struct Call *call, int port, const Type *type);
    void *executor;
    bool (*borrow)(struct Call *call, int port, int slot, int64_t offset); /* may be NULL */

    /* The back end ran the node's last call too, and what a shape rule reads of the operands has not changed.
     */
    bool repeats;
    unsigned *packed; /* for call_packed(); may be NULL */

    /* For an accelerator: the elements of an operand that last as long as the session, or else NULL. */
    const void *(*constant)(const struct Call *call, int slot);
    const int64_t *run_number; /* see SessionOptions; may be NULL */
} Call;

typedef Status Kernel(Call *call);

static inline const Tensor *call_operand(const Call *call, int slot)
{
    return slot < call->node->operands.count ? call->in[slot] : NULL;
}

static inline Tensor *call_result(const Call *call, int port)
{
    return port < call->node->results.count ? call->out[port] : NULL;
}

static inline Status call_allocate(Call *call, int port, Type type)
{
    return call->allocate(call, port, &type);
}

enum { OVERWRITE = -1 };

/* For a kernel that could write its first result over that operand, and will not decline the call. If nothing
 * else needs the operand, the result's `data` becomes the operand's. */
static inline bool call_overwrite(Call *call, int slot)
{
    return call->borrow && call->borrow(call, 0, slot, OVERWRITE);
}

/* For a result that is the first operand's bytes from `offset` on. If this gives true, it is done. */
static inline bool call_share(Call *call, int port, int64_t offset)
{
    return call->borrow && call->borrow(call, port, 0, offset);
}

/* The kernel has its own copy of that constant, and will not read its elements in calls that repeat this one.
 */
static inline void call_packed(Call *call, int slot)
{
    if (call->packed)
        *call->packed |= 1U << slot;
}

#endif

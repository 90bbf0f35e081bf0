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

#endif

/* The kernel of an opaque node is the host's, if it has given one. */
#include "executor/reference/reference.h"
#include "graph/host_op.h"
#include "graph/public_type.h"

Status ref_opaque(Call *call)
{
    const Node *node = call->node;
    const HostOp *op = node_host_op(node);
    if (!op || !op->given.kernel)
        return ref_none(call);
    gopt_tensor *operands = NEW_ARRAY(call->scratch, gopt_tensor, node->operands.count);
    gopt_type *types = NEW_ARRAY(call->scratch, gopt_type, node->results.count);
    void **results = NEW_ARRAY(call->scratch, void *, node->results.count);
    for (int slot = 0; slot < node->operands.count; slot++)
        if (call->in[slot])
            operands[slot] = tensor_to_public(call->in[slot]);
    for (int port = 0; port < node->results.count; port++) {
        if (type_count(&call->out[port]->type) < 0)
            return FAIL(call->err, GOPT_UNSUPPORTED,
                        "its op needs a shape rule that tells the size of result %d", port);
        types[port] = type_to_public(&call->out[port]->type);
        results[port] = call->out[port]->data;
    }
    Error err = {"its kernel failed"};
    Status status = op->given.kernel(op->given.context, node, operands, types, results, &err);
    return status == GOPT_OK ? status : FAIL(call->err, status, "%s", err.message);
}

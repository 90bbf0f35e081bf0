/* The types of a host's op: what its axis rule implies, and then what its own function says. */
#include "graph/shapes/host.h"

#include "graph/host_op.h"
#include "graph/public_type.h"

/* With a function of its own, an op may give one letter several sizes. */
static Status bind_letters(Inference *inference, const HostOp *op, int slot, Type *sizes)
{
    const Type *type = operand_type(inference, slot);
    Letters letters = term_at(op->operands, slot).letters;
    if (type->rank == RANK_UNKNOWN)
        return GOPT_OK;
    if (type->rank != __builtin_popcount(letters))
        return FAIL(inference->err, GOPT_UNSUPPORTED, "operand %d is %s, which the rule '%s' does not cover",
                    slot, type_text(type).chars, op->given.axes);
    for (int axis = 0; letters; axis++, letters &= letters - 1) {
        Dim *size = &sizes->dims[__builtin_ctz(letters)];
        if (!op->given.shape && dims_differ(*size, type->dims[axis]))
            return MISFIT(inference, "operand %d is %s, which does not fit the others by the rule '%s'", slot,
                          type_text(type).chars, op->given.axes);
        *size = dim_best(*size, type->dims[axis]);
    }
    return GOPT_OK;
}

static Status infer_from_axes(Inference *inference, const HostOp *op)
{
    const Node *node = inference->node;
    Type all = type_ranked(DT_UNKNOWN, op->letters);
    for (int slot = 0; slot < node->operands.count; slot++) {
        AxisTerm term = term_at(op->operands, slot);
        if (inference->in[slot] && term.form != TERM_LEFT_ALONE)
            TRY(term.form == TERM_LETTERS ? bind_letters(inference, op, slot, &all)
                                          : broadcast_with(inference, &all, operand_type(inference, slot)));
    }
    for (int port = 0; port < node->results.count; port++) {
        AxisTerm term = term_at(op->results, port);
        Type type =
            term.form == TERM_BROADCAST ? all : type_ranked(DT_UNKNOWN, term.letters ? 0 : RANK_UNKNOWN);
        for (Letters letters = term.letters; letters; letters &= letters - 1)
            type.dims[type.rank++] = all.dims[__builtin_ctz(letters)];
        set_result(inference, port, type);
    }
    return GOPT_OK;
}

/* A size that the function leaves unknown is not assumed to be the operand's. */
static Status ask_the_host(Inference *inference, const gopt_op *op)
{
    const Node *node = inference->node;
    int operands = node->operands.count;
    Arena *scratch = arena_child(inference->arena);
    gopt_type *in = NEW_ARRAY(scratch, gopt_type, operands + node->results.count), *out = in + operands;
    for (int slot = 0; slot < operands; slot++)
        in[slot] = inference->in[slot] ? type_to_public(operand_type(inference, slot))
                                       : (gopt_type){GOPT_DTYPE_UNKNOWN, GOPT_UNKNOWN};
    for (int port = 0; port < node->results.count; port++)
        out[port] = type_to_public(&inference->out[port].type);
    Error cause = {"its shape rule failed"};
    Status status = op->shape(op->context, node, in, out, &cause);
    if (status != GOPT_OK)
        error_set(inference->err, "%s", cause.message);
    for (int port = 0; status == GOPT_OK && port < node->results.count; port++)
        if (type_from_public(&inference->out[port].type, &out[port], inference->err) != GOPT_OK)
            status = FAIL_IN(inference->err, GOPT_INVALID, "its shape rule");
    arena_free(scratch);
    return status;
}

Status shape_of_host_op(Inference *inference)
{
    const HostOp *op = node_host_op(inference->node);
    if (!op || !(op->given.axes || op->given.shape))
        return GOPT_OK;
    if (op->given.axes)
        TRY(infer_from_axes(inference, op));
    const Fact *first = operand_fact(inference, 0);
    EACH (result, inference->node->results) {
        DType declared = (*result)->declared ? (*result)->declared->dtype : DT_UNKNOWN;
        inference->out[(*result)->port].type.dtype =
            declared != DT_UNKNOWN || !first ? declared : first->type.dtype;
    }
    return op->given.shape ? ask_the_host(inference, &op->given) : GOPT_OK;
}

#include "executor/reference/reference.h"

#include "graph/shape.h"

static Kernel *const kernels[OP_COUNT] = {
#define OP(id, name, signature, attributes, flags, shape, axes, cost, kernel, ...) kernel,
#include "graph/ops.def"
};

Kernel *reference_kernel(Op op)
{
    return kernels[op];
}

Status ref_none(Call *call)
{
    return FAIL(call->err, GOPT_UNSUPPORTED, "graphopt cannot run this op");
}

bool is_vast_and_empty(const Call *call)
{
    enum { VAST = 1 << 20 };
    bool vast = false;
    for (int port = 0; port < call->node->results.count; port++) {
        Type type = call->out[port]->type;
        if (type_bytes(&type) != 0 || dtype_size(type.dtype) == 0)
            return false;
        for (int axis = 0; axis < type.rank; axis++)
            type.dims[axis] += type.dims[axis] == 0;
        vast |= type_count(&type) > VAST;
    }
    return vast;
}

static Status allocate_in_arena(Call *call, int port, const Type *type)
{
    if (type_bytes(type) < 0)
        return FAIL(call->err, GOPT_INVALID, "its result would be %s, which is too large",
                    type_text(type).chars);
    *call->out[port] = *tensor_new(call->executor, *type);
    return GOPT_OK;
}

static Status evaluate(const Node *node, const Tensor *const *in, Tensor **out, Arena *arena, Arena *scratch,
                       Error *err)
{
    const Fact **facts = NEW_ARRAY(scratch, const Fact *, node->operands.count);
    const Tensor **aligned = NEW_ARRAY(scratch, const Tensor *, node->operands.count);
    for (int slot = 0; slot < node->operands.count; slot++) {
        if (!in[slot])
            continue;
        aligned[slot] = tensor_copy(scratch, in[slot]);
        facts[slot] = arena_copy(scratch, &(Fact){in[slot]->type, aligned[slot]}, sizeof(Fact));
    }
    Fact *results = NEW_ARRAY(scratch, Fact, node->results.count);
    TRY(infer_node(&(Inference){node, facts, results, NULL, scratch, err}));
    for (int port = 0; port < node->results.count; port++) {
        Type type = results[port].type;
        out[port] = type_bytes(&type) < 0 ? tensor_view(arena, type, NULL) : tensor_new(arena, type);
    }
    void *memo = NULL;
    Call call = {node, aligned, out, scratch, scratch, &memo, err, allocate_in_arena, arena};
    return is_vast_and_empty(&call) ? GOPT_OK : kernels[node->op](&call);
}

Status reference_evaluate(const Node *node, const Tensor *const *in, Tensor **out, Arena *arena, Error *err)
{
    Arena *scratch = arena_child(arena);
    Status status = evaluate(node, in, out, arena, scratch, err);
    arena_free(scratch);
    return status == GOPT_OK ? status : FAIL_IN(err, status, "%s", node_text(node).chars);
}

/* Kernels of the ops that compute with shapes. */
#include "executor/reference/rows.h"
#include "graph/geometry.h"

#include <inttypes.h>

Status ref_shape(Call *call)
{
    for (int port = 0; port < call->node->results.count; port++) {
        const Type *x = &call->in[port]->type;
        store_ints(call->out[port], x->dims + reported_axes(call->node, x->rank).begin);
    }
    return GOPT_OK;
}

Status ref_size(Call *call)
{
    tensor_set_int(call->out[0], 0, tensor_count(call->in[0]));
    return GOPT_OK;
}

Status ref_rank(Call *call)
{
    tensor_set_int(call->out[0], 0, call->in[0]->type.rank);
    return GOPT_OK;
}

Status ref_range(Call *call)
{
    const Tensor *start = call->in[0], *step = call->in[2];
    Tensor *y = call->out[0];

    for (int64_t i = 0, count = tensor_count(y); i < count; i++) {
        if (dtype_is_float(y->type.dtype))
            tensor_set_float(y, i, tensor_float(start, 0) + (double)i * tensor_float(step, 0));
        else /* the product alone may overflow */
            tensor_set_int(y, i,
                           (int64_t)((uint64_t)tensor_int(start, 0) + (uint64_t)tensor_int(step, 0) * i));
    }
    return GOPT_OK;
}

Status ref_broadcast_shapes(Call *call)
{
    for (int64_t rank = tensor_count(call->out[0]), from_end = 1; from_end <= rank; from_end++) {
        int64_t size = 1;
        for (int slot = 0; slot < 2 && size == 1; slot++)
            if (from_end <= tensor_count(call->in[slot]))
                size = tensor_int(call->in[slot], tensor_count(call->in[slot]) - from_end);
        tensor_set_int(call->out[0], rank - from_end, size);
    }
    return GOPT_OK;
}

Status ref_broadcast_gradient_args(Call *call)
{
    Type shapes[2];

    for (int slot = 0; slot < 2; slot++)
        shapes[slot] =
            type_shaped(DT_UNKNOWN, (int)tensor_count(call->in[slot]), load_ints(call, call->in[slot]));
    for (int port = 0; port < 2 && call_result(call, port); port++) {
        int64_t axes[MAX_RANK];
        repeated_axes(&shapes[port], &shapes[1 - port], axes);
        store_ints(call->out[port], axes);
    }
    return GOPT_OK;
}

Status ref_concat_offset(Call *call)
{
    uint64_t offset = 0;

    for (int port = 0; port < call->node->results.count; port++) {
        int axis = call_axis(call, 0, (int)tensor_count(call->out[port]));
        clear_elements(call->out[port]);
        tensor_set_int(call->out[port], axis, (int64_t)offset);
        offset += (uint64_t)tensor_int(call->in[port + 1], axis);
    }
    return GOPT_OK;
}

Status ref_invert_permutation(Call *call)
{
    int64_t count = tensor_count(call->in[0]);
    bool *taken = NEW_ARRAY(call->scratch, bool, count);

    for (int64_t i = 0; i < count; i++) {
        int64_t place = tensor_int(call->in[0], i);
        if (place < 0 || place >= count)
            return FAIL(call->err, GOPT_INVALID, "%" PRId64 " is out of range in a permutation of %" PRId64,
                        place, count);
        if (taken[place])
            return FAIL(call->err, GOPT_INVALID, "%" PRId64 " comes twice in the permutation", place);
        taken[place] = true;
        tensor_set_int(call->out[0], place, i);
    }
    return GOPT_OK;
}

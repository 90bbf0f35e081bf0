/* Copies, and the nodes that follow a transpose at run time. */
#include "executor/reference/reference.h"

#include "graph/perm.h"

#include <string.h>

Status ref_identity(Call *call)
{
    for (int port = 0; port < call->node->results.count; port++)
        if (tensor_bytes(call->in[port]) > 0)
            memcpy(call->out[port]->data, call->in[port]->data, tensor_bytes(call->in[port]));
    return GOPT_OK;
}

static Status perm_to_follow(const Call *call, Perm *perm)
{
    Ints axes = attr_ints(call->node, "perm");
    if (!perm_from_ints(perm, axes.at, axes.count))
        return FAIL(call->err, GOPT_INVALID, "its perm is not a permutation");
    if (!dtype_is_integer(call->in[0]->type.dtype))
        return FAIL(call->err, GOPT_INVALID, "takes integers, not %s", type_text(&call->in[0]->type).chars);
    return GOPT_OK;
}

Status ref_dim_map(Call *call)
{
    Perm perm;
    TRY(perm_to_follow(call, &perm));
    Perm places = perm_inverse(perm);
    for (int64_t i = 0; i < tensor_count(call->in[0]); i++) {
        int64_t axis = tensor_int(call->in[0], i);
        if (axis < -perm.rank || axis >= perm.rank)
            return FAIL(call->err, GOPT_INVALID, "axis %lld is out of range for rank %d", (long long)axis,
                        perm.rank);
        tensor_set_int(call->out[0], i, places.axis[axis < 0 ? axis + perm.rank : axis]);
    }
    return GOPT_OK;
}

/* Then the spatial axes keep their order. */
static bool changes_layout(Perm perm)
{
    return perm.rank > 2 && (perm_is_identity(perm) || perms_equal(perm, perm_to_channels_first(perm.rank)) ||
                             perms_equal(perm, perm_to_channels_last(perm.rank)));
}

Status ref_vec_permute(Call *call)
{
    const Tensor *x = call->in[0];
    Perm perm;
    TRY(perm_to_follow(call, &perm));
    int64_t rows = x->type.rank == 1 || x->type.rank == 2 ? x->type.dims[0] : -1;
    if (rows == perm.rank - 2 && changes_layout(perm))
        return ref_identity(call);
    if (rows != perm.rank)
        return FAIL(call->err, GOPT_INVALID, "%s does not have an entry for each of %d axes",
                    type_text(&x->type).chars, perm.rank);
    int64_t columns = x->type.rank == 2 ? x->type.dims[1] : 1;
    for (int64_t i = 0; i < rows * columns; i++)
        tensor_set_int(call->out[0], i, tensor_int(x, perm.axis[i / columns] * columns + i % columns));
    return GOPT_OK;
}

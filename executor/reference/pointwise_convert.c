/* The pointwise ops that convert or pick elements rather than compute with them. They take complex numbers
 * too. */
#include "executor/reference/pointwise_complex.h"
#include "graph/shapes/pointwise.h"

#include <string.h>

static Status need_numbers(Call *call, const Tensor *tensor)
{
    return dtype_size(tensor->type.dtype) ? GOPT_OK : refuse_dtype(call, tensor->type.dtype);
}

Status ref_cast(Call *call)
{
    TRY(need_numbers(call, call->in[0]));
    TRY(need_numbers(call, call->out[0]));
    Tensor x = *call->in[0], y = *call->out[0];
    int64_t stride = 1;
    if (dtype_is_complex(x.type.dtype)) {
        x = parts_of(&x);
        if (dtype_is_complex(y.type.dtype))
            y = parts_of(&y);
        else
            stride = 2;
    }
    Domain domain = dtype_domain(x.type.dtype);
    Lane lanes[LANES];
    EACH_BATCH (first, count, tensor_count(&y)) {
        read_lanes(lanes, domain, &x, first * stride, stride, count);
        write_lanes(lanes, domain, &y, first, 1, count);
    }
    return GOPT_OK;
}

Status ref_zeros_like(Call *call)
{
    Tensor *y = call->out[0];
    TRY(need_numbers(call, y));
    if (tensor_count(y) > 0)
        memset(y->data, 0, tensor_bytes(y));
    return GOPT_OK;
}

Status ref_ones_like(Call *call)
{
    Tensor *y = call->out[0];
    TRY(need_numbers(call, y));
    for (int64_t i = 0, count = tensor_count(y); i < count; i++)
        tensor_set_float(y, i, 1);
    return GOPT_OK;
}

/* Where and Select. */
Status ref_where(Call *call)
{
    Tensor *y = call->out[0];
    TRY(need_numbers(call, y));
    Type condition = broadcast_form(call->node, &call->in[0]->type, y->type.rank);
    Cursor cursors[3];
    for (int slot = 0; slot < 3; slot++)
        cursors[slot] = cursor_over(slot ? &call->in[slot]->type : &condition, &y->type);
    const uint8_t *holds = call->in[0]->data;
    size_t size = dtype_size(y->type.dtype);
    int64_t offsets[3][LANES];
    EACH_BATCH (first, count, tensor_count(y)) {
        for (int slot = 0; slot < 3; slot++)
            cursor_offsets(&cursors[slot], offsets[slot], count);
        for (int64_t i = 0; i < count; i++) {
            int slot = holds[offsets[0][i]] ? 1 : 2;
            memcpy((char *)y->data + (first + i) * size,
                   (const char *)call->in[slot]->data + offsets[slot][i] * size, size);
        }
    }
    return GOPT_OK;
}

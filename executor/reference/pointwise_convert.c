/* The pointwise ops that convert or pick elements rather than compute with them. They take complex numbers
 * too. */
#include "executor/reference/lanes.h"
#include "graph/shapes/pointwise.h"

#include <math.h>
#include <string.h>

/* A complex tensor as the floats that it consists of, real and imaginary parts in turn. */
static Tensor parts_of(const Tensor *tensor)
{
    DType part = tensor->type.dtype == DT_C64 ? DT_F32 : DT_F64;
    return (Tensor){TYPE_OF(part, 2 * tensor_count(tensor)), tensor->data};
}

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

Status ref_complex(Call *call)
{
    const Type *shape = &call->out[0]->type;
    Tensor parts = parts_of(call->out[0]);
    Lane lanes[LANES];
    for (int part = 0; part < 2; part++) {
        Cursor cursor = cursor_over(&call->in[part]->type, shape);
        EACH_BATCH (first, count, type_count(shape)) {
            cursor_read(&cursor, lanes, DOMAIN_FLOAT, call->in[part], count);
            write_lanes(lanes, DOMAIN_FLOAT, &parts, 2 * first + part, 2, count);
        }
    }
    return GOPT_OK;
}

/* Abs, Real, Imag and Conj. */
Status ref_parts(Call *call)
{
    if (!dtype_is_complex(call->in[0]->type.dtype))
        return ref_pointwise(call);
    Op op = call->node->op;
    Tensor x = parts_of(call->in[0]), y = op == OP_CONJ ? parts_of(call->out[0]) : *call->out[0];
    for (int64_t i = 0, count = tensor_count(call->in[0]); i < count; i++) {
        double real = tensor_float(&x, 2 * i), imaginary = tensor_float(&x, 2 * i + 1);
        if (op == OP_CONJ) {
            tensor_set_float(&y, 2 * i, real);
            tensor_set_float(&y, 2 * i + 1, -imaginary);
        } else {
            tensor_set_float(&y, i,
                             op == OP_REAL   ? real
                             : op == OP_IMAG ? imaginary
                                             : hypot(real, imaginary));
        }
    }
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

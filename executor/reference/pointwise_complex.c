#include "executor/reference/pointwise_complex.h"

#include <complex.h>

Tensor parts_of(const Tensor *tensor)
{
    DType part = tensor->type.dtype == DT_C64 ? DT_F32 : DT_F64;
    return (Tensor){TYPE_OF(part, 2 * tensor_count(tensor)), tensor->data};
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

static double complex read_complex(const Tensor *tensor, int64_t index)
{
    if (tensor->type.dtype == DT_C64)
        return ((const float complex *)tensor->data)[index];
    return ((const double complex *)tensor->data)[index];
}

static void write_complex(Tensor *tensor, int64_t index, double complex value)
{
    if (tensor->type.dtype == DT_C64)
        ((float complex *)tensor->data)[index] = (float complex)value;
    else if (tensor->type.dtype == DT_C128)
        ((double complex *)tensor->data)[index] = value;
    else
        tensor_set_float(tensor, index, creal(value));
}

/* False for an op that has no formula here. */
static bool apply(Op op, double complex *a, double complex b)
{
    /* clang-format off */
    switch (op) {
    case OP_ABS: *a = cabs(*a); return true;
    case OP_REAL: *a = creal(*a); return true;
    case OP_IMAG: *a = cimag(*a); return true;
    case OP_CONJ: *a = conj(*a); return true;
    case OP_NEG: *a = -*a; return true;
    case OP_SQUARE: *a *= *a; return true;
    case OP_ADD: *a += b; return true;
    case OP_SUB: *a -= b; return true;
    case OP_MUL: *a *= b; return true;
    case OP_DIV: *a /= b; return true;
    case OP_EQUAL: *a = *a == b; return true;
    case OP_NOT_EQUAL: *a = *a != b; return true;
    default: return false;
    }
    /* clang-format on */
}

Status compute_in_complex(Call *call)
{
    const Tensor *a = call->in[0], *b = call_operand(call, 1);
    Tensor *y = call->out[0];
    Op op = call->node->op;
    if (!apply(op, &(double complex){1}, 1))
        return refuse_dtype(call, a->type.dtype);

    Cursor a_cursor = cursor_over(&a->type, &y->type),
           b_cursor = b ? cursor_over(&b->type, &y->type) : a_cursor;
    int64_t a_offsets[LANES], b_offsets[LANES];
    EACH_BATCH (first, count, tensor_count(y)) {
        cursor_offsets(&a_cursor, a_offsets, count);
        cursor_offsets(&b_cursor, b_offsets, count);
        for (int64_t i = 0; i < count; i++) {
            double complex value = read_complex(a, a_offsets[i]);
            apply(op, &value, b ? read_complex(b, b_offsets[i]) : 0);
            write_complex(y, first + i, value);
        }
    }
    return GOPT_OK;
}

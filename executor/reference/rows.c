#include "executor/reference/rows.h"

#include <math.h>
#include <string.h>

Rows rows_new(Call *call, const Type *type, int row_axis)
{
    if (type_count(type) == 0)
        return (Rows){0};

    Fold fold = fold_axes(type, row_axis, type->rank);
    return (Rows){NEW_ARRAY(call->scratch, int64_t, fold.outer), fold.outer, fold.size};
}

void take_rows(Tensor *y, const Tensor *x, Rows rows, const Tensor *fill)
{
    size_t size = dtype_size(y->type.dtype), row_size = rows.width * size;

    for (int64_t i = 0; i < rows.count; i++) {
        char *row = (char *)y->data + i * row_size;
        if (rows.at[i] != NO_ROW)
            memcpy(row, (const char *)x->data + rows.at[i] * row_size, row_size);
        else if (!fill)
            memset(row, 0, row_size);
        else
            for (size_t offset = 0; offset < row_size; offset += size)
                memcpy(row + offset, fill->data, size);
    }
}

static double combine_floats(PutReduction reduction, double old, double new)
{
    switch (reduction) {
    case PUT_ADD: return old + new;
    case PUT_SUB: return old - new;
    case PUT_MUL: return old * new;
    default: return isnan(new) || (reduction == PUT_MAX ? new > old : new < old) ? new : old;
    }
}

static int64_t combine_ints(PutReduction reduction, DType dtype, int64_t old, int64_t new)
{
    uint64_t a = (uint64_t)old, b = (uint64_t) new; /* these wrap */

    switch (reduction) {
    case PUT_ADD: return (int64_t)(dtype == DT_BOOL ? a | b : a + b);
    case PUT_SUB: return (int64_t)(dtype == DT_BOOL ? a ^ b : a - b);
    case PUT_MUL: return (int64_t)(a * b);
    default: return (dtype == DT_U64 ? b > a : new > old) == (reduction == PUT_MAX) ? new : old;
    }
}

static void put_floats(Call *call, Tensor *y, const Tensor *updates, Rows rows, PutReduction reduction)
{
    double *values = load_floats(call, y);

    for (int64_t i = 0; i < rows.count; i++) {
        for (int64_t k = 0; rows.at[i] != NO_ROW && k < rows.width; k++) {
            double *value = &values[rows.at[i] * rows.width + k];
            *value = combine_floats(reduction, *value, tensor_float(updates, i * rows.width + k));
        }
    }
    store_floats(y, values);
}

static void put_ints(Tensor *y, const Tensor *updates, Rows rows, PutReduction reduction)
{
    for (int64_t i = 0; i < rows.count; i++) {
        for (int64_t k = 0; rows.at[i] != NO_ROW && k < rows.width; k++) {
            int64_t place = rows.at[i] * rows.width + k, update = tensor_int(updates, i * rows.width + k);
            tensor_set_int(y, place, combine_ints(reduction, y->type.dtype, tensor_int(y, place), update));
        }
    }
}

Status put_rows(Call *call, Tensor *y, const Tensor *updates, Rows rows, PutReduction reduction)
{
    size_t row_size = rows.width * dtype_size(y->type.dtype);

    if (reduction == PUT_NONE) {
        for (int64_t i = 0; i < rows.count; i++)
            if (rows.at[i] != NO_ROW)
                memcpy((char *)y->data + rows.at[i] * row_size, (const char *)updates->data + i * row_size,
                       row_size);
    } else if (dtype_is_complex(y->type.dtype)) {
        return FAIL(call->err, GOPT_UNSUPPORTED, "cannot combine elements of %s", dtype_name(y->type.dtype));
    } else if (dtype_is_float(y->type.dtype)) {
        put_floats(call, y, updates, rows, reduction);
    } else {
        put_ints(y, updates, rows, reduction);
    }
    return GOPT_OK;
}

void copy_elements(Tensor *y, const Tensor *x)
{
    if (tensor_bytes(y) > 0 && y->data != x->data)
        memcpy(y->data, x->data, tensor_bytes(y));
}

void clear_elements(Tensor *y)
{
    if (tensor_bytes(y) > 0)
        memset(y->data, 0, tensor_bytes(y));
}

#include "executor/reference/reference.h"

double *load_floats(Call *call, const Tensor *tensor)
{
    int64_t count = tensor_count(tensor);
    double *values = NEW_ARRAY(call->scratch, double, count);
    for (int64_t i = 0; i < count; i++)
        values[i] = tensor->type.dtype == DT_F32 ? ((const float *)tensor->data)[i] : tensor_float(tensor, i);
    return values;
}

int64_t *load_ints(Call *call, const Tensor *tensor)
{
    int64_t count = tensor_count(tensor);
    int64_t *values = NEW_ARRAY(call->scratch, int64_t, count);
    for (int64_t i = 0; i < count; i++)
        values[i] = tensor_int(tensor, i);
    return values;
}

void store_floats(Tensor *tensor, const double *values)
{
    for (int64_t i = 0, count = tensor_count(tensor); i < count; i++) {
        if (tensor->type.dtype == DT_F32)
            ((float *)tensor->data)[i] = (float)values[i];
        else
            tensor_set_float(tensor, i, values[i]);
    }
}

void store_ints(Tensor *tensor, const int64_t *values)
{
    for (int64_t i = 0, count = tensor_count(tensor); i < count; i++)
        tensor_set_int(tensor, i, values[i]);
}

int call_axis(const Call *call, int slot, int rank)
{
    int64_t axis = tensor_int(call->in[slot], 0);
    return (int)(axis < 0 ? axis + rank : axis);
}

Fold fold_axes(const Type *type, int first, int end)
{
    Fold fold = {1, 1, 1};
    for (int axis = 0; axis < type->rank; axis++)
        *(axis < first ? &fold.outer : axis < end ? &fold.size : &fold.inner) *= type->dims[axis];
    return fold;
}

void broadcast_strides(const Type *type, int rank, int64_t *strides)
{
    int64_t stride = 1;
    for (int back = 1; back <= rank; back++) {
        Dim size = back <= type->rank ? type->dims[type->rank - back] : 1;
        strides[rank - back] = size == 1 ? 0 : stride;
        stride *= size;
    }
}

bool next_index(int64_t *index, const Dim *dims, int rank)
{
    for (int axis = rank - 1; axis >= 0; axis--) {
        if (++index[axis] < dims[axis])
            return true;
        index[axis] = 0;
    }
    return false;
}

int64_t offset_at(const int64_t *index, const int64_t *strides, int rank)
{
    int64_t offset = 0;
    for (int axis = 0; axis < rank; axis++)
        offset += index[axis] * strides[axis];
    return offset;
}

/* Linear quantization. A quotient is rounded to its float type first, since that decides the ties. */
#include "executor/reference/lanes.h"

#include <math.h>

enum { SLOT_X, SLOT_SCALE, SLOT_ZERO, SLOT_AXIS };

/* The scale or the zero point, as it applies to the elements of `x`. */
typedef struct {
    const Tensor *tensor; /* NULL for a single number */
    double single;
    Fold x;
    int64_t block;
} Parameter;

static Parameter find_parameter(const Call *call, int slot)
{
    const Tensor *tensor = call_operand(call, slot);
    if (!tensor || tensor_count(tensor) == 1)
        return (Parameter){.single = tensor ? tensor_float(tensor, 0) : 0};
    const Type *x = &call->in[SLOT_X]->type;
    int axis = call_axis(call, SLOT_AXIS, x->rank);
    return (Parameter){tensor, 0, fold_axes(x, axis, axis + 1), attr_int(call->node, "block")};
}

static double parameter_at(const Parameter *parameter, int64_t index)
{
    if (!parameter->tensor)
        return parameter->single;
    Fold x = parameter->x;
    int64_t row = index / x.inner, along = row % x.size;
    if (!parameter->block)
        return tensor_float(parameter->tensor, along);
    int64_t blocks = (x.size - 1) / parameter->block + 1;
    return tensor_float(parameter->tensor,
                        (row / x.size * blocks + along / parameter->block) * x.inner + index % x.inner);
}

static Status check_dtypes(Call *call, DType quantized)
{
    const Tensor *tensors[] = {call->in[SLOT_X], call->in[SLOT_SCALE], call->in[SLOT_ZERO], call->out[0]};
    for (int i = 0; i < COUNT_OF(tensors); i++)
        if (tensors[i] && dtype_domain(tensors[i]->type.dtype) == DOMAIN_NONE)
            return refuse_dtype(call, tensors[i]->type.dtype);
    return dtype_is_integer(quantized) && dtype_size(quantized) <= 4 ? GOPT_OK
                                                                     : refuse_dtype(call, quantized);
}

static void quantize(Tensor *y, const Tensor *x, DType precision, const Parameter *scale,
                     const Parameter *zero)
{
    double span = ldexp(1, 8 * (int)dtype_size(y->type.dtype));
    double low = dtype_is_unsigned(y->type.dtype) ? 0 : -span / 2, high = low + span - 1;
    for (int64_t i = 0, count = tensor_count(x); i < count; i++) {
        double steps = nearbyint(round_to_dtype(precision, tensor_float(x, i) / parameter_at(scale, i)));
        tensor_set_int(y, i, (int64_t)fmin(fmax(steps + parameter_at(zero, i), low), high));
    }
}

Status ref_quantize(Call *call)
{
    TRY(check_dtypes(call, call->out[0]->type.dtype));
    Parameter scale = find_parameter(call, SLOT_SCALE), zero = find_parameter(call, SLOT_ZERO);
    quantize(call->out[0], call->in[SLOT_X], call->in[SLOT_SCALE]->type.dtype, &scale, &zero);
    return GOPT_OK;
}

Status ref_dequantize(Call *call)
{
    const Tensor *x = call->in[SLOT_X];
    TRY(check_dtypes(call, x->type.dtype));
    Parameter scale = find_parameter(call, SLOT_SCALE), zero = find_parameter(call, SLOT_ZERO);
    for (int64_t i = 0, count = tensor_count(x); i < count; i++)
        tensor_set_float(call->out[0], i,
                         (tensor_float(x, i) - parameter_at(&zero, i)) * parameter_at(&scale, i));
    return GOPT_OK;
}

Status ref_dynamic_quantize(Call *call)
{
    const Tensor *x = call->in[SLOT_X];
    if (x->type.dtype != DT_F32)
        return refuse_dtype(call, x->type.dtype);
    const float *data = x->data;
    float low = 0, high = 0;
    for (int64_t i = 0, count = tensor_count(x); i < count; i++) {
        low = data[i] < low ? data[i] : low;
        high = data[i] > high ? data[i] : high;
    }
    float step = high == low ? 1 : (high - low) / UINT8_MAX;
    Parameter scale = {.single = step},
              zero = {.single = nearbyintf(fminf(fmaxf(-low / step, 0), UINT8_MAX))};
    quantize(call->out[0], x, DT_F32, &scale, &zero);
    for (int port = 1; port < call->node->results.count; port++)
        tensor_set_float(call->out[port], 0, port == 1 ? scale.single : zero.single);
    return GOPT_OK;
}

/* Quantized products. Doubles hold their sums exactly, so the plain product's kernel does the work. */
#include "graph/shapes/quantized.h"

#include "executor/reference/layers.h"

#include <math.h>

/* One number for each element of `whole`; zeros if the parameter is absent. */
static const double *spread(Call *call, int slot, const Type *whole)
{
    const Tensor *parameter = call_operand(call, slot);
    if (!parameter)
        return zero_floats(call, type_count(whole));
    Tensor form = {parameter_form(call->node, slot, &parameter->type, whole->rank), parameter->data};
    return load_broadcast(call, &form, whole);
}

static const Tensor *less_zero_point(Call *call, int slot, int zero_slot)
{
    Type type = call->in[slot]->type;
    double *values = load_floats(call, call->in[slot]);
    add_scaled(values, -1, spread(call, zero_slot, &type), type_count(&type));
    type.dtype = DT_F64;
    return tensor_view(call->scratch, type, values);
}

/* In f32, as runtimes do it, since that decides the ties. */
static Status requantize(Call *call, const int32_t *sums)
{
    Tensor *y = call->out[0];
    const double *x_scale = spread(call, QUANTIZED_X_SCALE, &y->type);
    const double *w_scale = spread(call, QUANTIZED_W_SCALE, &y->type);
    float y_scale = (float)tensor_float(call->in[QUANTIZED_Y_SCALE], 0);
    double zero = tensor_float(call->in[QUANTIZED_Y_ZERO], 0), low = y->type.dtype == DT_I8 ? INT8_MIN : 0;
    for (int64_t i = 0, count = tensor_count(y); i < count; i++) {
        float steps = nearbyintf((float)sums[i] * ((float)x_scale[i] * (float)w_scale[i] / y_scale));
        double saturated = fmin(fmax(steps + zero, low), low + UINT8_MAX);
        if (saturated != steps + zero && call->node->op == OP_QUANTIZED_MAT_MUL && y->type.dtype == DT_I8)
            return FAIL(call->err, GOPT_UNSUPPORTED,
                        "a result is beyond i8, where ONNX 1.20's tests wrap around and runtimes saturate");
        tensor_set_int(y, i, (int64_t)saturated);
    }
    return GOPT_OK;
}

Status ref_quantized_product(Call *call)
{
    Node product = plain_product(call->node);
    const Tensor *factors[] = {less_zero_point(call, QUANTIZED_X, QUANTIZED_X_ZERO),
                               less_zero_point(call, QUANTIZED_W, QUANTIZED_W_ZERO)};
    Tensor *y = call->out[0], *exact;
    TRY(reference_evaluate(&product, factors, &exact, call->scratch, call->err));

    bool scaled = call_operand(call, QUANTIZED_Y_ZERO);
    Tensor *sums = scaled ? tensor_new(call->scratch, type_shaped(DT_I32, y->type.rank, y->type.dims)) : y;
    const double *bias = spread(call, QUANTIZED_BIAS, &y->type);
    for (int64_t i = 0, count = tensor_count(y); i < count; i++)
        tensor_set_int(sums, i, (int64_t)(tensor_float(exact, i) + bias[i]));
    return scaled ? requantize(call, sums->data) : GOPT_OK;
}

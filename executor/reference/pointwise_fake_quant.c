/* Simulated quantization. The arithmetic is in float, as TensorFlow's is, since that decides the ties. */
#include "executor/reference/lanes.h"

#include <float.h>
#include <math.h>

/* A NaN passes. */
static float clamped(float x, float low, float high)
{
    return x < low ? low : x > high ? high : x;
}

static float to_shifted_level(float x, float low, float high, float first, float last, bool divides)
{
    if (low == 0 && high == 0)
        return 0;
    float step = (high - low) / (last - first), per_unit = (last - first) / (high - low);
    float zero = roundf(clamped(first - low / step, first, last));
    float bottom = (first - zero) * step, top = (last - zero) * step;
    float above = clamped(x, bottom, top) - bottom;
    return floorf((divides ? above / step : above * per_unit) - (zero - first) + 0.5F) * step;
}

Status ref_fake_quant(Call *call)
{
    const Tensor *x = call->in[0], *low = call->in[1], *high = call->in[2];
    if (x->type.dtype != DT_F32)
        return refuse_dtype(call, x->type.dtype);
    float first = attr_int(call->node, "narrow") != 0,
          last = ldexpf(1, (int)attr_int(call->node, "bits")) - 1;
    bool divides = call->node->op == OP_FAKE_QUANT && attr_int(call->node, "divides");
    const float *in = x->data;
    float *out = call->out[0]->data;
    for (int64_t i = 0, count = tensor_count(x), channels = tensor_count(low); i < count; i++)
        out[i] = to_shifted_level(in[i], (float)tensor_float(low, i % channels),
                                  (float)tensor_float(high, i % channels), first, last, divides);
    return GOPT_OK;
}

typedef struct {
    float low, high, step, per_unit;
} Scale;

/* The largest step at which both bounds have a level; the other bound moves out to the last one. */
static Scale scale_for(const Node *node, float low, float high)
{
    bool is_signed = attr_int(node, "signed");
    double levels = ldexp(1, (int)attr_int(node, "bits") - is_signed);
    float first = is_signed ? (float)((attr_int(node, "narrow") != 0) - levels) : 0,
          last = (float)(levels - 1);
    float by_low = first * low > 0 ? first / low : FLT_MAX, by_high = last * high > 0 ? last / high : FLT_MAX;
    if (by_low < by_high)
        return (Scale){low, last * (low / first), low / first, by_low};
    return (Scale){first * (high / last), high, high / last, by_high};
}

static Scale *find_scales(Call *call, Fold fold)
{
    Scale *scales = NEW_ARRAY(call->scratch, Scale, fold.size);
    const float *in = call->in[0]->data;
    bool given = attr_int(call->node, "range_given");
    for (int64_t channel = 0; channel < fold.size; channel++) {
        float low = given ? (float)tensor_float(call->in[1], channel) : INFINITY;
        float high = given ? (float)tensor_float(call->in[2], channel) : -INFINITY;
        for (int64_t line = 0; !given && line < fold.outer * fold.inner; line++) {
            low = fminf(low, in[line_start(fold, line) + channel * fold.inner]);
            high = fmaxf(high, in[line_start(fold, line) + channel * fold.inner]);
        }
        scales[channel] = scale_for(call->node, low, high);
    }
    return scales;
}

Status ref_fake_quant_scaled(Call *call)
{
    const Tensor *x = call->in[0];
    if (x->type.dtype != DT_F32)
        return refuse_dtype(call, x->type.dtype);
    if (tensor_count(x) == 0)
        return GOPT_OK;
    int axis = (int)attr_int(call->node, "axis");
    Fold fold = axis < 0 ? (Fold){1, 1, tensor_count(x)} : fold_axes(&x->type, axis, axis + 1);
    const Scale *scales = find_scales(call, fold);
    bool clamps = attr_int(call->node, "range_given"), half_up = attr_is(call->node, "rounding", "half_up");
    const float *in = x->data;
    float *out = call->out[0]->data;
    for (int64_t i = 0, count = tensor_count(x); i < count; i++) {
        Scale scale = scales[i / fold.inner % fold.size];
        float level = (clamps ? clamped(in[i], scale.low, scale.high) : in[i]) * scale.per_unit;
        out[i] = (half_up ? floorf(level + 0.5F) : nearbyintf(level)) * scale.step;
    }
    return GOPT_OK;
}

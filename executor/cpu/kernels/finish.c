#include "executor/cpu/kernels/finish.h"

Status finish_of(Finish *finish, const Call *call, int64_t product_count)
{
    Epilogue epilogue = epilogue_of(call->node);
    const Tensor *bias = call_operand(call, BIAS_SLOT),
                 *residual = call_operand(call, epilogue.residual_slot);
    if (tensor_count(call->out[0]) != product_count || (residual && tensor_count(residual) != product_count))
        return DECLINED;
    *finish = FINISH_NOTHING;
    finish->bias = bias ? bias->data : NULL;
    *(epilogue.residual_last ? &finish->late_residual : &finish->residual) = residual ? residual->data : NULL;

    Step step = epilogue.activation;
    if (step.op == OP_RELU || step.op == OP_RELU6)
        step = (Step){OP_CLIP, .q = step.op == OP_RELU ? INFINITY : 6};
    if (step.op == OP_CLIP) {
        finish->low = (float)step.p;
        finish->high = (float)step.q;
    } else {
        finish->activation = step;
    }
    return GOPT_OK;
}

static void add_span(float *y, const float *addend, int64_t count)
{
    for (int64_t i = 0; i < count; i += LANES)
        vec_store_some(y + i, vec_load_some(y + i, count - i) + vec_load_some(addend + i, count - i),
                       count - i);
}

void finish_span(const Finish *finish, float *y, int64_t first, int64_t count)
{
    if (finish->activation.op != OP_IDENTITY)
        activate_floats(&finish->activation, y + first, count);
    if (finish->late_residual)
        add_span(y + first, finish->late_residual + first, count);
}

void finish_apart(const Finish *finish, Tensor *y)
{
    enum { SPAN = 2048 };
    float *data = y->data;
    int64_t total = tensor_count(y);
    bool clamps = finish->low > -INFINITY || finish->high < INFINITY;
    if (!clamps && !finish->residual && !finish_has_rest(finish))
        return;
#pragma omp parallel for
    for (int64_t first = 0; first < total; first += SPAN) {
        int64_t count = total - first < SPAN ? total - first : SPAN;
        if (finish->residual)
            add_span(data + first, finish->residual + first, count);
        if (clamps)
            activate_floats(&(Step){OP_CLIP, .p = finish->low, .q = finish->high}, data + first, count);
        finish_span(finish, data, first, count);
    }
}

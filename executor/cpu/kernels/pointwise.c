#include "executor/cpu/kernels/functions.h"
#include "executor/cpu/kernels/kernels.h"
#include "executor/cpu/loops.h"

typedef struct {
    float p, q;
} Parameters;

#define UNARY_ROW(name, formula)                                                                             \
    static void name(const Stream *streams, int64_t count, const void *context)                              \
    {                                                                                                        \
        float p = ((const Parameters *)context)->p, q = ((const Parameters *)context)->q;                    \
        float *ys = streams[0].at, *xs = streams[1].at;                                                      \
        (void)p, (void)q;                                                                                    \
        _Pragma("omp simd") for (int64_t i = 0; i < count; i++)                                              \
        {                                                                                                    \
            float x = xs[i];                                                                                 \
            ys[i] = formula;                                                                                 \
        }                                                                                                    \
    }

#define BINARY_LOOP(a_step, b_step, formula)                                                                 \
    _Pragma("omp simd") for (int64_t i = 0; i < count; i++)                                                  \
    {                                                                                                        \
        float a = as[i * (a_step)], b = bs[i * (b_step)];                                                    \
        ys[i] = formula;                                                                                     \
    }

/* Along a row of a broadcast an operand either advances or stands still. */
#define BINARY_ROW(name, formula)                                                                            \
    static void name(const Stream *streams, int64_t count, const void *context)                              \
    {                                                                                                        \
        float *ys = streams[0].at, *as = streams[1].at, *bs = streams[2].at;                                 \
        (void)context;                                                                                       \
        if (streams[1].step == 0) {                                                                          \
            BINARY_LOOP(0, 1, formula)                                                                       \
        } else if (streams[2].step == 0) {                                                                   \
            BINARY_LOOP(1, 0, formula)                                                                       \
        } else {                                                                                             \
            BINARY_LOOP(1, 1, formula)                                                                       \
        }                                                                                                    \
    }

#define UNARY(id, p_name, q_name, formula) UNARY_ROW(row_##id, formula)
#define BINARY(id, formula) BINARY_ROW(row_##id, formula)
#include "executor/cpu/kernels/pointwise.def"

UNARY_ROW(row_clip, clamp(x, p, q))
UNARY_ROW(row_tanh_gelu, fast_sigmoid(1.5957691216f * (x + 0.044715f * x * x * x)) * x)

static const struct {
    RowFunction *row;
    const char *p_name, *q_name;
} formulas[OP_COUNT] = {
#define UNARY(id, p_name, q_name, formula) [OP_##id] = {row_##id, p_name, q_name},
#define BINARY(id, formula) [OP_##id] = {row_##id},
#include "executor/cpu/kernels/pointwise.def"
};

void activate_floats(const Step *step, float *y, int64_t count)
{
    RowFunction *row = step->op == OP_CLIP                   ? row_clip
                       : step->op == OP_GELU && step->p != 0 ? row_tanh_gelu
                                                             : formulas[step->op].row;
    row((Stream[]){{y, 1}, {y, 1}}, count, &(Parameters){(float)step->p, (float)step->q});
}

static Status map_floats(Call *call, RowFunction *row, Parameters parameters)
{
    Tensor *y = call->out[0];
    Loops loops = {0};
    loops_add_broadcast(&loops, y, &y->type);
    loops_add_broadcast(&loops, call->in[0], &y->type);
    loops_run(&loops, row, &parameters);
    return GOPT_OK;
}

static float parameter(const Node *node, const char *name)
{
    return *name ? (float)attr_float(node, name) : 0;
}

Status cpu_unary(Cpu *cpu, Call *call)
{
    (void)cpu;
    const Node *node = call->node;
    bool tanh_gelu = node->op == OP_GELU && attr_int(node, "approximate");
    Parameters parameters = {parameter(node, formulas[node->op].p_name),
                             parameter(node, formulas[node->op].q_name)};
    return map_floats(call, tanh_gelu ? row_tanh_gelu : formulas[node->op].row, parameters);
}

Status cpu_clip(Cpu *cpu, Call *call)
{
    (void)cpu;
    float bounds[] = {-INFINITY, INFINITY};
    for (int i = 0; i < COUNT_OF(bounds); i++) {
        const Tensor *bound = call_operand(call, 1 + i);
        if (bound && (tensor_count(bound) != 1 || isnan(tensor_float(bound, 0))))
            return DECLINED;
        bounds[i] = bound ? (float)tensor_float(bound, 0) : bounds[i];
    }
    return map_floats(call, row_clip, (Parameters){bounds[0], bounds[1]});
}

void combine_floats(Op op, const Tensor *a, const Tensor *b, Tensor *y)
{
    Loops loops = {0};
    loops_add_broadcast(&loops, y, &y->type);
    loops_add_broadcast(&loops, a, &y->type);
    loops_add_broadcast(&loops, b, &y->type);
    loops_run(&loops, formulas[op].row, NULL);
}

Status cpu_binary(Cpu *cpu, Call *call)
{
    (void)cpu;
    if (call->node->operands.count != 2)
        return DECLINED;
    combine_floats(call->node->op, call->in[0], call->in[1], call->out[0]);
    return GOPT_OK;
}

Tensor per_channel(const Node *node, const Type *image, const void *vector)
{
    int axis = node_is_channels_last(node) || image->rank < 2 ? image->rank - 1 : 1;
    Tensor tensor = {*image, (void *)vector};
    for (int other = 0; other < image->rank; other++)
        tensor.type.dims[other] = other == axis ? image->dims[axis] : 1;
    return tensor;
}

Status cpu_bias_add(Cpu *cpu, Call *call)
{
    (void)cpu;
    Tensor bias = per_channel(call->node, &call->in[0]->type, call->in[1]->data);
    if (tensor_count(&bias) != tensor_count(call->in[1]))
        return DECLINED;
    combine_floats(OP_ADD, call->in[0], &bias, call->out[0]);
    return GOPT_OK;
}

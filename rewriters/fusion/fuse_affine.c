#include "rewriters/fusion/fuse_affine.h"

#include "graph/edit.h"
#include "graph/shapes/layers.h"
#include "rewriters/fusion/fuse_rules.h"

#include <float.h>
#include <math.h>

/* Cancellation magnifies rounding errors; by `most_swing`, they stay within the verifier's tolerance. */
static const struct {
    double least_normal, largest, most_swing;
} limits[DT_COUNT] = {
    [DT_F16] = {0x1p-14, 65504, 8},
    [DT_BF16] = {FLT_MIN, 0x1.fep127, 8},
    [DT_F32] = {FLT_MIN, FLT_MAX, 512},
    [DT_F64] = {DBL_MIN, DBL_MAX, 0x1p20},
};

bool is_finite_in(DType dtype, double number)
{
    return fabs(number) <= limits[dtype].largest;
}

bool vanishes_in(DType dtype, double number)
{
    return number != 0 && fabs(number) < limits[dtype].least_normal;
}

Tensor *tensor_of_floats(Arena *arena, Type type, const double *numbers)
{
    Tensor *tensor = tensor_new(arena, type);
    for (int64_t i = 0, count = tensor_count(tensor); i < count; i++)
        tensor_set_float(tensor, i, numbers[i]);
    return tensor;
}

/* The constant must vary along one axis at most, and must not enlarge the data. */
static bool find_axis(Step *step, const Type *data, const Type *constant)
{
    if (constant->rank > 0 && constant->rank > data->rank)
        return false;
    for (int i = 0; i < constant->rank; i++) {
        int axis = i + data->rank - constant->rank;
        if (constant->dims[i] == 1)
            continue;
        if (step->axis != ALL_CHANNELS || constant->dims[i] != data->dims[axis])
            return false;
        step->axis = axis;
    }
    return true;
}

bool step_read(Step *step, Node *node)
{
    Op op = node->op;
    *step = (Step){node, .axis = ALL_CHANNELS};
    step->scales = op == OP_MUL || op == OP_DIV || op == OP_NEG || op == OP_BATCH_NORM;
    step->shifts = op == OP_ADD || op == OP_SUB || op == OP_BIAS_ADD || op == OP_BATCH_NORM;
    if (!step->scales && !step->shifts)
        return false;
    step->slot = (op == OP_MUL || op == OP_ADD || op == OP_SUB) && node_operand(node, 0)->fact.constant;
    step->scales |= op == OP_SUB && step->slot == 1;

    const Type *data = &step_input(step)->fact.type;
    for (int slot = 0; slot < node->operands.count; slot++)
        if (slot != step->slot && !is_free_constant(node_operand(node, slot)))
            return false;
    if (!dtype_is_float(data->dtype) || value_is_reference(step_input(step)))
        return false;
    if (!op_is(op, BY_LAYOUT))
        return op == OP_NEG || find_axis(step, data, &node_operand(node, !step->slot)->fact.type);
    if (data->rank < 2 || (op == OP_BATCH_NORM && attr_int(node, "training")))
        return false;
    step->axis = channel_axis_of(node, data->rank);
    return data->dims[step->axis] == tensor_count(node_operand(node, 1)->fact.constant);
}

typedef struct {
    double scale, shift;
} Line;

static double parameter(const Step *step, int slot, int64_t channel)
{
    const Tensor *tensor = node_operand(step->node, slot)->fact.constant;
    return tensor_float(tensor, channel % tensor_count(tensor));
}

static Line step_line(const Step *step, int64_t channel)
{
    if (step->node->op == OP_NEG)
        return (Line){-1, 0};
    double constant = parameter(step, !step->slot, channel);
    switch (step->node->op) {
    case OP_MUL: return (Line){constant, 0};
    case OP_DIV: return (Line){1 / constant, 0};
    case OP_SUB: return step->slot == 0 ? (Line){1, -constant} : (Line){-1, constant};
    case OP_BATCH_NORM: {
        double scale = constant / sqrt(parameter(step, 4, channel) + attr_float(step->node, "epsilon"));
        return (Line){scale, parameter(step, 2, channel) - parameter(step, 3, channel) * scale};
    }
    default: return (Line){1, constant};
    }
}

Affine affine_identity(Arena *arena, int64_t channels)
{
    double *numbers = NEW_ARRAY(arena, double, 3 * channels);
    for (int64_t channel = 0; channel < channels; channel++)
        numbers[channel] = 1;
    return (Affine){channels, numbers, numbers + channels, numbers + 2 * channels};
}

void affine_append(Affine *affine, const Step *step)
{
    affine->scales |= step->scales;
    affine->shifts |= step->shifts;
    for (int64_t channel = 0; channel < affine->channels; channel++) {
        Line line = step_line(step, channel);
        affine->scale[channel] *= line.scale;
        affine->shift[channel] = affine->shift[channel] * line.scale + line.shift;
        affine->swing[channel] = affine->swing[channel] * fabs(line.scale) + fabs(line.shift);
    }
}

const char *affine_flaw(const Affine *affine, DType dtype, bool first)
{
    for (int64_t channel = 0; channel < affine->channels; channel++) {
        double shift = fabs(affine->shift[channel]);
        if (!is_finite_in(dtype, affine->scale[channel]) || !is_finite_in(dtype, shift))
            return "a scale or a shift would not be finite";
        if (affine->swing[channel] > limits[dtype].most_swing * (first ? 1 : fmax(shift, 1)))
            return "a large shift would round differently";
    }
    return NULL;
}

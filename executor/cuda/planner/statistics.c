/* Reductions, and the ops that scale by what they reduce to: each is a fold or two, and then a formula. */
#include "executor/cuda/planner/planner.h"
#include "graph/shapes/reduction.h"

static const Array none;

static Type collapsed(Type type, int first, int end)
{
    for (int axis = first; axis < end; axis++)
        type.dims[axis] = 1;
    return type;
}

static Array folded(Planner *planner, FoldOp op, bool mean, Type kept, Array x, Array centers)
{
    Array result = temporary_array(planner, ELEMENT_F32, kept);
    add_fold(planner, op, mean, result, x, centers);
    return result;
}

static void fold_to_result(Planner *planner, FoldOp op, bool mean, Type kept)
{
    add_fold(planner, op, mean, reshaped(result_array(planner, 0), kept), operand_array(planner, 0), none);
}

static FoldOp fold_of(Op op)
{
    switch (op) {
    case OP_REDUCE_PROD: return FOLD_PRODUCT;
    case OP_REDUCE_MAX: return FOLD_LARGEST;
    case OP_REDUCE_MIN: return FOLD_SMALLEST;
    case OP_REDUCE_L1: return FOLD_MAGNITUDES;
    case OP_REDUCE_L2:
    case OP_REDUCE_SUM_SQUARE: return FOLD_SQUARED;
    default: return FOLD_TOTAL;
    }
}

void plan_reduce(Planner *planner)
{
    const Node *node = planner->node;
    const Tensor *axes = call_operand(planner->call, 1);
    Type kept = reduced_in_place(node, &planner->call->in[0]->type, axes ? &(Fact){axes->type, axes} : NULL);
    fold_to_result(planner, fold_of(node->op), node->op == OP_REDUCE_MEAN, kept);
    if (node->op != OP_REDUCE_L2)
        return;
    Formula root = {planner};
    formula_apply(&root, STEP_SQRT, formula_read(&root, result_array(planner, 0)), 0);
    add_formula(&root, result_array(planner, 0));
}

void plan_global_pool(Planner *planner)
{
    bool mean = attr_is(planner->node, "kind", "average");
    if (mean || attr_is(planner->node, "kind", "max"))
        fold_to_result(planner, mean ? FOLD_TOTAL : FOLD_LARGEST, mean, planner->call->out[0]->type);
}

void plan_bias_add_grad(Planner *planner)
{
    fold_to_result(planner, FOLD_TOTAL, false,
                   per_channel(planner->node, &planner->call->in[0]->type, NULL).type);
}

void plan_softmax(Planner *planner)
{
    Array x = operand_array(planner, 0);
    int axis = axis_in(planner->call->in[1], 0, x.type.rank);
    Type kept = collapsed(x.type, axis, attr_int(planner->node, "trailing") ? x.type.rank : axis + 1);
    Array largest = folded(planner, FOLD_LARGEST, false, kept, x, none);
    Array sums = folded(planner, FOLD_EXPONENTIALS, false, kept, x, largest);
    Formula formula = {planner};
    int shifted = formula_with(&formula, formula_read(&formula, x), STEP_SUB, largest);
    if (planner->node->op == OP_SOFTMAX)
        formula_with(&formula, formula_apply(&formula, STEP_EXP, shifted, 0), STEP_DIV, sums);
    else
        formula_apply(&formula, STEP_SUB, shifted,
                      formula_apply(&formula, STEP_LOG, formula_read(&formula, sums), 0));
    add_formula(&formula, result_array(planner, 0));
}

/* All broadcast to `x`. The means and the bias may be absent. */
typedef struct {
    Array x, means, variances, scale, bias;
} Standardizing;

static int inverse_deviation(Formula *formula, Array variances)
{
    int epsilon = formula_constant(formula, attr_float(formula->planner->node, "epsilon"));
    return formula_apply(formula, STEP_RSQRT, formula_with(formula, epsilon, STEP_ADD, variances), 0);
}

static void standardize(Planner *planner, const Standardizing *parts)
{
    Formula formula = {planner};
    int value = formula_with(&formula, formula_read(&formula, parts->x), STEP_SUB, parts->means);
    value = formula_apply(&formula, STEP_MUL, value, inverse_deviation(&formula, parts->variances));
    formula_with(&formula, formula_with(&formula, value, STEP_MUL, parts->scale), STEP_ADD, parts->bias);
    add_formula(&formula, reshaped(result_array(planner, 0), parts->x.type));
}

/* The mean comes off before the squares are taken, so that a large one costs no precision. */
static void measure(Planner *planner, Standardizing *parts, Type kept)
{
    if (planner->node->op != OP_RMS_NORM)
        parts->means = folded(planner, FOLD_TOTAL, true, kept, parts->x, none);
    parts->variances = folded(planner, FOLD_SQUARED, true, kept, parts->x, parts->means);
}

void plan_batch_norm(Planner *planner)
{
    enum { SCALE = 1, BIAS, MEAN, VARIANCE, RESERVE };
    Array operands[RESERVE] = {operand_array(planner, 0)};
    for (int slot = SCALE; slot <= VARIANCE; slot++)
        operands[slot] = along_channels(planner, operand_array(planner, slot), &operands[0].type);
    planner->declined |= attr_int(planner->node, "training") != 0;
    standardize(planner, &(Standardizing){operands[0], operands[MEAN], operands[VARIANCE], operands[SCALE],
                                          operands[BIAS]});
    /* The further results are the mean and the variance, twice, and a zero. */
    for (int port = 1; port < planner->node->results.count; port++) {
        Formula formula = {planner};
        if (port == RESERVE)
            formula_constant(&formula, 0);
        else
            formula_read(&formula, operand_array(planner, port % 2 ? MEAN : VARIANCE));
        add_formula(&formula, result_array(planner, port));
    }
}

/* RMSNorm too. */
void plan_layer_norm(Planner *planner)
{
    Standardizing parts = {operand_array(planner, 0), .scale = operand_array(planner, 2),
                           .bias = operand_array(planner, 3)};
    int rank = parts.x.type.rank;
    planner->declined |= planner->node->results.count > 1;
    measure(planner, &parts, collapsed(parts.x.type, axis_in(planner->call->in[1], 0, rank), rank));
    standardize(planner, &parts);
}

static Type grouped(bool channels_last, Dim batch, Dim groups, Dim members, Dim area)
{
    return channels_last ? TYPE_OF(DT_F32, batch, area, groups, members)
                         : TYPE_OF(DT_F32, batch, groups, members, area);
}

/* InstanceNorm too. */
void plan_group_norm(Planner *planner)
{
    const Node *node = planner->node;
    Array x = operand_array(planner, 0), scale = operand_array(planner, 1), bias = operand_array(planner, 2);
    if (x.type.rank < 3)
        return;
    bool last = node_is_channels_last(node);
    Dim batch = x.type.dims[0], channels = x.type.dims[last ? x.type.rank - 1 : 1];
    Dim groups = node->op == OP_GROUP_NORM ? attr_int(node, "groups") : channels;
    Standardizing parts = {
        reshaped(x, grouped(last, batch, groups, channels / groups, type_count(&x.type) / batch / channels)),
        .scale = reshaped(scale, grouped(last, 1, groups, type_count(&scale.type) / groups, 1)),
        .bias = reshaped(bias, grouped(last, 1, groups, type_count(&bias.type) / groups, 1))};
    measure(planner, &parts, grouped(last, batch, groups, 1, 1));
    standardize(planner, &parts);
}

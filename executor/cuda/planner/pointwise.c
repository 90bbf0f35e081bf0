/* Pointwise ops, chains of them, and what follows a convolution or a product. */
#include "graph/shapes/pointwise.h"
#include "executor/cuda/planner/planner.h"

#include <math.h>

static const struct {
    StepKind kind;
    int operands; /* 0 for an op that is no step */
    const char *p, *q;
} steps[OP_COUNT] = {
#define STEP(id, operands, p, q, formula) [OP_##id] = {STEP_##id, operands, p, q},
#include "executor/cuda/kernels/steps.def"
};

int formula_step(Formula *formula, const Step *step, int a, int b)
{
    formula->planner->declined |= steps[step->op].operands == 0;
    return formula_add(formula, (MapStep){steps[step->op].kind, {a, b}, (float)step->p, (float)step->q});
}

/* Operand `slot` is then value number `slot`. */
static Formula read_operands(Planner *planner)
{
    Formula formula = {planner};
    int rank = planner->call->out[0]->type.rank;
    for (int slot = 0; slot < planner->node->operands.count; slot++) {
        Array operand = operand_array(planner, slot);
        planner->declined |= !is_present(operand);
        formula_read(&formula, reshaped(operand, broadcast_form(planner->node, &operand.type, rank)));
    }
    return formula;
}

/* For an op that takes any number of operands, two at a time. */
static void plan_in_pairs(Planner *planner, StepKind kind)
{
    Formula formula = read_operands(planner);
    for (int value = 0, slot = 1; slot < formula.read_count; slot++)
        value = formula_apply(&formula, kind, value, slot);
    add_formula(&formula, result_array(planner, 0));
}

void plan_add_n(Planner *planner)
{
    plan_in_pairs(planner, STEP_ADD);
}

void plan_step(Planner *planner)
{
    const Node *node = planner->node;
    Op op = node->op;
    if (op == OP_MAX || op == OP_MIN) {
        plan_in_pairs(planner, steps[op].kind);
        return;
    }
    Formula formula = read_operands(planner);
    MapStep step = {steps[op].kind, .p = steps[op].p ? (float)attr_float(node, steps[op].p) : 0,
                    .q = steps[op].q ? (float)attr_float(node, steps[op].q) : 0};
    for (int i = 0; i < steps[op].operands; i++)
        step.operands[i] = i;
    formula_add(&formula, step);
    add_formula(&formula, result_array(planner, 0));
}

void plan_chain(Planner *planner)
{
    Chain chain = {0};
    planner->declined |= !chain_of(planner->node, &chain);
    Formula formula = read_operands(planner);
    for (const Step *step = chain.steps; !planner->declined && step < chain.steps + chain.step_count; step++)
        formula_step(&formula, step, step->operands[0], step->operands[1]);
    add_formula(&formula, result_array(planner, 0));
}

static double clip_bound(Planner *planner, int slot, double otherwise)
{
    const Tensor *given = call_operand(planner->call, slot);
    double bound = !given ? otherwise : tensor_count(given) == 1 ? tensor_float(given, 0) : NAN;
    planner->declined |= isnan(bound) != 0;
    return bound;
}

void plan_clip(Planner *planner)
{
    Step clip = {OP_CLIP, .p = clip_bound(planner, 1, -INFINITY), .q = clip_bound(planner, 2, INFINITY)};
    Formula formula = {planner};
    formula_step(&formula, &clip, formula_read(&formula, operand_array(planner, 0)), 0);
    add_formula(&formula, result_array(planner, 0));
}

Array along_channels(Planner *planner, Array vector, const Type *image)
{
    Type type = per_channel(planner->node, image, NULL).type;
    planner->declined |= is_present(vector) && type_count(&vector.type) != type_count(&type);
    return reshaped(vector, type);
}

void plan_bias_add(Planner *planner)
{
    Array x = operand_array(planner, 0);
    Formula formula = {planner};
    formula_with(&formula, formula_read(&formula, x), STEP_ADD,
                 along_channels(planner, operand_array(planner, 1), &x.type));
    add_formula(&formula, result_array(planner, 0));
}

void add_epilogue(Planner *planner, Array product, Array bias)
{
    Epilogue epilogue = epilogue_of(planner->node);
    Array residual = operand_array(planner, epilogue.residual_slot);
    Formula formula = {planner};
    int value = formula_with(&formula, formula_read(&formula, product), STEP_ADD, bias);
    if (!epilogue.residual_last)
        value = formula_with(&formula, value, STEP_ADD, residual);
    if (epilogue.activation.op != OP_IDENTITY)
        value = formula_step(&formula, &epilogue.activation, value, 0);
    if (epilogue.residual_last)
        formula_with(&formula, value, STEP_ADD, residual);
    if (formula.step_count > 1 || product.place.kind != IN_RESULT)
        add_formula(&formula, result_array(planner, 0));
}

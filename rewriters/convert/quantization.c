/* Quantization as arithmetic, in the order of operations that decides its ties. */
#include "rewriters/convert/expansions.h"

#include "graph/shapes/quantized.h"

#include <math.h>

/* A scale or a zero point, made to broadcast against `x`. NULL, with a reason, if that cannot be told. */
static Value *emit_parameter(Rewriter *rewriter, int slot, DType dtype)
{
    Value *x = root_operand(rewriter, 0), *parameter = root_operand(rewriter, slot);
    if (!parameter)
        return emit_scalar(rewriter, dtype, 0);
    parameter = emit_cast(rewriter, parameter, dtype);
    if (type_count(&parameter->fact.type) == 1)
        return emit_single(rewriter, parameter);
    int axis = known_sole_axis(root_operand(rewriter, 3), rank_of(x));
    int64_t block = attr_int(rewriter->root, "block");
    if (axis < 0)
        return decline(rewriter, FED_OPERAND), NULL;
    if (block == 0)
        return emit_along(rewriter, parameter, axis, rank_of(x));
    Value *blocks =
        EMIT(rewriter, OP_DIV, emit_count_to(rewriter, emit_size(rewriter, x, axis)), INT(rewriter, block));
    return emit_gathered(rewriter, parameter, blocks, axis);
}

/* Whole numbers in f32, plus the zero point, into the range of a narrow integer type. NaN goes lowest. */
static Value *emit_saturated(Rewriter *rewriter, Value *steps, Value *zero, DType dtype)
{
    double span = ldexp(1, 8 * (int)dtype_size(dtype)), low = dtype_is_unsigned(dtype) ? 0 : -span / 2;
    Value *level = FORMULA(rewriter, "Where(Greater(s=Add(x, zero), low), Min(s, high), low)", {"x", steps},
                           {"zero", zero}, {"low", emit_like(rewriter, steps, low)},
                           {"high", emit_like(rewriter, steps, low + span - 1)});
    return emit_cast(rewriter, level, dtype);
}

Verdict expand_quantize(Rewriter *rewriter)
{
    DType precision = dtype_of(root_operand(rewriter, 1)), dtype = dtype_of(root_result(rewriter));
    if (!dtype_is_integer(dtype) || dtype_size(dtype) > 2)
        return NO_MATCH;
    Value *scale = emit_parameter(rewriter, 1, precision), *zero = emit_parameter(rewriter, 2, DT_F32);
    if (!scale || !zero)
        return DECLINED;
    Value *quotient =
        EMIT(rewriter, OP_DIV, emit_cast(rewriter, root_operand(rewriter, 0), precision), scale);
    return replace_root(
        rewriter, emit_saturated(rewriter, EMIT(rewriter, OP_ROUND, emit_cast(rewriter, quotient, DT_F32)),
                                 zero, dtype));
}

Verdict expand_dequantize(Rewriter *rewriter)
{
    if (!dtype_is_integer(dtype_of(root_operand(rewriter, 0))))
        return NO_MATCH;
    Value *scale = emit_parameter(rewriter, 1, DT_F32), *zero = emit_parameter(rewriter, 2, DT_F32);
    if (!scale || !zero)
        return DECLINED;
    Value *y = FORMULA(rewriter, "Mul(Sub(x, zero), scale)",
                       {"x", emit_cast(rewriter, root_operand(rewriter, 0), DT_F32)}, {"zero", zero},
                       {"scale", scale});
    return replace_root(rewriter, emit_cast(rewriter, y, dtype_of(root_result(rewriter))));
}

Verdict expand_dynamic_quantize(Rewriter *rewriter)
{
    Value *x = FORMULA(rewriter, "Where(IsNaN(x), 0, x)", {0}); /* the range is that of the numbers */
    unsigned all = axis_range(0, rank_of(x));
    Value *low = FORMULA(rewriter, "Min(x, 0)", {"x", emit_reduced(rewriter, OP_REDUCE_MIN, x, all, false)});
    Value *scale = FORMULA(rewriter, "Where(Equal(span=Sub(Max(x, 0), low), 0), 1, Div(span, 255))",
                           {"x", emit_reduced(rewriter, OP_REDUCE_MAX, x, all, false)}, {"low", low});
    Value *zero = FORMULA(rewriter, "Round(Min(Div(Neg(x), scale), 255))", {"x", low}, {"scale", scale});
    Value *narrow_zero = emit_cast(rewriter, zero, DT_U8),
          *steps = FORMULA(rewriter, "Round(Div(x, scale))", {"scale", scale});
    return replace_results(rewriter,
                           (Value *[]){emit_saturated(rewriter, steps, zero, DT_U8), scale, narrow_zero});
}

static Value *emit_product_parameter(Rewriter *rewriter, int slot, int rank, DType dtype)
{
    Value *parameter = root_operand(rewriter, slot);
    if (!parameter)
        return emit_scalar(rewriter, dtype, 0);
    Type form = parameter_form(rewriter->root, slot, &parameter->fact.type, rank);
    return EMIT(rewriter, OP_RESHAPE, emit_cast(rewriter, parameter, dtype),
                literal_ints(rewriter->graph, form.rank, form.dims));
}

static Value *emit_less_zero_point(Rewriter *rewriter, int slot, int zero_slot)
{
    Value *x = emit_cast(rewriter, root_operand(rewriter, slot), DT_F64);
    return EMIT(rewriter, OP_SUB, x, emit_product_parameter(rewriter, zero_slot, rank_of(x), DT_F64));
}

/* f64 holds the sums exactly. */
Verdict expand_quantized_product(Rewriter *rewriter)
{
    const Node *root = rewriter->root;
    for (int slot = QUANTIZED_X_ZERO; slot < root->operands.count; slot++)
        if (node_operand(root, slot) && type_count(&node_operand(root, slot)->fact.type) < 0)
            return decline(rewriter, UNKNOWN_SIZE);
    Value *x = emit_less_zero_point(rewriter, QUANTIZED_X, QUANTIZED_X_ZERO);
    Value *w = emit_less_zero_point(rewriter, QUANTIZED_W, QUANTIZED_W_ZERO);
    Node *product = build_like(rewriter, root, 2, (Value *[]){x, w});
    product->op = root->op == OP_QUANTIZED_CONV ? OP_CONV : OP_MAT_MUL;
    Value *sums = built(product);
    int rank = rank_of(sums);
    if (node_operand(root, QUANTIZED_BIAS))
        sums = EMIT(rewriter, OP_ADD, sums, emit_product_parameter(rewriter, QUANTIZED_BIAS, rank, DT_F64));
    if (!node_operand(root, QUANTIZED_Y_ZERO))
        return replace_root(rewriter, emit_cast(rewriter, sums, DT_I32));
    Value *steps = FORMULA(rewriter, "Round(Mul(x, Div(Mul(of_x, of_w), of_y)))",
                           {"x", emit_cast(rewriter, sums, DT_F32)},
                           {"of_x", emit_product_parameter(rewriter, QUANTIZED_X_SCALE, rank, DT_F32)},
                           {"of_w", emit_product_parameter(rewriter, QUANTIZED_W_SCALE, rank, DT_F32)},
                           {"of_y", emit_product_parameter(rewriter, QUANTIZED_Y_SCALE, rank, DT_F32)});
    Value *zero = emit_product_parameter(rewriter, QUANTIZED_Y_ZERO, rank, DT_F32);
    return replace_root(rewriter, emit_saturated(rewriter, steps, zero, dtype_of(root_result(rewriter))));
}

Verdict expand_fake_quant(Rewriter *rewriter)
{
    const Node *root = rewriter->root;
    Value *first = emit_scalar(rewriter, DT_F32, attr_int(root, "narrow") != 0);
    Value *last = emit_scalar(rewriter, DT_F32, ldexp(1, (int)attr_int(root, "bits")) - 1);
    Value *levels = EMIT(rewriter, OP_SUB, last, first), *span = FORMULA(rewriter, "Sub(high, low)", {0});
    Value *step = EMIT(rewriter, OP_DIV, span, levels);
    Value *zero = FORMULA(rewriter, "Floor(Add(Min(Max(Sub(first, Div(low, step)), first), last), 0.5))",
                          {"first", first}, {"last", last}, {"step", step});
    Value *above = FORMULA(
        rewriter, "Sub(Min(Max(x, bottom=Mul(Sub(first, zero), step)), Mul(Sub(last, zero), step)), bottom)",
        {"first", first}, {"last", last}, {"step", step}, {"zero", zero});
    Value *level = attr_int(root, "divides")
                       ? EMIT(rewriter, OP_DIV, above, step)
                       : EMIT(rewriter, OP_MUL, above, EMIT(rewriter, OP_DIV, levels, span));
    return replace_root(
        rewriter,
        FORMULA(rewriter, "Where(Equal(step, 0), 0, Mul(Floor(Add(Sub(x, Sub(zero, first)), 0.5)), step))",
                {"x", level}, {"first", first}, {"step", step}, {"zero", zero}));
}

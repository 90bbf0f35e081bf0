/* Pointwise ops that need more than one formula. Activations have the spellings that TensorFlow Lite's
 * converter turns into its own ops. */
#include "rewriters/convert/expansions.h"

#include "rewriters/fusion/spell.h"

#include <math.h>

static Verdict replace_by(Rewriter *rewriter, const char *formula)
{
    return replace_root(rewriter, FORMULA(rewriter, formula, {0}));
}

static bool is_number(const Value *value, double wanted)
{
    double number;
    return value && rank_of(value) == 0 && is_scalar_constant(value, &number) && number == wanted;
}

Verdict expand_clip(Rewriter *rewriter)
{
    Value *x = root_operand(rewriter, 0), *low = root_operand(rewriter, 1), *high = root_operand(rewriter, 2);
    if (is_for_onnx(rewriter) && (!low || rank_of(low) == 0) && (!high || rank_of(high) == 0))
        return NO_MATCH;
    bool rectifies = is_number(low, 0) && dtype_is_float(dtype_of(x));
    if (rectifies && is_number(high, 6))
        return replace_root(rewriter, EMIT(rewriter, OP_RELU6, x));
    if (low)
        x = rectifies ? EMIT(rewriter, OP_RELU, x)
                      : EMIT(rewriter, OP_MAX, x, emit_cast(rewriter, low, dtype_of(x)));
    return replace_root(rewriter,
                        high ? EMIT(rewriter, OP_MIN, x, emit_cast(rewriter, high, dtype_of(x))) : x);
}

Verdict expand_hard_sigmoid(Rewriter *rewriter)
{
    const Node *root = rewriter->root;
    if ((float)attr_float(root, "alpha") == 1.0F / 6 && attr_float(root, "beta") == 0.5)
        return replace_by(rewriter, "Mul(Relu6(Add(x, 3)), 0.16666666666666666)");
    return replace_by(rewriter, "Min(Relu(Add(Mul(x, alpha), beta)), 1)");
}

Verdict expand_gelu(Rewriter *rewriter)
{
    return replace_by(
        rewriter,
        attr_int(rewriter->root, "approximate")
            ? "Mul(Mul(x, 0.5), Add(Tanh(Mul(Add(x, Mul(Mul(Square(x), x), 0.044715)), " ROOT_2_OVER_PI
              ")), 1))"
            : "Mul(Mul(x, 0.5), Add(Erf(Mul(x, 0.7071067811865476)), 1))");
}

Verdict expand_swish(Rewriter *rewriter)
{
    return replace_by(rewriter, attr_float(rewriter->root, "alpha") == 1 ? "Mul(x, Sigmoid(x))"
                                                                         : "Mul(x, Sigmoid(Mul(x, alpha)))");
}

Verdict expand_elu(Rewriter *rewriter)
{
    return replace_by(rewriter, rewriter->root->op == OP_ELU
                                    ? "Where(Less(x, 0), Mul(Elu(x), alpha), x)"
                                    : "Mul(Where(Less(x, 0), Mul(Elu(x), alpha), x), gamma)");
}

Verdict expand_is_inf(Rewriter *rewriter)
{
    bool positive = attr_int(rewriter->root, "positive"), negative = attr_int(rewriter->root, "negative");
    Value *x = root_operand(rewriter, 0);
    if (positive && negative)
        return NO_MATCH;
    return replace_root(rewriter, EMIT(rewriter, OP_EQUAL, x,
                                       emit_like(rewriter, x,
                                                 positive   ? INFINITY
                                                 : negative ? -INFINITY
                                                            : NAN)));
}

/* For the types that the runtime's kernel lacks. Each result is exact in the narrow type again. */
Verdict expand_in_wider_type(Rewriter *rewriter)
{
    const Node *root = rewriter->root;
    DType dtype = dtype_of(root_result(rewriter));
    bool is_lacking = is_for_onnx(rewriter)
                          ? dtype_is_integer(dtype) && dtype_size(dtype) == 2
                          : dtype_size(dtype) > 0 && (dtype_size(dtype) < 4 || dtype == DT_U32);
    if (!is_lacking)
        return NO_MATCH;
    Value **wide = NEW_ARRAY(rewriter->run->scratch, Value *, root->operands.count);
    EACH (use, root->operands)
        wide[(*use)->slot] = emit_cast(rewriter, (*use)->value, dtype_is_float(dtype) ? DT_F32 : DT_I64);
    return replace_root(
        rewriter, emit_cast(rewriter, built(build_like(rewriter, root, root->operands.count, wide)), dtype));
}

/* ONNX shifts only unsigned numbers, and by as much as it is told. */
Verdict expand_shift(Rewriter *rewriter)
{
    Value *by = root_operand(rewriter, 1);
    if (!dtype_is_unsigned(dtype_of(by)))
        return decline(rewriter, "ONNX shifts no signed numbers");
    by = EMIT(rewriter, OP_MIN, by, emit_like(rewriter, by, 8.0 * (double)dtype_size(dtype_of(by)) - 1));
    return replace_root(rewriter, EMIT(rewriter, rewriter->root->op, root_operand(rewriter, 0), by));
}

/* TensorFlow's AddN does not broadcast, and ONNX's Sum has no integers. */
Verdict expand_variadic(Rewriter *rewriter)
{
    const Node *root = rewriter->root;
    Value *all = root_operand(rewriter, 0);
    bool adds = root->op == OP_ADD_N || root->op == OP_MEAN_N;
    if (is_for_onnx(rewriter) ? dtype_is_float(dtype_of(all)) : !adds && root->operands.count == 2)
        return NO_MATCH;
    for (int slot = 1; slot < root->operands.count; slot++)
        all = EMIT(rewriter, adds ? OP_ADD : root->op, all, node_operand(root, slot));
    if (root->op == OP_MEAN_N)
        all = EMIT(rewriter, OP_DIV, all, emit_like(rewriter, all, root->operands.count));
    return replace_root(rewriter, all);
}

/* TensorFlow's has one type for both operands. */
Verdict expand_pow(Rewriter *rewriter)
{
    Value *base = root_operand(rewriter, 0), *exponent = root_operand(rewriter, 1);
    DType dtype = dtype_of(base),
          common = dtype_is_integer(dtype) && dtype_is_float(dtype_of(exponent)) ? DT_F64 : dtype;
    if (dtype == dtype_of(exponent))
        return NO_MATCH;
    Value *power =
        EMIT(rewriter, OP_POW, emit_cast(rewriter, base, common), emit_cast(rewriter, exponent, common));
    return replace_root(rewriter, emit_cast(rewriter, power, dtype));
}

Verdict expand_floor_div(Rewriter *rewriter)
{
    return replace_by(rewriter, dtype_is_float(dtype_of(root_result(rewriter)))
                                    ? "Floor(Div(a, b))"
                                    : "Div(Sub(a, Mod(a, b)), b)");
}

/* ONNX has only the remainder of floats. */
Verdict expand_mod(Rewriter *rewriter)
{
    if (!dtype_is_float(dtype_of(root_result(rewriter))))
        return NO_MATCH;
    return replace_by(rewriter, "Where(Less(Mul(Sign(r=Rem(a, b)), Sign(b)), 0), Add(r, b), r)");
}

Verdict expand_equality(Rewriter *rewriter)
{
    attr_unset(rewriter->root, "any_shapes");
    return NO_MATCH;
}

Verdict expand_select(Rewriter *rewriter)
{
    Value *condition = root_operand(rewriter, 0), *a = root_operand(rewriter, 1);
    if (rank_of(condition) == 1)
        condition = emit_along(rewriter, condition, 0, rank_of(a));
    return replace_root(rewriter, EMIT(rewriter, OP_WHERE, condition, a, root_operand(rewriter, 2)));
}

/* ONNX Runtime's has few types. */
Verdict expand_where(Rewriter *rewriter)
{
    DType dtype = dtype_of(root_result(rewriter));
    if (dtype == DT_BOOL)
        return replace_by(rewriter, "Or(And(condition, a), And(Not(condition), b))");
    if (!dtype_is_integer(dtype) || dtype == DT_I32 || dtype == DT_I64 || dtype == DT_U8)
        return NO_MATCH;
    Value *a = emit_cast(rewriter, root_operand(rewriter, 1), DT_I64),
          *b = emit_cast(rewriter, root_operand(rewriter, 2), DT_I64);
    return replace_root(
        rewriter, emit_cast(rewriter, EMIT(rewriter, OP_WHERE, root_operand(rewriter, 0), a, b), dtype));
}

Verdict expand_cast_like(Rewriter *rewriter)
{
    return replace_root(rewriter,
                        emit_cast(rewriter, root_operand(rewriter, 0), dtype_of(root_operand(rewriter, 1))));
}

Verdict expand_filled_like(Rewriter *rewriter)
{
    Value *x = root_operand(rewriter, 0);
    return replace_root(rewriter, EMIT(rewriter, OP_FILL, emit_shape(rewriter, x),
                                       emit_like(rewriter, x, rewriter->root->op == OP_ONES_LIKE)));
}

Verdict expand_pass_through(Rewriter *rewriter)
{
    return replace_root(rewriter, EMIT(rewriter, OP_IDENTITY, root_operand(rewriter, 0)));
}

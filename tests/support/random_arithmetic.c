/* Steps of random graphs: pointwise ops, and those that work along some axes. */
#include "support/random_builder.h"

static Item unary(Builder *b, Item x)
{
    const char *op =
        op_of(b,
              "Abs Neg Sign Floor Ceil Exp Sin Cos Tan Atan Sinh Cosh Tanh Asinh Erf Relu Sigmoid "
              "Softplus Softsign LeakyRelu Elu Selu Identity",
              "Mish HardSwish Celu ThresholdedRelu HardSigmoid Gelu Shrink Dropout",
              "Round Square Expm1 Erfc Relu6 ZerosLike OnesLike");
    return ITEM(b, x.type, "%s(%s)", b->format == FORMAT_TEXT && one_in(b, 40) ? "Swish" : op, x.name);
}

/* These stay finite between 0 and 1. */
static Item partial(Builder *b, Item x)
{
    const char *share = NODE(b, "Sigmoid(%s)", NODE(b, "Sin(%s)", x.name));
    if (spells(b, IN_TF, 0) && one_in(b, 8))
        return ITEM(b, x.type, "Betainc(%s, %s, %s)", share, share, share);
    if (one_in(b, 8))
        return ITEM(b, x.type, "Acosh(%s)", NODE(b, "Exp(%s)", share));
    if (one_in(b, 8))
        return ITEM(b, x.type, "Pow(%s, %s)", share, NODE(b, "Cos(%s)", x.name));
    return ITEM(b, x.type, "%s(%s)",
                op_of(b, "Sqrt Log Reciprocal Asin Acos Atanh", "", "Rsqrt Log1p CheckFinite"), share);
}

/* A tensor that broadcasts to `type`. */
static const char *smaller(Builder *b, Type type)
{
    if (one_in(b, 2))
        return shaped(b, type).name;
    for (int axis = 0; axis < type.rank; axis++)
        type.dims[axis] = one_in(b, 3) ? 1 : type.dims[axis];
    for (int dropped = below(b, type.rank + 1); dropped > 0; dropped--)
        type = without_axis(type, 0);
    return shaped(b, type).name;
}

static Item binary(Builder *b, Item x)
{
    const char *op = op_of(b, "Add Add Sub Mul Mul Max Min", "AddN MeanN", "SquaredDifference MulNoNan");
    const char *other = smaller(b, x.type);
    bool swap = one_in(b, 2);
    return ITEM(b, x.type, "%s(%s, %s)", op, swap ? other : x.name, swap ? x.name : other);
}

static Item quotient(Builder *b, Item x)
{
    const char *divisor = NODE(b, "Cosh(%s)", NODE(b, "Sin(%s)", smaller(b, x.type)));
    const char *op = op_of(b, "Div", "PRelu Rem", "FloorDiv DivNoNan Mod Atan2 Xdivy Xlogy Xlog1py");
    return ITEM(b, x.type, "%s(%s, %s)", op, x.name, divisor);
}

static Item gradient(Builder *b, Item x)
{
    const char *op =
        one_of(b, "ReluGrad Relu6Grad SoftplusGrad SoftsignGrad LeakyReluGrad EluGrad SeluGrad TanhGrad "
                  "SigmoidGrad SqrtGrad RsqrtGrad ReciprocalGrad AddN");
    return ITEM(b, x.type, "%s(%s, %s)", op, NODE(b, "Cos(%s)", x.name), shaped(b, x.type).name);
}

static Item clip(Builder *b, Item x)
{
    if (spells(b, IN_TF, 0) && one_in(b, 2))
        return ITEM(b, x.type, "FakeQuant(%s, -1.0, 1.5)", x.name);
    return ITEM(b, x.type, "Clip(%s, -0.5, 0.75)", x.name);
}

static const char *condition(Builder *b, Item x)
{
    const char *op =
        op_of(b, "Less Greater", "Equal LessEqual GreaterEqual", "Equal NotEqual LessEqual GreaterEqual");
    const char *truth = NODE(b, "%s(%s, %s)", op, x.name, smaller(b, x.type));
    if (one_in(b, 4))
        truth = NODE(b, "Not(%s)", truth);
    if (one_in(b, 2))
        return truth;
    const char *special =
        NODE(b, "%s(%s)", op_of(b, "IsNaN", "IsInf", "IsInf IsFinite"), NODE(b, "Log(%s)", x.name));
    return NODE(b, "%s(%s, %s)", op_of(b, "And Or", "Xor", ""), truth, special);
}

static Item where(Builder *b, Item x)
{
    Type type = x.type;
    while (type.rank > 1 && one_in(b, 2))
        type = without_axis(type, 0);
    const char *truth = condition(b, shaped(b, type));
    return ITEM(b, x.type, "Where(%s, %s, %s)", truth, x.name, smaller(b, x.type));
}

static Item select_rows(Builder *b, Item x)
{
    Type types[] = {x.type, TYPE_OF(DT_F32, x.type.dims[0]), TYPE_SCALAR(DT_F32)};
    const char *truth = NODE(b, "Less(%s, 0.0)", shaped(b, types[below(b, COUNT_OF(types))]).name);
    return ITEM(b, x.type, "Select(%s, %s, %s)", truth, x.name, shaped(b, x.type).name);
}

static Item bits(Builder *b, Item x)
{
    const char *whole = NODE(b, "Cast(%s) to=u8", NODE(b, "Exp(%s)", NODE(b, "Atan(%s)", x.name)));
    const char *op = one_of(b, "BitAnd BitOr BitXor ShiftLeft ShiftRight");
    bool clamps = *op == 'S' && !onnx_style(b);
    const char *mixed =
        NODE(b, "%s(%s, u8[]{3})%s", op, NODE(b, "BitNot(%s)", whole), clamps ? " clamp=1" : "");
    if (onnx_style(b))
        return ITEM(b, x.type, "CastLike(%s, %s)", mixed, x.name);
    return ITEM(b, x.type, "Cast(%s) to=f32", mixed);
}

static Item complex_numbers(Builder *b, Item x)
{
    Perm perm = some_perm(b, x.type.rank);
    const char *z = NODE(b, "Conj(%s)", NODE(b, "Complex(%s, %s)", x.name, NODE(b, "Cos(%s)", x.name)));
    const char *axes = fixed(b, tensor_of_perm(b->graph->arena, DT_I32, perm));
    z = NODE(b, "Transpose(%s, %s) conjugate=1", z, axes);
    return ITEM(b, type_permuted(&x.type, perm), "%s(%s)", one_of(b, "Real Imag Imag"), z);
}

static Item quantize(Builder *b, Item x)
{
    int axis = below(b, x.type.rank), block = spells(b, IN_ONNX, 21) && one_in(b, 3) ? 2 : 0;
    Type type = block          ? resized(x.type, axis, (x.type.dims[axis] + 1) / 2)
                : one_in(b, 3) ? TYPE_SCALAR(DT_F32)
                               : TYPE_OF(DT_F32, x.type.dims[axis]);
    Tensor *scale = tensor_new(b->graph->arena, type);
    type.dtype = DT_I8;
    Tensor *zero = tensor_new(b->graph->arena, type);
    for (int64_t i = 0; i < type_count(&type); i++) {
        tensor_set_float(scale, i, (1 + below(b, 8)) / 32.0);
        tensor_set_int(zero, i, below(b, 9));
    }
    const char *rest = SAY(b, "%s, %s, %d) block=%d", fixed(b, scale), fixed(b, zero),
                           some_axis(b, axis, x.type.rank), block);
    return ITEM(b, x.type, "Dequantize(%s, %s", NODE(b, "Quantize(%s, %s", x.name, rest), rest);
}

static Item reduce(Builder *b, Item x)
{
    Perm order = some_perm(b, x.type.rank);
    int count = 1 + below(b, one_in(b, 4) ? x.type.rank : 2), keep = below(b, 2);
    int64_t axes[MAX_RANK];
    unsigned named = 0;
    for (int i = 0; i < count; i++) {
        named |= 1U << order.axis[i];
        axes[i] = some_axis(b, order.axis[i], x.type.rank);
    }
    Type type = x.type;
    for (int axis = type.rank; axis-- > 0;)
        if (named >> axis & 1)
            type = keep ? resized(type, axis, 1) : without_axis(type, axis);
    bool all = count == x.type.rank && spells(b, IN_ONNX, 0);
    const char *rest =
        SAY(b, "%s) keep_dims=%d%s", all ? "_" : (keep ? maybe_fed : fixed)(b, ints(b, count, axes)), keep,
            onnx_style(b) ? " empty_is_all=1" : "");
    if (spells(b, IN_TF, 0) && one_in(b, 6)) {
        const char *truth = NODE(b, "Less(%s, 0.5)", x.name);
        return ITEM(b, type, "Cast(%s) to=f32",
                    NODE(b, "Reduce%s(%s, %s", one_of(b, "All Any"), truth, rest));
    }
    if (spells(b, IN_ONNX, 0) && one_in(b, 8))
        return ITEM(b, type, "ReduceLogSum(%s, %s", NODE(b, "Sigmoid(%s)", x.name), rest);
    return ITEM(b, type, "Reduce%s(%s, %s",
                op_of(b, "Sum Mean Prod Max Min", "L1 L2 SumSquare LogSumExp", ""), x.name, rest);
}

static Item extreme(Builder *b, Item x)
{
    int axis = below(b, x.type.rank), keep = onnx_style(b) && one_in(b, 2);
    const char *place = NODE(b, "%s(%s, %s) keep_dims=%d", one_of(b, "ArgMax ArgMin"), x.name,
                             fixed(b, scalar(b, some_axis(b, axis, x.type.rank))), keep);
    return ITEM(b, keep ? resized(x.type, axis, 1) : without_axis(x.type, axis), "Cast(%s) to=f32", place);
}

static Item cumulate(Builder *b, Item x)
{
    const char *axis = maybe_fed(b, scalar(b, some_axis(b, below(b, x.type.rank), x.type.rank)));
    return ITEM(b, x.type, "%s(%s, %s) reverse=%d", op_of(b, "CumSum", "", "CumProd"), x.name, axis,
                below(b, 2));
}

static Item softmax(Builder *b, Item x)
{
    bool trailing = !spells(b, IN_ONNX, 13) || (b->format == FORMAT_TEXT && one_in(b, 2));
    int axis = b->format == FORMAT_TENSORFLOW ? -1 : some_axis(b, below(b, x.type.rank), x.type.rank);
    return ITEM(b, x.type, "%s(%s, %d) trailing=%d", op_of(b, "Softmax LogSoftmax", "Hardmax", ""), x.name,
                axis, trailing);
}

static Item top_k(Builder *b, Item x)
{
    bool onnx = onnx_style(b);
    int axis = onnx ? below(b, x.type.rank) : x.type.rank - 1, k = 1 + below(b, (int)x.type.dims[axis]);
    Type type = resized(x.type, axis, k);
    const char *best = node_with(b, 2,
                                 onnx ? SAY(b, "TopK(%s, %d, [%d])", x.name, axis, k)
                                      : SAY(b, "TopK(%s, -1, i32[]{%d}) trailing=1 to=i32", x.name, k));
    return ITEM(b, type, "Add(%s, %s)", best, NODE(b, "Cast(%s) to=f32", result_of(b, best, 1)));
}

static Item normalize(Builder *b, Item x)
{
    int axis = below(b, x.type.rank);
    if (one_in(b, 2))
        return ITEM(b, x.type, "LpNormalize(%s, %d)", NODE(b, "Cos(%s)", x.name), axis);
    return ITEM(b, x.type, "MeanVarianceNorm(%s, [%d])", x.name, axis);
}

static Item layer_norm(Builder *b, Item x)
{
    int axis = below(b, x.type.rank),
        first = b->format == FORMAT_TEXT && one_in(b, 3) ? below(b, x.type.rank) : axis;
    Type type = type_shaped(DT_F32, x.type.rank - first, x.type.dims + first);
    const char *start = SAY(b, "%s, %d, %s", x.name, some_axis(b, axis, x.type.rank), weights(b, type));
    if (spells(b, IN_ONNX, 23) && one_in(b, 2))
        return ITEM(b, x.type, "RMSNorm(%s)", start);
    return ITEM(b, x.type, "LayerNorm(%s, %s)", start, weights(b, type));
}

const Step arithmetic_steps[] = {
    {unary, 10, 0, 5, IN_BOTH | KEEPS_SIZES | TAKES_EMPTY},
    {partial, 2, 2, 5, IN_BOTH | KEEPS_SIZES},
    {binary, 14, 1, 5, IN_BOTH | KEEPS_SIZES | TAKES_EMPTY},
    {quotient, 3, 2, 5, IN_BOTH | KEEPS_SIZES},
    {gradient, 3, 2, 5, IN_TF | KEEPS_SIZES},
    {clip, 1, 2, 5, IN_BOTH | KEEPS_SIZES},
    {where, 3, 2, 5, IN_BOTH | KEEPS_SIZES | TAKES_EMPTY},
    {select_rows, 2, 2, 5, IN_TF | KEEPS_SIZES},
    {bits, 1, 2, 5, IN_BOTH | KEEPS_SIZES, 18},
    {complex_numbers, 1, 2, 5, IN_TF | KEEPS_SIZES},
    {quantize, 2, 2, 5, IN_ONNX | KEEPS_SIZES, 13},
    {reduce, 7, 2, 5, IN_BOTH},
    {extreme, 1, 2, 5, IN_BOTH},
    {cumulate, 1, 2, 5, IN_BOTH | KEEPS_SIZES, 11},
    {softmax, 3, 2, 5, IN_BOTH | KEEPS_SIZES},
    {top_k, 1, 2, 5, IN_BOTH, 10},
    {normalize, 1, 2, 5, IN_ONNX | KEEPS_SIZES},
    {layer_norm, 2, 2, 5, IN_ONNX | KEEPS_SIZES, 17},
    {0},
};

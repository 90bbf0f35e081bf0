/* Steps of random graphs: Einsum, masks, and quantization by other means than Quantize. */
#include "support/random_builder.h"

/* Sums one axis against a matrix. The letters around it may be an ellipsis, and the result implied. */
static Item einsum(Builder *b, Item x)
{
    int axis = below(b, x.type.rank), rest = x.type.rank - axis - 1;
    bool dots_before = one_in(b, 3);
    const char *before = dots_before ? "..." : SAY(b, "%.*s", axis, "ABCD");
    const char *after = !dots_before && one_in(b, 3) ? "..." : SAY(b, "%.*s", rest, "wxyz");
    const char *result = *after != '.' && one_in(b, 3) ? "" : SAY(b, "->%sk%s", before, after);
    Dim size = b->cubes ? x.type.dims[axis] : 1 + below(b, 3);
    const char *matrix = shaped(b, TYPE_OF(DT_F32, x.type.dims[axis], size)).name;
    return ITEM(b, resized(x.type, axis, size), "Einsum(%s, %s) equation=\"%sj%s,jk%s\"", x.name, matrix,
                before, after, result);
}

static Item one_hot(Builder *b, Item x)
{
    int axis = below(b, x.type.rank + 1);
    const char *zero_or_one = NODE(b, "Cast(%s) to=i64", NODE(b, "Less(%s, 0.3)", x.name));
    return ITEM(b, with_axis(x.type, axis, 2), "OneHot(%s, i32[]{2}, %d, %s)", zero_or_one,
                axis == x.type.rank ? -1 : axis, onnx_style(b) ? "f32[2]{0.5, 2}" : "0.5, 2.0");
}

static Item compress(Builder *b, Item x)
{
    int axis = below(b, x.type.rank);
    Tensor *kept = tensor_new(b->graph->arena, TYPE_OF(DT_BOOL, x.type.dims[axis]));
    tensor_set_int(kept, below(b, (int)x.type.dims[axis]), 1);
    return ITEM(b, resized(x.type, axis, 1), "Compress(%s, %s, %d)", x.name, fixed(b, kept), axis);
}

static Item center(Builder *b, Item x)
{
    int axis = below(b, x.type.rank);
    Type type = resized(x.type, axis, 1 + below(b, 4));
    if (one_in(b, 2))
        return ITEM(b, type, "CenterCropPad(%s, %s)", x.name, maybe_fed(b, ints(b, type.rank, type.dims)));
    return ITEM(b, type, "CenterCropPad(%s, %s, [%d])", x.name, maybe_fed(b, ints(b, 1, &type.dims[axis])),
                some_axis(b, axis, type.rank));
}

static Item band(Builder *b, Item x)
{
    const char *diagonal = maybe_fed(b, tensor_int_scalar(b->graph->arena, DT_I64, below(b, 3) - 1));
    if (!onnx_style(b))
        return ITEM(b, x.type, "BandPart(%s, %s, 0)", x.name, diagonal);
    return ITEM(b, x.type, "Trilu(%s, %s) upper=%d", x.name, one_in(b, 3) ? "_" : diagonal, below(b, 2));
}

static Item reverse_sequence(Builder *b, Item x)
{
    Perm order = some_perm(b, onnx_style(b) ? 2 : x.type.rank);
    Tensor *lengths = tensor_new(b->graph->arena, TYPE_OF(DT_I64, x.type.dims[order.axis[0]]));
    for (int64_t i = 0; i < tensor_count(lengths); i++)
        tensor_set_int(lengths, i, 1 + below(b, (int)x.type.dims[order.axis[1]]));
    return ITEM(b, x.type, "ReverseSequence(%s, %s) batch_axis=%d time_axis=%d", x.name, fixed(b, lengths),
                order.axis[0], order.axis[1]);
}

/* Rounding would magnify the last bit of a sum, so these steps start from signs. */
static const char *signs(Builder *b, Item x)
{
    return NODE(b, "Sign(%s)", x.name);
}

static Item fake_quantize(Builder *b, Item x)
{
    int axis = below(b, x.type.rank + 1) - 1, size = (int)x.type.dims[axis < 0 ? x.type.rank - 1 : axis];
    Tensor *high = tensor_new(b->graph->arena, TYPE_OF(DT_F32, size));
    for (int i = 0; i < size; i++)
        tensor_set_float(high, i, 0.5 + 0.125 * i);
    if (axis < 0 && one_in(b, 2))
        return ITEM(b, x.type, "FakeQuantScaled(%s, -0.5, 0.75) signed=1 range_given=1", signs(b, x));
    const char *operands = SAY(b, "%s, f32[%d]{-0.5}, %s", signs(b, x), size, fixed(b, high));
    if (axis < 0)
        return ITEM(b, x.type, "FakeQuantChannels(%s)", operands);
    return ITEM(b, x.type, "FakeQuantScaled(%s) signed=1 range_given=1 axis=%d", operands, axis);
}

static Item integer_product(Builder *b, Item x)
{
    const char *bytes = node_with(b, 3, SAY(b, "DynamicQuantize(%s)", signs(b, x)));
    Tensor *w = tensor_new(b->graph->arena, TYPE_OF(DT_U8, x.type.dims[x.type.rank - 1], 2));
    for (int64_t i = 0; i < tensor_count(w); i++)
        tensor_set_int(w, i, below(b, 4));
    const char *sums = NODE(b, "QuantizedMatMul(%s, %s, %s)", bytes, fixed(b, w), result_of(b, bytes, 2));
    return ITEM(b, resized(x.type, x.type.rank - 1, 2), "Mul(%s, %s)", NODE(b, "Cast(%s) to=f32", sums),
                result_of(b, bytes, 1));
}

const Step rare_steps[] = {
    {einsum, 2, 2, 5, IN_BOTH, 12},
    {one_hot, 1, 2, 4, IN_BOTH, 11},
    {compress, 1, 2, 5, IN_ONNX},
    {center, 1, 2, 5, IN_ONNX, 18},
    {band, 1, 2, 5, IN_BOTH | KEEPS_SIZES, 14},
    {reverse_sequence, 1, 2, 5, IN_BOTH | KEEPS_SIZES, 10},
    {fake_quantize, 1, 2, 4, IN_TF | KEEPS_SIZES},
    {integer_product, 1, 2, 5, IN_ONNX, 11},
    {0},
};

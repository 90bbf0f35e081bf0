/* Steps of random graphs: layout-sensitive ops and matrix products. */
#include "support/random_builder.h"

/* A tensor taken as an image. */
typedef struct {
    bool onnx, last;
    int channel_axis, spatial;
    Dim channels;
    const char *layout;
} Image;

static Image image_of(Builder *b, Item x)
{
    Image image = {onnx_style(b), .spatial = x.type.rank - 2};
    image.last = b->format != FORMAT_ONNX && !one_in(b, 3);
    image.channel_axis = image.last ? x.type.rank - 1 : 1;
    image.channels = x.type.dims[image.channel_axis];
    image.layout = image.last ? "layout=nhwc" : "layout=nchw";
    return image;
}

static const char *per_channel(Builder *b, const Image *image)
{
    return weights(b, TYPE_OF(DT_F32, image->channels));
}

static const char *sliding(Builder *b, const Image *image)
{
    return SAY(b, "%s spatial=%d padding=same_upper", image->layout, image->spatial);
}

static Item convolution(Builder *b, Item x)
{
    Image image = image_of(b, x);
    Dim outputs = b->cubes ? image.channels : 1 + below(b, 3);
    Type filter =
        image.onnx ? TYPE_OF(DT_F32, outputs, image.channels) : TYPE_OF(DT_F32, image.channels, outputs);
    for (int i = 0; i < image.spatial; i++)
        filter = with_axis(filter, image.onnx ? 2 : 0, 1 + (i == 0));
    const char *w = weights(b, filter);
    const char *rest = SAY(b, "%s %s", sliding(b, &image), image.onnx ? "" : "filter=hwio groups=0");
    Item y = ITEM(b, resized(x.type, image.channel_axis, outputs), "Conv(%s, %s) %s", x.name, w, rest);
    if (!one_in(b, 4))
        return y;
    if (image.onnx)
        return ITEM(b, x.type, "ConvTranspose(%s, %s) %s", y.name, w, rest);
    if (one_in(b, 2))
        return ITEM(b, x.type, "ConvTranspose(%s, %s, _, %s) %s", y.name, w,
                    maybe_fed(b, ints(b, x.type.rank, x.type.dims)), rest);
    return ITEM(b, filter, "ConvFilterGrad(%s, %s, %s) %s", x.name,
                fixed(b, ints(b, filter.rank, filter.dims)), y.name, rest);
}

static Item pool(Builder *b, Item x)
{
    Image image = image_of(b, x);
    int64_t ones[] = {1, 1, 1, 1, 1}, window[] = {1, 1, 1, 1, 1};
    window[(image.last ? 1 : 2) + below(b, image.spatial)] = 2;
    const char *op = op_of(b, "MaxPool AvgPool", "LpPool", ""), *rest = sliding(b, &image);
    const Tensor *sizes = ints(b, x.type.rank, window);
    const char *slides =
        SAY(b, "%s, %s",
            *op == 'M' && !image.onnx && image.spatial == 2 ? maybe_fed(b, sizes)
                                                            : tensor_print(sizes, b->graph->arena),
            tensor_print(ints(b, x.type.rank, ones), b->graph->arena));
    Item y = ITEM(b, x.type, "%s(%s, %s) %s", op, x.name, slides, rest);
    if (image.onnx || !one_in(b, 2))
        return y;
    if (*op != 'M')
        return ITEM(b, x.type, "AvgPoolGrad(%s, %s, %s) %s", y.name, slides,
                    maybe_fed(b, ints(b, x.type.rank, x.type.dims)), rest);
    return ITEM(b, x.type, "%s(%s, %s, %s, %s) %s", one_of(b, "MaxPoolGrad MaxPoolGradGrad"), x.name, slides,
                y.name, shaped(b, x.type).name, rest);
}

static Item global_pool(Builder *b, Item x)
{
    Image image = image_of(b, x);
    Type type = x.type;
    for (int axis = 1; axis < type.rank; axis++)
        type.dims[axis] = axis == image.channel_axis ? image.channels : 1;
    return ITEM(b, type, "GlobalPool(%s) %s kind=%s", x.name, image.layout, one_of(b, "average max"));
}

static Item bias(Builder *b, Item x)
{
    Image image = image_of(b, x);
    const char *added =
        one_in(b, 3) ? NODE(b, "BiasAddGrad(%s) %s", x.name, image.layout) : per_channel(b, &image);
    return ITEM(b, x.type, "BiasAdd(%s, %s) %s", x.name, added, image.layout);
}

static Item batch_norm(Builder *b, Item x)
{
    Image image = image_of(b, x);
    const char *scale = per_channel(b, &image), *mean = per_channel(b, &image),
               *variance = NODE(b, "Exp(%s)", scale);
    bool training = !image.onnx && one_in(b, 3); /* without, TensorFlow leaves the saved statistics unset */
    const char *rest = SAY(b, "%s spatial=%d training=%d", image.layout, image.spatial, training);
    const char *y = node_with(b, image.onnx ? 1 : 6,
                              SAY(b, "BatchNorm(%s, %s, %s, %s, %s) %s %s", x.name, scale, scale, mean,
                                  variance, rest, image.onnx ? "" : "unbiased=1"));
    if (!image.onnx && one_in(b, 3)) /* with y itself as dy, all but rounding would cancel */
        y = node_with(b, 5,
                      SAY(b, "BatchNormGrad(%s, %s, %s, %s, %s, %s) %s", NODE(b, "Abs(%s)", y), x.name, scale,
                          training ? result_of(b, y, 3) : mean, training ? result_of(b, y, 4) : variance,
                          result_of(b, y, 5), rest));
    return item(b, y, x.type);
}

static Item group_norm(Builder *b, Item x)
{
    Image image = image_of(b, x);
    const char *scale = per_channel(b, &image);
    if (spells(b, IN_ONNX, 21) && one_in(b, 2))
        return ITEM(b, x.type, "GroupNorm(%s, %s, %s) %s groups=1", x.name, scale, scale, image.layout);
    return ITEM(b, x.type, "InstanceNorm(%s, %s, %s) %s", x.name, scale, scale, image.layout);
}

static Item response_norm(Builder *b, Item x)
{
    return ITEM(b, x.type, "LRN(%s) layout=%s spatial=2 size=3 alpha=0.5 beta=0.75 bias=1.0", x.name,
                onnx_style(b) ? "nchw" : "nhwc");
}

static Item blocks(Builder *b, Item x)
{
    Image image = image_of(b, x);
    int row_axis = image.last ? 1 : 2;
    Dim rows = x.type.dims[row_axis], columns = x.type.dims[row_axis + 1];
    bool spreads = image.channels % 4 == 0;
    if (!spreads && (rows % 2 || columns % 2))
        return x;
    Type type = resized(x.type, image.channel_axis, spreads ? image.channels / 4 : image.channels * 4);
    type.dims[row_axis] = spreads ? rows * 2 : rows / 2;
    type.dims[row_axis + 1] = spreads ? columns * 2 : columns / 2;
    return ITEM(b, type, "%s(%s) %s block=2", spreads ? "DepthToSpace" : "SpaceToDepth", x.name,
                image.layout);
}

static Item resize_image(Builder *b, Item x)
{
    return ITEM(b, resized(resized(x.type, 1, 3), 2, 2), "ResizeImage(%s, i32[2]{3, 2}) mode=%s", x.name,
                one_of(b, "nearest linear"));
}

static Item resize(Builder *b, Item x)
{
    int first = 1 + below(b, 2);
    Type type =
        resized(resized(x.type, first, 2 * x.type.dims[first]), first + 1, 2 * x.type.dims[first + 1]);
    const char *mode = one_of(b, "nearest linear");
    if (spells(b, IN_ONNX, 18) && one_in(b, 3))
        return ITEM(b, type, "Resize(%s, _, f32[2]{2}, _, [%d,%d]) mode=%s", x.name, first, first + 1, mode);
    if (one_in(b, 2))
        return ITEM(b, type, "Resize(%s, _, _, %s) mode=%s", x.name, maybe_fed(b, ints(b, 4, type.dims)),
                    mode);
    return ITEM(b, type, "Resize(%s, _, f32[4]{1, %d, 2, %d}) mode=%s", x.name, 3 - first, first, mode);
}

static Type with_last_two_swapped(Type type)
{
    return resized(resized(type, type.rank - 1, type.dims[type.rank - 2]), type.rank - 2,
                   type.dims[type.rank - 1]);
}

static Item product(Builder *b, Item x)
{
    bool onnx = onnx_style(b), gemm = onnx && x.type.rank == 2 && one_in(b, 2), has_flags = gemm || !onnx;
    bool flip_a = has_flags && one_in(b, 3), flip_b = has_flags && one_in(b, 3);
    Type a = flip_a ? with_last_two_swapped(x.type) : x.type;
    Dim columns = b->cubes ? a.dims[0] : 1 + below(b, 3);
    Type other = resized(with_last_two_swapped(a), a.rank - 1, columns),
         type = resized(a, a.rank - 1, columns);
    while (other.rank > 2 && one_in(b, 2))
        other = without_axis(other, 0);
    const char *w = shaped(b, flip_b ? with_last_two_swapped(other) : other).name;
    const char *flags = SAY(b, "transpose_a=%d transpose_b=%d", flip_a, flip_b);
    if (gemm)
        return ITEM(b, type, "Gemm(%s, %s, %s) %s", x.name, w,
                    shaped(b, one_in(b, 2) ? type : without_axis(type, 0)).name, flags);
    if (onnx && one_in(b, 6))
        return ITEM(b, without_axis(a, a.rank - 1), "MatMul(%s, %s)", x.name,
                    weights(b, TYPE_OF(DT_F32, a.dims[a.rank - 1])));
    return ITEM(b, type, "MatMul(%s, %s) %s", x.name, w, flags);
}

static Item dense(Builder *b, Item x, Dim width)
{
    Type type = TYPE_OF(DT_F32, x.type.dims[0], width);
    if (onnx_style(b) && one_in(b, 2))
        return ITEM(b, type, "Gemm(%s, %s, %s) transpose_b=1", x.name,
                    weights(b, TYPE_OF(DT_F32, width, x.type.dims[1])), weights(b, TYPE_OF(DT_F32, width)));
    return ITEM(b, type, "MatMul(%s, %s)", x.name, weights(b, TYPE_OF(DT_F32, x.type.dims[1], width)));
}

static Item along_the_row(Builder *b, Item row)
{
    if (one_in(b, 2))
        row = ITEM(b, row.type, "Mul(%s, %s)", weights(b, TYPE_OF(DT_F32, row.type.dims[1])), row.name);
    return one_in(b, 2) ? ITEM(b, row.type, "Tanh(%s)", row.name) : row;
}

/* Flattens into a dense layer, and may go back out of another. */
static Item through_dense(Builder *b, Item x)
{
    bool onnx = onnx_style(b);
    Type rows = TYPE_OF(DT_F32, x.type.dims[0], type_count(&x.type) / x.type.dims[0]);
    const char *sizes = fixed(b, ints(b, 2, (int64_t[]){onnx ? -below(b, 2) : -1, rows.dims[1]}));
    Item row = onnx && one_in(b, 2) ? ITEM(b, rows, "Flatten(%s, 1)", x.name)
                                    : ITEM(b, rows, "Reshape(%s, %s) zero_copies=%d", x.name, sizes, onnx);
    if (one_in(b, 3))
        row = ITEM(b, resized(rows, 1, 2 + rows.dims[1]), "Concat(%s, %s, 1)",
                   shaped(b, resized(rows, 1, 2)).name, row.name);
    Item y = dense(b, along_the_row(b, row), 2);
    if (one_in(b, 2))
        return y;
    row = along_the_row(b, dense(b, y, rows.dims[1]));
    return ITEM(b, x.type, "Reshape(%s, %s) zero_copies=%d", row.name,
                fixed(b, ints(b, x.type.rank, resized(x.type, 0, -1).dims)), onnx);
}

const Step layer_steps[] = {
    {convolution, 14, 4, 5, IN_BOTH},
    {convolution, 4, 3, 3, IN_ONNX},
    {pool, 7, 4, 5, IN_BOTH | KEEPS_SIZES},
    {global_pool, 1, 3, 5, IN_ONNX},
    {bias, 3, 2, 5, IN_TF | KEEPS_SIZES},
    {batch_norm, 4, 4, 5, IN_BOTH | KEEPS_SIZES},
    {group_norm, 2, 3, 5, IN_ONNX | KEEPS_SIZES},
    {response_norm, 1, 4, 4, IN_BOTH | KEEPS_SIZES},
    {blocks, 4, 4, 4, IN_BOTH},
    {resize_image, 1, 4, 4, IN_TF},
    {resize, 4, 4, 4, IN_ONNX, 11},
    {product, 7, 2, 5, IN_BOTH},
    {through_dense, 3, 3, 5, IN_BOTH},
    {0},
};

/* Steps of random graphs: ops that move elements, and those that speak of shapes. */
#include "support/random_builder.h"

static const char *sizes_of(Builder *b, Type type)
{
    return maybe_fed(b, ints(b, type.rank, type.dims));
}

static const char *shape_of(Builder *b, Item x)
{
    if (onnx_style(b))
        return NODE(b, "Shape(%s)", x.name);
    if (one_in(b, 2))
        return NODE(b, "Shape(%s) to=i32", x.name);
    return result_of(b, node_with(b, 2, SAY(b, "ShapeN(%s, %s) to=i32", shaped(b, x.type).name, x.name)), 1);
}

/* Merges two neighbours, splits an axis, swaps two sizes, or adds or drops an axis of size 1. */
static Type regrouped(Builder *b, Type type)
{
    int axis = below(b, type.rank), how = below(b, 5);
    Dim size = type.dims[axis], factor = size % 3 == 0 && one_in(b, 2) ? 3 : size % 2 == 0 ? 2 : 1;
    if (axis > 0 && how < 2)
        return without_axis(resized(type, axis - 1, type.dims[axis - 1] * size), axis);
    if (axis > 0 && how == 2 && one_in(b, 2))
        return resized(resized(type, axis, type.dims[axis - 1]), axis - 1, size);
    if (type.rank == HIGHEST_RANK)
        return size == 1 ? without_axis(type, axis) : type;
    return with_axis(resized(type, axis, size / factor), axis + below(b, 2), factor);
}

static Item reshape_to(Builder *b, Item x, Type type)
{
    Type spelled = type;
    bool copies = onnx_style(b) && (type_count(&type) > 0 || !spells(b, IN_ONNX, 14));
    for (int axis = 0; copies && axis < type.rank && axis < x.type.rank; axis++)
        spelled.dims[axis] = type.dims[axis] == x.type.dims[axis] && one_in(b, 2) ? 0 : type.dims[axis];
    if (type_count(&type) > 0 && one_in(b, 2))
        spelled.dims[below(b, type.rank)] = -1;
    return ITEM(b, type, "Reshape(%s, %s) zero_copies=%d", x.name, sizes_of(b, spelled), copies);
}

static Item reshape(Builder *b, Item x)
{
    Type type = regrouped(b, x.type);
    return reshape_to(b, x, one_in(b, 3) ? regrouped(b, type) : type);
}

/* As in a group norm or a channel shuffle. */
static Item there_and_back(Builder *b, Item x)
{
    Item y = chain_back(b, reshape(b, x));
    if (one_in(b, 2))
        return reshape_to(b, y, x.type);
    return ITEM(b, x.type, "Reshape(%s, %s) zero_copies=%d", y.name, shape_of(b, x), onnx_style(b));
}

static Item flatten(Builder *b, Item x)
{
    int axis = below(b, x.type.rank + 1);
    Dim rows = dim_product(NULL, x.type.dims, axis);
    return ITEM(b, TYPE_OF(DT_F32, rows, type_count(&x.type) / rows), "Flatten(%s, %d)", x.name, axis);
}

static Item squeeze(Builder *b, Item x)
{
    Type type = x.type;
    int64_t axes[MAX_RANK];
    int count = 0;
    bool all = one_in(b, 4);
    for (int axis = x.type.rank; axis-- > 0;) {
        if (type.dims[axis] == 1 && (all || count == 0 || one_in(b, 2))) {
            type = without_axis(type, axis);
            axes[count++] = some_axis(b, axis, x.type.rank);
        }
    }
    if (count == 0)
        return x;
    return ITEM(b, type, "Squeeze(%s, %s)", x.name,
                all ? "_" : tensor_print(ints(b, count, axes), b->graph->arena));
}

static Item unsqueeze(Builder *b, Item x)
{
    int axis = below(b, x.type.rank + 1);
    int64_t named = some_axis(b, axis, x.type.rank + 1);
    return ITEM(b, with_axis(x.type, axis, 1), "Unsqueeze(%s, %s)", x.name,
                fixed(b, onnx_style(b) ? ints(b, 1, &named) : scalar(b, named)));
}

static Item expand(Builder *b, Item x)
{
    Type type = x.type.rank < HIGHEST_RANK && one_in(b, 2) ? with_axis(x.type, 0, 2) : x.type;
    for (int axis = 0; axis < type.rank; axis++)
        type.dims[axis] = type.dims[axis] == 1 ? 1 + below(b, 3) : type.dims[axis];
    bool shorter = onnx_style(b) && type.rank == x.type.rank && type.dims[0] == x.type.dims[0];
    return ITEM(b, type, "Expand(%s, %s)", x.name, sizes_of(b, shorter ? without_axis(type, 0) : type));
}

static Item tile(Builder *b, Item x)
{
    int twice = below(b, x.type.rank);
    Type repeats = x.type;
    for (int axis = 0; axis < repeats.rank; axis++)
        repeats.dims[axis] = 1 + (axis == twice);
    return ITEM(b, resized(x.type, twice, 2 * x.type.dims[twice]), "Tile(%s, %s)", x.name,
                sizes_of(b, repeats));
}

static const char *axis_operand(Builder *b, int axis, int rank)
{
    return (onnx_style(b) ? fixed : maybe_fed)(b, scalar(b, some_axis(b, axis, rank)));
}

static Item concat(Builder *b, Item x)
{
    int axis = below(b, x.type.rank);
    Dim size = one_in(b, 2) ? x.type.dims[axis] : below(b, 3);
    const char *other = shaped(b, resized(x.type, axis, size)).name;
    return ITEM(b, resized(x.type, axis, x.type.dims[axis] + size), "Concat(%s, %s, %s)", x.name, other,
                axis_operand(b, axis, x.type.rank));
}

static Item stack(Builder *b, Item x)
{
    int axis = below(b, x.type.rank + 1);
    const char *other = shaped(b, x.type).name;
    return ITEM(b, with_axis(x.type, axis, 2), "Stack(%s, %s, %d)", other, x.name,
                some_axis(b, axis, x.type.rank + 1));
}

static Item split(Builder *b, Item x)
{
    int axis = below(b, x.type.rank);
    Dim size = x.type.dims[axis], parts[] = {size / 2, size - size / 2};
    const char *sizes = size % 2 || one_in(b, 2) ? maybe_fed(b, ints(b, 2, parts)) : "_";
    const char *both =
        node_with(b, 2, SAY(b, "Split(%s, %s, %s)", x.name, axis_operand(b, axis, x.type.rank), sizes));
    item(b, both, resized(x.type, axis, parts[0]));
    return item(b, result_of(b, both, 1), resized(x.type, axis, parts[1]));
}

static Item unstack(Builder *b, Item x)
{
    int axis = below(b, x.type.rank), count = (int)x.type.dims[axis];
    const char *rows =
        node_with(b, count, SAY(b, "Unstack(%s, %d)", x.name, some_axis(b, axis, x.type.rank)));
    item(b, rows, without_axis(x.type, axis));
    return item(b, result_of(b, rows, count - 1), without_axis(x.type, axis));
}

static Item reverse(Builder *b, Item x)
{
    Perm order = some_perm(b, x.type.rank);
    const char *axes =
        maybe_fed(b, ints(b, 2, (int64_t[]){order.axis[1], some_axis(b, order.axis[0], order.rank)}));
    if (one_in(b, 2))
        return ITEM(b, x.type, "Reverse(%s, %s)", x.name, axes);
    return ITEM(b, x.type, "Roll(%s, %s, [1,2])", x.name, axes);
}

static Item pad(Builder *b, Item x)
{
    bool onnx = onnx_style(b), mirrors = one_in(b, 3), named = onnx && spells(b, IN_ONNX, 18) && one_in(b, 3);
    Perm order = named ? some_perm(b, x.type.rank) : perm_identity(x.type.rank);
    int count = named ? 2 : x.type.rank;
    int64_t pads[2 * MAX_RANK];
    Type type = x.type;
    for (int i = 0; i < 2 * count; i++) {
        int axis = order.axis[onnx ? i % count : i / 2];
        type.dims[axis] += pads[i] = one_in(b, 4) && (!mirrors || x.type.dims[axis] > 1);
    }
    Tensor *amounts = ints(b, 2 * count, pads);
    amounts->type = onnx ? amounts->type : TYPE_OF(amounts->type.dtype, count, 2);
    const char *given = maybe_fed(b, amounts);
    const char *axes = named ? maybe_fed(b, ints(b, 2, (int64_t[]){order.axis[0], order.axis[1]})) : "_";
    Item y = ITEM(b, type, "Pad(%s, %s, %s, %s) mode=%s", x.name, given, mirrors ? "_" : one_of(b, "_ 0.5"),
                  axes, mirrors ? "reflect" : "constant");
    return !onnx && mirrors && one_in(b, 2) ? ITEM(b, x.type, "MirrorPadGrad(%s, %s)", y.name, given) : y;
}

static Item crop(Builder *b, Item x)
{
    Type begin = x.type, size = x.type, type = x.type;
    for (int axis = 0; axis < type.rank; axis++) {
        type.dims[axis] -= begin.dims[axis] = type.dims[axis] > 1 && one_in(b, 3);
        size.dims[axis] = one_in(b, 3) ? -1 : type.dims[axis];
    }
    return ITEM(b, type, "Crop(%s, %s, %s)", x.name, sizes_of(b, begin), sizes_of(b, size));
}

static Item slice(Builder *b, Item x)
{
    bool named = !one_in(b, 3);
    Perm order = named ? some_perm(b, x.type.rank) : perm_identity(x.type.rank);
    int count = 1 + below(b, x.type.rank);
    int64_t starts[MAX_RANK], ends[MAX_RANK], axes[MAX_RANK];
    Type type = x.type;
    for (int i = 0; i < count; i++) {
        axes[i] = some_axis(b, order.axis[i], order.rank);
        type.dims[order.axis[i]] -= starts[i] = type.dims[order.axis[i]] > 1 && one_in(b, 2);
        ends[i] = INT32_MAX;
    }
    return ITEM(b, type, "Slice(%s, %s, %s, %s)", x.name, maybe_fed(b, ints(b, count, starts)),
                fixed(b, ints(b, count, ends)), named ? maybe_fed(b, ints(b, count, axes)) : "_");
}

/* A strided slice, entry by entry. */
typedef struct {
    int count, begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask;
    int64_t begin[MAX_RANK], end[MAX_RANK], steps[MAX_RANK];
    Type type;
} Strided;

static void slice_axis(Builder *b, Strided *s, Dim size)
{
    int i = s->count, how = below(b, 6);
    if (how == 0) {
        s->shrink_axis_mask |= 1 << i;
        s->end[i] = (s->begin[i] = below(b, (int)size)) + 1;
        return;
    }
    bool backward = how == 1, from_second = how == 2 && size > 1, to_last = how == 3 && size > 1;
    s->begin[i] = 1;
    s->end[i] = -1;
    s->steps[i] = backward ? -1 : how == 4 ? 2 : 1;
    s->begin_mask |= !from_second << i;
    s->end_mask |= !to_last << i;
    s->type = with_axis(s->type, s->type.rank, how == 4 ? (size + 1) / 2 : size - from_second - to_last);
}

static Item strided_slice(Builder *b, Item x)
{
    Strided s = {.type = TYPE_SCALAR(DT_F32)};
    int axis = 0, rank = x.type.rank;
    for (; axis < rank && (s.count == 0 || s.ellipsis_mask || !one_in(b, 6)); s.count++) {
        s.steps[s.count] = 1;
        if (!s.new_axis_mask && rank < HIGHEST_RANK && one_in(b, 8)) {
            s.new_axis_mask = 1 << s.count;
            s.type = with_axis(s.type, s.type.rank, 1);
        } else if (!s.ellipsis_mask && one_in(b, 6)) {
            s.ellipsis_mask = 1 << s.count;
            for (int whole = below(b, rank - axis + 1); whole > 0; whole--)
                s.type = with_axis(s.type, s.type.rank, x.type.dims[axis++]);
        } else {
            slice_axis(b, &s, x.type.dims[axis++]);
        }
    }
    while (axis < rank)
        s.type = with_axis(s.type, s.type.rank, x.type.dims[axis++]);
    const char *bounds = SAY(b, "%s, %s, %s", maybe_fed(b, ints(b, s.count, s.begin)),
                             fixed(b, ints(b, s.count, s.end)), fixed(b, ints(b, s.count, s.steps)));
    const char *masks =
        SAY(b, "begin_mask=%d end_mask=%d ellipsis_mask=%d new_axis_mask=%d shrink_axis_mask=%d",
            s.begin_mask, s.end_mask, s.ellipsis_mask, s.new_axis_mask, s.shrink_axis_mask);
    Item y = ITEM(b, s.type, "StridedSlice(%s, %s) %s", x.name, bounds, masks);
    if (!one_in(b, 3))
        return y;
    return ITEM(b, x.type, "StridedSliceGrad(%s, %s, %s) %s", y.name, bounds,
                one_in(b, 2) ? shape_of(b, x) : sizes_of(b, x.type), masks);
}

static const char *indices(Builder *b, Type type, Dim limit)
{
    type.dtype = DT_I64;
    Tensor *tensor = tensor_new(b->graph->arena, type);
    for (int64_t i = 0; i < type_count(&type); i++)
        tensor_set_int(tensor, i, below(b, (int)limit));
    return maybe_fed(b, tensor);
}

static Item gather(Builder *b, Item x)
{
    int axis = below(b, x.type.rank), rank = below(b, x.type.rank < HIGHEST_RANK ? 3 : 2);
    Type picked = type_shaped(DT_I64, rank, (Dim[]){2, 1 + below(b, 2)}), type = without_axis(x.type, axis);
    for (int i = 0; i < rank; i++)
        type = with_axis(type, axis + i, picked.dims[i]);
    return ITEM(b, type, "Gather(%s, %s, %s)", x.name, indices(b, picked, x.type.dims[axis]),
                fixed(b, scalar(b, some_axis(b, axis, x.type.rank))));
}

static Item by_elements(Builder *b, Item x)
{
    int axis = below(b, x.type.rank);
    Type type = resized(x.type, axis, 1);
    const char *places = indices(b, type, x.type.dims[axis]);
    if (one_in(b, 2))
        return ITEM(b, type, "GatherElements(%s, %s, %d)", x.name, places, axis);
    return ITEM(b, x.type, "ScatterElements(%s, %s, %s, %d)", x.name, places, shaped(b, type).name, axis);
}

static Item fill(Builder *b, Item x)
{
    const char *filled = NODE(b, "Fill(%s, 0.25)", one_in(b, 3) ? sizes_of(b, x.type) : shape_of(b, x));
    return ITEM(b, x.type, "Sub(%s, %s)", x.name, filled);
}

/* The sizes become data. */
static Item measure(Builder *b, Item x)
{
    int axis = below(b, x.type.rank);
    const char *size;
    if (one_in(b, 3))
        size = onnx_style(b) ? NODE(b, "Size(%s)", x.name)
                             : NODE(b, "%s(%s) to=i32", one_of(b, "Size Rank"), x.name);
    else if (spells(b, IN_ONNX, 15) && one_in(b, 2))
        size = NODE(b, "Shape(%s) start=%d end=%d", x.name, some_axis(b, axis, x.type.rank), axis + 1);
    else
        size = NODE(b, "Gather(%s, %d, 0)", shape_of(b, x), axis);
    return ITEM(b, x.type, "Add(%s, %s)", x.name, NODE(b, "Cast(%s) to=f32", size));
}

const Step movement_steps[] = {
    {reshape, 7, 1, 5, IN_BOTH},
    {there_and_back, 3, 2, 5, IN_BOTH | KEEPS_SIZES},
    {flatten, 1, 2, 5, IN_ONNX},
    {squeeze, 4, 2, 5, IN_BOTH | TAKES_EMPTY},
    {unsqueeze, 2, 0, 4, IN_BOTH | TAKES_EMPTY},
    {expand, 2, 2, 5, IN_BOTH},
    {tile, 1, 2, 5, IN_BOTH | TAKES_EMPTY},
    {concat, 4, 2, 5, IN_BOTH | TAKES_EMPTY},
    {stack, 1, 2, 4, IN_TF | TAKES_EMPTY},
    {split, 3, 2, 5, IN_BOTH},
    {unstack, 1, 2, 5, IN_TF},
    {reverse, 2, 2, 5, IN_TF | KEEPS_SIZES},
    {pad, 4, 2, 5, IN_BOTH},
    {crop, 2, 2, 5, IN_TF | TAKES_EMPTY},
    {slice, 3, 2, 5, IN_ONNX | TAKES_EMPTY},
    {strided_slice, 5, 2, 5, IN_TF},
    {gather, 3, 2, 5, IN_BOTH},
    {by_elements, 1, 2, 5, IN_ONNX, 11},
    {fill, 1, 2, 5, IN_BOTH | KEEPS_SIZES | TAKES_EMPTY},
    {measure, 3, 2, 5, IN_BOTH | KEEPS_SIZES | TAKES_EMPTY},
    {0},
};

/* Rules of the ops that index an image by its blocks or its boxes. */
#include "graph/shapes/movement.h"
#include "graph/shapes/pointwise.h"

static int64_t listed_or(const Node *node, const char *name, int index, int64_t otherwise)
{
    Ints list = attr_ints(node, name);

    return list.count ? list.at[index] : otherwise;
}

Sliding sliding_of(const Node *node, int axis, int64_t image, int64_t block)
{
    Sliding sliding = {listed_or(node, "strides", axis, 1), listed_or(node, "dilations", axis, 1),
                       listed_or(node, "pads", axis, 0)};
    int64_t after = listed_or(node, "pads", attr_ints(node, "pads").count / 2 + axis, 0);
    int64_t slack = sliding.before + image + after - (block - 1) * sliding.dilation - 1;

    sliding.stops = slack < 0 ? 0 : slack / sliding.stride + 1;
    return sliding;
}

/* The upper limit keeps the arithmetic on positions within int64. */
static Status check_list(Inference *inference, const char *name, int count, int least)
{
    Ints list = attr_ints(inference->node, name);
    bool fits = list.count == 0 || list.count == count;

    for (int i = 0; i < list.count; i++)
        fits &= list.at[i] >= least && list.at[i] <= INT32_MAX;
    if (!fits)
        return MISFIT(inference, "the %s must be %d numbers from %d to %d", name, count, least, INT32_MAX);
    return GOPT_OK;
}

static Status count_stops(Inference *inference, const Type *image, const Type *block, Dim *stops)
{
    TRY(check_list(inference, "strides", image->rank, 1));
    TRY(check_list(inference, "dilations", image->rank, 1));
    TRY(check_list(inference, "pads", 2 * image->rank, 0));

    *stops = 1;
    for (int axis = 0; axis < image->rank; axis++) {
        Dim size = image->dims[axis], taps = block->dims[axis], along = DIM_UNKNOWN;
        if (size > INT32_MAX || taps > INT32_MAX || taps == 0)
            return MISFIT(inference, "the image or the block is out of range on axis %d", axis);
        if (dim_is_number(size) && dim_is_number(taps))
            along = sliding_of(inference->node, axis, size, taps).stops;
        *stops = dim_multiply(inference->symbols, *stops, along);
    }
    if (*stops == DIM_UNKNOWN && !inference->symbols)
        return MISFIT(inference, "there are too many blocks");
    return GOPT_OK;
}

Status shape_col2im(Inference *inference)
{
    DType dtype = operand_type(inference, 0)->dtype;
    Dim batch = DIM_UNKNOWN, rows = DIM_UNKNOWN, columns = DIM_UNKNOWN, stops;
    Type image, block;
    TRY(MATCH(inference, 0, &batch, &rows, &columns));
    TRY(operand_as_shape(inference, 1, dtype, &image));
    TRY(operand_as_shape(inference, 2, dtype, &block));
    if (image.rank == RANK_UNKNOWN || block.rank == RANK_UNKNOWN)
        return set_sized_result(inference, 0, type_unranked(dtype));
    if (image.rank != block.rank)
        return MISFIT(inference, "the image has %d axes but the block %d", image.rank, block.rank);
    TRY(check_rank_limit(inference, image.rank + 2));
    TRY(count_stops(inference, &image, &block, &stops));
    TRY(unify_size(inference, &columns, stops, "the numbers of blocks"));

    Type y = TYPE_OF(dtype, batch, DIM_UNKNOWN);
    TRY(divide_size(inference, rows, dim_product(inference->symbols, block.dims, block.rank), &y.dims[1]));
    for (int axis = 0; axis < image.rank; axis++)
        y.dims[y.rank++] = image.dims[axis];
    return set_sized_result(inference, 0, y);
}

Status shape_non_max_suppression(Inference *inference)
{
    Dim batch = DIM_UNKNOWN, boxes = DIM_UNKNOWN, classes = DIM_UNKNOWN, coordinates = 4;

    TRY(match_dtypes(inference, "ffif", &(DType){0}));
    TRY(MATCH(inference, 0, &batch, &boxes, &coordinates));
    TRY(MATCH(inference, 1, &batch, &classes, &boxes));
    for (int slot = 2; slot < 5; slot++)
        TRY(check_one_element(inference, slot, "a limit"));
    set_result(inference, 0, TYPE_OF(DT_I64, DIM_UNKNOWN, 3));
    return GOPT_OK;
}

Status shape_best_boxes(Inference *inference)
{
    Dim boxes = DIM_UNKNOWN, coordinates = 4, limit;
    DType dtype;

    TRY(match_dtypes(inference, "FFif", &dtype));
    TRY(MATCH(inference, 0, &boxes, &coordinates));
    TRY(MATCH(inference, 1, &boxes));
    TRY(operand_size(inference, 2, "the limit", &limit));
    for (int slot = 3; slot < 6; slot++)
        TRY(check_one_element(inference, slot, "a limit"));
    Dim rows = attr_int(inference->node, "padded") ? limit : DIM_UNKNOWN;
    bool scored = inference->node->op == OP_BEST_SCORED_BOXES;
    set_result(inference, 0, TYPE_OF(DT_I32, rows));
    if (scored)
        set_result(inference, 1, TYPE_OF(dtype, rows));
    set_result(inference, 1 + scored, TYPE_SCALAR(DT_I32));
    return GOPT_OK;
}
